"""A large table as chunks of rows, on which one function runs in memory or on Dask alike."""

import operator
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from dcviz.core.kernel.blocks import map_blocks
from dcviz.data.composite import Composite
from dcviz.data.table import Table

Result = TypeVar("Result")

# A chunk's encoded rows fit the last-level cache, and pandas' cost per call is still small.
_CHUNK_CELLS, _FEWEST_ROWS = 500_000, 8192


def slices(n_rows: int, n_columns: int) -> list[slice]:
    """Cut rows into chunks."""
    size = max(_CHUNK_CELLS // max(n_columns, 8), _FEWEST_ROWS)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def joined(tables: list[Table]) -> Table:
    """Put tables one below the other."""

    def stacked(parts: list[Any]) -> Any:
        if parts[0] is None:
            return None
        if isinstance(parts[0], Table):
            return joined(parts)
        if isinstance(parts[0], Composite):
            return parts[0].stacked(parts)
        if isinstance(parts[0], np.ndarray):
            return np.concatenate(parts)
        return pd.concat(parts, ignore_index=True)

    names = ("frame", "geometry", "y", "weights", "groups", "time")
    parts = {name: stacked([getattr(table, name) for table in tables]) for name in names}
    blank = stacked([np.zeros(len(t), bool) if t.blank is None else t.blank for t in tables])
    return replace(tables[0], **parts, blank=blank if blank.any() else None)


class Chunks:
    """The chunks of a table in memory. `dcviz.data.dask_chunks` has those of a Dask collection."""

    lazy = False
    # The cells in a row of a lazy cube.
    n_cells = 0

    def __init__(self, table: Table) -> None:
        self.n_columns = table.frame.shape[1]
        cuts = slices(*table.frame.shape)
        self._chunks = [replace(table.take(rows), chunk=i) for i, rows in enumerate(cuts)]

    def __len__(self) -> int:
        return len(self._chunks)

    def map(self, function: Callable[[Table], Result]) -> list[Result]:
        """Return the function's result for each chunk that has rows."""
        return map_blocks(function, self._chunks)

    def total(self, function: Callable[[Table], Result]) -> Result:
        """Add up the function's results."""
        return reduce(operator.add, self.map(function))


def is_lazy(data: Any) -> bool:
    """Tell whether this is a Dask array or frame, or xarray data in chunks."""
    dask = sys.modules.get("dask")
    return dask is not None and dask.is_dask_collection(data)
