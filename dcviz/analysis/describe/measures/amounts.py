"""The mean of an amount."""

import xarray as xr

from dcviz.analysis.describe.measures.base import Measure
from dcviz.analysis.result import Result


class Mean(Measure):
    """Each group's mean."""

    of = "mean"

    def __init__(self, result: Result, means: xr.Dataset) -> None:
        super().__init__(result)
        self._means = means
        self.title = f"mean {result.target.name}"
        self.subject, self.cases = self.title, "the total"

    def _estimate(self, by_cell: bool) -> xr.Dataset:
        return self._means
