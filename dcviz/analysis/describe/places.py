"""What is told of geographic regions beside their target: other columns, sizes, and R²."""

from weakref import WeakKeyDictionary

import numpy as np

from dcviz.analysis import roles
from dcviz.analysis.result import Inputs, Result
from dcviz.core.kernel.sample import group_sums
from dcviz.core.regions.attributes import Attributes
from dcviz.core.types import Floats
from dcviz.data.schema.roles import numeric, restating_location
from dcviz.data.sizes import total_warning
from dcviz.data.table import as_table
from dcviz.models.preparation import encode_training
from dcviz.models.rows import EncodedRows
from dcviz.models.validation.cross_validation import Validation

# Encoding more cells than this only to describe regions would hold up their first picture.
_MOST_CELLS = 5_000_000

_OTHER_COLUMNS: WeakKeyDictionary[Inputs, EncodedRows | None] = WeakKeyDictionary()
_EXPLAINED: WeakKeyDictionary[Validation, float] = WeakKeyDictionary()


def described(result: Result) -> EncodedRows:
    """Return the rows in the columns that describe a result's groups.

    A map already shows where a region is, so regions about a target get the table's other columns.
    """
    if result.given is None or result.is_associative or not result.is_geographic:
        return result.described
    if result.given not in _OTHER_COLUMNS:
        _OTHER_COLUMNS[result.given] = _other_columns(result)
    if (others := _OTHER_COLUMNS[result.given]) is None:
        return result.described
    others = others if result.sampled is None else others.take(result.sampled)
    return others.reweighted(result.rows.weights)


def _other_columns(result: Result) -> EncodedRows | None:
    columns = result.inputs.columns
    taken = {*roles.columns_in(result.settings), columns.weights}
    names = [name for name in columns.usable if name not in taken]
    if len(names) * len(columns.table) > _MOST_CELLS:
        return None
    echoes = restating_location(columns.table[numeric(columns.table, names)], columns.places)
    table = columns.table[[name for name in names if name not in echoes]]
    try:
        return encode_training(as_table(table), scale="auto", missing="auto")
    except ValueError:  # no column is left that says anything
        return None


def sizes(result: Result) -> tuple[str, Floats] | None:
    """Return the name of the column that a floor is of, and its sum in each region."""
    state = result.model.result_
    return (state.attrs["size"], state["region_size"].values) if state.attrs.get("size") else None


def size_warning(result: Result) -> str:
    """Say if one row's size looks like the total of the others."""
    if result.given is None or (summed := sizes(result)) is None:
        return ""
    return total_warning(result.inputs.columns.table[summed[0]])


def explained(result: Result) -> float:
    """Return the R² of the paired columns on held-out rows; NaN until that is known."""
    validation, folds = result.validation, result.folds
    if validation is None or folds is None or not (validation.fits and result.is_associative):
        return np.nan
    if validation not in _EXPLAINED:
        shares, outcome = [], Attributes()
        splits = folds.splits(fit.number for fit in validation.fits)
        for fit, split in zip(validation.fits, splits, strict=True):
            train, test, partition = split.train.paired, split.test.paired, fit.model._partition()
            assert train is not None and test is not None
            labels, statistics = np.maximum(fit.model.labels_, 0), outcome.statistics(train.points)
            table = group_sums(statistics, labels, len(partition), train.weights)
            clusters = partition.label(split.test)
            shares.append(outcome.explained(table, clusters, test.points, test.weights))
        _EXPLAINED[validation] = float(np.mean(shares))
    return _EXPLAINED[validation]
