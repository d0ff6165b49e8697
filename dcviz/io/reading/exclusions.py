"""Rows that the user leaves out of a table, such as subtotals."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from dcviz.core.types import Mask
from dcviz.data.schema import kinds
from dcviz.data.schema.roles import find_columns

TESTS = ("is", "is not", "contains", "is empty", "is above", "is below")


class Exclusion(NamedTuple):
    """The rows whose `column` passes one of the `TESTS` against a `value`."""

    column: str
    test: str
    value: str = ""

    @classmethod
    def of(cls, parts: Any) -> Self:
        """Check what the user gave as one."""
        if not (isinstance(parts, tuple | list) and len(parts) in (2, 3) and parts[1] in TESTS):
            raise ValueError(
                "leave_out takes a list of (column, test, value), in which a test is one of "
                f"{', '.join(map(repr, TESTS))}."
            )
        exclusion = cls(*map(str, parts))
        if exclusion.test != "is empty" and not exclusion.value.strip():
            raise ValueError(
                f"Leaving out rows where {exclusion.column!r} {parts[1]} needs a value."
            )
        return exclusion

    def __str__(self) -> str:
        value = "" if self.test == "is empty" else f" {self.value!r}"
        return f"{self.column!r} {self.test}{value}"

    def mask(self, table: pd.DataFrame) -> Mask:
        """Tell which rows pass. Text matches in any letter case, and a gap is no value."""
        (name,) = find_columns(table, [self.column], "a test of rows")
        codes, values = kinds.as_categories(table[name])
        passes_if_empty = self.test in ("is empty", "is not")
        return np.append(self._passing(pd.Series(values)), passes_if_empty)[codes]

    def _passing(self, values: pd.Series) -> Mask:
        if self.test == "is empty" or values.empty:
            return np.zeros(len(values), bool)
        kind = kinds.kind_of(values)
        is_text = kind == "category" or values.dtype == bool
        if self.test == "contains" or (is_text and self.test in ("is", "is not")):
            spell = str if values.dtype == bool else kinds.key
            words, wanted = values.map(spell).str.casefold(), self.value.strip().casefold()
            if self.test == "contains":
                return np.asarray(words.str.contains(wanted, regex=False), bool)
            return np.asarray((words.str.strip() == wanted) == (self.test == "is"), bool)
        if is_text:
            raise ValueError(f"{self.column!r} holds text, which is not above or below anything.")
        try:
            limit = kinds.as_numbers(pd.Series([self.value.strip()]), kind)[0]
        except ValueError:
            example = "2024-01-31" if kind == "date" else "1234.5"
            raise ValueError(
                f"{self.column!r} holds {kind}s, and {self.value!r} is not one. "
                f"Write it like {example}."
            ) from None
        compare = {"is": np.equal, "is not": np.not_equal, "is above": np.greater}
        return np.asarray(compare.get(self.test, np.less)(kinds.as_numbers(values, kind), limit))


def kept_rows(table: pd.DataFrame, exclusions: Iterable[Any], notes: list[str]) -> Mask:
    """Tell which rows pass none of the tests, and note how many each test leaves out."""
    kept = np.ones(len(table), bool)
    for exclusion in map(Exclusion.of, exclusions):
        passing = exclusion.mask(table)
        count = np.count_nonzero(passing & kept)
        rows = "1 row was" if count == 1 else f"{count:,} rows were"
        notes.append(f"{rows} left out, where {exclusion}.")
        kept &= ~passing
        if not kept.any():
            raise ValueError(f"No row is left without those where {exclusion}.")
    return kept


def without_rows(table: pd.DataFrame, exclusions: Iterable[Any], notes: list[str]) -> pd.DataFrame:
    """Return the `kept_rows`, numbered anew unless their index means something."""
    kept = kept_rows(table, exclusions, notes)
    if kept.all():
        return table
    return table[kept].reset_index(drop=True) if table.index.names == [None] else table[kept]
