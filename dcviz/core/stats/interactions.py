"""How much a regression misses by being a sum of effects: score tests of all products of two."""

import numpy as np

from dcviz.core.types import Floats

# The chance that noise alone makes some product stand out.
_LEVEL = 0.05
# A few far rows must not make a product, so features are drawn in to this many of their units.
_FARTHEST = 3
# The time grows with the rows, the targets and the square of the columns.
_MOST_ROWS, _MOST_TARGETS, _MOST_COLUMNS = 8000, 8, 64


def missed_nats(x: Floats, planes: Floats, residuals: Floats, variances: Floats) -> float:
    """Add up what products of two features would each gain, or return 0 if none stands out.

    Parameters
    ----------
    x : (rows, features + 1)
        The standardized rows.
    planes : (targets, features + 1)
        The regression. Only the features that count most in it are tried.
    residuals, variances : (targets, rows)
        Each row's weighted residual, and the variance that the regression expects of it.
    """
    step = -(-len(x) // _MOST_ROWS)
    columns = np.argsort(-np.sum(planes[:, :-1] ** 2, axis=0), kind="stable")[:_MOST_COLUMNS]
    targets = np.argsort(-variances.sum(axis=1), kind="stable")[:_MOST_TARGETS]
    x = x[::step].take(columns, axis=1).clip(-_FARTHEST, _FARTHEST)
    squares = np.array([_squares(x, residuals[t, ::step], variances[t, ::step]) for t in targets])
    bar = 2 * np.log(squares.size / 2 / _LEVEL)  # Bonferroni's, for a normal tail
    if squares.max() < bar:
        return 0
    return step * float(np.maximum(squares - bar / 2, 0).sum() / 2)


def _squares(x: Floats, residuals: Floats, variances: Floats) -> Floats:
    """Return the z² of each pair of features, a feature with itself included, in a triangle."""
    residuals, variances = residuals.astype(np.float32), variances.astype(np.float32)
    x = x - variances @ x / (variances.sum() + np.float32(1e-30))
    scores = (x.T * residuals) @ x
    # With the larger of the two, neither one surprising row nor a pocket without any is evidence.
    spreads = np.square(x, out=x) * np.sqrt(np.maximum(variances, residuals**2))[:, None]
    return np.triu(scores**2 / (spreads.T @ spreads + 1e-9))
