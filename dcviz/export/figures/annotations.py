"""Bokeh's annotations that are shapes in the frame: spans, boxes, bands, whiskers and arrows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.path import Path

from dcviz.core.types import Floats
from dcviz.export.figures.frame import Frame
from dcviz.export.figures.glyphs import paint
from dcviz.export.figures.paper import Box, UndrawableError
from dcviz.export.figures.sheet import Sheet, outline, polygon, turned
from dcviz.export.figures.specs import Rows

# Each head of size 1 that points along x from the origin, and whether it is closed.
_HEADS = {
    "OpenHead": ([(-1, 0.5), (0, 0), (-1, -0.5)], False),
    "NormalHead": ([(-1, 0.5), (0, 0), (-1, -0.5)], True),
    "VeeHead": ([(-1, 0.5), (0, 0), (-1, -0.5), (-0.5, 0)], True),
    "TeeHead": ([(0, 0.5), (0, -0.5)], False),
}


def rows_of(model: Any) -> Rows:
    """Return an annotation's rows: those of its source, or else one."""
    return Rows(model, model.source.data if hasattr(model, "source") else None)


def draw(sheet: Sheet, model: Any, frame: Frame) -> None:
    """Draw an annotation."""
    if type(model).__name__ not in _DRAWERS:
        raise UndrawableError.of(model)
    if len(rows := rows_of(model)):
        _DRAWERS[type(model).__name__](sheet, rows, frame)


def _span(sheet: Sheet, rows: Rows, frame: Frame) -> None:
    left, top, right, bottom = frame.box
    if rows.model.dimension == "width":
        (top,) = (bottom,) = frame.place(rows, "location", frame.y)
    else:
        (left,) = (right,) = frame.place(rows, "location", frame.x)
    sheet.rule(left, top, right, bottom, rows.look())


def _box(sheet: Sheet, rows: Rows, frame: Frame) -> None:
    scales = frame.x, frame.y, frame.x, frame.y
    sides = (frame.place(rows, *own)[0] for own in zip(Box._fields, scales, strict=True))
    paint(sheet, rows, [outline(Box(*sides))])


def _slope(sheet: Sheet, rows: Rows, frame: Frame) -> None:
    x = np.array(frame.x.ends)
    y = rows.numbers("gradient") * x + rows.numbers("y_intercept")
    sheet.shapes([Path(np.column_stack([frame.x(x), frame.y(y)]))], rows.look())


def _ends(rows: Rows, frame: Frame) -> list[Floats]:
    """Return the lower and the upper points of a band or of whiskers."""
    order = 1 if rows.model.dimension == "height" else -1
    return [frame.points(rows, *("base", end)[::order]) for end in ("lower", "upper")]


def _band(sheet: Sheet, rows: Rows, frame: Frame) -> None:
    lower, upper = _ends(rows, frame)
    paint(sheet, Rows(rows.model), [polygon(np.concatenate([lower, upper[::-1]]))])


def _whisker(sheet: Sheet, rows: Rows, frame: Frame) -> None:
    lower, upper = _ends(rows, frame)
    _headed(sheet, rows, lower, upper, (rows.model.lower_head, rows.model.upper_head))


def _arrow(sheet: Sheet, rows: Rows, frame: Frame) -> None:
    starts, ends = (
        np.column_stack(
            [
                frame.place(rows, f"{side}_{end}", scale, getattr(rows.model, f"{end}_units"))
                for side, scale in (("x", frame.x), ("y", frame.y))
            ]
        )
        for end in ("start", "end")
    )
    _headed(sheet, rows, starts, ends, (rows.model.start, rows.model.end))


def _headed(sheet: Sheet, rows: Rows, starts: Floats, ends: Floats, heads: tuple[Any, Any]) -> None:
    sheet.shapes([Path(own) for own in np.stack([starts, ends], axis=1)], rows.look())
    for head, tips, tails in zip(heads, (starts, ends), (ends, starts), strict=True):
        if head is not None:
            own, (shape, is_closed) = Rows(head, rows.data), _HEADS[type(head).__name__]
            angles = -np.arctan2(*(tips - tails).T[::-1])
            corners = (
                tip + turned(size * np.array(shape), angle)
                for tip, size, angle in zip(tips, own.numbers("size"), angles, strict=True)
            )
            sheet.shapes([(polygon if is_closed else Path)(one) for one in corners], own.look())


_DRAWERS: dict[str, Callable[[Sheet, Rows, Frame], None]] = {
    "Span": _span,
    "BoxAnnotation": _box,
    "Slope": _slope,
    "Band": _band,
    "Whisker": _whisker,
    "Arrow": _arrow,
}
