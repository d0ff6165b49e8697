"""The Map view: a value on each cell of a self-organizing map, with regions outlined."""

from typing import Any

import colorcet
import numpy as np
import xarray as xr
from bokeh.models import CustomJSHover, DataRange1d, HoverTool, LinearColorMapper
from bokeh.plotting import figure

from dcviz.analysis.describe import maps
from dcviz.analysis.describe.layout import inside
from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.describe.rates import has_rates, is_two_classes, of_classes, shown_classes
from dcviz.analysis.describe.summary import applied
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.core.types import Floats, Mask
from dcviz.plots import style
from dcviz.plots.base import REPORTED_HEIGHT, Chapter, Menu, Pane, Section, View, named, one_of

# What can be drawn, and how to read it.
_LAYERS = {
    "U-matrix": "dark = far apart",
    "U-matrix, Euclidean": "dark = far apart",
    "U-matrix, Fisher": "dark = the target changes",
    "hits": "rows in each unit",
    "majority class": "",
    "class probability": "in new rows",
}
_RATES = {"category": "shown", "rate": "estimate"} | {n: n for n in ("low", "high", "labelled")}
_TOOLTIPS = [
    ("region", "@region"),
    ("rows", "@hits{0,0}"),
    ("labelled", "@labelled{0,0}"),
    ("in new rows", "@rate{0%} @category{name} (@low{0%} to @high{0%})"),
]
# Pale, so that names can be written on them and they are not taken for clusters.
_CLASS_COLOURS = [f"{colour}70" for colour in colorcet.glasbey_light[:64]]


