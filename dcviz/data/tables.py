"""Whatever the user passes as X, y, weights or groups, checked and lined up row by row."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from sklearn.utils import check_array

from dcviz.core.types import Floats, Ints, Mask
from dcviz.data.geography import geometry_of


@dataclass(frozen=True)
class Table:
    """A table with text column names, and what is needed to answer in the form it came in.

    Attributes
    ----------
    named, indexed
        Whether the column names and the row index are the user's own.
    template
        For xarray input, an array along the row dimension with its coordinates.
    column_dim
        For a DataArray, the name of its other dimension.
    geometry
        For a GeoDataFrame, its GeoSeries.
    blank
        Rows that cannot be assigned, whose answer is -1 or NaN.
    """

    frame: pd.DataFrame
    named: bool
    indexed: bool
    template: xr.DataArray | None = None
    column_dim: str = ""
    geometry: Any = None
    blank: Mask | None = None

    def answer(self, values: np.ndarray, name: str, **other_dims: np.ndarray) -> Any:
        """Return values by row, as a DataArray with these dimensions if the table was xarray's."""
        if self.blank is not None:
            values[self.blank] = -1 if values.dtype.kind == "i" else np.nan
        if self.template is None:
            return values
        dims = (*self.template.dims, *other_dims)
        return xr.DataArray(values, self.template.coords, dims, name).assign_coords(other_dims)


def as_table(data: Any, along: Any = None, column_dim: str = "") -> Table:
    """Wrap an array, DataFrame, DataArray or Dataset, without copying its values.

    A DataArray's rows run along the dimension of `along`, or across `column_dim`, or else first.
    """
    if isinstance(data, Table):
        return data
    if (geometry := geometry_of(data)) is not None:
        frame = _with_text_names(pd.DataFrame(data))
        table = Table(frame, named=True, indexed=True, geometry=geometry)
    elif isinstance(data, xr.Dataset | xr.DataArray):
        table = _from_xarray(data, along, column_dim)
    elif isinstance(data, pd.DataFrame):
        table = Table(_with_text_names(data), named=True, indexed=True)
    else:
        if isinstance(data, list) and any(isinstance(cell, str) for cell in np.ravel(data[:1])):
            data = np.array(data, dtype=object)  # or the numbers among them would become text
        if isinstance(data, np.ma.MaskedArray):
            data = np.ma.filled(data.astype(float), np.nan)
        array = check_array(
            data, dtype=None, ensure_all_finite=False, ensure_min_samples=0, input_name="X"
        )
        table = Table(_with_text_names(pd.DataFrame(array, copy=False)), False, indexed=False)
    if len(table.frame) == 0:
        raise ValueError("The table has no rows.")
    if table.frame.shape[1] == 0:
        raise ValueError("The table has no columns to cluster by.")
    return table


def _with_text_names(frame: pd.DataFrame) -> pd.DataFrame:
    names = pd.Index([str(name) for name in frame.columns], dtype=object)
    if names.has_duplicates:
        raise ValueError(f"Two columns are named {names[names.duplicated()][0]!r}. Rename one.")
    renamed = pd.DataFrame(frame).copy(deep=False)
    renamed.columns = names
    return renamed


def _from_xarray(data: xr.Dataset | xr.DataArray, along: Any, column_dim: str) -> Table:
    wanted = 1 if isinstance(data, xr.Dataset) else 2
    dims = list(data.sizes)
    if len(dims) != wanted:
        raise ValueError(
            f"X has the dimensions {tuple(dims)}, but a {type(data).__name__} of rows needs "
            f"{wanted}. Stack those that count rows into one."
        )
    row_dim: Hashable = dims[0]
    if isinstance(along, xr.DataArray) and along.ndim == 1 and along.dims[0] in dims:
        row_dim = along.dims[0]
    elif dims[0] == column_dim:
        row_dim = dims[-1]
    index = data.get_index(row_dim)
    if isinstance(data, xr.Dataset):
        frame = pd.DataFrame({name: array.values for name, array in data.items()}, index)
        template, named, column_dim = next(iter(data.values())), True, ""
    else:
        (other,) = set(dims) - {row_dim}
        frame = pd.DataFrame(data.transpose(row_dim, other).values, index, data.get_index(other))
        template, named = data.isel({other: 0}, drop=True), other in data.indexes
        column_dim = str(other)
    return Table(_with_text_names(frame), named, row_dim in data.indexes, template, column_dim)


