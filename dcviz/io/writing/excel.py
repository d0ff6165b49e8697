"""Excel sheets, in which a column that Excel would round or shift is stored as text."""

import io
import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from dcviz.io.writing import columns

MOST_ROWS, MOST_COLUMNS = 1_048_575, 16_384
_MOST_CHARACTERS, _LONGEST_FORMULA = 32_767, 8192
# Excel's calendar has a 29 February 1900, so that programs disagree on the dates before it.
_FIRST_DATE, _LAST_DATE = datetime(1900, 3, 1), datetime.max
_NARROWEST, _WIDEST = 11, 40


class _Exact(float):
    """A float that XlsxWriter, which asks for 16 digits, writes with all 17 that it may need."""

    def __format__(self, specification: str) -> str:
        return repr(float(self))


@dataclass(frozen=True)
class Formula:
    """A column of formulas. ``{row}`` in the `text` stands for each one's row.

    `values` are shown until a program calculates the sheet.
    """

    title: str
    text: str
    values: Sequence[Any] | None = None


@dataclass(frozen=True)
class Sheet:
    """A table, and any `formulas` to the right of it. The table's own cells are never one."""

    name: str
    table: pd.DataFrame
    formulas: Sequence[Formula] = ()

    @property
    def fits(self) -> bool:
        """Whether Excel can hold it."""
        rows, width = len(self.table), self.table.shape[1] + len(self.formulas)
        longest = max((len(own.text) for own in self.formulas), default=0)
        return rows <= MOST_ROWS and width <= MOST_COLUMNS and longest <= _LONGEST_FORMULA


def write(table: pd.DataFrame, path: Path, others: Sequence[Sheet] = ()) -> None:
    """Write the table as the first sheet, and then the `others`."""
    import xlsxwriter
    from xlsxwriter.exceptions import FileCreateError

    archive = io.BytesIO()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        book = xlsxwriter.Workbook(archive, {"constant_memory": True, "tmpdir": folder})
        # A sheet that is begun holds a file open, so all that can be refused comes first.
        sheets = [Sheet("rows", table), *others]
        contents = [[_cells(column) for _, column in own.table.items()] for own in sheets]
        for sheet, content in zip(sheets, contents, strict=True):
            _add_sheet(book, sheet, content)
        try:
            book.close()
        except FileCreateError as error:  # it wraps the OSError of a temporary file
            raise error.args[0] from None
    path.write_bytes(archive.getbuffer())


def _add_sheet(book: Any, sheet: Sheet, content: list[tuple[list[Any], str | None]]) -> None:
    """Write a sheet, with the names in a frozen first row."""
    names = [*map(str, sheet.table.columns), *(own.title for own in sheet.formulas)]
    values, patterns = zip(*content, strict=True)
    page = book.add_worksheet(sheet.name)
    page.add_write_handler(str, _write_text)
    page.add_write_handler(_Exact, lambda page, *cell: page.write_number(*cell))
    page.freeze_panes(1, 0)
    styles = [pattern and book.add_format({"num_format": pattern}) for pattern in patterns]
    for index, (name, pattern) in enumerate(zip_longest(names, patterns)):
        width = max(len(name) + 2, len(pattern or ""), _NARROWEST)
        page.set_column(index, index, min(width, _WIDEST))
    page.write_row(0, 0, names, book.add_format({"bold": True}))
    for number, row in enumerate(zip(*values, strict=True), 1):
        for index, cell in enumerate(row):
            if cell is not None:
                page.write(number, index, cell, styles[index])
        for index, formula in enumerate(sheet.formulas, len(row)):
            shown = "" if formula.values is None else formula.values[number - 1]
            page.write_formula(number, index, formula.text.format(row=number + 1), None, shown)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> int:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its XML
        return int(sheet.write_rich_string(row, column, text[0], text[1], text[2:]))
    return int(sheet.write_string(row, column, text, style))


def _cells(column: pd.Series) -> tuple[list[Any], str | None]:
    """Return a column's values as Excel can hold them, and the pattern that shows them in full."""
    cells = columns.decoded(column)
    if pa.types.is_decimal(cells.type):
        cells = columns.decimals_as_floats(cells)
    if pa.types.is_floating(cells.type):
        return [_float(cell) for cell in cells.to_pylist()], None
    if pa.types.is_boolean(cells.type) or cells.null_count == len(cells):
        return cells.to_pylist(), None
    if pa.types.is_integer(cells.type):
        largest = max(abs(extreme) for extreme in pc.min_max(cells).as_py().values())
        if largest < 10**columns.EXACT_DIGITS:
            # From 12 digits on, Excel shows 1.23457E+11, and saves that to CSV.
            return cells.to_pylist(), "0" if largest >= 10**11 else None
    if (pattern := _date_pattern(cells)) is not None:
        return cells.to_pylist(), pattern
    text = columns.as_text(cells)
    if pc.max(pc.utf8_length(text)).as_py() > _MOST_CHARACTERS:
        raise ValueError(f"A cell of {column.name!r} is too long for Excel. Use CSV or Parquet.")
    return text.to_pylist(), None


def _float(cell: float | None) -> float | str | None:
    if cell is None or math.isnan(cell):
        return None
    return _Exact(cell) if math.isfinite(cell) else str(cell)


def _date_pattern(cells: pa.Array) -> str | None:
    """Return how to show dates or times of day; None for other values and what Excel lacks."""
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    clock = pa.types.is_time(cells.type)
    naive = pa.types.is_timestamp(cells.type) and cells.type.tz is None
    if not ((clock or naive) and columns.in_whole_milliseconds(cells)):
        return None
    time_of_day = "hh:mm:ss.000" if pc.max(pc.millisecond(cells)).as_py() else "hh:mm:ss"
    if clock:
        return time_of_day
    stamps = cells.to_pandas().dropna()
    if stamps.min() < _FIRST_DATE or stamps.max() > _LAST_DATE:
        return None
    return "yyyy-mm-dd" if stamps.dt.normalize().equals(stamps) else f"yyyy-mm-dd {time_of_day}"
