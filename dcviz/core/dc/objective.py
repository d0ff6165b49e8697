"""The objective of discriminative clustering, and its gradient."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import digamma, gammaln

from dcviz.core.kernel.blocks import map_blocks
from dcviz.core.kernel.memberships import (
    logits,
    nearest,
    pull_back,
    soft_memberships,
    voronoi_planes,
)
from dcviz.core.kernel.sample import Block, Sample
from dcviz.core.outcomes.base import Outcome
from dcviz.core.outcomes.classes import Classes
from dcviz.core.outcomes.quantity import Quantity
from dcviz.core.stats.marginals import MARGINALS
from dcviz.core.types import Floats, Ints, Mask

# Memberships wait between the two passes up to this many cells, and are recomputed beyond it.
_KEPT_CELLS = 32_000_000
# A row whose cell leads by this many logits adds nothing to a gradient, nor will a few steps on.
_DEEP = 10
# Setting such rows apart repays its copy of the sample if they are at least this share.
_LEAST_DEEP = 0.3

Posterior = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Criterion:
    """What is maximized: (1 - w) MAP_DC / (N H) - w cost(marginal), with w the `vq_weight`.

    MAP_DC is the outcome's log marginal likelihood, less `equalize` Σ_k log Γ(size of cell k).
    H is the outcome's information: for classes, their entropy.
    """

    prior: float = 1.0
    equalize: float = 0.0
    vq_weight: float = 0.0
    marginal: str = "vq"
    given_outcome: Outcome | None = None

    @property
    def outcome(self) -> Outcome:
        """The given outcome, or else classes under the `prior`."""
        return self.given_outcome or Classes(self.prior)

    def about(self, outcome: Outcome) -> "Criterion":
        """Return the criterion for an outcome, which takes this one's prior."""
        if not isinstance(outcome, Quantity):
            return self
        return replace(self, given_outcome=replace(outcome, prior=self.prior))

    def log_posterior(self, table: Floats) -> Floats:
        """Return MAP_DC of (..., clusters, statistics) tables."""
        unevenness = gammaln(self.outcome.sizes(table))
        return np.sum(self.outcome.log_likelihood(table) - self.equalize * unevenness, axis=-1)

    def slope(self, table: Floats) -> Floats:
        """Return the derivative of MAP_DC by each entry of the table."""
        slope = self.outcome.slope(table)
        unevenness = digamma(self.outcome.sizes(table))[..., None]
        slope[..., self.outcome.counting] -= self.equalize * unevenness
        return slope

    def per_nat(self, sample: Sample) -> float:
        """Return the factor (1 - w) / (N H) of MAP_DC."""
        bits = sample.class_weights.sum() * self.outcome.information(sample.totals)
        return (1 - self.vq_weight) / max(bits * np.log(2), 1e-9)

    def of_table(self, sample: Sample, table: Floats) -> Floats:
        """Return the table's part of the criterion, counted from that of an unrelated table."""
        n_clusters = table.shape[-2]
        unrelated = np.tile(sample.totals / n_clusters, (n_clusters, 1))
        return self.per_nat(sample) * (self.log_posterior(table) - self.log_posterior(unrelated))

    def gains(self, table: Floats, labels: Ints, validation: Sample) -> Floats:
        """Return the bits that each held-out row gains from its label, by a training `table`."""
        statistics = validation.classes if validation.statistics is None else validation.statistics
        return self.outcome.gains(table, labels, statistics)

    def held_out(self, train: Sample, validation: Sample, prototypes: Floats) -> Floats:
        """Return each held-out row's share of the criterion, in bits: at w = 0, its gain."""
        if len(validation) == 0:
            return np.empty(0)
        table = train.table(voronoi_planes(prototypes))
        gains = self.gains(table, nearest(prototypes, validation.points), validation)
        if self.vq_weight == 0:
            return gains
        cost = MARGINALS[self.marginal](validation, prototypes[None]).cost(prototypes[None])[0]
        cost_in_bits = cost * self.outcome.information(train.totals)
        return (1 - self.vq_weight) * gains - self.vq_weight * cost_in_bits

    def of_prototypes(self, sample: Sample, prototypes: Floats) -> Floats:
        """Return the criterion of each start's hard partition."""
        value = self.of_table(sample, sample.table(voronoi_planes(prototypes)))
        if self.vq_weight > 0:
            marginal = MARGINALS[self.marginal](sample, prototypes)
            value = value - self.vq_weight * marginal.cost(prototypes)[0]
        return value


