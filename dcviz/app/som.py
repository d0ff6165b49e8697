"""The explorers of maps: the SOM in a learning metric, and topographic DC."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
import param

from dcviz.analysis.describe.maps import N_REGIONS, Lens
from dcviz.analysis.fit import Fit
from dcviz.app.explorer import Explorer
from dcviz.app.frames import Frame
from dcviz.app.som_view import som_view
from dcviz.app.view import View


class GridExplorer(Explorer):
    """A map, retrained live. All parameters but `n_regions` are the estimator's."""

    group_name = "region"
    _first_frame_after = 0.012  # a map's first epochs are a blur, and the rest follow quickly

    shape = param.Parameter(default="auto")
    n_regions = param.Integer(default=N_REGIONS, bounds=(1, 500))
    lattice = param.Selector(objects=["hex", "rect"])

    @property
    def regions(self) -> pd.Series:
        """The region of every row of the table; `labels` has its unit."""
        return self.source.by_row(self.wait().frame.fit.labels, "region", -1)

    def _view(self) -> View:
        return som_view(self)

    def _lens_of(self, fit: Fit) -> Lens:
        return Lens.of(fit.model.space, fit.study, True)

    def _finished(self, fit: Fit, settings: dict[str, Any]) -> Fit:
        before = vars(self).get("frame")
        return fit.grouped(settings["n_regions"], self._lens_of(fit), before and before.fit)

    def _train(self, settings: dict[str, Any]) -> Generator[Frame, None, None]:
        before = vars(self).get("frame")
        regrouped = (
            before is not None
            and before.done
            and self.failure is None
            and (before.settings | {"n_regions": settings["n_regions"]} == settings)
        )
        if before is not None and regrouped:
            yield replace(before, settings=settings, fit=self._finished(before.fit, settings))
        else:
            yield from super()._train(settings)


class MapExplorer(GridExplorer):
    """A learning-metric SOM."""

    method = "som"

    fisher_mix = param.Number(default=0.9, bounds=(0, 1), step=0.02)
    radius = param.Parameter(default="auto")
    density = param.Parameter(default="auto")
    distance = param.Selector(objects=["auto", "hellinger", "path", "local"])
    n_epochs = param.Integer(default=20, bounds=(1, None))
    solver = param.Selector(objects=["batch", "online"])

    _lens: tuple[Any, Lens] | None = None

    def _prelude(self, model: Any) -> Iterator[str]:
        """Fit the density, unless the last one still serves."""
        study = self.prepared.study
        fitting = model.estimate_density(self.prepared.training, reuse=True, warn=False)
        try:
            while True:
                next(fitting)
                yield "estimating the density"
        except StopIteration as stop:
            estimate = stop.value
        if self._lens is None or self._lens[0] != (id(estimate), model.distance):
            space = model.mixed_space(study.training, estimate, 1)
            self._estimate = estimate  # keeps its id from being reused
            self._lens = (id(estimate), model.distance), Lens.of(space, study, estimate.informative)

    def _lens_of(self, fit: Fit) -> Lens:
        assert self._lens is not None
        return self._lens[1]


class TopographicExplorer(GridExplorer):
    """Topographic DC, in the SOM's views."""

    method = "topographic"

    radius = param.Parameter(default=1.0)
    vq_weight = param.Number(default=0.0, bounds=(0, 1), step=0.02)
