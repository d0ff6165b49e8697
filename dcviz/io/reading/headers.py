"""Which of a grid's first rows name the columns, and which only say more about them."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from dcviz.io.reading.cells import MISSING
from dcviz.io.reading.numbers import ALIKE, FLAG, WITHHELD

NUMERIC = re.compile(f"(?:{ALIKE}){FLAG}?")
_WITHHELD = re.compile(WITHHELD)
_WHOLE = re.compile(r"-?\d+(\.0)?")
_YEAR = re.compile(r"(18|19|20|21)\d\d")
_UNIT = re.compile(r"[\[(].*[\])]|units?|text|date|[ymdhs:/. -]+", re.IGNORECASE)
_LIMIT = re.compile(r"[<>≤≥~]")  # begins a measurement such as <0.1, which is data

_QUALTRICS_ID = re.compile(r"""\{["']ImportId["']""")
_SURVEYMONKEY_BLANKS = ("Response", "Open-Ended Response")
_ORANGE_TYPE = re.compile(r"[cdst]|continuous|discrete|string|time|text|basket")
_ORANGE_ROLES = re.compile(r"(\s*\b(class|meta|ignore|weight|[cmiw]|\S+=\S+))*")

_MOST_PREAMBLE_ROWS = 60
_LEAST_ROWS_TO_JUDGE = 10  # fewer cannot show what a column usually holds
_QUESTION_LENGTH = 12  # characters; a remark in place of a number, such as "no data", is shorter


@dataclass(frozen=True)
class Head:
    """The first rows of a grid that are not empty, and what kind of thing each cell is."""

    cells: np.ndarray
    is_number: np.ndarray
    is_word: np.ndarray

    @classmethod
    def of(cls, cells: np.ndarray) -> "Head":
        """Sort the cells into numbers, words and missing values."""
        codes, distinct = pd.factorize(cells.ravel())
        is_number = np.array([NUMERIC.fullmatch(cell) is not None for cell in distinct], bool)
        is_word = ~is_number
        is_word[is_word] = [
            not (cell in MISSING or _WITHHELD.fullmatch(cell)) for cell in distinct[is_word]
        ]
        return cls(cells, *(flags[codes].reshape(cells.shape) for flags in (is_number, is_word)))

    def __len__(self) -> int:
        return len(self.cells)

    def starting_at(self, row: int) -> "Head":
        """Leave out the rows above `row`."""
        return Head(self.cells[row:], self.is_number[row:], self.is_word[row:])

    @property
    def n_filled(self) -> np.ndarray:
        """How many cells of each row are not empty."""
        return (self.cells != "").sum(axis=1)

    @property
    def numeric(self) -> np.ndarray:
        """Which columns hold numbers, judged by the lower half, which is clear of any titles."""
        lower = slice(len(self) // 2, None)
        return self.is_number[lower].sum(axis=0) > self.is_word[lower].sum(axis=0)


@dataclass(frozen=True)
class Header:
    """The rows of a `Head` that come before the data.

    Attributes
    ----------
    start, end
        The first row that gives names, and the first row of data. With no header they are equal.
    skipped
        What the rows between them that give no names are, and whether that is only a guess.
    """

    start: int
    end: int
    names: list[str]
    skipped: dict[int, tuple[str, bool]] = field(default_factory=dict)


def header_in(head: Head, after_gap: np.ndarray, *, is_transposed: bool) -> Header:
    """Find the header. `after_gap` tells the rows that have an empty one above them."""
    block = _last_block(head, after_gap)
    if is_transposed:  # the rows below the first will be columns, whatever they hold
        row = block + int(_wide_rows(head.starting_at(block)).argmax())
        return Header(row, row + 1, head.cells[row].tolist())
    if (header := _qualtrics(head) or _orange(head)) is not None:
        return header
    row = block + _names_row(head.starting_at(block))
    if _is_data(head.starting_at(row)):
        return Header(row, row, [""] * head.cells.shape[1])
    first = last = row
    while _is_subheader(head.starting_at(last)):
        last += 1
    while first > block and not after_gap[first] and _names_groups(head.cells[first - 1]):
        first -= 1
    names = _joined(head.cells[first : last + 1])
    if names == _joined(head.cells[row : last + 1]):  # the rows above added nothing
        first = row
    if what := _description(head.starting_at(last)):
        return Header(first, last + 2, names, {last + 1: (what, True)})
    return Header(first, last + 1, names)


def _qualtrics(head: Head) -> Header | None:
    """Recognize Qualtrics' three rows: names, questions, and identifiers for importing."""
    for row in range(1, min(len(head), _MOST_PREAMBLE_ROWS)):
        if any(_QUALTRICS_ID.match(cell) for cell in head.cells[row, :2]):
            first = max(row - 2, 0)
            skipped = dict.fromkeys(range(first + 1, row + 1), ("part of the header", False))
            return Header(first, row + 1, head.cells[first].tolist(), skipped)
    return None


def _orange(head: Head) -> Header | None:
    """Recognize Orange's three rows: names, types, and roles, which may all be empty."""

    def gives_types(row: np.ndarray) -> bool:  # a category's type may be the list of its values
        others = [cell for cell in row if cell and not _ORANGE_TYPE.fullmatch(cell)]
        are_mostly_types = len(others) < int(np.count_nonzero(row != "")) / 2
        return are_mostly_types and all(" " in cell for cell in others)

    first = int(_wide_rows(head).argmax())
    if len(head) < first + 3 or not gives_types(types := head.cells[first + 1]):
        return None
    # Single letters could be data, unless they stand above numbers.
    if not (head.numeric[types != ""].any() or "discrete" in types or set(types) == {"d"}):
        return None
    if gives_types(head.cells[-1]):
        return None
    end = first + (3 if all(map(_ORANGE_ROLES.fullmatch, head.cells[first + 2])) else 2)
    skipped = dict.fromkeys(range(first + 1, end), ("part of the header", False))
    return Header(first, end, head.cells[first].tolist(), skipped)


def _last_block(head: Head, after_gap: np.ndarray) -> int:
    """Return where the table begins, if an empty row parts it from details of another width."""
    n_filled, numeric = head.n_filled, head.numeric
    for row in np.flatnonzero(after_gap[:_MOST_PREAMBLE_ROWS])[::-1].tolist():
        if not 2 <= row < len(head) - 1:
            continue
        widest_above, widest_below = n_filled[:row].max(), n_filled[row + 1 :].max()
        if n_filled[row] < widest_below or n_filled[row] == widest_above:
            continue
        if numeric.any():
            gives_names = head.is_word[row, numeric].all() and not head.is_number[row].any()
        else:
            gives_names = n_filled[row] > widest_above
        if gives_names:
            return row
    return 0


def _wide_rows(head: Head) -> np.ndarray:
    """Tell the rows that fill over half of the table's width, as titles and comments do not."""
    n_filled = head.n_filled
    is_comment = np.array([cell.startswith("# ") for cell in head.cells[:, 0]]) & (n_filled == 1)
    return (n_filled > 0.5 * np.quantile(n_filled, 0.75)) & ~is_comment


def _names_row(head: Head) -> int:
    """Return the row that names the columns, or else the first row of data.

    The data begins with the first three rows in a run that have numbers where the table does.
    Above them, the header is the row with the most different words.
    """
    n_filled, numeric, wide = head.n_filled, head.numeric, _wide_rows(head)
    worded = head.is_word[:, numeric].sum(axis=1) > head.is_number[:, numeric].sum(axis=1)
    like_data = np.append(~worded & (n_filled >= min(n_filled.max(), 2)), [True, True])
    begins = np.flatnonzero(like_data[:-2] & like_data[1:-1] & like_data[2:] & wide)
    start = begins[0] if len(begins) else len(head)
    candidates = np.flatnonzero((wide & worded)[:start])
    if len(candidates) == 0:
        first = int(wide.argmax())
        is_second_row = first > 0 and _is_subheader(head.starting_at(first - 1))
        return first - 1 if is_second_row else first
    best = int(max(candidates, key=lambda row: len(set(head.cells[row, head.is_word[row]]))))
    for row in np.flatnonzero((~worded & (n_filled >= n_filled[best]))[:best]).tolist():
        if not _is_data(head.starting_at(row)):  # years, above a row of remarks
            return row
    return best


def _is_data(head: Head) -> bool:
    """Tell a first row of data from a header of words, years, wavelengths or samples' numbers."""
    numeric, first = head.numeric, head.cells[0]
    if len(head) == 1 or not numeric.any() or (head.is_word[0] | (first == ""))[numeric].any():
        return False
    try:
        values = first[head.is_number[0]].astype(float)
    except ValueError:
        return True
    steps = np.diff(values)
    are_years = all(map(_YEAR.fullmatch, first[head.is_number[0]])) and np.all(steps != 0)
    count_up = len(values) > 1 and np.array_equal(values, np.arange(len(values)))
    are_even = len(steps) > 1 and steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.02)
    are_sorted = len(steps) > 7 and (np.all(steps > 0) or np.all(steps < 0))  # 1 in 180,000
    return not (are_years or count_up or are_even or are_sorted or _numbers_samples(head))


def _numbers_samples(head: Head) -> bool:
    """Tell whether the first row has different whole numbers, and is unlike the rows below it."""
    first, below = head.cells[0], head.starting_at(1)
    numbers = first[head.is_number[0]].tolist()
    are_labels = all(map(_WHOLE.fullmatch, numbers)) and len(set(numbers)) == len(numbers) > 1
    if not are_labels or len(below) < _LEAST_ROWS_TO_JUDGE:
        return False
    has_empty_corner = first[0] == "" and bool(below.is_word[:, 0].all())
    whole = np.vectorize(lambda cell: bool(_WHOLE.fullmatch(cell)), [bool])(below.cells)
    n_fractional = int(np.count_nonzero(whole[:, head.numeric].mean(axis=0) < 0.05))
    # A simulation's first row may be whole numbers too, but then its rows have no names.
    are_above_fractions = n_fractional >= (2 if head.is_word[0, 0] else 3)
    return has_empty_corner or are_above_fractions or _is_outside_categories(first, below)


def _is_outside_categories(row: np.ndarray, below: Head) -> bool:
    """Tell whether a row has a new word in each column whose own words all recur."""
    if len(below) < _LEAST_ROWS_TO_JUDGE:
        return False
    is_new = []
    for column in np.flatnonzero(below.is_word.mean(axis=0) > 0.5):
        cells = below.cells[:, column]
        counts = Counter(cells[below.is_word[:, column]])
        if min(counts.values()) > 1:
            is_new.append(row[column] not in counts and row[column] not in MISSING)
    return bool(is_new) and all(is_new)


def _is_subheader(head: Head) -> bool:
    """Tell whether the second row names the parts of what the first row names in groups."""
    if len(head) < 3:
        return False
    upper, lower, below = head.cells[0], head.cells[1], head.cells[2:]
    if _is_surveymonkeys(lower) and not any(blank in below for blank in _SURVEYMONKEY_BLANKS):
        return True
    unnamed = (upper == "") & (below != "").any(axis=0)
    unnamed[0] = False
    if not unnamed.any() or (lower[unnamed] == "").any():
        return False
    # The first column is named once, by a cell that may be merged down.
    if not (lower[0] in ("", upper[0]) and (below[:, 0] != "").all() and lower[0] not in below):
        return False
    if head.is_number[1].any():
        return all(map(_YEAR.fullmatch, lower[head.is_number[1]])) and not any(
            map(_YEAR.fullmatch, below[0])
        )
    return not (below[:, unnamed] == lower[unnamed]).any()


def _is_surveymonkeys(row: np.ndarray) -> bool:
    """Recognize SurveyMonkey's second row, which has nothing under the respondent's ID."""
    n_blanks = sum(cell in _SURVEYMONKEY_BLANKS for cell in row)
    return n_blanks > 0 if row[0] == "" else n_blanks > 1 and "" in row


def _names_groups(row: np.ndarray) -> bool:
    """Tell a row that may group the names below it from a title, a lone cell at the left."""
    is_remark = row[0].startswith("#") or row[0].endswith(":")
    return bool((row[1:] != "").any()) and not is_remark


def _joined(rows: np.ndarray) -> list[str]:
    """Name each column by its lowest cell. Names that repeat take their group's in front."""
    names = rows[-1].tolist()
    if len(rows) > 1 and _is_surveymonkeys(rows[-1]):
        names = [
            upper if upper and name in _SURVEYMONKEY_BLANKS else name
            for upper, name in zip(rows[-2], names, strict=True)
        ]
    for upper in rows[-2::-1]:
        counts = Counter(names)
        groups = upper.tolist()
        for column in range(1, len(groups)):  # a group reaches to the next
            groups[column] = groups[column] or groups[column - 1]
        n_groups = Counter(name for name, _ in set(zip(names, groups, strict=True)))
        for column, (name, group) in enumerate(zip(names, groups, strict=True)):
            if not name:
                names[column] = upper[column]
            elif counts[name] > 1 and n_groups[name] > 1 and group not in ("", name):
                names[column] = f"{group}: {name}"
    return names


def _description(head: Head) -> str:
    """Say what the row below the names is, if it has words where the data has numbers."""
    if len(head) < 3:
        return ""
    names, row, below = head.cells[0], head.cells[1], head.starting_at(2)
    is_word, numeric = head.is_word[1], head.numeric
    recurs = is_word & (below.cells == row).any(axis=0)
    if head.is_number[1].any() or recurs.any() or any(map(_LIMIT.match, row)):
        return ""
    in_numeric = row[is_word & numeric].tolist()
    if not in_numeric:
        return "units" if set(row) <= {"", "-"} else ""
    if all(map(_UNIT.fullmatch, row[is_word & ~numeric])):
        return "units"
    are_questions = (
        len(set(in_numeric)) == len(in_numeric) > 1
        and np.mean([len(cell) for cell in in_numeric]) > _QUESTION_LENGTH
    )
    repeats_a_name = (is_word & (row == names)).any()
    is_description = are_questions or repeats_a_name or _is_outside_categories(row, below)
    return "a description of the columns" if is_description and is_word[numeric].all() else ""
