"""Discriminative clustering of sparse rows, on the sphere or the simplex.

With thousands of words, any training table can be made pure. So the borders are held back by
weight decay, which takes the place of the smoothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dcviz.core.dc.objective import SoftPosterior
from dcviz.core.dc.strategies import KMEANS, LOGISTIC, OBJECTIVE, Step, Strategy, Task
from dcviz.core.kernel.memberships import with_offsets
from dcviz.core.kernel.optimize import descend
from dcviz.core.kernel.sample import Sample
from dcviz.core.metric.densities import SoftmaxDensity
from dcviz.core.metric.density_fits import conditional_loss
from dcviz.core.stats.geometry import GEOMETRIES, Constrained, Geometry
from dcviz.core.stats.holdout import Selector, fold_masks
from dcviz.core.stats.scores import mutual_information
from dcviz.core.stats.sparse_kmeans import cells, class_cells, lloyd, spherical_kmeans
from dcviz.core.types import Floats, Ints

# From cautious to sharp. The second serves for words: a sharper one adds a percent or two to the
# mutual information, and is so sure of itself that it costs far more of the score.
DECAYS = (0.6, 0.3, 0.15, 0.06, 0.02)
# The others are tried with so many rows for each column, or rows as full as embeddings are.
_AMPLE_ROWS, _FULL_ROWS = 10, 0.25
# More rows than these add time and no bits.
_MOST_ROWS = 60_000
# A decay is chosen by mutual information, and this much by the score, which minds overconfidence.
_SCORE_WEIGHT = 0.1
# From a logistic start the borders overfit within a few steps. Compact prototypes need more.
_STEPS, _COMPACT_STEPS = 8, 30


@dataclass(frozen=True)
class _Problem:
    """Rows with each word weighted by `emphasis`, and each row then scaled to unit length.

    Neither moves a border: the first is undone in the normals, and the second only sets how
    steeply a row's memberships change. But they give the simplex the conditioning of TF-IDF.
    *Borders* are free normals on such rows.
    """

    task: Task
    geometry: Geometry
    sample: Sample
    emphasis: Floats

    @cached_property
    def rows(self) -> Sample:
        from sklearn.preprocessing import normalize

        return self.sample.moved(normalize(self.sample.points * self.emphasis))

    def classify(self, labels: Ints, borders: Floats, decay: float, n_steps: int) -> Floats:
        """Fit borders to the given cells, by logistic regression."""
        rows = Sample.of(self.rows.points, labels, len(borders), self.rows.weights)
        total, each = rows.weights.sum(), np.eye(len(borders))
        squares = np.asarray(rows.weights @ rows.points.power(2))
        strides = np.sqrt(total / (decay + squares / (2 * len(borders))))

        def loss(position: Floats) -> tuple[float, Floats]:
            moved = position.reshape(borders.shape) * strides
            value, gradient = conditional_loss(rows, SoftmaxDensity(with_offsets(moved), each))
            gradient = (gradient[:, :-1] + decay * moved) * (strides / total)
            return (value + decay * np.vdot(moved, moved) / 2) / total, gradient.ravel()

        position = descend(loss, (borders / strides).ravel(), n_steps, self.task.solver)
        return position.reshape(borders.shape) * strides

    def optimize(self, borders: Floats, decay: float) -> Floats:
        """Follow the smoothed criterion's gradient, less the decay, unless that empties a cell."""
        criterion, count, sample = self.task.criterion, len(borders), self.sample
        posterior = SoftPosterior(self.rows, criterion, (count,))
        per_nat, compact = criterion.per_nat(self.rows), criterion.vq_weight > 0
        # Compactness asks where the prototypes are, not only the borders.
        start, scale = self.normals(borders) if compact else (borders * self.emphasis, 1.0)
        stride = self.emphasis * scale
        per_cost = criterion.vq_weight / _total_cost(self.geometry, sample) if compact else 0

        def normals_at(position: Floats) -> Constrained:
            free = start + position.reshape(borders.shape) * stride
            return self.geometry.constrain(free) if compact else (free, lambda gradient: gradient)

        def loss(position: Floats) -> tuple[float, Floats]:
            normals, pull_back = normals_at(position)
            moved = (normals - normals.mean(axis=0)) / stride
            value, gradient = posterior(with_offsets(moved))
            value = per_nat * (decay * np.vdot(moved, moved) / 2 - value)
            gradient = per_nat * (decay * moved - gradient[:, :-1]) / stride
            if compact:
                sums = per_cost * sample.sums(cells(normals, sample.points), count)
                value, gradient = value - np.vdot(sums, normals), gradient - sums
            return float(value), (pull_back(gradient) * stride).ravel()

        n_steps = _COMPACT_STEPS if compact else _STEPS
        normals, _ = normals_at(descend(loss, np.zeros(borders.size), n_steps, self.task.solver))
        moved = (normals - normals.mean(axis=0)) / stride
        return moved if compact or self._n_filled(moved) >= self._n_filled(borders) else borders

    def _n_filled(self, borders: Floats) -> int:
        return len(np.unique(cells(borders, self.rows.points)))

    def normals(self, borders: Floats) -> tuple[Floats, float]:
        """Return the geometry's normals for these borders, and their scale."""
        sums = self.sample.sums(cells(borders, self.rows.points), len(borders))
        return self.geometry.closest(borders * self.emphasis, sums)

    def prototypes(self, borders: Floats) -> Floats:
        """Return the most compact prototypes that have these borders."""
        return self.geometry.prototypes(self.normals(borders)[0])

    def held_out(self, borders: Floats, validation: Sample) -> Floats:
        """Return the held-out mutual information, plus a little of each row's gain."""
        table = self.sample.tabulate(cells(borders, self.rows.points), len(borders))
        labels = cells(borders * self.emphasis, validation.points)
        information = mutual_information(validation.tabulate(labels, len(borders)))
        return information + _SCORE_WEIGHT * self.task.criterion.gains(table, labels, validation)


