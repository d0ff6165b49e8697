"""The objective of associative clustering: the Bayes factor of two partitions' table."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import gammaln

from dcviz.core.dc.objective import Criterion
from dcviz.core.kernel.blocks import map_blocks, row_slices
from dcviz.core.kernel.memberships import nearest, pull_back, soft_memberships
from dcviz.core.kernel.sample import SUBSAMPLE_SLACK, Sample
from dcviz.core.stats.marginals import Quantization
from dcviz.core.stats.scores import contingency
from dcviz.core.types import Floats, Ints, Mask

Both = tuple[Floats, Floats]


@dataclass(frozen=True)
class Pair:
    """The same rows in two spaces, in the same order and with the same weights."""

    x: Sample
    y: Sample

    @property
    def sides(self) -> tuple[Sample, Sample]:
        """Both samples."""
        return self.x, self.y

    def take(self, rows: Mask | Ints, weights: Floats | None = None) -> Self:
        """Keep the given rows."""
        return type(self)(self.x.take(rows, weights), self.y.take(rows, weights))

    def subsample(self, size: int, rng: np.random.Generator) -> Self:
        """Draw about `size` rows, weighted to stand for all of them."""
        if len(self.x) <= SUBSAMPLE_SLACK * size:
            return self
        return self.take(*self.x.draw(size, rng))

    def labels(self, prototypes: Both) -> tuple[Ints, Ints]:
        """Return each row's cell on both sides."""
        return nearest(prototypes[0], self.x.points), nearest(prototypes[1], self.y.points)

    def table(self, prototypes: Both) -> Floats:
        """Cross-tabulate the two hard partitions."""
        shape = len(prototypes[0]), len(prototypes[1])
        return contingency(*self.labels(prototypes), shape, self.x.weights)


def log_bayes_factor(table: Floats, prior: float = 1.0) -> float:
    """Return the log odds of dependent against independent margins, constants included.

    Under dependence the cells have a Dirichlet prior of n⁰ each; under independence each margin
    has the prior that this implies.
    """

    def evidence(counts: Floats, each: float) -> float:
        total = each * counts.size
        cells = np.sum(gammaln(counts + each) - gammaln(each))
        return float(cells + gammaln(total) - gammaln(counts.sum() + total))

    rows, columns = table.shape
    independent = evidence(table.sum(axis=1), columns * prior) + evidence(
        table.sum(axis=0), rows * prior
    )
    return evidence(table, prior) - independent


def association(criterion: Criterion, table: Floats) -> tuple[float, Floats]:
    """Return the equalized log Bayes factor, up to a constant, and its slope by each cell.

    It is DC's posterior taken along both margins, with the cells' term counted once.
    """
    cells = replace(criterion, equalize=-1)
    value = (
        criterion.log_posterior(table)
        + criterion.log_posterior(table.T)
        - cells.log_posterior(table)
    )
    return float(value), criterion.slope(table) + criterion.slope(table.T).T - cells.slope(table)


def per_nat(criterion: Criterion, pair: Pair, shape: tuple[int, ...]) -> float:
    """Return (1 - w) / (N log min(K, L)), which puts the Bayes factor on the scale of E_VQ."""
    return (1 - criterion.vq_weight) / float(pair.x.weights.sum() * np.log(max(min(shape), 2)))


def objective(criterion: Criterion, pair: Pair, prototypes: Both) -> float:
    """Return what is maximized, for the hard partitions, counted from an even table."""
    table = pair.table(prototypes)
    even = np.full(table.shape, table.mean())
    gain = association(criterion, table)[0] - association(criterion, even)[0]
    sides = zip(pair.sides, prototypes, strict=True)
    cost = np.mean([Quantization(side).cost(centres[None])[0] for side, centres in sides])
    return per_nat(criterion, pair, table.shape) * gain - criterion.vq_weight * float(cost)


class SoftAssociation:
    """`association` of two smoothed partitions.

    Each side's logits are multiplied row by row with its `steepness`. That moves no border, and
    lets dense areas, whose cells are small, have borders as narrow as they need.
    """

    def __init__(self, pair: Pair, criterion: Criterion, steepness: Both, width: int) -> None:
        self._criterion = criterion
        self._weights = pair.x.weights.astype(np.float32)
        self._x = [
            side.x * steep.astype(np.float32)[:, None]
            for side, steep in zip(pair.sides, steepness, strict=True)
        ]
        self._weighted = [x * self._weights[:, None] for x in self._x]
        self._slices = row_slices(len(pair.x), width)

    def __call__(self, planes: Both) -> tuple[float, Both]:
        """Return the value, and its gradient by each side's planes."""

        def count(rows: slice) -> tuple[Floats, Floats, Floats]:
            left, right = (soft_memberships(planes[i], self._x[i][rows])[0] for i in (0, 1))
            return left, right, (left @ (right * self._weights[rows]).T).astype(np.float64)

        counted = map_blocks(count, self._slices)
        value, slope = association(self._criterion, np.add.reduce([part[2] for part in counted]))
        slope = (slope - slope.mean()).astype(np.float32)

        def carry_back(index: int) -> Both:
            rows, (left, right, _) = self._slices[index], counted[index]
            return (
                pull_back(left, slope @ right, self._weighted[0][rows]),
                pull_back(right, slope.T @ left, self._weighted[1][rows]),
            )

        x_grads, y_grads = zip(*map_blocks(carry_back, range(len(counted))), strict=True)
        return value, (np.add.reduce(x_grads), np.add.reduce(y_grads))
