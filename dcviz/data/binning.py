"""An encoder's raw features as the variables that rules are searched on, and boxes as rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from dcviz.core.rules.bins import Bins, Box, Variable
from dcviz.core.rules.thresholds import round_dates, round_numbers
from dcviz.core.types import Floats, Ints, Mask
from dcviz.data.conditions import Bound, Condition, Rule, spell_number
from dcviz.data.encoder import Encoder, flags_by_column, read_features
from dcviz.data.treatment import Treatment

# A number has up to this many thresholds; in a wide table fewer, so that all have about so many.
_MOST_THRESHOLDS, _FEWEST_THRESHOLDS, _ALL_THRESHOLDS = 100, 16, 3000
# Thresholds are placed by so many rows.
_SORTED_ROWS = 20_000
# Stands for any category that training did not see.
_UNSEEN = "\0"


@dataclass(frozen=True, eq=False)
class _Number:
    """A number, a date or a category's rate, in bins that end at the `edges`.

    Where there are no gaps to learn from, a gap goes with the `median`, as it does in planes.
    """

    feature: int
    edges: Floats
    roundness: Floats
    has_gaps: bool
    median: float
    spread: float
    is_whole: bool
    lowest: float
    highest: float

    def variable(self, column: int) -> Variable:
        return Variable(column, len(self.edges) + 1 + self.has_gaps, self.has_gaps, self.roundness)

    def codes(self, raw: Floats) -> Ints:
        values = raw[:, self.feature]
        codes = np.searchsorted(self.edges, values) + self.has_gaps
        codes[np.isnan(values)] = 0 if self.has_gaps else np.searchsorted(self.edges, self.median)
        return codes

    def bound(self, kept: Mask) -> Bound:
        ends, values = (
            np.r_[-np.inf, self.edges, np.inf],
            np.flatnonzero(kept[int(self.has_gaps) :]),
        )
        low, high = ends[[values[0], values[-1] + 1]].tolist() if len(values) else (0.0, 0.0)
        gaps = kept[0] if self.has_gaps else low < self.median <= high
        return Bound((self.feature,), low, high, bool(gaps), self.spread)


@dataclass(frozen=True, eq=False)
class _Flags:
    """A column's flags, with the count of rows in each bin. A last bin may hold those with none."""

    features: list[int]
    counts: Ints

    def variable(self, column: int) -> Variable:
        return Variable(column, len(self.counts))

    def codes(self, raw: Floats) -> Ints:
        count = len(self.features)
        codes = count + raw[:, self.features] @ np.arange(-count, 0)
        return np.minimum(codes.astype(np.intp), len(self.counts) - 1)

    def host(self, conditions: Sequence[Mask]) -> int:
        """Return the bin that rows with no flag go with: their own, or one that is seldom named."""
        if len(self.counts) > len(self.features):
            return len(self.features)
        unnamed = sum((kept * np.sign(kept.mean() - 0.5) for kept in conditions), 0 * self.counts)
        return int(np.lexsort((self.counts, unnamed))[-1])

    def bound(self, kept: Mask, host: int) -> Bound:
        named = tuple(f for f, own in zip(self.features, kept, strict=False) if own != kept[host])
        return Bound(named, -np.inf, 0.5) if kept[host] else Bound(named, 0.5, np.inf)


