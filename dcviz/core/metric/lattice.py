"""The grid of a self-organizing map. Units are numbered row by row, and neighbours are 1 apart."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from dcviz.core.types import Floats, Ints

Kind = Literal["hex", "rect"]


@dataclass(frozen=True)
class Lattice:
    """`rows` by `columns` units. In a hexagonal lattice the odd rows are shifted half a unit."""

    rows: int
    columns: int
    kind: Kind = "hex"

    def __len__(self) -> int:
        return self.rows * self.columns

    @cached_property
    def _cells(self) -> tuple[Ints, Ints]:
        """Each unit's row, and its x in half units."""
        row, column = np.divmod(np.arange(len(self)), self.columns)
        return row, 2 * column + (row % 2) * (self.kind == "hex")

    @property
    def row_height(self) -> float:
        """The distance between two rows."""
        return float(np.sqrt(3) / 2) if self.kind == "hex" else 1.0

    @cached_property
    def positions(self) -> Floats:
        """The (x, y) of each unit."""
        return np.column_stack([self._cells[1] / 2, self._cells[0] * self.row_height])

    @cached_property
    def edges(self) -> Ints:
        """Each pair of neighbours once: (pairs, 2)."""
        pairs = KDTree(self.positions).query_pairs(1.01, output_type="ndarray")
        return np.asarray(pairs[np.lexsort(pairs.T[::-1])])

    def adjacent(self, first: Ints, second: Ints) -> np.ndarray:
        """Tell which pairs of units touch; on a rectangular lattice, corners count."""
        gaps = np.linalg.norm(self.positions[first] - self.positions[second], axis=1)
        return np.asarray(gaps < (1.01 if self.kind == "hex" else 1.42))

    def smooth(self, values: Floats, radius: float) -> Floats:
        """Return Σ_l h_jl values_l, for the Gaussian neighbourhood h, without ever building h."""
        row, half = self._cells
        grid = np.zeros((self.rows, 2 * self.columns, values.shape[1]))
        grid[row, half] = values

        def kernel(places: Floats) -> Floats:
            return np.exp(np.maximum(-(((places - places[:, None]) / radius) ** 2) / 2, -300))

        grid = kernel(np.arange(2 * self.columns) / 2) @ grid
        grid = kernel(np.arange(self.rows) * self.row_height) @ grid.reshape(self.rows, -1)
        return grid.reshape(self.rows, 2 * self.columns, -1)[row, half]

    @cached_property
    def unit_square(self) -> Floats:
        """The positions, with each axis running from -1 to 1."""
        centred = self.positions - self.positions.mean(axis=0)
        return centred / np.maximum(np.abs(centred).max(axis=0), 0.5)

    def resample(self, values: Floats, other: "Lattice") -> Floats:
        """Carry values of this lattice's units over to the same places on `other`."""
        count = min(3, len(self))
        gaps, near = KDTree(self.unit_square).query(other.unit_square, list(range(1, count + 1)))
        closeness = 1 / (gaps + 1e-9)
        return np.einsum("un,und->ud", closeness / closeness.sum(axis=1)[:, None], values[near])
