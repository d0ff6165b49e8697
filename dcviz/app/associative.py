"""The explorer of associative clustering."""

from typing import Any

import param

from dcviz.analysis.study import Study
from dcviz.app.associative_view import associative_view
from dcviz.app.explorer import Explorer
from dcviz.app.view import View
from dcviz.data import roles
from dcviz.data.tables import as_table
from dcviz.models.associative import AssociativeClustering


class AssociationExplorer(Explorer):
    """Associative clustering of `features` (or coordinates) with `paired`, retrained live.

    The clusters of the paired columns are called types, and play the part of the target.
    """

    estimator = AssociativeClustering
    baseline_name = "K-means on each side"
    _column_settings = ("features", "paired")

    paired = param.ListSelector(doc="The other set of columns.")
    n_clusters = param.Parameter(default=(8, 6))
    vq_weight = param.Number(default=0.0, bounds=(0, 1), step=0.02)
    equalize = param.Parameter(default="auto")
    smoothing = param.Parameter(default="auto")
    prior = param.Parameter(default=1.0)
    solver = param.Selector(objects=["lbfgs", "cg"])

    def __init__(self, table: Any, paired: Any = None, **settings: Any) -> None:
        self._wanted = paired
        if settings.get("coords") is not None:
            rows = len(as_table(table).frame)
            settings.setdefault(
                "n_clusters", (min(max(rows // 30, 2), 20), min(max(rows // 50, 2), 6))
            )
        super().__init__(table, **settings)

    def _assign_roles(self, target: Any, features: Any) -> None:
        source = self.source
        if target is not None:
            raise ValueError("Associative clustering has no target. Put that column in paired=.")
        if not source.coords and features is None:
            raise ValueError("Name the first set of columns, with features= or coords=.")
        own = [] if source.coords else source.named(features, "a feature")
        if self._wanted is not None:
            paired = source.named(self._wanted, "a paired column")
        else:
            barred = {*own, source.weights, source.groups}
            paired = [
                name for name in roles.numeric(source.table, source.usable) if name not in barred
            ]
            if source.coords:
                echoes = roles.restating_location(source.table[paired], source.places)
                paired = [name for name in paired if name not in echoes]
                self.unused |= dict.fromkeys(echoes, "it restates the location")
        self.param.features.objects = source.offered(*own, *paired)
        self.param.paired.objects = list(self.param.features.objects)
        self.param.update(features=own, paired=paired)

    def _columns_in_use(self) -> dict[str, Any]:
        own = () if self.source.coords else tuple(map(str, self.features))
        paired = tuple(str(name) for name in self.paired if str(name) not in own)
        return {"target": "type", "features": own, "paired": paired}

    def _study_of(self, X: Any, settings: dict[str, Any], *extras: Any) -> Study:
        if not settings["paired"]:
            raise ValueError("There is no column to pair with. Choose at least one.")
        Y = self.source.table[self.source.named(settings["paired"], "a paired column")]
        return Study.prepare_paired(self._model, X, Y, *extras)

    def _view(self) -> View:
        return associative_view(self)

    def _baseline_settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        return {name: settings[name] for name in ("n_clusters", "scale", "random_state")} | {
            "vq_weight": 1
        }
