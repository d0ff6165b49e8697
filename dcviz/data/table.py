"""Whatever the user passes as X, as one kind of table that can answer in the form it came in."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse
from sklearn.utils import check_array

from dcviz.core.types import Floats, Ints, Mask
from dcviz.data import arrow
from dcviz.data.composite import Composite
from dcviz.data.fields.column import fields_in
from dcviz.data.geography import geometry_of, points_of
from dcviz.data.schema import kinds
from dcviz.data.schema.dependence import Dependence
from dcviz.data.treatment import Reason

# What `read_table` found out about a file's spelling, which a model keeps for the next file.
CONVENTIONS = ("decimal", "day_first")
# The `column_dim` of a gridded Dataset, whose columns are its variables.
NO_COLUMNS = "variables"


@dataclass(frozen=True)
class Table:
    """A table with text column names, and what is needed to answer in the form it came in.

    Attributes
    ----------
    named, indexed
        Whether the column names and the row index are the user's own.
    template
        For xarray input, an array along the dimensions that count rows, with their coordinates.
    column_dim
        For a DataArray, the name of its other dimension.
    geometry
        For a GeoDataFrame, its GeoSeries.
    blank
        Rows that cannot be assigned, whose answer is -1 or NaN.
    counts
        For sparse input, the matrix.
    y, weights, groups, time
        What goes with the rows, checked against them. `y` is the target, or a paired table.
    dependence
        What the groups and the time are; None until it has been looked for.
    left_out, insisted
        Columns that are not features, with the reason; and whether all the others are, even
        those that look like identifiers.
    uses
        What each feature's column is read as, if that has been decided for a larger table.
    chunk
        The table's number among the chunks of a larger one.
    """

    frame: pd.DataFrame
    named: bool
    indexed: bool
    template: xr.DataArray | None = None
    column_dim: str = ""
    geometry: Any = None
    blank: Mask | None = None
    counts: Any = None
    y: "pd.Series | Composite | Table | None" = None
    weights: Floats | None = None
    groups: pd.Series | None = None
    time: pd.Series | None = None
    dependence: Dependence | None = None
    left_out: dict[str, Reason] = field(default_factory=dict)
    insisted: bool = False
    uses: dict[str, kinds.Kind] | None = None
    chunk: int = 0

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def row_weights(self) -> Floats:
        """The weights as they were given, or else ones; zero for the empty cells of a grid."""
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return weights if self.blank is None else np.where(self.blank, 0, weights)

    @property
    def unseen(self) -> str:
        """What held-out rows are called, as in "unseen patients" or "later rows"."""
        return (self.dependence or Dependence()).unseen

    def take(self, rows: Mask | Ints | slice) -> "Table":
        """Keep the given rows, which from here on are matched by position."""

        def taken(part: Any) -> Any:
            if isinstance(part, Table):
                return part.take(rows)
            return part.iloc[rows] if hasattr(part, "iloc") else part[rows]

        names = ("frame", "geometry", "blank", "counts", "y", "weights", "groups", "time")
        parts = {name: taken(part) for name in names if (part := getattr(self, name)) is not None}
        return replace(self, **parts, indexed=False, template=None)

    def with_uses(self, uses: dict[str, kinds.Kind]) -> "Table":
        """Fix what each feature's column is read as. Text is numbered once, for all later reads."""
        dtypes = self.frame.dtypes
        texts = [name for name in uses if isinstance(dtypes[name], pd.StringDtype)]
        categories = {name: "category" for name in texts if uses[name] == "category"}
        frame = self.frame.astype(categories) if categories else self.frame
        return replace(self, frame=frame, uses=uses)

    def locations(self, planar: bool = False) -> "Table":
        """Reduce the table to its two coordinates. A shape stands at a point inside it."""
        frame = self.frame
        if self.geometry is not None:
            frame = points_of(self.geometry, planar).set_axis(frame.index)
            return replace(self, frame=frame, named=False, geometry=None)
        if frame.shape[1] != 2 or any(kinds.kind_of(frame[name]) != "number" for name in frame):
            raise ValueError(
                "With geographic=True, X must be two numeric columns, longitude then latitude, or "
                f"a GeoDataFrame. It has {', '.join(map(repr, frame.columns[:6]))}."
            )
        return self

    def with_coords(self, names: list[str]) -> pd.DataFrame:
        """Return the frame, with those of these names that are xarray coordinates as columns."""
        if self.template is None or not self.named:
            return self.frame
        along = [name for name in names if name in self.template.coords and name not in self.frame]
        sizes = self.template.sizes
        return self.frame.assign(
            **{n: self.template[n].variable.set_dims(sizes).values.ravel() for n in along}
        )

    def matched(
        self, columns: list[str], needed: list[str], named: bool, model_name: str
    ) -> pd.DataFrame:
        """Return the frame under the names of a model's `columns`, if it has the `needed` ones."""
        frame = self.with_coords(needed)
        if not (named and self.named):
            if frame.shape[1] != len(columns):
                raise ValueError(
                    f"X has {frame.shape[1]} features, but {model_name} is expecting "
                    f"{len(columns)} features as input."
                )
            frame = frame.set_axis(columns, axis=1)
        if lacking := set(needed) - set(frame.columns):
            spelt = kinds.respelt(lacking, set(frame.columns) - set(columns))
            frame = frame.rename(columns={own: name for name, own in spelt.items()})
            if absent := [name for name in dict.fromkeys(needed) if name not in frame.columns]:
                listed = ", ".join(map(repr, absent[:8])) + (", ..." if len(absent) > 8 else "")
                raise ValueError(f"X lacks columns that {model_name} was fitted on: {listed}.")
        return frame

    def answer(self, values: np.ndarray, name: str, **other_dims: np.ndarray) -> Any:
        """Return values by row, as a DataArray with these dimensions if the table was xarray's."""
        if self.blank is not None:
            values[self.blank] = -1 if values.dtype.kind == "i" else np.nan
        if self.template is None:
            return values
        dims = (*self.template.dims, *other_dims)
        values = values.reshape(self.template.shape + values.shape[1:])
        return xr.DataArray(values, self.template.coords, dims, name).assign_coords(other_dims)

    @property
    def gridded(self) -> bool:
        """Whether the rows are the cells of a grid."""
        return self.template is not None and self.template.ndim > 1


