"""Lloyd's algorithm in any geometry, and Euclidean K-means from many starts at once.

On the small samples that starts are made from, scikit-learn's overhead per run would dominate.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.marginals import Quantization
from dcviz.core.types import Floats

# Shares of the rows that differ by less than this are the same: it is under one row in 50,000.
_SAME_SHARE = 1e-5
# k-means++ draws this many rows for each centre and keeps the best, out of so many per cluster.
_SEED_TRIALS = 3
_SEED_ROWS_PER_CLUSTER = 40


def lloyd_steps(
    assign: Callable[[Floats], Any],
    update: Callable[[Any, Floats], Floats],
    centres: Floats,
    n_steps: int,
    tolerance: float = 0,
) -> Iterator[Floats]:
    """Assign the rows and update the centres in turn. Yield the centres, the given ones first.

    An assignment is each row's label, or each cell's sums. The steps end when no more than the
    share `tolerance` of it changes.
    """
    yield centres
    before = None
    for _ in range(n_steps):
        assignment = assign(centres)
        if before is not None and np.mean(abs(assignment - before) > _SAME_SHARE) <= tolerance:
            return
        centres, before = update(assignment, centres), assignment
        yield centres


def last(steps: Iterator[Floats]) -> Floats:
    """Run `lloyd_steps` to the end."""
    return deque(steps, maxlen=1)[0]


def lloyd(sample: Sample, prototypes: Floats, n_steps: int) -> Floats:
    """Take up to `n_steps` steps of Euclidean K-means from each start."""
    quantization = Quantization(sample)
    return last(lloyd_steps(quantization.assign, quantization.update, prototypes, n_steps))


def seed(sample: Sample, n_starts: int, n_clusters: int, rng: np.random.Generator) -> Floats:
    """Pick rows by greedy k-means++: (starts, clusters, features)."""
    points = sample.points
    squares = np.einsum("ij,ij->i", points, points)
    weights = sample.weights.astype(np.float32)
    distances = np.full((n_starts, len(points)), 4 * squares.max() + 1e-30, np.float32)
    each = np.arange(n_starts)
    picks = np.empty((n_starts, n_clusters), np.intp)
    for cluster in range(n_clusters):
        cumulative = np.cumsum(distances * weights, axis=1)
        draws = rng.random((n_starts, _SEED_TRIALS, 1), np.float32) * cumulative[:, None, -1:]
        trials = np.count_nonzero(cumulative[:, None] < draws, axis=2)
        closer = squares + squares[trials][..., None] - 2 * points[trials] @ points.T
        closer = np.minimum(np.abs(closer), distances[:, None])
        best = np.argmin(closer @ weights, axis=1)
        picks[:, cluster], distances = trials[each, best], closer[each, best]
    return points[picks].astype(np.float64)


def kmeans(
    sample: Sample, n_clusters: int, rng: np.random.Generator, *, n_starts: int = 1, n_steps: int
) -> Floats:
    """Run K-means from several seeds, and return all the results: (starts, clusters, features)."""
    few = sample.subsample(_SEED_ROWS_PER_CLUSTER * n_clusters, rng)
    return lloyd(sample, seed(few, n_starts, n_clusters, rng), n_steps)


def best_kmeans(
    sample: Sample, n_clusters: int, rng: np.random.Generator, n_starts: int = 10
) -> Floats:
    """Return the best of several runs on few rows, taken on to convergence on more."""
    few = sample.subsample(max(4000, 30 * n_clusters), rng)
    starts = kmeans(few, n_clusters, rng, n_starts=n_starts, n_steps=20)
    best = starts[[Quantization(few).cost(starts)[0].argmin()]]
    return np.asarray(lloyd(sample.subsample(50_000, rng), best, n_steps=40)[0])
