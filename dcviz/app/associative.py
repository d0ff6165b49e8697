"""The explorer of associative clustering."""

from typing import Any

import param

from dcviz.analysis.plan import default_shape
from dcviz.app.associative_view import associative_view
from dcviz.app.explorer import Explorer
from dcviz.app.view import View


class AssociationExplorer(Explorer):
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
        return {"n_clusters": default_shape(self.source, columns)}

    def _columns_in_use(self) -> dict[str, Any]:
        own = () if self.source.coords else tuple(map(str, self.features))
        paired = tuple(str(name) for name in self.paired if str(name) not in own)
        return {"target": "type", "features": own, "paired": paired}

    def _view(self) -> View:
        return associative_view(self)
