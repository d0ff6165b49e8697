"""The explorer of discriminative clustering, and of K-means in the Fisher metric."""

from typing import Any

import param

from dcviz.analysis.plan import ALGORITHMS
from dcviz.analysis.result import Result
from dcviz.app import widgets
from dcviz.app.explorer import Explorer
from dcviz.app.panels import controls
from dcviz.app.panels.controls import Controls
from dcviz.models.clusterer import MOST_CLUSTERS

_ALGORITHMS = {
    "discriminative (DC)": "dc",
    "Fisher K-means": "fisher",
    "joint mixture (MDA2)": "mda2",
}
_MARGINALS = {"K-means (DC-VQ)": "vq", "Gaussian mixture (DC-MoG)": "mog"}
_METRIC_AT = {"both ends (Hellinger)": "both", "the rows": "points", "the prototypes": "prototypes"}
_GEOMETRIES = {
    "automatic": "auto",
    "Euclidean": "euclidean",
    "sphere (TF-IDF)": "sphere",
    "simplex (KL)": "simplex",
}


class ClusteringExplorer(Explorer):
    """Clusters, retrained live. The parameters are those of the `algorithm`'s estimator.

    Setting `fisher_mix` or `vq_weight` also chooses the algorithm that has it. Unless it is
    given, `n_clusters` is chosen from the data.
    """

    method = "dc"

    algorithm = param.Selector(objects=list(ALGORITHMS))
    n_clusters = param.Integer(default=8, bounds=(1, MOST_CLUSTERS))
    vq_weight = param.Number(default=0.0, bounds=(0, 1), step=0.02)
    marginal = param.Selector(objects=["vq", "mog"])
    equalize = param.Parameter(default="auto")
    smoothing = param.Parameter(default="auto")
    prior = param.Parameter(default=1.0)
    solver = param.Selector(objects=["lbfgs", "cg", "online", "annealing"])
    geometry = param.Selector(objects=["auto", "euclidean", "sphere", "simplex"])
    fisher_mix = param.Number(default=0.9, bounds=(0, 1), step=0.02)
    metric_at = param.Selector(objects=["both", "points", "prototypes"])
    density = param.Parameter(default="auto")

    def __init__(self, table: Any, **settings: Any) -> None:
        if {"fisher_mix", "metric_at"} & set(settings):
            settings.setdefault("algorithm", "fisher")
        # Until the user sets the count, it is chosen anew for each choice of columns.
        self._automatic = self._choosing = settings.get("n_clusters", "auto") == "auto"
        self._chosen: dict[str, Any] = {}
        if self._automatic:
            settings.pop("n_clusters", None)
        super().__init__(table, **settings)

    def changed_settings(self) -> dict[str, Any]:
        """Return the settings that the user has made, other than the columns."""
        settings = super().changed_settings() | {"n_clusters": self.n_clusters}
        if self._automatic:
            del settings["n_clusters"]
        return settings

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | ({"n_clusters": "auto"} if self._choosing else {})

    def _adopt(self, result: Result) -> None:
        is_current = result.settled and result.differs_only_in(self._settings(), "n_clusters")
        if self._choosing and is_current:
            self._choosing, self._chosen = False, result.settings
            self.n_clusters = result.n_clusters

    def _retrain(self, *events: Any) -> None:
        changed = {event.name for event in events}
        if "n_clusters" in changed:
            if self._automatic and self._chosen == self._settings():
                return  # as `_adopt` set it
            self._automatic = self._choosing = False
        self._choosing |= self._automatic and not changed.isdisjoint(self.column_settings)
        implied = "fisher" if "fisher_mix" in changed else "dc" if "vq_weight" in changed else None
        if implied not in (None, self.algorithm) and "algorithm" not in changed:
            self.algorithm = implied
        super()._retrain(*events)

    def _controls(self) -> Controls:
        own, on_map = self.param, bool(self.columns.coords)
        sliders = {"dc": controls.compactness_slider(own), "fisher": controls.fisher_slider(own)}
        options = {
            "dc": [
                widgets.menu(
                    own.marginal, "Compactness as in", "What λ trades against.", _MARGINALS
                ),
                *controls.objective_options(own),
            ],
            "fisher": [
                widgets.menu(
                    own.metric_at, "Metric taken at", "The thesis takes it at one end.", _METRIC_AT
                ),
                controls.density_menu(own),
            ],
        }

        def show_those_of_the_algorithm(*_: Any) -> None:
            for algorithm in sliders:
                for control in (*sliders[algorithm], *options[algorithm]):
                    control.visible = algorithm == self.algorithm

        show_those_of_the_algorithm()
        own.watch(show_those_of_the_algorithm, "algorithm")
        label, most = ("Regions (K)", 100) if on_map else ("Clusters (K)", 40)
        main = [
            widgets.count_slider(own.n_clusters, label, most),
            widgets.slider_ends("few", "many", "How many clusters to find."),
            *sliders["dc"],
            *sliders["fisher"],
        ]
        more = [*options["dc"], *options["fisher"]]
        if not on_map:
            tooltip = "The last two are for texts and counts."
            more.append(widgets.menu(own.geometry, "Cells", tooltip, _GEOMETRIES))
            tooltip = "How the cells are found."
            main.append(widgets.menu(own.algorithm, "Algorithm", tooltip, _ALGORITHMS))
        return Controls.around(self, on_map, main, more)
