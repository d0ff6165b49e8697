"""A cube with its target named, or with one to stand in where it has none."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.data.fields.basis import Basis
from dcviz.data.fields.column import fields_in
from dcviz.data.fields.cubes import Cube, Dims, row_dims
from dcviz.data.schema import kinds
from dcviz.data.table import Table


def rows_along(data: Any, target: Any) -> Dims | None:
    """Do `row_dims` for the name of a target, or a list of several, which `data` may lack."""
    if not isinstance(data, xr.Dataset | xr.DataArray):
        return None
    name = str(target[0] if isinstance(target, list | tuple) and target else target)
    known = {str(own): own for own in (*data.coords, *getattr(data, "data_vars", ()), *data.dims)}
    name = name if name in known else kinds.respelt([name], known).get(name, "")
    return row_dims(data, data[known[name]] if name and target is not None else None)


def as_rows(data: Any, target: Any) -> Any:
    """Return a cube as a `Table` along a named target or the time, and anything else as it is."""
    return data if (dims := rows_along(data, target)) is None else Cube.of(data, dims).table()


def has_fields(data: Any) -> bool:
    """Tell whether this is a table with a field."""
    frame = data.frame if isinstance(data, Table) else data
    return isinstance(frame, pd.DataFrame) and bool(fields_in(frame))


def stand_in_of(fields: Iterable[str]) -> str:
    """Return the name of the column that stands in for a target of these fields; "" of none."""
    return next((f"{name} PC 1" for name in fields), "")


def with_stand_in(data: Any) -> tuple[Any, str]:
    """Add a column to read a table's groups by, and return its name too.

    It is the first field's leading principal component, in standard deviations.
    """
    frame = data.frame if isinstance(data, Table) else data
    own, field = next(iter(fields_in(frame).items()))
    if (name := stand_in_of([own])) not in frame:
        shuffled = field[np.random.default_rng(0).permutation(len(field))]
        basis = Basis.fit(shuffled, own, scaled=True, responses=None)
        frame = frame.assign(**{name: basis.components(field, own)[:, 0]})
    return (replace(data, frame=frame) if isinstance(data, Table) else frame), name
