"""A finding as DataFrames: the labelled rows, the profiles and the contingency table."""

from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from dcviz.analysis.describe.profiles import profiles as profile_groups
from dcviz.analysis.fit import Fit
from dcviz.data.geography import PLANAR
from dcviz.data.source import Source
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


def rows(source: Source, fit: Fit) -> pd.DataFrame:
    """Return the user's rows with ``cluster``, and a map's ``region`` or the paired ``type``."""
    labels = {"cluster": fit.cells}
    if fit.regions is not None:
        labels["region"] = fit.labels
    if fit.study.paired is not None:
        labels["type"] = fit.study.classes
    columns = {name: source.by_row(values, name, -1) for name, values in labels.items()}
    table = with_labels(source.original, columns)
    table.attrs[PLANAR] = fit.atlas is not None and fit.atlas.scaler.projection == PLANAR
    return table


def profiles(fit: Fit) -> pd.DataFrame:
    """Return each group's size, description and plain means, and last those of all rows."""
    study = fit.study.paired or fit.study
    encoder, words = (
        study.training.encoder,
        profile_groups(study, fit.labels, fit.n_clusters, name_length=999),
    )
    every = 0 * fit.labels
    means = np.vstack(
        [study.means(study.raw, fit.labels, fit.n_clusters), study.means(study.raw, every, 1)]
    )
    means = means[:, pd.Index(encoder.features).get_indexer(words["feature"].values)]
    columns = [
        [*map(str, range(fit.n_clusters)), "all"],
        [*words["rows"].values, len(fit.labels)],
        [*words["description"].values, ""],
        *(
            _as_dates(values) if role == "date" else values
            for values, role in zip(means.T, words["role"].values, strict=True)
        ),
    ]
    names = distinct_names([fit.group_name, "rows", "description", *words["feature"].values], [])
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


def _as_dates(days: np.ndarray) -> np.ndarray:
    """Count in seconds, since pandas would take nanoseconds, which end in the year 2262."""
    return np.round(days * 86_400).astype("datetime64[s]")


def contingency(fit: Fit) -> pd.DataFrame:
    """Return the weighted count of each class in each group."""
    target = fit.study.training.target
    assert target is not None
    counts = fit.study.table(fit.labels, fit.n_clusters)
    names = distinct_names([fit.group_name, *target.classes], [])
    return pd.DataFrame(dict(zip(names, [np.arange(fit.n_clusters), *counts.T], strict=True)))
