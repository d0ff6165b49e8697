"""The shapes of Bokeh's glyphs. Each function gives a path for each row, or one for them all."""

from collections.abc import Callable
from copy import copy
from functools import lru_cache, partial
from typing import Any

import numpy as np
import shapely
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from dcviz.core.types import Floats
from dcviz.export.figures import colours
from dcviz.export.figures.frame import Frame, Scale
from dcviz.export.figures.paper import Box, UndrawableError
from dcviz.export.figures.sheet import CLEAR, Look, Sheet, outline, polygon, turned
from dcviz.export.figures.specs import Rows, numbers

_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
# Matplotlib's marker for each of Bokeh's, and its width and height if those differ.
_MARKERS: dict[str, tuple[Any, float, float]] = {
    "circle": ("o", 1, 1),
    "square": ("s", 1, 1),
    "diamond": ("D", 0.47, 0.71),
    "triangle": ("^", 1, 0.87),
    "inverted_triangle": ("v", 1, 0.87),
    "hex": ("H", 1, 1),
    "star": ("*", 1, 1),
    "plus": ("P", 1, 1),
    "cross": ("+", 1, 1),
    "x": ("x", 0.71, 0.71),
    "y": ("1", 1, 1),
    "dash": ("_", 1, 1),
    "dot": ("o", 0.25, 0.25),
    "asterisk": ((8, 2, 0), 1, 1),
}
_HATCHES = {own: own for own in "/\\|-+x.o"} | {
    "right_diagonal_line": "/",
    "left_diagonal_line": "\\",
    "vertical_line": "|",
    "horizontal_line": "-",
    "cross": "+",
    "diagonal_cross": "x",
    "dot": ".",
    "ring": "o",
}
# Matplotlib's hatching is coarse unless its sign is repeated.
_HATCH_DENSITY = 4


def draw(sheet: Sheet, rows: Rows, frame: Frame) -> None:
    """Draw any glyph but text."""
    kind = type(rows.model).__name__
    if rows.model.decorations:
        raise UndrawableError.of("a glyph with decorations")
    if kind == "Scatter":
        paint(sheet, rows, markers(rows), frame.points(rows))
    elif kind in ("Image", "ImageRGBA"):
        _images(sheet, rows, frame)
    elif kind in _JOINED:
        first = copy(rows)
        first.chosen = rows.chosen[:1]
        paint(sheet, first, [_JOINED[kind](rows, frame)])
    elif kind in _BY_ROW:
        paint(sheet, rows, _BY_ROW[kind](rows, frame))
    else:
        raise UndrawableError.of(rows.model)


def paint(sheet: Sheet, rows: Rows, paths: list[Path], places: Floats | None = None) -> None:
    """Fill, stroke and hatch the rows' paths."""
    sheet.shapes(paths, rows.look(), places)
    patterns = rows.column("hatch_pattern") if rows.has("hatch_pattern") else []
    for pattern in sorted(set(patterns) - {None, " ", "blank"}):
        if pattern not in _HATCHES:
            raise UndrawableError.of(f"the hatching {pattern!r}")
        inks = rows.colours("hatch") * np.array([[own == pattern] for own in patterns])
        sheet.shapes(paths, Look(CLEAR, inks, hatch=_HATCHES[pattern] * _HATCH_DENSITY), places)


def markers(rows: Rows, largest: float = np.inf) -> list[Path]:
    """Return a scatter's markers around the origin; only one if they are all the same."""
    sizes = rows.numbers("size").clip(max=largest)
    kinds = list(zip(rows.column("marker"), sizes.tolist(), rows.angles().tolist(), strict=True))
    return [_marker(*kind) for kind in (kinds[:1] if len(set(kinds)) == 1 else kinds)]


