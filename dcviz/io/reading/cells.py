"""What a column of text cells holds: numbers, dates, durations, truth values or words."""

import re
import unicodedata
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import take
from pyarrow import compute as pc

from dcviz.core.kernel.blocks import map_blocks
from dcviz.data.schema.kinds import is_plainly_cased, key, respelt
from dcviz.io.reading import dates, durations, numbers, strings
from dcviz.io.reading.grids import UNCALCULATED
from dcviz.io.reading.options import AmbiguousFileError, Options
from dcviz.io.reading.strings import FIRST_LOOK, all_match, without

# Among words, "None", "-" and the like can be a category. Among numbers they cannot.
_NEVER_WORDS = {"", *"NA N/A n/a NaN nan NULL null #N/A <NA> ? .. ...".split()}
MISSING = _NEVER_WORDS.union(
    "na N/a NAN Null None none NaT . … - -- --- – — : * \\N n.a. n.d. missing Missing".split(),
    "#DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #NV #WERT!".split(),
    [UNCALCULATED],
)
_MOST_SPELLINGS = 2000
_NAMES_SHOWN = 3
# So many different cells tell words from truth values, and codes of countries from other words.
_TELLING_WORDS = 7
# Numbers, dates and durations have a digit, unless a figure is withheld.
_MAY_BE_A_VALUE = re.compile(rf"\d|^{numbers.WITHHELD}$")


@dataclass(frozen=True)
class _Readings:
    """A column under each convention that can read it, and a cell that shows their difference."""

    option: str
    values: dict[Any, Any]
    example: str = ""
    remark: str = ""

    def by_row(self, codes: np.ndarray | None) -> "_Readings":
        """Give each row the value at its code, or a gap at -1. With no codes they are rows'."""
        if codes is None:
            return self
        values = {way: take(own, codes, allow_fill=True) for way, own in self.values.items()}
        return replace(self, values=values)


def typed(
    columns: dict[str, pa.ChunkedArray], separator: str, options: Options, notes: list[str]
) -> pd.DataFrame:
    """Convert each column. One that can be read in two ways follows the file's other columns."""
    as_text, as_numbers, as_dates = (
        _resolved(names, columns)
        for names in (options.as_text, options.as_numbers, options.as_dates)
    )
    categories = set(respelt(options.categories, columns).values())
    reads_decimal_commas = (options.decimal or options.usual.get("decimal")) == ","

    def read(name: str) -> _Readings:
        if name in as_numbers:
            return _forced(name, columns[name])
        if name in as_dates:
            return _forced_dates(name, columns[name])
        if name in as_text:
            return _Readings("", {None: without(columns[name], {""}).to_pandas()})
        if name in categories:
            cells, codes = _distinct(columns[name])
            return _words(columns[name], without(cells, {""}), codes)
        readings = _readings(columns[name])
        if set(readings.values) == {","} and not reads_decimal_commas:
            return _answer_lists(columns[name], separator) or readings
        return readings

    found = dict(zip(columns, map_blocks(read, list(columns)), strict=True))
    shown: dict[str, set] = {"decimal": set(), "day_first": set(), "": set()}
    for readings in found.values():
        if len(readings.values) == 1:
            shown[readings.option] |= set(readings.values) - {None}
    table = {}
    remarks: dict[str, list[str]] = {}
    for name, readings in found.items():
        table[name] = _settled(name, readings, shown[readings.option], separator, options)
        remarks.setdefault(readings.remark, []).append(name)
    for remark, names in remarks.items():
        if remark:
            notes.append(f"In {some_of(names)}, {remark}.")
    frame = pd.DataFrame(table, copy=False)
    for option in ("decimal", "day_first"):
        if len(ways := {getattr(options, option)} - {None} or shown[option]) == 1:
            frame.attrs[option] = next(iter(ways))
    return frame


def some_of(names: list[str]) -> str:
    """List the first few names for a message, and count the rest."""
    listed = ", ".join(map(repr, names[:_NAMES_SHOWN]))
    n_more = len(names) - _NAMES_SHOWN
    return f"{listed} and {n_more:,} more" if n_more > 0 else listed


def retyped(table: pd.DataFrame, options: Options, notes: list[str]) -> pd.DataFrame:
    """Apply `as_text` and its like to a table whose file gave its columns kinds."""
    names = _resolved((*options.as_text, *options.as_numbers, *options.as_dates), table.columns)
    cells = {
        name: pa.chunked_array(
            [table[name].map(key, na_action="ignore").fillna("").tolist()], pa.string()
        )
        for name in names
    }
    return table.assign(**typed(cells, ",", options, notes)) if names else table


