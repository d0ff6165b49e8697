"""Text among the data. A browser's scripts keep it apart on screen, and on paper this does."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from dcviz.core.types import Floats
from dcviz.export.figures.fonts import LINE_HEIGHT, Colour, Type
from dcviz.export.figures.frame import Frame
from dcviz.export.figures.glyphs import anchor_of
from dcviz.export.figures.paper import Box
from dcviz.export.figures.sheet import Look, Sheet, polygon
from dcviz.export.figures.specs import Rows, words

_ACROSS = {"left": 0, "center": 0.5, "right": 1}
_DOWN = {"top": 0, "hanging": 0, "middle": 0.5, "alphabetic": 0.8, "bottom": 1, "ideographic": 1}
# Letters leave about this share of the type's size empty above and below their line.
_LEADING = (LINE_HEIGHT - 0.8) / 2
# Crowded labels shrink by so many pixels at a time.
_STEP = 0.5
# A disc reaches about so many pixels beyond its number. This share of labels may touch one.
_AROUND_NUMBER, _TOUCHING = 2, 0.2
# A crowded disc looks for room on these rings around its place, in diameters.
_AROUND = np.concatenate(
    [
        -ring * np.column_stack([np.cos(turns), np.sin(turns)])
        for turns in [np.pi / 8 * np.arange(16)]
        for ring in (1.2, 2.2, 3.2, 4.2)
    ]
)


@dataclass
class Label:
    """Text at a place. A disc's number `is_fixed`: it neither shrinks nor gives way."""

    text: str
    x: float
    y: float
    look: Type
    anchor: tuple[float, float]
    angle: float
    plate: Look
    padding: tuple[float, float]
    halo: tuple[Colour, float] | None
    is_fixed: bool
    is_crowded: bool = False

    def corners(self, sheet: Sheet) -> Floats:
        """Return the (4, 2) corners of its lines."""
        return sheet.corners(self.text, self.x, self.y, self.look, self.anchor, self.angle)

    def box(self, sheet: Sheet) -> Box:
        """Return the upright box around it."""
        corners = self.corners(sheet)
        return Box(*corners.min(axis=0), *corners.max(axis=0))

    def draw(self, sheet: Sheet) -> None:
        """Draw it over its plate, or count it as left out."""
        if self.is_crowded:
            sheet.n_crowded += 1
            return
        corners = self.corners(sheet)
        corners += np.array(self.padding) * np.sign(corners - corners.mean(axis=0))
        sheet.shapes([polygon(corners)], self.plate)
        sheet.text(self.text, self.x, self.y, self.look, self.anchor, self.angle, self.halo)


def labels_of(sheet: Sheet, rows: Rows, frame: Frame, is_fixed: bool = False) -> list[Label]:
    """Return those labels of a `Text`, `Label` or `LabelSet` whose places are in the frame."""
    places = frame.points(rows)
    is_inside = frame.x.holds(places[:, 0]) & frame.y.holds(places[:, 1])
    # A glyph's offsets run down, and an annotation's up.
    down = 1 if type(rows.model).__name__ == "Text" else -1
    places = places + np.column_stack([rows.numbers("x_offset"), down * rows.numbers("y_offset")])
    texts, looks, angles = rows.column("text"), rows.types(sheet.smallest), rows.angles()
    aligns, baselines = rows.column("text_align"), rows.column("text_baseline")
    anchors = rows.column("anchor") if rows.has("anchor") else ["auto"] * len(rows)
    plates, borders = rows.colours("background_fill"), rows.colours("border_line")
    halos, padding = rows.colours("text_outline"), getattr(rows.model, "padding", 0)
    widths = (
        rows.numbers("text_outline_width") if rows.has("text_outline_width") else 1 + 0 * angles
    )
    return [
        Label(
            text,
            x=places[row, 0],
            y=places[row, 1],
            look=looks[row],
            anchor=(_ACROSS[aligns[row]], _DOWN[baselines[row]])
            if anchors[row] == "auto"
            else anchor_of(anchors[row]),
            angle=angles[row],
            plate=Look(plates[row], borders[row]),
            padding=_padding(padding),
            halo=(tuple(halos[row]), widths[row]) if halos[row, 3] else None,
            is_fixed=is_fixed,
        )
        for row in np.flatnonzero(is_inside)
        if (text := words(texts[row])).strip()
    ]


def _padding(given: Any) -> tuple[float, float]:
    """Return the room beside and above a label. Where each side has its own, they get the same."""
    if isinstance(given, tuple) and len(given) == 2:
        return given
    return (given, given) if isinstance(given, int | float) else (1, 1)


