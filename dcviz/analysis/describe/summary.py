"""A table of the clusters: how large each is, what to expect of its new rows, and what it is."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dcviz.analysis.describe.profiles import profiles
from dcviz.analysis.describe.rates import of_classes, shown_rates
from dcviz.analysis.evaluation.cross_validation import CrossValidation
from dcviz.analysis.result import Result
from dcviz.data.table import Table
from dcviz.data.text import encoder_of
from dcviz.models.clusterer import Clusterer
from dcviz.models.steps import finish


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
        The class whose rate is given. By default it is the rarer of two, or of more classes the
        one that each cluster favours most. A numeric target gets its mean instead.
    groups, time : array-like of shape (rows,), optional
        As for ``fit``.

    Returns
    -------
    DataFrame
        By cluster: ``name``; its ``rows`` and their ``share``; ``of``, the class or "mean"; the
        rate ``observed`` in those rows; the ``estimate`` for new rows, with its 95% interval from
        ``low`` to ``high``; ``lift``, the estimate over the overall rate; ``stability``, the mean
        Jaccard overlap with its like in the folds; and a ``definition`` in words.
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
        positive = _position(result, positive)
    return summary(_validated(result, model, table), positive, table.y)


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


def summary(result: Result, positive: int | None = None, y: Any = None) -> pd.DataFrame:
    """Do `summarize` for the groups of a result. `y` has a numeric target's own values."""
    count = result.n_clusters
    if positive is None:
        rates = shown_rates(result, y)
    else:
        rates = of_classes(result.rates, np.full(count, positive))
    sizes = np.bincount(result.labels, minlength=count)
    words = profiles(result.described, result.labels, count, name_length=999)
    columns = {
        "name": [f"{result.group_name} {number}" for number in range(count)],
        "rows": sizes,
        "share": sizes / sizes.sum(),
        "of": result.target.classes[rates["shown"].values] if "shown" in rates else "mean",
        **{name: rates[name].values for name in ("observed", "estimate", "low", "high")},
        "lift": (rates["estimate"] / rates["overall"]).values,
        "stability": np.nan if result.stability is None else result.stability,
        "definition": words["description"].values,
    }
    frame = pd.DataFrame(columns).rename_axis(result.group_name)
    frame.attrs["verdict"] = "too few" if result.verdict is None else result.verdict.verdict
    return frame


def _position(result: Result, positive: Any) -> int:
    classes = list(result.target.classes)
    for names, wanted in ((classes, positive), (result.class_names, str(positive))):
        if wanted in names:
            return names.index(wanted)
    listed = ", ".join(map(repr, result.class_names[:10]))
    raise ValueError(f"positive must be one of the classes ({listed}), not {positive!r}.")


def _own_columns(model: Clusterer, table: Table) -> Table:
    """Keep the columns that the model uses, so that its copies use no others."""
    encoder = encoder_of(model.result_)
    if model.geographic or not (table.named and model.result_.attrs["named_columns"]):
        return table
    sources = list(dict.fromkeys(encoder.sources))
    if not set(sources) <= set(table.frame):
        return table
    return replace(table, frame=table.frame[sources], left_out={}, insisted=True)
