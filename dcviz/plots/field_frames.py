"""Where a grid's cells go within one small map or chart, whose sides run from 0 to 1."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from dcviz.analysis.describe.patterns import stem_and_step
from dcviz.analysis.describe.profiles import shorten
from dcviz.core.types import Floats, Ints
from dcviz.data.fields import axes, wording
from dcviz.data.fields.grid import Grid
from dcviz.data.schema.kinds import spell

Ticks = dict[float, str]

# A small map is about so many pixels wide, so it needs no more cells.
_PIXELS = 160
_CHART_ASPECT, _ASPECTS = 1.9, (0.5, 3.0)
# The gap between two series of a profile, as a share of the width; and the least that is named.
_GAP, _NAMED_SERIES = 0.02, 0.12
_LETTERS = 10


@dataclass(frozen=True)
class Frame:
    """The `cells` of a map's pixels, from its lower left corner, or of a curve's points at `x`.

    They are -1 where there is none. The `aspect` is the width over the height.
    """

    cells: Ints
    aspect: float
    x_ticks: Ticks
    y_ticks: Ticks
    x: Floats | None = None

    def picked(self, values: Floats) -> Floats:
        """Return values by cell, along their last axis, by pixel or point."""
        return np.where(self.cells < 0, np.nan, values[..., self.cells]).astype(np.float32)


def frame_of(grid: Grid, layer: int) -> Frame:
    """Lay out one of a grid's layers: as a map if it has two dimensions or places, or a curve."""
    template, cells = grid.template, np.flatnonzero(grid.layers == layer)
    dims = [d for d in template.dims if d not in grid.layer_dims and template.sizes[d] > 1]
    if grid.place is not None and dims and set(grid.place[0].dims) == set(grid.place[1].dims):
        north, east = (grid.by_cell(own.variable)[cells] for own in grid.place)
        return _of_places(north, east, cells)
    if len(dims) < 2:
        return _of_curve(template[(dims or template.dims)[-1]], cells)
    sheet = xr.Variable(dims, cells.reshape([template.sizes[dim] for dim in dims]))
    if grid.place is not None:
        lat, lon = grid.place
        north, east = lat.values.astype(float), axes.unwrapped(lon.values.astype(float))
        (rows, heights), (columns, widths) = _pixels(north), _pixels(east)
        return _on_earth(
            sheet.transpose(*lat.dims, *lon.dims).values[np.ix_(rows, columns)], heights, widths
        )
    y, x = (template[dim] for dim in (dims[::-1] if dims[0] == "x" else dims))
    (rows, heights), (columns, widths) = _pixels(_numbers(y)), _pixels(_numbers(x))
    y_ticks = round_ticks(*heights)
    if y.name not in template.coords:  # the rows of an image run downward
        rows, y_ticks = rows[::-1], {1 - place: text for place, text in y_ticks.items()}
    pixels = sheet.transpose(y.name, x.name).values[np.ix_(rows, columns)]
    return Frame(pixels, float(np.clip(x.size / y.size, *_ASPECTS)), round_ticks(*widths), y_ticks)


def _numbers(coordinate: xr.DataArray) -> Floats:
    """Return a coordinate's values, or its positions if it has no numbers."""
    is_numeric = coordinate.dtype.kind in "iuf"
    return (
        coordinate.values.astype(float) if is_numeric else np.arange(coordinate.size, dtype=float)
    )


def _pixels(centres: Floats) -> tuple[Ints, Floats]:
    """Return the nearest step to each of a rising row of pixels, and that row's two ends."""
    rising = np.sort(centres)
    steps = np.diff(rising)
    ends = np.array([rising[0] - steps[0] / 2, rising[-1] + steps[-1] / 2])
    count = min(len(centres), _PIXELS) if np.allclose(steps, steps[0], rtol=0.02) else _PIXELS
    return KDTree(centres[:, None]).query(_middles(ends, count)[:, None])[1], ends


def _middles(ends: Floats, count: int) -> Floats:
    return np.asarray(ends[0] + np.ptp(ends) * (np.arange(count) + 0.5) / count)


