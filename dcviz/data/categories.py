"""Categories as features: a 0/1 flag for each common one, and target rates for the many others.

A flag for a rare category would be fitted to its few rows, and could then decide where any such
row goes. Flags for hundreds would take far more memory than the table. So where the categories
without a flag tell something of the target, each category stands for its rate of a class, shrunk
toward the overall rate by empirical Bayes. This is target encoding (Micci-Barreca 2001).
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from dcviz.core.outcomes.quantity import Quantity
from dcviz.core.stats.scores import contingency, mean_and_error, prior_strength
from dcviz.core.stats.splits import assign_folds
from dcviz.core.types import Floats, Ints, Labels
from dcviz.data.schema import kinds
from dcviz.data.target import main_classes

# A category is common with this many rows, or in a small table with this share of them.
_COMMON_ROWS, _COMMON_SHARE = 30, 0.05
# With a target, flags for more categories than this overfit, and rates do better.
_MOST_FLAGS = 15
MOST_FEATURES = 50
_N_FOLDS = 5
# The key of a row that has no category. `kinds.as_categories` reads blank text as such.
_GAP = ""


@dataclass(frozen=True)
class Labelling:
    """Each row's class or shares of several, with its weight and its group.

    A `quantity` also has each row's `statistics`.
    """

    targets: Labels
    class_names: np.ndarray
    weights: Floats
    groups: Ints | None
    quantity: Quantity | None = None
    statistics: Any = None

    @cached_property
    def classes(self) -> Ints:
        """Each row's main class; -1 where there is no label."""
        return main_classes(self.targets)

    @cached_property
    def folds(self) -> Ints:
        """Each row's fold for cross-fitting."""
        return assign_folds(self.classes, _N_FOLDS, np.random.default_rng(0), self.groups)


@dataclass(frozen=True)
class Rate:
    """The rate of one class in each category, and that for a category not seen in training."""

    class_name: str
    by_category: dict[str, float]
    overall: float

    def of(self, column: pd.Series) -> Floats:
        """Return each row's rate."""
        codes = kinds.codes_among(column, self.by_category, gap=_GAP)
        return np.array([*self.by_category.values(), self.overall])[codes]


@dataclass(frozen=True)
class Plan:
    """How one column is encoded.

    Attributes
    ----------
    out_of_fold : (rows, rates)
        Each training row's rates as the other folds estimate them. A row's own class is part of
        its category's rate, so a search on the rates themselves would overrate the column.
    """

    n_levels: int
    n_missing: int
    flags: list[str]
    rates: list[Rate] = field(default_factory=list)
    out_of_fold: Floats | None = None


def is_common(count: Any, n_rows: int) -> Any:
    """Tell whether so many rows are enough to learn where a category belongs."""
    return count >= min(_COMMON_ROWS, _COMMON_SHARE * n_rows)


def plan(column: pd.Series, labelling: Labelling | None, most_features: int) -> Plan:
    """Choose at most so many flags and rates for a column."""
    codes, values = kinds.as_categories(column)
    merged, names = pd.factorize(np.array([*map(kinds.key, values), _GAP], object))
    codes, n_levels = merged[codes], len(names) - 1
    counts = np.bincount(codes, minlength=len(names))
    shares = counts[:-1] / len(codes)
    ranked = np.argsort(-shares, kind="stable")
    common = ranked[is_common(counts[ranked], len(codes))]
    if labelling is None:  # nothing tells which matter, and none can be fitted to a target
        flagged = ranked[: min(len(common) or n_levels, most_features)]
    else:
        flagged = common[: min(_MOST_FLAGS, most_features)]
        if most_features < _MOST_FLAGS < n_levels:  # flags for a few of so many would be arbitrary
            flagged = flagged[shares[flagged] >= _COMMON_SHARE]
    rates: list[Rate] = []
    out_of_fold = None
    if labelling is not None and len(flagged) < n_levels:
        estimates = _RateEstimates(codes, len(names), labelling)
        if estimates.tell_of(~np.isin(codes, [*flagged, n_levels])):
            classes = estimates.telling_classes()[:most_features]
            rates = [estimates.rate(number, names.tolist()) for number in classes]
            out_of_fold = estimates.by_fold[labelling.folds, codes][:, classes]
            if n_levels > _MOST_FLAGS:
                flagged = flagged[shares[flagged] >= _COMMON_SHARE]
            flagged = flagged[: most_features - len(rates)]
    return Plan(n_levels, int(counts[-1]), names[np.sort(flagged)].tolist(), rates, out_of_fold)


def fair_width(widths: list[int], total: int) -> int:
    """Return the most features that a column may have, for all columns to have `total` at most."""
    caps = np.arange(1, MOST_FEATURES + 1)
    fitting = np.minimum(np.array(widths)[:, None], caps).sum(axis=0) <= total
    return int(caps[fitting].max(initial=1))


class _RateEstimates:
    """Shrunk class rates by category: from all rows, and for each fold from the other folds."""

    def __init__(self, codes: Ints, n_categories: int, labelling: Labelling) -> None:
        self._codes, self._labelling = codes, labelling
        n_classes = len(labelling.class_names)
        cells = labelling.folds * n_categories + codes
        shape = _N_FOLDS * n_categories, n_classes
        tables = contingency(cells, labelling.targets, shape, labelling.weights)
        tables = tables.reshape(_N_FOLDS, n_categories, n_classes)
        self._table = tables.sum(axis=0)
        self._overall = self._table.sum(axis=0) / self._table.sum()
        self._strength = prior_strength(self._table)
        self._rates = self._shrunk(self._table)
        self.by_fold = self._shrunk(np.maximum(self._table - tables, 0)).astype(np.float32)

    def _shrunk(self, table: Floats) -> Floats:
        sizes = table.sum(axis=-1, keepdims=True)
        return (table + self._strength * self._overall) / (sizes + self._strength)

    def tell_of(self, rows: np.ndarray) -> bool:
        """Tell whether these rows' categories predict their classes from other folds' rows."""
        labelling = self._labelling
        rows = rows & (labelling.classes >= 0) & (labelling.weights > 0)
        classes = labelling.classes[rows]
        predicted = self.by_fold[labelling.folds[rows], self._codes[rows], classes]
        groups = None if labelling.groups is None else labelling.groups[rows]
        gains = np.log2(predicted / self._overall[classes])
        gain, standard_error = mean_and_error(gains, labelling.weights[rows], groups)
        return gain > standard_error

    def telling_classes(self) -> Ints:
        """List the classes whose rates differ most between categories first; of two, the rarer."""
        present = np.flatnonzero(self._overall)
        if len(present) == 2:
            return present[[self._overall[present].argmin()]]
        deviations = (self._rates - self._overall)[:, present] ** 2 / self._overall[present]
        return present[np.argsort(-self._table.sum(axis=1) @ deviations, kind="stable")]

    def rate(self, class_number: int, names: list[str]) -> Rate:
        """Return one class's rates."""
        by_category = dict(zip(names, self._rates[:, class_number].tolist(), strict=True))
        class_name = str(self._labelling.class_names[class_number])
        return Rate(class_name, by_category, float(self._overall[class_number]))
