"""The Patterns view: each group's mean field as a small map, or its profile as a curve."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from bokeh.plotting import figure

from dcviz.analysis.describe import segments
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.describe.patterns import (
    Patterns,
    has_fields,
    has_stand_in,
    is_profile,
    patterns_of,
)
from dcviz.analysis.describe.profiles import shorten, shorten_all
from dcviz.analysis.describe.rates import percent
from dcviz.analysis.result import Result, colour_index
from dcviz.analysis.selection import Selection
from dcviz.core.metric.lattice import Lattice
from dcviz.core.types import Ints
from dcviz.data.fields import wording
from dcviz.data.text import encoder_of
from dcviz.models.deployment import names_of
from dcviz.models.partitions import MapUnits
from dcviz.plots import style
from dcviz.plots.base import HEADER_HEIGHT, Chapter, Menu, Pane, Section, View, named, one_of
from dcviz.plots.field_frames import Frame, frame_of
from dcviz.plots.labels import frame_size
from dcviz.plots.reflow import arranged_by
from dcviz.plots.small_multiples import USUAL_WIDTH, Room, SmallMultiples, Tiles, Tiling

# Of a larger lattice, every second or third unit is drawn.
_MOST_ACROSS = 7
_SHOWN_EOFS, _TALLEST = 8, 560
_SHORTEST_NAME, _NO_ROWS = 6, "no rows"
_KINDS = {"anomalies": "anomaly", "means": "mean", "EOFs": "eof"}


class _Layer(NamedTuple):
    """What can be drawn at once: a field, or one of its levels."""

    patterns: Patterns
    number: int

    @property
    def frame(self) -> Frame:
        return frame_of(self.patterns.grid, self.number)


def _layers(model: Any, encoder: Any) -> dict[str, _Layer]:
    """Return the layers by their names, such as "z at 500 hPa"."""
    layers = {}
    for own in patterns_of(model, encoder):
        grid = own.grid
        for number, cell in zip(*np.unique(grid.layers, return_index=True), strict=True):
            name = f"{own.name} {wording.at_steps(grid, cell, grid.layer_dims)}".strip()
            layers[name] = _Layer(own, int(number))
    return layers


def _drawn_units(lattice: Lattice) -> tuple[Ints, Lattice]:
    """Return the units that get a tile, which span the lattice, and their own lattice."""
    rows, columns = (
        np.linspace(0, side - 1, min(side, _MOST_ACROSS)).round().astype(int)
        for side in (lattice.rows, lattice.columns)
    )
    units = (rows[:, None] * lattice.columns + columns).ravel()
    kind = lattice.kind if len(units) == len(lattice) else "rect"
    return units, Lattice(len(rows), len(columns), kind)


def _tiles(own: Patterns, name: str, kind: str, drawn: Ints) -> Tiles:
    """Return some groups' patterns under their shares of the rows, or else the first EOFs."""
    units = f" ({own.grid.units})" if own.grid.units else ""
    quantity = ("mean {}" if kind == "mean" else "{} anomaly").format(shorten(name, 40)) + units
    if kind == "eof":
        assert own.basis is not None
        count = len(own.basis.eofs)
        axes = np.unique(
            np.r_[: min(_SHOWN_EOFS, own.basis.n_eofs), count - own.basis.n_local : count]
        )
        names = [own.basis.feature_names("")[axis].strip() for axis in axes]
        shares = map(percent, own.basis.variance_shares[axes])
        captions = [f"{axis} · {share}" for axis, share in zip(names, shares, strict=True)]
        return Tiles(own.basis.anomalies_of(np.eye(count)[axes]), quantity, captions, names)
    captions = [percent(size / own.sizes.sum()) if size else _NO_ROWS for size in own.sizes[drawn]]
    if kind == "mean":
        return Tiles(own.means[drawn], quantity, captions, captions, overall=own.overall)
    return Tiles(own.anomalies[drawn], quantity, captions, captions)


def _captioned(tiles: Tiles, words: list[str]) -> Tiles:
    """Add any words to each caption."""
    pairs = zip(tiles.captions, words, strict=True)
    return replace(tiles, captions=[f"{share} · {own}" if own else share for share, own in pairs])


def _room_for_words(tiles: Tiles, tiling: Tiling) -> int:
    """Return the letters that the longest caption leaves."""
    longest = max((len(own) for own in tiles.captions if own != _NO_ROWS), default=0)
    return tiling.letters - longest - len(" · ")


def _with_names(tiles: Tiles, names: list[str], tiling: Tiling) -> Tiles:
    """Add names to the captions, unless too little of them would be left."""
    room = _room_for_words(tiles, tiling)
    return _captioned(tiles, shorten_all(names, room)) if room >= _SHORTEST_NAME else tiles


