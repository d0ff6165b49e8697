"""Formats that say themselves what their columns hold.

A file may come from a stranger, so none is allowed to name other files: GDAL sees only what has
been checked to be a GeoPackage or a shapefile.
"""

import io
import json
import re
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from dcviz.data.arrow import as_frame
from dcviz.data.geography import LOCAL_CRS, is_on_earth
from dcviz.io.reading.options import Options

if TYPE_CHECKING:
    from dcviz.io.reading.parts import Files

_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
# As in EPSG:3067, urn:ogc:def:crs:ESRI::102003 and http://www.opengis.net/def/crs/EPSG/0/3067.
_CRS_CODE = re.compile(r"([A-Za-z]\w*)[:/](?:[\d.]*[:/])?(\w+)$")


def parquet(source: bytes | Path, options: Options, notes: list[str]) -> pd.DataFrame:
    """Read a Parquet file or folder. With GeoParquet's metadata it is a GeoDataFrame."""
    from dcviz.io.reading.parts import Files

    files = Files.of(source)
    groups = [
        footer.row_group(i) for footer in files.metadata for i in range(footer.num_row_groups)
    ]
    width, n_rows = files.metadata[0].num_columns, sum(group.num_rows for group in groups)
    stored = sum(group.total_byte_size for group in groups)
    options.require_room(max(stored, 4 * width * n_rows))
    options.require_room(n_columns=len(files.metadata[0].schema.to_arrow_schema()))
    layout = files.layout()
    table = pa.concat_tables(layout.read(part) for part in files.parts)
    return _with_shapes(table, files) if files.has_shapes else as_frame(table)


def _with_shapes(table: pa.Table, files: "Files") -> pd.DataFrame:
    import geopandas

    described = json.loads(files.metadata[0].metadata[b"geo"])["columns"]
    names = [name for name in table.column_names if name in described]
    sources = (part.source for part in files.parts)
    shapes = pd.concat(
        geopandas.read_parquet(io.BytesIO(file) if isinstance(file, bytes) else file, columns=names)
        for file in sources
    ).reset_index(drop=True)
    # A column of bounding boxes is the file's spatial index, and no part of the table.
    boxes = {
        about["covering"]["bbox"]["xmin"][0] for about in described.values() if "covering" in about
    }
    order = [name for name in table.column_names if name not in boxes]
    others = as_frame(table.select([name for name in order if name not in names]))
    return shapes.join(others)[order]


def geojson(data: bytes, options: Options, notes: list[str]) -> pd.DataFrame:
    """Read a feature collection."""
    import geopandas
    from shapely.geometry import shape

    content = json.loads(data)
    if not (isinstance(content, dict) and content.get("type") in ("FeatureCollection", "Feature")):
        raise ValueError("It is JSON, but not GeoJSON.")
    features = content.get("features", [content])
    if not features:
        raise ValueError("It has no features.")
    shapes = geopandas.GeoSeries(
        [shape(feature["geometry"]) if feature.get("geometry") else None for feature in features]
    )
    records = pd.DataFrame([feature.get("properties") or {} for feature in features], dtype=object)
    ids = [feature.get("id") for feature in features]
    if "id" not in records and any(one is not None for one in ids):
        records.insert(0, "id", pd.Series(ids, dtype=object))
    columns = {
        "geometry (2)" if name == "geometry" else name: _typed(column)
        for name, column in records.items()
    }
    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=_crs(content, shapes, notes))


def _typed(column: pd.Series) -> pd.Series:
    """Type a column of JSON's values. Integers with gaps stay integers, and "inf" is a number."""
    present = column.dropna()
    kinds = set(map(type, present))
    if kinds == {float, str} and all(isinstance(x, float) or x in ("inf", "-inf") for x in present):
        return column.astype(float)
    if kinds == {int} and len(present) < len(column):
        return column.astype("Int64") if present.abs().max() < 2**63 else column
    return column.infer_objects()


def _crs(content: dict[str, Any], shapes: Any, notes: list[str]) -> Any:
    """Return the CRS that a GeoJSON file names: by a code only, as other names can open files."""
    from pyproj import CRS
    from pyproj.exceptions import CRSError

    name = str(((content.get("crs") or {}).get("properties") or {}).get("name", ""))
    if not name or name.upper().endswith("CRS84"):
        if is_on_earth(shapes):
            return 4326
        notes.append("The coordinates are not degrees, and the file does not say what they are.")
        return None
    if code := _CRS_CODE.search(name):
        with suppress(CRSError):
            return CRS.from_authority(code[1].upper(), code[2])
    notes.append("The file's coordinate system has no known place on Earth, and is a plane.")
    return LOCAL_CRS


def _layer_of(path: Path, **options: Any) -> pd.DataFrame:
    """Read a layer with GDAL. Integers with gaps, which come as floats, are read again."""
    import geopandas
    import pyogrio

    table, about = geopandas.read_file(path, **options), pyogrio.read_info(path, **options)
    rounded = [
        name
        for name, dtype in zip(about["fields"], about["dtypes"], strict=True)
        if dtype.startswith(("int", "bool")) and table[name].dtype.kind == "f"
    ]
    if rounded:
        exact = pyogrio.read_arrow(path, columns=rounded, read_geometry=False, **options)[1]
        table[rounded] = as_frame(exact)[rounded]
    return table


def geopackage(data: bytes, options: Options, notes: list[str]) -> pd.DataFrame:
    """Read one layer, by default the first."""
    import geopandas

    if not data.startswith(b"SQLite format 3\0"):
        raise ValueError("It is not a GeoPackage.")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "table.gpkg")).write_bytes(data)
        layer = _layer(geopandas.list_layers(path)["name"].tolist(), options, notes)
        return _layer_of(path, layer=layer)


def shapefile(archive: zipfile.ZipFile, options: Options, notes: list[str]) -> pd.DataFrame:
    """Read a shapefile from a zip archive, by default its first."""
    members = [PurePosixPath(name) for name in files_in(archive)]
    layers = {member.stem: member for member in members if member.suffix.lower() == ".shp"}
    chosen = layers[_layer(list(layers), options, notes)]
    with tempfile.TemporaryDirectory() as folder:
        for member in members:
            suffix = member.suffix.lower()
            if member.with_suffix("") == chosen.with_suffix("") and suffix in _SHAPEFILE_PARTS:
                Path(folder, f"table{suffix}").write_bytes(archive.read(str(member)))
        for suffix in _SHAPEFILE_PARTS[1:3]:
            if not Path(folder, f"table{suffix}").exists():
                raise ValueError(f"{chosen.name} lacks its {suffix} file. Zip them together.")
        if not archive.read(str(chosen)).startswith(b"\0\0\x27\x0a"):
            raise ValueError(f"{chosen.name} is not a shapefile.")
        return _layer_of(Path(folder, "table.shp"), encoding=options.encoding)


def files_in(archive: zipfile.ZipFile) -> list[str]:
    """List an archive's files, without folders and what macOS adds."""
    return [
        n
        for n in archive.namelist()
        if not (n.endswith("/") or "__MACOSX" in n or PurePosixPath(n).name.startswith("."))
    ]


def _layer(names: list[str], options: Options, notes: list[str]) -> str:
    if options.sheet is not None and options.sheet not in names:
        raise ValueError(f"It has no layer {options.sheet!r}, only {', '.join(map(repr, names))}.")
    if options.sheet is None and len(names) > 1:
        notes.append(f"The layer {names[0]!r} was read, and not {', '.join(map(repr, names[1:]))}.")
    return names[0] if options.sheet is None else str(options.sheet)
