"""Each group's histogram of a quantity, on a scale that suits it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dcviz.core.stats.scores import contingency
from dcviz.core.types import Floats, Ints

# The axis leaves out this share of the rows at each end, and has so many bins.
_TAIL, _BINS = 0.005, 48
# The upper half must reach so many times as far as the lower for a tail to be drawn in.
_SKEWED = 4


def round_marks(low: float, high: float, count: int = 5) -> Floats:
    """Return at most about `count` evenly spaced round numbers between two others."""
    if not high > low:
        return np.array([low])
    steps = np.array([1, 2, 5, 10]) * 10.0 ** np.floor(np.log10((high - low) / count))
    step = steps[np.argmax(steps * count >= high - low)]
    return np.asarray(step * np.arange(np.ceil(low / step - 1e-9), high / step + 1e-9) + 0.0)


@dataclass(frozen=True)
class Scale:
    """An axis from `low` to `high`. With a `unit` it is logarithmic above that, by asinh."""

    low: float
    high: float
    unit: float | None
    is_whole: bool

    @classmethod
    def of(cls, values: Floats) -> Self:
        """Choose the axis for values that are not NaN."""
        low, middle, high = np.quantile(values, [_TAIL, 0.5, 1 - _TAIL], method="inverted_cdf")
        if low == high:
            low, high = values.min(), values.max()
        if np.all(values == values.round()) and high - low <= _BINS:
            return cls(low - 0.5, high + 0.5, None, is_whole=True)
        if low == high:
            return cls(low - 0.5, high + 0.5, None, is_whole=False)
        is_skewed = 0 <= low < middle / 2 and high - middle > _SKEWED * (middle - low)
        unit = float(np.quantile(values[values > 0], 0.1)) if is_skewed else None
        return cls(low, high, unit, is_whole=False)

    def place(self, values: Floats) -> Floats:
        """Return where values lie, from 0 at the low end to 1 at the high one."""
        own, low, high = (
            np.asarray(x, float) if self.unit is None else np.arcsinh(np.divide(x, self.unit))
            for x in (values, self.low, self.high)
        )
        return np.asarray((own - low) / (high - low))

    @property
    def n_bins(self) -> int:
        """The number of equal bins along the axis. Whole numbers get one each."""
        return round(self.high - self.low) if self.is_whole else _BINS

    def marks(self) -> Floats:
        """Return round values to mark, well apart."""
        if self.unit is None:
            marks = round_marks(self.low, self.high, 6)
            return marks[marks == marks.round()] if self.is_whole else marks
        powers = 10.0 ** np.arange(np.floor(np.log10(self.unit)), np.log10(self.high))
        for digits in ([1, 2, 5], [1, 3], [1]):
            marks = np.outer(powers, digits).ravel()
            marks = marks[(marks >= max(self.low, self.unit / 2)) & (marks <= self.high)]
            if len(marks) <= 7:
                break
        marks = marks[:: len(marks) // 8 + 1]
        return np.append(0, marks) if self.low == 0 else marks


def histograms(scale: Scale, values: Floats, labels: Ints, count: int, weights: Floats) -> Floats:
    """Return the weight in each of a scale's bins, without what lies beyond it: (groups, bins)."""
    places = scale.place(values)
    is_inside = (places >= 0) & (places <= 1)
    bins = np.minimum(places[is_inside] * scale.n_bins, scale.n_bins - 1).astype(int)
    return contingency(labels[is_inside], bins, (count, scale.n_bins), weights[is_inside])
