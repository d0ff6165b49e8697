"""A cube as a table: which dimensions are its rows, and which variables its fields."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.data.composite import Composite
from dcviz.data.fields import axes
from dcviz.data.fields.calendars import with_plain_dates
from dcviz.data.fields.column import Field
from dcviz.data.fields.grid import Grid
from dcviz.data.table import Table, index_of

Dims = tuple[Hashable, ...]
# The name of a DataArray that has none.
UNNAMED = "field"
_BOUNDS_NAME = re.compile(r".+_(bnds|bounds)")
# Up to so many places along one dimension are columns, each with its own name and scale.
_MOST_STATIONS = 100


def without_bounds(content: xr.Dataset) -> xr.Dataset:
    """Drop what only describes the grid: the edges of its cells, and its map projection."""
    declared = {
        str(variable.attrs.get(role))
        for variable in content.variables.values()
        for role in ("bounds", "climatology", "grid_mapping")
    }
    return content.drop_vars(
        name
        for name, variable in content.variables.items()
        if name in declared or (variable.ndim > 1 and _BOUNDS_NAME.fullmatch(str(name)))
    )


def row_dims(X: Any, y: Any = None) -> Dims | None:
    """Return the dimensions of a cube's rows: the target's, or else time. None if X is no cube."""
    if not isinstance(X, xr.Dataset | xr.DataArray):
        return None
    if isinstance(X, xr.Dataset):
        X = without_bounds(X)
    y = y.columns[0] if isinstance(y, Composite) else y
    if isinstance(y, xr.Dataset | xr.DataArray):
        dims = tuple(dim for dim in X.dims if dim in y.dims)
    else:
        dims = _time_dims(X) if y is None else _dims_as_long_as(X, y)
    arrays = X.values() if isinstance(X, xr.Dataset) else [X]
    if not (dims and any(_is_field(array, dims) for array in arrays)):
        return None
    if isinstance(X, xr.DataArray):
        return None if _has_columns(X, dims, targeted=y is not None) else dims
    largest = max((array for array in arrays if _is_field(array, dims)), key=lambda own: own.size)
    return tuple(dim for dim in largest.dims if dim in dims)


def _time_dims(X: xr.Dataset | xr.DataArray) -> Dims:
    """Return the time's dimension, with that of an ensemble's members, which are rows as well."""
    dims = tuple(dim for dim in X.dims if X.sizes[dim] > 1)
    if (time := axes.time_of(X, dims)) is None:
        return ()
    return tuple(d for d in dims if d in X[time].dims or axes.is_kind(d, X[d], "realization"))


def _dims_as_long_as(X: xr.Dataset | xr.DataArray, y: Any) -> Dims:
    """Return the dimension of a target that names none: time, if it is as long, or the first."""
    shape = getattr(y, "shape", None) or (len(y) if hasattr(y, "__len__") else 0,)
    for dims in (_time_dims(X), *((dim,) for dim in X.dims)):
        if dims and np.prod([X.sizes[dim] for dim in dims]) == shape[0]:
            return dims
    return ()


def _is_field(array: xr.DataArray, dims: Dims) -> bool:
    return set(dims) < set(array.dims) and array.dtype.kind in "biuf"


def _has_columns(array: xr.DataArray, dims: Dims, targeted: bool) -> bool:
    """Tell whether an array is a table, or a grid of bands, and so no field."""
    others = [dim for dim in array.dims if dim not in dims]
    if len(others) > 1:
        return not targeted and any(array[dim].dtype.kind in "OSUT" for dim in others)
    lat, area = (axes.find(array, kind) for kind in ("latitude", "cell_area"))
    is_mesh = lat is not None and lat.dims == tuple(others) and lat.size > _MOST_STATIONS
    return not (is_mesh or (area is not None and area.dims == tuple(others)))


def row_dims_beside(X: xr.Dataset | xr.DataArray, grids: Mapping[str, Grid]) -> Dims:
    """Return the dimensions of the rows of a new cube, beside the cells of a model's fields."""
    arrays = {name: X[name] for name in grids if name in X} if isinstance(X, xr.Dataset) else {}
    if not arrays:
        arrays = dict.fromkeys(grids, max(_as_dataset(X).values(), key=lambda own: own.ndim))
    name, array = next(iter(arrays.items()))
    cells = grids[name].dims_in(array).values()
    if not set(cells) <= set(array.dims):
        raise ValueError(
            f"X has the dimensions {array.dims}, but the model was fitted on fields along "
            f"{grids[name].template.dims}."
        )
    return tuple(dim for dim in array.dims if dim not in cells)


