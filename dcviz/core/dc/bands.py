"""Cells of like predictions: K-means on the square roots of a logistic regression's probabilities.

The most informative cells group rows of like p(class | row), and between square roots the squared
distance is near to the information that grouping loses. Of two classes the cells are bands of one
score. The borders follow the predictions and not the labels, so a few rows hardly move them.
"""

from functools import cached_property

import numpy as np
from scipy.special import entr

from dcviz.core.dc import schedule, sharing
from dcviz.core.dc.objective import Criterion
from dcviz.core.dc.planes import Standardized
from dcviz.core.kernel.memberships import with_offsets
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats import logistic
from dcviz.core.stats.interactions import Interactions, interactions
from dcviz.core.stats.kmeans import best_kmeans
from dcviz.core.types import Floats, Ints

# The widths of the priors have settled, as far as held-out rows can tell, after so many updates.
# On few rows the last one would only follow their noise.
_PRIOR_UPDATES, _FEW_ROWS = 3, 1500
# A border between bands is one of so many places, or of two for each band.
_PLACES = 256


def prior_updates(rows: Sample) -> int:
    """Return how often a regression on these rows updates its priors."""
    return _PRIOR_UPDATES - (len(rows) < _FEW_ROWS)


class Regression:
    """The logistic regression of a sample's classes on its features."""

    def __init__(self, sample: Sample) -> None:
        self._rows = Standardized.of(sample)
        rows = self._rows.sample
        self._present, classes = np.unique(rows.classes, return_inverse=True)
        self._targets = logistic.one_hot(classes, len(self._present))
        self._model = logistic.fit(rows.x, self._targets, rows.weights, prior_updates(rows))
        self._shares = self._model.probabilities(rows.x)

    @cached_property
    def bits(self) -> float:
        """What the regression gains on each of its own rows."""
        weights = self._rows.sample.weights
        totals = self._targets @ weights
        own = np.log(np.einsum("cn,cn->n", self._shares, self._targets) + 1e-30)
        return float((own @ weights / totals.sum() + entr(totals / totals.sum()).sum()) / np.log(2))

    @cached_property
    def missed(self) -> Interactions:
        """The interactions that the regression misses."""
        rows, told = self._rows.sample, slice(int(len(self._present) == 2), None)
        weights, shares = rows.weights.astype(np.float32), self._shares[told]
        residuals = (self._targets[told] - shares) * weights
        variances = shares * (1 - shares) * weights**2
        return interactions(
            rows, self._rows.original, self._model.planes[told], residuals, variances, self.bits
        )

    def prototypes(self, n_clusters: int, criterion: Criterion, rng: np.random.Generator) -> Floats:
        """Return one start's prototypes, of at most `n_clusters` cells."""
        sample, planes = self._rows.sample, self._model.planes
        if len(planes) == 2:
            return self._rows.prototypes(_bands(sample, planes[1] - planes[0], n_clusters))
        roots = sample.moved(np.sqrt(self._shares).T)
        cells = _cells(roots, n_clusters, rng)
        if len(planes) > n_clusters and self.bits > schedule.SHARING_FILL * np.log2(n_clusters):
            logits = sample.moved(sample.x @ planes.T.astype(np.float32))
            spare = _cells(roots, min(n_clusters + sharing.SPARE_CELLS, len(planes)), rng)
            cells = sharing.improved(logits, cells, spare, criterion, rng)
        return self._rows.prototypes(joined(cells, planes))


def joined(cells: Floats, planes: Floats) -> Floats:
    """Turn the planes of cells of a regression's scores into planes of its features."""
    both = cells[:, :-1] @ planes
    both[:, -1] += cells[:, -1]
    return both


def _cells(roots: Sample, n_clusters: int, rng: np.random.Generator) -> Floats:
    """Return the planes, of the logits, of the cells around the centres of K-means on √p."""
    squares = best_kmeans(roots, n_clusters, rng) ** 2
    shares = squares / squares.sum(axis=1, keepdims=True)
    # A row goes to the cell of least KL(cell's shares ‖ row's), which is linear in the logits.
    return with_offsets(shares, entr(shares).sum(axis=1))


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
