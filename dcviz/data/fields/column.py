"""A field as one column of a DataFrame.

Whatever picks, joins or names rows and columns thus does so for fields too, and copies no cell.
To all else the column is one constant text, such as "7 × 9 cells".
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray, ExtensionDtype

from dcviz.core.kernel.blocks import map_blocks
from dcviz.core.types import Ints
from dcviz.data.fields.grid import Grid
from dcviz.data.schema.missing import Codes, blanked
from dcviz.data.treatment import Reason

# A block has enough rows for a product of matrices to run at full speed, and a few megabytes.
_BLOCK_CELLS, _FEWEST_ROWS = 1_000_000, 16
# A sum is made in this many parts, whatever the cores: each has a whole map's patterns in memory.
_SUBTOTALS = 4


class FieldDtype(ExtensionDtype):
    """The dtype of a `Field`."""

    name = "field"
    type = str

    @classmethod
    def construct_array_type(cls) -> Any:
        """Return `Field`."""
        return Field


@dataclass(eq=False, repr=False)
class Field(ExtensionArray):
    """Some `rows` of an array, whose other dimensions are those of a `grid`.

    Attributes
    ----------
    coordinates, time
        The table's columns that only say which row it is, and among them the time.
    cells, missing_codes
        The cells that are read, unless all are; and the numbers that are read as gaps.
    """

    array: np.ndarray
    rows: Ints
    grid: Grid
    coordinates: tuple[str, ...] = ()
    time: str | None = None
    cells: Ints | None = None
    missing_codes: Codes = ()

    @property
    def reasons(self) -> dict[str, Reason]:
        """Why the `coordinates` are no features."""
        return {n: Reason.TIME if n == self.time else Reason.NAMES for n in self.coordinates}

    def matrix(self, some: slice = slice(None)) -> np.ndarray:
        """Return (rows, cells), which may be the user's own array."""
        rows = self.rows[some]
        is_run = len(rows) > 0 and np.all(np.diff(rows) == 1)
        block = self.array[rows[0] : rows[-1] + 1] if is_run else self.array[rows]
        block = block.reshape(len(rows), len(self.grid))
        return blanked(block if self.cells is None else block[:, self.cells], self.missing_codes)

    def by_row(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return a function's values for all rows, from the `matrix` of each block of them."""
        return np.concatenate(map_blocks(lambda some: function(self.matrix(some)), self._blocks()))

    def total(self, function: Callable[[np.ndarray, slice], np.ndarray]) -> np.ndarray:
        """Add up a function of each block's `matrix` and its slice of the rows."""

        def subtotal(blocks: list[slice]) -> Any:
            return sum(function(self.matrix(some), some) for some in blocks)

        blocks = self._blocks()
        shares = [blocks[first::_SUBTOTALS] for first in range(_SUBTOTALS)]
        return np.asarray(sum(map_blocks(subtotal, shares)))

    def _blocks(self) -> list[slice]:
        size = max(_BLOCK_CELLS // len(self.grid), _FEWEST_ROWS)
        return [slice(start, start + size) for start in range(0, len(self), size)]

    def compact(self) -> Self:
        """Return the same rows in an array of their own, which lets go of the others."""
        return replace(self, array=self.array[self.rows], rows=np.arange(len(self)))

    # What pandas asks of a column.

    @property
    def dtype(self) -> FieldDtype:
        """The `FieldDtype`."""
        return FieldDtype()

    @property
    def nbytes(self) -> int:
        """The size of the rows' values."""
        return len(self) * len(self.grid) * self.array.itemsize

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> Any:
        kept = self.rows[pd.api.indexers.check_array_indexer(self, rows)]
        return replace(self, rows=kept) if np.ndim(kept) else str(self.grid)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.full(len(self), str(self.grid), object).astype(dtype or object)

    def __arrow_array__(self, type: Any = None) -> Any:
        import pyarrow

        return pyarrow.array(np.asarray(self), pyarrow.string())

    def __eq__(self, other: object) -> Any:
        return np.asarray(self) == other

    def isna(self) -> np.ndarray:
        """Tell that no row lacks its grid."""
        return np.zeros(len(self), bool)

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> Self:
        """Keep the rows at these positions."""
        indices = np.asarray(indices, np.intp)
        if allow_fill and np.any(indices < 0):
            raise ValueError("A column of fields cannot be given rows that it does not have.")
        return replace(self, rows=self.rows[indices])

    def copy(self) -> Self:
        """Return the column. Its array is shared, since nothing writes to it."""
        return replace(self)

    def _values_for_factorize(self) -> tuple[np.ndarray, int]:
        return np.zeros(len(self), np.int64), -1

    @classmethod
    def _from_factorized(cls, values: np.ndarray, original: Self) -> Self:
        return original.take(values)

    def value_counts(self, dropna: bool = True) -> pd.Series:
        """Count the rows under their one text."""
        return pd.Series(np.asarray(self)).value_counts()

    def unique(self) -> Self:
        """Return one row, since all are the same text."""
        return replace(self, rows=self.rows[:1])

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> Self:
        if not isinstance(scalars, cls):
            raise TypeError("A column of fields is made from xarray data.")
        return scalars

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[Self]) -> Self:
        first = to_concat[0]
        if any(not first.grid.template.equals(own.grid.template) for own in to_concat):
            raise ValueError("Fields on different grids cannot be put one below the other.")
        array = np.concatenate([own.array[own.rows] for own in to_concat])
        return replace(first, array=array, rows=np.arange(len(array)))


def fields_in(frame: pd.DataFrame) -> dict[str, Field]:
    """Return a table's fields by their names."""
    dtypes = frame.dtypes.items()
    return {name: frame[name].array for name, dtype in dtypes if isinstance(dtype, FieldDtype)}
