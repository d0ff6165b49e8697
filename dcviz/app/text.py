"""The explorers' HTML. Everything that comes from the user's table passes through `text`."""

from html import escape

from dcviz.analysis.describe import headline as describe_headline
from dcviz.analysis.describe import notes as describe_notes
from dcviz.analysis.result import Result
from dcviz.export import html
from dcviz.plots import style
from dcviz.plots.markup import caption as caption
from dcviz.plots.markup import spelt as spelt
from dcviz.plots.markup import text as text

CSS = f"""
:host {{ font-family: {style.FONT}; font-size: 12px; color: {style.CSS_INK}; }}
.bk-clearfix {{ display: block !important; }}
.line {{ white-space: nowrap; overflow: hidden; text-overflow: ellipsis; line-height: 20px; }}
.caption, .details {{ line-height: 16px; padding: 3px 0; overflow-wrap: anywhere; }}
.score > span {{ display: inline-block; }}
.headline {{ display: flex; align-items: baseline; gap: 12px; }}
.finding {{ font-size: 17px; font-weight: 650; line-height: 23px; padding-top: 2px; min-width: 0;
            overflow-wrap: break-word; }}
.status {{ margin-left: auto; flex: none; font-size: 12px; }}
.error {{ {html.tinted("#d5281b")} padding: 4px 10px;
          line-height: 16px; overflow-wrap: anywhere; font-size: 13px; }}
.ends {{ display: flex; justify-content: space-between; font-size: 11px; }}
{html.CSS}
"""
_ABOUT_BITS = (
    "Bits say how much a row's group tells about its target: one halves the possibilities, and 0 "
    "is chance. The ± is one standard error."
)


def line(words: str) -> str:
    """Return a line that is cut to the width, and shown whole on hovering."""
    return f'<div class="line muted" title="{text(words, 900)}">{text(words, 300)}</div>'


def error(words: str, aside: str = "") -> str:
    """Return what went wrong."""
    muted = f'<span class="muted">{aside}</span>'
    return f'<div class="error" role="alert">{text(words, 600)} {muted}</div>'


def warning(words: str) -> str:
    """Return something to beware of."""
    return f'<div class="warning" role="status">{text(words, 400)}</div>' if words else ""


def link(query: str) -> str:
    """Return a link to this page with a query."""
    tooltip = "The address of this table with these settings. Copy it to share them."
    return f'<a class="line" href="{escape(query)}" title="{tooltip}">link</a>'


def slider_ends(low: str, high: str, tooltip: str) -> str:
    """Return what the two ends of a slider mean."""
    return f'<div class="ends muted" title="{tooltip}"><span>{low}</span><span>{high}</span></div>'


def headline(result: Result, failure: str | None, status: str | None = None) -> str:
    """Say what was found on unseen rows, or what went wrong. A `status` replaces the result's."""
    if failure is not None:
        return error(failure, "The last good fit is shown below.")
    last = result.status
    status = status or (f"settled, {last.seconds:.1f} s" if result.done else f"{last.stage}…")
    if result.sampled is not None:
        status = f"preview on {len(result.sampled):,} rows · {status}"
    words, details = describe_headline.headline(result), describe_headline.details(result)
    first = (
        f'<div class="headline"><span class="finding">{text(words.finding)}</span>'
        f'<span class="status muted">{status}</span></div>'
    )
    parts = " · ".join(f"<span>{text(part)}</span>" for part in details.split(" · "))
    score = f'<span class="muted score" title="{_ABOUT_BITS}">{parts}</span>'
    return f'<div>{first}<div class="details">{text(words.more)} {score}</div></div>'


def notes(result: Result) -> str:
    """Say in short what was done to the table; the Training tab has the rest."""
    words = text(" ".join(describe_notes.notes(result)))
    small = f'<div class="muted" style="font-size: 11px; overflow-wrap: anywhere">{words}</div>'
    return warning(describe_notes.warning(result)) + small
