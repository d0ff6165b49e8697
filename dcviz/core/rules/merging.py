"""Merging a tree's leaves into clusters, by the marginal likelihood of their table."""

import numpy as np

from dcviz.core.outcomes.base import Outcome
from dcviz.core.types import Floats, Ints

# A move must gain more than rounding could.
_LEAST_GAIN = 1e-6


def sums_by(labels: Ints, table: Floats) -> Floats:
    """Add up the rows of a table that have the same label."""
    return np.asarray((labels == np.arange(labels.max() + 1)[:, None]) @ table)


def merge_leaves(outcome: Outcome, table: Floats, n_clusters: int) -> Ints:
    """Return each leaf's cluster: of `n_clusters`, or fewer if the target cannot tell more apart.

    The pair that loses least is merged while there are too many, or while merging gains.
    """
    sums, labels = table.copy(), np.arange(len(table))
    empty = outcome.log_likelihood(np.zeros_like(table[:1]))[0]
    own = outcome.log_likelihood(sums)

    def losses_with(cluster: int) -> Floats:
        losses = own + own[cluster] - empty - outcome.log_likelihood(sums + sums[cluster])
        losses[cluster] = np.inf
        return np.asarray(losses)

    losses = np.array([losses_with(cluster) for cluster in labels])
    for count in range(len(table), min(n_clusters, 2), -1):
        kept, gone = divmod(int(losses.argmin()), len(table))
        if count <= n_clusters and losses[kept, gone] > 0:
            break
        labels[labels == gone] = kept
        sums[kept] += sums[gone]
        own[kept], own[gone] = outcome.log_likelihood(sums[[kept]])[0], np.inf
        losses[kept] = losses[:, kept] = losses_with(kept)
        losses[gone] = losses[:, gone] = np.inf
    return _moved(outcome, table, np.unique(labels, return_inverse=True)[1])


def _moved(outcome: Outcome, table: Floats, labels: Ints) -> Ints:
    """Move one leaf at a time to another cluster, while that gains and empties none."""
    leaves = np.arange(len(table))
    for _ in leaves:
        sums = sums_by(labels, table)
        own = outcome.log_likelihood(sums)
        leaving = outcome.log_likelihood(sums[labels] - table) - own[labels]
        gains = leaving[:, None] + outcome.log_likelihood(sums + table[:, None]) - own
        gains[leaves, labels] = 0
        gains[np.bincount(labels)[labels] == 1] = 0
        leaf, cluster = divmod(int(gains.argmax()), len(sums))
        if gains[leaf, cluster] < _LEAST_GAIN:
            break
        labels[leaf] = cluster
    return labels
