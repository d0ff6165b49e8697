"""The styles of the views' HTML, on a page and in the report. All apply only within a `SCOPE`."""

from dcviz.plots.style import CSS_ACCENT, CSS_INK, CSS_MUTED, CSS_PAPER, CSS_RULE, CSS_SURFACE

SCOPE = "dcviz-view"

_TABLES = f"""
container-type: inline-size; color: {CSS_INK}; line-height: 1.3;
& table {{ border-collapse: separate; border-spacing: 0; font-variant-numeric: tabular-nums;
  font-size: inherit; color: inherit; }}
& th, & td {{ padding: 3px 7px; text-align: right; white-space: nowrap; font-weight: normal;
  box-sizing: border-box; border-bottom: 1px solid {CSS_RULE}; }}
& thead {{ position: sticky; top: 0; z-index: 2; background: {CSS_PAPER}; }}
& thead th {{ color: {CSS_MUTED}; vertical-align: bottom; white-space: normal; }}
& .words {{ text-align: left; white-space: normal; overflow-wrap: break-word; }}
& small, & .muted {{ color: {CSS_MUTED}; font-weight: normal; }}
& br:has(+ small) {{ display: none; }}
& small {{ display: block; font-size: 0.92em; }}
& .unseen {{ position: absolute; width: 1px; height: 1px; overflow: hidden;
  clip-path: inset(50%); }}
& .scroller {{ position: relative; overflow: auto;
  max-height: var(--dcviz-enlarged, var(--dcviz-tallest, none)); }}
& .badge {{ display: inline-block; flex: none; width: 22px; height: 22px; padding: 0; border: none;
  border-radius: 50%; font: inherit; font-size: 11px; font-weight: 700; line-height: 22px;
  text-align: center; }}
& :focus-visible {{ outline: 2px solid {CSS_ACCENT}; outline-offset: 1px; }}
& .track {{ position: relative; display: block; height: 14px; min-width: 40px; }}
& .track i {{ position: absolute; top: 0; bottom: 0; border-radius: 2px; }}
& .track .whisker {{ top: 6px; bottom: 6px; background: {CSS_INK}; min-width: 2px; }}
& .track .point {{ width: 14px; margin-left: -7px; border-radius: 50%; }}
& .track .mark {{ top: -4px; bottom: -4px; border-left: 1px dotted {CSS_MUTED}; }}
"""


def _definitions_below(table: str) -> str:
    """Return the rules that give each definition in a segment table a line of its own."""
    return f"""
  & {table}, & {table} > * {{ display: block; }}
  & {table} tr {{ display: flex; flex-wrap: wrap; align-items: center;
    border-bottom: 1px solid {CSS_RULE}; }}
  & {table} thead tr {{ align-items: end; }}
  & {table} tr > * {{ border: none; }}
  & {table} .name {{ flex: 4 1 9em; width: auto; min-width: 0; }}
  & {table} .figure {{ flex: 1 1 13em; width: auto; min-width: 0; }}
  & {table} .definition {{ flex: 1 0 100%; padding: 0 7px 4px 37px; }}
  & {table} .definition small {{ display: inline-block; margin-left: 4px; }}
  & {table} :is(thead, tfoot) .definition {{ display: none; }}
"""


