"""The Map view: a value on each cell of a self-organizing map, with regions outlined."""

from typing import Any

import numpy as np
from bokeh.models import DataRange1d, HoverTool, LinearColorMapper
from bokeh.plotting import figure

from dcviz.analysis.describe import maps
from dcviz.analysis.describe.layout import inside
from dcviz.analysis.describe.measures import ClassRate, measure_of
from dcviz.analysis.describe.profiles import shorten_all
from dcviz.analysis.describe.summary import applied
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.core.types import Floats, Mask
from dcviz.plots import style
from dcviz.plots.base import REPORTED_HEIGHT, Chapter, Menu, Pane, Section, View, named, one_of
from dcviz.plots.layers import LAYERS, Layer, layer_of, offered_layers

_TOOLTIPS = [
    ("region", "@region"),
    ("rows", "@hits{0,0}"),
    ("labelled", "@labelled{0,0}"),
    ("in new rows", "@words"),
]


class LatticePlot:
    """The map. Its cells are those of `maps.u_matrix` or `maps.unit_values`."""

    def __init__(self, height: int) -> None:
        ranges = {f"{side}_range": DataRange1d(range_padding=0.01) for side in "xy"}
        plot = self.figure = style.blank_figure(
            height, "map", match_aspect=True, toolbar_location="left", min_border=2, **ranges
        )
        plot.axis.visible = False
        self._mapper = LinearColorMapper(style.SEQUENTIAL, low=0, high=1, nan_color="#00000000")
        fill = {"field": "value", "transform": self._mapper}
        self._cells = plot.ngon(
            "x",
            "y",
            0.5,
            n=6,
            source=style.source("x", "y", "value"),
            fill_color=fill,
            line_color=None,
        )
        self._borders = style.source("x0", "y0", "x1", "y1")
        plot.segment(
            *self._borders.data, source=self._borders, color=style.INK, width=1.6, line_cap="round"
        )
        columns = "x", "y", "veil", "region", "hits", "labelled", "words"
        self._units = plot.ngon(
            "x",
            "y",
            0.5,
            n=6,
            source=style.source(*columns),
            fill_color="white",
            fill_alpha="veil",
            line_color=None,
        )
        self._names = style.source("x", "y", "text")
        centred = {"text_align": "center", "text_baseline": "middle"}
        plot.text(
            "x",
            "y",
            "text",
            source=self._names,
            **centred,
            **style.text_style(size=11, colour=style.INK),
        )
        self._badges = style.source("x", "y", "colour", "number")
        style.badges(plot, self._badges)
        self._bar = style.colour_bar(plot, self._mapper)
        self._hover = HoverTool(renderers=[self._units], visible=False)
        style.add_outline_tools(plot)
        plot.add_tools(self._hover)

    def update(self, result: Result, layer: Layer, selected: Mask | None) -> None:
        """Draw a layer, veiling the units that are not `selected`."""
        assert result.regions is not None
        lattice, regions, cells = result.lattice, result.regions, layer.cells
        hits = np.bincount(result.cells, minlength=len(lattice))
        labelled = np.bincount(result.cells, result.rows.classes >= 0, len(lattice))
        self._hover.tooltips = _TOOLTIPS if any(layer.words) else _TOOLTIPS[:2]
        layer.scale.show(self._bar)
        self._bar.visible = layer.has_legend

        hexagons = lattice.kind == "hex"
        for renderer, spacing in ((self._cells, cells.attrs["spacing"]), (self._units, 1)):
            radius = 1.02 * spacing / np.sqrt(3 if hexagons else 2)
            renderer.glyph.update(
                n=6 if hexagons else 4, angle=0 if hexagons else np.pi / 4, radius=radius
            )
        self._cells.data_source.data = style.compact(
            x=cells["grid_x"].values, y=cells["grid_y"].values, value=cells["value"].values
        )
        x, y = lattice.positions.T
        self._units.data_source.data = style.compact(
            x=x,
            y=y,
            veil=np.zeros(len(x)) if selected is None else 0.75 * ~selected,
            region=regions,
            hits=hits,
            labelled=labelled,
        ) | {"words": layer.words}
        sides = maps.borders(lattice, regions).T
        self._borders.data = style.compact(**dict(zip(self._borders.data, sides, strict=True)))
        named_units, texts, marked = np.empty(0, int), [], maps.patches(lattice, regions)[0]
        if layer.classes is not None:
            middles, sizes = maps.patches(lattice, layer.classes)
            names = np.array(shorten_all(result.class_names, 12))[layer.classes[middles]]
            roomy = (sizes >= np.char.str_len(names) * len(lattice) / 300) & (labelled[middles] > 0)
            named_units, texts, marked = middles[roomy], names[roomy].tolist(), marked[:0]
        self._names.data = {
            "x": x[named_units].tolist(),
            "y": y[named_units].tolist(),
            "text": texts,
        }
        self._badges.data = {
            "x": x[marked].tolist(),
            "y": y[marked].tolist(),
            "colour": result.colours[regions[marked]],
            "number": [str(region) for region in regions[marked]],
        }


