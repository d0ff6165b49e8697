"""The search for a discriminative clustering, as a stream of snapshots."""

from collections.abc import Generator, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from dcviz.core.dc.moves import Moves
from dcviz.core.dc.recipes import LADDER, SOFTEST, Recipe, Task, choose, held_out_gains, requantized
from dcviz.core.dc.rules import Rules
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.kmeans import kmeans
from dcviz.core.stats.marginals import MARGINALS
from dcviz.core.stats.scores import mean_and_error
from dcviz.core.stats.splits import assign_folds
from dcviz.core.stats.whitening import Scatter
from dcviz.core.types import Floats

# With this many held-out bits per parameter, a sharp fit has no room to overfit.
_AMPLE_BITS = 50
# Cells that are crowded into few dimensions have few parameters each, and can take this.
_SHARPEST = 0.02
_NEAR_TIE = 0.004
ROWS_PER_PARAMETER = 300


@dataclass(frozen=True)
class Snapshot:
    """The leading prototypes at one point of the search."""

    prototypes: Floats
    recipe: Recipe
    stage: str
    progress: float


def _rows(task: Task, sample: Sample, per_parameter: int, at_least: int) -> Sample:
    """Thin the sample to what a stage needs; more rows would only repeat the same gradient."""
    width = sample.x.shape[1]
    if per_parameter < 100:  # an early stage need not pin down every direction of a wide table
        width = min(width, int(np.sqrt(32 * width)))
    size = max(at_least, per_parameter * task.n_clusters * width)
    return sample.thinned(size, task.rng)


def _crowded(task: Task, sample: Sample) -> bool:
    """Tell whether there are more cells than free borders could make, in few dimensions."""
    width = sample.x.shape[1]
    return task.n_clusters > width and width < 8


def search(task: Task, sample: Sample) -> Iterator[Snapshot]:
    """Search from scratch: choose a recipe, race several starts, and sharpen the winner."""
    recipe = Recipe(
        smoothing=task.smoothing or (_SHARPEST if _crowded(task, sample) else LADDER[-1])
    )
    if task.n_clusters == 1:
        yield Snapshot(np.zeros((1, sample.points.shape[1])), recipe, "done", 1)
        return
    if task.criterion.vq_weight == 1:
        few = _rows(task, sample, 20, 4000)
        yield from _fit_marginal(
            task, sample, kmeans(few, 10, task.n_clusters, task.rng, 1), recipe
        )
        return

    n_parameters = task.n_clusters * sample.x.shape[1]
    # No partition into K cells carries more than log2 K bits a row.
    if sample.n_labelled * np.log2(task.n_clusters) > _AMPLE_BITS * n_parameters:
        some = _rows(task, sample, 100, 25_000)
        aside = assign_folds(some.classes, 5, task.rng, some.groups) == 0
        train, test = some.take(~aside), some.take(aside)
        if test.n_labelled and np.count_nonzero(train.class_weights) > 1:
            scatter = task.scatter(train)
            recipes = [recipe]
            outcomes: list[tuple[float, float, Moves, Floats, Recipe]] = []
            if 0 < 2 * scatter.relevant.sum() < len(scatter.relevant) - 32:  # most columns idle
                recipes.insert(0, replace(recipe, screened=True))
            for own in recipes:
                moves = task.moves(train, scatter, own)
                rivals = yield from _race(task, moves, scatter, own, 0.15 * len(outcomes))
                worth = mean_and_error(held_out_gains(train, test, rivals[0]), test.weights)
                outcomes.append((*worth, moves, rivals, own))
            gain, error, moves, rivals, recipe = max(outcomes, key=lambda outcome: outcome[0])
            if (gain - 2 * error) * sample.n_labelled > _AMPLE_BITS * n_parameters:
                yield from _sharpen(task, moves.on(sample), rivals, recipe, 0.4)
                return

    scatter = task.scatter(sample)
    recipe = Recipe(0.4, True, SOFTEST, True)
    moves = task.moves(_rows(task, sample, 15, 2500), scatter, recipe)
    preview = moves.best(moves.starts(scatter.between, 1, task.n_clusters))[0]
    choice = choose(task, sample, scatter)
    try:
        while True:
            yield Snapshot(preview, recipe, "choosing the smoothing", 0.2 + 0.5 * next(choice))
    except StopIteration as chosen:
        recipe = chosen.value

    moves = task.moves(sample, scatter, recipe)
    if recipe.from_tree:
        few = _rows(task, sample, 50, 8000)
        rules = Rules(few, scatter, task.n_clusters, task.rng)
        moves, mimic = rules.imitate(moves.on(few))
        centroids = rules.centroids() * (moves.whitener.scale > 0)
        rivals = np.concatenate([moves.resized(one, task.n_clusters) for one in (mimic, centroids)])
        rivals = np.concatenate([rivals, moves.climb(rivals, recipe.smoothing, 15)])
        yield _finish(moves.on(sample), rivals, recipe)
    elif recipe.requantized:
        starts = moves.best(moves.starts(scatter.between, 2, task.n_clusters), 2)
        yield _soften(task, moves, scatter, starts, recipe, keep_cells=False)
    else:
        rivals = yield from _race(task, moves, scatter, recipe, 0.7)
        yield from _sharpen(task, moves, rivals, recipe, 0.8)


