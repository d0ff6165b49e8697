"""A large table as pieces of rows, on which one function runs in memory or on Dask alike."""

import operator
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from dcviz.core.kernel.blocks import map_blocks
from dcviz.data.table import Table
from dcviz.data.validation import as_column, as_labels, as_paired

Result = TypeVar("Result")

# A piece's encoded rows fit the last-level cache, and pandas' cost per call is still small.
_PIECE_CELLS = 500_000


@dataclass(frozen=True)
class Piece:
    """Some rows of X, with their `y` (a column, or a paired table), weights and groups as given."""

    table: Table
    y: Any = None
    weights: Any = None
    groups: Any = None
    number: int = 0

    @classmethod
    def of(cls, table: Table, y: Any, weights: Any, groups: Any, paired: bool) -> "Piece":
        """Check that the parts line up."""
        if y is not None:
            y = as_paired(y, table) if paired else as_labels(y, table)
        weights = None if weights is None else as_column(weights, table, "sample_weight")
        return cls(
            table, y, weights, None if groups is None else as_column(groups, table, "groups")
        )

    def __len__(self) -> int:
        return len(self.table.frame)

    def take(self, rows: Any) -> "Piece":
        """Keep the given rows."""
        parts = (
            own if own is None else own.take(rows) if isinstance(own, Table) else own.iloc[rows]
            for own in (self.table, self.y, self.weights, self.groups)
        )
        return Piece(*parts, number=self.number)  # type: ignore[misc, arg-type]


def joined(pieces: list[Piece]) -> Piece:
    """Put pieces one below the other."""

    def stacked(parts: list[Any]) -> Any:
        if not isinstance(parts[0], Table):
            return None if parts[0] is None else pd.concat(parts, ignore_index=True)
        blanks = [np.zeros(len(p.frame), bool) if p.blank is None else p.blank for p in parts]
        frame, geometry = (
            stacked([getattr(p, name) for p in parts]) for name in ("frame", "geometry")
        )
        blank = np.concatenate(blanks)
        return replace(
            parts[0], frame=frame, geometry=geometry, blank=blank if blank.any() else None
        )

    return Piece(
        *(
            stacked([getattr(p, name) for p in pieces])
            for name in ("table", "y", "weights", "groups")
        )
    )


def slices(n_rows: int, n_columns: int) -> list[slice]:
    """Cut rows into pieces."""
    size = max(_PIECE_CELLS // max(n_columns, 8), 8192)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


class Pieces:
    """The pieces of a table in memory. `dcviz.data.dask_chunks` has those of a Dask collection."""

    lazy = False

    def __init__(self, whole: Piece) -> None:
        cuts = slices(*whole.table.frame.shape)
        self._pieces = [replace(whole.take(rows), number=i) for i, rows in enumerate(cuts)]

    def __len__(self) -> int:
        return len(self._pieces)

    def map(self, function: Callable[[Piece], Result]) -> list[Result]:
        """Return the function's result for each piece that has rows."""
        return map_blocks(function, self._pieces)

    def total(self, function: Callable[[Piece], Result]) -> Result:
        """Add up the function's results."""
        return reduce(operator.add, self.map(function))


def is_lazy(data: Any) -> bool:
    """Tell whether this is a Dask array or frame, or xarray data in chunks."""
    dask = sys.modules.get("dask")
    return dask is not None and dask.is_dask_collection(data)
