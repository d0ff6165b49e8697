"""The state behind an explorer: its settings, the fit that follows them, and the selection."""

import os
import time
import weakref
from collections.abc import Generator, Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import panel as pn
import param
from pandas.api.types import is_list_like

from dcviz.analysis import plan
from dcviz.analysis.describe import regions
from dcviz.analysis.describe.atlas import Atlas
from dcviz.analysis.finding import Finding
from dcviz.analysis.fit import Fit
from dcviz.analysis.study import Evidence
from dcviz.app import widgets
from dcviz.app.frames import Choice, Frame
from dcviz.app.prepared import Prepared
from dcviz.app.runtime.trainer import LiveTrainer, in_turns
from dcviz.app.view import View
from dcviz.core.kernel.blocks import on_one_blas_thread
from dcviz.core.types import Ints
from dcviz.data.schema import kinds
from dcviz.data.source import Source
from dcviz.export.outputs import export
from dcviz.export.script import Origin
from dcviz.models.clusterer import Clusterer

# After a fit's first frame, training pauses this long at most so that the page has the cores.
_FIRST_PAINT = 0.15
_BETWEEN_FRAMES = 0.08


class Explorer(pn.viewable.Viewer):
    """A model that retrains in the background whenever a parameter changes.

    Subclasses add the estimator's parameters, under the estimator's names, and a view.
    """

    target = param.Selector(doc="The column that the structure should matter to.")
    features = param.ListSelector(doc="The columns to cluster by. The target is never used.")
    scale = param.Selector(objects=["auto", "standard", None])
    bins = param.Parameter(default="auto")
    random_state = param.Integer(default=0, bounds=(0, None))

    method: ClassVar[str]
    group_name = "cluster"
    column_settings: ClassVar[tuple[str, ...]] = ("target", "features")
    _first_frame_after: ClassVar[float] = 0

    def __init__(
        self,
        table: Any,
        target: Any = None,
        features: Any = None,
        weights: Any = None,
        groups: Any = None,
        coords: Any = None,
        boundary: Any = None,
        paired: Any = None,
        spare: Any = (),
        **settings: Any,
    ) -> None:
        known = set(type(self).param) - {"name", "target", "features", "paired"}
        known -= {"bins"} if self.method == "ac" else set()
        if unknown := set(settings) - known:
            raise TypeError(
                f"explore() has no setting {min(unknown)!r}. It has {', '.join(sorted(known))}."
            )
        if any(
            is_list_like(name) and not isinstance(name, tuple) for name in (target, weights, groups)
        ):
            raise TypeError("target, weights and groups are names of columns, not values.")
        super().__init__(**settings)
        self.source = Source.of(table, coords, weights, groups)
        self.origin: Origin | None = None
        self._boundary = boundary
        self._fixed = {"geographic": True} if self.source.coords else {}
        self.group_name = "region" if self._fixed else type(self).group_name
        columns, unused = plan.assign_roles(
            self.source, self.method, target, features, paired, spare
        )
        self.unused = dict(unused)
        texts = [name for name in unused if kinds.is_free_text(self.source.table[name])]
        offered = self.source.offered(*_flat(columns), *texts * (self.method == "dc"))
        for name in columns:
            self.param[name].objects = list(offered)
        self.param.update(**self._defaults(columns) | settings | columns)
        self.setting_names = (*self.column_settings, *sorted(known))

        self._model: Any = None
        self._cells: Ints | None = None
        self._key: list[Any] | None = None
        self.prepared: Prepared
        self._views: list[View] = []
        self.choice: Choice | None = None
        self.failure: str | None = None
        self.frame: Frame
        for frame in in_turns(self._frames(self._settings())):
            self._publish(frame)
        self._trainer = LiveTrainer(self._frames, self._publish, self._fail)
        self.param.watch(self._retrain, list(self.setting_names))

    def _defaults(self, columns: dict[str, Any]) -> dict[str, Any]:
        """Return the settings whose defaults depend on the table."""
        return {}

    # What users read. Each waits for a fit under way, so a script sees what it just asked for.

    @property
    def model(self) -> Any:
        """The fit on screen: an estimator trained without the scoring rows."""
        return self.wait().frame.fit.model

    @property
    def labels(self) -> pd.Series:
        """The cluster of every row of the table."""
        return self.source.by_row(self.wait().frame.fit.cells, "cluster", -1)

    @property
    def selection(self) -> pd.DataFrame:
        """The selected rows of the table; none if nothing is selected."""
        frame, choice = self.wait().frame, self.choice
        return self.source.rows([] if choice is None else np.flatnonzero(choice.mask(frame)))

    @property
    def scoring_rows(self) -> pd.Series:
        """For every row of the table, whether it was kept out of training."""
        return self.source.by_row(self.wait().frame.study.scoring, "scoring", False)

    @property
    def score(self) -> float:
        """The headline: the model's `score` on the scoring rows, in bits per row."""
        return self.wait().frame.fit.evidence.score

    @property
    def error(self) -> str | None:
        """Why the present settings could not be trained, if so."""
        return self.wait().failure

    @property
    def atlas(self) -> Atlas | None:
        """The rows' places, if the clusters are geographic regions."""
        return self.prepared.atlas

    @property
    def restating(self) -> list[str]:
        """The features on screen that give the target away. It does not wait for a fit."""
        return self.frame.restating

    @property
    def busy(self) -> bool:
        """Whether training is under way."""
        return self._trainer.busy

    def export(self, path: str | os.PathLike, what: str | None = None) -> None:
        """Write the result on screen to a file, whose suffix says what unless `what` does.

        Parameters
        ----------
        path
            ``.csv``, ``.xlsx`` or ``.parquet`` for the rows with their cluster, ``.html`` for the
            report, ``.nc`` for the model, ``.py`` for code that reproduces the labels from
            ``model.nc``, ``.geojson`` for the regions, or ``.zip`` for all of these.
        what
            "profiles" or "contingency" for those tables, or "rows" for rows with their shapes.
        """
        export(self.finding(self.wait().frame), path, what, self.origin)

    def finding(self, frame: Frame) -> Finding:
        """Return a frame with all that is needed to describe it."""
        baseline = None if frame.baseline is None else frame.baseline.evidence.score
        used = set(_flat({name: frame.settings[name] for name in self.column_settings}))
        unused = {name: reason for name, reason in self.unused.items() if name not in used}
        how, fit = plan.METHODS[self.method], frame.fit
        return Finding(
            self.source, how, fit, fit.evidence, baseline, unused, frame.restating, self._boundary
        )

    def changed_settings(self) -> dict[str, Any]:
        """Return the settings that differ from their defaults, other than the columns."""
        names = self.setting_names[len(self.column_settings) :]
        return {n: getattr(self, n) for n in names if getattr(self, n) != self.param[n].default}

    def offers(self, columns: dict[str, Any]) -> bool:
        """Tell whether these columns are all in the explorer's menus."""
        return set(_flat(columns)) <= set(self.param.features.objects)

    def stop(self) -> None:
        """End the training that is under way."""
        self._trainer.stop()

    def region_map(self) -> Any:
        """Return the regions on screen as a GeoDataFrame: see `dcviz.regions`."""
        return regions.regions(self.model, self.source.located, self._boundary)

    def wait(self, timeout: float | None = None) -> "Explorer":
        """Wait until the fit has caught up with the settings."""
        if not self._trainer.wait(timeout):
            raise TimeoutError(f"Training has not finished after {timeout} seconds.")
        return self

    def select(self, cluster: int | None = None, *, rows: Any = None) -> None:
        """Select a cluster, or `rows` (a mask or index labels), or with neither nothing."""
        if cluster is not None:
            count = self.wait().frame.fit.n_clusters
            if not (isinstance(cluster, Integral) and 0 <= cluster < count):
                raise ValueError(
                    f"cluster must be a number from 0 to {count - 1}. For rows, pass rows=."
                )
        if rows is not None:
            rows = self.source.mask(rows)
        self.choose(None if cluster is None and rows is None else Choice(cluster, rows=rows))

    def choose(self, choice: Choice | None) -> None:
        """Set the selection, and show it everywhere."""
        if (
            choice is not None
            and choice.rows is not None
            and len(choice.rows) < len(self.source.table)
        ):
            rows = np.zeros(len(self.source.table), bool)  # it was drawn on a preview
            rows[self.prepared.sampled] = choice.rows
            choice = replace(choice, rows=rows)
        self.choice = choice
        self._redraw()

    def ipywidget(self) -> Any:
        """Return the explorer as a widget, to place in an ipywidgets layout."""
        return widgets.as_ipywidget(self.__panel__())

    def __panel__(self) -> pn.viewable.Viewable:
        view = self._view()
        self._views.append(view)
        itself, layout = weakref.ref(self), weakref.ref(view.layout)

        def leave() -> None:  # a workbench may drop this explorer and its table long before
            if (own := itself()) is not None:
                own.hide(layout())

        widgets.on_leaving(leave)
        return view.layout

    def hide(self, layout: Any) -> None:
        """Stop drawing a page that is no longer shown, and with the last of them stop training."""
        for view in [view for view in self._views if view.layout is layout]:
            view.evidence.stop()
            self._views.remove(view)
        if not self._views:
            self.stop()

    def _view(self) -> View:
        raise NotImplementedError

    def _columns_in_use(self) -> dict[str, Any]:
        features = tuple(str(name) for name in self.features if str(name) != str(self.target))
        return {"target": str(self.target), "features": features}

    def _settings(self) -> dict[str, Any]:
        names = self.setting_names[len(self.column_settings) :]
        return self._columns_in_use() | {name: getattr(self, name) for name in names}

    def _retrain(self, *_: Any) -> None:
        self._trainer.request(self._settings())

    def _estimator(self, settings: dict[str, Any]) -> type[Clusterer]:
        return plan.METHODS[self.method].estimator

    def _prepare(self, settings: dict[str, Any]) -> Any:
        """Return the model, with the table encoded for it. A new table or seed starts cold."""
        if settings.get("geometry") == "auto":
            settings = settings | {"geometry": plan.geometry_for(self.source, settings["features"])}
        fresh = self._estimator(settings)()
        known = fresh.get_params()
        own = {name: value for name, value in (settings | self._fixed).items() if name in known}
        if "warm_start" in known:
            own["warm_start"] = "challenge" if "vq_weight" in own and "shape" not in own else True
        key = [settings.get(name) for name in (*self.column_settings, "scale", "bins", "geometry")]
        if key != self._key:
            columns = {name: settings[name] for name in self.column_settings}
            self.prepared = Prepared(self.source, columns, fresh.set_params(**own), self._boundary)
            self._key, self._model = key, fresh
        elif (
            type(fresh) is not type(self._model) or own["random_state"] != self._model.random_state
        ):
            self._model = fresh
        return self._model.set_params(**own)

    def _prelude(self, model: Any) -> Iterator[str]:
        """Do any work that must precede training, yielding what is being done."""
        return iter(())

    def _finished(self, fit: Fit, settings: dict[str, Any]) -> Fit:
        """Add to a fit whatever this explorer's views need."""
        return fit

    def _frames(self, settings: dict[str, Any]) -> Iterator[Frame]:
        return on_one_blas_thread(self._train(settings))

    def _train(self, settings: dict[str, Any]) -> Generator[Frame, None, None]:
        start = time.perf_counter()
        model, before = self._prepare(settings), vars(self).get("frame")
        for stage in self._prelude(model):
            if before is not None:
                yield replace(before, course=((0.0, stage, before.fit.evidence),), done=False)

        table, how = self.prepared, plan.METHODS[self.method]
        course: list[tuple[float, str, Evidence]] = []

        def frame(fit: Fit, stage: str, done: bool = False) -> Frame:
            sampled = None if len(fit.cells) == len(table.rows) else table.sampled
            baseline = table.baseline(how.baseline(model), compute=done)
            course.append((time.perf_counter() - start, stage, fit.evidence))
            about = table.rows, table.restating, sampled
            return Frame(settings, fit, baseline, tuple(course), done, *about)

        like = None if self._cells is None else self._cells[table.described]
        due, stale, fit = time.perf_counter() + self._first_frame_after, True, before and before.fit
        for step in model.iter_prepared(table.training, like):
            stale |= step.changed
            if not step.done and (time.perf_counter() < due or before is None):
                continue
            if stale:
                fit, stale = self._finished(table.previewed(model, fit), settings), False
            assert fit is not None
            if not step.done:
                yield frame(fit, step.stage)
            due = time.perf_counter() + _BETWEEN_FRAMES
        assert fit is not None
        if table.whole is not None:
            yield frame(fit, "counting all rows")
            fit = self._finished(table.counted(model, fit), settings)
        self._cells = fit.cells
        unknown = table.baseline(how.baseline(model), compute=False) is None
        if unknown and (table.whole is not None or not course):
            yield frame(fit, "comparing")
        yield frame(fit, "done", True)

    def _publish(self, frame: Frame) -> None:
        before, choice = vars(self).get("frame"), self.choice
        if before is not None and choice is not None:
            gone = choice.cluster is not None and choice.cluster >= frame.fit.n_clusters
            retargeted = any(
                before.settings.get(name) != frame.settings.get(name) for name in ("target", "bins")
            )
            if gone or (retargeted and choice.classes is not None):
                self.choice = None
        self.frame, self.failure = frame, None
        self._redraw()
        if len(frame.course) == 1 and frame.course[0][0] > 0:
            for view in [view for view in self._views if view.screen.watched][-1:]:
                view.screen.painted.wait(_FIRST_PAINT)

    def _fail(self, error: Exception) -> None:
        self.failure = str(error) if isinstance(error, ValueError) else repr(error)
        self._redraw()

    def _redraw(self) -> None:
        for view in list(self._views):
            view.screen.invalidate()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.source.table):,} rows>"


def _flat(columns: dict[str, Any]) -> list[str]:
    """List the columns that have any of these roles."""
    return [name for own in columns.values() for name in ([own] if isinstance(own, str) else own)]
