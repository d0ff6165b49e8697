"""Training a self-organizing map, in any `Metric`.

The natural gradient of a Fisher distance is the ordinary SOM update, so the metric enters only
the search for each row's winner.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dcviz.core.kernel.sample import group_sums
from dcviz.core.metric.distances import Metric
from dcviz.core.metric.lattice import Lattice
from dcviz.core.stats.projections import principal_axes
from dcviz.core.types import Floats, Ints

_ONLINE_ROWS = 32


def automatic_shape(n_rows: int) -> tuple[int, int]:
    """Return a square of about 2.5 √n units, at most 20 × 20."""
    side = int(np.clip(round(np.sqrt(2.5 * np.sqrt(n_rows))), 2, 20))
    return side, side


def principal_start(lattice: Lattice, x: Floats) -> Floats:
    """Spread the units over the first two principal components, the first along the longer side."""
    axes = principal_axes(x - x.mean(axis=0))
    axes = axes * np.std(x @ axes.T, axis=0)[:, None]
    places = lattice.unit_square[:, ::-1] if lattice.rows > lattice.columns else lattice.unit_square
    return np.asarray(x.mean(axis=0) + 1.5 * places @ axes, np.float64)


@dataclass(frozen=True)
class Trainer:
    """Rows `x` (centred float32) with their `weights`, to be mapped onto `lattice`."""

    lattice: Lattice
    metric: Metric
    x: Floats
    weights: Floats
    rng: np.random.Generator

    def _neighbourhood_sums(
        self, rows: Floats, weights: Floats, winners: Ints, radius: float
    ) -> Floats:
        """Return Σ_i w_i h(winner_i, unit) rows_i for each unit."""
        sums = group_sums(rows, winners, len(self.lattice), weights.astype(np.float32))
        return self.lattice.smooth(sums, radius)

    def batch(self, units: Floats, radii: Floats) -> Iterator[Floats]:
        """Run an epoch for each radius, and yield the units after each.

        A wide neighbourhood averages many units' rows, so such an epoch needs only a sample. And
        until the last epochs a unit stands for the mean √p(c | x) of its rows. The density at
        the unit itself, a mean of distant rows, may be that of a class that none of them has.
        """
        count, n_features = units.shape
        order = self.rng.permutation(len(self.x))[: max(50_000, 400 * count)]
        rows, weights = self.metric.embed(self.x[order]), self.weights[order]
        roots = None
        for epoch, radius in enumerate(radii):
            last = epoch >= len(radii) - 3
            wanted = (400 if last else 25) * count / max(radius / radii[-1], 1) ** 2
            size = min(max(int(wanted), 2000), len(rows))
            start = self.rng.integers(len(rows) - size + 1)
            some = slice(start, start + size)
            winners = self.metric.winners(rows[some], units, None if last else roots)
            sums = self._neighbourhood_sums(rows[some], weights[some], winners, radius)
            means = sums / sums[:, n_features, None]
            units, roots = means[:, :n_features], means[:, n_features + 1 :]
            yield units

    def online(self, units: Floats, radius: float, seen: float, pace: float) -> Floats:
        """Present the rows once in random order, after `seen` earlier ones.

        The rate and the neighbourhood decay over about `pace` rows. Winners are found for a few
        rows at a time, and each unit then moves as far as their steps in turn would take it.
        """
        order = self.rng.permutation(len(self.x))
        rows, weights = self.metric.embed(self.x[order]), self.weights[order]
        for start in range(0, len(rows), _ONLINE_ROWS):
            age, some = (seen + start) / pace, slice(start, start + _ONLINE_ROWS)
            width = radius + max(first_radius(self.lattice) - radius, 0) * np.exp(-age)
            winners = self.metric.winners(rows[some], units)
            sums = self._neighbourhood_sums(rows[some], weights[some], winners, width)
            sums = sums[:, : units.shape[1] + 1]
            share = -np.expm1(-0.5 / (1 + 2 * age) * sums[:, -1:])
            units = units + share * (sums[:, :-1] / sums[:, -1:] - units)
        return units

    def online_epochs(
        self, units: Floats, radius: float, n_epochs: int, ordered: bool
    ) -> Iterator[Floats]:
        """Run `online` for whole epochs. An `ordered` map skips the widest neighbourhoods."""
        pace = n_epochs * len(self.x) / 6
        for epoch in range(n_epochs):
            units = self.online(units, radius, epoch * len(self.x) + ordered * pace, pace)
            yield units


def first_radius(lattice: Lattice) -> float:
    """The neighbourhood that orders a map from its PCA start."""
    return max(lattice.rows, lattice.columns) / 3


def schedule(first: float, last: float, n_epochs: int) -> Floats:
    """Shrink the radius geometrically, and hold the last for a seventh of the epochs."""
    held = n_epochs // 7
    return np.r_[np.geomspace(last, max(first, last), n_epochs - held)[::-1], [last] * held]
