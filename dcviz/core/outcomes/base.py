"""What a kind of target must supply for DC to optimise, validate and report it.

An outcome turns each row's target into sufficient statistics, so that a cluster is the sum of
its rows. A *table* holds those sums, shaped ``(..., clusters, statistics)``.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from dcviz.core.types import Floats, Ints


class Outcome(ABC):
    """A model of the target within a cluster, with its parameters integrated out."""

    # The statistics that add up to 1 for each row with a target.
    counting = slice(0, 1)

    @abstractmethod
    def statistics(self, targets: Any) -> Any:
        """Return each row's statistics, all zero where it has no target: (rows, statistics)."""

    @abstractmethod
    def log_likelihood(self, table: Floats) -> Floats:
        """Return each cluster's log marginal likelihood, up to a constant: (..., clusters)."""

    @abstractmethod
    def slope(self, table: Floats) -> Floats:
        """Return the derivative of `log_likelihood` by each entry of the table."""

    @abstractmethod
    def gains(self, table: Floats, clusters: Ints, statistics: Any) -> Floats:
        """Return log2 p(target | cluster) - log2 p(target) for new rows; NaN if it is unknown."""

    @abstractmethod
    def information(self, totals: Floats) -> float:
        """Return the bits per row that there are to find, given the sum over all rows."""

    def ceiling(self, totals: Floats, n_clusters: int) -> float:
        """Return the most bits per row that so many clusters could gain."""
        return min(self.information(totals), float(np.log2(n_clusters)))

    def sizes(self, table: Floats) -> Floats:
        """Return the rows in each cluster, with those that the prior is worth."""
        return np.asarray(table[..., self.counting].sum(axis=-1) + 1)
