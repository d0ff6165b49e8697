"""Each group as a rule: its own for a model of rules, and otherwise the best short one."""

from dataclasses import dataclass

import numpy as np

from dcviz.analysis.describe.patterns import has_fields
from dcviz.analysis.result import Result
from dcviz.core.rules.surrogate import best_box
from dcviz.core.types import Floats, Ints
from dcviz.data.binning import Binning
from dcviz.data.conditions import Rule, any_of
from dcviz.data.treatment import treatments_of
from dcviz.models.partitions import RulePartition

_MOST_CONDITIONS, _MOST_THRESHOLDS = 3, 40
# Rules are searched on about so many rows, drawn evenly from the groups, and measured on so many.
_SEARCHED_ROWS, _MEASURED_ROWS = 3000, 50_000


@dataclass(frozen=True)
class Description:
    """A group's rules, of which it may have none.

    Attributes
    ----------
    coverage, purity
        The share of the group that meets a rule, and the share of those rows that are in it.
    exact
        Whether the rules define the group.
    """

    rules: tuple[Rule, ...] = ()
    coverage: float = np.nan
    purity: float = np.nan
    exact: bool = False

    @property
    def words(self) -> str:
        """The rules in words; empty if there are none."""
        return any_of(self.rules)

    @property
    def columns(self) -> list[str]:
        """The columns that the rules ask about, the most telling first."""
        return list(dict.fromkeys(own.column for rule in self.rules for own in rule.conditions))


def describe(result: Result) -> list[Description]:
    """Describe each group that a rule sets apart, unless it is of documents, places or fields."""
    if isinstance(result.partition, RulePartition):
        return [Description(rules, 1.0, 1.0, exact=True) for rules in result.partition.rules]
    descriptions = [Description()] * result.n_clusters
    if result.is_documents or result.is_geographic or has_fields(result):
        return descriptions
    rows, measured = result.rows, _shuffled_rows(result)
    if len(measured) == 0:
        return descriptions
    labels, weights = result.labels[measured], rows.weights[measured]
    searched, searched_weights = _evenly(labels, weights)
    raw = rows.raw[measured]
    binning = Binning(rows.encoder, treatments_of(rows.state), raw[searched], _MOST_THRESHOLDS)
    if not binning.bins.variables:
        return descriptions
    binned = binning.binned(raw[searched])
    for group in np.unique(labels):
        members = labels == group
        box = best_box(binning.bins, binned, members[searched], searched_weights, _MOST_CONDITIONS)
        if box:
            (rule,) = binning.rules([box])
            met = rule.holds(raw)
            both = weights @ (met & members)
            coverage, purity = both / (weights @ members), both / (weights @ met)
            descriptions[group] = Description((rule,), float(coverage), float(purity))
    return descriptions


def _shuffled_rows(result: Result) -> Ints:
    """Return the rows that count, or a sample of very many, in an order that tells nothing."""
    rows = result.rows
    if len(rows) <= _MEASURED_ROWS and rows.searched is None:
        shuffled = rows.order.rows
    else:
        count = min(len(rows), _MEASURED_ROWS)
        shuffled = np.random.default_rng(0).choice(len(rows), count, replace=False)
    return shuffled[result.placed[shuffled] & (rows.weights[shuffled] > 0)]


def _evenly(labels: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """Return the first rows of each group, with weights that make up for the others."""
    groups = np.unique(labels)
    each = len(labels) if len(labels) <= _SEARCHED_ROWS else _SEARCHED_ROWS // len(groups) + 1
    kept = np.concatenate([np.flatnonzero(labels == group)[:each] for group in groups])
    own = labels[kept]
    share = np.bincount(own, weights[kept])[own] / np.bincount(labels, weights)[own]
    return kept, weights[kept] / share