def _usual_kind(frame: Frame) -> str:
    """Maps of the means would all look like the climatology. Curves are drawn against theirs."""
    return "anomaly" if frame.x is None else "mean"


class PatternsView(View):
    """The groups' profiles, where columns form a series. A click selects a tile's rows."""

    title = "Patterns"

    @staticmethod
    def applies(result: Result) -> bool:
        """To spectra and expression profiles."""
        return is_profile(result)

    def __init__(self, result: Result, height: int) -> None:
        self._field, self._kind = Menu("field", {}, None), Menu("kind", {}, None, width=100)
        self._groups = Menu("groups", {}, None, width=90)
        first = next(iter(_layers(result.model, result.encoder).values()))
        drawn, lattice = self._layout(result)
        needed = Tiling.of(len(drawn), first.frame.aspect, lattice, Room()).total_height
        self._height = int(np.clip(needed, height - HEADER_HEIGHT, _TALLEST))
        self._plot = SmallMultiples(self._height)
        self._tiling: Tiling | None = None
        menus = [self._field, self._groups, self._kind]
        self.panes = [
            Pane(
                self._plot.figure, title="", menus=menus, on_click=self._clicked, follows_size=True
            )
        ]

    def _layout(self, result: Result) -> tuple[Ints, Lattice | None]:
        """Return the groups that are drawn, and their lattice if they are a map's units."""
        self._groups.visible = result.is_map
        if result.is_map:
            is_small = max(result.lattice.rows, result.lattice.columns) <= _MOST_ACROSS
            self._groups.offer(named(["units", "regions"]), "units" if is_small else "regions")
            if self._groups.value == "units":
                return _drawn_units(result.lattice)
        return np.arange(result.n_clusters), None

    def _room(self) -> Room:
        """On a page the figure keeps its height. On paper it may grow."""
        width = frame_size(self.figure, USUAL_WIDTH)[0]
        return Room(width, self._height if self.is_live else None)

    def update(self, result: Result, selection: Selection | None) -> None:
        """Draw the chosen layer."""
        layers = _layers(result.model, result.encoder)
        self._field.offer(named(list(layers)), default=next(iter(layers)))
        self._field.visible = len(layers) > 1
        own, frame = layers[self._field.value].patterns, layers[self._field.value].frame
        kinds = {label: kind for label, kind in _KINDS.items() if own.basis or kind != "eof"}
        self._kind.offer(kinds, default=_usual_kind(frame))
        kind, (drawn, lattice) = self._kind.value, self._layout(result)
        if lattice is None and result.regions is not None:
            own = own.joined(result.regions, result.n_clusters)
        tiles, selected = _tiles(own, self._field.value, kind, drawn), None
        is_of_rows = kind != "eof"
        laid_out, room = lattice if is_of_rows else None, self._room()
        tiling = Tiling.of(len(tiles.values), frame.aspect, laid_out, room)
        self.figure.height = self._height if self.is_live else tiling.total_height
        self._tiling, self._drawn = tiling if is_of_rows else None, drawn
        subject = ""
        if is_of_rows:
            tiles = _numbered(tiles, result, drawn, lattice is not None)
            tiles, subject = _with_target(tiles, result, drawn, lattice is not None, tiling)
        if is_of_rows and selection is not None:
            labels = result.labels if lattice is None else result.cells
            chosen = np.bincount(labels, selection.mask(result), len(own.sizes))
            shares = chosen / np.maximum(np.bincount(labels, minlength=len(own.sizes)), 1)
            selected = (shares > 0.2 * shares.max())[drawn]
        self._plot.update(tiles, frame, tiling, selected)
        noun = result.group_name if lattice is None else "unit"
        if lattice is not None and len(lattice) < len(result.lattice):
            noun = f"of {len(lattice)} units out of {len(result.lattice)}"
        pane = self.panes[0]
        pane.title, pane.note = _caption(self._field.value, kind, noun, frame, subject)

    def _clicked(self, result: Result, x: float, y: float) -> Selection | None:
        if self._tiling is None or (tile := self._tiling.at(x, y)) is None:
            return None
        if result.is_map and self._groups.value == "units":
            return Selection.of_rows(result, (result.cells == self._drawn[tile]) & result.placed)
        return Selection(tile)

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the first layer of each field, across the page."""
        layers = _layers(result.model, result.encoder)
        firsts = [name for name, layer in layers.items() if layer.number == 0]
        panes = [cls.still(result, HEADER_HEIGHT, field=name).panes[0] for name in firsts]
        return [Section(Chapter.PICTURES, panes)]


class FieldsView(PatternsView):
    """The same for fields, whose patterns are the main finding, and so stand above the tabs."""

    leads = True

    @staticmethod
    def applies(result: Result) -> bool:
        """To cubes."""
        return has_fields(result)


def _numbered(tiles: Tiles, result: Result, drawn: Ints, are_units: bool) -> Tiles:
    """Give tiles their groups' numbers, colours and names."""
    groups = result.regions[drawn] if are_units and result.regions is not None else drawn
    names = segments.names(result)
    return replace(
        tiles,
        names=[f"unit {unit}" if are_units else names[unit] for unit in drawn],
        numbers=groups,
        colours=result.colours[groups],
    )


