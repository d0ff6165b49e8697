"""Colour scales in the target's own units, for the self-organizing and the geographic map."""

from typing import NamedTuple, Self

import numpy as np
from bokeh.models import ColorBar
from bokeh.palettes import YlOrRd9, interp_palette

from dcviz.analysis.describe.distributions import round_marks
from dcviz.analysis.describe.measures import Measure
from dcviz.analysis.describe.profiles import shorten_all
from dcviz.core.types import Floats
from dcviz.data.schema.kinds import spell
from dcviz.plots import style

_TARGET = list(interp_palette(YlOrRd9[::-1][:-1], 64))
_CLASS_LETTERS, _MOST_NAMED = 18, 12


class ColourScale(NamedTuple):
    """A `palette` spread from `low` to `high`, with the `ticks` of its legend or else Bokeh's."""

    palette: list[str]
    low: float
    high: float
    ticks: dict[float, str] | None = None

    @classmethod
    def of_measure(cls, measure: Measure, values: Floats) -> Self:
        """Span some of a measure's values, from pale to dark. Equal ones get a middle colour."""
        known = values[np.isfinite(values)]
        if len(known) == 0:
            return cls(_TARGET, 0, 1, {})
        low, high = float(known.min()), float(known.max())
        if measure.write(low) == measure.write(high):
            reach = abs(low) or 1
            return cls(_TARGET, low - reach, low + 3 * reach, {low: measure.write(low)})
        marks = round_marks(low, high, 8).tolist()
        return cls(_TARGET, low, high, {mark: measure.write(mark) for mark in marks})

    @classmethod
    def from_zero(cls, top: float) -> Self:
        """Span distances or counts."""
        ticks = {mark: spell(mark) for mark in round_marks(0, top).tolist()}
        return cls(style.SEQUENTIAL, 0, top, ticks)

    @classmethod
    def of_ordered(cls, names: list[str]) -> Self:
        """Give ordered classes, by their positions, ever darker colours."""
        ticks = list(enumerate(shorten_all(names, _CLASS_LETTERS)))
        palette = list(interp_palette(_TARGET[: 3 * len(_TARGET) // 4], len(names)))
        return cls(palette, -0.5, len(names) - 0.5, dict(ticks[:: len(names) // _MOST_NAMED + 1]))

    def show(self, bar: ColorBar) -> None:
        """Give a legend, and the glyphs that share its mapper, this scale."""
        bar.color_mapper.update(palette=self.palette, low=self.low, high=self.high)
        style.set_ticks(bar, self.ticks)
