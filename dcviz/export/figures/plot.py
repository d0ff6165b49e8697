"""A Bokeh plot as a block: its frame takes the room that its axes and legends leave."""

from typing import Any

import numpy as np
from bokeh import models

from dcviz.export.figures import axes, legends
from dcviz.export.figures.axes import Side
from dcviz.export.figures.contents import Contents
from dcviz.export.figures.frame import Frame
from dcviz.export.figures.paper import Box, CrampedError, UndrawableError
from dcviz.export.figures.sheet import Sheet, outline
from dcviz.export.figures.specs import Rows
from dcviz.export.figures.widths import WIDEST_KEY, frame_width, has_bars_below
from dcviz.plots.reflow import reflowed

# A margin can make labels turn or wrap, and so need another. That settles in a few rounds.
_ROUNDS = 6
_SMALLEST_FRAME = 30
# The pixels that axes usually take from a plot's height. Where they take more, it grows.
_USUAL_MARGINS = 70
# A frame that is shaped by its data may be so tall: in pixels, and as a multiple of its width.
_TALLEST, _STEEPEST = 560, 1.25
# However flat or thin such data are, their frame has room for a legend and a scale bar.
_THINNEST = 90
# Text among the data widens a margin by at most this share of the width. Beyond that it shrinks.
_OVERHANG = 0.15


class ReflowedBlock:
    """A plot of small maps, which are first arranged for the width that it gets."""

    stretches = True

    def __init__(self, sheet: Sheet, plot: Any) -> None:
        self._sheet, self._plot = sheet, plot

    def height(self, width: float) -> float:
        """Return the height that suits a width."""
        with reflowed(self._plot, frame_width(self._plot, width)):
            return PlotBlock(self._sheet, self._plot).height(width)

    def draw(self, box: Box) -> None:
        """Draw it."""
        with reflowed(self._plot, frame_width(self._plot, box.width)):
            PlotBlock(self._sheet, self._plot).draw(box)


