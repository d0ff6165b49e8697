"""A result as DataFrames: the labelled rows, the profiles and the contingency table."""

from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.analysis.describe.rates import group_profiles, shown_rates
from dcviz.analysis.result import Result
from dcviz.core.types import Mask
from dcviz.data.geography import PLANAR
from dcviz.data.table import with_index
from dcviz.io.reading.outline import distinct_names


def with_labels(table: pd.DataFrame, labels: dict[str, Any]) -> pd.DataFrame:
    """Add columns to a table, under other names if theirs are taken. A telling index is kept."""
    table, columns = with_index(table), {}
    taken = {name.casefold() for name in table}
    for name, values in labels.items():
        names = (name if number == 1 else f"{name}_{number}" for number in count(1))
        columns[next(own for own in names if own not in taken)] = np.ravel(values)
    return table.assign(**columns)


def rows(result: Result, only: Mask | None = None) -> pd.DataFrame:
    """Return the user's rows with ``cluster``, and a map's ``region`` or the paired ``type``."""
    source = result.inputs.columns
    labels = {"cluster": np.where(result.placed, result.cells, -1)}
    if result.is_map:
        labels["region"] = np.where(result.placed, result.labels, -1)
    if result.is_associative:
        labels["type"] = result.rows.classes
    columns = {name: source.by_row(values, name, -1) for name, values in labels.items()}
    table = with_labels(source.original, columns)
    if only is not None:
        table = table.iloc[source.kept[only]]
    table.attrs[PLANAR] = result.is_planar
    return table


def profiles(result: Result) -> pd.DataFrame:
    """Return each group's size, words, rate for new rows and means, and last those of all rows.

    A feature with heavy tails also gets its medians, and one of many categories the favoured ones.
    """
    groups, rates = group_profiles(result, name_length=999), shown_rates(result)
    of = np.full(result.n_clusters, "mean")
    if "shown" in rates:
        of = np.array(result.class_names)[rates["shown"].values]
    is_alike = len(set(of)) == 1
    overall = rates["overall"].values.flat[0] if is_alike else np.nan
    labelled = rates["labelled"].values
    columns: list[tuple[str, Any]] = [
        (result.group_name, [*map(str, range(result.n_clusters)), "all"]),
        ("rows", [*groups["rows"].values, len(result.labels)]),
        ("description", [*groups["line"].values, ""]),
    ]
    for index, name in enumerate(groups["feature"].values):
        columns += _feature_columns(groups, index, name)
    # These are named after the features, so that a user's column keeps its own name.
    added = [
        ("labelled", [*labelled, labelled.sum()]),
        ("of", [*of, of[0] if is_alike else ""]),
        ("estimate", [*rates["estimate"].values, overall]),
        *((name, [*rates[name].values, np.nan]) for name in ("low", "high")),
        ("stability", [*groups["stability"].values, np.nan]),
    ]
    names, values = zip(*columns, *added, strict=True)
    frame = pd.DataFrame(dict(zip(distinct_names(list(names), []), values, strict=True)))
    return frame.iloc[:, np.r_[:3, -len(added) : 0, 3 : len(columns)]]


def _feature_columns(groups: xr.Dataset, index: int, name: str) -> list[tuple[str, Any]]:
    role = groups["role"].values[index]
    if role == "rate":
        pairs = zip(
            *(groups[part].values[:, index] for part in ("categories", "mean")), strict=True
        )
        favoured = [f"{categories} in {share:.0%}" for categories, share in pairs]
        return [(name, [*favoured, ""])]
    columns = []
    for title, statistic in ((name, "mean"), (f"{name} (median)", "median")):
        overall = groups[f"overall_{statistic}"].values[0, index]
        if statistic == "mean" or not np.isnan(overall):
            values = np.append(groups[statistic].values[:, index], overall)
            columns.append((title, _as_dates(values) if role == "date" else values))
    return columns


def _as_dates(days: np.ndarray) -> np.ndarray:
    """Count in seconds, since pandas would take nanoseconds, which end in the year 2262."""
    return np.round(days * 86_400).astype("datetime64[s]")


def contingency(result: Result) -> pd.DataFrame:
    """Return the weighted count of each class in each group."""
    counts = result.table()
    names = distinct_names([result.group_name, *result.target.classes], [])
    return pd.DataFrame(dict(zip(names, [np.arange(result.n_clusters), *counts.T], strict=True)))
