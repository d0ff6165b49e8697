"""Locations: finding them in a table, and the flat map on which distances are measured."""

import re
import sys
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from dcviz.core.types import Floats, Mask

PLANAR = "planar"
# Stands for coordinates of which nothing is known but that they are not degrees.
LOCAL_CRS = 'LOCAL_CS["Local plane",UNIT["unknown",1],AXIS["X",EAST],AXIS["Y",NORTH]]'
# Coordinates this large cannot be degrees, even mistyped ones.
_PROJECTED = 1000
# In a file of degrees an edge may be long, as a box round a continent has, but hardly this long.
_LONGEST_EDGE = 270
# Up to this share of places out of range are errors among degrees, such as 999 for "unknown".
_MISTYPED_SHARE = 0.02
_PLANE_AXES = ["easting", "northing"]
_LONGITUDE = re.compile(r"(?<![a-z])(lon|lng|long|longitude)(?![a-z])|longitud")
_LATITUDE = re.compile(r"(?<![a-z])lat(?![a-z])|latitud")


def geometry_of(data: Any) -> Any:
    """Return the GeoSeries of a GeoDataFrame or GeoSeries, or else None."""
    geopandas = sys.modules.get("geopandas")
    if geopandas is None or not isinstance(data, geopandas.GeoDataFrame | geopandas.GeoSeries):
        return None
    return getattr(data, "geometry", None)


def is_on_earth(geometry: Any) -> bool:
    """Tell whether a GeoSeries can be put in degrees or, having no CRS, could be in them."""
    if geometry.crs is not None:
        return _leads_to_degrees(geometry.crs)
    corners = geometry.bounds.to_numpy().reshape(-1, 2)
    return not _out_of_range(corners[np.isfinite(corners).all(axis=1)], slack=1e-6).any()


@lru_cache(16)
def _leads_to_degrees(crs: Any) -> bool:
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        Transformer.from_crs(crs, 4326)
    except ProjError:  # a site's own grid, or another planet
        return False
    return True


def in_degrees(geometry: Any) -> Any:
    """Return a GeoSeries in longitude and latitude, with shapes that cross 180° cut there."""
    if geometry.crs is not None and not is_on_earth(geometry):
        raise ValueError(f"Shapes in {geometry.crs.name!r} have no longitude and latitude.")
    projected = geometry.crs is not None and not geometry.crs.is_geographic
    degrees = geometry if geometry.crs is None else geometry.to_crs(4326)
    return _rejoined(degrees, 180 if projected else _LONGEST_EDGE)


def _rejoined(geometry: Any, longest_edge: float) -> Any:
    from dcviz.data import antimeridian

    shapes = antimeridian.rejoined(geometry.to_numpy(), longest_edge)
    return type(geometry)(shapes, geometry.index, crs=geometry.crs)


def points_of(geometry: Any, planar: bool) -> pd.DataFrame:
    """Return a point inside each shape: in degrees, unless `planar` or not on Earth."""
    present = np.isfinite(geometry.bounds.to_numpy()).all(axis=1)
    shapes = geometry[present]
    planar = planar or not is_on_earth(shapes)
    if not planar and (shapes.crs is None or shapes.crs.is_geographic):
        shapes = _rejoined(shapes, _LONGEST_EDGE)  # or the point may be on the far side
    points = shapes.representative_point()
    places = np.full((len(present), 2), np.nan)
    places[present] = (points if planar else in_degrees(points)).get_coordinates().to_numpy()
    return pd.DataFrame(places, geometry.index, _PLANE_AXES if planar else ["lon", "lat"])


def choose_projection(places: Floats, names: list[str], planar: bool) -> str:
    """Return an equidistant projection about the places' centre, or `PLANAR` if they have one."""
    known = places[~np.isnan(places).any(axis=1)]
    if len(known) == 0:
        raise ValueError("No row has a location.")
    first, second = (re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower() for name in names)
    named = any(word.search(name) for word in (_LONGITUDE, _LATITUDE) for name in (first, second))
    if planar or [first, second] == _PLANE_AXES:
        return PLANAR
    if np.median(np.abs(known).max(axis=1)) > _PROJECTED or (not named and _is_grid(known, first)):
        return PLANAR
    if _LATITUDE.search(first) and _LONGITUDE.search(second) and not _LONGITUDE.search(first):
        raise ValueError(f"Longitude must come first, but {names[0]!r} does. They may be swapped.")
    _require_degrees(known)
    lon, lat = np.radians(known).T
    x, y, z = np.mean([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=1)
    centre = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    return f"+proj=aeqd +lon_0={centre[0]:.4f} +lat_0={centre[1]:.4f} +R=6371008.8 +units=km"


def _is_grid(places: Floats, first_name: str) -> bool:
    """Tell whether so many places cannot be degrees that they are not mistyped or swapped ones."""
    may_be_swapped = first_name != "x" and not _out_of_range(places[:, ::-1]).any()
    return bool(_out_of_range(places).mean() > _MISTYPED_SHARE and not may_be_swapped)


def _out_of_range(places: Floats, slack: float = 0) -> Mask:
    lon, lat = places.T
    return np.asarray((np.abs(lat) > 90 + slack) | (lon < -180 - slack) | (lon > 360 + slack))


def _require_degrees(places: Floats) -> None:
    wrong = _out_of_range(places)
    if wrong.any():
        lon, lat = places[wrong][0]
        raise ValueError(
            f"Longitude {lon:g} and latitude {lat:g} are out of range. Longitude comes first: "
            "the two columns may be swapped. If they are not degrees, set geographic='planar'."
        )


@lru_cache(16)
def _transformer(projection: str) -> Any:
    from pyproj import Transformer

    return Transformer.from_pipeline(projection)


def project(places: Floats, projection: str) -> Floats:
    """Put (rows, 2) places on the flat map, which is in kilometres unless it is `PLANAR`."""
    if projection == PLANAR:
        return places
    _require_degrees(places)
    flat = np.column_stack(_transformer(projection).transform(*places.T))
    return np.where(np.isfinite(flat), flat, np.nan)


def unproject(flat: Floats, projection: str) -> Floats:
    """Invert `project`. Longitudes run on past ±180°, so that shapes stay whole."""
    if projection == PLANAR:
        return flat
    east, north = flat.reshape(-1, 2).T
    places = np.column_stack(_transformer(projection).transform(east, north, direction="INVERSE"))
    middle = float(projection.split("+lon_0=")[1].split()[0])
    places[:, 0] = (places[:, 0] - middle + 180) % 360 + middle - 180
    return places.reshape(flat.shape)
