"""What the estimators whose prototypes lie on a lattice share."""

from numbers import Integral
from typing import Literal

import numpy as np

from dcviz.core.kernel.blocks import row_slices
from dcviz.core.metric.lattice import Kind, Lattice
from dcviz.core.types import Floats
from dcviz.models.clusterer import Clusterer
from dcviz.models.partitions import MapUnits
from dcviz.models.rows import EncodedRows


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

    def _partition(self) -> MapUnits:
        return MapUnits.from_dataset(self.result_, self._classifier)

    def _lattice(self, automatic: tuple[int, int]) -> Lattice:
        shape = automatic if isinstance(self.shape, str) else self.shape
        return Lattice(int(shape[0]), int(shape[1]), self.lattice)

    def _continued(self, rows: EncodedRows, lattice: Lattice) -> Floats | None:
        """Return the places of the last map's units on a new lattice, for a warm start."""
        if not (self.warm_start and self._can_continue(rows)):
            return None
        units = self._partition()
        # A line of units does not say how to lay out a sheet.
        if units.lattice != lattice and 1 in (units.lattice.rows, units.lattice.columns):
            return None
        return units.lattice.resample(rows.to_core(units.places), lattice)

    def quantization_error(self, X: object) -> float:
        """Return the mean distance from a row to its unit's prototype.

        Parameters
        ----------
        X : DataFrame, array, DataArray or Dataset of shape (rows, columns)

        Returns
        -------
        float
            Euclidean, in the scaled space.

        Examples
        --------
        >>> import dcviz
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> som = dcviz.LearningMetricSOM((4, 4), fisher_mix=0).fit(X)
        >>> som.quantization_error(X) < 1
        True
        """
        points, units = self.encode(X), self._partition()
        return float(np.linalg.norm(points - units.prototypes[units.assign(points)], axis=1).mean())

    def topographic_error(self, X: object) -> float:
        """Return the share of rows whose two nearest units do not touch.

        Parameters
        ----------
        X : DataFrame, array, DataArray or Dataset of shape (rows, columns)

        Returns
        -------
        float
            Nearness is in the map's own metric.

        Examples
        --------
        >>> import dcviz
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> som = dcviz.LearningMetricSOM((4, 4), fisher_mix=0).fit(X)
        >>> som.topographic_error(X) < 0.5
        True
        """
        points, units = self.encode(X), self._partition()
        if len(units) == 1:
            return 0.0
        nearest = np.concatenate(
            [
                np.argpartition(units.distances(points[part]), 1, axis=1)[:, :2].copy()
                for part in row_slices(len(points), len(units) // 20)
            ]
        )
        return float(1 - units.lattice.adjacent(nearest[:, 0], nearest[:, 1]).mean())
