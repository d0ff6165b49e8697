"""Dask arrays, Dask frames and chunked xarray data as `Chunks`, and lazy answers for their rows."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

from dcviz.data.chunks import Chunks, Result, is_lazy
from dcviz.data.composite import Composite
from dcviz.data.fields.cubes import Cube, Dims, Layout
from dcviz.data.table import Table, as_table, grid_of, on_grid
from dcviz.data.validation import attach

_FAN_IN = 16
# Optimized apart, X and y would read their common source twice, on different workers, and would
# join a frame's partitions each in its own way.
_AS_IT_IS = {"optimize_graph": False}


@dataclass(frozen=True)
class _Arrays:
    """Dask arrays chunked alike along the first `n_row_axes`, and what a block of them is."""

    arrays: list[da.Array]
    build: Callable[..., Any]
    n_row_axes: int = 1
    template: xr.DataArray | None = None

    @property
    def chunks(self) -> tuple:
        return self.arrays[0].chunks[: self.n_row_axes]

    def delayed(self) -> list[Any]:
        blocks = zip(*(array.to_delayed(**_AS_IT_IS).ravel() for array in self.arrays), strict=True)
        return [dask.delayed(self.build)(*own) for own in blocks]


def _as_given(block: Any) -> Any:
    return block


def _as_dataset(names: list[Any], dims: tuple, *blocks: np.ndarray) -> xr.Dataset:
    return xr.Dataset({name: (dims, block) for name, block in zip(names, blocks, strict=True)})


def _as_dataarray(name: Any, dims: tuple, coords: dict, block: np.ndarray) -> xr.DataArray:
    return xr.DataArray(block, coords, dims, name)


def _rechunked(values: Any, chunks: tuple | None, n_row_axes: int) -> da.Array:
    """Return an array with whole rows in each block, and these `chunks` of rows."""
    array = values if is_lazy(values) else da.from_array(np.asarray(values), -1, name=False)
    if np.isnan(array.shape[0]) or (chunks is not None and np.isnan(chunks[0][0])):
        return array  # its blocks are matched by their order
    if chunks is not None and array.shape[:n_row_axes] != tuple(map(sum, chunks)):
        raise ValueError(
            f"X has {sum(chunks[0]):,} rows, and what goes with it has {len(array):,}."
        )
    return array.rechunk(
        (*(chunks or array.chunks[:n_row_axes]), *[-1] * (array.ndim - n_row_axes))
    )


def _arrays(
    data: Any, along: Any = None, column_dim: str = "", like: _Arrays | None = None
) -> _Arrays:
    chunks = None if like is None else like.chunks
    if not isinstance(data, xr.Dataset | xr.DataArray):
        return _Arrays([_rechunked(data, chunks, 1)], _as_given)
    template = grid_of(data, along, column_dim)[0] if like is None else like.template
    if template is None:
        return _arrays(
            data.to_dataarray().T.data if isinstance(data, xr.Dataset) else data.data, like=like
        )
    data = data if like is None else on_grid(data, template, "Y")
    dims, count = template.dims, template.ndim
    if isinstance(data, xr.Dataset):
        spread = [own.variable.set_dims(template.sizes).data for own in data.values()]
        chunks = chunks or max(filter(is_lazy, spread), key=lambda own: own.npartitions).chunks
        arrays = [_rechunked(own, chunks, count) for own in spread]
        return _Arrays(arrays, partial(_as_dataset, list(data), dims), count, template)
    data = data.transpose(*dims, ...)
    coords = {dim: data[dim].values for dim in data.dims[count:] if dim in data.indexes}
    build = partial(_as_dataarray, data.name, data.dims, coords)
    return _Arrays([_rechunked(data.data, chunks, count)], build, count, template)


def _cube_arrays(cube: Cube) -> _Arrays:
    """Give all of a cube's variables one last axis, which for a field holds its cells."""
    count = cube.template.ndim
    largest = max(filter(is_lazy, cube.variables.values()), key=lambda own: own.size)
    # Whole rows may be far larger than the file's chunks, so Dask chooses how many to take.
    rows = largest.chunks[:count]
    if largest.numblocks[count:] != (1,) * (largest.ndim - count):
        rows = largest.rechunk((*["auto"] * count, *[-1] * (largest.ndim - count))).chunks[:count]
    arrays = [_flattened(_rechunked(own, rows, count), count) for own in cube.variables.values()]
    build = partial(_as_cube_table, cube.layout, list(cube.variables), cube.template.dims)
    return _Arrays(arrays, build, count, cube.template)


