"""Training rows in the form that the kernel wants: float32, centred, sorted by class."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from dcviz.core.kernel.blocks import map_blocks, row_slices
from dcviz.core.kernel.memberships import hard_memberships, logits, row_sums
from dcviz.core.types import Floats, Ints, Labels, Mask

# Up to this many times the rows asked for, a subsample would cost more than it saves.
SUBSAMPLE_SLACK = 1.25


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
    statistics: Floats | None

    def count(self, y: Floats) -> Floats:
        """Turn memberships into a (..., clusters, statistics) table of the labelled rows."""
        weighted = y if self.weights is None else y * self.weights
        if self.statistics is not None:
            return row_sums(weighted, self.statistics)
        table = np.zeros((*y.shape[:-1], self.n_classes + 1))
        table[..., self.run_classes] = np.add.reduceat(weighted, self.run_starts, axis=-1)
        return table[..., :-1]

    def spread(self, slope: Floats, otherwise: float = 0) -> Floats:
        """Return `slope` times each row's statistics; `otherwise` for a row without a class."""
        if self.statistics is not None:
            return logits(slope, self.statistics)
        padded = np.full((*slope.shape[:-1], self.n_classes + 1), otherwise, np.float32)
        padded[..., :-1] = slope
        by_row = np.empty((*slope.shape[:-1], self.x.shape[0]), np.float32)
        for own, start, length in zip(*self._runs, strict=True):  # `np.repeat` copies one by one
            by_row[..., start : start + length] = padded[..., own, None]
        return by_row

    @cached_property
    def _runs(self) -> list[list[int]]:
        return [own.tolist() for own in (self.run_classes, self.run_starts, self.run_lengths)]


