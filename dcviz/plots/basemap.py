"""Map tiles under a geographic map, and the Mercator projection that they are in."""

import os
import re
from typing import Any

import numpy as np
import xyzservices
from bokeh.models import WMTSTileSource

from dcviz.core.types import Floats
from dcviz.data import geography

_VARIABLE, _USUAL = "DCVIZ_TILES", "OpenStreetMap Mapnik"
_EARTH_RADIUS = 6_378_137.0
# Tiles end at 85° north and south.
_LAST_LATITUDE = 1.484


def tile_source(tiles: Any = None) -> WMTSTileSource:
    """Return the tiles at an address, or those of a provider in xyzservices, or of its name.

    By default they are those of the environment variable ``DCVIZ_TILES``, or else OpenStreetMap's.
    """
    tiles = tiles or os.environ.get(_VARIABLE) or _USUAL
    if isinstance(tiles, str) and re.match(r"https?://|/", tiles):
        if all(f"{{{part}}}" in tiles.lower() for part in "zxy"):
            return WMTSTileSource(url=tiles)
    elif isinstance(tiles, str | xyzservices.TileProvider):
        try:
            provider = xyzservices.providers.query_name(tiles) if isinstance(tiles, str) else tiles
        except ValueError:
            pass
        else:
            return WMTSTileSource(
                url=provider.build_url(),
                attribution=provider.html_attribution,
                max_zoom=provider.get("max_zoom", 30),
            )
    raise ValueError(
        "tiles must be an address such as 'https://tiles.example.org/{z}/{x}/{y}.png', or a "
        f"provider's name such as {_USUAL!r}, not {tiles!r}."
    )


def to_mercator(flat: Floats, projection: str) -> Floats:
    """Put (points, 2) of the flat map where the tiles have them, in metres at the equator."""
    lon, lat = np.radians(geography.unproject(flat, projection)).T
    north = np.arcsinh(np.tan(lat.clip(-_LAST_LATITUDE, _LAST_LATITUDE)))
    return _EARTH_RADIUS * np.column_stack([lon, north])


def from_mercator(points: Floats, projection: str) -> Floats:
    """Invert `to_mercator`."""
    east, north = points.T / _EARTH_RADIUS
    lon, lat = np.degrees([east, np.arctan(np.sinh(north))])
    return geography.project(np.column_stack([(lon + 180) % 360 - 180, lat]), projection)
