"""Legends, colour bars and scale bars."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from bokeh import models
from bokeh.core.property.vectorization import Field
from matplotlib.path import Path

from dcviz.core.types import Floats
from dcviz.export.figures import axes, colours, glyphs, specs, ticks
from dcviz.export.figures.axes import Side
from dcviz.export.figures.fonts import Type
from dcviz.export.figures.frame import Frame, Scale
from dcviz.export.figures.paper import Box, UndrawableError
from dcviz.export.figures.sheet import Look, Sheet, outline
from dcviz.export.figures.specs import Rows, words

# In pixels: an entry's sample, the space after it and between columns, and that around a legend.
_SAMPLE, _AFTER_SAMPLE, _BETWEEN, _MARGIN = 12, 5, 12, 8
_BAR_THICKNESS, _LONGEST_BAR = 10, 320
# Each band of a colour bar reaches so far under the next, or a reader would show seams.
_OVERLAP = 0.7

Sample = Callable[[Sheet, Box], None]


class Key(NamedTuple):
    """Named samples under a title, which flow into as many columns as there is room for."""

    entries: list[tuple[str, list[Sample]]]
    look: Type
    title: str
    plate: Look

    def size(self, sheet: Sheet, width: float, is_level: bool) -> tuple[float, float]:
        """Return the width and height that `draw` would take."""
        draft = sheet.draft(Box(0, 0, 0, 0))
        self.draw(draft, 0, 0, width, is_level)
        return draft.extent.right, draft.extent.bottom

    def draw(self, sheet: Sheet, left: float, top: float, width: float, is_level: bool) -> None:
        """Draw it from a corner within a width: in one column, unless it `is_level`."""
        fonts, indent = sheet.fonts, _SAMPLE + _AFTER_SAMPLE
        if self.title:
            title = fonts.wrapped(self.title, self.look._replace(bold=True), width)
            sheet.text(title, left, top, self.look._replace(bold=True))
            top += fonts.extent(title, self.look)[1] + 2
        names = [fonts.wrapped(name, self.look, width - indent) for name, _ in self.entries]
        sizes = np.array([fonts.extent(name, self.look) for name in names])
        pitch = indent + sizes[:, 0].max() + _BETWEEN
        n_columns = max(int((width + _BETWEEN) // pitch), 1) if is_level else 1
        for start in range(0, len(names), n_columns):
            height = max(sizes[start : start + n_columns, 1].max(), _SAMPLE)
            for column, index in enumerate(range(start, min(start + n_columns, len(names)))):
                x, y = left + column * pitch, top + height / 2
                for sample in self.entries[index][1]:
                    sample(sheet, Box(x, y - _SAMPLE / 2, x + _SAMPLE, y + _SAMPLE / 2))
                sheet.text(names[index], x + indent, y, self.look, (0, 0.5))
            top += height + 2


def key_of(sheet: Sheet, model: Any) -> Key | None:
    """Return the key of a legend, or of a colour bar that names each of its colours."""
    rows, title = Rows(model), words(model.title)
    if isinstance(model, models.Legend):
        entries = [own for item in model.items if item.visible for own in _entries(item)]
        plate = rows.look("border_line", "background_fill")
        return Key(entries, rows.types(sheet.smallest, "label_")[0], title, plate)
    mapper, given = model.color_mapper, model.major_label_overrides
    if isinstance(mapper, models.CategoricalColorMapper):
        values, names = mapper.factors, list(map(str, mapper.factors))
    elif sorted(given) == list(range(len(mapper.palette))) and mapper.low == -0.5:
        values = sorted(given, reverse=True)
        names = [words(given[own]) for own in values]
    else:
        return None
    samples: list[list[Sample]] = [
        [partial(_swatch, tuple(own))] for own in colours.mapped(mapper, values)
    ]
    look = rows.types(sheet.smallest, "major_label_")[0]
    return Key(list(zip(names, samples, strict=True)), look, title, Look())


def _swatch(colour: Any, sheet: Sheet, box: Box) -> None:
    sheet.box(box, colour)


def _entries(item: Any) -> list[tuple[str, list[Sample]]]:
    """Return a legend item's entry, or if its label is a column one for each value in that."""
    label = Rows(item).spec("label")
    found: dict[str, int] = {}
    if isinstance(label, Field):
        for row, name in enumerate(item.renderers[0].data_source.data[label.field]):
            found.setdefault(str(name), row)
    elif label is not None:
        found[words(label.value)] = item.index or 0
    entries = []
    for name, row in found.items():
        samples: list[Sample] = [
            partial(_sample, Rows(own.glyph, own.data_source.data, np.array([row])))
            for own in item.renderers
            if own.visible and row < specs.count(own.data_source.data)
        ]
        if samples or not item.renderers:
            entries.append((name, samples))
    return entries


def _sample(rows: Rows, sheet: Sheet, box: Box) -> None:
    middle = np.array([[box.left + box.right, box.top + box.bottom]]) / 2
    if isinstance(rows.model, models.Scatter):
        glyphs.paint(sheet, rows, glyphs.markers(rows, largest=_SAMPLE), middle)
    elif rows.has("fill_color"):
        glyphs.paint(sheet, rows, [outline(box)])
    else:
        sheet.rule(box.left, middle[0, 1], box.right, middle[0, 1], rows.look())