@dataclass(frozen=True)
class Sample:
    """Rows with their classes and weights.

    Attributes
    ----------
    x : (rows, features + 1) float32, dense or sparse
        The last column is ones.
    classes : (rows,)
        Ascending. Rows without a label come last, with the class `n_classes`.
    statistics : (rows, statistics) float32, optional
        What an outcome sums in each cluster; the classes are then its strata. Without them a row
        counts 1 in its class.
    groups, time : (rows,), optional
        What splits keep together, and the order in which they go forward.
    """

    x: Any
    classes: Ints
    weights: Floats
    n_classes: int
    groups: Ints | None = None
    statistics: Floats | None = None
    time: Floats | None = None

    @classmethod
    def of(
        cls,
        points: Floats,
        classes: Labels | None = None,
        n_classes: int = 0,
        weights: Floats | None = None,
        groups: Ints | None = None,
        statistics: Floats | None = None,
        time: Floats | None = None,
    ) -> Self:
        """Sort rows by class, where -1 is no label, and drop those of no weight.

        A row with shares of several classes becomes a row for each, all in one group.
        """
        rows = np.arange(points.shape[0])
        weights = np.ones(len(rows)) if weights is None else weights
        codes: Any = np.full(len(rows), -1) if classes is None else classes
        if sparse.issparse(codes):
            groups = rows if groups is None else groups
            shares, bare = codes.tocoo(), np.flatnonzero(np.diff(codes.indptr) == 0)
            rows, codes = np.r_[shares.row, bare], np.r_[shares.col, np.full(len(bare), -1)]
            weights = weights[rows] * np.r_[shares.data, np.ones(len(bare))]
        codes = np.where(codes < 0, n_classes, codes).astype(np.int16)  # int16 sorts in linear time
        order = np.argsort(codes, kind="stable")
        order = order[weights[order] > 0]
        kept = rows[order]
        return cls(
            x=_with_ones(points, kept),
            classes=codes[order].astype(np.intp),
            weights=weights[order],
            n_classes=n_classes,
            groups=None if groups is None else groups[kept],
            statistics=None if statistics is None else statistics[kept].astype(np.float32),
            time=None if time is None else time[kept],
        )

    def __len__(self) -> int:
        return len(self.classes)

    @cached_property
    def points(self) -> Any:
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
    def totals(self) -> Floats:
        """The weighted sum of each statistic."""
        return self.class_weights if self.statistics is None else self.weights @ self.statistics

    @property
    def quantities(self) -> Floats:
        """The `statistics` of a sample that has them."""
        assert self.statistics is not None
        return self.statistics

    @cached_property
    def weighted_x(self) -> Floats:
        """`x` times the weights; `x` itself when they are all 1."""
        if np.all(self.weights == 1):
            return self.x
        weighted = self.x * self.weights.astype(np.float32)[:, None]
        return weighted.tocsr() if sparse.issparse(weighted) else weighted

    @cached_property
    def mean_square(self) -> float:
        """The weighted mean of |x|²."""
        squares = np.einsum("ij,ij->i", self.points, self.points)
        return float(np.average(squares, weights=self.weights))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the targets, the weights and some thousand rows, to tell samples apart."""
        some = self.x[:: len(self) // 2000 + 1]
        parts = (
            some.data if sparse.issparse(some) else some,
            self.classes,
            self.weights,
            self.totals,
        )
        content = b"".join(part.astype(np.float32).tobytes() for part in parts)
        return hashlib.blake2b(content, digest_size=8).hexdigest()

    def take(self, rows: Mask | Ints, weights: Floats | None = None) -> Self:
        """Keep the given rows, which must be in order."""
        return replace(
            self,
            x=self.x[rows],
            classes=self.classes[rows],
            weights=self.weights[rows] if weights is None else weights,
            groups=None if self.groups is None else self.groups[rows],
            statistics=None if self.statistics is None else self.statistics[rows],
            time=None if self.time is None else self.time[rows],
        )

    def labelled(self) -> Self:
        """Keep the rows that have a label."""
        return self if self.n_labelled == len(self) else self.take(np.arange(self.n_labelled))

    def moved(self, points: Floats) -> Self:
        """Return the same rows at other coordinates."""
        return replace(self, x=_with_ones(points))

    def columns(self, kept: Mask) -> Self:
        """Keep the given columns of `x`, among which is the last."""
        return replace(self, x=np.ascontiguousarray(self.x[:, kept]))

    def subsample(self, size: int, rng: np.random.Generator) -> Self:
        """Draw about `size` rows, weighted to stand for all of them.

        A class's share of the draw goes with the square root of its size, so rare ones stay in.
        """
        return self if len(self) <= SUBSAMPLE_SLACK * size else self.take(*self.draw(size, rng))

    def draw(self, size: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Return the rows and weights of a `subsample`."""
        totals = np.bincount(self.classes, self.weights)
        chance = self.weights / np.sqrt(totals[self.classes])
        chance = np.minimum(chance * (size / chance.sum()), 1)
        rows = np.flatnonzero(rng.random(len(self)) < chance)
        return rows, self.weights[rows] / chance[rows]

    def sums(self, labels: Ints, count: int) -> Floats:
        """Add up the weighted points of each label: (count, features)."""
        return group_sums(self.points, labels, count, self.weights)

    def tabulate(self, labels: Ints, count: int) -> Floats:
        """Add up the weighted statistics of each label: (count, statistics)."""
        if self.statistics is not None:
            return group_sums(self.statistics, labels, count, self.weights)
        width = self.n_classes + 1
        counts = np.bincount(labels * width + self.classes, self.weights, count * width)
        return counts.reshape(count, width)[:, :-1].astype(float, copy=False)

    def blocks(self, width: int) -> list[Block]:
        """Cut the rows into blocks for `width` memberships per row."""
        # Each block of sparse rows has a whole gradient to add up, so there are few.
        width = width // 8 + 16 if sparse.issparse(self.x) else max(width, self.x.shape[1] // 4)
        slices = row_slices(len(self), width)
        if len(slices) not in self._blocks:
            self._blocks[len(slices)] = [self._block(rows) for rows in slices]
        return self._blocks[len(slices)]

    @cached_property
    def fitted(self) -> dict[Any, Any]:
        """What has been fitted to these rows and serves any number of clusters, by its name."""
        return {}

    @cached_property
    def _blocks(self) -> dict[int, list[Block]]:
        return {}

    def _block(self, rows: slice) -> Block:
        bounds = np.searchsorted(self.classes[rows], np.arange(self.n_classes + 2))
        lengths = np.diff(bounds)
        present = np.flatnonzero(lengths)
        weights = None if self.weighted_x is self.x else self.weights[rows].astype(np.float32)
        runs = present, bounds[present], lengths[present]
        statistics = None if self.statistics is None else self.statistics[rows]
        return Block(
            self.x[rows], self.weighted_x[rows], weights, *runs, self.n_classes, statistics
        )

    def total(self, function: Callable[[Block], Floats], planes: Floats) -> Floats:
        """Add up `function` over blocks that are sized for `planes`."""
        return np.add.reduce(map_blocks(function, self.blocks(planes[..., 0].size)))

    def table(self, planes: Floats) -> Floats:
        """Sum the statistics in each hard cell: (..., clusters, statistics)."""
        return self.total(lambda block: block.count(hard_memberships(planes, block.x)), planes)

    def cell_sums(self, planes: Floats) -> Floats:
        """Sum the rows of each hard cell. The last column is the cell's weight."""
        return self.total(
            lambda block: row_sums(hard_memberships(planes, block.x), block.weighted_x), planes
        )


def group_sums(values: Any, labels: Ints, count: int, weights: Floats) -> Floats:
    """Add up the weighted rows of `values`, dense or sparse, that have each label."""
    if (
        isinstance(values, np.ndarray)
        and len(cuts := row_slices(len(values), values.shape[1] // 4)) > 2
    ):
        return np.add.reduce(
            map_blocks(lambda rows: _sums(values[rows], labels[rows], count, weights[rows]), cuts)
        )
    return _sums(values, labels, count, weights)


def _sums(values: Any, labels: Ints, count: int, weights: Floats) -> Floats:
    members = sparse.csc_array((weights, labels, np.arange(len(labels) + 1)), (count, len(labels)))
    return (members.tocsr() @ values).toarray() if sparse.issparse(values) else members @ values


def _with_ones(points: Any, order: Ints | None = None) -> Any:
    """Return the rows, in some `order`, as float32 with a column of ones."""
    count = points.shape[0] if order is None else len(order)
    if sparse.issparse(points):
        rows = sparse.csr_array(points) if order is None else sparse.csr_array(points)[order]
        return sparse.hstack([rows, sparse.csr_array(np.ones((count, 1)))], "csr", np.float32)
    x = np.ones((count, points.shape[1] + 1), np.float32)

    def copy(rows: slice) -> None:
        x[rows, :-1] = points[rows if order is None else order[rows]]

    map_blocks(copy, row_slices(*x.shape))
    return x
