"""The explorer of clusters: by planes, by rules, in the Fisher metric, or of a mixture."""

from collections.abc import Container
from itertools import chain
from typing import Any

import param
from pandas.api.types import is_numeric_dtype

from dcviz.analysis.plan import ALGORITHMS, geometry_for
from dcviz.analysis.result import Result
from dcviz.app import widgets
from dcviz.app.explorers.borders import BorderedExplorer
from dcviz.app.panels import controls
from dcviz.app.panels.controls import Controls
from dcviz.models.clusterer import MOST_CLUSTERS

_ALGORITHMS = {
    "planes (DC)": "dc",
    "rules": "rules",
    "Fisher K-means": "fisher",
    "joint mixture (MDA2)": "mda2",
}
_ABOUT_ALGORITHMS = "Planes usually tell most. Rules can be stated, and applied by hand."
_ABOUT_RULES = "Until you move it, the fewest that do as well as any on unseen rows."
# The settings that only one algorithm has, and so choose it.
_IMPLIED = {
    "fisher_mix": "fisher",
    "metric_at": "fisher",
    "n_rules": "rules",
    "max_conditions": "rules",
    "min_size": "rules",
    "vq_weight": "dc",
}
# The settings that decide which controls do anything.
_DECIDING = ["algorithm", "features", "geometry", "vq_weight", "fisher_mix", "n_rules", "borders"]
# More would not be read.
_MOST_RULES = 40
_MARGINALS = {"K-means (DC-VQ)": "vq", "Gaussian mixture (DC-MoG)": "mog"}
_METRIC_AT = {"both ends (Hellinger)": "both", "the rows": "points", "the prototypes": "prototypes"}
_GEOMETRIES = {
    "automatic": "auto",
    "Euclidean": "euclidean",
    "sphere (TF-IDF)": "sphere",
    "simplex (KL)": "simplex",
}


def _implied_by(names: Container[str]) -> str | None:
    return next((algorithm for name, algorithm in _IMPLIED.items() if name in names), None)


