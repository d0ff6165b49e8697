"""The one figure that is told of each group, and its words: a `Measure` for each outcome."""

from collections.abc import Callable

from dcviz.analysis.describe.measures.base import Column, Measure
from dcviz.analysis.describe.measures.classes import ClassRate
from dcviz.analysis.describe.measures.quantities import CountRate, Mean, Risk
from dcviz.analysis.result import Result

__all__ = ["ClassRate", "Column", "Mean", "Measure", "measure_of"]

_BY_OUTCOME: dict[str, Callable[[Result], Measure]] = {
    "classes": ClassRate,
    "amounts": Mean,
    "counts": CountRate,
    "survival": Risk,
}


def measure_of(result: Result) -> Measure:
    """Return the measure that suits a result's outcome, and its setting ``positive``."""
    return _BY_OUTCOME[result.target.outcome](result)
