"""Dropping the conditions that a rule has only because of the order of a tree's splits.

A tree that splits on age for one kind of row gives every other kind a condition on age too. As in
C4.5's rules (Quinlan 1993), a condition goes if the rows that it kept out belong with the others.
"""

import numpy as np

from dcviz.core.rules.bins import Box
from dcviz.core.rules.merging import merge_leaves, sums_by
from dcviz.core.rules.simplify import less, without
from dcviz.core.rules.tiling import Tiling

# The nats of likelihood that one condition fewer is worth.
_CONDITION_NATS = 2.0
# Each try costs a simplification of all rules.
_MOST_TRIES = 8


def generalized(tiling: Tiling, n_rules: int) -> Tiling:
    """Drop conditions while that pays, and there are at most so many rules."""
    candidates = _candidates(tiling)
    for _ in range(_MOST_TRIES):
        if not candidates:
            break
        other = _with_box(tiling, *candidates.pop(0))
        if _worth(other) > _worth(tiling) + 1e-6 and other.keeps_limits(n_rules):
            tiling, candidates = other, _candidates(other)
    return tiling


def _worth(tiling: Tiling) -> float:
    sums = sums_by(tiling.labels, tiling.table)
    likelihood = float(tiling.rows.task.outcome.log_likelihood(sums).sum())
    return likelihood - _CONDITION_NATS * sum(map(len, tiling.all_rules))


def _candidates(tiling: Tiling) -> list[tuple[Box, int]]:
    """List the rules less one condition that lose little, with their clusters, the best first."""
    rows, task = tiling.rows, tiling.rows.task
    sums, clusters = sums_by(tiling.labels, tiling.table), np.zeros(len(rows), np.int16)
    boxes = []
    for cluster, rules in enumerate(tiling.rules):
        for rule in rules:
            clusters[rows.inside(rule)] = cluster
            boxes += [(less(rule, variable), cluster) for variable in rule if len(rule) > 1]
    before, gains = task.outcome.log_likelihood(sums).sum(), np.empty(len(boxes))
    for position, (box, cluster) in enumerate(boxes):
        moving = np.flatnonzero(rows.inside(box) & (clusters != cluster))
        moved = rows.sums_by(moving, clusters[moving], len(sums))
        after = sums - moved
        after[cluster] += moved.sum(axis=0)
        gains[position] = task.outcome.log_likelihood(after).sum() - before
    ranked = np.argsort(-gains.round(6), kind="stable")
    return [boxes[position] for position in ranked if gains[position] > -_CONDITION_NATS]


def _with_box(tiling: Tiling, box: Box, cluster: int) -> Tiling:
    """Give a box to a cluster, and cut it out of all the others."""
    rows, task = tiling.rows, tiling.rows.task
    boxes, table, owners = [box], [rows.sums(box)], [cluster]
    for other, sums, label in zip(tiling.boxes, tiling.table, tiling.labels, strict=True):
        for piece in without(task.bins, other, box):
            boxes.append(piece)
            table.append(sums if piece is other else rows.sums(piece))
            owners.append(label)
    # Clusters may have differed only by the rows that have just moved.
    labels = np.unique(owners, return_inverse=True)[1]
    merged = merge_leaves(task, sums_by(labels, np.array(table)), len(tiling.rules))
    return Tiling.of(rows, boxes, np.array(table), merged[labels])
