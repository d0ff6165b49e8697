"""The units of a map."""

from dataclasses import dataclass
from typing import Any, Self

import xarray as xr

from dcviz.core.kernel.memberships import voronoi_planes
from dcviz.core.metric.lattice import Lattice
from dcviz.core.types import Floats, Ints
from dcviz.models.partitions.base import PrototypePartition
from dcviz.models.preparation import join
from dcviz.models.space import Space


@dataclass(frozen=True, eq=False)
class MapUnits(PrototypePartition):
    """Prototypes on a `lattice`. Each row belongs to the nearest in a `space`.

    Where the prototypes may lie far outside the data, as topographic DC's do, `unit_means` are
    the means of their rows, and the map is ordered by the classes alone.
    """

    space: Space
    lattice: Lattice
    unit_means: Floats | None = None

    kind = "map"
    dim = "unit"

    @property
    def places(self) -> Floats:
        """Where views put the units, in the scaled space."""
        return self.prototypes if self.unit_means is None else self.unit_means

    @property
    def ordering_space(self) -> Space:
        """The metric in which neighbouring units are alike."""
        return self.space if self.unit_means is None else self.space.fisher_part()

    def assign(self, points: Floats) -> Ints:
        return self.space.winners(points, self.prototypes)

    def distances(self, points: Floats) -> Floats:
        return self.space.distances(points, self.prototypes)

    def planes(self) -> Floats | None:
        return None if self.space.metric.fisher else voronoi_planes(self.prototypes)

    def to_dataset(self) -> xr.Dataset:
        lattice, (x, y) = self.lattice, self.lattice.positions.T
        means = {"unit_means": ((self.dim, "feature"), self.unit_means)}
        grid = xr.Dataset(
            {} if self.unit_means is None else means,
            {"grid_x": (self.dim, x), "grid_y": (self.dim, y)},
            {"grid_rows": lattice.rows, "grid_columns": lattice.columns, "lattice": lattice.kind},
        )
        return join(super().to_dataset(), self.space.to_dataset(), grid)

    @classmethod
    def from_dataset(cls, state: xr.Dataset, classifier: Any = None) -> Self:
        attrs, means = state.attrs, state["unit_means"].values if "unit_means" in state else None
        lattice = Lattice(attrs["grid_rows"], attrs["grid_columns"], attrs["lattice"])
        space = Space.from_dataset(state, classifier)
        return cls(state["prototypes"].values, space, lattice, means)
