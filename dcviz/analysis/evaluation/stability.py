"""How well each cluster comes back when the rows are resampled (Hennig, 2007)."""

from collections.abc import Generator
from typing import Any

import numpy as np
import xarray as xr
from sklearn.base import clone
from sklearn.utils import get_tags

from dcviz.analysis.describe import maps
from dcviz.analysis.evaluation.permutation import require_count
from dcviz.analysis.result import Result
from dcviz.core.stats import splits
from dcviz.core.stats.numbering import jaccard
from dcviz.models.clusterer import Clusterer
from dcviz.models.discriminative import DiscriminativeClustering
from dcviz.models.rows import EncodedRows
from dcviz.models.steps import finish
from dcviz.models.validation.cross_validation import MOST_ROWS, cold_copy

N_RESAMPLES = 20
# Hennig's marks: above the first a cluster is stable, and at or below the second it dissolves.
STABLE, DISSOLVED = 0.75, 0.5


def _resampled(rows: EncodedRows, rng: np.random.Generator) -> EncodedRows:
    """Draw rows, or whole groups or stretches of time, with replacement, as weights."""
    units = splits.draws(rows.groups, rows.time)
    units = np.arange(len(rows)) if units is None else np.unique(units, return_inverse=True)[1]
    count = units.max() + 1
    draws = np.bincount(rng.integers(count, size=count), minlength=count)
    return rows.reweighted(rows.weights * draws[units])


def bootstrapping(
    result: Result, n_resamples: int, seed: Any
) -> Generator[float, None, xr.Dataset]:
    """Refit to resamples of a result's rows, yielding the share done."""
    require_count("n_resamples", n_resamples, 10_000)
    count, rng = result.n_clusters, np.random.default_rng(seed)
    positions = np.sort(rng.permutation(len(result.rows))[:MOST_ROWS])
    rows = result.rows.take(positions)
    types = rows.classes
    if result.is_associative:  # each fit finds its own types, so they are no classes to train on
        rows = rows.retargeted(None, np.full(len(rows), -1))
    elif result.class_names and np.all(rows.classes < 0):
        # A model that ignores its target still searches labelled rows only. Any class will do.
        rows = rows.retargeted(rows.target, np.zeros(len(rows), np.intp))
    overlaps, type_overlaps = [], []
    for number in range(n_resamples):
        yield number / n_resamples
        model = cold_copy(result.model, random_state=int(rng.integers(2**31)))
        labels = model._fit_rows(_resampled(rows, rng)).labels_
        if result.is_map:
            labels = maps.regions_of(model, count)[labels]
        overlaps.append(jaccard(result.labels[positions], count, labels, rows.weights))
        if result.is_associative:
            n_types = len(result.class_names)
            type_overlaps.append(jaccard(types, n_types, model.labels_y_, rows.weights))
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
    time: Any = None,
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
    groups, time : array-like of shape (rows,), optional
        As for ``fit``. Groups, and stretches of time, are resampled whole.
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
        model = clone(model).fit(X, y, sample_weight=sample_weight, groups=groups, time=time)
    if y is None and _needs_y(model):
        raise ValueError(
            f"stability refits this {type(model).__name__} to resamples, which needs y. "
            "Call stability(model, X, y)."
        )
    result = Result.of_model(model, X, y, sample_weight, groups, time, dependent=True)
    return finish(bootstrapping(result, n_resamples, random_state), "resampling", model.progress)
