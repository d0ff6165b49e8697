"""Whether a clustering's score on unseen rows is more than chance."""

from collections.abc import Callable, Generator
from numbers import Integral
from typing import Any

import numpy as np
import xarray as xr
from sklearn.base import clone

from dcviz.analysis.result import Result
from dcviz.analysis.rows import Rows
from dcviz.core.stats.scores import gains, mean_and_error
from dcviz.core.types import Ints
from dcviz.models.clusterer import Clusterer
from dcviz.models.steps import finish

N_PERMUTATIONS = 999
_SIGNIFICANCE = 0.05
# On this many rows, any score worth having is far from chance.
_TESTED_ROWS = 20_000


def require_count(name: str, value: Any, most: int) -> None:
    """Refuse a number of repetitions that is not from 1 to `most`."""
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


def permuting(result: Result, n_permutations: int, seed: Any) -> Generator[float, None, xr.Dataset]:
    """Test a result on its study's scoring rows, yielding the share done."""
    require_count("n_permutations", n_permutations, 1_000_000)
    study, table, rng = result.study, result.training_table, np.random.default_rng(seed)
    assert table is not None
    rows = np.flatnonzero(study.scoring & (study.classes >= 0) & (study.weights > 0))
    rows = np.sort(rng.permutation(rows)[:_TESTED_ROWS])
    clusters, targets, weights = result.cells[rows], study.targets[rows], study.weights[rows]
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
    verdict = "are related to the target" if p_value <= _SIGNIFICANCE else "could be chance"
    summary = (
        f"The clusters {verdict}: p = {p_value:.2g}, from {n_permutations:,} shuffles of "
        f"{len(rows):,} unseen rows."
    )
    if p_value <= _SIGNIFICANCE and observed <= 0:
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
    n_permutations: int = N_PERMUTATIONS,
    groups: Any = None,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> xr.Dataset:
    """Test whether a model's score on unseen rows is more than chance.

    A copy of the model is fitted once, with a fifth of the rows set aside (a third, under 500).
    Their labels are then shuffled. The model never saw them, so the test is exact with no refit.

    Parameters
    ----------
    model : estimator
        Any dcviz clustering estimator, fitted or not.
    X, y, sample_weight
        As for ``fit``.
    n_permutations : int
        The number of shuffles.
    groups : array-like of shape (rows,), optional
        Groups are set aside whole, and trade their labels whole.
    random_state : int
        The seed of the shuffles.

    Returns
    -------
    Dataset
        ``score``, ``p_value``, and ``null_score`` by permutation; ``attrs["summary"]`` in words.

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> float(dcviz.permutation_test(dcviz.DiscriminativeClustering(4), X, y)["p_value"])
    0.001
    """
    copy = clone(model)
    study = Rows.of(copy, X, y, sample_weight, groups).at_most(5 * _TESTED_ROWS).study(copy)
    for _ in copy.iter_prepared(study.training):
        pass
    shuffling = permuting(Result.of(study, copy), n_permutations, random_state)
    return finish(shuffling, "shuffling", model.progress)