class SoftPosterior:
    """MAP_DC of smoothed cells: one pass over the rows to count, and one to carry slopes back."""

    def __init__(
        self, sample: Sample, criterion: Criterion, shape: tuple[int, ...], keep: bool = True
    ) -> None:
        self._criterion = criterion
        width = int(np.prod(shape))
        self._blocks = sample.blocks(width)
        keep &= width * len(sample) <= _KEPT_CELLS
        self._kept = [
            np.empty((*shape, block.x.shape[0]), np.float32) if keep else None
            for block in self._blocks
        ]

    def counts(self, planes: Floats) -> Floats:
        """Return the soft table."""
        planes = planes.astype(np.float32)

        def count(index: int) -> Floats:
            block = self._blocks[index]
            return block.count(soft_memberships(planes, block.x, self._kept[index])[0])

        return np.add.reduce(map_blocks(count, range(len(self._blocks))))

    def carried_back(self, planes: Floats, slope: Floats) -> Floats:
        """Turn a derivative by the table that `counts` last gave into one by `planes`."""
        planes = planes.astype(np.float32)
        slope = slope - slope.max(axis=-2, keepdims=True)  # changes nothing, and spares digits

        def carry_back(index: int) -> Floats:
            block, y = self._blocks[index], self._kept[index]
            y = soft_memberships(planes, block.x)[0] if y is None else y
            return pull_back(y, block.spread(slope), block.weighted_x)

        return np.add.reduce(map_blocks(carry_back, range(len(self._blocks))))

    def __call__(self, planes: Floats) -> tuple[Floats, Floats]:
        """Return MAP_DC and its gradient by `planes`."""
        table = self.counts(planes)
        gradient = self.carried_back(planes, self._criterion.slope(table))
        return self._criterion.log_posterior(table), gradient


def near_borders(sample: Sample, criterion: Criterion, planes: Floats) -> Posterior:
    """Return `SoftPosterior` for small steps of one start: rows deep in a cell are counted once."""

    def is_deep(block: Block) -> Mask:
        logit = logits(planes[0], block.x)
        return np.asarray(np.sum(logit > logit.max(axis=0) - _DEEP, axis=0, dtype=np.int16) == 1)

    deep = np.concatenate(map_blocks(is_deep, sample.blocks(planes.shape[1])))
    if not _LEAST_DEEP < deep.mean() < 1:
        return SoftPosterior(sample, criterion, planes.shape[:-1])
    settled = sample.take(deep).table(planes)
    near = SoftPosterior(sample.take(~deep), criterion, planes.shape[:-1])

    def posterior(moved: Floats) -> tuple[Floats, Floats]:
        table = settled + near.counts(moved)
        return criterion.log_posterior(table), near.carried_back(moved, criterion.slope(table))

    return posterior


class SoftLoss:
    """Minus the smoothed criterion, summed over starts, as a function of planes and prototypes."""

    def __init__(
        self,
        sample: Sample,
        criterion: Criterion,
        prototypes: Floats,
        posterior: Posterior | None = None,
    ) -> None:
        self._posterior = posterior or SoftPosterior(sample, criterion, prototypes.shape[:-1])
        self._per_nat, self._weight = criterion.per_nat(sample), criterion.vq_weight
        self._marginal = MARGINALS[criterion.marginal](sample, prototypes) if self._weight else None

    def __call__(self, planes: Floats, prototypes: Floats) -> tuple[float, Floats, Floats | None]:
        """Return the loss, its gradient by the planes, and by the prototypes if they matter."""
        posterior, gradient = self._posterior(planes)
        loss, gradient = -self._per_nat * float(posterior.sum()), -self._per_nat * gradient
        if self._marginal is None:
            return loss, gradient, None
        cost, cost_gradient = self._marginal.cost(prototypes)
        return loss + self._weight * float(cost.sum()), gradient, self._weight * cost_gradient
