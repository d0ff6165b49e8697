"""Discriminative clustering as an estimator."""

from collections.abc import Generator, Iterator
from copy import copy, deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from dcviz.core.dc import documents, schedule, search, solvers, strategies
from dcviz.core.dc.objective import Criterion
from dcviz.core.dc.strategies import Strategy, Task
from dcviz.core.kernel.blocks import single_blas_thread
from dcviz.core.kernel.optimize import Solver
from dcviz.core.kernel.sample import Sample
from dcviz.core.kernel.steps import better_of_warm_and_fresh
from dcviz.core.stats.geometry import GEOMETRIES
from dcviz.core.stats.sparse_kmeans import cells
from dcviz.core.types import Floats, Ints
from dcviz.data.scaling import Scale
from dcviz.data.schema.missing import Missing
from dcviz.data.table import Table
from dcviz.data.target import Bins, OutcomeName
from dcviz.models import results, streaming
from dcviz.models.base import SEARCHED_ROWS
from dcviz.models.clusterer import MOST_CLUSTERS, Clusterer
from dcviz.models.out_of_core.passes import PopulationPosterior
from dcviz.models.partitions import VoronoiCells
from dcviz.models.rows import EncodedRows
from dcviz.models.steps import Step, finish
from dcviz.models.strategy_records import describe_step, recorded_strategy
from dcviz.models.validation.count import default_count, is_too_fine
from dcviz.models.validation.cross_validation import CrossValidation, cold_copy

# The pull toward equal sizes that "auto" gives at most: it keeps cells alive at little cost.
_EQUALIZE = 0.1


