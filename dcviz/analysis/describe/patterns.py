"""The groups' mean fields, or their profiles where a table's columns form a series."""

import re
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Self

import numpy as np
import xarray as xr

from dcviz.analysis.result import Result
from dcviz.core.types import Floats, Ints
from dcviz.data.encoder import Encoder
from dcviz.data.fields.basis import Basis
from dcviz.data.fields.encoder import FieldEncoder
from dcviz.data.fields.grid import Grid
from dcviz.data.fields.targets import stand_in_of
from dcviz.models.patterns import field_means, patterns

# Columns are one profile if so many in a row are numbered, their deviations lie within this ratio
# but for a tenth at each end, and the typical one correlates this much more with the next than
# with any. These many rows tell.
_FEWEST_STEPS, _ALIKE_SPREAD, _SERIAL, _SAMPLED_ROWS = 6, 4, 0.1, 400
_NUMBERED = re.compile(r"(.*?)(\d+(?:\.\d+)?)\D*")


@dataclass(frozen=True)
class Patterns:
    """One field's or profile's `means` by group and cell, with the groups' `sizes`.

    Attributes
    ----------
    name, basis
        Those of a field. A profile has "" and None.
    """

    name: str
    grid: Grid
    means: Floats
    sizes: Floats
    basis: Basis | None = None

    @property
    def overall(self) -> Floats:
        """The mean of all rows."""
        return np.asarray(self.joined(np.zeros(len(self.means), int), 1).means[0])

    @property
    def anomalies(self) -> Floats:
        """The means, less that of all rows."""
        return self.means - self.overall

    @property
    def explained(self) -> float:
        """The share of a field's variance over its area that lies between the groups."""
        assert self.basis is not None
        between = np.nansum((self.anomalies * self.basis.factor) ** 2, axis=1)
        total = np.nansum((self.basis.layer_deviations * self.basis.factor) ** 2)
        return float(np.average(between, weights=self.sizes) / (total or np.inf))

    def joined(self, groups: Ints, count: int) -> Self:
        """Return the patterns of groups of these groups, such as the regions of a map."""
        members = (groups == np.arange(count)[:, None]) * self.sizes
        with np.errstate(invalid="ignore"):
            means = members @ np.nan_to_num(self.means) / (members @ ~np.isnan(self.means))
        return replace(self, means=means, sizes=members.sum(axis=1))


def has_fields(result: Result) -> bool:
    """Tell whether any of the features is a field."""
    return isinstance(result.encoder, FieldEncoder)


def has_stand_in(result: Result) -> bool:
    """Tell whether the target is only the first field's leading principal component."""
    return has_fields(result) and result.target.name == stand_in_of(result.encoder.bases)


def patterns_of(model: Any, encoder: Any) -> list[Patterns]:
    """Return each cluster's or unit's fields, or else its series, or else all its numbers."""
    sizes = model.result_["sizes"].values
    if isinstance(encoder, FieldEncoder):
        bases, means = encoder.bases, field_means(model, encoder)
        return [Patterns(name, own.grid, means[name], sizes, own) for name, own in bases.items()]
    profile = patterns(model)
    assert isinstance(profile, xr.DataArray)
    dim = profile.dims[1]
    profile = profile.isel({dim: in_series(list(map(str, profile[dim].values))) or slice(None)})
    return [Patterns("", Grid.of(profile, [dim]), profile.values, sizes)]


def stem_and_step(name: str) -> tuple[str, str]:
    """Split a column's name into its series and its step: "alpha7", "cdc15_10", "spo_early"."""
    if numbered := _NUMBERED.fullmatch(name):
        return numbered[1].rstrip("_ -.:="), numbered[2]
    stem, _, step = name.rpartition("_")
    return stem or name, step


def in_series(names: list[str]) -> list[int]:
    """List the columns that run in series of one stem, if any series is long and numbered."""
    stems = [stem_and_step(name)[0] for name in names]
    runs = [list(run) for _, run in groupby(range(len(names)), stems.__getitem__)]
    numbered = (sum(bool(_NUMBERED.fullmatch(names[index])) for index in run) for run in runs)
    if max(numbered, default=0) < _FEWEST_STEPS:
        return []
    return [index for run in runs if len(run) > 2 for index in run]


def is_profile(result: Result) -> bool:
    """Tell whether columns are one quantity along an axis, as a spectrum's or a course's are.

    They are numbered in order, they vary about alike, and neighbours are more alike than others.
    """
    encoder, rows = result.encoder, result.rows
    if type(encoder) is not Encoder or result.is_geographic or result.is_associative:
        return False
    numbers = np.flatnonzero(np.equal(encoder.roles, "number"))
    if not (series := in_series([encoder.sources[index] for index in numbers])):
        return False
    some, count = np.ix_(rows.probe[:_SAMPLED_ROWS], numbers[series]), len(series)
    raw = np.where(np.isnan(rows.raw[some]), encoder.scaler.median[some[1]], rows.raw[some])
    low, high = np.quantile(raw.std(axis=0), [0.1, 0.9])
    points = rows.points[some] - rows.points[some].mean(axis=0)
    points /= points.std(axis=0) + 1e-300
    with_next = np.mean(points[:, 1:] * points[:, :-1], axis=0)
    with_any = (np.mean(points.sum(axis=1) ** 2) - count) / (count * (count - 1))
    # Where all columns rise and fall together, what counts is how much of the rest is shared.
    is_serial = np.median(with_next) - with_any > _SERIAL * (1 - with_any)
    return bool(high <= _ALIKE_SPREAD * low and is_serial)
