"""From a plot's data to the pixels of its frame."""

from typing import Any, NamedTuple

import numpy as np
from bokeh import models

from dcviz.core.types import Floats
from dcviz.export.figures.paper import Box, UndrawableError
from dcviz.export.figures.specs import Rows, numbers

Interval = tuple[float, float]


class Scale:
    """Takes the `ends` of a Bokeh range, `limits`, to those of some `pixels`."""

    def __init__(self, limits: Any, ends: Interval, pixels: Interval, is_log: bool = False) -> None:
        self.limits, self.ends, self.pixels, self.is_log = limits, ends, pixels, is_log

    def __call__(self, values: Any) -> Floats:
        """Return the pixels of numbers, times or categories."""
        values, (start, end) = numbers(values, self.limits), self.ends
        if self.is_log:
            values = np.log(np.where(values > 0, values, np.nan))
            start, end = np.log(start), np.log(end)
        first, last = self.pixels
        return first + (values - start) * ((last - first) / (end - start))

    @property
    def length(self) -> float:
        """In pixels."""
        return abs(self.pixels[1] - self.pixels[0])

    def holds(self, pixels: Floats) -> np.ndarray:
        """Tell which pixels are between its ends, give or take rounding."""
        return np.abs(pixels - sum(self.pixels) / 2) <= self.length / 2 + 1e-3


class Probe(Scale):
    """A scale that finds the `bounds` of what glyphs ask of it, for a range that frames them."""

    def __init__(self, limits: Any, is_log: bool) -> None:
        super().__init__(limits, (0, 1), (0, 1))
        self._floor, self.bounds = 0 if is_log else -np.inf, (np.inf, -np.inf)

    def __call__(self, values: Any) -> Floats:
        """Return the values as they are."""
        values = numbers(values, self.limits)
        known = values[np.isfinite(values) & (values > self._floor)]
        self.bounds = known.min(initial=self.bounds[0]), known.max(initial=self.bounds[1])
        return values


class Frame(NamedTuple):
    """A plot's inner box, and its scales."""

    box: Box
    x: Scale
    y: Scale

    def points(self, rows: Rows, x: str = "x", y: str = "y") -> Floats:
        """Return the (rows, 2) pixels of two properties."""
        return np.column_stack([self.place(rows, x, self.x), self.place(rows, y, self.y)])

    def place(self, rows: Rows, name: str, scale: Scale, units: str | None = None) -> Floats:
        """Return a property's pixels, be it data, pixels into the frame, or one of its sides."""
        values, units = rows.column(name), units or rows.units(name)
        if len(values) and isinstance(values[0], models.Node):
            if values[0].symbol not in Box._fields:
                raise UndrawableError.of(values[0])
            return np.array([getattr(self.box, values[0].symbol) + values[0].offset], float)
        if units == "data":
            return scale(values)
        return scale.pixels[0] + np.sign(scale.pixels[1] - scale.pixels[0]) * numbers(values)

    def reach(self, rows: Rows, middle: str, name: str, share: float = 1) -> Floats:
        """Return the pixels of a `share` of a length, to either side of the property "x" or "y"."""
        lengths, scale = share * rows.numbers(name), getattr(self, middle)
        if rows.units(name) == "screen":
            return lengths
        middles = numbers(rows.column(middle), scale.limits)
        return np.abs(scale(middles + lengths) - scale(middles - lengths)) / 2

    def within(self, mapping: Any) -> "Frame":
        """Return the frame of a subplot, given its `CoordinateMapping`."""
        scales = []
        for side, outer in (("x", self.x), ("y", self.y)):
            source, target = (getattr(mapping, f"{side}_{own}") for own in ("source", "target"))
            if not all(isinstance(own, models.Range1d) for own in (source, target)):
                raise UndrawableError.of("a subplot without fixed ranges")
            first, last = outer([target.start, target.end])
            scales.append(Scale(source, (source.start, source.end), (first, last)))
        return Frame(self.box, *scales)


def ends_of(limits: Any, probe: Probe, is_log: bool, is_shaped: bool) -> Interval:
    """Return the ends of a range. One that frames the data takes them from what a `probe` found.

    A browser has set such a range to what it shows. If the frame `is_shaped` by the data, whatever
    it showed beyond them only filled the screen, and is left out.
    """
    if isinstance(limits, models.FactorRange):
        span = len(limits.factors) + limits.factor_padding * (len(limits.factors) - 1)
        return _padded(0, max(span, 1), limits)
    start, end = numbers([limits.start, limits.end])
    if isinstance(limits, models.DataRange1d):
        low, high = probe.bounds if probe.bounds[0] <= probe.bounds[1] else (1, 1)
        if is_log:
            low, high = np.power(10, _padded(np.log10(low), np.log10(high), limits))
        else:
            low, high = _padded(low, high, limits)
        if is_shaped and min(start, end) < high and max(start, end) > low:
            start, end = np.clip([start, end], low, high)
        low, high = (high, low) if limits.flipped else (low, high)
        start, end = low if np.isnan(start) else start, high if np.isnan(end) else end
    return (start, end) if start != end else (start - 0.5, end + 0.5)


def _padded(low: float, high: float, limits: Any) -> Interval:
    if low == high:
        margin = limits.default_span / 2
    elif limits.range_padding_units == "percent":
        margin = limits.range_padding * (high - low) / 2
    else:
        margin = limits.range_padding
    return low - margin, high + margin
