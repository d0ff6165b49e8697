"""How much a regression misses by being a sum of effects, by score tests on its residuals.

It may miss a product of two features. Or the rows may lie in clumps that are each alike
throughout, so that the regression's slope within a clump is wrong.
"""

from typing import NamedTuple

import numpy as np

from dcviz.core.kernel.memberships import nearest
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.kmeans import kmeans
from dcviz.core.types import Floats, Ints

# The chance that noise alone makes some product stand out, or the clumps.
_LEVEL = 0.05
# A few far rows must not make a product, so features are drawn in to this many of their units.
_FARTHEST = 3
# The time grows with the rows, the targets and the square of the columns.
_MOST_ROWS, _MOST_TARGETS, _MOST_COLUMNS = 8000, 8, 64
# Clumps are looked for by so many steps of K-means on so many rows. A spare cell does no harm.
_CLUMPS, _CLUMP_STEPS, _CLUMP_ROWS = 10, 3, 800


class Interactions(NamedTuple):
    """What the regression misses, as a `share` of what it gains; 0 if nothing stands out.

    `pair` has the features of the strongest product, if one stands out.
    """

    share: float = 0
    pair: tuple[int, ...] = ()
    clumped: bool = False


def clumps(sample: Sample, count: int = _CLUMPS) -> Ints:
    """Return each row's cell in a rough K-means, numbered from 0."""
    rng = np.random.default_rng(0)
    (centres,) = kmeans(sample.subsample(_CLUMP_ROWS, rng), count, rng, n_steps=_CLUMP_STEPS)
    labels = nearest(centres, sample.points)
    return np.asarray(np.cumsum(np.bincount(labels) > 0)[labels] - 1)


def interactions(
    rows: Sample,
    original: Sample,
    planes: Floats,
    residuals: Floats,
    variances: Floats,
    bits: float,
) -> Interactions:
    """Try the products and the clumps.

    Parameters
    ----------
    rows, original
        The standardized rows, and the same in the space where distances count.
    planes : (targets, features + 1)
        The regression. Only the features that count most in it are tried.
    residuals, variances : (targets, rows)
        Each row's weighted residual, and the variance that the regression expects of it.
    bits
        What the regression gains on a row.
    """
    step = -(-len(rows) // _MOST_ROWS)
    targets = np.argsort(-variances.sum(axis=1), kind="stable")[:_MOST_TARGETS]
    residuals, variances = (
        own[targets, ::step].astype(np.float32) for own in (residuals, variances)
    )
    # With the larger of the two, neither one surprising row nor a pocket without any is evidence.
    variances = np.maximum(variances, residuals**2)
    columns = np.argsort(-np.sum(planes[:, :-1] ** 2, axis=0), kind="stable")[:_MOST_COLUMNS]
    x = rows.x[::step].take(columns, axis=1)
    x.clip(-_FARTHEST, _FARTHEST, out=x)
    products = np.array([_of_products(x, *own) for own in zip(residuals, variances, strict=True)])
    by_products = _nats(products, n_tests=products.size / 2)
    scores = (planes[targets].astype(np.float32) @ rows.x.T)[:, ::step]
    flatness = _of_clumps(clumps(original)[::step], scores, residuals, variances)
    by_clumps = _nats(flatness, n_tests=len(targets))
    _, *strongest = np.unravel_index(products.argmax(), products.shape)
    gained = max(bits * np.log(2) * rows.weights.sum(), 1)
    pair = tuple(columns[strongest].tolist()) if by_products else ()
    return Interactions(float(step * (by_products + by_clumps) / gained), pair, by_clumps > 0)


def _nats(squares: Floats, n_tests: float) -> float:
    """Return what score tests with these z² would gain beyond chance; 0 if none stands out."""
    bar = 2 * np.log(n_tests / _LEVEL)  # Bonferroni's, for a normal tail
    return float(np.maximum(squares - bar / 2, 0).sum() / 2) if squares.max() > bar else 0


def _of_products(x: Floats, residuals: Floats, variances: Floats) -> Floats:
    """Return the z² of each pair of features, a feature with itself included, in a triangle."""
    x = x - variances @ x / (variances.sum() + np.float32(1e-30))
    scores = (x.T * residuals) @ x
    spreads = np.square(x, out=x) * np.sqrt(variances)[:, None]
    return np.triu(scores**2 / (spreads.T @ spreads + 1e-9))


def _of_clumps(labels: Ints, scores: Floats, residuals: Floats, variances: Floats) -> Floats:
    """Return each target's z² for drawing the regression's scores toward their clump's mean."""
    means = [
        np.bincount(labels, own * weights) / (np.bincount(labels, weights) + 1e-30)
        for own, weights in zip(scores, variances, strict=True)
    ]
    pulls = np.array(means)[:, labels] - scores
    gains = np.maximum(np.sum(pulls * residuals, axis=1), 0)
    return np.asarray(gains**2 / (np.sum(pulls**2 * variances, axis=1) + 1e-9))