def as_pandas(data: Any) -> Any:
    """Convert a Polars or Arrow table or column. Anything else comes back as it is."""
    if isinstance(data, pd.Series):
        return arrow.unwrapped(data)
    if type(data).__module__.partition(".")[0] not in ("polars", "pyarrow"):
        return data
    data = data.collect() if hasattr(data, "collect") else data
    if not hasattr(data, "columns"):
        return data.to_pandas()
    return arrow.as_frame(data.to_arrow() if hasattr(data, "to_arrow") else data)


def with_index(table: pd.DataFrame) -> pd.DataFrame:
    """Name the columns by text, and add the index unless it numbers the rows or repeats one.

    Fields are dropped, since no file of rows has a cell for one.
    """
    table = table.drop(columns=list(fields_in(table)))
    if isinstance(table.columns, pd.MultiIndex):
        table = table.set_axis(table.columns.to_flat_index(), axis=1)
    index, table = table.index, table.rename(columns=str).reset_index(drop=True)
    if index.names == [None] and index.dtype.kind in "iu":
        return table
    for level, name in reversed(list(enumerate(index.names))):
        values = pd.Series(index.get_level_values(level))
        unnamed = "index" if index.nlevels == 1 else f"level_{level}"
        name = unnamed if name is None else str(name)
        if name in table and table[name].astype(object).equals(values.astype(object)):
            continue
        while name in table:
            name += " (index)"
        table.insert(0, name, values)
    return table


