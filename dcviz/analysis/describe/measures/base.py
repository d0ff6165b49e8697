"""What views need in order to speak of an outcome in its own units."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from dcviz.analysis.describe.rates import has_rates, percent
from dcviz.analysis.describe.traits import capitalized
from dcviz.analysis.result import Result
from dcviz.core.types import Floats, Ints

# A name in a sentence is cut to about so many letters.
NAME_LENGTH = 80
# A group with fewer labelled rows is too unsure to be an end of the headline's range.
_FEWEST_ROWS = 10
# The leading groups are told of if their share of the cases is this many times that of the rows.
_CONCENTRATED = 1.3
_COUNTS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


class Column(NamedTuple):
    """A further column of the segment table, in words: by group, and of all rows.

    A column of figures has each one's interval `below` it.
    """

    title: str
    cells: list[str]
    overall: str = ""
    below: list[str] | None = None

    def words(self, group: int) -> str:
        """Say in a line what the column has for a group."""
        below = f" ({self.below[group]})" if self.below and self.below[group] else ""
        return f"{self.title}: {self.cells[group]}{below}" if self.cells[group] else ""


class Measure(ABC):
    """One figure for each group of a result, such as a rate or a mean, as new rows will have it.

    Attributes
    ----------
    of
        What the figure is of, for a table's cell: a class, or "mean".
    title, subject
        The figure as a column's heading, and as the subject of a sentence.
    cases
        What the groups hold shares of; empty if the figure does not add up.
    before_choice
        The words before a menu of the `choices`.
    """

    of: Any
    title: str
    subject: str
    cases: str = ""
    before_choice: str = ""

    def __init__(self, result: Result) -> None:
        self.result = result

    @abstractmethod
    def _estimate(self, by_cell: bool) -> xr.Dataset:
        """Return `estimates`, of the groups or of the model's cells."""

    @abstractmethod
    def write(self, value: float) -> str:
        """Write a value of the figure."""

    def write_interval(self, low: float, high: float) -> str:
        """Write an interval of the figure."""
        return self.join(self.write(low), self.write(high))

    @staticmethod
    def join(low: str, high: str) -> str:
        """Join two ends with a dash, unless that could be misread as a sign or part of a date."""
        return f"{low} to {high}" if "-" in low + high else f"{low}–{high}"

    def choices(self) -> list[str]:
        """List the values of the setting ``positive`` that give other figures."""
        return []

    @property
    def choice(self) -> str | None:
        """Which of the `choices` this is."""
        return None

    def skill(self) -> str:
        """Give in a sentence the measure of fit that the outcome's field knows, if it has one."""
        return ""

    def short_skill(self) -> str:
        """Give that measure in a word and a number."""
        return ""

    def figures(self) -> dict[str, Any]:
        """Return further numbers by group, for the exported table."""
        return {}

    def columns(self) -> list[Column]:
        """Return further columns for the table that people read."""
        return []

    @cached_property
    def is_known(self) -> bool:
        """Whether there are figures to show: see `has_rates`."""
        return has_rates(self.result)

    @cached_property
    def estimates(self) -> xr.Dataset:
        """By group: ``observed``, ``estimate``, ``low``, ``high``, ``labelled``; ``overall``."""
        return self._known(by_cell=False)

    @cached_property
    def cell_estimates(self) -> xr.Dataset:
        """The same by the model's cells, which on a self-organizing map are its units."""
        return self._known(by_cell=True)

    def _known(self, by_cell: bool) -> xr.Dataset:
        if self.is_known:
            return self._estimate(by_cell)
        count = len(self.result.partition) if by_cell else self.result.n_clusters
        unknown = "cluster", np.full(count, np.nan)
        parts = dict.fromkeys(("observed", "estimate", "low", "high"), unknown)
        return xr.Dataset(
            {**parts, "labelled": ("cluster", np.zeros(count, int)), "overall": np.nan}
        )

    @property
    def overall(self) -> float:
        """The figure of all rows."""
        return float(self.estimates["overall"])

    @cached_property
    def order(self) -> Ints:
        """The groups from the highest figure to the lowest, and then those without one."""
        estimate = self.estimates["estimate"].values
        return np.lexsort((-estimate, self.estimates["labelled"].values == 0))

    @property
    def lifts(self) -> Floats:
        """Each group's figure over the overall one; NaN unless all figures are above zero."""
        estimate = self.estimates["estimate"].values
        is_ratio = self.overall > 0 and not np.any(estimate < 0)
        return estimate / self.overall if is_ratio else np.full(len(estimate), np.nan)

    @cached_property
    def exposures(self) -> Floats:
        """What each group's figure is a rate per: by default, the weight of its labelled rows."""
        return self.sums(1.0 * (self.result.rows.classes >= 0))

    def sums(self, values: Floats) -> Floats:
        """Return each group's weighted sum of its rows' values."""
        weights = values * self.result.rows.weights * self.result.placed
        return np.bincount(self.result.labels, weights, self.result.n_clusters).astype(float)

    @property
    def case_shares(self) -> Floats:
        """Each group's share of all `cases` in new rows."""
        held = self.lifts * self.exposures
        total = np.nansum(held)
        return held / total if self.cases and total > 0 else np.full(len(held), np.nan)

    def words(self) -> list[str]:
        """Write each group's figure and interval, and its labelled rows if they are not all."""
        if not self.is_known:
            return [""] * self.result.n_clusters
        parts = (self.estimates[name].values for name in ("estimate", "low", "high", "labelled"))
        lines, title = [], self.title if self.title.endswith("?") else f"{self.title}:"
        for estimate, low, high, labelled, size in zip(*parts, self.result.sizes, strict=True):
            line = f"{title} {self.write(estimate)} ({self.write_interval(low, high)})"
            if labelled < size:
                line += f", from {labelled:,} labelled"
            lines.append(line if labelled else "no labelled row")
        return lines

    def finding(self) -> str:
        """Say in a sentence how the groups differ."""
        labelled = self.estimates["labelled"].values
        is_large = labelled >= min(_FEWEST_ROWS, np.median(labelled[labelled > 0]))
        sure = self.estimates["estimate"].values[is_large]
        span = f"from {self.write(np.nanmin(sure))} to {self.write(np.nanmax(sure))}"
        across = f"across {self.result.n_clusters} {self.noun}s"
        return f"{capitalized(self.subject)} runs {span} {across}{self._concentration()}."

    @property
    def noun(self) -> str:
        """What a sentence calls a group."""
        return "group" if self.result.group_name == "cluster" else self.result.group_name

    @property
    def scored_noun(self) -> str:
        """What a sentence calls the cells that the verdict is of."""
        return "map unit" if self.result.is_map else self.noun

    def _concentration(self) -> str:
        """Tell of the fewest leading groups that hold half of the cases, if they are small."""
        held = np.cumsum(self.case_shares[self.order])
        sizes = np.cumsum(self.sums(1.0 * (self.result.rows.classes >= 0))[self.order])
        count = int(np.argmax(held >= 0.5)) + 1
        cases, rows = held[count - 1], sizes[count - 1] / sizes[-1]
        if not cases >= _CONCENTRATED * rows:
            return ""
        many = _COUNTS[count] if count < len(_COUNTS) else str(count)
        groups, hold = (self.noun, "holds") if count == 1 else (f"{self.noun}s", "hold")
        return (
            f"; {many} {groups}, {percent(rows)} of rows, {hold} {percent(cases)} of {self.cases}"
        )
