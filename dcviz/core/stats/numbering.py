"""Which number each cluster gets, and the last resort against empty ones."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from dcviz.core.kernel.memberships import nearest
from dcviz.core.stats.scores import contingency, residuals
from dcviz.core.types import Floats, Ints


def order_like(labels: Ints, n_clusters: int, reference: Ints) -> Ints:
    """Return the order of clusters under which most rows keep their `reference` number."""
    known = np.where(reference < n_clusters, reference, -1)
    overlap = contingency(known, labels, (n_clusters, n_clusters))
    return np.asarray(linear_sum_assignment(overlap, maximize=True)[1])


def order_by_class(table: Floats) -> Ints:
    """Return the clusters in order of the class that each favours most, then of its share."""
    favourite = residuals(table).argmax(axis=1)
    share = table[np.arange(len(table)), favourite] / np.maximum(table.sum(axis=1), 1e-300)
    return np.lexsort((np.where(favourite < table.shape[1] / 2, -share, share), favourite))


def filled(prototypes: Floats, points: Floats, weights: Floats) -> tuple[Floats, Ints]:
    """Return prototypes with no empty cell, given enough distinct rows, and the rows' labels.

    The prototype of an empty cell moves onto the worst-fitted row. It then keeps that row whatever
    else moves, so this ends within one round per cluster.
    """
    prototypes = prototypes.copy()
    for _ in range(len(prototypes) + 1):
        labels = nearest(prototypes, points)
        empty = np.flatnonzero(np.bincount(labels, weights, len(prototypes)) == 0)
        if len(empty) == 0:
            break
        distances = np.abs(points - prototypes[labels]).sum(axis=1) * (weights > 0)
        prototypes[empty[0]] = points[np.argmax(distances)]
    else:
        labels = nearest(prototypes, points)
    return prototypes, labels
