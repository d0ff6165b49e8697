"""A table split into training and scoring rows, and what a partition of it is worth."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import stdtrit
from sklearn.preprocessing import normalize

from dcviz.core.kernel.blocks import map_blocks, row_slices
from dcviz.core.kernel.memberships import nearest
from dcviz.core.stats.scores import contingency, entropy, gains, mean_and_error
from dcviz.core.types import Floats, Ints, Labels, Mask
from dcviz.data.table import as_table
from dcviz.data.target import Target, main_classes
from dcviz.data.validation import as_groups, as_paired
from dcviz.models.clusterer import Clusterer
from dcviz.models.training import Training, group_means, wrapped

_SHOWN_ROWS = 3000
_PREVIEW_ROWS = 10_000


@dataclass(frozen=True)
class Evidence:
    """How much a partition says about the target, in bits per row.

    Attributes
    ----------
    score, error
        The information gain on the `n_rows` scoring rows, and its standard error.
    trained
        The same on the training rows, which flatters.
    ceiling
        The most that so many clusters could say: the lesser of log2 K and the target's entropy.
    related
        Whether the score is clearly above that of shuffled labels. With pure clusters, a few
        costly misses make the error large even though this is beyond doubt.
    """

    score: float
    error: float
    n_rows: int
    trained: float
    ceiling: float
    related: bool

    @property
    def found(self) -> bool:
        """Whether the score is above zero by more than chance would put it."""
        return self.score > max(0 if self.related else 2 * self.error, 0.01 * self.ceiling)


@dataclass(frozen=True)
class Study:
    """All rows of a table, encoded by what was learnt from the training rows alone.

    Unless it is `trained`, its `training` rows are not the ones that a model was fitted to.
    """

    training: Training
    scoring: Mask
    raw: Any
    points: Any
    targets: Labels
    weights: Floats
    groups: Ints | None
    paired: "Study | None" = None
    trained: bool = True

    @cached_property
    def classes(self) -> Ints:
        """Each row's class, or the main one of several; -1 where there is no label."""
        return main_classes(self.targets)

    @classmethod
    def of_model(
        cls, model: Any, X: Any, y: Any, weights: Any, groups: Any = None
    ) -> tuple[Self, Any]:
        """Encode rows as a fitted model does. Return those that it can place, and X for them."""
        state, name = model.result_, type(model).__name__
        paired = "y_prototypes" in state and y is not None
        sides = [Training.like(state, X, None if paired else y, weights, name)]
        classes = sides[0].targets
        if groups is not None:
            sides[0] = replace(sides[0], groups=as_groups(groups, wrapped(X, y, model.geometry)))
        if paired:
            table = as_table(X, y, sides[0].encoder.column_dim)
            other = as_paired(y, table, state.attrs["y_column_dim"])
            sides.append(Training.like(model.y_side_, other, None, sides[0].weights, name))
            classes = np.where(sides[1].encoder.blank(sides[1].raw), -1, 0)
        if sides[0].blank is not None and sides[0].blank.any():
            kept = np.flatnonzero(~sides[0].blank)
            sides, classes = [side.take(kept) for side in sides], classes[kept]
            X = X.iloc[kept] if hasattr(X, "iloc") else None
        study = None
        for side in reversed(sides):
            rows = side.raw, side.points, classes, side.weights
            study = cls(
                side, np.zeros(len(side.weights), bool), *rows, side.groups, study, trained=False
            )
        assert study is not None
        return study, X

    def under(self, model: Clusterer) -> Self:
        """Return the study with an associative model's types for classes; any other as it is."""
        if self.paired is None:
            return self
        prototypes = model.result_["y_prototypes"].values
        classes = np.where(self.classes < 0, -1, nearest(prototypes, self.paired.points))
        names = np.array([f"type {number}" for number in range(len(prototypes))], dtype=object)
        typed = {"target": Target("type", "category", names)}

        def retyped(side: Any, paired: Any) -> Any:
            copy = replace(
                side, targets=classes, training=replace(side.training, **typed), paired=paired
            )
            vars(copy).update(shown=self.shown, moments=side.moments, gappy=side.gappy)
            return copy

        return retyped(self, retyped(self.paired, None))

    @cached_property
    def shown(self) -> Ints:
        """The rows that plots draw: all of them, or a few thousand, with rare classes kept in."""
        rng = np.random.default_rng(0)
        if (count := len(self.weights)) <= _SHOWN_ROWS:
            return rng.permutation(count)
        counts = np.bincount(self.classes + 1)[self.classes + 1]
        luck = rng.random(count) * np.minimum(counts * _SHOWN_ROWS / count, 10)
        return rng.permutation(np.argpartition(luck, _SHOWN_ROWS)[:_SHOWN_ROWS])

    def as_training(self, rows: Ints) -> Training:
        """Return some of the rows, ready to train on."""
        parts = {
            name: getattr(self, name)[rows] for name in ("raw", "points", "targets", "weights")
        }
        groups, paired = (
            None if self.groups is None else self.groups[rows],
            None if self.paired is None else self.paired.as_training(rows),
        )
        return Training(
            self.training.encoder,
            self.training.target,
            groups=groups,
            paired=paired,
            treatments=self.training.treatments,
            **parts,
        )

    def preview(self) -> tuple[Self, Ints]:
        """Return a study of a sample of the rows, with the drawn ones, and their positions."""
        count = len(self.weights)
        rows = np.union1d(
            np.random.default_rng(0).choice(count, _PREVIEW_ROWS, replace=False), self.shown
        )

        def part(side: Any, paired: Any) -> Any:
            by_row = ("scoring", "raw", "points", "targets", "weights", "groups")
            kept = {name: own[rows] for name in by_row if (own := getattr(side, name)) is not None}
            copy = replace(side, **kept, paired=paired, trained=False)
            vars(copy)["shown"] = np.searchsorted(rows, self.shown)
            return copy

        return part(self, self.paired and part(self.paired, None)), rows

    def labels(self, model: Clusterer) -> Ints:
        """Return the cluster of every row, under a model fitted to `training`."""
        if self.trained and model.result_.sizes["row"] == len(self.weights):
            return model.labels_ if model.labels_.min() >= 0 else model.assign(self.points)
        if not self.trained or model.result_.sizes["row"] != np.count_nonzero(~self.scoring):
            return model.assign(self.points)
        labels = np.empty(len(self.weights), np.intp)
        labels[~self.scoring] = model.labels_
        labels[self.scoring] = model.assign(self.points[self.scoring])
        return labels

    def table(self, labels: Ints, n_clusters: int, rows: Mask | slice = slice(None)) -> Floats:
        """Cross-tabulate the given rows' clusters and classes, with weights."""
        shape = n_clusters, self.training.n_classes
        return contingency(labels[rows], self.targets[rows], shape, self.weights[rows])

    def evidence(self, labels: Ints, n_clusters: int) -> Evidence:
        """Score a partition of all rows on those that were set aside."""
        shape = n_clusters, self.training.n_classes
        weights = self.weights * ~self.scoring
        table = contingency(
            labels, self.targets, shape, weights * (np.count_nonzero(weights) / weights.sum())
        )
        bits = gains(table, labels[self.scoring], self.targets[self.scoring])
        groups = None if self.groups is None else self.groups[self.scoring]
        score, error = mean_and_error(bits, self.weights[self.scoring], groups)
        shares = self.table(labels, n_clusters, self.scoring).sum(axis=0)
        lookup = np.nan_to_num(gains(table, *np.indices(shape)))
        by_chance = (lookup @ shares / max(shares @ table.any(axis=0), 1e-300))[
            labels[self.scoring]
        ]
        lead, doubt = mean_and_error(bits - by_chance, self.weights[self.scoring], groups)
        draws = len(by_chance) if groups is None else len(np.unique(groups))
        return Evidence(
            score,
            error,
            int(np.count_nonzero(~np.isnan(bits) & (self.weights[self.scoring] > 0))),
            float(np.vdot(lookup, table) / table.sum()),
            min(float(np.log2(n_clusters)), entropy(table.sum(axis=0))),
            bool(draws > 1 and lead > max(3.5, stdtrit(draws - 1, 0.975)) * doubt),
        )

    def sketch(self, labels: Ints, count: int) -> Self:
        """Return documents as dense rows: their likeness to the mean of each group's documents."""
        rows = self.points
        if self.training.encoder.scaler.geometry == "simplex":
            rows = rows.sqrt() * np.log(
                len(labels) / (1 + np.bincount(rows.indices, minlength=rows.shape[1]))
            )
        means = normalize(np.nan_to_num(self.means(rows, labels, count)))
        sketched = replace(self, points=normalize(rows @ means.T))
        vars(sketched)["shown"] = self.shown
        return sketched

    def means(self, values: Floats, labels: Ints, count: int) -> Floats:
        """Return each group's weighted mean of `values`, such as `raw` or `points`."""
        return group_means(values, labels, count, self.weights)

    @cached_property
    def gappy(self) -> Mask:
        """Which features have missing values."""
        return np.asarray(np.isnan(self.raw.sum(axis=0)))

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """Each scaled feature's mean and variance."""
        shares = self.weights / self.weights.sum()
        mean = shares @ self.points
        if not isinstance(self.points, np.ndarray):
            return mean, shares @ self.points.power(2) - mean**2
        squares = map_blocks(
            lambda rows: shares[rows] @ (self.points[rows] - mean) ** 2,
            row_slices(*self.points.shape),
        )
        variance = np.add.reduce(squares)
        return mean, np.where(variance > 1e-20 * mean**2, variance, 0)  # else it is rounding

    def compactness(self, labels: Ints, n_clusters: int) -> float:
        """Return the share of the scaled features' variance that lies between clusters."""
        mean, variance = self.moments
        offsets = np.nan_to_num(self.means(self.points, labels, n_clusters) - mean)
        shares = np.bincount(labels, self.weights, n_clusters) / self.weights.sum()
        return float(shares @ np.sum(offsets**2, axis=1) / max(variance.sum(), 1e-300))
