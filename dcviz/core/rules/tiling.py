"""Binned rows, and boxes that hold each of them once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from dcviz.core.kernel.sample import Sample
from dcviz.core.rules.bins import Box
from dcviz.core.rules.simplify import simplified
from dcviz.core.rules.task import Task
from dcviz.core.types import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class BinnedRows:
    """Rows' bins and weighted statistics. It remembers which rows meet each condition."""

    task: Task
    binned: Ints
    statistics: Floats
    _met: dict[frozenset[int], Mask] = field(default_factory=dict)

    @classmethod
    def of(cls, task: Task, sample: Sample) -> Self:
        """Take a sample whose points are bin numbers. With no statistics, a row is its class."""
        statistics = sample.statistics
        if statistics is None:
            statistics = np.eye(sample.n_classes)[sample.classes]
        weighted = statistics * sample.weights[:, None].astype(float)
        return cls(task, sample.points.astype(np.int32), weighted)

    def __len__(self) -> int:
        return len(self.binned)

    @cached_property
    def histogram(self) -> Floats:
        """The sum of all rows' statistics in each bin."""
        return self.task.bins.histogram(self.binned, self.statistics)

    def inside(self, box: Box) -> Mask:
        """Tell which rows are in a box."""
        inside = np.ones(len(self), bool)
        for variable, kept in box.items():
            if kept not in self._met:
                self._met[kept] = self.task.bins.among(self.binned[:, variable], kept)
            inside &= self._met[kept]
        return inside

    def sums(self, box: Box) -> Floats:
        """Return the sum of the statistics in a box."""
        own = self.statistics.compress(self.inside(box), axis=0)
        return np.asarray(np.ones(len(own)) @ own)

    def sums_by(self, rows: Ints, labels: Ints, count: int) -> Floats:
        """Sum the statistics of some rows by their labels: (count, statistics)."""
        columns = self.statistics.take(rows, axis=0).T
        return np.transpose([np.bincount(labels, column, count) for column in columns])

    def holds_enough(self, box: Box) -> bool:
        """Tell whether a box has the rows that a rule needs."""
        return bool(self.task.is_enough(self.task.sizes(self.sums(box))))


@dataclass(frozen=True, eq=False)
class Tiling:
    """Boxes that hold any row exactly once, the largest first, with their sums and clusters."""

    rows: BinnedRows
    boxes: list[Box]
    table: Floats
    labels: Ints

    @classmethod
    def of(cls, rows: BinnedRows, boxes: Sequence[Box], table: Floats, labels: Ints) -> Self:
        """Put the boxes in order."""
        order = np.argsort(-rows.task.sizes(table).round(6), kind="stable")
        return cls(rows, [boxes[position] for position in order], table[order], labels[order])

    @cached_property
    def rules(self) -> list[list[Box]]:
        """Each cluster's rules."""
        clusters = range(self.labels.max() + 1)
        return [simplified(self.rows.task.bins, self.boxes, self.labels, k) for k in clusters]

    @property
    def all_rules(self) -> list[Box]:
        """The rules of all clusters."""
        return [rule for own in self.rules for rule in own]

    def keeps_limits(self, n_rules: int) -> bool:
        """Tell whether there are at most so many rules, all short and large enough."""
        task, rules = self.rows.task, self.all_rules
        longest = max(len(set(task.bins.columns[list(rule)].tolist())) for rule in rules)
        return (
            len(rules) <= n_rules
            and longest <= task.max_conditions
            and all(map(self.rows.holds_enough, rules))
        )
