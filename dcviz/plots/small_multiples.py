"""Many small maps or curves in one figure, on one scale."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from bokeh.models import DataRange1d, HoverTool, LinearColorMapper
from bokeh.palettes import Viridis256

from dcviz.core.metric.lattice import Lattice
from dcviz.core.types import Floats, Ints, Mask
from dcviz.plots import style
from dcviz.plots.field_frames import Frame, round_ticks

# Lengths are in pixels, at the width that the figure has in a notebook. It scales as a whole.
USUAL_WIDTH, _WIDEST_TILE, _ROOMY_TILE = 860, 300, 170
_GAP, _CAPTION, _LEFT, _BELOW = 10, 26, 40, 18
# By the digits of the largest number: the diameter of the discs, and the size of their type.
_DISCS = {1: (16, 11), 2: (18, 9), 3: (22, 8), 4: (26, 8)}
# A few extreme cells would leave all others pale.
_COLOURED_SHARE = 0.998
_MASKED = "#8592a399"
_PIXELS_PER_LETTER, _TICK_WIDTH = 6.6, 36


class Room(NamedTuple):
    """The pixels that tiles may take. With no `height`, they take what they need."""

    width: float = USUAL_WIDTH
    height: float | None = None


@dataclass(frozen=True)
class Tiling:
    """Each tile's (column, row) in `places`, with rows counted upward, and the tiles' size."""

    places: Floats
    width: float
    height: float

    @classmethod
    def of(cls, count: int, aspect: float, lattice: Lattice | None, room: Room) -> Self:
        """Lay out tiles as a lattice's units, or else in reading order."""
        if lattice is not None:
            return cls._fitted(lattice.positions / np.array([1, lattice.row_height]), aspect, room)
        tilings = []
        for n_columns in range(1, count + 1):
            row, column = np.divmod(np.arange(count), n_columns)
            tilings.append(cls._fitted(np.column_stack([column, row.max() - row]), aspect, room))
        if room.height is None:
            roomy = min(_ROOMY_TILE, room.width / 3, tilings[0].width)
            tilings = [own for own in tilings if own.width >= roomy]
            return min(tilings, key=lambda own: (own.places[:, 1].max(), -own.width))
        return max(tilings, key=lambda own: (own.width, -own.places[:, 1].max()))

    @classmethod
    def _fitted(cls, places: Floats, aspect: float, room: Room) -> Self:
        n_columns, n_rows = places.max(axis=0) + 1
        width = min((room.width - _LEFT) / n_columns - _GAP, _WIDEST_TILE * min(aspect / 1.5, 1))
        if room.height is not None:
            width = min(width, aspect * ((room.height - _BELOW) / n_rows - _CAPTION))
        return cls(places, max(width, _GAP), max(width, _GAP) / aspect)

    @property
    def corners(self) -> Floats:
        """Each tile's lower left (x, y)."""
        return np.asarray(self.places * [self.width + _GAP, self.height + _CAPTION])

    @property
    def total_height(self) -> int:
        """The height of all tiles with their captions and ticks."""
        return int(self.corners[:, 1].max() + self.height + _CAPTION + _BELOW) + 1

    @property
    def letters(self) -> int:
        """How many letters a caption has room for, beside its disc."""
        return int((self.width - 2.5 * _GAP) / _PIXELS_PER_LETTER)

    def at(self, x: float, y: float) -> int | None:
        """Return the tile at a point, if there is one."""
        offsets = [x, y] - self.corners
        within = np.all((offsets >= 0) & (offsets <= [self.width, self.height + _CAPTION]), axis=1)
        return int(within.argmax()) if within.any() else None


@dataclass(frozen=True)
class Tiles:
    """What the tiles show: `values` by tile and cell, of a `quantity`.

    Attributes
    ----------
    captions, names
        What stands above each tile, and what its tooltip calls it.
    numbers, colours
        Each tile's group and its position in the palette; None if they are no groups.
    overall
        By cell, what curves are drawn against. None if the values are departures from 0.
    """

    values: Floats
    quantity: str
    captions: list[str]
    names: list[str]
    numbers: Ints | None = None
    colours: Ints | None = None
    overall: Floats | None = None


