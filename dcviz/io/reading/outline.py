"""Where in a grid the table lies: below titles and above totals and footnotes."""

import re
import unicodedata
import warnings

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from dcviz.core.kernel.blocks import map_blocks
from dcviz.io.reading.cells import MISSING
from dcviz.io.reading.grids import HEAD_ROWS, Grid, too_long
from dcviz.io.reading.numbers import ALIKE
from dcviz.io.reading.options import Options

_NUMERIC = re.compile(ALIKE)
_TOTAL = re.compile(
    r"((grand|sub) ?)?(totals?|sum|summe|gesamt|insgesamt|yhteensä"
    r"|summa|totaal|totale|итого|合[计計]):?",
    re.IGNORECASE,
)
_UNIT = re.compile(r"[\[(].*[\])]|units?|text|date|[ymdhs:/. -]+", re.IGNORECASE)
_REMARK = re.compile(r"#\s|```|\*|©|\d\) |(source|note|quelle|lähde)s?\b.*:", re.IGNORECASE)


class SkippedRowWarning(UserWarning):
    """A row of a file was taken for units, totals or a footnote, and is not in the table."""


def table_in(grid: Grid, options: Options, notes: list[str]) -> dict[str, pa.ChunkedArray]:
    """Return the cells of the table's rows, by column name."""
    columns = grid.columns

    def trim(index: int) -> None:  # in place, or the table would be held twice
        columns[index] = pc.utf8_trim_whitespace(columns[index])

    map_blocks(trim, range(len(columns)))
    filled = np.zeros(len(columns[0]), np.uint16)
    for column in columns:
        filled += pc.binary_length(column).to_numpy() > 0
    rows = np.flatnonzero(filled)
    if len(rows) == 0:
        raise ValueError("It is empty.")
    top = rows[:HEAD_ROWS]
    head = np.array([column[: top[-1] + 1].to_pylist() for column in columns], object).T
    if options.header is None:
        block = _last_block(head[top], np.diff(top, prepend=-1) > 1)
        header, units = _header(head[top[block:]])
        header += block
        named = not _is_data(head[top], header)
        first = int(top[header]) + named
    else:
        first, units, named = options.header, 0, options.header > 0
        if first > len(filled):
            raise ValueError(f"header={first} is past its last row, {len(filled)}.")
    if not named and options.header is None:
        notes.append("The first row holds data, so the columns are numbered.")
    if (above := np.count_nonzero(rows < first - named)) and options.header is None:
        notes.append(f"The header is in row {first}; {_count(above)} above it skipped.")
    names = [column[first - 1].as_py() if named else "" for column in columns]
    rows = rows[rows >= first]

    def skip(row: int, what: str) -> None:
        cells = ", ".join(filter(None, (column[row].as_py() for column in columns[:6])))
        notes.append(f"Row {row + 1:,} ({cells[:50]}) was skipped as {what}.")
        warnings.warn(notes[-1], SkippedRowWarning, stacklevel=5)

    for row in rows[:units]:
        skip(row, "units")
    rows = rows[units:]
    end = _end(columns, rows, filled)
    for row in rows[end:]:
        skip(row, "a total or a footnote")
    rows = rows[:end]
    if len(rows) == 0:
        raise ValueError("It has a header, but no rows.")
    if any(_TOTAL.fullmatch(column[rows[-1]].as_py()) for column in columns[:10]):
        notes.append(f"Row {rows[-1] + 1:,} may be a total, as may others. It was kept.")
    if gaps := rows[-1] - rows[0] + 1 - len(rows):
        notes.append(f"{_count(gaps)} with no values skipped.")
    columns = [column.take(rows) if gaps else column[rows[0] : rows[-1] + 1] for column in columns]

    written = grid.lengths[first - 1] if named and first <= len(grid.lengths) else len(names)
    for column in columns[written:]:
        present = pc.binary_length(column).to_numpy() > 0
        if present.mean() > 0.5 and written == len(names) - 1 and _names_rows(columns[0]):
            names = ["", *names[:-1]]  # as R writes a table with row names
        elif present.any():
            raise too_long(rows[present.argmax()] + 1)
    used = [
        bool(name) or pc.max(column).as_py() != ""
        for name, column in zip(names, columns, strict=True)
    ]
    names = distinct_names([name for name, keep in zip(names, used, strict=True) if keep], notes)
    return dict(zip(names, (c for c, keep in zip(columns, used, strict=True) if keep), strict=True))


def _count(rows: int | np.integer) -> str:
    return "1 row" if rows == 1 else f"{rows:,} rows"


