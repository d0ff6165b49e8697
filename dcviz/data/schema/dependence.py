"""Finding rows that depend on each other: repeated units, an order in time, or nearby places.

Held-out rows that have near twins among the training rows flatter any score. So splits keep a
unit's rows together, validate on later rows, or hold out whole blocks of space.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd

from dcviz.core.kernel.sample import group_sums
from dcviz.core.types import Floats, Ints
from dcviz.data.schema import identifiers, kinds, roles
from dcviz.data.treatment import Reason

# These patterns are matched against a column's name as `identifiers.words_of` spells it.
_SUFFIX = re.compile(r" ?(id|no|nr|num|number|code|key|name)$")
_UNIT = re.compile(
    r"(^|\b(patient|pat|subject|subj|participant|respondent|person|individual|speaker|user|customer"
    r"|cust|client|member|employee|student|household|animal|mouse|donor|firm|company|account))"
    r" ?(id|no|nr|num|number|code|key)$|^(patient|subject|participant|person|speaker|firm|pid)$"
)
_TIME = re.compile(
    r"^(t|yr|year|time|day|week|month|quarter|period|wave|step|cycle|epoch|frame|timestamp|vuosi"
    r"|jahr|time ?step|(fiscal|calendar|survey|obs|report) year)$"
)
# Fewer units than this are kinds of row, which new rows will be of too.
_FEWEST_UNITS = 8
# Whole numbers without a telling name are taken for units only if there are this many.
_FEWEST_NUMBERED = 20
# Most rows have their unit. A column that is mostly blank holds remarks.
_KNOWN_UNITS = 0.5
# A unit has, on average, at least so many rows.
_ROWS_PER_UNIT = 1.3
# Intraclass correlations. Rows of a unit are alike if the typical feature's is `_ALIKE`, or if it
# is `_SOMEWHAT_ALIKE` and the target's is `_CONSTANT`. A target `_DEPENDS` on a panel's time.
_ALIKE, _SOMEWHAT_ALIKE, _CONSTANT, _DEPENDS = 0.5, 0.1, 0.9, 0.25
# Correlations of one row with the next, in a time column's order and in the rows' own.
_SERIAL, _PLAINLY_SERIAL = 0.3, 0.8
_FEWEST_ROWS = 30
# Blocks of space: enough to fill five folds several times over, each far wider than a neighbour.
_MOST_BLOCKS, _ROWS_PER_BLOCK = 32, 10
# These are enough to measure a correlation.
_MOST_ROWS, _MOST_COLUMNS, _MOST_CLASSES = 50_000, 30, 10


@dataclass(frozen=True)
class Dependence:
    """What makes a table's rows depend on each other. By default nothing does.

    Attributes
    ----------
    unit, time
        The column of the repeated unit, and that of the time.
    in_order
        Whether the rows' own order is one of time.
    place
        The two coordinates, if blocks of space are the units.
    """

    unit: str | None = None
    time: str | None = None
    in_order: bool = False
    place: tuple[str, ...] = ()

    @property
    def unseen(self) -> str:
        """What held-out rows are called, as in "unseen patients" or "later rows"."""
        later = self.time is not None or self.in_order
        if self.unit is None:
            return "later rows" if later else "unseen areas" if self.place else "unseen rows"
        return f"{'later rows of ' if later else ''}unseen {_plural(self.unit)}"

    @property
    def left_out(self) -> dict[str, Reason]:
        """The columns that have these roles. New rows will have other values in them."""
        reasons = ((self.unit, Reason.UNIT), (self.time, Reason.TIME))
        return {name: reason for name, reason in reasons if name is not None}

    def groups(self, frame: pd.DataFrame) -> pd.Series | None:
        """Return each row's unit or block of space."""
        if self.unit is None and self.place:
            places = np.column_stack([kinds.as_numbers(frame[n], "number") for n in self.place])
            return pd.Series(blocks_of_space(places), frame.index)
        return None if self.unit is None else frame[self.unit]

    def times(self, frame: pd.DataFrame) -> pd.Series | None:
        """Return each row's time."""
        if self.time is None and self.in_order:
            return pd.Series(np.arange(len(frame)), frame.index)
        return None if self.time is None else frame[self.time]


