"""From a table and settings to results: the one path of the explorer and the command line.

A settled result is the estimator's own fit to all rows, from a cold start, so it depends on the
table's content and the settings alone. What came before gives it only numbers and colours.
"""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from dcviz.analysis import cubes, plan, roles
from dcviz.analysis.describe import maps
from dcviz.analysis.names import Naming
from dcviz.analysis.prepared import PreparedTable, sample_key
from dcviz.analysis.result import (
    COMPARING,
    VALIDATING,
    WORDING_SETTINGS,
    Inputs,
    Result,
    Status,
    TradeOffPoint,
)
from dcviz.core.kernel.blocks import on_one_blas_thread
from dcviz.data.columns import Columns
from dcviz.data.sizes import with_sizes
from dcviz.data.table import Table
from dcviz.data.treatment import Reason
from dcviz.models.clusterer import Clusterer
from dcviz.models.regionalization import Regionalization
from dcviz.models.som import LearningMetricSOM
from dcviz.models.validation.count import default_count, is_too_fine
from dcviz.models.validation.cross_validation import cold_copy

Results = Generator[Result, None, None]
Progress = Callable[[str, float], None]
Answer = TypeVar("Answer")

# About as often as a page can be repainted.
_SECONDS_BETWEEN_RESULTS = 0.08
# Where a progress bar stands after the count is chosen, after the fit, and after its validation.
_CHOSEN, _FITTED, _VALIDATED = 0.2, 0.45, 0.9
_CHOOSING = "choosing the number of clusters"
# The clusters that are shown until their number is chosen.
_GLIMPSED_COUNT = 4


def _silent(stage: str, share: float) -> None:
    """Report no progress."""


