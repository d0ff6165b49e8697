"""Dates as people write them. A result gives the values by whether the day comes first."""

import re
from contextlib import suppress
from typing import Any, Literal

import pandas as pd
import pyarrow as pa

from dcviz.io.reading.strings import FIRST_LOOK, all_match, looks

_TIME = r"(?:[T ,] ?\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AaPp][Mm]|Z|UTC|[+-]\d\d:?(?:\d\d)?)?)?$"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
_YEAR_FIRST = r"^\d{4}[-/.]\d\d?[-/.]\d\d?" + _TIME
_NAMED = rf"^(?:\d\d?\.?[ -]{_MONTH}[ -]|{_MONTH} \d\d?,? )(?:\d\d)?\d\d" + _TIME
_YEAR_LAST = r"^\d\d?(?:[-/]\d\d?[-/](?:\d\d)?|\.\d\d?\.\d\d|\d\.\d\d\.)\d\d" + _TIME
_PARTS = r"^(\d+)\D(\d+)\D(\d+)"
FORMS = _YEAR_FIRST, _NAMED, _YEAR_LAST

# The forms below could be numbers or codes, and are read as dates only on request.
_YEAR = "(1[6-9][0-9][0-9]|2[01][0-9][0-9])"
# A period stands for its first day.
_REWRITINGS: dict[str, Any] = {
    rf"^{_YEAR}(\d\d)(\d\d)$": r"\1-\2-\3",
    rf"^{_YEAR}(?:[-/M]|(?=\d\d))(\d\d?)$": r"\1/\2/1",
    rf"^(\d\d?)[-/]{_YEAR}$": r"\2/\1/1",
    rf"^({_MONTH})[ -]{_YEAR}$": r"1 \1 \2",
    rf"^{_YEAR}[- ]?Q([1-4])$": lambda parts: f"{parts[1]}/{3 * int(parts[2]) - 2}/1",
    rf"^Q([1-4])[-/ ]?{_YEAR}$": lambda parts: f"{parts[2]}/{3 * int(parts[1]) - 2}/1",
    rf"^{_YEAR}$": r"\1-01-01",
}
# A spreadsheet's serial days, and Unix time, each with its unit and origin.
_COUNTS: dict[str, Any] = {
    r"[1-7]\d{4}(?:\.\d+)?": ("D", "1899-12-30"),
    r"\d{9}|[12]\d{9}": ("s", "1970-01-01"),
    r"[12]\d{12}": ("ms", "1970-01-01"),
}


def plain(cells: pa.ChunkedArray) -> pd.Series | None:
    """Read dates that keep strictly to ISO 8601, with a time zone on all of them or on none."""
    if all_match(cells[:FIRST_LOOK], _YEAR_FIRST):
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                *_, stamps = (part.cast(pa.timestamp("us", zone)) for part in looks(cells))
                return pd.Series(stamps.to_numpy(), copy=True).dt.tz_localize(zone)
    return None


def readings(cells: pa.Array) -> tuple[dict[bool | None, pd.Series], str] | None:
    """Read a column's distinct values as dates, if they all are."""
    form = next((form for form in FORMS if all_match(cells, form)), None)
    if form is None:
        return None
    text = cells.to_pandas()
    ways = _spellings(text, form)
    stamps = {way: own for way, spelt in ways.items() if (own := _parsed(spelt)) is not None}
    return _told_apart(stamps, text) if stamps else None


def forced(cells: pa.Array) -> tuple[dict[bool | None, pd.Series], str]:
    """Do `readings` for as many of the values as can be dates, in any mix of forms."""
    written = cells.to_pandas().astype(object)
    text = written.copy()
    for pattern, replacement in _REWRITINGS.items():
        text = text.str.replace(pattern, replacement, regex=True)
    for pattern, (unit, origin) in _COUNTS.items():
        counts = text[text.str.fullmatch(pattern).astype(bool)].astype(float)
        moments = pd.to_datetime(counts, unit=unit, origin=origin).dt.round("ms")
        text[counts.index] = moments.astype(str)
    spelt = {way: pd.Series("", text.index, object) for way in (True, False)}
    for form in FORMS:
        if len(own := text[text.str.match(form).astype(bool)]):
            ways = _spellings(own, form)
            for way, column in spelt.items():
                column[own.index] = ways.get(way, next(iter(ways.values())))
    stamps = {way: _as_stamps(own, "mixed", "coerce") for way, own in spelt.items()}
    most = max(own.count() for own in stamps.values())
    return _told_apart({way: own for way, own in stamps.items() if own.count() == most}, written)


def _spellings(text: pd.Series, form: str) -> dict[bool | None, pd.Series]:
    """Spell dates of one form so that pandas cannot misread them."""
    if form == _NAMED:
        short = r"(?<=[ -])\d\d(?=$|[T ,] ?\d\d?:)"
        dated = text.str.replace(short, lambda year: str(_full_year(int(year[0]))), regex=True)
        return {None: dated}
    if form == _YEAR_FIRST:
        return {None: text if text.str.match(r"\d+-").all() else _reordered(text, 1, 2, 3)}
    ways: dict[bool | None, pd.Series] = {True: _reordered(text, 3, 2, 1)}
    if "." not in text.iloc[0][:6]:  # nobody who writes dots puts the month first
        ways[False] = _reordered(text, 3, 1, 2)
    return ways


def _told_apart(
    stamps: dict[bool | None, pd.Series], text: pd.Series
) -> tuple[dict[bool | None, pd.Series], str]:
    """Return the readings that differ, and a cell that shows how."""
    if len(stamps) < 2:
        return stamps, ""
    differ = (stamps[True] != stamps[False]) & stamps[True].notna()
    return (stamps, text[differ.argmax()]) if differ.any() else ({None: stamps[True]}, "")


def _full_year(year: int) -> int:
    return year + (0 if year > 99 else 2000 if year < 50 else 1900)


def _reordered(text: pd.Series, *order: int) -> pd.Series:
    def iso(parts: re.Match) -> str:
        year, month, day = (int(parts[place]) for place in order)
        return f"{_full_year(year)}-{month:02}-{day:02}" if month <= 12 else "no date"

    return text.str.replace(_PARTS, iso, regex=True)


def _parsed(text: pd.Series) -> pd.Series | None:
    for form in ("ISO8601", "mixed"):
        try:
            return _as_stamps(text, form, "raise")
        except ValueError:
            continue
    return None


def _as_stamps(text: pd.Series, form: str, errors: Literal["raise", "coerce"]) -> pd.Series:
    zoned = bool(text.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|UTC|[+-])").any())
    return pd.to_datetime(text, format=form, utc=zoned, errors=errors).dt.as_unit("us")
