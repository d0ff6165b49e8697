"""Choosing the number of clusters by cross-validation."""

from collections.abc import Generator, Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
import xarray as xr
from sklearn.base import clone

from dcviz.analysis.evaluation.baselines import fitted
from dcviz.analysis.evaluation.comparison import MOST_VALIDATED, fold_error
from dcviz.analysis.rows import Rows
from dcviz.analysis.study import Study
from dcviz.core.kernel.memberships import nearest
from dcviz.core.types import Ints
from dcviz.models.clusterer import MOST_CLUSTERS, Clusterer
from dcviz.models.discriminative import DiscriminativeClustering
from dcviz.models.steps import finish

# A count that is within this share of the best score is as good, however many rows prove otherwise.
_TOLERANCE = 0.02


def _labels(model: Clusterer, study: Study, counts: list[int]) -> Iterator[Ints]:
    """Yield every row's label for each of the falling counts."""
    plain = model.geometry == "euclidean" and getattr(model, "solver", "") in ("lbfgs", "cg")
    if isinstance(model, DiscriminativeClustering) and plain:
        study.training.require_distinct(counts[0])
        return (nearest(found, study.points) for found in model.iter_sizes(study.training, counts))
    return (study.labels(fitted(clone(model).set_params(n_clusters=k), study)) for k in counts)


def selecting(
    rows: Rows, model: Any, candidates: Iterable[int], n_folds: int
) -> Generator[float, None, xr.Dataset]:
    """Do `select_n_clusters`, yielding the share done."""
    given = list(candidates)
    if not given or not all(isinstance(k, Integral) and 1 <= k <= MOST_CLUSTERS for k in given):
        raise ValueError(f"candidates must be whole numbers from 1 to {MOST_CLUSTERS}.")
    counts, folds = sorted(set(map(int, given))), rows.folds(n_folds, model.random_state)
    if counts[-1] > (fewest := len(rows) - max(map(np.count_nonzero, folds))):
        raise ValueError(
            f"A fold trains on {fewest} rows, so candidates cannot go to {counts[-1]}."
        )
    scores, errors = np.empty((2, len(counts), len(folds)))
    for fold, test in enumerate(folds):
        study = rows.study(model, test)
        for done, labels in enumerate(_labels(model, study, counts[::-1]), 1):
            evidence = study.evidence(labels, counts[-done])
            scores[-done, fold], errors[-done, fold] = evidence.score, evidence.error
            yield (fold + done / len(counts)) / len(folds)
    scored = ~np.isnan(scores).any(axis=0)
    if scored.sum() < 2:
        raise ValueError("Too few folds can be scored: their classes are not in the other folds.")
    scores, errors = scores[:, scored], np.nan_to_num(errors[:, scored], posinf=0)
    mean = scores.mean(axis=1)
    # A few folds can agree by luck, so the error is at least that of their rows.
    error = np.maximum(fold_error(scores), np.sqrt(np.mean(errors**2, axis=1) / scores.shape[1]))
    top = int(mean.argmax())
    slack = np.maximum(fold_error(scores[top] - scores), max(error[top], _TOLERANCE * mean[top]))
    enough = mean >= mean[top] - slack
    best = counts[int(enough.argmax())] if np.any(mean > np.maximum(2.5 * error, 1e-3)) else 1
    summary = f"{best} clusters are the fewest that do as well as the best."
    if best == 1:
        summary = "Nothing beats one cluster: no count scores above zero by more than its noise."
    elif top == len(counts) - 1 and best >= 0.8 * counts[-1]:
        summary += " The score is still rising, so more may do better."
    return xr.Dataset(
        {"score": (("n_clusters", "fold"), scores), "error": ("n_clusters", error), "best": best},
        {"n_clusters": counts, "fold": np.arange(scores.shape[1])},
        {"summary": summary},
    )


def select_n_clusters(
    X: Any,
    y: Any,
    candidates: Iterable[int] = range(2, 21),
    *,
    n_folds: int = 5,
    groups: Any = None,
    sample_weight: Any = None,
    **settings: Any,
) -> xr.Dataset:
    """Find the smallest number of clusters that is as good as the best on unseen rows.

    In each fold, DC is fitted with the most clusters and then merged down, which is several
    times as fast as fitting each count, and scores slightly lower.

    Parameters
    ----------
    X : DataFrame, array, DataArray or Dataset of shape (rows, columns)
        The features. Of a larger table, 100,000 rows are drawn.
    y : array-like of shape (rows,)
        The variable of interest.
    candidates : iterable of int, default=range(2, 21)
        The numbers of clusters to try.
    n_folds : int, default=5
        The number of folds.
    groups : array-like of shape (rows,), optional
        Rows of one group stay in one fold.
    sample_weight : array-like of shape (rows,), optional
        How much each row counts.
    **settings
        Parameters of `DiscriminativeClustering`.

    Returns
    -------
    xarray.Dataset
        ``score`` by (n_clusters, fold), its standard ``error`` by n_clusters, and ``best``: the
        smallest count within one error or 2% of the top score, or 1 if nothing beats one
        cluster. ``attrs["summary"]`` says so in words.

    Examples
    --------
    >>> import dcviz
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(150, centers=3, random_state=1)
    >>> int(dcviz.select_n_clusters(X, y, [2, 3, 4], n_folds=3, progress=False)["best"])
    3
    """
    model = DiscriminativeClustering(**settings)
    model._check_parameters()
    work = selecting(
        Rows.of(model, X, y, sample_weight, groups).at_most(MOST_VALIDATED),
        model,
        candidates,
        n_folds,
    )
    return finish(work, "choosing the count", model.progress)
