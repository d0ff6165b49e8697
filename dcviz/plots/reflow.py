"""Finished figures of small maps, which can be laid out again for another width, as on paper."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# Lays a figure out for a frame of so many pixels, or with None as it is on screen.
Arrange = Callable[[float | None], None]


def arranged_by(plot: Any, arrange: Arrange) -> Any:
    """Lay a figure out for the screen, and return it with the means to do so again."""
    arrange(None)
    plot._dcviz_arrange = arrange
    return plot


def can_reflow(plot: Any) -> bool:
    """Tell whether a figure came from `arranged_by`."""
    return hasattr(plot, "_dcviz_arrange")


@contextmanager
def reflowed(plot: Any, width: float) -> Iterator[None]:
    """Lay a figure out for a frame's width for a while, and then put it back as it was."""
    size = {"width": plot.width, "height": plot.height, "sizing_mode": plot.sizing_mode}
    try:
        plot._dcviz_arrange(width)
        plot.sizing_mode = "stretch_width"
        yield
    finally:
        plot._dcviz_arrange(None)
        plot.update(**size)