class MapView(View):
    """A click selects a unit's rows, and a lasso or box those of many."""

    title = "Map"
    main = True

    @staticmethod
    def applies(result: Result) -> bool:
        """To self-organizing maps."""
        return result.is_map

    def __init__(self, result: Result, height: int) -> None:
        self._plot = LatticePlot(height)
        self._layer = Menu("map", {}, None, width=156)
        self._class = Menu("category", {}, None, width=100, visible=False)
        self.panes = [
            Pane(
                self._plot.figure,
                title="",
                menus=[self._class, self._layer],
                on_click=_clicked,
                on_lasso=_lassoed,
            )
        ]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Draw the map, veiling the units that hold little of the selection."""
        assert result.regions is not None and result.lens is not None
        lattice, names, offered = result.lattice, result.class_names, offered_layers(result)
        self._layer.offer(named(offered if self.is_live else list(LAYERS)), default=offered[0])
        layer = self._layer.value
        category = None
        if layer == "class probability":
            self._class.offer(named(names), default=ClassRate(result).choice)
            category = names.index(self._class.value)
        self._class.visible = layer == "class probability"
        hits = np.bincount(result.cells, minlength=len(lattice)).astype(float)

        selected = None
        if selection is not None and selection.is_cluster:
            selected = result.regions == selection.cluster
        elif selection is not None:
            chosen = np.bincount(result.cells, selection.mask(result), len(lattice))
            share = chosen / np.maximum(hits, 1)
            selected = share > 0.2 * share.max()
        self._plot.update(result, layer_of(result, layer, category), selected)

        pane = self.panes[0]
        pane.title, pane.note = f"{lattice.rows} × {lattice.columns} map", LAYERS[layer]
        if layer == "target":
            pane.title = f"Map of {measure_of(result).title}"
        if not result.lens.informative:
            pane.note = "Euclidean: the target is not predictable"

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the map as it first shows, with the layer named in place of the menu."""
        view = cls.still(result, REPORTED_HEIGHT)
        if view._layer.value != "target":
            view.panes[0].title = f"{view.panes[0].title}: {view._layer.value}"
        return [Section(Chapter.PICTURES, view.panes, columns=2)]


def _clicked(result: Result, x: float, y: float) -> Selection | None:
    gaps = np.linalg.norm(result.lattice.positions - [x, y], axis=1)
    units = (gaps == gaps.min()) & (gaps < maps.UNIT_REACH)
    return Selection.of_rows(result, units[result.cells])


def _lassoed(result: Result, corners: Floats) -> Selection | None:
    return Selection.of_rows(result, inside(result.lattice.positions, corners)[result.cells])


def map_result(model: Any, X: Any, y: Any = None, n_regions: int = maps.N_REGIONS) -> Result:
    """Apply a self-organizing map to rows, or refuse another kind of model."""
    result = applied(model, X, y, n_regions=n_regions)
    if not result.is_map:
        raise ValueError("This plot needs a model with a lattice, such as LearningMetricSOM.")
    return result


def plot_map(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    layer: str = "U-matrix",
    category: Any = None,
    n_regions: int = maps.N_REGIONS,
) -> figure:
    """Draw a self-organizing map, with its units joined into regions.

    Parameters
    ----------
    model : LearningMetricSOM or TopographicDC
        A fitted map.
    X, y
        The rows to count on it, as for ``fit``. Only the last three layers need `y`.
    layer : str
        "U-matrix" in the map's own metric, "U-matrix, Euclidean", "U-matrix, Fisher", "hits",
        "majority class", "class probability", or "target" for the estimate of `summarize`.
    category : optional
        The class whose probability is drawn; by default that of `summarize`.
    n_regions : int
        How many connected groups of units to outline.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> model = dcviz.LearningMetricSOM((4, 4)).fit(X, y)
    >>> dcviz.plot_map(model, X, y, layer="majority class")
    figure(...)
    """
    one_of("layer", layer, list(LAYERS))
    result = map_result(model, X, y, n_regions)
    if ("class" in layer or layer == "target") and (y is None or not result.class_names):
        raise ValueError(f"The layer {layer!r} needs y.")
    if "Fisher" in layer and result.partition.space.metric.density is None:
        raise ValueError("A map fitted with fisher_mix=0 has no Fisher metric.")
    if category is not None:
        category = one_of("category", category, result.class_names)
    return MapView.still(result, map=layer, category=category).figure