def as_table(data: Any, along: Any = None, column_dim: str = "") -> Table:
    """Wrap an array, DataFrame, DataArray or Dataset, without copying its values.

    A DataArray's columns run along the dimension that `along` lacks, or `column_dim`, or one
    whose steps are named, or else the last. All the other dimensions are stacked into rows.
    """
    if isinstance(data, Table):
        return data
    if hasattr(data, "npartitions"):
        raise TypeError("A Dask table works in fit, predict and score. Here, pass a sample of it.")
    if sparse.issparse(data):
        raise TypeError(
            "Sparse input needs geometry='sphere' or 'simplex'. For Euclidean cells, make it dense."
        )
    if (geometry := geometry_of(data)) is not None:
        frame = _with_text_names(pd.DataFrame(data))
        table = Table(frame, named=True, indexed=True, geometry=geometry)
    elif isinstance(data, xr.Dataset | xr.DataArray):
        table = _from_xarray(data, along, column_dim)
    elif isinstance(frame := as_pandas(data), pd.DataFrame):
        table = Table(_with_text_names(frame), named=True, indexed=frame is data)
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
    for name, dtype in renamed.dtypes.items():
        if isinstance(dtype, pd.ArrowDtype):
            renamed[name] = arrow.unwrapped(renamed[name])
    renamed.attrs = {name: frame.attrs[name] for name in CONVENTIONS if name in frame.attrs}
    return renamed


def grid_of(
    data: xr.Dataset | xr.DataArray, along: Any, column_dim: str
) -> tuple[xr.DataArray, Any]:
    """Return an array along the dimensions of the rows, and a DataArray's other dimension."""
    if isinstance(data, xr.DataArray):
        if data.ndim < 2:
            raise ValueError(
                f"X has the dimensions {data.dims}, but needs one for rows and one for columns."
            )
        free = [dim for dim in data.dims if dim not in getattr(along, "dims", ())] or data.dims
        worded = [dim for dim in free if data.ndim > 2 and data[dim].dtype.kind in "OSUT"]
        other = column_dim if column_dim in free else (worded or free)[-1]
        return data.isel({other: 0}, drop=True), other
    if not data.data_vars:
        raise ValueError("The table has no columns to cluster by.")
    template = max(data.values(), key=lambda array: array.ndim)
    for name, array in data.items():
        if template.ndim == 0 or not set(array.dims) <= set(template.dims):
            raise ValueError(
                f"The variable {name!r} has the dimensions {array.dims}, and the rows run "
                f"along {template.dims}. Keep only variables that share a grid."
            )
    return template, None


def _from_xarray(data: xr.Dataset | xr.DataArray, along: Any, column_dim: str) -> Table:
    template, other = grid_of(data, along, column_dim)
    if isinstance(data, xr.Dataset):
        columns = {
            name: array.variable.set_dims(template.sizes).values.ravel()
            for name, array in data.items()
        }
        frame = pd.DataFrame(columns, index_of(template))
        named, column_dim = True, NO_COLUMNS * (template.ndim > 1)
    else:
        values = data.transpose(..., other).values.reshape(template.size, -1)
        frame = pd.DataFrame(values, index_of(template), data.get_index(other), copy=False)
        named, column_dim = other in data.indexes, str(other)
    indexed = any(dim in data.indexes for dim in template.dims)
    table = Table(_with_text_names(frame), named, indexed, template, column_dim)
    if table.gridded and (blank := _masked(frame, data, template)).any():
        return replace(table, blank=blank)
    return table


def _masked(frame: pd.DataFrame, data: xr.Dataset | xr.DataArray, grid: xr.DataArray) -> Mask:
    """Tell which cells of a grid have no value, as at sea on a map of the land."""
    if isinstance(data, xr.Dataset):
        frame = frame[[name for name, array in data.items() if array.ndim == grid.ndim]]
    return np.asarray(frame.isna().all(axis=1))


def index_of(template: xr.DataArray) -> pd.Index:
    """Return the index of the rows along a template's dimensions."""
    if template.ndim == 1:
        return template.get_index(template.dims[0])
    steps = [template.get_index(dim) for dim in template.dims]
    return pd.MultiIndex.from_product(steps, names=template.dims)


def on_grid(values: Any, grid: Any, role: str) -> Any:
    """Repeat and order an xarray object's values as the cells of a gridded table are."""
    try:
        values = xr.align(values, grid, join="exact")[0].broadcast_like(grid)
    except ValueError:
        raise ValueError(f"X and {role} do not line up: their coordinates differ.") from None
    if role != "Y" and values.ndim > grid.ndim:
        raise ValueError(f"{role} has the dimensions {values.dims}, and X's rows {grid.dims}.")
    return values.transpose(*grid.dims, ...)
