"""Cutting a number into ordered bins, and finding the order of classes that have one."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from dcviz.core.types import Floats, Ints
from dcviz.data.schema import kinds

# Words of which people make scales, from the lowest up. A table's classes may be any part of one.
_SCALES = [
    "none, very low, low, medium, mid, middle, moderate, high, very high, critical",
    "none, mild, moderate, severe, very severe",
    "very small, small, medium, large, very large",
    "very poor, very bad, poor, bad, fair, average, ok, good, very good, excellent",
    "strongly disagree, disagree, somewhat disagree, neutral, neither agree nor disagree, "
    "somewhat agree, agree, strongly agree",
    "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
    "never, rarely, seldom, sometimes, often, usually, always",
    "negative, neutral, positive",
]
_RANGE = re.compile(
    r"(<=?|≤|under|below|less than|>=?|≥|over|above|more than)?\W*?(\d[\d,]*\.?\d*)"
)
_BELOW = ("<", "<=", "≤", "under", "below", "less than")


def usual_count(n_rows: int) -> int:
    """Return as many bins as so many rows can fill, up to 8."""
    return int(np.clip(np.sqrt(n_rows) / 4, 2, 8))


def quantile_edges(numbers: Floats, n_bins: int) -> Floats:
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


def given_edges(numbers: Floats, edges: Sequence[float]) -> Floats:
    """Keep the user's edges that part some values. The outer bins are open, for new rows."""
    inner = np.asarray(edges, float)
    inner = inner[(inner > numbers.min()) & (inner <= numbers.max())]
    if len(inner) > 1 and edges[0] <= numbers.min() and edges[-1] == numbers.max():
        inner = inner[:-1]  # as in a histogram, edges that span all values close the last bin
    if len(inner) == 0:
        low, high = kinds.spell(numbers.min()), kinds.spell(numbers.max())
        raise ValueError(f"No edge of bins lies among the target's values, from {low} to {high}.")
    return np.append(-np.inf, inner)


def binned(numbers: Floats, edges: Floats) -> Ints:
    """Return each number's bin, and -1 for NaN."""
    return np.where(np.isnan(numbers), -1, np.searchsorted(edges, numbers, "right") - 1)


def bin_names(edges: Floats, kind: kinds.Kind, numbers: Floats | None = None) -> np.ndarray:
    """Name each bin by its edges, or by those of the `numbers` that it holds."""
    if len(edges) == 1:
        return np.array(["all"], dtype=object)
    highest, joint = edges[2:], "to under"
    if numbers is not None:
        values = np.unique(numbers)
        highest, joint = values[np.searchsorted(values, edges[2:]) - 1], "to"
    for digits in range(3, 18):
        lows, highs = ([kinds.spell(x, kind, digits) for x in end] for end in (edges[1:], highest))
        if len(set(lows)) == len(lows):
            break
    middle = [a if a == b else f"{a} {joint} {b}" for a, b in zip(lows, highs, strict=False)]
    return np.array([f"under {lows[0]}", *middle, f"{lows[-1]} or more"], dtype=object)


def natural_order(names: Sequence[str]) -> Ints | None:
    """Order three or more classes that are words of one scale, or ranges such as "18-24"."""
    words = [" ".join(name.casefold().replace("_", " ").split()) for name in names]
    if len(words) < 3:
        return None
    for scale in (own.split(", ") for own in _SCALES):
        if set(words) <= set(scale):
            return np.argsort([scale.index(word) for word in words], kind="stable")
    matches = [match for word in words if (match := _RANGE.match(word))]
    starts = [(float(match[2].replace(",", "")), match[1] not in _BELOW) for match in matches]
    if len(set(starts)) < len(words):
        return None
    return np.array(sorted(range(len(starts)), key=starts.__getitem__))
