"""The polygons of a partition of the plane."""

import numpy as np

from dcviz.core.types import Floats


def cell_polygons(planes: Floats, low: Floats, high: Floats) -> list[Floats]:
    """Return each cell's corners within the box from `low` to `high`; none if it lies outside.

    Cutting the box by half-planes copes with prototypes that are collinear or very far away,
    where Delaunay-based routines fail.
    """
    box = np.array([low, [high[0], low[1]], high, [low[0], high[1]]], dtype=float)
    tolerance = 1e-9 * np.linalg.norm(high - low)
    polygons = []
    for plane in planes:
        borders = planes - plane
        borders /= np.maximum(np.linalg.norm(borders[:, :2], axis=1, keepdims=True), 1e-30)
        corners = box
        for _ in planes:
            beyond = corners @ borders[:, :2].T + borders[:, 2]
            if len(corners) == 0 or beyond.max() <= tolerance:
                break
            corners = _cut(corners, beyond[:, beyond.max(axis=0).argmax()])
        polygons.append(corners)
    return polygons


def _cut(corners: Floats, beyond: Floats) -> Floats:
    """Keep the part of a convex polygon where `beyond`, given at its corners, is not positive."""
    kept = []
    for end in range(len(corners)):
        start = end - 1
        if (beyond[start] > 0) != (beyond[end] > 0):
            along = beyond[start] / (beyond[start] - beyond[end])
            kept.append(corners[start] + along * (corners[end] - corners[start]))
        if beyond[end] <= 0:
            kept.append(corners[end])
    return np.array(kept).reshape(-1, 2)