class DiscriminativeClustering(Clusterer):
    """Voronoi cells of the features that are as informative as possible about a target.

    Maximizes (1 - w) MAP_DC / (N H(c)) - w E_VQ / E_total, where MAP_DC is the marginalized
    likelihood of the table of clusters by classes, and w is `vq_weight`.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        From 1 to 500. "auto" takes the fewest that do as well as any on held-out rows, as an
        explorer does; the count is then ``result_.sizes["cluster"]``.
    vq_weight : float, default=0
        The λ slider, from 0 (informative clusters) to 1 (compact ones: K-means).
    marginal : {"vq", "mog"}, default="vq"
        What `vq_weight` trades against: K-means ("vq") or a mixture of Gaussians ("mog").
    equalize : float or "auto", default="auto"
        The pull toward equal sizes, the paper's β - 1; 0 is off. "auto" is 0.1, and less where
        the target holds fewer bits than the cluster numbers do.
    smoothing : float or "auto", default="auto"
        How soft the borders are in training: 1 over the spread of a logit within a class. 0.6 is
        soft and 0.08 sharp. "auto" chooses from the data.
    prior : float, default=1
        The Dirichlet prior's count in each cell of the table, n⁰. For a quantity, the rows or
        events that the prior on a cluster's mean is worth.
    geometry : {"euclidean", "sphere", "simplex"}, default="euclidean"
        "euclidean", or for texts and sparse counts "sphere" (cosine cells, on TF-IDF) or "simplex"
        (Kullback-Leibler cells, on word distributions). There `smoothing` is a weight decay.
    geographic : bool or "planar", default=False
        X is longitude and latitude, projected coordinates, or a GeoDataFrame. "planar" says that
        small coordinates, as on a site plan, are not degrees.
    solver : {"lbfgs", "cg", "online", "annealing"}, default="lbfgs"
        "lbfgs"; "cg", the paper's conjugate gradients; or for Euclidean cells "online", the
        stochastic algorithm that `partial_fit` uses, or "annealing" of the hard partition.
    refine : int, default=0
        A large table is searched on a sample. This many gradient steps on all rows then follow,
        each of two passes or more.
    scale : {"auto", "standard", None}, default="auto"
        "auto" standardizes, draws in heavy tails and flags gaps; "standard" only standardizes;
        None leaves numbers as they are.
    missing : list, dict, None or "auto", default="auto"
        The numbers that stand for a missing value: a list for all columns, a dict of lists by
        column, or None for none. "auto" finds codes such as 99 and -999.
    outcome : {"auto", "classes", "amounts", "counts"}, default="auto"
        What a numeric target is. "auto" takes measurements for amounts, whole numbers that thin
        out from 0 for counts, and a few codes for classes.
    bins : int, list of edges, None or "auto", default="auto"
        Make classes of a numeric target: so many quantile bins, bins that begin at these edges, or
        with None its very values.
    warm_start : bool or "challenge", default=False
        True continues from the last fit, splitting or merging if `n_clusters` changed. On
        other rows the strategy and the smoothing are chosen afresh. "challenge" then also searches
        from scratch and keeps the better. Both keep cluster numbers.
    progress : bool, default=True
        Show a progress bar once a fit has taken two seconds.
    random_state : int, Generator or None, default=0
        The same seed gives the same result.

    Attributes
    ----------
    labels_ : ndarray of shape (rows,)
        The cluster of each training row.
    result_ : xarray.Dataset
        ``prototypes`` (scaled space), ``centroids`` (the user's units), ``contingency``,
        ``sizes``, ``labels``, and each column's ``treatment``. ``attrs["strategy"]`` names
        what ran: "DC objective", or a fallback that did better on held-out rows.

    References
    ----------
    S. Kaski, *Discriminative Clustering*, eq. 3.

    J. Sinkkonen, *Learning Metrics and Discriminative Clustering*, thesis, 2003, section 3.2.

    Examples
    --------
    >>> import dcviz
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = dcviz.DiscriminativeClustering(3).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 1  # bits per unseen row
    True
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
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
        outcome: OutcomeName = "auto",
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
        self.outcome = outcome
        self.bins = bins
        self.warm_start = warm_start
        self.progress = progress
        self.random_state = random_state

    def _check_parameters(self) -> None:
        self._require_number("n_clusters", 1, MOST_CLUSTERS, whole=True, also=("auto",))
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

    @property
    def _count(self) -> int:
        """The number of clusters. Only `_iter_fit` chooses it."""
        if self.n_clusters != "auto":
            return int(self.n_clusters)
        if not self.__sklearn_is_fitted__():
            raise ValueError("n_clusters='auto' is chosen by fit. Here, give a number.")
        return self.result_.sizes["cluster"]

    def _iter_fit(self, *data: Any) -> Iterator[Step]:
        if self.n_clusters != "auto":
            return super()._iter_fit(*data)
        model = cold_copy(self, n_clusters=2)
        if not isinstance(table := model._checked(*data), Table):
            raise TypeError("n_clusters='auto' needs rows in memory. Choose it on a sample.")
        return self._iter_chosen(model, table)

    def _iter_chosen(self, model: Self, table: Table) -> Iterator[Step]:
        """Choose the count, and fit `model` with it, or with fewer if a cluster is too small."""
        rows = model._prepare(table)
        count = finish(default_count(CrossValidation(model, table, rows), model, rows))
        while True:
            for step in model.set_params(n_clusters=count)._iter_rows(rows):
                if step.done and is_too_fine(step.result["contingency"].values):
                    break
                self._state = model._state
                yield step
            else:
                return
            count -= 1

    def _bends(self) -> bool:
        """K-means and the plain mixture, at ``vq_weight=1``, must not learn from the target."""
        plain = self.geometry == "euclidean" and not self.geographic
        return plain and self.scale == "auto" and self.vq_weight < 1

    def _rows_needed(self, n_columns: int) -> int:
        per_parameter = schedule.FINISH.rows_per_parameter * self._count * (n_columns + 1)
        return int(max(SEARCHED_ROWS, min(per_parameter, 30_000_000 // n_columns)))

    def _sample(self, rows: EncodedRows) -> Sample:
        """Return the rows to search. Documents and the on-line solver take a quantity's bins."""
        by_class = self.geometry != "euclidean" or self.solver == "online"
        return rows.sample if by_class else rows.outcome_sample

    def _task(self, rows: EncodedRows, class_weights: Floats | None = None) -> Task:
        criterion = Criterion(self.prior, 0, self.vq_weight, self.marginal)
        totals = self._sample(rows).totals if class_weights is None else class_weights
        if class_weights is None and self._sample(rows).statistics is not None:
            criterion = criterion.about(rows.searched_outcome)
        equalize = self.equalize
        if equalize == "auto":
            bits = criterion.outcome.information(totals)
            equalize = _EQUALIZE * min(1, bits / np.log2(max(self._count, 2)))
        criterion = replace(criterion, equalize=equalize)
        smoothing = None if self.smoothing == "auto" else self.smoothing
        solver: Solver = "cg" if self.solver == "cg" else "lbfgs"
        return Task(self._count, criterion, smoothing, solver, self._rng())

    def _start(self, rows: EncodedRows) -> Floats | None:
        """Return the last fit's prototypes for a warm start; of documents, their normals."""
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return None
        if self.geometry == "euclidean":
            prototypes = self.result_["prototypes"].values
            return rows.to_core(prototypes) if self._can_continue(rows) else None
        if self.result_.attrs.get("geometry") != self.geometry:
            return None
        # A word that the last fit did not know favours no cluster.
        normals = GEOMETRIES[self.geometry].normals(self.result_["prototypes"].values)
        known = self.result_.indexes["feature"].get_indexer(rows.encoder.features)
        centred = normals - normals.mean(axis=0)
        return np.where(known >= 0, centred[:, known], 0) if known.max() >= 0 else None

    def _fresh(self, task: Task, sample: Sample) -> Iterator[strategies.Step]:
        if self.geometry == "euclidean":
            return search.search(task, sample)
        return documents.search(task, GEOMETRIES[self.geometry], sample, task.smoothing)

    def _warm(
        self, task: Task, sample: Sample, start: Floats, strategy: Strategy | None
    ) -> Iterator[strategies.Step]:
        """Continue from `start`, by a `strategy` that is selected afresh if it is None."""
        if self.geometry != "euclidean":
            decay = task.smoothing or (None if strategy is None else strategy.smoothing)
            return documents.search(task, GEOMETRIES[self.geometry], sample, decay, start)
        if strategy is None:
            return search.resume_on_new_rows(task, sample, start)
        return search.resume(task, sample, start, strategy)

    def _objective(self, task: Task, sample: Sample, prototypes: Floats) -> float:
        if self.geometry == "euclidean":
            return float(task.criterion.of_prototypes(sample, prototypes[None])[0])
        return documents.objective(task, GEOMETRIES[self.geometry], sample, prototypes)

    def _search(
        self, task: Task, sample: Sample, start: Floats | None
    ) -> Iterator[strategies.Step]:
        if self.solver in solvers.SOLVERS and self._count > 1 and self.vq_weight < 1:
            start = start if self.warm_start is True else None
            return solvers.solve(task, self.solver, sample, start)
        if start is None:
            return self._fresh(task, sample)
        attrs = self.result_.attrs
        strategy = recorded_strategy(attrs) if "strategy" in attrs else None
        unchosen = self.smoothing == "auto" and not attrs["smoothing_was_chosen"]
        if self.warm_start != "challenge" and not unchosen:
            same_rows = attrs.get("chosen_on") == sample.fingerprint
            return self._warm(task, sample, start, strategy if same_rows else None)
        cold = replace(task, rng=deepcopy(task.rng))  # so that it draws what a cold fit would
        return better_of_warm_and_fresh(
            self._warm(task, sample, start, strategy),
            self._fresh(cold, sample),
            objective=partial(self._objective, task, sample),
            # At the far end of `vq_weight` the result is always the same K-means.
            comparable=lambda warm, fresh: warm == fresh and task.criterion.vq_weight < 1,
            near_tie=schedule.NEAR_TIE,
        )

    def _refined(
        self, rows: EncodedRows, task: Task, steps: Iterator[strategies.Step]
    ) -> Iterator[strategies.Step]:
        if rows.population is None or self.refine == 0 or self._count == 1:
            yield from steps
            return
        for last in steps:
            stage = "passes over all rows" if last.progress == 1 else last.stage
            yield replace(last, progress=last.progress / 10, stage=stage)
        sample, strategy = self._sample(rows), last.settings
        posterior = PopulationPosterior(rows, task.criterion)
        optimizer = task.optimizer(sample, task.scatter(sample), strategy)
        smoothing = min(strategy.smoothing, schedule.SMOOTHINGS[0])
        refined = optimizer.optimize(last.solution[None], smoothing, self.refine, posterior)
        if strategy.name in strategies.FALLBACKS:
            strategy = replace(strategy, name=strategies.OBJECTIVE, smoothing=smoothing)
        yield strategies.Step(optimizer.tidy(refined)[0], strategy)

    def _steps(self, rows: EncodedRows, like: Ints | None) -> Generator[Step, None, None]:
        rows.require_distinct(self._count)
        task, start = self._task(rows), self._start(rows)
        if like is None and start is not None and rows.is_sparse:
            like = cells(start, rows.points[rows.probe])
        like = self._numbers_like(rows, like)
        steps = self._refined(rows, task, self._search(task, self._sample(rows), start))
        yield from results.described(
            steps, partial(describe_step, rows, self._sample(rows), task, like)
        )

    def _iter_sizes(self, rows: EncodedRows, counts: list[int]) -> Iterator[Self]:
        """Merge down from the most clusters, which is several times as fast as a fit of each."""
        if self.geometry != "euclidean" or self.solver in solvers.SOLVERS:
            yield from super()._iter_sizes(rows, counts)
            return
        rows.require_distinct(counts[0])
        tasks = (copy(self).set_params(n_clusters=count)._task(rows) for count in counts)
        for prototypes in search.merge_down(tasks, self._sample(rows)):
            cells = VoronoiCells(rows.from_core(prototypes))
            yield self._with_result(results.describe(rows, cells, None))

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Present each row once to the on-line algorithm.

        The first call fixes the scaling and places the prototypes, so its rows should be a fair
        sample. New classes may come later. The contingency table forgets old rows as the cells
        move; the labels, sizes and centroids are those of the latest call.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        self

        Examples
        --------
        >>> import dcviz
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = dcviz.DiscriminativeClustering(3).partial_fit(X[::2], y[::2])
        >>> model.partial_fit(X[1::2], y[1::2]).score(X, y) > 1
        True
        """
        self._check_parameters()
        if self.geometry != "euclidean":
            raise ValueError("partial_fit needs geometry='euclidean'.")
        with single_blas_thread():
            if not self.__sklearn_is_fitted__():
                first = copy(self).set_params(solver="online")
                rows = first._prepare(first._checked(X, y, sample_weight))
                *_, step = first._iter_rows(rows)
                self._state = streaming.begun(step.result, first._task(rows), rows)
                return self
            state = self.result_
            if state.sizes["cluster"] != self._count:
                raise ValueError(
                    "n_clusters cannot change during a stream. Call fit to start anew."
                )
            chunk = self._new_rows(self._new_table(X, y, sample_weight), grow=True)
            task = self._task(chunk, state["contingency"].values.sum(axis=0))
            state = state if "rows_seen" in state.attrs else streaming.begun(state, task, chunk)
            self._state = streaming.continued(state, task, chunk)
        return self