def _resolved(names: tuple[str, ...], columns: Any) -> set[str]:
    spelt = respelt(names, columns) | {name: name for name in names if name in columns}
    if unknown := set(names) - set(spelt):
        raise ValueError(f"It has no column {min(unknown)!r}.")
    return set(spelt.values())


def _settled(name: str, readings: _Readings, shown: set, separator: str, options: Options) -> Any:
    values, option = readings.values, readings.option
    given = getattr(options, option, None)
    if len(values) == 1:
        if option == "day_first" and given is not None and (not given) in values:
            raise ValueError(f"The dates in {name!r} cannot be read with day_first={given}.")
        return next(iter(values.values()))
    if given is not None or len(shown) == 1:
        return values[next(iter(shown)) if given is None else given]
    if option in options.usual:
        return values[options.usual[option]]
    if option == "decimal" and separator == "," and ("." in readings.example or not shown):
        return values["."]
    if option == "decimal":
        ways: dict[str, object] = {"a decimal point": ".", "a decimal comma": ","}
        cause = "a fraction or a number of thousands"
    else:
        ways, cause = {"day first": True, "month first": False}, "day first or month first"
    raise AmbiguousFileError(
        f"In column {name!r}, {readings.example} could be {cause}.", option, ways
    )


def _forced(name: str, cells: pa.ChunkedArray) -> _Readings:
    """Read what looks like a number as one, even with leading zeros, and the rest as missing."""
    cells = pc.replace_substring_regex(cells, rf"(\d){numbers.FLAG}$", r"\1")
    alike = pc.match_substring_regex(cells, f"^(?:{numbers.ALIKE})$")
    words = set(pc.unique(cells.filter(pc.invert(alike))).to_pylist())
    bare = pc.replace_substring_regex(without(cells, words | {""}), r"^0+(\d)", r"\1")
    lost, readings = sorted(words - MISSING), _readings(bare)
    if not all(isinstance(values, np.ndarray) for values in readings.values.values()):
        raise ValueError(f"The numbers in {name!r} are written in ways that contradict each other.")
    return replace(readings, remark=f"text such as {lost[0]!r} was read as missing" if lost else "")


def _forced_dates(name: str, cells: pa.ChunkedArray) -> _Readings:
    """Read what can stand for a date as one, and the rest as missing."""
    distinct, codes = strings.factorized(without(cells, MISSING))
    stamps, example = dates.forced(distinct)
    is_lost = next(iter(stamps.values())).isna().to_numpy()
    lost = distinct.filter(pa.array(is_lost)).to_pylist()
    if is_lost[codes[codes >= 0]].sum() > np.count_nonzero(codes >= 0) / 2:
        raise ValueError(f"Most cells in {name!r} are not dates, such as {lost[0]!r}.")
    remark = f"text such as {lost[0]!r} was read as missing" if lost else ""
    values = {way: own.array for way, own in stamps.items()}
    return _Readings("day_first", values, example, remark).by_row(codes)


def _answer_lists(cells: pa.ChunkedArray, separator: str) -> _Readings | None:
    """Keep the answers to a tick-all question, such as "1,2", as text."""
    known = without(cells, MISSING)
    if (example := numbers.ticked(known, may_be_decimals=separator != ",")) is None:
        return None
    remark = f"cells such as {example!r} were read as lists of answers, not as decimals"
    return _Readings("", {None: known.to_pandas()}, "", remark)


def _distinct(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, np.ndarray | None]:
    """Return the cells that need reading, and each row's code unless they are all the rows'."""
    return strings.factorized(cells) if strings.repeats(cells) else (cells, None)


def _readings(column: pa.ChunkedArray) -> _Readings:
    if (plain := numbers.plain(column)) is not None:
        return _Readings("decimal", *plain)
    cells, codes = _distinct(column)
    known = without(cells, MISSING)
    marks = pc.unique(cells.filter(pc.is_null(known))).to_pylist() if known.null_count else []
    if (readings := _values(known)) is not None:
        odd = sorted(set(marks) - _NEVER_WORDS | set(marks) & {"..", "...", "?"})
        if odd and not readings.remark and known.null_count < len(known):
            remark = f"{' and '.join(map(repr, odd))} was read as missing"
            readings = replace(readings, remark=remark)
        return readings.by_row(codes)
    countries = all(re.fullmatch("(?!YES)[A-Z]{2,5}", word) for word in _first_words(known))
    gaps = set(marks) & _NEVER_WORDS - ({"NA"} if countries else set())
    return _words(column, known if gaps == set(marks) else without(cells, gaps), codes)


