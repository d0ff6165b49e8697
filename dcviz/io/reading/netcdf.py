"""A NetCDF file as a table, decoded by the CF conventions."""

import io
import re
import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.data.fields.calendars import DAY, as_dates, month_spans
from dcviz.data.fields.column import fields_in
from dcviz.data.fields.cubes import Cube, row_dims_beside, without_bounds
from dcviz.data.fields.targets import rows_along, with_stand_in
from dcviz.io.reading.options import BYTES_PER_NUMBER, Options

# What the format puts in cells that were never written. Any byte may be data, so bytes have none.
_DEFAULT_FILLS = {
    "int16": -32767,
    "uint16": 65535,
    "int32": -2147483647,
    "uint32": 4294967295,
    "int64": -9223372036854775806,
    "uint64": 18446744073709551614,
    "float32": 9.969209968386869e36,
    "float64": 9.969209968386869e36,
}
_MONTHS_SINCE = re.compile(r"\s*(month|year)s? since\s+(\d+)(?:-(\d+))?(?:-(\d+))?", re.IGNORECASE)


def netcdf(data: bytes, options: Options, notes: list[str]) -> pd.DataFrame:
    """Read the variables that share the largest one's grid, with a row for each cell.

    Asked for `fields`, or for a model of them, it keeps each field as one column.
    """
    is_hdf5 = not data.startswith(b"CDF")
    if is_hdf5:
        _require_self_contained(data)
    engine = "h5netcdf" if is_hdf5 else "scipy"
    with (
        warnings.catch_warnings(action="ignore", category=xr.SerializationWarning),
        xr.open_dataset(io.BytesIO(data), engine=engine, decode_cf=False) as stored,
    ):
        if "dcviz_format" in stored.attrs:
            raise ValueError("It is a saved model, not a table. Open it with dcviz.load.")
        content = xr.decode_cf(
            stored, mask_and_scale=False, decode_times=False, decode_timedelta=False
        )
        content = without_bounds(content)
        if (cube := _as_cube(content, options, notes)) is not None:
            return cube
        content, largest = _on_largest_grid(content, notes)
        n_columns, dims = len(content.variables), content[largest].dims
        options.require_room(BYTES_PER_NUMBER * content[largest].size * n_columns, n_columns)
        content = _widened(_decoded(content.load(), notes), largest)
        table = content.to_dataframe([dim for dim in dims if dim in content.dims])
    coordinates = [name for name in table.index.names if name in content.coords]
    return table.reset_index(coordinates).reset_index(drop=True)


def reading_for(file: Any, target: Any = None, *roles_of_cells: Any) -> dict[str, Any]:
    """Return the options of `read_table` that suit a file for a fit about a target, if any.

    With any of the `roles_of_cells`, which are coordinates or paired columns, a cell is a row.
    """
    if not str(file).lower().removesuffix(".gz").endswith((".nc", ".nc4")):
        return {}
    first = target[0] if isinstance(target, list | tuple) and target else target
    return {"fields": False if any(roles_of_cells) else str(first) if first else True}


def _as_cube(content: xr.Dataset, options: Options, notes: list[str]) -> pd.DataFrame | None:
    """Return the table along the rows that are asked for, if that leaves any variable a field."""
    target = options.fields if isinstance(options.fields, str) else None
    if not (options.grids or (options.fields and rows_along(content, target))):
        return None
    sizes = {name: own.size for name, own in content.data_vars.items()}
    # Whole numbers that are packed or have gaps become floats.
    widths = {n: 4 if content[n].dtype == np.float32 else BYTES_PER_NUMBER for n in sizes}
    options.require_room(sum(sizes[name] * widths[name] for name in sizes))
    own_notes: list[str] = []
    content, largest = _decoded(content.compute(), own_notes), max(sizes, key=sizes.__getitem__)
    content = content if largest in options.grids else _widened(content, largest)
    dims = row_dims_beside(content, options.grids) if options.grids else rows_along(content, target)
    if dims is None:
        return None
    cube = Cube.of(content, dims)
    table = cube.table().frame.reset_index(drop=True)
    notes += own_notes
    if cube.apart:
        notes.append(f"Not along the rows, and so no columns: {', '.join(map(repr, cube.apart))}.")
    is_bare = set(table) == {*fields_in(table), *cube.layout.coordinates}
    return with_stand_in(table)[0] if is_bare and not options.grids else table


def _require_self_contained(data: bytes) -> None:
    """Refuse HDF5's links to other files, since the file may come from a stranger."""
    import h5py

    def points_out(name: str, link: Any) -> bool | None:  # None lets the visit go on
        if isinstance(link, h5py.ExternalLink):
            return True
        item = file[name] if isinstance(link, h5py.HardLink) else None
        if isinstance(item, h5py.Dataset) and (item.external or item.is_virtual):
            return True
        return None

    with h5py.File(io.BytesIO(data)) as file:
        if file.visititems_links(points_out):
            raise ValueError("It refers to other files. Save it as one.")


