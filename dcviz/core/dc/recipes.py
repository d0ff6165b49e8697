"""How hard to fit: the ways of running DC, from cautious to sharp, and the choice between them."""

from collections.abc import Generator
from dataclasses import dataclass, replace

import numpy as np

from dcviz.core.dc.moves import Moves
from dcviz.core.dc.objective import Criterion
from dcviz.core.dc.rules import Rules
from dcviz.core.kernel.memberships import nearest, voronoi_planes
from dcviz.core.kernel.optimize import Solver
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.marginals import MARGINALS
from dcviz.core.stats.scores import entropy, gains, mean_and_error
from dcviz.core.stats.splits import assign_folds
from dcviz.core.stats.whitening import Scatter
from dcviz.core.types import Floats

SOFTEST = 0.65
LADDER = (0.35, 0.18, 0.08)
_SCATTER_ROWS = 8000
_CHOICE_ROWS = 12_000


@dataclass(frozen=True)
class Recipe:
    """One way to run DC.

    Attributes
    ----------
    shrinkage, screened
        The whitener; see `Scatter.whitener`.
    smoothing
        Where the ladder of ever sharper fits ends.
    requantized
        Whether the one soft fit is followed by `Moves.requantize`. Infinite smoothing stands for
        the limit in which that fit uses the discriminant axes.
    from_tree
        Whether the fit starts from an entropy tree's leaves, and keeps to its columns.
    """

    shrinkage: float = 0.05
    screened: bool = False
    smoothing: float = LADDER[-1]
    requantized: bool = False
    from_tree: bool = False

    @property
    def ladder(self) -> list[float]:
        """The smoothing of each fit in turn."""
        return [rung for rung in LADDER if rung > 1.3 * self.smoothing] + [self.smoothing]


@dataclass(frozen=True)
class Task:
    """What the caller asks for. A `smoothing` of None is chosen from the data."""

    n_clusters: int
    criterion: Criterion
    smoothing: float | None
    solver: Solver
    rng: np.random.Generator

    def scatter(self, sample: Sample) -> Scatter:
        """Measure the scatter, on as many rows as that needs."""
        return Scatter(sample.thinned(max(_SCATTER_ROWS, 10 * sample.x.shape[1]), self.rng))

    def moves(self, sample: Sample, scatter: Scatter, recipe: Recipe) -> Moves:
        """Set up the moves that `recipe` uses."""
        plainness = np.sqrt(self.criterion.vq_weight)
        whitener = scatter.whitener(recipe.shrinkage, recipe.screened, plainness)
        return Moves(sample, self.criterion, whitener, self.solver, self.rng)


def requantized(
    moves: Moves, between: Floats, rivals: Floats, smoothing: float, keep_cells: bool = False
) -> Floats:
    """Follow a requantized recipe from `rivals`, and return the leader."""
    if np.isinf(smoothing):
        axes = moves.discriminant_axes(between)
    else:
        axes = moves.used_axes(moves.best(moves.climb(rivals, smoothing, 8)), smoothing)
    return moves.best(moves.requantize(axes, rivals if keep_cells else rivals.shape[1]))


def held_out_gains(train: Sample, test: Sample, prototypes: Floats) -> Floats:
    """Return each test row's information gain in bits; NaN where it has no label to predict."""
    table = train.table(voronoi_planes(prototypes))
    return gains(table, nearest(prototypes, test.points), test.classes)


class _Trial:
    """One whitener on one fold, taken up the ladder a rung at a time."""

    def __init__(self, task: Task, moves: Moves, between: Floats, test: Sample) -> None:
        self._task, self._moves, self._between, self.test = task, moves, between, test
        self._rivals: Floats | None = None

    def advance(self, recipe: Recipe) -> Floats:
        """Go on to `recipe`, and return each test row's share of the criterion."""
        moves, n_clusters = self._moves, self._task.n_clusters
        if self._rivals is None:
            self._rivals = moves.best(moves.starts(self._between, 1, n_clusters), 2)
        if recipe.requantized:
            leader = requantized(moves, self._between, self._rivals[:1], recipe.smoothing)
            if np.isfinite(recipe.smoothing):
                self._rivals = moves.best(np.concatenate([leader, self._rivals]), 2)
        else:
            climbed = moves.best(moves.climb(self._rivals, recipe.smoothing, 15))
            leader = self._rivals = moves.resized(climbed, n_clusters)

        weight, train = moves.criterion.vq_weight, moves.sample
        merit = held_out_gains(train, self.test, leader[0]) * (1 - weight)
        merit /= max(entropy(train.class_weights), 1e-9)
        if weight > 0:
            merit -= weight * MARGINALS[moves.criterion.marginal](self.test, leader).cost(leader)[0]
        return merit


