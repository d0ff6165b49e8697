"""Discriminative rules as an estimator."""

from collections.abc import Generator, Iterator
from functools import partial
from itertools import islice
from typing import Any, Literal, Self

import numpy as np
import xarray as xr

from dcviz.core.kernel.sample import Sample
from dcviz.core.kernel.steps import SearchStep
from dcviz.core.rules.search import Search
from dcviz.core.rules.task import Task
from dcviz.core.types import Ints
from dcviz.data.binning import Binning
from dcviz.data.schema.missing import Missing
from dcviz.data.target import Bins, OutcomeName
from dcviz.data.treatment import treatments_of
from dcviz.models import results
from dcviz.models.clusterer import MOST_CLUSTERS, Clusterer
from dcviz.models.partitions import RulePartition
from dcviz.models.rows import EncodedRows
from dcviz.models.rule_list import RuleList
from dcviz.models.steps import Step

MOST_RULES, MOST_CONDITIONS = 1000, 20
# By default a rule has so many rows, for its rate to mean something, or of a few this share.
_FEWEST_ROWS, _SMALLEST_SHARE = 10, 0.05
# The same for the imagined rows that draw a part toward its whole.
_PRIOR_ROWS, _PRIOR_SHARE = 40, 0.025


class DiscriminativeRules(Clusterer):
    """Clusters that are each one or a few short rules, and as informative as possible.

    Maximizes DC's marginal likelihood over partitions by rules: a tree is grown to more leaves
    than clusters, and its leaves are merged. Thresholds are round, and in your units.

    Parameters
    ----------
    n_clusters : int, default=5
        The most clusters. There are fewer if the rows bear no more that differ in their target,
        or that are kinds with a rule of their own.
    n_rules : int or "auto", default="auto"
        The most rules in all: few are simple, and many informative. "auto" takes the fewest that
        do as well as any on rows set aside, up to five for each cluster.
    max_conditions : int, default=4
        The most columns that one rule asks about.
    min_size : int, float or "auto", default="auto"
        The fewest labelled rows that meet a rule, or below 1 their share. "auto" is 10 rows, or
        5% of a smaller table than 200.
    missing, outcome, bins, progress, random_state
        As in `DiscriminativeClustering`.

    Attributes
    ----------
    rules_ : sequence
        It prints as a page of rules. ``rules_[k].rules`` are cluster k's, each with its
        ``conditions``, and ``rules_.to_frame()`` is a table of them.
    labels_ : ndarray of shape (rows,)
        The cluster of each training row.
    result_ : xarray.Dataset
        As for `DiscriminativeClustering`, with ``rule_words`` and ``rule_cluster`` in place of
        prototypes. ``attrs["n_rules"]`` is the `n_rules` that gives these rules.

    References
    ----------
    S. Kaski, *Discriminative Clustering*, eq. 3.

    L. Breiman, J. Friedman, R. Olshen and C. Stone, *Classification and Regression Trees*, 1984.

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("churn")
    >>> model = dcviz.DiscriminativeRules(3, n_rules=3).fit(table, table["churn"])
    >>> print(model.rules_[2])
    contract is Month-to-month and internet_service is Fiber optic
    """

    # Thresholds are in the user's units, so the scale matters only to views.
    scale = "auto"

    def __init__(
        self,
        n_clusters: int = 5,
        *,
        n_rules: int | Literal["auto"] = "auto",
        max_conditions: int = 4,
        min_size: float | Literal["auto"] = "auto",
        missing: Missing = "auto",
        outcome: OutcomeName = "auto",
        bins: Bins = "auto",
        progress: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_rules = n_rules
        self.max_conditions = max_conditions
        self.min_size = min_size
        self.missing = missing
        self.outcome = outcome
        self.bins = bins
        self.progress = progress
        self.random_state = random_state

    @property
    def rules_(self) -> RuleList:
        """Each cluster's rules."""
        return RuleList(self.result_)

    def _check_parameters(self) -> None:
        self._require_number("n_clusters", 1, MOST_CLUSTERS, whole=True)
        self._require_number("n_rules", 1, MOST_RULES, whole=True, also=("auto",))
        self._require_number("max_conditions", 1, MOST_CONDITIONS, whole=True)
        self._require_number("min_size", 0, 1_000_000_000, also=("auto",))

    def _least_weight(self, rows: EncodedRows, sample: Sample) -> float:
        """Return `min_size` as a weight of the rows that are searched."""
        total = float(sample.weights.sum())
        if self.min_size == "auto":
            return min(_FEWEST_ROWS, _SMALLEST_SHARE * total)
        if self.min_size < 1:
            return self.min_size * total
        if rows.population is None or rows.searched is None:
            return self.min_size
        return self.min_size * len(rows.searched) / rows.population.count

    def _search(self, rows: EncodedRows) -> tuple[Binning, Search]:
        """Return the rows' bins and their search, which all counts of clusters and rules share."""
        key = "rules", self.max_conditions, self.min_size
        if key not in rows.densities:
            binning, sample = _binned(rows.searched or rows)
            task = Task(
                rows.outcome if rows.response is None else rows.searched_outcome,
                binning.bins,
                self.max_conditions,
                min_size=self._least_weight(rows, sample),
                prior_rows=min(_PRIOR_ROWS, _PRIOR_SHARE * float(sample.weights.sum())),
            )
            rows.densities[key] = binning, Search(task, sample)
        return rows.densities[key]

    @property
    def _n_leaves(self) -> int | None:
        return None if self.n_rules == "auto" else int(self.n_rules)

    def _steps(self, rows: EncodedRows, like: Ints | None) -> Generator[Step, None, None]:
        binning, search = self._search(rows)
        steps = search.steps(int(self.n_clusters), self._n_leaves, self._rng())
        yield from results.described(steps, partial(_result, rows, binning, like))

    def _iter_sizes(self, rows: EncodedRows, counts: list[int]) -> Iterator[Self]:
        """Merge the leaves that are chosen for the most clusters into each count of them."""
        binning, search = self._search(rows)
        for step in search.merged_down(counts, self._n_leaves, self._rng()):
            yield self._with_result(_result(rows, binning, None, step))


def _binned(rows: EncodedRows) -> tuple[Binning, Sample]:
    """Bin the rows, and return the labelled ones in the order that their content decides."""
    order = rows.order
    weighted = order.rows[rows.weights[order.rows] > 0]
    binning = Binning(rows.encoder, treatments_of(rows.state), rows.raw[weighted])
    binned = order.of_values(binning.binned(rows.cross_fitted.raw))
    if rows.response is None:
        sample = rows._sample(binned, rows.targets)
    else:
        sample = rows._sample(binned, rows.classes, order.of_values(rows.statistics))
    return binning, sample.take(sample.classes < sample.n_classes)


def _result(rows: EncodedRows, binning: Binning, like: Ints | None, step: SearchStep) -> xr.Dataset:
    rules = iter(binning.rules([box for boxes in step.solution for box in boxes]))
    partition = RulePartition(tuple(tuple(islice(rules, len(boxes))) for boxes in step.solution))
    if rows.out_of_fold is not None:  # the search saw other rates than those of the categories
        own = rows.searched or rows
        sizes = np.bincount(partition.label(own), own.weights, len(partition)).astype(float)
        partition = partition.without_empty(sizes)
    return results.describe(rows, partition, like).assign_attrs(n_rules=step.settings)
