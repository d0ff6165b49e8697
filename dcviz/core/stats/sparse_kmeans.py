"""K-means of sparse rows, on the sphere or the simplex."""

from functools import partial
from typing import Any

import numpy as np

from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.geometry import GEOMETRIES, Geometry
from dcviz.core.stats.kmeans import last, lloyd_steps
from dcviz.core.types import Floats, Ints

# The steps end after this many, or when no more than this share of the rows changes its cell.
_MOST_STEPS = 24
_SETTLED = 0.002
# Before Ward's method a class of average size is copied this many times, and others in
# proportion, so that the groups come out even.
_COPIES = 3


def cells(normals: Floats, x: Any) -> Ints:
    """Return the cell of each row. `x` has no column of ones."""
    return np.asarray((x @ normals.T).argmax(axis=1))


def filled(geometry: Geometry, normals: Floats, x: Any, weights: Floats) -> Floats:
    """Move the normal of each empty cell onto a row that fits badly, as far as there are any."""
    normals, counted = normals.copy(), weights * (np.diff(x.indptr) > 0)
    for _ in range(len(normals)):
        fits = x @ normals.T
        empty = np.flatnonzero(np.bincount(fits.argmax(axis=1), counted, len(normals)) == 0)
        if len(empty) == 0:
            break
        worst = np.argmax(np.where(counted > 0, geometry.constant(x) - fits.max(axis=1), -np.inf))
        normals[empty[0]] = geometry.centres(x[[worst]].toarray())[0]
    return normals


def lloyd(geometry: Geometry, sample: Sample, labels: Ints, count: int) -> Floats:
    """Run K-means in a geometry from the given cells, and return the normals."""

    def update(labels: Ints, _normals: Floats | None = None) -> Floats:
        normals = geometry.centres(sample.sums(labels, count))
        if len(np.unique(labels)) < count:
            return filled(geometry, normals, sample.points, sample.weights)
        return normals

    assign = partial(cells, x=sample.points)
    return last(lloyd_steps(assign, update, update(labels), _MOST_STEPS, _SETTLED))


def spherical_kmeans(
    sample: Sample, count: int, rng: np.random.Generator, n_starts: int = 1
) -> Floats:
    """Return the best of a few runs on unit rows, each from random cells."""
    runs = [
        lloyd(GEOMETRIES["sphere"], sample, rng.integers(count, size=len(sample)), count)
        for _ in range(n_starts)
    ]
    return max(runs, key=lambda normals: sample.weights @ (sample.points @ normals.T).max(axis=1))


def class_cells(sample: Sample, classes: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Deal unit rows into `count` cells, by joining alike `classes` or splitting large ones."""
    classes = np.unique(classes, return_inverse=True)[1]
    weights = np.bincount(classes, sample.weights)
    if count < len(weights):
        from scipy.cluster.hierarchy import cut_tree, linkage
        from sklearn.preprocessing import normalize

        means = sample.sums(classes, len(weights)) / weights[:, None]
        means = normalize(means - weights @ means / weights.sum())
        n_copies = np.ceil(_COPIES * weights / weights.mean()).astype(int)
        copies = np.repeat(np.arange(len(weights)), n_copies)
        places = np.linalg.qr(means.T)[1].T
        groups = cut_tree(linkage(places[copies], "ward"), count)[:, 0]
        return np.asarray(groups[np.searchsorted(copies, classes)])
    parts = np.ones(len(weights), int)
    for _ in range(count - len(weights)):
        parts[np.argmax(weights / parts)] += 1
    labels = (np.cumsum(parts) - parts)[classes]
    for index in np.flatnonzero(parts > 1):
        rows = sample.take(classes == index)
        labels[classes == index] += cells(spherical_kmeans(rows, parts[index], rng), rows.points)
    return labels
