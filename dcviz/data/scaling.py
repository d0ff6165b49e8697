"""Putting numeric features on one scale, with gaps filled and heavy tails drawn in."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from dcviz.core.kernel.blocks import map_blocks, row_slices
from dcviz.core.types import Floats, Ints, Mask
from dcviz.data import geography

Scale = Literal["auto", "standard"] | None

_SAMPLED_ROWS = 20_000
# Columns are measured in blocks that stay in the cache.
_CELLS_AT_ONCE = 50_000
# No training value is left farther out than this, so a rare flag cannot outweigh the table.
_FARTHEST = 8
# A normal distribution's median absolute deviation, in standard deviations.
_NORMAL_QUARTILE = 0.6745
# Tails are heavy if the standard deviation, or the farthest value, is so many robust spreads,
# and that value is also farther out than a normal sample's would be.
_SKEWED, _OUTLYING, _BEYOND_NORMAL = 1.5, 12, 4.5


@dataclass(frozen=True)
class Scaler:
    """Maps x to (f(x) - offset) / spread, column by column, after filling gaps with `median`.

    Where `tail` is a number, f(x) = asinh((x - median) / tail); where it is NaN, f(x) = x.
    Coordinates first go through their map `projection`.

    A row that has none of a column's flags gets the values `neutral` for them. Such flags have
    the position of the first one as their `flag_set`, and other features have -1.
    """

    median: Floats
    tail: Floats
    offset: Floats
    spread: Floats
    neutral: Floats
    flag_set: Ints
    projection: str = ""

    ARRAYS: ClassVar = ("median", "tail", "offset", "spread", "neutral", "flag_set")

    @classmethod
    def _without_flags(cls, median: Floats, tail: Floats, offset: Floats, spread: Floats) -> Self:
        return cls(median, tail, offset, spread, np.zeros(len(median)), np.full(len(median), -1))

    def with_neutral_flags(self, flags: list[int], shares: Floats) -> Self:
        """Let a row with none of these flags, which lie side by side, have their mean `shares`."""
        neutral, flag_set = self.neutral.copy(), self.flag_set.copy()
        neutral[flags], flag_set[flags] = shares, flags[0]
        return replace(self, neutral=neutral, flag_set=flag_set)

    def extended(self, *, median: Floats, offset: Floats, spread: Floats) -> Self:
        """Add features that have no heavy tails."""
        more = self._without_flags(median, np.full(len(median), np.nan), offset, spread)
        joined: dict[str, Any] = {
            name: np.append(getattr(self, name), getattr(more, name)) for name in self.ARRAYS
        }
        return replace(self, **joined)

    @classmethod
    def of_places(cls, raw: Floats, names: list[str], planar: bool) -> Self:
        """Put two coordinates on a flat map, and scale both of its axes alike."""
        projection = geography.choose_projection(raw, names, planar)
        flat = geography.project(raw[~np.isnan(raw).any(axis=1)], projection)
        spread = np.full(2, np.sqrt(flat.var(axis=0).mean()) or 1.0)
        plain = cls._without_flags(flat.mean(axis=0), np.full(2, np.nan), flat.mean(axis=0), spread)
        return replace(plain, projection=projection)

    @classmethod
    def fit(cls, raw: Floats, scale: Scale, numeric: Mask) -> Self:
        """Measure the columns. Those that are not `numeric` are 0/1 flags, and stay as they are."""
        parts = np.repeat([[0], [np.nan], [0], [1]], raw.shape[1], axis=1)
        if numeric.any():
            parts[:, numeric] = _measure(raw if numeric.all() else raw[:, numeric], scale)
        return cls._without_flags(*parts)

    def transform(self, raw: Floats) -> Floats:
        """Return the scaled rows."""
        scaled = np.empty_like(raw, np.float64)  # in the same order, so that passes are straight
        heavy = np.flatnonzero(~np.isnan(self.tail))
        firsts, counts = np.unique(self.flag_set[self.flag_set >= 0], return_counts=True)
        flag_sets = list(map(slice, firsts, firsts + counts))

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
            for flags in flag_sets:
                block[~own[:, flags].any(axis=1), flags] = self.neutral[flags]

        map_blocks(fill, row_slices(*raw.shape))
        return scaled

    def columns(self, kept: Mask | list[int]) -> Self:
        """Return the scaler of some of the columns."""
        parts = self.median, self.tail, self.offset, self.spread
        return self._without_flags(*(part[kept] for part in parts))

    def inverse(self, scaled: Floats) -> Floats:
        """Return scaled rows in the user's units."""
        values = scaled * self.spread + self.offset
        heavy = ~np.isnan(self.tail)
        values[..., heavy] = np.sinh(values[..., heavy]) * self.tail[heavy] + self.median[heavy]
        return geography.unproject(values, self.projection) if self.projection else values


