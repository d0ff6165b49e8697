"""Where in a grid the table lies: below titles and above totals and footnotes."""

import re
import unicodedata
import warnings

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from dcviz.core.kernel.blocks import map_blocks
from dcviz.io.reading.cells import some_of
from dcviz.io.reading.grids import HEAD_ROWS, UNCALCULATED, Grid, text_column, too_long
from dcviz.io.reading.headers import NUMERIC, Head, header_in
from dcviz.io.reading.options import Options
from dcviz.io.reading.strings import lengths, trimmed
from dcviz.io.reading.totals import LABEL_COLUMNS, TOTAL

_REMARK = re.compile(
    r"#\s|```|\*|©|\d\) |!\w+_end|(source|note|quelle|lähde)s?\b.*:", re.IGNORECASE
)
_MOST_FOOTNOTES = 60


class SkippedRowWarning(UserWarning):
    """A row of a file was taken for units, totals or a footnote, and is not in the table.

    Examples
    --------
    >>> import warnings
    >>> import dcviz
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", dcviz.SkippedRowWarning)  # to stop at one
    """


def table_in(grid: Grid, options: Options, notes: list[str]) -> dict[str, pa.ChunkedArray]:
    """Return the cells of the table's rows, by column name."""
    columns = grid.columns

    def trim(index: int) -> np.ndarray:  # in place, or the table would be held twice
        columns[index] = trimmed(columns[index])
        return lengths(columns[index]) == 0

    n_filled = np.full(len(columns[0]), len(columns), np.uint16)
    for empty in map_blocks(trim, range(len(columns))):
        n_filled -= empty
    rows = np.flatnonzero(n_filled)
    if len(rows) == 0:
        raise ValueError("It is empty.")
    given = grid.header if options.header is None else options.header
    if given is None:
        names, names_row, rows = _below_header(columns, rows, options, notes)
    elif given > len(n_filled):
        raise ValueError(f"header={given} is past its last row, {len(n_filled)}.")
    else:
        names = [column[given - 1].as_py() if given else "" for column in columns]
        names_row, rows = given - 1 if given else None, rows[rows >= given]
    rows = _above_footer(columns, rows, n_filled, notes)
    last_labels = (column[rows[-1]].as_py() for column in columns[:LABEL_COLUMNS])
    if not options.leave_out and any(map(TOTAL.fullmatch, last_labels)):
        notes.append(f"Row {rows[-1] + 1:,} may be a total, as may others. It was kept.")
    n_gaps = rows[-1] - rows[0] + 1 - len(rows)
    if n_gaps:
        notes.append(f"{_count(n_gaps)} with no values skipped.")
    columns = [
        column.take(rows) if n_gaps else column[rows[0] : rows[-1] + 1] for column in columns
    ]

    if names_row is not None and names_row < len(grid.lengths):
        names = _aligned(names, grid.lengths[names_row], columns, rows)
    used = [
        index for index, name in enumerate(names) if name or pc.max(columns[index]).as_py() != ""
    ]
    if grid.spans:
        _fill_across(grid.spans, names, names_row, columns, rows[n_filled[rows] > 1], rows)
    names = distinct_names([names[index] for index in used], notes)
    table = {name: columns[index] for name, index in zip(names, used, strict=True)}
    if not grid.separator:
        _require_calculated(table)
    return table


def _below_header(
    columns: list[pa.ChunkedArray], rows: np.ndarray, options: Options, notes: list[str]
) -> tuple[list[str], int | None, np.ndarray]:
    """Find the header. Return the names, the row that they begin in, and the rows below them."""
    top = rows[:HEAD_ROWS]
    cells = np.array([column[: top[-1] + 1].take(top).to_pylist() for column in columns], object).T
    after_gap = np.diff(top, prepend=-1) > 1
    header = header_in(Head.of(cells), after_gap, is_transposed=options.transpose)
    is_named = header.end > header.start
    if not is_named:
        notes.append("The first row holds data, so the columns are numbered.")
    if header.start > 0:
        begins = "The header is" if is_named else "The data begins"
        row = top[header.start] + 1
        notes.append(f"{begins} in row {row}; {_count(header.start)} above it skipped.")
    if (n_levels := header.end - header.start - len(header.skipped)) > 1:
        notes.append(f"The column names were put together from {n_levels} rows.")
    for position, (what, is_guess) in header.skipped.items():
        _skip(columns, top[position], what, notes, warn=is_guess)
    return header.names, int(top[header.start]) if is_named else None, rows[header.end :]


def _above_footer(
    columns: list[pa.ChunkedArray], rows: np.ndarray, n_filled: np.ndarray, notes: list[str]
) -> np.ndarray:
    """Return the rows that come before any totals and footnotes."""
    if len(rows) == 0:
        raise ValueError("It has a header, but no rows.")
    end = _end(columns, rows, n_filled)
    for row in rows[end:]:
        _skip(columns, row, "a total or a footnote", notes, warn=True)
    return rows[:end]