def resume(task: Task, sample: Sample, prototypes: Floats, recipe: Recipe) -> Iterator[Snapshot]:
    """Carry on from an earlier fit, whose number of clusters may differ."""
    if task.n_clusters == 1:
        yield from search(task, sample)
        return
    recipe = replace(recipe, from_tree=False)
    if task.smoothing is not None:
        recipe = replace(recipe, smoothing=task.smoothing, requantized=False)
    elif task.criterion.vq_weight > 0 and recipe.requantized:
        recipe = replace(recipe, smoothing=SOFTEST, requantized=False)
    few = _rows(task, sample, 15, 2500)
    scatter = task.scatter(few)
    moves = task.moves(few, scatter, recipe)
    start = moves.resized(prototypes[None], task.n_clusters)
    if task.criterion.vq_weight == 1:
        yield from _fit_marginal(task, sample, start, recipe)
    elif recipe.requantized:
        yield _soften(task, moves.on(sample), scatter, start, recipe, keep_cells=True)
    else:
        eased = moves.resized(moves.climb(start, recipe.ladder[0], 10), task.n_clusters)
        yield Snapshot(eased[0], recipe, "adapting", 0.2)
        yield from _sharpen(task, moves.on(sample), np.concatenate([eased, start]), recipe, 0.2)


