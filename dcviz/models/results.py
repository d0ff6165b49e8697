"""From prototypes to a `result_`: no cluster empty, and numbers that follow the classes."""

from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np
import xarray as xr

from dcviz.core.kernel.steps import SearchStep
from dcviz.core.stats import sparse_kmeans
from dcviz.core.stats.geometry import GEOMETRIES
from dcviz.core.stats.numbering import filled, order_by_class, order_like
from dcviz.core.stats.scores import class_probabilities, contingency
from dcviz.core.types import Floats, Ints
from dcviz.models.steps import Step, lazily
from dcviz.models.training import Training


def described(
    search: Iterator[SearchStep[Any, Any]], describe: Callable[[Any], xr.Dataset]
) -> Generator[Step, None, None]:
    """Turn a search's steps into an estimator's. Each solution is described once, when needed."""
    solution = None
    for step in search:
        if changed := step.solution is not solution:
            solution, build = step.solution, lazily(describe, step)
        yield Step(step.stage, step.progress, build, changed)


def numbering(training: Training, labels: Ints, count: int, like: Ints | None) -> Ints:
    """Return the order of the clusters: as the probe rows' labels `like`, or else by class."""
    if like is not None:
        return order_like(labels[training.probe], count, like)
    if training.target is None:
        return np.argsort(-np.bincount(labels, training.weights, count), kind="stable")
    shape = count, training.n_classes
    return order_by_class(contingency(labels, training.targets, shape, training.weights))


def of_voronoi(training: Training, prototypes: Floats, like: Ints | None) -> xr.Dataset:
    """Describe the Voronoi cells of prototypes in the scaled space."""
    prototypes, labels = filled(prototypes, training.points, training.weights)
    order = numbering(training, labels, len(prototypes), like)
    # Rows exactly on a border go to the lower number, so they are assigned anew.
    return training.result(*filled(prototypes[order], training.points, training.weights))


def of_documents(training: Training, prototypes: Floats, like: Ints | None) -> xr.Dataset:
    """Describe cells on the sphere or the simplex."""
    geometry, x = GEOMETRIES[training.encoder.scaler.geometry], training.points
    normals = sparse_kmeans.filled(geometry, geometry.normals(prototypes), x, training.weights)
    order = numbering(training, sparse_kmeans.cells(normals, x), len(normals), like)
    prototypes = geometry.prototypes(normals[order])
    return with_empty_rows(
        training, prototypes, sparse_kmeans.cells(geometry.normals(prototypes), x)
    )


def with_empty_rows(training: Training, prototypes: Floats, labels: Ints) -> xr.Dataset:
    """Put documents without a known word in the cluster that claims least about their class."""
    empty = np.diff(training.points.indptr) == 0
    shape = len(prototypes), training.n_classes
    table = contingency(labels, training.targets, shape, training.weights * ~empty)
    vaguest = (
        int(np.argmax(np.log(class_probabilities(table) + 1e-300) @ table.sum(axis=0)))
        if table.any()
        else 0
    )
    return training.result(prototypes, np.where(empty, vaguest, labels)).assign_attrs(
        empty_cluster=vaguest
    )
