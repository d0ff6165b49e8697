"""The Features view of a map: each feature's values above its relevance."""

from typing import Any

import numpy as np
import xarray as xr
from bokeh.models import DataRange1d, HoverTool, LinearColorMapper, NumeralTickFormatter
from bokeh.palettes import Cividis256
from bokeh.plotting import figure
from scipy.spatial import KDTree

from dcviz.analysis.describe import maps
from dcviz.analysis.describe.profiles import shorten_all
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.plots import style
from dcviz.plots.base import HEADER_HEIGHT, Chapter, Menu, Pane, Section, View, one_of
from dcviz.plots.lattice import map_result

_PER_PAGE = 6
_PIXELS, _PITCH = 72, 2.1
_STILL_HEIGHT = 260
_NOTE = "Above, values in your units (dark = low). Below, share in the target's change."
_NAME_LETTERS = 16
_CLEAR = "#00000000"


class PlanesPlot:
    """Takes up to six features of `maps.planes`. Planes are rasters, which paint quickly."""

    def __init__(self, height: int) -> None:
        ranges = {f"{side}_range": DataRange1d(range_padding=0.01) for side in "xy"}
        plot = self.figure = style.blank_figure(
            height, "planes", match_aspect=True, min_border=0, **ranges
        )
        plot.axis.visible = False
        # Two invisible corners hold the frame still.
        plot.scatter([-0.55, _PER_PAGE * _PITCH - 0.55], [0, 3.3], alpha=0)
        self._relevance = LinearColorMapper(style.SEQUENTIAL, low=0, high=1, nan_color=_CLEAR)
        values = LinearColorMapper(Cividis256, low=0, high=1, nan_color=_CLEAR)
        self._rows = [style.source("image", "x", "name", "shown") for _ in range(2)]
        for source, mapper, y in zip(
            self._rows, (values, self._relevance), (1.62, 0.3), strict=True
        ):
            images = plot.image("image", x="x", y=y, dw=1, dh=1, source=source, color_mapper=mapper)
            plot.add_tools(HoverTool(renderers=[images], tooltips="@name: @shown{0,0.[000]}"))
        self._labels = style.source("x", "y", "text")
        centred = {"text_align": "center", "text_baseline": "middle"}
        plot.text("x", "y", "text", source=self._labels, **centred, **style.text_style(size=10))
        style.colour_bar(plot, self._relevance, formatter=NumeralTickFormatter(format="0%"))

    def update(self, planes: xr.Dataset) -> None:
        """Draw the planes. Relevance has one scale in all, so that a dull one is pale."""
        places = np.column_stack([planes["grid_x"].values, planes["grid_y"].values])
        steps = ((np.arange(_PIXELS) + 0.5) / _PIXELS - 0.5) * (np.ptp(places, axis=0).max() + 1)
        pixels = np.stack(np.meshgrid(steps, steps), axis=-1) + places.max(axis=0) / 2
        gaps, unit = KDTree(places).query(pixels)

        def rasters(values: np.ndarray) -> list[np.ndarray]:
            return [
                np.where(gaps < maps.UNIT_REACH, plane[unit], np.nan).astype(np.float32)
                for plane in values.T
            ]

        scaled, component, relevance = (
            planes[name].values for name in ("scaled", "component", "relevance")
        )
        shades = (scaled - scaled.min(axis=0)) / (np.ptp(scaled, axis=0) + 1e-300)
        names = planes["feature"].values.tolist()
        common = {"x": (_PITCH * np.arange(len(names))).tolist(), "name": names}
        self._rows[0].data = common | {"image": rasters(shades), "shown": rasters(component)}
        self._rows[1].data = common | dict.fromkeys(("image", "shown"), rasters(relevance))
        self._relevance.high = style.round_up(planes.attrs["top"])
        shares = [
            f"relevance {share:.0%}" if share >= 0 else "" for share in planes["overall"].values
        ]
        short = shorten_all(names, 2 * _NAME_LETTERS + 4)
        titles = [style.wrapped(name, _NAME_LETTERS) for name in short]
        self._labels.data = {
            "x": [x + 0.5 for x in common["x"]] * 3,
            "y": [
                *(2.8 + 0.1 * own.count("\n") for own in titles),
                *np.repeat([1.47, 0.14], len(names)),
            ],
            "text": [*titles, *planes["span"].values, *shares],
        }


def _planes(result: Result) -> xr.Dataset:
    assert result.lens is not None
    winners = result.cells[result.rows.shown]
    return maps.planes(result.partition, result.encoder, result.lens, winners, result.differs)


def _still(planes: xr.Dataset) -> figure:
    plot = PlanesPlot(_STILL_HEIGHT)
    plot.update(planes.isel(feature=slice(_PER_PAGE)))
    return plot.figure


class PlanesView(View):
    """Component and relevance planes, a page of features at a time."""

    title = "Features"

    @staticmethod
    def applies(result: Result) -> bool:
        """To self-organizing maps."""
        return result.is_map

    def __init__(self, result: Result, height: int) -> None:
        self._plot, self._page = PlanesPlot(height - HEADER_HEIGHT), Menu("page", {}, 0)
        self.panes = [Pane(self._plot.figure, title="", note=_NOTE, menus=[self._page])]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Draw the chosen page."""
        planes = _planes(result)
        count = planes.sizes["feature"]
        pages = {
            f"features {first + 1}–{min(first + _PER_PAGE, count)} of {count}": first
            for first in range(0, count, _PER_PAGE)
        }
        self._page.offer(pages, default=0)
        first = self._page.value
        self._plot.update(planes.isel(feature=slice(first, first + _PER_PAGE)))

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the first page."""
        pane = Pane(_still(_planes(result)), title="The most relevant features", note=_NOTE)
        return [Section(Chapter.PICTURES, [pane])]


def plot_planes(model: Any, X: Any, *, features: list[str] | None = None) -> figure:
    """Draw each feature's values over a map, above its relevance to the target.

    Parameters
    ----------
    model : LearningMetricSOM or TopographicDC
        A fitted map.
    X
        The rows at which relevance is measured, as for ``predict``.
    features : list of str, optional
        Up to six features; by default the most relevant.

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
    planes = _planes(map_result(model, X))
    if features is not None:
        names = [one_of("A feature", name, planes["feature"].values.tolist()) for name in features]
        planes = planes.sel(feature=names)
    return _still(planes)
