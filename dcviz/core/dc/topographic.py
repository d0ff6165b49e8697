"""DC on a grid, whose prototypes are convex mixtures of second-level ones (thesis 3.2.7)."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from dcviz.core.dc import schedule
from dcviz.core.dc.objective import SoftLoss
from dcviz.core.dc.optimizer import Optimizer
from dcviz.core.dc.solvers import fixed_strategy
from dcviz.core.dc.strategies import Strategy, Task
from dcviz.core.kernel.memberships import nearest, with_offsets
from dcviz.core.kernel.optimize import descend
from dcviz.core.kernel.sample import Sample, group_sums
from dcviz.core.kernel.steps import SearchStep
from dcviz.core.metric import som
from dcviz.core.metric.distances import Metric
from dcviz.core.metric.lattice import Lattice
from dcviz.core.stats.holdout import Selector, hold_out
from dcviz.core.stats.marginals import cell_means
from dcviz.core.types import Floats

# Tied cells get stuck more easily than free ones, so they begin softer and end less sharp.
_SMOOTHINGS = (2 * schedule.SOFTEST, schedule.SOFTEST, *schedule.SMOOTHINGS[:2])
# Keeps the knots near the data where few units depend on them.
_RIDGE = 0.02

# The solution is the second-level prototypes, and the planes of the softened cells.
Step = SearchStep[tuple[Floats, Floats], Strategy]


def mixing(lattice: Lattice, radius: float) -> Floats:
    """Return (units, knots) weights that sum to 1. The knots are √2 `radius` steps apart, or 1."""
    spacing, corner = max(np.sqrt(2) * radius, 1), lattice.positions.max(axis=0)
    steps = [np.linspace(0, end, int(np.ceil(end / spacing)) + 1) for end in corner]
    knots = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 2)
    return np.asarray(softmax(-cdist(lattice.positions, knots, "sqeuclidean") / radius**2, axis=1))


def ordered_start(optimizer: Optimizer, between: Floats, lattice: Lattice) -> Floats:
    """Order a map of the discriminant axes, and return the mean of each unit's rows."""
    few = optimizer.sample.subsample(max(4000, 30 * len(lattice)), optimizer.rng)
    axes = optimizer.whitener.whiten(between)
    x = (optimizer.whitener.whiten(few.points) @ axes.T).astype(np.float32)
    trainer = som.Trainer(lattice, Metric(), x, few.weights, optimizer.rng)
    radii = som.schedule(som.first_radius(lattice), last=0.6, n_epochs=12)
    *_, units = trainer.batch(som.principal_start(lattice, x), radii)
    sums = group_sums(few.x, nearest(units, x), len(lattice), few.weights)
    return cell_means(lattice.smooth(sums, radius=0.4), np.zeros(1))


class TiedParametrization:
    """The second-level prototypes, moved in whitened steps at a fixed sharpness of the cells."""

    def __init__(
        self, optimizer: Optimizer, weights: Floats, knots: Floats, smoothing: float
    ) -> None:
        self._whitener, self._weights, self._knots = optimizer.whitener, weights, knots
        self._sharpness = optimizer.sharpness(len(weights), smoothing)
        self._stride = (
            np.sqrt(np.mean(self._whitened(weights @ knots) ** 2) * knots.shape[1]) + 1e-9
        )

    def _whitened(self, prototypes: Floats) -> Floats:
        return self._whitener.from_normals(prototypes - prototypes.mean(axis=0))

    def knots(self, position: Floats) -> Floats:
        """Return the second-level prototypes."""
        return self._knots + self._stride * self._whitener.to_normals(
            position.reshape(self._knots.shape)
        )

    def planes(self, prototypes: Floats) -> tuple[Floats, float, Floats]:
        """Return the soft cells' planes, their 1 / σ², and the gradient of log σ²."""
        whitened = self._whitened(prototypes)
        square = np.sum(whitened**2) + 1e-30
        steepness = self._sharpness / np.sqrt(square / len(prototypes))
        planes = steepness * with_offsets(prototypes, -np.sum(prototypes**2, axis=1) / 2)
        return planes, steepness, self._whitener.unwhiten(whitened) / square

    def loss(self, position: Floats, soft_loss: SoftLoss) -> tuple[float, Floats]:
        """Return the loss, and its gradient by `position`."""
        prototypes = self._weights @ self.knots(position)
        planes, steepness, widening = self.planes(prototypes)
        value, (planes_grad,), direct = soft_loss(
            (planes - planes.mean(axis=0))[None], prototypes[None]
        )
        gradient = steepness * (planes_grad[:, :-1] - planes_grad[:, -1:] * prototypes)
        gradient += (0 if direct is None else direct[0]) - np.vdot(planes_grad, planes) * widening
        return value, self._stride * self._whitener.whiten(self._weights.T @ gradient).ravel()


def search(
    task: Task, sample: Sample, lattice: Lattice, weights: Floats, start: Floats | None
) -> Iterator[Step]:
    """Sharpen a map with the `mixing` weights, and keep the fit that does best on held-out rows."""
    sample = sample.subsample(max(15_000, 200 * len(lattice)), task.rng)
    train, validation = hold_out(sample, 5, task.rng)
    scatter, strategy = task.scatter(train), fixed_strategy(task, train)
    optimizer = task.optimizer(train, scatter, strategy)
    if start is None:
        start = ordered_start(optimizer, scatter.between, lattice)
    ridge = _RIDGE * np.eye(weights.shape[1])
    knots = np.linalg.solve(weights.T @ weights + ridge, weights.T @ start)
    selector = Selector[Step]([validation])
    for number, smoothing in enumerate([_SMOOTHINGS[0], *_SMOOTHINGS]):
        tied = TiedParametrization(optimizer, weights, knots, smoothing)
        if number > 0:  # the start itself is the first candidate
            soft_loss = SoftLoss(train, task.criterion, (weights @ knots)[None])
            loss = partial(tied.loss, soft_loss=soft_loss)
            knots = tied.knots(descend(loss, np.zeros(knots.size), n_steps=20, solver=task.solver))
        solution = knots, tied.planes(weights @ knots)[0]
        step = Step(solution, replace(strategy, smoothing=smoothing), "sharpening")
        selector.offer(step, task.criterion.held_out(train, validation, weights @ knots))
        yield replace(selector.best, progress=number / len(_SMOOTHINGS))
