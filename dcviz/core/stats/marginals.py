"""Models of the features alone, which DC is traded against: K-means and a Gaussian mixture.

Costs are per row and free of units, for centred data whose total variance is that of the sample.
Prototypes are shaped (starts, clusters, features).
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from dcviz.core.kernel.memberships import row_sums, soft_memberships, voronoi_planes
from dcviz.core.kernel.sample import Block, Sample
from dcviz.core.types import Floats


class Marginal(Protocol):
    """A cost of prototypes, with its gradient and its fixed-point update."""

    def cost(self, prototypes: Floats) -> tuple[Floats, Floats]:
        """Return each start's cost, and its gradient."""

    def assign(self, prototypes: Floats) -> Floats:
        """Return each cell's sum of [x, 1], per unit of weight: the E step."""

    def update(self, shares: Floats, prototypes: Floats) -> Floats:
        """Return the best prototypes for those sums: the M step."""


def cell_means(sums: Floats, fallback: Floats) -> Floats:
    """Divide cell sums by their weights; an empty cell keeps its `fallback`."""
    filled = sums[..., -1:] > 1e-9
    return np.where(filled, sums[..., :-1] / np.where(filled, sums[..., -1:], 1), fallback)


def _distortion(prototypes: Floats, shares: Floats, mean_square: float) -> tuple[Floats, Floats]:
    """Return the mean |x - m|² and its gradient, from cell sums divided by the total weight."""
    excess = shares[..., -1:] * prototypes - shares[..., :-1]
    return mean_square + np.sum(prototypes * (excess - shares[..., :-1]), axis=(1, 2)), 2 * excess


class Quantization:
    """E_VQ / E_total: the mean squared distance to the nearest prototype, over the variance."""

    def __init__(self, sample: Sample, _prototypes: Floats | None = None) -> None:
        self._sample = sample

    def assign(self, prototypes: Floats) -> Floats:
        """Return the sums of the Voronoi cells."""
        return self._sample.cell_sums(voronoi_planes(prototypes)) / self._sample.weights.sum()

    def cost(self, prototypes: Floats) -> tuple[Floats, Floats]:
        """Return each start's cost, and its gradient."""
        total = max(self._sample.mean_square, 1e-30)
        value, gradient = _distortion(prototypes, self.assign(prototypes), total)
        return value / total, gradient / total

    def update(self, shares: Floats, prototypes: Floats) -> Floats:
        """Move each prototype to the mean of its cell."""
        return cell_means(shares, prototypes)


class Mixture:
    """Minus the log likelihood of spherical Gaussians of one variance, centred on the prototypes.

    It is taken per dimension, doubled, and shifted so that a single Gaussian costs 1. A small
    change of the variance then moves it as much as it moves `Quantization`. The mixing weights
    and the variance are fitted to the prototypes given here, and again by each `update`.
    """

    def __init__(self, sample: Sample, prototypes: Floats) -> None:
        self._sample = sample
        self._total = max(sample.mean_square, 1e-30)
        hard = sample.cell_sums(voronoi_planes(prototypes)) / sample.weights.sum()
        self._refit(prototypes, hard)
        self._refit(prototypes, self._expect(prototypes)[0])

    def _refit(self, prototypes: Floats, shares: Floats) -> None:
        distortion = _distortion(prototypes, shares, self._total)[0]
        self.variance = np.maximum(distortion, 1e-4 * self._total) / prototypes.shape[2]
        mixing = shares[..., -1] + 1e-6
        self.mixing = mixing / mixing.sum(axis=1, keepdims=True)

    def _expect(self, prototypes: Floats) -> tuple[Floats, Floats]:
        """Return the components' soft sums and the mean log normalizer, per unit of weight."""
        offsets = -np.sum(prototypes**2, axis=2, keepdims=True) / 2
        planes = np.concatenate([prototypes, offsets], axis=2) / self.variance[:, None, None]
        planes[..., -1] += np.log(self.mixing)

        def sums(block: Block) -> Floats:
            y, normalizer = soft_memberships(planes, block.x)
            return row_sums(np.concatenate([y, normalizer[:, None]], axis=1), block.weighted_x)

        shares = self._sample.total(sums, planes) / self._sample.weights.sum()
        return shares[:, :-1], shares[:, -1, -1]

    def cost(self, prototypes: Floats) -> tuple[Floats, Floats]:
        """Return each start's cost, and its gradient."""
        shares, normalizer = self._expect(prototypes)
        n_features = prototypes.shape[2]
        spread = n_features * self.variance
        value = np.log(spread / self._total) + self._total / spread - 2 * normalizer / n_features
        return value, _distortion(prototypes, shares, self._total)[1] / spread[:, None, None]

    def assign(self, prototypes: Floats) -> Floats:
        """Return the soft sums of the components."""
        return self._expect(prototypes)[0]

    def update(self, shares: Floats, prototypes: Floats) -> Floats:
        """Move the means, and refit the mixing weights and the variance."""
        means = cell_means(shares, prototypes)
        self._refit(means, shares)
        return means


MARGINALS: dict[str, Callable[[Sample, Floats], Marginal]] = {"vq": Quantization, "mog": Mixture}
