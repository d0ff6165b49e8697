"""Methods side by side on the same folds: the paper's Table 1, for any table."""

from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy.special import stdtr

from dcviz.analysis.evaluation import baselines
from dcviz.core.dc.strategies import FALLBACKS
from dcviz.core.kernel.sample import group_sums
from dcviz.core.outcomes.quantity import Quantity
from dcviz.core.stats.scores import mutual_information
from dcviz.core.types import Floats
from dcviz.data.scaling import Scale
from dcviz.data.target import Bins, OutcomeName
from dcviz.models.clusterer import Clusterer
from dcviz.models.discriminative import DiscriminativeClustering
from dcviz.models.steps import finish
from dcviz.models.validation.cross_validation import CrossValidation, Split, cold_copy
from dcviz.models.validation.evidence import SIGNIFICANCE, Evidence, weigh
from dcviz.models.validation.folds import Fold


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


class _Trial(NamedTuple):
    """One method on one fold."""

    fold: Fold | None
    seconds: float
    strategy: str | None = None


def _try_estimator(model: Clusterer, split: Split | None) -> _Trial:
    if split is None:
        return _Trial(None, 0)
    start = perf_counter()
    model = cold_copy(model)._fit_rows(split.train)
    seconds = perf_counter() - start
    return _Trial(split.fold_of(model), seconds, model.result_.attrs.get("strategy"))


def _try_baseline(method: baselines.Baseline, split: Split | None, plain: Any) -> _Trial:
    if split is None:
        return _Trial(None, 0)
    train, count, start = split.train, plain.n_clusters, perf_counter()
    points = train.to_core(np.vstack([train.search_points, split.test.points]))
    if method is baselines.tree and isinstance(train.outcome, Quantity):
        labels = baselines.regression_tree(
            train.outcome_sample.labelled(), points, count, train.outcome
        )
    else:
        labels = method(train.sample.labelled(), points, count, plain._rng())
    table = train.sums(labels[: len(train)], count)
    return _Trial(split.fold(table, labels[len(train) :]), perf_counter() - start)


def _held_out_information(fold: Fold) -> float:
    return mutual_information(group_sums(fold.shares, fold.clusters, len(fold.table), fold.weights))


def comparing(
    folds: CrossValidation,
    methods: Mapping[str, Any],
    plain: DiscriminativeClustering,
    verdict: Callable[[], Evidence],
) -> Generator[float, None, xr.Dataset]:
    """Do `compare`, yielding the share done.

    The baselines take their settings from `plain`, and the features unbent, as a user of them
    would. Where the best method's lead over chance is in doubt, DC's own `verdict` decides.
    """
    trials: list[list[Any]] = []
    unbent = cold_copy(plain, vq_weight=1)
    for split in folds.splits(range(folds.n_folds)):
        encoded: dict[str, Split | None] = {}
        own = []
        for number, method in enumerate(methods.values()):
            yield (split.number + number / len(methods)) / folds.n_folds
            model = method if isinstance(method, Clusterer) else unbent
            if (key := repr(model._encoding_key())) not in encoded:
                encoded[key] = folds.encoded_for(model, split)
            if model is method:
                own.append(_try_estimator(model, encoded[key]))
            else:
                own.append(_try_baseline(method, encoded[key], plain))
        if all(trial.fold is not None for trial in own):
            trials.append(own)
    if len(trials) < 2:
        raise ValueError("Too few folds can be scored: their classes are not in the other folds.")
    by_method = dict(zip(methods, zip(*trials, strict=True), strict=True))
    result = _tabulated(by_method)
    best = result.attrs["best"]
    evidence = weigh([[trial.fold for trial in by_method[best]]], folds.forward)
    found = evidence.stands_out(len(methods)) or verdict().found
    fallbacks = _fallbacks(list(methods), result["strategy"].values)
    return result.assign_attrs(summary=" ".join([_summary(result, found), *fallbacks]))


