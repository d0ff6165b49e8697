"""The one rate that is shown of each group, and its words. All are estimates for new rows."""

from typing import Any

import numpy as np
import xarray as xr

from dcviz.analysis.describe.profiles import profiles, shorten
from dcviz.analysis.describe.traits import Traits
from dcviz.analysis.evaluation.estimates import estimate_means
from dcviz.analysis.result import Result
from dcviz.core.types import Floats, Ints
from dcviz.data.schema import kinds
from dcviz.data.target import Target

# Other classes are named beside a group's favourite if they have this share of its excess.
_ALSO, _MOST_ALSO = 0.4, 2


def has_rates(result: Result) -> bool:
    """Tell whether rates can be shown. Those of training rows must wait for cross-validation."""
    is_labelled = bool(np.any(result.rows.classes >= 0))
    return is_labelled and not (result.trained and (result.verdict or result.expected) is None)


def is_ordered(target: Target) -> bool:
    """Tell whether classes run from low to high: bins, a scale, numbers or dates."""
    return target.ordered or target.kind != "category"


def is_two_classes(rates: xr.Dataset) -> bool:
    """Tell whether one class's rate says all."""
    return bool(np.count_nonzero(rates["overall"].values) <= 2)


def shown_classes(rates: xr.Dataset) -> Ints:
    """Return the class to speak of in each group: the rarer of two, or else its favourite."""
    overall: Floats = rates["overall"].values
    if is_two_classes(rates):
        # Of two equally common classes, such as no and yes, the last is the event.
        rarer = len(overall) - 1 - np.argmin(np.where(overall > 0, overall, np.inf)[::-1])
        return np.full(rates.sizes["cluster"], rarer)
    excess = rates["estimate"].values - overall
    return np.where(excess.max(axis=1) > 1e-6, excess.argmax(axis=1), overall.argmax())


def of_classes(rates: xr.Dataset, classes: Ints) -> xr.Dataset:
    """Keep the rates of one class in each group, and its position as ``shown``."""
    shown = xr.DataArray(classes, dims="cluster")
    return rates.isel(category=shown).assign(shown=shown)


def shown_rates(result: Result, y: Any = None) -> xr.Dataset:
    """Return the rates of the `shown_classes`, or a numeric target's means, which have no class.

    `y` has that target's own values, if the result does not have its table.
    """
    target, evidence = result.target, result.verdict or result.expected
    if target.kind == "number" and target.edges is not None and evidence is not None:
        if y is None and result.given is not None:
            y = result.given.columns.table[result.settings["target"]]
            y = y if result.sampled is None else y.iloc[result.sampled]
        if y is not None:
            values = kinds.as_numbers(y, "number")
            means = estimate_means(result.rows, result.labels, result.n_clusters, values, evidence)
            return means.assign(labelled=result.rates["labelled"])
    return of_classes(result.rates, shown_classes(result.rates))


def percent(share: float) -> str:
    """Write a share, with a decimal where it would otherwise round to none or all."""
    decimals = 1 if 0.0005 <= min(share, 1 - share) < 0.0095 else 0
    return f"{share:.{decimals}%}"


def interval(low: float, high: float) -> str:
    """Write the interval of a rate."""
    return f"{percent(low).removesuffix('%')}–{percent(high)}"


def write_lift(lift: float) -> str:
    """Write how many times the overall figure a group's is."""
    return "" if np.isnan(lift) else f"{lift:.{2 if lift < 0.095 else 1}f}×"


def class_name(result: Result, position: int) -> str:
    """Name a class, with its column if it is a bare number."""
    target, name = result.target, shorten(result.class_names[position], 24)
    is_number = target.kind != "category" and target.edges is None
    return f"{shorten(target.name, 20)} = {name}" if is_number else name


def rate_words(result: Result) -> list[str]:
    """Write each group's rate with its interval, and its labelled rows if those are not all."""
    if not has_rates(result):
        return [""] * result.n_clusters
    rates, sizes = shown_rates(result), np.bincount(result.labels, minlength=result.n_clusters)
    estimate, low, high, labelled = (
        rates[name].values for name in ("estimate", "low", "high", "labelled")
    )
    excesses = result.rates["estimate"].values - result.rates["overall"].values
    lines = []
    for k, excess in enumerate(excesses):
        if "shown" in rates:
            shown = rates["shown"].values[k]
            words = f"{percent(estimate[k])} {class_name(result, shown)}"
            words += f" ({interval(low[k], high[k])})"
            others = [c for c in np.argsort(-excess)[1:][:_MOST_ALSO] if c != shown]
            others = [c for c in others if excess[c] > _ALSO * excess[shown] > 1e-6]
            if others and result.target.edges is None:
                words += f", also {', '.join(class_name(result, c) for c in others)}"
        else:
            mean, least, most = (kinds.spell(own[k]) for own in (estimate, low, high))
            words = f"mean {mean} ({least} to {most})"
        if labelled[k] < sizes[k]:
            words += f", from {labelled[k]:,} labelled"
        lines.append(words if labelled[k] else "no labelled row")
    return lines


def group_profiles(result: Result, name_length: int = 32) -> xr.Dataset:
    """Return the `profiles` of a result's groups, `with_rates`."""
    groups = described(profiles(result.described, result.labels, result.n_clusters))
    return with_rates(groups, result)


def described(groups: xr.Dataset) -> xr.Dataset:
    """Add each group's ``description`` to `profiles`."""
    words = list(map(Traits(groups).description, range(groups.sizes["cluster"])))
    return groups.assign(description=("cluster", np.array(words, object)))


def with_rates(groups: xr.Dataset, result: Result) -> xr.Dataset:
    """Add ``rate`` in words, the ``line`` that joins it to the description, and ``stability``."""
    words, stability = rate_words(result), result.stability
    pairs = zip(words, groups["description"].values, strict=True)
    return groups.assign(
        rate=("cluster", np.array(words, object)),
        line=("cluster", np.array(["; ".join(filter(None, pair)) for pair in pairs], object)),
        stability=("cluster", np.full(len(words), np.nan) if stability is None else stability),
    )
