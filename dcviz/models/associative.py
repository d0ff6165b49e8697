"""Associative clustering as an estimator."""

from collections.abc import Generator
from functools import partial
from numbers import Integral
from typing import Any, Literal

import numpy as np
import xarray as xr

from dcviz.core.ac import search as ac
from dcviz.core.ac.objective import Pair, log_bayes_factor
from dcviz.core.dc.objective import Criterion
from dcviz.core.kernel.memberships import nearest
from dcviz.core.kernel.optimize import Solver
from dcviz.core.stats.numbering import filled, order_by_class, order_like
from dcviz.core.stats.scores import contingency
from dcviz.core.types import Ints
from dcviz.data.scaling import Scale
from dcviz.data.schema.missing import Missing
from dcviz.data.table import Table
from dcviz.data.target import Target
from dcviz.models import results
from dcviz.models.base import SEARCHED_ROWS
from dcviz.models.clusterer import MOST_CLUSTERS
from dcviz.models.out_of_core.sampling import Population
from dcviz.models.paired import PairedClusterer, along_first_axis, describe_types
from dcviz.models.partitions import VoronoiCells
from dcviz.models.preparation import encode_pair, join
from dcviz.models.rows import EncodedRows
from dcviz.models.steps import Step


class AssociativeClustering(PairedClusterer):
    """Voronoi partitions of two sets of columns, X and Y, that depend on each other most.

    Maximizes the Bayes factor of the table of X's clusters by Y's. With coordinates as X, the
    clusters are convex cells of the map whose Y differs. A cell knows nothing of borders or water,
    so the places in it need not be connected: for regions that are, see `Regionalization`.

    Parameters
    ----------
    n_clusters : int or tuple of int, default=(8, 6)
        (clusters of X, clusters of Y), or one number for both.
    vq_weight : float, default=0
        From 0 (dependent partitions) to 1 (a K-means of each side).
    geographic : bool or "planar", default=False
        X is longitude and latitude, projected coordinates, or a GeoDataFrame. "planar" says that
        small coordinates, as on a site plan, are not degrees.
    equalize : float or "auto", default="auto"
        The pull toward equal sizes on both sides; "auto" is 0.2.
    smoothing, prior, solver, scale, missing, warm_start, progress, random_state
        As in `DiscriminativeClustering`.

    Attributes
    ----------
    labels_, labels_y_ : ndarray of shape (rows,)
        The cluster of each training row's X, and of its Y.
    result_ : xarray.Dataset
        X's side as for `DiscriminativeClustering`, and Y's under names that begin ``y_``.
        ``contingency`` is by (cluster, y_cluster), and ``profiles`` holds Y's means by cluster.

    References
    ----------
    S. Kaski, *Discriminative Clustering*, section 4.

    Examples
    --------
    >>> import dcviz
    >>> from sklearn.datasets import load_iris
    >>> sepals, petals = load_iris().data[:, :2], load_iris().data[:, 2:]
    >>> model = dcviz.AssociativeClustering(2).fit(sepals[::2], petals[::2])
    >>> model.score(sepals[1::2], petals[1::2]) > 0.5  # bits per unseen row, of at most 1
    True
    """

    bins = None
    _pairs = True

    def __init__(
        self,
        n_clusters: int | tuple[int, int] = (8, 6),
        *,
        vq_weight: float = 0.0,
        geographic: bool | Literal["planar"] = False,
        equalize: float | Literal["auto"] = "auto",
        smoothing: float | Literal["auto"] = "auto",
        prior: float = 1.0,
        solver: Solver = "lbfgs",
        scale: Scale = "auto",
        missing: Missing = "auto",
        warm_start: bool | Literal["challenge"] = False,
        progress: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.vq_weight = vq_weight
        self.geographic = geographic
        self.equalize = equalize
        self.smoothing = smoothing
        self.prior = prior
        self.solver = solver
        self.scale = scale
        self.missing = missing
        self.warm_start = warm_start
        self.progress = progress
        self.random_state = random_state

    def _shape(self) -> tuple[int, int]:
        sides = (
            self.n_clusters if isinstance(self.n_clusters, tuple | list) else [self.n_clusters] * 2
        )
        if len(sides) != 2 or not all(
            isinstance(n, Integral) and 1 <= n <= MOST_CLUSTERS for n in sides
        ):
            raise ValueError(
                f"n_clusters must be one or two whole numbers from 1 to {MOST_CLUSTERS}, "
                f"not {self.n_clusters!r}."
            )
        return int(sides[0]), int(sides[1])

    def _check_parameters(self) -> None:
        self._shape()
        self._require_choice("solver", "lbfgs", "cg")
        self._check_objective_parameters()

    def _encode_training(self, table: Table, target: Target | None) -> EncodedRows:
        settings = {name: getattr(self, name) for name in ("scale", "missing", "geographic")}
        return encode_pair(table, **settings)

    def _steps(self, rows: EncodedRows, like: Ints | None) -> Generator[Step, None, None]:
        assert rows.paired is not None
        shape, sides = self._shape(), (rows, rows.paired)
        for side, count, name in zip(sides, shape, "XY", strict=True):
            side.require_distinct(count, f"clusters of {name}")
        equalize = 0.2 if self.equalize == "auto" else self.equalize
        criterion = Criterion(self.prior, equalize, self.vq_weight)
        smoothing = None if self.smoothing == "auto" else self.smoothing
        search = ac.Search(shape, criterion, smoothing, self.solver, self._rng())
        pair = Pair(*(side.sample for side in sides))
        earlier = self.result_ if self.warm_start and self._can_continue(rows) else None
        likes: list[Ints | None] = [like, None]
        if earlier is None or list(earlier["y_feature"].values) != sides[1].encoder.features:
            steps = search.fresh(pair)
        else:
            old = earlier["prototypes"].values, earlier["y_prototypes"].values
            likes = [
                nearest(old[i], sides[i].points[rows.probe]) if likes[i] is None else likes[i]
                for i in (0, 1)
            ]
            start = sides[0].to_core(old[0]), sides[1].to_core(old[1])
            settled = smoothing is not None or earlier.attrs.get("chosen_on") == _fingerprint(sides)
            carry_on = search.resume if settled and self.warm_start is True else search.challenge
            steps = carry_on(pair, start, earlier.attrs["smoothing"])
        attrs: dict[str, Any] = {"equalize": float(equalize)}
        if smoothing is None:
            attrs["chosen_on"] = _fingerprint(sides)
        yield from results.described(steps, partial(_result, sides, self.prior, attrs, likes))

    def _counted(self, population: Population) -> xr.Dataset:
        result = super()._counted(population)
        odds = log_bayes_factor(result["contingency"].values, self.prior)
        return result.assign_attrs(log_bayes_factor=odds)

    def _rows_needed(self, n_columns: int) -> int:
        return max(SEARCHED_ROWS, 100 * int(np.prod(self._shape())))


def _fingerprint(sides: tuple[EncodedRows, EncodedRows]) -> str:
    return sides[0].sample.fingerprint + sides[1].sample.fingerprint


def _result(
    sides: tuple[EncodedRows, EncodedRows],
    prior: float,
    attrs: dict[str, Any],
    likes: list[Ints | None],
    step: ac.Step,
) -> xr.Dataset:
    found = [
        filled(side.from_core(centres), side.points, side.weights)
        for side, centres in zip(sides, step.solution, strict=True)
    ]
    shape, weights = (len(found[0][0]), len(found[1][0])), sides[0].weights
    for i in (1, 0):
        (prototypes, labels), like = found[i], likes[i]
        if like is not None:
            order = order_like(labels[sides[0].probe], shape[i], like)
        elif i == 1:
            order = along_first_axis(prototypes)
        else:
            order = order_by_class(contingency(labels, found[1][1], shape, weights))
        found[i] = filled(prototypes[order], sides[i].points, weights)
    (prototypes, labels), types = found
    result = join(
        results.describe_as_is(sides[0], VoronoiCells(prototypes), labels),
        describe_types(sides[1], *types, labels, shape[0]),
    )
    odds = log_bayes_factor(result["contingency"].values, prior)
    return result.assign_attrs(smoothing=float(step.settings), **attrs, log_bayes_factor=odds)
