"""What amounts, counts and survival share: a cluster's parameters are totals over exposures.

An amount is a total over one row, a count is one over its exposure, and survival has the events of
each interval of time over the time at risk in it. These are the outcome's *parts*.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy.special import logsumexp

from dcviz.core.kernel.blocks import map_blocks, row_slices
from dcviz.core.outcomes.base import Outcome
from dcviz.core.stats import regression
from dcviz.core.types import Floats, Ints

TINY = 1e-12


def ratio(totals: Floats, exposures: Floats) -> Floats:
    """Divide, with 0 where there is no exposure."""
    return np.asarray(totals / np.where(exposures > 0, exposures, np.inf))


@dataclass(frozen=True, kw_only=True)
class Quantity(Outcome):
    """An outcome whose first statistic counts the rows.

    Attributes
    ----------
    prior
        How many rows of amounts, or events, the prior on a cluster's means is worth.
    dispersion
        The variance within a cluster, over what it would be for a standard normal or for Poisson.
        Only the search uses it: the gains take theirs from the table.
    """

    prior: float = 1.0
    dispersion: float = 1.0

    # Whether features multiply the mean, rather than add to it.
    is_rate: ClassVar[bool]
    # Whether the dispersion is free, or is 1 by the nature of the outcome.
    is_dispersed: ClassVar[bool] = True

    @abstractmethod
    def parts(self, table: Floats) -> tuple[Floats, Floats]:
        """Return the totals and their exposures, of a table or of rows: (..., parts) each."""

    @abstractmethod
    def variances(self, table: Floats) -> Floats:
        """Return each part's variance within clusters, per unit of exposure."""

    @abstractmethod
    def log_densities(self, table: Floats, statistics: Floats) -> Floats:
        """Return log p(target | cluster), up to a constant for each row: (rows, clusters)."""

    def regressands(self, statistics: Floats) -> tuple[Floats, Floats]:
        """Return what a regression predicts: totals (rows, columns), and exposures (rows,)."""
        totals, exposures = self.parts(statistics)
        return totals, exposures[:, 0]

    def regression(
        self, x: Floats, statistics: Floats, weights: Floats, n_updates: int
    ) -> regression.Regression:
        """Regress the outcome on `standardized` rows."""
        return regression.fit(
            x,
            *self.regressands(statistics),
            weights,
            is_rate=self.is_rate,
            dispersed=self.is_dispersed,
            n_updates=n_updates,
        )

    def with_dispersion(self, measured: float) -> Self:
        """Return the outcome for a search, given the dispersion that a regression leaves."""
        return replace(self, dispersion=max(measured, 1.0))

    def reliabilities(self, table: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the overall means, each cluster's excess, and the share of it that is not noise.

        The variance between clusters is estimated by moments (DerSimonian and Laird, 1986).
        """
        totals, exposures = self.parts(table)
        whole, variances = exposures.sum(axis=0), self.variances(table)
        overall = ratio(totals.sum(axis=0), whole)
        excess = ratio(totals - exposures * overall, exposures)
        by_chance = (np.count_nonzero(exposures, axis=0) - 1) * variances
        surplus = np.maximum(np.sum(exposures * excess**2, axis=0) - by_chance, 0)
        between = ratio(surplus, whole - ratio(np.sum(exposures**2, axis=0), whole))
        return overall, excess, ratio(between * exposures, between * exposures + variances)

    def reliability(self, table: Floats) -> Floats:
        """Return one such share for each cluster, of all its parts together."""
        _, excess, reliability = self.reliabilities(table)
        squares = self.parts(table)[1] * excess**2
        return ratio(np.sum(reliability * squares, axis=1), np.sum(squares, axis=1))

    def means(self, table: Floats) -> Floats:
        """Return each cluster's means, shrunk toward the overall ones: (clusters, parts)."""
        overall, excess, reliability = self.reliabilities(table)
        return overall + reliability * excess

    def log_lifts(self, table: Floats, statistics: Floats) -> Floats:
        """Return log p(target | cluster) - log p(target), in nats: (rows, clusters).

        p(target) is the mixture of the clusters' densities. So however wrong their shape, the mean
        on new rows is a lower bound on the mutual information (Barber and Agakov, 2003).
        """
        densities = self.log_densities(table, np.asarray(statistics, float))
        shares = (table[:, 0] + TINY) / (table[:, 0] + TINY).sum()
        return np.asarray(densities - logsumexp(densities, axis=1, b=shares, keepdims=True))

    def gains(self, table: Floats, clusters: Ints, statistics: Floats) -> Floats:
        """Return the `log_lifts` of each row's own cluster, in bits."""

        def own(rows: slice) -> Floats:
            lifts = self.log_lifts(table, statistics[rows])
            return lifts[np.arange(len(lifts)), clusters[rows]]

        nats = np.concatenate(
            [np.empty(0), *map_blocks(own, row_slices(len(clusters), len(table)))]
        )
        return np.where((statistics[:, 0] > 0) & (clusters >= 0), nats / np.log(2), np.nan)

    def ceiling(self, totals: Floats, n_clusters: int) -> float:
        """Return log2 K, since a quantity holds any number of bits."""
        return float(np.log2(n_clusters))
