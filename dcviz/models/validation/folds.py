"""One fit's training table beside the rows that it never saw, for each kind of outcome."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dcviz.core.outcomes.quantity import Quantity
from dcviz.core.stats import scores
from dcviz.core.types import Floats, Ints
from dcviz.data.quantities import Response


@dataclass(frozen=True)
class Fold:
    """A fold of classes.

    Attributes
    ----------
    table : (clusters, classes)
    clusters, weights, draws : (rows,)
        Rows with one number in `draws` depend on each other, and count as one draw.
    shares : (rows, classes)
        Each row's class as a 1, or its shares of several. All are classes that `table` has.
    """

    table: Floats
    clusters: Ints
    shares: Floats
    weights: Floats
    draws: Ints

    def lifts(self) -> tuple[Floats, Floats]:
        """Return what each row would gain by each answer, as a ratio, and its own answers.

        A permutation test shuffles the answers. Here they are the classes, and the ratio is
        p(c | cluster) / p(c).
        """
        overall = self.table.sum(axis=0) / self.table.sum()
        lifts = scores.class_probabilities(self.table) / np.where(overall > 0, overall, np.inf)
        return np.where(overall > 0, lifts, 1)[self.clusters], self.shares

    @property
    def n_trained(self) -> float:
        """The weight of the training rows."""
        return float(self.table.sum())

    @property
    def trained(self) -> float:
        """The mean gain of the very rows that the table counts."""
        return scores.trained_score(self.table)

    @property
    def ceiling(self) -> float:
        """The most bits per row that a table of this many clusters could hold."""
        return min(float(np.log2(len(self.table))), scores.entropy(self.table.sum(axis=0)))

    def grouped(self, groups: Ints) -> Self:
        """Return the fold of these groups of its clusters."""
        table = (groups == np.arange(groups.max() + 1)[:, None]) @ self.table
        return replace(self, table=table, clusters=groups[self.clusters])

    def score(self) -> float:
        """Return the held-out rows' mean gain, with no further shrinking."""
        lifts, answers = self.lifts()
        bits = np.sum(np.log2(lifts) * answers, axis=1)
        return scores.mean_and_error(bits, self.weights)[0]


@dataclass(frozen=True)
class QuantityFold(Fold):
    """A fold of amounts, counts or survival. The `table` has statistics, and `shares` are of bins.

    Attributes
    ----------
    values, statistics
        Those of the held-out rows.
    means
        The training rows' (clusters, parts) means in the user's units, and then those of all.
    """

    response: Response
    values: Floats
    statistics: Floats
    means: Floats | None = None
    trained_score: float = np.nan

    @property
    def outcome(self) -> Quantity:
        """The model of the target within a cluster."""
        return self.response.model

    def lifts(self) -> tuple[Floats, Floats]:
        """Here the answers are the clusters, and the ratio is p(target | cluster) / p(target)."""
        lifts = np.exp(np.maximum(self.outcome.log_lifts(self.table, self.statistics), -30))
        return lifts, self.clusters[:, None] == np.arange(len(self.table))

    @property
    def n_trained(self) -> float:
        """The weight of the training rows."""
        return float(self.table[:, 0].sum())

    @property
    def trained(self) -> float:
        """The mean gain of the training rows."""
        return self.trained_score

    @property
    def ceiling(self) -> float:
        """The most bits per row that this many clusters could tell."""
        return self.outcome.ceiling(self.table.sum(axis=0), len(self.table))

    def calibration(self) -> tuple[Floats, Floats]:
        """Return each row's terms in the regression of its target on its cluster's mean.

        The slope is the ratio of their sums.
        """
        overall, excess, reliability = self.outcome.reliabilities(self.table)
        expected = (reliability * excess)[self.clusters]
        totals, exposures = self.outcome.parts(self.statistics)
        products = expected * (totals - exposures * overall)
        return products.sum(axis=1), np.sum(exposures * expected**2, axis=1)

    def predictions(self, slope: float) -> tuple[Floats, Floats]:
        """Return the clusters' means as new rows will have them, and the overall ones."""
        assert self.means is not None
        overall = self.means[-1]
        kept = slope * self.outcome.reliability(self.table)[:, None]
        return overall + kept * (self.means[:-1] - overall), overall
