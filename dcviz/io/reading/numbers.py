"""Numbers as people write them. A result gives the values by decimal mark, and an example."""

import unicodedata

import numpy as np
import pyarrow as pa
from pyarrow import compute as pc

Reading = tuple[dict[str | None, np.ndarray], str]

ALIKE = r"[-+−(]?[$€£¥]?\s?[.,]?\d[\d.,'\s\xa0]*(?:[eE][-+]?\d+)?\s?[%$€£)-]?"
_GROUPED = r"[1-9]\d{0,2}(?:[%s' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}"
_FORMS = {
    mark: rf"^[-+]?(?:(?:{_GROUPED % other}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?$"
    for mark, other in (".,", ",.")
}
_UNIT = r"(?:[$€£¥%]|EUR|USD|GBP)"


def all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    """Tell whether every cell that has a value matches. Most columns fail within a few cells."""
    return all(
        pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py()
        for part in (cells[:64], cells)
    )


def plain(cells: pa.ChunkedArray) -> Reading | None:
    """Read numbers that have no more than a sign, a point and an exponent."""
    try:
        cells[:64].cast(pa.float64())
        values = cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    if np.isnan(values).all():
        return None
    if not _any(cells, "."):
        return None if _are_codes(cells, values) else ({None: _narrowed(values)}, "")
    whole = np.abs(values) >= 1
    if np.any(whole & pc.starts_with(cells, "0").fill_null(False).to_numpy()):
        return None  # a code such as 038.9
    if all_match(cells, _FORMS[","]):
        return {".": _narrowed(values), ",": _parsed(cells, ",")}, _first(cells, r"\.")
    return {".": _narrowed(values)}, ""


def _any(cells: pa.ChunkedArray, text: str) -> bool:
    return any(pc.any(pc.match_substring(part, text)).as_py() for part in (cells[:64], cells))


def _are_codes(cells: pa.ChunkedArray, values: np.ndarray) -> bool:
    """Tell whether a number would lose a leading zero, or digits beyond a float's."""
    zeros = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
    if pc.any(zeros).as_py() or np.any(np.abs(values) >= 2**53):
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
    if len(marks) == 2 and not (_any(cells, ".") or _any(cells, ",")):
        return {None: _parsed(cells, ".")}, ""
    if not marks:
        return None
    return {mark: _parsed(cells, mark) for mark in marks}, _first(cells, "[.,]") * (len(marks) - 1)


def _first(cells: pa.ChunkedArray, pattern: str) -> str:
    return str(cells[pc.index(pc.match_substring_regex(cells, pattern), True).as_py()].as_py())


def _parsed(cells: pa.ChunkedArray, mark: str) -> np.ndarray:
    for thousands in ".,' ".replace(mark, ""):
        cells = pc.replace_substring(cells, thousands, "") if _any(cells, thousands) else cells
    return _narrowed(pc.replace_substring(cells, mark, ".").cast(pa.float64()).to_numpy())


def _narrowed(values: np.ndarray) -> np.ndarray:
    """Return whole numbers as integers, and either kind in memory that can be written to."""
    whole = all(
        np.all((np.abs(part) < 2**53) & (part == np.rint(part))) for part in (values[:64], values)
    )
    return values.astype(np.int64) if whole else np.require(values, requirements="W")