def draw_key(sheet: Sheet, key: Key, frame: Box, side: Side, room: Box) -> None:
    """Draw a key outside a frame: in a column beside it, or in lines above or below."""
    width, height = key.size(sheet, room.width - 2 * _MARGIN, side.is_level)
    if side.is_level:
        middle = (frame.left + frame.right - width) / 2
        left, top = side.point(min(max(middle, room.left), room.right - width), _MARGIN)
    else:
        left, top = side.point(frame.top, _MARGIN)
    left, top = left - width * (side.name == "left"), top - height * (side.name == "above")
    key.draw(sheet, left, top, room.width - 2 * _MARGIN, side.is_level)


def draw_inner_key(sheet: Sheet, key: Key, model: Any, frame: Box) -> None:
    """Draw a key where its model puts it in the frame."""
    room, is_level = frame.width - 4 * _MARGIN, model.orientation == "horizontal"
    width, height = key.size(sheet, room, is_level)
    plate = _placed(model.location, width + _MARGIN, height + _MARGIN, frame)
    sheet.shapes([outline(plate)], key.plate)
    key.draw(sheet, plate.left + _MARGIN / 2, plate.top + _MARGIN / 2, room, is_level)


def _placed(location: Any, width: float, height: float, frame: Box) -> Box:
    if isinstance(location, str):
        (right, down), inner = glyphs.anchor_of(location), frame.inset(*[_MARGIN] * 4)
        left = inner.left + right * (inner.width - width)
        top = inner.top + down * (inner.height - height)
    elif isinstance(location, tuple) and all(isinstance(own, int | float) for own in location):
        left, top = frame.left + location[0], frame.bottom - location[1] - height
    else:
        raise UndrawableError.of(f"a legend at {location!r}")
    return Box(left, top, left + width, top + height)


def draw_colour_bar(
    sheet: Sheet, bar: Any, values: Floats, frame: Box, side: Side, room: Box
) -> None:
    """Draw a colour bar as bands. `values` are those that its mapper colours."""
    mapper, is_log = bar.color_mapper, isinstance(bar.color_mapper, models.LogColorMapper)
    low, high = colours.limits(mapper, values)
    first, last = (frame.left, frame.right) if side.is_level else (frame.bottom, frame.top)
    toward = np.sign(last - first)
    spare = toward * max(abs(last - first) - _LONGEST_BAR, 2 * _MARGIN) / 2
    ends = (low, high) if low != high else (low - 0.5, high + 0.5)
    scale = Scale(None, ends, (first + spare, last - spare), is_log)
    edges = np.linspace(*scale.pixels, len(mapper.palette) + 1)
    reached = np.append(edges[1:-1] + toward * _OVERLAP, edges[-1])
    bands = [
        outline(Box(*side.point(start, _MARGIN), *side.point(end, _MARGIN + _BAR_THICKNESS)))
        for start, end in zip(edges[:-1], reached, strict=True)
    ]
    sheet.shapes(bands, Look(colours.colours(mapper.palette) * [1, 1, 1, bar.scale_alpha]))
    ticker = bar.ticker
    if ticker == "auto":
        ticker = models.LogTicker() if is_log else models.BasicTicker()
    outer = Side(side.name, side.point(0, _MARGIN + _BAR_THICKNESS)[side.is_level])
    axes.draw_ticks(sheet, bar, ticks.places(ticker, scale), scale, outer, room)
    (look,) = Rows(bar).types(sheet.smallest, "title_")
    axes.draw_caption(sheet, words(bar.title), look, scale, Side.of(side.name, sheet.extent), 4)


def draw_scale_bar(sheet: Sheet, bar: Any, frame: Frame) -> None:
    """Draw a bar of a round length.

    If it has a range of its own, which a script keeps in step with the plot's, that range's first
    tag is how many of its units go into one of the plot's.
    """
    if bar.orientation != "horizontal" or not isinstance(bar.dimensional, models.Metric):
        raise UndrawableError.of("this kind of scale bar")
    ratio = 1 if bar.range == "auto" or not bar.range.tags else bar.range.tags[0]
    per_pixel = ratio * abs(frame.x.ends[1] - frame.x.ends[0]) / frame.x.length
    wanted = per_pixel * max(bar.bar_length * frame.x.length if bar.bar_length <= 1 else 0, 40)
    steps = 10 ** np.floor(np.log10(wanted)) * np.array([1, 2, 5, 10])
    length = steps[np.abs(np.log(steps / wanted)).argmin()]
    amount, unit = (1000 * length, "m") if bar.unit == "km" and length < 1 else (length, bar.unit)
    text = f"{amount:,.10g} {unit}"
    rows, pixels = Rows(bar), length / per_pixel
    (look,) = rows.types(sheet.smallest, "label_")
    width, height = sheet.fonts.extent(text, look)
    box = _placed(bar.location, max(width, pixels), height + 4, frame.box)
    middle = (box.left + box.right) / 2
    line = Path([(middle - pixels / 2, box.top), (middle + pixels / 2, box.top)])
    sheet.shapes([line], rows.look("bar_line"))
    sheet.text(text, middle, box.bottom, look, (0.5, 1))
