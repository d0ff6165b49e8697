"""A table of the clusters: how large each is, what to expect of its new rows, and what it is."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dcviz.analysis.describe import segments
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.result import Result
from dcviz.data.table import Table
from dcviz.data.text import encoder_of
from dcviz.models.clusterer import Clusterer
from dcviz.models.steps import finish
from dcviz.models.validation.cross_validation import CrossValidation

_IN_THE_TARGETS_UNITS = "observed", "estimate", "low", "high", "median", "median_low", "median_high"


def summarize(
    model: Clusterer, X: Any, y: Any, positive: Any = None, groups: Any = None, time: Any = None
) -> pd.DataFrame:
    """Describe each cluster, with the rate that its new rows will have.

    Clusters are chosen for their rates, so the training rows flatter them. Copies of the model
    are cross-validated to measure by how much, and the rates are shrunk toward the overall one
    accordingly. If nothing beyond chance is found, every cluster gets the overall rate.

    Parameters
    ----------
    model : estimator
        Any fitted dcviz clustering estimator.
    X, y
        The rows that it was fitted to.
    positive : optional
        The class whose rate is given. By default it is the rarer of two, the last of ordered
        classes, the commonest of more than five, or else the rarest that is not very rare. Of
        several amounts, it is the column whose mean is given, and by default the first.
    groups, time : array-like of shape (rows,), optional
        As for ``fit``.

    Returns
    -------
    DataFrame
        By cluster: ``name``; its ``rows`` and their ``share``; ``of``, the class or "mean"; the
        rate ``observed`` in those rows; the ``estimate`` for new rows, with its 95% interval from
        ``low`` to ``high``; ``lift``, the estimate over the overall rate; its
        ``share_of_cases``; ``stability``, the mean Jaccard overlap with its like in the folds; a
        ``definition``, which is its rules or the best short rule for it, with the ``coverage`` of
        the cluster by that rule and the ``purity`` of the rows that meet it; and a ``description``
        of what tells it from the others, which stands in where there is no rule.
        Amounts and counts have means for rates, and survival the risk by the time that ``of``
        names. These also have a ``median``, from ``median_low`` to ``median_high``.
        ``attrs["verdict"]`` is "found", "nothing" or "too few".

    Examples
    --------
    >>> import dcviz
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> model = dcviz.DiscriminativeClustering(2).fit(X, y)
    >>> summary = dcviz.summarize(model, X, y)
    >>> sorted(summary["estimate"].round().tolist())
    [0.0, 1.0]
    """
    if model._reference_table() is None:
        raise ValueError("This model was fitted without y, so it has no rates to estimate.")
    table = model._checked(X, y, None, groups, time)
    if not isinstance(table, Table):
        raise TypeError("summarize needs rows in memory. Pass a sample of the table.")
    rows = model._new_rows(table)
    if rows.blank is not None and rows.blank.any():
        placed = np.flatnonzero(~rows.blank)
        table, rows = table.take(placed), rows.take(placed)
    result = Result.of(rows, model)
    if positive is not None:
        result = replace(result, settings={"positive": _choice(result, positive)})
    summary = segments.table(_validated(result, model, table)).sort_index()
    if rows.response is not None and set(rows.response.kinds) == {"date"}:
        for name in _IN_THE_TARGETS_UNITS:
            summary[name] = pd.to_datetime(summary[name].round(5), unit="D")
    return summary


def applied(model: Clusterer, X: Any, y: Any = None, **options: Any) -> Result:
    """Do `Result.of_model`, and if these are the training rows cross-validate their rates."""
    result, state = Result.of_model(model, X, y, **options), model.result_
    if y is None or "contingency" not in state:
        return result
    labels, counts = state["labels"].values, result.rows.table(result.cells, len(result.partition))
    # The labels tell training rows that had weights, and the table those in another order.
    same_labels = np.array_equal(labels[labels >= 0], result.cells)
    if not (same_labels or np.array_equal(counts, state["contingency"].values)):
        return result
    table = model._checked(X, y)
    assert isinstance(table, Table)
    table = table if result.sampled is None else table.take(result.sampled)
    return _validated(result, model, table)


def _validated(result: Result, model: Clusterer, table: Table) -> Result:
    folds = CrossValidation(model, _own_columns(model, table))
    validation = finish(folds.run(model), "cross-validating", model.progress)
    return replace(result, trained=True, folds=folds, validation=validation)


def _choice(result: Result, positive: Any) -> str:
    """Return the name of the class, or of the target's column, that `positive` stands for."""
    names, classes = measure_of(result).choices(), list(result.target.classes)
    if result.target.outcome == "classes" and positive in classes:
        return names[classes.index(positive)]
    if str(positive) in names:
        return str(positive)
    if not names:
        raise ValueError(f"A target of {result.target.outcome} has no class to be positive.")
    which = "classes" if result.target.outcome == "classes" else "target's columns"
    listed = ", ".join(map(repr, names[:10]))
    raise ValueError(f"positive must be one of the {which} ({listed}), not {positive!r}.")


def _own_columns(model: Clusterer, table: Table) -> Table:
    """Keep the columns that the model uses, so that its copies use no others."""
    encoder = encoder_of(model.result_)
    if model.geographic or not (table.named and model.result_.attrs["named_columns"]):
        return table
    sources = list(dict.fromkeys(encoder.sources))
    if not set(sources) <= set(table.frame):
        return table
    return replace(table, frame=table.frame[sources], left_out={}, insisted=True)
