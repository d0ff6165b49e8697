"""Merging a tree's leaves into clusters, by the marginal likelihood of their table."""

import numpy as np

from dcviz.core.rules.simplify import contains
from dcviz.core.rules.task import Task
from dcviz.core.rules.tiling import Tiling
from dcviz.core.types import Floats, Ints

# Under so many nats of evidence, two clusters are alike. Leaves were chosen to differ, so a little
# evidence is there by chance.
_ALIKE = 1.0
# A search finds stretches in which a rare class or event happens to be absent. As a cluster, one
# would claim that it never occurs, and be far out on new rows. So that takes more nats.
_NEVER, _NOTHING = 5.0, 1e-9
# More than the best of some thousands of cuts of noise would have.
_OUTSTANDING = 10.0


def sums_by(labels: Ints, table: Floats) -> Floats:
    """Add up the rows of a table that have the same label."""
    return np.asarray((labels == np.arange(labels.max() + 1)[:, None]) @ table)


def merge_leaves(task: Task, table: Floats, n_clusters: int) -> Ints:
    """Return each leaf's cluster: of `n_clusters`, or fewer if the target tells no more apart.

    The likest pair is merged while there are too many, and then down to two while it is alike.
    """
    sums, labels = table.copy(), np.arange(len(table))
    leaves = labels.copy()

    def differences_from(cluster: int) -> Floats:
        others = (labels == leaves) & (leaves != cluster)
        is_absent = np.abs(sums) < _NOTHING
        doubt = _NEVER * np.any(is_absent != is_absent[cluster], axis=1)
        return np.where(others, task.evidence(sums, sums + sums[cluster]) - doubt, np.inf)

    differences = np.array([differences_from(leaf) for leaf in leaves.tolist()])
    for count in range(len(table), min(n_clusters, 2), -1):
        kept, gone = divmod(int(differences.argmin()), len(table))
        if count <= n_clusters and differences[kept, gone] > _ALIKE:
            break
        labels[labels == gone] = kept
        sums[kept] += sums[gone]
        differences[kept] = differences[:, kept] = differences_from(kept)
        differences[gone] = differences[:, gone] = np.inf
    return np.unique(labels, return_inverse=True)[1]


def by_kind(tiling: Tiling, n_clusters: int) -> Ints:
    """Give spare clusters to kinds of rows that have the same target but rules of their own.

    The largest cluster is the rest of the table. It stays whole, and a kind must stand out from it.
    """
    task, boxes, table, labels = tiling.rows.task, tiling.boxes, tiling.table, tiling.labels
    count, sums = len(tiling.rules), sums_by(labels, table)
    largest = int(task.sizes(sums).argmax())

    def stands_out(kind: list[int]) -> bool:
        own = table[kind].sum(axis=0, keepdims=True)
        return bool(kind and task.evidence(own, own + sums[largest])[0] > _OUTSTANDING)

    kinds: list[list[int]] = []
    for cluster in np.delete(np.arange(count), largest).tolist():
        leaves, own = np.flatnonzero(labels == cluster).tolist(), []
        for rule in tiling.rules[cluster]:
            own.append([leaf for leaf in leaves if contains(rule, boxes[leaf])])
            leaves = [leaf for leaf in leaves if leaf not in own[-1]]
        kinds += list(filter(stands_out, own))[1:]
    kinds.sort(key=lambda kind: -task.sizes(table[kind]).sum())
    labels = labels.copy()
    for cluster, kind in zip(range(count, n_clusters), kinds, strict=False):
        labels[kind] = cluster
    return labels
