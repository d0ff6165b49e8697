"""Pairs of axes on which to look at rows. Each function returns (2, features) directions."""

import numpy as np
from scipy.special import erf
from sklearn.utils.extmath import randomized_svd

from dcviz.core.kernel.sample import Sample
from dcviz.core.stats import logistic
from dcviz.core.stats.whitening import Scatter
from dcviz.core.types import Floats, Ints

# Enough for each feature's prior width to settle.
_PRIOR_UPDATES = 4


def principal_axes(centred: Floats) -> Floats:
    """Return the directions of greatest variance."""
    return _two(randomized_svd(centred, min(2, *centred.shape), random_state=0)[2])


def separating_axes(centred: Floats, labels: Ints) -> Floats:
    """Return discriminant axes, with pairs of groups that are far apart anyway counting less.

    The weights are those of the approximate pairwise accuracy criterion. Where the groups lie
    along one line, the second axis is the one that varies most across it.
    """
    known = labels >= 0
    present, codes = np.unique(labels[known], return_inverse=True)
    if len(present) < 2:
        return principal_axes(centred)
    scatter = Scatter(Sample.of(centred[known], codes, len(present)))
    whitener = scatter.whitener(0.1 + 0.9 * min(1, 2 * centred.shape[1] / len(centred)))
    roots = np.sqrt(np.bincount(codes) / len(codes))
    means = whitener.whiten(scatter.between / roots[:, None])
    squares = np.sum(means**2, axis=1)
    gaps = np.sqrt(np.maximum(squares + squares[:, None] - 2 * means @ means.T, 1e-6))
    affinity = np.outer(roots, roots) ** 2 * erf(gaps / np.sqrt(8)) / gaps**2
    np.fill_diagonal(affinity, 0)
    values, vectors = np.linalg.eigh(np.diag(affinity.sum(axis=1)) - affinity)
    between = (vectors * np.sqrt(np.maximum(values, 0))).T @ means
    _, strengths, axes = np.linalg.svd(between, full_matrices=False)
    if len(strengths) < 2 or strengths[1] < 0.02 * strengths[0]:
        whitened = whitener.whiten(centred)
        across = principal_axes(whitened - np.outer(whitened @ axes[0], axes[0]))[0]
        axes = np.array([axes[0], across])
    return whitener.to_normals(axes[:2])


def score_axes(centred: Floats, outcomes: Floats, weights: Floats, emphasis: Floats) -> Floats:
    """Return the logistic score of `outcomes` from 0 to 1, and the main direction that remains.

    That is the first principal component of what the score leaves of the features, each times
    its `emphasis`. The two coordinates are uncorrelated.
    """
    x, to_points = logistic.standardized(centred, weights)
    targets = np.array([1 - outcomes, outcomes], np.float32)
    planes = logistic.fit(x, targets, weights, n_updates=_PRIOR_UPDATES).planes @ to_points
    normal = (planes[1] - planes[0])[:-1]
    scores = centred @ normal
    slopes = scores @ centred / max(scores @ scores, 1e-300)
    across = principal_axes((centred - np.outer(scores, slopes)) * emphasis)[0] * emphasis
    return np.array([normal, across - (slopes @ across) * normal])


def _two(axes: Floats) -> Floats:
    return np.vstack([axes, np.zeros_like(axes)])[:2]


def turned_like(positions: Floats, earlier: Floats) -> Floats:
    """Return the rotation or reflection that brings `positions` closest to `earlier`."""
    left, _, right = np.linalg.svd(positions.T @ (earlier - earlier.mean(axis=0)))
    return left @ right


def canonical_axes(x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """Return canonical directions for centred `x` and `y`, as rows, and their correlations.

    Each covariance is shrunk more the fewer rows there are per column.
    """
    bases, inverses = [], []
    for side in (x, y):
        left, strengths, axes = randomized_svd(side, min(*side.shape, 60), random_state=0)
        ridge = (1e-3 + 5 * side.shape[1] / len(side)) * np.mean(strengths**2) + 1e-30
        gains = (strengths**2 + ridge) ** -0.5
        bases.append(left * strengths * gains)
        inverses.append(axes * gains[:, None] * np.sqrt(len(side)))
    left, correlations, right = np.linalg.svd(bases[0].T @ bases[1], full_matrices=False)
    return left.T @ inverses[0], right @ inverses[1], correlations
