"""Writing a DataFrame for a spreadsheet or another program, with every value unchanged.

A value that a format has no type for is written as text. Libraries that hide a failed write, or
crash on one, write to memory, so that a full disk is always an `OSError`.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from dcviz.data.geography import geometry_of
from dcviz.io.atomic import replacing
from dcviz.io.writing import delimited, excel, geographic, parquet

TEXT_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
_WRITERS = {
    ".parquet": parquet.write,
    ".geojson": geographic.write_geojson,
    ".gpkg": geographic.write_geopackage,
}
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", *_WRITERS)


def suffix_of(path: str | os.PathLike) -> str:
    """Return the format that a path asks for."""
    name = Path(path).name.lower()
    if (suffix := next((own for own in SUFFIXES if name.endswith(own)), None)) is None:
        raise ValueError(f"{Path(path).name} must end in one of {' '.join(SUFFIXES)}.")
    return suffix


def require_fits(table: pd.DataFrame, path: str | os.PathLike) -> None:
    """Refuse a table that the path's format cannot hold."""
    suffix = suffix_of(path)
    if suffix == ".xlsx" and (len(table) > excel.MOST_ROWS or table.shape[1] >= excel.MOST_COLUMNS):
        raise ValueError(
            f"An Excel sheet holds {excel.MOST_ROWS:,} rows and {excel.MOST_COLUMNS:,} columns, "
            f"and this table is {len(table):,} × {table.shape[1]:,}. Use CSV or Parquet."
        )
    if suffix in (".geojson", ".gpkg") and geometry_of(table) is None:
        raise ValueError(f"These rows have no shapes to write as {suffix}. Use CSV or Parquet.")


def write(table: pd.DataFrame, path: str | os.PathLike, sheets: Sequence[excel.Sheet] = ()) -> None:
    """Write a table without its index, in the suffix's format. A workbook adds the `sheets`."""
    require_fits(table, path)
    suffix = suffix_of(path)
    if suffix in TEXT_SUFFIXES:
        write_parts([table], path)
        return
    with replacing(path) as draft:
        if suffix == ".xlsx":
            excel.write(table, draft, sheets)
        else:
            _WRITERS[suffix](table, draft)


def write_parts(parts: Iterable[pd.DataFrame], path: str | os.PathLike) -> None:
    """Write tables one below the other, as CSV or TSV."""
    suffix = suffix_of(path)
    with replacing(path) as draft:
        delimited.write(
            parts,
            draft,
            separator="\t" if ".tsv" in suffix else ",",
            compression="gzip" if suffix.endswith(".gz") else None,
        )
