"""Amounts under a normal prior. With one variance for all clusters, DC maximizes their R²."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from dcviz.core.kernel.fused import Fused
from dcviz.core.outcomes.quantity import TINY, Quantity
from dcviz.core.types import Floats

# A value is wild if it lies beyond this quantile by more than the span of those within it.
_TAIL, _FEWEST_IN_TAIL = 0.02, 2
# An exponential distribution has a skewness of 2 and a kurtosis of 9. Least squares spends all but
# one cluster on a tail that is any heavier.
_MOST_SKEWNESS, _MOST_KURTOSIS = 2.0, 9.0
# Such a tail is drawn in until the values are this near to normal.
_DRAWN_SKEWNESS, _DRAWN_KURTOSIS = 0.5, 4.5
# The knees that are tried, in standard deviations.
_KNEES = 0.5 ** np.arange(16)
# New rows have Student's t around their cluster's mean, so that no single one decides a score.
_DEGREES_OF_FREEDOM = 5
# A few clusters seldom leave a smaller share of the variance, whatever a regression does.
_LEAST_DISPERSION = 0.05

_LOG_LIKELIHOOD = Fused(
    "n, sums, squares, prior, variance",
    "((sums**2 / (n + prior) - squares) / variance - log1p(n / prior)) / 2",
)
_BY_SIZE = Fused(
    "n, sums, prior, variance", "-((sums / (n + prior))**2 / variance + 1 / (n + prior)) / 2"
)


@dataclass(frozen=True, kw_only=True)
class Amounts(Quantity):
    """y ~ N(μ_k, σ²) in cluster k, with μ_k ~ N(0, σ² / `prior`) and σ² the `dispersion`.

    A row's statistics are 1, y and y², with a y for each column. To get y, a value is clipped to
    its `limits`, drawn in as asinh((value - origin) / knee) if its tail is heavy, and standardized.
    Several columns are then turned to their principal `axes`, which keeps their sum of squares.

    Attributes
    ----------
    limits : (2, columns)
    origins, knees, centres, spreads : (columns,)
        A knee of 0 leaves the column straight.
    """

    limits: Floats
    origins: Floats
    knees: Floats
    centres: Floats
    spreads: Floats
    axes: Floats

    is_rate = False

    @classmethod
    def fit(cls, values: Floats) -> Self:
        """Measure (rows, columns) values, in which NaN is a gap."""
        columns = [np.sort(column[~np.isnan(column)]) for column in values.T]
        limits = np.transpose([tame_limits(column) for column in columns])
        columns = [np.clip(column, *own) for column, own in zip(columns, limits.T, strict=True)]
        origins, knees = np.transpose([_origin_and_knee(column) for column in columns])
        drawn = list(map(_drawn_in, columns, origins, knees))
        plain = cls(
            limits=limits,
            origins=origins,
            knees=knees,
            centres=np.array([column.mean() for column in drawn]),
            spreads=np.array([column.std() or 1.0 for column in drawn]),
            axes=np.eye(len(columns)),
        )
        scores = plain.standardized(values)
        axes = np.linalg.eigh(np.round(scores.T @ scores, 6))[1][:, ::-1]
        return replace(plain, axes=axes * np.where(axes.sum(axis=0) < 0, -1, 1))

    def standardized(self, values: Floats) -> Floats:
        """Return the columns before they are turned. A gap is a column's mean."""
        drawn = map(_drawn_in, np.clip(values, *self.limits).T, self.origins, self.knees)
        return np.nan_to_num((np.transpose(list(drawn)) - self.centres) / self.spreads)

    def statistics(self, targets: Floats) -> Floats:
        """Return 1, y and y² of (rows, columns) values."""
        y = self.standardized(targets) @ self.axes
        return np.hstack([~np.isnan(targets).all(axis=1, keepdims=True), y, y**2])

    def _split(self, table: Floats) -> list[Floats]:
        end = 1 + len(self.axes)
        return [table[..., :1], table[..., 1:end], table[..., end:]]

    def parts(self, table: Floats) -> tuple[Floats, Floats]:
        """Return Σy, and n for each column."""
        sizes, sums, _ = self._split(table)
        return sums, np.broadcast_to(sizes, sums.shape)

    def log_likelihood(self, table: Floats) -> Floats:
        """Return ((Σy)² / (n + n⁰) - Σy²) / 2σ² - log(1 + n / n⁰) / 2, summed over columns."""
        return _LOG_LIKELIHOOD(*self._split(table), self.prior, self.dispersion).sum(axis=-1)

    def slope(self, table: Floats) -> Floats:
        """Return the derivatives by n, Σy and Σy²."""
        sizes, sums, _ = self._split(table)
        by_size = _BY_SIZE(sizes, sums, self.prior, self.dispersion).sum(axis=-1, keepdims=True)
        by_sums = sums / ((sizes + self.prior) * self.dispersion)
        return np.concatenate([by_size, by_sums, np.full(sums.shape, -0.5 / self.dispersion)], -1)

    def information(self, totals: Floats) -> float:
        """Return the variance over 2σ², which makes the criterion the share that is explained."""
        size, sums, squares = self._split(totals)
        variance = np.sum(squares / (size + TINY) - (sums / (size + TINY)) ** 2)
        return float(variance / (2 * self.dispersion * np.log(2)))

    def with_dispersion(self, measured: float) -> Self:
        """Take the regression's residual variance for σ²."""
        return replace(self, dispersion=float(np.clip(measured, _LEAST_DISPERSION, 1)))

    def variances(self, table: Floats) -> Floats:
        """Return the pooled variance, with one more row that has the overall variance of 1."""
        sizes, sums, squares = self._split(table)
        within = np.maximum(np.sum(squares - sums**2 / (sizes + TINY), axis=0), 0)
        return np.asarray((within + 1) / (max(sizes.sum() - np.count_nonzero(sizes), 0) + 1))

    def log_densities(self, table: Floats, statistics: Floats) -> Floats:
        """Return those of Student's t, with the pooled variance."""
        scales = np.sqrt(self.variances(table) * (_DEGREES_OF_FREEDOM - 2))
        y = self.parts(statistics)[0]
        squares = cdist(y / scales, self.means(table) / scales, "sqeuclidean")
        return np.asarray(-(_DEGREES_OF_FREEDOM + len(scales)) / 2 * np.log1p(squares))


