"""Methods side by side on the same folds: the paper's Table 1, for any table."""

import time
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import stdtr

from dcviz.analysis.evaluation import baselines
from dcviz.analysis.rows import Rows
from dcviz.analysis.study import Study
from dcviz.core.dc.strategies import FALLBACKS
from dcviz.core.stats.scores import mutual_information
from dcviz.core.types import Floats
from dcviz.data.scaling import Scale
from dcviz.data.target import Bins
from dcviz.models.clusterer import Clusterer
from dcviz.models.discriminative import DiscriminativeClustering
from dcviz.models.steps import finish

# Cross-validation uses a random sample of a larger table.
MOST_VALIDATED = 100_000


def fold_error(values: Floats) -> Floats:
    """Return the standard error of the mean over folds, on the last axis.

    Folds share most of their training rows, for which this has Nadeau and Bengio's correction.
    """
    count = values.shape[-1]
    return np.asarray(np.sqrt(values.var(axis=-1, ddof=1) * (1 / count + 1 / (count - 1))))


def paired_p(values: Floats) -> Floats:
    """Return two-sided p-values of the difference between each two rows, from the t-test."""
    differences = values[:, None] - values
    t = np.abs(differences.mean(axis=-1)) / (fold_error(differences) + 1e-12)
    return np.asarray(2 * stdtr(values.shape[1] - 1, -t))


def _fallbacks(names: list[str], strategies: np.ndarray) -> list[str]:
    """Return a sentence for each method in whose place another strategy ran."""
    sentences = []
    for name, by_fold in zip(names, strategies, strict=True):
        counts = Counter(ran for ran in by_fold if ran in FALLBACKS and ran != name)
        parts = [f"{ran} in {count} of {len(by_fold)} folds" for ran, count in counts.most_common()]
        if parts:
            sentences.append(f"{name} ran as {' and as '.join(parts)}.")
    return sentences


def comparing(
    rows: Rows, methods: Mapping[str, Any], plain: DiscriminativeClustering, n_folds: int
) -> Generator[float, None, xr.Dataset]:
    """Do `compare`, yielding the share done. The baselines take their settings from `plain`."""
    folds, count = rows.folds(n_folds, plain.random_state), plain.n_clusters
    values = np.empty((3, len(methods), len(folds)))
    strategies = np.array([[name] * len(folds) for name in methods], dtype=object)
    for fold, test in enumerate(folds):
        studies: dict[tuple, Study] = {}
        for number, method in enumerate(methods.values()):
            yield (fold + number / len(methods)) / len(folds)
            model = method if isinstance(method, Clusterer) else plain
            if (key := (model.geometry, model.scale, model.bins, model.geographic)) not in studies:
                studies[key] = rows.study(model, test)
            study, start, size = studies[key], time.perf_counter(), count
            if model is method:
                model = baselines.fitted(model, study)
                study, labels = study.under(model), study.labels(model)
                size = len(model.result_["prototypes"])
                if "strategy" in model.result_.attrs:
                    strategies[number, fold] = model.result_.attrs["strategy"]
            else:
                sample, x = study.training.sample, study.training.to_core(study.points)
                labels = method(sample.labelled(), x, count, plain._rng())
            values[:, number, fold] = (
                study.evidence(labels, size).score,
                mutual_information(study.table(labels, size, test)),
                time.perf_counter() - start,
            )
    scored = ~np.isnan(values[0]).any(axis=0)
    values, strategies = values[..., scored], strategies[:, scored]
    if values.shape[-1] < 2:
        raise ValueError("Too few folds can be scored: their classes are not in the other folds.")
    names, by_fold, pairs = list(methods), ("method", "fold"), ("method", "versus")
    result = xr.Dataset(
        {
            "score": (by_fold, values[0]),
            "mutual_information": (by_fold, values[1]),
            "seconds": (by_fold, values[2]),
            "strategy": (by_fold, strategies),
            "error": ("method", fold_error(values[0])),
            "p_value": (pairs, paired_p(values[0])),
            "p_value_mutual_information": (pairs, paired_p(values[1])),
        },
        {"method": names, "versus": names, "fold": np.arange(values.shape[-1])},
    )
    best = int(values[0].mean(axis=1).argmax())
    tied = result["p_value"].values[best] >= 0.05
    others = [name for name, tie in zip(names, tied, strict=True) if tie and name != names[best]]
    summary = f"{names[best]} scores best, at {values[0, best].mean():.3f} bits. " + (
        f"Not significantly worse: {', '.join(others)}."
        if others
        else "All others are significantly worse."
    )
    if values[0, best].mean() <= 2 * result["error"].values[best]:
        summary = "No method scores above zero by more than its noise."
    return result.assign(tied_with_best=("method", tied)).assign_attrs(
        best=names[best], summary=" ".join([summary, *_fallbacks(names, strategies)])
    )


