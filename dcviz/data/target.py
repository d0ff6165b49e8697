"""The variable of interest: classes, or a quantity with bins that stand in for them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from dcviz.core.outcomes.base import Outcome
from dcviz.core.outcomes.classes import Classes
from dcviz.core.types import Floats, Ints, Labels
from dcviz.data import bins as binning
from dcviz.data.composite import Composite, columns_of
from dcviz.data.quantities import RESPONSES, Response
from dcviz.data.quantity_values import finite
from dcviz.data.schema import identifiers, kinds
from dcviz.data.schema.missing import Codes, Missing, blanked, codes_of

MOST_CLASSES = 1000
OUTCOMES = ("auto", "classes", *RESPONSES)
Bins = int | Sequence[float] | Literal["auto"] | None
OutcomeName = Literal["auto", "classes", "amounts", "counts", "survival"]

# Fewer whole numbers than this may be a rating, and the largest count is one of at most so many.
_FEWEST_COUNTS, _RAREST_COUNT = 6, 0.005


@dataclass(frozen=True)
class Target:
    """Maps values of the target to class numbers, and those of a quantity to its statistics.

    Attributes
    ----------
    classes
        The categories, or the names of the bins.
    edges
        For bins of one number, the value at which each begins; the first is -inf.
    missing_codes
        The numbers that stand for no label.
    is_scale
        Whether categories are in an order that means something.
    response
        For amounts, counts and survival, how they are read.
    """

    name: str
    kind: kinds.Kind
    classes: np.ndarray
    edges: Floats | None = None
    missing_codes: Codes = ()
    is_scale: bool = False
    response: Response | None = None

    @property
    def outcome(self) -> str:
        """One of "classes", "amounts", "counts" or "survival"."""
        return "classes" if self.response is None else self.response.outcome

    @property
    def model(self) -> Outcome:
        """The model of the target within a cluster."""
        return Classes() if self.response is None else self.response.model

    @property
    def ordered(self) -> bool:
        """Whether the classes, or bins, run from low to high."""
        return self.is_scale or self.edges is not None or self.outcome in ("counts", "survival")

    @classmethod
    def fit(
        cls, y: Any, bins: Bins = "auto", missing: Missing = "auto", outcome: str = "auto"
    ) -> Self:
        """Find out what a checked target is. The parameters are those of the estimators."""
        if isinstance(y, Composite):
            if outcome not in ("auto", y.outcome):
                raise ValueError(f"The target is {y.outcome}, so outcome cannot be {outcome!r}.")
            outcome = y.outcome
        else:
            y = y.rename("y" if y.name is None else str(y.name))
            if outcome == "survival":
                raise ValueError("Survival needs an event too: pass dcviz.Survival(time, event).")
        is_binned = not (isinstance(bins, str) and bins == "auto")
        if outcome in ("auto", "classes"):
            target = cls._of_classes(y, bins, missing)
            outcome = (
                target._natural_outcome(y) if outcome == "auto" and not is_binned else "classes"
            )
            if outcome == "classes":
                return target
        elif is_binned:
            raise ValueError(f"A target of {outcome} takes no bins, which would make it classes.")
        response, names = RESPONSES[outcome].fit(columns_of(y), missing)
        return cls(response.name, response.kinds[0], names, response.edges, response=response)

    def _natural_outcome(self, column: pd.Series) -> str:
        """Tell what a column is, whose classes or automatic bins these are."""
        if self.kind != "number":
            return "classes" if self.edges is None else "amounts"
        numbers = blanked(finite(column, self.kind), self.missing_codes)
        if _are_counts(numbers[~np.isnan(numbers)]):
            return "counts"
        return "classes" if self.edges is None else "amounts"

    @classmethod
    def _of_classes(cls, column: pd.Series, bins: Bins, missing: Missing) -> Self:
        name = str(column.name)
        if several := kinds.holds_collections(column):
            column, bins = exploded(column)[1].astype("category"), None
        kind = kinds.kind_of(column)
        kinds.refuse_numbers_as_text(column)
        codes: Codes = ()
        if kind == "number" and (codes := codes_of(finite(column, kind), name, missing)):
            labelled = column[~np.isnan(blanked(finite(column, kind), codes))]
            # Codes that were given for all columns may be this one's very classes.
            column, codes = (labelled, codes) if labelled.nunique() > 1 else (column, ())
        if not column.notna().any():
            raise ValueError(f"The target {name!r} has no values: every row's label is missing.")
        is_cut = kind != "category" and not isinstance(bins, str | None)
        if not (several or is_cut) and _names_rows(column):
            way_out = (
                "" if kind == "category" else " If it is a quantity, set outcome to 'amounts'."
            )
            raise ValueError(
                f"The target {name!r} looks like an identifier: almost every row has a value of "
                f"its own. Choose a column whose values repeat.{way_out}"
            )
        if kind != "category":
            numbers = finite(column, kind)
            numbers = numbers[~np.isnan(numbers)]
            if isinstance(bins, str):
                bins = binning.usual_count(len(numbers)) if _is_quantity(numbers) else None
            if isinstance(bins, Integral):
                edges = binning.quantile_edges(numbers, int(bins))
                return cls(name, kind, binning.bin_names(edges, kind, numbers), edges, codes)
            if bins is not None:
                edges = binning.given_edges(numbers, list(bins))  # type: ignore[arg-type]
                return cls(name, kind, binning.bin_names(edges, kind), edges, codes)
        values = kinds.as_categories(column)[1]
        if len(values) > MOST_CLASSES:
            raise ValueError(
                f"The target {name!r} has {len(values):,} classes, and the limit is "
                f"{MOST_CLASSES:,}. Merge the rare ones, or check that it is not an identifier."
            )
        classes = values.infer_objects().to_numpy()
        if classes.dtype.kind not in "biuf":
            classes = np.array(list(dict.fromkeys(map(kinds.key, values))), dtype=object)
        is_scale = bool(getattr(column.dtype, "ordered", False))
        if not is_scale and classes.dtype == object:
            order = binning.natural_order(classes.tolist())
            classes, is_scale = (classes, False) if order is None else (classes[order], True)
        return cls(name, kind, classes, missing_codes=codes, is_scale=is_scale)

    def read(self, y: Any) -> tuple[Labels, Floats | None]:
        """Return the `labels` of a checked target, and a quantity's values in its own units."""
        if self.response is None:
            return self.labels(y), None
        values = self.response.values(columns_of(y))
        return self.response.labels(values), values

    def codes(self, column: Any) -> Ints:
        """Return each row's class; -1 where the label is missing or unknown.

        A row with several gets the one with its largest share.
        """
        if (
            self.response is not None
            or isinstance(column, Composite)
            or kinds.holds_collections(column)
        ):
            return main_classes(self.labels(column))
        column = column.rename(self.name)
        if self.edges is None:
            return kinds.codes_among(column, map(kinds.key, self.classes))
        return binning.binned(blanked(finite(column, self.kind), self.missing_codes), self.edges)

    def labels(self, column: Any) -> Labels:
        """Return `codes`, or if rows have several labels each row's shares of the known ones."""
        if self.response is not None:
            return self.read(column)[0]
        if isinstance(column, Composite):
            raise ValueError(f"The model's target is classes, but y is {column.outcome}.")
        if not kinds.holds_collections(column):
            return self.codes(column)
        rows, names, amounts = exploded(column)
        codes = self.codes(names)
        rows, codes, amounts = rows[codes >= 0], codes[codes >= 0], amounts[codes >= 0]
        shares = amounts / np.bincount(rows, amounts)[rows]
        return sparse.csr_array((shares, (rows, codes)), (len(column), len(self.classes)))

    def including(self, column: pd.Series) -> Self:
        """Add the categories of `column` that are new."""
        if self.edges is not None or self.response is not None:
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
        attrs: dict[str, Any] = {"target": self.name, "target_kind": self.kind}
        attrs |= {"outcome": self.outcome, "target_is_scale": int(self.is_scale)}
        if self.response is not None:
            attrs["target_response"] = self.response.to_json()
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
        response = None
        if "target_response" in attrs:
            response = RESPONSES[attrs["outcome"]].from_json(attrs["target_response"])
        return cls(
            name=attrs["target"],
            kind=attrs["target_kind"],
            classes=state["category"].values,
            edges=edges,
            missing_codes=codes,
            is_scale=bool(attrs.get("target_is_scale")),
            response=response,
        )


