"""The Patterns view: each group's mean field as a small map, or its profile as a curve."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from bokeh.core.property.descriptors import UnsetValueError
from bokeh.plotting import figure

from dcviz.analysis.describe import segments
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.describe.patterns import Patterns, has_fields, is_profile, patterns_of
from dcviz.analysis.describe.profiles import shorten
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
from dcviz.plots.small_multiples import USUAL_WIDTH, Room, SmallMultiples, Tiles, Tiling

# Of a larger lattice, every second or third unit is drawn.
_MOST_ACROSS = 7
_SHOWN_EOFS, _TALLEST, _NARROWEST = 8, 560, 150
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
    captions = [percent(size / own.sizes.sum()) if size else "no rows" for size in own.sizes[drawn]]
    if kind == "mean":
        return Tiles(own.means[drawn], quantity, captions, captions, overall=own.overall)
    return Tiles(own.anomalies[drawn], quantity, captions, captions)


def _captioned(tiles: Tiles, words: list[str], letters: int) -> Tiles:
    """Add words to each caption, as far as there is room."""
    captions = []
    for share, own in zip(tiles.captions, words, strict=True):
        room = letters - len(share) - 3
        captions.append(f"{share} · {shorten(own, room)}" if own and room > 5 else share)
    return replace(tiles, captions=captions)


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
        self.panes = [Pane(self._plot.figure, title="", menus=menus, on_click=self._clicked)]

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
        """On a page the figure keeps its height. On paper it is told its width, and may grow."""
        if not self.is_live:
            with suppress(UnsetValueError):
                return Room(self.figure.inner_width or USUAL_WIDTH)
        return Room(height=self._height)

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
        self.figure.height = tiling.total_height if room.height is None else self._height
        self._tiling, self._drawn = tiling if is_of_rows else None, drawn
        if is_of_rows:
            tiles = _described(tiles, result, drawn, lattice is not None, tiling.letters)
        if is_of_rows and selection is not None:
            labels = result.labels if lattice is None else result.cells
            chosen = np.bincount(labels, selection.mask(result), len(own.sizes))
            shares = chosen / np.maximum(np.bincount(labels, minlength=len(own.sizes)), 1)
            selected = (shares > 0.2 * shares.max())[drawn]
        self._plot.update(tiles, frame, tiling, selected)
        noun = result.group_name if lattice is None else "unit"
        if lattice is not None and len(lattice) < len(result.lattice):
            noun = f"of {len(lattice)} units out of {len(result.lattice)}"
        self.panes[0].title, self.panes[0].note = _caption(self._field.value, kind, noun, frame)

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


def _described(tiles: Tiles, result: Result, drawn: Ints, are_units: bool, letters: int) -> Tiles:
    """Give tiles their groups' numbers, colours and names, and their figure of the target."""
    groups = result.regions[drawn] if are_units and result.regions is not None else drawn
    names, words = segments.names(result), _target_words(result, are_units)
    return replace(
        _captioned(tiles, [words[tile] for tile in drawn], letters),
        names=[f"unit {unit}" if are_units else names[unit] for unit in drawn],
        numbers=groups,
        colours=result.colours[groups],
    )


def _target_words(result: Result, are_units: bool) -> list[str]:
    """Give each group's or unit's figure of the target, or of many classes the one most have."""
    labels, count = (
        (result.cells, len(result.partition)) if are_units else (result.labels, result.n_clusters)
    )
    if result.rows.target is None or not (result.differs and measure_of(result).is_known):
        return [""] * count
    measure, table = measure_of(result), result.rows.table(labels, count)
    is_class = result.target.response is None and not result.target.ordered
    if is_class and len(result.class_names) > 2 and result.settings.get("positive") is None:
        names = result.class_names
        return [f"mostly {names[own.argmax()]}" * bool(own.max() > own.sum() / 2) for own in table]
    subject = measure.choice or result.target.name
    values = (measure.cell_estimates if are_units else measure.estimates)["estimate"].values
    pairs = zip(values, table.sum(axis=1) > 0, strict=True)
    return [f"{subject} {measure.write(value)}" if has_rows else "" for value, has_rows in pairs]


def _caption(name: str, kind: str, noun: str, frame: Frame) -> tuple[str, str]:
    name = shorten(name, 40) or "profile"
    if kind == "eof":
        return f"EOFs of {name}", "the anomaly at one standard deviation, and the share of variance"
    against = "" if frame.x is None else "; grey is all rows"
    if kind == "mean":
        return f"Mean {name} in each {noun}", f"with its share of the rows{against}"
    return f"How {name} departs from its mean in each {noun}", "with its share of the rows"


def plot_patterns(
    model: Any, field: str | None = None, *, kind: str = "auto", width: int = USUAL_WIDTH
) -> figure:
    """Draw each cluster's mean field as a small map, or its spectrum or profile as a curve.

    Parameters
    ----------
    model : estimator
        A fitted clustering. A map's units are laid out as its lattice, up to 7 × 7 of them.
    field : str, optional
        One of several fields, or of its levels, as in "z at 500 hPa". By default the first.
    kind : {"auto", "mean", "anomaly", "eof"}
        As in `patterns`. "auto" draws maps of the anomalies, and curves of the means.
    width : int
        The pixels that the tiles are laid out for: 310 suits a journal's column, and 600 a page.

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
    if not width >= _NARROWEST:
        raise ValueError(f"width must be at least {_NARROWEST} pixels, not {width!r}.")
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
    tiling = Tiling.of(len(tiles.values), frame.aspect, lattice, Room(width))
    if kind != "eof":
        names = np.array(names_of(model.result_, len(partition)))[drawn].tolist()
        colours = colour_index(drawn if lattice is None else 0 * drawn + style.GREY_INDEX)
        tiles = replace(_captioned(tiles, names, tiling.letters), numbers=drawn, colours=colours)
    plot = SmallMultiples(tiling.total_height)
    plot.update(tiles, frame, tiling, None)
    return plot.figure
