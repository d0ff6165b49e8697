"""A fitted model's rules, to read and to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.data.conditions import Rule, any_of
from dcviz.models.deployment import names_of
from dcviz.models.partitions import RulePartition


@dataclass(frozen=True, repr=False)
class Segment:
    """One cluster: its name, its training rows, their target in words, and its rules."""

    cluster: int
    name: str
    rows: float
    target: str
    rules: tuple[Rule, ...]

    def __str__(self) -> str:
        return any_of(self.rules)

    def __repr__(self) -> str:
        title = f"{self.cluster} ({self.name})" if self.name else self.cluster
        first, *others = self.rules
        lines = [f"Cluster {title}: {self.rows:,.0f} rows, {self.target}", f"     {first}"]
        return "\n".join(lines + [f"  or {rule}" for rule in others])


class RuleList(Sequence[Segment]):
    """Each cluster's `Segment`, by its number. It prints as a page of rules."""

    def __init__(self, result: xr.Dataset) -> None:
        rules = RulePartition.from_dataset(result).rules
        parts = names_of(result, len(rules)), result["sizes"].values, _targets(result), rules
        self._segments = [Segment(k, *own) for k, own in enumerate(zip(*parts, strict=True))]

    def __getitem__(self, cluster: Any) -> Any:
        return self._segments[cluster]

    def __len__(self) -> int:
        return len(self._segments)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self))

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each rule, with its words for training's values and for any value."""
        records = [
            (segment.cluster, rule.words(), rule.words(complete=True), len(rule.conditions))
            for segment in self
            for rule in segment.rules
        ]
        return pd.DataFrame(records, columns=["cluster", "rule", "complete", "conditions"])


def _targets(result: xr.Dataset) -> list[str]:
    """Say each cluster's share of the rarer of two classes, or else of its commonest."""
    table, names = result["contingency"].values, result["category"].values
    quoted = table.argmax(axis=1)
    if len(names) == 2:
        quoted[:] = 1 - table.sum(axis=0).argmax()
    shares = table[np.arange(len(table)), quoted] / np.maximum(table.sum(axis=1), 1e-300)
    return [f"{share:.0%} {name}" for share, name in zip(shares, names[quoted], strict=True)]
