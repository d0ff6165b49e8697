"""Multinomial logistic regression, with a normal prior on each feature whose width is learnt.

The widths follow MacKay's evidence updates (automatic relevance determination), drawn toward a
common one. An idle feature thus fades by degrees, and no choice flips when a few rows change.
scikit-learn has one penalty for all features, and needs cross-validation to set it.

Arrays by class have the classes first, since NumPy is slow along short rows.
"""

from dataclasses import dataclass

import numpy as np

from dcviz.core.types import Floats, Ints

# The first prior on a coefficient has a standard deviation of about 0.2 logits.
_FIRST_PRECISION = 30.0
# The common width counts as this many well-determined coefficients in each feature's own, and is
# this share of their mean square, which the few strong features inflate.
_POOLING, _COMMON_SHARE = 2.0, 0.5
# Priors stay within these precisions: on noise they would shrink to a point, and on classes that
# a plane separates they would widen without end.
_PRECISIONS = 0.1, 1e4
# An update of the priors follows at most so many steps, or fewer if a step gains under these nats.
_STEPS, _SETTLED = 6, 0.05
_HALVINGS = 10


def softmax(logits: Floats) -> Floats:
    """Turn (classes, rows) logits into probabilities."""
    shares = np.exp(logits - logits.max(axis=0))
    shares /= shares.sum(axis=0)
    return shares


def one_hot(classes: Ints, count: int) -> Floats:
    """Return a 1 in each row's class: (classes, rows)."""
    return (classes == np.arange(count)[:, None]).astype(np.float32)


