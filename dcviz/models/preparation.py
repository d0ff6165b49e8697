"""From the user's table to encoded rows: for a fit, or as a fitted model encodes them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.core.stats.splits import draws
from dcviz.core.types import Floats, Labels, Mask
from dcviz.data.categories import Labelling
from dcviz.data.composite import columns_of, rows_of
from dcviz.data.encoding import Encoding, encode_columns, encode_places
from dcviz.data.fields.basis import Basis
from dcviz.data.fields.column import Field, fields_in
from dcviz.data.fields.encoder import extremes, with_codes, with_fields
from dcviz.data.order import canonical_order, keys_of_columns, keys_of_points
from dcviz.data.scaling import Scale
from dcviz.data.schema import roles
from dcviz.data.schema.missing import Missing, check_columns
from dcviz.data.table import Table
from dcviz.data.target import Bins, Target
from dcviz.data.text import WordEncoder, encoder_of
from dcviz.data.treatment import Reason, to_variables, treatments_of
from dcviz.data.validation import group_codes, time_values, unit_mean
from dcviz.models.rows import EncodedRows


def encode_training(
    table: Table,
    *,
    scale: Scale,
    missing: Missing,
    bins: Bins = None,
    outcome: str = "auto",
    geographic: bool | str = False,
    geometry: str = "euclidean",
    bend: bool = False,
    target: Target | None = None,
) -> EncodedRows:
    """Learn how to encode a table, and encode it. Rows of no weight have no say in how.

    The classes are those of `target`, if one is given.
    """
    weights, planar = unit_mean(table.row_weights), geographic == "planar"
    if geographic:
        table = table.locations(planar)
        weights = weights * table.frame.notna().all(axis=1).to_numpy()
        if not weights.any():
            raise ValueError("No row has a location.")
        weights = unit_mean(weights)
    targets, values, left_out = np.full(len(table), -1), None, dict(table.left_out)
    if columns := columns_of(table.y):
        if fields := [column.name for column in columns if isinstance(column.array, Field)]:
            raise ValueError(
                f"The target {fields[0]!r} is a field, with many values in a row. "
                "Choose a variable that has one, such as its mean."
            )
        target = target or Target.fit(rows_of(table.y, weights > 0), bins, missing, outcome)
        targets, values = target.read(table.y)
        _require_two_classes(target, targets[weights > 0])
        names = [target.name] if target.response is None else target.response.columns
        for name, column in zip(names, columns, strict=True):
            if table.named and _restates(table.frame.get(name), column):
                left_out[name] = Reason.TARGET
        check_columns(missing, [*table.frame.columns, *names])
    labelled = EncodedRows(
        encoder=None,
        target=target,
        raw=None,
        points=None,
        targets=targets,
        values=values,
        weights=weights,
        groups=group_codes(table.groups),
        time=time_values(table.time),
    )
    if geographic:
        encoding = encode_places(table, planar)
        rows = _with_encoding(labelled, encoding, encoding.raw)
        rows = replace(rows, blank=encoding.encoder.unplaced(encoding.raw))
    elif geometry != "euclidean":
        counted = table if weights.all() else table.take(weights > 0)
        encoding = WordEncoder.fit(counted, geometry, scale, left_out)
        raw = encoding.raw if weights.all() else encoding.encoder.raw(table)
        rows = replace(_with_encoding(labelled, encoding, raw), blank=table.blank)
    elif fields_in(table.frame):
        rows = _encode_fields(labelled, table, left_out, scale, missing)
    else:
        rows = _encode_columns(labelled, table, left_out, scale, missing, bend)
    spelling = {
        f"file_{name}": int(value) if isinstance(value, bool) else value
        for name, value in table.frame.attrs.items()
    }
    return replace(rows, state=rows.state.assign_attrs(spelling))


def encode_pair(table: Table, **settings: Any) -> EncodedRows:
    """Do `encode_training` for a table whose y is a second one. Both get one order of rows."""
    other: Any = table.y
    if paired_fields := fields_in(other.frame):
        raise ValueError(f"The field {min(paired_fields)!r} can be a feature, but not paired.")
    weights = unit_mean(table.row_weights) * roles.has_values(other.frame)
    if not weights.any():
        raise ValueError("Y has no values.")
    own = encode_training(replace(table, y=None, weights=weights), **settings)
    other, settings["geographic"] = replace(other, weights=own.weights), False
    return own.paired_with(encode_training(other, **settings))


def encode_like(
    state: xr.Dataset, table: Table, model_name: str = "the model", grow: bool = False
) -> EncodedRows:
    """Encode rows as a fitted model's `state` records; with `grow`, new classes too."""
    encoder, target = encoder_of(state), Target.stored_in(state)
    if grow and target is not None and isinstance(table.y, pd.Series):
        target = target.including(table.y)
    kept = {
        str(n): own
        for n, own in state.variables.items()
        if str(n).startswith(("treatment", "usual_"))
    }
    return _encoded(encoder, target, _state(encoder, target, kept), table, model_name)


