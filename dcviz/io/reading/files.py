"""`dcviz.read_table`."""

import gzip
import io
import mmap
import os
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from dcviz.data.fields.encoder import grids_in
from dcviz.data.table import CONVENTIONS
from dcviz.data.text import encoder_of
from dcviz.io.reading import (
    cells,
    delimited,
    exclusions,
    formats,
    netcdf,
    outline,
    statistical,
    transposing,
    workbooks,
)
from dcviz.io.reading.options import FILE_CHOICES, MOST_BYTES, AmbiguousFileError, Options

# Formats that say what their columns hold. Any other file is a workbook or text, by its content.
_TYPED: dict[str, Callable[[bytes, Options, list[str]], pd.DataFrame]] = {
    ".parquet": formats.parquet,
    ".pq": formats.parquet,
    ".nc": netcdf.netcdf,
    ".nc4": netcdf.netcdf,
    ".geojson": formats.geojson,
    ".json": formats.geojson,
    ".gpkg": formats.geopackage,
    **statistical.READERS,
}
_TEXT = (".csv", ".tsv", ".tab", ".txt", ".dat", ".data")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# The usual ones. Text is read under any suffix.
SUFFIXES = (*_TEXT, *_WORKBOOKS, *_TYPED, ".gz", ".zip")
_MAPPED_BYTES = 10_000_000  # a smaller file is copied in a few milliseconds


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
    as_dates: Iterable[str] = (),
    leave_out: Iterable[tuple[Any, ...]] = (),
    transpose: bool = False,
    fields: bool | str = False,
    model: Any = None,
    max_bytes: int = MOST_BYTES,
) -> pd.DataFrame:
    r"""Read a table as people save one. The options are needed only where a file is ambiguous.

    Parameters
    ----------
    source
        A path, or a binary file whose ``name`` has the suffix. Delimited text under any
        suffix, Excel, OpenDocument, Parquet, NetCDF, SPSS, Stata, SAS, ARFF, GeoJSON, GeoPackage
        or a zipped shapefile. Any of them may be gzipped, or alone in a zip archive.
    sheet
        A sheet's name or its number among the visible ones from 1, or a layer's name.
        By default the first.
    header
        The row of the column names, counted from 1, or 0 if there is none.
    separator, encoding
        Those of a text file.
    decimal
        "." or ",", for columns in which 1.234 or 1,234 could be either.
    day_first
        For columns in which 01/02/2024 could be either.
    as_text, as_numbers, as_dates
        Columns to keep exactly as they are written, and those to read as numbers or as dates,
        with any other text among them missing.
    leave_out
        Rows to leave out, such as subtotals, as a list of (column, test, value). A test is "is",
        "is not", "contains", "is above", "is below", or "is empty", which takes no value.
    transpose
        Make columns of the file's rows, as for genes in rows and samples in columns. The file's
        first column names them.
    fields
        For NetCDF, make a row of each time and not of each cell, with each field as one column.
        The name of a variable, such as the target, makes rows of its dimensions instead.
    model
        A fitted model that the table is for. Its categories are read as text, and columns that
        could be read in two ways as they were in its training file.
    max_bytes
        The most that the file may unpack to.

    Returns
    -------
    DataFrame
        A GeoDataFrame for a geographic file. ``attrs["notes"]`` says what was skipped or changed,
        and ``attrs["sheets"]`` lists a workbook's sheets if it has several.

    Raises
    ------
    ValueError
        Names the cause, and for an ambiguous file the option that settles it.

    Examples
    --------
    >>> import pathlib
    >>> import dcviz
    >>> _ = pathlib.Path("firms.csv").write_text("zip;turnover\n01067;1.234,50\n10115;99,90\n")
    >>> dcviz.read_table("firms.csv").to_dict("list")
    {'zip': ['01067', '10115'], 'turnover': [1234.5, 99.9]}
    """
    categories, usual = _known_to(model)
    options = Options(
        sheet=sheet,
        header=header,
        separator=separator,
        encoding=encoding,
        decimal=decimal,
        day_first=day_first,
        as_text=_names(as_text),
        as_numbers=_names(as_numbers),
        as_dates=_names(as_dates),
        leave_out=tuple(leave_out),
        transpose=transpose,
        fields=fields if model is None else False,
        grids={} if model is None else grids_in(model.result_),
        max_bytes=max_bytes,
        categories=categories,
        usual=usual,
    )
    notes: list[str] = []
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    name = PurePath(str(getattr(source, "name", "the file")) if path is None else path).name
    if path is not None and not path.exists():
        raise FileNotFoundError(f"There is no file {str(path)!r}.")
    try:
        if path is not None and path.is_dir():
            table = _from_typed(formats.parquet(path, options, notes), options, notes)
        elif path is not None:
            options.require_room(path.stat().st_size)
            table = _read(_content(path), name, options, notes)
        else:
            table = _read(source.read(max_bytes + 1), name, options, notes)  # type: ignore[union-attr]
        if len(table) == 0:
            raise ValueError("It has no rows.")
        options.require_room(n_columns=table.shape[1])
    except (AmbiguousFileError, PermissionError, MemoryError, Warning):
        raise
    except Exception as error:  # each library reports damage in its own way
        is_ours = type(error) is ValueError and str(error).endswith(".")
        cause = str(error) if is_ours else f"It is damaged, or not what its name says ({error})."
        raise ValueError(f"Cannot read {name}. {cause}") from error
    table.columns = outline.distinct_names(list(table.columns), notes)
    kept = (*CONVENTIONS, "sheet", "sheets")
    table.attrs = {"notes": notes} | {k: v for k, v in table.attrs.items() if k in kept}
    return table


