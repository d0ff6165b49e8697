"""Variables cut into bins, the histograms of rows over them, and the cuts that part them.

The bins of all variables are numbered in one sequence, so a row is one bin number for each
variable. A *box* is a rule: the bins that it lets in, for each variable that it asks about.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from dcviz.core.types import Floats, Ints, Mask

Box = dict[int, frozenset[int]]

# Up to this many categories, every way to part them sets one against the others.
_FEW_CATEGORIES = 3
# A threshold that is a digit rounder is preferred by this many nats.
ROUNDNESS_NATS = 0.5


@dataclass(frozen=True, eq=False)
class Variable:
    """What the search knows of a variable.

    Attributes
    ----------
    column
        Variables of one column count as one condition.
    n_bins, has_gaps
        With gaps, the first bin is theirs.
    roundness
        That of each threshold between the other bins; None for categories, which have no order.
    """

    column: int
    n_bins: int
    has_gaps: bool = False
    roundness: Floats | None = None

    @property
    def is_ordered(self) -> bool:
        """Whether it is a number."""
        return self.roundness is not None


class Cuts(NamedTuple):
    """Ways to part a variable: the bins at the places ``start:stop`` of an order, and the rest.

    `cost` is minus the log of a cut's prior probability, given its variable.
    """

    variable: Ints
    start: Ints
    stop: Ints
    cost: Floats


class Bins:
    """The bins of some variables."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = variables
        counts = np.array([own.n_bins for own in variables], np.intp)
        self.offsets = np.r_[0, np.cumsum(counts)]
        self.owners = np.repeat(np.arange(len(variables)), counts)
        self.columns = np.array([own.column for own in variables], np.intp)
        unordered = np.array([not own.is_ordered for own in variables], bool)
        # The bins whose best order depends on the rows.
        self.sortable = np.flatnonzero((unordered & (counts > _FEW_CATEGORIES))[self.owners])

    def __len__(self) -> int:
        return len(self.owners)

    def all_of(self, variable: int) -> frozenset[int]:
        """Return a variable's bins."""
        return frozenset(range(self.offsets[variable], self.offsets[variable + 1]))

    def values_of(self, variable: int) -> range:
        """Return a variable's bins but for that of its gaps."""
        first, stop = self.offsets[variable : variable + 2].tolist()
        return range(first + self.variables[variable].has_gaps, stop)

    @cached_property
    def cuts(self) -> Cuts:
        """All the cuts."""
        parts = [_cuts_of(own) for own in self.variables]
        variable = np.repeat(np.arange(len(parts)), [len(cost) for *_, cost in parts])
        start, stop, cost = map(np.concatenate, zip(*parts, strict=True))
        return Cuts(variable, start + self.offsets[variable], stop + self.offsets[variable], cost)

    def histogram(self, binned: Ints, statistics: Floats) -> Floats:
        """Sum the rows' statistics in each bin: (bins, statistics)."""
        n_rows, width = binned.shape
        starts = np.arange(0, binned.size + 1, width, dtype=binned.dtype)
        flags = np.ones(binned.size), binned.ravel(), starts
        return np.asarray(sparse.csc_array(flags, (len(self), n_rows)) @ statistics)

    def order_by(self, scores: Floats) -> Ints:
        """Return all bins in their order, with the `sortable` ones in that of their scores."""
        order = np.arange(len(self))
        order[self.sortable] = self.sortable[np.lexsort((scores, self.owners[self.sortable]))]
        return order

    def sums(self, histogram: Floats, order: Ints) -> Floats:
        """Return the sum of the bins that each cut sets apart: (cuts, statistics)."""
        running = np.zeros((len(self) + 1, histogram.shape[1]))
        np.cumsum(histogram.take(order, axis=0), axis=0, out=running[1:])
        return running.take(self.cuts.stop, axis=0) - running.take(self.cuts.start, axis=0)

    def sides(self, cut: int, order: Ints, sizes: Floats) -> tuple[frozenset[int], frozenset[int]]:
        """Return the bins that a cut sets apart, and the rest of their variable.

        Of bins with these `sizes`, an empty one of gaps goes with most rows, and an empty
        category with most categories, which leaves the fewest to name.
        """
        variable, start, stop, _ = (part[cut] for part in self.cuts)
        own = np.arange(self.offsets[variable], self.offsets[variable + 1])
        inside, sizes = np.zeros(len(own), bool), sizes[own]
        inside[order[start:stop] - own[0]] = True
        empty = sizes < 1e-9
        lead = 2 * sizes[inside].sum() - sizes.sum()
        if not self.variables[variable].is_ordered:
            majority = 2 * np.count_nonzero(inside & ~empty) - np.count_nonzero(~empty)
            inside[empty] = (majority or lead) > 0
        elif self.variables[variable].has_gaps and empty[0]:
            inside[0] = lead > 0
        return frozenset(own[inside].tolist()), frozenset(own[~inside].tolist())

    def among(self, binned: Ints, kept: frozenset[int]) -> Mask:
        """Tell which of some bin numbers are kept."""
        is_kept = np.zeros(len(self), bool)
        is_kept[list(kept)] = True
        return is_kept[binned]

    def open_cuts(self, box: Box, max_conditions: int) -> Mask:
        """Tell which cuts would not give a box more than so many conditions."""
        asked = self.columns[list(box)]
        is_open = np.full(self.columns.max() + 1, len(set(asked.tolist())) < max_conditions)
        is_open[asked] = True
        return is_open[self.columns][self.cuts.variable]


def _cuts_of(variable: Variable) -> tuple[Ints, Ints, Floats]:
    """Return the start, stop and cost of one variable's cuts."""
    count = variable.n_bins
    if variable.roundness is None:
        singles = np.arange(count if count > 2 else 1)
        stops = np.arange(2, count - 1)
        costs = np.repeat(
            [np.log(len(singles)), (count - 1) * np.log(2)], [len(singles), len(stops)]
        )
        return np.r_[singles, np.zeros_like(stops)], np.r_[singles + 1, stops], costs
    stop, bonus = np.arange(1, count), ROUNDNESS_NATS * variable.roundness
    start = np.zeros_like(stop)
    if variable.has_gaps:  # they go alone, with the low values, or with the high ones
        start, stop = np.r_[start, start[1:] + 1], np.r_[stop, stop[1:]]
        bonus = np.r_[ROUNDNESS_NATS, bonus, bonus]
    return start, stop, np.log(np.exp(bonus).sum()) - bonus
