"""The variable of interest as classes: its own categories, or quantile bins of a quantity."""

import json
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from dcviz.core.types import Floats, Ints, Labels
from dcviz.data.schema import identifiers, kinds
from dcviz.data.schema.missing import Codes, Missing, blanked, codes_of

MOST_CLASSES = 1000
Bins = int | Literal["auto"] | None


@dataclass(frozen=True)
class Target:
    """Maps values of the target to class numbers.

    Attributes
    ----------
    classes
        The categories, or the names of the bins.
    edges
        For a binned target, the value at which each bin begins; the first is -inf.
    missing_codes
        The numbers that stand for no label.
    """

    name: str
    kind: kinds.Kind
    classes: np.ndarray
    edges: Floats | None = None
    missing_codes: Codes = ()

    @classmethod
    def fit(cls, column: pd.Series, bins: Bins = "auto", missing: Missing = "auto") -> Self:
        """Find the classes. `bins` is a number of quantile bins, None for none, or "auto"."""
        name = "y" if column.name is None else str(column.name)
        column = column.rename(name)
        if several := kinds.holds_collections(column):
            column, bins = exploded(column)[1].astype("category"), None
        kind = kinds.kind_of(column)
        kinds.refuse_numbers_as_text(column)
        codes: Codes = ()
        if kind == "number" and (codes := codes_of(_finite(column, kind), name, missing)):
            labelled = column[~np.isnan(blanked(_finite(column, kind), codes))]
            # Codes that were given for all columns may be this one's very classes.
            column, codes = (labelled, codes) if labelled.nunique() > 1 else (column, ())
        if not column.notna().any():
            raise ValueError(f"The target {name!r} has no values: every row's label is missing.")
        if not several and (kind == "category" or bins in ("auto", None)) and _names_rows(column):
            way_out = "" if kind == "category" else " If it is a quantity, set bins to a number."
            raise ValueError(
                f"The target {name!r} looks like an identifier: almost every row has a value of "
                f"its own. Choose a column whose values repeat.{way_out}"
            )
        if kind != "category":
            numbers = _finite(column, kind)
            numbers = numbers[~np.isnan(numbers)]
            if bins == "auto":
                count = int(np.clip(np.sqrt(len(numbers)) / 4, 2, 8))
                bins = count if _is_quantity(numbers) else None
            if bins is not None:
                edges = _quantile_edges(numbers, bins)
                return cls(name, kind, _bin_names(edges, numbers, kind), edges, codes)
        values = kinds.as_categories(column)[1]
        if len(values) > MOST_CLASSES:
            raise ValueError(
                f"The target {name!r} has {len(values):,} classes, and the limit is "
                f"{MOST_CLASSES:,}. Merge the rare ones, or check that it is not an identifier."
            )
        classes = values.infer_objects().to_numpy()
        if classes.dtype.kind not in "biuf":
            classes = np.array(list(dict.fromkeys(map(kinds.key, values))), dtype=object)
        return cls(name, kind, classes, missing_codes=codes)

    def codes(self, column: pd.Series) -> Ints:
        """Return each row's class; -1 where the label is missing or unknown.

        A row with several gets the one with its largest share.
        """
        column = column.rename(self.name)
        if kinds.holds_collections(column):
            return main_classes(self.labels(column))
        if self.edges is None:
            return kinds.codes_among(column, map(kinds.key, self.classes))
        numbers = blanked(_finite(column, self.kind), self.missing_codes)
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.edges, numbers, "right") - 1)

    def labels(self, column: pd.Series) -> Labels:
        """Return `codes`, or if rows have several labels each row's shares of the known ones."""
        if not kinds.holds_collections(column):
            return self.codes(column)
        rows, names, amounts = exploded(column)
        codes = self.codes(names)
        rows, codes, amounts = rows[codes >= 0], codes[codes >= 0], amounts[codes >= 0]
        shares = amounts / np.bincount(rows, amounts)[rows]
        return sparse.csr_array((shares, (rows, codes)), (len(column), len(self.classes)))

    def including(self, column: pd.Series) -> Self:
        """Add the categories of `column` that are new."""
        if self.edges is not None:
            return self
        names = exploded(column)[1] if kinds.holds_collections(column) else column
        new = kinds.as_categories(names[self.codes(names) < 0])[1]
        new = new[~new.isin(self.missing_codes)]
        if len(self.classes) + len(new) > MOST_CLASSES:
            raise ValueError(f"The target {self.name!r} has over {MOST_CLASSES:,} classes.")
        alike = self.classes.dtype.kind in "biuf" and new.dtype.kind in "biuf"
        every = (
            np.r_[self.classes, new]
            if alike
            else np.array([*map(kinds.key, [*self.classes, *new])], object)
        )
        return replace(self, classes=every) if len(new) else self

    def to_dataset(self) -> xr.Dataset:
        """Return the state, along the dimension ``category``."""
        edges = {} if self.edges is None else {"bin_start": ("category", self.edges)}
        attrs = {"target": self.name, "target_kind": self.kind}
        if self.missing_codes:
            attrs["target_missing_codes"] = json.dumps(self.missing_codes)
        return xr.Dataset(edges, {"category": self.classes}, attrs)

    @classmethod
    def stored_in(cls, state: xr.Dataset) -> Self | None:
        """Invert `to_dataset`; None for a model that was fitted without a target."""
        if "target" not in state.attrs:
            return None
        edges = state["bin_start"].values if "bin_start" in state else None
        attrs = state.attrs
        codes = tuple(json.loads(attrs.get("target_missing_codes", "[]")))
        return cls(attrs["target"], attrs["target_kind"], state["category"].values, edges, codes)


