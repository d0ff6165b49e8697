"""How one column's values were spread in training, and whether new rows are spread otherwise."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from dcviz.core.types import Floats, Ints
from dcviz.data.schema import kinds

_QUANTILES = np.array([0.01, 0.05, *np.linspace(0.1, 0.9, 9), 0.95, 0.99])
# The outer bins begin this share of the range beyond the training values.
_BEYOND = 0.01
# A hole in a column's range has this share of the rows, and so many, on either side. It begins
# twice as far from them as the last so many span, and at least this share of its width away.
_BESIDE_HOLE, _FEWEST_BESIDE_HOLE, _HOLE_MARGIN = 0.05, 10, 0.002
# Among rounded values some are absent by chance, so a hole is wider than this many usual steps.
_HOLE_STEPS = 10
_MOST_CATEGORIES = 2000
# In a large table any difference is significant. This is half of what Cohen calls a small h.
_LEAST_EFFECT = 0.1


class Change(NamedTuple):
    """The set of a column's values whose share has changed most surely.

    `evidence` is half of the G statistic, and so about -ln p; 0 if no change is large enough.
    """

    values: str
    then: float
    now: float
    evidence: float


@dataclass(frozen=True, kw_only=True)
class Histogram:
    """The `counts` of a column's rows by bin. The last bin is that of the gaps.

    Attributes
    ----------
    edges, categories
        What parts the bins of a number or a date; or the categories, which the bin of all others
        follows.
    design_effect
        How many rows are worth one independent row, where they come in groups.
    odd_bins
        Those that make a row unusual, since training had nothing of the kind.
    """

    column: str
    kind: kinds.Kind
    counts: list[int]
    edges: list[float]
    categories: list[str]
    mean: float | None = None
    design_effect: float = 1
    odd_bins: list[int]

    @classmethod
    def of_numbers(cls, column: str, kind: kinds.Kind, values: Floats) -> Self:
        """Cut near quantiles, but between values, so that rounding moves no row across an edge."""
        ordered = np.sort(values)
        ordered = ordered[: np.searchsorted(ordered, np.nan)]
        edges, mean, odd_bins = np.empty(0), None, []
        if len(ordered):
            below = ordered[(_QUANTILES * (len(ordered) - 1)).astype(int)]
            after = np.searchsorted(ordered, below[below < ordered[-1]], "right")
            low, high = ordered[[0, -1]]
            margin = _BEYOND * (high - low) or _BEYOND * abs(low) or _BEYOND
            middles = ordered[after - 1] / 2 + ordered[after] / 2
            edges = np.unique([low - margin, *middles, high + margin])
            mean = float(np.sum(ordered / len(ordered)))
            if (hole := _widest_hole(ordered)) is not None:
                edges = np.union1d(edges[(edges < hole[0]) | (edges > hole[1])], hole)
                odd_bins = [int(np.searchsorted(edges, hole[1]))]
        ends = [0, *np.searchsorted(ordered, edges, "right"), len(ordered), len(values)]
        return cls(
            column=column,
            kind=kind,
            counts=np.diff(ends).tolist(),
            edges=edges.tolist(),
            categories=[],
            mean=mean,
            odd_bins=odd_bins,
        )

    @classmethod
    def of_categories(cls, column: str, values: pd.Series) -> Self:
        """Count the commonest categories. One that a single row has is that row's, and not kept."""
        counted: dict[str, int] = {}
        for value, count in values.value_counts(sort=False).items():
            if count and (name := kinds.key(value)).strip():
                counted[name] = counted.get(name, 0) + count
        shared = (name for name, count in counted.items() if count > 1)
        names = sorted(shared, key=lambda name: (-counted[name], name))[:_MOST_CATEGORIES]
        counts = [counted[name] for name in names]
        unlisted = sum(counted.values()) - sum(counts)
        return cls(
            column=column,
            kind="category",
            counts=[*counts, unlisted, len(values) - sum(counted.values())],
            edges=[],
            categories=names,
            odd_bins=[],
        )

    def bins(self, values: Any) -> Ints:
        """Return the bin of each number, or of each cell of a column of categories."""
        gap = len(self.counts) - 1
        if self.kind != "category":
            return np.where(np.isnan(values), gap, np.searchsorted(self.edges, values))
        codes = kinds.codes_among(values, [*self.categories, ""], gap="")
        return np.select([codes < 0, codes == gap - 1], [gap - 1, gap], codes)

    def in_groups(self, bins: Ints, groups: Ints) -> Self:
        """Measure the design effect, by how far a group's rows agree in their bins."""
        deviations = bins - bins.mean()
        alone = deviations @ deviations
        together = np.sum(np.bincount(groups, deviations) ** 2)
        return replace(self, design_effect=max(float(together / alone), 1) if alone else 1)

    def expected_unlisted(self, generously: bool = False) -> int:
        """Return how many of as many fresh rows would have a category that is not listed.

        By Good and Turing's argument they are the rows that would, had each been left out. The
        rows of the next commonest categories, which are `generously` added, cover its error.
        """
        most = 3 if generously else 2
        return self.counts[-2] + sum(count for count in self.counts[:-2] if count <= most)

    @property
    def n_tests(self) -> int:
        """The number of sets of values that `change` compares."""
        return len(self.counts) + len(self.edges)

    def change(self, counts: Floats) -> Change:
        """Compare new rows' `counts` in each bin, and for numbers below each edge."""
        then, now = np.array(self.counts, float), np.asarray(counts, float)
        n_then, n_now = np.full(self.n_tests, then.sum()), np.full(self.n_tests, now.sum())
        if self.kind == "category":
            as_now = now[-2] / max(now.sum(), 1) * then.sum()  # only a rise counts
            then[-2] = min(self.expected_unlisted(generously=True), as_now)
        else:  # more gaps leave fewer values in every bin, which is no change in those
            by_value = np.arange(self.n_tests) != len(self.counts) - 1
            n_then[by_value], n_now[by_value] = then[:-1].sum(), now[:-1].sum()
            then, now = (np.append(own, np.cumsum(own)[:-2]) for own in (then, now))
        pooled = (then + now) / np.maximum(n_then + n_now, 1)
        then = np.divide(then, n_then, out=pooled.copy(), where=n_then > 0)
        now = np.divide(now, n_now, out=pooled.copy(), where=n_now > 0)
        evidence = n_then * _divergence(then, pooled) + n_now * _divergence(now, pooled)
        effect = 2 * np.abs(np.arcsin(np.sqrt(then)) - np.arcsin(np.sqrt(now)))
        evidence = np.where(effect >= _LEAST_EFFECT, evidence / self.design_effect, 0)
        best = int(np.argmax(evidence))
        return Change(self._words(best), then[best], now[best], evidence[best])

    def _words(self, test: int) -> str:
        gap = len(self.counts) - 1
        if test == gap:
            return "missing"
        if self.kind == "category":
            return repr(self.categories[test]) if test < gap - 1 else "of a new category"
        if not self.edges:  # training had only gaps
            return "not missing"
        edges = _spelt(self.edges, self.kind)
        under, over = ("before", "after") if self.kind == "date" else ("under", "over")
        if test > gap or test == 0:
            return f"{under} {edges[max(test - gap - 1, 0)]}"
        if test == gap - 1:
            return f"{over} {edges[-1]}"
        return f"from {edges[test - 1]} to {edges[test]}"


