"""What the estimators whose prototypes lie on a lattice share."""

from numbers import Integral
from typing import Literal

import numpy as np
import xarray as xr

from dcviz.core.kernel.blocks import row_slices
from dcviz.core.metric.lattice import Kind, Lattice
from dcviz.core.types import Floats, Ints
from dcviz.models.clusterer import Clusterer
from dcviz.models.training import Training


class GridClusterer(Clusterer):
    """An estimator with the parameters `shape`, `lattice` and `warm_start`."""

    shape: tuple[int, int] | Literal["auto"]
    lattice: Kind
    warm_start: bool

    def _check_grid_parameters(self, most_units: int) -> None:
        self._require_choice("lattice", "hex", "rect")
        self._require_choice("warm_start", False, True)
        sides = self.shape if isinstance(self.shape, tuple | list) else ()
        pair = len(sides) == 2 and all(isinstance(side, Integral) and side > 0 for side in sides)
        if not (np.prod(sides, dtype=float) <= most_units if pair else str(self.shape) == "auto"):
            raise ValueError(
                f"shape must be 'auto' or (rows, columns) with at most {most_units:,} units, "
                f"not {self.shape!r}."
            )

    @property
    def grid(self) -> Lattice:
        """The fitted map's lattice."""
        attrs = self.result_.attrs
        return Lattice(attrs["grid_rows"], attrs["grid_columns"], attrs["lattice"])

    def _lattice(self, automatic: tuple[int, int]) -> Lattice:
        shape = automatic if isinstance(self.shape, str) else self.shape
        return Lattice(int(shape[0]), int(shape[1]), self.lattice)

    def _continued(self, training: Training, lattice: Lattice, name: str) -> Floats | None:
        """Return the last map's points of that `name` on a new lattice, for a warm start."""
        earlier = self._earlier(training) if self.warm_start else None
        # A line of units does not say how to lay out a sheet.
        if earlier is None or (self.grid != lattice and 1 in (self.grid.rows, self.grid.columns)):
            return None
        return self.grid.resample(training.to_core(earlier[name].values), lattice)

    def quantization_error(self, X: object) -> float:
        """Return the mean Euclidean distance, in the scaled space, from a row to its winner."""
        points = self.encode(X)
        winners = self.result_["prototypes"].values[self.assign(points)]
        return float(np.linalg.norm(points - winners, axis=1).mean())

    def topographic_error(self, X: object) -> float:
        """Return the share of rows whose two nearest units, in the map's metric, do not touch."""
        points, lattice = self.encode(X), self.grid
        if len(lattice) == 1:
            return 0.0
        nearest = np.concatenate(
            [
                np.argpartition(self._distances(points[rows]), 1, axis=1)[:, :2].copy()
                for rows in row_slices(len(points), len(lattice) // 20)
            ]
        )
        return float(1 - lattice.adjacent(nearest[:, 0], nearest[:, 1]).mean())


def on_grid(
    training: Training, lattice: Lattice, prototypes: Floats, labels: Ints, extra: xr.Dataset
) -> xr.Dataset:
    """Describe a map by ``unit``, with its lattice."""
    x, y = lattice.positions.T
    shape = {"grid_rows": lattice.rows, "grid_columns": lattice.columns, "lattice": lattice.kind}
    extra = extra.assign_coords(grid_x=("unit", x), grid_y=("unit", y))
    return training.result(prototypes, labels, "unit", extra).assign_attrs(shape)
