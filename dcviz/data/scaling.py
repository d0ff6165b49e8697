"""Putting numeric features on one scale, with gaps filled and heavy tails drawn in."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from dcviz.core.kernel.blocks import map_blocks, row_slices
from dcviz.core.types import Floats, Mask
from dcviz.data import geography

Scale = Literal["auto", "standard"] | None

_SAMPLED_ROWS = 20_000
# No training value is left farther out than this, so a rare flag cannot outweigh the table.
_FARTHEST = 8


@dataclass(frozen=True)
class Scaler:
    """Maps x to (f(x) - offset) / spread, column by column, after filling gaps with `median`.

    Where `tail` is a number, f(x) = asinh((x - median) / tail); where it is NaN, f(x) = x.
    Coordinates first go through their map `projection`.
    """

    median: Floats
    tail: Floats
    offset: Floats
    spread: Floats
    projection: str = ""

    @classmethod
    def of_places(cls, raw: Floats, names: list[str], planar: bool) -> Self:
        """Put two coordinates on a flat map, and scale both of its axes alike."""
        projection = geography.choose_projection(raw, names, planar)
        flat = geography.project(raw[~np.isnan(raw).any(axis=1)], projection)
        spread = np.full(2, np.sqrt(flat.var(axis=0).mean()) or 1.0)
        return cls(flat.mean(axis=0), np.full(2, np.nan), flat.mean(axis=0), spread, projection)

    @classmethod
    def fit(cls, raw: Floats, scale: Scale, numeric: Mask) -> Self:
        """Measure the columns. Those that are not `numeric` are 0/1 flags, and stay as they are."""
        n_columns = raw.shape[1]
        extremes = np.nan_to_num(np.array([np.fmin.reduce(raw), np.fmax.reduce(raw)]))
        rows: np.ndarray | slice = slice(None)
        if len(raw) > _SAMPLED_ROWS:
            rows = np.random.default_rng(0).integers(len(raw), size=_SAMPLED_ROWS)
        some = np.ascontiguousarray(raw[rows].T)
        median = _median(some, fallback=extremes[0])
        tail, offset, spread = np.full(n_columns, np.nan), np.zeros(n_columns), np.ones(n_columns)
        if scale is None:
            return cls(median, tail, offset, spread)

        deviations = np.nan_to_num(some - median[:, None], copy=False)
        extremes = extremes - median
        if scale == "auto":
            reach = np.abs(extremes).max(axis=0)
            # Ties at the median are left out, or a column that is mostly zero would have no spread.
            typical = _median(np.where(deviations == 0, np.nan, np.abs(deviations)), reach) / 0.6745
            usual = _deviation(deviations, reach)
            skewed = (usual > 1.5 * typical) | (reach > 12 * typical)
            heavy = numeric & skewed & (reach > min(4.5, 0.8 * np.sqrt(len(raw))) * usual)
            tail[heavy] = typical[heavy]
            deviations[heavy] = np.arcsinh(deviations[heavy] / tail[heavy, None])
            extremes[:, heavy] = np.arcsinh(extremes[:, heavy] / tail[heavy])
        mean = deviations.mean(axis=1)
        reach = np.abs(extremes - mean).max(axis=0)
        deviation = _deviation(deviations, reach)
        if scale == "auto":
            deviation = np.maximum(deviation, reach / _FARTHEST)
        offset = np.where(numeric, mean + np.where(np.isnan(tail), median, 0), 0)
        return cls(median, tail, offset, np.where(numeric & (deviation > 0), deviation, 1))

    def transform(self, raw: Floats) -> Floats:
        """Return the scaled rows."""
        scaled = np.empty_like(raw, np.float64)  # in the same order, so that passes are straight
        heavy = np.flatnonzero(~np.isnan(self.tail))

        def fill(rows: slice) -> None:
            block = scaled[rows]
            own = geography.project(raw[rows], self.projection) if self.projection else raw[rows]
            if np.isnan(own.min(initial=0)):
                own = np.where(np.isnan(own), self.median, own)
            np.subtract(own, self.offset, out=block)
            if len(heavy):
                drawn_in = np.arcsinh((own[:, heavy] - self.median[heavy]) / self.tail[heavy])
                block[:, heavy] = drawn_in - self.offset[heavy]
            block /= self.spread

        map_blocks(fill, row_slices(*raw.shape))
        return scaled

    def columns(self, kept: Mask | list[int]) -> Self:
        """Return the scaler of some of the columns."""
        return type(self)(self.median[kept], self.tail[kept], self.offset[kept], self.spread[kept])

    def inverse(self, scaled: Floats) -> Floats:
        """Return scaled rows in the user's units."""
        values = scaled * self.spread + self.offset
        heavy = ~np.isnan(self.tail)
        values[..., heavy] = np.sinh(values[..., heavy]) * self.tail[heavy] + self.median[heavy]
        return geography.unproject(values, self.projection) if self.projection else values


def _median(columns: Floats, fallback: Floats) -> Floats:
    """Return the median of each row of `columns`, skipping NaN; `nanmedian` loops in Python."""
    ordered = np.sort(columns, axis=1)
    count = np.count_nonzero(~np.isnan(ordered), axis=1)
    each = np.arange(len(columns))
    middle = ordered[each, (count - 1) // 2] / 2 + ordered[each, count // 2] / 2
    return np.where(count > 0, middle, fallback)


def _deviation(columns: Floats, reach: Floats) -> Floats:
    """Return standard deviations, in a way that neither overflows nor underflows."""
    unit = np.where(reach > 0, reach, 1)
    return np.asarray(unit * (columns / unit[:, None]).std(axis=1))
