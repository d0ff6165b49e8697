"""Writing a DataFrame for a spreadsheet or another program, with text staying text."""

import codecs
import os
from collections.abc import Iterable
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
from pyarrow import compute as pc
from pyarrow import csv

from dcviz.core.kernel.blocks import map_blocks
from dcviz.data.geography import geometry_of, in_degrees
from dcviz.data.schema.kinds import holds_collections
from dcviz.io.atomic import replacing

TEXT_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".parquet", ".geojson", ".gpkg")
_TEXT_ROWS = 20_000
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_575, 16_384, 32_767
# A spreadsheet would run such a cell. A bare sign or a plain number is harmless.
_FORMULA = r"^(\s*[=@].|\s*[+-](?:.*[^\d.,\s%+-]|[\d.,\s%]+[+-]))"


def suffix_of(path: str | os.PathLike) -> str:
    """Return the format that a path asks for."""
    name = Path(path).name.lower()
    if (suffix := next((own for own in SUFFIXES if name.endswith(own)), None)) is None:
        raise ValueError(f"{Path(path).name} must end in one of {' '.join(SUFFIXES)}.")
    return suffix


def require_fits(table: pd.DataFrame, path: str | os.PathLike) -> None:
    """Refuse a table that the path's format cannot hold."""
    suffix = suffix_of(path)
    if suffix == ".xlsx" and (len(table) > _EXCEL_ROWS or table.shape[1] >= _EXCEL_COLUMNS):
        raise ValueError(
            f"An Excel sheet holds {_EXCEL_ROWS:,} rows and {_EXCEL_COLUMNS:,} columns, and this "
            f"table is {len(table):,} × {table.shape[1]:,}. Use CSV or Parquet."
        )
    if suffix in (".geojson", ".gpkg") and geometry_of(table) is None:
        raise ValueError(f"These rows have no shapes to write as {suffix}. Use CSV or Parquet.")


def write(table: pd.DataFrame, path: str | os.PathLike) -> None:
    """Write a table without its index, in the format of the path's suffix."""
    require_fits(table, path)
    suffix = suffix_of(path)
    if suffix in TEXT_SUFFIXES:
        write_parts([table], path)
        return
    table = _prepared(table, suffix)
    with replacing(path) as draft:
        if suffix == ".parquet":
            table.to_parquet(draft, index=False)
        elif suffix == ".geojson":
            shapes = table.set_geometry(in_degrees(table.geometry))
            draft.write_text(shapes.to_json(drop_id=True, default=str), "utf-8")
        elif suffix == ".gpkg":
            table.to_file(draft, layer="rows")
        else:
            _write_excel(table, draft)


def write_parts(parts: Iterable[pd.DataFrame], path: str | os.PathLike) -> None:
    """Write tables one below the other, as CSV or TSV."""
    suffix = suffix_of(path)
    with (
        replacing(path) as draft,
        pa.output_stream(draft, "gzip" if suffix.endswith(".gz") else None) as stream,
    ):
        for number, part in enumerate(parts):
            table, plain = _as_text(_prepared(part, suffix))
            if number == 0 and not plain:  # without it Excel takes UTF-8 for Latin-1
                stream.write(codecs.BOM_UTF8)
            starts = range(0, max(len(table), 1), _TEXT_ROWS)
            for batch in (starts[i : i + 8] for i in range(0, len(starts), 8)):
                lines = partial(_lines, table, "\t" if ".tsv" in suffix else ",", number == 0)
                stream.writelines(map_blocks(lines, batch))


def _lines(table: pa.Table, separator: str, headed: bool, start: int) -> pa.Buffer:
    sink, options = (
        pa.BufferOutputStream(),
        csv.WriteOptions(include_header=headed and start == 0, delimiter=separator),
    )
    csv.write_csv(table.slice(start, _TEXT_ROWS), sink, options)
    return sink.getvalue()


