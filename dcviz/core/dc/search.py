"""The search for a discriminative clustering, from scratch or from an earlier fit."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from dcviz.core.dc import schedule, strategies
from dcviz.core.dc.selection import select
from dcviz.core.dc.strategies import BANDS, KMEANS, LDA, OBJECTIVE, TREE, Step, Strategy, Task
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.kmeans import kmeans
from dcviz.core.types import Floats


def search(task: Task, sample: Sample) -> Iterator[Step]:
    """Search from scratch: select a strategy, and run it."""
    if task.n_clusters == 1:
        yield Step(np.zeros((1, sample.points.shape[1])), Strategy(KMEANS))
        return
    if task.criterion.vq_weight == 1:
        few = task.subsample(sample, schedule.KMEANS_EXPLORE)
        seeds = kmeans(few, task.n_clusters, task.rng, n_starts=schedule.KMEANS_STARTS, n_steps=1)
        yield from strategies.features_alone(task, sample, seeds)
        return
    strategy, starts = yield from select(task, sample)
    if strategy.name in (BANDS, TREE):
        yield strategies.free_planes(task, sample, strategy)
        return
    scatter = task.scatter(sample)
    optimizer = task.optimizer(sample, scatter, strategy)
    if strategy.name == OBJECTIVE:
        progress = 0.4
        if starts is None:
            starts = yield from strategies.explore(task, optimizer, scatter, strategy, 0.7)
            progress = 0.8
        yield from strategies.sharpen(task, optimizer, starts, strategy, progress)
    else:
        optimizer = optimizer.on(task.subsample(sample, schedule.KMEANS_RANK))
        found = strategies.lda_kmeans(optimizer, scatter, task.n_clusters)
        yield strategies.finished(optimizer, strategy, found)


def resume(task: Task, sample: Sample, prototypes: Floats, strategy: Strategy) -> Iterator[Step]:
    """Continue an earlier fit by its strategy. The number of clusters may differ."""
    if task.n_clusters == 1:
        yield from search(task, sample)
        return
    free_choice = task.smoothing is None and task.criterion.vq_weight == 0
    if free_choice and strategy.name in (BANDS, TREE):  # these have no use for a start
        yield strategies.free_planes(task, sample, strategy)
        return
    if not free_choice or strategy.name != LDA:
        smoothing = task.smoothing or min(strategy.smoothing, schedule.SOFTEST)
        strategy = replace(strategy, name=OBJECTIVE, smoothing=smoothing)
    rows = task.subsample(sample, schedule.EXPLORE)
    scatter = task.scatter(rows)
    few = task.optimizer(rows, scatter, strategy)
    start = few.resized(prototypes[None], task.n_clusters)
    if task.criterion.vq_weight == 1:
        yield from strategies.features_alone(task, sample, start)
    elif strategy.name == OBJECTIVE:
        eased = few.optimize(start, strategy.smoothings[0], schedule.EXPLORE.n_steps)
        starts = np.concatenate([few.resized(eased, task.n_clusters), start])
        yield Step(starts[0], strategy, "adapting", 0.2)
        yield from strategies.sharpen(task, few.on(sample), starts, strategy, 0.2)
    else:
        optimizer = few.on(task.subsample(sample, schedule.KMEANS_RANK))
        found = strategies.lda_kmeans(optimizer, scatter, task.n_clusters, start)
        yield strategies.finished(optimizer, strategy, found)


def resume_on_new_rows(task: Task, sample: Sample, prototypes: Floats) -> Iterator[Step]:
    """Continue an earlier fit, by the strategy that is selected for these rows."""
    strategy = Strategy()
    if task.n_clusters > 1 and task.criterion.vq_weight < 1:
        strategy, _ = yield from select(task, sample)
    for step in resume(task, sample, prototypes, strategy):
        yield replace(step, progress=1 - 0.3 * (1 - step.progress))


def merge_down(tasks: Iterable[Task], sample: Sample) -> Iterator[Floats]:
    """Yield prototypes for tasks of ever fewer clusters, most by merging a cell of the last."""
    searched = np.inf
    for task in tasks:
        if task.n_clusters <= searched / schedule.FRESH_SEARCH_RATIO or task.n_clusters == 1:
            *_, step = search(task, sample)
            searched, prototypes, strategy = task.n_clusters, step.solution, step.settings
            rows = task.subsample(sample, schedule.MERGED)
            scatter = task.scatter(rows)
        elif strategy.name != OBJECTIVE:
            *_, step = resume(task, sample, prototypes, strategy)
            prototypes = step.solution
        else:
            optimizer, n_steps = task.optimizer(rows, scatter, strategy), schedule.MERGED.n_steps
            merged = optimizer.resized(prototypes[None], task.n_clusters)
            few = optimizer.on(rows.subsample(schedule.EXPLORE.min_rows, task.rng))
            middling = strategy.smoothings[len(strategy.smoothings) // 2]
            eased = few.optimize(merged, middling, n_steps // 2)
            sharp = optimizer.optimize(eased, strategy.smoothing, n_steps)
            (prototypes,) = optimizer.best(sharp, merged)
        yield prototypes