@lru_cache(256)
def _marker(name: str, size: float, angle: float) -> Path:
    parts = []
    for part in [name] if name in _MARKERS else str(name).split("_"):  # such as "circle_cross"
        if part not in _MARKERS:
            raise UndrawableError.of(f"the marker {name!r}")
        sign, width, height = _MARKERS[part]
        marker = MarkerStyle(sign, "full")
        shape = Affine2D().scale(width * size, height * size).rotate(angle).scale(1, -1)
        parts.append(marker.get_path().transformed(marker.get_transform() + shape))
    return Path.make_compound_path(*parts)


def _rings(points: Floats) -> Path:
    """Close each run of (points, 2) between NaNs."""
    runs = np.split(points, np.flatnonzero(np.isnan(points).any(axis=1)))
    runs = [runs[0], *(run[1:] for run in runs[1:])]
    return Path.make_compound_path(*(polygon(run) for run in runs if len(run)))


def _stepped(points: Floats, mode: str) -> Floats:
    """Return the corners of steps, which rise "before", "after" or at the "center" of each."""
    along, values = points.T
    rises = {"before": along[:-1], "after": along[1:], "center": (along[:-1] + along[1:]) / 2}[mode]
    return np.column_stack([np.r_[along[0], rises.repeat(2), along[-1]], values.repeat(2)])


def _area(rows: Rows, frame: Frame, is_level: bool) -> Path:
    """Return the area between two curves, which if it `is_level` are functions of y."""
    pairs = [("x1", "y"), ("x2", "y")] if is_level else [("x", "y1"), ("x", "y2")]
    sides, order = [frame.points(rows, *pair) for pair in pairs], -1 if is_level else 1
    if rows.has("step_mode"):
        sides = [_stepped(side[:, ::order], rows.model.step_mode)[:, ::order] for side in sides]
    corners = np.concatenate([sides[0], sides[1][::-1]])
    return _rings(corners[~np.isnan(corners).any(axis=1)])


def _lines(rows: Rows, frame: Frame) -> list[Floats]:
    pairs = zip(rows.column("xs"), rows.column("ys"), strict=True)
    return [np.column_stack([frame.x(xs), frame.y(ys)]) for xs, ys in pairs]


def _multi_polygons(rows: Rows, frame: Frame) -> list[Path]:
    """Return polygons with holes, which are left unfilled by winding the other way."""
    paths = []
    for row in zip(rows.column("xs"), rows.column("ys"), strict=True):
        rings = []
        for part in zip(*row, strict=True):
            for index, (xs, ys) in enumerate(zip(*part, strict=True)):
                ring = np.column_stack([frame.x(xs), frame.y(ys)])
                if len(ring) > 2:
                    is_reversed = shapely.LinearRing(ring).is_ccw == (index > 0)
                    rings.append(polygon(ring[::-1] if is_reversed else ring))
        paths.append(Path.make_compound_path(*rings))
    return paths


def _curves(rows: Rows, frame: Frame, controls: tuple[str, ...] = ()) -> list[Path]:
    """Return segments, or Bézier curves by one or two control points."""
    names = [("x0", "y0"), *((f"cx{own}", f"cy{own}") for own in controls), ("x1", "y1")]
    code = (Path.LINETO, Path.CURVE3, Path.CURVE4)[len(controls)]
    codes = np.array([Path.MOVETO, *[code] * (len(names) - 1)])
    return [Path(own, codes) for own in np.stack([frame.points(rows, *own) for own in names], 1)]


def _sides(rows: Rows, scale: Scale, names: tuple[str, ...]) -> list[Floats]:
    """Return where boxes begin and end along a scale.

    The `names` are of both ends, of a middle or a start and a length, or none for the whole frame.
    """
    if not names:
        return [np.full(len(rows), end) for end in scale.pixels]
    first, second = (numbers(rows.column(name), scale.limits) for name in (names[0], names[-1]))
    if names[-1] in ("width", "height"):
        first = first if type(rows.model).__name__ == "Block" else first - second / 2
        second = first + second
    return [scale(first), scale(second)]


