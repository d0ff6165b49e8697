"""Running a solver that does without the search's race and ladder: on-line DC, or annealing."""

from collections.abc import Iterator

import numpy as np

from dcviz.core.dc import annealing, online
from dcviz.core.dc.recipes import LADDER, Recipe, Task, held_out_gains
from dcviz.core.dc.search import Snapshot
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.scores import mean_and_error
from dcviz.core.stats.splits import assign_folds
from dcviz.core.types import Floats

SOLVERS = {"online": online.epochs, "annealing": annealing.stages}


def recipe_for(task: Task, sample: Sample) -> Recipe:
    """Whiten fully where there are many rows per column, and else cautiously."""
    ample = sample.n_labelled > 50 * sample.x.shape[1]
    return Recipe(0.1 if ample else 0.6, not ample, task.smoothing or LADDER[1])


def solve(task: Task, solver: str, sample: Sample, start: Floats | None) -> Iterator[Snapshot]:
    """Run from the best K-means start, or from `start`.

    Neither solver guards against overfitting, so the result is the stage that does best on a
    fifth of the rows, set aside.
    """
    sample = sample.thinned(max(30_000, 100 * task.n_clusters * sample.x.shape[1]), task.rng)
    aside = assign_folds(sample.classes, 5, task.rng, sample.groups) == 1
    aside &= len(sample) > 10 * task.n_clusters and len(set(sample.classes[~aside])) > 1
    train, test, recipe = sample.take(~aside), sample.take(aside), recipe_for(task, sample)
    scatter = task.scatter(train)
    moves = task.moves(train, scatter, recipe)
    rivals = moves.starts(scatter.between, 3, task.n_clusters) if start is None else start[None]
    leader = moves.best(moves.resized(rivals, task.n_clusters))[0]

    def merit(prototypes: Floats) -> float:
        if task.criterion.vq_weight > 0 or test.n_labelled == 0:
            return float(task.criterion.of_prototypes(sample, prototypes[None])[0])
        return float(
            np.nan_to_num(mean_and_error(held_out_gains(train, test, prototypes), test.weights)[0])
        )

    best = merit(leader)
    for stage, prototypes in enumerate(SOLVERS[solver](moves, leader, recipe.smoothing), 1):
        if (own := merit(prototypes)) > best:
            best, leader = own, prototypes
        yield Snapshot(
            leader, recipe, "presenting rows" if solver == "online" else "cooling", stage / 11
        )
    yield Snapshot(moves.on(sample).tidy(leader[None])[0], recipe, "done", 1)
