"""The one figure that is told of each group, and its words: a file for each kind of outcome."""

from typing import Any

from dcviz.analysis.describe.measures.amounts import Mean
from dcviz.analysis.describe.measures.base import Column, Measure
from dcviz.analysis.describe.measures.classes import ClassRate
from dcviz.analysis.describe.rates import shown_rates
from dcviz.analysis.result import Result

__all__ = ["ClassRate", "Column", "Measure", "measure_of"]


def measure_of(result: Result, y: Any = None) -> Measure:
    """Return the measure that suits a result's outcome."""
    if result.target.edges is not None and "shown" not in (means := shown_rates(result, y)):
        return Mean(result, means)
    return ClassRate(result)
