"""The explorer of discriminative clustering."""

from typing import Any

import param

from dcviz.app.clustering_view import clustering_view
from dcviz.app.explorer import Explorer
from dcviz.app.frames import Frame
from dcviz.app.view import View
from dcviz.models.discriminative import MOST_CLUSTERS


class ClusteringExplorer(Explorer):
    """Discriminative clustering, retrained live. Its parameters are the estimator's."""

    method = "dc"

    n_clusters = param.Integer(default=8, bounds=(1, MOST_CLUSTERS))
    vq_weight = param.Number(default=0.0, bounds=(0, 1), step=0.02)
    marginal = param.Selector(objects=["vq", "mog"])
    equalize = param.Parameter(default="auto")
    smoothing = param.Parameter(default="auto")
    prior = param.Parameter(default=1.0)
    solver = param.Selector(objects=["lbfgs", "cg"])

    def __init__(self, table: Any, **settings: Any) -> None:
        self.trade_off: dict[float, tuple[float, float, bool]] = {}
        super().__init__(table, **settings)

    def _view(self) -> View:
        return clustering_view(self)

    def _publish(self, frame: Frame) -> None:
        """Add the frame to the trade-off curve, which starts anew when anything but λ changes."""
        before = vars(self).get("frame", frame)
        same = before.settings | {"vq_weight": 0} == frame.settings | {"vq_weight": 0}
        point = {
            frame.settings["vq_weight"]: (
                frame.fit.compactness,
                frame.fit.evidence.score,
                frame.done,
            )
        }
        self.trade_off = (self.trade_off if same else {}) | point
        super()._publish(frame)