def _first_words(cells: pa.ChunkedArray) -> list[str]:
    """Return the first few different cells."""
    for part in strings.looks(cells):
        if len(words := pc.unique(part).drop_null()) >= _TELLING_WORDS:
            break
    return list(words[:_TELLING_WORDS].to_pylist())


def _values(known: pa.ChunkedArray) -> _Readings | None:
    """Read cells as anything but words, if they all are one such thing."""
    if known.null_count == len(known):
        return _Readings("", {None: np.full(len(known), np.nan)})
    if known.null_count and (plain := numbers.plain(known)) is not None:
        return _Readings("decimal", *plain)
    words = _first_words(known)
    if {word.lower() for word in words} <= {"true", "false"}:
        truths = pc.equal(pc.utf8_lower(known), "true").to_numpy()
        return _Readings("", {None: pd.array(truths, "boolean") if known.null_count else truths})
    if not all(map(_MAY_BE_A_VALUE.search, words)):
        return None
    if (moments := dates.plain(known)) is not None:
        return _Readings("day_first", {None: moments.array})
    if (dressed := numbers.dressed(known)) is not None:
        return _Readings("decimal", *dressed)
    figures = numbers.unflagged(known)
    if figures is not None and figures.null_count == len(figures):
        return _Readings("", {None: np.full(len(known), np.nan)})
    if figures is not None and (bare := numbers.plain(figures) or numbers.dressed(figures)):
        return _Readings("decimal", *bare, "flags were dropped, and withheld figures are missing")
    return _times(known)


def _times(known: pa.ChunkedArray) -> _Readings | None:
    """Read cells as dates or as durations."""
    if not any(all_match(known[:FIRST_LOOK], form) for form in (*dates.FORMS, *durations.FORMS)):
        return None
    distinct, codes = strings.factorized(known)
    if (stamps := dates.readings(distinct)) is not None:
        values = {way: own.array for way, own in stamps[0].items()}
        return _Readings("day_first", values, stamps[1]).by_row(codes)
    if (timed := durations.reading(distinct.combine_chunks())) is not None:
        return _Readings("", {None: timed[0].array}, "", timed[1]).by_row(codes)
    return None


def _words(column: pa.ChunkedArray, cells: pa.ChunkedArray, codes: np.ndarray | None) -> _Readings:
    """Return a column's text, from its `_distinct` cells, with each category spelt in one way."""
    written = cells
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        spelt = [cell and unicodedata.normalize("NFC", cell) for cell in cells.to_pylist()]
        cells = pc.replace_substring(pa.chunked_array([spelt], pa.string()), "\xa0", " ")
    if strings.any_has(cells, "'"):  # how `dcviz.export` disarms a formula
        cells = pc.replace_substring_regex(cells, r"^'([=+@-])", r"\1")
    if codes is None:
        text = cells
    elif cells is not written:
        text = cells.take(codes)
    elif cells.null_count:
        text = strings.blanked(column, pc.is_null(cells).to_numpy().take(codes))
    else:
        text = column
    remark = ""
    if _has_doubles(cells, len(text)):
        text, remark = _merged(text)
    return _Readings("", {None: text.to_pandas()}, "", remark)


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().rstrip(".")


def _has_doubles(cells: pa.ChunkedArray, n_rows: int) -> bool:
    """Tell whether these are categories, of which two differ in no more than their case."""
    for part in (cells[: 2 * _MOST_SPELLINGS], cells):
        if len(words := pc.unique(part).drop_null()) > min(_MOST_SPELLINGS, 0.9 * n_rows):
            return False
    return len(set(map(_folded, words.to_pylist()))) < len(words)


def _merged(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, str]:
    """Give each category its commonest spelling. Also return what the user should know."""
    counts = pc.value_counts(cells.drop_null())
    words = counts.field("values").take(pc.array_sort_indices(counts.field("counts"), "descending"))
    groups: dict[str, list[str]] = {}
    for word in words.to_pylist():
        groups.setdefault(_folded(word), []).append(word)
    doubled = [group for group in groups.values() if len(group) > 1]
    one, other = doubled[0][:2]
    usual = all(is_plainly_cased(word) for group in doubled for word in group)
    if not usual or max(map(len, groups)) < 3:  # "AA" and "aa" are different genotypes
        return cells, f"spellings such as {one!r} and {other!r} were kept apart"
    commonest = {word: group[0] for group in groups.values() for word in group}
    merged = pa.array(list(commonest.values())).take(pc.index_in(cells, pa.array(list(commonest))))
    return merged, f"spellings such as {other!r} were read as {one!r}"