def _of_places(lat: Floats, lon: Floats, cells: Ints) -> Frame:
    """Give each pixel the nearest cell of a curvilinear grid, a mesh or a set of stations."""
    known = np.isfinite(lat + lon)
    lat, lon, cells = lat[known], axes.unwrapped(lon[known]), cells[known]
    tree = KDTree(axes.on_sphere(lat, lon))
    # Its fourth neighbour tells a cell's size, also where cells are oblong.
    sizes = tree.query(tree.data, [min(5, len(cells))])[0][:, 0]
    margin = max(np.degrees(np.median(sizes)) / 2, 1e-6) * np.array([-1, 1])
    heights = np.clip(margin + np.quantile(lat, [0, 1]), -90, 90)
    widths = margin + np.quantile(lon, [0, 1])
    pixels = np.meshgrid(_middles(heights, _PIXELS // 2), _middles(widths, _PIXELS), indexing="ij")
    gaps, nearest = tree.query(axes.on_sphere(*pixels))
    return _on_earth(np.where(gaps <= 0.75 * sizes[nearest], cells[nearest], -1), heights, widths)


def _on_earth(pixels: Ints, heights: Floats, widths: Floats) -> Frame:
    """Frame an equirectangular map, which is true to scale at its middle latitude."""
    (south, north), (west, east) = heights.tolist(), widths.tolist()
    height, width = north - south, east - west
    aspect = np.clip(width * np.cos(np.radians(heights.mean())) / height, *_ASPECTS)
    x_ticks = round_ticks(west, east, lambda value: wording.longitude(value, width))
    y_ticks = round_ticks(south, north, lambda value: wording.latitude(value, height))
    return Frame(pixels, float(aspect), x_ticks, y_ticks)


def _of_curve(coordinate: xr.DataArray, cells: Ints) -> Frame:
    if coordinate.dtype.kind in "OSUT":
        return _of_series(list(map(str, coordinate.values)), cells)
    numbers = _numbers(coordinate)
    order, low, high = np.argsort(numbers), numbers.min(), numbers.max()
    if coordinate.dtype.kind == "M":
        ticks = {0.5: " to ".join(wording.step_name(coordinate, end) for end in (0, -1))}
    else:
        ticks = round_ticks(low, high)
    if ticks and (units := coordinate.attrs.get("units")):
        ticks[max(ticks)] += f" {shorten(units, _LETTERS)}"
    return Frame(cells[order], _CHART_ASPECT, ticks, {}, (numbers[order] - low) / (high - low or 1))


def _of_series(names: list[str], cells: Ints) -> Frame:
    """Put named steps at even distances, with a break wherever another series begins."""
    stems, steps = zip(*map(stem_and_step, names), strict=True)
    runs = [list(run) for _, run in groupby(range(len(names)), stems.__getitem__)]
    if len(runs) == 1 or min(map(len, runs)) == 1:
        x, ends = np.linspace(0, 1, len(names)), (steps if len(runs) == 1 else names)
        marked = sorted({len(names) // 8, len(names) // 2, len(names) * 7 // 8})
        marked = marked if len(runs) == 1 else [marked[0], marked[-1]]
        return Frame(
            cells, _CHART_ASPECT, {x[i]: shorten(ends[i], _LETTERS) for i in marked}, {}, x
        )
    breaks = [run[0] for run in runs[1:]]
    x = np.arange(len(names)) / len(names) + _GAP * np.searchsorted(
        breaks, range(len(names)), "right"
    )
    x /= x[-1]
    ticks = {
        float(x[run].mean()): shorten(stems[run[0]], _LETTERS)
        for run in runs
        if np.ptp(x[run]) >= _NAMED_SERIES
    }
    return Frame(np.insert(cells, breaks, -1), _CHART_ASPECT, ticks, {}, np.insert(x, breaks, 0))


def round_ticks(low: float, high: float, write: Callable[[float], str] = spell) -> Ticks:
    """Return two or three round numbers well within a range, by their places in it."""
    if not high > low:
        return {}
    span = high - low
    for step in 10 ** np.floor(np.log10(span / 4)) * np.array([1, 2, 3, 5, 10]):
        first, last = np.ceil((low + span / 12) / step), np.floor((high - span / 12) / step)
        if last - first < 3:
            break
    return {(mark - low) / span: write(mark + 0.0) for mark in step * np.arange(first, last + 1)}
