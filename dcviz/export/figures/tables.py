"""Any table of the views on paper, where nothing scrolls.

Short of width, long text gets a line of its own below its row, and then the row's name one above.
If that is not enough the columns are set in several parts, each with the rows' names.
"""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dcviz.core.types import Floats
from dcviz.export.figures.colours import colour
from dcviz.export.figures.flow import Flow
from dcviz.export.figures.html import BODY, INK, MUTED, Element, pieces
from dcviz.export.figures.paper import Box, CrampedError, UndrawableError
from dcviz.export.figures.sheet import Look, Sheet
from dcviz.plots import style

# In pixels: the space beside and above a cell's content, and that between a table's parts.
_BESIDE, _ABOVE, _BETWEEN_PARTS = 4, 3, 14
# Text is easy to read in a column so wide, and a word that is longer than so much may be broken.
_READABLE, _LONGEST_WORD = 115, 100
_SHORTEST_TRACK, _USUAL_TRACK, _LONGEST_TRACK = 44, 90, 150
# A line of its own starts where a name does, after its disc.
_INDENT = 22
_RULE, _FOOT = Look(line=colour(style.RULE), width=0.8), (*INK[:3], 0.05)


class _Row(NamedTuple):
    element: Element
    section: str
    cells: list[Element]
    flows: list[Flow]


# A row, its top and bottom, and its cells by their columns.
_Placed = tuple[_Row, float, float, dict[int, Box]]


class _Part(NamedTuple):
    """The columns that stand side by side, and those on lines `above` and `below` them."""

    beside: list[int]
    above: list[int]
    below: list[int]