class PlotBlock:
    """A plot. Its usual height is its own, or if its axes have one scale that of its data."""

    stretches = True

    def __init__(self, sheet: Sheet, plot: Any) -> None:
        self._sheet, self._plot, self._contents = sheet, plot, Contents(sheet, plot)
        self._aspect: float | None = None
        if plot.match_aspect:
            across, down = (abs(end - start) for start, end in self._contents.ends)
            self._aspect = across / down / plot.aspect_scale
        elif plot.frame_width and plot.frame_height:
            self._aspect = plot.frame_width / plot.frame_height

    def height(self, width: float) -> float:
        """Return the height that suits a width."""
        frame, margins = self._arrange(Box(0, 0, width, self._tallest(width)), grows=True)
        return frame.box.height + margins[1] + margins[3]

    def draw(self, box: Box) -> None:
        """Draw it, in the middle of the box if its shape is another."""
        sheet, rows, frame = self._sheet, Rows(self._plot), self._arrange(box)[0]
        look = rows.look("outline_line", "background_fill")
        sheet.shapes([outline(frame.box)], look._replace(width=0))
        self._contents.draw(frame, box)
        sheet.shapes([outline(frame.box)], look._replace(fill=(0, 0, 0, 0)))
        sheet.take(self._surroundings(frame, box))

    def _tallest(self, width: float) -> float:
        plot = self._plot
        height = plot.frame_height + _USUAL_MARGINS if plot.frame_height else plot.height or 600
        if plot.sizing_mode in (None, "fixed") and plot.width and not plot.frame_height:
            height *= width / plot.width
        if self._aspect is None:
            return height
        # Small maps have no axes, and are laid out for all of their height.
        margins = 0 if any(axis.visible for axis in plot.select(models.Axis)) else _USUAL_MARGINS
        return max(height + margins, min(_STEEPEST * width, _TALLEST))

    def _arrange(self, box: Box, grows: bool = False) -> tuple[Frame, np.ndarray]:
        """Return the frame in a box, and its margins. If it `grows`, it may overrun the bottom."""
        margins = np.ones(4)
        for _ in range(_ROUNDS):
            inner = box.inset(*margins)
            if grows:
                least = max(box.height - _USUAL_MARGINS, 2 * _SMALLEST_FRAME)
                inner = inner._replace(bottom=inner.top + max(inner.height, least))
            if min(inner.width, inner.height) < min(_SMALLEST_FRAME, box.height / 2):
                raise CrampedError("width" if inner.width < inner.height else "height")
            frame = self._frame(inner)
            needed = np.array(self._surroundings(frame, box).extent.beyond(frame.box))
            for label in self._contents.labels(frame):
                overhang = label.box(self._sheet).beyond(frame.box)
                needed = np.maximum(needed, np.minimum(overhang, _OVERHANG * box.width))
            if np.all(needed <= margins + 0.5):
                break
            margins = np.maximum(margins, needed)
        return frame, margins

    def _frame(self, inner: Box) -> Frame:
        ends = self._contents.ends
        if self._aspect is not None:
            room = np.array([inner.width, inner.height])
            size = np.array([self._aspect, 1]) * min(inner.width / self._aspect, inner.height)
            if self._plot.match_aspect:
                widened = np.maximum(size, np.minimum(room, _THINNEST))
                ends = [_scaled(*own) for own in zip(ends, widened / size, strict=True)]
                size = widened
            inner = inner.inset(*np.tile((room - size) / 2, 2))
        return self._contents.frame(inner, ends)

    def _surroundings(self, frame: Frame, room: Box) -> Sheet:
        """Return a sheet with what stands around the frame, from the inside out."""
        sheet, plot = self._sheet.draft(frame.box), self._plot
        parts = [
            (own, name)
            for name in ("left", "right", "below", "above")
            for own in getattr(plot, name)
        ]
        parts += [(own, "right") for own in plot.center if isinstance(own, models.ColorBar)]
        if plot.title is not None and plot.title_location is not None:
            parts.append((plot.title, plot.title_location))
        parts = [(own, name) for own, name in parts if own.visible]
        for part, name in sorted(parts, key=lambda own: not isinstance(own[0], models.Axis)):
            side = Side.of(name, sheet.extent)
            scale = frame.x if side.is_level else frame.y
            if isinstance(part, models.Axis):
                own = sheet.draft(frame.box)
                axes.draw_axis(own, part, scale, Side.of(name, frame.box), room)
                sheet.take(own)
            elif isinstance(part, models.Title):
                axes.draw_title(sheet, part, scale, side)
            elif isinstance(part, models.Legend | models.ColorBar):
                self._draw_legend(sheet, part, frame, side, room)
            else:
                raise UndrawableError.of(part)
        return sheet

    def _draw_legend(self, sheet: Sheet, part: Any, frame: Frame, side: Side, room: Box) -> None:
        key = legends.key_of(sheet, part)
        if key is None:
            values = self._contents.coloured(part.color_mapper)
            if has_bars_below(self._plot, room.width):
                side = Side.of("below", sheet.extent)
            legends.draw_colour_bar(sheet, part, values, frame.box, side, room)
        elif key.entries:
            width, height = key.size(sheet, room.width, is_level=False)
            tallest = min(room.height, self._tallest(room.width) - _USUAL_MARGINS)
            if self._aspect is not None:
                tallest = min(tallest, max((room.width - width) / self._aspect, _THINNEST))
            if not side.is_level and (width > WIDEST_KEY * room.width or height > tallest):
                side = Side.of("below", sheet.extent)
            legends.draw_key(sheet, key, frame.box, side, room)


def _scaled(ends: tuple[float, float], factor: float) -> tuple[float, float]:
    middle, half = sum(ends) / 2, factor * (ends[1] - ends[0]) / 2
    return middle - half, middle + half
