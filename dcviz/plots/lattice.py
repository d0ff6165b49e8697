"""The Map view: a self-organizing map with its regions, its rows' names, paths and new rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from bokeh.plotting import figure
from pandas.api.types import is_list_like

from dcviz.analysis.describe import maps, tracks
from dcviz.analysis.describe.layout import inside
from dcviz.analysis.describe.measures import ClassRate, measure_of
from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.describe.summary import applied
from dcviz.analysis.describe.tracks import Placement, Scene
from dcviz.analysis.result import Result
from dcviz.analysis.roster import Roster
from dcviz.analysis.selection import Selection
from dcviz.core.types import Floats, Mask
from dcviz.data.schema.roles import find_columns
from dcviz.data.table import as_table
from dcviz.plots.base import REPORTED_HEIGHT, Chapter, Menu, Pane, Section, View, named, one_of
from dcviz.plots.controls import Player, Search
from dcviz.plots.labels import NAME_LETTERS
from dcviz.plots.lattice_figure import LatticePlot
from dcviz.plots.layers import LAYERS, Area, Layer, areas_of, layer_of, offered_layers

# A map is about as high as it is wide, so at the usual height it would be small.
_LEAST_HEIGHT = 420
# For the same reason it takes more of a row than its neighbour, and in a notebook all.
_SHARE = 1.5
# So many of a unit's names are hovered, and so many in all are tried on the map.
_HOVERED_NAMES, _TRIED_NAMES = 3, 400
# More new rows than these are placed only once the map has settled.
_QUICKLY_PLACED = 5000


class MapView(View):
    """A click selects a unit's rows or a disc's region, and a lasso or box the rows of many."""

    title = "Map"
    main = True
    least_height = _LEAST_HEIGHT

    @staticmethod
    def applies(result: Result) -> bool:
        """To self-organizing maps."""
        return result.is_map

    def __init__(self, result: Result, height: int) -> None:
        self._plot = LatticePlot(height)
        self._layer = Menu("map", {}, None, width=140)
        self._class = Menu("category", {}, None, width=80, visible=False)
        self._names = Menu("names", None, result.roster is not None and result.roster.is_named)
        self._search, self._time = Search(), Player()
        # What does not change as time moves, with all that it was made for.
        self._background: tuple[Any, Layer, list[Area]] | None = None
        self._placed: tuple[Result, Placement | None, str] | None = None
        menus = [self._class, self._layer, self._names, self._search, self._time]
        self.panes = [
            Pane(
                self._plot.figure,
                title="",
                menus=menus,
                on_click=self._clicked,
                on_lasso=_lassoed,
                share=_SHARE,
                follows_size=True,
            )
        ]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Draw the map with the selection: as outlined units, marked rows, or groups' paths."""
        layer, areas = self._layer_of(result)
        found = self._search.follow(result, selection, self.is_live)
        placement, problem = self._placement(result)
        self._time.follow(None if placement is None else placement.roster)
        self._names.visible = self._search.visible
        selection, chosen, scene = (
            selection if found is None else self._search.selection,
            found,
            None,
        )
        selected = None if selection is None else tracks.selected_units(result, selection)
        is_area = found is None and _fills(result, selection, selected)
        if placement is not None:
            if found is None and selection is not None and (self._search.visible or not is_area):
                chosen = np.zeros(len(placement.roster), bool)
                chosen[result.positions] = selection.mask(result)
            scene = tracks.scene_of(placement, chosen, self._time.value)
            if (scene.is_following or len(scene.marked)) and not is_area:
                selected = None
            if scene.paths or scene.step is not None:
                layer = layer._replace(shows_regions=False)
        self._plot.update(result, layer, selected, _hovered_names(result))
        self._plot.marks.update(placement, scene)
        self._plot.marks.name_chosen(self._plot.labels)
        self._plot.name_areas(areas)
        if placement is not None and scene is not None:
            self._write_names(result, placement, scene, chosen)
        self._plot.labels.show()
        self._caption(result, problem or self._search.problem)

    def _layer_of(self, result: Result) -> tuple[Layer, list[Area]]:
        names, offered, category = result.class_names, offered_layers(result), None
        self._layer.offer(named(offered if self.is_live else list(LAYERS)), default=offered[0])
        self._class.visible = self._layer.value == "class probability"
        if self._class.visible:
            self._class.offer(named(names), default=ClassRate(result).choice)
            category = names.index(self._class.value)
        key = result, self._layer.value, category
        if self._background is None or self._background[0] != key:
            self._background = key, layer_of(*key), areas_of(result)
        return self._background[1:]

    def _placement(self, result: Result) -> tuple[Placement | None, str]:
        """Return where single rows lie, and why any new ones could not be placed."""
        if self._placed is None or self._placed[0] is not result:
            roster = result.roster or Roster(int(result.positions.max()) + 1)
            is_slow = len(roster) - roster.n_rows > _QUICKLY_PLACED and not result.settled
            try:
                self._placed = result, None if is_slow else Placement.of(result, roster), ""
            except ValueError as error:  # the features have changed since the rows were given
                self._placed = result, None, f"The new rows cannot be placed. {error}"
        return self._placed[1:]

    def _write_names(
        self, result: Result, placement: Placement, scene: Scene, chosen: Mask | None
    ) -> None:
        """Fill the room that is left with the names of the dots, or else of typical rows."""
        roster, labels = placement.roster, self._plot.labels
        is_wanted = bool(self._names.value) and not scene.paths and len(scene.marked) == 0
        self._plot.marks.name_crowd(labels, is_wanted and scene.step is not None)
        if roster.names is None or not is_wanted or scene.step is not None or len(scene.dots):
            return
        rows = tracks.typical_by_unit(result, chosen, _HOVERED_NAMES)
        rows = rows[~roster.names.iloc[rows].duplicated().to_numpy()][:_TRIED_NAMES]
        places = result.lattice.positions[placement.units[rows]]
        for title, place in zip(roster.titles(rows), places, strict=True):
            if title:
                labels.write_on(shorten(title, NAME_LETTERS), place[None])

    def _caption(self, result: Result, problem: str) -> None:
        assert result.lens is not None
        pane, layer, lattice = self.panes[0], self._layer.value, result.lattice
        pane.title, pane.note = f"{lattice.rows} × {lattice.columns} map", LAYERS[layer]
        if layer == "target":
            pane.title = f"Map of {measure_of(result).title}"
        elif layer == "class probability":
            rate = ClassRate(result, result.class_names.index(self._class.value))
            pane.title = f"Map of {rate.subject}"
        if not result.lens.informative:
            pane.note = "Euclidean: too weak a signal to learn a metric from"
        if self._time.value is not None:
            pane.note = f"rows at {self._time.words}"
        pane.note = problem or pane.note

    def _clicked(self, result: Result, x: float, y: float) -> Selection | None:
        if (region := self._plot.region_at(x, y)) is not None:
            return Selection(region)
        gaps = np.linalg.norm(result.lattice.positions - [x, y], axis=1)
        units = (gaps == gaps.min()) & (gaps < maps.UNIT_REACH)
        return Selection.of_rows(result, units[result.cells])

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the map as it first shows, with its layer named, and none of the table's rows."""
        view = cls.still(replace(result, roster=None), REPORTED_HEIGHT)
        if view._layer.value not in ("target", "class probability"):
            view.panes[0].title = f"{view.panes[0].title}: {view._layer.value}"
        return [Section(Chapter.PICTURES, view.panes, columns=2)]


