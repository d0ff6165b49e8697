"""From the leaves of each cluster to fewer and shorter rules that let in the same rows."""

from collections.abc import Sequence

import numpy as np

from dcviz.core.rules.bins import Bins, Box
from dcviz.core.types import Floats, Ints


def contains(box: Box, other: Box) -> bool:
    """Tell whether every row of the other box is in this one."""
    return all(variable in other and other[variable] <= own for variable, own in box.items())


def simplified(bins: Bins, boxes: Sequence[Box], labels: Ints, cluster: int) -> list[Box]:
    """Return a cluster's rules, given boxes that tile the space, the largest first.

    A box grows into the others of its cluster wherever that saves a condition or a rule.
    """
    rules = [box for box, label in zip(boxes, labels, strict=True) if label == cluster]
    foreign = [box for box, label in zip(boxes, labels, strict=True) if label != cluster]
    done: list[Box] = []
    while rules:
        rule = rules.pop(0)
        for variable in list(rule):
            wider = _widened(bins, rule, variable, foreign)
            swallows = any(contains(wider, box) and not contains(rule, box) for box in rules + done)
            if variable not in wider or swallows:
                rule = wider
        rules = [box for box in rules if not contains(rule, box)]
        done = [box for box in done if not contains(rule, box)] + [rule]
    for rule in done[::-1]:
        others = [box for box in done if box is not rule]
        if _is_covered(rule, others, bins):
            done = others
    return done


def _widened(bins: Bins, box: Box, variable: int, foreign: Sequence[Box]) -> Box:
    """Let in all the bins of a variable that a box can take without touching a foreign one."""
    rest = {other: own for other, own in box.items() if other != variable}
    everything = bins.all_of(variable)
    free = everything.difference(*(f[variable] for f in foreign if _overlap(rest, f)))
    if free == everything:
        return rest
    if bins.variables[variable].is_ordered:  # the values must stay one range
        gaps = {min(everything)} if bins.variables[variable].has_gaps else set()
        values, reachable = set(box[variable] - gaps), free - gaps
        for end, step in ((min(values), -1), (max(values), 1)) if values else ():
            while (end := end + step) in reachable:
                values.add(end)
        free = frozenset(values | (gaps & free))
    return box | {variable: free}


def _overlap(box: Box, other: Box) -> bool:
    return not any(own.isdisjoint(other[v]) for v, own in box.items() if v in other)


def _is_covered(box: Box, others: Sequence[Box], bins: Bins) -> bool:
    """Tell whether some boxes together hold all of a box."""
    others = [other for other in others if _overlap(box, other)]
    if not others:
        return False
    for variable, theirs in others[0].items():
        own = box.get(variable) or bins.all_of(variable)
        if own - theirs and not _is_covered(box | {variable: own - theirs}, others[1:], bins):
            return False
        box = box | {variable: own & theirs}
    return True


def by_kind(bins: Bins, boxes: Sequence[Box], sizes: Floats, labels: Ints, n_clusters: int) -> Ints:
    """Give spare clusters to kinds of rows that have the same target but rules of their own.

    The largest cluster is the rest of the table, and stays whole.
    """
    count = int(labels.max()) + 1
    if count >= n_clusters:
        return labels
    kinds: list[list[int]] = []
    for cluster in np.delete(np.arange(count), np.bincount(labels, sizes).argmax()):
        leaves, own = np.flatnonzero(labels == cluster).tolist(), []
        for rule in simplified(bins, boxes, labels, cluster):
            own.append([leaf for leaf in leaves if contains(rule, boxes[leaf])])
            leaves = [leaf for leaf in leaves if leaf not in own[-1]]
        kinds += [kind for kind in own if kind][1:]
    kinds.sort(key=lambda kind: -sizes[kind].sum())
    labels = labels.copy()
    for cluster, kind in zip(range(count, n_clusters), kinds, strict=False):
        labels[kind] = cluster
    return labels
