"""Dates as people write them. A result gives the values by whether the day comes first."""

import re

import pandas as pd
import pyarrow as pa

from dcviz.io.reading.numbers import all_match

_TIME = r"(?:[T ,] ?\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AaPp][Mm]|Z|UTC|[+-]\d\d:?(?:\d\d)?)?)?$"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_YEAR_FIRST = r"^\d{4}[-/.]\d\d?[-/.]\d\d?" + _TIME
_NAMED = rf"^(?:\d\d?\.?[ -]{_MONTH}[ -]|{_MONTH} \d\d?,? )(?:\d\d)?\d\d" + _TIME
_YEAR_LAST = r"^\d\d?(?:[-/]\d\d?[-/](?:\d\d)?|\.\d\d?\.\d\d|\d\.\d\d\.)\d\d" + _TIME
_PARTS = r"^(\d+)\D(\d+)\D(\d+)"


def readings(cells: pa.Array) -> tuple[dict[bool | None, pd.Series], str] | None:
    """Read a column's distinct values as dates, if they all are."""
    form = next((f for f in (_YEAR_FIRST, _NAMED, _YEAR_LAST) if all_match(cells, f)), None)
    if form is None:
        return None
    text = cells.to_pandas()
    if form == _NAMED:
        short = r"(?<=[ -])\d\d(?=$|[T ,] ?\d\d?:)"
        dated = text.str.replace(short, lambda year: str(_full_year(int(year[0]))), regex=True)
        ways: dict[bool | None, pd.Series] = {None: dated}
    elif form == _YEAR_FIRST:
        ways = {None: text if all_match(cells, r"^\d+-") else _reordered(text, 1, 2, 3)}
    else:
        ways = {True: _reordered(text, 3, 2, 1)}
        if "." not in text[0][:6]:  # nobody who writes dots puts the month first
            ways[False] = _reordered(text, 3, 1, 2)
    stamps = {way: own for way, spelt in ways.items() if (own := _parsed(spelt)) is not None}
    if len(stamps) < 2:
        return (stamps, "") if stamps else None
    differ = stamps[True] != stamps[False]
    return (stamps, text[differ.argmax()]) if differ.any() else ({None: stamps[True]}, "")


def _full_year(year: int) -> int:
    return year + (0 if year > 99 else 2000 if year < 50 else 1900)


def _reordered(text: pd.Series, *order: int) -> pd.Series:
    def iso(parts: re.Match) -> str:
        year, month, day = (int(parts[place]) for place in order)
        return f"{_full_year(year)}-{month:02}-{day:02}" if month <= 12 else "no date"

    return text.str.replace(_PARTS, iso, regex=True)


def _parsed(text: pd.Series) -> pd.Series | None:
    zoned = bool(text.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|UTC|[+-])").any())
    for form in ("ISO8601", "mixed"):
        try:
            return pd.to_datetime(text, format=form, utc=zoned).dt.as_unit("us")
        except ValueError:
            continue
    return None
