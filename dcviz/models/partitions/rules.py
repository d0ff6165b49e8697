"""Clusters that are each one or a few rules on the user's own columns."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from dcviz.core.types import Floats, Ints
from dcviz.data.conditions import Rule
from dcviz.models.partitions.base import Partition


@dataclass(frozen=True, eq=False)
class RulePartition(Partition):
    """Each row belongs to the cluster that has a rule which it meets.

    `rules` has each cluster's rules. Any row at all meets those of exactly one cluster, though
    it may meet several of them.
    """

    rules: tuple[tuple[Rule, ...], ...]

    kind = "rules"

    def __len__(self) -> int:
        return len(self.rules)

    def inputs(self, raw: Floats, points: Floats) -> Floats:
        return raw

    def assign(self, points: Floats) -> Ints:
        labels = np.zeros(len(points), np.intp)
        for cluster, rules in enumerate(self.rules[1:], 1):
            for rule in rules:
                labels[rule.holds(points)] = cluster
        return labels

    def distances(self, points: Floats) -> Floats:
        """Return how far each row is from meeting the nearest rule of each cluster."""
        nearest = [np.min([rule.shortfall(points) for rule in own], axis=0) for own in self.rules]
        return np.stack(nearest, axis=1)

    def renumbered(self, order: Ints) -> Self:
        return replace(self, rules=tuple(self.rules[cluster] for cluster in order))

    def without_empty(self, sizes: Floats) -> Self:
        """Drop the rules that nothing can meet, and join clusters with no rows to the largest."""
        rules = [[rule for rule in own if rule.is_possible] for own in self.rules]
        for cluster in np.flatnonzero(sizes == 0):
            rules[sizes.argmax()] += rules[cluster]
        return replace(self, rules=tuple(tuple(rules[k]) for k in np.flatnonzero(sizes)))

    def to_dataset(self) -> xr.Dataset:
        rules = [rule for own in self.rules for rule in own]
        clusters = np.arange(len(self))
        variables = {
            "rule_cluster": np.repeat(clusters, [len(own) for own in self.rules]),
            "rule_words": np.array([rule.words(complete=True) for rule in rules], object),
            "rule_record": np.array([rule.to_json() for rule in rules], object),
        }
        return xr.Dataset(
            {name: ("rule", values) for name, values in variables.items()},
            {self.dim: clusters},
            {"partition": self.kind},
        )

    @classmethod
    def from_dataset(cls, state: xr.Dataset, classifier: Any = None) -> Self:
        records, clusters = (state.variables[n].values for n in ("rule_record", "rule_cluster"))
        by_cluster = (records[clusters == cluster] for cluster in range(state.sizes[cls.dim]))
        return cls(tuple(tuple(map(Rule.from_json, own)) for own in by_cluster))
