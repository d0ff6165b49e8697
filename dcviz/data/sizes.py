"""A table of places with the size of each, such as its population."""

import warnings
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from dcviz.core.types import Floats, Ints, Mask
from dcviz.data.schema import kinds
from dcviz.data.table import Table
from dcviz.data.validation import as_column

# Among so many rows, one with half of the size, to within this share, is likely to be their total.
_MANY_ROWS, _NEAR = 30, 0.01


@dataclass(frozen=True, kw_only=True)
class SizedTable(Table):
    """A table with `sizes` by row, under a `size_name` that is empty if they only count rows.

    `whole_size` stays the sum of the whole table in any part of it, such as a fold, which thereby
    knows its share of a floor.
    """

    sizes: Floats
    size_name: str
    whole_size: float

    def take(self, rows: Mask | Ints | slice) -> "SizedTable":
        """Keep the given rows."""
        taken: Any = super().take(rows)
        return replace(taken, sizes=self.sizes[rows])


def sized(table: Table, sizes: Floats, name: str, whole: float | None = None) -> SizedTable:
    """Return the table with sizes that need no checking."""
    parts = {field.name: getattr(table, field.name) for field in fields(Table)}
    whole = float(sizes.sum()) if whole is None else whole
    return SizedTable(**parts, sizes=sizes, size_name=name, whole_size=whole)


def with_sizes(table: Table, size: Any) -> SizedTable:
    """Return the table with the user's sizes, or 1 for each row. A gap adds nothing to a region."""
    if size is None:
        return sized(table, np.ones(len(table)), "")
    column = as_column(size, table, "size")
    name = "size" if column.name is None else str(column.name)
    if kinds.kind_of(column) != "number":
        raise ValueError(f"The size {name!r} must be numbers, such as a population.")
    sizes = kinds.as_numbers(column, "number")
    if (wrong := (sizes < 0) | np.isinf(sizes)).any():
        raise ValueError(
            f"The size {name!r} cannot be negative or infinite, but it is {sizes[wrong][0]:g} in "
            f"row {column.index[wrong][0]}."
        )
    if warning := total_warning(column.rename(name)):
        warnings.warn(warning, stacklevel=4)
    return sized(table, np.nan_to_num(sizes), name)


def total_warning(column: pd.Series) -> str:
    """Say which row's size looks like the total of the others, if one does."""
    sizes = np.nan_to_num(kinds.as_numbers(column, "number"))
    if len(sizes) < _MANY_ROWS or abs(sizes.max() - sizes.sum() / 2) >= _NEAR * sizes.sum():
        return ""
    return (
        f"In row {column.index[sizes.argmax()]}, {column.name!r} is as much as in all other rows "
        "together. If that row is a total, leave it out: its region would reach any floor."
    )