def _flattened(array: da.Array, n_row_axes: int) -> da.Array:
    """Join the cells' axes block by block. Dask's own `reshape` would cut the rows anew."""
    rows, n_cells = tuple(range(n_row_axes)), int(np.prod(array.shape[n_row_axes:]))
    return da.blockwise(
        partial(_with_flat_cells, n_row_axes, n_cells),
        (*rows, array.ndim),
        array,
        tuple(range(array.ndim)),
        new_axes={array.ndim: n_cells},
        concatenate=True,
        meta=np.empty((0,) * (n_row_axes + 1), array.dtype),
    )


def _with_flat_cells(n_row_axes: int, n_cells: int, block: np.ndarray) -> np.ndarray:
    return block.reshape(*block.shape[:n_row_axes], n_cells)


def _as_cube_table(layout: Layout, names: list[str], dims: Dims, *blocks: np.ndarray) -> Table:
    template = xr.DataArray(np.zeros(blocks[0].shape[:-1], bool), dims=dims)
    frame = layout.frame(dict(zip(names, blocks, strict=True)), pd.RangeIndex(template.size))
    return Table(frame, named=True, indexed=False, template=template)


def _is_frame(data: Any) -> bool:
    return is_lazy(data) and hasattr(data, "map_partitions")


def _rows_of(values: Any, start: int, stop: int) -> Any:
    return values.iloc[start:stop] if hasattr(values, "iloc") else values[start:stop]


class DaskChunks(Chunks):
    """Each chunk stays where it is. Only the function's results travel."""

    lazy = True

    def __init__(
        self,
        X: Any,
        *others: Any,
        paired: bool = False,
        column_dim: str = "",
        outcome: str = "auto",
        dims: Dims | None = None,
    ) -> None:
        """`others` are y, weights, groups and time: lazy and chunked as X is, or in memory.

        `dims` are those of the rows, if X is a cube.
        """
        along = others[0].columns[0] if isinstance(others[0], Composite) else others[0]
        if isinstance(X, xr.Dataset | xr.DataArray):
            self.n_columns = len(X) if isinstance(X, xr.Dataset) else min(X.shape)
        else:
            self.n_columns = X.shape[-1]
        if dims is None:
            arrays = None if _is_frame(X) else _arrays(X, along, column_dim)
        else:
            arrays = _cube_arrays(cube := Cube.of(X, dims))
            self.n_cells = sum(map(len, cube.layout.grids.values()))
        own = X.to_delayed(**_AS_IT_IS) if arrays is None else arrays.delayed()
        if dims is None and isinstance(X, xr.DataArray):
            column_dim = str(grid_of(X, along, column_dim)[1])

        def alike(values: Any) -> list[Any]:
            if values is None or values is False:
                return [values] * len(own)
            if isinstance(values, Composite):
                by_chunk = zip(*map(alike, values.columns), strict=True)
                return [dask.delayed(values.of)(*columns) for columns in by_chunk]
            grid = None if arrays is None else arrays.template
            if (
                grid is not None
                and grid.dims[0] in grid.indexes
                and isinstance(values, pd.Series | pd.DataFrame)
                and not values.index.equals(grid.get_index(grid.dims[0]))
            ):
                raise ValueError(
                    "X and what goes with it do not line up: their row indexes differ."
                )
            if _is_frame(values):
                blocks = values.to_delayed(**_AS_IT_IS)
            elif arrays is not None and not isinstance(values, pd.Series | pd.DataFrame):
                blocks = _arrays(values, like=arrays).delayed()
            elif is_lazy(values):
                blocks = _arrays(values).delayed()
            else:
                known = arrays is not None and not np.isnan(arrays.chunks[0][0])
                sizes = (
                    arrays.chunks[0]
                    if arrays is not None and known
                    else dask.compute(*map(dask.delayed(len), own))
                )
                if (ends := np.cumsum([0, *sizes]))[-1] != len(values):
                    raise ValueError(
                        f"X has {ends[-1]:,} rows, and what goes with it has {len(values):,}."
                    )
                blocks = [
                    dask.delayed(_rows_of(values, a, b), traverse=False) for a, b in pairwise(ends)
                ]
            if len(blocks) != len(own):
                raise ValueError(
                    f"X has {len(own):,} chunks, and what goes with it has {len(blocks):,}. Take "
                    "both from one table."
                )
            return list(blocks)

        self._parts = list(zip(own, *map(alike, others), strict=True))
        self._wrap = partial(_table, paired, column_dim, outcome)

    def __len__(self) -> int:
        return len(self._parts)

    def _tasks(self, function: Callable[[Table], Any]) -> list[Any]:
        shared = dask.delayed(partial(_applied, function, self._wrap), traverse=False)
        return [
            dask.delayed(operator.call)(shared, number, *parts)
            for number, parts in enumerate(self._parts)
        ]

    def map(self, function: Callable[[Table], Result]) -> list[Result]:
        """Return the function's result for each chunk that has rows."""
        return _some([own for own in dask.compute(*self._tasks(function)) if own is not None])

    def total(self, function: Callable[[Table], Result]) -> Result:
        """Add up the function's results on the workers."""
        tasks = self._tasks(function)
        while len(tasks) > 1:
            tasks = [
                dask.delayed(_sum)(*tasks[i : i + _FAN_IN]) for i in range(0, len(tasks), _FAN_IN)
            ]
        return _some([own for own in dask.compute(*tasks) if own is not None])[0]


