"""Choosing the number of clusters by cross-validation."""

from collections.abc import Generator, Iterable
from numbers import Integral
from typing import Any

import numpy as np
import xarray as xr

from dcviz.models.clusterer import MOST_CLUSTERS, Clusterer
from dcviz.models.discriminative import DiscriminativeClustering
from dcviz.models.steps import finish
from dcviz.models.validation.count import TRIES, fit_counts, smallest_good
from dcviz.models.validation.cross_validation import CrossValidation
from dcviz.models.validation.evidence import Evidence, weigh
from dcviz.models.validation.folds import Fold


def selecting(
    folds: CrossValidation,
    model: Clusterer,
    candidates: Iterable[int],
    verdict: Evidence | None = None,
) -> Generator[float, None, xr.Dataset]:
    """Do `select_n_clusters`, yielding the share done. What a `verdict` has found stands."""
    given = list(candidates)
    if not given or not all(isinstance(k, Integral) and 1 <= k <= MOST_CLUSTERS for k in given):
        raise ValueError(f"candidates must be whole numbers from 1 to {MOST_CLUSTERS}.")
    counts = sorted(set(map(int, given)))
    by_count: dict[int, list[Fold]] = {count: [] for count in counts}
    for split in folds.splits(range(folds.n_folds)):
        if counts[-1] > len(split.train):
            raise ValueError(
                f"A fold trains on {len(split.train)} rows, so candidates cannot go to "
                f"{counts[-1]}."
            )
        for share in fit_counts(model, split, by_count):
            yield (split.number + share) / folds.n_folds
    if len(by_count[counts[0]]) < 2:
        raise ValueError("Too few folds can be scored: their classes are not in the other folds.")
    weighed = [weigh([own], n_permutations=0) for own in by_count.values()]
    best = smallest_good(by_count, folds.n_labelled)
    found = verdict is not None and verdict.found
    if not (found or weigh([by_count[best]], folds.forward).stands_out(TRIES)):
        best = 1
    summary = f"{best} clusters are the fewest that do as well as the best."
    scores = np.array([own.by_fold for own in weighed])
    if best == 1:
        summary = "Nothing beats one cluster: no count scores above zero by more than its noise."
    elif np.argmax([own.score for own in weighed]) == len(counts) - 1 and best >= 0.8 * counts[-1]:
        summary += " The score is still rising, so more may do better."
    errors = [own.error for own in weighed]
    return xr.Dataset(
        {"score": (("n_clusters", "fold"), scores), "error": ("n_clusters", errors), "best": best},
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
    time: Any = None,
    sample_weight: Any = None,
    **settings: Any,
) -> xr.Dataset:
    """Find the smallest number of clusters that is as good as the best on unseen rows.

    In each fold, DC is fitted with the most clusters and then merged down, which is several
    times as fast as fitting each count, and scores slightly lower.

    Parameters
    ----------
    X : DataFrame, array, DataArray or Dataset of shape (rows, columns)
        The features. Of a larger table, 60,000 rows are drawn.
    y : array-like of shape (rows,)
        The variable of interest.
    candidates : iterable of int, default=range(2, 21)
        The numbers of clusters to try.
    n_folds : int, default=5
        The number of folds.
    groups, time : array-like of shape (rows,), optional
        As for ``fit``: a group stays in one fold, and later rows validate earlier ones.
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
    data = X, y, sample_weight, groups, time
    folds = CrossValidation.of(model, *data, n_folds=n_folds, repeat=False)
    return finish(selecting(folds, model, candidates), "choosing the count", model.progress)
