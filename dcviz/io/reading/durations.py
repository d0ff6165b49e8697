"""Durations as people write them. A time of day is the time since midnight."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc

from dcviz.io.reading.strings import all_match

# 1:23:45, 27:10, 2:30 PM, and with days in front as Python and pandas write them.
_CLOCK = (
    r"^(?:(?P<days>-?\d{1,5}) days?,? )?(?P<sign>[-+]?)(?P<first>\d{1,5}):(?P<second>[0-5]\d)"
    r"(?::(?P<third>[0-5]\d))?(?:[.,](?P<fraction>\d+))? ?(?P<half>[AaPp]\.?[Mm]\.?)?$"
)
_ISO_8601 = (
    r"^(?P<sign>-?)P(?:(?P<days>\d{1,5})D)?T(?:(?P<hours>\d{1,5})H)?(?:(?P<minutes>\d{1,7})M)?"
    r"(?:(?P<seconds>\d{1,9}(?:\.\d+)?)S)?$"
)
_SPELT = (
    r"^(?P<sign>-?)(?:(?P<days>\d{1,5}) ?d(?:ays?)? ?)?(?:(?P<hours>\d{1,5}) ?h(?:r|our)?s? ?)?"
    r"(?:(?P<minutes>\d{1,7}) ?m(?:in(?:ute)?s?)? ?)?"
    r"(?:(?P<seconds>\d{1,9}(?:\.\d+)?) ?s(?:ec(?:ond)?s?)?)?$"
)
FORMS = _CLOCK, _ISO_8601, _SPELT
_TWO_UNITS = r"\d ?[a-z]+ ?\d"  # 1h 30m is a duration, but 30m alone may be metres
_DILUTION = r"^1:\d0$"
_SECONDS_IN = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


def reading(cells: pa.Array) -> tuple[pd.Series, str] | None:
    """Read a column's distinct values as durations, if they all are, and say what was assumed."""
    if all_match(cells, _CLOCK) and not all_match(cells, _DILUTION):
        seconds, assumed = _on_the_clock(_parts(cells, _CLOCK))
    elif all_match(cells, _ISO_8601) and all_match(cells, r"\d"):
        seconds, assumed = _in_units(_parts(cells, _ISO_8601)), ""
    elif all_match(cells, _SPELT) and pc.any(pc.match_substring_regex(cells, _TWO_UNITS)).as_py():
        seconds, assumed = _in_units(_parts(cells, _SPELT)), ""
    else:
        return None
    return pd.Series(np.rint(seconds * 1e6).astype("timedelta64[us]")), assumed


def _in_units(parts: pd.DataFrame) -> np.ndarray:
    lengths = [_numbers(parts[unit]) * seconds for unit, seconds in _SECONDS_IN.items()]
    return _signs(parts) * np.sum(lengths, axis=0)


def _on_the_clock(parts: pd.DataFrame) -> tuple[np.ndarray, str]:
    first, second, third = (_numbers(parts[place]) for place in ("first", "second", "third"))
    is_short = (parts["third"] == "").to_numpy()
    half = parts["half"].str[:1].str.lower().to_numpy()
    has_half = np.isin(half, ["a", "p"])
    first = np.where(has_half, first % 12 + 12 * (half == "p"), first)
    # 59:30 is hours and minutes, as in a spreadsheet, except with a fraction or beside 1:02:03.
    has_fraction = (parts["fraction"] != "").to_numpy()
    beside_few_hours = not is_short.all() and first[~is_short].max() < 10
    in_minutes = not has_half.any() and (has_fraction[is_short].any() or beside_few_hours)
    seconds = np.where(
        is_short & in_minutes, 60 * first + second, 3600 * first + 60 * second + third
    )
    seconds = _signs(parts) * (seconds + _numbers("0." + parts["fraction"]))
    assumed = ""
    if is_short.any() and not has_half.any():
        units = "minutes and seconds" if in_minutes else "hours and minutes"
        assumed = f"times such as 12:30 were read as {units}"
    return _SECONDS_IN["days"] * _numbers(parts["days"]) + seconds, assumed


def _parts(cells: pa.Array, pattern: str) -> pd.DataFrame:
    return pa.Table.from_struct_array(pc.extract_regex(cells, pattern)).to_pandas()


def _numbers(part: pd.Series) -> np.ndarray:
    return part.replace("", "0").to_numpy(float)


def _signs(parts: pd.DataFrame) -> np.ndarray:
    return np.where(parts["sign"] == "-", -1, 1)