def check_bins(bins: Any) -> None:
    """Refuse anything but "auto", None, a number of bins, or their edges."""
    if isinstance(bins, str | Real | None):
        is_count = isinstance(bins, Integral) and 2 <= int(bins) <= MOST_CLASSES
        is_valid = is_count or bins in ("auto", None)
    else:
        edges = np.asarray(bins)
        is_valid = edges.ndim == 1 and edges.dtype.kind in "iuf" and 0 < len(edges) < MOST_CLASSES
        is_valid = is_valid and bool(np.all(edges[1:] > edges[:-1]))
    if not is_valid:
        raise ValueError(
            f"bins must be a whole number from 2 to {MOST_CLASSES:,}, rising edges, 'auto' or "
            f"None, not {bins!r}."
        )


def main_classes(labels: Labels) -> Ints:
    """Return each row's class, or of several the one with its largest share."""
    if isinstance(labels, np.ndarray):
        return labels
    # SciPy's `argmax` loops over the rows in Python.
    counts = np.diff(labels.indptr)
    order = np.lexsort((labels.indices, -labels.data, np.repeat(np.arange(len(counts)), counts)))
    classes = np.full(len(counts), -1)
    classes[counts > 0] = labels.indices[order[labels.indptr[:-1][counts > 0]]]
    return classes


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


def _is_quantity(numbers: Floats) -> bool:
    """Tell measurements from class codes, which are few, or else run 0, 1, 2... or 1, 2, 3..."""
    values, counts = np.unique(numbers, return_counts=True)
    if not np.all(values == np.round(values)):
        return len(values) > min(12, max(len(numbers) / 2, 2))
    numbered = values[0] in (0, 1) and np.ptp(values) < 1.1 * len(values) <= 1.1 * MOST_CLASSES
    # Neighbouring scores or ages are about equally common, which neighbouring codes are not.
    excess = pd.Series(counts).rank().to_numpy() - (len(counts) + 1) / 2
    smooth = excess[1:] @ excess[:-1] > 0.55 * excess @ excess and np.any(np.diff(counts) > 0)
    return bool(len(values) > 12 and (smooth or (len(values) > 30 and not numbered)))


def _are_counts(numbers: Floats) -> bool:
    """Tell whether whole numbers start at 0, are mostly small, and thin out into a tail."""
    values, counts = np.unique(numbers, return_counts=True)
    if values[0] != 0 or len(values) < _FEWEST_COUNTS or np.any(values != np.round(values)):
        return False
    # Amounts that are often 0, such as spending, skip the small numbers.
    if values[_FEWEST_COUNTS - 1] > 2 * _FEWEST_COUNTS:
        return False
    # Neighbouring counts are about equally common, which neighbouring class codes are not.
    roots = np.sqrt(counts[1:])
    is_smooth = np.abs(np.diff(roots)).sum() <= 2 * roots.max() + len(roots)
    thins_out = counts[-1] <= max(_RAREST_COUNT * len(numbers), 2)
    return bool(is_smooth and thins_out and np.median(numbers) < values[-1] / 2.5)
