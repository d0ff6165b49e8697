"""Linear and Poisson regression, under the learnt priors that `logistic` has for classes."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import isotonic_regression

from dcviz.core.stats import logistic
from dcviz.core.types import Floats

# Newton's steps before the priors are first updated, and the most that one moves a log rate.
_FIRST_STEPS, _LONGEST_STEP = 3, 3.0
# No row's rate is taken to be further from the overall one than this, in logs.
_MOST_LOG_RATE = 12
# A link is straight between the means of up to so many runs of rows, of at least so many each.
_LINK_KNOTS, _ROWS_PER_KNOT = 16, 100
# Each round must take this share off the squared error, beyond what its knots would by chance.
_LINK_ROUNDS, _LINK_GAIN = 4, 0.02
# Rows where the link is flat count as if it rose by this share of its usual slope.
_FLATTEST = 0.1


@dataclass(frozen=True)
class Regression:
    """A plane for each column, (columns, features + 1), which gives its mean or its log rate.

    `dispersion` is Pearson's χ² over its degrees of freedom. A `link` has (2, knots) points
    of the rising function that turns the plane's score into the mean.
    """

    planes: Floats
    is_rate: bool
    dispersion: float = 1.0
    link: Floats | None = None

    def means(self, x: Floats) -> Floats:
        """Return the totals expected per unit of exposure: (rows, columns)."""
        scores = (x @ self.planes.T.astype(x.dtype)).astype(np.float64)
        if self.link is not None:
            return np.asarray(np.interp(scores, *self.link))
        return np.exp(np.clip(scores, -_MOST_LOG_RATE, _MOST_LOG_RATE)) if self.is_rate else scores

    def variances(self, means: Floats, exposures: Floats) -> Floats:
        """Return the variance of each row's totals, before the dispersion."""
        return exposures * means[:, 0] if self.is_rate else exposures


def fit(
    x: Floats,
    totals: Floats,
    exposures: Floats,
    weights: Floats,
    *,
    is_rate: bool,
    n_updates: int,
    dispersed: bool = True,
) -> Regression:
    """Fit `standardized` rows, updating the priors so many times.

    Unless the totals are `dispersed`, they are taken to vary as Poisson's distribution says.
    """
    planes = np.zeros((totals.shape[1], x.shape[1]))
    overall = weights @ totals / max(float(weights @ exposures), 1e-12)
    planes[:, -1] = np.log(overall + 1e-6) if is_rate else overall
    model, priors = Regression(planes, is_rate), logistic.Priors.first(x.shape[1])
    n_first, gram, n_determined = _FIRST_STEPS if is_rate else 0, None, 1.0
    for step in range(n_first + n_updates + 1):
        means = model.means(x)
        variances, residuals = (
            model.variances(means, exposures),
            totals - exposures[:, None] * means,
        )
        dispersion = 1.0
        if dispersed:
            squares = np.mean(residuals**2, axis=1) / np.where(variances > 0, variances, np.inf)
            dispersion = max(weights @ squares / max(weights.sum() - n_determined, 1), 1e-4)
        if is_rate or gram is None:
            scaled = x * np.sqrt(weights * variances, dtype=np.float32)[:, None]
            gram = (scaled.T @ scaled).astype(np.float64)
        covariance = np.linalg.inv(gram / dispersion + np.diag(priors.precisions))
        gradient = (residuals.T * weights).astype(np.float32) @ x / dispersion
        change = (gradient - priors.precisions * model.planes) @ covariance
        if is_rate:
            change /= max(1, np.abs(x @ change[0].astype(np.float32)).max() / _LONGEST_STEP)
        model = Regression(model.planes + change, is_rate, float(dispersion))
        determined = 1 - priors.precisions * np.diag(covariance)
        n_determined = determined.sum()
        if step >= n_first:
            priors = priors.updated(model.planes, len(planes) * determined)
    return model


def with_link(model: Regression, x: Floats, y: Floats, weights: Floats) -> Regression:
    """Let a linear regression's mean be a rising function of its score, if that fits better.

    This is a single-index model. The link and the plane are fitted in turns, the plane by a step
    of Gauss and Newton's method.
    """
    n_knots = min(_LINK_KNOTS, len(y) // _ROWS_PER_KNOT)
    error, trial = weights @ (y - model.means(x)[:, 0]) ** 2, model
    for _ in range(_LINK_ROUNDS if n_knots > 3 else 0):
        scores = x @ trial.planes[0].astype(x.dtype)
        trial = replace(trial, link=(link := _link(scores, y, weights, n_knots)))
        residuals = y - np.interp(scores, *link)
        reached = weights @ residuals**2
        if link.shape[1] < 3 or reached > error * (1 - _LINK_GAIN - 2 * n_knots / len(y)):
            break
        model, error = trial, reached
        middles = (link[0, 1:] + link[0, :-1]) / 2
        slopes = np.interp(scores, middles, np.diff(link[1]) / np.diff(link[0]))
        slopes = np.maximum(slopes, _FLATTEST * slopes.mean())
        totals = (slopes**2 * scores + slopes * residuals)[:, None]
        trial = fit(x, totals, slopes**2, weights, is_rate=False, n_updates=2)
    return model


def _link(scores: Floats, y: Floats, weights: Floats, n_knots: int) -> Floats:
    """Return the mean score and mean y of runs of rows, made to rise, and a knot at each end."""
    edges = np.unique(np.quantile(scores, np.linspace(0, 1, n_knots + 1)[1:-1]))
    runs = np.unique(np.searchsorted(edges, scores), return_inverse=True)[1]
    sizes = np.bincount(runs, weights)
    places, means = (np.bincount(runs, weights * own) / sizes for own in (scores, y))
    means = isotonic_regression(means, weights=sizes).x
    if len(places) < 3:
        return np.array([places, means])
    # The outer runs go on straight, as far as the values do.
    slopes, reach = (np.diff(means) / np.diff(places))[[0, -1]], np.ptp(places) / 2
    low, high = np.clip(means[[0, -1]] + slopes * [-reach, reach], y.min(), y.max())
    rises = np.array([means[0] - low, high - means[-1]])
    before, after = np.maximum(rises / np.maximum(slopes, 1e-9), 1e-6)
    return np.array([[places[0] - before, *places, places[-1] + after], [low, *means, high]])
