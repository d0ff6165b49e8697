"""Sums by cluster, which add up over the chunks of a table."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dcviz.core.kernel.sample import group_sums
from dcviz.core.types import Floats, Ints
from dcviz.data.quantities import Response

# What a model keeps of a quantity, by cluster and this dimension. A mean is a total / an exposure.
QUANTITY_SUMS = {"statistics": "statistic", "target_total": "part", "target_exposure": "part"}


@dataclass
class Sums:
    """Arrays by name that add over chunks, and arrays by row that follow each other."""

    sums: dict[str, Any] = field(default_factory=dict)
    by_row: dict[str, list[Ints]] = field(default_factory=dict)

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            {name: part + other.sums[name] for name, part in self.sums.items()},
            {name: part + other.by_row[name] for name, part in self.by_row.items()},
        )

    def add_means(
        self, name: str, values: Floats, labels: Ints, count: int, weights: Floats
    ) -> None:
        """Keep what the weighted means of the values that are not NaN will need."""
        sums = group_sums(values, labels, count, weights)
        totals = np.tile(np.bincount(labels, weights, count)[:, None], values.shape[1])
        gaps = np.zeros(values.shape[1], int)
        if (gappy := np.isnan(sums).any(axis=0)).any():
            present = ~np.isnan(values[:, gappy])
            known = np.where(present, values[:, gappy], 0)
            sums[:, gappy] = group_sums(known, labels, count, weights)
            totals[:, gappy] = group_sums(present, labels, count, weights)
            gaps[gappy] = np.count_nonzero(~present[weights > 0], axis=0)
        self.sums |= {name: np.stack([sums, totals]), f"{name} gaps": gaps}

    def means(self, name: str) -> Floats:
        """Return the means that `add_means` prepared; NaN where there are no values."""
        sums, totals = self.sums[name]
        return np.asarray(sums / np.where(totals > 0, totals, np.nan))


def quantity_sums(
    response: Response, values: Any, labels: Ints, count: int, weights: Floats
) -> dict[str, Floats]:
    """Return the `QUANTITY_SUMS` of rows with these target `values`."""
    by_row = response.model.statistics(values), *response.observed(values)
    sums = (group_sums(own, labels, count, weights) for own in by_row)
    return dict(zip(QUANTITY_SUMS, sums, strict=True))


def group_means(values: Floats, labels: Ints, count: int, weights: Floats) -> Floats:
    """Return each group's weighted mean of the values that are not NaN; NaN if there are none."""
    sums = Sums()
    sums.add_means("", values, labels, count, weights)
    return sums.means("")
