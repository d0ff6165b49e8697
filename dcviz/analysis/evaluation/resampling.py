"""Whether a clustering is real: a permutation test of its score, and its clusters' stability."""

from collections import deque
from collections.abc import Callable, Generator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import xarray as xr
from sklearn.base import clone

from dcviz.analysis.describe import maps
from dcviz.analysis.fit import Fit
from dcviz.analysis.rows import Rows
from dcviz.core.stats.scores import contingency, gains, mean_and_error
from dcviz.core.types import Floats, Ints
from dcviz.models.clusterer import Clusterer
from dcviz.models.steps import finish

_MOST_ROWS = 60_000
_TESTED_ROWS = 20_000
# Hennig's marks: above the first a cluster is stable, and at or below the second it dissolves.
STABLE, DISSOLVED = 0.75, 0.5


def _require_count(name: str, value: Any, most: int) -> None:
    if not (isinstance(value, Integral) and 1 <= int(value) <= most):
        raise ValueError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")


def _shuffler(count: int, groups: Ints | None, rng: np.random.Generator) -> Callable[[], Ints]:
    """Return a function that draws, for each row, the row whose label it takes.

    Groups trade their labels whole, in shuffled order. One that gets too few uses them again.
    """
    if groups is None:
        return lambda: rng.permutation(count)
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    starts = np.cumsum(sizes) - sizes
    rank = np.argsort(np.argsort(group, kind="stable")) - starts[group]

    def shuffle() -> Ints:
        giver = rng.permutation(len(sizes))[group]
        return np.lexsort((rng.random(count), group))[starts[giver] + rank % sizes[giver]]

    return shuffle


def permuting(fit: Fit, n_permutations: int, seed: Any) -> Generator[float, None, xr.Dataset]:
    """Test a fit on its study's scoring rows, yielding the share done."""
    _require_count("n_permutations", n_permutations, 1_000_000)
    study, rng, table = (
        fit.study,
        np.random.default_rng(seed),
        fit.model.result_["contingency"].values,
    )
    rows = np.flatnonzero(study.scoring & (study.classes >= 0) & (study.weights > 0))
    rows = np.sort(rng.permutation(rows)[:_TESTED_ROWS])
    clusters, targets, weights = fit.cells[rows], study.targets[rows], study.weights[rows]
    lookup = gains(table, *np.indices(table.shape))

    def score(order: Any) -> float:
        own = targets[order]
        bits = lookup[clusters, own] if isinstance(own, np.ndarray) else gains(table, clusters, own)
        return mean_and_error(bits, weights)[0]

    if np.isnan(observed := score(slice(None))):
        raise ValueError("Too few rows or groups can be set aside to test on.")
    shuffle = _shuffler(len(rows), None if study.groups is None else study.groups[rows], rng)
    null = np.empty(n_permutations)
    for number in range(n_permutations):
        null[number] = score(shuffle())
        if number % 100 == 99:
            yield number / n_permutations
    p_value = (1 + np.count_nonzero(null >= observed - 1e-12)) / (1 + n_permutations)
    verdict = "are related to the target" if p_value <= 0.05 else "could be chance"
    summary = (
        f"The clusters {verdict}: p = {p_value:.2g}, from {n_permutations:,} shuffles of "
        f"{len(rows):,} unseen rows."
    )
    if p_value <= 0.05 and observed <= 0:
        summary += " But the score is not above zero, so the fit is overconfident."
    return xr.Dataset(
        {"score": observed, "null_score": ("permutation", null), "p_value": p_value},
        attrs={"summary": summary},
    )