def _tabulated(by_method: dict[str, tuple[Any, ...]]) -> xr.Dataset:
    names, trials = list(by_method), list(by_method.values())
    scores = np.array([weigh([[t.fold for t in own]], n_permutations=0).by_fold for own in trials])
    information = np.array([[_held_out_information(t.fold) for t in own] for own in trials])
    strategies = [[t.strategy or name for t in own] for name, own in by_method.items()]
    best, p_values = int(scores.mean(axis=1).argmax()), paired_p(scores)
    by_fold, pairs = ("method", "fold"), ("method", "versus")
    return xr.Dataset(
        {
            "score": (by_fold, scores),
            "mutual_information": (by_fold, information),
            "seconds": (by_fold, [[trial.seconds for trial in own] for own in trials]),
            "strategy": (by_fold, np.array(strategies, dtype=object)),
            "error": ("method", fold_error(scores)),
            "p_value": (pairs, p_values),
            "p_value_mutual_information": (pairs, paired_p(information)),
            "tied_with_best": ("method", p_values[best] >= SIGNIFICANCE),
        },
        {"method": names, "versus": names, "fold": np.arange(scores.shape[1])},
        {"best": names[best]},
    )


def _summary(result: xr.Dataset, found: bool) -> str:
    if not found:
        return "No method scores above zero by more than its noise."
    best = result.attrs["best"]
    tied = [name for name in result["method"].values[result["tied_with_best"]] if name != best]
    others = f"Not significantly worse: {', '.join(tied)}."
    return (
        f"{best} scores best, at {result['score'].loc[best].values.mean():.3f} bits. "
        f"{others if tied else 'All others are significantly worse.'}"
    )


def compare(
    X: Any,
    y: Any,
    n_clusters: int = 8,
    *,
    methods: Sequence[str] | Mapping[str, Clusterer] | None = None,
    n_folds: int = 10,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    geometry: Any = "euclidean",
    scale: Scale = "auto",
    outcome: OutcomeName = "auto",
    bins: Bins = "auto",
    progress: bool = True,
    random_state: Any = 0,
) -> xr.Dataset:
    """Cross-validate DC and its baselines on the same folds.

    Parameters
    ----------
    X : DataFrame, array, DataArray or Dataset of shape (rows, columns)
        The features. Of a larger table, 60,000 rows are drawn.
    y : array-like of shape (rows,)
        The variable of interest, as for ``fit``.
    n_clusters : int, default=8
        The same for all methods.
    methods : list of str, or dict of estimators by name, optional
        Some of "DC", "entDC", "DC-VQ", "DC-MoG", "K-means", "MoG", "MDA2", "rules",
        "concatenation", "K-means + IB", "LDA + K-means" and "entropy tree". By default, all. For
        amounts, counts and survival the tree is a regression tree, and MDA2 and the three methods
        before the tree are fitted to the target's bins.
    n_folds : int, default=10
        The number of folds.
    groups, time : array-like of shape (rows,), optional
        As for ``fit``: a group stays in one fold, and later rows validate earlier ones.
    sample_weight : array-like of shape (rows,), optional
        How much each row counts.
    geometry : {"euclidean", "sphere", "simplex"}, default="euclidean"
        With "sphere" or "simplex", DC in both is compared with spherical K-means and MDA2.
    scale, outcome, bins, progress, random_state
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
    >>> dict(result["score"].sizes)
    {'method': 2, 'fold': 3}
    """
    settings = {
        "n_clusters": n_clusters,
        "scale": scale,
        "outcome": outcome,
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
    data = X, y, sample_weight, groups, time
    folds = CrossValidation.of(first, *data, n_folds=n_folds, repeat=False)

    def verdict() -> Evidence:
        return finish(CrossValidation.of(plain, *data).run(plain)).evidence

    with_dc = any(getattr(method, "vq_weight", 1) < 1 for method in chosen.values())
    work = comparing(folds, chosen, plain, verdict if with_dc else Evidence)
    return finish(work, "comparing", progress)
