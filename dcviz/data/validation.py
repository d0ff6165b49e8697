"""What goes with a table (y, weights and groups), checked and lined up with its rows."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from dcviz.core.types import Floats, Ints
from dcviz.data.composite import Amounts, Composite, columns_of, from_records
from dcviz.data.fields.column import fields_in
from dcviz.data.schema import kinds, roles
from dcviz.data.schema.dependence import Dependence, find_dependence
from dcviz.data.table import NO_COLUMNS, Table, as_pandas, as_table, on_grid

# Whole numbers up to this, in several columns, are votes for classes rather than amounts.
_MOST_VOTES = 200
# A few clusters cannot memorize the copies in a larger table.
_MOST_COMPARED = 50_000


def as_column(values: Any, table: Table, role: str) -> pd.Series:
    """Return `values` as a Series, after checking that they belong to the table's rows."""
    indexed, values = isinstance(values, pd.Series | pd.DataFrame), as_pandas(values)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, xr.DataArray) and table.gridded:
        values = pd.Series(on_grid(values, table.template, role).values.ravel(), name=values.name)
        return values.set_axis(table.frame.index).infer_objects()
    if isinstance(values, xr.DataArray) and values.ndim == 1:
        indexed, values = values.dims[0] in values.indexes, values.to_series()
    if isinstance(values, str):
        raise TypeError(
            f"{role} must hold one value per row. Pass table[{values!r}], not its name."
        )
    if not isinstance(values, pd.Series | pd.api.extensions.ExtensionArray):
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


def as_labels(values: Any, table: Table, outcome: str = "auto") -> pd.Series | Composite:
    """Do `as_column` for y, which may also be a `Composite`, lists of labels, or a matrix.

    A matrix holds each row's shares of classes or several amounts, as the `outcome` says.
    """
    if getattr(getattr(values, "dtype", None), "names", None):
        values = from_records(values)
    if isinstance(values, Composite):
        return _lined_up(values, table)
    if isinstance(values, xr.Dataset):
        return _lined_up(Amounts.of(*values.values()), table)
    own = as_pandas(values)
    if isinstance(own, list) and any(isinstance(cell, kinds.COLLECTIONS) for cell in own[:1]):
        sizes = {len(cell) if isinstance(cell, list | tuple) else None for cell in own}
        numbers = np.asarray(own) if len(sizes) == 1 and None not in sizes else np.array("")
        shares = numbers.dtype.kind == "f" or (
            numbers.dtype.kind in "biu" and (numbers.max(initial=0) <= 1 or outcome == "amounts")
        )
        own = numbers if shares or sizes == {1} else pd.Series(own, dtype=object).to_numpy()
    if isinstance(own, xr.DataArray) and own.ndim == 2 and not table.gridded:
        own = as_table(own, table.template).frame.reset_index(drop=True)
        values = None
    shape: Any = getattr(own, "shape", ())
    if len(shape) != 2 or shape[1] < 2 or table.gridded:
        return as_column(own if isinstance(values, list) else values, table, "y")
    try:
        numbers = (
            own if sparse.issparse(own) else pd.DataFrame(own).to_numpy(float, na_value=np.nan)
        )
    except (TypeError, ValueError):
        raise ValueError(
            f"y must be one column, or numbers for each class or amount, but its shape is {shape}. "
            "For times to an event, pass dcviz.Survival(time, event)."
        ) from None
    if not (sparse.issparse(own) or _are_shares(numbers, outcome)):
        columns = [column for _, column in pd.DataFrame(own).items()]
        if not isinstance(values, pd.DataFrame):
            columns = [xr.DataArray(own.to_numpy(), name=own.name) for own in columns]
        return _lined_up(Amounts.of(*columns), table)
    matrix = sparse.csr_array(own if sparse.issparse(own) else np.nan_to_num(numbers))
    names = np.asarray(getattr(own, "columns", range(shape[1])), object)[matrix.indices].tolist()
    shares = matrix.data.tolist()
    cells = [
        dict(zip(names[a:b], shares[a:b], strict=True)) for a, b in pairwise(matrix.indptr.tolist())
    ]
    if isinstance(values, pd.DataFrame):
        return as_column(pd.Series(cells, values.index), table, "y")
    return as_column(pd.Series(cells).to_numpy(), table, "y")


def _lined_up(target: Composite, table: Table) -> Composite:
    """Do `as_column` for each of a target's columns, and name them."""
    columns = []
    for number, given in enumerate(target.columns):
        role = target.roles[number] if target.roles else "y"
        column = as_column(given, table, role)
        name = role if column.name is None else column.name
        columns.append(column.rename(name if isinstance(name, str) else f"{role}{name}"))
    return target.of(*columns)


def _are_shares(matrix: Floats, outcome: str) -> bool:
    """Tell flags, votes and shares of classes from amounts, unless the `outcome` does."""
    if outcome != "auto":
        return outcome == "classes"
    values = np.nan_to_num(matrix)
    values = values[values.any(axis=1)]
    if len(values) == 0 or values.min() < 0:
        return len(values) == 0
    totals, is_flag = values.sum(axis=1), np.isin(values, (0, 1)).all(axis=0)
    if values.max() <= 1 or np.ptp(totals) <= 0.05 * totals.max():
        return True
    if values.shape[1] == 2 and is_flag.any() and np.median(values[:, ~is_flag]) > 1:
        raise ValueError(
            "y has a number beside a flag, on different scales. For times to an event, pass "
            "dcviz.Survival(time, event). Otherwise set outcome to 'amounts', or for shares of "
            "classes to 'classes'."
        )
    return bool(values.max() <= _MOST_VOTES and np.all(values == np.round(values)))


