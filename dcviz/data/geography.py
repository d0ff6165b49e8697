"""Locations: finding them in a table, and the flat map on which distances are measured."""

import sys
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dcviz.core.types import Floats
from dcviz.data.schema import kinds

if TYPE_CHECKING:
    from dcviz.data.table import Table

PLANAR = "planar"
# Coordinates this large cannot be degrees, even mistyped ones.
_PROJECTED = 1000


def geometry_of(data: Any) -> Any:
    """Return the GeoSeries of a GeoDataFrame or GeoSeries, or else None."""
    geopandas = sys.modules.get("geopandas")
    if geopandas is None or not isinstance(data, geopandas.GeoDataFrame | geopandas.GeoSeries):
        return None
    return getattr(data, "geometry", None)


def in_degrees(geometry: Any) -> Any:
    """Return geometry in longitude and latitude, or as it is if it has no place on Earth."""
    return (
        geometry if geometry.crs is None or geometry.crs.is_engineering else geometry.to_crs(4326)
    )


def locations(table: "Table", planar: bool = False) -> "Table":
    """Reduce a table to its two coordinates. A shape stands at a point inside it."""
    if table.geometry is not None:
        present = np.isfinite(table.geometry.bounds.to_numpy()).all(axis=1)
        places = np.full((len(present), 2), np.nan)
        points = table.geometry[present].representative_point()
        places[present] = (points if planar else in_degrees(points)).get_coordinates().to_numpy()
        frame = pd.DataFrame(places, table.frame.index, ["lon", "lat"])
        return replace(table, frame=frame, named=False, geometry=None)
    frame = table.frame
    if frame.shape[1] != 2 or any(kinds.kind_of(frame[name]) != "number" for name in frame):
        raise ValueError(
            "With geographic=True, X must be two numeric columns, longitude then latitude, or a "
            f"GeoDataFrame. It has {', '.join(map(repr, frame.columns[:6]))}."
        )
    return table


def choose_projection(places: Floats, names: list[str], planar: bool) -> str:
    """Return an equidistant projection about the places' centre, or `PLANAR` if they have one."""
    known = places[~np.isnan(places).any(axis=1)]
    if len(known) == 0:
        raise ValueError("No row has a location.")
    if planar or np.median(np.abs(known).max(axis=1)) > _PROJECTED:
        return PLANAR
    if names[0].lower().startswith("lat") and names[1].lower().startswith(("lon", "lng")):
        raise ValueError(f"Longitude must come first, but {names[0]!r} does. They may be swapped.")
    _require_degrees(known)
    lon, lat = np.radians(known).T
    x, y, z = np.mean([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=1)
    centre = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    return f"+proj=aeqd +lon_0={centre[0]:.4f} +lat_0={centre[1]:.4f} +R=6371008.8 +units=km"


def _require_degrees(places: Floats) -> None:
    wrong = (np.abs(places[:, 1]) > 90) | (places[:, 0] < -180) | (places[:, 0] > 360)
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
