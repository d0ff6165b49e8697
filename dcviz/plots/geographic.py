"""The Regions view: a geographic map of the regions, over the rows."""

from typing import Any

import numpy as np
from bokeh.palettes import Viridis256
from bokeh.plotting import figure

from dcviz.analysis.describe import places, segments
from dcviz.analysis.describe.distributions import round_marks
from dcviz.analysis.describe.layout import inside
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.describe.profiles import digits_for, in_units, shorten, shorten_all
from dcviz.analysis.describe.rates import has_rates, is_ordered, percent
from dcviz.analysis.describe.summary import applied
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.core.types import Floats
from dcviz.data.schema.kinds import spell
from dcviz.models.rows import EncodedRows
from dcviz.plots import style
from dcviz.plots.base import STILL_HEIGHT, Chapter, Menu, Pane, Section, View, one_of
from dcviz.plots.map_figure import Colouring, MapFigure
from dcviz.plots.scales import ColourScale

# The colour menu's values. A feature's is its name after the last of these.
_BY_REGION, _BY_TARGET, _BY_CLASS, _BY_FEATURE = "region", "target", "class", "feature: "
_STILL_HEIGHT = STILL_HEIGHT + 100
# A legend names so many main classes, in so many letters. Those of the fewest rows are "other".
_MOST_CLASSES, _CLASS_LETTERS = 16, 40
# A feature's colours span its values but for this share at each end.
_TAIL = 0.02


