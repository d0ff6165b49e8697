"""What cross-validation says about a clustering. Every verdict, test and rate rests on this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.optimize import minimize_scalar

from dcviz.core.kernel.sample import group_sums
from dcviz.core.stats.scores import mean_and_error
from dcviz.core.types import Floats, Ints
from dcviz.models.validation.folds import Fold, QuantityFold
from dcviz.models.validation.measures import Measure, measure

Verdict = Literal["found", "nothing", "too few"]

N_PERMUTATIONS = 999
SIGNIFICANCE = 0.05
# A score of this share of the ceiling, with a p-value up to this, may well be real.
_SIZEABLE, _SUGGESTIVE = 0.1, 0.1
# With fewer rows or groups than this, or rows outside the commonest class, nothing could be found.
_FEWEST_DRAWS = 12
# Shuffles are scored at no flatter a slope, where all would be zero.
_FLATTEST = 0.2
# A test of this many draws is as sure as it needs to be, and takes a few hundredths of a second.
_TESTED_DRAWS, _TESTED_MIXTURES = 6000, 1500
# This many shuffles of so many draws take a few megabytes.
_SHUFFLES_AT_ONCE = 250


@dataclass(frozen=True)
class Evidence:
    """How much a clustering says about the target on rows that it was not fitted to.

    Attributes
    ----------
    score, error
        The gain in bits per held-out row, of rates shrunk by `slope`, and its standard error.
    by_fold
        The same for each fold.
    trained
        The gain on the training rows, which flatters.
    ceiling
        The most that so many clusters could say: the lesser of log2 K and the target's entropy.
    slope, slope_error
        The share of a training rate's distance from the overall rate that holds on new rows.
    p_value, tested_score, null_scores
        The permutation test: the score of the rows that were tested, and those of their shuffles.
    n_rows, n_draws
        The held-out rows, and how many independent draws they amount to.
    measure
        For a quantity, R², deviance explained or concordance.
    """

    score: float = np.nan
    error: float = np.nan
    by_fold: tuple[float, ...] = ()
    trained: float = np.nan
    ceiling: float = np.nan
    slope: float = 0
    slope_error: float = 0
    p_value: float = np.nan
    tested_score: float = np.nan
    null_scores: Floats | None = None
    n_rows: int = 0
    n_draws: int = 0
    measure: Measure | None = None

    @property
    def verdict(self) -> Verdict:
        """Whether the clusters tell about the target, do not, or there are too few rows to tell."""
        if self.p_value <= SIGNIFICANCE and self.score > 0:
            return "found"
        suggestive = self.p_value <= _SUGGESTIVE and self.score > _SIZEABLE * self.ceiling
        return "too few" if suggestive or self.n_draws < _FEWEST_DRAWS else "nothing"

    @property
    def found(self) -> bool:
        """Whether the verdict is "found"."""
        return self.verdict == "found"

    def stands_out(self, n_tries: int) -> bool:
        """Tell whether it is more than chance even as the best of several tries (Bonferroni)."""
        return self.found and self.p_value <= SIGNIFICANCE / n_tries


def weigh(
    rounds: Sequence[Sequence[Fold]],
    forward: bool = False,
    n_permutations: int = N_PERMUTATIONS,
    seed: Any = 0,
) -> Evidence:
    """Weigh one or more rounds of folds. Within a round, no row is held out twice.

    Folds are `forward` if each validates on later rows than it trains on. With no permutations
    there is a score, but no verdict.
    """
    folds = [fold for round_ in rounds for fold in round_]
    if not folds:
        return Evidence()
    lifts = [fold.lifts() for fold in folds]
    weights, draws = (np.concatenate([getattr(f, n) for f in folds]) for n in ("weights", "draws"))
    entries = _Entries(folds, lifts)
    quantities = [fold for fold in folds if isinstance(fold, QuantityFold)]
    if quantities:
        slope, slope_error = _regression_slope(quantities, weights, draws)
    else:
        slope = entries.best_slope()
        slope_error = entries.slope_error(slope, weights, draws)
    bits = entries.gains(slope)
    score, error = mean_and_error(bits, weights, draws)
    ends = np.cumsum([len(fold.weights) for fold in folds])[:-1]
    by_fold = map(mean_and_error, np.split(bits, ends), np.split(weights, ends))
    first = rounds[0]
    n_rows = sum(len(fold.weights) for fold in first)
    rarer = sum(len(fold.weights) - fold.shares.sum(axis=0).max() for fold in first)
    test = {}
    if n_permutations:
        test = _test(rounds, lifts, max(slope, _FLATTEST), forward, n_permutations, seed)
    evidence = Evidence(
        score=score,
        error=error,
        by_fold=tuple(mean for mean, _ in by_fold),
        trained=float(np.mean([fold.trained for fold in folds])),
        ceiling=float(np.mean([fold.ceiling for fold in folds])),
        slope=slope,
        slope_error=slope_error,
        n_rows=n_rows,
        n_draws=int(min(len(np.unique(draws)), 2 * rarer if not forward else n_rows)),
        **test,
    )
    if n_permutations and evidence.verdict == "nothing":
        # Every cluster then has the overall rates, which gain nothing.
        evidence = replace(evidence, score=0, by_fold=(0,) * len(folds), slope=0)
    if n_permutations and quantities and quantities[0].means is not None:
        evidence = replace(evidence, measure=measure(quantities, evidence.slope))
    return evidence


def _regression_slope(
    folds: list[QuantityFold], weights: Floats, draws: Ints
) -> tuple[float, float]:
    """Regress held-out targets on their clusters' means. Return the slope, and its error."""
    products, squares = np.concatenate([fold.calibration() for fold in folds], axis=1)
    spread = mean_and_error(squares, weights)[0]
    if not spread > 0:
        return 0, 1
    slope = float(np.clip(mean_and_error(products, weights)[0] / spread, 0, 1))
    return slope, min(mean_and_error(products - slope * squares, weights, draws)[1] / spread, 1)


