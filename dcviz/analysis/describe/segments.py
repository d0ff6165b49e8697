"""The segment table: each group's name, size, estimate for new rows, and definition."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.analysis.describe import places, surrogates
from dcviz.analysis.describe.field_traits import FieldTraits
from dcviz.analysis.describe.measures import Measure, measure_of
from dcviz.analysis.describe.patterns import has_fields
from dcviz.analysis.describe.profiles import profiles
from dcviz.analysis.describe.rates import percent
from dcviz.analysis.describe.traits import Traits
from dcviz.analysis.evaluation.stability import DISSOLVED, STABLE
from dcviz.analysis.result import Result
from dcviz.core.types import Ints
from dcviz.models.partitions import RulePartition
from dcviz.models.rows import EncodedRows


@dataclass(eq=False)
class Portraits:
    """What a partition's groups are like, whatever their target and their verdict.

    Attributes
    ----------
    profiles
        In the features, or in the paired columns if there are any.
    context
        For regions about a target, the profiles in the other columns, which views tell instead.
    features
        For clusters with paired columns, the profiles in their own features.
    rules
        Empty until the partition has settled, since a search for them takes a while.
    """

    labels: Ints
    profiles: xr.Dataset
    context: xr.Dataset | None = None
    features: xr.Dataset | None = None
    rules: Sequence[surrogates.Description] = ()

    @cached_property
    def traits(self) -> Traits:
        """The reader of the profiles."""
        return Traits(self.profiles if self.context is None else self.context)

    @cached_property
    def descriptions(self) -> list[str]:
        """What tells each group from the others."""
        groups = range(self.profiles.sizes["cluster"])
        if self.features is None:
            return [self.traits.description(k) for k in groups]
        own, paired = Traits(self.features), self.traits
        return [
            f"{own.description(k)}. Goes with: {paired.description(k, 'paired column')}"
            for k in groups
        ]

    @cached_property
    def names(self) -> list[str]:
        """The proposed names. A group that rules define is named after their columns."""
        if self.features is not None:
            return Traits(self.features).names()
        is_defined = any(own.exact for own in self.rules)
        return self.traits.names([own.columns for own in self.rules] if is_defined else None)


# Several views ask about one partition, again at each selection and verdict.
_PORTRAITS: WeakKeyDictionary[Any, Portraits] = WeakKeyDictionary()


def portraits(result: Result) -> Portraits:
    """Return the portraits of a result's groups, which are made once for each partition."""
    known = _PORTRAITS.get(result.model)
    if known is None or known.labels is not result.labels:
        known = Portraits(result.labels, _profiles(result, result.described))
        if has_fields(result) and not result.is_associative:
            known.traits = FieldTraits(known.profiles, result)
        if (context := places.described(result)) is not result.described:
            known.context = _profiles(result, context)
        if result.is_associative and not result.is_geographic:
            known.features = _profiles(result, result.rows)
        _PORTRAITS[result.model] = known
    if not known.rules and (result.settled or isinstance(result.partition, RulePartition)):
        known.rules = surrogates.describe(result)
    return known


def _profiles(result: Result, rows: EncodedRows) -> xr.Dataset:
    if not result.placed.all():
        rows = rows.take(np.flatnonzero(result.placed))
    return profiles(rows, result.labels[result.placed], result.n_clusters)


def names(result: Result) -> list[str]:
    """Return each group's name, by its number: the user's, or else a proposed one."""
    pairs = zip(result.names, portraits(result).names, strict=True)
    return [given or proposed for given, proposed in pairs]


def table(result: Result, measure: Measure | None = None) -> pd.DataFrame:
    """Return the segment table, indexed by the groups' numbers, with the highest estimate first.

    Returns
    -------
    DataFrame
        The columns are those of `dcviz.summarize`. Figures that are not known yet are NaN.
        ``attrs`` has the ``overall`` figure of all rows, and the ``verdict``.
    """
    measure, sizes = measure or measure_of(result), result.sizes
    estimates, descriptions = measure.estimates, portraits(result).descriptions
    rules = portraits(result).rules or [surrogates.Description()] * result.n_clusters
    columns = {
        "name": names(result),
        "rows": sizes,
        "share": sizes / sizes.sum(),
        **({} if (summed := places.sizes(result)) is None else {"size": summed[1]}),
        "of": measure.of,
        **{name: estimates[name].values for name in ("observed", "estimate", "low", "high")},
        "lift": measure.lifts,
        "share_of_cases": measure.case_shares,
        **measure.figures(),
        "stability": np.nan if result.stability is None else result.stability,
        "definition": [own.words or words for own, words in zip(rules, descriptions, strict=True)],
        "coverage": [own.coverage for own in rules],
        "purity": [own.purity for own in rules],
        "description": descriptions,
    }
    frame = pd.DataFrame(columns).rename_axis(result.group_name).iloc[measure.order]
    frame.attrs["overall"] = measure.overall
    frame.attrs["verdict"] = "too few" if result.verdict is None else result.verdict.verdict
    return frame


def lines(result: Result) -> list[str]:
    """Return each group's estimate and description in one line."""
    if result.rows.target is None:
        return portraits(result).descriptions
    pairs = zip(measure_of(result).words(), portraits(result).descriptions, strict=True)
    return ["; ".join(filter(None, pair)) for pair in pairs]


def stability_word(stability: float) -> str:
    """Say what a stability means."""
    if np.isnan(stability):
        return ""
    stability = round(stability, 2)  # as it is written
    return "stable" if stability >= STABLE else "loose" if stability >= DISSOLVED else "unstable"


def fit_words(coverage: float, purity: float) -> str:
    """Say how well a rule fits its group; nothing if there is no rule, or if it is exact."""
    if np.isnan(coverage) or coverage == purity == 1:
        return ""
    return f"fits {percent(coverage)} of the group; {percent(purity)} of matches are in it"
