"""Numbers as people write them. A result gives the values by decimal mark, and an example."""

import unicodedata

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

from dcviz.io.reading.strings import (
    FIRST_LOOK,
    all_match,
    any_has,
    blanked,
    end_bytes,
    lengths,
    looks,
)

Reading = tuple[dict[str | None, np.ndarray], str]

ALIKE = r"[-+−(]?[$€£¥]?\s?[.,]?\d[\d.,'\s\xa0]*(?:[eE][-+]?\d+)?\s?[%$€£)-]?"
# What statistical offices put after a figure: Eurostat's letters (p for provisional, and so on),
# a letter in brackets, or the mark of a footnote.
FLAG = r"(?: [bcdefnprsuz]{1,3}| ?\([a-zA-Z]\)| ?\[[a-zA-Z0-9]\]| ?[*†‡]{1,3})"
# What they put in place of one.
WITHHELD = rf"(?::{FLAG}|\([A-Z]{{1,2}}\)|\[[a-z]\])"
_GROUPED = r"[1-9]\d{0,2}(?:[%s' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}"
_FORMS = {
    mark: rf"^[-+]?(?:(?:{_GROUPED % other}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?$"
    for mark, other in (".,", ",.")
}
_UNIT = r"(?:[$€£¥%]|EUR|USD|GBP)"
_EXACT_INTEGERS = 2**53  # a float holds every whole number below this


def plain(cells: pa.ChunkedArray) -> Reading | None:
    """Read numbers that have no more than a sign, a point and an exponent."""
    try:
        *_, values = (part.cast(pa.float64()).to_numpy() for part in looks(cells))
    except pa.ArrowInvalid:
        return None
    if np.isnan(values[0]) and np.isnan(values).all():
        return None
    if not any_has(cells, "."):
        return None if _are_codes(cells, values) else ({None: _narrowed(values)}, "")
    if np.any((end_bytes(cells) == ord("0")) & (values >= 1)):
        return None  # a code such as 038.9
    if all_match(cells, _FORMS[","]):
        return {".": _narrowed(values), ",": _parsed(cells, ",")}, _first(cells, r"\.")
    return {".": _narrowed(values)}, ""


def _are_codes(cells: pa.ChunkedArray, values: np.ndarray) -> bool:
    """Tell whether a number would lose a leading zero, or digits beyond a float's."""
    zeros = (end_bytes(cells) == ord("0")) & (lengths(cells) > 1)
    # With gaps the column would be floats, which are written with an exponent from 16 digits on.
    limit = 10**15 if cells.null_count else _EXACT_INTEGERS
    if zeros.any() or max(np.fmax.reduce(values), -np.fmin.reduce(values)) >= limit:
        return not all_match(cells, r"^[-+]?(?:0|[1-9]\d{0,14}|\d+[eE].*|[a-zA-Z]+)$")
    return False


def dressed(cells: pa.ChunkedArray) -> Reading | None:
    """Read numbers with thousands marks, decimal commas, units, or an accountant's minus."""
    if not all_match(cells, rf"^(?:[\p{{Nd}}\pZ.,．'’()+−–eE-]|{_UNIT})+$"):
        return None
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        spelt = [cell and unicodedata.normalize("NFKC", cell) for cell in cells.to_pylist()]
        cells = pa.chunked_array([spelt], pa.string())
        for typeset, typed in ("−-", "–-", "’'"):
            cells = pc.replace_substring(cells, typeset, typed)
    if not all_match(cells, r"^[-+]?[\d.,]+$"):
        units = pc.extract_regex(cells, f"(?P<unit>{_UNIT})").drop_null()
        if len(pc.unique(pc.struct_field(units, "unit"))) > 1:
            return None
        for pattern, replacement in [(f" ?{_UNIT} ?", ""), (r"^\((.+)\)$|^([^-]+)-$", r"-\1\2")]:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    if not all_match(cells, r"^[-+]?(?:[^0+-]|0$|0\D)") or not all_match(
        cells, r"^\D*\d{0,15}(?:\D|$)"
    ):
        return None
    marks = [mark for mark, form in _FORMS.items() if all_match(cells, form)]
    if len(marks) == 2 and not (any_has(cells, ".") or any_has(cells, ",")):
        return {None: _parsed(cells, ".")}, ""
    if not marks:
        return None
    example = _first(cells, "[.,]") if len(marks) > 1 else ""
    return {mark: _parsed(cells, mark) for mark in marks}, example


def unflagged(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Take the flags off figures such as "10242 p". One that is withheld becomes missing."""
    if not all_match(cells, rf"^(?:(?:{ALIKE}){FLAG}?|{WITHHELD})$"):
        return None
    flagged = pc.match_substring_regex(cells, f"(?:{FLAG}|{WITHHELD})$")
    if not pc.any(flagged).as_py() or all_match(cells, r"^[(\[]\pL+[)\]]$"):
        return None  # letters in brackets, with no figure among them, are categories
    # Letters after every figure are units ("30 s", "2 d"), unless they say it is an estimate.
    if all_match(cells, r"\d [a-z]+$") and not all_match(cells, r" [bep]+$"):
        return None
    withheld = pc.match_substring_regex(cells, f"^{WITHHELD}$").fill_null(False).to_numpy()
    return pc.replace_substring_regex(blanked(cells, withheld), f"{FLAG}$", "")


def ticked(cells: pa.ChunkedArray, *, may_be_decimals: bool) -> str | None:
    """Return a cell such as "1,2", if the column lists the options ticked in a question.

    Decimals would soon repeat a digit or descend, as in 3,3 or 4,1, and their tenths would not be
    the column's whole numbers. Where the file `may_be_decimals`, answers must recur as well.
    """
    if not all_match(cells, r"^[1-9]\d?(?:,[1-9]\d?)?$") or not any_has(cells, ","):
        return None
    distinct = pc.unique(cells.drop_null()).to_pylist()
    if may_be_decimals and len(cells) < 2 * len(distinct):
        return None
    answers = [tuple(map(int, cell.split(","))) for cell in distinct]
    pairs = [answer for answer in answers if len(answer) == 2]
    firsts, seconds = {answer[0] for answer in answers}, {second for _, second in pairs}
    if seconds <= {5, 25, 50, 75}:  # halves and quarters
        return None
    in_order = all(first < second for first, second in pairs) and bool(seconds & firsts)
    as_clicked = all(first != second for first, second in pairs) and seconds <= firsts
    return _first(cells, ",") if in_order or as_clicked else None


def _first(cells: pa.ChunkedArray, pattern: str) -> str:
    return str(cells[pc.index(pc.match_substring_regex(cells, pattern), True).as_py()].as_py())


def _parsed(cells: pa.ChunkedArray, mark: str) -> np.ndarray:
    for thousands in ".,' ".replace(mark, ""):
        cells = pc.replace_substring(cells, thousands, "") if any_has(cells, thousands) else cells
    return _narrowed(pc.replace_substring(cells, mark, ".").cast(pa.float64()).to_numpy())


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Return whole numbers as integers, and either kind in memory that can be written to."""
    whole = all(
        np.all((np.abs(part) < _EXACT_INTEGERS) & (part == np.rint(part)))
        for part in (values[:FIRST_LOOK], values)
    )
    return values.astype(np.int64) if whole else np.require(values, requirements="W")