def _prepared(table: pd.DataFrame, suffix: str) -> pd.DataFrame:
    geometry, table = geometry_of(table), table.rename(columns=str).reset_index(drop=True)
    table.attrs = {}
    for name in table.columns.drop([] if geometry is None else [geometry.name]):
        if (plain := _plain(table[name], nested=suffix == ".parquet")) is not None:
            table[name] = plain
    flat = geometry is not None and suffix in (*TEXT_SUFFIXES, ".xlsx")
    return pd.DataFrame(table.to_wkt(rounding_precision=-1)) if flat else table


def _plain(column: pd.Series, nested: bool) -> pd.Series | None:
    """Return a column as text if the formats have no such kind; None if it can stay."""
    if isinstance(column.dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    coded = isinstance(column.dtype, pd.CategoricalDtype)
    kind = types.infer_dtype(column.cat.categories if coded else column, skipna=True)
    unusual = ("mixed", "mixed-integer", "unknown-array", "interval", "period", "bytes", "complex")
    endless = (
        kind == "integer" and column.dtype == object and not column.dropna().abs().lt(2**63).all()
    )
    if nested and holds_collections(column) and all(isinstance(c, list | None) for c in column):
        return None
    return (
        column.astype(object).map(str, na_action="ignore") if kind in unusual or endless else None
    )


def _disarmed(cells: Any) -> Any:
    if not pc.any(
        pc.match_substring_regex(pc.unique(pc.utf8_slice_codeunits(cells, 0, 1)), r"[\s=@+-]")
    ).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"(?s){_FORMULA}", r"'\1")


def _as_text(table: pd.DataFrame) -> tuple[pa.Table, bool]:
    """Return a table that is safe to open in a spreadsheet, and whether it is all ASCII."""
    columns, plain = [], True
    for _, column in table.items():
        if column.dtype.kind in "mM":
            column = column.astype(str).where(column.notna())
        cells = pa.array(column, from_pandas=True)
        if pa.types.is_dictionary(cells.type):
            cells = cells.cast(cells.type.value_type)
        if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
            plain = plain and pc.all(pc.string_is_ascii(cells), min_count=0).as_py()
            cells = _disarmed(cells)
        columns.append(cells)
    names = _disarmed(pa.array(table.columns.tolist())).to_pylist()
    return pa.table(columns, names), plain and "".join(names).isascii()


def _beyond_excel(cell: object) -> bool:
    """Excel has no durations, no time zones and no dates before March 1900."""
    early = isinstance(cell, date) and (cell.year, cell.month) < (1900, 3)
    return early or isinstance(cell, timedelta) or getattr(cell, "tzinfo", None) is not None


def _write_excel(table: pd.DataFrame, path: Path) -> None:
    import xlsxwriter

    columns = []
    for name, column in table.items():
        cells = column.astype(object).where(column.notna(), None).tolist()
        if column.dtype.kind in "iuf":  # a cell is a finite float
            for row in np.flatnonzero(np.abs(column.to_numpy(float, na_value=0)) > 2**53):
                exact = column.dtype.kind == "f" and np.isfinite(cells[row])
                cells[row] = cells[row] if exact else str(cells[row])
        elif any(map(_beyond_excel, cells)):
            cells = [None if cell is None else str(cell) for cell in cells]
        elif any(isinstance(cell, str) and len(cell) > _EXCEL_CHARACTERS for cell in cells):
            raise ValueError(f"A cell of {name!r} is too long for Excel. Use CSV or Parquet.")
        columns.append(cells)
    timed = any(
        (c.dropna() != c.dropna().dt.normalize()).any()
        for _, c in table.select_dtypes("datetime").items()
    )
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd" + " hh:mm:ss" * timed}
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet("rows")
        sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell))
        sheet.freeze_panes(1, 0)
        for index, name in enumerate(table.columns):
            dated = table.dtypes.iloc[index].kind == "M"
            sheet.set_column(index, index, min(max(len(name) + 2, 19 if dated else 11), 40))
        sheet.write_row(0, 0, table.columns, book.add_format({"bold": True}))
        for number, cells in enumerate(zip(*columns, strict=True), 1):
            sheet.write_row(number, 0, cells)
