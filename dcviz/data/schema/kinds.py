"""What kind of values a column holds, and how they read as numbers or as categories."""

import re
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
from pyarrow import compute as pc

from dcviz.core.types import Floats, Ints

Kind = Literal["number", "date", "category"]

COLLECTIONS = (list, tuple, set, frozenset, dict, np.ndarray)
_EPOCH = pd.Timestamp(0, tz="UTC").as_unit("s")
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_DATES = {"datetime64", "datetime", "date", "period"}
_ISO_DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.+Z-]*)?"
# So few different numbers, as text, may well be codes.
_FEW_NUMBERS = 20
_NUMBER = re.compile(r"\s*[-+]?(?!0\d)\d[\d.,]*([eE][-+]?\d+)?\s*")


def kind_of(column: pd.Series) -> Kind:
    """Tell numbers (with booleans and durations) from dates and from categories."""
    if is_plain(column.dtype):
        return "number"
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {column.name!r} holds some.")
    inferred = types.infer_dtype(column, skipna=True)
    if inferred in _NUMBERS or inferred.startswith("timedelta"):
        return "number"
    if inferred == "string":
        first = next((cell for cell in column.array if isinstance(cell, str)), "")
        spelt = re.fullmatch(_ISO_DATE, first) and column.dropna().str.fullmatch(_ISO_DATE).all()
        return "date" if spelt else "category"
    return "date" if inferred in _DATES else "category"


def is_plain(dtype: object) -> bool:
    """Tell whether a column holds NumPy's own numbers or booleans."""
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def as_numbers(column: pd.Series, kind: Kind) -> Floats:
    """Read a column as float64, with NaN for gaps. Dates and durations are counted in days."""
    if kind != "date" and is_plain(column.dtype):
        return np.asarray(column.to_numpy(), np.float64)
    try:
        if kind == "date":
            if types.is_numeric_dtype(column.dtype) and column.notna().any():
                raise ValueError("it holds plain numbers")
            stamps = (
                column.dt.to_timestamp() if isinstance(column.dtype, pd.PeriodDtype) else column
            )
            column = pd.to_datetime(stamps, utc=True, format="ISO8601") - _EPOCH
        if types.infer_dtype(column, skipna=True).startswith("timedelta"):
            column = pd.to_timedelta(column) / pd.Timedelta(days=1)
        elif types.is_datetime64_any_dtype(column.dtype):
            raise ValueError("it holds dates")
        return np.asarray(pd.to_numeric(column).to_numpy(np.float64, na_value=np.nan))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Column {column.name!r} should hold a {kind} in each row: {error}"
        ) from None


def as_categories(column: pd.Series) -> tuple[Ints, pd.Index]:
    """Return each row's code, -1 for a gap or a blank, and the distinct values in sorted order."""
    if (text := _arrow_text(column)) is not None:
        return _text_as_categories(text)
    if is_plain(column.dtype) and column.dtype != np.float16:  # which no index can hold
        codes, numbers = pd.factorize(column.to_numpy(), sort=True)
        return codes, pd.Index(numbers)
    try:
        codes, values = pd.factorize(column, sort=True)
    except TypeError as error:
        raise TypeError(
            f"In column {column.name!r}, each cell as an argument must be a string or a number: "
            f"{error}"
        ) from None
    values = pd.Index(np.asarray(values), tupleize_cols=False)
    if types.is_numeric_dtype(values.dtype):
        return codes, values
    blank = np.array([isinstance(value, str) and not value.strip() for value in values], bool)
    renumbered = np.append(np.where(blank, -1, np.cumsum(~blank) - 1), -1)
    return renumbered[codes], values[~blank]


def _arrow_text(column: pd.Series) -> pa.ChunkedArray | None:
    """Return the cells of pandas' usual text column. pandas' own steps cost more than Arrow's."""
    is_arrow = isinstance(column.dtype, pd.StringDtype) and column.dtype.storage == "pyarrow"
    return column.array.__arrow_array__() if is_arrow and len(column) else None


def _text_as_categories(text: pa.ChunkedArray) -> tuple[Ints, pd.Index]:
    encoded = pc.dictionary_encode(text).combine_chunks()
    words = encoded.dictionary.to_numpy(zero_copy_only=False)
    order = pc.array_sort_indices(encoded.dictionary).to_numpy()
    order = order[np.array([bool(word.strip()) for word in words], bool)[order]]
    places = np.full(len(words) + 1, -1)
    places[order] = np.arange(len(order))
    codes = encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices
    return places.take(codes.to_numpy()), pd.Index(words[order], dtype=object)


