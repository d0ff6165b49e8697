"""Selecting DC's strategy: the steadiest, unless held-out rows clearly favour a sharper one."""

from collections.abc import Callable, Generator
from dataclasses import replace
from functools import cached_property

import numpy as np

from dcviz.core.dc import initialization, schedule, strategies
from dcviz.core.dc.strategies import BANDS, LDA, OBJECTIVE, TREE, Step, Strategy, Task
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.holdout import Selector, folds, hold_out
from dcviz.core.stats.whitening import Scatter
from dcviz.core.types import Floats

# In standard errors: sharper fits are not tried once one trails the best by this much, and the
# sparse fit needs no further folds at this lead.
_SHARPER_TRAILS, _DECISIVE = 1, 4
# The sparse fit must also gain so many standard errors over no clusters at all.
_ABOVE_CHANCE, _ROUNDING = 1, 1e-6
# Clusters seldom gain more than this share of their ceiling.
_UNLIKELY_AMPLE = 0.5
_BANDS = Strategy(BANDS, np.inf, schedule.SCREENED_SHRINKAGE)
_TREE = Strategy(TREE, shrinkage=schedule.SCREENED_SHRINKAGE)

# A strategy, and the starts that were explored on the way.
Selection = tuple[Strategy, Floats | None]


def select(task: Task, sample: Sample) -> Generator[Step, None, Selection]:
    """Select a strategy, yielding previews up to a progress of 0.7."""
    if task.criterion.vq_weight > 0 and task.smoothing is None and _is_additive(task, sample):
        return _smoothed_by_bits(task, sample), None
    # Where classes must share cells, only the objective finds which of them should.
    cell_for_each = _n_kinds(task, sample) <= task.n_clusters
    planes_suffice = bool(cell_for_each) and _suits_planes(task, sample)

    def bands_suffice() -> bool:
        return _tries_bands(task, sample) and _is_additive(task, sample)

    # Where rows are likely to be ample, the regression would be fitted for nothing.
    if _ample_share(task, sample) > _UNLIKELY_AMPLE and bands_suffice():
        return _BANDS, None
    if not planes_suffice and (ample := (yield from _if_ample(task, sample))):
        return ample
    if bands_suffice():
        return _BANDS, None
    scatter = task.scatter(sample)
    rough = Strategy(LDA, np.inf, schedule.SCREENED_SHRINKAGE, screened=True)
    few = task.optimizer(task.subsample(sample, schedule.EXPLORE), scatter, rough)
    preview = few.best(initialization.kmeans_starts(few, scatter, task.n_clusters, n_each=1))[0]
    work = _cross_validate(task, sample, scatter, planes_suffice)
    try:
        while True:
            yield Step(preview, rough, "choosing the strategy", 0.3 + 0.4 * next(work))
    except StopIteration as stop:
        return stop.value, None


def _n_kinds(task: Task, sample: Sample) -> int:
    """Count the classes. A quantity counts as two, low and high, and one more for each column."""
    if task.quantity is None:
        return int(np.count_nonzero(sample.class_weights))
    return task.quantity.regressands(sample.totals[None])[0].shape[1] + 1


def _free_choice(task: Task) -> bool:
    """Tell whether the caller leaves room for the logistic regression and the sparse fit."""
    criterion = task.criterion
    return (
        task.smoothing is None
        and criterion.vq_weight == 0
        and criterion.equalize <= schedule.MOST_IGNORED_EQUALIZE
    )


def _tries_bands(task: Task, sample: Sample) -> bool:
    return (
        schedule.TRY_BANDS
        and _free_choice(task)
        and sample.points.shape[1] <= schedule.BANDS_COLUMNS
    )


def _suits_planes(task: Task, sample: Sample) -> bool:
    """Tell whether the logistic regression or the sparse fit is likely to do as well as any."""
    n_classes, width = _n_kinds(task, sample), sample.points.shape[1]
    return bool(
        _tries_bands(task, sample)
        and n_classes <= schedule.FEW_CLASSES
        and width > 2  # one or two features are not bent
        # More cells than this cannot have every border that planes may ask for.
        and task.n_clusters <= width + 1
        and sample.n_labelled > schedule.FEW_ROWS_PER_COLUMN * width * n_classes / 2
    )


def _is_additive(task: Task, sample: Sample) -> bool:
    """Tell whether the target follows a sum of effects, so that no strategy need be tried."""
    width = sample.points.shape[1]
    # Cells that outnumber the features cannot have every border of the regression's, which the
    # objective makes up for if it has the rows.
    few_rows = sample.n_labelled < schedule.FEW_ROWS_PER_COLUMN * width * (width + 1)
    return (
        2 < width <= schedule.BANDS_COLUMNS
        and (task.n_clusters <= width + 1 or few_rows)
        and task.regression(sample).missed.share < schedule.ADDITIVE_SHARE
    )


