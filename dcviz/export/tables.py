"""A result as DataFrames: the labelled rows, the segments, profiles and contingency table."""

from functools import partial
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.analysis.describe import segments
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.evaluation.suspects import ranking
from dcviz.analysis.result import Result
from dcviz.core.types import Floats, Ints, Mask
from dcviz.data.geography import PLANAR
from dcviz.data.table import with_index
from dcviz.io.reading.outline import distinct_names
from dcviz.models.steps import finish


def free_name(table: pd.DataFrame, name: str) -> str:
    """Return a name for a new column, with a number if the table has it in any letter case."""
    taken = {str(own).casefold() for own in table}
    names = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(own for own in names if own not in taken and f"{own}_name" not in taken)


def with_labels(table: pd.DataFrame, labels: dict[str, Any]) -> pd.DataFrame:
    """Add columns to a table, under other names if theirs are taken. A telling index is kept."""
    table, columns = with_index(table), {}
    for name, values in labels.items():
        stem = name.removesuffix("_name")  # names follow the column of their numbers
        columns[free_name(table, stem) + name[len(stem) :]] = values
    return table.copy().assign(**columns)  # a copy joins the blocks of a wide table


def names_by_row(names: list[str], labels: Ints) -> Any:
    """Return the name of each row's group, with a gap where it has none."""
    return pd.array([name or None for name in names], "string").take(labels, allow_fill=True)


def rows(result: Result, only: Mask | None = None) -> pd.DataFrame:
    """Return the user's rows with ``cluster``, a map's ``region``, its name, and any ``type``."""
    source = result.inputs.columns

    def by_row(labels: Ints) -> Ints:
        return np.ravel(source.by_row(np.where(result.placed, labels, -1), "labels", -1))

    group = "region" if result.is_map else "cluster"
    columns = {"cluster": by_row(result.cells), group: by_row(result.labels)}
    columns[f"{group}_name"] = names_by_row(segments.names(result), columns[group])
    if result.is_associative:
        columns["type"] = by_row(result.rows.classes)
    table = with_labels(source.original, columns)
    if only is not None:
        table = table.iloc[source.kept[only]]
    table.attrs[PLANAR] = result.is_planar
    return table


def suspects(result: Result) -> pd.DataFrame:
    """Return the suspected misclassifications, the least probable first, as labelled `rows`.

    The position of the ``row`` in the table, and the columns of `dcviz.suspects`, come first.
    """
    found = finish(ranking(result.rows, result.model))
    chosen = np.isin(np.arange(len(result.labels)), found.index)
    own = rows(result, chosen).iloc[np.argsort(np.argsort(found.index))].reset_index(drop=True)
    found = found.set_axis(result.inputs.columns.kept[found.index]).reset_index(names="row")
    return pd.concat([found.rename(columns=partial(free_name, own)), own], axis=1)


def segment_table(result: Result) -> pd.DataFrame:
    """Return the table that leads the page, with the figure of all rows beside each group's."""
    table = segments.table(result)
    table.insert(table.columns.get_loc("lift"), "overall", table.attrs["overall"])
    return table.reset_index()


def profiles(result: Result) -> pd.DataFrame:
    """Return each group's size, words, rate for new rows and means, and last those of all rows.

    A feature with heavy tails also gets its medians, and one of many categories the favoured ones.
    """
    groups, measure = segments.portraits(result).profiles, measure_of(result)
    table, labelled = segments.table(result, measure).sort_index(), measure.estimates["labelled"]
    is_alike = table["of"].nunique() == 1
    columns: list[tuple[str, Any]] = [
        (result.group_name, [*map(str, range(result.n_clusters)), "all"]),
        ("rows", [*table["rows"], table["rows"].sum()]),
        ("description", [*segments.lines(result), ""]),
    ]
    for index, name in enumerate(groups["feature"].values):
        columns += _feature_columns(groups, index, name)
    # These are named after the features, so that a user's column keeps its own name.
    added = [
        ("name", [*table["name"], ""]),
        ("labelled", [*labelled.values, labelled.values.sum()]),
        ("of", [*table["of"], table["of"].iloc[0] if is_alike else ""]),
        ("estimate", [*table["estimate"], measure.overall if is_alike else np.nan]),
        *((name, [*table[name], np.nan]) for name in ("low", "high", "stability")),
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
            columns.append((title, as_dates(values) if role == "date" else values))
    return columns


def as_dates(days: Floats) -> np.ndarray:
    """Count in seconds, since pandas would take nanoseconds, which end in the year 2262."""
    return np.round(days * 86_400).astype("datetime64[s]")


def contingency(result: Result) -> pd.DataFrame:
    """Return the weighted count of each class in each group."""
    counts = result.table()
    names = distinct_names([result.group_name, *result.target.classes], [])
    return pd.DataFrame(dict(zip(names, [np.arange(result.n_clusters), *counts.T], strict=True)))
