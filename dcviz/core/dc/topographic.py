"""DC on a grid, whose prototypes are convex mixtures of second-level ones (thesis 3.2.7)."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from dcviz.core.dc.moves import Moves
from dcviz.core.dc.objective import SoftLoss
from dcviz.core.kernel.memberships import nearest, with_offsets
from dcviz.core.kernel.optimize import descend
from dcviz.core.kernel.sample import group_sums
from dcviz.core.metric import som
from dcviz.core.metric.distances import Metric
from dcviz.core.metric.lattice import Lattice
from dcviz.core.stats.marginals import cell_means
from dcviz.core.types import Floats


def mixing(lattice: Lattice, radius: float) -> Floats:
    """Return (units, knots) weights that sum to 1. The knots are √2 `radius` steps apart, or 1."""
    spacing, corner = max(np.sqrt(2) * radius, 1), lattice.positions.max(axis=0)
    steps = [np.linspace(0, end, int(np.ceil(end / spacing)) + 1) for end in corner]
    knots = np.stack(np.meshgrid(*steps), axis=-1).reshape(-1, 2)
    return np.asarray(softmax(-cdist(lattice.positions, knots, "sqeuclidean") / radius**2, axis=1))


def ordered_start(moves: Moves, between: Floats, lattice: Lattice) -> Floats:
    """Order a map of the discriminant axes, and return the mean of each unit's rows."""
    few = moves.sample.thinned(max(4000, 30 * len(lattice)), moves.rng)
    axes = moves.whitener.whiten(between)
    x = (moves.whitener.whiten(few.points) @ axes.T).astype(np.float32)
    trainer = som.Trainer(lattice, Metric(), x, few.weights, moves.rng)
    *_, units = trainer.batch(
        som.principal_start(lattice, x), som.schedule(som.first_radius(lattice), 0.6, 12)
    )
    sums = group_sums(few.x, nearest(units, x), len(lattice), few.weights)
    return cell_means(lattice.smooth(sums, 0.4), np.zeros(1))


class TiedChart:
    """The second-level prototypes, moved in whitened steps at a fixed sharpness of the cells."""

    def __init__(self, moves: Moves, weights: Floats, knots: Floats, smoothing: float) -> None:
        self._whitener, self._weights, self._knots = moves.whitener, weights, knots
        self._sharpness = moves.sharpness(len(weights), smoothing)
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
        value, (by_planes,), direct = soft_loss(
            (planes - planes.mean(axis=0))[None], prototypes[None]
        )
        gradient = steepness * (by_planes[:, :-1] - by_planes[:, -1:] * prototypes)
        gradient += (0 if direct is None else direct[0]) - np.vdot(by_planes, planes) * widening
        return value, self._stride * self._whitener.whiten(self._weights.T @ gradient).ravel()


def climb(
    moves: Moves, weights: Floats, start: Floats, ladder: list[float]
) -> Iterator[tuple[Floats, Floats]]:
    """Yield the second-level prototypes and the soft cells' planes, first and after each rung."""
    ridge = 0.02 * np.eye(weights.shape[1])
    knots = np.linalg.solve(weights.T @ weights + ridge, weights.T @ start)
    yield knots, TiedChart(moves, weights, knots, ladder[0]).planes(weights @ knots)[0]
    for smoothing in ladder:
        chart = TiedChart(moves, weights, knots, smoothing)
        soft_loss = SoftLoss(moves.sample, moves.criterion, (weights @ knots)[None])
        loss = partial(chart.loss, soft_loss=soft_loss)
        knots = chart.knots(descend(loss, np.zeros(knots.size), 20, moves.solver))
        yield knots, chart.planes(weights @ knots)[0]
