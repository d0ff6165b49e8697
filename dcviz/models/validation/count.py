"""The default number of clusters: the fewest that do as well as any on held-out rows."""

from collections.abc import Generator

import numpy as np

from dcviz.core.types import Floats
from dcviz.models.clusterer import Clusterer
from dcviz.models.rows import EncodedRows
from dcviz.models.validation.cross_validation import HOPELESS, CrossValidation, Split, cold_copy
from dcviz.models.validation.evidence import weigh
from dcviz.models.validation.folds import Fold

# A count that is within this share of the best score is as good, however many rows prove otherwise.
_TOLERANCE = 0.02
# Neighbouring counts give like clusters, so all of them amount to about this many separate tries.
TRIES = 3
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


def fit_counts(
    model: Clusterer, split: Split, by_count: dict[int, list[Fold]]
) -> Generator[float, None, None]:
    """Add a split's fold to that of each count, yielding the share of the counts that is done."""
    counts, folds = sorted(by_count, reverse=True), []
    for fitted in cold_copy(model)._iter_sizes(split.train, counts):
        folds.append(split.fold_of(fitted))
        yield len(folds) / len(counts)
    for count, fold in zip(counts, folds, strict=True):
        by_count[count] += [] if fold is None else [fold]


def smallest_good(by_count: dict[int, list[Fold]], n_rows: int) -> int:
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
            for share in fit_counts(model, split, by_count):
                yield (split.number + share) / folds.n_folds
        except ValueError:  # its training rows are all alike
            continue
        if not by_count[2]:
            continue
        chosen = smallest_good(by_count, folds.n_labelled)
        evidence = weigh([by_count[chosen]], folds.forward)
        if evidence.n_rows >= _ENOUGH_ROWS or len(by_count[2]) >= _ENOUGH_FOLDS:
            if evidence.stands_out(TRIES):
                return chosen
            if evidence.p_value > HOPELESS:
                break
    return 2
