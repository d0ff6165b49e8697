"""How much each column changes p(c | x), per standard deviation of its own.

The diagonal of J has the inverse square of each feature's unit, and a rare flag's unit of 1 is
many of its standard deviations. A column's relevance is therefore E[δᵀ J(x) δ], for a step δ that
varies as the column's features do: tr(J Σ) over its block. No linear recoding changes that.
"""

import numpy as np
from scipy import sparse

from dcviz.core.metric.densities import Density
from dcviz.core.metric.distances import by_blocks
from dcviz.core.types import Floats, Ints


def _members(columns: Ints) -> list[Ints]:
    """Return the features of each column, given each feature's column."""
    return np.split(np.argsort(columns, kind="stable"), np.cumsum(np.bincount(columns))[:-1])


def spreads(points: Floats, weights: Floats, columns: Ints) -> Floats:
    """Return each feature's row in the symmetric root of its column's covariance matrix.

    Rows are padded with zeros: (features, the most features of a column).
    """
    shares = weights / weights.sum()
    centred = (points - shares @ points) * np.sqrt(shares)[:, None]
    roots = np.zeros((len(columns), np.bincount(columns).max()))
    roots[:, 0] = np.linalg.norm(centred, axis=0)
    for own in _members(columns):
        if len(own) > 1:
            values, vectors = np.linalg.eigh(centred[:, own].T @ centred[:, own])
            roots[own, : len(own)] = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
    return roots


def relevance(density: Density, x: Floats, roots: Floats, columns: Ints) -> Floats:
    """Return each feature's part of its column's relevance at each row, given the `spreads`."""
    members = _members(columns)
    rows = np.concatenate([np.repeat(own, len(own)) for own in members])
    others = np.concatenate([np.tile(own, len(own)) for own in members])
    entries = np.concatenate([roots[own, : len(own)].ravel() for own in members])
    steps = sparse.csr_array((entries, (rows, others)), (len(columns),) * 2)

    def block(some: Floats) -> Floats:
        factors = density.factors(some)
        stepped = factors.reshape(-1, len(columns)) @ steps
        return np.asarray(np.sum(stepped.reshape(factors.shape) ** 2, axis=1))

    return by_blocks(block, x, max(density.width, x.shape[1]))
