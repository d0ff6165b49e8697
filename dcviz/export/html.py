"""The styles of an explorer's plain HTML, and a result as HTML that needs no script."""

from dcviz.analysis.describe import headline
from dcviz.analysis.result import Result
from dcviz.plots import css, style
from dcviz.plots.markup import text
from dcviz.plots.segments import SegmentTable


def tinted(colour: str) -> str:
    """Return the declarations of a box in a pale tint of a colour, on light or dark paper."""
    return (
        f"background: color-mix(in srgb, {colour} 12%, {style.CSS_PAPER}); "
        f"color: {style.CSS_INK}; border-left: 3px solid {colour}; border-radius: 4px;"
    )


CSS = f"""
.muted {{ color: {style.CSS_MUTED}; }}
.warning {{ {tinted("#e69f00")} padding: 3px 6px; }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; }}
th, td {{ padding: 2px 9px; white-space: nowrap; text-align: right; }}
th {{ position: sticky; top: 0; background: {style.CSS_SURFACE}; }}
td {{ border-bottom: 1px solid {style.CSS_RULE}; }}
"""


def still_summary(result: Result) -> str:
    """Return the finding and the segment table, with styles that reach nothing else on a page."""
    words = headline.headline(result)
    return (
        f'<style>{css.VIEWS}</style><div class="{css.SCOPE}" style="font: 12px/1.3 {style.FONT}">'
        f'<p style="font-size: 17px; font-weight: 600">{text(words.finding)}</p>'
        f'<p class="muted">{text(words.more)} {text(headline.details(result))}</p>'
        f"{SegmentTable(result).html()}</div>"
    )
