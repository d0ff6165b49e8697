"""A table's rows as numbers: what estimators are fitted to, and what results describe."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy import sparse

from dcviz.core.dc.regression import with_measured_dispersion
from dcviz.core.kernel.blocks import map_blocks, row_slices
from dcviz.core.kernel.sample import Sample, group_sums
from dcviz.core.outcomes.base import Outcome
from dcviz.core.outcomes.classes import Classes
from dcviz.core.stats.scores import contingency
from dcviz.core.types import Floats, Ints, Labels, Mask
from dcviz.data.fields.column import Field
from dcviz.data.order import Order, canonical_order, keys_of_points
from dcviz.data.quantities import Response
from dcviz.data.target import Target, main_classes
from dcviz.models.out_of_core.sampling import Population
from dcviz.models.out_of_core.sums import group_means

# Enough rows to describe a step of a large table's fit, to match two partitions, and to draw.
_DESCRIBED_ROWS, _PROBED_ROWS, _SHOWN_ROWS = 12_000, 4000, 3000
_BY_ROW = (
    "raw",
    "points",
    "targets",
    "values",
    "weights",
    "groups",
    "time",
    "keys",
    "blank",
    "out_of_fold",
)


@dataclass(frozen=True, kw_only=True)
class EncodedRows:
    """Rows in the scaled space, with the `encoder` and the `target` that made them.

    Attributes
    ----------
    raw, points : (rows, features)
        In the user's units with NaN for gaps, and in the scaled space. Documents' are sparse.
    targets
        Each row's class, with -1 for none, or its shares of several.
    values : (rows, columns)
        For a quantity, the target in its own units. The classes are then its bins.
    groups, time
        What splits keep together, and the order in which they go forward.
    keys
        Numbers by which rows of equal content are known: see `dcviz.data.order`.
    blank
        The rows that get no cluster: those without a location, and the empty cells of a grid.
    out_of_fold : (rows, rate features)
        What the search takes for the rates of categories, in the scaled space.
    paired
        In associative clustering, the same rows on the other side.
    fields
        The rows' own fields, if a fit to them is to keep its clusters' patterns.
    state
        What a model keeps of the encoding: the encoder, the target and the treatments.
    population, searched
        For a large table, all its rows, and the sample of them that `sample` is made of. The rows
        here are then a smaller sample still, for describing a step quickly.
    """

    encoder: Any
    target: Target | None
    raw: Any
    points: Any
    targets: Labels
    weights: Floats
    values: Floats | None = None
    groups: Ints | None = None
    time: Floats | None = None
    keys: Floats | None = None
    blank: Mask | None = None
    out_of_fold: Floats | None = None
    paired: "EncodedRows | None" = None
    fields: dict[str, Field] = field(default_factory=dict)
    state: xr.Dataset = field(default_factory=xr.Dataset)
    population: Population | None = None
    searched: "EncodedRows | None" = None

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Ints) -> Self:
        """Keep the given rows."""
        parts = {name: part[rows] for name in _BY_ROW if (part := getattr(self, name)) is not None}
        paired = None if self.paired is None else self.paired.take(rows)
        parts["fields"] = {name: own[rows] for name, own in self.fields.items()}
        return replace(self, **parts, paired=paired, population=None, searched=None)

    def paired_with(self, other: "EncodedRows") -> Self:
        """Return these rows with another side, which shares their weights and their order."""
        first, second = (
            keys_of_points(side.raw) if side.keys is None else side.keys for side in (self, other)
        )
        keys = first + np.pi * second
        other = replace(other, keys=keys, weights=self.weights, groups=self.groups, time=self.time)
        return replace(self, keys=keys, paired=other)

    def reweighted(self, weights: Floats) -> Self:
        """Return the same rows, on both sides, with other weights."""
        paired = None if self.paired is None else self.paired.reweighted(weights)
        return replace(self, weights=weights, paired=paired)

    def retargeted(self, target: Target | None, targets: Labels) -> Self:
        """Return the same rows, on both sides, with other classes. The drawn ones stay."""
        paired = None if self.paired is None else self.paired.retargeted(target, targets)
        rows = replace(self, target=target, targets=targets, paired=paired)
        vars(rows).update(shown=self.shown, moments=self.moments)
        return rows

    def standing_for(self, population: Population) -> Self:
        """Return these rows as the sample of a large table."""
        # Rows of rare classes have small weights, and are kept first.
        boost = np.maximum(0.2 / (self.weights + 1e-12), 1)
        chance = np.minimum(_DESCRIBED_ROWS / len(self) * boost, 1)
        kept = np.flatnonzero(np.random.default_rng(0).random(len(self)) < chance)
        weights = self.weights[kept] / chance[kept]
        few = self.take(kept).reweighted(weights / weights.mean())
        population = replace(population, positions=population.positions[kept])
        paired = None if few.paired is None else replace(few.paired, searched=self.paired)
        return replace(few, paired=paired, population=population, searched=self)

    @cached_property
    def classes(self) -> Ints:
        """Each row's class, or the main one of several; -1 where there is no label."""
        return main_classes(self.targets)

    @property
    def n_classes(self) -> int:
        """The number of classes; 0 without a target."""
        return 0 if self.target is None else len(self.target.classes)

    @property
    def is_sparse(self) -> bool:
        """Whether the rows are documents."""
        return bool(sparse.issparse(self.points))

    @property
    def response(self) -> Response | None:
        """How the `values` were read, if the target is a quantity."""
        return None if self.target is None else self.target.response

    @property
    def outcome(self) -> Outcome:
        """The model of the target within a cluster."""
        return Classes() if self.target is None else self.target.model

    @cached_property
    def statistics(self) -> Any:
        """What each row adds to its cluster's `sums`: (rows, statistics); sparse for classes."""
        if self.response is None:
            shares = sparse.csr_array(Classes().statistics(self.targets), copy=True)
            shares.resize((len(self), self.n_classes))
            return shares
        return self.outcome.statistics(self.values)

    # The rows as the core takes them.

    @cached_property
    def order(self) -> Order:
        """The order of `sample`'s rows and classes, on both sides."""
        if self.searched is not None:
            return self.searched.order
        keys = keys_of_points(self.raw) if self.keys is None else self.keys
        labels = self.classes, self.n_classes
        return canonical_order(keys, *labels, self.weights, self.groups, self.time, self.values)

    @property
    def search_points(self) -> Any:
        """The points, with the rates of categories as other folds estimate them."""
        if self.out_of_fold is None:
            return self.points
        points = self.points.copy()
        points[:, np.equal(self.encoder.roles, "rate")] = self.out_of_fold
        return points

    @property
    def cross_fitted(self) -> Self:
        """The rows with those rates, in both `points` and `raw`."""
        if self.out_of_fold is None:
            return self
        raw, rates = self.raw.copy("K"), np.equal(self.encoder.roles, "rate")
        raw[:, rates] = self.encoder.scaler.columns(rates).inverse(self.out_of_fold)
        return replace(self, raw=raw, points=self.search_points, out_of_fold=None)

    @cached_property
    def _standardized(self) -> tuple[Floats, float, Sample]:
        """The mean, the typical deviation from it, and the rows in those units, for float32."""
        if self.searched is not None:
            return self.searched._standardized
        order = self.order
        points, weights = self.search_points[order.rows], self.weights[order.rows]
        centre, unit = np.zeros(points.shape[1]), 1.0
        if not self.is_sparse:
            centre = weights @ points / weights.sum()
            points -= centre
            reach = max(points.max(), -points.min()) or 1.0  # so that no square overflows
            points /= reach
            spread = np.linalg.norm(points.ravel("K")) / np.sqrt(points.size) or 1.0
            points /= spread
            unit = float(reach * spread)
        if self.response is None:
            return centre, unit, self._sample(points, self.targets)
        return centre, unit, self._sample(points, self.classes, self.statistics[order.rows])

    def _sample(self, points: Any, targets: Labels, statistics: Floats | None = None) -> Sample:
        order = self.order
        return Sample.of(
            points,
            order.of_targets(targets),
            self.n_classes,
            order.of_values(self.weights),
            order.of_groups(self.groups),
            statistics,
            order.of_values(self.time),
        )

    @property
    def outcome_sample(self) -> Sample:
        """The rows for the kernel, with a quantity's statistics. Else it is the `sample`."""
        return self._standardized[2]

    @cached_property
    def sample(self) -> Sample:
        """The rows for the kernel, with their classes or bins numbered by ``order.ranks``."""
        if self.searched is not None:
            return self.searched.sample
        if self.response is None:
            return self.outcome_sample
        if not sparse.issparse(self.targets):
            return replace(self.outcome_sample, statistics=None)
        points = self.search_points[self.order.rows]
        return self._sample(points if self.is_sparse else self.to_core(points), self.targets)

    @cached_property
    def searched_outcome(self) -> Outcome:
        """The `outcome`, with the dispersion that the features leave, as a search needs it."""
        if self.searched is not None:
            return self.searched.searched_outcome
        return with_measured_dispersion(self.outcome, self.outcome_sample)

    @property
    def centre(self) -> Floats:
        """The point of the scaled space that is the origin of `sample`."""
        return self._standardized[0]

    @property
    def unit(self) -> float:
        """The length in the scaled space that is 1 in `sample`."""
        return self._standardized[1]

    @cached_property
    def densities(self) -> dict[Any, Any]:
        """The estimates of p(c | x) that have been fitted to these rows, by their settings."""
        return {}

    def to_core(self, points: Floats) -> Floats:
        """Map points of the scaled space to that of `sample`."""
        return (points - self.centre) / self.unit

    def from_core(self, points: Floats) -> Floats:
        """Invert `to_core`."""
        return points * self.unit + self.centre

    @cached_property
    def probe(self) -> Ints:
        """A few thousand rows, enough to tell which clusters of two partitions correspond."""
        return np.random.default_rng(0).choice(len(self), min(len(self), _PROBED_ROWS), False)

    def count_distinct(self, enough: int) -> int:
        """Count the different rows that have a weight, or at least `enough` of them."""
        some = self.probe[: 4 * enough]
        for rows in (some[self.weights[some] > 0], self.weights > 0):
            points = self.points[rows]
            if self.is_sparse:
                keys = keys_of_points(points)
                points = keys[keys != 0, None]
            # Adding 0 makes -0 into 0, so that equal rows have equal bytes.
            if (distinct := len({row.tobytes() for row in points + 0.0})) >= enough:
                break
        return distinct

    def require_distinct(self, n_clusters: int, what: str = "clusters") -> None:
        """Refuse more clusters than there are different rows to fill them."""
        if (distinct := self.count_distinct(n_clusters)) < n_clusters:
            counted = "1 distinct row" if distinct == 1 else f"{distinct:,} distinct rows"
            raise ValueError(
                f"{n_clusters:,} {what} were asked for, but training has only {counted} "
                f"(n_samples={len(self)}). Ask for fewer clusters."
            )

    # Summaries.

    @cached_property
    def shown(self) -> Ints:
        """The rows that plots draw: all of them, or a few thousand, with rare classes kept in."""
        rng = np.random.default_rng(0)
        if len(self) <= _SHOWN_ROWS:
            return rng.permutation(len(self))
        counts = np.bincount(self.classes + 1)[self.classes + 1]
        luck = rng.random(len(self)) * np.minimum(counts * _SHOWN_ROWS / len(self), 10)
        return rng.permutation(np.argpartition(luck, _SHOWN_ROWS)[:_SHOWN_ROWS])

    def table(self, labels: Ints, n_clusters: int) -> Floats:
        """Cross-tabulate clusters and classes, with weights."""
        return contingency(labels, self.targets, (n_clusters, self.n_classes), self.weights)

    def sums(self, labels: Ints, n_clusters: int) -> Floats:
        """Return the table that the `outcome` takes: (clusters, statistics)."""
        if self.response is None:
            return self.table(labels, n_clusters)
        return group_sums(self.statistics, labels, n_clusters, self.weights)

    def means(self, values: Floats, labels: Ints, n_clusters: int) -> Floats:
        """Return each cluster's weighted mean of `values`, such as `raw` or `points`."""
        return group_means(values, labels, n_clusters, self.weights)

    @cached_property
    def gappy(self) -> Mask:
        """Which features have missing values."""
        return np.asarray(np.isnan(self.raw.sum(axis=0)))

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """Each scaled feature's mean and variance."""
        shares = self.weights / self.weights.sum()
        mean = shares @ self.points
        if self.is_sparse:
            return mean, shares @ self.points.power(2) - mean**2
        squares = map_blocks(
            lambda rows: shares[rows] @ (self.points[rows] - mean) ** 2,
            row_slices(*self.points.shape),
        )
        variance = np.add.reduce(squares)
        return mean, np.where(variance > 1e-20 * mean**2, variance, 0)  # or else it is rounding

    def compactness(self, labels: Ints, n_clusters: int) -> float:
        """Return the share of the scaled features' variance that lies between clusters."""
        mean, variance = self.moments
        offsets = np.nan_to_num(self.means(self.points, labels, n_clusters) - mean)
        shares = np.bincount(labels, self.weights, n_clusters) / self.weights.sum()
        return float(shares @ np.sum(offsets**2, axis=1) / max(variance.sum(), 1e-300))
