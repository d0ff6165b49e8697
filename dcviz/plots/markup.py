"""The HTML in views. The user's text is escaped here."""

from html import escape

import numpy as np
import pandas as pd

from dcviz.analysis.describe.notes import treatments
from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.result import Result
from dcviz.data.schema.kinds import spell
from dcviz.plots import style


def text(value: object, length: int = 60) -> str:
    """Return the user's text as HTML that shows it literally, cut to `length`."""
    return style.plain(escape(shorten(value, length)))


def spelt(value: object) -> str:
    """Write a cell of the user's table."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else spell(float(value), digits=5)
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def caption(title: str, note: str = "") -> str:
    """Return a view's title, with a note. Both must already be safe."""
    return f'<div class="line"><b>{title}</b> <span class="muted">{note}</span></div>'


def dot(colour: int) -> str:
    """Return a group's mark, given its position in the palette."""
    return f'<span class="dot" style="background:{style.COLOURS[colour]}"></span>'


def pairs(head: tuple[str, str], lines: dict[str, str]) -> str:
    """Return a table of two columns, from text that is already safe."""
    body = "".join(f"<tr><td>{left}</td><td>{right}</td></tr>" for left, right in lines.items())
    titles = f"<tr><th>{head[0]}</th><th>{head[1]}</th></tr>"
    return f'<table class="left" width="100%">{titles}{body}</table>'


def treatment_table(result: Result, most: int, name_length: int) -> str:
    """Say what was done to each column, naming at `most` so many of those treated alike."""
    lines = {}
    for phrase, names in treatments(result).items():
        columns = ", ".join(text(name, name_length) for name in names[:most])
        if len(names) > most:
            columns += f" and {len(names) - most:,} more"
        lines[text(phrase, 130)] = columns
    return pairs(("what was done", "columns"), lines)
