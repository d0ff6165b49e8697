"""GeoJSON as RFC 7946 has it, and GeoPackage."""

import io
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from pyarrow import compute as pc

from dcviz.data import antimeridian, geography
from dcviz.io.writing import columns

_LARGEST_INTEGER = 2**63 - 1


def write_geojson(table: Any, path: Path) -> None:
    """Write features in longitude and latitude, with outer rings anticlockwise, cut at 180°.

    Shapes with no known place on Earth keep their coordinates. The ``crs`` member of GeoJSON's
    first edition then says so, without which every program would take them for degrees.
    """
    header: dict[str, Any] = {"type": "FeatureCollection"}
    if _is_on_earth(table):
        shapes = antimeridian.wrapped(geography.in_degrees(table.geometry).to_numpy())
    else:
        shapes = table.geometry.to_numpy()
        system = geography.LOCAL_CRS if table.crs is None else table.crs.to_wkt()
        header["crs"] = {"type": "name", "properties": {"name": system}}
    placed = np.isfinite(shapely.bounds(shapes)).all(axis=1)
    geometries = np.full(len(shapes), "null", dtype=object)
    geometries[placed] = shapely.to_geojson(shapely.orient_polygons(shapes[placed]))
    fields = {name: _json_values(column) for name, column in _attributes(table).items()}
    with path.open("w", encoding="utf-8") as stream:
        stream.write(json.dumps(header).removesuffix("}") + ', "features": [')
        for row, geometry in enumerate(geometries):
            properties = json.dumps({name: values[row] for name, values in fields.items()})
            stream.write(",\n" if row else "\n")
            stream.write(
                f'{{"type": "Feature", "properties": {properties}, "geometry": {geometry}}}'
            )
        stream.write("\n]}\n")


def write_geopackage(table: Any, path: Path) -> None:
    """Write one layer, in the table's own coordinates."""
    import geopandas

    # SQLite ignores the case of names, and the layer needs two columns of its own.
    taken: set[str] = set()
    fields = {
        _unused(name, taken): pd.arrays.ArrowExtensionArray(_geopackage_values(column))
        for name, column in _attributes(table).items()
    }
    options = {"FID": _unused("fid", taken), "GEOMETRY_NAME": _unused("geom", taken)}
    system = table.crs or (None if _is_on_earth(table) else geography.LOCAL_CRS)
    shapes = geopandas.GeoSeries(table.geometry.to_numpy(), crs=system)
    layer = geopandas.GeoDataFrame(
        fields | {options["GEOMETRY_NAME"]: shapes}, geometry=options["GEOMETRY_NAME"]
    )
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        layer.to_file(image, driver="GPKG", layer="rows", layer_options=options, use_arrow=True)
    path.write_bytes(image.getbuffer())


def _is_on_earth(table: Any) -> bool:
    """A table with no CRS says in ``attrs`` if its model took it for a plane."""
    if table.crs is None and table.attrs.get(geography.PLANAR):
        return False
    return geography.is_on_earth(table.geometry)


def _attributes(table: Any) -> dict[str, pd.Series]:
    return {str(name): column for name, column in table.items() if name != table.geometry.name}


def _unused(name: str, taken: set[str]) -> str:
    """Return the name, numbered if it is `taken` in any letter case, and take it."""
    candidate, number = name, 1
    while candidate.lower() in taken:
        number += 1
        candidate = f"{name}_{number}"
    taken.add(candidate.lower())
    return candidate


def _json_values(column: pd.Series) -> list[Any]:
    if column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed"):
        cells = column.where(column.notna(), None)  # JSON needs no one type for a column
        return [columns.for_json(cell) for cell in cells]
    cells = columns.decoded(column)
    if pa.types.is_decimal(cells.type):
        cells = columns.decimals_as_floats(cells)
    elif pa.types.is_time(cells.type) or pa.types.is_duration(cells.type):
        cells = columns.as_text(cells)
    return [columns.for_json(cell) for cell in cells.to_pylist()]


def _geopackage_values(column: pd.Series) -> pa.Array:
    cells = columns.decoded(column)
    if pa.types.is_decimal(cells.type):
        return columns.decimals_as_floats(cells)
    if pa.types.is_uint64(cells.type):
        fits = (pc.max(cells).as_py() or 0) <= _LARGEST_INTEGER
        return cells.cast(pa.int64()) if fits else columns.as_text(cells)
    if pa.types.is_timestamp(cells.type) and columns.in_whole_milliseconds(cells):
        return cells.cast(pa.timestamp("ms", cells.type.tz and "UTC"))
    if columns.is_number(cells) or pa.types.is_date32(cells.type) or pa.types.is_binary(cells.type):
        return cells
    return columns.as_text(cells)
