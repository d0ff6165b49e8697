"""Choosing the numeric features to bend into linear pieces, and their knots.

A piece is the number clipped to two neighbouring knots, so a border that is straight in a number
and its pieces can follow a threshold, a plateau or a U. The knots are quantiles. A number is bent
if its pieces predict, on held-out rows, what a regression on all features leaves over.
That is one Newton step from the regression, so each trial is a small least-squares problem.
"""

from typing import NamedTuple

import numpy as np

from dcviz.core.outcomes.quantity import Quantity
from dcviz.core.stats import logistic
from dcviz.core.stats.scores import mean_and_error
from dcviz.core.types import Floats, Ints
from dcviz.data.categories import Labelling
from dcviz.data.scaling import Scaler

# The knots lie closer in the tails, where thresholds often are. Beyond the outer ones only the
# number itself goes on, so a piece has no outliers.
_QUANTILES = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])
# Each piece spans this much of the scaled space, where a number has a standard deviation of 1.
# Borders can use it all the same, while K-means hardly notices it.
PIECE_SPAN = 0.1
# Fewer rows cannot show a bend, and more are not needed to find those that matter.
_FEWEST_ROWS, _MOST_ROWS = 200, 8000
# With fewer rows for each feature the regression fits their noise, and its residuals mislead.
_ROWS_PER_FEATURE = 10
# With more classes a few clusters are limited by their count rather than by straight borders.
# With more features the trials would take longer than the search.
_MOST_CLASSES, _MOST_FEATURES = 8, 200
# Every piece slows the search and lengthens the formula.
_MOST_BENT = 8
# A bend must gain so many standard errors, and this share of what the features gain without it.
_MARGIN, _LEAST_SHARE = 1.0, 0.005
# The ridge on a piece's coefficient, as a share of what the rows would tell of it alone.
_RIDGE = 0.02


def choose_knots(
    raw: Floats, scaler: Scaler, numbers: list[int], labelling: Labelling
) -> dict[int, list[float]]:
    """Return the knots of those features among `numbers` that it pays to bend."""
    rows, weights = _drawn(labelling)
    present, classes = np.unique(labelling.classes[rows], return_inverse=True)
    width = raw.shape[1]
    if len(rows) < max(_FEWEST_ROWS, _ROWS_PER_FEATURE * width) or width > _MOST_FEATURES:
        return {}
    if not 2 <= len(present) <= _MOST_CLASSES:
        return {}
    raw = np.asfortranarray(raw[rows])
    is_even = np.ptp(weights) == 0
    knots = {index: _knots(raw[:, index], None if is_even else weights) for index in numbers}
    knots = {index: own for index, own in knots.items() if len(own) > 2}
    if not knots:
        return {}

    groups = None if labelling.groups is None else labelling.groups[rows]
    x, _ = logistic.standardized(scaler.transform(raw), weights)
    if labelling.quantity is None:
        residuals = _of_classes(x, classes, weights)
    else:
        residuals = _of_quantity(x, labelling.quantity, labelling.statistics[rows], weights)
    trials = _Trials(x, residuals, labelling.folds[rows], groups)
    pieces, gains = {}, {}
    for index, own in knots.items():
        tried = trials.weighted(_pieces(raw[:, index], own, scaler.median[index]))
        if trials.may_gain(tried, x[:, index]):
            pieces[index], gains[index] = tried, trials.gain(tried)
    bent: list[int] = []
    for index in sorted(gains, key=lambda index: -gains[index]):
        # Tried again, since a column that was bent meanwhile may tell the same.
        if gains[index] > 0 and len(bent) < _MOST_BENT and trials.gain(pieces[index]) > 0:
            trials.include(pieces[index])
            bent.append(index)
    return {index: knots[index].tolist() for index in sorted(bent)}


def _drawn(labelling: Labelling) -> tuple[Ints, Floats]:
    """Return enough labelled rows, with more of the rare classes, and weights that undo that."""
    rows = np.flatnonzero((labelling.classes >= 0) & (labelling.weights > 0))
    classes, weights = labelling.classes[rows], labelling.weights[rows]
    if len(rows) > _MOST_ROWS:
        chance = weights / np.sqrt(np.bincount(classes, weights)[classes])
        chance = np.minimum(chance * _MOST_ROWS / chance.sum(), 1)
        kept = np.random.default_rng(0).random(len(rows)) < chance
        rows, weights = rows[kept], (weights / chance)[kept]
    return rows, weights * len(rows) / (weights.sum() or 1)


def _knots(values: Floats, weights: Floats | None) -> Floats:
    """Return the distinct weighted quantiles of the values that are not gaps."""
    if (count := len(values) - np.count_nonzero(np.isnan(values))) == 0:
        return np.empty(0)
    if weights is None:  # sorting alone is several times as fast
        return np.unique(np.sort(values)[np.ceil(_QUANTILES * count).astype(int) - 1])
    order = np.argsort(values)[:count]
    cumulative = np.cumsum(weights[order])
    return np.unique(values[order[np.searchsorted(cumulative, _QUANTILES * cumulative[-1])]])