def encode_as(rows: EncodedRows, table: Table) -> EncodedRows:
    """Encode a table, on both sides, as some training rows were."""
    encoded = _encoded(rows.encoder, rows.target, rows.state, table)
    if rows.paired is None or not isinstance(table.y, Table):
        return encoded
    weights = encoded.weights * roles.has_values(table.y.frame)
    return encoded.reweighted(weights).paired_with(encode_as(rows.paired, table.y))


def _encoded(
    encoder: Any, target: Target | None, state: xr.Dataset, table: Table, name: str = "the model"
) -> EncodedRows:
    raw, targets, values = encoder.raw(table, name), np.full(len(table), -1), None
    if target is not None and columns_of(table.y):
        targets, values = target.read(table.y)
    elif target is not None and target.response is not None:
        values = target.response.unknown(len(table))
    blank, weights = encoder.without_cluster(table, raw), unit_mean(table.row_weights)
    return EncodedRows(
        encoder=encoder,
        target=target,
        raw=raw,
        points=encoder.scaler.transform(raw),
        targets=targets,
        values=values,
        weights=weights if blank is None or blank.all() else unit_mean(weights * ~blank),
        groups=group_codes(table.groups),
        time=time_values(table.time),
        blank=blank,
        state=state,
    )


def join(*parts: xr.Dataset) -> xr.Dataset:
    """Join Datasets whose labels are known to agree, many times as fast as ``xr.merge``."""
    variables: dict[Any, Any] = {}
    coords: dict[Any, Any] = {}
    indexes: dict[Any, Any] = {}
    attrs: dict[Any, Any] = {}
    for part in parts:
        variables |= {name: part.variables[name] for name in part.data_vars}
        coords |= {name: part.variables[name] for name in part.coords}
        indexes |= part.xindexes
        attrs |= part.attrs
    return xr.Dataset(variables, xr.Coordinates(coords, indexes), attrs)


def _encode_columns(
    rows: EncodedRows,
    table: Table,
    left_out: dict[str, Reason],
    scale: Scale,
    missing: Missing,
    bend: bool,
) -> EncodedRows:
    """Plan the features on the rows that have a weight, taken in their canonical order."""
    if (uses := table.uses) is None:
        counted = table if rows.weights.all() else table.take(rows.weights > 0)
        uses, left_out = roles.choose_columns(counted.frame, table.named, left_out, table.insisted)
        table = table.with_uses(uses)
    keys, blank = keys_of_columns(table.frame, uses, missing), _blank(table.frame, uses)
    if not np.all(blank | (rows.weights == 0)):
        rows = replace(rows, weights=unit_mean(rows.weights * ~blank))
    labels = rows.classes, rows.n_classes
    order = canonical_order(keys, *labels, rows.weights, rows.groups, rows.time, rows.values)
    weighted = replace(order, rows=order.rows[rows.weights[order.rows] > 0])
    labelling = None
    if rows.target is not None:
        labelling = Labelling(
            weighted.of_targets(rows.targets),
            rows.target.classes[np.argsort(order.ranks)],
            weighted.of_values(rows.weights),
            weighted.of_groups(draws(rows.groups, rows.time)),
        )
        if rows.response is not None:
            statistics = weighted.of_values(rows.statistics)
            labelling = replace(labelling, quantity=rows.response.model, statistics=statistics)
    ordered = replace(table, y=None).take(weighted.rows)
    encoding = encode_columns(ordered, uses, left_out, scale, missing, labelling, bend)
    encoder = encoding.encoder
    raw = order.undo(encoding.raw) if rows.weights.all() else encoder.raw(table)
    rows = replace(
        _with_encoding(rows, encoding, raw), keys=keys, blank=encoder.without_cluster(table, raw)
    )
    if encoding.out_of_fold is None:
        return rows
    rates = np.equal(encoder.roles, "rate")
    out_of_fold = rows.points[:, rates]
    out_of_fold[weighted.rows] = encoder.scaler.columns(rates).transform(encoding.out_of_fold)
    return replace(rows, out_of_fold=out_of_fold)