_SEGMENTS = f"""
& .segments {{ width: 100%; table-layout: fixed; }}
& .segments .name {{ width: 21%; position: relative; padding-right: 16px; }}
& .segments .number {{ width: 5.2em; padding-left: 0; }}
& .segments .figure {{ width: 17em; }}
& .segments thead .figure {{ color: {CSS_INK}; font-weight: 600; text-align: left; }}
& .segments .further {{ width: 11em; padding-left: 12px; }}
& .segments .median {{ width: 8.5em; white-space: normal; }}
& .segments .definition {{ padding-left: 14px; }}
& .segments .name > div, & .segments .figure > div {{ display: flex; align-items: center;
  gap: 8px; }}
& .segments .name b {{ min-width: 0; font-weight: 600; }}
& .segments .value {{ flex: none; min-width: var(--value-width); text-align: right; }}
& .segments .value b {{ font-size: 1.17em; line-height: 1.1; }}
& .segments .track {{ flex: 1; }}
& .segments tfoot {{ position: sticky; bottom: 0; z-index: 2; background: {CSS_SURFACE}; }}
& .segments tfoot tr > * {{ border: none; }}
& .segments tfoot .name small {{ display: inline; }}
& .segments tfoot .name {{ padding-left: 37px; }}
& tr[data-select] {{ cursor: pointer; }}
& tr[data-select]:hover {{ background: {CSS_SURFACE}; }}
& tr[data-select].selected {{ background: color-mix(in srgb, {CSS_ACCENT} 11%, {CSS_PAPER}); }}
& button {{ cursor: pointer; }}
& .rename {{ position: absolute; right: -8px; width: 24px; height: 24px; padding: 0; border: none;
  background: none; color: {CSS_MUTED}; font: inherit; opacity: 0; }}
& tr:is(:hover, :focus-within, .selected) .rename {{ opacity: 1; }}
& input, & select {{ font: inherit; color: {CSS_INK}; background: {CSS_PAPER}; border-radius: 4px;
  border: 1px solid {CSS_MUTED}; min-width: 0; max-width: 100%; }}
& input {{ flex: 1; padding: 3px 4px; }}
& .editing > :is(b, .rename) {{ display: none; }}
/* Where the table is narrow, a definition gets a line of its own. */
@container (max-width: 1020px) {{{_definitions_below(".segments")}}}
@container (max-width: 1500px) {{{_definitions_below(":where(.crowded) .segments")}
  & .crowded .further {{ flex: 2 1 11em; width: auto; min-width: 0; }}
}}
/* Narrower still, so does a name. */
@container (max-width: 780px) {{
  & .segments .name {{ flex: 1 0 100%; padding-bottom: 0; }}
  & .segments .name + .number {{ margin-left: 16px; }}
  & .segments .rename {{ right: 0; }}
  & .segments thead .name small {{ display: inline; margin-left: 6px; }}
  & .segments td {{ padding-top: 0; }}
}}
"""

_OTHERS = f"""
& .bars {{ width: 100%; }}
& .bars tr > * {{ border: none; padding: 2px 5px; }}
& .bars .words {{ width: 100%; overflow-wrap: anywhere; }}
& .bars thead th {{ white-space: nowrap; }}
& .bars .track {{ height: 11px; min-width: 0; width: clamp(30px, 40cqw - 85px, 140px); }}
& .comparison {{ width: 100%; }}
& .comparison .words {{ min-width: max(9em, min(16em, 28cqw)); overflow-wrap: anywhere; }}
& .comparison :is(td, thead th:not(.words)) {{ text-align: center; padding-inline: 4px;
  white-space: normal; }}
& .rows thead th {{ color: {CSS_INK}; font-weight: 600; background: {CSS_SURFACE}; }}
& .rows thead div {{ width: max-content; max-width: 16em; margin-left: auto; }}
& .rows tbody tr > * {{ vertical-align: top; }}
& .rows td > div {{ width: max-content; max-width: 48em; overflow-wrap: anywhere; }}
& .rows .words > div {{ margin-left: 0; }}
& .rows .target {{ font-weight: 600; }}
& .rows .badge {{ width: 17px; height: 17px; line-height: 17px; font-size: 10px; }}
& .condition {{ padding: 0 3px; border-radius: 3px; display: inline-block; line-height: 1.3;
  background: color-mix(in srgb, {CSS_INK} 8%, transparent); }}
& .definition, & .rule {{ line-height: 1.4; }}
/* A line parts the rules of a group, since their conditions may have a line each. */
& :is(.definition, .rule) br + b::before {{ content: ""; display: block; margin: 3px 0;
  border-top: 1px dashed {CSS_RULE}; }}
& .pairs {{ width: 100%; table-layout: fixed; }}
& .pairs th {{ width: 34%; }}
& .pairs th + th {{ width: auto; }}
& .pairs tr > * {{ vertical-align: top; }}
"""

VIEWS = f".{SCOPE} {{{_TABLES}{_SEGMENTS}{_OTHERS}}}"
