"""`dcviz.load`."""

import os
from importlib import import_module
from typing import Any

from dcviz.models import persistence
from dcviz.models.migrations import from_format_1

_HOMES = {
    "AssociativeClustering": "associative",
    "DiscriminativeClustering": "discriminative",
    "FisherKMeans": "fisher_kmeans",
    "LearningMetric": "learning_metric",
    "LearningMetricSOM": "som",
    "MDA2": "mda2",
    "TopographicDC": "topographic",
}


def load(path: str | os.PathLike) -> Any:
    """Open a model that ``model.save`` wrote. It predicts exactly as it did."""
    name, parameters, result = persistence.read(path)
    if name not in _HOMES:
        raise ValueError(f"The file holds a {name}, which this dcviz lacks. Upgrade dcviz.")
    model = getattr(import_module(f"dcviz.models.{_HOMES[name]}"), name)().set_params(**parameters)
    return model.with_result(result if "treatment_record" in result else from_format_1(result))