def _smoothed_by_bits(task: Task, sample: Sample) -> Strategy:
    """Return the objective, as sharp as the bits that the regression finds per parameter allow."""
    bits = min(task.regression(sample).bits, np.log2(task.n_clusters))
    per_parameter = bits * sample.n_labelled / (task.n_clusters * sample.x.shape[1])
    screened = _mostly_idle(task.scatter(sample))
    if per_parameter > schedule.AMPLE_BITS:
        return Strategy(screened=screened)
    smoothing = schedule.SMOOTHINGS[0] if per_parameter > schedule.FAIR_BITS else schedule.SOFTEST
    return Strategy(OBJECTIVE, smoothing, schedule.FAIR_SHRINKAGE, screened)


def _mostly_idle(scatter: Scatter) -> bool:
    n_relevant = np.count_nonzero(scatter.relevant)
    return bool(len(scatter.relevant) - n_relevant > n_relevant + schedule.IDLE_COLUMNS)


def _ample_bits(task: Task, sample: Sample) -> float:
    """Return the bits per row at which the rows are ample."""
    return float(schedule.AMPLE_BITS * task.n_clusters * sample.x.shape[1] / sample.n_labelled)


def _ample_share(task: Task, sample: Sample) -> float:
    """Return those as a share of the most that the clusters could gain."""
    ceiling = task.criterion.outcome.ceiling(sample.totals, task.n_clusters)
    return _ample_bits(task, sample) / max(ceiling, 1e-9)


def _if_ample(task: Task, sample: Sample) -> Generator[Step, None, Selection | None]:
    """Select the sharpest fit if its starts gain so many bits that it cannot overfit."""
    width, needed = sample.x.shape[1], _ample_bits(task, sample)
    if _ample_share(task, sample) >= 1:
        return None
    train, validation = hold_out(task.subsample(sample, schedule.AMPLE_TEST), 5, task.rng)
    if len(validation) == 0:
        return None
    crowded = width < min(task.n_clusters, schedule.CROWDED_COLUMNS)
    sharpest = schedule.CROWDED_SMOOTHING if crowded else schedule.SMOOTHINGS[-1]
    scatter, selector = task.scatter(sample), Selector[Selection]([validation])
    informative = replace(task.criterion, vq_weight=0)
    if _suits_planes(task, sample):
        (found,) = task.like_predictions(train)
        selector.offer((_BANDS, None), informative.held_out(train, validation, found))
    for number, screened in enumerate([True, False] if _mostly_idle(scatter) else [False]):
        strategy = Strategy(OBJECTIVE, task.smoothing or sharpest, screened=screened)
        optimizer = task.optimizer(train, scatter, strategy)
        starts = yield from strategies.explore(task, optimizer, scatter, strategy, 0.15 * number)
        gains = informative.held_out(train, validation, starts[0])
        selector.offer((strategy, starts), gains)
    gain, standard_error = selector.mean_and_error(selector.best_gains)
    return selector.best if gain - 2 * standard_error > needed else None


class _Trial:
    """One whitening on one fold, taken through ever sharper strategies."""

    def __init__(self, task: Task, train: Sample, validation: Sample, whitening: Strategy) -> None:
        scatter = task.scatter(train)
        self._optimizer = task.optimizer(train, scatter, whitening)
        self._validation, self._scatter = validation, scatter
        self._n_clusters = task.n_clusters
        self._starts: Floats | None = None

    def advance(self, strategy: Strategy) -> Floats:
        """Go on to `strategy`, and return what each held-out row gains."""
        optimizer, scatter, n_clusters = self._optimizer, self._scatter, self._n_clusters
        if strategy.name == LDA:
            found = strategies.lda_kmeans(optimizer, scatter, n_clusters)
        else:
            if self._starts is None:
                starts = initialization.kmeans_starts(optimizer, scatter, n_clusters, n_each=1)
                self._starts = optimizer.best(starts, keep=2)
            sharper = optimizer.optimize(self._starts, strategy.smoothing, schedule.SELECTION_STEPS)
            found = self._starts = optimizer.resized(optimizer.best(sharper), n_clusters)
        return optimizer.criterion.held_out(optimizer.sample, self._validation, found[0])


def _whitenings(sample: Sample, scatter: Scatter) -> list[Strategy]:
    """Return the whitenings to try, the most cautious first."""
    few_rows = sample.n_labelled <= schedule.FEW_ROWS_PER_COLUMN * sample.points.shape[1]
    shrinkages = schedule.FEW_ROWS_SHRINKAGES if few_rows else schedule.SHRINKAGES
    whitenings = [Strategy(shrinkage=shrinkage) for shrinkage in shrinkages]
    if _mostly_idle(scatter):
        whitenings.insert(0, Strategy(shrinkage=schedule.SCREENED_SHRINKAGE, screened=True))
    return whitenings


def _candidates(task: Task) -> list[tuple[str, float]]:
    """Return the name and smoothing of each strategy to try, the most cautious first."""
    if task.smoothing is not None:
        return [(OBJECTIVE, step) for step in Strategy(smoothing=task.smoothing).smoothings]
    sharp = [(OBJECTIVE, smoothing) for smoothing in schedule.SMOOTHINGS]
    if task.criterion.vq_weight > 0:  # compactness keeps soft cells from fusing
        return [(OBJECTIVE, schedule.SOFTEST), *sharp]
    return [(LDA, np.inf), *sharp] if schedule.TRY_LDA else sharp


