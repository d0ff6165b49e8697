"""The places that are to be joined into regions, and what a region is worth."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dcviz.core.kernel.blocks import row_slices
from dcviz.core.kernel.sample import group_sums
from dcviz.core.outcomes.base import Outcome
from dcviz.core.regions.attributes import Attributes
from dcviz.core.regions.graph import Graph
from dcviz.core.types import Floats, Ints

# Every row counts so many times, which all but removes the prior. A prior rewards the merging of
# large regions, so that one would swallow its neighbours one by one.
_COPIES = 1000
# Where the outcome cannot decide, as inside an area of one class, this much compactness does.
LEAST_COMPACTNESS = 0.005
# Sums of sizes are compared with the floor to this precision.
_ROUNDING = 1e-9
_POSITION = Attributes()
# The statistics of a position: 1, |x|² and x.
_N_POSITION = 4


@dataclass(frozen=True)
class Criterion:
    """The log likelihood of a region's outcome and of its places' positions, each with a weight.

    A table has the statistics of the positions first, and then those of the outcome.
    """

    outcome: Outcome
    outcome_weight: float
    position_weight: float

    def worth(self, table: Floats) -> Floats:
        """Return what each region of a (regions, statistics) table adds to the objective."""
        table = table * _COPIES
        outcome = self.outcome.log_likelihood(table[:, _N_POSITION:])
        position = _POSITION.log_likelihood(table[:, :_N_POSITION])
        return (self.outcome_weight * outcome + self.position_weight * position) / _COPIES

    def slope(self, table: Floats) -> Floats:
        """Return the derivative of `worth` by each entry of the table."""
        table = table * _COPIES
        outcome = self.outcome.slope(table[:, _N_POSITION:])
        position = _POSITION.slope(table[:, :_N_POSITION])
        return np.hstack([self.position_weight * position, self.outcome_weight * outcome])


@dataclass(frozen=True, eq=False)
class Places:
    """Places, or groups of them, with their `statistics` as the `criterion` takes them.

    Each region's sum of `sizes` must reach the `floor`.
    """

    graph: Graph
    statistics: Floats
    criterion: Criterion
    sizes: Floats
    floor: float

    @classmethod
    def of(
        cls,
        graph: Graph,
        points: Floats,
        outcome: Outcome,
        statistics: Floats,
        *,
        sizes: Floats,
        floor: float,
        compactness: float = 0,
    ) -> Self:
        """Weigh the outcome against the positions, each by all the information that it holds."""
        centred = points - points.mean(axis=0)
        positions = _POSITION.statistics(centred / (centred.std() or 1))
        share = max(compactness, LEAST_COMPACTNESS)
        criterion = Criterion(
            outcome,
            outcome_weight=(1 - share) / _nats(outcome, statistics),
            position_weight=share / _nats(_POSITION, positions),
        )
        return cls(graph, np.hstack([positions, statistics]), criterion, sizes, floor)

    def __len__(self) -> int:
        return self.graph.count

    @property
    def least(self) -> float:
        """The floor, less what rounding may take from a sum."""
        return self.floor * (1 - _ROUNDING)

    def table(self, labels: Ints) -> Floats:
        """Return each region's sum of the statistics."""
        return group_sums(self.statistics, labels, int(labels.max()) + 1, np.ones(len(labels)))

    def gain(self, labels: Ints) -> float:
        """Return what these regions are worth above one: about the share that they explain."""
        table = self.table(labels)
        worth = self.criterion.worth(np.vstack([table, table.sum(axis=0)]))
        return float(worth[:-1].sum() - worth[-1])

    def grouped(self, labels: Ints) -> Self:
        """Return connected groups of the places, as places."""
        return replace(
            self,
            graph=self.graph.contracted(labels),
            statistics=self.table(labels),
            sizes=np.bincount(labels, self.sizes).astype(float),
        )

    def smoothed(self, steps: float) -> Self:
        """Average each place's statistics with its neighbours', so many times, or in part."""
        statistics, (whole, part) = self.statistics, divmod(steps, 1)
        for _ in range(int(whole)):
            statistics = self.graph.averaging @ statistics
        if part:
            statistics = (1 - part) * statistics + part * (self.graph.averaging @ statistics)
        return replace(self, statistics=statistics)

    def own_worths(self) -> Floats:
        """Return what each place is worth as a region by itself."""
        blocks = row_slices(*self.statistics.shape)
        return np.concatenate([self.criterion.worth(self.statistics[rows]) for rows in blocks])

    def by_position(self) -> Self:
        """Return the places with no outcome, and with their sizes for weights."""
        weights = self.sizes / self.sizes.mean() + LEAST_COMPACTNESS
        positions = self.statistics[:, :_N_POSITION] * weights[:, None]
        criterion = Criterion(_POSITION, 1 / _nats(_POSITION, positions), position_weight=0)
        return replace(self, statistics=np.hstack([positions, positions]), criterion=criterion)


def _nats(outcome: Outcome, statistics: Floats) -> float:
    """Return the information that there is to find in all the rows; 1 if there is none."""
    totals = statistics.sum(axis=0)
    nats = outcome.information(totals) * np.log(2) * totals[outcome.counting].sum()
    return float(nats) if nats > _ROUNDING else 1.0
