"""What an array's coordinates are: time, latitude, longitude, or the area of its cells.

They are known by their attributes under the CF conventions, or else by their usual names.
"""

import re
from collections.abc import Hashable

import numpy as np
import xarray as xr

from dcviz.core.types import Floats
from dcviz.data.fields.calendars import is_cftime

_NAMES = {
    "latitude": r"(nav_|geo|[xtu])?lat(itude|s|_rho|cell)?",
    "longitude": r"(nav_|geo|[xtu])?lon(g|gitude|s|_rho|cell)?",
    "cell_area": r"(cell|grid|[tu])?_?area(cell[aor]?|_t)?",
    "time": r"(valid_|ocean_)?times?(_counter)?|t|date|day|month|year",
    "realization": r"member(_id)?|realization|ens(emble)?|number|run",
}
_UNITS = {"latitude": r"degrees?_?n(orth)?", "longitude": r"degrees?_?e(ast)?"}
# A step between coordinates that is this many times the next one is a hole, and not a cell.
_HOLE = 3


def is_kind(name: Hashable, coordinate: xr.DataArray | xr.Variable, kind: str) -> bool:
    """Tell whether a coordinate is of a `kind`, which is a standard name of the CF conventions."""
    if coordinate.attrs.get("standard_name") == kind:
        return True
    if kind in _UNITS and re.fullmatch(_UNITS[kind], str(coordinate.attrs.get("units")), re.I):
        return True
    return bool(re.fullmatch(_NAMES[kind], str(name), re.I))


def find(array: xr.DataArray, kind: str) -> xr.DataArray | None:
    """Return an array's "latitude", "longitude" or "cell_area", if it has one."""
    measures = array.attrs.get("cell_measures", array.encoding.get("cell_measures", ""))
    declared = re.findall(r"area: *(\S+)", str(measures)) if kind == "cell_area" else []
    for name, coordinate in array.coords.items():
        is_numeric = coordinate.ndim > 0 and coordinate.dtype.kind in "iuf"
        if is_numeric and (name in declared or is_kind(name, coordinate, kind)):
            return coordinate
    return None


def time_of(data: xr.Dataset | xr.DataArray, dims: tuple[Hashable, ...]) -> Hashable | None:
    """Return the coordinate, or the dimension, that is the time along one of these `dims`."""
    along = [name for name, own in data.coords.items() if own.ndim == 1 and own.dims[0] in dims]
    for name in [*dims, *along]:
        if data[name].dtype.kind == "M" or is_cftime(data[name].values):
            return name
    for dim in dims:
        is_counted = " since " in str(data[dim].attrs.get("units"))
        if data[dim].dtype.kind in "iufm" and (is_counted or is_kind(dim, data[dim], "time")):
            return dim
    return None


def cell_areas(grid: xr.DataArray) -> xr.Variable | None:
    """Return the cells' areas in any unit: as supplied, or else from latitude and longitude."""
    if (supplied := find(grid, "cell_area")) is not None:
        areas = supplied.variable.fillna(0)
        if areas.min() < 0 or areas.max() == 0:
            raise ValueError(f"The cell areas in {supplied.name!r} must be positive.")
        return areas
    lat, lon = find(grid, "latitude"), find(grid, "longitude")
    if lat is None or np.abs(lat).max() > 90:
        return None
    if lat.ndim == 2:
        is_sheet = lon is not None and set(lon.dims) == set(lat.dims) and min(lat.shape) > 1
        if lon is None or not is_sheet:
            return None
        return xr.Variable(lat.dims, _sheet_areas(lat.values, lon.transpose(*lat.dims).values))
    if lat.ndim > 2 or (lon is not None and lon.dims == lat.dims):
        return None  # scattered places, such as stations
    heights = np.radians(_widths(lat.values))
    # A cell at a pole is a cap of half the height, whose mean cosine is about an eighth of that.
    areas = xr.Variable(lat.dims, heights * np.maximum(np.cos(np.radians(lat.values)), heights / 8))
    if lon is None or lon.ndim > 1:
        return areas
    return areas * xr.Variable(lon.dims, _widths(unwrapped(lon.values)))


def unwrapped(longitudes: Floats) -> Floats:
    """Shift longitudes by whole turns, so that the seam falls in the widest gap between them."""
    turned = np.unique(longitudes[np.isfinite(longitudes)] % 360)
    gaps = np.diff(turned, append=turned[0] + 360)
    own_gap = 360 - (np.nanmax(longitudes) - np.nanmin(longitudes))
    if gaps.max() <= 1.5 * own_gap:
        return longitudes
    west = turned[(gaps.argmax() + 1) % len(turned)]
    return np.asarray((longitudes - west) % 360 + (west + 180) % 360 - 180)


def on_sphere(lat: Floats, lon: Floats) -> Floats:
    """Return unit vectors, along a new last axis."""
    lat, lon = np.radians(lat, dtype=float), np.radians(lon, dtype=float)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def _widths(centres: Floats) -> Floats:
    """Return the distance between each cell's borders, which lie halfway to its neighbours."""
    distinct, positions = np.unique(centres.astype(float), return_inverse=True)
    if len(distinct) < 2:
        return np.ones(len(centres))
    steps = np.pad(np.diff(distinct), 1, mode="edge")
    shorter, longer = np.minimum(steps[:-1], steps[1:]), np.maximum(steps[:-1], steps[1:])
    return np.where(longer > _HOLE * shorter, shorter, (shorter + longer) / 2)[positions]


def _sheet_areas(lat: Floats, lon: Floats) -> Floats:
    """Return the areas that the steps along a curvilinear grid's two axes span."""
    along_rows, along_columns = np.gradient(on_sphere(lat, lon), axis=(0, 1))
    areas = np.linalg.norm(np.cross(along_rows, along_columns), axis=-1)
    return np.where(np.isnan(areas), np.nanmedian(areas), areas)