def _measure(raw: Floats, scale: Scale) -> Floats:
    """Return the median, tail, offset and spread of numeric columns."""
    extremes = np.nan_to_num(np.array([np.fmin.reduce(raw), np.fmax.reduce(raw)]))
    rows: np.ndarray | slice = slice(None)
    if len(raw) > _SAMPLED_ROWS:
        rows = np.random.default_rng(0).integers(len(raw), size=_SAMPLED_ROWS)
    some = raw[rows].T

    def measure(columns: slice) -> Floats:
        return _measure_columns(np.sort(some[columns]), extremes[:, columns], len(raw), scale)

    width = max(_CELLS_AT_ONCE // some.shape[1], 1)
    blocks = [slice(start, start + width) for start in range(0, len(some), width)]
    return np.hstack(map_blocks(measure, blocks))


def _measure_columns(some: Floats, extremes: Floats, n_rows: int, scale: Scale) -> Floats:
    """Do `_measure` for sorted (columns, rows) values, of a table with these `extremes`."""
    n_columns = len(some)
    median = _median(some, fallback=extremes[0])
    tail, offset, spread = np.full(n_columns, np.nan), np.zeros(n_columns), np.ones(n_columns)
    if scale is None:
        return np.array([median, tail, offset, spread])

    deviations = some - median[:, None]
    deviations[np.isnan(deviations)] = 0
    extremes = extremes - median
    if scale == "auto":
        reach = np.abs(extremes).max(axis=0)
        # Ties at the median are left out, or a column that is mostly zero would have no spread.
        distances = np.sort(np.abs(deviations))
        typical = _median(distances, reach, skipped=np.sum(distances == 0, axis=1))
        typical /= _NORMAL_QUARTILE
        usual = _deviation(deviations, reach)
        skewed = (usual > _SKEWED * typical) | (reach > _OUTLYING * typical)
        heavy = skewed & (reach > min(_BEYOND_NORMAL, 0.8 * np.sqrt(n_rows)) * usual)
        tail[heavy] = typical[heavy]
        deviations[heavy] = np.arcsinh(deviations[heavy] / tail[heavy, None])
        extremes[:, heavy] = np.arcsinh(extremes[:, heavy] / tail[heavy])
    mean = deviations.mean(axis=1)
    reach = np.abs(extremes - mean).max(axis=0)
    deviation = _deviation(deviations, reach)
    if scale == "auto":
        deviation = np.maximum(deviation, reach / _FARTHEST)
    offset = mean + np.where(np.isnan(tail), median, 0)
    spread = np.where(deviation > 0, deviation, 1)
    return np.array([median, tail, offset, spread])


def _median(ordered: Floats, fallback: Floats, skipped: Ints | int = 0) -> Floats:
    """Return the median of each sorted row, less its NaN and its first `skipped` values."""
    count = ordered.shape[1] - np.isnan(ordered).sum(axis=1) - skipped
    middles = np.minimum(skipped + np.array([count - 1, count]) // 2, ordered.shape[1] - 1)
    return np.where(count > 0, np.sum(ordered[np.arange(len(ordered)), middles] / 2, 0), fallback)


def _deviation(columns: Floats, reach: Floats) -> Floats:
    """Return standard deviations, in a way that neither overflows nor underflows."""
    unit = np.where(reach > 0, reach, 1)
    return np.asarray(unit * (columns / unit[:, None]).std(axis=1))
