"""Linear and Poisson regression, under the learnt priors that `logistic` has for classes."""

from dataclasses import dataclass

import numpy as np

from dcviz.core.stats import logistic
from dcviz.core.types import Floats

# Newton's steps before the priors are first updated, and the most that one moves a log rate.
_FIRST_STEPS, _LONGEST_STEP = 3, 3.0
# No row's rate is taken to be further from the overall one than this, in logs.
_MOST_LOG_RATE = 12


@dataclass(frozen=True)
class Regression:
    """A plane for each column, (columns, features + 1), which gives its mean or its log rate.

    `dispersion` is Pearson's χ² over its degrees of freedom.
    """

    planes: Floats
    is_rate: bool
    dispersion: float = 1.0

    def means(self, x: Floats) -> Floats:
        """Return the totals expected per unit of exposure: (rows, columns)."""
        scores = (x @ self.planes.T.astype(x.dtype)).astype(np.float64)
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
    overall = weights @ totals / max(weights @ exposures, 1e-12)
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
