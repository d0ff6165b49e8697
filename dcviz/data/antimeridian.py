"""Cutting shapes in longitude and latitude at 180°, so that none runs the wrong way round."""

from typing import Any

import numpy as np
import shapely
from shapely.affinity import translate

from dcviz.core.types import Floats

_WORLD = shapely.box(-180, -90, 180, 90)
# Published boundaries overshoot 180° by rounding errors, which are not worth a cut.
_EDGE = 180 + 1e-6


def rejoined(shapes: np.ndarray, longest_edge: float = 180) -> np.ndarray:
    """Cut the shapes that have an edge of more degrees than `longest_edge`, as from 179° to −179°.

    Such an edge is taken to go the short way, across the antimeridian.
    """
    shapes = np.array(shapes, dtype=object)
    west, _, east, _ = shapely.bounds(shapes).T
    for row in np.flatnonzero(np.isfinite(east) & np.isfinite(west) & (east > west + longest_edge)):
        parts = _parts(shapes[row])
        paths = [*shapely.get_rings(parts), *parts[shapely.get_dimensions(parts) == 1]]
        if any(_turns(shapely.get_coordinates(path), longest_edge).any() for path in paths):
            shapes[row] = _gathered([_cut(_continuous(part, longest_edge)) for part in parts])
    return shapes


def wrapped(shapes: np.ndarray) -> np.ndarray:
    """Bring longitudes beyond ±180°, as on a grid from 0° to 360°, into that range."""
    shapes = np.array(shapes, dtype=object)
    west, _, east, _ = shapely.bounds(shapes).T
    beyond = np.isfinite(east) & np.isfinite(west) & ((west < -_EDGE) | (east > _EDGE))
    whole = beyond & ((west >= 180) | (east <= -180))
    for three_d in (False, True):
        rows = whole & (shapely.has_z(shapes) == three_d)
        shapes[rows] = shapely.transform(shapes[rows], _turned_once, include_z=three_d)
    for row in np.flatnonzero(beyond & ~whole):
        shapes[row] = _gathered([_cut(part) for part in _parts(shapes[row])])
    return shapes


def _turned_once(corners: Floats) -> Floats:
    corners[:, 0] -= 360 * np.sign(corners[:, 0])
    return corners


def _parts(shape: Any) -> np.ndarray:
    parts = shapely.get_parts(shapely.get_parts(shape))
    return np.asarray(parts[~shapely.is_empty(parts)])


def _turns(corners: Floats, longest_edge: float) -> Floats:
    """Count, for each corner of a path, its crossings of the antimeridian eastwards so far."""
    steps = np.diff(corners[:, 0], prepend=corners[0, 0])
    # An edge from one side of the map to the other, as Antarctica has, is meant as it is drawn.
    crossing = (np.abs(steps) > longest_edge) & ~np.isclose(np.abs(steps), 360)
    return np.cumsum(-np.sign(steps) * crossing)


def _continuous(part: Any, longest_edge: float) -> Any:
    """Let the longitudes of a point, line or polygon run on past ±180°."""

    def corners_of(path: Any) -> Floats:
        corners = shapely.get_coordinates(path, include_z=path.has_z)
        corners[:, 0] += 360 * _turns(corners, longest_edge)
        return np.asarray(corners)

    def inside(ring: Any) -> Any:
        corners = corners_of(ring)
        if abs(corners[-1, 0] - corners[0, 0]) > 180:  # it goes round a pole
            closing = corners[[-1, 0]]
            closing[:, 1] = np.copysign(90, corners[:, 1].mean())
            corners = np.vstack([corners, closing])
        return _cut(shapely.Polygon(corners))

    if part.geom_type == "Point":
        return part
    if part.geom_type != "Polygon":
        return shapely.LineString(corners_of(part))
    return inside(part.exterior) - shapely.union_all([inside(hole) for hole in part.interiors])


def _cut(shape: Any) -> Any:
    """Cut a shape with continuous longitudes into the pieces that lie on the map."""
    if shape.is_empty or _WORLD.covers(shape.envelope):
        return shape if shape.is_valid else shapely.make_valid(shape, method="structure")
    valid = shapely.make_valid(shape, method="structure")
    pieces = _parts([translate(valid, 360 * turn) & _WORLD for turn in range(-2, 3)])
    return shapely.union_all(
        pieces[shapely.get_dimensions(pieces) == shapely.get_dimensions(shape)]
    )


def _gathered(pieces: list[Any]) -> Any:
    return pieces[0] if len(pieces) == 1 else shapely.union_all(pieces)