def _folds(task: Task, sample: Sample) -> list[tuple[Sample, Sample]]:
    """Split into training and test rows, with more folds for fewer rows."""
    sample = sample.thinned(_CHOICE_ROWS, task.rng)
    sample = replace(sample, weights=sample.weights / sample.weights.mean())
    n_folds = 5 if sample.n_labelled < 400 else 3
    fold = assign_folds(sample.classes, n_folds, task.rng, sample.groups)
    pairs = [(sample.take(fold != index), sample.take(fold == index)) for index in range(n_folds)]
    return [
        (train, test)
        for train, test in pairs
        if test.n_labelled
        and len(train) > task.n_clusters
        and np.count_nonzero(train.class_weights) > 1
    ]


def choose(task: Task, sample: Sample, scatter: Scatter) -> Generator[float, None, Recipe]:
    """Pick a recipe by cross-validation, yielding the share of the work done on the way.

    A sharp recipe is taken only where it beats every requantized one by more than noise.
    """
    whiteners = [Recipe(0.4, screened=True), Recipe(0.6)]
    if np.array_equal(scatter.relevant, scatter.varying):
        whiteners = [Recipe(0.5)]
    # With few rows per column, nearly full whitening wins the folds only by luck.
    whiteners.append(Recipe(0.1 if sample.n_labelled > 10 * sample.points.shape[1] else 0.95))
    if task.smoothing is not None:
        rungs = [(smoothing, False) for smoothing in Recipe(smoothing=task.smoothing).ladder]
    elif task.criterion.vq_weight > 0:  # compactness keeps soft cells from fusing
        rungs = [(smoothing, False) for smoothing in (SOFTEST, *LADDER)]
    else:
        rungs = [(np.inf, True), (SOFTEST, True), *((smoothing, False) for smoothing in LADDER)]

    def on_rung(whitener: Recipe, rung: int) -> Recipe:
        return replace(whitener, smoothing=rungs[rung][0], requantized=rungs[rung][1])

    folds = [(train, test, task.scatter(train)) for train, test in _folds(task, sample)]
    if not folds:
        return on_rung(whiteners[0], 0 if task.smoothing is None else -1)
    weights = np.concatenate([test.weights for _, test, _ in folds])
    trials = {
        whitener: [
            _Trial(task, task.moves(train, spread, whitener), spread.between, test)
            for train, test, spread in folds
        ]
        for whitener in whiteners
    }

    merits: dict[Recipe, Floats] = {}
    done, most = 0, len(folds) * (2 * len(whiteners) + len(rungs) + 1)

    def mean(recipe: Recipe) -> float:
        return float(np.nan_to_num(mean_and_error(merits[recipe], weights)[0]))

    for rung in range(len(rungs)):
        for whitener in whiteners:
            parts = []
            for trial in trials[whitener]:
                parts.append(trial.advance(on_rung(whitener, rung)))
                done += 1
                yield min(done / most, 1)
            merits[on_rung(whitener, rung)] = np.concatenate(parts)
        leader = max(whiteners, key=lambda whitener: mean(on_rung(whitener, rung)))
        if rungs[rung][0] < SOFTEST:
            whiteners = [leader]
            gain, error = mean_and_error(
                merits[on_rung(leader, rung)] - merits[max(merits, key=mean)], weights
            )
            if task.smoothing is None and gain < -error:
                break
    if task.smoothing is not None:
        return on_rung(leader, -1)

    best = max(merits, key=mean)

    def within_noise(recipe: Recipe) -> bool:
        loss, error = mean_and_error(merits[best] - merits[recipe], weights)
        return loss <= error

    cautious = [recipe for recipe in merits if recipe.requantized and within_noise(recipe)]
    chosen = max(cautious, key=mean, default=best)
    if task.criterion.vq_weight == 0 and _tree_wins(task, folds, merits[chosen], weights):
        return Recipe(0.4, screened=True, from_tree=True)
    return chosen


def _tree_wins(
    task: Task, folds: list[tuple[Sample, Sample, Scatter]], merits: Floats, weights: Floats
) -> bool:
    """Tell whether an entropy tree beats `merits`. Trees are slow, so a clear loss ends it."""
    own = np.empty(0)
    for train, test, scatter in folds:
        bits = Rules(train, scatter, task.n_clusters, task.rng).held_out_gains(test)
        own = np.append(own, bits / max(entropy(train.class_weights), 1e-9))
        gain, error = mean_and_error(own - merits[: len(own)], weights[: len(own)])
        if gain < -1.5 * error:
            return False
    return gain > 0
