"""The cells of a field: their coordinates, their areas, and where they are in another grid."""

import json
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from dcviz.core.types import Floats, Ints
from dcviz.data.fields import axes
from dcviz.data.fields.calendars import with_plain_dates

_KEPT_ATTRS = ("units", "long_name", "standard_name", "cell_measures")
# Coordinates agree if they do in single precision, with a little to spare.
_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Grid:
    """A `template` along the cells' dimensions, whose values mean nothing.

    Cells are numbered in the order of its flattened values.
    """

    template: xr.DataArray

    @classmethod
    def of(cls, array: xr.DataArray, dims: list[Hashable]) -> Self:
        """Take the coordinates of an array that lie along these `dims` alone."""
        stacked = [dim for dim in dims if dim in array.indexes and array.indexes[dim].nlevels > 1]
        array = array.reset_index(stacked) if stacked else array
        coords = {
            str(name): (own.dims, with_plain_dates(own.values), _kept(own.attrs))
            for name, own in array.coords.items()
            if own.ndim and set(own.dims) <= set(dims)
        }
        sizes = {str(dim): array.sizes[dim] for dim in dims}
        return cls._built(sizes, coords, _kept(array.encoding | array.attrs))

    @classmethod
    def _built(cls, sizes: dict[str, int], coords: dict[str, Any], attrs: dict[str, str]) -> Self:
        nothing = np.broadcast_to(0.0, tuple(sizes.values()))
        return cls(xr.DataArray(nothing, coords, tuple(sizes), attrs=attrs))

    def to_json(self) -> str:
        """Return the grid as text, in which coordinates of any type are kept exactly."""
        coords = {}
        for name, own in self.template.coords.items():
            values = own.values.astype(str) if own.dtype.kind in "OST" else own.values
            plain = values.astype(np.int64) if values.dtype.kind in "mM" else values
            coords[name] = own.dims, plain.tolist(), values.dtype.str, own.attrs
        return json.dumps([dict(self.template.sizes), coords, self.template.attrs])

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Invert `to_json`."""
        sizes, stored, attrs = json.loads(text)
        coords = {
            name: (dims, np.array(values, dtype), own_attrs)
            for name, (dims, values, dtype, own_attrs) in stored.items()
        }
        return cls._built(sizes, coords, attrs)

    def __len__(self) -> int:
        return int(self.template.size)

    def __str__(self) -> str:
        return f"{' × '.join(map(str, self.template.shape))} cells"

    @property
    def units(self) -> str:
        """The field's unit; "" if it is not known."""
        return str(self.template.attrs.get("units", ""))

    @cached_property
    def areas(self) -> Floats | None:
        """Each cell's area, if that is known."""
        areas = axes.cell_areas(self.template)
        return None if areas is None else self.by_cell(areas).astype(float)

    @cached_property
    def place(self) -> tuple[xr.DataArray, xr.DataArray] | None:
        """The latitude and the longitude, if there are both."""
        lat, lon = (axes.find(self.template, kind) for kind in ("latitude", "longitude"))
        return None if lat is None or lon is None else (lat, lon)

    @cached_property
    def layer_dims(self) -> list[Hashable]:
        """The dimensions along which whole maps follow each other, such as levels."""
        dims = self.template.dims
        if self.place is not None:
            return [dim for dim in dims if all(dim not in own.dims for own in self.place)]
        return [
            dim
            for number, dim in enumerate(dims)
            if len(dims) > 1 and (number < len(dims) - 2 or self.template[dim].dtype.kind in "OSUT")
        ][: len(dims) - 1]

    @cached_property
    def ordered_dims(self) -> list[Hashable]:
        """The dimensions within a layer along which cells are neighbours, as stations are not."""
        template, place = self.template, self.place
        if place is not None and place[0].ndim == 1 and place[0].dims == place[1].dims:
            return []
        within = [dim for dim in template.dims if dim not in self.layer_dims]
        return [dim for dim in within if template[dim].dtype.kind not in "OSUT"]

    @cached_property
    def layers(self) -> Ints:
        """Each cell's layer."""
        shape = [self.template.sizes[dim] for dim in self.layer_dims]
        numbers = np.arange(np.prod(shape, dtype=int)).reshape(shape)
        return self.by_cell(xr.Variable(self.layer_dims, numbers))

    def by_cell(self, values: xr.Variable) -> np.ndarray:
        """Repeat values along some of the dimensions for every cell."""
        return np.asarray(values.set_dims(self.template.sizes).values.ravel())

    def unstacked(self, values: np.ndarray, dim: str, name: str) -> xr.DataArray:
        """Put values by `dim` and cell on the grid's own dimensions."""
        template, shaped = self.template, values.reshape(len(values), *self.template.shape)
        array = xr.DataArray(shaped, template.coords, (dim, *template.dims), name, template.attrs)
        return array.assign_coords({dim: np.arange(len(values))})

    def cells_in(self, other: "Grid", name: str) -> Ints | None:
        """Return each cell's number in a grid that may be larger; None if they are the same."""
        if other is self:
            return None
        if self.units and other.units and _spelt(self.units) != _spelt(other.units):
            raise ValueError(
                f"{name!r} is in {other.units!r}, but the model was fitted on {self.units!r}."
            )
        dims = self.dims_in(other.template)
        if set(dims.values()) != set(other.template.dims):
            raise ValueError(
                f"{name!r} has cells along {other.template.dims}, but the model was fitted on "
                f"{self.template.dims}."
            )
        found = self._irregular_cells_in(other, name)
        for dim, other_dim in dims.items():
            if other_dim not in found:
                steps = _steps_in(self.template, dim, other.template, other_dim, name)
                found[other_dim] = xr.Variable([dim], steps)
        positions = [self.by_cell(found[dim]) for dim in other.template.dims]
        cells = np.ravel_multi_index(positions, other.template.shape)
        return None if np.array_equal(cells, np.arange(len(other))) else cells

    def dims_in(self, array: xr.DataArray) -> dict[Hashable, Hashable]:
        """Return what another array calls each dimension, as "latitude" for "lat"."""
        dims: dict[Hashable, Hashable] = {dim: dim for dim in self.template.dims}
        for kind in ("latitude", "longitude"):
            own, other = axes.find(self.template, kind), axes.find(array, kind)
            if own is not None and other is not None and own.ndim == other.ndim == 1:
                dims[own.dims[0]] = other.dims[0]
        return dims

    def _irregular_cells_in(self, other: "Grid", name: str) -> dict[Hashable, xr.Variable]:
        """Match cells by their place on Earth, if latitude and longitude share dimensions."""
        if self.place is None or other.place is None:
            return {}
        (lat, lon), (other_lat, other_lon) = self.place, other.place
        if set(lat.dims) != set(lon.dims) or set(other_lat.dims) != set(other_lon.dims):
            return {}
        own = axes.on_sphere(lat.values, lon.transpose(*lat.dims).values)
        others = axes.on_sphere(other_lat.values, other_lon.transpose(*other_lat.dims).values)
        if lat.dims == other_lat.dims and np.array_equal(own, others, equal_nan=True):
            nearest = np.arange(lat.size).reshape(lat.shape)
        else:
            gaps, nearest = KDTree(np.nan_to_num(others).reshape(-1, 3)).query(np.nan_to_num(own))
            if lacking := np.count_nonzero(gaps > 2 * np.pi * _TOLERANCE):
                raise ValueError(
                    f"{name!r} lacks {lacking:,} of the model's cells. Put it on the model's grid."
                )
        positions = np.unravel_index(nearest, other_lat.shape)
        return {
            dim: xr.Variable(lat.dims, steps)
            for dim, steps in zip(other_lat.dims, positions, strict=True)
        }


