"""Polygons as line segments, each with the polygon on either side."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely

from dcviz.core.types import Floats, Ints

# Two segments are one if their ends agree to this share of the map's width.
_RESOLUTION = 1e-7


@dataclass(frozen=True, eq=False)
class Mosaic:
    """The `segments` as (x0, y0, x1, y1), and their two `owners`. A shore has -1 as the second."""

    segments: Floats
    owners: Ints

    @classmethod
    def of(cls, polygons: np.ndarray) -> Self:
        """Pair up the segments that two polygons share."""
        parts, part_owner = shapely.get_parts(polygons, return_index=True)
        rings, ring_part = shapely.get_rings(parts, return_index=True)
        corners, ring = shapely.get_coordinates(rings, return_index=True)
        is_segment = (ring[1:] == ring[:-1]) & np.any(corners[1:] != corners[:-1], axis=1)
        segments = np.hstack([corners[:-1], corners[1:]])[is_segment]
        if len(segments) == 0:
            return cls(segments, np.empty((0, 2), np.intp))
        owner = part_owner[ring_part[ring[1:][is_segment]]]
        step = _RESOLUTION * np.ptp(corners, axis=0).max()
        x, y = np.round((corners - corners.min(axis=0)) / step).astype(np.int64).T
        ids = np.unique(x << 32 | y, return_inverse=True)[1]
        keys = np.minimum(ids[:-1], ids[1:]) * len(ids) + np.maximum(ids[:-1], ids[1:])
        _, first, same = np.unique(keys[is_segment], return_index=True, return_inverse=True)
        other = np.full(len(first), -1)
        repeated = np.arange(len(same)) != first[same]
        other[same[repeated]] = owner[repeated]
        return cls(segments[first], np.column_stack([owner[first], other]))

    def borders(self, labels: Ints) -> tuple[Floats, Ints]:
        """Return the segments between different clusters or on a shore, and those clusters."""
        sides = np.append(labels, -1)[self.owners]
        differ = sides[:, 0] != sides[:, 1]
        return self.segments[differ], sides[differ]
