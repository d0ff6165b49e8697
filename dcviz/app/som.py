"""The explorer of self-organizing maps in a learning metric."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import param

from dcviz.analysis import maps
from dcviz.analysis.study import Study
from dcviz.app.explorer import Explorer
from dcviz.app.frames import Fit, Frame
from dcviz.app.som_view import som_view
from dcviz.app.view import View
from dcviz.core.numbering import order_by_class, order_like
from dcviz.core.types import Floats, Ints
from dcviz.models.metric_state import Space
from dcviz.models.som import LearningMetricSOM


@dataclass(frozen=True, eq=False)
class Lens:
    """The pure Fisher metric, which views use even while the map is Euclidean."""

    space: Space
    diagonals: Floats
    informative: bool


@dataclass(frozen=True, eq=False)
class MapFit(Fit):
    """A map, whose `labels` are regions and whose `cells` are units."""

    regions: Ints
    lens: Lens


class MapExplorer(Explorer):
    """A learning-metric SOM, retrained live. All parameters but `n_regions` are the estimator's."""

    estimator = LearningMetricSOM
    baseline_name = "Euclidean map"
    group_name = "region"
    _view_settings = ("n_regions",)
    _warm_start = True
    _first_frame_after = 0.012  # a map's first epochs are a blur, and the rest follow quickly

    fisher_mix = param.Number(default=0.9, bounds=(0, 1), step=0.02)
    shape = param.Parameter(default="auto")
    radius = param.Parameter(default="auto")
    n_regions = param.Integer(default=8, bounds=(1, 500))
    lattice = param.Selector(objects=["hex", "rect"])
    density = param.Parameter(default="auto")
    distance = param.Selector(objects=["auto", "hellinger", "path", "local"])
    n_epochs = param.Integer(default=20, bounds=(1, None))
    solver = param.Selector(objects=["batch", "online"])

    _lens: tuple[Any, Lens] | None = None

    @property
    def regions(self) -> pd.Series:
        """The region of every row of the table; `labels` has its unit."""
        return self.source.by_row(self.wait().frame.fit.labels, "region", -1)

    def _view(self) -> View:
        return som_view(self)

    def _baseline_settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        kept = ("shape", "radius", "lattice", "n_epochs", "scale", "bins", "random_state")
        return {name: settings[name] for name in kept} | {"fisher_mix": 0}

    def _prelude(self, study: Study, model: Any) -> Iterator[str]:
        """Fit the density, unless the last one still serves."""
        fitting = model.estimate_density(study.training, reuse=True, warn=False)
        try:
            while True:
                next(fitting)
                yield "estimating the density"
        except StopIteration as stop:
            estimate = stop.value
        if self._lens is None or self._lens[0] != (id(estimate), model.distance):
            space = model.mixed_space(study.training, estimate, 1)
            diagonals = space.metric.diagonal(space.inward(study.points[study.shown]))
            self._estimate = estimate  # keeps its id from being reused
            self._lens = (
                (id(estimate), model.distance),
                Lens(space, diagonals, estimate.informative),
            )

    def _fit(self, study: Study, model: Any, settings: dict[str, Any]) -> MapFit:
        assert self._lens is not None
        fit = Fit.of(study, model)
        regions = maps.regions(model, settings["n_regions"])
        count, before = int(regions.max()) + 1, vars(self).get("frame")
        if before is None:
            order = order_by_class(study.table(regions[fit.cells], count))
        else:
            order = order_like(regions[fit.cells], count, before.fit.labels)
        regions = np.argsort(order)[regions]
        grouped = replace(fit, labels=regions[fit.cells], n_clusters=count)
        return MapFit(**vars(grouped), regions=regions, lens=self._lens[1])

    def _train(self, settings: dict[str, Any]) -> Generator[Frame, None, None]:
        before = vars(self).get("frame")
        regrouped = (
            before is not None
            and before.done
            and self.failure is None
            and (before.settings | {"n_regions": settings["n_regions"]} == settings)
        )
        if before is not None and regrouped:
            yield replace(
                before, settings=settings, fit=self._fit(before.study, before.fit.model, settings)
            )
        else:
            yield from super()._train(settings)
