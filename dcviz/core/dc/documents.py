"""The search for a discriminative clustering of sparse rows, on the sphere or the simplex.

With thousands of words, any training table can be made pure. So the borders are held back by
weight decay, whose strength is chosen on rows set aside.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from dcviz.core.dc.objective import SoftPosterior
from dcviz.core.dc.recipes import Recipe, Task
from dcviz.core.dc.search import Snapshot
from dcviz.core.kernel.memberships import with_offsets
from dcviz.core.kernel.optimize import descend
from dcviz.core.kernel.sample import Sample
from dcviz.core.metric.densities import SoftmaxDensity
from dcviz.core.metric.density_fits import conditional_loss
from dcviz.core.stats.geometry import GEOMETRIES, Chart, Geometry
from dcviz.core.stats.scores import contingency, gains, mean_and_error, mutual_information
from dcviz.core.stats.splits import assign_folds
from dcviz.core.types import Floats, Ints

DECAYS = (0.6, 0.3, 0.15, 0.06, 0.02)
_MOST_ROWS = 60_000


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


def lloyd(geometry: Geometry, sample: Sample, labels: Ints, count: int, n_steps: int) -> Floats:
    """Run K-means in a geometry from the given cells, and return the normals."""
    for _ in range(n_steps):
        normals = geometry.centres(sample.sums(labels, count))
        if len(np.unique(labels)) < count:
            normals = filled(geometry, normals, sample.points, sample.weights)
        before, labels = labels, cells(normals, sample.points)
        if np.mean(before != labels) < 0.002:
            break
    return normals


def kmeans(
    geometry: Geometry, sample: Sample, count: int, rng: np.random.Generator, n_starts: int = 3
) -> Floats:
    """Return the best of a few runs of K-means, each from random cells."""
    rivals = [
        lloyd(geometry, sample, rng.integers(count, size=len(sample)), count, 25)
        for _ in range(n_starts)
    ]
    return max(rivals, key=lambda own: sample.weights @ (sample.points @ own.T).max(axis=1))


def class_cells(sample: Sample, count: int, rng: np.random.Generator) -> Ints:
    """Deal labelled unit rows into cells, by joining alike classes or splitting large ones."""
    sphere, (present, classes) = (
        GEOMETRIES["sphere"],
        np.unique(sample.classes, return_inverse=True),
    )
    weights = sample.class_weights[present]
    if count == len(present):
        return classes
    if count < len(present):
        from scipy.cluster.hierarchy import cut_tree, linkage

        means = sample.sums(classes, len(present)) / weights[:, None]
        means = normalize(means - weights @ means / weights.sum())
        # Each class stands as many times as its size asks, so that Ward's method evens the groups.
        copies = np.repeat(
            np.arange(len(present)), np.ceil(weights / weights.sum() * 3 * len(present)).astype(int)
        )
        places = np.linalg.qr(means.T)[1].T
        groups = cut_tree(linkage(places[copies], "ward"), count)[:, 0]
        return np.asarray(groups[np.searchsorted(copies, classes)])
    parts = np.ones(len(present), int)
    for _ in range(count - len(present)):
        parts[np.argmax(weights / parts)] += 1
    labels = (np.cumsum(parts) - parts)[classes]
    for index in np.flatnonzero(parts > 1):
        rows = sample.take(classes == index)
        labels[classes == index] += cells(kmeans(sphere, rows, parts[index], rng, 1), rows.points)
    return labels


@dataclass(frozen=True)
class _Problem:
    """Labelled rows, with each word weighted by `emphasis` and each row then scaled to unit length.

    Neither moves a border: the first is undone in the normals, and the second only sets how
    steeply a row's memberships change. But they give the simplex the conditioning of TF-IDF.
    """

    task: Task
    geometry: Geometry
    sample: Sample
    emphasis: Floats

    @cached_property
    def rows(self) -> Sample:
        return self.sample.moved(normalize(self.sample.points * self.emphasis))

    def classify(self, labels: Ints, free: Floats, decay: float, n_steps: int) -> Floats:
        """Fit borders to the given cells, by logistic regression."""
        rows = Sample.of(self.rows.points, labels, len(free), self.rows.weights)
        total, each = rows.weights.sum(), np.eye(len(free))
        squares = np.asarray(rows.weights @ rows.points.power(2))
        strides = np.sqrt(total / (decay + squares / (2 * len(free))))

        def loss(position: Floats) -> tuple[float, Floats]:
            own = position.reshape(free.shape) * strides
            value, gradient = conditional_loss(rows, SoftmaxDensity(with_offsets(own), each))
            gradient = (gradient[:, :-1] + decay * own) * (strides / total)
            return (value + decay * np.vdot(own, own) / 2) / total, gradient.ravel()

        return (
            descend(loss, (free / strides).ravel(), n_steps, self.task.solver).reshape(free.shape)
            * strides
        )

    def climb(self, free: Floats, decay: float) -> Floats:
        """Follow the smoothed criterion's gradient, less the decay, unless that empties a cell."""
        criterion, weight = self.task.criterion, self.task.criterion.vq_weight
        posterior, per_nat = (
            SoftPosterior(self.rows, criterion, (len(free),)),
            criterion.per_nat(self.rows),
        )
        start: Floats = free * self.emphasis
        steepness = 1.0
        chart: Chart = lambda own: (own, lambda by: by)  # noqa: E731
        if weight > 0:  # compactness asks where the prototypes are, not only the borders
            (start, scale), chart = self.normals(free), self.geometry.chart
            steepness, points = 1 / scale, self.sample.points
            whole = self.sample.sums(np.zeros(len(self.sample), int), 1)
            spread = self.sample.weights @ self.geometry.constant(points) - np.vdot(
                self.geometry.centres(whole), whole
            )

        def loss(position: Floats) -> tuple[float, Floats]:
            normals, pull_back = chart(
                start + position.reshape(free.shape) * self.emphasis / steepness
            )
            own = (normals - normals.mean(axis=0)) * (steepness / self.emphasis)
            value, by_planes = posterior(with_offsets(own))
            value = per_nat * (decay * np.vdot(own, own) / 2 - value)
            by_normals = per_nat * (decay * own - by_planes[:, :-1]) * (steepness / self.emphasis)
            if weight > 0:
                sums = (
                    weight
                    / max(float(spread), 1e-9)
                    * self.sample.sums(cells(normals, points), len(free))
                )
                value, by_normals = value - np.vdot(sums, normals), by_normals - sums
            return float(value), (pull_back(by_normals) * self.emphasis / steepness).ravel()

        position = descend(loss, np.zeros(free.size), 8 if weight == 0 else 30, self.task.solver)
        normals = chart(start + position.reshape(free.shape) * self.emphasis / steepness)[0]
        climbed = (normals - normals.mean(axis=0)) * (steepness / self.emphasis)
        before, after = (len(np.unique(cells(own, self.rows.points))) for own in (free, climbed))
        return climbed if after >= before or weight > 0 else free

    def normals(self, free: Floats) -> tuple[Floats, float]:
        """Return the geometry's normals for these borders, and their scale."""
        sums = self.sample.sums(cells(free, self.rows.points), len(free))
        return self.geometry.closest(free * self.emphasis, sums)

    def merit(self, free: Floats, test: Sample) -> float:
        """Weigh held-out mutual information with the score, which also minds overconfidence."""
        shape = len(free), test.n_classes
        table = contingency(
            cells(free, self.rows.points), self.sample.classes, shape, self.sample.weights
        )
        labels = cells(free * self.emphasis, test.points)
        score = np.nan_to_num(mean_and_error(gains(table, labels, test.classes), test.weights)[0])
        return float(
            mutual_information(contingency(labels, test.classes, shape, test.weights)) + 0.1 * score
        )


