"""The short rule that best matches a given set of rows."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from dcviz.core.rules.bins import Bins, Box
from dcviz.core.types import Floats, Ints, Mask

# One more cut must raise F1, the harmonic mean of coverage and purity, by this much.
_LEAST_GAIN = 0.02
# The F1 that a nat of a cut's cost is worth: enough to prefer the rounder of two near thresholds.
_F1_PER_NAT = 0.002


class _Cut(NamedTuple):
    """The bins of a variable that are kept, the rows in them, and the F1 when it was chosen."""

    variable: int
    kept: frozenset[int]
    rows: Mask
    score: float


def best_box(bins: Bins, binned: Ints, members: Mask, weights: Floats, max_conditions: int) -> Box:
    """Return a box of high F1 for the `members`, with the most telling condition first.

    Cuts are added one at a time, and after each the earlier ones are chosen anew.
    """
    statistics = np.column_stack([weights * members, weights])
    wanted, total = statistics.sum(axis=0)
    root = bins.histogram(binned, statistics)

    def best_cut(given: list[_Cut]) -> _Cut:
        histogram = root
        if given:
            rows = np.flatnonzero(reduce(np.logical_and, (cut.rows for cut in given)))
            histogram = bins.histogram(binned.take(rows, axis=0), statistics.take(rows, axis=0))
        hits, sizes = histogram.T
        order = bins.order_by(hits[bins.sortable] / np.maximum(sizes[bins.sortable], 1e-300))
        inside = bins.sums(histogram, order)
        sides = np.stack([inside, histogram[: bins.offsets[1]].sum(axis=0) - inside])
        scores = 2 * sides[..., 0] / (sides[..., 1] + wanted)
        worth = (scores - _F1_PER_NAT * bins.cuts.cost) * bins.open_cuts(
            _box(given), max_conditions
        )
        side, cut = divmod(int(np.argmax(worth >= worth.max() - 1e-9)), worth.shape[1])
        variable, kept = int(bins.cuts.variable[cut]), bins.sides(cut, order, sizes)[side]
        return _Cut(variable, kept, bins.among(binned[:, variable], kept), scores[side, cut])

    cuts, score = list[_Cut](), 2 * wanted / (total + wanted)
    for _ in range(2 * max_conditions):  # a range takes two cuts
        longer = [*cuts, best_cut(cuts)]
        reached = longer[-1].score
        for position in range(len(cuts)):
            other = best_cut(longer[:position] + longer[position + 1 :])
            if other.score > reached:
                longer[position], reached = other, other.score
        if reached < score + _LEAST_GAIN:
            break
        cuts, score = longer, reached
    return _box(cuts)


def _box(cuts: list[_Cut]) -> Box:
    box: Box = {}
    for cut in cuts:
        box[cut.variable] = cut.kept & box.get(cut.variable, cut.kept)
    return box
