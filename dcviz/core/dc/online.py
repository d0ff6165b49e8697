"""On-line DC: stochastic approximation on the likelihood Σ log ψ_vc (thesis eqs. 12 and 15).

A row of class c draws the cell in which c is more probable toward itself, and pushes the other
away. The thesis's eq. 15 has the opposite sign.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from dcviz.core.dc.moves import Moves
from dcviz.core.dc.objective import Criterion, SoftLoss
from dcviz.core.kernel.memberships import voronoi_planes
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.scores import entropy
from dcviz.core.types import Floats

_BATCH = 100


def _remembered(table: Floats) -> int:
    """Return how many of the latest rows ψ is estimated from."""
    return max(15 * table.size, 2000)


@dataclass(frozen=True)
class Likelihood(Criterion):
    """The criterion of one batch, whose ψ are the shares in a running table."""

    running: Floats = field(default_factory=lambda: np.zeros(0))

    def slope(self, table: Floats) -> Floats:
        """Return log ψ, and then take the batch's `table` into the running one."""
        counts = self.running + self.prior
        logs = np.log(counts) - (1 + self.equalize) * np.log(counts.sum(axis=-1, keepdims=True))
        self.running[...] += table[0]
        self.running[...] *= min(1, _remembered(counts) / max(self.running.sum(), 1e-300))
        return np.asarray(logs[None])

    def per_nat(self, sample: Sample) -> float:
        """Return (1 - w) / (N H(c)) for a batch."""
        nats = entropy(self.running.sum(axis=0) + self.prior) * np.log(2)
        return float((1 - self.vq_weight) / (_BATCH * max(nats, 1e-3)))


def present(
    moves: Moves, prototypes: Floats, table: Floats, seen: float, smoothing: float
) -> Floats:
    """Present the rows once in random order, after `seen` others that left the counts `table`."""
    sample, count = moves.sample, len(prototypes)
    memory = min(1, _remembered(table) / max(table.sum(), 1e-300))
    likelihood = Likelihood(**vars(moves.criterion), running=memory * table)
    chart = moves.chart(prototypes[None], smoothing)
    position, order = chart.start, moves.rng.permutation(len(sample))
    for start in range(0, len(sample), _BATCH):
        batch = sample.take(np.sort(order[start : start + _BATCH]))
        planes, moved, pull_back = chart(position)
        gradient = pull_back(*SoftLoss(batch, likelihood, moved)(planes, moved)[1:])
        # Near-pure cells make large gradients. With a bound on the step, no batch undoes much.
        age = 1 + (seen + start) / (10 * count)
        step, bound = (
            count * smoothing * gradient * age**-0.25,
            0.35 * len(batch) / _BATCH * age**-0.5,
        )
        position = position - step / max(1, np.linalg.norm(step) / bound)
    return np.asarray(chart(position)[1][0])


def epochs(moves: Moves, prototypes: Floats, smoothing: float) -> Iterator[Floats]:
    """Yield the prototypes after each of ten passes over the rows."""
    for epoch in range(10):
        table = moves.sample.table(voronoi_planes(prototypes))
        prototypes = present(moves, prototypes, table, epoch * len(moves.sample), smoothing)
        prototypes = moves.revived(prototypes[None])[0]
        yield prototypes
