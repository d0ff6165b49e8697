"""Moving each threshold to where it serves the finished clusters best, or is rounder.

A tree places a threshold among all the rows of a node. Later splits, and the merging, leave only
some of those rows whose cluster depends on it.
"""

import numpy as np

from dcviz.core.rules.bins import ROUNDNESS_NATS, Bins, Box
from dcviz.core.rules.merging import sums_by
from dcviz.core.rules.simplify import less
from dcviz.core.rules.tiling import Tiling

# A move to a threshold that is no rounder must gain this many nats, or it would follow noise.
_LEAST_GAIN = 2.0
# However many the rows, a digit fewer is worth this share of all that the clusters tell.
_ROUNDNESS_SHARE = 0.002


def shifted(tiling: Tiling) -> Tiling:
    """Move each threshold once, in all the boxes that have it, and past no other."""
    bins, moved = tiling.rows.task.bins, tiling
    for variable in dict.fromkeys(variable for box in tiling.boxes for variable in box):
        if bins.variables[variable].is_ordered:
            values = bins.values_of(variable)
            edges = [values.start, *_edges(bins, tiling.boxes, variable), values.stop]
            for position in range(1, len(edges) - 1):
                span = range(edges[position - 1], edges[position + 1])
                moved, edges[position] = _shift(moved, variable, edges[position], span)
    return moved if moved is tiling or moved.keeps_limits(len(tiling.all_rules)) else tiling


def _edges(bins: Bins, boxes: list[Box], variable: int) -> list[int]:
    """List the thresholds that boxes have on a variable, each as the first bin above it."""
    values, edges = bins.values_of(variable), set()
    for box in boxes:
        if kept := [one for one in box.get(variable, ()) if one in values]:
            edges |= {min(kept), max(kept) + 1}
    return sorted(edges - {values.start, values.stop})


def _shift(tiling: Tiling, variable: int, edge: int, span: range) -> tuple[Tiling, int]:
    """Move an edge to the best place among the bins of a `span`, and return that place too."""
    rows, task = tiling.rows, tiling.rows.task
    places, own = np.array(span[1:]), edge - span[1]
    column = rows.binned[:, variable] - span.start
    in_span = (column >= 0) & (column < len(span))
    # What each box would gain with the edge at each place.
    changes = np.zeros((len(places), *tiling.table.shape))
    conditions = [box.get(variable, ()) for box in tiling.boxes]
    sides = [(edge - 1 in kept) - (edge in kept) for kept in conditions]  # 1 below it, -1 above
    for position in np.flatnonzero(sides):
        near = np.flatnonzero(rows.inside(less(tiling.boxes[position], variable)) & in_span)
        below = np.cumsum(rows.sums_by(near, column[near], len(span)), axis=0)[:-1]
        changes[:, position] = sides[position] * (below - below[own])
    tables = tiling.table + changes
    roundness = task.bins.variables[variable].roundness
    assert roundness is not None
    worths = task.outcome.log_likelihood(sums_by(tiling.labels, tables)).sum(axis=-1)
    roundness = roundness[places - task.bins.values_of(variable).start - 1]
    found = worths[own] - task.outcome.log_likelihood(tiling.table.sum(axis=0, keepdims=True))[0]
    per_digit = max(ROUNDNESS_NATS, _ROUNDNESS_SHARE * found)
    worths += per_digit * roundness - _LEAST_GAIN * (roundness <= roundness[own])
    worths[own] += _LEAST_GAIN
    sizes = task.sizes(tables)
    worths[~np.all(task.is_enough(sizes) | (sizes >= sizes[own]), axis=1)] = -np.inf
    best = int(np.argmax(worths >= worths.max() - 1e-6))
    if worths[best] < worths[own] + 1e-6:
        return tiling, edge
    # Each of these bins changes sides, so it leaves the boxes that have it and joins the others.
    passed = frozenset(range(*sorted([edge, int(places[best])])))
    boxes = [
        box | {variable: box[variable] ^ passed} if side else box
        for box, side in zip(tiling.boxes, sides, strict=True)
    ]
    return Tiling(rows, boxes, tables[best], tiling.labels), int(places[best])