def standardized(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return rows in the units of the priors, with a column of ones, and the map from `points`.

    A feature's unit is √(E x⁴ / 3 E x²): the standard deviation of a normal one, but about half
    the step of a flag however rare, so that a few rows cannot buy a large effect. The map is a
    matrix, by which planes of the returned rows are multiplied to give planes of `points`.
    """
    shares = (weights / weights.sum()).astype(np.float32)
    mean, ranges = shares @ points, np.ptp(points, axis=0)
    ranges = np.where(ranges > 0, ranges, np.inf)
    x = np.empty((len(points), points.shape[1] + 1), np.float32)
    np.divide(points - mean, ranges, out=x[:, :-1], casting="same_kind")
    x[:, -1] = 1
    powers = np.square(x)
    second = shares @ powers
    stretch = np.sqrt(3 * second / (shares @ np.square(powers, out=powers) + 1e-30))[:-1]
    x *= np.append(stretch, np.float32(1))
    scale = stretch / ranges
    to_points = np.diag(np.append(scale, 1.0))
    to_points[:-1, -1] = -mean * scale
    return x, to_points


@dataclass(frozen=True)
class Curvature:
    """The Hessian of the log likelihood, taken as a matrix by class times one by feature.

    Of two classes it is exact.

    Attributes
    ----------
    by_row
        Each row's weight times the variance of its class.
    variances, contrasts
        The eigenvalues, which add up to 1, and the eigenvectors of the matrix by class.
    """

    by_row: Floats
    variances: Floats
    contrasts: Floats

    @classmethod
    def at(cls, probabilities: Floats, weights: Floats) -> "Curvature":
        """Measure it where the rows have these probabilities."""
        shares = probabilities.astype(np.float64)
        weighted = shares * weights
        variances, contrasts = np.linalg.eigh(np.diag(weighted.sum(axis=1)) - weighted @ shares.T)
        # The first direction adds the same to all logits, which changes nothing.
        variances = np.maximum(variances[1:], 1e-9)
        by_row = np.sum(weighted * (1 - shares), axis=0) + 1e-9
        return cls(by_row.astype(np.float32), variances / variances.sum(), contrasts[:, 1:])


@dataclass(frozen=True)
class Logistic:
    """Each class's plane, (classes, features + 1), and the precision of each column's prior."""

    planes: Floats
    precisions: Floats

    def probabilities(self, x: Floats) -> Floats:
        """Return p(class | row): (classes, rows)."""
        return softmax(self.planes.astype(np.float32) @ x.T)


@dataclass(frozen=True)
class Priors:
    """The precision of each column's prior after so many updates, and their `common` variance."""

    precisions: Floats
    common: float = 0
    n_updates: int = 0

    @classmethod
    def first(cls, width: int) -> "Priors":
        """Return the priors of so many columns, of which the last is all ones."""
        return cls(np.append(np.full(width - 1, _FIRST_PRECISION), _PRECISIONS[0] / 100))

    def updated(self, planes: Floats, determined: Floats) -> "Priors":
        """Follow `planes`, of whose coefficients the rows have `determined` so many by column."""
        determined, squares = determined[:-1], np.sum(planes[:, :-1] ** 2, axis=0)
        common = self.common
        if self.n_updates < 2:  # two rounds settle the common width, the others each feature's own
            common = squares.sum() / max(determined.sum(), 1e-9)
        pooled = _POOLING * _COMMON_SHARE * common
        variances = (squares + pooled) / (determined + _POOLING) if self.n_updates else common
        precisions = self.precisions.copy()
        precisions[:-1] = np.clip(1 / (variances + 1e-30), *_PRECISIONS)
        return Priors(precisions, common, self.n_updates + 1)


def fit(x: Floats, targets: Floats, weights: Floats, n_updates: int) -> Logistic:
    """Fit `standardized` rows to (classes, rows) targets, updating the priors so many times."""
    planes = np.zeros((len(targets), x.shape[1]))
    planes[:, -1] = np.log(targets @ weights + 1e-3)
    priors = Priors.first(x.shape[1])
    model = Logistic(planes - planes.mean(axis=0), priors.precisions)
    for _ in range(n_updates):
        model, determined = improved(model, x, targets, weights)
        priors = priors.updated(model.planes, determined)
        model = Logistic(model.planes, priors.precisions)
    return improved(model, x, targets, weights)[0]


def improved(
    model: Logistic, x: Floats, targets: Floats, weights: Floats
) -> tuple[Logistic, Floats]:
    """Go toward the posterior's mode, by conjugate gradients that the `Curvature` preconditions.

    Also return how many of each column's coefficients the rows determine, rather than the prior.
    """
    planes, precisions, weights = model.planes, model.precisions, weights.astype(np.float32)
    logits = planes.astype(np.float32) @ x.T
    shares = softmax(logits)
    curvature, widths = Curvature.at(shares, weights), precisions**-0.5
    scaled = x * np.sqrt(curvature.by_row)[:, None]
    strengths, axes = np.linalg.eigh(widths[:, None] * (scaled.T @ scaled) * widths)
    remaining = 1 / (1 + curvature.variances[:, None] * np.maximum(strengths, 0))
    determined = axes**2 @ np.sum(1 - remaining, axis=0)
    axes = widths[:, None] * axes

    def log_posterior(planes: Floats, shares: Floats) -> float:
        by_row = np.log(np.sum(shares * targets, axis=0) + 1e-30, dtype=np.float64)
        return float(by_row @ weights - np.sum(precisions * planes**2) / 2)

    value, direction = log_posterior(planes, shares), np.zeros_like(planes)
    last_gradient, last_length = np.zeros_like(planes), np.inf
    for _ in range(_STEPS):
        gradient = ((targets - shares) * weights) @ x - precisions * planes
        newton = (
            curvature.contrasts @ (curvature.contrasts.T @ gradient @ axes * remaining) @ axes.T
        )
        length = np.sum(newton * gradient)
        if length < 2 * _SETTLED:
            break
        momentum = max(length - np.sum(newton * last_gradient), 0) / last_length
        direction, last_gradient, last_length = newton + momentum * direction, gradient, length
        change = direction.astype(np.float32) @ x.T
        variance = np.sum(shares * (change - np.sum(shares * change, axis=0)) ** 2, axis=0)
        second_derivative = variance @ weights + np.sum(precisions * direction**2)
        step = float(np.sum(gradient * direction) / second_derivative)
        for _ in range(_HALVINGS):
            shares = softmax(logits + step * change)
            reached = log_posterior(planes + step * direction, shares)
            if reached >= value:
                break
            step /= 2
        planes, logits, value = planes + step * direction, logits + step * change, reached
    return Logistic(planes, precisions), determined
