"""How unlike the training rows a row is, by many scores that share one rate of false alarms.

The scores are each number's two tails, each feature's residual from a linear regression on all the
others, the Mahalanobis distance, and the distance to the nearest of a few K-means centres. Each is
put on the scale of its own upper quantiles, and a row's novelty is the largest. The threshold is a
quantile of the training rows' novelties, each with that row left out, which has a closed form. So
it holds for new rows of any distribution, as in conformal prediction, at the cost of one fit.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dcviz.core.kernel.blocks import row_slices
from dcviz.core.kernel.memberships import nearest
from dcviz.core.kernel.sample import group_sums
from dcviz.core.types import Floats, Ints, Mask

# Features are regressed on each other in blocks of this many, so cost is linear in the width.
_BLOCK = 128
# Features that determine each other still have residuals, of about the root of this many SDs.
_RIDGE = 0.002
# Centres outline clumps and curves. None is the mean of so few rows that it would give one away.
_MOST_CENTRES, _ROWS_PER_CENTRE, _FEWEST_IN_CENTRE, _LLOYD_ROUNDS = 32, 40, 10, 2
# A score's scale runs from this quantile to one of its largest values. The very largest may be
# faults of the training table itself.
_USUAL, _LEAST_RANK = 0.9, 3
# Where those two are equal, as at the end of a rating scale, it is this share of the score's SD.
_LEAST_SPAN = 0.1
# Any row of a table with few distinct ones may lie at the threshold, and rounding must not tell.
_LEAST_THRESHOLD, _SLACK = 0.5, 1.0001
# No square of a standardized value may overflow.
_FARTHEST = 1e6


@dataclass(frozen=True, kw_only=True)
class Novelty:
    """A summary of training rows, which holds none of them.

    Its methods take `points`, (rows, features) with NaN for gaps, and `tails`, any further scores
    that are large for odd rows.

    Attributes
    ----------
    numeric
        Which features are measurements, and not flags.
    precision : (features, block)
        The blocks of the inverse scatter matrix of the standardized features, one below the other.
    centres : (centres, numeric features)
    usual, span
        Where each score's scale begins, and its length.
    """

    numeric: Mask
    mean: Floats
    spread: Floats
    precision: Floats
    centres: Floats
    usual: Floats
    span: Floats
    threshold: float

    @classmethod
    def fit(cls, points: Floats, tails: Floats, numeric: Mask, alarm_rate: float) -> Self:
        """Summarize rows that are in random order."""
        mean, spread = _moments(points)
        z: Floats = (points - mean) / spread
        precision = _precision(np.nan_to_num(z))
        if np.isnan(z).any():  # one round of EM, lest gaps blur the correlations
            precision = _precision(_imputed(z, precision))
        z = _imputed(z, precision)
        centres, sizes = _centres(z[:, numeric])
        unscaled = cls(
            numeric=numeric,
            mean=mean,
            spread=spread,
            precision=precision,
            centres=centres,
            usual=np.empty(0),
            span=np.empty(0),
            threshold=0,
        )
        return unscaled._calibrated(unscaled._scores(z, tails, sizes), alarm_rate)

    def novelties(self, points: Floats, tails: Floats) -> Floats:
        """Return each score as a share of the threshold, so that above 1 a row is unusual.

        The columns are the `tails`, each feature's residual, and the two distances.
        """
        z = np.clip((points - self.mean) / self.spread, -_FARTHEST, _FARTHEST)
        scores = self._scores(_imputed(z, self.precision), tails)
        return np.asarray((scores - self.usual) / (self.span * self.threshold))

    def _scores(self, z: Floats, tails: Floats, sizes: Floats | None = None) -> Floats:
        """With the centres' `sizes`, these are the training rows, and each is left out."""
        scores = np.empty((len(z), tails.shape[1] + z.shape[1] + 2), order="F")
        scores[:, : tails.shape[1]] = tails
        residuals, squares = scores[:, tails.shape[1] : -2], np.zeros(len(z))
        for block in _blocks(z.shape[1]):
            own = z[:, block]
            pulls = own @ self.precision[block, : own.shape[1]]
            if sizes is not None:  # by the Sherman-Morrison formula
                leverage = np.einsum("nd,nd->n", own, pulls) + 1 / max(len(z), 2)
                pulls /= np.maximum(1 - leverage, 1 / _FARTHEST)[:, None]
            squares += np.einsum("nd,nd->n", own, pulls)
            np.abs(pulls, out=residuals[:, block])
        scores[:, -2] = np.sqrt(np.maximum(squares, 0))
        numbers = z[:, self.numeric]
        closest = nearest(self.centres, numbers)
        scores[:, -1] = np.linalg.norm(numbers - self.centres[closest], axis=1)
        if sizes is not None:
            scores[:, -1] *= (sizes / np.maximum(sizes - 1, 1))[closest]
        return scores

    def _calibrated(self, scores: Floats, alarm_rate: float) -> Self:
        """Set the scales and the threshold by the training rows' scores, which are used up."""
        n_rows, each = len(scores), np.arange(scores.shape[1])
        # The tails, the numbers' residuals, the flags' and the distances share the alarms evenly.
        n_tails = len(each) - len(self.numeric) - 2
        family = np.r_[np.zeros(n_tails, int), np.where(self.numeric, 1, 2), 3, 3]
        members = np.bincount(family)
        ranks = np.rint(alarm_rate * n_rows / np.count_nonzero(members) / members[family])
        ranks = np.maximum(ranks, _LEAST_RANK).astype(int)
        n_usual = max(round((1 - _USUAL) * n_rows), 3 * _LEAST_RANK)
        first = max(n_rows - max(n_usual, ranks.max() + 1), 0)
        falling = np.sort(np.partition(scores, first, axis=0)[first:], axis=0)[::-1]

        def largest(rank: Ints | int) -> Floats:
            return falling[np.minimum(rank, n_rows) - 1, each]

        usual = largest(n_usual)
        scores -= usual
        variance = np.einsum("nd,nd->d", scores, scores) / n_rows - scores.mean(axis=0) ** 2
        least = _LEAST_SPAN * np.sqrt(np.maximum(variance, 0)) + 1e-6 * np.abs(usual) + 1e-12
        span, without = (np.maximum(largest(ranks + n) - usual, least) for n in (0, 1))
        # A row that is among those which set a scale is measured by the scale without it.
        is_leading = scores >= largest(ranks) - usual
        scores /= span
        np.multiply(scores, span / without, out=scores, where=is_leading)
        novelties = scores.max(axis=1)
        threshold = max(_upper_quantile(novelties, alarm_rate), _LEAST_THRESHOLD) * _SLACK
        return replace(self, usual=usual, span=span, threshold=threshold)


