"""The shapes of regions of points: each is the union of its points' Voronoi cells."""

import numpy as np
import shapely
from scipy.spatial import KDTree, Voronoi

from dcviz.core.types import Floats, Ints

# Four points, this many widths of the map away, close every cell and take nothing from the map.
_FAR = 20


class Cells:
    """The Voronoi diagram of distinct `points`, from which regions are drawn in milliseconds."""

    def __init__(self, points: Floats) -> None:
        self.points, self._tree = points, KDTree(points)
        middle, width = points.mean(axis=0), np.ptp(points, axis=0).max() or 1.0
        frame = _FAR * width * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1.1]])
        diagram = Voronoi(np.vstack([points - middle, frame]))
        is_finite = diagram.ridge_points.min(axis=1) < len(points)
        self._sides = np.minimum(diagram.ridge_points[is_finite], len(points))
        self._ridges = diagram.vertices[np.array(diagram.ridge_vertices)[is_finite]] + middle

    def neighbours(self, labels: Ints) -> Ints:
        """Return the pairs of regions whose cells touch, with repeats."""
        sides = np.append(labels, -1)[self._sides]
        return sides[(sides[:, 0] != sides[:, 1]) & (sides.min(axis=1) >= 0)]

    def dissolved(self, labels: Ints, count: int) -> np.ndarray:
        """Return each region's shape. Only the ridges between regions are touched."""
        first, second = np.append(labels, -1)[self._sides.T]
        lines = shapely.multilinestrings(shapely.linestrings(self._ridges[first != second]))
        faces = shapely.get_parts(shapely.polygonize([shapely.node(shapely.line_merge(lines))]))
        inside = shapely.get_coordinates(shapely.point_on_surface(faces))
        owners = labels[self._tree.query(inside)[1]]
        return np.array([shapely.union_all(faces[owners == region]) for region in range(count)])
