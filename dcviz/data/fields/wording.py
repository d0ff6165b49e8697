"""A grid's coordinates in words."""

from collections.abc import Hashable, Sequence

import numpy as np
import xarray as xr

from dcviz.data.fields.grid import Grid


def latitude(value: float, span: float) -> str:
    """Write a latitude as "45°N", to a precision that suits a grid's `span` in degrees."""
    return _degrees(value, "NS", span)


def longitude(value: float, span: float) -> str:
    """Do the same for a longitude, which may be off by whole turns."""
    return _degrees((value + 180) % 360 - 180, "EW", span)


def _degrees(value: float, sides: str, span: float) -> str:
    size = round(abs(value), 0 if span >= 20 else 1 if span >= 2 else 3)
    return f"{size:g}°{'' if size in (0, 180) else sides[int(value < 0)]}"


def step_name(coordinate: xr.DataArray, position: int) -> str:
    """Name one step of a dimension, as "500 hPa", or "level 500" if it has no unit."""
    value, units = coordinate.values[position], coordinate.attrs.get("units")
    if coordinate.dtype.kind == "M":
        return str(np.datetime_as_string(value, "D"))
    if coordinate.dtype.kind not in "iuf":
        return str(value)
    return f"{value:g} {units}" if units else f"{coordinate.name} {value:g}"


def at_steps(grid: Grid, cell: int, dims: Sequence[Hashable]) -> str:
    """Say where a cell is along some dimensions, as in "at 500 hPa"; "" if they have one step."""
    template = grid.template
    position = dict(zip(template.dims, np.unravel_index(cell, template.shape), strict=True))
    steps = [step_name(template[d], int(position[d])) for d in dims if template.sizes[d] > 1]
    return f"at {', '.join(steps)}" if steps else ""
