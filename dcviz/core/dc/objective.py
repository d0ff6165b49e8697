"""The objective of discriminative clustering, and its gradient."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln

from dcviz.core.kernel.blocks import map_blocks
from dcviz.core.kernel.memberships import logits, pull_back, soft_memberships, voronoi_planes
from dcviz.core.kernel.sample import Block, Sample
from dcviz.core.stats.marginals import MARGINALS
from dcviz.core.stats.scores import entropy
from dcviz.core.types import Floats, Mask

# Memberships wait between the two passes up to this many cells, and are recomputed beyond it.
_KEPT_CELLS = 32_000_000
# A row whose cell leads by this many logits adds nothing to a gradient, nor will a few steps on.
_DEEP = 10

Posterior = Callable[[Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Criterion:
    """What is maximized: (1 - w) MAP_DC / (N H(c)) - w cost(marginal), with w the `vq_weight`.

    MAP_DC = Σ_kc log Γ(n_kc + n⁰) - (1 + equalize) Σ_k log Γ(n_k + C n⁰), with n⁰ the `prior`.
    """

    prior: float = 1.0
    equalize: float = 0.0
    vq_weight: float = 0.0
    marginal: str = "vq"

    def log_posterior(self, table: Floats) -> Floats:
        """Return MAP_DC of (..., clusters, classes) tables."""
        sizes = table.sum(axis=-1) + table.shape[-1] * self.prior
        cells = gammaln(table + self.prior).sum(axis=(-2, -1))
        return np.asarray(cells - (1 + self.equalize) * gammaln(sizes).sum(axis=-1))

    def slope(self, table: Floats) -> Floats:
        """Return the derivative of MAP_DC by each cell of the table."""
        sizes = table.sum(axis=-1, keepdims=True) + table.shape[-1] * self.prior
        return np.asarray(digamma(table + self.prior) - (1 + self.equalize) * digamma(sizes))

    def per_nat(self, sample: Sample) -> float:
        """Return the factor (1 - w) / (N H(c)) of MAP_DC."""
        counts = sample.class_weights
        return (1 - self.vq_weight) / max(counts.sum() * entropy(counts) * np.log(2), 1e-9)

    def of_table(self, sample: Sample, table: Floats) -> Floats:
        """Return the table's part of the criterion, counted from that of an unrelated table."""
        n_clusters = table.shape[-2]
        unrelated = np.tile(sample.class_weights / n_clusters, (n_clusters, 1))
        return self.per_nat(sample) * (self.log_posterior(table) - self.log_posterior(unrelated))

    def of_prototypes(self, sample: Sample, prototypes: Floats) -> Floats:
        """Return the criterion of each rival's hard partition."""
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
        return self._criterion.log_posterior(table), self.carried_back(
            planes, self._criterion.slope(table)
        )


def near_borders(sample: Sample, criterion: Criterion, planes: Floats) -> Posterior:
    """Return `SoftPosterior` for small moves of one rival: rows deep in a cell are counted once."""

    def is_deep(block: Block) -> Mask:
        logit = logits(planes[0], block.x)
        return np.asarray(np.sum(logit > logit.max(axis=0) - _DEEP, axis=0, dtype=np.int16) == 1)

    deep = np.concatenate(map_blocks(is_deep, sample.blocks(planes.shape[1])))
    if not 0.3 < deep.mean() < 1:
        return SoftPosterior(sample, criterion, planes.shape[:-1])
    settled = sample.take(deep).table(planes)
    near = SoftPosterior(sample.take(~deep), criterion, planes.shape[:-1])

    def posterior(moved: Floats) -> tuple[Floats, Floats]:
        table = settled + near.counts(moved)
        return criterion.log_posterior(table), near.carried_back(moved, criterion.slope(table))

    return posterior


class SoftLoss:
    """Minus the smoothed criterion, summed over rivals, as a function of planes and prototypes."""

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
        posterior, by_planes = self._posterior(planes)
        loss, by_planes = -self._per_nat * float(posterior.sum()), -self._per_nat * by_planes
        if self._marginal is None:
            return loss, by_planes, None
        cost, by_prototypes = self._marginal.cost(prototypes)
        return loss + self._weight * float(cost.sum()), by_planes, self._weight * by_prototypes
