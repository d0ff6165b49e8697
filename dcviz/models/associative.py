"""Associative clustering as an estimator."""

from collections.abc import Generator
from dataclasses import replace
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
from dcviz.data.chunks import is_lazy
from dcviz.data.encoding import Encoder
from dcviz.data.scaling import Scale
from dcviz.data.schema import roles
from dcviz.data.schema.missing import Missing
from dcviz.data.table import Table, as_table
from dcviz.data.validation import as_paired, as_weights
from dcviz.models import results
from dcviz.models.clusterer import MOST_CLUSTERS, Clusterer
from dcviz.models.out_of_core import passes
from dcviz.models.out_of_core.sampling import Whole
from dcviz.models.steps import Step
from dcviz.models.training import Training, group_means

_Y = "y_"


class AssociativeClustering(Clusterer):
    """Voronoi partitions of two sets of columns, X and Y, that depend on each other most.

    Maximizes the Bayes factor of the table of X's clusters by Y's. With coordinates as X, the
    clusters are contiguous regions whose Y differs.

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

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, target: Any = None
    ) -> Training:
        table = as_table(X, y)
        other = as_paired(y, table)
        weights = as_weights(sample_weight, table) * roles.has_values(other.frame)
        if not weights.any():
            raise ValueError("Y has no values.")
        first = Training.prepare(table, None, weights, groups, self.scale, None, self.geographic)
        groups = None if groups is None else first.groups
        paired = Training.prepare(other, None, first.weights, groups, self.scale, None)
        # Copies of a row are told by Y, since different rows often share a location.
        return replace(first, paired=paired, groups=paired.groups)

    def _steps(self, training: Training, like: Ints | None) -> Generator[Step, None, None]:
        assert training.paired is not None
        shape, sides = self._shape(), (training, training.paired)
        for side, count, name in zip(sides, shape, "XY", strict=True):
            side.require_distinct(count, f"clusters of {name}")
        equalize = 0.2 if self.equalize == "auto" else self.equalize
        criterion = Criterion(self.prior, equalize, self.vq_weight)
        smoothing = None if self.smoothing == "auto" else self.smoothing
        search = ac.Search(shape, criterion, smoothing, self.solver, self._rng())
        pair = Pair(*(side.sample for side in sides))
        earlier = self._earlier(training) if self.warm_start else None
        likes: list[Ints | None] = [None if like is None else like[training.probe], None]
        if earlier is None or list(earlier["y_feature"].values) != sides[1].encoder.features:
            steps = search.fresh(pair)
        else:
            old = earlier["prototypes"].values, earlier["y_prototypes"].values
            likes = [
                nearest(old[i], sides[i].points[training.probe]) if likes[i] is None else likes[i]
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

    @property
    def labels_y_(self) -> Ints:
        """The cluster of each training row's Y."""
        return self.result_["y_labels"].values

    @property
    def y_side_(self) -> xr.Dataset:
        """Y's part of `result_`, under the names that X's has."""
        result = self.result_
        side = result[[name for name in result.data_vars if str(name).startswith(_Y)]]
        side = side.rename({name: str(name)[len(_Y) :] for name in side.variables})
        attrs = {
            name[len(_Y) :]: value for name, value in result.attrs.items() if name.startswith(_Y)
        }
        return side.drop_attrs().assign_attrs(attrs)

    def predict_y(self, Y: Any) -> Any:
        """Return the cluster of each row of Y, or -1 where the row has no values."""
        side = self._y_side()
        if not is_lazy(Y):
            Y = as_paired(Y, None, side.encoder.column_dim)
        elif isinstance(Y, xr.DataArray) and side.encoder.columns == [str(Y.name or "y")]:
            Y = Y.to_dataset(name=Y.name or "y")
        return self._by_row(Y, side, "y_cluster")

    def _y_side(self) -> passes.Side:
        state = self.y_side_
        prototypes = state["prototypes"].values
        how = partial(nearest, prototypes), len(prototypes), "Y's side of the model", _Y
        return passes.Side(Encoder.from_dataset(state), *how)

    def tallied(self, whole: Whole) -> xr.Dataset:
        """Return the result as all rows of a large table describe it."""
        result = passes.tallied(self.result_, [self._side(), self._y_side()], whole)
        odds = log_bayes_factor(result["contingency"].values, self.prior)
        return result.assign_attrs(log_bayes_factor=odds)

    def _rows_needed(self, n_columns: int) -> int:
        return max(60_000, 100 * int(np.prod(self._shape())))

    def _classes(self, y: Any, table: Table) -> Ints:
        return np.ravel(self.predict_y(as_paired(y, table, self.result_.attrs["y_column_dim"])))


def _fingerprint(sides: tuple[Training, Training]) -> str:
    return sides[0].sample.fingerprint + sides[1].sample.fingerprint


def _result(
    sides: tuple[Training, Training],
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
            order = np.argsort(
                prototypes
                @ np.linalg.svd(prototypes - prototypes.mean(axis=0), full_matrices=False)[2][0]
            )
        else:
            order = order_by_class(contingency(labels, found[1][1], shape, weights))
        found[i] = filled(prototypes[order], sides[i].points, weights)
    table = contingency(found[0][1], found[1][1], shape, weights)
    other = sides[1].result(*found[1])
    other["labels"].values = np.where(sides[1].encoder.blank(sides[1].raw), -1, found[1][1])
    other = other.rename({name: f"{_Y}{name}" for name in other.variables})
    other.attrs = {f"{_Y}{name}": value for name, value in other.attrs.items()}
    joint = xr.Dataset(
        {
            "contingency": (("cluster", "y_cluster"), table),
            "profiles": (
                ("cluster", "y_feature"),
                group_means(sides[1].raw, found[0][1], shape[0], weights),
            ),
        },
        attrs={
            "smoothing": float(step.settings),
            **attrs,
            "log_bayes_factor": log_bayes_factor(table, prior),
        },
    )
    return sides[0].result(*found[0], "cluster", other, joint)
