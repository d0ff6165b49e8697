"""Cells of like predictions of a quantity: what `bands` is for classes."""

from functools import cached_property

import numpy as np
from scipy import sparse

from dcviz.core.dc import bands, schedule
from dcviz.core.dc.objective import Criterion
from dcviz.core.dc.planes import Standardized
from dcviz.core.kernel.memberships import voronoi_planes
from dcviz.core.kernel.sample import Sample
from dcviz.core.outcomes.base import Outcome
from dcviz.core.outcomes.quantity import TINY, Quantity
from dcviz.core.stats.interactions import Interactions, interactions
from dcviz.core.stats.kmeans import best_kmeans
from dcviz.core.stats.regression import with_link
from dcviz.core.types import Floats

# So many rows tell the dispersion to a few percent.
_DISPERSION_ROWS = 3000


def with_measured_dispersion(outcome: Outcome, sample: Sample) -> Outcome:
    """Give a quantity the dispersion that a regression leaves, or that it has without one."""
    if not (isinstance(outcome, Quantity) and outcome.is_dispersed and sample.n_labelled):
        return outcome
    if sparse.issparse(sample.x) or sample.points.shape[1] > schedule.BANDS_COLUMNS:
        return outcome.with_dispersion(float(outcome.variances(sample.totals[None]).mean()))
    rows = Standardized.of(sample.subsample(_DISPERSION_ROWS, np.random.default_rng(0))).sample
    model = outcome.regression(rows.x, rows.quantities, rows.weights, n_updates=2)
    return outcome.with_dispersion(model.dispersion)


class QuantityRegression:
    """The linear, Poisson or proportional-hazards regression of a sample's outcome."""

    def __init__(self, sample: Sample, outcome: Quantity) -> None:
        self._rows, self._outcome = Standardized.of(sample), outcome
        rows = self._rows.sample
        self._model = outcome.regression(
            rows.x, rows.quantities, rows.weights, bands.prior_updates(rows)
        )
        totals = outcome.regressands(rows.quantities)[0]
        if schedule.TRY_LINK and not outcome.is_rate and totals.shape[1] == 1:
            self._model = with_link(self._model, rows.x, totals[:, 0], rows.weights)

    @cached_property
    def _means(self) -> Floats:
        return self._model.means(self._rows.sample.x)

    @cached_property
    def _residuals(self) -> tuple[Floats, Floats]:
        """The rows' totals less those expected, and their variances: (columns, rows) each."""
        rows = self._rows.sample
        totals, exposures = self._outcome.regressands(rows.quantities)
        residuals = (totals - exposures[:, None] * self._means).T
        variances = self._model.variances(self._means, exposures) + TINY
        dispersions = residuals**2 @ rows.weights / (variances @ rows.weights) + TINY
        return residuals, np.outer(dispersions, variances)

    @cached_property
    def bits(self) -> float:
        """About what the regression gains on each of its own rows, as if they were normal."""
        rows = self._rows.sample
        (totals, exposures), weights = self._outcome.regressands(rows.quantities), rows.weights
        excess = (self._means - weights @ totals / (weights @ exposures)).T * exposures
        explained = excess**2 / self._residuals[1] @ weights / weights.sum()
        return float(np.log2(1 + explained).sum() / 2)

    @cached_property
    def missed(self) -> Interactions:
        """The interactions that the regression misses."""
        rows, (residuals, variances) = self._rows.sample, self._residuals
        weighted = residuals * rows.weights, variances * rows.weights**2
        return interactions(rows, self._rows.original, self._model.planes, *weighted, self.bits)

    def prototypes(self, n_clusters: int, _: Criterion, rng: np.random.Generator) -> Floats:
        """Return one start's prototypes, of at most `n_clusters` cells."""
        sample, planes, means = self._rows.sample, self._model.planes, self._means
        if len(planes) > 1:
            cells = voronoi_planes(best_kmeans(sample.moved(means), n_clusters, rng))
            return self._rows.prototypes(bands.joined(cells, planes))
        exposures = self._outcome.regressands(sample.quantities)[1]
        # Between square roots of rates, the squared distance is near to the deviance.
        values = np.sqrt(means[:, 0]) if self._model.is_rate else means[:, 0]
        weights = sample.weights * (exposures + 1e-9)
        scores = sample.x @ planes[0]
        return self._rows.prototypes(
            bands.band_planes(planes[0], scores, values, weights, n_clusters)
        )
