"""Missing-value codes: numbers such as 99 and -999 that stand for "no answer"."""

import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, Literal

import numpy as np

from dcviz.core.types import Floats
from dcviz.data.schema.kinds import respelt

Missing = Literal["auto"] | Sequence[float] | Mapping[str, Sequence[float]] | None
Codes = tuple[float, ...]

# 9, 99, 999.9; and their neighbours 98, 997, 77 and 888, for "refused" and "don't know".
_NINES = re.compile(r"9+(\.9+)?|9+[5-8]|77+|88+")
_ROUND = re.compile(r"[1-9]0*")
_INTEGER_LIMITS = (255, 32_767, 32_768, 65_535, 2**31 - 1, 2**31)
# Surveys have several codes side by side, such as -9, -8 and -7.
_MOST_CODES = 4
# A gap sets a value apart if it is this many times as wide as the last few between real values.
_GAP_RATIO = 3
# Fewer rows than this, a little apart, are an ordinary tail.
_REPEATS = 5
# A tail that had this many rows at -1 would have some at -2.
_REPEATS_AT_AN_EDGE = 10
# With this many different values a column is a measurement, and not a price list.
_MEASURED = 10
# A single digit that is this common is more likely a class or a grade.
_COMMONEST_DIGIT = 0.25


def check_missing(missing: Any) -> None:
    """Refuse a `missing` parameter that is not of a documented form."""
    if missing is None or (isinstance(missing, str) and missing == "auto"):
        return
    lists = missing.values() if isinstance(missing, Mapping) else [missing]
    if not all(isinstance(code, Real) for codes in lists for code in _listed(codes)):
        raise ValueError(
            "missing must be 'auto', None, a list of numbers, or a dict of such lists by column, "
            f"not {missing!r}."
        )


def check_columns(missing: Missing, columns: Sequence[str]) -> None:
    """Refuse codes for a column that the table lacks, which would otherwise do nothing."""
    if isinstance(missing, Mapping):
        names = [str(name) for name in missing]
        if unknown := set(names) - set(columns) - set(respelt(names, columns)):
            raise ValueError(f"missing names the column {min(unknown)!r}, which the table lacks.")


def codes_of(values: Floats, column: str, missing: Missing) -> Codes:
    """Return a column's codes: those that `missing` gives it, or else those that are found.

    A dict overrides the guess for its own columns only.
    """
    if isinstance(missing, Mapping):
        by_name = {str(name): codes for name, codes in missing.items()}
        name = column if column in by_name else respelt([column], by_name).get(column)
        missing = "auto" if name is None else by_name[name]
    if isinstance(missing, str):
        return find_codes(values)
    return tuple(float(code) for code in _listed(missing))


def blanked(values: Floats, codes: Codes) -> Floats:
    """Return the values with NaN for the codes, also for one that was stored as float32."""
    if not codes:
        return values
    return np.where(np.isin(values, [*codes, *np.array(codes, np.float32)]), np.nan, values)


def find_codes(values: Floats) -> Codes:
    """Return the repeated round values that lie apart from the rest, at either end of it."""
    if len(values) == 0 or not (
        _looks_like_code(np.fmin.reduce(values)) or _looks_like_code(np.fmax.reduce(values))
    ):
        return ()
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    found: list[float] = []
    for _ in range(_MOST_CODES):
        # A huge code at one end would hide a small one at the other, so the larger goes first.
        ends = [slice(None), slice(None, None, -1)]
        for order in ends[:: 1 if abs(distinct[-1]) > abs(distinct[0]) else -1]:
            if count := _codes_at_end(distinct[order], counts[order]):
                found += distinct[order][-count:].tolist()
                distinct, counts = distinct[order][:-count][order], counts[order][:-count][order]
                break
        else:
            break
    return tuple(sorted(float(f"{code:.7g}") if code % 1 else code for code in found))


def _listed(codes: Any) -> list[Any]:
    if codes is None:
        return []
    return list(codes) if isinstance(codes, list | tuple | set | np.ndarray) else [codes]


def _digits(value: float) -> str:
    return f"{abs(value):.7g}" if value % 1 else f"{abs(value):.0f}"


def _looks_like_code(value: float) -> bool:
    if not np.isfinite(value):
        return False
    digits = _digits(value)
    is_round = _ROUND.fullmatch(digits) and (value < 0 or value >= 1000)
    return bool(is_round or _NINES.fullmatch(digits) or abs(value) in _INTEGER_LIMITS)


def _codes_at_end(distinct: Floats, counts: np.ndarray) -> int:
    """Return how many of the last `distinct` values are codes. Two real values must remain."""
    for count in range(1, min(_MOST_CODES, len(distinct) - 2) + 1):
        if not _looks_like_code(distinct[-count]):
            break
        rows = int(counts[-count:].sum())
        if _lies_apart(distinct[-count], rows, distinct[:-count], rows / counts.sum()):
            return count
    return 0


def _lies_apart(code: float, rows: int, rest: Floats, share: float) -> bool:
    """Tell whether a value is apart from the `rest`, which are in order and end nearest to it."""
    gap, span, steps = abs(code - rest[-1]), abs(rest[-1] - rest[0]), np.abs(np.diff(rest))
    is_scale = bool(np.all(steps == 1))
    is_measured = len(rest) >= _MEASURED
    has_nines = bool(_NINES.fullmatch(_digits(code)))
    if 0 < code < 10 and share > _COMMONEST_DIGIT:
        return False
    if code > 0 and not has_nines:  # 1,000 is as often a real amount or a limit
        return is_measured and rows >= _REPEATS and gap > 5 * span
    if gap > 10 * span:
        return rows > 1 or (has_nines and abs(code) >= 99)
    if code < 0 <= rest.min() and len(rest) > 2:
        # Nothing else is negative: -1 is a code, unless it is the end of a short scale.
        if gap > steps[-1] and rows >= _REPEATS:
            return True
        if len(rest) >= _MEASURED and rows >= max(_REPEATS_AT_AN_EDGE, 0.01 * rows / share):
            return True
    if not (is_scale or is_measured) or (code < 0 and rest.min() < 0 and abs(code) < 9):
        return False
    if gap > span:
        return rows > 1 and gap > 1.5 * _GAP_RATIO * np.median(steps)
    return rows >= _REPEATS and gap >= _GAP_RATIO * steps[-3:].max()
