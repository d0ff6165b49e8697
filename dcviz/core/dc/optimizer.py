"""Improving prototypes under DC's criterion. They are shaped (starts, clusters, features)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dcviz.core.dc import schedule, split_merge
from dcviz.core.dc.objective import Criterion, Posterior, SoftLoss, SoftPosterior, near_borders
from dcviz.core.dc.parametrization import PlaneParametrization, closest_voronoi
from dcviz.core.kernel.memberships import voronoi_planes
from dcviz.core.kernel.optimize import Solver, descend
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.whitening import Whitener
from dcviz.core.types import Floats

# Starts, splits and merges are rough, and take this many rows, or so many per cluster.
_ROUGH_ROWS, _ROUGH_ROWS_PER_CLUSTER = 1500, 30
# Two partitions are the same if their tables differ by this share, as rounding may make them.
_SAME_TABLE = 1e-3


@dataclass(frozen=True)
class Optimizer:
    """One sample, under one criterion and one whitener."""

    sample: Sample
    criterion: Criterion
    whitener: Whitener
    solver: Solver
    rng: np.random.Generator

    def on(self, sample: Sample) -> Self:
        """Return the same optimizer on other rows."""
        return replace(self, sample=sample)

    def few_rows(self, n_clusters: int) -> Sample:
        """Draw enough rows to place so many cells roughly."""
        size = max(_ROUGH_ROWS, _ROUGH_ROWS_PER_CLUSTER * n_clusters)
        return self.sample.subsample(size, self.rng)

    def sharpness(self, n_clusters: int, smoothing: float) -> float:
        """Return the length of the whitened normals: 1 / smoothing, or more if cells are narrow."""
        # K cells in d dimensions are about K^(-1/d) wide; the constants are fitted.
        crowding = n_clusters ** (3 / (np.count_nonzero(self.whitener.scale) + 0.2)) / 3
        return float((max(crowding, 1) if schedule.STEEPEN_CROWDED else 1) / smoothing)

    def parametrize(self, prototypes: Floats, smoothing: float) -> PlaneParametrization:
        """Return the coordinates around `prototypes` in which cells have this smoothing."""
        sharpness = self.sharpness(prototypes.shape[1], smoothing)
        return PlaneParametrization(prototypes, self.whitener, sharpness, self.criterion.vq_weight)

    def optimize(
        self, prototypes: Floats, smoothing: float, n_steps: int, posterior: Posterior | None = None
    ) -> Floats:
        """Follow the gradient of the smoothed criterion. All starts share one run of the solver."""
        coordinates = self.parametrize(prototypes, smoothing)
        posterior = posterior or self._posterior(coordinates(coordinates.start)[0])
        soft_loss = SoftLoss(self.sample, self.criterion, prototypes, posterior)

        def loss(position: Floats) -> tuple[float, Floats]:
            planes, moved, pull_back = coordinates(position)
            value, planes_grad, prototypes_grad = soft_loss(planes, moved)
            return value, pull_back(planes_grad, prototypes_grad)

        return coordinates(descend(loss, coordinates.start, n_steps, self.solver))[1]

    def _posterior(self, planes: Floats) -> Posterior:
        """Return `SoftPosterior` around `planes`, less the rows and columns that it can skip."""
        sample, used = self.sample, np.append(self.whitener.scale > 0, True)
        if narrow := np.count_nonzero(~used) > max(len(used) / 2, schedule.SKIP_COLUMNS):
            sample, planes = sample.columns(used), planes[..., used]
        if len(planes) == 1 and len(sample) > schedule.SKIP_DEEP_ROWS:
            posterior = near_borders(sample, self.criterion, planes)
        else:
            posterior = SoftPosterior(sample, self.criterion, planes.shape[:-1])

        def on_all_columns(moved: Floats) -> tuple[Floats, Floats]:
            gradient = np.zeros(moved.shape)
            value, gradient[..., used] = posterior(moved[..., used])
            return value, gradient

        return on_all_columns if narrow else posterior

    def resized(self, prototypes: Floats, n_clusters: int) -> Floats:
        """Bring each start to `n_clusters` cells, none of them empty, by merging or splitting."""
        few = self.few_rows(max(n_clusters, prototypes.shape[1]))
        setting = few, self.criterion, self.whitener
        merged = [split_merge.merge(few, self.criterion, start, n_clusters) for start in prototypes]
        grown = [split_merge.split(*setting, start, n_clusters, self.rng) for start in merged]
        return self.on(few).revived(np.array(grown))

    def revived(self, prototypes: Floats) -> Floats:
        """Refill each start's empty cells by splitting others."""
        setting = self.sample, self.criterion, self.whitener
        return np.array([split_merge.revive(*setting, start, self.rng) for start in prototypes])

    def best(self, *candidates: Floats, keep: int = 1) -> Floats:
        """Keep the starts among `candidates` whose hard partitions are best, the best first."""
        prototypes = np.concatenate(candidates)
        if len(prototypes) == 1:
            return prototypes
        values = self.criterion.of_prototypes(self.sample, prototypes)
        return prototypes[np.argsort(-values, kind="stable")[:keep]]

    def tidy(self, prototypes: Floats) -> Floats:
        """Move the prototypes as near to their rows as the same partition allows."""
        if self.criterion.vq_weight > 0:
            return prototypes
        planes = voronoi_planes(prototypes)
        near = closest_voronoi(planes, self.sample.cell_sums(planes), exact=True)
        moved = np.abs(self.sample.table(planes) - self.sample.table(voronoi_planes(near)))
        same = moved.sum(axis=(1, 2), keepdims=True) <= _SAME_TABLE * self.sample.weights.sum()
        return np.where(same, near, prototypes)
