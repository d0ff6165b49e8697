"""What is inside a plot's frame, and the ranges that it spans."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from bokeh import models
from bokeh.core.enums import RenderLevel

from dcviz.core.types import Floats
from dcviz.export.figures import annotations, axes, glyphs, labels, legends, specs
from dcviz.export.figures.frame import Frame, Interval, Probe, Scale, ends_of
from dcviz.export.figures.labels import Label
from dcviz.export.figures.paper import Box, UndrawableError
from dcviz.export.figures.sheet import Sheet
from dcviz.export.figures.specs import Rows

_LEADERS = {"x", "y", "x0", "y0"}
# Two digits fit in a disc if their type is this share of its diameter.
_NUMBER_IN_DISC = 0.55


class Contents:
    """A plot's glyphs, grids and annotations, in the order in which they are painted.

    Attributes
    ----------
    ends
        The ends of its x and its y range.
    """

    def __init__(self, sheet: Sheet, plot: Any) -> None:
        self._sheet, self._plot = sheet, plot
        parts = [own for own in (*plot.renderers, *plot.center) if own.visible]
        self._parts = sorted(parts, key=lambda own: list(RenderLevel).index(own.level))
        for part in self._parts:
            if isinstance(part, models.TileRenderer):
                raise UndrawableError(
                    "A basemap cannot be saved, since only the browser fetches its tiles. "
                    "Turn it off, and save the figure again."
                )
            if (part.x_range_name, part.y_range_name) != ("default", "default"):
                raise UndrawableError.of("a second range")
        self._renderers = [own for own in self._parts if isinstance(own, models.GlyphRenderer)]
        self._discs = _discs(self._renderers)
        self._numbers = [
            own for own in self._renderers if own.data_source in self._discs and _is_centred(own)
        ]
        self._are_log = [isinstance(own, models.LogScale) for own in (plot.x_scale, plot.y_scale)]
        self.ends = [self._ends(0), self._ends(1)]

    def frame(self, box: Box, ends: list[Interval]) -> Frame:
        """Return a frame at a box."""
        plot, (left, top, right, bottom) = self._plot, box
        x = Scale(plot.x_range, ends[0], (left, right), self._are_log[0])
        return Frame(box, x, Scale(plot.y_range, ends[1], (bottom, top), self._are_log[1]))

    def labels(self, frame: Frame) -> list[Label]:
        """Return the text among the data, but for the numbers of discs."""
        parts = (own for own in self._parts if own not in self._numbers)
        return [label for own in parts for label in self._labels(own, frame, {})]

    def coloured(self, mapper: Any) -> Floats:
        """Return the values that a mapper colours."""
        found: list[Floats] = [np.empty(0)]
        for renderer in self._renderers:
            rows = Rows(renderer.glyph, renderer.data_source.data)
            if getattr(rows.model, "color_mapper", None) is mapper:
                found += [np.ravel(image) for image in rows.column("image")]
            for spec in (rows.spec(own) for own in ("fill_color", "line_color") if rows.has(own)):
                if getattr(spec, "transform", None) is mapper:
                    found.append(specs.numbers(rows.data[spec.field]))
        return np.concatenate(found)

    def draw(self, frame: Frame, room: Box) -> None:
        """Draw everything. Text may leave the frame, but not the `room`."""
        sheet = self._sheet
        moved, shrunk = {}, {}
        for source, diameter in self._discs.items():
            if set(source.data) >= _LEADERS:
                moved[source] = labels.spread(source.data, diameter, frame)
            elif (pitch := labels.pitch(source.data, frame)) < diameter:
                moved[source] = dict(source.data) | {"size": np.minimum(source.data["size"], pitch)}
                shrunk[source] = max(pitch * _NUMBER_IN_DISC, sheet.smallest)
        texts = {part: self._labels(part, frame, moved) for part in self._parts}
        for part in self._numbers:
            if size := shrunk.get(part.data_source):
                for label in texts[part]:
                    label.look = label.look._replace(size=min(size, label.look.size))
                    label.is_fixed = False
        labels.fit(sheet, [label for own in texts.values() for label in own], room)
        for part in self._parts:
            if _is_text(part):
                for label in texts[part]:
                    label.draw(sheet)
            elif isinstance(part, models.Legend):
                if (key := legends.key_of(sheet, part)) and key.entries:
                    legends.draw_inner_key(sheet, key, part, frame.box)
            elif isinstance(part, models.ScaleBar):
                legends.draw_scale_bar(sheet, part, frame)
            elif not isinstance(part, models.ColorBar):  # which is drawn beside the frame
                with sheet.clipped(frame.box):
                    self._draw_shapes(part, frame, moved)

    def _draw_shapes(self, part: Any, frame: Frame, moved: dict[Any, Any]) -> None:
        if isinstance(part, models.GlyphRenderer):
            for rows in _layers(part, moved):
                glyphs.draw(self._sheet, rows, _frame_of(part, frame))
        elif isinstance(part, models.Grid):
            axes.draw_grid(self._sheet, part, frame)
        else:
            annotations.draw(self._sheet, part, frame)

    def _labels(self, part: Any, frame: Frame, moved: dict[Any, Any]) -> list[Label]:
        if not _is_text(part):
            return []
        if not isinstance(part, models.GlyphRenderer):
            return labels.labels_of(self._sheet, annotations.rows_of(part), frame)
        is_fixed, frame = part in self._numbers, _frame_of(part, frame)
        found = (
            labels.labels_of(self._sheet, own, frame, is_fixed) for own in _layers(part, moved)
        )
        return [label for own in found for label in own]

    def _ends(self, dimension: int) -> Interval:
        plot = self._plot
        ranges = plot.x_range, plot.y_range
        limits, probes = ranges[dimension], list(map(Probe, ranges, self._are_log))
        if isinstance(limits, models.DataRange1d):
            frame = Frame(Box(0, 0, 1, 1), *probes)
            framed = limits.renderers if limits.renderers not in ("auto", []) else plot.renderers
            for renderer in framed:
                is_framed = renderer.visible or not limits.only_visible
                if is_framed and isinstance(renderer, models.GlyphRenderer):
                    self._probe(renderer, _frame_of(renderer, frame))
        return ends_of(limits, probes[dimension], self._are_log[dimension], plot.match_aspect)

    def _probe(self, renderer: Any, frame: Frame) -> None:
        for rows in specs.layers(renderer):
            if isinstance(rows.model, models.Text | models.Scatter):
                frame.points(rows)
            else:
                glyphs.draw(self._sheet.draft(frame.box), rows, frame)


def _is_text(part: Any) -> bool:
    is_glyph = type(getattr(part, "glyph", None)) is models.Text
    return is_glyph or isinstance(part, models.Label | models.LabelSet)


def _is_centred(renderer: Any) -> bool:
    """Tell whether a renderer writes text right on its rows' places."""
    if not _is_text(renderer):
        return False
    rows = Rows(renderer.glyph, renderer.data_source.data)
    is_shifted = rows.numbers("x_offset").any() or rows.numbers("y_offset").any()
    return set(rows.column("text_align")) == {"center"} and not is_shifted


def _discs(renderers: list[Any]) -> dict[Any, float]:
    """Return the sources of markers that have text in their middle, with their diameters."""
    numbered = {own.data_source for own in renderers if _is_centred(own)}
    return {
        own.data_source: Rows(own.glyph, own.data_source.data).numbers("size").max()
        for own in renderers
        if isinstance(own.glyph, models.Scatter) and own.data_source in numbered
    }


def _frame_of(renderer: Any, frame: Frame) -> Frame:
    return frame if renderer.coordinates is None else frame.within(renderer.coordinates)


def _layers(renderer: Any, moved: dict[Any, Any]) -> Iterator[Rows]:
    for rows in specs.layers(renderer):
        rows.data = moved.get(renderer.data_source, rows.data)
        yield rows
