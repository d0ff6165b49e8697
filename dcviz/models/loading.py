"""`dcviz.load`."""

import os
from importlib import import_module
from typing import Any

from dcviz.models import persistence

_HOMES = {
    "AssociativeClustering": "associative",
    "DiscriminativeClustering": "discriminative",
    "DiscriminativeRules": "rules",
    "FisherKMeans": "fisher_kmeans",
    "LearningMetric": "learning_metric",
    "LearningMetricSOM": "som",
    "MDA2": "mda2",
    "Regionalization": "regionalization",
    "TopographicDC": "topographic",
}


def load(path: str | os.PathLike) -> Any:
    """Open a model that ``model.save`` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator
        It predicts exactly as it did.

    Examples
    --------
    >>> import dcviz
    >>> dcviz.DiscriminativeClustering(2).fit([[1], [3], [1], [3]], list("abab")).save("model.nc")
    >>> dcviz.load("model.nc").predict([[0], [5]])
    array([0, 1])
    """
    name, parameters, result = persistence.read(path)
    if name not in _HOMES:
        raise ValueError(f"The file holds a {name}, which this dcviz lacks. Upgrade dcviz.")
    model = getattr(import_module(f"dcviz.models.{_HOMES[name]}"), name)().set_params(**parameters)
    return model._with_result(result)
