"""A list of shapes, text and images in pixels, which is all that `rendering` needs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import NamedTuple, Protocol, Self

import numpy as np
from matplotlib.path import Path

from dcviz.core.types import Floats
from dcviz.export.figures.fonts import LINE_HEIGHT, Colour, Fonts, Type, clean
from dcviz.export.figures.paper import SMALLEST_TYPE, Box, Paper

CLEAR: Colour = (0, 0, 0, 0)
# A line's baseline lies so far below its middle, as a share of the type's size.
_BASELINE = 0.35
# Text that is short of room shrinks at most to this share of the chosen size.
_SHRUNK = 0.7


class Look(NamedTuple):
    """How shapes are painted: colours of (shapes, 4) and widths of (shapes,), or one for all."""

    fill: Floats | Colour = CLEAR
    line: Floats | Colour = CLEAR
    width: Floats | float = 1
    dashes: Sequence[tuple[float, ...]] = ((),)
    cap: str = "butt"
    join: str = "round"
    hatch: str | None = None


class Shapes(NamedTuple):
    """Paths, or with `places` of (shapes, 2) markers that are drawn around each."""

    paths: list[Path]
    look: Look
    places: Floats | None


class Line(NamedTuple):
    """A line of text, of which the point `along` its baseline, from 0 to 1, is at `x`, `y`."""

    text: str
    x: float
    y: float
    look: Type
    along: float
    angle: float
    halo: tuple[Colour, float] | None


class Image(NamedTuple):
    """Colours of (rows, columns, 4), from the top left of a box."""

    colours: Floats
    box: Box


def polygon(corners: Floats | Sequence[Sequence[float]]) -> Path:
    """Return the closed path through (corners, 2)."""
    return Path(np.concatenate([corners, corners[:1]]), closed=True)


def outline(box: Box) -> Path:
    """Return the path around a box."""
    left, top, right, bottom = box
    return polygon([(left, top), (right, top), (right, bottom), (left, bottom)])


def turned(points: Floats, angle: float) -> Floats:
    """Turn (points, 2) anticlockwise on the paper, where y runs down."""
    cos, sin = np.cos(angle), np.sin(angle)
    return points @ np.array([[cos, -sin], [sin, cos]])


class Sheet:
    """What has been drawn so far, in order.

    Attributes
    ----------
    marks
        Each with the box that it is cut to, if any.
    extent
        The box around those that are not cut.
    smallest
        The pixels of the smallest readable type.
    n_crowded
        How many labels were left out, since they would have been printed over others.
    """

    def __init__(self, paper: Paper) -> None:
        self.fonts = Fonts(paper.font)
        self.smallest = max(SMALLEST_TYPE, _SHRUNK * paper.font_size) / paper.pixel
        self.marks: list[tuple[Shapes | Line | Image, Box | None]] = []
        self.extent = Box(np.inf, np.inf, -np.inf, -np.inf)
        self.n_crowded = 0
        self._clip: Box | None = None

    def draft(self, extent: Box) -> Self:
        """Return an empty sheet, on which to find out how far something reaches beyond a box."""
        draft = copy(self)
        draft.marks, draft.extent, draft.n_crowded = [], extent, 0
        return draft

    def take(self, draft: "Sheet") -> None:
        """Keep what was drawn on a draft."""
        self.marks += draft.marks
        self.extent = self.extent.joined(draft.extent)
        self.n_crowded += draft.n_crowded

    @contextmanager
    def clipped(self, box: Box | None) -> Iterator[None]:
        """Cut the shapes and images that are drawn meanwhile to a box."""
        before, self._clip = self._clip, box
        yield
        self._clip = before

    def shapes(self, paths: list[Path], look: Look, places: Floats | None = None) -> None:
        """Draw paths, or markers at `places`. Those that could not be seen stay out of the file."""
        count = len(paths if places is None else places)
        if count == 0:
            return
        fill, line = (np.broadcast_to(colours, (count, 4)) for colours in look[:2])
        width = np.broadcast_to(look.width, count)
        ends = np.array([_ends(path) for path in paths])
        if places is not None:
            ends = ends + np.tile(places, 2)
        is_seen = (fill[:, 3] > 0) | (line[:, 3] * width > 0)
        is_seen &= np.isfinite(ends).all(axis=1)
        if self._clip is not None:
            is_seen &= (ends[:, 2:] + width[:, None] >= self._clip[:2]).all(axis=1)
            is_seen &= (ends[:, :2] - width[:, None] <= self._clip[2:]).all(axis=1)
        seen = np.flatnonzero(is_seen)
        if len(seen) == 0:
            return
        if self._clip is None:
            self._reach(ends[seen].reshape(-1, 2))
        dashes = (
            look.dashes if len(look.dashes) == 1 else [look.dashes[row] for row in seen.tolist()]
        )
        look = look._replace(fill=fill[seen], line=line[seen], width=width[seen], dashes=dashes)
        paths = paths if len(paths) == 1 else [paths[row] for row in seen]
        self.marks.append(
            (Shapes(paths, look, None if places is None else places[seen]), self._clip)
        )

    def box(self, box: Box, fill: Colour) -> None:
        """Fill a rectangle."""
        if fill[3]:
            self.shapes([outline(box)], Look(fill))

    def rule(self, x0: float, y0: float, x1: float, y1: float, look: Look) -> None:
        """Draw a straight line."""
        self.shapes([Path([(x0, y0), (x1, y1)])], look)

    def image(self, colours: Floats, box: Box) -> None:
        """Draw a raster."""
        self.marks.append((Image(colours, box), self._clip))

    def corners(
        self, text: str, x: float, y: float, look: Type, anchor: Sequence[float], angle: float = 0
    ) -> Floats:
        """Return the (4, 2) corners of what `text` would draw."""
        square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) - np.asarray(anchor)
        return turned(square * self.fonts.extent(text, look), angle) + np.array([x, y])

    def text(
        self,
        text: str,
        x: float,
        y: float,
        look: Type,
        anchor: Sequence[float] = (0, 0),
        angle: float = 0,
        halo: tuple[Colour, float] | None = None,
    ) -> None:
        """Write lines, whose box has its `anchor` at the point: (0, 0) is its top left corner.

        The `angle` is in radians, and a `halo` has a colour and a width.
        """
        if not text.strip() or look.colour[3] == 0:
            return
        self._reach(self.corners(text, x, y, look, anchor, angle))
        lines = clean(text).split("\n")
        for number, line in enumerate(lines):
            down = look.size * (LINE_HEIGHT * (number + 0.5 - anchor[1] * len(lines)) + _BASELINE)
            place = x + down * np.sin(angle), y + down * np.cos(angle)
            self.marks.append((Line(line.rstrip(), *place, look, anchor[0], angle, halo), None))

    def _reach(self, points: Floats) -> None:
        self.extent = self.extent.joined(Box(*points.min(axis=0), *points.max(axis=0)))


def _ends(path: Path) -> Floats:
    """Return a path's least and greatest x and y, or NaN if it has no known point."""
    points = np.asarray(path.vertices)
    if len(points) == 0:
        return np.full(4, np.nan)
    return np.concatenate([np.fmin.reduce(points), np.fmax.reduce(points)])


class Block(Protocol):
    """A part of a figure, which takes any width. If it `stretches`, it also takes any height."""

    stretches: bool

    def height(self, width: float) -> float:
        """Return the height that suits a width."""

    def draw(self, box: Box) -> None:
        """Draw it on its sheet."""
