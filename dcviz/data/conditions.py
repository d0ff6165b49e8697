"""Rules in the user's columns and units.

A `Condition` says the same thing in three ways: by its fields, from which SQL and formulas are
written; in words; and by its `Bound`s on the encoder's raw features, by which rows are assigned.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from dcviz.core.types import Floats, Mask
from dcviz.data.schema.kinds import Kind

# Plain words name at most this many categories of a set, and count the others.
_MOST_NAMED = 6
_SECONDS_IN_A_DAY = 86_400
# A row that just fails a condition is still this far from meeting it.
_LEAST_SHORTFALL = 1e-9


class Bound(NamedTuple):
    """``low < x ≤ high`` for the sum x of some raw features: one number, or a column's flags.

    `gaps` tells whether NaN meets it. `unit` is the length that counts as a distance of 1, or 0 if
    every row that fails is 1 away.
    """

    features: tuple[int, ...]
    low: float
    high: float
    gaps: bool = False
    unit: float = 0.0

    def _values(self, raw: Floats) -> Floats:
        if len(self.features) == 1:
            return raw[:, self.features[0]]
        return np.asarray(raw[:, list(self.features)].sum(axis=1))

    def holds(self, raw: Floats) -> Mask:
        """Tell which rows meet it."""
        values = self._values(raw)
        if self.gaps:
            return ~((values <= self.low) | (values > self.high))
        return (values > self.low) & (values <= self.high)

    def shortfall(self, raw: Floats) -> Floats:
        """Return how far each row is from meeting it."""
        distances = np.ones(len(raw))
        if self.unit and self.low < self.high:
            values = self._values(raw)
            beyond = np.maximum(self.low - values, values - self.high) / self.unit
            distances = np.where(np.isnan(values), 1, np.maximum(beyond, _LEAST_SHORTFALL))
        return np.where(self.holds(raw), 0, distances)


@dataclass(frozen=True)
class Condition:
    """All that a rule asks of one column.

    Attributes
    ----------
    low, high
        A number meets it if ``low < x ≤ high``, and a date, in days since 1970 in UTC, if
        ``low ≤ x < high``. An open end is infinite. If the two are equal, only gaps meet it.
    categories, negated
        A category meets it if it is one of these, or with `negated` if it is not. So rare and
        unseen categories meet just the negated conditions.
    gaps, missing_codes
        Whether a missing value meets it, and the numbers that stand for one.
    has_gaps, seen
        For plain words only: whether the column had gaps in training, and the values there that
        meet the condition, if it is plainer to name those.
    """

    column: str
    kind: Kind
    low: float = -np.inf
    high: float = np.inf
    categories: tuple[str, ...] = ()
    negated: bool = False
    gaps: bool = False
    missing_codes: tuple[float, ...] = ()
    has_gaps: bool = False
    seen: tuple[str, ...] | None = None
    bounds: tuple[Bound, ...] = field(default=(), repr=False, compare=False)

    def holds(self, raw: Floats) -> Mask:
        """Tell which of the encoder's raw rows meet it."""
        return np.logical_and.reduce([bound.holds(raw) for bound in self.bounds])

    def shortfall(self, raw: Floats) -> Floats:
        """Return how far rows are from meeting it: in spreads, or 1 for a category or a gap."""
        return np.maximum.reduce([bound.shortfall(raw) for bound in self.bounds])

    def words(self, complete: bool = False) -> str:
        """Say it for values like those of training, or if `complete` for any value at all."""
        if self.seen is not None and not complete:
            text = self._set_words(self.seen, negated=False, complete=False)
        elif self.kind == "category":
            text = self._set_words(self.categories, self.negated, complete)
        else:
            text = self._range_words()
        if not text:
            return f"{self.column} is missing"
        if self.gaps and (complete or self.has_gaps):
            return f"{text} (or missing)"
        return text

    def __str__(self) -> str:
        return self.words()

    def _range_words(self) -> str:
        if self.low >= self.high:
            return ""
        has_low, has_high = np.isfinite([self.low, self.high])
        if not (has_low or has_high):
            return f"{self.column} is not missing"
        if self.kind == "date":
            ends = [f"on or after {spell_date(self.low)}"] if has_low else []
            ends += [f"before {spell_date(self.high)}"] if has_high else []
            return f"{self.column} is {' but '.join(ends)}"
        if not has_low:
            return f"{self.column} ≤ {spell_number(self.high)}"
        if not has_high:
            return f"{self.column} > {spell_number(self.low)}"
        return f"{spell_number(self.low)} < {self.column} ≤ {spell_number(self.high)}"

    def _set_words(self, names: Sequence[str], negated: bool, complete: bool) -> str:
        if not names:
            return f"{self.column} is not missing" if negated else ""
        *first, last = names
        if len(names) > _MOST_NAMED and not complete:
            first = first[: _MOST_NAMED - 2]
            last = f"{len(names) - len(first):,} others"
        if not first:
            return f"{self.column} is not {last}" if negated else f"{self.column} is {last}"
        if negated:
            return f"{self.column} is neither {', '.join(first)} nor {last}"
        return f"{self.column} is {', '.join(first)} or {last}"


@dataclass(frozen=True)
class Rule:
    """Conditions that must all hold, each on a column of its own. With none, every row meets it."""

    conditions: tuple[Condition, ...] = ()

    @property
    def is_possible(self) -> bool:
        """Whether each of its sets lets some value in."""
        sets = (own for own in self.conditions if own.kind == "category")
        return all(own.categories or own.negated or own.gaps for own in sets)

    def holds(self, raw: Floats) -> Mask:
        """Tell which of the encoder's raw rows meet it."""
        met = np.ones(len(raw), bool)
        for condition in self.conditions:
            met &= condition.holds(raw)
        return met

    def shortfall(self, raw: Floats) -> Floats:
        """Return how far each row is from meeting it: the sum over its conditions."""
        return sum((own.shortfall(raw) for own in self.conditions), np.zeros(len(raw)))

    def words(self, complete: bool = False) -> str:
        """Say it, as `Condition.words` does."""
        return " and ".join(own.words(complete) for own in self.conditions) or "every row"

    def __str__(self) -> str:
        return self.words()

    def to_json(self) -> str:
        """Return all of it as text."""
        return json.dumps([vars(condition) for condition in self.conditions])

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Invert `to_json`."""
        conditions = []
        for stored in json.loads(text):
            bounds = tuple(Bound(tuple(features), *rest) for features, *rest in stored["bounds"])
            values: dict[str, Any] = {
                name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()
            }
            values["bounds"] = bounds
            conditions.append(Condition(**values))
        return cls(tuple(conditions))


def any_of(rules: Sequence[Rule], complete: bool = False) -> str:
    """Say that one of these rules must hold."""
    return "; or ".join(rule.words(complete) for rule in rules)


def spell_number(threshold: float) -> str:
    """Write a threshold exactly. Four digits get no comma, since they may be a year."""
    if float(threshold).is_integer() and abs(threshold) < 1e15:
        return f"{int(threshold):,}" if abs(threshold) >= 10_000 else str(int(threshold))
    return repr(float(threshold))


def spell_date(days: float) -> str:
    """Write a threshold in days since 1970 as a date, with the time unless it is midnight."""
    stamp = np.datetime64(round(days * _SECONDS_IN_A_DAY), "s")
    return str(stamp).replace("T", " ").removesuffix(" 00:00:00")
