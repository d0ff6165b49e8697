"""Moving places across borders, so that every region stays connected and above the floor.

A sweep prices all moves at once, by the slope of the criterion. Since that is convex in a region's
sums, moves that each gain by the slope also gain together, as in Lloyd's algorithm. Only the few
that gain are then tried one by one.
"""

import numpy as np

from dcviz.core.kernel.blocks import row_slices
from dcviz.core.regions.places import Places
from dcviz.core.types import Floats, Ints

# A way round a place is looked for among so many others. On a map, there is none but through its
# own neighbours and theirs, unless the region surrounds another.
_DETOUR = 32


class Borders:
    """Regions whose borders move. `labels` is changed in place."""

    def __init__(self, places: Places, labels: Ints) -> None:
        self.places, self.labels = places, labels.copy()
        self._count = int(labels.max()) + 1
        self._table = places.table(labels)
        self._neighbours, self._regions = places.graph.neighbours, labels.tolist()
        self._sizes = places.sizes.tolist()
        self._totals = np.bincount(labels, places.sizes).tolist()
        # The places that hold their region together, as far as is known.
        self._joints = np.zeros(len(places), bool)

    def sweep(self, tension: float, temperature: float, rng: np.random.Generator) -> int:
        """Make the moves that gain, and return their number.

        Each pair of neighbours in different regions costs the `tension`. At a `temperature`, a
        move that loses d is made with the probability 1 / (1 + exp(d / temperature)).
        """
        movers, regions, shortening = self._candidates()
        gains = self._gains(movers, regions)
        if temperature:
            gains += rng.logistic(scale=temperature, size=len(gains))
        net = gains + tension * shortening
        wanted = np.flatnonzero(net > 0)
        wanted = wanted[np.argsort(-net[wanted])]
        moved = set()
        for place, region, gain in zip(
            *(part[wanted].tolist() for part in (movers, regions, gains)), strict=True
        ):
            own = self._regions[place]
            if place in moved or self._totals[own] - self._sizes[place] < self.places.least:
                continue
            around = [self._regions[other] for other in self._neighbours[place]]
            there = around.count(region)
            still_gains = gain + tension * (there - around.count(own)) > 0
            if there and still_gains and self._move(place, region):
                moved.add(place)
        self._record(np.fromiter(moved, np.intp))
        return len(moved)

    def level(self, rng: np.random.Generator) -> float:
        """Pass places from larger regions to smaller ones, and return what the regions still lack.

        Two regions may also trade their sizes, so a surplus wanders until it meets a lack.
        """
        movers, regions, shortening = self._candidates()
        order = np.argsort(-shortening - rng.random(len(movers)))
        totals, least, moved = self._totals, self.places.least, set()
        for place, region in zip(movers[order].tolist(), regions[order].tolist(), strict=True):
            if place in moved or totals[self._regions[place]] - self._sizes[place] < totals[region]:
                continue
            touches = any(self._regions[other] == region for other in self._neighbours[place])
            if touches and self._move(place, region):
                moved.add(place)
                if min(totals) >= least:
                    break
        self._record(np.fromiter(moved, np.intp))
        return float(sum(least - total for total in totals if total < least))

    def _candidates(self) -> tuple[Ints, Ints, Ints]:
        """Return the places on a border, a region that each could join, and the edges saved."""
        graph, labels = self.places.graph, self.labels
        first, second = graph.edges.T
        cut = graph.edges[labels[first] != labels[second]]
        keys = cut * self._count + labels[cut[:, ::-1]]
        keys, there = np.unique(keys, return_counts=True)
        movers, regions = np.divmod(keys, self._count)
        indptr = graph.matrix.indptr
        at_home = indptr[movers + 1] - indptr[movers] - np.bincount(cut.ravel())[movers]
        free = ~self._joints[movers]
        return movers[free], regions[free], (there - at_home)[free]

    def _gains(self, movers: Ints, regions: Ints) -> Floats:
        slope, statistics = self.places.criterion.slope(self._table), self.places.statistics
        gains, homes = np.empty(len(movers)), self.labels[movers]
        for rows in row_slices(len(movers), slope.shape[1]):
            change = slope[regions[rows]] - slope[homes[rows]]
            gains[rows] = np.einsum("ij,ij->i", statistics[movers[rows]], change)
        return gains

    def _move(self, place: int, region: int) -> bool:
        """Move a place, unless it holds its region together."""
        if not self._can_leave(place):
            self._joints[place] = True
            return False
        self._totals[self._regions[place]] -= self._sizes[place]
        self._totals[region] += self._sizes[place]
        self._regions[place] = region
        return True

    def _can_leave(self, place: int) -> bool:
        """Tell whether a place has neighbours in its region, which reach each other without it."""
        regions, neighbours, own = self._regions, self._neighbours, self._regions[place]
        apart = {other for other in neighbours[place] if regions[other] == own}
        if len(apart) <= 1:
            return len(apart) == 1
        reached = [apart.pop()]
        seen, limit = {place, reached[0]}, _DETOUR + 2 * len(apart)
        for here in reached:
            for other in neighbours[here]:
                if regions[other] == own and other not in seen:
                    apart.discard(other)
                    if not apart:
                        return True
                    seen.add(other)
                    reached.append(other)
            if len(reached) > limit:
                break
        return False

    def _record(self, moved: Ints) -> None:
        """Bring the arrays up to date with the places that have moved."""
        if len(moved) == 0:
            return
        moved = np.sort(moved)
        regions = np.array([self._regions[place] for place in moved.tolist()])
        each = np.arange(self._count)[:, None]
        change = np.subtract(regions == each, self.labels[moved] == each, dtype=float)
        self._table = self._table + change @ self.places.statistics[moved]
        self.labels[moved] = regions
        beside = [other for place in moved.tolist() for other in self._neighbours[place]]
        self._joints[beside] = False