class _Fold:
    """One split of the rows. What is fitted on it waits until it is asked for."""

    def __init__(self, task: Task, train: Sample, validation: Sample) -> None:
        self._task, self.train, self.validation = task, train, validation

    @cached_property
    def bands_gains(self) -> Floats:
        (found,) = self._task.like_predictions(self.train)
        return self._task.criterion.held_out(self.train, self.validation, found)

    def sparse_gains(self) -> Floats:
        task, n_leaves = self._task, self._task.n_clusters + schedule.SPARE_LEAVES[0]
        tree = task.tree(self.train, task.scatter(self.train), n_leaves)
        (found,) = strategies.from_tree(task, self.train, [tree], task.missed(self.train))
        return self._task.criterion.held_out(self.train, self.validation, found)


def _cross_validate(
    task: Task, sample: Sample, scatter: Scatter, planes_suffice: bool
) -> Generator[float, None, Strategy]:
    """Return the strategy that does best on held-out rows, yielding the share of the work done."""
    yield 0
    rows = sample.subsample(schedule.SELECTION_ROWS, task.rng)
    rows = replace(rows, weights=rows.weights / rows.weights.mean())
    pairs = folds(rows, schedule.SELECTION_FOLDS, task.rng, task.n_clusters + 1)
    splits = [_Fold(task, train, validation) for train, validation in pairs]
    if not splits:
        name, smoothing = _candidates(task)[0 if task.smoothing is None else -1]
        return replace(_whitenings(sample, scatter)[0], name=name, smoothing=smoothing)
    selector = Selector[Strategy]([fold.validation for fold in splits])

    def bands_gains(n_folds: int) -> Floats:
        return np.concatenate([fold.bands_gains for fold in splits[:n_folds]])

    margin = schedule.STEADY_MARGIN if _suits_planes(task, sample) else 0
    if planes_suffice:
        return _TREE if (yield from _sparse_wins(splits, selector, bands_gains, margin)) else _BANDS
    if _tries_bands(task, sample):
        selector.offer(_BANDS, bands_gains(len(splits)))
    best = yield from _offer_whitened(task, splits, _whitenings(sample, scatter), selector, margin)
    if not _free_choice(task):
        return best
    margin = margin if best == _BANDS else 0
    wins = yield from _sparse_wins(splits, selector, lambda _: selector.best_gains, margin)
    return _TREE if wins else best


def _offer_whitened(
    task: Task,
    splits: list[_Fold],
    whitenings: list[Strategy],
    selector: Selector[Strategy],
    margin: float,
) -> Generator[float, None, Strategy]:
    """Offer LDA and ever sharper fits of the objective, and return the best strategy so far.

    The objective must beat the logistic regression by `margin` standard errors.
    """
    candidates = _candidates(task)
    trials = {
        whitening: [_Trial(task, fold.train, fold.validation, whitening) for fold in splits]
        for whitening in whitenings
    }
    for number, (name, smoothing) in enumerate(candidates):
        gains = {}
        for whitening in whitenings:
            strategy, parts = replace(whitening, name=name, smoothing=smoothing), []
            for trial in trials[whitening]:
                parts.append(trial.advance(strategy))
                yield number / len(candidates)
            gains[whitening] = np.concatenate(parts)
            less_steady = margin > 0 and name == OBJECTIVE and selector.best == _BANDS
            selector.offer(strategy, gains[whitening], margin if less_steady else 0)
        leader = max(whitenings, key=lambda key: selector.mean_and_error(gains[key])[0])
        if smoothing < schedule.SOFTEST:  # sharp fits are slow, so one whitening goes on
            whitenings = [leader]
            keeps_up = selector.leads(gains[leader], selector.best_gains, -_SHARPER_TRAILS)
            if task.smoothing is None and not keeps_up:
                break
    return selector.best if task.smoothing is None else replace(leader, smoothing=task.smoothing)


def _sparse_wins(
    splits: list[_Fold],
    selector: Selector[Strategy],
    to_beat: Callable[[int], Floats],
    margin: float,
) -> Generator[float, None, bool]:
    """Tell whether the sparse fit beats the gains on so many folds, by `margin` standard errors.

    It is slow, so a fold is tried only if it leads on those before.
    """
    if not schedule.TRY_TREE:
        return False
    gains = np.empty(0)
    for n_folds, fold in enumerate(splits, 1):
        yield 1
        gains = np.append(gains, fold.sparse_gains())
        if not selector.leads(gains, to_beat(n_folds)):
            return False
        if selector.leads(gains, to_beat(n_folds), _DECISIVE):
            break
    # On noise it leaves one cell, which beats the others' losses, but on all rows it overfits.
    mean, standard_error = selector.mean_and_error(gains)
    tells = mean > _ABOVE_CHANCE * standard_error + _ROUNDING
    return tells and selector.leads(gains, to_beat(n_folds), margin)
