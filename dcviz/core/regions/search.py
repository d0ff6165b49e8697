"""The search for connected regions: cut a hierarchy, then let the borders settle.

A cut is only as good as the first merges, which see little but noise. So the search begins with
more regions than are wanted, and in turn settles their borders and merges the likest.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from dcviz.core.kernel.steps import SearchStep
from dcviz.core.regions.agglomeration import Hierarchy, agglomerate
from dcviz.core.regions.borders import Borders
from dcviz.core.regions.floors import packed
from dcviz.core.regions.places import Places
from dcviz.core.types import Ints

# Each place's region, and the smoothing.
Step = SearchStep[Ints, float]

MERGING, SETTLING = "merging neighbours", "settling the borders"
# The regions on the way, as multiples of the number that is wanted.
_SURPLUSES = (4, 2, 1.4)
# The sweeps as the temperature falls to 0: on the way, and at the end. Then come some at 0.
_SWEEPS_ON_THE_WAY, _LAST_SWEEPS, _COLD_SWEEPS = 8, 40, 8
_SWEEPS_PER_STEP = 8
# In units of what the regions gain per place. The tension keeps borders from fraying, which would
# flatter the training places and fail new ones.
_TENSION, _TEMPERATURE = 0.1, 0.3
# A border is judged with whole regions on both sides, so it needs less smoothing than a merge.
_SMOOTHING_OF_BORDERS = 0.35
# The smoothings whose prediction of a share of the places is tried, and the mildest that will do.
_TRIED, _HELD_OUT, _GOOD_ENOUGH = (2, 4, 8, 16, 32, 64), 0.2, 0.95
# A place's prediction has so much of an average place in it, since its neighbours may have nothing.
_SHRINKAGE = 0.05
# Merging averages too. With more, regions do better on new places and worse on their own.
_SHARE_USED = 0.75
# A map of fewer places than this is averaged less, as its width shrinks, and so are the borders of
# regions of fewer: there a place by itself matters.
_LARGE_MAP, _LARGE_REGION = 2000, 100


def chosen_smoothing(places: Places) -> float:
    """Return most of the averaging by which places are best predicted from the others."""
    held = np.random.default_rng(0).random(len(places)) < _HELD_OUT
    criterion = replace(places.criterion, position_weight=0)
    known = replace(places, statistics=places.statistics * ~held[:, None])
    mean = places.statistics.mean(axis=0, keepdims=True)
    gains: dict[int, float] = {}
    for done, steps in pairwise([0, *_TRIED]):
        known = known.smoothed(steps - done)
        slopes = criterion.slope(known.statistics[held] + _SHRINKAGE * mean) - criterion.slope(mean)
        gains[steps] = float(np.sum(places.statistics[held] * slopes))
        # More would blur the whole of a small map.
        if gains[steps] < max(gains.values()) or steps > np.sqrt(len(places)):
            break
    best = max(gains.values())
    enough = [steps for steps, gain in gains.items() if gain >= min(_GOOD_ENOUGH * best, best)]
    return _SHARE_USED * min(enough) * min(len(places) / _LARGE_MAP, 1) ** 0.5


@dataclass(frozen=True)
class Search:
    """A search for `count` regions. It raises `FloorError` if they cannot all reach the floor."""

    places: Places
    count: int
    smoothing: float
    rng: np.random.Generator

    def fresh(self) -> Iterator[Step]:
        """Yield the cut of a hierarchy that is the same for every count, then better regions."""
        hierarchy, first = self._nested()
        yield Step(first, self.smoothing, MERGING, 0.1)
        places = self._for_borders()
        counts = {min(int(surplus * self.count), hierarchy.most) for surplus in _SURPLUSES}
        counts_down = sorted((count for count in counts if count > self.count), reverse=True)
        labels = hierarchy.cut(counts_down[0]) if counts_down else first
        for done, fewer in enumerate([*counts_down, self.count][1:], 1):
            *_, labels = self._annealed(places, labels, _SWEEPS_ON_THE_WAY)
            labels = agglomerate(places.grouped(labels), fewest=fewer).cut(fewer)[labels]
            yield Step(first, self.smoothing, MERGING, 0.1 + 0.4 * done / len(counts_down))
        yield from self._settled(places, labels, _LAST_SWEEPS)

    def resume(self, earlier: Ints) -> Iterator[Step]:
        """Yield unions or parts of `earlier` regions, and then settle their borders."""
        _, labels = self._nested(self.places.graph.within(earlier).pieces())
        yield Step(labels, self.smoothing, MERGING, 0.1)
        yield from self._settled(self._for_borders(), labels, _SWEEPS_ON_THE_WAY)

    def _for_borders(self) -> Places:
        width = min(len(self.places) / (self.count * _LARGE_REGION), 1) ** 0.5
        return self.places.smoothed(_SMOOTHING_OF_BORDERS * width * self.smoothing)

    def _nested(self, within: Ints | None = None) -> tuple[Hierarchy, Ints]:
        """Return a hierarchy, and regions from it; from elsewhere, if the floor is that high."""
        places = self.places.smoothed(self.smoothing)
        hierarchy = agglomerate(places, within)
        if self.count <= hierarchy.most and places.sizes.sum() >= places.least:
            return hierarchy, hierarchy.cut(self.count)
        if within is not None:
            return self._nested()
        return hierarchy, packed(places, self.count, enough=hierarchy.most)

    def _settled(self, places: Places, start: Ints, n_sweeps: int) -> Iterator[Step]:
        labels = start
        for sweep, labels in enumerate(self._annealed(places, start, n_sweeps), 1):
            if sweep % _SWEEPS_PER_STEP == 0 and sweep <= n_sweeps:
                yield Step(labels.copy(), self.smoothing, SETTLING, 0.5 + 0.45 * sweep / n_sweeps)
        yield Step(labels.copy(), self.smoothing)

    def _annealed(self, places: Places, labels: Ints, n_sweeps: int) -> Generator[Ints, None, None]:
        """Yield the regions after each sweep, as one array that changes."""
        borders, unit = Borders(places, labels), max(places.gain(labels), 0) / len(places)
        for heat in np.linspace(1, 0, n_sweeps, endpoint=False):
            borders.sweep(_TENSION * unit, heat * _TEMPERATURE * unit, self.rng)
            yield borders.labels
        for _ in range(_COLD_SWEEPS):
            if borders.sweep(_TENSION * unit, 0, self.rng) == 0:
                return
            yield borders.labels
