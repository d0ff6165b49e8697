"""Cells of like predictions: K-means on the square roots of a logistic regression's probabilities.

The most informative cells group rows of like p(class | row), and between square roots the squared
distance is near to the information that grouping loses. Of two classes the cells are bands of one
score. The borders follow the predictions and not the labels, so a few rows hardly move them.
"""

import numpy as np
from scipy.special import entr

from dcviz.core.dc.planes import Standardized
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats import logistic
from dcviz.core.stats.kmeans import best_kmeans
from dcviz.core.types import Floats, Ints

# The widths of the priors have settled, as far as held-out rows can tell, after so many updates.
PRIOR_UPDATES = 3
# A border between bands is one of so many places, or of two for each band.
_PLACES = 256


class Regression:
    """The logistic regression of a sample's classes on its features."""

    def __init__(self, sample: Sample) -> None:
        self._rows = Standardized.of(sample)
        rows = self._rows.sample
        self._present, classes = np.unique(rows.classes, return_inverse=True)
        targets = logistic.one_hot(classes, len(self._present))
        self._model = logistic.fit(rows.x, targets, rows.weights, PRIOR_UPDATES)

    def residuals(self, sample: Sample) -> Floats:
        """Return a 1 in each row's class, less its probabilities: (rows, classes)."""
        planes = (self._model.planes @ self._rows.to_original).astype(np.float32)
        targets = sample.classes == self._present[:, None]
        return np.asarray((targets - logistic.softmax(planes @ sample.x.T)) * targets.any(axis=0)).T

    def prototypes(self, n_clusters: int, rng: np.random.Generator) -> Floats:
        """Return one start's prototypes, of at most `n_clusters` cells."""
        sample, planes = self._rows.sample, self._model.planes
        if len(planes) == 2:
            return self._rows.prototypes(_bands(sample, planes[1] - planes[0], n_clusters))
        return self._rows.prototypes(_cells(sample, self._model, n_clusters, rng))


def _cells(
    sample: Sample, model: logistic.Logistic, n_clusters: int, rng: np.random.Generator
) -> Floats:
    """Return the planes of the cells around the centres of K-means on √p."""
    roots = sample.moved(np.sqrt(model.probabilities(sample.x)).T)
    squares = best_kmeans(roots, n_clusters, rng) ** 2
    shares = squares / squares.sum(axis=1, keepdims=True)
    # A row goes to the cell of least KL(cell's shares ‖ row's), which is linear in the logits.
    planes = shares @ model.planes
    planes[:, -1] += entr(shares).sum(axis=1)
    return np.asarray(planes)


def _bands(sample: Sample, plane: Floats, n_clusters: int) -> Floats:
    """Return the planes of the bands of one logit that are best for K-means on √p."""
    logits = sample.x @ plane
    angles = np.arctan(np.exp(np.minimum(logits / 2, 50)))  # of (√(1 - p), √p) on the unit circle
    return band_planes(plane, logits, angles, sample.weights, n_clusters)


def band_planes(
    plane: Floats, scores: Floats, values: Floats, weights: Floats, n_clusters: int
) -> Floats:
    """Return the planes of the bands of a plane's `scores` that are best for K-means on `values`.

    The values must not fall as the scores rise.
    """
    order = np.argsort(scores)
    scores, values, weights = scores[order], values[order], weights[order]
    steps = np.linspace(values[0], values[-1], max(_PLACES, 2 * n_clusters) + 1)[1:-1]
    places = np.unique([0, *np.searchsorted(values, steps), len(values)])
    places = optimal_cuts(values, weights, places, min(n_clusters, len(places) - 1))
    borders = (scores[places[1:-1] - 1] + scores[places[1:-1]]) / 2
    # Any rising slopes would give these borders. The bands' means suit Voronoi prototypes best.
    slopes = np.add.reduceat(weights * scores, places[:-1]) / np.add.reduceat(weights, places[:-1])
    planes = np.outer(slopes, plane)
    planes[1:, -1] -= np.cumsum(np.diff(slopes) * borders)
    return planes


def optimal_cuts(values: Floats, weights: Floats, places: Ints, n_runs: int) -> Ints:
    """Cut sorted values into runs of least squared error, by Fisher's dynamic programming.

    `places` are the positions where a run may begin or end, from 0 to the count of the values.
    Those that are chosen are returned, with both ends.
    """
    sizes = np.append(0, np.cumsum(weights))[places]
    sums = np.append(0, np.cumsum(weights * (values - values.mean())))[places]
    run_sizes, run_sums = sizes - sizes[:, None], sums - sums[:, None]
    explained = np.full(run_sizes.shape, -np.inf)
    np.divide(run_sums**2, run_sizes, out=explained, where=run_sizes > 0)
    best, beginnings = explained[0], []
    for _ in range(n_runs - 1):
        totals = best[:, None] + explained
        beginnings.append(totals.argmax(axis=0))
        best = totals.max(axis=0)
    chosen = [len(places) - 1]
    for beginning in reversed(beginnings):
        chosen.append(beginning[chosen[-1]])
    return places[np.unique([0, *chosen])]