def _encode_fields(
    rows: EncodedRows, table: Table, left_out: dict[str, Reason], scale: Scale, missing: Missing
) -> EncodedRows:
    """Encode the plain columns as in any table, and add the components of the fields."""
    frame = table.frame
    fields = {name: with_codes(own, name, missing) for name, own in fields_in(frame).items()}
    if not table.insisted:
        for field in fields.values():
            left_out = left_out | {n: why for n, why in field.reasons.items() if n in frame}
    ranges = {name: extremes(field) for name, field in fields.items()}
    plain_table = replace(table, frame=frame.drop(columns=list(fields)))
    uses, left_out = roles.choose_columns(plain_table.frame, True, left_out, table.insisted)
    keys = keys_of_points(np.hstack(list(ranges.values())))
    keys += np.pi * keys_of_columns(frame, uses, missing)
    blank = _blank(frame, uses) & np.isnan(np.hstack(list(ranges.values()))).all(axis=1)
    if not np.all(blank | (rows.weights == 0)):
        rows = replace(rows, weights=unit_mean(rows.weights * ~blank))
    labels = rows.classes, rows.n_classes
    order = canonical_order(keys, *labels, rows.weights, rows.groups, rows.time, rows.values).rows
    bases, responses = {}, _responses(rows)
    for name, field in fields.items():
        counted = order[(rows.weights[order] > 0) & ~np.isnan(ranges[name][order, 0])]
        if len(counted) == 0:
            raise ValueError(f"The field {name!r} has no values.")
        bases[name] = Basis.fit(
            field[counted],
            name,
            scale is not None,
            None if responses is None else responses[counted],
        )
    plain, out_of_fold = None, None
    if uses:
        own = _encode_columns(rows, plain_table.with_uses(uses), left_out, scale, missing, False)
        plain, out_of_fold = (
            Encoding(own.encoder, treatments_of(own.state), own.raw),
            own.out_of_fold,
        )
    encoder, treatments = with_fields(plain, table, bases, left_out, scale)
    raw = encoder.raw(table)
    rows = _with_encoding(rows, Encoding(encoder, treatments, raw), raw)
    blank_rows = encoder.without_cluster(table, raw)
    return replace(rows, keys=keys, blank=blank_rows, out_of_fold=out_of_fold)


def _responses(rows: EncodedRows) -> Floats | None:
    """Return the target as centred numbers, with 0 for no label: its ranks, or a flag by class."""
    if rows.target is None:
        return None
    if rows.values is not None:
        numbers = pd.DataFrame(rows.values).rank()
    elif rows.target.ordered:
        numbers = pd.DataFrame(rows.classes)
    else:
        numbers = pd.DataFrame(rows.classes[:, None] == np.arange(rows.n_classes))
    numbers = numbers.astype(float).where(pd.Series(rows.classes >= 0), axis=0)
    return np.asarray((numbers - numbers.mean()).fillna(0))


def _blank(frame: pd.DataFrame, names: Iterable[str]) -> Mask:
    """Tell which rows have a gap in all of these columns."""
    blank = np.ones(len(frame), bool)
    for name in names:
        if not (blank := blank & frame[name].isna().to_numpy()).any():
            break
    return blank


def _with_encoding(rows: EncodedRows, encoding: Encoding, raw: Floats) -> EncodedRows:
    encoder = encoding.encoder
    state = _state(encoder, rows.target, to_variables(encoding.treatments))
    points = encoder.scaler.transform(raw)
    return replace(rows, encoder=encoder, raw=raw, points=points, state=state)


def _state(encoder: Any, target: Target | None, treatments: dict[str, Any]) -> xr.Dataset:
    parts = [part.to_dataset() for part in (encoder, target) if part is not None]
    return join(*parts, xr.Dataset(treatments))


def _restates(column: pd.Series | None, target: pd.Series) -> bool:
    """Tell whether a column has the target's value wherever both have one."""
    if column is None:
        return False
    both = column.notna().to_numpy() & target.notna().to_numpy()
    return bool(np.all(column[both].to_numpy(object) == target[both].to_numpy(object)))


def _require_two_classes(target: Target, labels: Labels) -> None:
    present = np.unique(labels[labels >= 0] if isinstance(labels, np.ndarray) else labels.indices)
    if len(present) == 0:
        raise ValueError(f"The target {target.name!r} has no values: every label is blank.")
    if len(present) == 1:
        raise ValueError(
            f"The target {target.name!r} has only one class, so there is nothing to tell apart. "
            "Choose a column with at least two different values."
        )
