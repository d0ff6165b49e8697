"""The thesis's other solvers: on-line DC (eqs. 12 and 15), and simulated annealing (3.2.3).

On line, a row of class c draws the cell in which c is more probable toward itself, and pushes the
other away. The thesis's eq. 15 has the opposite sign.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from dcviz.core.dc import initialization, schedule
from dcviz.core.dc.objective import Criterion, SoftLoss
from dcviz.core.dc.optimizer import Optimizer
from dcviz.core.dc.strategies import Step, Strategy, Task
from dcviz.core.kernel.memberships import voronoi_planes
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.holdout import Selector, hold_out
from dcviz.core.stats.scores import entropy
from dcviz.core.types import Floats

# The epochs of on-line DC, and the temperatures of annealing.
_N_STAGES = 10
# One row at a time would spend all its time in Python.
_BATCH = 100
# Near-pure cells make large gradients. With this bound on a whitened step, no batch undoes much.
_LONGEST_STEP = 0.35
# Annealing judges this many proposals at a time, and sizes them so that this share passes.
_PROPOSALS = 8
_PASSING = 0.2
# The first and last temperature, in rows' worth of the criterion.
_TEMPERATURES = 4, 0.1


def _forgetting(table: Floats) -> float:
    """Return the factor that cuts a table down to its latest rows: 15 an entry, or 2,000."""
    return float(min(1, max(15 * table.size, 2000) / max(table.sum(), 1e-300)))


@dataclass(frozen=True)
class _BatchLikelihood(Criterion):
    """The criterion Σ log ψ_vc of one batch, whose ψ are the shares in a running table."""

    running: Floats = field(default_factory=lambda: np.zeros(0))

    def slope(self, table: Floats) -> Floats:
        """Return log ψ, and then take the batch's `table` into the running one."""
        counts = self.running + self.prior
        logs = np.log(counts) - (1 + self.equalize) * np.log(counts.sum(axis=-1, keepdims=True))
        self.running[...] += table[0]
        self.running[...] *= _forgetting(self.running)
        return np.asarray(logs[None])

    def per_nat(self, sample: Sample) -> float:
        """Return (1 - w) / (N H(c)) for a batch."""
        nats = entropy(self.running.sum(axis=0) + self.prior) * np.log(2)
        return float((1 - self.vq_weight) / (_BATCH * max(nats, 1e-3)))


def online_pass(
    optimizer: Optimizer, prototypes: Floats, table: Floats, seen: float, smoothing: float
) -> Floats:
    """Present the rows once in random order, after `seen` others that left the counts `table`."""
    sample, count = optimizer.sample, len(prototypes)
    likelihood = _BatchLikelihood(**vars(optimizer.criterion), running=_forgetting(table) * table)
    coordinates = optimizer.parametrize(prototypes[None], smoothing)
    position, order = coordinates.start, optimizer.rng.permutation(len(sample))
    for start in range(0, len(sample), _BATCH):
        batch = sample.take(np.sort(order[start : start + _BATCH]))
        planes, moved, pull_back = coordinates(position)
        gradient = pull_back(*SoftLoss(batch, likelihood, moved)(planes, moved)[1:])
        age = 1 + (seen + start) / (10 * count)
        step = count * smoothing * gradient * age**-0.25
        bound = _LONGEST_STEP * len(batch) / _BATCH * age**-0.5
        position = position - step / max(1, np.linalg.norm(step) / bound)
    return np.asarray(coordinates(position)[1][0])


def online(optimizer: Optimizer, prototypes: Floats, smoothing: float) -> Iterator[Floats]:
    """Yield the prototypes after each pass over the rows."""
    sample = optimizer.sample
    for epoch in range(_N_STAGES):
        table = sample.table(voronoi_planes(prototypes))
        prototypes = online_pass(optimizer, prototypes, table, epoch * len(sample), smoothing)
        prototypes = optimizer.revived(prototypes[None])[0]
        yield prototypes


def anneal(optimizer: Optimizer, prototypes: Floats, _smoothing: float) -> Iterator[Floats]:
    """Yield the prototypes after each temperature. A proposal jolts one hard cell's border."""
    rng, criterion, (count, width) = optimizer.rng, optimizer.criterion, prototypes.shape
    sample = optimizer.sample.subsample(max(6000, 30 * count * width), rng)
    coordinates = optimizer.parametrize(np.tile(prototypes, (_PROPOSALS, 1, 1)), smoothing=1)
    state = coordinates.by_cell(coordinates.start)[0]
    value, jolt = criterion.of_prototypes(sample, prototypes[None])[0], 0.3
    for temperature in np.geomspace(*_TEMPERATURES, _N_STAGES) / len(sample):
        for _ in range(int(np.clip(count * width // 2, 20, 300))):
            trials = np.tile(state, (_PROPOSALS, 1, 1))
            jolts = jolt / np.sqrt(width) * rng.normal(size=(_PROPOSALS, width + 1))
            trials[np.arange(_PROPOSALS), rng.integers(count, size=_PROPOSALS)] += jolts
            proposals = coordinates(coordinates.position(trials))[1]
            values = criterion.of_prototypes(sample, proposals)
            passed = values - value > temperature * np.log(rng.random(_PROPOSALS))
            jolt = min(jolt * np.exp(0.3 * (passed.mean() - _PASSING)), 1)
            if passed.any():
                first = passed.argmax()
                state, prototypes, value = trials[first], proposals[first], values[first]
        yield prototypes


# By the parameter's value: the solver, its strategy's name, and what it does meanwhile.
SOLVERS = {
    "online": (online, "on-line DC", "presenting rows"),
    "annealing": (anneal, "annealed DC", "cooling"),
}


def fixed_strategy(task: Task, sample: Sample, name: str = Strategy.name) -> Strategy:
    """Without cross-validation, whiten fully at 50 rows per column, and else cautiously."""
    smoothing = task.smoothing or schedule.SMOOTHINGS[1]
    if sample.n_labelled > 50 * sample.x.shape[1]:
        return Strategy(name, smoothing, shrinkage=0.1)
    return Strategy(name, smoothing, shrinkage=0.6, screened=True)


def solve(task: Task, solver: str, sample: Sample, start: Floats | None) -> Iterator[Step]:
    """Run from the best K-means start, or from `start`.

    Neither solver guards against overfitting, so the stage that does best on held-out rows is kept.
    """
    run, name, stage = SOLVERS[solver]
    sample = task.subsample(sample, schedule.OTHER_SOLVERS)
    train, validation = hold_out(sample, 5, task.rng, min_train=8 * task.n_clusters)
    strategy, scatter = fixed_strategy(task, sample, name), task.scatter(train)
    optimizer = task.optimizer(train, scatter, strategy)
    if start is None:
        starts = initialization.kmeans_starts(optimizer, scatter, task.n_clusters, n_each=3)
    else:
        starts = start[None]
    first = optimizer.best(optimizer.resized(starts, task.n_clusters))[0]
    selector = Selector[Floats]([validation])
    selector.offer(first, task.criterion.held_out(train, validation, first))
    for number, prototypes in enumerate(run(optimizer, first, strategy.smoothing), 1):
        selector.offer(prototypes, task.criterion.held_out(train, validation, prototypes))
        yield Step(selector.best, strategy, stage, number / (_N_STAGES + 1))
    yield Step(optimizer.on(sample).tidy(selector.best[None])[0], strategy)
