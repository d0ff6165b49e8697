"""How well each cluster comes back when the rows are resampled (Hennig, 2007)."""

from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from sklearn.base import clone
from sklearn.utils import get_tags

from dcviz.analysis.describe import maps
from dcviz.analysis.evaluation.permutation import require_count
from dcviz.analysis.result import Result
from dcviz.core.stats.scores import contingency
from dcviz.core.types import Floats, Ints
from dcviz.models.clusterer import Clusterer
from dcviz.models.discriminative import DiscriminativeClustering
from dcviz.models.steps import finish
from dcviz.models.training import Training

N_RESAMPLES = 20
# Hennig's marks: above the first a cluster is stable, and at or below the second it dissolves.
STABLE, DISSOLVED = 0.75, 0.5
# As many as a search uses.
_MOST_ROWS = 60_000


def jaccard(reference: Ints, count: int, labels: Ints, weights: Floats) -> Floats:
    """Return each reference cluster's Jaccard index with the one that is most like it."""
    shared = contingency(reference, labels, (count, int(labels.max()) + 1), weights)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return np.where(shared.any(axis=1), (shared / np.maximum(either, 1e-300)).max(axis=1), np.nan)


def _without_target(training: Training) -> Training:
    paired = training.paired and _without_target(training.paired)
    return replace(training, target=None, targets=np.full(len(training.weights), -1), paired=paired)


def _resampled(training: Training, rng: np.random.Generator) -> Training:
    """Draw rows, or whole groups, with replacement. A row's weight counts its draws."""
    units = np.arange(len(training.weights))
    if training.groups is not None:
        units = np.unique(training.groups, return_inverse=True)[1]
    count = units.max() + 1
    draws = np.bincount(rng.integers(count, size=count), minlength=count)
    weights = training.weights * draws[units]
    paired = training.paired and replace(training.paired, weights=weights)
    return replace(training, weights=weights, paired=paired)


def bootstrapping(
    result: Result, n_resamples: int, seed: Any
) -> Generator[float, None, xr.Dataset]:
    """Refit to resamples of the rows that the model was fitted to, yielding the share done."""
    require_count("n_resamples", n_resamples, 10_000)
    study, count, rng = result.study, result.n_clusters, np.random.default_rng(seed)
    rows = np.sort(rng.permutation(np.flatnonzero(~study.scoring))[:_MOST_ROWS])
    training = study.as_training(rows)
    if result.is_associative:  # each fit finds its own types, so they are no classes to train on
        training = _without_target(training)
    elif result.class_names and np.all(study.classes < 0):
        # A model that ignores its target still searches labelled rows only. Any class will do.
        training = replace(training, targets=np.zeros_like(training.targets))
    overlaps, type_overlaps = [], []
    for number in range(n_resamples):
        yield number / n_resamples
        resample = _resampled(training, rng)
        model = clone(result.model).set_params(random_state=int(rng.integers(2**31)))
        for _ in model.iter_prepared(resample):
            pass
        labels = maps.regions(model, count)[model.labels_] if result.is_map else model.labels_
        overlaps.append(jaccard(result.labels[rows], count, labels, training.weights))
        if result.is_associative:
            types, n_types = study.classes[rows], len(result.target.classes)
            type_overlaps.append(jaccard(types, n_types, model.labels_y_, training.weights))
    mean = np.mean(overlaps, axis=0)
    answer = xr.Dataset(
        {"jaccard": (("resample", "cluster"), np.array(overlaps)), "stability": ("cluster", mean)},
        {"cluster": np.arange(count), "colour": ("cluster", result.colours[:count])},
    )
    if type_overlaps:
        answer["y_jaccard"] = ("resample", "y_cluster"), np.array(type_overlaps)
        answer["y_stability"] = "y_cluster", np.mean(type_overlaps, axis=0)
    summary = (
        f"{np.count_nonzero(mean > STABLE)} of {count} {result.group_name}s are stable, and "
        f"{np.count_nonzero(mean <= DISSOLVED)} dissolve, over {n_resamples} resamples."
    )
    return answer.assign_attrs(summary=summary)


def _needs_y(model: Clusterer) -> bool:
    is_kmeans = isinstance(model, DiscriminativeClustering) and model.vq_weight == 1
    return bool(get_tags(model).target_tags.required) and not is_kmeans


def stability(
    model: Clusterer,
    X: Any,
    y: Any = None,
    *,
    n_resamples: int = N_RESAMPLES,
    groups: Any = None,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> xr.Dataset:
    """Measure how well each cluster comes back when the rows are resampled.

    Parameters
    ----------
    model : estimator
        The clusters are its own, or those of a copy fitted to all rows if it is not fitted. For a
        map they are its eight regions.
    X, y, sample_weight
        As for ``fit``. Each resample is fitted afresh, so `y` is needed unless the model ignores
        it, as with ``vq_weight=1`` or ``fisher_mix=0``.
    n_resamples : int
        The number of bootstrap resamples.
    groups : array-like of shape (rows,), optional
        Groups are resampled whole.
    random_state : int
        The seed of the resamples and of their fits.

    Returns
    -------
    Dataset
        ``jaccard`` by (resample, cluster) is the overlap with the likest new cluster, and
        ``stability`` its mean: above 0.75 is stable, and 0.5 or less dissolves. An associative
        model also has ``y_jaccard`` and ``y_stability``.

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> dcviz.stability(dcviz.DiscriminativeClustering(4), X, y, n_resamples=2)["jaccard"].shape
    (2, 4)
    """
    if not model.__sklearn_is_fitted__():
        model = clone(model).fit(X, y, sample_weight, groups)
    if y is None and _needs_y(model):
        raise ValueError(
            f"stability refits this {type(model).__name__} to resamples, which needs y. "
            "Call stability(model, X, y)."
        )
    result = Result.of_model(model, X, y, sample_weight, groups=groups)
    return finish(bootstrapping(result, n_resamples, random_state), "resampling", model.progress)