class RegionsView(View):
    """A click selects the region under it, and a lasso or box the rows in it."""

    title = "Regions"
    main = True

    @staticmethod
    def applies(result: Result) -> bool:
        """To models of a location."""
        return result.is_geographic

    def __init__(self, result: Result, height: int) -> None:
        self._map = MapFigure(result.is_planar, height)
        self._basemap = Menu("basemap", None, False, visible=not result.is_planar)
        self._colour = Menu("colour", {}, None)
        self.panes = [
            Pane(
                self._map.figure,
                title=self.title,
                menus=[self._basemap, self._colour],
                on_click=self._clicked,
                on_lasso=self._lassoed,
            )
        ]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Draw the regions, outlining a selected one and dimming the rows outside the selection."""
        assert result.atlas is not None and result.outlines is not None
        self._offer(result)
        self.panes[0].title, colouring = self._colouring(result)
        self.panes[0].note = _note(result, with_fit=self._colour.value == _BY_REGION)
        basemap = self._basemap.value
        if result.is_planar and basemap:
            raise ValueError("A basemap needs places on Earth, and these are on a plane.")
        tiles = result.settings.get("tiles") if isinstance(basemap, bool) else basemap
        self._map.show_rows(result.atlas, result.rows.shown, bool(basemap), tiles)
        self._map.show_regions(result.outlines, result.labels, result.colours)
        selected = None if selection is None else selection.mask(result)
        self._map.paint(
            result.labels, colouring, selected, selection.cluster if selection else None
        )
        self._map.describe(_lines(result))

    def _offer(self, result: Result) -> None:
        """List what the regions can be coloured by. A quantity's are first coloured by it."""
        choices, is_quantity = {"by region": _BY_REGION}, result.rows.response is not None
        if result.rows.target is not None and not result.is_associative:
            choices[f"by {shorten(measure_of(result).title, 40)}"] = _BY_TARGET
        if not (is_quantity and self.is_live):
            choices["by main type" if result.is_associative else "by main class"] = _BY_CLASS
        # The space keeps a column called "region" apart from the first choice.
        choices |= {f"by {name} ": _BY_FEATURE + name for name in _features(result)}
        self._colour.offer(choices, default=_BY_TARGET if is_quantity else _BY_REGION)

    def _colouring(self, result: Result) -> tuple[str, Colouring]:
        """Return the title, and the colours that the menu asks for."""
        by = self._colour.value
        if by.startswith(_BY_FEATURE):
            name = by.removeprefix(_BY_FEATURE)
            return f"{self.title} over {name}", _by_feature(places.described(result), name)
        if by == _BY_TARGET:
            measure = measure_of(result)
            values = measure.estimates["estimate"].where(measure.estimates["labelled"] > 0).values
            scale = ColourScale.of_measure(measure, values)
            return f"{self.title} by {measure.title}", Colouring(values, scale)
        if by == _BY_CLASS and has_rates(result):
            noun = "type" if result.is_associative else result.target.name
            return f"{self.title} by commonest {noun}", _by_main_class(result)
        scale = ColourScale(style.COLOURS, -0.5, len(style.COLOURS) - 0.5, {})
        return self.title, Colouring(1.0 * result.colours, scale, has_legend=False)

    def _clicked(self, result: Result, x: float, y: float) -> Selection | None:
        assert result.atlas is not None and result.outlines is not None
        (point,) = self._map.flat(np.array([[x, y]]))
        region = result.atlas.region_at(result.outlines, result.labels, point)
        return None if region is None else Selection(region)

    def _lassoed(self, result: Result, corners: Floats) -> Selection | None:
        assert result.atlas is not None
        return Selection.of_rows(result, inside(self._map.shown(result.atlas.places), corners))

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the map, a little taller than other figures."""
        return [Section(Chapter.PICTURES, cls.still(result, _STILL_HEIGHT).panes)]


def _features(result: Result) -> list[str]:
    """List the features, other than the location, that the rows can be coloured by."""
    encoder = places.described(result).encoder
    return [] if encoder.scaler.projection else list(encoder.features)


def _by_feature(rows: EncodedRows, name: str) -> Colouring:
    index = rows.encoder.features.index(name)
    values, role = rows.raw[:, index], rows.encoder.roles[index]
    known = values[~np.isnan(values)]
    low, high = np.quantile(known, [_TAIL, 1 - _TAIL])
    if low == high:
        low, high = known.min(), max(known.max(), low + 1e-9)
    digits = int(digits_for(high, high - low))
    ticks = {mark: in_units(mark, role, digits) for mark in round_marks(low, high, 6).tolist()}
    return Colouring(values, ColourScale(list(Viridis256), low, high, ticks), by_row=True)


def _by_main_class(result: Result) -> Colouring:
    main = result.rates["estimate"].values.argmax(axis=1)
    has_class = result.rates["labelled"].values > 0
    if is_ordered(result.target) and not result.is_associative:
        scale = ColourScale.of_ordered(result.class_names)
        return Colouring(np.where(has_class, main, np.nan), scale)
    rows = np.bincount(main, result.sizes * has_class)
    named = np.sort(np.argsort(-rows, kind="stable")[: min(np.count_nonzero(rows), _MOST_CLASSES)])
    names = shorten_all([result.class_names[own] for own in named], _CLASS_LETTERS)
    colours = style.type_index(named if result.is_associative else np.arange(len(named)))
    palette = [style.COLOURS[colour] for colour in colours]
    if len(named) < np.count_nonzero(rows):
        names, palette = [*names, "other"], [*palette, style.NEUTRAL]
    positions = np.where(np.isin(main, named), np.searchsorted(named, main), len(named))
    # A legend reads from the top, and a scale rises from the bottom.
    scale = ColourScale(palette[::-1], -0.5, len(names) - 0.5, dict(enumerate(names[::-1])))
    return Colouring(np.where(has_class, len(names) - 1 - positions, np.nan), scale)


def _lines(result: Result) -> list[str]:
    """Return what hovering over each region says."""
    heads = [f"Region {number}" for number in range(result.n_clusters)]
    heads = [
        f"{head}, {name}" if name else head for head, name in zip(heads, result.names, strict=True)
    ]
    if (sizes := places.sizes(result)) is not None:
        heads = [
            f"{head} ({sizes[0]} {spell(own)})" for head, own in zip(heads, sizes[1], strict=True)
        ]
    return [f"{head}: {line}" for head, line in zip(heads, segments.lines(result), strict=True)]


def _note(result: Result, with_fit: bool) -> str:
    assert result.atlas is not None
    notes, explained = [], places.explained(result)
    if with_fit and explained > 0 and result.differs:
        notes.append(f"explain {percent(explained)} of unseen variation (R²)")
    unplaced = 0 if result.given is None else result.given.columns.n_unplaced
    for count, one, many in [
        (unplaced, "has no location", "have no location"),
        (int(result.atlas.strays.sum()), "lies far off this map", "lie far off this map"),
    ]:
        if count:
            notes.append(f"1 row {one}" if count == 1 else f"{count:,} rows {many}")
    return " · ".join(notes)


def plot_regions(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    colour: str = "region",
    boundary: Any = None,
    basemap: Any = False,
) -> figure:
    """Draw a geographic model's regions over its rows.

    Parameters
    ----------
    model : estimator
        A `Regionalization`, or a clustering that was fitted with ``geographic=True``.
    X, y
        The locations and the target or paired columns, as for ``fit``.
    colour : str
        "region", or with `y` also "target" (each region's estimate, as in `summarize`), "class"
        (its main one) or a paired feature.
    boundary : GeoDataFrame, GeoSeries or shapely polygon, optional
        Cut the regions to this, and not to the data's footprint.
    basemap : bool, str or xyzservices.TileProvider
        True draws on OpenStreetMap, whose tiles the browser then fetches. For other tiles, give
        their address with ``{z}``, ``{x}`` and ``{y}`` in it, or their provider.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> houses = dcviz.datasets.load("california")[::20]
    >>> X, Y = houses[["lon", "lat"]], houses[["median_income"]]
    >>> model = dcviz.AssociativeClustering((6, 3), geographic=True).fit(X, Y)
    >>> dcviz.plot_regions(model, X, Y, colour="median_income")
    figure(...)
    """
    result = applied(model, X, y, boundary=boundary)
    if not result.is_geographic:
        raise ValueError("Regions need a model that was fitted with geographic=True.")
    choices = {"region": _BY_REGION}
    if y is not None:
        choices |= {name: _BY_FEATURE + name for name in _features(result)}
        choices["class"] = _BY_CLASS
        if not result.is_associative:
            choices["target"] = _BY_TARGET
    by = choices[one_of("colour", colour, list(choices))]
    (pane,) = RegionsView.still(result, _STILL_HEIGHT, colour=by, basemap=basemap).panes
    if by != _BY_REGION:  # the legend does not say what it is of
        pane.figure.title.update(text=style.plain(pane.title or ""), text_font=style.FONT)
    return pane.figure
