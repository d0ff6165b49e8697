"""What a kind of cluster must supply."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import xarray as xr

from dcviz.core.types import Floats, Ints


@dataclass(frozen=True, eq=False)
class Partition(ABC):
    """Says which cluster a row is in. Its `points` are what `inputs` gives.

    A partition is small, never changes, and can be sent to a worker. A model's `result_` holds
    its Dataset, with its `kind` as the attribute ``partition``.
    """

    kind: ClassVar[str]
    # The dimension that numbers the clusters in `result_`.
    dim: ClassVar[str] = "cluster"

    @abstractmethod
    def __len__(self) -> int:
        """Return the number of clusters."""

    def inputs(self, raw: Any, points: Any) -> Any:
        """Choose the form in which rows are read: by default, the scaled space."""
        return points

    def label(self, rows: Any) -> Ints:
        """Return the cluster of each of some `EncodedRows`."""
        return self.assign(self.inputs(rows.raw, rows.points))

    @abstractmethod
    def assign(self, points: Any) -> Ints:
        """Return each row's cluster."""

    @abstractmethod
    def distances(self, points: Any) -> Floats:
        """Return the distance from each row to each cluster, which is least for its own."""

    @abstractmethod
    def to_dataset(self) -> xr.Dataset:
        """Return the state, along `dim`."""

    @classmethod
    @abstractmethod
    def from_dataset(cls, state: xr.Dataset, classifier: Any = None) -> Self:
        """Invert `to_dataset`. A user's own `classifier` is kept beside the Dataset."""

    def renumbered(self, order: Ints) -> Self:
        """Return the partition whose cluster k is cluster ``order[k]`` of this one."""
        raise NotImplementedError(f"The clusters of {type(self).__name__} have fixed numbers.")

    def fitted_to(self, points: Any, targets: Any, weights: Floats) -> tuple[Self, Ints]:
        """Settle what depends on the training rows, such as empty cells, and assign them."""
        return self, self.assign(points)

    def planes(self) -> Floats | None:
        """Return the planes whose largest logit is a row's cluster, if the borders are flat."""
        return None


@dataclass(frozen=True, eq=False)
class PrototypePartition(Partition):
    """A partition with a prototype for each cluster: (clusters, features)."""

    prototypes: Floats

    def __len__(self) -> int:
        return len(self.prototypes)

    def to_dataset(self) -> xr.Dataset:
        """Return the state, along `dim`."""
        return xr.Dataset(
            {"prototypes": ((self.dim, "feature"), self.prototypes)},
            {self.dim: np.arange(len(self))},
            {"partition": self.kind},
        )
