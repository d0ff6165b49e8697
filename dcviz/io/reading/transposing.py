"""A table whose variables are in its rows, as genes often are, turned so that they are columns."""

import numpy as np
import pandas as pd
import pyarrow as pa

from dcviz.data.geography import geometry_of
from dcviz.io.reading.cells import some_of
from dcviz.io.reading.grids import HEAD_ROWS, text_column
from dcviz.io.reading.headers import Head
from dcviz.io.reading.options import MOST_COLUMNS
from dcviz.io.reading.outline import distinct_names

_FORMER_HEADER = "sample"  # the name of the column that the header becomes


def transposed(columns: dict[str, pa.ChunkedArray], notes: list[str]) -> dict[str, pa.ChunkedArray]:
    """Return a column for each row, named by its first cell, after a column of the old names."""
    labels, *samples = columns
    _require_few_rows(len(columns[labels]))
    if not samples:
        raise ValueError("It has one column, so transposed it has no rows.")
    cells = np.array([columns[name].to_pylist() for name in samples], object).T
    is_annotation = _annotations(Head.of(cells[:HEAD_ROWS]))
    if is_annotation.any():
        left_out = np.array(samples, object)[is_annotation].tolist()
        notes.append(f"The text in {some_of(left_out)} describes the rows, and was left out.")
    kept = [name for name, out in zip(samples, is_annotation, strict=True) if not out]
    names = distinct_names([*columns[labels].to_pylist(), _FORMER_HEADER], notes)
    turned = {names.pop(): text_column(kept)}
    for name, row in zip(names, cells[:, ~is_annotation], strict=True):
        turned[name] = text_column(row.tolist())
    return turned


def as_cells(table: pd.DataFrame) -> dict[str, pa.ChunkedArray]:
    """Write a table's values as text, so that each row can be given a kind of its own."""
    if geometry_of(table) is not None:
        raise ValueError("A table of shapes cannot be transposed.")
    _require_few_rows(len(table))
    return {
        str(name): text_column(column.astype(str).where(column.notna(), "").tolist())
        for name, column in table.items()
    }


def _require_few_rows(n_rows: int) -> None:
    if n_rows >= MOST_COLUMNS:
        raise ValueError(
            f"Transposed, it has {n_rows + 1:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "Keep only the rows that vary most."
        )


def _annotations(head: Head) -> np.ndarray:
    """Tell the columns, such as a gene's description, that have words where others have numbers."""
    n_numbers, n_words = head.is_number.sum(axis=1), head.is_word.sum(axis=1)
    # Each sample may come with a column of flags, so numbers need not be the majority.
    measured = (n_numbers > 0) & (2 * n_numbers >= n_words)
    return head.is_word[measured].sum(axis=0) > measured.sum() / 2
