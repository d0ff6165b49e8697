"""One HTML page that holds its scripts and figures, and asks nothing of the network."""

from datetime import datetime
from importlib.metadata import version

from bokeh.embed import components
from bokeh.resources import Resources

from dcviz.analysis.describe import belief, headline, notes
from dcviz.analysis.evaluation.analyses import with_quick_analyses
from dcviz.analysis.result import Result
from dcviz.plots import css, markup, style
from dcviz.plots.base import Chapter, Pane, Section
from dcviz.plots.markup import text
from dcviz.plots.views import views_of

_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; "
    "img-src data: blob:"
)
# Figures are drawn before printing begins, so they have one size, which is scaled to the paper.
_WIDTH, _GAP, _ON_PAPER = 900, 24, 0.77
_CSS = f"""
body {{ font: 14px/1.5 {style.FONT}; color: {style.INK}; background: white; margin: 0;
  print-color-adjust: exact; }}
main {{ max-width: {_WIDTH}px; margin: 36px auto; padding: 0 16px; overflow-wrap: break-word; }}
h1 {{ font-size: 15px; font-weight: normal; color: {style.MUTED}; margin: 0; }}
h2 {{ font-size: 19px; margin: 34px 0 10px; break-after: avoid; }}
h3 {{ font-size: 13px; margin: 0 0 4px; break-after: avoid; }}
.muted {{ color: {style.MUTED}; }}
.finding {{ font-size: 25px; line-height: 1.25; font-weight: 650; margin: 10px 0; }}
.warning {{ background: #fff4d6; color: #6b4e00; border-radius: 4px; padding: 6px 10px; }}
li {{ margin: 3px 0; }}
.panes {{ display: flex; flex-wrap: wrap; gap: {_GAP}px; margin-bottom: 18px;
  break-inside: avoid; }}
.panes.long {{ display: block; break-inside: auto; }}
.panes > div {{ flex: 1 1 380px; min-width: 0; font-size: 13px; }}
.panes > .half {{ flex: 0 1 {(_WIDTH - _GAP) // 2}px; }}
.figure-frame {{ overflow-x: auto; }}
.card {{ box-sizing: border-box; height: 100%; padding: 10px 12px; font-size: 12.5px;
  border: 1px solid {style.RULE}; border-top-width: 4px; border-radius: 6px; }}
.card h3 {{ display: flex; align-items: center; gap: 8px; font-size: 15px; }}
.card h3 > * {{ min-width: 0; }}
.card p {{ margin: 7px 0; }}
{css.VIEWS}
@page {{ margin: 14mm 12mm; @bottom-right {{ content: counter(page); font: 9px {style.FONT}; }} }}
@media print {{
  main {{ width: {_WIDTH}px; margin: 0 auto; padding: 0; zoom: {_ON_PAPER}; }}
  table:not(.pairs) tr, li, .panes:has(.comparison) {{ break-inside: avoid; }}
  .{css.SCOPE} :is(thead, tfoot), .{css.SCOPE} .segments tfoot {{ position: static; }}
  .{css.SCOPE} .scroller, .figure-frame {{ overflow: visible; }}
}}
"""


def _pane(pane: Pane, drawn: dict[Pane, str], is_half: bool) -> str:
    body = f'<div class="figure-frame">{drawn[pane]}</div>' if pane in drawn else pane.html
    if pane.title or pane.note:
        body = (
            f'<h3>{text(pane.title or "")} <span class="muted">{text(pane.note)}</span></h3>{body}'
        )
    return f'<div class="{css.SCOPE}{" half" if is_half else ""}">{body}</div>'