def _lassoed(result: Result, corners: Floats) -> Selection | None:
    return Selection.of_rows(result, inside(result.lattice.positions, corners)[result.cells])


def _fills(result: Result, selection: Selection | None, units: Mask | None) -> bool:
    """Tell whether a selection is all the rows of some units, as from a click or a lasso."""
    if selection is None or units is None:
        return False
    return np.array_equal(units[result.cells], selection.mask(result))


def _hovered_names(result: Result) -> list[str] | None:
    if result.roster is None or result.roster.names is None:
        return None
    by_unit: list[list[str]] = [[] for _ in range(len(result.lattice))]
    rows = tracks.typical_by_unit(result, None, _HOVERED_NAMES)
    units = np.empty(result.roster.n_rows, int)
    units[result.positions] = result.cells
    for unit, title in zip(units[rows], result.roster.titles(rows), strict=True):
        by_unit[unit].append(shorten(title, NAME_LETTERS))
    return ["; ".join(filter(None, own)) for own in by_unit]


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
    names: Any = None,
    groups: Any = None,
    time: Any = None,
    find: str | Sequence[str] = (),
    at: Any = None,
    new: Any = None,
    height: int = _LEAST_HEIGHT,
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
    names, groups, time : column of `X`, or array-like of shape (rows,), optional
        What the rows are called, whose they are, and their time. Names are hovered, and written
        where there is room. By default they are an index of text, which is only hovered.
    find : str or list of str, optional
        Names whose rows are marked. With `groups` and `time`, up to eight are drawn as paths.
    at : optional
        A time. Its rows are drawn as dots, and paths end there. Without `groups`, the rows are
        one series, whose last 30 steps are the path.
    new : table, optional
        Rows to place on the map, as for ``predict``. Those that are ``unusual`` are marked.
    height : int
        In pixels.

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
    >>> dcviz.plot_map(model, X[:900], y[:900], new=X[900:])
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
    roster = _roster(X, names, groups, time, new)
    result, step = replace(result, roster=roster), None if at is None else roster.step_at(at)
    Placement.of(result, roster)  # so that a fault in the new rows reaches the caller
    if len(find) and roster.names is None:
        raise ValueError("find needs to know what the rows are called: give names or groups.")
    if len(find) and (absent := roster.find(find)[1]):
        raise ValueError(f"No row's name has {absent[0]!r}.")
    options = {"map": layer, "category": category, "search": find, "time": step}
    return MapView.still(result, height, **options).figure


def _roster(X: Any, names: Any, groups: Any, time: Any, new: Any) -> Roster:
    frame = as_table(X).frame

    def column(given: Any, role: str) -> pd.Series | None:
        if given is None:
            return None
        if not is_list_like(given):
            return frame[find_columns(frame, [str(given)], role)[0]]
        if len(given) != len(frame):
            raise ValueError(f"{role} has {len(given):,} values, but X has {len(frame):,} rows.")
        return pd.Series(given, name=getattr(given, "name", None))

    is_named = names is not None
    if names is None and groups is None and frame.index.inferred_type == "string":
        names = frame.index
    roles = column(names, "names"), column(groups, "groups"), column(time, "time")
    return Roster(len(frame), *roles, new=new, is_named=is_named)