def as_column(values: Any, table: Table, role: str) -> pd.Series:
    """Return `values` as a Series, after checking that they belong to the table's rows."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    indexed = isinstance(values, pd.Series)
    if isinstance(values, xr.DataArray) and values.ndim == 1:
        indexed, values = values.dims[0] in values.indexes, values.to_series()
    if isinstance(values, str):
        raise TypeError(
            f"{role} must hold one value per row. Pass table[{values!r}], not its name."
        )
    if not isinstance(values, pd.Series | pd.Categorical):
        array = np.asarray(values, dtype=object if isinstance(values, list) else None)
        if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
            raise ValueError(f"{role} must be one column, but its shape is {array.shape}.")
        values = array.ravel()
    column = pd.Series(values).infer_objects()
    if len(column) != len(table.frame):
        raise ValueError(
            f"X and {role} do not line up: X has {len(table.frame):,} rows and {role} has "
            f"{len(column):,}."
        )
    if indexed and table.indexed and not column.index.equals(table.frame.index):
        raise ValueError(
            f"X and {role} do not line up: their row indexes differ. Match them with "
            f"{role}.loc[X.index], or pass {role}.to_numpy() to pair the rows by position."
        )
    return column


def as_paired(data: Any, table: Table | None, column_dim: str = "") -> Table:
    """Wrap Y, which may be one column, with its rows in the order of the other side's `table`."""
    if isinstance(data, pd.Series):
        data = data.to_frame("y" if data.name is None else data.name)
    elif isinstance(data, xr.DataArray) and data.ndim == 1:
        data = data.to_dataset(name=data.name or "y")
    elif not isinstance(data, Table | pd.DataFrame | xr.DataArray | xr.Dataset):
        data = np.asarray(data, dtype=object if isinstance(data, list) else None)
        data = data[:, None] if data.ndim == 1 else data
    paired = as_table(data, None if table is None else table.template, column_dim)
    if table is None:
        return paired
    own, other = table.frame.index, paired.frame.index
    if len(own) != len(other):
        raise ValueError(
            f"X and Y do not line up: X has {len(own):,} rows and Y has {len(other):,}."
        )
    if not (table.indexed and paired.indexed) or own.equals(other):
        return paired
    if not (own.is_unique and other.is_unique and own.isin(other).all()):
        raise ValueError(
            "X and Y do not line up: their row indexes do not hold the same labels, once each. "
            "Reset both to pair the rows by position."
        )
    return replace(paired, frame=paired.frame.loc[own], template=None)


def as_weights(values: Any, table: Table) -> Floats:
    """Return weights of mean 1, so that they never count as more evidence than the rows are."""
    if values is None:
        return np.ones(len(table.frame))
    weights = as_column(values, table, "sample_weight").to_numpy(np.float64, na_value=np.nan)
    if not np.all(np.isfinite(weights) & (weights >= 0)):
        raise ValueError("sample_weight has a missing, infinite or negative value.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero. At least one must be positive.")
    weights = weights / weights.max()
    return np.asarray(weights / weights[weights > 0].mean())


def as_groups(values: Any, table: Table) -> Ints | None:
    """Number the groups. A row with no group is a group of its own."""
    if values is None:
        return _copies(table.frame)
    codes = pd.factorize(as_column(values, table, "groups"))[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def _copies(frame: pd.DataFrame) -> Ints | None:
    """Group rows that are copies of each other, or a model would be scored on rows it has seen.

    Equal rows count as copies only where finely measured columns make a coincidence implausible.
    Large tables are skipped, as a few clusters cannot memorize them.
    """
    if len(frame) > 50_000:
        return None
    numbers = frame.select_dtypes("floating").iloc[:, :20]
    if numbers.shape[1] < 2:
        return None
    some = np.sort(
        np.unique(numbers.iloc[:: len(frame) // 300 + 1].to_numpy(float, na_value=0), axis=0),
        axis=0,
    )
    if np.sum(np.count_nonzero(np.diff(some, axis=0), axis=0) > max(len(some) / 2, 15)) < 2:
        return None
    codes, distinct = pd.factorize(pd.util.hash_pandas_object(numbers, index=False))
    return codes if len(distinct) < 0.95 * len(frame) else None