def _section(section: Section, drawn: dict[Pane, str]) -> str:
    """Put panes in rows. A page may break between those, and within a table that stands alone."""
    parts = [f'<p class="muted">{text(section.note)}</p>'] if section.note else []
    for start in range(0, len(section.panes), section.columns):
        row = section.panes[start : start + section.columns]
        is_long = section.columns == 1 and row[0].figure is None
        cells = "".join(_pane(pane, drawn, is_half=section.columns == 2) for pane in row)
        parts.append(f'<div class="panes{" long" if is_long else ""}">{cells}</div>')
    return "".join(parts)


def _sections(result: Result) -> list[Section]:
    """Return what the views report, with the main ones side by side."""
    main, others = Section(Chapter.PICTURES, columns=2), []
    for view in views_of(result):
        for section in view.report(result):
            if view.main and section.columns == 2:
                main.panes += section.panes
            else:
                others.append(section)
    main.columns = min(max(len(main.panes), 1), 2)
    return [main, *others]


def _drawn(sections: list[Section]) -> tuple[dict[Pane, str], str]:
    """Return the place of each figure, and the script that draws them all."""
    panes = []
    for section in sections:
        width = (_WIDTH - _GAP * (section.columns - 1)) // section.columns
        for pane in section.panes:
            if pane.figure is not None:
                pane.figure.update(sizing_mode="fixed", width=width, toolbar_location=None)
                pane.figure.toolbar.active_drag = None
                panes.append(pane)
    script, places = components([pane.figure for pane in panes])
    return dict(zip(panes, places, strict=True)), script


def _list(lines: list[str]) -> str:
    return f"<ul>{''.join(f'<li>{text(line)}</li>' for line in lines)}</ul>" if lines else ""


def _finding(result: Result) -> str:
    words, today = headline.headline(result), datetime.now().astimezone().date()
    about = f"{headline.method_of(result).title} of {len(result.labels):,} rows"
    parts = [
        f'<p class="finding">{text(words.finding)}</p>',
        f"<p>{text(words.more)}</p>" if words.more else "",
        f'<p class="muted">{about} · {today.day} {today:%B %Y} · dcviz {version("dcviz")}</p>',
    ]
    if warning := notes.warning(result):
        parts.append(f'<p class="warning">{text(warning)}</p>')
    return "".join(parts)


def _data(result: Result) -> str:
    attrs = result.inputs.columns.original.attrs
    lines = [f"Data: {attrs['credit']}"] if attrs.get("credit") else []
    lines += [*attrs.get("notes", ()), *notes.notes(result, room=None)]
    table = Section(Chapter.METHOD, [Pane(html=markup.treatment_table(result))])
    return _list(lines) + _section(table, {})


def _settings(result: Result) -> str:
    settings = result.model.get_params(deep=False)
    given = (
        f"{name}={own!r}"
        for name, own in settings.items()
        if name not in ("progress", "warm_start")
    )
    call = f"{type(result.model).__name__}({', '.join(given)})"
    return f'<h3>Settings</h3><p class="muted">{text(call)}</p>'


def _chapters(result: Result) -> str:
    sections = _sections(result)
    drawn, script = _drawn(sections)
    openings = {Chapter.BELIEF: _list(belief.reasons(result)), Chapter.METHOD: _data(result)}
    parts = []
    for chapter in Chapter:
        own = (_section(section, drawn) for section in sections if section.chapter is chapter)
        parts.append(f"<h2>{chapter}</h2>{openings.get(chapter, '')}{''.join(own)}")
    return "".join(parts) + _settings(result) + script


def page(result: Result, name: str = "") -> str:
    """Return the report on a result in the table called `name`."""
    result = with_quick_analyses(result)
    title = f"{result.n_clusters} {result.group_name}s"
    if name:
        title = f"{text(name)}: {title}"
    body = f"<main><h1>{title}</h1>{_finding(result)}{_chapters(result)}</main>"
    library = "".join(
        f"<script>{js}</script>" for js in Resources("inline", components=["bokeh"]).js_raw[:1]
    )
    return (
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title><style>{_CSS}</style>{library}</head>"
        f"<body>{body}</body></html>"
    )
