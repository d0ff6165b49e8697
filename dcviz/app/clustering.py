"""The explorer of discriminative clustering, and of K-means in the Fisher metric."""

from typing import Any

import param

from dcviz.app.clustering_view import clustering_view
from dcviz.app.explorer import Explorer
from dcviz.app.frames import Frame
from dcviz.app.view import View
from dcviz.models.clusterer import MOST_CLUSTERS, Clusterer
from dcviz.models.discriminative import DiscriminativeClustering
from dcviz.models.fisher_kmeans import FisherKMeans
from dcviz.models.mda2 import MDA2

_ALGORITHMS: dict[str, type[Clusterer]] = {
    "dc": DiscriminativeClustering,
    "fisher": FisherKMeans,
    "mda2": MDA2,
}


class ClusteringExplorer(Explorer):
    """Clusters, retrained live. The parameters are those of the `algorithm`'s estimator.

    Setting `fisher_mix` or `vq_weight` also chooses the algorithm that has it.
    """

    method = "dc"

    algorithm = param.Selector(objects=list(_ALGORITHMS))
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
        self.trade_off: dict[float, tuple[float, float, bool]] = {}
        if {"fisher_mix", "metric_at"} & set(settings):
            settings.setdefault("algorithm", "fisher")
        super().__init__(table, **settings)

    def _retrain(self, *events: Any) -> None:
        changed = {event.name for event in events}
        implied = "fisher" if "fisher_mix" in changed else "dc" if "vq_weight" in changed else None
        if implied not in (None, self.algorithm) and "algorithm" not in changed:
            self.algorithm = implied
        super()._retrain()

    def _estimator(self, settings: dict[str, Any]) -> type[Clusterer]:
        estimator, worded = _ALGORITHMS[settings["algorithm"]], settings["geometry"] != "euclidean"
        if estimator is not DiscriminativeClustering and self.source.coords:
            raise ValueError("Regions on a map need discriminative clustering.")
        if estimator is FisherKMeans and worded:
            raise ValueError("Fisher K-means needs numeric features, not documents.")
        return estimator

    def _view(self) -> View:
        return clustering_view(self)

    def _publish(self, frame: Frame) -> None:
        """Add the frame to the trade-off curve, which starts anew unless only its slider moved."""
        before, slider = vars(self).get("frame", frame), frame.trade_off_setting
        same = before.settings | {slider: 0} == frame.settings | {slider: 0}
        point = frame.fit.compactness, frame.fit.evidence.score, frame.done
        self.trade_off = (self.trade_off if same else {}) | {frame.settings[slider]: point}
        super()._publish(frame)
