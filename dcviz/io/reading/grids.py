"""Text files and workbooks as one thing: a grid of text cells, with no header found yet."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import pyarrow as pa

# How many rows are looked at to find the separator and the header.
HEAD_ROWS = 200
# Stands in a workbook's cell for a formula whose value the file does not hold.
UNCALCULATED = "#UNCALCULATED"


@dataclass(frozen=True)
class Grid:
    """Columns of text. A position in them is a row of the file, empty ones included.

    Attributes
    ----------
    separator
        Empty for a workbook.
    lengths
        How many cells each of a text file's first rows was written with.
    spans
        Cells that are merged across columns, as (row, first column, last column). Only the first
        holds the value, so that a merged title does not look like a row of the table.
    header
        The row of the names, counted from 1 or 0 for none, where the format itself tells.
    attrs
        For a workbook of several sheets, the name of this ``sheet``, and all visible ``sheets``.
    """

    columns: list[pa.ChunkedArray]
    separator: str = ""
    lengths: list[int] = field(default_factory=list)
    spans: list[tuple[int, int, int]] = field(default_factory=list)
    header: int | None = None
    attrs: dict[str, object] = field(default_factory=dict)


def text_column(cells: Sequence[str | None]) -> pa.ChunkedArray:
    """Return cells as a column of a grid."""
    return pa.chunked_array([cells], pa.string())


def columns_of(rows: Iterable[Sequence[str]]) -> list[pa.ChunkedArray]:
    """Return the columns of rows, of which the short ones end in empty cells."""
    return [text_column(cells) for cells in zip_longest(*rows, fillvalue="")]


def too_long(row: int) -> ValueError:
    """Return the error for a row whose cells have slipped to the right."""
    return ValueError(
        f"Row {row:,} has more cells than the header. A cell that holds the separator must be in "
        "quotation marks."
    )