class _Entries:
    """Each held-out row's lift by each answer that it has a share of."""

    def __init__(self, folds: list[Fold], lifts: list[tuple[Floats, Floats]]) -> None:
        rows, shares, excesses, start = [], [], [], 0
        for fold, (lift, answers) in zip(folds, lifts, strict=True):
            row, column = np.nonzero(answers)
            rows.append(start + row)
            shares.append(answers[row, column])
            excesses.append(lift[row, column] - 1)
            start += len(fold.weights)
        self._rows, self._shares = np.concatenate(rows), np.concatenate(shares)
        self._excess = np.concatenate(excesses)
        self._weights = np.concatenate([fold.weights for fold in folds])

    def _by_row(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._rows, self._shares * values, len(self._weights)), float)

    def gains(self, slope: float) -> Floats:
        """Return each row's gain in bits, when rates keep only `slope` of their excess."""
        return self._by_row(np.log2(1 + slope * self._excess))

    def best_slope(self) -> float:
        """Return the most likely slope from 0 to 1. The likelihood is concave in it."""
        best = minimize_scalar(lambda slope: -self._weights @ self.gains(slope), bounds=(0, 1)).x
        return float(max((0, best, 1), key=lambda slope: self._weights @ self.gains(slope)))

    def slope_error(self, slope: float, weights: Floats, draws: Ints) -> float:
        """Return the sandwich standard error of the slope."""
        derivatives = self._excess / (1 + min(slope, 0.99) * self._excess)
        curvature = mean_and_error(self._by_row(derivatives**2), weights)[0]
        spread = mean_and_error(self._by_row(derivatives), weights, draws)[1]
        return float(min(spread / max(curvature, 1e-12), 1))


def _test(
    rounds: Sequence[Sequence[Fold]],
    lifts: list[tuple[Floats, Floats]],
    slope: float,
    forward: bool,
    n_permutations: int,
    seed: Any,
) -> dict:
    """Set the score against those of labels shuffled within each fold. Nothing is refitted.

    Where folds train on each other's rows, a chance likeness of two rows counts in both their
    folds. That doubles the variance, and the shuffles' scores are widened to match.
    """
    rng, lookups = np.random.default_rng(seed), iter(lifts)
    leads, nulls = [], []
    for round_ in rounds:
        most = _TESTED_DRAWS // len(round_)
        parts = []
        for fold, (lift, answers) in zip(round_, lookups, strict=False):
            bits = np.log2(1 + slope * (lift - 1))
            parts.append(_shuffled(fold, bits, answers, forward, n_permutations, most, rng))
        totals = np.sum(parts, axis=0)
        scores = totals[1:] / totals[0]
        leads.append(scores[0])
        nulls.append(scores[1:])
    null = nulls[0] - nulls[0].mean()
    if not forward:
        tested = sum(fold.weights.sum() for fold in rounds[0])
        whole = np.mean([fold.n_trained + fold.weights.sum() for fold in rounds[0]])
        null *= np.sqrt(1 + (len(rounds[0]) > 1) * min(tested / whole, 1))
    null += np.mean(nulls)
    observed = float(np.mean(leads))
    p_value = (1 + np.count_nonzero(null >= observed - 1e-12)) / (1 + n_permutations)
    return {"p_value": p_value, "tested_score": observed, "null_scores": null}


def _shuffled(
    fold: Fold,
    lookup: Floats,
    answers: Floats,
    forward: bool,
    count: int,
    most: int,
    rng: np.random.Generator,
) -> Floats:
    """Return a fold's weight, its total gain, and the totals of `count` shuffles.

    Whole draws trade their mixtures of answers, and what a draw gains by the order of its own
    rows gets a random sign. Stretches of time are not traded, as their neighbours are alike.
    """
    draws = np.unique(fold.draws, return_inverse=True)[1]
    n_draws = int(draws.max()) + 1
    sizes = np.bincount(draws, fold.weights)
    by_class = group_sums(lookup, draws, n_draws, fold.weights)
    mixtures = group_sums(answers, draws, n_draws, fold.weights) / sizes[:, None]
    gained = np.bincount(draws, fold.weights * np.sum(lookup * answers, axis=1))
    keys = np.round(mixtures @ np.linspace(1, 2, mixtures.shape[1]) ** np.pi, 9)
    if len(np.unique(keys)) > _TESTED_MIXTURES:
        most = _TESTED_MIXTURES
    kept = np.sort(rng.permutation(n_draws)[:most])
    _, first, mixture = np.unique(keys[kept], return_index=True, return_inverse=True)
    traded = by_class[kept] @ mixtures[kept[first]].T
    each = np.arange(len(kept))
    within = gained[kept] - traded[each, mixture]
    within = within[np.abs(within) > 1e-9]
    totals = [np.array([sizes[kept].sum(), gained[kept].sum()])]
    for start in range(0, count, _SHUFFLES_AT_ONCE):
        size = min(count - start, _SHUFFLES_AT_ONCE)
        orders = np.tile(mixture.astype(np.int16), (size, 1))
        if not forward:
            rng.permuted(orders, axis=1, out=orders)
        signs = rng.choice([-1.0, 1.0], (size, len(within)))
        totals.append(traded[each, orders].sum(axis=1) + signs @ within)
    return np.concatenate(totals)