def find_dependence(frame: pd.DataFrame, target: pd.Series | None) -> Dependence:
    """Look through all columns of a table, other than the `target`, for what ties its rows."""
    if len(frame) < _FEWEST_ROWS:
        return Dependence()
    some = slice(None, None, len(frame) // _MOST_ROWS + 1)
    columns = _Columns(frame.iloc[some], None if target is None else target.iloc[some])
    place = roles.likely_coords(frame) or ()
    codes_of = cache(lambda name: kinds.as_categories(frame[name])[0])
    for time in columns.times:
        for unit in columns.labels:
            if unit != time and _is_panel(codes_of(unit), codes_of(time)):
                by_unit, by_time = (columns.target_share(name) for name in (unit, time))
                timed = by_time >= _DEPENDS or by_time > max(by_unit, _SOMEWHAT_ALIKE)
                needless = timed and by_unit < _SOMEWHAT_ALIKE
                return Dependence(None if needless else unit, time if timed else None)
    if named := [name for name in columns.repeating if _UNIT.search(identifiers.words_of(name))]:
        return Dependence(unit=max(named, key=columns.target_share))
    if serial := [name for name in columns.times if columns.is_serial(name)]:
        return Dependence(time=serial[0])
    if place:
        return Dependence(place=tuple(place))
    if alike := [name for name in columns.repeating if columns.is_unit(name)]:
        return Dependence(unit=max(alike, key=columns.target_share))
    return Dependence(in_order=columns.is_in_time_order())


def blocks_of_space(places: Floats) -> Ints:
    """Halve the places again and again along their longer side. Those without one are a block."""
    known = ~np.isnan(places).any(axis=1)
    blocks = np.where(known, 0, -1)
    count = min(_MOST_BLOCKS, max(known.sum() // _ROWS_PER_BLOCK, 1))
    for level in range(int(np.log2(count))):
        for block in range(2**level):
            if len(rows := np.flatnonzero(blocks == block)):
                along = places[rows, np.ptp(places[rows], axis=0).argmax()]
                blocks[rows[along > np.median(along)]] += 2**level
    return blocks


def _plural(column: str) -> str:
    noun = _SUFFIX.sub("", identifiers.words_of(column))
    if len(noun) < 4 or not noun.replace(" ", "").isalpha():
        return f"values of {column}"
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + (
        "es" if noun.endswith(("ss", "ch", "sh", "x")) else "" if noun[-1] == "s" else "s"
    )


def _is_panel(units: Ints, times: Ints) -> bool:
    """Tell whether each unit has at most one row at each time, where chance would give it more."""
    known = (units >= 0) & (times >= 0)
    units, times, count = units[known], times[known], int(known.sum())
    n_units, n_times = (int(np.count_nonzero(np.bincount(own))) for own in (units, times))
    n_cells = n_units * n_times
    if not (2 * _FEWEST_UNITS <= count <= n_cells <= 5 * count) or times.max() < 1:
        return False
    return bool(pd.Series(units * (times.max() + 1) + times).duplicated().mean() < 0.01)


class _Columns:
    """A table's columns as candidates, and how alike the rows are that each one joins."""

    def __init__(self, frame: pd.DataFrame, target: pd.Series | None) -> None:
        self._frame, self._target_column = frame, target
        self.times: list[str] = []
        self.labels: dict[str, Ints] = {}
        for name, dtype in frame.dtypes.items():
            words = identifiers.words_of(name)
            if dtype.kind in "bcf" and not (_TIME.match(words) or _SUFFIX.search(words)):
                continue
            if kinds.holds_collections(column := frame[name]):
                continue
            kind = kinds.kind_of(column)
            if kind == "date" or (kind == "number" and _TIME.match(words)):
                self.times.append(name)
            elif (
                kind == "category"
                or identifiers.is_code(column)
                or _UNIT.search(words)
                or (column.dtype.kind in "iu" and _is_evenly_numbered(column))
            ):
                self.labels[name] = kinds.as_categories(column)[0]
        most = len(frame) / _ROWS_PER_UNIT
        self.labels = {n: own for n, own in self.labels.items() if 1 < own.max() + 1 <= most}
        self.repeating = [
            name
            for name, own in self.labels.items()
            if own.max() + 1 >= _FEWEST_UNITS and np.mean(own >= 0) >= _KNOWN_UNITS
        ]
        self.labels = {name: self.labels[name] for name in self.repeating}

    def _features(self, without: str = "") -> Floats:
        names, features = self._ranked
        return features[:, [name != without for name in names]]

    def _beyond_target(self, without: str = "") -> Floats:
        """Return what the target leaves of the features, since rows of a class are alike too."""
        features, target = self._features(without), self._target
        if self._target_column is None:
            return features
        return np.asarray(features - target @ np.linalg.lstsq(target, features)[0])

    @cached_property
    def _ranked(self) -> tuple[list[str], Floats]:
        """The numeric columns' names and ranks."""
        frame, taken = self._frame, {*self.times, *self.labels}
        names = [n for n, dtype in frame.dtypes.items() if dtype.kind in "iuf" and n not in taken]
        names = [n for n in names[:_MOST_COLUMNS] if not identifiers.counts_rows(frame[n])]
        features = np.empty((len(frame), len(names)), order="F")
        for index, name in enumerate(names):
            features[:, index] = _ranks(kinds.as_numbers(frame[name], "number"))
        varying = features.any(axis=0)
        return np.array(names, object)[varying].tolist(), features[:, varying]

    @cached_property
    def _target(self) -> Floats:
        """The target as ranks or as flags; without one, the features."""
        return self._ranked[1] if self._target_column is None else _as_matrix(self._target_column)

    def target_share(self, name: str) -> float:
        """Return the share of the target's variance that lies between a column's values."""
        codes = self.labels[name] if name in self.labels else self._time_codes(name)
        shares = _intraclass(self._target, codes)
        return float(shares.mean()) if len(shares) else 0.0

    def _time_codes(self, name: str) -> Ints:
        return kinds.as_categories(self._frame[name])[0]

    def is_unit(self, name: str) -> bool:
        """Tell whether rows with one value are alike in the target and in the typical feature."""
        in_target = self.target_share(name)
        if in_target < _SOMEWHAT_ALIKE or self._features(name).shape[1] == 0:
            return False
        alike = np.median(_intraclass(self._beyond_target(name), self.labels[name]))
        if kinds.kind_of(self._frame[name]) == "number" and self._is_graded(name):
            return False
        return bool(alike >= (_SOMEWHAT_ALIKE if in_target >= _CONSTANT else _ALIKE))

    def _is_graded(self, name: str) -> bool:
        """Tell whether rows with neighbouring numbers are alike, as they are for an age."""
        codes, features = self.labels[name] + 1, self._features(name)
        sums = group_sums(features, codes, codes.max() + 1, np.ones(len(codes)))
        means = sums[1:] / np.bincount(codes)[1:, None]
        return bool(np.median(_serial(means - means.mean(axis=0))) > _ALIKE)

    def is_serial(self, name: str) -> bool:
        """Tell whether the target and the typical feature each change slowly over this time."""
        codes = self._time_codes(name)
        if codes.max() + 1 < _FEWEST_UNITS:
            return False

        def likeness(centred: Floats) -> Floats:
            if codes.max() + 1 <= len(codes) / _ROWS_PER_UNIT:  # rows of one time have no order
                return _intraclass(centred, codes)
            return _serial(centred[np.argsort(codes, kind="stable")])

        if self._target.shape[1] == 0 or likeness(self._target).mean() < _SOMEWHAT_ALIKE:
            return False
        features = self._ranked[1]
        return bool(features.shape[1] > 0 and np.median(likeness(features)) >= _SERIAL)

    def is_in_time_order(self) -> bool:
        """Tell whether the rows as they stand are a series, and not merely sorted by a column."""
        if self._target_column is None:
            return False
        head = _as_matrix(self._target_column.iloc[:2000])
        if head.shape[1] == 0 or _serial(head).mean() < _SERIAL:
            return False
        features, target = self._ranked[1], self._target
        steps = np.diff(np.c_[features, target], axis=0)
        is_sorted = np.any((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0))
        if is_sorted or features.shape[1] == 0:
            return False
        return bool(np.median(_serial(self._beyond_target())) >= _PLAINLY_SERIAL)


def _is_evenly_numbered(column: pd.Series) -> bool:
    """Tell whether many whole numbers are about equally common, as the units of a study are."""
    first = column.to_numpy()[:5000] if kinds.is_plain(column.dtype) else column.head(5000).dropna()
    if len(first) == 0 or int(first.max()) - int(first.min()) + 1 < _FEWEST_NUMBERED:
        return False
    counts = np.unique(first, return_counts=True)[1]
    return bool(len(counts) >= _FEWEST_NUMBERED and counts.std(ddof=1) < 0.6 * counts.mean())


def _ranks(values: Floats) -> Floats:
    """Return centred ranks, with 0 for a gap."""
    ranks, known = np.zeros(len(values)), ~np.isnan(values)
    _, places, ties = np.unique(values[known], return_inverse=True, return_counts=True)
    ranks[known] = (np.cumsum(ties) - ties / 2 - len(places) / 2)[places]
    return ranks


def _as_matrix(target: pd.Series) -> Floats:
    """Return a quantity's centred ranks, or centred flags of the commonest classes."""
    if kinds.holds_collections(target):
        return np.zeros((len(target), 0))
    codes, values = kinds.as_categories(target)
    if kinds.kind_of(target) != "category" and len(values) > 3 * _MOST_CLASSES:
        return _ranks(np.where(codes < 0, np.nan, codes))[:, None]
    commonest = np.argsort(-np.bincount(codes + 1, minlength=len(values) + 1)[1:], kind="stable")
    flags = codes[:, None] == commonest[:_MOST_CLASSES]
    known = codes[:, None] >= 0
    return (flags - flags.sum(axis=0) / max(known.sum(), 1)) * known


def _intraclass(centred: Floats, codes: Ints) -> Floats:
    """Return each column's intraclass correlation: 1 less its variance within over its total."""
    known = codes >= 0
    centred, codes = centred[known], codes[known]
    sizes = np.bincount(codes)
    sizes, codes = sizes[sizes > 0], (np.cumsum(sizes > 0) - 1)[codes]
    sums = group_sums(centred, codes, len(sizes), np.ones(len(codes)))
    total = np.sum(centred**2, axis=0) + 1e-300
    within = total - np.sum(sums**2 / sizes[:, None], axis=0)
    return np.asarray(1 - within / max(len(codes) - len(sizes), 1) / (total / max(len(codes), 1)))


def _serial(centred: Floats) -> Floats:
    """Return each column's correlation with itself one row on."""
    products = np.sum(centred[1:] * centred[:-1], axis=0)
    return np.asarray(products / (np.sum(centred**2, axis=0) + 1e-300))
