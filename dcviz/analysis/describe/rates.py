"""When rates can be shown, and how they are written."""

import numpy as np
import xarray as xr

from dcviz.analysis.result import Result
from dcviz.core.types import Ints
from dcviz.data.target import Target


def has_rates(result: Result) -> bool:
    """Tell whether rates can be shown. Those of training rows must wait for cross-validation."""
    is_labelled = bool(np.any(result.rows.classes >= 0))
    return is_labelled and not (result.trained and (result.verdict or result.expected) is None)


def is_ordered(target: Target) -> bool:
    """Tell whether classes run from low to high: bins, a scale, numbers or dates."""
    return target.ordered or target.kind != "category"


def of_classes(rates: xr.Dataset, classes: Ints) -> xr.Dataset:
    """Keep the rates of one class in each group, and its position as ``shown``."""
    shown = xr.DataArray(classes, dims="cluster")
    return rates.isel(category=shown).assign(shown=shown)


def percent(share: float) -> str:
    """Write a share, with a decimal where it would otherwise round to none or all."""
    decimals = 1 if 0.0005 <= min(share, 1 - share) < 0.0095 else 0
    return f"{share:.{decimals}%}"


def interval(low: float, high: float) -> str:
    """Write the interval of a rate."""
    return f"{percent(low).removesuffix('%')}–{percent(high)}"


def write_lift(lift: float) -> str:
    """Write how many times the overall figure a group's is."""
    if 0 < lift < 0.01:
        return "<0.01×"
    return "" if np.isnan(lift) else f"{lift:.{2 if lift < 0.095 else 1}f}×"