def main_classes(labels: Labels) -> Ints:
    """Return each row's class, or of several the one with its largest share."""
    if isinstance(labels, np.ndarray):
        return labels
    return np.where(np.diff(labels.indptr) > 0, np.ravel(labels.argmax(axis=1)), -1)


def exploded(column: pd.Series) -> tuple[Ints, pd.Series, Floats]:
    """Return the row, the label and the amount of each label of each row."""
    entries = [
        (row, label, cell[label] if isinstance(cell, dict) else 1)
        for row, cell in enumerate(column.tolist())
        for label in (cell if isinstance(cell, kinds.COLLECTIONS) else [cell])
    ]
    rows, labels, amounts = zip(*entries, strict=True) if entries else ((), (), ())
    shares = np.array(amounts, float)
    if not np.all(np.isfinite(shares) & (shares >= 0)):
        raise ValueError("y has a negative or infinite share of a class.")
    names = pd.Series(labels, name=column.name, dtype=object).infer_objects()
    return np.array(rows, np.intp)[shares > 0], names[shares > 0], shares[shares > 0]


def _names_rows(column: pd.Series) -> bool:
    return identifiers.is_identifier(column) or identifiers.counts_rows(column)


def _finite(column: pd.Series, kind: kinds.Kind) -> Floats:
    numbers = kinds.as_numbers(column, kind)
    if np.isinf(numbers).any():
        raise ValueError(f"The target {column.name!r} has infinite values. Replace them with NaN.")
    return numbers


def _is_quantity(numbers: Floats) -> bool:
    """Tell measurements from class codes, which are few, or else run 0, 1, 2... or 1, 2, 3..."""
    values, counts = np.unique(numbers, return_counts=True)
    if not np.all(values == np.round(values)):
        return len(values) > min(12, max(len(numbers) / 2, 2))
    numbered = values[0] in (0, 1) and np.ptp(values) < 1.1 * len(values) <= 1.1 * MOST_CLASSES
    # Neighbouring scores or ages are about equally common, which neighbouring codes are not.
    excess = counts - counts.mean()
    smooth = excess[1:] @ excess[:-1] > 0.6 * excess @ excess and np.any(np.diff(counts) > 0)
    return len(values) > 30 and bool(smooth or not numbered)


def _quantile_edges(numbers: Floats, n_bins: int) -> Floats:
    """Cut at quantiles. A value too common for one bin gets its own, and the rest share evenly."""
    ordered = np.sort(numbers)
    edges, start = [-np.inf], 0
    for remaining in range(n_bins, 1, -1):
        cut = ordered[start + (len(ordered) - start) // remaining]
        side: Literal["left", "right"] = "right" if cut == ordered[start] else "left"
        start = int(np.searchsorted(ordered, cut, side))
        if start == len(ordered):
            break
        edges.append(ordered[start])
    return np.array(edges)


def _bin_names(edges: Floats, numbers: Floats, kind: kinds.Kind) -> np.ndarray:
    """Name each bin by the values that it holds. The outer two are open, for new rows."""
    if len(edges) == 1:
        return np.array(["all"], dtype=object)
    values = np.unique(numbers)
    highest = values[np.searchsorted(values, edges[2:]) - 1]
    for digits in range(3, 18):
        lows, highs = ([kinds.spell(x, kind, digits) for x in end] for end in (edges[1:], highest))
        if len(set(lows)) == len(lows):
            break
    middle = [a if a == b else f"{a} to {b}" for a, b in zip(lows, highs, strict=False)]
    return np.array([f"under {lows[0]}", *middle, f"{lows[-1]} or more"], dtype=object)