def _pieces(values: Floats, knots: Floats, median: float) -> Floats:
    """Return how far each value is along each piece, from 0 to 1: (pieces, rows)."""
    low, high = knots[:-1, None], knots[1:, None]
    along = np.where(np.isnan(values), median, values) - low
    along /= high - low
    return along.clip(0, 1, out=along).astype(np.float32)


class _Residuals(NamedTuple):
    """A regression as weighted least squares: the `roots` of the rows' weights, and the `values`.

    These have unit variance, so half a fall in their squares is a gain in nats. The regression
    itself has `gained` so many per row.
    """

    roots: Floats
    values: Floats
    gained: float


def _of_classes(x: Floats, classes: Ints, weights: Floats) -> _Residuals:
    targets = logistic.one_hot(classes, classes.max() + 1)
    shares = logistic.fit(x, targets, weights, n_updates=1).probabilities(x)
    curvature = logistic.Curvature.at(shares, weights)
    roots, contrasts = np.sqrt(curvature.by_row), curvature.contrasts / np.sqrt(curvature.variances)
    overall = targets @ weights / weights.sum()
    gains = np.log(np.sum(shares * targets, axis=0) / overall[classes] + 1e-30)
    residuals = contrasts.T @ (targets - shares) * weights / roots
    return _Residuals(roots, residuals, float(np.mean(weights * gains)))


def _of_quantity(x: Floats, quantity: Quantity, statistics: Floats, weights: Floats) -> _Residuals:
    model = quantity.regression(x, statistics, weights, n_updates=1)
    (totals, exposures), means = quantity.regressands(statistics), model.means(x)
    by_row = weights * model.variances(means, exposures) / model.dispersion + 1e-9
    scores = x @ model.planes.T
    explained = by_row @ (scores - by_row @ scores / by_row.sum()) ** 2
    residuals = (totals - exposures[:, None] * means).T * weights / model.dispersion
    roots = np.sqrt(by_row, dtype=np.float32)
    return _Residuals(roots, residuals / roots, float(explained.sum() / (2 * len(x))))


class _Trials:
    """A regression's least-squares problem, to which pieces are added."""

    def __init__(self, x: Floats, residuals: _Residuals, folds: Ints, groups: Ints | None) -> None:
        self._roots, self._groups = residuals.roots, groups
        self._folds = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        self._basis = np.empty((0, len(x)), np.float32)
        self._residuals = residuals.values.astype(np.float32)
        self.include(x.T * self._roots)
        self._least_gain = _LEAST_SHARE * max(residuals.gained, 0)

    def weighted(self, pieces: Floats) -> Floats:
        """Return pieces as rows of the least-squares problem, centred and of unit length."""
        variances = self._roots**2
        pieces -= (pieces @ variances / variances.sum())[:, None]
        pieces *= self._roots
        pieces /= np.sqrt(np.einsum("pn,pn->p", pieces, pieces))[:, None] + 1e-30
        return pieces

    def may_gain(self, pieces: Floats, straight: Floats) -> bool:
        """Tell whether pieces fit the training rows by more than chance, beside their number.

        Held-out rows gain about as much less again, so most numbers need no further trial.
        """
        along = pieces @ self.weighted(straight[None].copy()).T
        gram = pieces @ pieces.T - along @ along.T + _RIDGE * np.eye(len(pieces))
        moments = pieces @ self._residuals.T
        fall = np.sum(moments * np.linalg.solve(gram, moments))
        by_chance = (len(pieces) - 1) * len(self._residuals)
        return bool(fall > by_chance + self._least_gain * len(straight))

    def _unexplained(self, vectors: Floats) -> Floats:
        return np.asarray(vectors - vectors @ self._basis.T @ self._basis)

    def include(self, vectors: Floats) -> None:
        """Take these into the regression."""
        new = self._unexplained(vectors)
        squares, axes = np.linalg.eigh((new @ new.T).astype(np.float64))
        kept = squares > 1e-5 * squares[-1]  # the rest is rounding
        basis = (axes[:, kept] / np.sqrt(squares[kept])).T.astype(np.float32) @ new
        self._basis = np.vstack([self._basis, basis])
        self._residuals = self._unexplained(self._residuals)

    def gain(self, pieces: Floats) -> float:
        """Return the nats per held-out row that pieces gain, or 0 if that is not clearly enough."""
        pieces = self._unexplained(pieces)
        gram = pieces @ pieces.T + _RIDGE * np.eye(len(pieces))
        moments = pieces @ self._residuals.T
        gains = np.empty(pieces.shape[1])
        for rows in self._folds:
            own, residuals = pieces[:, rows], self._residuals[:, rows]
            predicted = np.linalg.solve(gram - own @ own.T, moments - own @ residuals.T).T @ own
            gains[rows] = np.sum(predicted * (residuals - predicted / 2), axis=0)
        if gains.mean() <= self._least_gain:
            return 0
        gain, standard_error = mean_and_error(gains, groups=self._groups)
        return gain if gain > _MARGIN * standard_error else 0
