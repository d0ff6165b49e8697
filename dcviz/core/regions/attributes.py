"""A table of scaled attributes as an outcome: regions then maximize its R²."""

from dataclasses import dataclass

import numpy as np

from dcviz.core.outcomes.base import Outcome
from dcviz.core.types import Floats, Ints

_TINY = 1e-12


@dataclass(frozen=True)
class Attributes(Outcome):
    """y ~ N(μ_k, I) in cluster k, with μ_k ~ N(0, I / `prior`).

    This is `Amounts` for columns that are on one scale already. A row's statistics are 1, |y|² and
    y, which is half as many, and a table may have hundreds of columns.
    """

    prior: float = 1.0

    def statistics(self, targets: Floats) -> Floats:
        """Return 1, |y|² and y of (rows, columns) values."""
        squares = np.einsum("ij,ij->i", targets, targets)
        return np.column_stack([np.ones(len(targets)), squares, targets])

    def log_likelihood(self, table: Floats) -> Floats:
        """Return (|Σy|² / (n + n⁰) - Σ|y|² - d log(1 + n / n⁰)) / 2, for d columns."""
        sizes, squares, sums = table[..., 0], table[..., 1], table[..., 2:]
        explained = np.einsum("...i,...i->...", sums, sums) / (sizes + self.prior)
        return np.asarray((explained - squares - sums.shape[-1] * np.log1p(sizes / self.prior)) / 2)

    def slope(self, table: Floats) -> Floats:
        """Return the derivatives by n, Σ|y|² and Σy."""
        sizes = table[..., :1] + self.prior
        means = table[..., 2:] / sizes
        by_size = -(np.sum(means**2, axis=-1, keepdims=True) + means.shape[-1] / sizes) / 2
        return np.concatenate([by_size, np.full(sizes.shape, -0.5), means], axis=-1)

    def gains(self, table: Floats, clusters: Ints, statistics: Floats) -> Floats:
        """Return by how much a row's squared error falls with its cluster's mean, over 2 log 2."""
        y, whole = statistics[:, 2:], table.sum(axis=0)
        means = table[:, 2:] / (table[:, :1] + self.prior)
        fall = (y - whole[2:] / (whole[0] + self.prior)) ** 2 - (y - means[clusters]) ** 2
        return np.where(clusters >= 0, fall.sum(axis=1) / (2 * np.log(2)), np.nan)

    def information(self, totals: Floats) -> float:
        """Return half the total variance, in bits."""
        means = totals[2:] / totals[0]
        return float((totals[1] / totals[0] - means @ means) / (2 * np.log(2)))

    def explained(self, table: Floats, clusters: Ints, values: Floats, weights: Floats) -> float:
        """Return the R² with which a table's means predict the `values` of some rows."""
        whole = table.sum(axis=0)
        overall = whole[2:] / whole[0]
        means = (table[:, 2:] + _TINY * overall) / (table[:, :1] + _TINY)
        errors, spread = (np.sum((values - own) ** 2, axis=1) for own in (means[clusters], overall))
        return float(1 - weights @ errors / max(weights @ spread, _TINY))
