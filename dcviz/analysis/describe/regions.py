"""Clusters of locations as shapes. Shapes are made on the model's flat map."""

from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from dcviz.core.regions.cells import Cells
from dcviz.core.stats.polygons import cell_polygons
from dcviz.core.types import Floats, Ints, Mask
from dcviz.data import geography
from dcviz.data.scaling import Scaler
from dcviz.data.shapes import areas, each_areas, flattened
from dcviz.models.partitions import Partition
from dcviz.models.partitions.regions import ConnectedRegions

# The farthest places are strays if they are at most this share, and so many times as far from the
# middle as any other: such as rows at (0, 0), or with a sign lost.
_STRAY_SHARE, _STRAY_GAP = 0.05, 4


def strays(places: Floats) -> Mask:
    """Tell which few places lie so far from the rest that a map of all would show nothing."""
    distances = np.linalg.norm(places - np.median(places, axis=0), axis=1)
    farthest = np.sort(distances)[-1 - int(_STRAY_SHARE * len(places)) :]
    before_gap = farthest[:-1][(farthest[1:] > _STRAY_GAP * farthest[:-1]) & (farthest[:-1] > 0)]
    return np.asarray(distances > before_gap.min(initial=np.inf))


def width_of(places: Floats) -> float:
    """Return the longer side of the map of the places, less any strays."""
    return float(np.ptp(places[~strays(places)], axis=0).max()) or 1.0


def footprint(places: Floats) -> Any:
    """Return the area around the places, in as many pieces as there are islands of them."""
    extent, places = width_of(places), np.unique(places, axis=0)
    some = places[:: len(places) // 3000 + 1]
    gaps = KDTree(places).query(some[~strays(some)], [min(4, len(places))])[0]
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
    if isinstance(partition, ConnectedRegions):
        whole = Cells(partition.places).dissolved(partition.regions, len(partition))
        return each_areas(shapely.intersection(whole, area))
    planes = partition.planes()
    assert planes is not None
    low, high = (np.reshape(area.bounds, (2, 2)) - scaler.offset) / scaler.spread
    scaled = cell_polygons(planes, low - 1, high + 1)
    corners = [own * scaler.spread + scaler.offset for own in scaled]
    cells = [shapely.MultiPoint(points).convex_hull for points in corners]
    return each_areas(shapely.intersection(cells, area))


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