def _boxes(rows: Rows, frame: Frame, x: tuple[str, ...], y: tuple[str, ...]) -> list[Path]:
    (left, right), (bottom, top) = _sides(rows, frame.x, x), _sides(rows, frame.y, y)
    boxes = np.column_stack([left, top, right, bottom])
    return [outline(Box(*own)) if np.isfinite(own).all() else _rings(boxes[:0]) for own in boxes]


def _spans(rows: Rows, frame: Frame, x: tuple[str, ...], y: tuple[str, ...]) -> list[Path]:
    ends = np.stack([_sides(rows, frame.x, x), _sides(rows, frame.y, y)])
    return [Path(own) for own in ends.T]


def _stretched(rows: Rows, frame: Frame, shape: Path) -> list[Path]:
    """Return a shape from -1 to 1 at each row's place, with its width, height and angle."""
    halves = np.c_[frame.reach(rows, "x", "width", 0.5), frame.reach(rows, "y", "height", 0.5)]
    return [
        Path(turned(shape.vertices * half, angle) + middle, shape.codes)
        for middle, half, angle in zip(frame.points(rows), halves, rows.angles(), strict=True)
    ]


def _radii(rows: Rows, frame: Frame, name: str = "radius") -> Floats:
    across, down = frame.reach(rows, "x", name), frame.reach(rows, "y", name)
    choices = {"x": across, "y": down, "max": np.fmax(across, down), "min": np.fmin(across, down)}
    return choices[getattr(rows.model, "radius_dimension", "x")]


def _ngons(rows: Rows, frame: Frame) -> list[Path]:
    paths = []
    parts = frame.points(rows), _radii(rows, frame), rows.column("n"), rows.angles()
    for middle, radius, count, angle in zip(*parts, strict=True):
        turns = 2 * np.pi * np.arange(count) / count - angle
        paths.append(polygon(middle + radius * np.column_stack([np.sin(turns), -np.cos(turns)])))
    return paths


def _hex_tiles(rows: Rows, frame: Frame) -> list[Path]:
    glyph, q, r = rows.model, rows.numbers("q")[:, None], rows.numbers("r")[:, None]
    turns, scale = np.pi / 3 * np.arange(6), rows.numbers("scale")[:, None]
    if glyph.orientation == "pointytop":
        x = (np.sqrt(3) * (q + r / 2) + scale * np.sin(turns)) / glyph.aspect_scale
        y = -1.5 * r + scale * np.cos(turns)
    else:
        x = 1.5 * q + scale * np.cos(turns)
        y = (-np.sqrt(3) * (r + q / 2) + scale * np.sin(turns)) * glyph.aspect_scale
    return [polygon(own) for own in np.dstack([frame.x(glyph.size * x), frame.y(glyph.size * y)])]


def _round(rows: Rows, frame: Frame, is_closed: bool = True) -> list[Path]:
    """Return circles, rings, or arcs and wedges of either."""
    is_ring, is_whole = rows.has("inner_radius"), not rows.has("start_angle")
    outer = _radii(rows, frame, "outer_radius" if is_ring else "radius")
    inner = _radii(rows, frame, "inner_radius") if is_ring else 0 * outer
    angles = np.tile([0.0, 360], (len(rows), 1))
    if not is_whole:
        angles = np.degrees(np.column_stack([rows.angles("start_angle"), rows.angles("end_angle")]))
        angles = angles[:, ::-1] if rows.model.direction == "clock" else angles
    paths = []
    for middle, hole, radius, ends in zip(frame.points(rows), inner, outer, angles, strict=True):
        arc = Path.arc(*np.nan_to_num(ends))
        unit, codes = np.asarray(arc.vertices) * [1, -1], np.asarray(arc.codes)
        points = radius * unit
        if is_closed and (is_ring or not is_whole):
            points = np.concatenate([points, hole * unit[::-1], points[:1]])
            joint = Path.MOVETO if is_whole else Path.LINETO
            codes = np.r_[codes, joint, codes[1:], Path.CLOSEPOLY]
        paths.append(Path(points + middle, codes))
    return paths


