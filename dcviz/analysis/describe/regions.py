"""Clusters of locations as shapes. Shapes are made on the model's flat map."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from dcviz.core.stats.polygons import cell_polygons
from dcviz.core.types import Floats, Ints
from dcviz.data import geography
from dcviz.data.scaling import Scaler
from dcviz.models.partitions import Partition


def footprint(places: Floats) -> Any:
    """Return the area around the places, in as many pieces as there are islands of them."""
    places = np.unique(places, axis=0)
    extent = np.ptp(places, axis=0).max() or 1.0
    some = places[:: len(places) // 3000 + 1]
    gaps = KDTree(places).query(some, [min(4, len(places))])[0]
    size = float(np.clip(np.quantile(gaps, 0.995), extent / 110, extent / 8))
    squares = np.unique(np.floor(places / size), axis=0)
    starts = np.flatnonzero(np.r_[True, np.any(np.diff(squares, axis=0) != [0, 1], axis=1)])
    ends = np.r_[starts[1:], len(squares)] - 1
    runs = shapely.box(*(size * squares[starts]).T, *(size * (squares[ends] + 1)).T)
    closed = (
        shapely.union_all(runs).buffer(1.6 * size, quad_segs=4).buffer(-1.2 * size, quad_segs=4)
    )
    return closed.simplify(0.2 * size)


def covered(places: Floats, boundary: Any, projection: str, X: Any) -> Any:
    """Return the area to cut cells to: the user's `boundary`, or else the places' footprint."""
    if len(places) == 0:
        raise ValueError("No row has a location.")
    if boundary is None:
        return footprint(places)
    geometry = geography.geometry_of(X)
    if isinstance(boundary, shapely.Geometry):
        if geometry is not None:
            boundary = type(geometry)([boundary], crs=geometry.crs)
    elif geography.geometry_of(boundary) is None:
        raise TypeError("boundary must be a GeoDataFrame, a GeoSeries or a shapely polygon.")
    elif projection == geography.PLANAR and geometry is not None and geometry.crs and boundary.crs:
        boundary = boundary.to_crs(geometry.crs)
    area = areas(shapely.union_all(flattened(boundary, projection)))
    if not shapely.intersects_xy(area, *places.T).any():
        raise ValueError(
            "The boundary holds none of the rows. It must be made of polygons around them, in "
            "their coordinates, and be smaller than a hemisphere."
        )
    return area


def flat_cells(partition: Partition, scaler: Scaler, area: Any) -> np.ndarray:
    """Return a partition's cells on the flat map, cut to `area`."""
    planes = partition.planes()
    assert planes is not None
    low, high = (np.reshape(area.bounds, (2, 2)) - scaler.offset) / scaler.spread
    scaled = cell_polygons(planes, low - 1, high + 1)
    corners = [own * scaler.spread + scaler.offset for own in scaled]
    cells = [shapely.MultiPoint(points).convex_hull for points in corners]
    return np.array([areas(shape) for shape in shapely.intersection(cells, area)])


def areas(shape: Any) -> Any:
    """Keep only the polygons of a shape."""
    if shape.geom_type.endswith("Polygon"):
        return shape
    parts = shapely.get_parts(shapely.get_parts(shape))
    parts = [part for part in parts if part.geom_type == "Polygon" and not part.is_empty]
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)


def flattened(shapes: Any, projection: str) -> np.ndarray:
    """Put shapes on the flat map: a GeoSeries in any CRS, or shapely's in X's coordinates."""
    if (geometry := geography.geometry_of(shapes)) is not None:
        shapes = (
            geometry if projection == geography.PLANAR else geography.in_degrees(geometry)
        ).to_numpy()
    shapes = np.atleast_1d(shapes)
    if projection != geography.PLANAR:
        shapes = shapely.segmentize(shapes, 0.5)  # a line that is straight in degrees bends
    return np.asarray(
        shapely.make_valid(shapely.transform(shapes, lambda xy: geography.project(xy, projection)))
    )


def polygons_of(table: Any) -> Any:
    """Return a GeoDataFrame's geometry if it is made of polygons, or else None."""
    geometry = geography.geometry_of(table)
    if geometry is None:
        return None
    present = geometry[~(geometry.isna() | geometry.is_empty)]
    return geometry if len(present) and present.geom_type.str.endswith("Polygon").all() else None


@dataclass(frozen=True)
class Mosaic:
    """Polygons as line segments with the polygon on each side, for dissolving borders quickly."""

    segments: Floats
    owners: Ints

    @classmethod
    def of(cls, polygons: np.ndarray) -> "Mosaic":
        """Pair up the segments that two polygons share. An unshared one has the owner -1."""
        parts, part_owner = shapely.get_parts(
            [areas(shape) for shape in polygons], return_index=True
        )
        rings, ring_part = shapely.get_rings(parts, return_index=True)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        joined = ring[1:] == ring[:-1]
        segments = np.hstack([points[:-1], points[1:]])[joined]
        owner = part_owner[ring_part[ring[1:][joined]]]
        middles = np.round((segments[:, :2] + segments[:, 2:]) * 1e6 / np.ptp(points)).view(complex)
        _, first, same = np.unique(middles.ravel(), return_index=True, return_inverse=True)
        other = np.full(len(first), -1)
        repeated = np.arange(len(same)) != first[same]
        other[same[repeated]] = owner[repeated]
        return cls(segments[first], np.column_stack([owner[first], other]))

    def borders(self, labels: Ints) -> tuple[Floats, Ints]:
        """Return the segments between different clusters or at the edge, and those clusters."""
        sides = np.append(labels, -1)[self.owners]
        differ = sides[:, 0] != sides[:, 1]
        return self.segments[differ], sides[differ]


def colouring(neighbours: Ints, wished: Ints, n_colours: int) -> Ints:
    """Give each cluster the colour it `wished` for, unless a neighbour has it; else a rare one."""
    colours = np.full(len(wished), -1)
    touching = np.zeros((len(wished),) * 2, bool)
    touching[neighbours[:, 0], neighbours[:, 1]] = touching[neighbours[:, 1], neighbours[:, 0]] = (
        True
    )
    for cluster, wish in enumerate(wished):
        if wish not in colours[touching[cluster]]:
            colours[cluster] = wish
    for cluster in np.flatnonzero(colours < 0).tolist():
        use = np.bincount(colours + 1, minlength=n_colours + len(wished) + 1)[1:].astype(float)
        use[n_colours:] += len(wished)
        use[[colour for colour in colours[touching[cluster]] if colour >= 0]] = np.inf
        colours[cluster] = use.argmin()
    return colours