def tame_limits(ordered: Floats) -> tuple[float, float]:
    """Return the lowest and the highest of some sorted values that are not wild.

    Where most are one value, such as claims of 0, the others alone say what is wild.
    """
    median = ordered[len(ordered) // 2]
    others = ordered[ordered != median]
    count = max(int(_TAIL * len(others)), _FEWEST_IN_TAIL)
    if len(others) <= 4 * count:
        return float(ordered[0]), float(ordered[-1])
    low, high = min(others[count], median), max(others[-1 - count], median)
    tame = ordered[(ordered >= 2 * low - high) & (ordered <= 2 * high - low)]
    return float(tame[0]), float(tame[-1])


def _drawn_in(column: Floats, origin: float, knee: float) -> Floats:
    return np.asarray(np.arcsinh((column - origin) / knee) if knee else column - origin)


def _shape(column: Floats) -> tuple[float, float]:
    """Return the skewness and the kurtosis."""
    scores = (column - column.mean()) / (column.std() or 1)
    squares = scores * scores
    return float(np.mean(squares * scores)), float(np.mean(squares * squares))


def _origin_and_knee(ordered: Floats) -> tuple[float, float]:
    """Choose the mildest asinh that draws a heavy tail in, or none. It begins at the short end."""
    some, origin = ordered[:: len(ordered) // 5000 + 1], ordered[len(ordered) // 2]
    skewness, kurtosis = _shape(some)
    if abs(skewness) <= _MOST_SKEWNESS and kurtosis <= _MOST_KURTOSIS:
        return origin, 0
    below, above = origin - ordered[0], ordered[-1] - origin
    if min(below, above) < max(below, above) / 4:
        origin = ordered[0] if below < above else ordered[-1]
    # Below the typical distance from the origin, only ties at it would still be drawn apart.
    smallest = np.quantile(np.abs(ordered[ordered != origin] - origin), 0.1)
    for knee in _KNEES * 4 * some.std():
        skewness, kurtosis = _shape(_drawn_in(some, origin, knee))
        if (abs(skewness) <= _DRAWN_SKEWNESS and kurtosis <= _DRAWN_KURTOSIS) or knee < smallest:
            break
    return origin, knee
