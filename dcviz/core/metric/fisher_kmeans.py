"""K-means in a learning metric (thesis 3.3.1): the map's update, with no neighbourhood."""

from collections.abc import Iterator

import numpy as np

from dcviz.core.kernel.memberships import nearest
from dcviz.core.kernel.sample import Sample, group_sums
from dcviz.core.metric.distances import Metric
from dcviz.core.stats.kmeans import kmeans
from dcviz.core.stats.marginals import cell_means
from dcviz.core.stats.scores import contingency, mutual_information
from dcviz.core.types import Floats, Ints


def parts(metric: Metric, centres: Floats, n_features: int) -> tuple[Floats, Floats | None]:
    """Split embedded centres into prototypes and, for the Hellinger distance, their mean √p."""
    one_step = metric.fisher > 0 and metric.distance == "hellinger"
    return centres[:, :n_features], centres[:, n_features + 1 :] if one_step else None


def lloyd(
    metric: Metric, sample: Sample, rows: Floats, labels: Ints, count: int, n_steps: int
) -> tuple[Floats, Ints]:
    """Move each centre to the mean of its embedded `rows` and reassign them, in turn."""
    width, centres = (
        sample.points.shape[1],
        rows[np.arange(count) * len(rows) // count].astype(float),
    )
    for _ in range(n_steps):
        sums = group_sums(rows, labels, count, sample.weights)
        centres = cell_means(np.c_[sums, sums[:, width]], centres)
        before, labels = labels, metric.winners(rows, *parts(metric, centres, width))
        if np.mean(before != labels) < 0.001:
            break
    return centres, labels


def search(
    metric: Metric, sample: Sample, count: int, rng: np.random.Generator, start: Floats | None
) -> Iterator[Floats]:
    """Yield embedded centres: the best of several starts on few rows, and then on more.

    Under the local distance the mean is not the point of least cost, so the steps need not
    converge, and the one that tells most of the classes is kept.
    """
    few, width = sample.thinned(max(3000, 40 * count), rng), sample.points.shape[1]
    rows = metric.embed(few.points)

    def merit(outcome: tuple[Floats, Ints]) -> float:
        centres, labels = outcome
        if metric.fisher and metric.distance != "hellinger":
            table = contingency(labels, few.classes, (count, few.n_classes + 1), few.weights)
            return mutual_information(table[:, :-1])
        return -float(
            few.weights @ metric.squared(rows, *parts(metric, centres, width)).min(axis=1)
        )

    flat = few.moved(metric.flattened(few.points))
    starts = [nearest(own, flat.points) for own in kmeans(flat, 8, count, rng, 6)]
    if start is not None:
        starts = [nearest(start, few.points), *starts]
        yield lloyd(metric, few, rows, starts[0], count, 4)[0]
    settles = metric.distance == "hellinger" or not metric.fisher
    outcomes = []
    for labels in starts:
        for n_steps in [8] if settles else [1, 1, 2, 3]:
            outcomes.append(lloyd(metric, few, rows, labels, count, n_steps))
            labels = outcomes[-1][1]
    centres = max(outcomes, key=merit)[0]
    yield centres
    if not settles:
        return
    many = sample.thinned(max(30_000, 400 * count), rng)
    rows = metric.embed(many.points)
    labels = metric.winners(rows, *parts(metric, centres, width))
    yield lloyd(metric, many, rows, labels, count, 40)[0]