class ClusteringExplorer(BorderedExplorer):
    """Clusters, retrained live. The parameters are those of the `algorithm`'s estimator.

    Setting `n_rules`, `fisher_mix` or `vq_weight` also chooses the algorithm that has it. Unless
    it is given, `n_clusters` is chosen from the data.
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
    n_rules = param.Parameter(default="auto")
    max_conditions = param.Parameter(default=4)
    min_size = param.Parameter(default="auto")

    def __init__(self, table: Any, **settings: Any) -> None:
        if implied := _implied_by(settings):
            settings.setdefault("algorithm", implied)
        # Until the user sets the count, it is chosen anew for each choice of columns.
        self._automatic = self._choosing = settings.get("n_clusters", "auto") == "auto"
        self._chosen: dict[str, Any] = {}
        if self._automatic:
            settings.pop("n_clusters", None)
        super().__init__(table, **settings)
        with param.discard_events(self):  # until the count is chosen, the slider has the picture's
            self.n_clusters = self.shown.settings["n_clusters"]

    def changed_settings(self) -> dict[str, Any]:
        """Return the settings that the user has made, other than the columns."""
        settings = super().changed_settings() | {"n_clusters": self.n_clusters}
        if self._automatic:
            del settings["n_clusters"]
        if _implied_by(settings) not in (None, self.algorithm):
            settings["algorithm"] = self.algorithm
        return settings

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | ({"n_clusters": "auto"} if self._choosing else {})

    def _adopt(self, result: Result) -> None:
        is_current = result.settled and result.differs_only_in(self._settings(), "n_clusters")
        if self._choosing and is_current:
            self._choosing, self._chosen = False, result.settings
            self.n_clusters = result.settings["n_clusters"]

    def _retrain(self, *events: Any) -> None:
        changed = {event.name for event in events}
        if "n_clusters" in changed:
            if self._automatic and self._chosen == self._settings():
                return  # as `_adopt` set it
            self._automatic = self._choosing = False
        self._choosing |= self._automatic and not changed.isdisjoint(self.column_settings)
        implied = _implied_by(changed)
        if implied not in (None, self.algorithm) and "algorithm" not in changed:
            self.algorithm = implied
        super()._retrain(*events)

    def _controls(self) -> Controls:
        own, on_map = self.param, bool(self.columns.coords)
        n_rules = widgets.AutoSlider(
            own.n_rules,
            "Rules, at most",
            span=(2, _MOST_RULES, 1),
            to_setting=int,
            from_result=lambda result: result.model.result_.attrs.get("n_rules", 2),
        )
        algorithm = widgets.menu(own.algorithm, "Algorithm", _ABOUT_ALGORITHMS, _ALGORITHMS)
        automatic = widgets.button("choose for me", lambda _: own.update(n_rules="auto"))
        automatic.param.update(width=None, **widgets.WIDE)
        main = {
            "algorithm": [algorithm],
            "vq_weight": controls.compactness_slider(own),
            "fisher_mix": controls.fisher_slider(own),
            "n_rules": [n_rules.layout, widgets.slider_ends("simple", "informative", _ABOUT_RULES)],
            "automatic": [automatic],
        }
        more = self._options()
        label, most = ("Regions (K)", 100) if on_map else ("Clusters (K)", 40)
        count = [
            widgets.count_slider(own.n_clusters, label, most),
            widgets.slider_ends("few", "many", "How many clusters to find."),
            *self._border_controls(),
        ]
        built = Controls.around(
            self, on_map, [*count, *chain(*main.values())], [*chain(*more.values())], [n_rules]
        )
        scale = [control for control in built.more if "dcviz-scale" in control.css_classes]

        def show_those_that_act(*_: Any) -> None:
            acting = self._acting()
            for name, group in (main | more | {"scale": scale}).items():
                for control in group:
                    control.visible = name in acting
            barred = {"rules", "fisher"} if self._has_documents() else set()
            algorithm.disabled_options = sorted(barred - {self.algorithm})

        show_those_that_act()
        own.watch(show_those_that_act, _DECIDING, precedence=1)
        return built

    def _options(self) -> dict[str, list[Any]]:
        """Return the controls under "more", by their names in `_acting`."""
        own = self.param
        lengths = {str(count): count for count in (1, 2, 3, 4, 6, 8)}
        sizes = {"automatic": "auto"} | {f"{share:.0%}": share for share in (0.01, 0.02, 0.05, 0.1)}
        return {
            "marginal": [
                widgets.menu(
                    own.marginal, "Compactness as in", "What λ trades against.", _MARGINALS
                )
            ],
            "objective": controls.objective_options(own),
            "metric": [
                widgets.menu(
                    own.metric_at, "Metric taken at", "The thesis takes it at one end.", _METRIC_AT
                ),
                controls.density_menu(own),
            ],
            "limits": [
                widgets.menu(
                    own.max_conditions, "Conditions in a rule", "At most so many columns.", lengths
                ),
                widgets.menu(own.min_size, "Smallest rule", "Its share of the rows.", sizes),
            ],
            "geometry": [
                widgets.menu(
                    own.geometry, "Cells", "The last two are for texts and counts.", _GEOMETRIES
                )
            ],
        }

    def _acting(self) -> set[str]:
        """Name the groups of controls that do something for this algorithm and table."""
        is_dc, is_fisher, is_rules = (self.algorithm == name for name in ("dc", "fisher", "rules"))
        on_map, documents = bool(self.columns.coords), self._has_documents()
        dtypes = self.columns.table.dtypes[list(self._columns_in_use()["features"])]
        could_be_documents = documents or all(map(is_numeric_dtype, dtypes))
        has_planes = is_dc and self.borders == "convex"
        acts = {
            "algorithm": not on_map,
            "vq_weight": is_dc,
            "marginal": has_planes and self.vq_weight > 0 and not documents,
            "objective": has_planes and self.vq_weight < 1,
            "fisher_mix": is_fisher,
            "metric": is_fisher and self.fisher_mix > 0,
            "n_rules": is_rules,
            "automatic": is_rules and self.n_rules != "auto",
            "limits": is_rules,
            "geometry": documents or (could_be_documents and not (on_map or is_fisher or is_rules)),
            "scale": not (is_rules or on_map),
        }
        return {name for name, does in acts.items() if does}

    def _has_documents(self) -> bool:
        if self.geometry != "auto":
            return bool(self.geometry != "euclidean")
        return geometry_for(self.columns, self._columns_in_use()["features"]) != "euclidean"