def search(
    task: Task, geometry: Geometry, sample: Sample, decay: float | None = None
) -> Iterator[Snapshot]:
    """Yield ever better prototypes. The recipe's smoothing is the weight decay, chosen if None."""
    count, rng = task.n_clusters, task.rng
    sample = sample.take(np.diff(sample.x.indptr) > 1).thinned(_MOST_ROWS, rng)
    emphasis = np.ones(sample.points.shape[1])
    if geometry is GEOMETRIES["simplex"]:
        emphasis += np.log(
            (1 + len(sample)) / (1 + np.bincount(sample.points.indices, minlength=len(emphasis)))
        )
    if task.criterion.vq_weight == 1 or count == 1 or np.count_nonzero(sample.class_weights) < 2:
        # KL cells hardly move from a random start, so they start as spherical ones.
        rows = _Problem(task, geometry, sample, emphasis).rows
        labels = cells(kmeans(GEOMETRIES["sphere"], rows, count, rng), rows.points)
        normals = lloyd(geometry, sample, labels, count, 25)
        yield Snapshot(geometry.prototypes(normals), Recipe(smoothing=DECAYS[1]), "done", 1)
        return
    sample = sample.take(sample.classes < sample.n_classes)
    whole = _Problem(task, geometry, sample, emphasis)
    labels = class_cells(whole.rows, count, rng)
    free: Floats = np.zeros((count, len(emphasis)))

    def snapshot(free: Floats, decay: float, stage: str, progress: float) -> Snapshot:
        prototypes = geometry.prototypes(whole.normals(free)[0])
        return Snapshot(prototypes, Recipe(smoothing=decay), stage, progress)

    aside = assign_folds(sample.classes, 4, rng, sample.groups) == 1
    if decay is None and 0 < aside.sum() < len(aside):
        part, test, best = replace(whole, sample=sample.take(~aside)), sample.take(aside), -np.inf
        for rung, trial in enumerate(DECAYS):
            fitted = part.classify(labels[~aside], free, trial, 8)
            if (merit := part.merit(part.climb(fitted, trial), test)) < best:
                break
            best, free, decay = merit, fitted, trial
            if rung == 0:
                first = snapshot(free, trial, "choosing the weight decay", 0)
            yield replace(first, progress=0.15 * (1 + rung))
    decay = decay or DECAYS[1]
    yield snapshot(whole.climb(whole.classify(labels, free, decay, 10), decay), decay, "done", 1)