def _on_largest_grid(content: xr.Dataset, notes: list[str]) -> tuple[xr.Dataset, Hashable]:
    """Return the variables that lie along the largest one's dimensions, and its name."""
    if not any(array.ndim for array in content.data_vars.values()):
        raise ValueError("It has no variables.")
    largest = max(content.data_vars.values(), key=lambda array: (array.size, array.ndim))
    apart = [
        name
        for name, variable in content.variables.items()
        if not set(variable.dims) <= set(largest.dims)
    ]
    if named := [repr(name) for name in apart if name in content.data_vars]:
        notes.append(f"{', '.join(named)} lie on another grid, and were left out.")
    return content.drop_vars(apart), largest.name


def _widened(content: xr.Dataset, largest: Hashable) -> xr.Dataset:
    """Make columns of a dimension that has named steps, if only the largest variable has it."""
    array = content[largest]
    for dim in array.dims if array.ndim > 1 else ():
        users = [name for name, other in content.data_vars.items() if dim in other.dims]
        if len(users) == 1 and dim in content.coords and content[dim].dtype.kind in "OSUT":
            return array.to_dataset(dim).merge(content.drop_dims([dim]), compat="override")
    return content


def _decoded(content: xr.Dataset, notes: list[str]) -> xr.Dataset:
    """Blank the fill values, unpack scaled numbers, and turn times into dates."""
    for variable in content.variables.values():
        _declare_fills(variable)
    content = xr.decode_cf(
        content, concat_characters=False, decode_times=False, decode_timedelta=False
    )
    for name, variable in list(content.variables.items()):
        units = str(variable.attrs.get("units", ""))
        if variable.dtype.kind == "S":
            text = np.char.strip(np.char.decode(variable.values, errors="replace"))
            content[name] = (variable.dims, text)
        elif variable.dtype.kind in "iuf" and " since " in units:
            calendar = str(variable.attrs.get("calendar", "standard")).lower()
            steps, places = np.unique(variable.values.ravel(), return_inverse=True)
            known = np.isfinite(steps)
            dates = np.full(len(steps), np.datetime64("NaT", "us"))
            try:
                dates[known] = _dates(steps[known], units, calendar, notes)
            except (ValueError, OverflowError):
                notes.append(f"{name!r} has no dates in {units!r}, and was read as numbers.")
                continue
            content[name] = (variable.dims, dates[places].reshape(variable.shape))
    return content


def _declare_fills(variable: xr.Variable) -> None:
    """List as `missing_value` the fills that occur: the declared ones, or else the default."""
    if variable.dtype.kind not in "iuf":
        return
    fills = [variable.attrs.pop("_FillValue", _DEFAULT_FILLS.get(variable.dtype.name))]
    fills.extend(np.ravel(variable.attrs.pop("missing_value", [])))
    # Writers declare them as text, or in a wider type, in which 1e20 is another number.
    numbers = pd.to_numeric(pd.Series(fills, dtype=object), errors="coerce").dropna()
    if variable.dtype.kind != "f":
        numbers = numbers[numbers % 1 == 0]
    with np.errstate(over="ignore", invalid="ignore"):
        stored = np.unique(numbers.to_numpy().astype(variable.dtype))
    present = stored[np.isin(stored, variable.values)]
    if len(present) == 1:
        variable.attrs["_FillValue"] = present[0]
    elif len(present) > 1:
        variable.attrs["missing_value"] = present


def _dates(steps: np.ndarray, units: str, calendar: str, notes: list[str]) -> np.ndarray:
    """Return the dates of times such as "days since 1850-01-01", in any calendar."""
    if origin := _MONTHS_SINCE.match(units):  # calendar months, which have no fixed length
        year, month, day = (int(part or 1) for part in origin.groups()[1:])
        months = steps.astype(float) * (12 if origin[1].lower() == "year" else 1)
        whole, fraction = np.divmod(months.round(6), 1)
        start, n_days = month_spans(year, month + whole.astype(int))
        return start + (np.minimum(day, n_days) - 1 + fraction * n_days) * DAY
    encoded = xr.Dataset({"time": ("step", steps, {"units": units, "calendar": calendar})})
    times = xr.decode_cf(encoded)["time"].values
    if times.dtype.kind == "M":
        return pd.DatetimeIndex(times).round("us").to_numpy()
    dates, shrunk = as_dates(times)
    if shrunk:
        notes.append(f"The Februaries of the {calendar} calendar were shrunk to fit real ones.")
    return dates
