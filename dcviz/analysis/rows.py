"""A user's X and y, checked once, and the studies that setting some of them aside gives."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from dcviz.analysis.study import Study
from dcviz.core.stats.splits import assign_folds
from dcviz.core.types import Floats, Ints, Mask
from dcviz.data.schema.roles import has_values
from dcviz.data.table import Table
from dcviz.data.target import Target
from dcviz.data.validation import as_groups, as_labels, as_paired, as_weights
from dcviz.models.associative import AssociativeClustering
from dcviz.models.base import Estimator
from dcviz.models.training import Training, wrapped


@dataclass(frozen=True)
class Rows:
    """X with its target or paired table `y`. `strata` are what every split keeps in proportion."""

    table: Table
    y: pd.Series | Table
    weights: Floats
    groups: Ints | None
    strata: Ints

    @classmethod
    def of(cls, model: Estimator, X: Any, y: Any, weights: Any = None, groups: Any = None) -> Self:
        """Take the input as `model` does."""
        if y is None:
            raise ValueError("y is None. Pass the variable that you care about.")
        table = wrapped(X, y, model.geometry)
        if isinstance(model, AssociativeClustering):
            other = as_paired(y, table)
            # Copies of a row are told by Y, since different rows often share a location.
            row_groups = as_groups(groups, other if groups is None else table)
            return cls(
                table,
                other,
                as_weights(weights, table),
                row_groups,
                np.where(has_values(other.frame), 0, -1),
            )
        column = as_labels(y, table)
        strata = Target.fit(column, model.bins, model.missing).codes(column)
        return cls(table, column, as_weights(weights, table), as_groups(groups, table), strata)

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Mask | Ints) -> Self:
        """Keep the given rows."""
        y = self.y.take(rows) if isinstance(self.y, Table) else self.y.iloc[rows]
        groups = None if self.groups is None else self.groups[rows]
        return type(self)(self.table.take(rows), y, self.weights[rows], groups, self.strata[rows])

    def at_most(self, count: int) -> Self:
        """Of more rows than `count`, keep a random sample of those with a label and a weight."""
        if len(self) <= count:
            return self
        usable = np.flatnonzero((self.strata >= 0) & (self.weights > 0))
        return self.take(np.sort(np.random.default_rng(0).permutation(usable)[:count]))

    def prepared(self, model: Estimator) -> Training:
        """Encode all of the rows for training."""
        return model.prepare(self.table, self.y, self.weights, self.groups)

    def scoring(self) -> Mask:
        """Pick a fifth of the labelled rows (a third of a small table), but no class's only row."""
        strata, n_folds = self.strata, 5 if len(self) >= 500 else 3
        scoring = assign_folds(strata, n_folds, np.random.default_rng(0), self.groups) == 1
        if self.groups is None:
            scoring &= (strata >= 0) & (np.bincount(strata + 1)[strata + 1] > 1)
        left = np.count_nonzero(np.bincount(strata[~scoring] + 1)[1:])
        # If the groups are the classes, none can be spared.
        return np.asarray(scoring & (left > 1 or isinstance(self.y, Table)))

    def study(self, model: Estimator, scoring: Mask | None = None) -> Study:
        """Encode all rows by what the others than `scoring` tell."""
        aside = self.scoring() if scoring is None else scoring
        if model.samples(self.table):  # rows of no weight have no say, and need not be copied out
            training = replace(self, weights=self.weights * ~aside).prepared(model)
        else:
            training = self.take(~aside).prepared(model)

        def side(own: Training, table: Table, targets: Any, paired: Study | None) -> Study:
            raw = own.encoder.raw(table)
            points = own.encoder.scaler.transform(raw)
            return Study(own, aside, raw, points, targets, self.weights, self.groups, paired)

        if isinstance(self.y, Table):
            assert training.paired is not None
            return side(
                training, self.table, self.strata, side(training.paired, self.y, self.strata, None)
            )
        assert training.target is not None
        return side(training, self.table, training.target.labels(self.y), None)

    def folds(self, count: int, seed: Any) -> list[Mask]:
        """Return the test rows of each fold; fewer than `count` if the groups or rows are few."""
        if not (isinstance(count, int | np.integer) and 2 <= count <= 100):
            raise ValueError(f"n_folds must be a whole number from 2 to 100, not {count!r}.")
        fold = assign_folds(self.strata, count, np.random.default_rng(seed), self.groups)
        usable = (self.strata >= 0) & (self.weights > 0)
        masks = [fold == number for number in np.unique(fold[usable])]
        if len(masks) < 2:
            raise ValueError("Cross-validation needs at least two groups with labelled rows.")
        return masks