def _skip(
    columns: list[pa.ChunkedArray], row: int, what: str, notes: list[str], *, warn: bool
) -> None:
    cells = ", ".join(filter(None, (column[row].as_py() for column in columns[:6])))
    notes.append(f"Row {row + 1:,} ({cells[:50]}) was skipped as {what}.")
    if warn:
        warnings.warn(notes[-1], SkippedRowWarning, stacklevel=6)  # at the call of `read_table`


def _count(rows: int | np.integer) -> str:
    return "1 row" if rows == 1 else f"{rows:,} rows"


def _aligned(
    names: list[str], n_written: int, columns: list[pa.ChunkedArray], rows: np.ndarray
) -> list[str]:
    """Refuse cells to the right of the header, unless it only lacks a name for R's row names."""
    for name, column in zip(names[n_written:], columns[n_written:], strict=True):
        present = lengths(column) > 0
        if name or not present.any():
            continue
        if present.mean() > 0.5 and n_written == len(names) - 1 and _names_rows(columns[0]):
            return ["", *names[:-1]]
        raise too_long(rows[present.argmax()] + 1)
    return names


def _names_rows(column: pa.ChunkedArray) -> bool:
    cells = column[:HEAD_ROWS].to_pylist()
    counting = cells == [str(number + 1) for number in range(len(cells))]
    return counting or (len(set(cells)) == len(cells) and not NUMERIC.fullmatch(cells[0]))


def _fill_across(
    spans: list[tuple[int, int, int]],
    names: list[str],
    names_row: int | None,
    columns: list[pa.ChunkedArray],
    full_rows: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Copy each cell that is merged across columns into them, in `names` and `columns`.

    Only the `full_rows` of the table's `rows` are filled: one merged cell alone is a heading.
    """
    is_full = set(full_rows.tolist())
    changed: dict[int, list[str]] = {}
    for row, first, last in spans:
        for index in range(first + 1, last + 1):
            if row == names_row:
                names[index] = names[index] or names[first]
            elif row in is_full:
                if index not in changed:
                    changed[index] = columns[index].to_pylist()
                position = np.searchsorted(rows, row)
                changed[index][position] = columns[first][position].as_py()
    for index, cells in changed.items():
        columns[index] = text_column(cells)


def _require_calculated(table: dict[str, pa.ChunkedArray]) -> None:
    lacking = [
        name
        for name, column in table.items()
        if name == UNCALCULATED or pc.any(pc.equal(column, UNCALCULATED)).as_py()
    ]
    if lacking:
        raise ValueError(
            f"The formulas in {some_of(lacking)} have no stored values. Open the workbook in a "
            "spreadsheet program, let it calculate them, and save it."
        )


def _end(columns: list[pa.ChunkedArray], rows: np.ndarray, n_filled: np.ndarray) -> int:
    """Return how many of the `rows` come before any totals and footnotes."""

    def first_cell(row: int) -> tuple[pa.ChunkedArray, str]:
        return next((column, cell) for column in columns if (cell := column[row].as_py()))

    # Footnotes are last rows of one cell, which read as remarks or come after an empty row.
    end, width = len(rows), n_filled[rows[:3]].max()
    for position in range(len(rows) - 1, max(len(rows) - _MOST_FOOTNOTES - 1, 0), -1):
        row = rows[position]
        if n_filled[row] > 1 or width == 1:
            break
        is_parted = row > rows[position - 1] + 1 and width > 2
        if is_parted or _REMARK.match(first_cell(row)[1]):
            end = position
    if end > 2:
        column, label = first_cell(rows[end - 1])
        if TOTAL.fullmatch(label) and pc.sum(pc.equal(column, label)).as_py() == 1:
            end -= 1
    return end


def distinct_names(names: list[str], notes: list[str]) -> list[str]:
    """Tidy the spaces in column names, and tell apart those that are empty or repeated."""
    tidy = [" ".join(unicodedata.normalize("NFC", str(name)).split()) for name in names]
    tidy = [re.sub(r"^'(?=[=+@-])", "", name) or f"column {i}" for i, name in enumerate(tidy, 1)]
    written = set(tidy)
    distinct: dict[str, None] = {}
    last: dict[str, int] = {}
    for name in tidy:
        own = name
        while own in distinct or (own != name and own in written):
            last[name] = last.get(name, 1) + 1
            own = f"{name} ({last[name]})"
        distinct[own] = None
    if last:
        example = next(iter(last))
        notes.append(f"Repeated column names were numbered, as in '{example} ({last[example]})'.")
    return list(distinct)
