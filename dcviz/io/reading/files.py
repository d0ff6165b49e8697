"""`dcviz.read_table`."""

import gzip
import io
import os
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path, PurePath
from typing import Any, BinaryIO

import pandas as pd

from dcviz.data.table import CONVENTIONS
from dcviz.data.text import encoder_of
from dcviz.io.reading import cells, formats, grids, netcdf, outline
from dcviz.io.reading.options import MOST_BYTES, AmbiguousFileError, Options

_TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", "")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TYPED: dict[str, Callable[[bytes, Options, list[str]], pd.DataFrame]] = {
    ".parquet": formats.parquet,
    ".pq": formats.parquet,
    ".nc": netcdf.netcdf,
    ".nc4": netcdf.netcdf,
    ".geojson": formats.geojson,
    ".json": formats.geojson,
    ".gpkg": formats.geopackage,
}
SUFFIXES = tuple(filter(None, (*_TEXT, *_WORKBOOKS, *_TYPED, ".gz", ".zip")))


def read_table(
    source: str | os.PathLike | BinaryIO,
    *,
    sheet: str | int | None = None,
    header: int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    as_text: Iterable[str] = (),
    as_numbers: Iterable[str] = (),
    model: Any = None,
    max_bytes: int = MOST_BYTES,
) -> pd.DataFrame:
    """Read a table as people save one. The options are needed only where a file is ambiguous.

    Parameters
    ----------
    source
        A path, or a binary file whose ``name`` has the suffix. CSV and TSV (gzipped or zipped
        too), Excel, OpenDocument, Parquet, NetCDF, GeoJSON, GeoPackage or a zipped shapefile.
    sheet
        A sheet's name or its number from 1, or a layer's name. By default the first.
    header
        The row of the column names, counted from 1, or 0 if there is none.
    separator, encoding
        Those of a text file.
    decimal
        "." or ",", for columns in which 1.234 or 1,234 could be either.
    day_first
        For columns in which 01/02/2024 could be either.
    as_text, as_numbers
        Columns to keep exactly as they are written, and those to read as numbers, with any text
        among them missing.
    model
        A fitted model that the table is for. Its categories are read as text, and columns that
        could be read in two ways as they were in its training file.
    max_bytes
        The most that the file may unpack to.

    Returns
    -------
    DataFrame
        A GeoDataFrame for a geographic file. ``attrs["notes"]`` says what was skipped or changed.

    Raises
    ------
    ValueError
        Names the cause, and for an ambiguous file the option that settles it.
    """
    text, numbers = ((n,) if isinstance(n, str) else tuple(n) for n in (as_text, as_numbers))
    layout = sheet, header, separator, encoding
    options = Options(*layout, decimal, day_first, text, numbers, max_bytes, *_known_to(model))
    notes: list[str] = []
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    name = PurePath(str(getattr(source, "name", "the file")) if path is None else path).name
    if path is not None and not path.exists():
        raise FileNotFoundError(f"There is no file {str(path)!r}.")
    try:
        if path is not None and path.is_dir():
            table = formats.parquet(path, options, notes)
        elif path is not None:
            options.require_room(path.stat().st_size)
            table = _read(path.read_bytes(), name, options, notes)
        else:
            table = _read(source.read(max_bytes + 1), name, options, notes)  # type: ignore[union-attr]
        if len(table) == 0:
            raise ValueError("It has no rows.")
        options.require_room(n_columns=table.shape[1])
    except (AmbiguousFileError, PermissionError, MemoryError, Warning):
        raise
    except Exception as error:  # each library reports damage in its own way
        own = type(error) is ValueError and str(error).endswith(".")
        cause = str(error) if own else f"It is damaged, or not what its name says ({error})."
        raise ValueError(f"Cannot read {name}. {cause}") from error
    table.columns = outline.distinct_names(list(table.columns), notes)
    table.attrs = {"notes": notes} | {k: v for k, v in table.attrs.items() if k in CONVENTIONS}
    return table


def _known_to(model: Any) -> tuple[tuple[str, ...], dict[str, object]]:
    if model is None:
        return (), {}
    encoder, attrs = encoder_of(model.result_), model.result_.attrs
    pairs = zip(encoder.sources, encoder.roles, strict=False)
    categories = getattr(encoder, "texts", [name for name, role in pairs if role == "level"])
    return tuple(categories), {
        name: attrs[f"file_{name}"] for name in CONVENTIONS if f"file_{name}" in attrs
    }


def _read(data: bytes, name: str, options: Options, notes: list[str]) -> pd.DataFrame:
    options.require_room(len(data))
    suffix = PurePath(name).suffix.lower()
    if not data:
        raise ValueError("It is empty.")
    if suffix == ".gz":
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(options.max_bytes + 1)
        return _read(unpacked, PurePath(name).stem, options, notes)
    if suffix == ".zip":
        archive = zipfile.ZipFile(io.BytesIO(data))
        options.require_room(sum(member.file_size for member in archive.infolist()))
        members = formats.files_in(archive)
        if any(member.lower().endswith(".shp") for member in members):
            return cells.retyped(formats.shapefile(archive, options, notes), options, notes)
        if len(members) != 1 or members[0].lower().endswith((".zip", ".gz")):
            raise ValueError("A zip archive must hold one table, or a shapefile with its parts.")
        return _read(archive.read(members[0]), members[0], options, notes)
    if suffix in _TYPED:
        return cells.retyped(_TYPED[suffix](data, options, notes), options, notes)
    if suffix not in _TEXT + _WORKBOOKS:
        hint = "Zip it with its .shx, .dbf and .prj files. " * (suffix == ".shp")
        raise ValueError(f"{hint}The suffix must be one of {' '.join(SUFFIXES)}.")
    is_workbook = suffix in _WORKBOOKS or data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0"))
    grid = (grids.of_workbook if is_workbook else grids.of_text)(data, options, notes)
    return cells.typed(outline.table_in(grid, options, notes), grid.separator, options, notes)