def _moments(points: Floats) -> tuple[Floats, Floats]:
    """Return the mean and the standard deviation of the values that are not gaps."""
    count = np.maximum(np.count_nonzero(~np.isnan(points), axis=0), 1)
    mean = np.nansum(points, axis=0) / count
    spread = np.sqrt(np.nansum((points - mean) ** 2, axis=0) / count)
    return mean, np.where(spread > 1e-12 * np.abs(mean), spread, 1)


def _blocks(width: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, width, _BLOCK)]


def _precision(z: Floats) -> Floats:
    precision = np.zeros((z.shape[1], min(z.shape[1], _BLOCK)))
    for block in _blocks(z.shape[1]):
        own = z[:, block]
        width = own.shape[1]
        ridge = (_RIDGE * len(z) + width) * np.eye(width)
        precision[block, :width] = np.linalg.inv(own.T @ own + ridge)
    return precision


def _imputed(z: Floats, precision: Floats) -> Floats:
    """Fill gaps with their conditional means, for all rows with equally many at once."""
    gaps = np.isnan(z)
    if not gaps.any():
        return z
    z = np.where(gaps, 0, z)
    for block in _blocks(z.shape[1]):
        own, lacking = z[:, block], gaps[:, block]
        matrix, counts = precision[block, : own.shape[1]], lacking.sum(axis=1)
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            for part in row_slices(len(alike), count**2):
                rows = alike[part]
                where = np.nonzero(lacking[rows])[1].reshape(-1, count)
                pulls = np.take_along_axis(own[rows] @ matrix, where, axis=1)
                corner = matrix[where[:, :, None], where[:, None, :]]
                own[rows[:, None], where] = -np.linalg.solve(corner, pulls[..., None])[..., 0]
    return z


def _centres(z: Floats) -> tuple[Floats, Floats]:
    """Return rough K-means centres, and the number of rows in each."""
    centres = z[: np.clip(len(z) // _ROWS_PER_CENTRE, 1, _MOST_CENTRES)]
    for _ in range(_LLOYD_ROUNDS):
        labels = nearest(centres, z)
        sizes = np.bincount(labels, minlength=len(centres)).astype(float)
        kept = sizes >= min(_FEWEST_IN_CENTRE, sizes.max())
        centres = group_sums(z, labels, len(centres), np.ones(len(z)))[kept] / sizes[kept, None]
    return centres, sizes[kept]


def _upper_quantile(values: Floats, share: float) -> float:
    """Return what a further value exceeds with this probability. Few get an exponential tail."""
    falling, rank = np.sort(values)[::-1], share * (len(values) + 1)
    if rank >= 1:
        return float(np.interp(rank, np.arange(1, len(values) + 1), falling))
    top = falling[: 3 * _LEAST_RANK]
    return float(top[0] - np.log(rank) * (top.mean() - top[-1]))
