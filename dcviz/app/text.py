"""The explorers' HTML. Everything that comes from the user's table passes through `text`."""

from html import escape

import numpy as np
import pandas as pd

from dcviz.analysis.finding import Finding
from dcviz.app.frames import Frame
from dcviz.data.schema.kinds import spell
from dcviz.export import html
from dcviz.export.html import text
from dcviz.plots import style

SHOWN_ROWS, _SHOWN_COLUMNS = 100, 40

CSS = f"""
:host {{ font-family: {style.FONT}; font-size: 12px; color: {style.INK}; }}
.bk-clearfix {{ display: block !important; }}
.line {{ white-space: nowrap; overflow: hidden; text-overflow: ellipsis; line-height: 20px; }}
.headline {{ display: flex; align-items: baseline; gap: 12px; font-size: 14px; line-height: 28px; }}
.headline b.big {{ font-size: 21px; }}
.status {{ margin-left: auto; flex: none; font-size: 12px; }}
.error {{ background: #fdecea; color: #8a1c12; border-radius: 4px; padding: 4px 10px;
          max-height: 48px; line-height: 16px; overflow: auto; font-size: 13px; }}
.ends {{ display: flex; justify-content: space-between; font-size: 11px; }}
{html.CSS}
"""


def caption(title: str, note: str = "") -> str:
    """Return a view's title, with a note. Both must already be safe."""
    return f'<div class="line"><b>{title}</b> <span class="muted">{note}</span></div>'


def line(words: str) -> str:
    """Return a line that is cut to the width, and shown whole on hovering."""
    return f'<div class="line muted" title="{text(words, 900)}">{text(words, 300)}</div>'


def error(words: str, aside: str = "") -> str:
    """Return what went wrong."""
    muted = f'<span class="muted">{aside}</span>'
    return f'<div class="error" role="alert">{text(words, 600)} {muted}</div>'


def warning(words: str) -> str:
    """Return something to beware of."""
    return f'<div class="warning" role="status">{text(words, 400)}</div>' * bool(words)


def link(query: str) -> str:
    """Return a link to this page with a query."""
    tooltip = "The address of this table with these settings. Copy it to share them."
    return f'<a class="line" href="{escape(query)}" title="{tooltip}">link</a>'


def slider_ends(low: str, high: str, tooltip: str) -> str:
    """Return what the two ends of a slider mean."""
    return f'<div class="ends muted" title="{tooltip}"><span>{low}</span><span>{high}</span></div>'


def headline(finding: Finding, frame: Frame, failure: str | None) -> str:
    """Say what was found on unseen rows, or what went wrong."""
    if failure is not None:
        return error(failure, "The last good fit is shown below.")
    seconds, stage, _ = frame.course[-1]
    status = f"settled, {seconds:.1f} s" if frame.done else f"{stage}…"
    if frame.sampled is not None:
        status = f"preview on {len(frame.sampled):,} rows · {status}"
    tooltip = (
        "How much knowing a row's cluster tells about its target. One bit halves the "
        "possibilities; 0 is chance. The ± is one standard error."
    )
    return (
        f'<div class="headline"><span class="line" style="line-height:28px" title="{tooltip}">'
        f'{html.verdict(finding)}</span><span class="status muted">{status}</span></div>'
        f'<div class="line muted">{finding.details()}</div>'
    )


def rows_table(
    rows: pd.DataFrame,
    clusters: np.ndarray,
    palette: np.ndarray,
    total: int,
    selected: bool,
    group: str,
) -> str:
    """Return the first of `total` rows, each with its cluster."""
    shown = rows.iloc[:, :_SHOWN_COLUMNS]
    note = f"the first {len(shown)} are shown" if total > len(shown) else ""
    if rows.shape[1] > shown.shape[1]:
        note += f" ({_SHOWN_COLUMNS} of {rows.shape[1]:,} columns)"
    if not selected:
        note += " · select some in any view"
    head = "".join(f"<th>{text(name, 28)}</th>" for name in ["", group, *shown.columns])
    colours = [style.COLOURS[index] for index in palette[clusters]]
    body = "".join(
        f'<tr><td class="muted">{text(index, 24)}</td>'
        f'<td><span class="dot" style="background:{colour}"></span>{cluster}</td>'
        + "".join(f"<td>{text(spelt(value), 40)}</td>" for value in values)
        + "</tr>"
        for (index, *values), cluster, colour in zip(
            shown.itertuples(name=None), clusters, colours, strict=False
        )
    )
    title = f"{total:,} row{'s' * (total != 1)}{' selected' * selected}"
    return f"{caption(title, note)}<table><tr>{head}</tr>{body}</table>"


def spelt(value: object) -> str:
    """Write a cell of the user's table."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else spell(float(value), digits=5)
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def notes(finding: Finding) -> str:
    """Say in short what was done to the table; the Training tab has the rest."""
    words = text(" ".join(finding.notes()), 420)
    small = f'<div class="muted" style="font-size: 11px; overflow-wrap: anywhere">{words}</div>'
    return warning(finding.warning()) + small
