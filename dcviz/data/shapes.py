"""A table's polygons, and putting shapes on the flat map."""

from typing import Any

import numpy as np
import shapely

from dcviz.data import geography

_POLYGONAL = shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON


def areas(shape: Any) -> Any:
    """Keep only the polygons of a shape."""
    if shape.geom_type.endswith("Polygon"):
        return shape
    parts = shapely.get_parts(shapely.get_parts(shape))
    parts = [part for part in parts if part.geom_type == "Polygon" and not part.is_empty]
    return parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)


def each_areas(shapes: np.ndarray) -> np.ndarray:
    """Do `areas` for an array of shapes."""
    shapes = np.array(shapes, dtype=object)
    for row in np.flatnonzero(~np.isin(shapely.get_type_id(shapes), _POLYGONAL)):
        shapes[row] = areas(shapes[row])
    return shapes


def flattened(shapes: Any, projection: str) -> np.ndarray:
    """Put shapes on the flat map: a GeoSeries in any CRS, or shapely's in X's coordinates."""
    is_planar = projection == geography.PLANAR
    if (geometry := geography.geometry_of(shapes)) is not None:
        shapes = (geometry if is_planar else geography.in_degrees(geometry)).to_numpy()
    shapes = np.atleast_1d(shapes)
    if not is_planar:
        shapes = shapely.segmentize(shapes, 0.5)  # a line that is straight in degrees bends
    shapes = shapely.transform(shapes, lambda corners: geography.project(corners, projection))
    return np.asarray(shapely.make_valid(shapes))


def polygons_of(table: Any) -> Any:
    """Return a GeoDataFrame's geometry if it is made of polygons, or else None."""
    geometry = geography.geometry_of(table)
    if geometry is None:
        return None
    shapes = geometry.to_numpy()
    present = shapes[~(shapely.is_missing(shapes) | shapely.is_empty(shapes))]
    is_polygon = np.isin(shapely.get_type_id(present), _POLYGONAL)
    return geometry if len(present) and is_polygon.all() else None
