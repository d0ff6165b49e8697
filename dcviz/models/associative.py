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
from dcviz.data.chunks import is_lazy
from dcviz.data.encoder import Encoder
from dcviz.data.scaling import Scale
from dcviz.data.schema.missing import Missing
from dcviz.data.table import Table
from dcviz.data.target import Target
from dcviz.data.validation import as_paired
from dcviz.models import results
from dcviz.models.base import SEARCHED_ROWS
from dcviz.models.clusterer import MOST_CLUSTERS, Clusterer
from dcviz.models.out_of_core import passes
from dcviz.models.out_of_core.sampling import Population
from dcviz.models.partitions import VoronoiCells
from dcviz.models.preparation import encode_like, encode_pair, join
from dcviz.models.rows import EncodedRows
from dcviz.models.steps import Step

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

    @property
    def labels_y_(self) -> Ints:
        """The cluster of each training row's Y."""
        return self.result_["y_labels"].values

    @property
    def _y_state(self) -> xr.Dataset:
        """Y's part of `result_`, under the names that X's has."""
        result = self.result_
        side = result[[name for name in result.data_vars if str(name).startswith(_Y)]]
        side = side.rename({name: str(name)[len(_Y) :] for name in side.variables})
        attrs = {
            name[len(_Y) :]: value for name, value in result.attrs.items() if name.startswith(_Y)
        }
        return side.drop_attrs().assign_attrs(attrs)

    def predict_y(self, Y: Any) -> Any:
        """Return the cluster of each row of Y.

        Parameters
        ----------
        Y : DataFrame, array, DataArray or Dataset of shape (rows, columns)

        Returns
        -------
        ndarray or DataArray of shape (rows,)
            -1 where the row has no values.

        Examples
        --------
        >>> import dcviz
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> dcviz.AssociativeClustering(3).fit(X[:, :2], X[:, 2:]).predict_y(X[:, 2:]).shape
        (150,)
        """
        side = self._sides()[1]
        if not is_lazy(Y):
            Y = as_paired(Y, None, side.encoder.column_dim)
        elif isinstance(Y, xr.DataArray) and side.encoder.columns == [str(Y.name or "y")]:
            Y = Y.to_dataset(name=Y.name or "y")
        return self._by_row(Y, side, "y_cluster")

    def _sides(self) -> list[passes.Side]:
        state = self._y_state
        encoder, cells = Encoder.from_dataset(state), VoronoiCells.from_dataset(state)
        return [*super()._sides(), passes.Side(encoder, cells, "Y's side of the model", _Y)]

    def _new_rows(self, table: Table, grow: bool = False) -> EncodedRows:
        rows = super()._new_rows(table)
        if not isinstance(table.y, Table):
            return rows
        paired = encode_like(self._y_state, table.y, "Y's side of the model")
        return rows.paired_with(paired)

    def _classified(self, rows: EncodedRows) -> EncodedRows:
        """The classes are the clusters of Y, called types."""
        if (paired := rows.paired) is None:
            return rows
        prototypes = self.result_["y_prototypes"].values
        types = np.where(paired.encoder.blank(paired.raw), -1, nearest(prototypes, paired.points))
        names = np.array([f"type {number}" for number in range(len(prototypes))], dtype=object)
        return rows.retargeted(Target("type", "category", names), types)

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
            order = np.argsort(
                prototypes
                @ np.linalg.svd(prototypes - prototypes.mean(axis=0), full_matrices=False)[2][0]
            )
        else:
            order = order_by_class(contingency(labels, found[1][1], shape, weights))
        found[i] = filled(prototypes[order], sides[i].points, weights)
    table = contingency(found[0][1], found[1][1], shape, weights)
    other = results.describe_as_is(sides[1], VoronoiCells(found[1][0]), found[1][1])
    other["labels"].values = np.where(sides[1].encoder.blank(sides[1].raw), -1, found[1][1])
    other = other.rename({name: f"{_Y}{name}" for name in other.variables})
    other.attrs = {f"{_Y}{name}": value for name, value in other.attrs.items()}
    joint = xr.Dataset(
        {
            "contingency": (("cluster", "y_cluster"), table),
            "profiles": (
                ("cluster", "y_feature"),
                sides[1].means(sides[1].raw, found[0][1], shape[0]),
            ),
        },
        attrs={
            "smoothing": float(step.settings),
            **attrs,
            "log_bayes_factor": log_bayes_factor(table, prior),
        },
    )
    return join(
        results.describe_as_is(sides[0], VoronoiCells(found[0][0]), found[0][1]), other, joint
    )