def _widest_hole(ordered: Floats) -> tuple[float, float] | None:
    """Return a stretch between two clumps of values in which none is to be expected, if any is."""
    beside = max(int(_BESIDE_HOLE * len(ordered)), _FEWEST_BESIDE_HOLE)
    steps = np.diff(ordered[beside : len(ordered) - beside])
    if not steps.any():
        return None
    last = beside + int(steps.argmax())
    low, high = ordered[last], ordered[last + 1]
    least = _HOLE_MARGIN * (high - low)
    start = low + max(2 * (low - ordered[last - _FEWEST_BESIDE_HOLE]), least)
    end = high - max(2 * (ordered[last + 1 + _FEWEST_BESIDE_HOLE] - high), least)
    if end <= start:
        return None
    usual = np.median(steps[steps > 0]) if np.count_nonzero(steps) > 2 else 0
    return (start, end) if end - start > _HOLE_STEPS * usual else None


def _divergence(share: Floats, other: Floats) -> Floats:
    return np.asarray(rel_entr(share, other) + rel_entr(1 - share, 1 - other))


def _spelt(edges: list[float], kind: str) -> list[str]:
    """Write edges with as few digits as tell them apart."""
    for digits in range(3, 18):
        if len(set(texts := [kinds.spell(edge, kind, digits) for edge in edges])) == len(edges):
            break
    return texts