def _some(results: list[Result]) -> list[Result]:
    if not results:
        raise ValueError("The table has no rows.")
    return results


def _sum(*parts: Any) -> Any:
    present = [part for part in parts if part is not None]
    return reduce(operator.add, present) if present else None


def _is_empty(block: Any) -> bool:
    if isinstance(block, Table):
        return len(block) == 0
    return 0 in (
        block.sizes.values()
        if isinstance(block, xr.Dataset)
        else block.shape[:1]
        if block.ndim == 2
        else block.shape
    )


def _table(paired: bool, column_dim: str, outcome: str, X: Any, *others: Any) -> Table:
    return attach(as_table(X, None, column_dim), *others, paired=paired, outcome=outcome)


def _applied(function: Callable[[Table], Any], wrap: Any, number: int, X: Any, *others: Any) -> Any:
    return None if _is_empty(X) else function(replace(wrap(X, *others), chunk=number))


def _answered(
    function: Callable[[Table], np.ndarray],
    column_dim: str,
    empty: np.ndarray,
    build: Any,
    *blocks: Any,
) -> Any:
    X = build(*blocks)
    if _is_empty(X):
        return empty
    table = as_table(
        X.to_frame()
        if isinstance(X, pd.Series)
        else X[:, None]
        if getattr(X, "ndim", 2) == 1
        else X,
        None,
        column_dim,
    )
    values = function(table)
    return (
        values
        if table.template is None
        else values.reshape(table.template.shape + values.shape[1:])
    )


def _for_partition(partition: Any, answer: Any, name: str) -> Any:
    values = answer(_as_given, partition)
    return (
        pd.Series(values, partition.index, name=name)
        if values.ndim == 1
        else pd.DataFrame(values, partition.index)
    )


def lazy_answers(
    X: Any,
    function: Callable[[Table], np.ndarray],
    name: str,
    column_dim: str,
    row_dims: Dims | None,
    /,
    **other_dims: np.ndarray,
) -> Any:
    """Return a function's values for each row of X, as a lazy collection of X's kind.

    `row_dims` are given if X is a cube.
    """
    extra = tuple(len(steps) for steps in other_dims.values())
    empty = np.empty((0, *extra), float if extra else np.intp)
    answer = partial(_answered, function, column_dim, empty)
    if _is_frame(X):
        return X.map_partitions(
            _for_partition, answer, name, meta=_for_partition(X._meta, answer, name)
        )
    own = _arrays(X, None, column_dim) if row_dims is None else _cube_arrays(Cube.of(X, row_dims))
    count, width = own.n_row_axes, own.arrays[0].ndim
    rows, new = tuple(range(count)), tuple(range(width, width + len(extra)))
    values = da.blockwise(
        partial(answer, own.build),
        rows + new,
        *(part for array in own.arrays for part in (array, tuple(range(width)))),
        new_axes=dict(zip(new, extra, strict=True)),
        concatenate=True,
        align_arrays=False,
        meta=np.empty((0,) * (count + len(extra)), empty.dtype),
    )
    if own.template is None:
        return values
    return xr.DataArray(
        values, own.template.coords, (*own.template.dims, *other_dims), name
    ).assign_coords(other_dims)
