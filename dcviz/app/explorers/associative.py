"""The explorer of associative clustering."""

from typing import Any

import numpy as np
import param

from dcviz.analysis.plan import default_shape
from dcviz.analysis.result import Result
from dcviz.app import widgets
from dcviz.app.explorers.borders import BorderedExplorer
from dcviz.app.panels import controls
from dcviz.app.panels.controls import Controls


class AssociationExplorer(BorderedExplorer):
    """Associative clustering of `features` (or coordinates) with `paired`, retrained live.

    The clusters of the paired columns are called types, and play the part of the target.
    """

    method = "ac"
    column_settings = ("features", "paired")

    paired = param.ListSelector(doc="The other set of columns.")
    n_clusters = param.Parameter(default=(8, 6))
    vq_weight = param.Number(default=0.0, bounds=(0, 1), step=0.02)
    equalize = param.Parameter(default="auto")
    smoothing = param.Parameter(default="auto")
    prior = param.Parameter(default=1.0)
    solver = param.Selector(objects=["lbfgs", "cg"])

    def _defaults(self, columns: dict[str, Any]) -> dict[str, Any]:
        return {"n_clusters": default_shape(self.columns, columns)}

    def _columns_in_use(self) -> dict[str, Any]:
        own = () if self.columns.coords else tuple(map(str, self.features))
        paired = tuple(str(name) for name in self.paired if str(name) not in own)
        return {"features": own, "paired": paired}

    def _controls(self) -> Controls:
        on_map = bool(self.columns.coords)
        counts = [
            self._count_slider(0, "Regions (K)" if on_map else "Clusters (K)", most=100),
            self._count_slider(1, "Types (L)", most=20),
        ]
        counts[1].layout.css_classes = ["dcviz-n_types"]
        main = [
            *self._border_controls(),
            *(count.layout for count in counts),
            widgets.slider(self.param.vq_weight, "Compactness (λ)", format="0.00"),
            widgets.slider_ends("dependent", "K-means", "At 1 each side ignores the other."),
        ]
        options = controls.objective_options(self.param)

        def show_those_that_act(*_: Any) -> None:
            for option in options:
                option.visible = self.borders == "convex"

        show_those_that_act()
        self.param.watch(show_those_that_act, "borders")
        return Controls.around(self, on_map, main, options, counts)

    def all_for(self, setting: str) -> list[str]:
        """Return what "all" ticks: it takes nothing from the other side, and no location."""
        offered = self.param[setting].objects
        if self.columns.coords:
            wanted = {*self.paired, *self.columns.default_paired([])[0]}
            return [name for name in offered if name in wanted]
        in_use = self._columns_in_use()["paired" if setting == "features" else "features"]
        return [name for name in offered if name not in in_use]

    def _count_slider(self, side: int, label: str, most: int) -> widgets.AutoSlider:
        """Return the slider of one side's number of clusters."""

        def to_setting(count: int) -> tuple[int, ...]:
            counts = np.broadcast_to(self.n_clusters, 2).tolist()
            counts[side] = count
            return tuple(counts)

        def from_result(result: Result) -> int:
            return (result.n_clusters, len(result.class_names))[side]

        span = 2, max(most, from_result(self._state.result)), 1
        return widgets.AutoSlider(self.param.n_clusters, label, span, to_setting, from_result)
