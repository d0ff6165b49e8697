"""The Features view of a map: each column's values above its relevance."""

import math
import textwrap
from numbers import Integral
from typing import Any

import numpy as np
import xarray as xr
from bokeh.models import DataRange1d, HoverTool, LinearColorMapper, NumeralTickFormatter
from bokeh.palettes import Greens256
from bokeh.plotting import figure

from dcviz.analysis.describe import maps
from dcviz.analysis.describe.notes import counted_rows
from dcviz.analysis.describe.planes import plane_names, planes
from dcviz.analysis.describe.profiles import shorten_all
from dcviz.analysis.describe.rates import percent
from dcviz.analysis.describe.tracks import selected_units
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.core.metric.lattice import Lattice
from dcviz.core.types import Floats, Mask
from dcviz.plots import style
from dcviz.plots.base import HEADER_HEIGHT, Chapter, Menu, Pane, Section, View, one_of
from dcviz.plots.labels import LETTER_WIDTH, frame_size
from dcviz.plots.lattice import map_result
from dcviz.plots.lattice_figure import ENDS, SELECTED, bar_title_style, cell_shape, extent, segments
from dcviz.plots.reflow import arranged_by

# A still figure has so many planes in a row, so many pixels apart, and this room for its legends.
_PER_ROW, _PITCH, _LEGENDS_WIDTH = 6, 132, 108
# On paper planes may stand so close, and a row of them is at most so high.
_PRINTED_PITCH, _ROW_ROOM = 100, 480
_GAP, _FONT_SIZE, _LINE, _NAME_LINES = 14, 11, 14, 4
# More would make a figure too tall for a browser's canvas.
_MOST_PLANES = 200
_RELEVANCE = list(Greens256[235::-4])


class PlanesPlot:
    """Lays `planes` out in rows, in pixels from the top left corner."""

    def __init__(self, height: int) -> None:
        ranges = {f"{side}_range": DataRange1d(range_padding=0) for side in "xy"}
        plot = self.figure = style.blank_figure(
            height, "planes", match_aspect=True, min_border=0, **ranges
        )
        plot.axis.visible = False
        self._corners = plot.scatter("x", "y", source=style.source("x", "y"), alpha=0)
        plot.x_range.renderers = plot.y_range.renderers = [self._corners]
        self._values, bar = self._cells(style.DIVERGING, "value", "@shown{0,0.[000]}")
        style.set_ticks(bar, {0.02: "low", 0.98: "high"})
        self._relevance, self._bar = self._cells(_RELEVANCE, "relevance", "@shown{0%}")
        self._bar.formatter = NumeralTickFormatter(format="0%")
        self._outline = style.source(*ENDS)
        plot.segment(*ENDS, source=self._outline, color=SELECTED, width=1.6, line_cap="round")
        self._names, self._figures = (
            style.source("x", "y", "text", "name"),
            style.source(*"xy", "text"),
        )
        look = {"text_align": "center", **style.text_style(size=_FONT_SIZE)}
        plot.text(
            *"xy",
            "text",
            source=self._names,
            text_baseline="bottom",
            text_font_style="bold",
            **look,
        )
        plot.text(*"xy", "text", source=self._figures, text_baseline="middle", **look)

    def _cells(self, palette: list[str], title: str, tooltip: str) -> tuple[Any, Any]:
        mapper = LinearColorMapper(palette, low=0, high=1)
        cells = self.figure.ngon(
            *"xy",
            1,
            n=6,
            source=style.source("x", "y", title, "shown"),
            fill_color={"field": title, "transform": mapper},
            line_color=None,
        )
        self.figure.add_tools(HoverTool(renderers=[cells], tooltips=tooltip, limit=1))
        return cells, style.colour_bar(self.figure, mapper, title=title, **bar_title_style())

    def update(
        self,
        planes: xr.Dataset,
        lattice: Lattice,
        per_row: int,
        frame: Floats,
        selected: Mask | None = None,
    ) -> float:
        """Draw the planes within a frame's width and each row's height. Return the height used.

        Relevance has one scale in all, so that a dull column is pale.
        """
        names, pitch = planes["feature"].values.tolist(), frame[0] / per_row
        titles = _wrapped(names, int((pitch - _GAP) / (LETTER_WIDTH * _FONT_SIZE)))
        above = _LINE * (1 + max(title.count("\n") for title in titles)) + 4
        count, under = 2 if planes["overall"].notnull().any() else 1, _LINE + 6
        room = pitch - _GAP, (frame[1] - above) / count - under
        scale = float(np.min(room / extent(lattice)))
        height = scale * extent(lattice)[1]
        row, column = np.divmod(np.arange(len(names)), per_row)
        row_height = above + count * (height + under) + _GAP * (row[-1] > 0)
        tops = np.c_[(column + 0.5) * pitch, -row * row_height - above]
        middles = [tops - [0, height / 2 + level * (height + under)] for level in range(count)]
        origins = [own - scale * lattice.positions.max(axis=0) / 2 for own in middles]
        self._draw_cells(planes, lattice, origins, scale)
        sides = scale * maps.outline(
            lattice, np.zeros(len(lattice), bool) if selected is None else selected
        )
        shifts = np.tile(np.concatenate(origins), 2)
        style.fill(self._outline, segments((shifts[:, None] + sides).reshape(-1, 4)))
        style.fill(
            self._names, {"x": tops[:, 0], "y": tops[:, 1] + 3, "text": titles, "name": names}
        )
        x, y = (np.concatenate(middles) - [0, (height + under) / 2]).T
        words = [*planes["span"].values, *_shares(planes, selected is not None)]
        style.fill(self._figures, {"x": x, "y": y, "text": words[: len(x)]})
        used = float((row[-1] + 1) * row_height)
        style.fill(self._corners.data_source, {"x": [0, frame[0]], "y": [0, -used]})
        return used

    def _draw_cells(
        self, planes: xr.Dataset, lattice: Lattice, origins: list[Floats], scale: float
    ) -> None:
        scaled, component, relevance = (
            planes[name].values for name in ("scaled", "component", "relevance")
        )
        shades = (scaled - scaled.min(axis=0)) / (np.ptp(scaled, axis=0) + 1e-300)
        levels = [
            (self._values, {"value": shades, "shown": component}),
            (self._relevance, {"relevance": relevance, "shown": relevance}),
        ]
        for (cells, columns), corners in zip(levels, origins, strict=False):
            x, y = (corners[:, None] + scale * lattice.positions).reshape(-1, 2).T
            cells.glyph.update(**cell_shape(lattice, scale + 0.5))  # no seam may show
            flat = {name: own.T.ravel() for name, own in columns.items()}
            style.fill(cells.data_source, style.compact(x=x, y=y, **flat))
        self._relevance.visible = self._bar.visible = len(origins) > 1
        self._bar.color_mapper.high = style.round_up(planes.attrs["top"])