def distinct_among(column: pd.Series, step: int) -> tuple[list[Any], int]:
    """Return the different values of every so many rows, and how many of those rows have one."""
    if (text := _arrow_text(column)) is not None:
        text = text.take(np.arange(0, len(text), step)) if step > 1 else text
        words = pc.unique(text).to_pylist()
        return [word for word in words if word is not None], len(text) - text.null_count
    some = column.iloc[::step].dropna()
    return list(some.unique()), len(some)


def key(value: Any) -> str:
    """Spell a category so that 1, 1.0, True and "1" agree, as do a float's two precisions."""
    if not isinstance(value, float | np.floating | bool | np.bool_):
        return str(value)
    number = float(value)
    if number.is_integer():
        return str(int(number))
    return str(np.float32(number)) if float(np.float32(number)) == number else repr(number)


def codes_among(column: pd.Series, keys: Any, gap: str | None = None) -> Ints:
    """Return each row's position in `keys`, or -1 if it is not there. A gap has the key `gap`."""
    codes, values = as_categories(column)
    positions = {name: position for position, name in enumerate(keys)}
    names = [name if name in positions else tidied(name) for name in map(key, values)]
    unknown = [n for n in names if n not in positions and len(n) > 2 and is_plainly_cased(n)]
    spelt = respelt(unknown, positions) if unknown else {}
    found = [positions.get(spelt.get(name, name), -1) for name in names]
    return np.array([*found, positions.get(gap, -1)])[codes]


def tidied(text: str) -> str:
    """Drop the spaces around a text, and leave one between its words."""
    return " ".join(text.split())


def is_plainly_cased(word: str) -> bool:
    """Tell "good", "Good" and "GOOD" from "hId", in which the case is part of the meaning."""
    return word in (word.lower(), word.upper(), word.title(), word.capitalize())


def respelt(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Match names to the only `known` one that differs from each by case and spaces alone."""

    def folded(name: str) -> str:
        return " ".join(name.casefold().split())

    alike: dict[str, list[str]] = {}
    for name in known:
        alike.setdefault(folded(name), []).append(name)
    return {name: own[0] for name in names if len(own := alike.get(folded(name), [])) == 1}


def holds_collections(column: pd.Series) -> bool:
    """Tell whether cells are lists of labels, or dicts of their shares. A tuple is one label."""
    some = column.iloc[:: len(column) // 200 + 1] if column.dtype == object else ()
    return any(isinstance(cell, COLLECTIONS) and not isinstance(cell, tuple) for cell in some)


def is_free_text(column: pd.Series) -> bool:
    """Tell whether a column holds sentences, most of them different."""
    if is_plain(column.dtype):
        return False
    step = len(column) // 500 + 1
    if _arrow_text(column) is None and types.infer_dtype(column.iloc[::step].dropna()) != "string":
        return False
    distinct, count = distinct_among(column, step)
    if len(distinct) <= count / 2:
        return False
    some = column.iloc[::step].dropna()
    return bool(some.str.count(r"\w\W+\w").mean() >= 3)


def stray_text(column: pd.Series) -> str | None:
    """Return an example if a column holds many different numbers, but as text.

    Whole numbers alone do not count, since as text they are usually codes.
    """
    if kind_of(column) != "category" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    distinct = distinct_among(column, max(len(column) // 2000, 1))[0]
    if len(distinct) <= _FEW_NUMBERS:
        return None
    some = list(map(str, distinct))
    numbers = list(filter(_NUMBER.fullmatch, some))
    if len(numbers) <= _FEW_NUMBERS:
        return None
    words = [cell for cell in some if not _NUMBER.fullmatch(cell)]
    fractions = [cell for cell in numbers if "." in cell or "," in cell]
    spoilt = 0 < len(words) <= 3 and not any(re.fullmatch(r"\w*\d\w*", word) for word in words)
    if not (spoilt or len(fractions) > 0.5 * len(some)):
        return None
    return [*words, *fractions][0]


def refuse_numbers_as_text(column: pd.Series) -> None:
    """Raise an error rather than take a spoilt numeric column for categories."""
    if (example := stray_text(column)) is not None:
        raise ValueError(
            f"Column {column.name!r} holds numbers stored as text, such as {example!r}. Convert "
            "it to numbers (as_numbers, when reading a file), or to the dtype 'category' if they "
            "are codes."
        )


def spell(number: float, kind: str = "number", digits: int = 3) -> str:
    """Write a number, or a date counted in days, for people to read."""
    if not np.isfinite(number):
        return "–"
    if kind == "date":
        stamp = np.datetime64(round(number * 86_400), "s")
        return str(np.datetime_as_string(stamp, "D" if digits <= 3 else "s"))
    if 10**digits - 0.5 <= abs(number) < 1e12:
        return f"{number:,.0f}"
    return f"{number:.{digits}g}"
