"""A table split into training and scoring rows, and what a partition of it is worth."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from dcviz.core.partition import nearest
from dcviz.core.scores import contingency, entropy, gains, mean_and_error
from dcviz.core.splits import assign_folds
from dcviz.core.types import Floats, Ints, Mask
from dcviz.data.roles import has_values
from dcviz.data.tables import Table, as_groups, as_paired, as_table, as_weights
from dcviz.data.target import Target
from dcviz.models.base import Clusterer, Estimator
from dcviz.models.training import Training, group_means

_SHOWN_ROWS = 3000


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
    """

    score: float
    error: float
    n_rows: int
    trained: float
    ceiling: float

    @property
    def found(self) -> bool:
        """Whether the score is above zero by more than chance would put it."""
        return self.score > max(2 * self.error, 0.01 * self.ceiling)


@dataclass(frozen=True)
class Study:
    """All rows of a table, encoded by what was learnt from the training rows alone.

    Unless it is `trained`, its `training` rows are not the ones that a model was fitted to.
    """

    training: Training
    scoring: Mask
    raw: Floats
    points: Floats
    classes: Ints
    weights: Floats
    groups: Ints | None
    paired: "Study | None" = None
    trained: bool = True

    @classmethod
    def prepare(
        cls,
        model: Estimator,
        X: pd.DataFrame,
        y: pd.Series,
        weights: pd.Series | None = None,
        groups: pd.Series | None = None,
    ) -> Self:
        """Set labelled rows aside, and encode."""
        table = as_table(X)
        row_weights, row_groups = as_weights(weights, table), as_groups(groups, table)
        strata = Target.fit(y, model.bins).codes(y)
        scoring = _scoring(strata, row_groups)
        if len(np.unique(strata[~scoring & (strata >= 0)])) < 2:
            scoring[:] = False  # the groups are the classes, so none can be spared
        rest = ~scoring
        training = model.prepare(
            X[rest], y[rest], row_weights[rest], None if row_groups is None else row_groups[rest]
        )
        assert training.target is not None
        classes = training.target.codes(y)
        return cls(training, scoring, *_encoded(training, table), classes, row_weights, row_groups)

    @classmethod
    def prepare_paired(
        cls,
        model: Estimator,
        X: pd.DataFrame,
        Y: pd.DataFrame,
        weights: pd.Series | None = None,
        groups: pd.Series | None = None,
    ) -> Self:
        """Do `prepare` for associative clustering. Classes come with each fit: see `under`."""
        table, other = as_table(X), as_table(Y)
        row_weights, row_groups = as_weights(weights, table), as_groups(groups, other)
        classes = np.where(has_values(Y), 0, -1)
        scoring = _scoring(classes, row_groups)
        rest = ~scoring
        training = model.prepare(
            X[rest], Y[rest], row_weights[rest], None if row_groups is None else row_groups[rest]
        )
        assert training.paired is not None

        def side(own: Training, rows: Table, paired: Study | None) -> Any:
            raw, points = _encoded(own, rows)
            return cls(own, scoring, raw, points, classes, row_weights, row_groups, paired)

        return side(training, table, side(training.paired, other, None))

    @classmethod
    def of_model(cls, model: Any, X: Any, y: Any, weights: Any) -> tuple[Self, Any]:
        """Encode rows as a fitted model does. Return those that it can place, and X for them."""
        state, name = model.result_, type(model).__name__
        paired = "y_prototypes" in state and y is not None
        sides = [Training.like(state, X, None if paired else y, weights, name)]
        classes = sides[0].classes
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
            study = cls(side, np.zeros(len(classes), bool), *rows, None, study, trained=False)
        assert study is not None
        return study, X

    def under(self, model: Clusterer) -> Self:
        """Return the study with an associative model's types for classes; any other as it is."""
        if self.paired is None:
            return self
        prototypes = model.result_["y_prototypes"].values
        classes = np.where(self.classes < 0, -1, nearest(prototypes, self.paired.points))
        names = np.array([f"type {number}" for number in range(len(prototypes))], dtype=object)
        typed = {"classes": classes[~self.scoring], "target": Target("type", "category", names)}

        def retyped(side: Any, paired: Any) -> Any:
            copy = replace(
                side, classes=classes, training=replace(side.training, **typed), paired=paired
            )
            vars(copy).update(shown=self.shown, moments=side.moments, gappy=side.gappy)
            return copy

        return retyped(self, retyped(self.paired, None))

    @cached_property
    def shown(self) -> Ints:
        """The rows that plots draw: all of them, or a few thousand, with rare classes kept in."""
        rng = np.random.default_rng(0)
        order = rng.permutation(len(self.points))
        if len(order) <= _SHOWN_ROWS:
            return order
        counts = np.bincount(self.classes + 1)[self.classes + 1]
        luck = rng.random(len(order)) * np.minimum(counts * _SHOWN_ROWS / len(order), 10)
        return rng.permutation(np.argpartition(luck, _SHOWN_ROWS)[:_SHOWN_ROWS])

    def labels(self, model: Clusterer) -> Ints:
        """Return the cluster of every row, under a model fitted to `training`."""
        if not self.trained:
            return model.assign(self.points)
        labels = np.empty(len(self.points), np.intp)
        labels[~self.scoring] = model.labels_
        labels[self.scoring] = model.assign(self.points[self.scoring])
        return labels

    def table(self, labels: Ints, n_clusters: int, rows: Mask | slice = slice(None)) -> Floats:
        """Cross-tabulate the given rows' clusters and classes, with weights."""
        shape = n_clusters, self.training.n_classes
        return contingency(labels[rows], self.classes[rows], shape, self.weights[rows])

    def evidence(self, labels: Ints, n_clusters: int) -> Evidence:
        """Score a partition of all rows on those that were set aside."""
        shape = n_clusters, self.training.n_classes
        rest, training = ~self.scoring, self.training
        table = contingency(labels[rest], training.classes, shape, training.weights)
        bits = gains(table, labels, self.classes)
        groups = None if self.groups is None else self.groups[self.scoring]
        score, error = mean_and_error(bits[self.scoring], self.weights[self.scoring], groups)
        return Evidence(
            score,
            error,
            int(np.count_nonzero(~np.isnan(bits) & self.scoring & (self.weights > 0))),
            mean_and_error(bits[rest], training.weights)[0],
            min(float(np.log2(n_clusters)), entropy(table.sum(axis=0))),
        )

    def means(self, values: Floats, labels: Ints, count: int) -> Floats:
        """Return each group's weighted mean of `values`, such as `raw` or `points`."""
        return group_means(values, labels, count, self.weights)

    @cached_property
    def gappy(self) -> Mask:
        """Which features have missing values."""
        return np.asarray(np.isnan(self.raw).any(axis=0))

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """Each scaled feature's mean and variance."""
        mean = np.average(self.points, axis=0, weights=self.weights)
        return mean, np.average((self.points - mean) ** 2, axis=0, weights=self.weights)

    def compactness(self, labels: Ints, n_clusters: int) -> float:
        """Return the share of the scaled features' variance that lies between clusters."""
        mean, variance = self.moments
        offsets = np.nan_to_num(self.means(self.points, labels, n_clusters) - mean)
        shares = np.bincount(labels, self.weights, n_clusters) / self.weights.sum()
        return float(shares @ np.sum(offsets**2, axis=1) / max(variance.sum(), 1e-300))


def _scoring(classes: Ints, groups: Ints | None) -> Mask:
    """Pick a fifth of the labelled rows (a third of a small table), but no class's only row."""
    scoring = (
        assign_folds(classes, 5 if len(classes) >= 500 else 3, np.random.default_rng(0), groups)
        == 1
    )
    if groups is None:
        scoring &= (classes >= 0) & (np.bincount(classes + 1)[classes + 1] > 1)
    return np.asarray(scoring)


def _encoded(training: Training, table: Table) -> tuple[Floats, Floats]:
    raw = training.encoder.raw(table)
    return raw, training.encoder.scaler.transform(raw)