class Pipeline:
    """Fits one method to one table under changing settings, and reuses all that it can.

    Parameters
    ----------
    left_out
        Columns that were left out for reasons of their own, beyond those of `columns`.
    lazy
        A Dask frame to fit, if the table is only a sample of it.
    glimpses
        Whether someone waits for a picture, which then comes before the count is chosen.
    numbered_like
        Each row's cluster in an earlier fit, whose numbers the first one here follows.

    Attributes
    ----------
    new_rows
        A second table, for the results of the next run to show.
    """

    def __init__(
        self,
        columns: Columns,
        method: plan.Method,
        left_out: dict[str, Reason],
        *,
        boundary: Any = None,
        lazy: Any = None,
        progress: Progress = _silent,
        glimpses: bool = False,
        numbered_like: Any = None,
    ) -> None:
        self._glimpses, self._numbered_like = glimpses, numbered_like
        self._columns, self._method, self._left_out = columns, method, left_out
        self._boundary, self._lazy, self._progress = boundary, lazy, progress
        self._encoded_for: list[Any] | None = None
        self._encoding: PreparedTable
        # The latest result, and the latest whose fit had ended.
        self._last: Result | None = None
        self._fitted: Result | None = None
        self._naming = Naming()
        self.new_rows: Any = None
        self._lens: tuple[Any, str, maps.Lens] | None = None

    def run(self, settings: dict[str, Any]) -> Iterator[Result]:
        """Yield ever better results; the last is `done`. To cancel, stop iterating.

        `settings` has the columns' roles, the estimator's parameters, and a map's ``n_regions``.
        An ``n_clusters`` of "auto" is chosen from the data, and results have the number.
        """
        last, start = self._last, time.perf_counter()
        is_done = last is not None and last.done
        is_same = last is not None and last.differs_only_in(settings)
        self._naming.ask(settings.get("cluster_names") or {}, self._fitted, alone=is_same)
        if last is not None and is_done and last.differs_only_in(settings, "n_regions"):
            results = self._reword(last, settings)
        else:
            results = self._fit(settings)
        for number, result in enumerate(on_one_blas_thread(results)):
            status = Status(result.status.stage, time.perf_counter() - start, number)
            self._last = replace(result, status=status, roster=self._encoding.roster(self.new_rows))
            yield self._last

    def _reword(self, last: Result, settings: dict[str, Any]) -> Results:
        """Yield the same fit under other names, or a map in another number of regions."""
        result = last
        if last.lens is not None and not last.differs_only_in(settings):
            result = last.with_regions(settings["n_regions"], last.lens, last).with_colours(last)
        self._fitted = self._naming.applied(replace(result, settings=settings), is_final=True)
        yield self._fitted

    def _fit(self, settings: dict[str, Any]) -> Results:
        automatic = settings.get("n_clusters") == "auto"
        model = self._method.model(
            self._columns, settings | ({"n_clusters": 2} if automatic else {})
        )
        is_new = self._encode(model, settings)
        if automatic:
            if self._glimpses and self._last is None:
                yield self._glimpse(model, settings)
            choosing = default_count(self._encoding.folds(model), model, self._encoding.rows)
            count = yield from self._meanwhile(choosing, _CHOOSING, 0, _CHOSEN)
            settings = settings | {"n_clusters": count}
            model.set_params(n_clusters=count)
        if isinstance(model, LearningMetricSOM):
            yield from self._find_lens(model)
        previewed = False
        if not is_new:
            previewed = yield from self._preview(model, settings)
        result = yield from self._settle(model, settings, show_steps=not previewed)
        while automatic and is_too_fine(result.table()):
            settings = settings | {"n_clusters": settings["n_clusters"] - 1}
            model.set_params(n_clusters=settings["n_clusters"])
            result = yield from self._settle(model, settings, show_steps=False)
        self._fitted = result
        yield replace(result, status=Status(VALIDATING))
        yield from self._validate(result)

    def _glimpse(self, model: Clusterer, settings: dict[str, Any]) -> Result:
        """Return the first step of a fit with a few clusters."""
        rows = self._encoding.rows
        count = min(rows.count_distinct(_GLIMPSED_COUNT), _GLIMPSED_COUNT)
        quick = cold_copy(model).set_params(n_clusters=count)
        next(quick._iter_rows(rows, None, count_all=False))
        return self._result(quick, settings | {"n_clusters": count}, _CHOOSING)

    def _encode(self, model: Clusterer, settings: dict[str, Any], resample: bool = False) -> bool:
        """Encode the table, unless the last encoding serves. Tell whether it is a new one."""
        size = settings.get("size") if isinstance(model, Regionalization) else None
        key = [*model._encoding_key(), *(settings.get(name) for name in roles.COLUMN_ROLES), size]
        if key == self._encoded_for and not resample:
            return False
        self._encoded_for, columns = None, self._columns
        target, used = roles.target_of(columns, settings), set(roles.columns_in(settings))
        given = columns.with_roles(*roles.sides(columns, settings), target)
        if size is not None:
            given = with_sizes(given, columns.table[columns.named([size], "the size")[0]])
        table = model._checked(given)
        assert isinstance(table, Table)
        reasons = self._left_out | columns.left_out(target)
        inputs = Inputs(
            columns,
            self._method,
            self._boundary,
            columns.dependence(target),
            left_out={name: why for name, why in reasons.items() if name not in used},
            recodings=[] if target is None else columns.recodings(target),
            giveaways=[],
        )
        self._encoding, self._encoded_for = PreparedTable(model, table, inputs), key
        return True

    def _meanwhile(
        self, work: Generator[float, None, Answer], stage: str, start: float, end: float
    ) -> Generator[Result, None, Answer]:
        """Run side work, and now and then yield the last result again, so that it can stop."""
        due = 0.0
        while True:
            try:
                self._progress(stage, start + (end - start) * next(work))
            except StopIteration as stop:
                return stop.value
            if self._last is not None and time.perf_counter() >= due:
                yield replace(self._last, status=Status(stage))
                due = time.perf_counter() + _SECONDS_BETWEEN_RESULTS

    def _find_lens(self, model: LearningMetricSOM) -> Results:
        """Fit p(c | x), which views use even while the map is Euclidean."""
        rows = self._encoding.rows
        fitting = model._estimate_density(rows)
        estimate = yield from self._meanwhile(fitting, "estimating the density", 0, _CHOSEN)
        if self._lens is None or self._lens[0] is not estimate or self._lens[1] != model.distance:
            lens = maps.Lens.of(model._mixed_space(rows, estimate, 1), rows, estimate.informative)
            self._lens = estimate, model.distance, lens

    def _preview(self, model: Any, settings: dict[str, Any]) -> Generator[Result, None, bool]:
        """Yield a quick look at the new settings, by adapting the last fit, if that can be done."""
        fitted = self._fitted
        if (
            fitted is None
            or type(fitted.model) is not type(model)
            or not hasattr(model, "warm_start")
        ):
            return False
        warm = fitted.model.frozen().set_params(
            **model.get_params(deep=False) | {"warm_start": True}
        )
        due = time.perf_counter() + self._method.first_result_after
        for step in warm._iter_rows(self._encoding.rows, self._numbers(), count_all=False):
            if time.perf_counter() >= due or step.done:
                break
        yield self._result(warm, settings, "adapting")
        return True

    def _settle(
        self, model: Clusterer, settings: dict[str, Any], show_steps: bool
    ) -> Generator[Result, None, Result]:
        """Fit from a cold start, and return the result on all rows."""
        if self._lazy is not None:
            return self._settle_lazily(model, settings)
        if sample_key(model, self._encoding.table) != self._encoding.sample_key:
            self._encode(model, settings, resample=True)
        rows, shown, stale = self._encoding.rows, self._last, show_steps
        due = time.perf_counter() + self._method.first_result_after
        for step in model._iter_rows(rows, self._numbers(), count_all=False):
            self._progress(step.stage, _CHOSEN + (_FITTED - _CHOSEN) * step.progress)
            stale |= show_steps and step.changed
            # The first fit is waited for, so nobody would see its steps.
            if shown is not None and not step.done and time.perf_counter() >= due:
                shown = self._result(model, settings, step.stage) if stale else shown
                yield replace(shown, status=Status(step.stage))
                due, stale = time.perf_counter() + _SECONDS_BETWEEN_RESULTS, False
        if rows.population is None:
            return self._result(model, settings, "done")
        yield self._result(model, settings, "counting all rows")
        model = model._with_result(model._counted(rows.population))
        return self._result(model, settings, "done", whole=True)

    def _settle_lazily(self, model: Clusterer, settings: dict[str, Any]) -> Result:
        """Fit the Dask frame, and return the result on the table that is a sample of it."""
        columns, lazy = self._columns, self._lazy
        X, y = (roles.lazy_like(lazy, part) for part in roles.sides(columns, settings))
        dependence = self._encoding.inputs.dependence
        names = columns.weights, dependence.unit, dependence.time
        weights, groups, times = (None if name is None else lazy[name] for name in names)
        for step in model.iter_fit(X, y, sample_weight=weights, groups=groups, time=times):
            self._progress(step.stage, _CHOSEN + (_FITTED - _CHOSEN) * step.progress)
        encoding = self._encoding
        encoding.rows = encoding.all_rows = model._new_rows(encoding.table)
        return self._result(model, settings, "done", whole=True)

    def _numbers(self) -> Any:
        """Return the last fit's labels of the rows that steps describe, to number clusters by."""
        cells, sampled = self._numbered_like, self._encoding.sampled
        if self._fitted is not None:
            cells = None if self._fitted.is_map else self._fitted.cells
        if cells is None or len(cells) != len(self._encoding.table):
            return None
        return cells if sampled is None else cells[sampled]

    def _result(
        self, model: Clusterer, settings: dict[str, Any], stage: str, whole: bool = False
    ) -> Result:
        """Return a model as views take it, on the rows that steps describe or the `whole` table."""
        encoding, before = self._encoding, self._fitted
        same_inputs = before is not None and before.given is encoding.inputs
        result = replace(
            Result.of(encoding.all_rows if whole else encoding.rows, model, trained=True),
            sampled=None if whole else encoding.sampled,
            settings=settings,
            status=Status(stage),
            given=encoding.inputs,
            expected=before.verdict or before.expected if before and same_inputs else None,
        )
        if before is not None and before.differs_only_in(settings, result.trade_off_setting):
            result = replace(result, trade_off=before.trade_off)
        if result.is_map:
            space = result.partition.space
            lens = self._lens[2] if self._lens else maps.Lens.of(space, encoding.rows, True)
            result = result.with_regions(settings.get("n_regions", maps.N_REGIONS), lens, before)
        result = self._naming.applied(result.with_colours(before), is_final=stage == "done")
        if result.is_geographic:
            return result.with_outlines(encoding.atlases[result.sampled is not None])
        return result

    def _validate(self, result: Result) -> Results:
        """Yield a settled result again with its verdict, and then with its baseline too."""
        encoding, model = self._encoding, result.model
        folds = encoding.folds(model)
        running = folds.run(model)
        validation = yield from self._meanwhile(running, VALIDATING, _FITTED, _VALIDATED)
        result = replace(result, folds=folds, validation=validation)
        if result.is_clustering and validation.fits:
            point = TradeOffPoint(validation.compactness, result.score)
            result = replace(result, trade_off={**result.trade_off, result.trade_off_value: point})
        self._fitted, baseline = result, self._method.baseline(model)
        key = repr(baseline), len(validation.fits)
        if validation.fits and key not in encoding.baselines:
            yield replace(result, status=Status(COMPARING))
            running = folds.run_beside(validation, lambda _: cold_copy(baseline))
            other = yield from self._meanwhile(running, COMPARING, _VALIDATED, _VALIDATED)
            encoding.baselines[key] = TradeOffPoint(other.compactness, other.evidence.score)
        yield replace(result, baseline=encoding.baselines.get(key))


