"""The rate of one class."""

from typing import Any

import numpy as np
import xarray as xr

from dcviz.analysis.describe.measures.base import NAME_LENGTH, Column, Measure
from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.describe.rates import interval, is_ordered, percent
from dcviz.analysis.result import Result
from dcviz.core.types import Floats

# Under these names a class is the event that its column is named after.
_EVENTS = {"yes", "y", "true", "1", "1.0"}
# A class with less than this part of an equal share is too rare to be the one shown by default.
_TOO_RARE = 0.1
# Of more classes than this the rarest is no event, but a detail that most groups lack.
_FEW_CLASSES = 5
# A group's commonest classes are listed down to this share of the first, and so many at most.
_ALSO, _MOST_LISTED = 0.4, 3
# Of many classes, the best guess is told if it is right for this share of the rows more.
_BETTER_GUESS = 0.1


class ClassRate(Measure):
    """Each group's rate of one and the same class.

    That is the one at `position`, or the one that the setting ``positive`` names. Failing both it
    is the rarer of two, the last of ordered classes, the rarest of a few that is not very rare,
    or the commonest of many.
    """

    def __init__(self, result: Result, position: int | None = None) -> None:
        super().__init__(result)
        names, positive = result.class_names, str(result.settings.get("positive"))
        if position is None and result.settings.get("positive") is not None and positive in names:
            position = names.index(positive)
        self._totals = result.table().sum(axis=0)
        self._is_chosen, self._is_two = position is not None, np.count_nonzero(self._totals) <= 2
        self.position = self._usual() if position is None else position
        self.of = result.target.classes[self.position]
        target = shorten(result.target.name, NAME_LENGTH)
        name = shorten(names[self.position], NAME_LENGTH)
        self.before_choice = f"{target} ="
        if self._is_two and name.casefold() in _EVENTS:
            self.title, self.subject, self.cases = target, target, "it"
            if not target.replace("_", "").isalnum():  # a phrase or a question is no noun
                self.subject, self.cases = f"the rate of “{target}”", "all cases"
        else:
            self.title = name if result.is_associative else f"{target} = {name}"
            self.subject, self.cases = f"the rate of {self.title}", "all cases"

    def _usual(self) -> int:
        present = np.flatnonzero(self._totals)
        if len(present) == 0:
            return 0
        if not self._is_two:
            if is_ordered(self.result.target):
                return int(present[-1])
            if len(present) > _FEW_CLASSES:
                return int(self._totals.argmax())
            present = np.flatnonzero(self._totals >= _TOO_RARE * self._totals[present].mean())
        # Of equally common classes, such as no and yes, the last is the event.
        return int(present[::-1][self._totals[present[::-1]].argmin()])

    def _estimate(self, by_cell: bool) -> xr.Dataset:
        rates = self.result.cell_rates if by_cell else self.result.rates
        return rates.isel(category=self.position)

    def write(self, value: float) -> str:
        """Write a rate."""
        return percent(value)

    def write_interval(self, low: float, high: float) -> str:
        """Write a rate's interval."""
        return interval(low, high)

    def choices(self) -> list[str]:
        """List the classes."""
        return self.result.class_names

    @property
    def choice(self) -> str:
        """The class that is shown."""
        return self.result.class_names[self.position]

    def figures(self) -> dict[str, Any]:
        """Give, of more than two classes, each group's commonest."""
        columns = self.columns()
        return {"mostly": columns[0].cells} if columns else {}

    def columns(self) -> list[Column]:
        """Give, of more than two classes, each group's commonest, with their rates."""
        if self._is_two or not self.is_known:
            return []
        rates = self.result.rates
        pairs = zip(rates["estimate"].values, rates["labelled"].values, strict=True)
        cells = [self._commonest(own) if labelled else "" for own, labelled in pairs]
        return [
            Column("commonest type" if self.result.is_associative else "commonest classes", cells)
        ]

    def _commonest(self, rates: Floats) -> str:
        leading = np.argsort(-rates, kind="stable")[:_MOST_LISTED]
        leading = leading[rates[leading] >= _ALSO * rates.max()]
        classes = self.result.target.classes
        if self.result.is_associative:  # a type's name is a phrase, which is of no use cut short
            return f"{classes[leading[0]]}: {percent(rates[leading[0]])}"
        if is_ordered(self.result.target):
            leading = np.sort(leading)
        if self.result.is_associative:  # the types' own names are too long for a cell
            return ", ".join(f"type {c}: {percent(rates[c])}" for c in leading)
        is_bare = is_ordered(self.result.target) or classes.dtype != object
        between = ": " if is_bare else " "
        return ", ".join(f"{shorten(classes[c], 32)}{between}{percent(rates[c])}" for c in leading)

    def words(self) -> list[str]:
        """Write each group's rate, or if no class of many is chosen its commonest classes."""
        if self._is_chosen or not (columns := self.columns()):
            return super().words()
        return [cell or "no labelled row" for cell in columns[0].cells]

    def finding(self) -> str:
        """Give the range of the rate, or of many classes how well the groups guess them."""
        rates, result = self.result.rates, self.result
        right = np.average(rates["estimate"].values.max(axis=1), weights=self.exposures)
        blind = rates["overall"].values.max()
        if self._is_two or self._is_chosen or right < blind + _BETTER_GUESS:
            return super().finding()
        return (
            f"Knowing which of {result.n_clusters} {self.noun}s a row is in, its "
            f"{shorten(result.target.name, NAME_LENGTH)} is guessed right {percent(right)} of the "
            f"time, against {percent(blind)} without."
        )
