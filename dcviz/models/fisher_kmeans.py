"""K-means in a learning metric, as an estimator."""

from collections.abc import Generator
from dataclasses import replace
from typing import Any, Literal

import xarray as xr

from dcviz.core.metric import fisher_kmeans
from dcviz.core.metric.density_selection import Estimate
from dcviz.core.metric.distances import Distance
from dcviz.core.stats.kmeans import kmeans
from dcviz.core.types import Floats, Ints
from dcviz.data.scaling import Scale
from dcviz.data.schema.missing import Missing
from dcviz.data.target import Bins, OutcomeName
from dcviz.models import results
from dcviz.models.clusterer import MOST_CLUSTERS, Clusterer
from dcviz.models.metric_state import MetricLearner
from dcviz.models.partitions import MetricCells
from dcviz.models.rows import EncodedRows
from dcviz.models.space import Space
from dcviz.models.steps import Step, lazily, relay


class FisherKMeans(Clusterer, MetricLearner):
    """K-means whose distances follow what matters to a target.

    Unlike DC's, its clusters need not be convex, or even connected.

    Parameters
    ----------
    n_clusters : int, default=8
        From 1 to 500.
    fisher_mix : float, default=0.9
        From 0, plain K-means that needs no y, to 1, the Fisher metric alone.
    metric_at : {"both", "points", "prototypes"}, default="both"
        "points" or "prototypes" takes the thesis's local distance, with J at that end.
        "both" is the Hellinger distance between a row's p(c | x) and its cluster's mean.
    density : str or classifier, default="auto"
        As in `LearningMetric`.
    warm_start : bool, default=False
        Try the last fit's cells too, keep its numbers, and reuse its density on the same rows.
    scale, missing, outcome, bins, progress, random_state
        As in `DiscriminativeClustering`.

    Attributes
    ----------
    labels_ : ndarray of shape (rows,)
        The cluster of each training row.
    result_ : xarray.Dataset
        As for `DiscriminativeClustering`, with the metric as `LearningMetric` stores it.

    References
    ----------
    J. Sinkkonen, *Learning Metrics and Discriminative Clustering*, thesis, 2003, section 3.3.1.

    Examples
    --------
    >>> import dcviz
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = dcviz.FisherKMeans(3).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 1  # bits per unseen row
    True
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        fisher_mix: float = 0.9,
        metric_at: Literal["both", "points", "prototypes"] = "both",
        density: Any = "auto",
        scale: Scale = "auto",
        missing: Missing = "auto",
        outcome: OutcomeName = "auto",
        bins: Bins = "auto",
        warm_start: bool = False,
        progress: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.fisher_mix = fisher_mix
        self.metric_at = metric_at
        self.density = density
        self.scale = scale
        self.missing = missing
        self.outcome = outcome
        self.bins = bins
        self.warm_start = warm_start
        self.progress = progress
        self.random_state = random_state

    @property
    def distance(self) -> Distance:  # type: ignore[override]
        """The form of the Fisher distance."""
        return "hellinger" if self.metric_at == "both" else "local"

    def _needs_target(self) -> bool:
        return self.fisher_mix != 0

    def _check_parameters(self) -> None:
        self._require_number("n_clusters", 1, MOST_CLUSTERS, whole=True)
        self._require_choice("metric_at", "both", "points", "prototypes")
        self._require_choice("warm_start", False, True)
        self._check_metric_parameters()

    def _mixed_space(self, rows: EncodedRows, estimate: Estimate | None, mix: float) -> Space:
        """Mix the metric, with J at the end that `metric_at` names."""
        space = super()._mixed_space(rows, estimate, mix)
        return replace(space, metric=replace(space.metric, at_units=self.metric_at == "prototypes"))

    def _steps(self, rows: EncodedRows, like: Ints | None) -> Generator[Step, None, None]:
        rows.require_distinct(self.n_clusters)
        rng, count, estimate, attrs = self._rng(), int(self.n_clusters), None, {}
        earlier = self.result_ if self.warm_start and self._can_continue(rows) else None
        like = self._numbers_like(rows, like)
        if self.fisher_mix != 0:
            plain = kmeans(rows.sample.subsample(2000, rng), count, rng, n_steps=3)[0]
            meanwhile = lazily(_result, rows, self._mixed_space(rows, None, 0), plain, like, {})
            fitting = self._estimate_density(rows)
            estimate = yield from relay(fitting, "estimating the density", meanwhile, 0, 0.7)
            attrs = self._adopt(estimate)
        space = self._mixed_space(rows, estimate, self.fisher_mix)
        start = None
        if earlier is not None and earlier.sizes["cluster"] == count:
            start = rows.to_core(earlier["prototypes"].values)
        for stage, centres in enumerate(
            fisher_kmeans.search(space.metric, rows.sample, count, rng, start)
        ):
            build = lazily(_result, rows, space, centres, like, attrs)
            yield Step("moving prototypes", 0.8 + 0.05 * stage, build)
        yield Step("done", 1, build, changed=False)


def _result(
    rows: EncodedRows, space: Space, centres: Floats, like: Ints | None, attrs: dict[str, Any]
) -> xr.Dataset:
    units, roots = fisher_kmeans.parts(space.metric, centres, rows.points.shape[1])
    cells = MetricCells(rows.from_core(units), space, roots)
    return results.describe(rows, cells, like).assign_attrs(attrs)
