"""Columns that give the target away: recodings of it, and features that all but determine it."""

import numpy as np
import pandas as pd

from dcviz.core.types import Ints
from dcviz.data.schema import kinds

_MOST_ROWS = 3000
# A recoding may disagree with the target this often, relative to an unrelated column: typing slips.
_SLIPS = 0.01
# The same share for a feature that is pointed out, but kept.
_NEARLY = 0.05
# With fewer disagreements than this to be expected by chance, agreement shows nothing.
_TELLING = 10
# A numeric target with more values than this is a quantity, whose recodings keep its order.
_MOST_CODES = 30
# A total keeps this rank correlation with its time, even where the monthly amounts differ fivefold.
_ACCUMULATING = 0.7


def recodings(table: pd.DataFrame, target: pd.Series) -> list[str]:
    """List the columns that follow from the target alone.

    Such a column is the target under other names, a coarser grouping of it, a flag for one class,
    or for a quantity any rising or falling function of it. A feature from which the target
    follows is no recoding, however strong.
    """
    if kinds.holds_collections(target):
        return []
    rows = np.flatnonzero(target.notna())
    rows = rows[:: len(rows) // (20 * _MOST_ROWS) + 1]
    codes, values = kinds.as_categories(target.iloc[rows])
    is_quantity = kinds.kind_of(target) != "category" and len(values) > _MOST_CODES

    order = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
    rows_in_order, is_tie = rows[order], np.diff(codes[order]) == 0

    def slips_too_often(values: np.ndarray) -> bool:
        """Compare neighbours in the target's order, of which one slip can spoil two pairs."""
        pairs = ~is_tie if is_quantity else is_tie
        rises, falls = (
            np.count_nonzero(compare(values[1:], values[:-1]) & pairs)
            for compare in (np.greater, np.less)
        )
        return bool((min(rises, falls) if is_quantity else rises + falls) > 2 * _SLIPS * len(rows))

    def follows(column: pd.Series) -> bool:
        if kinds.is_plain(column.dtype) and slips_too_often(column.to_numpy()[rows_in_order]):
            return False
        own = kinds.as_categories(column if len(rows) == len(column) else column.iloc[rows])[0]
        known = (own >= 0) & (codes >= 0)
        if known.sum() < len(rows) / 2:
            return False
        if is_quantity:
            return _keeps_order(own[known], codes[known], kinds.kind_of(column) == "category")
        return _is_constant_within(own[known], codes[known])

    return [name for name, column in table.items() if follows(column)]


def accumulating(table: pd.DataFrame, time: pd.Series, event: pd.Series) -> list[str]:
    """List the numbers that add up while a row is followed, such as the total paid so far.

    They tell its time by being measured at the end of it. A risk may shorten the times that end
    in the event, but only these also rise with the times that are merely cut off.
    """
    rows = slice(None, None, len(table) // _MOST_ROWS + 1)
    names = [name for name in table if kinds.kind_of(table[name]) == "number"]
    if not names or kinds.kind_of(time) != "number":
        return []
    numbers = pd.DataFrame({n: kinds.as_numbers(table[n].iloc[rows], "number") for n in names})
    times = pd.Series(kinds.as_numbers(time.iloc[rows], "number"))
    correlations = []
    for _, own in times.groupby(kinds.as_categories(event.iloc[rows])[0]):
        if own.nunique() >= _TELLING:
            ranks = numbers.loc[own.index].rank()
            varying = ranks.loc[:, ranks.nunique() > 2]
            correlations.append(varying.corrwith(own.rank()).reindex(names))
    if len(correlations) < 2:
        return []
    return [name for name in names if all(own[name] >= _ACCUMULATING for own in correlations)]


def _is_constant_within(values: Ints, classes: Ints) -> bool:
    """Tell whether each class has one value, where the table as a whole has several."""
    n_values = int(values.max()) + 1
    cells, counts = np.unique(classes * n_values + values, return_counts=True)
    commonest = np.zeros(classes.max() + 1, int)
    np.maximum.at(commonest, cells // n_values, counts)
    by_chance = len(values) - np.bincount(values).max() - np.count_nonzero(commonest)
    return bool(by_chance >= _TELLING and len(values) - commonest.sum() <= _SLIPS * by_chance)


def _keeps_order(values: Ints, amounts: Ints, named: bool) -> bool:
    """Tell whether the values only rise or only fall with the amounts; names, never come back."""
    if len(values) - np.bincount(values).max() < _TELLING:
        return False
    for sign in (1, -1):
        # Ties in the amounts are put against the order, since a function would not part them.
        steps = sign * np.diff(values[np.lexsort((-sign * values, amounts))])
        changes = np.count_nonzero(steps)
        wrong = changes - (len(np.unique(values)) - 1) if named else np.count_nonzero(steps < 0)
        if wrong <= _SLIPS * changes:
            return True
    return False


def giveaways(table: pd.DataFrame, classes: Ints) -> list[str]:
    """List the columns from which alone the class follows, or nearly.

    Rows are sorted by the column, and the class must seldom change between neighbours.
    """
    rows = np.random.default_rng(0).permutation(np.flatnonzero(classes >= 0))[:_MOST_ROWS]
    some, classes = table.iloc[rows], classes[rows]
    shares = np.bincount(classes) / max(len(rows), 1)

    def gives_away(column: pd.Series) -> bool:
        values = kinds.as_categories(column)[0]
        order = np.argsort(values.astype(np.int16), kind="stable")  # short ones sort faster
        changes, unavoidable = np.diff(classes[order]) != 0, int(np.count_nonzero(shares)) - 1
        if kinds.kind_of(column) == "category":  # only rows of one category are neighbours
            changes, unavoidable = changes[np.diff(values[order]) == 0], 0
        by_chance = len(changes) * (1 - shares @ shares)
        surplus = changes.sum() - unavoidable
        return len(changes) > len(rows) / 2 and surplus < _NEARLY * (by_chance - _TELLING)

    return [name for name, column in some.items() if gives_away(column)]
