"""See the structure in a table that matters to one variable.

Names load on first use, so fitting a model imports neither Panel nor Bokeh.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dcviz import datasets
    from dcviz.analysis.regions import regions
    from dcviz.app.entry import explore
    from dcviz.models.associative import AssociativeClustering
    from dcviz.models.discriminative import DiscriminativeClustering
    from dcviz.models.learning_metric import LearningMetric
    from dcviz.models.loading import load
    from dcviz.models.metric_state import FlatMetricWarning
    from dcviz.models.som import LearningMetricSOM

__all__ = [
    "AssociativeClustering",
    "DiscriminativeClustering",
    "FlatMetricWarning",
    "LearningMetric",
    "LearningMetricSOM",
    "datasets",
    "explore",
    "load",
    "regions",
]

_HOMES = {
    "DiscriminativeClustering": "dcviz.models.discriminative",
    "FlatMetricWarning": "dcviz.models.metric_state",
    "LearningMetric": "dcviz.models.learning_metric",
    "LearningMetricSOM": "dcviz.models.som",
    "AssociativeClustering": "dcviz.models.associative",
    "regions": "dcviz.analysis.regions",
    "load": "dcviz.models.loading",
    "explore": "dcviz.app.entry",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("dcviz")
    if name == "datasets":
        return import_module("dcviz.datasets")
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'dcviz' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
