"""Discriminative clustering as an estimator."""

from collections.abc import Generator, Iterator
from copy import copy
from dataclasses import asdict, fields, replace
from typing import Any, Literal, Self

import numpy as np
import xarray as xr

from dcviz.core.dc import documents, solvers
from dcviz.core.dc.objective import Criterion
from dcviz.core.dc.recipes import LADDER, Recipe, Task
from dcviz.core.dc.search import ROWS_PER_PARAMETER, Snapshot, challenge, resume, search, shrinking
from dcviz.core.kernel.blocks import single_blas_thread
from dcviz.core.kernel.optimize import Solver
from dcviz.core.stats.geometry import GEOMETRIES
from dcviz.core.stats.scores import entropy
from dcviz.core.types import Floats, Ints
from dcviz.data.scaling import Scale
from dcviz.data.schema.missing import Missing
from dcviz.data.target import Bins
from dcviz.models import results, streaming
from dcviz.models.clusterer import MOST_CLUSTERS, Clusterer
from dcviz.models.out_of_core.passes import WholePosterior
from dcviz.models.steps import Step, lazily
from dcviz.models.training import Training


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
        "euclidean", or for texts and sparse counts "sphere" (cosine cells, on TF-IDF) or "simplex"
        (Kullback-Leibler cells, on word distributions). There `smoothing` is a weight decay.
    geographic
        X is longitude and latitude, projected coordinates, or a GeoDataFrame. "planar" says that
        small coordinates, as on a site plan, are not degrees.
    solver
        "lbfgs"; "cg", the paper's conjugate gradients; or for Euclidean cells "online", the
        stochastic algorithm that `partial_fit` uses, or "annealing" of the hard partition.
    refine
        A large table is searched on a sample. This many gradient steps on all rows then follow,
        each of two passes or more.
    scale
        "auto" standardizes, draws in heavy tails and flags gaps; "standard" only standardizes;
        None leaves numbers as they are.
    missing
        The numbers that stand for a missing value: a list for all columns, a dict of lists by
        column, or None for none. "auto" finds codes such as 99 and -999.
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
        geometry: Literal["euclidean", "sphere", "simplex"] = "euclidean",
        geographic: bool | Literal["planar"] = False,
        solver: Literal["lbfgs", "cg", "online", "annealing"] = "lbfgs",
        refine: int = 0,
        scale: Scale = "auto",
        missing: Missing = "auto",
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
        self.refine = refine
        self.scale = scale
        self.missing = missing
        self.bins = bins
        self.warm_start = warm_start
        self.progress = progress
        self.random_state = random_state

    def _check_parameters(self) -> None:
        self._require_number("n_clusters", 1, MOST_CLUSTERS, whole=True)
        self._require_number("refine", 0, 10_000, whole=True)
        self._require_choice("marginal", "vq", "mog")
        self._require_choice("geometry", "euclidean", *GEOMETRIES)
        self._require_choice("solver", "lbfgs", "cg", *solvers.SOLVERS)
        usual = self.solver in ("lbfgs", "cg") and self.marginal == "vq" and not self.geographic
        if self.geometry != "euclidean" and not usual:
            raise ValueError(
                f"geometry={self.geometry!r} takes solver 'lbfgs' or 'cg' and marginal 'vq', and "
                "is not geographic."
            )
        self._check_objective_parameters()

    def _rows_needed(self, n_columns: int) -> int:
        per_parameter = ROWS_PER_PARAMETER * self.n_clusters * (n_columns + 1)
        return int(max(60_000, min(per_parameter, 30_000_000 // n_columns)))

    def _task(self, training: Training, class_weights: Floats | None = None) -> Task:
        if self.equalize == "auto":
            bits = entropy(
                training.sample.class_weights if class_weights is None else class_weights
            )
            equalize = 0.1 * min(1, bits / np.log2(max(self.n_clusters, 2)))
        else:
            equalize = self.equalize
        criterion = Criterion(self.prior, equalize, self.vq_weight, self.marginal)
        smoothing = None if self.smoothing == "auto" else self.smoothing
        solver: Solver = "cg" if self.solver == "cg" else "lbfgs"
        return Task(int(self.n_clusters), criterion, smoothing, solver, self._rng())

    def _search(
        self, training: Training, task: Task, earlier: xr.Dataset | None
    ) -> Iterator[Snapshot]:
        sample = training.sample
        if self.geometry != "euclidean":
            return documents.search(task, GEOMETRIES[self.geometry], sample, task.smoothing)
        start = None if earlier is None else training.to_core(earlier["prototypes"].values)
        if self.solver in solvers.SOLVERS and self.n_clusters > 1 and self.vq_weight < 1:
            return solvers.solve(
                task, self.solver, sample, start if self.warm_start is True else None
            )
        if earlier is None or start is None:
            return search(task, sample)
        recipe = Recipe(**{part.name: earlier.attrs[part.name] for part in fields(Recipe)})
        unchosen = self.smoothing == "auto" and not earlier.attrs["smoothing_was_chosen"]
        carry_on = challenge if self.warm_start == "challenge" or unchosen else resume
        return carry_on(task, sample, start, recipe)

    def _refined(
        self, training: Training, task: Task, snapshots: Iterator[Snapshot]
    ) -> Iterator[Snapshot]:
        whole = training.whole
        if whole is None or self.refine == 0 or self.n_clusters == 1:
            yield from snapshots
            return
        for last in snapshots:
            stage = "passes over all rows" if last.progress == 1 else last.stage
            yield replace(last, progress=last.progress / 10, stage=stage)
        sample, recipe = training.sample, last.recipe
        posterior = WholePosterior(
            whole, training, task.criterion, whole.count / sample.weights.sum()
        )
        moves, smoothing = (
            task.moves(sample, task.scatter(sample), recipe),
            min(recipe.smoothing, LADDER[0]),
        )
        prototypes = moves.tidy(
            moves.climb(last.prototypes[None], smoothing, self.refine, posterior)
        )
        yield replace(last, prototypes=prototypes[0])

    def _steps(self, training: Training, like: Ints | None) -> Generator[Step, None, None]:
        training.require_distinct(self.n_clusters)
        task = self._task(training)
        like = None if like is None else like[training.probe]
        earlier = self._earlier(training) if self.warm_start else None
        if like is None and earlier is not None:
            like = self.assign(training.points[training.probe])
        last = None
        for snapshot in self._refined(training, task, self._search(training, task, earlier)):
            if changed := snapshot.prototypes is not last:
                build = lazily(_result, training, task, snapshot, like)
            last = snapshot.prototypes
            yield Step(snapshot.stage, snapshot.progress, build, changed)

    def iter_sizes(self, training: Training, counts: list[int]) -> Iterator[Floats]:
        """Yield Euclidean prototypes for each of the falling `counts`, each from the last."""
        tasks = (copy(self).set_params(n_clusters=count)._task(training) for count in counts)
        return map(training.from_core, shrinking(tasks, training.sample))

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Present each row once to the on-line algorithm.

        The first call fixes the scaling and places the prototypes, so its rows should be a fair
        sample. New classes may come later. The contingency table forgets old rows as the cells
        move; the labels, sizes and centroids are those of the latest call.
        """
        self._check_parameters()
        if self.geometry != "euclidean":
            raise ValueError("partial_fit needs geometry='euclidean'.")
        with single_blas_thread():
            if not self.__sklearn_is_fitted__():
                first = copy(self).set_params(solver="online")
                training = first.prepare(X, y, sample_weight)
                *_, step = first.iter_prepared(training)
                self._state = streaming.begun(step.result, self._task(training), training)
                return self
            state, name = self.result_, type(self).__name__
            if state.sizes["cluster"] != self.n_clusters:
                raise ValueError(
                    "n_clusters cannot change during a stream. Call fit to start anew."
                )
            chunk = Training.like(state, X, y, sample_weight, name, grow=True)
            task = self._task(chunk, state["contingency"].values.sum(axis=0))
            state = state if "rows_seen" in state.attrs else streaming.begun(state, task, chunk)
            self._state = streaming.continued(state, task, chunk)
        return self


def _result(training: Training, task: Task, snapshot: Snapshot, like: Ints | None) -> xr.Dataset:
    criterion = task.criterion
    chosen = task.smoothing is None and criterion.vq_weight < 1 and task.n_clusters > 1
    attrs = {name: float(value) for name, value in asdict(snapshot.recipe).items()}
    attrs |= {"equalize": float(criterion.equalize), "smoothing_was_chosen": int(chosen)}
    if training.is_sparse:
        return results.of_documents(training, snapshot.prototypes, like).assign_attrs(attrs)
    result = results.of_voronoi(training, training.from_core(snapshot.prototypes), like)
    prototypes = training.to_core(result["prototypes"].values)
    objective = criterion.of_prototypes(training.sample, prototypes[None])[0]
    return result.assign_attrs(attrs, objective=float(objective))