def permutation_test(
    model: Clusterer,
    X: Any,
    y: Any,
    *,
    n_permutations: int = 999,
    groups: Any = None,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> xr.Dataset:
    """Test whether a model's score on unseen rows is more than chance.

    A copy of the model is fitted once, with a fifth of the rows set aside (a third, under 500).
    Their labels are then shuffled. The model never saw them, so the test is exact with no refit.
    With `groups`, whole groups trade their labels.

    Returns
    -------
    Dataset
        ``score``, ``p_value``, and ``null_score`` by permutation; ``attrs["summary"]`` in words.
    """
    own = clone(model)
    study = Rows.of(own, X, y, sample_weight, groups).at_most(5 * _TESTED_ROWS).study(own)
    deque(own.iter_prepared(study.training), maxlen=0)
    return finish(
        permuting(Fit.of(study, own), n_permutations, random_state), "shuffling", model.progress
    )


def jaccard(reference: Ints, count: int, labels: Ints, weights: Floats) -> Floats:
    """Return each reference cluster's Jaccard index with the one that is most like it."""
    shared = contingency(reference, labels, (count, int(labels.max()) + 1), weights)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return np.where(shared.any(axis=1), (shared / np.maximum(either, 1e-300)).max(axis=1), np.nan)


def bootstrapping(fit: Fit, n_resamples: int, seed: Any) -> Generator[float, None, xr.Dataset]:
    """Refit to resamples of the study's training rows, yielding the share done."""
    _require_count("n_resamples", n_resamples, 10_000)
    study, rng = fit.study, np.random.default_rng(seed)
    places = np.sort(rng.permutation(np.flatnonzero(~study.scoring))[:_MOST_ROWS])
    training = study.as_training(places)
    if training.paired is not None:  # the types on screen are no classes to train on
        blank: dict[str, Any] = {"target": None, "targets": np.full(len(places), -1)}
        training = replace(training, **blank, paired=replace(training.paired, **blank))
    units = (
        np.arange(len(places))
        if training.groups is None
        else np.unique(training.groups, return_inverse=True)[1]
    )
    own, types = [], []
    for number in range(n_resamples):
        yield number / n_resamples
        count = units.max() + 1
        weights = (
            training.weights * np.bincount(rng.integers(count, size=count), minlength=count)[units]
        )
        drawn = replace(
            training,
            weights=weights,
            paired=training.paired and replace(training.paired, weights=weights),
        )
        model = clone(fit.model).set_params(random_state=int(rng.integers(2**31)))
        deque(model.iter_prepared(drawn), maxlen=0)
        labels = (
            model.labels_
            if fit.regions is None
            else maps.regions(model, fit.n_clusters)[model.labels_]
        )
        own.append(jaccard(fit.labels[places], fit.n_clusters, labels, training.weights))
        if training.paired is not None:
            types.append(
                jaccard(
                    study.classes[places],
                    study.training.n_classes,
                    model.labels_y_,
                    training.weights,
                )
            )
    mean = np.mean(own, axis=0)
    result = xr.Dataset(
        {"jaccard": (("resample", "cluster"), np.array(own)), "stability": ("cluster", mean)},
        {
            "cluster": np.arange(fit.n_clusters),
            "colour": ("cluster", fit.colours[: fit.n_clusters]),
        },
    )
    if types:
        result = result.assign(
            y_jaccard=(("resample", "y_cluster"), np.array(types)),
            y_stability=("y_cluster", np.mean(types, axis=0)),
        )
    summary = (
        f"{np.count_nonzero(mean > STABLE)} of {fit.n_clusters} {fit.group_name}s are stable, and "
        f"{np.count_nonzero(mean <= DISSOLVED)} dissolve, over {n_resamples} resamples."
    )
    return result.assign_attrs(summary=summary)


def stability(
    model: Clusterer,
    X: Any,
    y: Any = None,
    *,
    n_resamples: int = 20,
    groups: Any = None,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> xr.Dataset:
    """Measure how well each cluster comes back when the rows, or whole `groups`, are resampled.

    The clusters are those of `model`, or of a copy fitted to all rows if it is not fitted. For a
    map they are its eight regions. Each resample is fitted afresh with another seed.

    Returns
    -------
    Dataset
        ``jaccard`` by (resample, cluster) is the overlap with the likest new cluster, and
        ``stability`` its mean: above 0.75 is stable, and 0.5 or less dissolves. An associative
        model also has ``y_jaccard`` and ``y_stability``.
    """
    if not model.__sklearn_is_fitted__():
        model = clone(model).fit(X, y, sample_weight, groups)
    fit = Fit.of_model(model, X, y, sample_weight, groups=groups)
    return finish(bootstrapping(fit, n_resamples, random_state), "resampling", model.progress)
