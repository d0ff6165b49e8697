"""Regions under a floor so high that agglomeration, which overshoots it, gives too few."""

from dataclasses import replace

import numpy as np

from dcviz.core.regions.agglomeration import agglomerate
from dcviz.core.regions.borders import Borders
from dcviz.core.regions.places import Places
from dcviz.core.types import Ints

# Agglomeration ends with groups of about one and a half floors, so half the floor gives enough.
_LOWERED = 0.5
# Levelling ends after so many sweeps without progress, or so many in all.
_PATIENCE, _MOST_SWEEPS = 60, 600


class FloorError(ValueError):
    """The floor cannot be met. `most` is the largest number of regions that were found to."""

    def __init__(self, most: int) -> None:
        super().__init__(most)
        self.most = most


def packed(places: Places, count: int, enough: int) -> Ints:
    """Return `count` regions that reach the floor, which `enough` of them are known to.

    Finding the most is NP-hard (max-p regions). So the error has the most that this search finds.
    """
    # What a place has beyond the floor is of use to no other region.
    places = replace(places, sizes=np.minimum(places.sizes, places.floor))
    ceiling = int(places.sizes.sum() / places.least)
    if count <= ceiling and (labels := _levelled(places, count)) is not None:
        return labels
    low, high = min(enough, ceiling), min(count - 1, ceiling)
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (low, middle - 1) if _levelled(places, middle) is None else (middle, high)
    raise FloorError(low)


def _levelled(places: Places, count: int) -> Ints | None:
    """Even out regions of a lower floor: those of the outcome, or else compact ones."""
    rng = np.random.default_rng(0)  # so that the number in an error holds for every seed
    for guide in (places, places.by_position()):
        lowered = replace(guide, floor=_LOWERED * places.floor)
        borders = Borders(places, agglomerate(lowered, fewest=count).cut(count))
        if borders.labels.max() + 1 < count:
            continue
        least_lack, last_progress = np.inf, 0
        for sweep in range(_MOST_SWEEPS):
            if (lack := borders.level(rng)) == 0:
                return borders.labels
            if lack < least_lack:
                least_lack, last_progress = lack, sweep
            elif sweep - last_progress > _PATIENCE:
                break
    return None
