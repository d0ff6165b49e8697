"""Cells of a learning metric, which need not be convex or even connected."""

from dataclasses import dataclass, replace
from typing import Any, Self

import xarray as xr

from dcviz.core.kernel.memberships import voronoi_planes
from dcviz.core.types import Floats, Ints
from dcviz.models.partitions.base import PrototypePartition
from dcviz.models.preparation import join
from dcviz.models.space import Space


@dataclass(frozen=True, eq=False)
class MetricCells(PrototypePartition):
    """Each row belongs to its nearest prototype in a `space`.

    With `roots`, each cluster's mean √p(c | x) stands for the density at its prototype.
    """

    space: Space
    roots: Floats | None = None

    kind = "metric"

    def assign(self, points: Floats) -> Ints:
        return self.space.winners(points, self.prototypes, self.roots)

    def distances(self, points: Floats) -> Floats:
        return self.space.distances(points, self.prototypes, self.roots)

    def planes(self) -> Floats | None:
        return None if self.space.metric.fisher else voronoi_planes(self.prototypes)

    def renumbered(self, order: Ints) -> Self:
        roots = None if self.roots is None else self.roots[order]
        return replace(self, prototypes=self.prototypes[order], roots=roots)

    def to_dataset(self) -> xr.Dataset:
        roots = {} if self.roots is None else {"class_roots": ((self.dim, "category"), self.roots)}
        return join(super().to_dataset(), self.space.to_dataset(), xr.Dataset(roots))

    @classmethod
    def from_dataset(cls, state: xr.Dataset, classifier: Any = None) -> Self:
        roots = state["class_roots"].values if "class_roots" in state else None
        return cls(state["prototypes"].values, Space.from_dataset(state, classifier), roots)
