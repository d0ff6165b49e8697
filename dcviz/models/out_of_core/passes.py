"""Passes over all rows: to label, count, score, or take a gradient.

The functions that run on a piece are the same in memory and on Dask.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from dcviz.core.dc.objective import Criterion, SoftPosterior
from dcviz.core.kernel.blocks import map_blocks
from dcviz.core.kernel.sample import Sample, group_sums
from dcviz.core.stats.scores import contingency, gains
from dcviz.core.types import Floats, Ints
from dcviz.data.chunks import Piece, slices
from dcviz.data.table import Table
from dcviz.data.target import Target
from dcviz.data.treatment import Treatment, to_variables, treatments_of
from dcviz.data.validation import raw_weights
from dcviz.models.out_of_core.sampling import Whole


@dataclass
class Sums:
    """Arrays by name that add over pieces, and arrays by row that follow each other."""

    sums: dict[str, Any] = field(default_factory=dict)
    by_row: dict[str, list[Ints]] = field(default_factory=dict)

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            {name: own + other.sums[name] for name, own in self.sums.items()},
            {name: own + other.by_row[name] for name, own in self.by_row.items()},
        )

    def add_means(
        self, name: str, values: Floats, labels: Ints, count: int, weights: Floats
    ) -> None:
        """Keep what the weighted means of the values that are not NaN will need."""
        sums, totals = (
            group_sums(values, labels, count, weights),
            np.bincount(labels, weights, count),
        )
        self.sums[name] = np.stack([sums, np.tile(totals[:, None], values.shape[1])])
        self.sums[f"{name} gaps"] = np.zeros(values.shape[1], int)
        if (gappy := np.isnan(sums).any(axis=0)).any():
            present = ~np.isnan(values[:, gappy])
            for part, own in zip(
                self.sums[name], (np.where(present, values[:, gappy], 0), present), strict=True
            ):
                part[:, gappy] = group_sums(own, labels, count, weights)
            self.sums[f"{name} gaps"][gappy] = np.count_nonzero(~present[weights > 0], axis=0)

    def means(self, name: str) -> Floats:
        """Return the means that `add_means` prepared; NaN where there are no values."""
        sums, totals = self.sums[name]
        return np.asarray(sums / np.where(totals > 0, totals, np.nan))


@dataclass(frozen=True)
class Side:
    """One partition of a model: its encoder, how it assigns, and the prefix of its names."""

    encoder: Any
    assign: Callable[[Floats], Any]
    count: int
    model_name: str
    prefix: str = ""

    def answers(self, table: Table) -> np.ndarray:
        """Return what `assign` gives each row, a piece at a time; -1 or NaN where it is blank."""

        def answer(piece: Table) -> np.ndarray:
            *_, values, blank = self.labelled(piece)
            values[blank] = -1 if values.dtype.kind == "i" else np.nan
            return values

        cuts = slices(*table.frame.shape)
        if len(cuts) == 1:
            return answer(table)
        whole = replace(table, frame=table.with_coords(self.encoder.sources))
        return np.concatenate(map_blocks(lambda rows: answer(whole.take(rows)), cuts))

    def labelled(self, table: Table) -> tuple[Floats, Floats, Ints, np.ndarray]:
        """Return the raw and scaled rows, their labels, and which of them get none."""
        raw = self.encoder.raw(table, self.model_name)
        points = self.encoder.scaler.transform(raw)
        blank = np.zeros(len(table.frame), bool) if table.blank is None else table.blank
        if self.prefix or self.encoder.scaler.projection:
            blank = self.encoder.blank(raw) if self.prefix else self.encoder.unplaced(raw)
        return raw, points, self.assign(points), blank


def _tally(
    piece: Piece, sides: list[Side], target: Target | None, mean_weight: float, by_row: bool
) -> Sums:
    found = [
        side.labelled(table) for side, table in zip(sides, (piece.table, piece.y), strict=False)
    ]
    weights = raw_weights(piece.weights, piece.table) / mean_weight
    weights, tally = weights * ~np.any([own[3] for own in found], axis=0), Sums()
    for side, (raw, points, labels, blank) in zip(sides, found, strict=True):
        values = points if side.encoder.scaler.projection else raw
        tally.add_means(f"{side.prefix}centroids", values, labels, side.count, weights)
        tally.sums[f"{side.prefix}sizes"] = np.bincount(labels, weights, side.count)
        tally.by_row[f"{side.prefix}labels"] = [
            np.where(blank, -1, labels) if by_row else labels[:0].copy()
        ]
    labels, count = found[0][2], sides[0].count
    if len(sides) == 2:
        tally.add_means("profiles", found[1][0], labels, count, weights)
        tally.sums["contingency"] = contingency(
            labels, found[1][2], (count, sides[1].count), weights
        )
    elif target is not None:
        tally.sums["contingency"] = contingency(
            labels, target.labels(piece.y), (count, len(target.classes)), weights
        )
    return tally


def tallied(result: xr.Dataset, sides: list[Side], whole: Whole) -> xr.Dataset:
    """Describe a partition by all rows, in one pass. The labels of a lazy table are not kept."""
    target = Target.from_dataset(result) if "category" in result.coords else None
    tally = whole.pieces.total(
        partial(
            _tally,
            sides=sides,
            target=target,
            mean_weight=whole.mean_weight,
            by_row=not whole.pieces.lazy,
        )
    )
    values = {
        name: own for name, own in tally.sums.items() if name.endswith(("sizes", "contingency"))
    }
    values |= {name: np.concatenate(own) for name, own in tally.by_row.items()}
    values |= {"profiles": tally.means("profiles")} if len(sides) == 2 else {}
    for side in sides:
        name, scaler = f"{side.prefix}centroids", side.encoder.scaler
        values[name] = scaler.inverse(tally.means(name)) if scaler.projection else tally.means(name)
        treatments = _recounted(result, side, tally.sums[f"{name} gaps"])
        values |= {side.prefix + n: own for n, (_, own) in to_variables(treatments).items()}
    described = {name: (result[name].dims, own) for name, own in values.items()}
    return result.drop_vars(values).assign(described)


def _recounted(result: xr.Dataset, side: Side, gaps: Ints) -> list[Treatment]:
    """Put the whole table's counts of gaps in the records, for the sample's."""
    counts = {name: int(n) for name, n in zip(side.encoder.sources, gaps, strict=True) if n}
    return [
        replace(
            treatment, sampled=True, n_missing=counts.get(treatment.column, treatment.n_missing)
        )
        for treatment in treatments_of(result, side.prefix)
    ]


def scored(piece: Piece, model: Any) -> Floats:
    """Return a piece's weighted sum of gains in bits, and the weight of the rows that have one."""
    clusters = np.ravel(model.predict(piece.table))
    bits = gains(
        model.result_["contingency"].values, clusters, model._classes(piece.y, piece.table)
    )
    weights = raw_weights(piece.weights, piece.table) * ~np.isnan(bits)
    return np.array([weights @ np.nan_to_num(bits), weights.sum()])


