"""The ways of finding a discriminative clustering, each with a name for `result_`."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dcviz.core.dc import bands, initialization, schedule, sparse
from dcviz.core.dc.objective import Criterion
from dcviz.core.dc.optimizer import Optimizer
from dcviz.core.dc.planes import Standardized
from dcviz.core.dc.regression import QuantityRegression
from dcviz.core.kernel.optimize import Solver
from dcviz.core.kernel.sample import Sample
from dcviz.core.kernel.steps import SearchStep
from dcviz.core.outcomes.quantity import Quantity
from dcviz.core.stats.interactions import Interactions, clumps
from dcviz.core.stats.kmeans import lloyd_steps
from dcviz.core.stats.marginals import MARGINALS
from dcviz.core.stats.whitening import Scatter
from dcviz.core.types import Floats

OBJECTIVE = "DC objective"
LDA = "shrunk LDA + K-means"
BANDS = "logistic regression + K-means"
# What `BANDS` is called for a quantity.
QUANTITY_BANDS = "regression + K-means"
TREE = "sparse DC from a tree"
LOGISTIC = "logistic regression"
KMEANS = "K-means"
MIXTURE = "Gaussian mixture"
# What may run in the objective's place without having been asked for.
FALLBACKS = (BANDS, QUANTITY_BANDS, LDA, TREE, LOGISTIC)

# K-means shows its progress once in this many steps.
_SHOWN_EVERY = 8


@dataclass(frozen=True)
class Strategy:
    """A named way to fit, with the `smoothing` that it ends at and its `Scatter.whitener`."""

    name: str = OBJECTIVE
    smoothing: float = schedule.SMOOTHINGS[-1]
    shrinkage: float = schedule.AMPLE_SHRINKAGE
    screened: bool = False

    @property
    def smoothings(self) -> list[float]:
        """The smoothing of each fit in turn, without any that is hardly softer than the last."""
        softer = [step for step in schedule.SMOOTHINGS if step > 1.3 * self.smoothing]
        return [*softer, self.smoothing]


Step = SearchStep[Floats, Strategy]


@dataclass(frozen=True)
class Task:
    """What the caller asks for. A `smoothing` of None is chosen from the data."""

    n_clusters: int
    criterion: Criterion
    smoothing: float | None
    solver: Solver
    rng: np.random.Generator

    def subsample(self, sample: Sample, stage: schedule.Stage) -> Sample:
        """Draw the rows that a stage needs."""
        size = max(stage.min_rows, stage.rows_per_parameter * self.n_clusters * sample.x.shape[1])
        return sample.subsample(size, self.rng)

    def scatter(self, sample: Sample) -> Scatter:
        """Measure the scatter, on as many rows as that needs."""
        if "scatter" not in sample.fitted:
            size = max(schedule.SCATTER_ROWS, schedule.SCATTER_ROWS_PER_COLUMN * sample.x.shape[1])
            sample.fitted["scatter"] = Scatter(sample.subsample(size, np.random.default_rng(0)))
        return sample.fitted["scatter"]

    @property
    def quantity(self) -> Quantity | None:
        """The outcome, unless it is classes."""
        outcome = self.criterion.outcome
        return outcome if isinstance(outcome, Quantity) else None

    def regression(self, sample: Sample) -> bands.Regression | QuantityRegression:
        """Return the regression that suits the outcome. It is fitted once to a sample."""
        key = "regression", self.quantity is None
        if key not in sample.fitted:
            stage, n_planes = schedule.FREE_PLANES, max(sample.n_classes, schedule.FEWEST_PLANES)
            size = max(stage.min_rows, stage.rows_per_parameter * n_planes * sample.x.shape[1])
            rows = sample.subsample(size, np.random.default_rng(0))
            sample.fitted[key] = (
                bands.Regression(rows)
                if self.quantity is None
                else QuantityRegression(rows, self.quantity)
            )
        return sample.fitted[key]

    def like_predictions(self, sample: Sample) -> Floats:
        """Return one start's prototypes, of cells of the `regression`'s like predictions."""
        return self.regression(sample).prototypes(self.n_clusters, self.criterion, self.rng)

    def missed(self, sample: Sample) -> Interactions:
        """Return what the `regression` misses, if the sample is narrow enough to have one."""
        is_narrow = sample.points.shape[1] <= schedule.BANDS_COLUMNS
        return self.regression(sample).missed if is_narrow else Interactions()

    def tree(self, sample: Sample, scatter: Scatter, n_leaves: int) -> initialization.Tree:
        """Grow the tree that suits the outcome."""
        return initialization.Tree(sample, scatter, n_leaves, self.rng, self.quantity)

    def optimizer(self, sample: Sample, scatter: Scatter, strategy: Strategy) -> Optimizer:
        """Set up the optimizer, whitened as the strategy says."""
        plainness = np.sqrt(self.criterion.vq_weight)
        whitener = scatter.whitener(strategy.shrinkage, strategy.screened, plainness)
        return Optimizer(sample, self.criterion, whitener, self.solver, self.rng)


def finished(optimizer: Optimizer, strategy: Strategy, *candidates: Floats) -> Step:
    """Return the last step: the best candidate, near its rows and with no empty cell."""
    return Step(optimizer.revived(optimizer.tidy(optimizer.best(*candidates)))[0], strategy)


def explore(
    task: Task, optimizer: Optimizer, scatter: Scatter, strategy: Strategy, progress: float
) -> Generator[Step, None, Floats]:
    """Begin the objective by successive halving: many starts on few rows. Return the best."""

    def at(stage: schedule.Stage) -> Optimizer:
        return optimizer.on(task.subsample(optimizer.sample, stage))

    n_clusters, few = task.n_clusters, at(schedule.EXPLORE)
    smoothing = schedule.EXPLORING_SMOOTHING * strategy.smoothings[0]
    room = max(len(few.sample) // 4 - n_clusters, 0)  # for cells of four rows
    spare = min(n_clusters // 2 + 1, schedule.MOST_SPARE_CELLS, room)
    n_each = int(np.clip(schedule.CELLS_PER_KIND // n_clusters, 1, schedule.MOST_STARTS_PER_KIND))
    starts = initialization.kmeans_starts(few, scatter, n_clusters + spare, n_each)
    for size in (n_clusters + spare // 2, n_clusters):
        starts = few.resized(few.optimize(starts, smoothing, schedule.EXPLORE.n_steps), size)
    yield Step(starts[0], strategy, "trying starts", progress + 0.05)
    starts = at(schedule.RANK).optimize(starts, smoothing, schedule.RANK.n_steps)
    more = at(schedule.SHARPEN)
    starts = few.resized(more.best(starts, keep=schedule.SURVIVORS), n_clusters)
    if schedule.TREE_START and few.sample.x.shape[1] < min(n_clusters, schedule.CROWDED_COLUMNS):
        leaves = task.tree(more.sample, scatter, n_clusters).centroids()
        leaves = more.resized(leaves, n_clusters)
        leaves = more.optimize(leaves, strategy.smoothing, schedule.SHARPEN.n_steps)
        starts = more.best(starts, leaves, keep=schedule.SURVIVORS + 1)
    yield Step(starts[0], strategy, "trying starts", progress + 0.1)
    return starts


def sharpen(
    task: Task, optimizer: Optimizer, starts: Floats, strategy: Strategy, progress: float
) -> Iterator[Step]:
    """Finish the objective: anneal the smoothing, on larger subsamples and fewer starts."""
    final = optimizer.on(task.subsample(optimizer.sample, schedule.FINISH))
    for smoothing in strategy.smoothings[1:-1]:
        some = final.on(task.subsample(final.sample, schedule.SHARPEN))
        sharper = some.optimize(starts, smoothing, schedule.SHARPEN.n_steps)
        starts = some.resized(final.best(sharper, starts[:1]), task.n_clusters)
        yield Step(starts[0], strategy, "sharpening", (1 + progress) / 2)
    starts = final.best(starts, keep=2)
    if len(final.sample) > schedule.MANY_ROWS:
        some = final.on(task.subsample(final.sample, schedule.LONG_RUN))
        smoothing = schedule.LONG_RUN_SMOOTHING * strategy.smoothing
        starts = final.best(some.optimize(starts[:1], smoothing, schedule.LONG_RUN.n_steps), starts)
    sharpest = final.optimize(starts, strategy.smoothing, schedule.FINISH.n_steps)
    yield finished(final, strategy, sharpest, starts[:1])


def lda_kmeans(
    optimizer: Optimizer, scatter: Scatter, n_clusters: int, start: Floats | None = None
) -> Floats:
    """Run K-means along the axes of shrunk LDA, from new seeds or from the cells of `start`.

    On few rows the objective's optimum makes the training table too pure, or if it is smoothed
    enough, fuses its cells. K-means has cells for the doubtful rows too.
    """
    axes = initialization.discriminant_axes(optimizer.whitener, scatter)
    return optimizer.best(initialization.kmeans_along(optimizer, axes, n_clusters, start))


def from_tree(
    task: Task, sample: Sample, trees: list[initialization.Tree], missed: Interactions
) -> Floats:
    """Optimise the objective under a lasso penalty, into at most the cells asked for.

    Besides the trees' leaves it starts from any clumps that the regression has `missed`. A tree is
    also blind to two features that matter only together. So if their quadrants tell more than the
    result, the search begins again from those.
    """
    pair = missed.pair
    rows = Standardized.of(sample, np.union1d(trees[0].eligible_columns, np.array(pair, int)))
    leaves = [tree.leaves(rows.original) for tree in trees]
    if missed.clumped:
        leaves.append(clumps(rows.original, task.n_clusters + schedule.SPARE_LEAVES[-1]))
    # A pull to equal sizes would spend cells on cutting the largest one, anywhere at all.
    criterion = replace(task.criterion, equalize=0)
    search = partial(sparse.from_leaves, rows.sample)
    planes = search(leaves, task.n_clusters, criterion, task.solver)
    if pair and task.n_clusters > 2:
        both = rows.original.points[:, pair]
        quadrants = (both > both.mean(axis=0)) @ np.array([1, 2])
        reached = criterion.log_posterior(rows.sample.table(planes))
        if criterion.log_posterior(rows.sample.tabulate(quadrants, 4)) > reached:
            again = search([quadrants], task.n_clusters, criterion, task.solver)
            if criterion.log_posterior(rows.sample.table(again)) > reached:
                planes = again
    return rows.prototypes(planes)


def free_planes(task: Task, sample: Sample, strategy: Strategy) -> Step:
    """Run the logistic regression or the sparse fit, and split cells if it finds too few."""
    rows = task.subsample(sample, schedule.FREE_PLANES)
    if strategy.name == BANDS:
        found = task.like_predictions(sample)
    else:
        sizes = [task.n_clusters + spare for spare in schedule.SPARE_LEAVES]
        trees = [task.tree(rows, task.scatter(sample), size) for size in sizes]
        found = from_tree(task, rows, trees, task.missed(sample))
    if found.shape[1] == task.n_clusters:
        return Step(found[0], strategy)
    optimizer = task.optimizer(rows, task.scatter(sample), strategy)
    return finished(optimizer, strategy, optimizer.resized(found, task.n_clusters))


def features_alone(task: Task, sample: Sample, starts: Floats) -> Iterator[Step]:
    """With no weight on the target, run Lloyd's algorithm or EM to convergence."""
    strategy = Strategy(KMEANS if task.criterion.marginal == "vq" else MIXTURE)
    few = task.subsample(sample, schedule.KMEANS_EXPLORE)
    more = task.subsample(sample, schedule.KMEANS_RANK)
    optimizer = task.optimizer(sample, task.scatter(few), strategy)
    for rows, n_steps, keep, progress in [
        (few, schedule.KMEANS_EXPLORE.n_steps, schedule.SURVIVORS, 0.3),
        (more, schedule.KMEANS_RANK.n_steps, 1, 0.6),
        (sample, schedule.KMEANS_FINAL_STEPS, 1, 0.9),
    ]:
        marginal = MARGINALS[task.criterion.marginal](rows, starts)
        steps = lloyd_steps(marginal.assign, marginal.update, starts, n_steps)
        for number, starts in enumerate(steps, 1):
            if number % _SHOWN_EVERY == 0:
                yield Step(starts[0], strategy, "moving prototypes", progress)
        starts = optimizer.on(rows).revived(optimizer.best(starts, keep=keep))
    yield Step(starts[0], strategy)
