"""Axes, grids and titles. Each is drawn outward from a `Side` of the frame."""

import re
from typing import Any, NamedTuple

import numpy as np
from matplotlib.path import Path

from dcviz.core.types import Floats
from dcviz.export.figures import ticks
from dcviz.export.figures.fonts import LINE_HEIGHT, Type
from dcviz.export.figures.frame import Frame, Scale
from dcviz.export.figures.paper import Box
from dcviz.export.figures.sheet import Sheet
from dcviz.export.figures.specs import Rows, words

# A number, with perhaps a sign before it and a short unit after it.
_NUMBER = re.compile(r"\W*\d[\d\W]*(e\W?\d+|\w)?")
_SLANT = 0.7
# The pixels between two labels in a line.
_GAP = 2.5
# Names of so few letters shrink all they can before they are turned.
_SHORT = 3
# A tick's label takes at most this share of the figure's width before it gets more lines.
_WIDEST_LABEL = 0.38
# A title may be this many pixels long on a line, however short its axis.
_SHORTEST_LINE = 120


class Side(NamedTuple):
    """A side of a frame by Bokeh's `name`, and the pixel of the `edge` that is still free."""

    name: str
    edge: float

    @classmethod
    def of(cls, name: str, box: Box) -> "Side":
        """Return a side of a box."""
        return cls(name, box[("left", "above", "right", "below").index(name)])

    @property
    def is_level(self) -> bool:
        """Whether it runs along x."""
        return self.name in ("above", "below")

    @property
    def anchor(self) -> tuple[float, float]:
        """The anchor of upright text that stands outside it."""
        return {"left": (1, 0.5), "above": (0.5, 1), "right": (0, 0.5), "below": (0.5, 0)}[
            self.name
        ]

    def point(self, along: float, out: float = 0) -> tuple[float, float]:
        """Return the point at a pixel `along` it, and so many pixels `out` of it."""
        across = self.edge + (out if self.name in ("right", "below") else -out)
        return (along, across) if self.is_level else (across, along)


def draw_axis(sheet: Sheet, axis: Any, scale: Scale, side: Side, room: Box) -> None:
    """Draw an axis's line, ticks, labels and title, in a figure that has the `room`."""
    rows, (first, last) = Rows(axis), scale.pixels
    sheet.rule(*side.point(first), *side.point(last), rows.look("axis_line"))
    values = ticks.places(axis.ticker, scale)
    draw_ticks(sheet, axis, values, scale, side, room)
    (look,) = rows.types(sheet.smallest, "axis_label_")
    outside = Side.of(side.name, sheet.extent)
    draw_caption(sheet, words(axis.axis_label), look, scale, outside, axis.axis_label_standoff)


def draw_ticks(
    sheet: Sheet, guide: Any, values: list[Any], scale: Scale, side: Side, room: Box
) -> None:
    """Draw the ticks of an axis or a colour bar, with labels that do not overlap."""
    rows, pixels = Rows(guide), scale(values)
    ends = -guide.major_tick_in, guide.major_tick_out
    marks = [Path([side.point(pixel, out) for out in ends]) for pixel in pixels]
    sheet.shapes(marks, rows.look("major_tick_line"))
    (look,) = rows.types(sheet.smallest, "major_label_")
    texts = ticks.written(guide, values)
    texts = [sheet.fonts.wrapped(own, look, _WIDEST_LABEL * room.width) for own in texts]
    order = [index for index in np.argsort(pixels) if texts[index].strip()]
    if not order:
        return
    pixels, texts = pixels[order], [texts[index] for index in order]
    are_names = _are_names(guide, values, texts)
    texts, look, angle, step = _arranged(sheet, texts, pixels, look, side.is_level, are_names)
    anchor = (float(side.name == "below"), 0.5) if angle else side.anchor
    standoff = getattr(guide, "major_label_standoff", None) or guide.label_standoff
    for text, pixel in zip(texts[::step], pixels[::step], strict=True):
        place = side.point(pixel, guide.major_tick_out + standoff)
        sheet.text(text, *place, look, anchor, angle)
    if are_names:
        sheet.n_crowded += len(texts) - len(texts[::step])


def _are_names(guide: Any, values: list[Any], texts: list[str]) -> bool:
    """Tell whether ticks name things. Numbers can be thinned, as the reader fills in the rest."""
    is_listed = sorted(guide.major_label_overrides, key=str) == sorted(range(len(values)), key=str)
    return is_listed or isinstance(values[0], str) or not all(map(_NUMBER.fullmatch, texts))


def _arranged(
    sheet: Sheet, texts: list[str], pixels: Floats, look: Type, is_level: bool, are_names: bool
) -> tuple[list[str], Type, float, int]:
    """Return labels that fit at the pixels, their type and angle, and the step between them."""

    def fits(texts: list[str], look: Type, angle: float, step: int = 1) -> bool:
        width, height = np.array([sheet.fonts.extent(own, look) for own in texts[::step]]).T
        height = height - (LINE_HEIGHT - 1) * look.size
        lengths = height / np.sin(angle) if angle else width + _GAP if is_level else height
        return bool(np.all(np.diff(pixels[::step]) >= (lengths[1:] + lengths[:-1]) / 2))

    angle, small = 0.0, look._replace(size=sheet.smallest)
    if are_names:
        sizes = [look._replace(size=own) for own in np.linspace(look.size, small.size, 4)]
        would_turn = is_level and max(map(len, texts)) > _SHORT
        tries = [(texts, own, 0.0) for own in (sizes[:2] if would_turn else sizes)]
        if is_level:
            whole = [own.replace("_\n", "_").replace("\n", " ") for own in texts]
            tries += [(own, look, turn) for turn in (_SLANT, np.pi / 2) for own in (texts, whole)]
            tries += [(whole, own, np.pi / 2) for own in sizes[1:]]
        texts, look, angle = next((own for own in tries if fits(*own)), tries[-1])
    step = next(step for step in range(1, len(texts) + 1) if fits(texts, look, angle, step))
    return texts, look, angle, step


def draw_caption(
    sheet: Sheet,
    text: str,
    look: Type,
    scale: Scale,
    side: Side,
    standoff: float,
    along: float = 0.5,
) -> None:
    """Write text along a side, from 0 at the scale's start to 1 at its end."""
    text = sheet.fonts.wrapped(text, look, max(scale.length, _SHORTEST_LINE))
    place = side.point(scale.pixels[0] + along * (scale.pixels[1] - scale.pixels[0]), standoff)
    anchor = along, float(side.name in ("above", "left"))
    sheet.text(text, *place, look, anchor, 0 if side.is_level else np.pi / 2)


def draw_title(sheet: Sheet, title: Any, scale: Scale, side: Side) -> None:
    """Write a `Title`."""
    (look,) = Rows(title).types(sheet.smallest)
    along = {"left": 0, "center": 0.5, "right": 1}[title.align]
    draw_caption(sheet, words(title.text), look, scale, side, title.standoff / 2, along)


def draw_grid(sheet: Sheet, grid: Any, frame: Frame) -> None:
    """Draw a grid's lines, at its own ticks or its axis's."""
    ticker = grid.ticker or (grid.axis and grid.axis.ticker)
    if ticker is None:
        return
    scale, (left, top, right, bottom) = (frame.x, frame.y)[grid.dimension], frame.box
    lines = [
        Path([(left, own), (right, own)] if grid.dimension else [(own, top), (own, bottom)])
        for own in scale(ticks.places(ticker, scale))
    ]
    sheet.shapes(lines, Rows(grid).look("grid_line"))