class TableBlock:
    """A `markup.table`."""

    stretches = False

    def __init__(self, sheet: Sheet, table: Element) -> None:
        self._sheet, self._rows = sheet, list(_rows(sheet, table))
        count = max((len(row.cells) for row in self._rows), default=0)
        if any(len(row.cells) != count for row in self._rows):
            raise UndrawableError.of("a table with merged cells")
        self._is_centred = "comparison" in table.classes
        self._are_words = np.array(
            [any("words" in row.cells[own].classes for row in self._rows) for own in range(count)]
        )
        widths = np.array([self._widths(column) for column in range(count)]).reshape(-1, 4)
        self._least, self._most, self._unbroken, self._tracks = widths.T
        self._least += _SHORTEST_TRACK * self._tracks
        self._most = np.maximum(self._most + _USUAL_TRACK * self._tracks, self._least)
        self._laid_out = cache(self._lay_out)

    def height(self, width: float) -> float:
        """Return the height of all its rows."""
        return self._laid_out(width)[1]

    def draw(self, box: Box) -> None:
        """Draw it from the top of a box."""
        sheet, (placed, _) = self._sheet, self._laid_out(box.width)
        for row, top, bottom, cells in placed:
            whole = Box(box.left, box.top + top, box.right, box.top + bottom)
            sheet.box(whole, _FOOT if row.section == "tfoot" else row.element.background)
            for column, cell in cells.items():
                self._draw_cell(row, column, Box(*np.add(cell, [box.left, box.top] * 2)))
            sheet.rule(whole.left, whole.bottom, whole.right, whole.bottom, _RULE)

    def _widths(self, column: int) -> tuple[float, float, float, bool]:
        """Return a column's least width, its body's, its unbroken one, and if it has tracks."""
        body = [row.flows[column] for row in self._rows if row.section != "thead"]
        has_tracks = any(flow.track for flow in body)
        self._are_words[column] &= not has_tracks
        most = max((flow.widest() for flow in body), default=0)
        head = [row.flows[column] for row in self._rows if row.section == "thead"]
        least = max((flow.narrowest(_LONGEST_WORD) for flow in head), default=0)
        least -= _SHORTEST_TRACK * has_tracks
        if self._are_words[column]:
            words = max((flow.narrowest(_LONGEST_WORD) for flow in body), default=0)
            least = max(least, words, min(most, _READABLE))
        else:
            least = max(least, most)
        unbroken = max(flow.widest() for flow in head + body)
        padding = 2 * _BESIDE
        return least + padding, most + padding, max(least, unbroken) + padding, has_tracks

    def _parts(self, width: float) -> list[_Part]:
        columns = list(range(len(self._least)))
        is_long = self._are_words & (self._most > 2 * _READABLE)
        long = [own for own in columns[1:] if is_long[own]]
        rest = [own for own in columns if own not in long]
        # Long text stays in its column only if it gets enough of the width there.
        roomy = self._least + self._tracks * (self._most - self._least)
        if roomy.sum() + _READABLE * len(long) <= width:
            return [_Part(columns, [], [])]
        choices = [_Part(rest, [], long)] if len(rest) > 1 else [_Part(columns, [], [])]
        if len(rest) > 1 and self._are_words[0]:
            choices.append(_Part(rest[1:], [0], long))
        for part in choices:
            if self._least[part.beside].sum() <= width:
                return [part]
        parts = [[0]]
        for column in columns[1:]:
            if len(parts[-1]) > 1 and self._least[[*parts[-1], column]].sum() > width:
                parts.append([0])
            parts[-1].append(column)
        if any(self._least[own].sum() > width for own in parts):
            raise CrampedError("width")
        return [_Part(own, [], []) for own in parts]

    def _shared(self, columns: list[int], width: float) -> Floats:
        """Share out a width: first to the bodies, then to the tracks and the heads, then evenly."""
        widths, most = self._least[columns], self._most[columns]
        tracks = most + (_LONGEST_TRACK - _USUAL_TRACK) * self._tracks[columns]
        for wanted in (most, tracks, self._unbroken[columns], widths + width):
            lacking = np.maximum(wanted - widths, 0)
            if lacking.any():
                widths = widths + lacking * min((width - widths.sum()) / lacking.sum(), 1)
        return widths

    def _lay_out(self, width: float) -> tuple[list[_Placed], float]:
        """Return each row of each part in its place, and the height of all."""
        placed: list[_Placed] = []
        y = 0.0
        for part in self._parts(width) if self._rows else []:
            edges = np.append(0, np.cumsum(self._shared(part.beside, width)))
            lines = [
                *({own: (0, width)} for own in part.above),
                dict(zip(part.beside, pairwise(edges), strict=True)),
                *({own: (_INDENT, width)} for own in part.below),
            ]
            y += _BETWEEN_PARTS if placed else 0
            for row in self._rows:
                top = y
                cells: dict[int, Box] = {}
                for line in lines:
                    height = max(self._height(row, own, *ends) for own, ends in line.items())
                    if height:
                        height += 2 * _ABOVE if line is lines[len(part.above)] else _ABOVE
                        cells |= {own: Box(x0, y, x1, y + height) for own, (x0, x1) in line.items()}
                        y += height
                placed.append((row, top, y, cells))
        return placed, y

    def _text_width(self, row: _Row, column: int, width: float) -> float:
        """Return the width of a cell's text, which leaves the same room for each track."""
        if self._tracks[column] and row.flows[column].track:
            flows = [own.flows[column] for own in self._rows if own.flows[column].track]
            return max(flow.widest() for flow in flows)
        return width - 2 * _BESIDE

    def _height(self, row: _Row, column: int, left: float, right: float) -> float:
        return row.flows[column].height(self._text_width(row, column, right - left))

    def _draw_cell(self, row: _Row, column: int, box: Box) -> None:
        flow, inner = row.flows[column], box.inset(_BESIDE, 0, _BESIDE, 0)
        self._sheet.box(box, row.cells[column].background)
        along = 0 if self._are_words[column] else 0.5 if self._is_centred else 1
        width = self._text_width(row, column, box.width)
        if flow.track:
            flow.draw_track(inner.inset(width + 2 * _BESIDE * bool(width), 0, 0, 0))
        elif self._tracks[column]:
            along = 0
        if row.section == "thead":
            inner = inner._replace(top=max(inner.bottom - flow.height(width) - 2 * _ABOVE, box.top))
        flow.draw(inner._replace(right=inner.left + width), along)


def _rows(sheet: Sheet, table: Element) -> Iterator[_Row]:
    for section in table.find("thead", "tbody", "tfoot", "tr"):
        look = BODY._replace(colour=MUTED) if section.tag == "thead" else BODY
        for row in [section] if section.tag == "tr" else section.find("tr"):
            cells = list(row.find("th", "td"))
            yield _Row(row, section.tag, cells, [Flow(sheet, pieces(own, look)) for own in cells])
