"""The HTML in views. The user's text is escaped here."""

from collections.abc import Iterable
from html import escape

import numpy as np
import pandas as pd
from bokeh.colors import RGB

from dcviz.analysis.describe.notes import treatments
from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.result import Result
from dcviz.data.schema.kinds import spell
from dcviz.plots import style

# On a colour that is darker than this, white has more contrast than black (WCAG).
_DARK = 0.179


def text(value: object, length: int | None = None) -> str:
    """Return the user's text as HTML that shows it literally: whole, or cut to `length`."""
    return style.plain(escape(str(value) if length is None else shorten(value, length)))


def spelt(value: object, digits: int = 5) -> str:
    """Write a cell of the user's table."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else spell(float(value), digits=digits)
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def caption(title: str, note: str = "") -> str:
    """Return a view's title, with a note. Both must already be safe."""
    return f'<div class="caption"><b>{title}</b> <span class="muted">{note}</span></div>'


def badge_style(colour: int) -> str:
    """Return the attributes of a group's disc, given its position in the palette."""
    fill = style.COLOURS[colour]
    rgb = RGB.from_hex_string(fill)
    shares = np.array([rgb.r, rgb.g, rgb.b]) / 255
    linear = np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)
    ink = "white" if linear @ [0.2126, 0.7152, 0.0722] < _DARK else "black"
    return f'class="badge" style="background:{fill};color:{ink}"'


def badge(number: int, colour: int) -> str:
    """Return a group's numbered disc."""
    return f"<span {badge_style(colour)}>{number}</span>"


def span(start: float, end: float, kind: str = "", colour: str = "") -> str:
    """Return a mark in a `track`, between two places from 0 to 1, unless one of them is NaN."""
    if np.isnan(start + end):
        return ""
    look = f"left:{min(start, end):.1%};"
    if start != end:
        look += f"width:{abs(end - start):.1%};"
    if colour:
        look += f"background:{colour}"
    return f'<i class="{kind}" style="{look}"></i>'


def track(*marks: str) -> str:
    """Return a small chart of `span`s. It repeats figures that are written beside it."""
    return f'<span class="track" aria-hidden="true">{"".join(marks)}</span>'


def table(kind: str, label: str, head: str, lines: Iterable[str], foot: str = "") -> str:
    """Return a table that scrolls, also by keyboard, from its `head`'s cells and whole rows."""
    foot = f"<tfoot><tr>{foot}</tr></tfoot>" if foot else ""
    return (
        f'<div class="scroller" tabindex="0" role="group" aria-label="{label}">'
        f'<table class="{kind}"><thead><tr>{head}</tr></thead><tbody>{"".join(lines)}</tbody>'
        f"{foot}</table></div>"
    )


def heading(content: str, kind: str = "", tooltip: str = "") -> str:
    """Return the head of a column."""
    title = f' title="{tooltip}"' if tooltip else ""
    return f'<th scope="col" class="{kind}"{title}>{content}</th>'


def pairs(head: tuple[str, str], lines: dict[str, str]) -> str:
    """Return a table of two columns, from text that is already safe."""
    body = (
        f'<tr><th scope="row" class="words">{left}</th><td class="words">{right}</td></tr>'
        for left, right in lines.items()
    )
    return table("pairs", head[0], "".join(heading(title, "words") for title in head), body)


def treatment_table(result: Result, most: int | None = None) -> str:
    """Say what was done to each column, naming at `most` so many of those treated alike."""
    lines = {}
    for phrase, names in treatments(result).items():
        columns = ", ".join(map(text, names[:most]))
        if most is not None and len(names) > most:
            columns += f" and {len(names) - most:,} more"
        lines[text(phrase)] = columns
    return pairs(("what was done", "columns"), lines)
