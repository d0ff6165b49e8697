"""Formats that say themselves what their columns hold.

A file may come from a stranger, so none is allowed to name other files: GDAL sees only what has
been checked to be a GeoPackage or a shapefile, and HDF5's external links are refused.
"""

import io
import json
import tempfile
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from dcviz.data.table import as_pandas, with_index
from dcviz.io.reading.options import Options

_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")


def parquet(source: bytes | Path, options: Options, notes: list[str]) -> pd.DataFrame:
    """Read a Parquet file or folder. With GeoParquet's metadata it is a GeoDataFrame."""
    import pyarrow as pa
    from pyarrow import parquet as pq

    def opened() -> Any:
        return pa.BufferReader(source) if isinstance(source, bytes) else source

    dataset = pq.ParquetDataset(opened())
    require_same_columns(dataset)
    width, parts = len(dataset.schema), [fragment.metadata for fragment in dataset.fragments]
    stored = sum(m.row_group(i).total_byte_size for m in parts for i in range(m.num_row_groups))
    options.require_room(max(stored, 4 * width * sum(m.num_rows for m in parts)), width)
    if b"geo" in (dataset.schema.metadata or {}):
        import geopandas

        return geopandas.read_parquet(opened())
    return with_index(as_pandas(dataset.read()))


def require_same_columns(dataset: Any) -> None:
    """Refuse a Parquet folder whose files differ: readers would keep only the first's columns."""
    files = [(Path(own.path).name, set(own.physical_schema.names)) for own in dataset.fragments]
    for name, columns in files:
        if odd := columns ^ files[0][1]:
            raise ValueError(f"Only one of {files[0][0]} and {name} has the column {min(odd)!r}.")


def netcdf(data: bytes, options: Options, notes: list[str]) -> pd.DataFrame:
    """Read the variables that share the largest one's grid, with a row for each cell."""
    import xarray as xr

    hdf5 = not data.startswith(b"CDF")
    if hdf5:
        _require_self_contained(data)
    with xr.open_dataset(io.BytesIO(data), engine="h5netcdf" if hdf5 else "scipy") as content:
        if "dcviz_format" in content.attrs:
            raise ValueError("It is a saved model, not a table. Open it with dcviz.load.")
        if not content.data_vars:
            raise ValueError("It has no variables.")
        largest = max(content.data_vars.values(), key=lambda array: array.size)
        apart = [n for n, v in content.variables.items() if not set(v.dims) <= set(largest.dims)]
        if named := [repr(name) for name in apart if name in content.data_vars]:
            notes.append(f"{', '.join(named)} lie on another grid, and were left out.")
        content = content.drop_vars(apart)
        options.require_room(8 * largest.size * len(content.variables), len(content.variables))
        # A dimension of the largest variable alone, with named steps, is that variable's columns.
        for dim in largest.dims if largest.ndim > 1 else ():
            users = [name for name, array in content.data_vars.items() if dim in array.dims]
            if len(users) == 1 and dim in content.coords and content[dim].dtype.kind in "OSUT":
                wide = content[largest.name].to_dataset(dim)
                content = wide.merge(content.drop_dims([dim]), compat="override")
                break
        table = content.to_dataframe([dim for dim in largest.dims if dim in content.dims])
    return table.reset_index(
        [name for name in table.index.names if name in content.coords]
    ).reset_index(drop=True)


def _require_self_contained(data: bytes) -> None:
    import h5py

    def points_out(name: str, link: Any) -> bool | None:
        if isinstance(link, h5py.ExternalLink):
            return True
        item = file[name] if isinstance(link, h5py.HardLink) else None
        return (
            True if isinstance(item, h5py.Dataset) and (item.external or item.is_virtual) else None
        )

    with h5py.File(io.BytesIO(data)) as file:
        if file.visititems_links(points_out):
            raise ValueError("It refers to other files. Save it as one.")


def geojson(data: bytes, options: Options, notes: list[str]) -> pd.DataFrame:
    """Read a feature collection."""
    import geopandas

    content = json.loads(data)
    if not (isinstance(content, dict) and content.get("type") in ("FeatureCollection", "Feature")):
        raise ValueError("It is JSON, but not GeoJSON.")
    features = content.get("features", [content])
    if not features:
        raise ValueError("It has no features.")
    system = str(((content.get("crs") or {}).get("properties") or {}).get("name", ""))
    code = system.rpartition(":")[2]
    table = geopandas.GeoDataFrame.from_features(features, int(code) if code.isdigit() else 4326)
    if np.nanmax(np.abs(table.total_bounds), initial=0) > 360 and not code.isdigit():
        notes.append("The coordinates are not degrees, and the file does not say what they are.")
        table = table.set_crs(None, allow_override=True)
    ids = [feature.get("id") for feature in features]
    if "id" not in table and any(one is not None for one in ids):
        table.insert(0, "id", ids)
    return table[[*table.columns.drop("geometry"), "geometry"]]


def geopackage(data: bytes, options: Options, notes: list[str]) -> pd.DataFrame:
    """Read one layer, by default the first."""
    import geopandas

    if not data.startswith(b"SQLite format 3\0"):
        raise ValueError("It is not a GeoPackage.")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "table.gpkg")).write_bytes(data)
        layer = _layer(geopandas.list_layers(path)["name"].tolist(), options, notes)
        return geopandas.read_file(path, layer=layer)


def shapefile(archive: zipfile.ZipFile, options: Options, notes: list[str]) -> pd.DataFrame:
    """Read a shapefile from a zip archive, by default its first."""
    import geopandas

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
        return geopandas.read_file(Path(folder, "table.shp"), encoding=options.encoding)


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
