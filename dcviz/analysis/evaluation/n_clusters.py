"""Choosing the number of clusters by cross-validation."""

from collections.abc import Generator, Iterable
from numbers import Integral
from typing import Any

import numpy as np
import xarray as xr

from dcviz.analysis.evaluation.cross_validation import HOPELESS, CrossValidation, Split, cold_copy
from dcviz.analysis.evaluation.evidence import Evidence, weigh
from dcviz.analysis.evaluation.folds import Fold
from dcviz.core.types import Floats
from dcviz.models.clusterer import MOST_CLUSTERS, Clusterer
from dcviz.models.discriminative import DiscriminativeClustering
from dcviz.models.rows import EncodedRows
from dcviz.models.steps import finish

# A count that is within this share of the best score is as good, however many rows prove otherwise.
_TOLERANCE = 0.02
# Neighbouring counts give like clusters, so all of them amount to about this many separate tries.
_TRIES = 3
# The default is looked for up to a few more clusters than classes, within what a page can show.
_SPARE, _SEARCHED = 2, (8, 12)
# Documents take a whole fit for each count, so only these are tried.
_DOCUMENT_COUNTS = (2, 3, 5, 8, 12)
# So many held-out rows, or folds, tell which count is enough, unless all may be chance.
_ENOUGH_ROWS, _ENOUGH_FOLDS = 1000, 3
# With fewer rows a rate's 95% interval can span 40 points. A small table's clusters need a sixth.
_FEWEST_ROWS, _SMALLEST_SHARE = 25, 1 / 6


def is_too_fine(table: Floats) -> bool:
    """Tell whether one of more than two clusters has too few rows for its rates to mean much."""
    sizes = table.sum(axis=1)
    fewest = min(_FEWEST_ROWS, _SMALLEST_SHARE * sizes.sum())
    return len(sizes) > 2 and bool(sizes.min() < fewest)


def _fit_counts(
    model: Clusterer, split: Split, by_count: dict[int, list[Fold]]
) -> Generator[float, None, None]:
    """Add a split's fold to that of each count, yielding the share of the counts that is done."""
    counts, folds = sorted(by_count, reverse=True), []
    for fitted in cold_copy(model)._iter_sizes(split.train, counts):
        folds.append(split.fold_of(fitted))
        yield len(folds) / len(counts)
    for count, fold in zip(counts, folds, strict=True):
        by_count[count] += [] if fold is None else [fold]


def _smallest_good(by_count: dict[int, list[Fold]], n_rows: int) -> int:
    """Return the fewest clusters whose score a table of `n_rows` cannot tell from the best."""
    weighed = {count: weigh([folds], n_permutations=0) for count, folds in by_count.items()}
    top = max(weighed.values(), key=lambda evidence: evidence.score)
    slack = max(top.error * np.sqrt(min(top.n_rows / n_rows, 1)), _TOLERANCE * top.score)
    return min(count for count, own in weighed.items() if not own.score < top.score - slack)


def default_count(
    folds: CrossValidation, model: Clusterer, rows: EncodedRows
) -> Generator[float, None, int]:
    """Choose the number of clusters from as few folds as will do, yielding the share done.

    Unless more clusters plainly do better, it is 2.
    """
    n_classes = rows.n_classes if rows.response is None else 0
    most = int(np.clip(n_classes + _SPARE, *_SEARCHED))
    most = min(most, rows.count_distinct(most), max(folds.n_labelled // _FEWEST_ROWS, 3))
    counts = [k for k in range(2, most + 1) if k in _DOCUMENT_COUNTS or not rows.is_sparse]
    if len(counts) < 2:
        return min(most, 2)
    by_count: dict[int, list[Fold]] = {count: [] for count in counts}
    for split in folds.splits(range(folds.n_folds)):
        distinct = max(split.train.count_distinct(most), 2)
        by_count = {count: own for count, own in by_count.items() if count <= distinct}
        try:
            for share in _fit_counts(model, split, by_count):
                yield (split.number + share) / folds.n_folds
        except ValueError:  # its training rows are all alike
            continue
        if not by_count[2]:
            continue
        chosen = _smallest_good(by_count, folds.n_labelled)
        evidence = weigh([by_count[chosen]], folds.forward)
        if evidence.n_rows >= _ENOUGH_ROWS or len(by_count[2]) >= _ENOUGH_FOLDS:
            if evidence.stands_out(_TRIES):
                return chosen
            if evidence.p_value > HOPELESS:
                break
    return 2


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
        for share in _fit_counts(model, split, by_count):
            yield (split.number + share) / folds.n_folds
    if len(by_count[counts[0]]) < 2:
        raise ValueError("Too few folds can be scored: their classes are not in the other folds.")
    weighed = [weigh([own], n_permutations=0) for own in by_count.values()]
    best = _smallest_good(by_count, folds.n_labelled)
    found = verdict is not None and verdict.found
    if not (found or weigh([by_count[best]], folds.forward).stands_out(_TRIES)):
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
