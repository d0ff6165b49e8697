"""From a table and settings to results: the one path of the explorer and the command line."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any

from dcviz.analysis import plan
from dcviz.analysis.describe import maps
from dcviz.analysis.describe.atlas import Atlas
from dcviz.analysis.result import CoursePoint, Inputs, Result, TradeOffPoint
from dcviz.analysis.rows import Rows
from dcviz.core.kernel.blocks import on_one_blas_thread
from dcviz.core.types import Ints
from dcviz.data.schema import roles
from dcviz.data.source import Source
from dcviz.models.clusterer import Clusterer
from dcviz.models.som import LearningMetricSOM

Results = Generator[Result, None, None]
Progress = Callable[[str, float], None]

# A change in any of these has the table encoded anew.
_ENCODING_SETTINGS = (*plan.COLUMN_ROLES, *plan.ENCODING_PARAMETERS)
# The score of a fit to this many rows is known to a few thousandths of a bit.
_TWIN_ROWS = 60_000
# About as often as a page can be repainted.
_SECONDS_BETWEEN_RESULTS = 0.08
# Enough for a slider that is moved back and forth.
_KEPT_BASELINES = 8
# Where a progress bar stands after the fit to all rows, and after its twin.
_FITTED, _SCORED = 0.55, 0.9


def _silent(stage: str, share: float) -> None:
    """Report no progress."""


class Pipeline:
    """Fits one method to one table under changing settings, and reuses all that it can.

    Parameters
    ----------
    unused
        The columns that are left out by default, with reasons. Results see later additions.
    all_rows
        Whether the model is fitted to all rows, and judged by a twin that holds some out.
        Otherwise the model itself holds them out, and each fit continues from the last.
    lazy
        A Dask frame to fit `all_rows` of, if the source is only a sample of it.
    """

    def __init__(
        self,
        source: Source,
        method: plan.Method,
        unused: dict[str, str],
        *,
        boundary: Any = None,
        all_rows: bool = False,
        lazy: Any = None,
        progress: Progress = _silent,
    ) -> None:
        self._source, self._method, self._unused = source, method, unused
        self._boundary, self._all_rows, self._lazy = boundary, all_rows, lazy
        self._progress = progress
        self._encoded_for: list[Any] | None = None
        self._model: Any = None
        self._last: Result | None = None
        self._settled_cells: Ints | None = None
        self._density_lens: tuple[Any, str, maps.Lens] | None = None

    def run(self, settings: dict[str, Any]) -> Iterator[Result]:
        """Yield ever better results; the last is `done`. To cancel, stop iterating.

        `settings` has the columns' roles, the estimator's parameters, and a map's ``n_regions``.
        """
        if self._last is not None and _only_regions_differ(self._last, settings):
            results = self._regroup(self._last, settings)
        elif self._all_rows:
            results = self._fit_all_rows(settings)
        else:
            results = self._fit_training_rows(settings)
        for result in on_one_blas_thread(results):
            self._last = result
            yield result

    def _regroup(self, last: Result, settings: dict[str, Any]) -> Results:
        assert last.lens is not None
        yield replace(last.with_regions(settings["n_regions"], last.lens, last), settings=settings)

    def _fit_all_rows(self, settings: dict[str, Any]) -> Results:
        """Yield the partition, and then the same with its verdict."""
        model = self._method.model(self._source, settings)
        X, y, weights, groups = given = self._given(settings)
        whole = given if self._lazy is None else [_same_columns(self._lazy, own) for own in given]
        for step in model.iter_fit(*whole):
            self._progress(step.stage, _FITTED * step.progress)
        n_regions = settings.get("n_regions", maps.N_REGIONS)
        result = Result.of_model(
            model, X, y, weights, groups=groups, n_regions=n_regions, boundary=self._boundary
        )
        result = replace(result, settings=settings, given=self._inputs_of(result))
        yield replace(result, done=False)
        yield self._judged(result)

    def _judged(self, result: Result) -> Result:
        """Give a fit to all rows the verdict of its twin."""
        try:
            model = self._prepare(result.settings, most_rows=_TWIN_ROWS)
            twin = deque(self._train(model, result.settings, lambda own: own), maxlen=1)[0]
        except ValueError:  # the rows are enough for the clusters only when none is held out
            return result.scored()
        return replace(
            result,
            twin=twin,
            verdict=twin.verdict,
            baseline=twin.baseline,
            course=twin.course,
            trade_off=twin.trade_off,
        )

    def _fit_training_rows(self, settings: dict[str, Any]) -> Results:
        start = time.perf_counter()
        model = self._prepare(settings)
        if isinstance(model, LearningMetricSOM):
            yield from self._estimate_density(model)
        yield from self._train(model, settings, self._for_views, start)

    def _given(self, settings: dict[str, Any]) -> list[Any]:
        """Return X, y, the weights and the groups."""
        return [*plan.sides(self._source, settings), *self._source.extras()]

    def _prepare(self, settings: dict[str, Any], most_rows: int | None = None) -> Any:
        """Return the model, with the table encoded for it. A new encoding or seed starts cold."""
        fresh = self._method.model(self._source, settings, warm=True)
        encoding = [fresh.geometry, *(settings.get(name) for name in _ENCODING_SETTINGS)]
        if encoding != self._encoded_for:
            self._encoded_for = None
            self._encode(fresh, settings, most_rows)
            self._encoded_for, self._model = encoding, fresh
        elif type(fresh) is not type(self._model) or fresh.random_state != self._model.random_state:
            self._model = fresh
        return self._model.set_params(**fresh.get_params(deep=False))

    def _encode(self, model: Clusterer, settings: dict[str, Any], most_rows: int | None) -> None:
        """Split and encode the table. A large one is trained and previewed on samples."""
        rows = Rows.of(model, *self._given(settings))
        self._rows = rows if most_rows is None else rows.at_most(most_rows)
        study = self._study = self._rows.study(model)
        self._training, self._whole = replace(study.training, whole=None), study.training.whole
        self._sampled: Ints | None
        self._preview, self._sampled = (study, None) if self._whole is None else study.preview()
        self._baselines: dict[str, Result] = {}
        self._inputs: Inputs | None = None
        self._atlases: tuple[Atlas, Atlas] | None = None

    def _estimate_density(self, model: LearningMetricSOM) -> Results:
        """Fit p(c | x) unless the last one still serves, showing the last result meanwhile."""
        fitting = model.estimate_density(self._training, reuse=True, warn=False)
        try:
            while True:
                next(fitting)
                if self._last is not None:
                    waiting = CoursePoint(0, "estimating the density", self._last.verdict)
                    yield replace(self._last, course=(waiting,), done=False)
        except StopIteration as stop:
            estimate = stop.value
        known = self._density_lens
        if known is None or known[0] is not estimate or known[1] != model.distance:
            space = model.mixed_space(self._study.training, estimate, 1)
            lens = maps.Lens.of(space, self._study, estimate.informative)
            self._density_lens = estimate, model.distance, lens

    def _train(
        self,
        model: Any,
        settings: dict[str, Any],
        finish: Callable[[Result], Result],
        start: float | None = None,
    ) -> Results:
        """Fit the training rows, passing each new partition through `finish`."""
        start = start or time.perf_counter()
        course: list[CoursePoint] = []
        # The first fit is waited for, so nobody would see its steps.
        watched = self._last is not None and not self._all_rows

        def reached(result: Result, stage: str, done: bool = False) -> Result:
            baseline = self._baseline(model, fit=done)
            course.append(CoursePoint(time.perf_counter() - start, stage, result.verdict))
            result = replace(result, baseline=baseline, course=tuple(course), done=done)
            return _with_trade_off(result, self._last)

        def of(study: Any, model: Any, sampled: Ints | None) -> Result:
            result = Result.of(study, model).scored()
            return finish(replace(result, settings=settings, rows=self._rows, sampled=sampled))

        result: Result | None = None
        due = time.perf_counter() + self._method.first_result_after
        for step in model.iter_prepared(self._training, self._numbering()):
            self._progress("scoring on unseen rows", _FITTED + (_SCORED - _FITTED) * step.progress)
            now = time.perf_counter()
            if step.changed:
                result = None
            if step.done or now < due:
                continue
            if watched:
                result = result or of(self._preview, model, self._sampled)
                yield reached(result, step.stage)
                due = time.perf_counter() + _SECONDS_BETWEEN_RESULTS
            else:  # a few steps, ever further apart, are kept for a report to score
                course.append(CoursePoint(now - start, step.stage, None, model.frozen()))
                due = now + max(now - start, _SECONDS_BETWEEN_RESULTS / 4)

        result = result or of(self._preview, model, self._sampled)
        if self._whole is not None:
            yield reached(result, "counting all rows")
            counts = model.tallied(self._whole)
            result = of(self._study, model.with_result(counts), None)
            trained = ~self._study.scoring
            counts = counts.isel(row=trained, y_row=trained, missing_dims="ignore")
            result = replace(result, model=model.with_result(counts))
        self._settled_cells = result.cells
        unseen = self._whole is not None or not (watched and course)
        if unseen and self._baseline(model, fit=False) is None:
            yield reached(result, "comparing")
        yield reached(result, "done", done=True)

    def _numbering(self) -> Ints | None:
        """Return the last settled labels of the rows that steps describe, to number clusters by."""
        if self._settled_cells is None:
            return None
        rows = ~self._study.scoring if self._whole is None else self._whole.rows
        return self._settled_cells[rows]

    def _baseline(self, model: Any, fit: bool) -> Result | None:
        """Return the result of ignoring the target: a recent one, or if asked a new `fit`."""
        baseline = self._method.baseline(model)
        key = repr(baseline)
        if fit and key not in self._baselines:
            recent = dict(list(self._baselines.items())[1 - _KEPT_BASELINES :])
            self._baselines = recent | {key: Result.of_fit(self._study, baseline).scored()}
        return self._baselines.get(key)

    def _for_views(self, result: Result) -> Result:
        """Add the inputs, and a map's regions or the outlines of geographic ones."""
        if self._inputs is None:
            self._inputs = self._inputs_of(result)
        result = replace(result, given=self._inputs)
        if result.is_map:
            if self._density_lens is None:
                lens = maps.Lens.of(result.model.space, result.study, informative=True)
            else:
                lens = self._density_lens[2]
            return result.with_regions(result.settings["n_regions"], lens, self._last)
        if result.is_geographic:
            if self._atlases is None:
                scaler, X = result.encoder.scaler, self._source.located
                atlas = Atlas.of(scaler, self._study.points, X, self._boundary)
                self._atlases = atlas, atlas.of_rows(self._sampled)
            whole, preview = self._atlases
            return result.with_outlines(whole if result.sampled is None else preview, self._last)
        return result

    def _inputs_of(self, result: Result) -> Inputs:
        restating = []
        if not (self._source.coords or result.is_associative or result.is_documents):
            features = self._source.table[list(dict.fromkeys(result.encoder.sources))]
            study = result.study if result.sampled is None else self._study
            restating = roles.restating_target(features, study.classes)
        return Inputs(self._source, self._method, self._boundary, self._unused, restating)


