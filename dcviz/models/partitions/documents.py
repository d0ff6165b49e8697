"""Cells of sparse rows, on the sphere or the simplex."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from dcviz.core.kernel.memberships import winners, with_offsets
from dcviz.core.stats import sparse_kmeans
from dcviz.core.stats.geometry import GEOMETRIES
from dcviz.core.stats.scores import class_probabilities, contingency
from dcviz.core.types import Floats, Ints
from dcviz.models.partitions.base import PrototypePartition
from dcviz.models.partitions.voronoi import handicaps


@dataclass(frozen=True, eq=False)
class DocumentCells(PrototypePartition):
    """Each document belongs to the prototype of least cost in a `geometry`.

    Attributes
    ----------
    mixing, variance
        For the components of a mixture on the sphere, their weights and 1 / κ.
    empty_cluster
        Where a document without a known word goes: the cluster that claims least of its class.
    """

    geometry: str
    mixing: Floats | None = None
    variance: float = 0
    empty_cluster: int = 0

    kind = "documents"

    @property
    def normals(self) -> Floats:
        """The w for which a row's cost is a constant less x · w."""
        return GEOMETRIES[self.geometry].normals(self.prototypes)

    @property
    def _handicaps(self) -> Floats | float:
        return 0 if self.mixing is None else handicaps(self.mixing, self.variance)

    def assign(self, points: Any) -> Ints:
        labels = winners(with_offsets(self.normals, -self._handicaps), points)
        return np.where(np.diff(points.indptr) == 0, self.empty_cluster, labels)

    def distances(self, points: Any) -> Floats:
        costs = GEOMETRIES[self.geometry].constant(points)[:, None] - points @ self.normals.T
        return np.asarray(np.maximum(costs, 0) + self._handicaps)

    def renumbered(self, order: Ints) -> Self:
        mixing = None if self.mixing is None else self.mixing[order]
        return replace(self, prototypes=self.prototypes[order], mixing=mixing)

    def fitted_to(self, points: Any, targets: Any, weights: Floats) -> tuple[Self, Ints]:
        cells, geometry = self, GEOMETRIES[self.geometry]
        if self.mixing is None:
            normals = sparse_kmeans.filled(geometry, self.normals, points, weights)
            cells = replace(self, prototypes=geometry.prototypes(normals))
        labels, empty = cells.assign(points), np.diff(points.indptr) == 0
        n_classes = int(targets.max()) + 1 if targets.ndim == 1 else targets.shape[1]
        table = contingency(labels, targets, (len(self), n_classes), weights * ~empty)
        vaguest = 0
        if table.any():
            vaguest = int(
                np.argmax(np.log(class_probabilities(table) + 1e-300) @ table.sum(axis=0))
            )
        return replace(cells, empty_cluster=vaguest), np.where(empty, vaguest, labels)

    def to_dataset(self) -> xr.Dataset:
        state = super().to_dataset().assign_attrs(empty_cluster=self.empty_cluster)
        if self.mixing is None:
            return state
        return state.assign(mixing=(self.dim, self.mixing)).assign_attrs(variance=self.variance)

    @classmethod
    def from_dataset(cls, state: xr.Dataset, classifier: Any = None) -> Self:
        attrs, mixing = state.attrs, state["mixing"].values if "mixing" in state else None
        prototypes, variance = state["prototypes"].values, attrs.get("variance", 0)
        return cls(prototypes, attrs["geometry"], mixing, variance, attrs["empty_cluster"])