class Binning:
    """The bins of some `raw` rows: between round thresholds, and of categories.

    Pieces of bent numbers and flags for gaps are left out, since thresholds say the same.
    """

    def __init__(
        self,
        encoder: Encoder,
        treatments: Sequence[Treatment],
        raw: Floats,
        most_thresholds: int = _MOST_THRESHOLDS,
    ) -> None:
        self._encoder, self._treatments = encoder, {own.column: own for own in treatments}
        self._categories = encoder.categorical
        self._examples: dict[str, tuple[list[str], Floats]] = {}
        numbers = np.flatnonzero(np.isin(encoder.roles, ("number", "date", "rate"))).tolist()
        most = min(
            max(_ALL_THRESHOLDS // max(len(numbers), 1), _FEWEST_THRESHOLDS), most_thresholds
        )
        sources: dict[int, _Number | _Flags] = {f: self._number(raw, f, most) for f in numbers}
        for flags in flags_by_column(encoder.plan).values():
            counts = raw[:, flags].sum(axis=0).astype(np.intp)
            others = len(raw) - counts.sum()
            sources[flags[0]] = _Flags(flags, np.r_[counts, others] if others else counts)
        firsts = [first for first in sorted(sources) if sources[first].variable(0).n_bins > 1]
        self._sources = [sources[first] for first in firsts]
        self._columns = [encoder.sources[first] for first in firsts]
        numbered = pd.factorize(np.array(self._columns, object))[0].tolist()
        self.bins = Bins([own.variable(n) for own, n in zip(self._sources, numbered, strict=True)])

    def _number(self, raw: Floats, feature: int, most: int) -> _Number:
        role, gaps = self._encoder.roles[feature], np.isnan(raw[:, feature])
        values = raw[~gaps, feature] if not gaps.all() else np.zeros(1)
        values = np.sort(values[:: len(values) // _SORTED_ROWS + 1])
        edges, roundness = (round_dates if role == "date" else round_numbers)(values, most)
        if role == "date":  # before t is the same as up to the last float before t
            edges = np.nextafter(edges, -np.inf)
        # Half of the range that holds 68% is a standard deviation that outliers leave alone.
        low, median, high = values[(np.array([0.16, 0.5, 0.84]) * len(values)).astype(int)] / 2
        spread = high - low or values[-1] / 2 - values[0] / 2
        is_whole = role == "number" and np.array_equal(values, np.floor(values))
        return _Number(
            feature,
            edges,
            roundness=np.zeros(len(edges)) if role == "rate" else roundness,
            has_gaps=bool(gaps.any() and not gaps.all()),
            median=float(2 * median),
            spread=0.0 if role == "rate" else float(spread),
            is_whole=is_whole,
            lowest=float(values[0]),
            highest=float(values[-1]),
        )

    def binned(self, raw: Floats) -> Ints:
        """Return each row's bin of each variable: (rows, variables)."""
        binned = np.empty((len(raw), len(self._sources)), np.int32)
        for variable, source in enumerate(self._sources):
            binned[:, variable] = source.codes(raw) + self.bins.offsets[variable]
        return binned

    def rules(self, boxes: Sequence[Box]) -> list[Rule]:
        """Say boxes as rules. If the boxes hold every row once, so do the rules any new row."""
        masks = [{v: self._mask(v, own) for v, own in box.items()} for box in boxes]
        rules = []
        for box in masks:
            by_column: dict[str, list[Bound]] = {}
            conditions = {}
            for variable, kept in box.items():
                source, column = self._sources[variable], self._columns[variable]
                if isinstance(source, _Flags):
                    host = source.host([other[variable] for other in masks if variable in other])
                    bound = source.bound(kept, host)
                else:
                    bound = source.bound(kept)
                by_column.setdefault(column, []).append(bound)
                if isinstance(source, _Number) and column not in self._categories:
                    conditions[column] = self._range(column, source, bound)
                else:
                    conditions[column] = self._set(column, tuple(by_column[column]))
            asking = (c for c in conditions.values() if c.categories or not (c.negated and c.gaps))
            rules.append(Rule(tuple(asking)))
        return rules

    def _mask(self, variable: int, kept: frozenset[int]) -> Mask:
        return self.bins.among(np.arange(*self.bins.offsets[variable : variable + 2]), kept)

    def _range(self, column: str, number: _Number, bound: Bound) -> Condition:
        feature, low, high = self._encoder.plan[number.feature], bound.low, bound.high
        seen = None
        if feature.role == "date":
            low, high = (t if np.isinf(t) else float(np.nextafter(t, np.inf)) for t in (low, high))
        elif number.is_whole and low < high:
            first = 0 if np.isinf(low) and number.lowest == 0 else np.floor(low) + 1
            last = 1 if np.isinf(high) and (number.lowest, number.highest) == (0, 1) else high
            seen = (spell_number(first),) if first == np.floor(last) else None
        return Condition(
            column,
            "date" if feature.role == "date" else "number",
            low=low,
            high=high,
            gaps=bound.gaps,
            missing_codes=feature.missing_codes,
            # A field's EOF is no column, and has no record.
            has_gaps=column in self._treatments and self._treatments[column].n_missing > 0,
            seen=seen,
            bounds=(bound,),
        )

    def _encoded_categories(self, column: str) -> tuple[list[str], Floats]:
        """Return a column's categories, and its features for them, a gap and an unseen one."""
        if column not in self._examples:
            names = [name for name in dict.fromkeys(self._categories[column]) if name]
            plan = [feature for feature in self._encoder.plan if feature.column == column]
            if all(feature.role == "level" for feature in plan):
                raw: Floats = np.eye(len(names) + 2, len(plan))
            else:
                frame = pd.DataFrame({column: np.array([*names, None, _UNSEEN], object)})
                raw = read_features(frame, plan)
            self._examples[column] = names, raw
        return self._examples[column]

    def _set(self, column: str, bounds: tuple[Bound, ...]) -> Condition:
        """Name the categories that meet some bounds, by trying each as the encoder reads it."""
        names, raw = self._encoded_categories(column)
        first = self._encoder.sources.index(column)
        own = [b._replace(features=tuple(f - first for f in b.features)) for b in bounds]
        *met, gaps, unseen = np.logical_and.reduce([bound.holds(raw) for bound in own]).tolist()
        inside = tuple(sorted(name for name, is_met in zip(names, met, strict=True) if is_met))
        outside = tuple(sorted(set(names) - set(inside)))
        treatment = self._treatments[column]
        condition = Condition(
            column,
            "category",
            categories=outside if unseen else inside,
            negated=unseen,
            gaps=gaps,
            has_gaps=treatment.n_missing > 0,
            bounds=bounds,
        )
        all_named = len(names) >= treatment.n_levels
        is_plainer = unseen and all_named and len(inside) <= max(len(outside), 2)
        return replace(condition, seen=inside) if is_plainer else condition
