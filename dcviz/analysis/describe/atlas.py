"""A table's rows on the flat map, and the shapes that a fit gives them there."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely
from scipy.spatial import KDTree

from dcviz.analysis.describe import regions
from dcviz.core.regions.cells import Cells
from dcviz.core.regions.mosaic import Mosaic
from dcviz.core.types import Floats, Ints, Mask
from dcviz.data.scaling import Scaler
from dcviz.data.shapes import each_areas, flattened, polygons_of
from dcviz.models.partitions import Partition
from dcviz.models.partitions.regions import ConnectedRegions

# More corners than this would make each repaint slow.
_MOST_CORNERS = 25_000
# A region's number may stand at so many of its places, out of so many that are looked at.
_ANCHORS, _CANDIDATES = 24, 200
# Borders are measured from points that are this share of the map's width apart.
_BORDER_STEP = 1 / 300


@dataclass(frozen=True, eq=False)
class Outlines:
    """One fit's regions.

    Attributes
    ----------
    cells
        Each region's shape, if the rows are points.
    borders, sides
        Segments as (x0, y0, x1, y1), and the two regions of each; -1 for none or not known.
    neighbours
        Pairs of regions that touch.
    """

    cells: np.ndarray | None
    borders: Floats
    sides: Ints
    neighbours: Ints

    def around(self, region: int) -> Floats:
        """Return the segments of one region's border."""
        return self.borders[np.any(self.sides == region, axis=1)]


@dataclass(frozen=True, eq=False)
class Atlas:
    """Each row's place, with either the `area` that they cover or each row's polygon."""

    scaler: Scaler
    places: Floats
    area: Any = None
    polygons: np.ndarray | None = None
    # The Voronoi diagram of a partition's places, which all fits to these rows share.
    _diagram: list[Cells] = field(default_factory=list)

    @classmethod
    def of(cls, scaler: Scaler, points: Floats, X: Any, boundary: Any = None) -> Self:
        """Prepare scaled `points`, which came from `X`, for drawing."""
        places, geometry = points * scaler.spread + scaler.offset, polygons_of(X)
        if geometry is None or boundary is not None:
            return cls(scaler, places, regions.covered(places, boundary, scaler.projection, X))
        polygons = each_areas(flattened(geometry, scaler.projection))
        for tolerance in regions.width_of(places) / np.array([600, 250]):
            if shapely.get_num_coordinates(polygons).sum() > _MOST_CORNERS:
                polygons = shapely.coverage_simplify(polygons, tolerance)
        return cls(scaler, places, None, polygons)

    def of_rows(self, rows: Ints | None) -> Self:
        """Return the atlas of some of the rows, over the same area."""
        if rows is None:
            return self
        polygons = None if self.polygons is None else self.polygons[rows]
        return type(self)(self.scaler, self.places[rows], self.area, polygons)

    @cached_property
    def strays(self) -> Mask:
        """The rows that lie far outside the `frame`."""
        return regions.strays(self.places)

    @cached_property
    def frame(self) -> Floats:
        """The corners of what a map should first show."""
        if self.polygons is not None:
            shapes = self.polygons[~self.strays]
        else:
            shapes = shapely.get_parts(self.area)
            holds_stray = shapely.intersects(shapes, shapely.multipoints(self.places[self.strays]))
            shapes = shapes if holds_stray.all() else shapes[~holds_stray]
        return np.asarray(shapely.get_coordinates(shapely.geometrycollections(shapes).convex_hull))

    @cached_property
    def _mosaic(self) -> Mosaic:
        assert self.polygons is not None
        return Mosaic.of(self.polygons)

    def outlines(self, partition: Partition, labels: Ints) -> Outlines:
        """Return the regions of a fit."""
        if isinstance(partition, ConnectedRegions):
            if not (self._diagram and np.array_equal(self._diagram[0].points, partition.places)):
                self._diagram[:] = [Cells(partition.places)]
            near = self._diagram[0].neighbours(partition.regions)
        else:
            box = shapely.box(*self.places.min(axis=0), *self.places.max(axis=0))
            box = self.area or box.buffer(1e-3 * self.scaler.spread[0])
            whole = regions.flat_cells(partition, self.scaler, box.envelope)
            near = shapely.STRtree(whole).query(whole, "dwithin", 1e-4 * self.scaler.spread[0]).T
            near = near[near[:, 0] < near[:, 1]]
        if self.polygons is not None:
            borders, sides = self._mosaic.borders(labels)
            return Outlines(None, borders, sides, np.vstack([near, sides[sides.min(axis=1) >= 0]]))
        if isinstance(partition, ConnectedRegions):
            whole = self._diagram[0].dissolved(partition.regions, len(partition))
        cells = each_areas(shapely.intersection(whole, self.area))
        mosaic = Mosaic.of(cells)
        return Outlines(cells, mosaic.segments, mosaic.owners, near)

    def region_at(self, outlines: Outlines, labels: Ints, point: Floats) -> int | None:
        """Return the region whose shape, as it is drawn, holds a point of the flat map."""
        shapes = self.polygons if outlines.cells is None else outlines.cells
        holding = np.flatnonzero(shapely.intersects_xy(shapes, *point))
        if len(holding) == 0:
            return None
        return int(labels[holding[0]] if outlines.cells is None else holding[0])

    def anchors(self, outlines: Outlines, labels: Ints) -> dict[int, Floats]:
        """Return places for each region's number, the deepest inside it first.

        The roomiest region comes first. The other places are for when a map is zoomed in.
        """
        starts, ends = np.hsplit(outlines.borders, 2)
        step = _BORDER_STEP * np.ptp(self.frame, axis=0).max()
        lines = shapely.linestrings(np.stack([starts, ends], axis=1))
        tree = KDTree(shapely.get_coordinates(shapely.segmentize(lines, step)))
        anchors, rooms = {}, {}
        for region in np.unique(labels).tolist():
            own = self.places[labels == region]
            own = own[:: len(own) // _CANDIDATES + 1]
            depths = tree.query(own)[0]
            deepest_first = np.argsort(-depths, kind="stable")
            anchors[region] = own[deepest_first[:: len(own) // _ANCHORS + 1]]
            rooms[region] = depths.max()
        return {region: anchors[region] for region in sorted(rooms, key=lambda k: -rooms[k])}
