"""The joint mixture MDA2 as an estimator."""

from collections.abc import Generator
from functools import partial
from typing import Any, Literal

import xarray as xr

from dcviz.core.kernel.steps import SearchStep
from dcviz.core.metric.mda2 import WIDENINGS, Joint, search
from dcviz.core.types import Ints
from dcviz.data.scaling import Scale
from dcviz.data.schema.missing import Missing
from dcviz.data.target import Bins, OutcomeName
from dcviz.models import results
from dcviz.models.clusterer import MOST_CLUSTERS, Clusterer
from dcviz.models.partitions import DocumentCells, MixtureCells, Partition
from dcviz.models.rows import EncodedRows
from dcviz.models.steps import Step


class MDA2(Clusterer):
    """A mixture of the features and the class together; a row goes to its likeliest component.

    It spends part of its effort on p(x), so its clusters tell less about the target than DC's.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of components. One may end with no rows.
    geometry : {"euclidean", "sphere"}, default="euclidean"
        "euclidean" for Gaussian kernels, or "sphere" for von Mises-Fisher kernels on documents.
    widening : float or "auto", default="auto"
        The kernels' variance over its most likely value. Wider kernels give the class more say.
        "auto" chooses on rows set aside, as the thesis does.
    scale, missing, outcome, bins, progress, random_state
        As in `DiscriminativeClustering`.

    Attributes
    ----------
    labels_ : ndarray of shape (rows,)
        The cluster of each training row.
    result_ : xarray.Dataset
        As for `DiscriminativeClustering`, with each component's weight in ``mixing``, and the
        attributes ``variance`` and ``widening``.

    References
    ----------
    J. Sinkkonen, *Learning Metrics and Discriminative Clustering*, thesis, 2003, eq. 18.

    Examples
    --------
    >>> import dcviz
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = dcviz.MDA2(3).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.7  # bits per unseen row
    True
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        geometry: Literal["euclidean", "sphere"] = "euclidean",
        widening: float | Literal["auto"] = "auto",
        scale: Scale = "auto",
        missing: Missing = "auto",
        outcome: OutcomeName = "auto",
        bins: Bins = "auto",
        progress: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.geometry = geometry
        self.widening = widening
        self.scale = scale
        self.missing = missing
        self.outcome = outcome
        self.bins = bins
        self.progress = progress
        self.random_state = random_state

    def _check_parameters(self) -> None:
        self._require_number("n_clusters", 1, MOST_CLUSTERS, whole=True)
        self._require_choice("geometry", *WIDENINGS)
        self._require_number("widening", 0.01, 10_000, also=("auto",))

    def _steps(self, rows: EncodedRows, like: Ints | None) -> Generator[Step, None, None]:
        rows.require_distinct(self.n_clusters)
        widenings = WIDENINGS[self.geometry] if self.widening == "auto" else (self.widening,)
        steps = search(rows.sample, self.n_clusters, widenings, self._rng())
        yield from results.described(steps, partial(_result, rows, like))


def _result(rows: EncodedRows, like: Ints | None, step: SearchStep[Joint, float]) -> xr.Dataset:
    joint = step.solution
    means, variance = rows.from_core(joint.means), float(joint.variance * rows.unit**2)
    cells: Partition = MixtureCells(means, joint.mixing, variance)
    if rows.is_sparse:
        cells = DocumentCells(means, "sphere", joint.mixing, variance)
    return results.describe(rows, cells, like).assign_attrs(widening=float(step.settings))
