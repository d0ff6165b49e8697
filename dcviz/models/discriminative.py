"""Discriminative clustering as an estimator."""

from collections.abc import Generator
from dataclasses import asdict, fields
from typing import Any, Literal

import numpy as np
import xarray as xr

from dcviz.core.numbering import filled, order_by_class, order_like
from dcviz.core.objective import Criterion
from dcviz.core.optimize import Solver
from dcviz.core.partition import nearest
from dcviz.core.recipes import Recipe, Task
from dcviz.core.scores import contingency, entropy
from dcviz.core.search import Snapshot, challenge, resume, search
from dcviz.core.types import Ints
from dcviz.data.scaling import Scale
from dcviz.data.target import Bins
from dcviz.models.base import Clusterer
from dcviz.models.steps import Step, lazily
from dcviz.models.training import Training

MOST_CLUSTERS = 500


class DiscriminativeClustering(Clusterer):
    """Voronoi cells of the features that are as informative as possible about a target.

    Maximizes (1 - w) MAP_DC / (N H(c)) - w E_VQ / E_total, where MAP_DC is the marginalized
    likelihood of the table of clusters by classes, and w is `vq_weight`.

    Parameters
    ----------
    n_clusters
        From 1 to 500.
    vq_weight
        The λ slider, from 0 (informative clusters) to 1 (compact ones: K-means).
    marginal
        What `vq_weight` trades against: K-means ("vq") or a mixture of Gaussians ("mog").
    equalize
        The pull toward equal sizes, the paper's β - 1; 0 is off. "auto" is 0.1, and less where
        the target holds fewer bits than the cluster numbers do.
    smoothing
        How soft the borders are in training: 1 over the spread of a logit within a class. 0.6 is
        soft and 0.08 sharp. "auto" chooses on rows set aside.
    prior
        The Dirichlet prior's count in each cell of the table, n⁰.
    geometry
        The shape of the cells: "euclidean".
    geographic
        X is longitude and latitude, projected coordinates, or a GeoDataFrame. "planar" says that
        small coordinates, as on a site plan, are not degrees.
    solver
        "lbfgs", or "cg" for the paper's conjugate gradients.
    scale
        "auto" standardizes, draws in heavy tails and flags gaps; "standard" only standardizes;
        None leaves numbers as they are.
    bins
        The number of quantile bins for a numeric target, or None to take its values as classes.
        "auto" bins measurements and leaves class codes alone.
    warm_start
        True continues from the last fit, splitting or merging if `n_clusters` changed.
        "challenge" then also searches afresh and keeps the better. Both keep cluster numbers.
    progress
        Show a progress bar once a fit has taken two seconds.
    random_state
        The same seed gives the same result.

    Attributes
    ----------
    labels_ : ndarray of shape (rows,)
    result_ : xarray.Dataset
        ``prototypes`` (scaled space), ``centroids`` (the user's units), ``contingency``,
        ``sizes``, ``labels``, and each column's ``treatment``.

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("letter")
    >>> X, y = table.drop(columns="letter"), table["letter"]
    >>> model = dcviz.DiscriminativeClustering(10).fit(X[:16000], y[:16000])
    >>> model.score(X[16000:], y[16000:]) > 2.2
    True
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        vq_weight: float = 0.0,
        marginal: Literal["vq", "mog"] = "vq",
        equalize: float | Literal["auto"] = "auto",
        smoothing: float | Literal["auto"] = "auto",
        prior: float = 1.0,
        geometry: Literal["euclidean"] = "euclidean",
        geographic: bool | Literal["planar"] = False,
        solver: Solver = "lbfgs",
        scale: Scale = "auto",
        bins: Bins = "auto",
        warm_start: bool | Literal["challenge"] = False,
        progress: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.vq_weight = vq_weight
        self.marginal = marginal
        self.equalize = equalize
        self.smoothing = smoothing
        self.prior = prior
        self.geometry = geometry
        self.geographic = geographic
        self.solver = solver
        self.scale = scale
        self.bins = bins
        self.warm_start = warm_start
        self.progress = progress
        self.random_state = random_state

    def _check_parameters(self) -> None:
        self._require_number("n_clusters", 1, MOST_CLUSTERS, whole=True)
        self._require_choice("marginal", "vq", "mog")
        self._require_choice("geometry", "euclidean")
        self._check_objective_parameters()

    def _task(self, training: Training) -> Task:
        if self.equalize == "auto":
            bits = entropy(training.sample.class_weights)
            equalize = 0.1 * min(1, bits / np.log2(max(self.n_clusters, 2)))
        else:
            equalize = self.equalize
        criterion = Criterion(self.prior, equalize, self.vq_weight, self.marginal)
        smoothing = None if self.smoothing == "auto" else self.smoothing
        return Task(int(self.n_clusters), criterion, smoothing, self.solver, self._rng())

    def _steps(self, training: Training, like: Ints | None) -> Generator[Step, None, None]:
        training.require_distinct(self.n_clusters)
        task = self._task(training)
        like = None if like is None else like[training.probe]
        earlier = self._earlier(training) if self.warm_start else None
        if earlier is None:
            snapshots = search(task, training.sample)
        else:
            prototypes = earlier["prototypes"].values
            like = nearest(prototypes, training.points[training.probe]) if like is None else like
            recipe = Recipe(**{part.name: earlier.attrs[part.name] for part in fields(Recipe)})
            unchosen = self.smoothing == "auto" and not earlier.attrs["smoothing_was_chosen"]
            carry_on = challenge if self.warm_start == "challenge" or unchosen else resume
            snapshots = carry_on(task, training.sample, training.to_core(prototypes), recipe)
        last = None
        for snapshot in snapshots:
            if changed := snapshot.prototypes is not last:
                build = lazily(_result, training, task, snapshot, like)
            last = snapshot.prototypes
            yield Step(snapshot.stage, snapshot.progress, build, changed)


def _result(training: Training, task: Task, snapshot: Snapshot, like: Ints | None) -> xr.Dataset:
    count, criterion = task.n_clusters, task.criterion
    chosen = task.smoothing is None and criterion.vq_weight < 1 and count > 1
    prototypes, labels = filled(
        training.from_core(snapshot.prototypes), training.points, training.weights
    )
    if like is None:
        shape = count, training.n_classes
        order = order_by_class(contingency(labels, training.classes, shape, training.weights))
    else:
        order = order_like(labels[training.probe], count, like)
    # Rows exactly on a border go to the lower number, so they are assigned anew.
    prototypes, labels = filled(prototypes[order], training.points, training.weights)
    objective = criterion.of_prototypes(training.sample, training.to_core(prototypes)[None])[0]
    recipe = {name: float(value) for name, value in asdict(snapshot.recipe).items()}
    return training.result(prototypes, labels).assign_attrs(
        recipe,
        equalize=float(criterion.equalize),
        objective=float(objective),
        smoothing_was_chosen=int(chosen),
    )