def _kept(attrs: dict[Any, Any]) -> dict[str, str]:
    return {name: str(attrs[name]) for name in _KEPT_ATTRS if name in attrs}


def _spelt(units: str) -> str:
    """Spell a unit so that "m s**-1" and "m s-1" agree."""
    return "".join(letter for letter in units if letter not in " *^.")


def _steps_in(
    own: xr.DataArray, dim: Hashable, other: xr.DataArray, other_dim: Hashable, name: str
) -> Ints:
    """Return the position of each step of a dimension along another array's."""
    if dim not in own.coords or other_dim not in other.coords:
        if own.sizes[dim] != other.sizes[other_dim]:
            raise ValueError(
                f"{name!r} has {other.sizes[other_dim]:,} steps along {other_dim!r}, but the "
                f"model was fitted on {own.sizes[dim]:,}."
            )
        return np.arange(own.sizes[dim])
    wanted, given = own[dim].values, other[other_dim].values
    if np.array_equal(wanted, given):
        return np.arange(len(wanted))
    if wanted.dtype.kind in "iuf" and given.dtype.kind in "iuf":
        places = [values.astype(float)[:, None] for values in (wanted, given)]
        reach = _TOLERANCE * np.abs(wanted).max()
        if axes.is_kind(dim, own[dim], "longitude"):
            places = [axes.on_sphere(0.0 * values, values) for values in (wanted, given)]
            reach = 2 * np.pi * _TOLERANCE
        gaps, steps = KDTree(places[1]).query(places[0])
        steps = np.where(gaps <= reach, steps, -1)
    else:
        positions = {value: position for position, value in enumerate(given)}
        steps = np.array([positions.get(value, -1) for value in wanted])
    if (steps < 0).any():
        raise ValueError(
            f"{name!r} lacks the model's cells at {dim} = {wanted[steps < 0][0]}. Put it on the "
            "model's grid, as xarray's interp_like does."
        )
    return steps
