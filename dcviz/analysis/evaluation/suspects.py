"""The rows that lie among another class: suspected misclassifications."""

from collections.abc import Generator
from typing import Any

import numpy as np
import pandas as pd

from dcviz.analysis.result import Result
from dcviz.core.metric.distances import by_blocks
from dcviz.core.stats.splits import assign_folds
from dcviz.core.types import Floats
from dcviz.data.table import Table
from dcviz.models.clusterer import Clusterer
from dcviz.models.learning_metric import LearningMetric
from dcviz.models.rows import EncodedRows
from dcviz.models.steps import finish
from dcviz.models.validation.cross_validation import N_FOLDS

Work = Generator[float, None, pd.DataFrame]

# More training rows than these would hardly change a fold's density.
_TRAINING_ROWS = 20_000


def suspects(model: Clusterer | LearningMetric, X: Any, y: Any, groups: Any = None) -> pd.DataFrame:
    """List the rows that lie among another class, the least probable labels first.

    Every row gets p(class | x) from a density that never saw it, nor any row of its group. It is
    listed if another class is the likeliest, and its own is less probable there than overall. Such
    a row may have the wrong label, or be a true exception.

    Parameters
    ----------
    model : estimator
        Any dcviz estimator of classes, fitted or not. It gives the encoding, and any ``density``.
    X, y, groups
        As for ``fit``.

    Returns
    -------
    DataFrame
        With the index of `X`: each row's ``label`` and its ``probability``, and the ``likeliest``
        class and ``its_probability``. It is empty if the features do not predict the classes.

    Examples
    --------
    >>> import dcviz
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[7] = 2
    >>> dcviz.suspects(dcviz.LearningMetricSOM(), X, y).index[:1].tolist()
    [7]
    """
    table = model._checked(X, y, None, groups)
    if not isinstance(table, Table):
        raise TypeError("suspects needs rows in memory. Pass a sample of the table.")
    rows = model._encode_training(table, None)
    found = finish(ranking(rows, model), "cross-validating", model.progress)
    return found.set_axis(table.frame.index[found.index])


def refusal(rows: EncodedRows) -> str:
    """Say why these rows can have no suspects; nothing if they can."""
    if rows.target is None or rows.response is not None or rows.paired is not None:
        return "Suspected misclassifications need a target of classes."
    return "Suspected misclassifications cannot be found in documents." if rows.is_sparse else ""


def is_wanted(result: Result) -> bool:
    """Tell whether the page and the zip have them: of a map, or of rows that were given names."""
    is_named = result.roster is not None and result.roster.is_named
    return (result.is_map or is_named) and not (refusal(result.rows) or result.is_geographic)


def ranking(rows: EncodedRows, model: Any) -> Work:
    """Return the table of `suspects` by position, yielding the share of the work done."""
    if cause := refusal(rows):
        raise ValueError(cause)
    if (key := _key(model)) not in rows.densities:
        rows.densities[key] = _ranked(rows, (yield from _probabilities(rows, model)))
    return rows.densities[key]


def known_ranking(result: Result) -> pd.DataFrame | None:
    """Return the `ranking` of a result's rows if it has been made. It depends on no partition."""
    return result.rows.densities.get(_key(result.model))


def _key(model: Any) -> tuple[str, ...]:
    return "suspects", repr(getattr(model, "density", "auto")), repr(model.random_state)


def _probabilities(rows: EncodedRows, model: Any) -> Generator[float, None, Floats]:
    """Return each labelled row's held-out p(c | x); NaN where its fold has learnt nothing."""
    metric = LearningMetric(getattr(model, "density", "auto"), random_state=model.random_state)
    rng, order, points = metric._rng(), rows.order, rows.search_points
    strata, groups = order.of_targets(rows.classes), order.of_groups(rows.groups)
    folds = order.undo(assign_folds(strata, N_FOLDS, rng, groups))
    labelled, shuffled = (rows.classes >= 0) & (rows.weights > 0), rng.permutation(order.rows)
    probabilities = np.full((len(rows), rows.n_classes), np.nan, np.float32)
    for fold in range(N_FOLDS):
        held = labelled & (folds == fold)
        train = rows.take(shuffled[(labelled & ~held)[shuffled]][:_TRAINING_ROWS])
        if not held.any() or len(np.unique(train.classes)) < 2:
            continue
        fitting = metric._estimate_density(train)
        while True:
            try:
                yield (fold + next(fitting)) / N_FOLDS
            except StopIteration as stop:
                estimate = stop.value
                break
        if estimate.informative:
            density, x = estimate.density, train.to_core(points[held])
            probabilities[held] = by_blocks(density.probabilities, x, density.width)
    return probabilities


def _ranked(rows: EncodedRows, probabilities: Floats) -> pd.DataFrame:
    assert rows.target is not None
    totals = rows.table(np.zeros(len(rows), int), 1)[0]
    own, likeliest = probabilities[np.arange(len(rows)), rows.classes], probabilities.argmax(axis=1)
    found = np.flatnonzero(
        (likeliest != rows.classes) & (own < totals[rows.classes] / totals.sum())
    )
    found, classes = found[np.argsort(own[found], kind="stable")], rows.target.classes
    columns = {
        "label": classes[rows.classes[found]],
        "probability": own[found].astype(float),
        "likeliest": classes[likeliest[found]],
        "its_probability": probabilities[found, likeliest[found]].astype(float),
    }
    return pd.DataFrame(columns, found)