def _wrapped(names: list[str], letters: int) -> list[str]:
    """Break names into lines: between words if that will do, and only very long ones are cut."""
    titles = []
    for name in shorten_all(names, (_NAME_LINES - 1) * letters + letters // 2):
        lines = style.wrapped(name, letters).splitlines()
        is_neat = len(lines) <= _NAME_LINES and all(len(line) <= letters for line in lines)
        titles.append("\n".join(lines if is_neat else textwrap.wrap(name, letters)))
    return titles


def _shares(planes: xr.Dataset, has_selection: bool) -> list[str]:
    pairs = zip(planes["here"].values, planes["overall"].values, strict=True)
    if has_selection:
        return [f"{percent(here)} here, {percent(overall)} in all" for here, overall in pairs]
    return [f"relevance {percent(overall)}" for _, overall in pairs]


def _printed_per_row(count: int, width: float) -> int:
    """Return how many planes stand side by side on paper, so that the rows are about as long."""
    return math.ceil(count / math.ceil(count / max(int(width / _PRINTED_PITCH), 1)))


def _still(shown: xr.Dataset, lattice: Lattice, per_row: int | None = None) -> figure:
    plot, count = PlanesPlot(1), shown.sizes["feature"]

    def arrange(width: float | None) -> None:
        across = min(count, per_row or _PER_ROW)
        if width is None:
            width = across * float(np.clip(_PER_ROW * _PITCH / across, _PITCH, 1.3 * _PITCH))
        elif per_row is None:
            across = _printed_per_row(count, width)
        height = plot.update(shown, lattice, across, np.array([width, _ROW_ROOM]))
        size = {"width": round(width + _LEGENDS_WIDTH), "height": round(height) + 2}
        plot.figure.update(sizing_mode="fixed", **size)

    return arranged_by(plot.figure, arrange)


class PlanesView(View):
    """Component and relevance planes, a page at a time, in the order of the selection's."""

    title = "Features"
    least_height = 420

    @staticmethod
    def applies(result: Result) -> bool:
        """To self-organizing maps."""
        return result.is_map

    def __init__(self, result: Result, height: int) -> None:
        self._plot, self._page = PlanesPlot(height - HEADER_HEIGHT), Menu("page", {}, 0, width=130)
        self._selection: Selection | None = None
        self.panes = [Pane(self._plot.figure, title="", menus=[self._page], follows_size=True)]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Draw the chosen page, or for a new selection the first."""
        chosen = None if selection is None else selection.mask(result)
        every, frame = planes(result, chosen), frame_size(self.figure, _PER_ROW * _PITCH)
        # As many as fit at the size that the height allows.
        count, pitch = every.sizes["feature"], max(frame[1] / 2 - 2 * _LINE, _PITCH)
        per_row = max(int(frame[0] / pitch), 1)
        if not self.is_live:
            per_row = _printed_per_row(min(count, _PER_ROW), frame[0])
        per_page = per_row if self.is_live else _PER_ROW
        pages = {
            f"{first + 1}–{min(first + per_page, count)} of {count}": first
            for first in range(0, count, per_page)
        }
        if self.is_live and selection is not None and not selection.same_as(self._selection):
            self._page.value = 0
        self._selection = selection
        if self.is_live or self._page.value not in range(count):
            self._page.offer(pages, default=0)
        else:  # the page that was on screen, where pages had another length
            self._page.choices = pages
        self._page.visible, first = len(pages) > 1, self._page.value
        selected = None if selection is None else selected_units(result, selection)
        page = every.isel(feature=slice(first, first + per_page))
        per_row = min(per_row, page.sizes["feature"] if first == 0 else per_page)
        room = frame if self.is_live else np.array([frame[0], _ROW_ROOM])
        height = self._plot.update(page, result.lattice, per_row, room, selected)
        if not self.is_live:
            self.figure.height = round(height) + 2
        pane = self.panes[0]
        pane.title, pane.note = _caption(every, chosen)
        if self.is_live and chosen is None:
            pane.note += " · select some units to see what matters there"

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the most relevant columns."""
        every = planes(result)
        drawn = _still(every.isel(feature=slice(_PER_ROW)), result.lattice)
        title, note = _caption(every, None)
        return [Section(Chapter.PICTURES, [Pane(drawn, title=title, note=note)])]


def _caption(every: xr.Dataset, chosen: Mask | None) -> tuple[str, str]:
    if not every["overall"].sum() > 0:
        return "Values over the map", "no column is known to matter"
    where = "" if chosen is None else f" in the selected {counted_rows(int(chosen.sum()))}"
    return (
        f"What matters most{where}",
        "above, values; below, share in the target's change",
    )


def plot_planes(
    model: Any, X: Any, *, features: list[str] | None = None, per_row: int | None = None
) -> figure:
    """Draw each column's values over a map, above its relevance to the target.

    Parameters
    ----------
    model : LearningMetricSOM or TopographicDC
        A fitted map.
    X
        The rows at which relevance is measured, as for ``predict``.
    features : list of str, optional
        Up to 200 columns, or single features of ``result_["feature"]``. By default the six most
        relevant columns.
    per_row : int, optional
        How many stand side by side. By default six, or in a saved figure as many as fit.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> model = dcviz.LearningMetricSOM((4, 4)).fit(X, y)
    >>> dcviz.plot_planes(model, X, features=["feature_0", "feature_1"])
    figure(...)
    """
    if not (per_row is None or (isinstance(per_row, Integral) and per_row > 0)):
        raise ValueError(f"per_row must be a whole number from 1 up, not {per_row!r}.")
    result = map_result(model, X)
    if features is None:
        return _still(planes(result).isel(feature=slice(_PER_ROW)), result.lattice, per_row)
    wanted = [features] if isinstance(features, str) else list(features)
    if not 0 < len(wanted) <= _MOST_PLANES:
        raise ValueError(f"features must have 1 to {_MOST_PLANES} names, not {len(wanted):,}.")
    known = plane_names(result)
    names = [one_of("A feature", name, known) for name in wanted]
    return _still(planes(result, names=names), result.lattice, per_row)