class WholePosterior:
    """`SoftPosterior` over all rows: one pass to count, and one to carry the slopes back.

    Its value and gradient are divided by `share`, to be on the scale of a sample's.
    """

    def __init__(self, whole: Whole, training: Any, criterion: Criterion, share: float = 1) -> None:
        self._pieces, self._criterion, self._share = whole.pieces, criterion, share
        frame = training.centre, training.unit
        self._pass = partial(
            _soft_pass, training.encoder, training.target, frame, whole.mean_weight
        )

    def __call__(self, planes: Floats) -> tuple[Floats, Floats]:
        """Return MAP_DC and its gradient by `planes`."""
        table = self._pieces.total(partial(self._pass, planes, None))
        gradient = self._pieces.total(partial(self._pass, planes, self._criterion.slope(table)))
        return self._criterion.log_posterior(table) / self._share, gradient / self._share


def _soft_pass(
    encoder: Any,
    target: Target,
    frame: tuple,
    mean_weight: float,
    planes: Floats,
    slope: Floats | None,
    piece: Piece,
) -> Floats:
    raw = encoder.raw(piece.table)
    weights, unplaced = raw_weights(piece.weights, piece.table) / mean_weight, encoder.unplaced(raw)
    points = (encoder.scaler.transform(raw) - frame[0]) / frame[1]
    sample = Sample.of(
        points,
        target.labels(piece.y),
        len(target.classes),
        weights if unplaced is None else weights * ~unplaced,
    )
    posterior = SoftPosterior(sample, Criterion(), planes.shape[:-1], keep=False)
    return posterior.counts(planes) if slope is None else posterior.carried_back(planes, slope)