class SmallMultiples:
    """A figure of tiles, which are maps with one colour bar, or curves with one range."""

    def __init__(self, height: int) -> None:
        ranges = {f"{side}_range": DataRange1d(range_padding=0) for side in "xy"}
        plot = self.figure = style.blank_figure(
            height, "patterns", match_aspect=True, min_border=2, **ranges
        )
        plot.axis.visible = False
        # Two invisible corners leave room for the text, which ranges do not count.
        self._corners = style.source("x", "y")
        plot.scatter("x", "y", source=self._corners, alpha=0)
        self._mapper = LinearColorMapper(style.DIVERGING, low=-1, high=1, nan_color=_MASKED)
        self._images = style.source("image", "x", "y", "dw", "dh", "name", "alpha")
        sides = {name: name for name in ("x", "y", "dw", "dh")}
        images = plot.image(
            "image", **sides, source=self._images, color_mapper=self._mapper, global_alpha="alpha"
        )
        self._boxes = style.source("left", "right", "top", "bottom")
        plot.quad(*self._boxes.data, source=self._boxes, fill_color=None, line_color=style.FAINT)
        self._overall = style.source("xs", "ys")
        plot.multi_line("xs", "ys", source=self._overall, color=style.NEUTRAL, alpha=0.55)
        self._curves = style.source("xs", "ys", "colour", "name", "alpha")
        look: dict[str, Any] = {"line_color": style.by_cluster(), "line_alpha": "alpha"}
        curves = plot.multi_line("xs", "ys", source=self._curves, line_width=1.6, **look)
        self._badges = style.source("x", "y", "colour", "number", "size")
        self._numbers = style.badges(plot, self._badges, size="size")
        self._captions = self._text("left", "middle", 11, x_offset=_DISCS[1][0] // 2 + 5)
        self._x_ticks = self._text("center", "top", 10)
        self._y_ticks = self._text("right", "middle", 10)
        self._bar = style.colour_bar(
            plot, self._mapper, **style.text_style("title_", 11), title_text_font_style="normal"
        )
        tooltips = "@name: @image{0,0.[000]}"
        plot.add_tools(HoverTool(renderers=[images], tooltips=tooltips))
        plot.add_tools(HoverTool(renderers=[curves], tooltips="@name"))

    def _text(self, align: Any, baseline: Any, size: int, **more: Any) -> Any:
        source, look = style.source("x", "y", "text"), style.text_style(size=size) | more
        self.figure.text(
            "x", "y", "text", source=source, text_align=align, text_baseline=baseline, **look
        )
        return source

    def update(self, tiles: Tiles, frame: Frame, tiling: Tiling, selected: Mask | None) -> None:
        """Draw the tiles, with those that are not `selected` pale."""
        (x, y), width, height = tiling.corners.T, tiling.width, tiling.height
        alpha = np.ones(len(x)) if selected is None else np.where(selected, 1, 0.25)
        common = {"name": tiles.names, "alpha": alpha}
        for source in (self._images, self._overall, self._curves, self._badges):
            source.data = {name: [] for name in source.data}
        self._bar.visible, y_ticks = frame.x is None, frame.y_ticks
        values = frame.picked(tiles.values)
        if frame.x is None:
            self._scale(values, tiles)
            sizes = {"dw": np.full(len(x), width), "dh": np.full(len(x), height)}
            self._images.data = common | sizes | {"image": list(values), "x": x, "y": y}
        else:
            overall = frame.picked(0 * tiles.values[0] if tiles.overall is None else tiles.overall)
            low, high = _range(np.vstack([values, overall]), 1)
            low, high = low - (high - low) / 20, high + (high - low) / 20
            xs, y_ticks = list(x[:, None] + width * frame.x), round_ticks(low, high)
            own, usual = (y[:, None] + height * (v - low) / (high - low) for v in (values, overall))
            colours = np.zeros(len(x), int) if tiles.colours is None else tiles.colours
            self._curves.data = common | {"xs": xs, "ys": list(own), "colour": colours}
            self._overall.data = {"xs": xs, "ys": list(usual)}
        self._boxes.data = {"left": x, "right": x + width, "bottom": y, "top": y + height}
        self._corners.data = {
            "x": [-_LEFT, x.max() + width + _GAP],
            "y": [-_BELOW, y.max() + height + _CAPTION],
        }
        above, indent = y + height + 0.45 * _CAPTION, -_GAP if tiles.numbers is None else _GAP
        if tiles.numbers is not None:
            diameter, type_size = _DISCS[len(str(tiles.numbers.max()))]
            self._numbers.glyph.text_font_size = f"{type_size}px"
            numbers = {"colour": tiles.colours, "number": list(map(str, tiles.numbers))}
            discs = {"x": x + indent, "y": above, "size": np.full(len(x), diameter)}
            self._badges.data = numbers | discs
            indent += (diameter - _DISCS[1][0]) // 2
        self._captions.data = {"x": x + indent, "y": above, "text": tiles.captions}
        self._label_axes(tiling, frame.x_ticks, y_ticks)

    def _scale(self, values: Floats, tiles: Tiles) -> None:
        low, high = _range(values, _COLOURED_SHARE)
        if tiles.overall is None:
            reach = max(-low, high)
            self._mapper.update(palette=style.DIVERGING, low=-reach, high=reach)
        else:
            self._mapper.update(palette=Viridis256, low=low, high=high)
        self._bar.title = style.plain(tiles.quantity)

    def _label_axes(self, tiling: Tiling, across: dict[float, str], up: dict[float, str]) -> None:
        """Put ticks below the lowest row of tiles, and to the left of each row."""
        (x, y), first = tiling.corners.T, tiling.places[:, 0] < 1
        across, up = (
            _thinned(across, tiling.width / _TICK_WIDTH),
            _thinned(up, tiling.height / _BELOW),
        )
        below = [
            (at + tiling.width * t, -4, text) for at in x[y == 0] for t, text in across.items()
        ]
        beside = [
            (left - 4, at + tiling.height * t, text)
            for left, at in tiling.corners[first]
            for t, text in up.items()
        ]
        for source, ticks in ((self._x_ticks, below), (self._y_ticks, beside)):
            source.data = {
                name: [tick[i] for tick in ticks] for i, name in enumerate(("x", "y", "text"))
            }


def _thinned(ticks: dict[float, str], n_widths: float) -> dict[float, str]:
    """Drop the ticks that would touch the one before, along a side of so many ticks' widths."""
    kept: dict[float, str] = {}
    for place in sorted(ticks):
        if (place - max(kept, default=-np.inf)) * n_widths >= 1:
            kept[place] = ticks[place]
    return kept


def _range(values: Floats, share: float) -> tuple[float, float]:
    """Return the ends of the middle `share` of the values, which are never equal."""
    known = values[np.isfinite(values)]
    low, high = np.quantile(known, [(1 - share) / 2, (1 + share) / 2]) if known.size else (0, 0)
    return (float(low), float(high)) if high > low else (float(low) - 1, float(high) + 1)