class LatticePlot:
    """The map. Takes `maps.u_matrix` or `maps.unit_values`."""

    def __init__(self, height: int) -> None:
        ranges = {f"{side}_range": DataRange1d(range_padding=0.01) for side in "xy"}
        plot = self.figure = style.blank_figure(
            height, "map", match_aspect=True, toolbar_location="left", min_border=2, **ranges
        )
        plot.axis.visible = False
        self._mapper = LinearColorMapper(style.SEQUENTIAL, low=0, high=1, nan_color="white")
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
            *self._borders.data, source=self._borders, color="#d55e00", width=1.6, line_cap="round"
        )
        columns = (
            "x",
            "y",
            "veil",
            "region",
            "hits",
            "labelled",
            "category",
            "rate",
            "low",
            "high",
        )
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
        plot.text("x", "y", "text", source=self._names, **centred, **style.text_style(size=11))
        self._badges = style.source("x", "y", "colour", "number")
        style.badges(plot, self._badges)
        self._bar = style.colour_bar(plot, self._mapper)
        self._classes = CustomJSHover(args={"names": []}, code="return names[value]")
        self._hover = HoverTool(
            renderers=[self._units], formatters={"@category": self._classes}, visible=False
        )
        style.add_outline_tools(plot)
        plot.add_tools(self._hover)

    def update(
        self, result: Result, cells: xr.Dataset | None, category: int | None, selected: Mask | None
    ) -> None:
        """Draw `cells`, or with None each unit's likeliest class.

        Hovering gives the rate of the `category`, or else of that class.
        """
        assert result.regions is not None
        lattice, regions, names = result.lattice, result.regions, result.class_names
        hits = np.bincount(result.cells, minlength=len(lattice))
        majority, hovered = np.zeros(len(lattice), int), dict.fromkeys(_RATES, 0 * hits)
        if is_rated := has_rates(result):
            majority = result.cell_rates["estimate"].values.argmax(axis=1)
            shown = majority if category is None else np.full(len(lattice), category)
            rates = of_classes(result.cell_rates, shown)
            hovered = {column: rates[name].values for column, name in _RATES.items()}
        self._hover.tooltips = _TOOLTIPS if is_rated else _TOOLTIPS[:2]
        is_known = hovered["labelled"] > 0
        labelled = np.empty(0, int)
        if cells is None:
            colours = np.where(is_known, majority % len(_CLASS_COLOURS), np.nan)
            cells = maps.unit_values(lattice, colours)
            self._mapper.update(palette=_CLASS_COLOURS, low=-0.5, high=len(_CLASS_COLOURS) - 0.5)
            middles, sizes = maps.patches(lattice, majority)
            lengths = np.array([min(len(names[c]), 12) for c in majority[middles]])
            roomy = (sizes >= lengths * len(lattice) / 300) & is_known[middles]
            labelled = middles[roomy]
        else:
            top = style.round_up(max(cells["value"].values.max(), cells.attrs.get("top", 0)))
            self._mapper.update(palette=style.SEQUENTIAL, low=0, high=top)
        self._bar.visible = self._mapper.palette != _CLASS_COLOURS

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
            **hovered,
        )
        self._classes.args = {"names": names}
        sides = maps.borders(lattice, regions).T
        self._borders.data = style.compact(**dict(zip(self._borders.data, sides, strict=True)))
        texts = [shorten(names[c], 12) for c in majority[labelled]]
        self._names.data = {"x": x[labelled].tolist(), "y": y[labelled].tolist(), "text": texts}
        marked = maps.patches(lattice, regions)[0][: len(lattice) * self._bar.visible]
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
        self._layer = Menu("map", named(list(_LAYERS)), "U-matrix", width=156)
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
        lattice, layer, names = result.lattice, self._layer.value, result.class_names
        category = None
        if has_rates(result):
            usual = shown_classes(result.cell_rates)[0] if is_two_classes(result.cell_rates) else -1
            self._class.offer(named(names), default=names[usual])
            if layer == "class probability" or is_two_classes(result.cell_rates):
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
        self._plot.update(result, self._cells(result, hits, category), category, selected)

        pane = self.panes[0]
        pane.title, pane.note = f"{lattice.rows} × {lattice.columns} map", _LAYERS[layer]
        if not result.lens.informative:
            pane.note = "Euclidean: the target is not predictable"

    def _cells(self, result: Result, hits: Floats, category: int | None) -> xr.Dataset | None:
        """Return the chosen layer's values; the majority class has none."""
        match self._layer.value:
            case "majority class":
                return None
            case "hits":
                return maps.unit_values(result.lattice, hits)
            case "class probability" if category is None:
                return maps.unit_values(result.lattice, np.zeros(len(hits)))
            case "class probability":
                rates = result.cell_rates.isel(category=category)
                cells = maps.unit_values(result.lattice, rates["estimate"].values)
                # The overall rate is never the darkest, or a flat map would look like a finding.
                return cells.assign_attrs(top=min(2 * rates["overall"].item(), 1))
            case "U-matrix, Euclidean":
                return maps.u_matrix(result.partition, maps.euclidean_space(result.partition))
            case "U-matrix, Fisher" if result.lens is not None:
                return maps.u_matrix(result.partition, result.lens.space)
        return maps.u_matrix(result.partition)

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the map as it first shows, with the layer named in place of the menu."""
        view = cls.still(result, REPORTED_HEIGHT)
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
        The rows to count on it, as for ``fit``. Only the layers of classes need `y`.
    layer : str
        "U-matrix" in the map's own metric, "U-matrix, Euclidean", "U-matrix, Fisher", "hits",
        "majority class" or "class probability".
    category : optional
        The class whose probability is drawn; by default the rarer of two, or else the last.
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
    one_of("layer", layer, list(_LAYERS))
    result = map_result(model, X, y, n_regions)
    if "class" in layer and (y is None or not result.class_names):
        raise ValueError(f"The layer {layer!r} needs y.")
    if "Fisher" in layer and result.partition.space.metric.density is None:
        raise ValueError("A map fitted with fisher_mix=0 has no Fisher metric.")
    if category is not None:
        category = one_of("category", category, result.class_names)
    return MapView.still(result, map=layer, category=category).figure
