"""Whether a clustering's score on held-out rows is more than chance."""

from numbers import Integral
from typing import Any

import xarray as xr

from dcviz.models.clusterer import Clusterer
from dcviz.models.steps import finish
from dcviz.models.validation.cross_validation import CrossValidation, by_round
from dcviz.models.validation.evidence import N_PERMUTATIONS, Evidence, weigh

_WORDS = {
    "found": "The clusters are related to the target",
    "nothing": "The clusters could be chance",
    "too few": "There are too few rows to tell",
}


def require_count(name: str, value: Any, most: int) -> None:
    """Refuse a number of repetitions that is not from 1 to `most`."""
    if not (isinstance(value, Integral) and 1 <= int(value) <= most):
        raise ValueError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")


def as_test(evidence: Evidence, unseen: str) -> xr.Dataset:
    """Return the permutation test that a verdict rests on. `unseen` names its held-out rows."""
    if evidence.null_scores is None:
        raise ValueError("Too few rows or groups can be set aside to test on.")
    summary = (
        f"{_WORDS[evidence.verdict]}: p = {evidence.p_value:.2g}, from "
        f"{len(evidence.null_scores):,} shuffles of {unseen}."
    )
    null = "permutation", evidence.null_scores
    return xr.Dataset(
        {"score": evidence.tested_score, "null_score": null, "p_value": evidence.p_value},
        attrs={"summary": summary, "verdict": evidence.verdict},
    )


def permutation_test(
    model: Clusterer,
    X: Any,
    y: Any,
    *,
    n_permutations: int = N_PERMUTATIONS,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> xr.Dataset:
    """Test whether a model's score on unseen rows is more than chance.

    Copies of the model are cross-validated, and the labels of each fold's held-out rows are then
    shuffled. No copy saw its own, so nothing is refitted. An explorer's verdict is this test.

    Parameters
    ----------
    model : estimator
        Any dcviz clustering estimator, fitted or not.
    X, y, sample_weight
        As for ``fit``.
    n_permutations : int
        The number of shuffles.
    groups, time : array-like of shape (rows,), optional
        As for ``fit``. Groups are held out whole, and trade their labels whole.
    random_state : int
        The seed of the shuffles.

    Returns
    -------
    Dataset
        ``score``, ``p_value``, and ``null_score`` by permutation; ``attrs["summary"]`` in words,
        and ``attrs["verdict"]`` as "found", "nothing" or "too few".

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> float(dcviz.permutation_test(dcviz.DiscriminativeClustering(4), X, y)["p_value"])
    0.001
    """
    require_count("n_permutations", n_permutations, 1_000_000)
    folds = CrossValidation.of(model, X, y, sample_weight, groups, time)
    validation = finish(folds.run(model), "cross-validating", model.progress)
    evidence = weigh(by_round(validation.fits), folds.forward, n_permutations, random_state)
    return as_test(evidence, folds.table.unseen)