def _as_dataset(X: xr.Dataset | xr.DataArray) -> xr.Dataset:
    if isinstance(X, xr.Dataset):
        return without_bounds(X)
    name = UNNAMED if X.name is None or X.name in X.coords else X.name
    return X.to_dataset(name=name)


@dataclass(frozen=True)
class Layout:
    """Which of a cube's variables are fields, and which columns only name its rows."""

    grids: dict[str, Grid]
    coordinates: tuple[str, ...]
    time: str | None

    def frame(self, variables: Mapping[str, np.ndarray], index: pd.Index) -> pd.DataFrame:
        """Return the table of some rows, from arrays whose first dimensions are the rows'."""
        columns: dict[str, Any] = {}
        for name, values in variables.items():
            if (grid := self.grids.get(name)) is None:
                columns[name] = with_plain_dates(values.ravel())
            else:
                array = values.reshape(len(index), *grid.template.shape)
                rows = np.arange(len(index))
                columns[name] = Field(array, rows, grid, self.coordinates, self.time)
        return pd.DataFrame(columns, index, copy=False)


@dataclass(frozen=True)
class Cube:
    """A cube's `variables`, each along the rows' dimensions first. They may be lazy.

    Attributes
    ----------
    template
        An array along the rows' dimensions, with their coordinates.
    apart
        The variables that are the same in all rows, or that have cells but no numbers.
    """

    variables: dict[str, Any]
    layout: Layout
    template: xr.DataArray
    apart: list[str]

    @classmethod
    def of(cls, X: xr.Dataset | xr.DataArray, dims: Dims) -> Self:
        """Sort a cube's variables, given the dimensions of its rows."""
        content = _as_dataset(X)
        sizes = {dim: content.sizes[dim] for dim in dims}
        across = [name for name, own in content.coords.items() if not set(own.dims) <= set(dims)]
        coords = content.coords.to_dataset().drop_vars(across).coords
        template = xr.DataArray(np.broadcast_to(0, tuple(sizes.values())), coords, dims)
        # Latitudes and areas may come as variables, which are the same in all rows.
        fixed = [n for n, own in content.items() if own.ndim and not set(own.dims) & set(dims)]
        content = content.set_coords(fixed if dims else [])
        time = axes.time_of(content, dims)
        named = [name for name in coords if coords[name].ndim and _is_flat(content, name)]
        named += [] if time is None or time in named else [time]
        variables = {str(name): content[name].variable.set_dims(sizes).data for name in named}
        coordinates, grids, apart = tuple(variables), {}, list(map(str, fixed if dims else []))
        for name, array in content.items():
            cells = [dim for dim in array.dims if dim not in dims]
            if cells and array.dtype.kind not in "biuf":
                apart.append(str(name))
            elif cells or array.ndim or not dims:
                shape = sizes | {dim: array.sizes[dim] for dim in cells}
                variables[str(name)] = array.variable.set_dims(shape).data
                if cells:
                    grids[str(name)] = Grid.of(array, cells)
        layout = Layout(grids, coordinates, None if time is None else str(time))
        return cls(variables, layout, template, apart)

    def table(self) -> Table:
        """Return the rows, with a column for each field. Values in memory are not copied."""
        template = self.template
        if template.size == 0:
            raise ValueError("The table has no rows.")
        values = {name: np.asarray(own) for name, own in self.variables.items()}
        frame = self.layout.frame(values, index_of(template) if template.ndim else pd.RangeIndex(1))
        indexed = any(dim in template.indexes for dim in template.dims)
        return Table(frame, named=True, indexed=indexed, template=template)


def _is_flat(content: xr.Dataset, name: Hashable) -> bool:
    """Tell whether a coordinate has plain values, and not the tuples of a stacked dimension."""
    return name not in content.dims or content.get_index(name).nlevels == 1