def _with_target(
    tiles: Tiles, result: Result, drawn: Ints, are_units: bool, tiling: Tiling
) -> tuple[Tiles, str]:
    """Add each tile's figure of the target, or of many classes the one that most of its rows have.

    Figures are never cut: they are left out unless all fit. Also return what the figures are of.
    """
    labels, count = (
        (result.cells, len(result.partition)) if are_units else (result.labels, result.n_clusters)
    )
    if result.rows.target is None or has_stand_in(result):
        return tiles, ""
    if not (result.differs and measure_of(result).is_known):
        return tiles, ""
    measure, table = measure_of(result), result.rows.table(labels, count)[drawn]
    is_class = result.target.response is None and not result.target.ordered
    if is_class and len(result.class_names) > 2 and result.settings.get("positive") is None:
        names = result.class_names
        words = [f"mostly {names[own.argmax()]}" * bool(own.max() > own.sum() / 2) for own in table]
        return _with_names(tiles, words, tiling), ""
    values = (measure.cell_estimates if are_units else measure.estimates)["estimate"].values
    pairs = zip(values[drawn], table.sum(axis=1) > 0, strict=True)
    words = [measure.write(value) if has_rows else "" for value, has_rows in pairs]
    if max(map(len, words)) > _room_for_words(tiles, tiling):
        return tiles, ""
    return _captioned(tiles, words), measure.subject


def _caption(name: str, kind: str, noun: str, frame: Frame, subject: str) -> tuple[str, str]:
    name = shorten(name, 40) or "profile"
    if kind == "eof":
        return f"EOFs of {name}", "the anomaly at one standard deviation, and the share of variance"
    against = "" if frame.x is None else "; grey is all rows"
    note = "with its share of the rows" + (f", and {subject}" if subject else "")
    if kind == "mean":
        return f"Mean {name} in each {noun}", note + against
    return f"How {name} departs from its mean in each {noun}", note


def plot_patterns(model: Any, field: str | None = None, *, kind: str = "auto") -> figure:
    """Draw each cluster's mean field as a small map, or its spectrum or profile as a curve.

    Parameters
    ----------
    model : estimator
        A fitted clustering. A map's units are laid out as its lattice, up to 7 × 7 of them.
    field : str, optional
        One of several fields, or of its levels, as in "z at 500 hPa". By default the first.
    kind : {"auto", "mean", "anomaly", "eof"}
        As in `patterns`. "auto" draws maps of the anomalies, and curves of the means.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz, numpy, xarray
    >>> z = numpy.random.default_rng(0).normal(size=(50, 3, 4))
    >>> z = xarray.DataArray(z, dims=("time", "lat", "lon"))
    >>> dcviz.plot_patterns(dcviz.LearningMetricSOM((2, 3), fisher_mix=0).fit(z))
    figure(...)
    """
    layers = _layers(model, encoder_of(model.result_))
    by_name = {own.patterns.name: name for name, own in reversed(layers.items())}
    name = next(iter(layers)) if field is None else by_name.get(field, field)
    own, frame = (layer := layers[one_of("field", name, list(layers))]).patterns, layer.frame
    one_of("kind", kind, ["auto", "mean", "anomaly", *(["eof"] if own.basis else [])])
    kind, partition = _usual_kind(frame) if kind == "auto" else kind, model._partition()
    drawn: Ints = np.arange(len(partition))
    lattice = None
    if isinstance(partition, MapUnits) and kind != "eof":
        drawn, lattice = _drawn_units(partition.lattice)
    tiles = _tiles(own, name, kind, drawn)
    names = [""] * len(tiles.values)
    if kind != "eof":
        names = np.array(names_of(model.result_, len(partition)))[drawn].tolist()
        colours = colour_index(drawn if lattice is None else 0 * drawn + style.GREY_INDEX)
        tiles = replace(tiles, numbers=drawn, colours=colours)
    plot = SmallMultiples(1)

    def arrange(width: float | None) -> None:
        tiling = Tiling.of(len(tiles.values), frame.aspect, lattice, Room(width or USUAL_WIDTH))
        plot.figure.height = tiling.total_height
        plot.update(_with_names(tiles, names, tiling), frame, tiling, None)

    return arranged_by(plot.figure, arrange)
