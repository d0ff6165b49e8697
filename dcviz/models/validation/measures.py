"""The measure that each outcome's field knows, of the clusters' means on held-out rows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import kl_div

from dcviz.core.outcomes.quantity import TINY, ratio
from dcviz.core.stats.survival import concordant_pairs
from dcviz.core.types import Floats
from dcviz.models.validation.folds import QuantityFold

# Gives a measure's numerator and denominator, from the clusters' means and the overall ones.
Terms = Callable[[QuantityFold, Floats, Floats], Floats]


class Measure(NamedTuple):
    """A measure's `value`, and what it would be by `chance`."""

    name: str
    value: float
    chance: float


def _squares(fold: QuantityFold, means: Floats, overall: Floats) -> Floats:
    left, total = (
        fold.weights @ np.nan_to_num(fold.values - own) ** 2
        for own in (means[fold.clusters], overall)
    )
    return np.array([total - left, total])


def _deviances(fold: QuantityFold, means: Floats, overall: Floats) -> Floats:
    counts, exposures = fold.response.observed(fold.values)
    left, total = (
        fold.weights @ kl_div(counts, exposures * own + TINY)
        for own in (means[fold.clusters], overall)
    )
    return np.array([total - left, total])


def _pairs(fold: QuantityFold, means: Floats, overall: Floats) -> Floats:
    time, event = fold.values.T
    return np.array(concordant_pairs(time, event, fold.clusters, means[:, 0], fold.weights))


_MEASURES: dict[str, tuple[str, Terms, float]] = {
    "amounts": ("R²", _squares, 0),
    "counts": ("deviance explained", _deviances, 0),
    "survival": ("concordance", _pairs, 0.5),
}


def measure(folds: Sequence[QuantityFold], slope: float) -> Measure:
    """Pool the folds, whose means keep `slope` of their excess. Several columns give their mean."""
    name, terms, chance = _MEASURES[folds[0].response.outcome]
    parts, wholes = np.sum([terms(fold, *fold.predictions(slope)) for fold in folds], axis=0)
    return Measure(name, float(np.mean(ratio(parts, wholes))), chance)
