"""Training rows in the form that the kernel wants: float32, centred, sorted by class."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from dcviz.core.blocks import map_blocks, row_slices
from dcviz.core.partition import hard_memberships, row_sums
from dcviz.core.types import Floats, Ints, Mask


@dataclass(frozen=True)
class Block:
    """A slice of a `Sample`. Its classes come in runs, which makes counting a plain sum."""

    x: Floats
    weighted_x: Floats
    weights: Floats | None
    run_classes: Ints
    run_starts: Ints
    run_lengths: Ints
    n_classes: int

    def count(self, y: Floats) -> Floats:
        """Turn memberships into a (..., clusters, classes) table of the labelled rows."""
        table = np.zeros((*y.shape[:-1], self.n_classes + 1))
        weighted = y if self.weights is None else y * self.weights
        table[..., self.run_classes] = np.add.reduceat(weighted, self.run_starts, axis=-1)
        return table[..., :-1]

    def spread(self, slope: Floats) -> Floats:
        """Give each row its class's column of `slope`; rows without a label get zeros."""
        padded = np.zeros((*slope.shape[:-1], self.n_classes + 1), np.float32)
        padded[..., :-1] = slope
        return np.repeat(padded[..., self.run_classes], self.run_lengths, axis=-1)


@dataclass(frozen=True)
class Sample:
    """Rows with their classes and weights.

    Attributes
    ----------
    x : (rows, features + 1) float32
        The last column is ones.
    classes : (rows,)
        Ascending. Rows without a label come last, with the class `n_classes`.
    """

    x: Floats
    classes: Ints
    weights: Floats
    n_classes: int
    groups: Ints | None = None

    @classmethod
    def of(
        cls,
        points: Floats,
        classes: Ints | None = None,
        n_classes: int = 0,
        weights: Floats | None = None,
        groups: Ints | None = None,
    ) -> Self:
        """Sort rows by class, where -1 is no label, and drop those of no weight."""
        n_rows = len(points)
        codes = np.full(n_rows, -1) if classes is None else classes
        codes = np.where(codes < 0, n_classes, codes).astype(np.int16)  # int16 sorts in linear time
        weights = np.ones(n_rows) if weights is None else weights
        order = np.argsort(codes, kind="stable")
        order = order[weights[order] > 0]
        x = np.ones((len(order), points.shape[1] + 1), np.float32)

        def copy(rows: slice) -> None:
            x[rows, :-1] = points[order[rows]]

        map_blocks(copy, row_slices(*x.shape))
        kept_groups = None if groups is None else groups[order]
        return cls(x, codes[order].astype(np.intp), weights[order], n_classes, kept_groups)

    def __len__(self) -> int:
        return len(self.x)

    @property
    def points(self) -> Floats:
        """The rows without the column of ones."""
        return self.x[:, :-1]

    @cached_property
    def n_labelled(self) -> int:
        """The number of rows with a label, which are the first ones."""
        return int(np.searchsorted(self.classes, self.n_classes))

    @cached_property
    def class_weights(self) -> Floats:
        """The total weight of each class."""
        return np.bincount(self.classes, self.weights, self.n_classes + 1)[:-1].astype(float)

    @cached_property
    def weighted_x(self) -> Floats:
        """`x` times the weights; `x` itself when they are all 1."""
        if np.all(self.weights == 1):
            return self.x
        return self.x * self.weights.astype(np.float32)[:, None]

    @cached_property
    def mean_square(self) -> float:
        """The weighted mean of |x|²."""
        squares = np.einsum("ij,ij->i", self.points, self.points)
        return float(np.average(squares, weights=self.weights))

    def take(self, rows: Mask | Ints, weights: Floats | None = None) -> Self:
        """Keep the given rows, which must be in order."""
        groups = None if self.groups is None else self.groups[rows]
        weights = self.weights[rows] if weights is None else weights
        return type(self)(self.x[rows], self.classes[rows], weights, self.n_classes, groups)

    def moved(self, points: Floats) -> Self:
        """Return the same rows at other coordinates."""
        x = np.ones((len(points), points.shape[1] + 1), np.float32)
        x[:, :-1] = points
        return replace(self, x=x)

    def thinned(self, size: int, rng: np.random.Generator) -> Self:
        """Draw about `size` rows, weighted to stand for all of them.

        A class's share of the draw goes with the square root of its size, so rare ones stay in.
        """
        return self if len(self) <= 1.25 * size else self.take(*self.draw(size, rng))

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Return the rows and weights of a `thinned` sample."""
        totals = np.bincount(self.classes, self.weights)
        chance = self.weights / np.sqrt(totals[self.classes])
        chance = np.minimum(chance * (size / chance.sum()), 1)
        rows = np.flatnonzero(rng.random(len(self)) < chance)
        return rows, self.weights[rows] / chance[rows]

    def blocks(self, width: int) -> list[Block]:
        """Cut the rows into blocks for `width` memberships per row."""
        slices = row_slices(len(self), max(width, self.x.shape[1] // 4))
        if len(slices) not in self._blocks:
            self._blocks[len(slices)] = [self._block(rows) for rows in slices]
        return self._blocks[len(slices)]

    @cached_property
    def _blocks(self) -> dict[int, list[Block]]:
        return {}

    def _block(self, rows: slice) -> Block:
        bounds = np.searchsorted(self.classes[rows], np.arange(self.n_classes + 2))
        lengths = np.diff(bounds)
        present = np.flatnonzero(lengths)
        weights = None if self.weighted_x is self.x else self.weights[rows].astype(np.float32)
        runs = present, bounds[present], lengths[present]
        return Block(self.x[rows], self.weighted_x[rows], weights, *runs, self.n_classes)

    def total(self, function: Callable[[Block], Floats], planes: Floats) -> Floats:
        """Add up `function` over blocks that are sized for `planes`."""
        return np.add.reduce(map_blocks(function, self.blocks(planes[..., 0].size)))

    def table(self, planes: Floats) -> Floats:
        """Count the classes in each hard cell: (..., clusters, classes)."""
        return self.total(lambda block: block.count(hard_memberships(planes, block.x)), planes)

    def cell_sums(self, planes: Floats) -> Floats:
        """Sum the rows of each hard cell. The last column is the cell's weight."""
        return self.total(
            lambda block: row_sums(hard_memberships(planes, block.x), block.weighted_x), planes
        )