def choices_for(name: str) -> list[str]:
    """List those of the `FILE_CHOICES` that can change how a file of this name is read."""
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    if suffix in _TYPED:
        return ["sheet"] if suffix == ".gpkg" else [*netcdf.reading_for(name), "transpose"]
    if suffix == ".zip":
        return [choice for choice in FILE_CHOICES if choice != "fields"]
    idle = ("separator", "encoding") if suffix in _WORKBOOKS else ("sheet",)
    return [choice for choice in FILE_CHOICES if choice not in (*idle, "fields")]


def _names(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _known_to(model: Any) -> tuple[tuple[str, ...], dict[str, object]]:
    """Return a model's columns of categories, and the conventions of its training file."""
    if model is None:
        return (), {}
    encoder, attrs = encoder_of(model.result_), model.result_.attrs
    categories = encoder.categorical
    return tuple(categories), {
        name: attrs[f"file_{name}"] for name in CONVENTIONS if f"file_{name}" in attrs
    }


def _content(path: Path) -> delimited.Bytes:
    """Return a file's bytes. Those of a large one are mapped, which spares a copy."""
    with path.open("rb") as file:
        if path.stat().st_size > _MAPPED_BYTES:
            with suppress(OSError):  # not every file system can
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return file.read()


def _read(data: delimited.Bytes, name: str, options: Options, notes: list[str]) -> pd.DataFrame:
    options.require_room(len(data))
    suffix = PurePath(name).suffix.lower()
    if not data:
        raise ValueError("It is empty.")
    if suffix == ".gz":
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(data)).read(options.max_bytes + 1)
        return _read(unpacked, PurePath(name).stem, options, notes)
    if suffix == ".zip":
        return _read_archive(zipfile.ZipFile(io.BytesIO(data)), options, notes)
    if suffix == ".shp":
        raise ValueError("Zip it with its .shx, .dbf and .prj files.")
    if suffix in _TYPED:
        return _from_typed(_TYPED[suffix](data[:], options, notes), options, notes)
    if data[:8].startswith(workbooks.SIGNATURES):
        grid = workbooks.grid_of(data[:], options, notes)
    else:
        grid = delimited.grid_of(data, options, notes)
    columns = outline.table_in(grid, options, notes)
    if options.transpose:
        columns = transposing.transposed(columns, notes)
    table = _typed(columns, grid.separator, options, notes)
    table.attrs |= grid.attrs
    return table


def _typed(
    columns: dict[str, pa.ChunkedArray], separator: str, options: Options, notes: list[str]
) -> pd.DataFrame:
    """Convert the cells of the rows that are kept, so that a subtotal's label spoils no column."""
    if options.leave_out:
        whole = cells.typed(columns, separator, options, [])
        kept = pa.array(exclusions.kept_rows(whole, options.leave_out, notes))
        columns = {name: column.filter(kept) for name, column in columns.items()}
        # The rows that are left out may be the only ones to show how the file writes its values.
        options = replace(options, usual=options.usual | whole.attrs)
    return cells.typed(columns, separator, options, notes)


def _read_archive(archive: zipfile.ZipFile, options: Options, notes: list[str]) -> pd.DataFrame:
    options.require_room(sum(member.file_size for member in archive.infolist()))
    members = formats.files_in(archive)
    by_suffix = {PurePath(member).suffix.lower(): member for member in members}
    if ".shp" in by_suffix:
        return _from_typed(formats.shapefile(archive, options, notes), options, notes)
    if len(members) == 2 and set(by_suffix) == {".sas7bdat", ".sas7bcat"}:
        data, catalog = archive.read(by_suffix[".sas7bdat"]), archive.read(by_suffix[".sas7bcat"])
        return _from_typed(statistical.sas(data, options, notes, catalog), options, notes)
    if len(members) != 1 or members[0].lower().endswith((".zip", ".gz")):
        raise ValueError("A zip archive must hold one table, or a shapefile with its parts.")
    return _read(archive.read(members[0]), members[0], options, notes)


def _from_typed(table: pd.DataFrame, options: Options, notes: list[str]) -> pd.DataFrame:
    """Apply the options to a table whose file gave its columns kinds."""
    if not options.transpose:
        table = cells.retyped(table, options, notes)
        return exclusions.without_rows(table, options.leave_out, notes)
    columns = transposing.transposed(transposing.as_cells(table), notes)
    return _typed(columns, ",", options, notes)
