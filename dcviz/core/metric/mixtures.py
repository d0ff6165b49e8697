"""MDA2 (thesis eq. 18): p(x, c) = Σ_v π_v ψ_vc G(x; m_v), by EM.

G is a Gaussian of one variance, or for sparse rows on the sphere a von Mises-Fisher kernel.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dcviz.core.kernel.memberships import row_sums, soft_memberships, voronoi_planes, with_offsets
from dcviz.core.kernel.sample import Block, Sample
from dcviz.core.metric.densities import SoftmaxDensity
from dcviz.core.stats.geometry import GEOMETRIES
from dcviz.core.stats.marginals import cell_means
from dcviz.core.types import Floats


def gates(means: Floats, variance: float, mixing: Floats, sphere: bool = False) -> Floats:
    """Return the planes of p(v | x). On the sphere the variance is 1 / κ."""
    planes = (with_offsets(means) if sphere else voronoi_planes(means)) / variance
    planes[:, -1] += np.log(mixing + 1e-300)
    return planes


def posteriors(block: Block, density: SoftmaxDensity) -> Floats:
    """Return each component's responsibility for each row, given the row's class if it has one."""
    joint = soft_memberships(density.planes, block.x)[0] * block.spread(density.psi, 1)
    return joint / (joint.sum(axis=0) + np.float32(1e-30))


def class_shares(counts: Floats, sample: Sample, prior: float) -> Floats:
    """Return ψ, with `prior` rows of the overall mixture added to each component."""
    counts = counts + prior * sample.class_weights / sample.class_weights.sum()
    return counts / counts.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Joint:
    """A fitted mixture, with its p(c | x)."""

    density: SoftmaxDensity
    means: Floats
    variance: float
    mixing: Floats


def mda2(sample: Sample, means: Floats, psi: Floats, n_steps: int, widening: float = 1) -> Joint:
    """Take steps of EM, with the variance held at `widening` times its most likely value."""
    total, n_features, sphere = sample.weights.sum(), means.shape[1], sparse.issparse(sample.x)
    first = 1 / n_features if sphere else 0.3 * sample.mean_square / n_features + 1e-12
    variance, mixing = widening * first, np.ones(len(means))
    density = SoftmaxDensity(gates(means, variance, mixing, sphere), psi)

    def expect(block: Block) -> Floats:
        responsibility = posteriors(block, density)
        return np.hstack([block.count(responsibility), row_sums(responsibility, block.weighted_x)])

    for _ in range(n_steps):
        counts, sums = np.split(sample.total(expect, density.planes), [sample.n_classes], axis=1)
        mixing = sums[:, -1] / total
        if sphere:  # Banerjee and others' approximation of κ
            means = GEOMETRIES["sphere"].centres(sums[:, :-1])
            length = np.clip(np.vdot(means, sums[:, :-1]) / total, 1e-6, 1 - 1e-6)
            variance = widening * (1 - length**2) / (length * (n_features - length**2))
        else:
            means = cell_means(sums, means)
            unexplained = sample.mean_square - mixing @ np.sum(means**2, axis=1)
            variance = widening * max(unexplained, 1e-4 * sample.mean_square, 1e-12) / n_features
        density = SoftmaxDensity(
            gates(means, variance, mixing, sphere), class_shares(counts, sample, 0.2)
        )
    return Joint(density, means, float(variance), mixing)