def _only_regions_differ(last: Result, settings: dict[str, Any]) -> bool:
    return last.done and last.is_map and last.differs_only_in(settings, "n_regions")


def _with_trade_off(result: Result, last: Result | None) -> Result:
    """Add a result to the last one's curve, which starts anew unless only its slider moved."""
    if not result.is_clustering:
        return result
    curve = {}
    if last is not None and last.differs_only_in(result.settings, result.trade_off_setting):
        curve = dict(last.trade_off)
    curve[result.trade_off_value] = TradeOffPoint(result.compactness, result.score, result.done)
    return replace(result, trade_off=curve)


def _same_columns(lazy: Any, part: Any) -> Any:
    """Return the column or columns of a Dask frame that `part` is a sample of."""
    if part is None:
        return None
    return lazy[part.name if part.ndim == 1 else list(part)]


def analyse(
    table: Any,
    *,
    method: str | None = None,
    target: Any = None,
    features: Any = None,
    paired: Any = None,
    coords: Any = None,
    weights: Any = None,
    groups: Any = None,
    ignore: Sequence[str] = (),
    n_clusters: Sequence[int] = (),
    progress: Progress = _silent,
    settings: dict[str, Any] | None = None,
    lazy: Any = None,
) -> Result:
    """Run a pipeline once, on all rows, and return its last result.

    The roles are as for `explore`. `n_clusters` is of clusters, a map's regions, or both sides.
    If `table` is a sample of a `lazy` frame, the model is fitted to that.
    """
    method, coords = plan.choose_method(table, method, target, features, paired, coords)
    source = Source.of(table, coords, weights, groups).without(ignore)
    columns, unused = plan.assign_roles(source, method, target, features, paired)
    used = {*columns["features"], *columns.get("paired", ())}
    if both := used & set(source.named(ignore, "a column to ignore")):
        raise ValueError(f"{min(both)!r} is both used and ignored.")
    how, settings = plan.METHODS[method], settings or {}
    if unknown := set(settings) - set(how.estimator().get_params()):
        raise ValueError(f"{how.title} has no setting {min(unknown)!r}.")
    settings = settings | plan.count_settings(source, method, columns, n_clusters) | columns
    pipeline = Pipeline(source, how, unused, all_rows=True, lazy=lazy, progress=progress)
    return deque(pipeline.run(settings), maxlen=1)[0]
