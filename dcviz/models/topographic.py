"""Discriminative clustering on a grid, as an estimator."""

from collections.abc import Generator
from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr

from dcviz.core.dc import topographic
from dcviz.core.dc.objective import Criterion
from dcviz.core.dc.strategies import Task
from dcviz.core.kernel.memberships import nearest
from dcviz.core.metric.densities import SoftmaxDensity
from dcviz.core.metric.distances import Metric
from dcviz.core.metric.lattice import Kind, Lattice
from dcviz.core.stats.scores import class_probabilities
from dcviz.core.types import Floats, Ints
from dcviz.data.scaling import Scale
from dcviz.data.schema.missing import Missing
from dcviz.data.target import Bins, OutcomeName
from dcviz.models import results
from dcviz.models.clusterer import MOST_CLUSTERS
from dcviz.models.grid import GridClusterer
from dcviz.models.partitions import MapUnits
from dcviz.models.rows import EncodedRows
from dcviz.models.space import Space
from dcviz.models.steps import Step


class TopographicDC(GridClusterer):
    """Discriminative clustering whose cells form an ordered map.

    Each prototype is a convex mixture of second-level ones, of which neighbours share the most.
    It needs no estimate of p(c | x), and its cells are convex. Some may hold no rows.

    Parameters
    ----------
    shape : tuple of int or "auto", default="auto"
        (rows, columns), up to 500 units. "auto" is a square of about √n / 3, at most 10 × 10.
    radius : float, default=1
        How far a second-level prototype reaches, in steps between units. Wider is smoother.
    lattice : {"hex", "rect"}, default="hex"
        Whether a unit has six neighbours or four.
    equalize : float, default=1
        The pull toward equal sizes. Tied cells die easily, so it is stronger than DC's.
    vq_weight, prior, scale, missing, outcome, bins, progress, random_state
        As in `DiscriminativeClustering`.
    warm_start : bool, default=False
        Start from the last map, even of another shape.

    Attributes
    ----------
    labels_ : ndarray of shape (rows,)
        The unit of each training row.
    result_ : xarray.Dataset
        As for `LearningMetricSOM`. ``prototypes`` is ``mixing`` times ``second_level``.

    References
    ----------
    J. Sinkkonen, *Learning Metrics and Discriminative Clustering*, thesis, 2003, section 3.2.7.

    Examples
    --------
    >>> import dcviz
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = dcviz.TopographicDC((2, 3)).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.8  # bits per unseen row
    True
    """

    def __init__(
        self,
        shape: tuple[int, int] | Literal["auto"] = "auto",
        *,
        radius: float = 1.0,
        lattice: Kind = "hex",
        vq_weight: float = 0.0,
        equalize: float = 1.0,
        prior: float = 1.0,
        scale: Scale = "auto",
        missing: Missing = "auto",
        outcome: OutcomeName = "auto",
        bins: Bins = "auto",
        warm_start: bool = False,
        progress: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.shape = shape
        self.radius = radius
        self.lattice = lattice
        self.vq_weight = vq_weight
        self.equalize = equalize
        self.prior = prior
        self.scale = scale
        self.missing = missing
        self.outcome = outcome
        self.bins = bins
        self.warm_start = warm_start
        self.progress = progress
        self.random_state = random_state

    def _check_parameters(self) -> None:
        self._check_grid_parameters(MOST_CLUSTERS)
        self._require_number("radius", 0.05, 100)
        self._require_number("vq_weight", 0, 1)
        self._require_number("equalize", 0, 10)
        self._require_number("prior", 1e-6, 1_000_000)

    def _steps(self, rows: EncodedRows, like: Ints | None) -> Generator[Step, None, None]:
        side = int(np.clip(round((len(rows.sample) / 9) ** 0.25), 2, 10))
        lattice, rng = self._lattice((side, side)), self._rng()
        criterion = Criterion(self.prior, self.equalize, self.vq_weight).about(
            rows.searched_outcome
        )
        task = Task(len(lattice), criterion, None, "lbfgs", rng)
        weights = topographic.mixing(lattice, self.radius)
        start = self._continued(rows, lattice)
        steps = topographic.search(task, rows.outcome_sample, lattice, weights, start)
        describe = partial(_result, rows, lattice, weights, self.radius)
        yield from results.described(steps, describe)


def _result(
    rows: EncodedRows, lattice: Lattice, weights: Floats, radius: float, step: topographic.Step
) -> xr.Dataset:
    knots, planes = step.solution
    second = rows.from_core(knots)
    prototypes, count = weights @ second, len(lattice)
    labels = nearest(prototypes, rows.points)
    table = rows.table(labels, count)
    density = SoftmaxDensity(planes - planes.mean(axis=0), class_probabilities(table))
    space = Space(Metric(rows.unit**2, 0, density), rows.centre, rows.unit)
    # Prototypes may lie far outside the data, so views place a unit at the mean of its rows.
    sizes = np.bincount(labels, rows.weights, count)[:, None]
    sums = np.nan_to_num(rows.means(rows.points, labels, count)) * sizes
    near = lattice.smooth(np.c_[sums, sizes], 0.25)
    units = MapUnits(prototypes, space, lattice, unit_means=near[:, :-1] / near[:, -1:])
    tied = {"second_level": (("knot", "feature"), second), "mixing": (("unit", "knot"), weights)}
    return results.describe_as_is(rows, units).assign(tied).assign_attrs(radius=float(radius))