def _names_rows(column: pa.ChunkedArray) -> bool:
    cells = column[:HEAD_ROWS].to_pylist()
    counting = cells == [str(number + 1) for number in range(len(cells))]
    return counting or (len(set(cells)) == len(cells) and not _NUMERIC.fullmatch(cells[0]))


def _sorted_cells(head: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Tell which cells are numbers, which are words, and which columns hold numbers below."""
    number = np.vectorize(lambda cell: bool(_NUMERIC.fullmatch(cell)), [bool])(head)
    word = ~number & ~np.vectorize(MISSING.__contains__, [bool])(head)
    lower = slice(len(head) // 2, None)
    return number, word, number[lower].sum(axis=0) > word[lower].sum(axis=0)


def _last_block(head: np.ndarray, after_gap: np.ndarray) -> int:
    """Return where the table begins, if an empty row parts it from details of another width."""
    filled, (number, word, numeric) = (head != "").sum(axis=1), _sorted_cells(head)
    for row in np.flatnonzero(after_gap[:60])[::-1].tolist():
        below = filled[row + 1 :]
        if (
            row < 2
            or len(below) == 0
            or filled[row] < below.max()
            or filled[row] == filled[:row].max()
        ):
            continue
        if (
            word[row, numeric].all() and not number[row].any()
            if numeric.any()
            else filled[row] > filled[:row].max()
        ):
            return row
    return 0


def _header(head: np.ndarray) -> tuple[int, int]:
    """Return the position of the header among rows that are not empty, and how many units follow.

    The data begins with the first run of rows that have numbers where the table does. Above it,
    the header is the row with the most different words.
    """
    filled = (head != "").sum(axis=1)
    wide = filled > 0.5 * np.quantile(filled, 0.75)
    wide &= np.array(
        [not (row[0].startswith("# ") and n == 1) for row, n in zip(head, filled, strict=True)]
    )
    number, word, numeric = _sorted_cells(head)
    worded = word[:, numeric].sum(axis=1) > number[:, numeric].sum(axis=1)
    run = np.append(~worded & (filled > 1 - (filled.max() == 1)), [True, True])
    begins = np.flatnonzero(run[:-2] & run[1:-1] & run[2:] & wide)
    start = begins[0] if len(begins) else len(head)
    candidates = np.flatnonzero((wide & worded)[:start])
    if len(candidates) == 0:
        return int(wide.argmax()), 0
    header = int(max(candidates, key=lambda row: len(set(head[row][word[row]]))))
    for row in np.flatnonzero((~worded & (filled >= filled[header]))[:header]).tolist():
        if not _is_data(head, row):  # years, above a row of remarks
            return row, 0
    below = header + 1
    is_units = (
        below < len(head) - 1
        and not number[below].any()
        and not (word[below] & (head[below + 1 :] == head[below]).any(axis=0)).any()
        and all(map(_UNIT.fullmatch, head[below][word[below] & ~numeric]))
        and not any(re.match(r"[<>≤≥~]", cell) for cell in head[below])
    )
    return header, int(is_units)


def _is_data(head: np.ndarray, row: int) -> bool:
    """Tell a first row of data from a header of years, wavelengths or column numbers."""
    number, word, numeric = _sorted_cells(head[row:])
    if not numeric.any() or (word[0] | (head[row] == ""))[numeric].any() or len(head) == row + 1:
        return False
    try:
        values = head[row][number[0]].astype(float)
    except ValueError:
        return True
    steps = np.diff(values)
    years = np.all((values % 1 == 0) & (values >= 1800) & (values <= 2200)) and np.all(steps != 0)
    counts = np.array_equal(values, np.arange(len(values))) and len(values) > 1
    even = len(steps) > 1 and steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.02)
    ordered = len(steps) > 7 and (np.all(steps > 0) or np.all(steps < 0))
    return not (years or counts or even or ordered)


def _end(columns: list[pa.ChunkedArray], rows: np.ndarray, filled: np.ndarray) -> int:
    """Return how many of the `rows` come before any totals and footnotes."""

    def first_cell(row: int) -> tuple[pa.ChunkedArray, str]:
        return next((column, cell) for column in columns if (cell := column[row].as_py()))

    end = lone = len(rows)
    while lone > max(len(rows) - 60, 1) and filled[rows[lone - 1]] == 1 < filled[rows[0]]:
        lone -= 1
        parted = rows[lone] > rows[lone - 1] + 1 and filled[rows[0]] > 2
        if parted or _REMARK.match(first_cell(rows[lone])[1]):
            end = lone
    if end > 2:
        column, label = first_cell(rows[end - 1])
        if _TOTAL.fullmatch(label) and pc.sum(pc.equal(column, label)).as_py() == 1:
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
