"""`dcviz.load`."""

import os
from typing import Any

from dcviz.models import storage
from dcviz.models.associative import AssociativeClustering
from dcviz.models.discriminative import DiscriminativeClustering
from dcviz.models.learning_metric import LearningMetric
from dcviz.models.som import LearningMetricSOM

_ESTIMATORS = {
    estimator.__name__: estimator
    for estimator in (
        DiscriminativeClustering,
        LearningMetric,
        LearningMetricSOM,
        AssociativeClustering,
    )
}


def load(path: str | os.PathLike) -> Any:
    """Open a model that ``model.save`` wrote. It predicts exactly as it did."""
    name, parameters, result = storage.read(path)
    if name not in _ESTIMATORS:
        raise ValueError(f"The file holds a {name}, which this dcviz lacks. Upgrade dcviz.")
    model = _ESTIMATORS[name]().set_params(**parameters)
    model._state = result
    return model
