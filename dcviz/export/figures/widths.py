"""How a plot's width is shared between its frame and its legends."""

from typing import Any

from bokeh.models import ColorBar

# About the pixels that a colour bar takes with its labels.
_BAR_WIDTH = 76
# A key that would take more of the width than this goes below the frame.
WIDEST_KEY = 0.3


def frame_width(plot: Any, width: float) -> int:
    """Return about the pixels that a plot's colour bars leave to its frame."""
    n_bars = 0 if has_bars_below(plot, width) else _count_bars(plot)
    return round(max(width - _BAR_WIDTH * n_bars, width / 2))


def _count_bars(plot: Any) -> int:
    return sum(bar.visible for bar in plot.select(ColorBar))


def has_bars_below(plot: Any, width: float) -> bool:
    """Tell whether a plot has so many colour bars that they go below its frame."""
    n_bars = _count_bars(plot)
    return n_bars > 1 and n_bars * _BAR_WIDTH > WIDEST_KEY * width
