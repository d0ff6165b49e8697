"""MDA2 (thesis eq. 18): p(x, c) = Σ_v π_v ψ_vc G(x; m_v), by EM.

G is a Gaussian of one variance, or for sparse rows on the sphere a von Mises-Fisher kernel.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dcviz.core.kernel.memberships import (
    nearest,
    row_sums,
    soft_memberships,
    voronoi_planes,
    winners,
    with_offsets,
)
from dcviz.core.kernel.sample import Block, Sample
from dcviz.core.kernel.steps import SearchStep
from dcviz.core.metric.densities import SoftmaxDensity
from dcviz.core.stats.geometry import GEOMETRIES
from dcviz.core.stats.holdout import Selector, hold_out
from dcviz.core.stats.kmeans import kmeans
from dcviz.core.stats.marginals import cell_means
from dcviz.core.stats.scores import gains
from dcviz.core.stats.sparse_kmeans import cells, class_cells, spherical_kmeans
from dcviz.core.types import Floats

# The class counts for little until the kernels are this many times wider than is most likely.
WIDENINGS = {"euclidean": (1, 3, 6), "sphere": (1, 8, 64)}
# The partition changes little after this many steps of EM.
_EM_STEPS = 15
# In a start, a row's class mean weighs this many times the row, so that cells hold few classes.
_CLASS_PULL = 5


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


def fit(sample: Sample, means: Floats, psi: Floats, n_steps: int, widening: float = 1) -> Joint:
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


def _starts(sample: Sample, count: int, rng: np.random.Generator) -> list[tuple[Floats, Floats]]:
    """Return means and ψ from K-means, and from cells that each hold few classes."""
    few = sample.subsample(max(4000, 40 * count), rng).labelled()
    if sphere := sparse.issparse(few.x):
        plain = cells(spherical_kmeans(few, count, rng), few.points)
        labellings = [plain, class_cells(few, few.classes, count, rng)]
    else:
        sums = few.sums(few.classes, few.n_classes)
        class_means = (sums / np.maximum(few.class_weights, 1e-300)[:, None])[few.classes]
        joined = few.moved(np.hstack([few.points, _CLASS_PULL * class_means]))
        labellings = [
            nearest(centres, space.points)
            for space, n_starts in [(few, 1), (joined, 4)]
            for centres in kmeans(space, count, rng, n_starts=n_starts, n_steps=10)
        ]
    starts = []
    for labels in labellings:
        table = few.tabulate(labels, count)
        means = few.sums(labels, count) / (table.sum(axis=1)[:, None] + 1e-9)
        means = GEOMETRIES["sphere"].centres(means) if sphere else means
        starts.append((means, class_shares(table, few, prior=1)))
    return starts


def search(
    sample: Sample, count: int, widenings: tuple[float, ...], rng: np.random.Generator
) -> Iterator[SearchStep[Joint, float]]:
    """Choose a start and a widening on held-out rows, and go on from them on all rows."""
    sample = sample.subsample(max(40_000, 400 * count), rng)
    train, validation = hold_out(sample.subsample(max(10_000, 100 * count), rng), 4, rng)
    trials = [(start, widening) for start in _starts(train, count, rng) for widening in widenings]
    selector = Selector[tuple[Joint, float]]([validation])
    for number, (start, widening) in enumerate(trials, 1):
        joint = fit(train, *start, _EM_STEPS, widening)
        labels = winners(joint.density.planes, validation.points)
        bits = gains(train.table(joint.density.planes), labels, validation.classes)
        selector.offer((joint, widening), bits)
        yield SearchStep(*selector.best, "choosing the kernels' width", number / (len(trials) + 1))
    joint, widening = selector.best
    yield SearchStep(fit(sample, joint.means, joint.density.psi, _EM_STEPS, widening), widening)
