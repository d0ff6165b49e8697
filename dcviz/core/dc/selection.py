"""Selecting DC's strategy: as sharp a fit as held-out rows bear out."""

from collections.abc import Generator
from dataclasses import replace

import numpy as np

from dcviz.core.dc import initialization, schedule, strategies
from dcviz.core.dc.strategies import LDA, OBJECTIVE, TREE, Step, Strategy, Task
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.holdout import Selector, folds, hold_out
from dcviz.core.stats.whitening import Scatter
from dcviz.core.types import Floats

# Sharper fits, and further folds of the slow tree, are not tried once they trail the best by so
# many standard errors.
_SHARPER_TRAILS, _TREE_TRAILS = 1, 1.5

# A strategy, the scatter that it was chosen with, and the starts that were explored on the way.
Selection = tuple[Strategy, Scatter, Floats | None]


def select(task: Task, sample: Sample) -> Generator[Step, None, Selection]:
    """Select a strategy, yielding previews up to a progress of 0.7."""
    if ample := (yield from _if_ample(task, sample)):
        return ample
    scatter = task.scatter(sample)
    rough = Strategy(LDA, np.inf, schedule.SCREENED_SHRINKAGE, screened=True)
    few = task.optimizer(task.subsample(sample, schedule.EXPLORE), scatter, rough)
    preview = few.best(initialization.kmeans_starts(few, scatter, task.n_clusters, n_each=1))[0]
    work = _cross_validate(task, sample, scatter)
    try:
        while True:
            yield Step(preview, rough, "choosing the strategy", 0.3 + 0.4 * next(work))
    except StopIteration as stop:
        return stop.value, scatter, None


def _mostly_idle(scatter: Scatter) -> bool:
    n_relevant = np.count_nonzero(scatter.relevant)
    return bool(len(scatter.relevant) - n_relevant > n_relevant + schedule.IDLE_COLUMNS)


def _if_ample(task: Task, sample: Sample) -> Generator[Step, None, Selection | None]:
    """Select the sharpest fit if its starts gain so many bits that it cannot overfit."""
    width = sample.x.shape[1]
    needed = schedule.AMPLE_BITS * task.n_clusters * width / sample.n_labelled
    if task.criterion.outcome.ceiling(sample.totals, task.n_clusters) <= needed:
        return None
    train, validation = hold_out(task.subsample(sample, schedule.AMPLE_TEST), 5, task.rng)
    if len(validation) == 0:
        return None
    crowded = width < min(task.n_clusters, schedule.CROWDED_COLUMNS)
    sharpest = schedule.CROWDED_SMOOTHING if crowded else schedule.SMOOTHINGS[-1]
    scatter, selector = task.scatter(train), Selector[Selection]([validation])
    informative = replace(task.criterion, vq_weight=0)
    for number, screened in enumerate([True, False] if _mostly_idle(scatter) else [False]):
        strategy = Strategy(OBJECTIVE, task.smoothing or sharpest, screened=screened)
        optimizer = task.optimizer(train, scatter, strategy)
        starts = yield from strategies.explore(task, optimizer, scatter, strategy, 0.15 * number)
        gains = informative.held_out(train, validation, starts[0])
        selector.offer((strategy, scatter, starts), gains)
    gain, standard_error = selector.mean_and_error(selector.best_gains)
    return selector.best if gain - 2 * standard_error > needed else None


class _Trial:
    """One whitening on one fold, taken through ever sharper strategies."""

    def __init__(
        self, task: Task, train: Sample, validation: Sample, scatter: Scatter, whitening: Strategy
    ) -> None:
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


def _cross_validate(
    task: Task, sample: Sample, scatter: Scatter
) -> Generator[float, None, Strategy]:
    """Return the strategy that does best on held-out rows, yielding the share of the work done."""
    whitenings, candidates = _whitenings(sample, scatter), _candidates(task)
    rows = sample.subsample(schedule.SELECTION_ROWS, task.rng)
    rows = replace(rows, weights=rows.weights / rows.weights.mean())
    splits = [
        (train, validation, task.scatter(train))
        for train, validation in folds(
            rows, schedule.SELECTION_FOLDS, task.rng, task.n_clusters + 1
        )
    ]
    if not splits:
        name, smoothing = candidates[0 if task.smoothing is None else -1]
        return replace(whitenings[0], name=name, smoothing=smoothing)
    selector = Selector[Strategy]([validation for _, validation, _ in splits])
    trials = {key: [_Trial(task, *split, key) for split in splits] for key in whitenings}

    for number, (name, smoothing) in enumerate(candidates):
        gains = {}
        for whitening in whitenings:
            strategy, parts = replace(whitening, name=name, smoothing=smoothing), []
            for trial in trials[whitening]:
                parts.append(trial.advance(strategy))
                yield number / len(candidates)
            gains[whitening] = np.concatenate(parts)
            selector.offer(strategy, gains[whitening])
        leader = max(whitenings, key=lambda key: selector.mean_and_error(gains[key])[0])
        if smoothing < schedule.SOFTEST:  # sharp fits are slow, so one whitening goes on
            whitenings = [leader]
            keeps_up = selector.leads(gains[leader], selector.best_gains, -_SHARPER_TRAILS)
            if task.smoothing is None and not keeps_up:
                break
    if task.smoothing is not None:
        return replace(leader, smoothing=task.smoothing)
    if schedule.TRY_TREE and task.criterion.vq_weight == 0:
        _offer_tree(task, splits, selector)
    return selector.best


def _offer_tree(
    task: Task, splits: list[tuple[Sample, Sample, Scatter]], selector: Selector[Strategy]
) -> None:
    """Offer the start from a tree, on the gains of the tree itself."""
    gains = np.empty(0)
    for train, validation, scatter in splits:
        tree = initialization.Tree(train, scatter, task.n_clusters, task.rng)
        table = train.tabulate(tree.leaves(train), task.n_clusters)
        gains = np.append(gains, task.criterion.gains(table, tree.leaves(validation), validation))
        if not selector.leads(gains, selector.best_gains, -_TREE_TRAILS):
            return
    selector.offer(Strategy(TREE, shrinkage=schedule.SCREENED_SHRINKAGE, screened=True), gains)
