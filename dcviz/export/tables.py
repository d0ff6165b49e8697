"""A result as DataFrames: the labelled rows, the profiles and the contingency table."""

from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from dcviz.analysis.describe.profiles import profiles as profile_groups
from dcviz.analysis.result import Result
from dcviz.data.columns import Columns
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


def rows(source: Columns, result: Result) -> pd.DataFrame:
    """Return the user's rows with ``cluster``, and a map's ``region`` or the paired ``type``."""
    labels = {"cluster": result.cells}
    if result.is_map:
        labels["region"] = result.labels
    if result.is_associative:
        labels["type"] = result.rows.classes
    columns = {name: source.by_row(values, name, -1) for name, values in labels.items()}
    table = with_labels(source.original, columns)
    table.attrs[PLANAR] = result.is_planar
    return table


def profiles(result: Result) -> pd.DataFrame:
    """Return each group's size, description and plain means, and last those of all rows."""
    encoded = result.described
    labels, count = result.labels, result.n_clusters
    words = profile_groups(encoded, labels, count, name_length=999)
    overall = encoded.means(encoded.raw, np.zeros_like(labels), 1)
    means = np.vstack([encoded.means(encoded.raw, labels, count), overall])
    means = means[:, pd.Index(result.described_features).get_indexer(words["feature"].values)]
    columns = [
        [*map(str, range(result.n_clusters)), "all"],
        [*words["rows"].values, len(result.labels)],
        [*words["description"].values, ""],
        *(
            _as_dates(values) if role == "date" else values
            for values, role in zip(means.T, words["role"].values, strict=True)
        ),
    ]
    names = distinct_names([result.group_name, "rows", "description", *words["feature"].values], [])
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


def _as_dates(days: np.ndarray) -> np.ndarray:
    """Count in seconds, since pandas would take nanoseconds, which end in the year 2262."""
    return np.round(days * 86_400).astype("datetime64[s]")


def contingency(result: Result) -> pd.DataFrame:
    """Return the weighted count of each class in each group."""
    counts = result.table()
    names = distinct_names([result.group_name, *result.target.classes], [])
    return pd.DataFrame(dict(zip(names, [np.arange(result.n_clusters), *counts.T], strict=True)))
