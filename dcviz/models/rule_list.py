"""A fitted model's rules, to read and to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.core.outcomes.quantity import ratio
from dcviz.core.types import Floats
from dcviz.data.conditions import Rule, any_of
from dcviz.data.quantities import Response
from dcviz.data.schema.kinds import spell
from dcviz.data.target import Target
from dcviz.models.deployment import names_of
from dcviz.models.partitions import RulePartition

# Of a target of many columns, a heading has room for the first few.
_MOST_MEANS = 3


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
    """Say each cluster's mean, or its share of the rarer of two classes or else its commonest."""
    target = Target.stored_in(result)
    assert target is not None
    if (response := target.response) is not None:
        means = ratio(result["target_total"].values, result["target_exposure"].values)
        return [_quantity(response, own) for own in means]
    table = result["contingency"].values
    quoted = table.argmax(axis=1)
    if len(target.classes) == 2:
        quoted[:] = 1 - table.sum(axis=0).argmax()
    shares = ratio(table[np.arange(len(table)), quoted], table.sum(axis=1))
    names = target.classes[quoted]
    return [
        f"{target.name} = {name} in {share:.0%}" for share, name in zip(shares, names, strict=True)
    ]


def _quantity(response: Response, means: Floats) -> str:
    if response.outcome == "survival":
        return f"hazard ratio {spell(means[0])}"
    if response.outcome == "counts" and len(response.columns) == 2:
        return f"{spell(means[0])} {' per '.join(response.columns)}"
    parts = zip(response.columns[:_MOST_MEANS], means, response.kinds, strict=False)
    return ", ".join(f"mean {name} {spell(mean, kind)}" for name, mean, kind in parts)
