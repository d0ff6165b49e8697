"""K-means for starts: many small runs at once, where scikit-learn's overhead per run dominates."""

import numpy as np

from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.marginals import Quantization
from dcviz.core.types import Floats


def seed(sample: Sample, rivals: int, n_clusters: int, rng: np.random.Generator) -> Floats:
    """Pick rows by greedy k-means++: (rivals, clusters, features)."""
    points = sample.points
    squares = np.einsum("ij,ij->i", points, points)
    weights = sample.weights.astype(np.float32)
    distances = np.full((rivals, len(points)), 4 * squares.max() + 1e-30, np.float32)
    each = np.arange(rivals)
    picks = np.empty((rivals, n_clusters), np.intp)
    for cluster in range(n_clusters):
        cumulative = np.cumsum(distances * weights, axis=1)
        draws = rng.random((rivals, 3, 1), np.float32) * cumulative[:, None, -1:]
        trials = np.count_nonzero(cumulative[:, None] < draws, axis=2)
        closer = squares + squares[trials][..., None] - 2 * points[trials] @ points.T
        closer = np.minimum(np.abs(closer), distances[:, None])
        best = np.argmin(closer @ weights, axis=1)
        picks[:, cluster], distances = trials[each, best], closer[each, best]
    return points[picks].astype(np.float64)


def lloyd(sample: Sample, prototypes: Floats, n_steps: int) -> Floats:
    """Take up to `n_steps` steps of Lloyd's algorithm."""
    quantization = Quantization(sample)
    for _ in range(n_steps):
        before, prototypes = prototypes, quantization.improve(prototypes)
        if np.array_equal(before, prototypes):
            break
    return prototypes


def kmeans(
    sample: Sample, rivals: int, n_clusters: int, rng: np.random.Generator, n_steps: int
) -> Floats:
    """Run K-means from `rivals` different seeds, and return all the results."""
    return lloyd(
        sample, seed(sample.thinned(40 * n_clusters, rng), rivals, n_clusters, rng), n_steps
    )


def best_kmeans(
    sample: Sample, n_clusters: int, rng: np.random.Generator, n_starts: int = 10
) -> Floats:
    """Return the best of several runs, taken on to convergence: (clusters, features)."""
    few = sample.thinned(max(4000, 30 * n_clusters), rng)
    rivals = kmeans(few, n_starts, n_clusters, rng, 20)
    best = rivals[[Quantization(few).cost(rivals)[0].argmin()]]
    return np.asarray(lloyd(sample.thinned(50_000, rng), best, 40)[0])
