"""An order of rows, classes and groups that follows from their content alone.

A search draws rows and folds by position. Handed the rows in this order, it gives the same result
however the table is sorted, whatever its classes are called, and in whatever units it is measured.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from dcviz.core.types import Floats, Ints, Labels
from dcviz.data.schema import kinds
from dcviz.data.schema.missing import Missing, blanked, codes_of


@dataclass(frozen=True)
class Order:
    """The positions of the `rows` in their order, and each class's number in it (`ranks`)."""

    rows: Ints
    ranks: Ints

    def of_targets(self, targets: Labels) -> Labels:
        """Return classes or shares of them in this order, under their ranks."""
        if sparse.issparse(targets):
            return targets[self.rows][:, np.argsort(self.ranks)]
        return np.append(self.ranks, -1)[targets[self.rows]]

    def of_groups(self, groups: Ints | None) -> Ints | None:
        """Return groups in this order, numbered as they come."""
        return None if groups is None else pd.factorize(groups[self.rows])[0]

    def of_values(self, values: Any) -> Any:
        """Return anything else by row in this order."""
        return None if values is None else values[self.rows]

    def undo(self, values: np.ndarray) -> np.ndarray:
        """Put values that are in this order back in the table's."""
        restored = np.empty_like(values)
        restored[self.rows] = values
        return restored


def keys_of_columns(frame: pd.DataFrame, uses: dict[str, kinds.Kind], missing: Missing) -> Floats:
    """Return a number for each row, which only rows of equal content share."""

    def values(name: str, use: kinds.Kind) -> Floats:
        column = frame[name]
        if use == "category":
            codes, levels = kinds.as_categories(column)
            ranks = np.argsort(np.argsort([kinds.key(level) for level in levels]))
            return np.append(ranks, np.nan)[codes]
        numbers = kinds.as_numbers(column, use)
        return blanked(numbers, codes_of(numbers, name, missing)) if use == "number" else numbers

    return _projected((values(name, use) for name, use in uses.items()), len(frame))


def keys_of_points(points: Any) -> Floats:
    """Do `keys_of_columns` for a dense or sparse matrix."""
    if sparse.issparse(points):
        return np.asarray(points @ np.random.default_rng(0).uniform(1, 2, points.shape[1]))
    return _projected(points.T, len(points))


def _projected(columns: Iterable[Floats], n_rows: int) -> Floats:
    """Add up the columns, each scaled to its range, with random weights."""
    rng, keys = np.random.default_rng(0), np.zeros(n_rows)
    for values in columns:
        values = values / 2  # no range can overflow
        low, high, weight = values.min(), values.max(), rng.uniform(1, 2)
        if has_gaps := not (np.isfinite(low) and np.isfinite(high)):
            values[~np.isfinite(values)] = np.nan
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        scaled = (values - low) / (high - low) if high > low else 0 * values
        keys += weight * (np.where(np.isnan(scaled), -1, scaled) if has_gaps else scaled)
    return keys


def canonical_order(
    keys: Floats,
    classes: Ints,
    n_classes: int,
    weights: Floats,
    groups: Ints | None = None,
    time: Floats | None = None,
    values: Floats | None = None,
) -> Order:
    """Sort rows by their keys, and equal ones by the rest; then shuffle them in a fixed way."""
    distinct, places = np.unique(keys, return_inverse=True)

    def ranked(labels: Ints, count: int) -> Ints:
        """Rank sets of rows by their size, and equal ones by which rows they hold."""
        sums = [np.bincount(labels + 1, own, count + 1)[1:] for own in (places, places**2, None)]
        return np.argsort(np.lexsort(sums))

    ranks = ranked(classes, n_classes)
    if len(distinct) == len(keys):
        rows = np.argsort(places)
    else:
        ties = [np.append(ranks, -1)[classes], weights] + ([] if time is None else [time])
        ties += [] if values is None else list(values.T)
        ties += [] if groups is None else [ranked(groups, int(groups.max()) + 1)[groups]]
        rows = np.lexsort([*ties[::-1], places])
    return Order(np.random.default_rng(0).permutation(rows), ranks)
