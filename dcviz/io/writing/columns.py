"""Any pandas column as an Arrow array, and the spelling of values that a format has no type for."""

import json
import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from pandas.api import types
from pyarrow import compute as pc

# A spreadsheet keeps this many digits of a number, and a float returns as many unchanged.
EXACT_DIGITS = 15
_NESTED = (list, dict, set, frozenset, np.ndarray)
# Object columns of these kinds have one Arrow type that holds all of their values.
_UNIFORM = {"string", "bytes", "boolean", "integer", "floating", "decimal", "empty"}


def as_arrow(column: pd.Series) -> pa.Array:
    """Convert a column. One that no single type holds exactly becomes text, and shapes WKT."""
    dtype = column.dtype
    if isinstance(dtype, pd.SparseDtype):
        return as_arrow(column.sparse.to_dense())
    if isinstance(dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy(np.int32)
        categories = as_arrow(pd.Series(dtype.categories))
        return pa.DictionaryArray.from_arrays(
            codes, categories, mask=codes < 0, ordered=dtype.ordered
        )
    if dtype.name == "geometry":
        return pa.array(shapely.to_wkt(column.to_numpy(), rounding_precision=-1), pa.string())
    if isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype) or dtype.kind == "c":
        return _spelt(column)
    cells = _from_objects(column) if types.is_object_dtype(dtype) else pa.array(column)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _from_objects(column: pd.Series) -> pa.Array:
    present = column.dropna()
    if types.infer_dtype(present) not in _UNIFORM:
        kinds = set(map(type, present))
        if all(issubclass(kind, datetime | timedelta) for kind in kinds):
            inferred = column.where(column.notna(), None).infer_objects()
            return _spelt(column) if inferred.dtype == object else pa.array(inferred)
        if not _share_a_type(present, kinds):
            return _spelt(column)
    try:
        return pa.array(column.to_numpy(), mask=column.isna().to_numpy(), from_pandas=False)
    except (pa.ArrowException, OverflowError, TypeError):
        return _spelt(column)


def _share_a_type(cells: pd.Series, kinds: set[type]) -> bool:
    """Tell whether Arrow, if it takes these cells at all, would leave them as they are."""
    if kinds == {dict}:
        fields = {tuple(cell) for cell in cells}
        return len(fields) == 1 and fields != {()}
    if kinds == {time}:
        return all(cell.tzinfo is None for cell in cells)
    return kinds <= {int, float} or kinds <= {list, np.ndarray} or kinds == {date}


def _spelt(column: pd.Series) -> pa.Array:
    cells = zip(column.astype(object), column.isna(), strict=True)
    return pa.array([None if gap else _spell(cell) for cell, gap in cells], pa.string())


def _spell(cell: Any) -> str:
    if isinstance(cell, _NESTED):
        return json.dumps(for_json(cell), ensure_ascii=False)
    return format(cell, "f") if isinstance(cell, Decimal) else str(cell)


def for_json(cell: Any) -> Any:
    """Return a value in JSON's types, which have no NaN and no infinity."""
    if isinstance(cell, np.number | np.bool_) and cell.dtype.kind != "m":
        cell = cell.item()
    if cell is None or isinstance(cell, str | int):
        return cell
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None if math.isnan(cell) else str(cell)
    if isinstance(cell, dict):
        return {str(key): for_json(value) for key, value in cell.items()}
    if isinstance(cell, (*_NESTED, tuple)):
        return [for_json(value) for value in cell]
    return cell.isoformat() if isinstance(cell, datetime) else _spell(cell)


def decoded(column: pd.Series) -> pa.Array:
    """Do `as_arrow` for a format that has no categories and no 16-bit floats."""
    cells = as_arrow(column)
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_string_view(cells.type):
        return cells.cast(pa.large_string())
    return cells.cast(pa.float64()) if pa.types.is_float16(cells.type) else cells


def is_text(cells: pa.Array) -> bool:
    """Tell whether an array holds strings."""
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def is_number(cells: pa.Array) -> bool:
    """Tell whether an array holds integers, floats or booleans."""
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean
    return any(test(cells.type) for test in tests)


def as_text(cells: pa.Array) -> pa.Array:
    """Spell each value in full. Lists and records are spelt as JSON."""
    if is_text(cells):
        return cells
    if pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type):
        column = cells.to_pandas()
        spelt = column.astype(str).str.removeprefix("0 days ")  # as a time of day is written
        return pa.array(spelt.where(column.notna()), pa.string(), from_pandas=True)
    if pa.types.is_time(cells.type):
        return pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+$", "")
    if is_number(cells) or pa.types.is_date(cells.type):
        return cells.cast(pa.string())
    values = cells.to_pylist()
    return pa.array([None if cell is None else _spell(cell) for cell in values], pa.string())


def decimals_as_floats(cells: pa.Array) -> pa.Array:
    """Return decimals as floats if that keeps every digit, and otherwise as text."""
    values = cells.to_pylist()
    digits = ("".join(map(str, cell.as_tuple().digits)).strip("0") for cell in values if cell)
    if any(len(cell) > EXACT_DIGITS for cell in digits) or any(
        abs(cell) >= 10**EXACT_DIGITS for cell in values if cell
    ):
        return as_text(cells)
    return pa.array([None if cell is None else float(cell) for cell in values], pa.float64())


def in_whole_milliseconds(cells: pa.Array) -> bool:
    """Tell whether timestamps or times of day fit a format that keeps only milliseconds."""
    finer = pc.add(pc.microsecond(cells), pc.nanosecond(cells))
    return not pc.max(finer).as_py()
