"""Arrow's columns as pandas columns, with no value changed on the way."""

from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc


def as_frame(table: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    """Convert a table. Integers with gaps stay integers, since floats would round long ones."""
    exact = {
        name: dtype
        for name, cells in zip(table.column_names, table.columns, strict=True)
        if (dtype := _exact_dtype(cells)) is not None
    }
    # pyarrow chooses a dtype by a column's type, so those with no gaps are put back afterwards.
    dtypes = {table[name].type: dtype for name, dtype in exact.items()}
    frame = table.to_pandas(integer_object_nulls=True, types_mapper=dtypes.get)
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if cells.type in dtypes and name not in exact and name in frame:
            frame[name] = cells.to_pandas().to_numpy()
    return frame


def nullable(kind: pa.DataType) -> Any:
    """Return the pandas dtype for integers or booleans with gaps; None for other types."""
    if pa.types.is_boolean(kind):
        return pd.BooleanDtype()
    if pa.types.is_integer(kind):
        sign = "U" if pa.types.is_unsigned_integer(kind) else ""
        return pd.api.types.pandas_dtype(f"{sign}Int{kind.bit_width}")
    return None


def unwrapped(column: pd.Series) -> pd.Series:
    """Return an Arrow-backed column with the usual dtype for its values; any other as it is."""
    if not isinstance(column.dtype, pd.ArrowDtype):
        return column
    cells = pa.array(column)
    if pa.types.is_time64(cells.type):
        cells = cells.cast(pa.time64("us"), safe=False)
    dtypes = {cells.type: nullable(cells.type)} if cells.null_count else {}
    return cells.to_pandas(types_mapper=dtypes.get).set_axis(column.index).rename(column.name)


def _exact_dtype(cells: pa.Array | pa.ChunkedArray) -> Any:
    """Return the dtype that a column needs if pandas' own choice would change its values."""
    if _holds_maps(cells.type):
        return pd.ArrowDtype(cells.type)
    if cells.type == pa.time64("ns") and pc.max(pc.nanosecond(cells)).as_py():
        return pd.ArrowDtype(cells.type)
    return nullable(cells.type) if cells.null_count else None


def _holds_maps(kind: pa.DataType) -> bool:
    inner = (kind.field(number).type for number in range(kind.num_fields))
    return pa.types.is_map(kind) or any(map(_holds_maps, inner))
