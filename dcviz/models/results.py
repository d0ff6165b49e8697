"""From a partition to a `result_`, with cluster numbers that follow the target."""

from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np
import xarray as xr

from dcviz.core.kernel.steps import SearchStep
from dcviz.core.outcomes.quantity import ratio
from dcviz.core.stats.numbering import order_by_class, order_like
from dcviz.core.types import Ints
from dcviz.models.out_of_core.sums import QUANTITY_SUMS, quantity_sums
from dcviz.models.partitions import Partition
from dcviz.models.preparation import join
from dcviz.models.rows import EncodedRows
from dcviz.models.steps import Step, lazily


def described(
    search: Iterator[SearchStep[Any, Any]], describe: Callable[[Any], xr.Dataset]
) -> Generator[Step, None, None]:
    """Turn a search's steps into an estimator's. Each solution is described once, when needed."""
    solution = None
    for step in search:
        if changed := step.solution is not solution:
            solution, build = step.solution, lazily(describe, step)
        yield Step(step.stage, step.progress, build, changed)


def numbering(rows: EncodedRows, labels: Ints, count: int, like: Ints | None) -> Ints:
    """Return the order of the clusters: as the probe rows' labels `like`, or else by class."""
    if like is not None:
        return order_like(labels[rows.probe], count, like)
    if rows.target is None:
        return np.argsort(-np.bincount(labels, rows.weights, count), kind="stable")
    if rows.response is not None:
        totals, exposures = rows.response.model.regressands(rows.sums(labels, count))
        return np.argsort(ratio(totals[:, 0], exposures), kind="stable")
    return order_by_class(rows.table(labels, count))


def describe(rows: EncodedRows, partition: Partition, like: Ints | None = None) -> xr.Dataset:
    """Settle a partition on its training rows, number its clusters, and describe it."""
    training = partition.inputs(rows.raw, rows.points), rows.targets, rows.weights
    partition, labels = partition.fitted_to(*training)
    partition = partition.renumbered(numbering(rows, labels, len(partition), like))
    # Rows exactly on a border go to the lower number, so they are assigned anew.
    return describe_as_is(rows, *partition.fitted_to(*training))


def describe_as_is(
    rows: EncodedRows, partition: Partition, labels: Ints | None = None
) -> xr.Dataset:
    """Describe a partition of some rows, with all that is needed to encode new ones."""
    labels = partition.label(rows) if labels is None else labels
    count, dim, scaler = len(partition), partition.dim, rows.encoder.scaler
    if scaler.projection:  # a mean of longitudes would be wrong across the date line
        centroids = scaler.inverse(rows.means(rows.points, labels, count))
    else:
        centroids = rows.means(rows.raw, labels, count)
    variables: dict[Any, Any] = {
        "centroids": ((dim, "feature"), centroids),
        "sizes": (dim, np.bincount(labels, rows.weights, count)),
        "labels": ("row", labels if rows.blank is None else np.where(rows.blank, -1, labels)),
    }
    if rows.target is not None:
        variables["contingency"] = (dim, "category"), rows.table(labels, count)
    if rows.out_of_fold is not None:
        # A row's own class is part of its category's rate, so the table above is too pure.
        labels = partition.label(rows.cross_fitted)
        variables["contingency_out_of_fold"] = (dim, "category"), rows.table(labels, count)
    if rows.response is not None:
        sums = quantity_sums(rows.response, rows.values, labels, count, rows.weights)
        variables |= {name: ((dim, QUANTITY_SUMS[name]), own) for name, own in sums.items()}
    return join(partition.to_dataset(), xr.Dataset(variables), rows.state)