def _total_cost(geometry: Geometry, sample: Sample) -> float:
    """Return E_total, the cost of the rows in a single cell."""
    whole = sample.sums(np.zeros(len(sample), int), 1)
    cost = sample.weights @ geometry.constant(sample.points)
    return max(float(cost - np.vdot(geometry.centres(whole), whole)), 1e-9)


def objective(task: Task, geometry: Geometry, sample: Sample, prototypes: Floats) -> float:
    """Return the criterion of the hard partition, up to a constant."""
    criterion, normals = task.criterion, geometry.normals(prototypes)
    labels = cells(normals, sample.points)
    closeness = np.vdot(sample.sums(labels, len(normals)), normals) / _total_cost(geometry, sample)
    informative = criterion.of_table(sample, sample.tabulate(labels, len(normals)))
    return float(informative + criterion.vq_weight * closeness)


def search(
    task: Task, geometry: Geometry, sample: Sample, decay: float | None, start: Floats | None = None
) -> Iterator[Step]:
    """Yield ever better prototypes, from the classes or from the cells of the normals `start`."""
    count, rng = task.n_clusters, task.rng
    sample = sample.take(np.diff(sample.x.indptr) > 1).subsample(_MOST_ROWS, rng)
    emphasis = np.ones(sample.points.shape[1])
    if geometry is GEOMETRIES["simplex"]:
        frequencies = np.bincount(sample.points.indices, minlength=len(emphasis))
        emphasis += np.log((1 + len(sample)) / (1 + frequencies))
    plain = task.criterion.vq_weight == 1 or count == 1 or np.count_nonzero(sample.totals) < 2
    whole = _Problem(task, geometry, sample if plain else sample.labelled(), emphasis)
    sample, rows = whole.sample, whole.rows
    if start is not None:
        labels = class_cells(rows, cells(start, sample.points), count, rng)
    elif plain:  # KL cells hardly move from a random start, so they start as spherical ones
        labels = cells(spherical_kmeans(rows, count, rng, n_starts=3), rows.points)
    else:
        labels = class_cells(rows, rows.classes, count, rng)
    if plain:
        prototypes = geometry.prototypes(lloyd(geometry, sample, labels, count))
        yield Step(prototypes, Strategy(KMEANS, DECAYS[1]))
        return

    borders: Floats = np.zeros((count, len(emphasis)))
    is_full = sample.x.nnz > _FULL_ROWS * np.prod(sample.x.shape)
    chooses = decay is None and (is_full or len(sample) > _AMPLE_ROWS * len(emphasis))
    if masks := fold_masks(sample, 4, rng) if chooses else []:
        train, validation = masks[0][0], sample.take(masks[0][1])
        part = replace(whole, sample=sample.take(train))
        selector = Selector[tuple[Floats, float]]([validation])
        for number, trial in enumerate(DECAYS, 1):
            borders = part.classify(labels[train], borders, trial, n_steps=8)
            gains = part.held_out(part.optimize(borders, trial), validation)
            if not selector.offer((borders, trial), gains):
                break
            if number == 1:
                preview = whole.prototypes(borders), Strategy(LOGISTIC, trial)
            yield Step(*preview, "choosing the weight decay", number / (len(DECAYS) + 1))
        borders, decay = selector.best
    decay = decay or DECAYS[1]
    borders = whole.classify(labels, borders, decay, n_steps=10)
    optimized = whole.optimize(borders, decay)
    name = LOGISTIC if optimized is borders else OBJECTIVE
    yield Step(whole.prototypes(optimized), Strategy(name, decay))