def shrinking(tasks: Iterable[Task], sample: Sample) -> Iterator[Floats]:
    """Yield prototypes for tasks of ever fewer clusters, most by merging a cell of the last.

    A fresh search comes first, and again whenever the count has more than halved.
    """
    searched = np.inf
    for task in tasks:
        if task.n_clusters <= searched / 2.2 or task.n_clusters == 1:
            *_, last = search(task, sample)
            searched, leader, recipe = task.n_clusters, last.prototypes[None], last.recipe
            some = _rows(task, sample, 30, 6000)
            scatter = task.scatter(some)
        elif recipe.requantized or recipe.from_tree or task.criterion.vq_weight == 1:
            *_, last = resume(task, sample, leader[0], recipe)
            leader = last.prototypes[None]
        else:
            moves = task.moves(some, scatter, recipe)
            merged = moves.resized(leader, task.n_clusters)
            eased = moves.on(some.thinned(2500, task.rng)).climb(
                merged, recipe.ladder[len(recipe.ladder) // 2], 6
            )
            leader = moves.best(np.concatenate([moves.climb(eased, recipe.smoothing, 12), merged]))
        yield leader[0]


def _race(
    task: Task, moves: Moves, scatter: Scatter, recipe: Recipe, progress: float
) -> Generator[Snapshot, None, Floats]:
    """Run many starts on few rows, and return the best.

    They begin with spare cells and a stronger pull to equal sizes. Dropping the spares afterwards
    escapes local optima in which one cell covers two groups while two others share one.
    """
    n_clusters, smoothing = task.n_clusters, 0.8 * recipe.ladder[0]
    few = _rows(task, moves.sample, 15, 2500)
    even = replace(task.criterion, equalize=3 * task.criterion.equalize)
    racing = replace(moves, sample=few, criterion=even)
    spare = min(n_clusters // 2 + 1, 5, max(len(few) // 4 - n_clusters, 0))
    rivals = racing.starts(
        scatter.between, int(np.clip(40 // n_clusters, 1, 4)), n_clusters + spare
    )
    for size in (n_clusters + spare // 2, n_clusters):
        rivals = racing.resized(racing.climb(rivals, smoothing, 10), size)
    yield Snapshot(rivals[0], recipe, "racing starts", progress + 0.05)
    rivals = racing.on(_rows(task, moves.sample, 25, 4500)).climb(rivals, smoothing, 12)
    judge = moves.on(_rows(task, moves.sample, 50, 8000))
    rivals = judge.best(rivals, 3)
    if len(scatter.between) < n_clusters:
        spread_out = racing.requantize(racing.used_axes(rivals, smoothing), n_clusters)
        rivals = np.concatenate([rivals, judge.best(spread_out)])
    rivals = judge.best(racing.resized(rivals, n_clusters), 4)
    if n_clusters > few.x.shape[1]:
        # In few dimensions there are many local optima, and a tree finds the fine structure.
        leaves = Rules(judge.sample, scatter, n_clusters, task.rng).centroids()
        leaves = judge.climb(judge.resized(leaves, n_clusters), recipe.smoothing, 20)
        rivals = judge.best(np.concatenate([rivals, leaves]), 4)
    yield Snapshot(rivals[0], recipe, "racing starts", progress + 0.1)
    return rivals


def _sharpen(
    task: Task, moves: Moves, rivals: Floats, recipe: Recipe, progress: float
) -> Iterator[Snapshot]:
    """Go up the ladder on ever more rows, with ever fewer rivals."""
    everything = moves.on(_rows(task, moves.sample, ROWS_PER_PARAMETER, 50_000))
    for smoothing in recipe.ladder[1:-1]:
        some = moves.on(_rows(task, everything.sample, 50, 8000))
        rivals = everything.best(np.concatenate([some.climb(rivals, smoothing, 18), rivals[:1]]))
        rivals = some.resized(rivals, task.n_clusters)
        yield Snapshot(rivals[0], recipe, "sharpening", (1 + progress) / 2)
    rivals = everything.best(rivals, 2)
    if len(everything.sample) > 30_000:  # so many rows repay more steps, most on a part of them
        some = moves.on(_rows(task, everything.sample, 75, 20_000))
        rivals = everything.best(
            np.concatenate([some.climb(rivals[:1], 1.5 * recipe.smoothing, 80), rivals])
        )
    rivals = np.concatenate([everything.climb(rivals, recipe.smoothing, 22), rivals[:1]])
    yield _finish(everything, rivals, recipe)


def _soften(
    task: Task, moves: Moves, scatter: Scatter, rivals: Floats, recipe: Recipe, keep_cells: bool
) -> Snapshot:
    moves = moves.on(_rows(task, moves.sample, 200, 50_000))
    leader = requantized(moves, scatter.between, rivals, recipe.smoothing, keep_cells)
    return _finish(moves, leader, recipe)


def _finish(moves: Moves, rivals: Floats, recipe: Recipe) -> Snapshot:
    leader = moves.revived(moves.tidy(moves.best(rivals)))
    return Snapshot(leader[0], recipe, "done", 1)


def _fit_marginal(task: Task, sample: Sample, rivals: Floats, recipe: Recipe) -> Iterator[Snapshot]:
    """With no weight on the classes, run Lloyd's algorithm or EM to convergence."""
    few = _rows(task, sample, 20, 4000)
    moves = task.moves(few, task.scatter(few), recipe)
    for rows, n_rounds, keep, progress in [
        (few, 3, 3, 0.3),
        (_rows(task, sample, 200, 50_000), 3, 1, 0.6),
        (sample, 30, 1, 0.9),
    ]:
        marginal = MARGINALS[task.criterion.marginal](rows, rivals)
        for _ in range(n_rounds):
            for _ in range(8):
                before, rivals = rivals, marginal.improve(rivals)
            yield Snapshot(rivals[0], recipe, "moving prototypes", progress)
            if np.mean((rivals - before) ** 2) < 1e-7:
                break
        rivals = moves.on(rows).revived(moves.on(sample).best(rivals, keep))
    yield Snapshot(rivals[0], recipe, "done", 1)


def challenge(task: Task, sample: Sample, prototypes: Floats, recipe: Recipe) -> Iterator[Snapshot]:
    """Carry on from an earlier fit, then search from scratch, and end on the better of the two.

    The continued fit wins a near tie, so that a small change of settings moves the partition
    little. It loses if the fresh search chose another recipe, since it may then be overfitted,
    and where the classes have no weight, so that the far end is always the same K-means.
    """
    fresh_task = replace(task, rng=deepcopy(task.rng))  # so that it draws what a cold fit would
    for warm in resume(task, sample, prototypes, recipe):
        yield replace(warm, stage="adapting", progress=0.3 * warm.progress)
    for fresh in search(fresh_task, sample):
        if fresh.progress < 1:
            yield replace(warm, stage="trying fresh starts", progress=0.3 + 0.7 * fresh.progress)
    old, new = task.criterion.of_prototypes(sample, np.array([warm.prototypes, fresh.prototypes]))
    alike = warm.recipe == fresh.recipe and task.criterion.vq_weight < 1
    margin = _NEAR_TIE * max(abs(new), 0.1)
    yield warm if alike and old >= new - margin else fresh