def fit(sheet: Sheet, labels: list[Label], room: Box) -> None:
    """Shrink each size of label until they are apart, off the discs, and within the `room`.

    If even the smallest type would not do, a label gives way to those before it.
    """
    groups = defaultdict(list)
    for label in labels:
        if not label.is_fixed:
            groups[label.look.size].append(label)
    numbers = shapely.union_all([shapely.box(*own.box(sheet)) for own in labels if own.is_fixed])
    discs = numbers.buffer(_AROUND_NUMBER)

    def n_on_discs(group: list[Label], size: float) -> int:
        for label in group:
            label.look = label.look._replace(size=size)
        return sum(discs.intersects(shapely.box(*own.box(sheet))) for own in group)

    for size, group in groups.items():
        unavoidable = n_on_discs(group, sheet.smallest)
        for smaller in [*np.arange(size, sheet.smallest, -_STEP), sheet.smallest]:
            is_clear = n_on_discs(group, smaller) <= unavoidable + _TOUCHING * len(group)
            clashes = _clashes(sheet, group)
            if (
                is_clear
                and not clashes
                and not any(max(own.box(sheet).beyond(room)) > 1 for own in group)
            ):
                break
        for later, earlier in clashes:
            group[later].is_crowded |= not group[earlier].is_crowded
        for label in group:
            _bring_in(sheet, label, room)


def _clashes(sheet: Sheet, labels: list[Label]) -> list[tuple[int, int]]:
    """Return in order the pairs that overlap, the later first. Text may be printed over itself."""
    shapes = []
    for label in labels:
        corners = label.corners(sheet)
        down = corners[3] - corners[0]
        inward = _LEADING * label.look.size * down / np.linalg.norm(down)
        shapes.append(shapely.Polygon(corners + np.outer([1, 1, -1, -1], inward)))
    pairs = shapely.STRtree(shapes).query(shapes, "intersects").T.tolist()
    keys = [(label.text, label.x, label.y) for label in labels]
    return sorted((one, other) for one, other in pairs if one > other and keys[one] != keys[other])


def _bring_in(sheet: Sheet, label: Label, room: Box) -> None:
    """Wrap a label to the room that it has from its place, if that is much, and move it inside."""
    width = {0.0: room.right - label.x, 1.0: label.x - room.left}.get(label.anchor[0], room.width)
    label.text = sheet.fonts.wrapped(label.text, label.look, max(width, room.width / 2))
    left, top, right, bottom = label.box(sheet).beyond(room)
    label.x, label.y = label.x + left - right, label.y + top - bottom


def pitch(data: dict[str, Any], frame: Frame) -> float:
    """Return the least pixels between discs at x, y if they stand in a column, or else infinity."""
    if not {"x", "y", "size"} <= set(data) or len(set(data["x"])) != 1:
        return np.inf
    return float(np.diff(np.unique(frame.y(data["y"]))).min(initial=np.inf))


def spread(data: dict[str, Any], diameter: float, frame: Frame) -> dict[str, Any]:
    """Return the data of discs at x, y with lines from x0, y0, moved so that none covers another.

    A disc takes the first of its places in xs, ys that is in view and free, or else stands beside
    one. Where there is no room at all it stays, since paper cannot be zoomed.
    """
    places = [(data[f"{side}s"] if "xs" in data else np.c_[data[f"{side}0"]]) for side in "xy"]
    inner = frame.box.inset(*[diameter / 2] * 4)
    discs, anchors = np.full((2, len(places[0]), 2), np.nan)

    def first_free(spots: Floats) -> Floats | None:
        gaps = np.linalg.norm(spots[:, None] - discs, axis=2)
        is_free = ~(gaps <= diameter + 1).any(axis=1)
        is_free &= ((spots >= inner[:2]) & (spots <= inner[2:])).all(axis=1)
        return spots[is_free.argmax()] if is_free.any() else None

    for row, (xs, ys) in enumerate(zip(*places, strict=True)):
        spots = np.column_stack([frame.x(xs), frame.y(ys)])
        spots = spots[frame.x.holds(spots[:, 0]) & frame.y.holds(spots[:, 1])]
        if (spot := first_free(spots)) is not None:
            discs[row] = anchors[row] = spot
        elif len(spots):
            anchors[row] = spots[0]
    for row in np.flatnonzero(np.isnan(discs[:, 0]) & ~np.isnan(anchors[:, 0])).tolist():
        spot = first_free(anchors[row] + diameter * _AROUND)
        discs[row] = anchors[row] if spot is None else spot
    moved = {}
    for index, (side, scale) in enumerate((("x", frame.x), ("y", frame.y))):
        per_pixel = np.diff(scale.ends)[0] / np.diff(scale.pixels)[0]
        for name, pixels in ((side, discs), (f"{side}0", anchors)):
            moved[name] = scale.ends[0] + per_pixel * (pixels[:, index] - scale.pixels[0])
    return dict(data) | moved
