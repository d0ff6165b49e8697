"""K-means in a learning metric (thesis 3.3.1): the map's update, with no neighbourhood."""

from collections.abc import Iterator

import numpy as np

from dcviz.core.kernel.memberships import nearest
from dcviz.core.kernel.sample import Sample, group_sums
from dcviz.core.metric.distances import Metric
from dcviz.core.stats.kmeans import kmeans, last, lloyd_steps
from dcviz.core.stats.marginals import cell_means
from dcviz.core.stats.scores import mutual_information
from dcviz.core.types import Floats, Ints

# The cells have settled when no more than this share of the rows changes its cell.
_SETTLED = 0.001


def parts(metric: Metric, centres: Floats, n_features: int) -> tuple[Floats, Floats | None]:
    """Split embedded centres into prototypes and, for the Hellinger distance, their mean √p."""
    one_step = metric.fisher > 0 and metric.distance == "hellinger"
    return centres[:, :n_features], centres[:, n_features + 1 :] if one_step else None


def lloyd(
    metric: Metric, sample: Sample, rows: Floats, labels: Ints, count: int, n_steps: int
) -> Floats:
    """Move each centre to the mean of its embedded `rows` and reassign them, in turn."""
    width = sample.points.shape[1]

    def assign(centres: Floats) -> Ints:
        return metric.winners(rows, *parts(metric, centres, width))

    def update(labels: Ints, centres: Floats) -> Floats:
        sums = group_sums(rows, labels, count, sample.weights)
        return cell_means(np.c_[sums, sums[:, width]], centres)

    if_empty = rows[np.arange(count) * len(rows) // count].astype(float)
    return last(lloyd_steps(assign, update, update(labels, if_empty), n_steps - 1, _SETTLED))


def search(
    metric: Metric, sample: Sample, count: int, rng: np.random.Generator, start: Floats | None
) -> Iterator[Floats]:
    """Yield embedded centres: the best of several starts on few rows, and then on more.

    Under the local distance the mean is not the point of least cost, so the steps need not
    converge, and the one that tells most of the classes is kept.
    """
    few, width = sample.subsample(max(3000, 40 * count), rng), sample.points.shape[1]
    rows = metric.embed(few.points)
    settles = metric.distance == "hellinger" or not metric.fisher

    flat = few.moved(metric.flattened(few.points))
    seeds = kmeans(flat, count, rng, n_starts=8, n_steps=6)
    starts = [nearest(centres, flat.points) for centres in seeds]
    if start is not None:
        starts = [nearest(start, few.points), *starts]
        yield lloyd(metric, few, rows, starts[0], count, n_steps=4)
    tried = []
    for labels in starts:
        for n_steps in [8] if settles else [1, 1, 2, 3]:
            centres = lloyd(metric, few, rows, labels, count, n_steps)
            squares = metric.squared(rows, *parts(metric, centres, width))
            labels = squares.argmin(axis=1)
            if settles:
                tried.append((-float(few.weights @ squares.min(axis=1)), centres))
            else:
                tried.append((mutual_information(few.tabulate(labels, count)), centres))
    _, centres = max(tried, key=lambda trial: trial[0])
    yield centres
    if settles:
        many = sample.subsample(max(30_000, 400 * count), rng)
        rows = metric.embed(many.points)
        labels = metric.winners(rows, *parts(metric, centres, width))
        yield lloyd(metric, many, rows, labels, count, n_steps=40)
