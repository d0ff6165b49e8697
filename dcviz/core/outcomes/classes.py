"""Classes under a Dirichlet prior: the outcome of the papers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import digamma, gammaln

from dcviz.core.outcomes.base import Outcome
from dcviz.core.stats import scores
from dcviz.core.types import Floats, Ints, Labels


@dataclass(frozen=True)
class Classes(Outcome):
    """A row's statistics are a 1 in its class, or its shares, so the table is of counts n_kc.

    `prior` is the Dirichlet prior's count n⁰ in each entry of the table.
    """

    prior: float = 1.0
    counting = slice(None)

    def statistics(self, targets: Labels) -> Any:
        """Return each row's shares of the classes, as a sparse array."""
        if sparse.issparse(targets):
            return targets
        rows = np.flatnonzero(targets >= 0)
        shape = len(targets), targets.max() + 1
        return sparse.csr_array((np.ones(len(rows)), (rows, targets[rows])), shape)

    def log_likelihood(self, table: Floats) -> Floats:
        """Return Σ_c log Γ(n_kc + n⁰) - log Γ(n_k + C n⁰)."""
        return np.asarray(gammaln(table + self.prior).sum(axis=-1) - gammaln(self.sizes(table)))

    def slope(self, table: Floats) -> Floats:
        """Return ψ(n_kc + n⁰) - ψ(n_k + C n⁰), with ψ the digamma function."""
        return np.asarray(digamma(table + self.prior) - digamma(self.sizes(table))[..., None])

    def gains(self, table: Floats, clusters: Ints, statistics: Labels) -> Floats:
        """Return log2 p(c | cluster) - log2 p(c). A class's number may stand for its 1."""
        return scores.gains(table, clusters, statistics)

    def information(self, totals: Floats) -> float:
        """Return the entropy H(c)."""
        return scores.entropy(totals)

    def sizes(self, table: Floats) -> Floats:
        """Return n_k + C n⁰."""
        return np.asarray(table.sum(axis=-1) + table.shape[-1] * self.prior)
