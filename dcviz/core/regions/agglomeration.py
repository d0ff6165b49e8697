"""Merging neighbours, the likest first, into a hierarchy of connected regions.

This is Ward's method for any outcome. Merges are made in rounds, each of many pairs that are each
other's best choice, so that a round is a few array operations.
"""

from dataclasses import dataclass

import numpy as np

from dcviz.core.kernel.blocks import row_slices
from dcviz.core.regions.graph import Graph, distinct_pairs
from dcviz.core.regions.places import Places
from dcviz.core.types import Floats, Ints, Mask

# A round considers the cheapest merges, as many as this share of the groups. With a larger share
# there are fewer rounds, but dear merges come before cheap ones that would have followed.
_CONSIDERED = 0.5
# Among fewer groups than this the order matters more, and the share is smaller.
_FEW_GROUPS, _CONSIDERED_OF_FEW = 200, 0.15


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The (merges, 2) places whose groups were merged, in order.

    `most` is the largest number of groups that all reach the floor.
    """

    n_places: int
    merges: Ints
    most: int

    def cut(self, count: int) -> Ints:
        """Return each place's group among so many. Those of a smaller count are unions of them."""
        return Graph(self.n_places, self.merges[: max(self.n_places - count, 0)]).pieces()


def agglomerate(places: Places, within: Ints | None = None, fewest: int = 1) -> Hierarchy:
    """Merge places into at most `fewest` groups.

    First no two groups that reach the floor are merged, until all do. The regions `within` are
    completed before any merge crosses their borders.
    """
    groups = _Groups(places, within)
    groups.merge_down(fewest, small_only=True, inside_only=within is not None)
    if within is not None:
        groups.merge_down(fewest, small_only=True, inside_only=False)
    most = groups.count
    if within is not None:
        groups.merge_down(fewest, small_only=False, inside_only=True)
    groups.merge_down(fewest, small_only=False, inside_only=False)
    return Hierarchy(len(places), np.vstack(groups.merges), most)


class _Groups:
    """Groups of places, each under the number of one of them, and the cost of every merge."""

    def __init__(self, places: Places, within: Ints | None) -> None:
        self.count = len(places)
        self.merges: list[Ints] = [np.empty((0, 2), np.intp)]
        self._worth_of, self._least, self._within = places.criterion.worth, places.least, within
        self._table, self._sizes = places.statistics.copy(), places.sizes.copy()
        self._worth = places.own_worths()
        self._edges = places.graph.edges
        self._costs = self._costs_of(self._edges)

    def merge_down(self, fewest: int, *, small_only: bool, inside_only: bool) -> None:
        """Make rounds of the merges that are allowed, until there are none or `fewest` groups."""
        while self.count > fewest:
            first, second = self._edges.T
            allowed: Mask = np.ones(len(first), bool)
            if small_only:
                allowed &= np.minimum(self._sizes[first], self._sizes[second]) < self._least
            if inside_only and self._within is not None:
                allowed &= self._within[first] == self._within[second]
            if not allowed.any():
                return
            self._merge(self._best_pairs(np.flatnonzero(allowed))[: self.count - fewest])

    def _costs_of(self, edges: Ints) -> Floats:
        """Return the worth that each merge would lose."""
        costs = self._worth[edges[:, 0]] + self._worth[edges[:, 1]]
        for rows in row_slices(len(edges), self._table.shape[1]):
            costs[rows] -= self._worth_of(self._table[edges[rows, 0]] + self._table[edges[rows, 1]])
        return costs

    def _best_pairs(self, allowed: Ints) -> Ints:
        """Return the cheap edges that are the cheapest of both their ends, in order of cost."""
        share = _CONSIDERED if self.count > _FEW_GROUPS else _CONSIDERED_OF_FEW
        if (considered := int(share * self.count) + 1) < len(allowed):
            allowed = allowed[np.argpartition(self._costs[allowed], considered)[:considered]]
        pairs = self._edges[allowed[np.argsort(self._costs[allowed])]]
        ranks, best = np.arange(len(pairs)), np.full(len(self._sizes), len(pairs))
        for ends in pairs.T:
            np.minimum.at(best, ends, ranks)
        return pairs[(best[pairs[:, 0]] == ranks) & (best[pairs[:, 1]] == ranks)]

    def _merge(self, pairs: Ints) -> None:
        """Merge pairs that have no group in common, and price the edges that this changes."""
        kept, gone = pairs.T
        self._table[kept] += self._table[gone]
        self._sizes[kept] += self._sizes[gone]
        self._worth[kept] = self._worth_of(self._table[kept])
        self.merges.append(pairs)
        self.count -= len(pairs)

        successor, merged = np.arange(len(self._sizes)), np.zeros(len(self._sizes), bool)
        successor[gone], merged[pairs] = kept, True
        changed = merged[self._edges[:, 0]] | merged[self._edges[:, 1]]
        edges = distinct_pairs(successor[self._edges[changed]], len(successor))
        self._edges = np.concatenate([self._edges[~changed], edges])
        self._costs = np.concatenate([self._costs[~changed], self._costs_of(edges)])
