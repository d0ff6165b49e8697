"""`dcviz.patterns`: each cluster's mean, on the coordinates that its rows came on."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.core.types import Floats
from dcviz.data.encoder import Encoder
from dcviz.data.fields.basis import Basis
from dcviz.data.fields.encoder import FieldEncoder, prefix_of
from dcviz.data.table import NO_COLUMNS, Table
from dcviz.data.text import encoder_of
from dcviz.models.rows import EncodedRows
from dcviz.models.steps import Step


def patterns(
    model: Any, field: str | None = None, *, kind: Literal["mean", "anomaly", "eof"] = "mean"
) -> xr.DataArray | xr.Dataset:
    """Return each cluster's mean field, spectrum or profile, in your units.

    Parameters
    ----------
    model : estimator
        Any fitted dcviz clustering estimator.
    field : str, optional
        One of several fields.
    kind : {"mean", "anomaly", "eof"}
        "anomaly" is the mean less that of all rows. "eof" gives what the model's features such as
        "z EOF 1" stand for, by ``eof``: the anomaly where one of them is 1.

    Returns
    -------
    DataArray
        By ``cluster``, or a map's ``unit``, and the field's own dimensions; of a table, by its
        numeric columns. It is NaN for masked cells. The coordinate ``rows`` has the clusters'
        sizes, and a unit with none has its prototype. Several fields come as a Dataset.

    Examples
    --------
    >>> import dcviz, numpy, xarray
    >>> z = numpy.random.default_rng(0).normal(size=(50, 3, 4))
    >>> z = xarray.DataArray(z, dims=("time", "lat", "lon"))
    >>> dcviz.patterns(dcviz.LearningMetricSOM((2, 3), fisher_mix=0).fit(z)).sizes
    Frozen({'unit': 6, 'lat': 3, 'lon': 4})
    """
    if kind not in ("mean", "anomaly", "eof"):
        raise ValueError(f"kind must be 'mean', 'anomaly' or 'eof', not {kind!r}.")
    state = model.result_
    encoder = encoder_of(state)
    if "centroids" not in state or not isinstance(encoder, Encoder) or encoder.scaler.projection:
        raise ValueError("Patterns are those of clusters of fields, or of columns of numbers.")
    dim = str(state["sizes"].dims[0])
    if not isinstance(encoder, FieldEncoder):
        if kind == "eof":
            raise ValueError("Only fields have EOFs, and the model was fitted to plain columns.")
        arrays = {"profile": _of_columns(model, encoder, dim)}
    elif kind == "eof":
        arrays = {name: _eofs(basis, name) for name, basis in encoder.bases.items()}
    else:
        arrays = {
            name: encoder.bases[name].grid.unstacked(means, dim, name)
            for name, means in field_means(model, encoder).items()
        }
    if field not in arrays and (field is not None or (kind == "eof" and len(arrays) > 1)):
        raise ValueError(f"field must be one of {', '.join(map(repr, arrays))}, not {field!r}.")
    chosen = list(arrays.values()) if field is None else [arrays[field]]
    found: Any = chosen[0] if len(chosen) == 1 else xr.Dataset(arrays)
    if kind == "eof":
        return found
    along = {name: own.variable for name, own in state["sizes"].coords.items() if name != dim}
    found = found.assign_coords(along | {"rows": state["sizes"].variable})
    if kind == "anomaly":
        with xr.set_options(keep_attrs=True):
            found = found - found.weighted(found["rows"]).mean(dim)
    return found


def field_means(model: Any, encoder: FieldEncoder) -> dict[str, Floats]:
    """Return each field by cluster and cell. A stream keeps only what the EOFs hold of it."""
    state, centroids = model.result_, _centroids(model, encoder)
    means: dict[str, Floats] = {}
    for number, (name, basis) in enumerate(encoder.bases.items()):
        means[name] = basis.mean + basis.anomalies_of(centroids[:, encoder.components_of(name)])
        if (stored := f"{prefix_of(number)}patterns") in state:
            is_filled = state["sizes"].values > 0
            means[name][is_filled] = state[stored].values[is_filled]
    return means


def _centroids(model: Any, encoder: Encoder) -> Floats:
    """Return the clusters' mean features, with its prototype for a map's unit that has no rows."""
    centroids, sizes = model.result_["centroids"].values, model.result_["sizes"]
    if sizes.dims != ("unit",) or sizes.values.all():
        return np.asarray(centroids)
    prototypes = encoder.scaler.inverse(model._partition().places)
    return np.where(sizes.values[:, None] > 0, centroids, prototypes)


def _eofs(basis: Basis, name: str) -> xr.DataArray:
    eofs = basis.grid.unstacked(basis.anomalies_of(np.eye(len(basis.eofs))), "eof", name)
    shares = "eof", basis.variance_shares
    return eofs.assign_coords(eof=basis.feature_names(name), variance_share=shares)


def _of_columns(model: Any, encoder: Encoder, dim: str) -> xr.DataArray:
    numbers = np.flatnonzero(np.equal(encoder.roles, "number"))
    if len(numbers) == 0:
        raise ValueError("Patterns are means of numbers, and the model has no column of them.")
    steps = pd.Index([encoder.sources[index] for index in numbers], dtype=object)
    along = "feature" if encoder.column_dim in ("", NO_COLUMNS, dim) else encoder.column_dim
    if along != "feature" or not encoder.named:
        steps = _as_they_were(steps)
    means = _centroids(model, encoder)[:, numbers]
    return xr.DataArray(means, {dim: np.arange(len(means)), along: steps}, (dim, along), "profile")


def _as_they_were(names: pd.Index) -> pd.Index:
    """Return the numbers or dates of a coordinate, which a model keeps as names of columns."""
    for kind in (int, float, pd.Timestamp):
        try:
            values = [kind(name) for name in names]
        except ValueError:
            continue
        if list(map(str, values)) == list(names):
            return pd.Index(values)
    return names


def with_fields(rows: EncodedRows, table: Table) -> EncodedRows:
    """Return encoded rows with the table's fields, if it has any, for `with_patterns`."""
    if not isinstance(rows.encoder, FieldEncoder):
        return rows
    return replace(rows, fields=rows.encoder.fields_of(table))


def with_patterns(step: Step, rows: EncodedRows) -> xr.Dataset:
    """Return a step's result, with each cluster's mean of the rows' fields."""
    if "labels" not in (result := step.result):  # a metric alone
        return result
    labels = result["labels"].values
    weights, count = rows.weights * (labels >= 0), result["sizes"].size
    sums = rows.encoder.sums(rows.fields, np.maximum(labels, 0), count, weights)
    return result.assign(rows.encoder.patterns(sums, str(result["sizes"].dims[0])))
