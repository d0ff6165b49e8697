"""How much a regression misses by being a sum of effects: score tests of all products of two."""

from typing import NamedTuple

import numpy as np

from dcviz.core.kernel.sample import Sample
from dcviz.core.types import Floats

# The chance that noise alone makes some product stand out.
_LEVEL = 0.05
# A few far rows must not make a product, so features are drawn in to this many of their units.
_FARTHEST = 3
# The time grows with the rows, the targets and the square of the columns.
_MOST_ROWS, _MOST_TARGETS, _MOST_COLUMNS = 8000, 8, 64


class Interactions(NamedTuple):
    """What products of two features would gain, as a `share` of what the regression does.

    The strongest is of the `pair`. If none stands out, the share is 0 and there is no pair.
    """

    share: float = 0
    pair: tuple[int, ...] = ()


def interactions(
    rows: Sample, planes: Floats, residuals: Floats, variances: Floats, bits: float
) -> Interactions:
    """Try every product of two features on a regression's residuals.

    Parameters
    ----------
    rows
        The standardized rows.
    planes : (targets, features + 1)
        The regression. Only the features that count most in it are tried.
    residuals, variances : (targets, rows)
        Each row's weighted residual, and the variance that the regression expects of it.
    bits
        What the regression gains on a row.
    """
    step = -(-len(rows) // _MOST_ROWS)
    columns = np.argsort(-np.sum(planes[:, :-1] ** 2, axis=0), kind="stable")[:_MOST_COLUMNS]
    targets = np.argsort(-variances.sum(axis=1), kind="stable")[:_MOST_TARGETS]
    x = rows.x[::step].take(columns, axis=1).clip(-_FARTHEST, _FARTHEST)
    squares = np.array([_squares(x, residuals[t, ::step], variances[t, ::step]) for t in targets])
    bar = 2 * np.log(squares.size / 2 / _LEVEL)  # Bonferroni's, for a normal tail
    if squares.max() < bar:
        return Interactions()
    nats = step * np.maximum(squares - bar / 2, 0).sum() / 2
    _, *places = np.unravel_index(squares.argmax(), squares.shape)
    share = nats / max(bits * np.log(2) * rows.weights.sum(), 1)
    return Interactions(float(share), tuple(columns[places].tolist()))


def _squares(x: Floats, residuals: Floats, variances: Floats) -> Floats:
    """Return the z² of each pair of features, a feature with itself included, in a triangle."""
    residuals, variances = residuals.astype(np.float32), variances.astype(np.float32)
    x = x - variances @ x / (variances.sum() + np.float32(1e-30))
    scores = (x.T * residuals) @ x
    # With the larger of the two, neither one surprising row nor a pocket without any is evidence.
    spreads = np.square(x, out=x) * np.sqrt(np.maximum(variances, residuals**2))[:, None]
    return np.triu(scores**2 / (spreads.T @ spreads + 1e-9))
