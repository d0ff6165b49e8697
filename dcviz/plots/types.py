"""The Types view: the clusters of an associative clustering's paired columns."""

import numpy as np
import xarray as xr

from dcviz.analysis.describe.profiles import profiles
from dcviz.analysis.describe.rates import described
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.plots import style
from dcviz.plots.base import HEADER_HEIGHT, Pane, Section, View
from dcviz.plots.profiles import REPORTED_NAME_LENGTH, ClusterList, group_table
from dcviz.plots.spaces import Space


def _type_profiles(result: Result, **options: int) -> xr.Dataset:
    count, classes = len(result.target.classes), result.rows.classes
    types = np.where(classes < 0, count, classes)  # rows of no type are a last group, and dropped
    every = described(profiles(result.described, types, count + 1))
    return style.coloured(every.isel(cluster=slice(count)), style.type_index(np.arange(count)))


class TypesView(View):
    """Every type in a line, and under a geographic map the paired columns' own space too."""

    title = "Types"

    @staticmethod
    def applies(result: Result) -> bool:
        """To associative clustering."""
        return result.is_associative

    def __init__(self, result: Result, height: int) -> None:
        self._list, self._space = ClusterList("type list"), None
        self.panes = [Pane(self._list.figure, scrolls=True)]
        if result.is_geographic:
            self._space = Space(height - HEADER_HEIGHT, paired=True)
            self._space.pane.width = "32%"
            self.panes.append(self._space.pane)

    def update(self, result: Result, selection: Selection | None) -> None:
        """List the types."""
        self._list.update(_type_profiles(result))
        if self._space is not None:
            self._space.update(result, selection)

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the types as a table."""
        types = _type_profiles(result, name_length=REPORTED_NAME_LENGTH)
        return [Section("The types", [Pane(html=group_table(types, "type"))])]
