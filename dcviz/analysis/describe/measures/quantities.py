"""The mean of an amount, the rate of a count, and the risk of an event by a time."""

import re
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from dcviz.analysis.describe.measures.base import NAME_LENGTH, Column, Measure
from dcviz.analysis.describe.profiles import ROUNDING, digits_for, shorten
from dcviz.analysis.describe.rates import interval, percent
from dcviz.analysis.result import Result
from dcviz.core.types import Floats
from dcviz.data.schema.kinds import spell

_MEDIANS = ("median", "median_low", "median_high")
# Of several amounts, the table names so many beside the one that is shown.
_OTHER_AMOUNTS = 2
# An amount with one of these words in its name has no total, of which a group could hold a share.
_NOT_SUMMED = {"%", "pct", "percent", "percentage", "share", "rate", "ratio", "per"}
_NOT_SUMMED |= {"average", "avg", "mean", "median", "age", "index", "score", "expectancy"}


class _Quantity(Measure):
    """A figure of `estimate_quantity`, of the target's column at `part`, with the median."""

    of = "mean"
    _median_title = "median"
    # The sentence on the field's own measure of fit, given its value as a share.
    _skill: str

    def __init__(self, result: Result, part: int = 0) -> None:
        super().__init__(result)
        assert result.rows.response is not None and result.rows.values is not None
        self.response, self.values, self.part = result.rows.response, result.rows.values, part
        self.column = shorten(self.response.columns[part], NAME_LENGTH)
        self._kind = self.response.kinds[part]

    def _estimate(self, by_cell: bool) -> xr.Dataset:
        estimates = self.result.cell_estimates if by_cell else self.result.estimates
        return estimates.isel(part=self.part)

    @cached_property
    def row_values(self) -> Floats:
        """Each row's own value in the column's units, or NaN."""
        return self.values[:, self.part]

    @cached_property
    def _some_values(self) -> Floats:
        some = self.row_values[self.result.rows.probe]
        return some[~np.isnan(some)]

    @cached_property
    def _digits(self) -> int:
        some = self._some_values
        return int(digits_for(some.mean(), some.std())) if len(some) and self._kind != "date" else 3

    def write_value(self, value: float) -> str:
        """Write a value in the column's units."""
        return spell(value, self._kind, self._digits)

    def write(self, value: float) -> str:
        """Write a mean."""
        return self.write_value(value)

    def figures(self) -> dict[str, Any]:
        """Give the medians, with their intervals."""
        return {name: self.estimates[name].values if self.is_known else np.nan for name in _MEDIANS}

    def columns(self) -> list[Column]:
        """Give the medians, above their intervals."""
        if not self.is_known:
            blank = [""] * self.result.n_clusters
            return [Column(self._median_title, blank, below=blank)]
        medians, lows, highs = (self.estimates[name].values for name in _MEDIANS)
        has_rows = self.estimates["labelled"].values > 0
        cells = [
            self._median(own) if has else "" for own, has in zip(medians, has_rows, strict=True)
        ]
        ends = zip(lows, highs, has_rows, strict=True)
        below = [self._median_interval(low, high) if has else "" for low, high, has in ends]
        overall = self._median(float(self.estimates["overall_median"]))
        return [Column(self._median_title, cells, overall, below)]

    def _median(self, median: float) -> str:
        return "not reached" if np.isinf(median) else self.write_value(median)

    def _median_interval(self, low: float, high: float) -> str:
        if not np.isfinite(low) or low == high:
            return ""
        if np.isinf(high):
            return f"{self.write_value(low)} or more"
        return self.join(self.write_value(low), self.write_value(high))

    def skill(self) -> str:
        """Say what the held-out R², deviance explained or concordance means."""
        verdict = self.result.verdict
        if verdict is None or verdict.measure is None:
            return ""
        words = self._skill.format(percent(max(verdict.measure.value, 0)), noun=self.scored_noun)
        return f"{words} ({self.short_skill()})."

    def short_skill(self) -> str:
        """Give the held-out R², deviance explained or concordance."""
        verdict = self.result.verdict
        if verdict is None or verdict.measure is None:
            return ""
        return f"{verdict.measure.name} {verdict.measure.value:z.2f}"


