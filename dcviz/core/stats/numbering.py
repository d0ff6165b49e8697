"""Which number each cluster gets, and the last resort against empty ones."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from dcviz.core.kernel.memberships import nearest
from dcviz.core.stats.scores import contingency, residuals
from dcviz.core.types import Floats, Ints


def predecessors(labels: Ints, n_clusters: int, reference: Ints) -> Ints:
    """Match clusters to those of a `reference`, so that most rows stay. A new one gets -1."""
    overlap = contingency(labels, reference, (n_clusters, int(reference.max()) + 1))
    matched = np.full(n_clusters, -1)
    clusters, earlier = linear_sum_assignment(overlap, maximize=True)
    matched[clusters] = earlier
    return matched


def order_like(labels: Ints, n_clusters: int, reference: Ints) -> Ints:
    """Return the order in which each cluster has its predecessor's number, or else a free one."""
    numbers = predecessors(labels, n_clusters, reference)
    lacking = (numbers < 0) | (numbers >= n_clusters)
    numbers[lacking] = np.setdiff1d(np.arange(n_clusters), numbers)
    return np.argsort(numbers)


def jaccard(reference: Ints, n_clusters: int, labels: Ints, weights: Floats) -> Floats:
    """Return each reference cluster's Jaccard index with the one that is most like it."""
    shared = contingency(reference, labels, (n_clusters, int(labels.max()) + 1), weights)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return np.where(shared.any(axis=1), (shared / np.maximum(either, 1e-300)).max(axis=1), np.nan)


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