def as_paired(data: Any, table: Table | None, column_dim: str = "") -> Table:
    """Wrap Y, which may be one column, with its rows in the order of the other side's `table`."""
    grid = table.template if table is not None and table.gridded else None
    if isinstance(own := as_pandas(data), pd.Series | pd.DataFrame):
        frame = own.to_frame("y" if own.name is None else own.name) if own.ndim == 1 else own
        data = replace(as_table(frame), indexed=own is data)
    elif isinstance(data, xr.DataArray) and (
        data.ndim == 1
        or (set(data.dims) <= set(grid.dims) if grid is not None else column_dim == NO_COLUMNS)
    ):
        data = data.to_dataset(name=data.name or "y")
    elif not isinstance(data, Table | xr.DataArray | xr.Dataset):
        data = np.asarray(data, dtype=object if isinstance(data, list) else None)
        data = data[:, None] if data.ndim == 1 else data
    if table is not None and grid is not None and isinstance(data, xr.DataArray | xr.Dataset):
        data = on_grid(data, grid, "Y")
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


def attach(
    table: Table,
    y: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    *,
    paired: bool = False,
    paired_dim: str = "",
    outcome: str = "auto",
) -> Table:
    """Return the table with what goes with it. `y` is a second table if it is `paired`."""
    parts: dict[str, Any] = {}
    if y is not None:
        parts["y"] = as_paired(y, table, paired_dim) if paired else as_labels(y, table, outcome)
    if sample_weight is not None:
        weights = kinds.as_numbers(as_column(sample_weight, table, "sample_weight"), "number")
        parts["weights"] = weights = replace(table, weights=weights).row_weights
        if not np.all(np.isfinite(weights) & (weights >= 0)):
            raise ValueError("sample_weight has a missing, infinite or negative value.")
    if groups is not None or time is not None:
        names = {}
        for role, values in (("groups", None if groups is False else groups), ("time", time)):
            if values is not None:
                parts[role] = as_column(values, table, role)
                names[role] = role if parts[role].name is None else str(parts[role].name)
        parts["dependence"] = Dependence(names.get("groups"), names.get("time"))
    return replace(table, **parts)


def with_dependence(table: Table, located: bool = False) -> Table:
    """Find the groups and the time among X's columns, unless they are known.

    A column that has such a role is no feature, if there are others. Where X is only a location,
    it has none. Failing all else, copies of a row are a group.
    """
    frame, y = table.frame, table.y
    times = [field.time for field in fields_in(frame).values() if field.time in frame]
    if table.dependence is None and times:
        table = replace(table, dependence=Dependence(time=times[0]), time=frame[times[0]])
    if table.dependence is None and table.named and not located and table.counts is None:
        targets = columns_of(y)
        others = frame.drop(columns=[str(target.name) for target in targets], errors="ignore")
        found = find_dependence(others, targets[0] if targets else None)
        left_out = found.left_out if len(found.left_out) < others.shape[1] else {}
        groups, time = found.groups(frame), found.times(frame)
        table = replace(table, dependence=found, groups=groups, time=time, left_out=left_out)
    if table.groups is None and table.time is None:
        # Copies are told by a paired table, since different rows often share a location.
        copies = _copies(y.frame if isinstance(y, Table) else frame)
        table = replace(table, groups=None if copies is None else pd.Series(copies))
    return replace(table, dependence=table.dependence or Dependence())


def unit_mean(weights: Floats) -> Floats:
    """Return weights of mean 1, so that they never count as more evidence than the rows are."""
    if not weights.any():
        raise ValueError("Every sample_weight is zero. At least one must be positive.")
    weights = weights / weights.max()
    return np.asarray(weights / weights[weights > 0].mean())


def group_codes(groups: pd.Series | None) -> Ints | None:
    """Number the groups. A row with no group is a group of its own."""
    if groups is None:
        return None
    codes = pd.factorize(groups)[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def time_values(time: pd.Series | None) -> Floats | None:
    """Return times as numbers that keep their order."""
    if time is None:
        return None
    if (kind := kinds.kind_of(time)) != "category":
        return kinds.as_numbers(time, kind)
    codes, values = kinds.as_categories(time)
    # Such as 2024Q1 and 2024-W05, whose spelling sorts as time does.
    sortable = values.astype(str).str.match(r"\d{4}").all()
    if not (sortable or getattr(time.dtype, "ordered", False)):
        raise ValueError(
            f"The time {time.name or 'time'!r} must hold dates or numbers, not text such as "
            f"{values[0]!r}."
        )
    return np.where(codes < 0, np.nan, codes)


def _copies(frame: pd.DataFrame) -> Ints | None:
    """Group rows that are copies of each other, or a model would be scored on rows it has seen.

    Copies agree in every column but identifiers. Equal rows count as copies only where two finely
    measured columns make a coincidence implausible.
    """
    floats = frame.select_dtypes("floating").iloc[:, :20]
    if len(frame) > _MOST_COMPARED or floats.shape[1] < 2:
        return None
    if pd.util.hash_pandas_object(floats, index=False).nunique() >= 0.95 * len(frame):
        return None
    described = frame.drop(columns=list(roles.unusable(frame)))
    codes, distinct = pd.factorize(pd.util.hash_pandas_object(described, index=False))
    some = floats.iloc[np.unique(codes, return_index=True)[1][:: len(distinct) // 300 + 1]]
    finely_measured = np.count_nonzero(some.nunique() > max(len(some) / 2, 15))
    return codes if finely_measured >= 2 and len(distinct) < 0.95 * len(frame) else None
