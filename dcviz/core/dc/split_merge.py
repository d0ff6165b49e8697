"""Changing the number of cells: splitting one, merging one into its neighbours, refilling."""

import numpy as np

from dcviz.core.dc.objective import Criterion
from dcviz.core.kernel.memberships import nearest, voronoi_planes
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.scores import contingency
from dcviz.core.stats.whitening import Whitener
from dcviz.core.types import Floats, Ints

# A split tries cuts around this many rows.
_TRIALS = 4
# Every row has this much appeal, in nats of surprise, so that large pure cells are tried too.
_BASE_APPEAL = 0.2
# A cell with less than this share of an even cell's weight is as good as empty.
_SLIVER = 0.02
# More than any difference in the criterion, so that a cut that empties no cell always wins.
_PER_FILLED_CELL = 1e3
# A twin lies this share of the way to the nearest other prototype.
_TWIN_DISTANCE = 0.1


def _closeness(prototypes: Floats, points: Floats, origin: Floats) -> Floats:
    """Return (|x - origin|² - |x - m|²) / 2 for each row and prototype."""
    normals = prototypes - origin
    return points @ normals.T - np.sum(normals * (origin + normals / 2), axis=1)


def merge(sample: Sample, criterion: Criterion, prototypes: Floats, n_clusters: int) -> Floats:
    """Dissolve the cells that are missed least into their neighbours, until `n_clusters` remain."""
    if len(prototypes) <= n_clusters:
        return prototypes
    closeness = sample.x @ voronoi_planes(prototypes).T
    rows = np.arange(len(sample))
    per_nat, per_square = criterion.per_nat(sample), _per_square(sample, criterion)
    while (count := len(prototypes)) > n_clusters:
        first = closeness.argmax(axis=1)
        best = closeness[rows, first]
        closeness[rows, first] = -np.inf
        second = closeness.argmax(axis=1)
        closeness[rows, first] = best

        pairs, pair = np.unique(first * count + second, return_inverse=True)
        source, heir = np.divmod(pairs, count)
        table = sample.tabulate(first, count)[:, None]
        moved = sample.tabulate(pair, len(pairs))[:, None]
        before = criterion.log_posterior(table)
        change = np.bincount(
            source, criterion.log_posterior(table[heir] + moved) - before[heir], count
        )
        farther = np.bincount(first, sample.weights * (best - closeness[rows, second]), count)
        dropped = np.argmax(per_nat * (change - before) - 2 * per_square * farther)
        prototypes = np.delete(prototypes, dropped, axis=0)
        closeness = np.delete(closeness, dropped, axis=1)
    return prototypes


def _per_square(sample: Sample, criterion: Criterion) -> float:
    return criterion.vq_weight / max(sample.mean_square * float(sample.weights.sum()), 1e-30)


def split(
    sample: Sample,
    criterion: Criterion,
    whitener: Whitener,
    prototypes: Floats,
    n_clusters: int,
    rng: np.random.Generator,
) -> Floats:
    """Add prototypes, each the best of a few ways to cut a cell, until there are `n_clusters`."""
    if len(prototypes) >= n_clusters:
        return prototypes
    points, origin = sample.points.astype(np.float64), prototypes.mean(axis=0)
    closeness = _closeness(prototypes, points, origin)
    labels, best = closeness.argmax(axis=1), closeness.max(axis=1)
    per_nat, per_square = criterion.per_nat(sample), _per_square(sample, criterion)
    sliver = _SLIVER * sample.weights.sum() / n_clusters
    while (count := len(prototypes)) < n_clusters:
        # Large cells and rows whose class is a surprise in their cell are tried most often.
        table = contingency(labels, sample.classes, (count, sample.n_classes + 1), sample.weights)
        sizes = table.sum(axis=1)
        surprise = np.log(sizes[labels] / table[labels, sample.classes])
        appeal = sample.weights * (_BASE_APPEAL + (1 - criterion.vq_weight) * surprise)
        rows = rng.choice(len(sample), _TRIALS, p=appeal / appeal.sum())
        trials = np.concatenate(
            [_cuts(sample, points, whitener, labels, prototypes, row) for row in rows]
        )

        margins = _closeness(trials, points, origin).T - best
        merits = np.empty(len(trials))
        for trial, margin in enumerate(margins):
            after = np.where(margin > 0, count, labels)
            posterior = criterion.log_posterior(sample.tabulate(after, count + 1))
            nearer = 2 * sample.weights @ np.maximum(margin, 0)
            sizes = np.bincount(after, sample.weights)
            filled = np.count_nonzero(sizes) + np.count_nonzero(sizes > sliver)
            merits[trial] = per_nat * posterior + per_square * nearer + _PER_FILLED_CELL * filled
        chosen = np.argmax(merits)
        labels = np.where(margins[chosen] > 0, count, labels)
        best = best + np.maximum(margins[chosen], 0)
        prototypes = np.vstack([prototypes, trials[chosen]])
    return prototypes


def _cuts(
    sample: Sample, points: Floats, whitener: Whitener, labels: Ints, prototypes: Floats, row: int
) -> Floats:
    """Propose prototypes that would take `row` and its like from the rest of its cell."""
    cell = np.flatnonzero(labels == labels[row])
    members, weights = points[cell], sample.weights[cell]
    alike = sample.classes[cell] == sample.classes[row]
    centre = weights @ members / weights.sum()
    target = points[row] if alike.all() else weights[alike] @ members[alike] / weights[alike].sum()
    normal = whitener.to_normals(whitener.whiten(target - centre))
    through = centre if alike.all() else (centre + target) / 2
    parent = prototypes[labels[row]]
    reach = through - parent

    # The mirror image of the prototype cuts exactly there, but may eat into other cells.
    mirror = parent + 2 * normal * (normal @ reach) / max(normal @ normal, 1e-100)
    # A twin beside the prototype leaves other cells alone, but its border runs through both.
    sideways = normal - reach * (normal @ reach) / max(reach @ reach, 1e-100)
    gaps = np.linalg.norm(prototypes - parent, axis=1)
    gap = gaps[gaps > 0].min() if gaps.any() else 1.0
    twin = parent + _TWIN_DISTANCE * gap * sideways / max(np.linalg.norm(sideways), 1e-100)
    return np.array([mirror, twin, points[row]])


def revive(
    sample: Sample,
    criterion: Criterion,
    whitener: Whitener,
    prototypes: Floats,
    rng: np.random.Generator,
) -> Floats:
    """Replace the prototypes of empty cells by splitting others. The rest keep their places."""
    labels = nearest(prototypes, sample.points)
    alive = np.bincount(labels, minlength=len(prototypes)) > 0
    if alive.all():
        return prototypes
    revived = prototypes.copy()
    grown = split(sample, criterion, whitener, prototypes[alive], len(prototypes), rng)
    revived[~alive] = grown[alive.sum() :]
    return revived