def _images(sheet: Sheet, rows: Rows, frame: Frame) -> None:
    glyph = rows.model
    if "screen" in (rows.units("dw"), rows.units("dh")):
        raise UndrawableError.of("an image that is sized in pixels")
    right, down = anchor_of(glyph.anchor)
    sides = []
    for scale, start, name, share in ((frame.x, "x", "dw", right), (frame.y, "y", "dh", 1 - down)):
        lengths = rows.numbers(name)
        starts = numbers(rows.column(start), scale.limits) - share * lengths
        sides += [scale(starts), scale(starts + lengths)]
    parts = rows.column("image"), rows.numbers("global_alpha"), *sides
    for image, alpha, x0, x1, y0, y1 in zip(*parts, strict=True):
        if rows.has("color_mapper"):
            pixels = colours.mapped(glyph.color_mapper, image)
        else:
            pixels = np.ascontiguousarray(image).view(np.uint8).reshape(*image.shape[:2], 4) / 255
        pixels[..., 3] *= alpha
        pixels = pixels[::-1] if ("bottom" in glyph.origin) == (y0 > y1) else pixels
        pixels = pixels[:, ::-1] if ("left" in glyph.origin) == (x0 > x1) else pixels
        sheet.image(pixels, Box(min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)))


def anchor_of(anchor: Any) -> tuple[float, float]:
    """Return how far right and down in a box an anchor is, from 0 to 1, such as "top_left"."""
    shares = {"left": 0, "start": 0, "top": 0, "center": 0.5, "right": 1, "end": 1, "bottom": 1}
    if not isinstance(anchor, str):
        return shares.get(anchor[0], anchor[0]), shares.get(anchor[1], anchor[1])
    right = next((shares[own] for own in ("left", "right") if own in anchor), 0.5)
    return right, next((shares[own] for own in ("top", "bottom") if own in anchor), 0.5)


_JOINED: dict[str, Callable[[Rows, Frame], Path]] = {
    "Line": lambda rows, frame: Path(frame.points(rows)),
    "Step": lambda rows, frame: Path(_stepped(frame.points(rows), rows.model.mode)),
    "Patch": lambda rows, frame: _rings(frame.points(rows)),
    **dict.fromkeys(("VArea", "VAreaStep"), partial(_area, is_level=False)),
    **dict.fromkeys(("HArea", "HAreaStep"), partial(_area, is_level=True)),
}
_BY_ROW: dict[str, Callable[[Rows, Frame], list[Path]]] = {
    "MultiLine": lambda rows, frame: [Path(own) for own in _lines(rows, frame)],
    "Patches": lambda rows, frame: [_rings(own) for own in _lines(rows, frame)],
    "MultiPolygons": _multi_polygons,
    "Segment": _curves,
    "Quadratic": partial(_curves, controls=("",)),
    "Bezier": partial(_curves, controls=("0", "1")),
    "Quad": partial(_boxes, x=("left", "right"), y=("bottom", "top")),
    "Block": partial(_boxes, x=("x", "width"), y=("y", "height")),
    "HBar": partial(_boxes, x=("left", "right"), y=("y", "height")),
    "VBar": partial(_boxes, x=("x", "width"), y=("bottom", "top")),
    "HStrip": partial(_boxes, x=(), y=("y0", "y1")),
    "VStrip": partial(_boxes, x=("x0", "x1"), y=()),
    "HSpan": partial(_spans, x=(), y=("y",)),
    "VSpan": partial(_spans, x=("x",), y=()),
    "Rect": partial(_stretched, shape=polygon(_SQUARE)),
    "Ellipse": partial(_stretched, shape=Path.unit_circle()),
    "Ngon": _ngons,
    "HexTile": _hex_tiles,
    **dict.fromkeys(("Circle", "Annulus", "Wedge", "AnnularWedge"), _round),
    "Arc": partial(_round, is_closed=False),
}
