"""Convex cells: those of the nearest prototype, and those of a mixture's likeliest component."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.spatial.distance import cdist

from dcviz.core.kernel.memberships import voronoi_planes, winners
from dcviz.core.metric.mda2 import gates
from dcviz.core.stats.numbering import filled
from dcviz.core.types import Floats, Ints
from dcviz.models.partitions.base import PrototypePartition


@dataclass(frozen=True, eq=False)
class VoronoiCells(PrototypePartition):
    """Each row belongs to its nearest prototype, in the Euclidean metric."""

    kind = "voronoi"

    def planes(self) -> Floats:
        return voronoi_planes(self.prototypes)

    def assign(self, points: Floats) -> Ints:
        return winners(self.planes(), points)

    def distances(self, points: Floats) -> Floats:
        return np.asarray(cdist(points, self.prototypes))

    def renumbered(self, order: Ints) -> Self:
        return replace(self, prototypes=self.prototypes[order])

    def fitted_to(self, points: Floats, targets: Any, weights: Floats) -> tuple[Self, Ints]:
        prototypes, labels = filled(self.prototypes, points, weights)
        return replace(self, prototypes=prototypes), labels

    @classmethod
    def from_dataset(cls, state: xr.Dataset, classifier: Any = None) -> Self:
        return cls(state["prototypes"].values)


@dataclass(frozen=True, eq=False)
class MixtureCells(PrototypePartition):
    """Each row belongs to the likeliest of some Gaussians, which have one `variance`."""

    mixing: Floats
    variance: float

    kind = "mixture"

    def planes(self) -> Floats:
        return gates(self.prototypes, self.variance, self.mixing)

    def assign(self, points: Floats) -> Ints:
        return winners(self.planes(), points)

    def distances(self, points: Floats) -> Floats:
        squares = cdist(points, self.prototypes, "sqeuclidean")
        return np.sqrt(squares + 2 * handicaps(self.mixing, self.variance))

    def renumbered(self, order: Ints) -> Self:
        return replace(self, prototypes=self.prototypes[order], mixing=self.mixing[order])

    def to_dataset(self) -> xr.Dataset:
        state = super().to_dataset().assign(mixing=(self.dim, self.mixing))
        return state.assign_attrs(variance=self.variance)

    @classmethod
    def from_dataset(cls, state: xr.Dataset, classifier: Any = None) -> Self:
        return cls(state["prototypes"].values, state["mixing"].values, state.attrs["variance"])


def handicaps(mixing: Floats, variance: float) -> Floats:
    """Return how much farther each component counts as for being lighter than the heaviest."""
    return np.asarray(variance * np.log((mixing.max() + 1e-300) / (mixing + 1e-300)))