def analyse(
    table: Any,
    *,
    method: str | None = None,
    target: Any = None,
    event: Any = None,
    exposure: Any = None,
    features: Any = None,
    paired: Any = None,
    coords: Any = None,
    weights: Any = None,
    groups: Any = None,
    time: Any = None,
    ahead: int | None = None,
    names: Any = None,
    ignore: Sequence[str] = (),
    n_clusters: Sequence[int] = (),
    progress: Progress = _silent,
    settings: dict[str, Any] | None = None,
    lazy: Any = None,
) -> Result:
    """Run a pipeline once, and return its last result.

    The roles are as for `explore`. `n_clusters` is of clusters, a map's regions, or both sides.
    If `table` is a sample of a `lazy` frame, the model is fitted to that.
    """
    asked = cubes.as_asked(table, target, method, settings or {}, coords, paired)
    table, target, method, settings = asked
    method, coords = plan.choose_method(table, method, target, features, paired, coords)
    if ahead is not None and (lazy is not None or method == "ac"):
        raise ValueError("ahead needs a target, and the whole table in memory.")
    columns = Columns.of(table, coords, weights, groups, time).without(ignore)
    columns = columns.with_names(names).looking(ahead)
    given, left_out = roles.assign(
        columns, method, target, features, paired, event=event, exposure=exposure
    )
    used = {*given["features"], *given.get("paired", ())}
    if both := used & set(columns.named(ignore, "a column to ignore")):
        raise ValueError(f"{min(both)!r} is both used and ignored.")
    how, settings = plan.METHODS[method], settings or {}
    of_result = {*WORDING_SETTINGS, *(["n_regions"] if method in ("som", "topographic") else [])}
    how.require_known({name: own for name, own in settings.items() if name not in of_result})
    counts = plan.count_settings(columns, method, given, n_clusters)
    settings = (settings | counts if n_clusters else counts | settings) | given
    pipeline = Pipeline(columns, how, left_out, lazy=lazy, progress=progress)
    return deque(pipeline.run(settings), maxlen=1)[0]
