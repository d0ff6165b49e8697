"""A page's colours: light, unless its notebook is dark."""

from dcviz.plots import style

# The styles of a page's root.
ROOT = {
    "background": style.CSS_PAPER,
    "color": style.CSS_INK,
    "color-scheme": "var(--dcviz-scheme, light)",
    "font-family": style.FONT,
    "--design-background-color": style.CSS_PAPER,
    "--design-background-text-color": style.CSS_INK,
    "--design-surface-color": style.CSS_SURFACE,
    "--design-surface-text-color": style.CSS_INK,
    "--bokeh-base-font": style.FONT,
}
BORDER = f"color-mix(in srgb, {style.CSS_INK} 30%, {style.CSS_PAPER})"

# For every part of a page. Bokeh sets its own colours anew in each, and hides the focus.
PART_CSS = f"""
:host {{ --color: {style.CSS_INK}; --border-color: {BORDER}; --divider-color: {style.CSS_RULE};
  --hover-color: {style.CSS_SURFACE}; --background-color: {style.CSS_PAPER}; }}
.bk-btn-default, .bk-btn-default:hover {{ color: {style.CSS_INK}; border-color: {BORDER};
  background: {style.CSS_PAPER}; }}
select.bk-input:not([multiple]) {{ background: {style.CSS_PAPER} no-repeat;
  background-image: linear-gradient(45deg, transparent 50%, currentColor 50%),
    linear-gradient(-45deg, transparent 50%, currentColor 50%) !important;
  background-position: right 11px center, right 7px center !important;
  background-size: 4px 4px !important; }}
:is(button, select, input, .bk-tab, .noUi-handle):focus-visible, :host([tabindex="0"]:focus-visible)
  {{ outline: 2px solid {style.CSS_ACCENT} !important; outline-offset: 1px; }}
.bk-tab:focus-visible, :host([tabindex="0"]:focus-visible) {{ outline-offset: -2px; }}
"""

# For the notebook's own document.
NOTEBOOK_CSS = f"""
body[data-jp-theme-light="false"], body[data-vscode-theme-kind="vscode-dark"] {{
  --dcviz-scheme: dark; --dcviz-paper: #111111; --dcviz-ink: #e6e9ed; --dcviz-muted: #a3adba;
  --dcviz-rule: #363c44; --dcviz-accent: #62b5ea;
}}
.dcviz-output {{ width: 100%; min-width: 0; --dcviz-window-height: calc(100vh - 125px); }}
/* So that the side bar and the selection's bar stay in sight as the notebook scrolls. */
:is(.jp-OutputArea, .jp-OutputArea-child, .jp-OutputArea-output):has(.dcviz-output)
  {{ overflow: visible; min-width: 0; }}
.dcviz-note {{ font: 13px {style.FONT}; color: {style.CSS_MUTED}; margin: 4px 0; }}
"""