class Mean(_Quantity):
    """Each group's mean: of the column at `part`, that ``positive`` names, or else the first."""

    before_choice = "mean"
    _skill = "In those rows, the {noun}s' means account for {} of the target's variance"

    def __init__(self, result: Result, part: int | None = None) -> None:
        assert result.rows.response is not None
        names, positive = result.rows.response.columns, result.settings.get("positive")
        if part is None:
            part = names.index(positive) if positive in names else 0
        super().__init__(result, part)
        self.title = self.subject = f"mean {self.column}"
        if len(names) > 1:
            self.of = f"mean {names[part]}"
        self._is_sum = self._kind != "date" and not np.any(self.row_values < 0)
        words = re.findall(r"%|[a-z]+|[A-Z][a-z]+|[A-Z]+", names[part])
        has_total = self._is_sum and _NOT_SUMMED.isdisjoint(map(str.lower, words))
        self.cases = "the total" if has_total else ""

    @property
    def overall(self) -> float:
        """The mean of all rows, without what rounding leaves of a zero."""
        mean, some = super().overall, self._some_values
        return 0.0 if len(some) and abs(mean) < ROUNDING * some.std() else mean

    @property
    def lifts(self) -> Floats:
        """Each group's mean over the overall one; NaN for dates, and if any value is negative."""
        return super().lifts if self._is_sum else np.full(self.result.n_clusters, np.nan)

    @cached_property
    def exposures(self) -> Floats:
        """The weight of each group's rows that have a value in the column."""
        return self.sums(1.0 * ~np.isnan(self.row_values))

    def choices(self) -> list[str]:
        """List the target's columns."""
        return self.response.columns

    @property
    def choice(self) -> str:
        """The column that is shown."""
        return self.response.columns[self.part]

    @cached_property
    def parts(self) -> list["Mean"]:
        """The measure of each of the target's columns."""
        return [Mean(self.result, part) for part in range(len(self.response.columns))]

    @cached_property
    def deviations(self) -> Floats:
        """Each group's distance from the overall means in standard deviations: (groups, parts)."""
        estimates = self.result.estimates
        spread = np.ma.masked_invalid(self.values[self.result.rows.probe]).std(axis=0).filled(0)
        excess = estimates["estimate"].values - estimates["overall"].values
        return np.nan_to_num(excess / np.where(spread > 0, spread, np.inf))

    def figures(self) -> dict[str, Any]:
        """Give the medians, and of several columns each one's mean."""
        if len(self.parts) == 1:
            return super().figures()
        means = {own.of: own.estimates["estimate"].values for own in self.parts}
        return super().figures() | means

    def columns(self) -> list[Column]:
        """Give the medians, or of several columns the other means in which a group stands out."""
        if len(self.parts) == 1 or not self.is_known:
            return super().columns()
        cells, means = [], self.result.estimates["estimate"].values
        for own, deviations in zip(means, self.deviations, strict=True):
            others = [part for part in np.argsort(-np.abs(deviations)) if part != self.part]
            named = (self.parts[part] for part in others[:_OTHER_AMOUNTS])
            cells.append("; ".join(f"{it.column} {it.write(own[it.part])}" for it in named))
        return [Column("other means", cells)]


class CountRate(_Quantity):
    """Each group's count per row, or per unit of exposure."""

    cases = "the total"
    _skill = "In those rows, the {noun}s' rates account for {} of the counts' deviance"

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.title, self.subject = f"mean {self.column}", f"the mean number of {self.column}"
        if len(self.response.columns) > 1:
            exposure = shorten(self.response.columns[1], NAME_LENGTH)
            self.of, self.title = "rate", f"{self.column} per unit of {exposure}"
            self.subject = f"the rate of {self.title}"

    @cached_property
    def row_values(self) -> Floats:
        """Each row's count over its exposure."""
        return np.asarray(self.values[:, 0] / self.values[:, 1])

    @cached_property
    def exposures(self) -> Floats:
        """Each group's total exposure."""
        return self.sums(np.nan_to_num(self.values[:, 1]))


class Risk(_Quantity):
    """The share of each group that has met the event by a round time, and its median time."""

    cases = "all cases"
    _skill = (
        "Of two of those rows, the {noun}s tell which meets the event first {} of the time, where "
        "a coin would be right half of the time"
    )

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.event = shorten(self.response.columns[1], NAME_LENGTH)
        self.horizon = result.estimates.attrs["horizon"] if self.is_known else np.nan
        by = f" by {self.column} {self.write_value(self.horizon)}" if self.is_known else ""
        self.of = self.title = f"{self.event}{by}"
        self.subject = f"the risk of {self.title}"
        self._median_title = f"median {self.column}"

    def write(self, value: float) -> str:
        """Write a risk."""
        return percent(value)

    def write_interval(self, low: float, high: float) -> str:
        """Write a risk's interval."""
        return interval(low, high)

    def figures(self) -> dict[str, Any]:
        """Give the median times, and the hazard ratios to all rows."""
        ratios = self.estimates["hazard_ratio"].values if self.is_known else np.nan
        return super().figures() | {"hazard_ratio": ratios}