def compare(
    X: Any,
    y: Any,
    n_clusters: int = 8,
    *,
    methods: Sequence[str] | Mapping[str, Clusterer] | None = None,
    n_folds: int = 10,
    groups: Any = None,
    sample_weight: Any = None,
    geometry: Any = "euclidean",
    scale: Scale = "auto",
    bins: Bins = "auto",
    progress: bool = True,
    random_state: Any = 0,
) -> xr.Dataset:
    """Cross-validate DC and its baselines on the same folds.

    Parameters
    ----------
    X : DataFrame, array, DataArray or Dataset of shape (rows, columns)
        The features. Of a larger table, 100,000 rows are drawn.
    y : array-like of shape (rows,)
        The variable of interest.
    n_clusters : int, default=8
        The same for all methods.
    methods : list of str, or dict of estimators by name, optional
        Some of "DC", "entDC", "DC-VQ", "DC-MoG", "K-means", "MoG", "MDA2", "concatenation",
        "K-means + IB", "LDA + K-means" and "entropy tree". By default, all.
    n_folds : int, default=10
        The number of folds.
    groups : array-like of shape (rows,), optional
        Rows of one group stay in one fold.
    sample_weight : array-like of shape (rows,), optional
        How much each row counts.
    geometry : {"euclidean", "sphere", "simplex"}, default="euclidean"
        With "sphere" or "simplex", DC in both is compared with spherical K-means and MDA2.
    scale, bins, progress, random_state
        As in `DiscriminativeClustering`, and the same for all methods.

    Returns
    -------
    xarray.Dataset
        ``score``, ``mutual_information``, ``seconds`` and ``strategy`` by (method, fold). The
        strategy is what ran: where held-out rows favour it, DC falls back on another, such as
        "shrunk LDA + K-means". ``p_value`` and ``p_value_mutual_information`` by (method, versus)
        are of the corrected paired t-test. ``error`` and ``tied_with_best`` are by method.
        ``attrs["summary"]`` names the best method, and any fallback.
        Select with ``.sel({"method": "DC"})``, since xarray has a keyword called ``method``.

    Examples
    --------
    >>> import dcviz
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> result = dcviz.compare(X, y, 3, methods=["DC", "K-means"], n_folds=3, progress=False)
    >>> result.attrs["best"]
    'DC'
    """
    settings = {
        "n_clusters": n_clusters,
        "scale": scale,
        "bins": bins,
        "random_state": random_state,
    }
    plain = DiscriminativeClustering(geometry=geometry, **settings)
    plain._check_parameters()
    if n_clusters < 2:
        raise ValueError("A comparison needs at least 2 clusters.")
    known = baselines.standard(geometry, **settings)
    if not isinstance(methods, Mapping):
        names = (
            list(known) if methods is None else [methods] if isinstance(methods, str) else methods
        )
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"There is no method {unknown[0]!r}. Choose from {', '.join(known)}.")
        chosen: Mapping[str, Any] = {name: known[name] for name in names}
    elif not all(isinstance(model, Clusterer) for model in methods.values()):
        raise TypeError("methods must map names to dcviz clustering estimators.")
    else:
        chosen = methods
    if not chosen:
        raise ValueError("methods is empty.")
    first = next((model for model in chosen.values() if isinstance(model, Clusterer)), plain)
    rows = Rows.of(first, X, y, sample_weight, groups).at_most(MOST_VALIDATED)
    return finish(comparing(rows, chosen, plain, n_folds), "comparing", progress)
