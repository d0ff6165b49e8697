"""A cube with its target named, or with one to stand in where it has none."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.data.fields.calendars import seasons
from dcviz.data.fields.column import fields_in
from dcviz.data.fields.cubes import Cube, Dims, row_dims
from dcviz.data.schema import kinds
from dcviz.data.table import Table

SEASON = "season"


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


def with_stand_in(data: Any) -> tuple[Any, str]:
    """Add a column to read a table's groups by, and return its name too.

    It is the season if the rows have several, and else the mean of the first field.
    """
    frame = data.frame if isinstance(data, Table) else data
    name, field = next(iter(fields_in(frame).items()))
    name, values = f"mean {name}", None
    has_dates = field.time in frame and frame[field.time].dtype.kind == "M"
    if has_dates and len(set(own := seasons(frame[field.time]))) > 1:
        name, values = SEASON, own
    if name not in frame:
        areas = np.ones(len(field.grid)) if field.grid.areas is None else field.grid.areas

        def means(block: np.ndarray) -> np.ndarray:
            with np.errstate(invalid="ignore"):
                return np.asarray(np.nan_to_num(block) @ areas / (~np.isnan(block) @ areas))

        frame = frame.assign(**{name: field.by_row(means) if values is None else values})
    return (replace(data, frame=frame) if isinstance(data, Table) else frame), name
