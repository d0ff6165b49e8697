"""Groups of fields in words: where their anomalies are, in which season, and for how long."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import xarray as xr
from scipy import ndimage

from dcviz.analysis.describe.patterns import Patterns, patterns_of
from dcviz.analysis.describe.traits import Trait, Traits
from dcviz.analysis.result import Result
from dcviz.core.types import Floats
from dcviz.data.fields import axes, wording
from dcviz.data.fields.calendars import seasons
from dcviz.data.fields.grid import Grid
from dcviz.data.schema.kinds import spell

# A place is called high or low from this many of the field's standard deviations, and if it has
# this share of the group's strongest anomaly.
_NOTABLE, _COMPARABLE = 0.2, 0.4
# A field is high throughout if this share of its area has a quarter of the peak.
_THROUGHOUT = 0.85
_MOST_PLACES, _MOST_TRAITS = 3, 4
# Smoothing over this share of the grid keeps one noisy cell from standing for a region.
_SMOOTHING = 1 / 40
# A season is named if it has this much more of a group's rows than of all.
_SEASONAL_EXCESS = 0.2
# Spells are told of if they are this many times as long as by chance.
_PERSISTENT = 1.3
_COMPASS = (
    ("south-west", "south", "south-east"),
    ("west", "centre", "east"),
    ("north-west", "north", "north-east"),
)


class FieldTraits(Traits):
    """Tells groups by where their fields are high and low, and then by any plain columns."""

    def __init__(self, groups: xr.Dataset, result: Result) -> None:
        encoder, count = result.encoder, result.n_clusters
        # What remains of a small field beyond its EOFs has no pattern to speak of.
        remainders = [
            feature
            for name, basis in encoder.bases.items()
            for feature in basis.feature_names(name)[basis.n_eofs + basis.n_local :]
        ]
        super().__init__(groups.drop_sel(feature=remainders))
        fields = patterns_of(result.model, encoder)
        if result.regions is not None:
            fields = [own.joined(result.regions, count) for own in fields]
        self._plain = set(encoder.sources[: encoder.n_plain])
        anomalies = [(own, own.anomalies) for own in fields]
        self._places = [
            _strongest([place for own, every in anomalies for place in _places(own, every[k])])
            for k in range(count)
        ]
        self._timing = _timing(result)

    def description(self, cluster: int, noun: str = "feature") -> str:
        """Say where a group's anomalies are, and when it occurs."""
        return "; ".join([super().description(cluster, "place"), *self._timing[cluster]])

    def _traits(self, cluster: int, columns: Collection[str] | None = None) -> list[Trait]:
        plain = super()._traits(cluster, self._plain) if self._plain else []
        return [*self._places[cluster], *plain][:_MOST_TRAITS]


def _strongest(places: list[tuple[float, Trait]]) -> list[Trait]:
    places = sorted(places, key=lambda place: -place[0])[:_MOST_PLACES]
    return [own for size, own in places if size >= max(_NOTABLE, _COMPARABLE * places[0][0])]


def _places(field: Patterns, anomaly: Floats) -> list[tuple[float, Trait]]:
    """Return where a group's field is highest and lowest, each with its strength."""
    assert field.basis is not None
    grid, deviations = field.grid, field.basis.layer_deviations
    standard = np.nan_to_num(anomaly / np.where(deviations > 0, deviations, np.inf))
    widths = [_SMOOTHING * n * (dim in grid.ordered_dims) for dim, n in grid.template.sizes.items()]
    smooth = ndimage.gaussian_filter(standard.reshape(grid.template.shape), widths).ravel()
    areas = (1.0 if grid.areas is None else grid.areas) * ~np.isnan(anomaly)
    places = []
    for sign, word in ((1, "high"), (-1, "low")):
        cell = int(np.argmax(np.where(sign * standard > 0, sign * smooth, 0)))
        if (strength := min(sign * smooth[cell], sign * standard[cell])) <= 0:
            continue
        layer, amount = areas * (grid.layers == grid.layers[cell]), anomaly[cell]
        roughly, exactly = _where(grid, cell)
        if layer @ (sign * smooth > strength / 4) > _THROUGHOUT * layer.sum():
            roughly = exactly = "throughout"
            amount = layer @ np.nan_to_num(anomaly) / layer.sum()
        what = f"{word} {field.name} {wording.at_steps(grid, cell, grid.layer_dims)}".strip()
        figure = f"{'+' if amount > 0 else '−'}{spell(abs(amount), digits=2)} {grid.units}".strip()
        labels = f"{what} {roughly}", f"{what} {exactly}"
        places.append((strength, Trait(field.name, f"{labels[1]} (anomaly {figure})", *labels)))
    return places


def _where(grid: Grid, cell: int) -> tuple[str, str]:
    """Say where a cell is within its layer: roughly, and by its coordinates."""
    if grid.place is None:
        within = [dim for dim in grid.template.dims if dim not in grid.layer_dims]
        words = wording.at_steps(grid, cell, within)
        return words, words
    lat, lon = (grid.by_cell(own.variable) for own in grid.place)
    lon = axes.unwrapped(lon)
    height, width = (float(np.nanmax(own) - np.nanmin(own)) for own in (lat, lon))
    exactly = f"near {wording.latitude(lat[cell], height)} {wording.longitude(lon[cell], width)}"
    if width >= 180 or np.isnan(lat[cell] + lon[cell]):  # a ring around the globe has no east
        return exactly, exactly
    row, column = (
        min(int(3 * (own[cell] - np.nanmin(own)) / span), 2) if span else 1
        for own, span in ((lat, height), (lon, width))
    )
    return f"in the {_COMPASS[row][column]}", exactly


def _timing(result: Result) -> list[list[str]]:
    """Say of each group which season it favours and how long it lasts, if the rows have dates."""
    phrases: list[list[str]] = [[] for _ in range(result.n_clusters)]
    if result.given is None or result.sampled is not None:
        return phrases
    dates = result.given.columns.table.get(result.given.dependence.time)
    if dates is None or dates.dtype.kind != "M":
        return phrases
    rows = pd.DataFrame({"date": dates.array, "group": result.labels})[result.placed].dropna()
    season = pd.Series(seasons(rows["date"]), rows.index)
    shares = pd.crosstab(rows["group"], season, normalize="index")
    for group, excess in (shares - season.value_counts(normalize=True)).iterrows():
        if excess.max() >= _SEASONAL_EXCESS:
            name = excess.idxmax()
            phrases[group].append(f"{shares.loc[group, name]:.0%} in {name}")
    for group, days in _spells(rows.sort_values("date")).items():
        phrases[group].append(f"spells of {spell(days, digits=2)} days")
    return phrases


def _spells(rows: pd.DataFrame) -> pd.Series:
    """Return the mean length in days of the runs of each group that persists."""
    steps = rows["date"].diff() / pd.Timedelta(days=1)
    if not steps.min() > 0:  # as in an ensemble, whose members share their dates
        return pd.Series()
    begins = (rows["group"].diff() != 0) | (steps > 2 * steps.median())
    lengths = 1 / begins.groupby(rows["group"]).mean()
    continuing = 1 - rows["group"].value_counts(normalize=True).sort_index()
    return steps.median() * lengths[lengths * continuing > _PERSISTENT]
