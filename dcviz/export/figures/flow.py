"""Text, discs and a small chart that flow into a width: a paragraph, or a table's cell."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from matplotlib.path import Path

from dcviz.export.figures.fonts import LINE_HEIGHT, Type
from dcviz.export.figures.html import BODY, INK, MUTED, Badge, Element, Piece, Run, Track
from dcviz.export.figures.paper import Box, UndrawableError
from dcviz.export.figures.sheet import Look, Sheet

# In pixels: a disc, the space after it, and a track's height and its marks'.
_DISC, _GAP, _TRACK, _WHISKER, _OVERALL = 17, 5, 11, 1.6, 17
_NUMBER_SIZE, _SWATCH = 10, 10
_LINE = LINE_HEIGHT * BODY.size + 1

Line = list[Run | Badge]


class Flow:
    """Pieces that are set in lines. A disc at the start stands beside them all.

    Attributes
    ----------
    track
        Its chart, if any, which whoever places the flow draws beside it.
    """

    stretches = False

    def __init__(self, sheet: Sheet, pieces: Iterable[Piece]) -> None:
        self._sheet = sheet
        self.track: Track | None = None
        paragraphs: list[Line] = [[]]
        for piece in pieces:
            if isinstance(piece, Element):
                raise UndrawableError.of("a table within a table")
            if isinstance(piece, Track):
                self.track = piece
            elif piece is None:
                paragraphs.append([])
            elif isinstance(piece, Badge):
                paragraphs[-1].append(piece)
            else:
                look = piece.look._replace(size=max(piece.look.size, sheet.smallest))
                paragraphs[-1].append(piece._replace(look=look))
        self._paragraphs = [own for own in paragraphs if not all(map(_is_blank, own))]
        every = [piece for own in self._paragraphs for piece in own if not _is_blank(piece)]
        discs = [piece for piece in every if isinstance(piece, Badge)]
        self._lead = discs[0] if len(every) > 1 and discs == every[:1] else None
        if self._lead is not None:
            self._paragraphs[0].remove(self._lead)
        self._indent = 0 if self._lead is None else _DISC + _GAP
        self._lines = cache(self._set)

    @property
    def is_empty(self) -> bool:
        """Whether it has no text or disc."""
        return not self._paragraphs

    def widest(self) -> float:
        """Return the width at which no line breaks."""
        return self._indent + max(map(self._length, self._lines(np.inf)), default=0)

    def narrowest(self, longest_word: float) -> float:
        """Return the width at which only words that are longer than so many pixels break."""
        words = (word for own in self._paragraphs for word in self._words(own, longest_word))
        return self._indent + max((self._length(word) for word in words), default=0)

    def height(self, width: float) -> float:
        """Return the height of its lines."""
        return max(sum(map(_height, self._lines(width))), _DISC if self._indent else 0)

    def draw(self, box: Box, along: float = 0) -> None:
        """Draw the lines in the middle of a box's height: from 0 flush left, to 1 flush right."""
        lines, middle = self._lines(box.width), (box.top + box.bottom) / 2
        if self._lead is not None:
            self._disc(self._lead, box.left, middle)
        top, room = middle - sum(map(_height, lines)) / 2, box.width - self._indent
        for line in lines:
            x, y = box.left + self._indent + along * (room - self._length(line)), top
            top += _height(line)
            y = (y + top) / 2
            for piece in line:
                width = self._width(piece)
                if isinstance(piece, Badge):
                    self._disc(piece, x, y)
                else:
                    half = LINE_HEIGHT * piece.look.size / 2
                    self._sheet.box(Box(x - 1, y - half, x + width + 1, y + half), piece.background)
                    # A reader of SVG drops a space at the start, so it is stepped over.
                    blank = width - self._width(piece._replace(text=piece.text.lstrip(" ")))
                    share = along if len(line) == 1 else 0
                    place = x + blank + share * width, y
                    self._sheet.text(piece.text.strip(" "), *place, piece.look, (share, 0.5))
                x += width

    def draw_track(self, box: Box) -> None:
        """Draw its chart across a box."""
        sheet, y = self._sheet, (box.top + box.bottom) / 2
        for mark in self.track.marks if self.track else ():
            start, length = (
                float(mark.style.get(own, "0%")[:-1]) / 100 for own in ("left", "width")
            )
            left, right = (box.left + own * box.width for own in (start, start + length))
            if "point" in mark.classes:
                sheet.shapes([Path.circle((left, y), _TRACK / 2)], Look(mark.background))
            elif "mark" in mark.classes:
                look = Look(line=MUTED, width=0.8, dashes=[(1, 1.5)])
                sheet.rule(left, y - _OVERALL / 2, left, y + _OVERALL / 2, look)
            elif "whisker" in mark.classes:
                sheet.rule(left, y, max(right, left + _WHISKER), y, Look(line=INK, width=_WHISKER))
            else:
                sheet.box(Box(left, y - _TRACK / 2, right, y + _TRACK / 2), mark.background)

    def _disc(self, badge: Badge, left: float, y: float) -> None:
        x, half = left + _DISC / 2, _SWATCH / 2
        if not badge.number:
            self._sheet.box(Box(x - half, y - half, x + half, y + half), badge.fill)
            return
        self._sheet.shapes([Path.circle((x, y), _DISC / 2)], Look(badge.fill))
        size = max(_NUMBER_SIZE + 1 - len(badge.number), self._sheet.smallest)
        self._sheet.text(badge.number, x, y, Type(size, badge.ink, bold=True), (0.5, 0.5))

    def _width(self, piece: Run | Badge) -> float:
        return (
            _DISC if isinstance(piece, Badge) else self._sheet.fonts.width(piece.text, piece.look)
        )

    def _length(self, line: Line) -> float:
        return sum(map(self._width, _trimmed(line)))

    def _words(self, paragraph: Line, longest: float) -> list[Line]:
        """Split a paragraph where a line may break, which is never just after a disc."""
        words: list[Line] = []
        for piece in paragraph:
            parts: Line = [piece]
            if isinstance(piece, Run):
                texts = self._sheet.fonts.words(piece.text, piece.look, longest)
                parts = [piece._replace(text=own) for own in texts]
            for part in parts:
                shown = [own for own in words[-1] if not _is_blank(own)] if words else []
                if shown and isinstance(shown[-1], Badge) and isinstance(part, Run):
                    words[-1].append(part)
                else:
                    words.append([part])
        return words

    def _set(self, width: float) -> list[Line]:
        lines: list[Line] = []
        room = width - self._indent + 1e-6
        for paragraph in self._paragraphs:
            lines.append([])
            used = 0.0
            for word in self._words(paragraph, room):
                if used and used + self._length(word) > room:
                    lines.append([])
                    used = 0
                for piece in word:
                    if used or not _is_blank(piece):
                        _append(lines[-1], piece)
                        used += self._width(piece)
        return [_trimmed(line) for line in lines if line]


def _is_blank(piece: Run | Badge) -> bool:
    return isinstance(piece, Run) and not piece.text.strip()


def _append(line: Line, piece: Run | Badge) -> None:
    """Join text of one look, so that it can be selected and searched as a whole."""
    if (
        line
        and isinstance(piece, Run)
        and isinstance(last := line[-1], Run)
        and last[1:] == piece[1:]
    ):
        line[-1] = piece._replace(text=last.text + piece.text)
    else:
        line.append(piece)


def _trimmed(line: Line) -> Line:
    if line and isinstance(last := line[-1], Run):
        return [*line[:-1], last._replace(text=last.text.rstrip(" "))]
    return line


def _height(line: Line) -> float:
    return _DISC + 2 if any(isinstance(piece, Badge) for piece in line) else _LINE
