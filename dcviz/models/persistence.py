"""Saving a model as one NetCDF file: its `result_`, and its parameters as JSON. No pickle."""

import hashlib
import io
import json
import os
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from dcviz.io.atomic import replacing
from dcviz.models.migrations import migrated

FORMAT_VERSION = 3


def write(
    path: str | os.PathLike, estimator: str, parameters: dict[str, Any], result: xr.Dataset
) -> None:
    """Write a model. The file at `path` is replaced only once the new one is complete."""
    if result.attrs.get("density") == "classifier" or not isinstance(
        parameters.get("density", ""), str
    ):
        raise ValueError(
            "This model's density is your own classifier, which only pickle could store, and a "
            "pickle can run code when it is opened. Use one of the built-in densities to save it."
        )
    if not isinstance(parameters["random_state"], Integral):
        parameters = parameters | {"random_state": None}
    content = result.assign_attrs(
        dcviz_format=FORMAT_VERSION,
        dcviz_estimator=estimator,
        dcviz_parameters=json.dumps(parameters, default=lambda value: value.tolist()),
    )
    image = _as_netcdf(content.assign_attrs(dcviz_checksum=_checksum(content)))
    with replacing(path) as draft:
        draft.write_bytes(image)


def _as_netcdf(content: xr.Dataset) -> bytes:
    """Build the file in memory, since HDF5 takes the process down with it when a write fails."""
    import h5netcdf

    image = io.BytesIO()
    # `to_netcdf` would ask a running Dask scheduler to lock the buffer, which it cannot.
    with h5netcdf.File(image, "w") as file:
        content.dump_to_store(xr.backends.H5NetCDFStore(file, mode="w"))
    return image.getvalue()


def read(path: str | os.PathLike) -> tuple[str, dict[str, Any], xr.Dataset]:
    """Return the estimator's name, its parameters and its result."""
    path = Path(path).expanduser()
    with path.open("rb") as stream:
        try:
            content = xr.load_dataset(stream, engine="h5netcdf", decode_times=False)
        except Exception as error:  # HDF5 reports damage in many ways
            raise ValueError(f"{path.name} is not a dcviz model, or it is damaged.") from error
    version = content.attrs.get("dcviz_format")
    if not isinstance(version, Integral):
        raise ValueError(f"{path.name} is a NetCDF file, but not a dcviz model.")
    if int(version) > FORMAT_VERSION:
        raise ValueError(
            f"{path.name} has model format {version}, and this dcviz reads up to {FORMAT_VERSION}. "
            "Upgrade dcviz to open it."
        )
    content = content.drop_encoding()
    for name, variable in content.variables.items():
        if variable.dtype.kind in "UT":
            content[name] = variable.astype(object)
    content.attrs = {name: np.asarray(value).tolist() for name, value in content.attrs.items()}
    if content.attrs.pop("dcviz_checksum", None) != _checksum(content):
        raise ValueError(f"{path.name} is damaged: its content does not match its checksum.")
    stored = {
        name: content.attrs.pop(f"dcviz_{name}") for name in ("format", "estimator", "parameters")
    }
    parameters = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in json.loads(stored["parameters"]).items()
    }
    return stored["estimator"], *migrated(content, int(version), parameters)


def _checksum(content: xr.Dataset) -> str:
    """Digest the names and values, in a form that no library's version or platform changes."""
    attrs = {name: value for name, value in content.attrs.items() if name != "dcviz_checksum"}
    digest = hashlib.sha256(json.dumps(attrs, sort_keys=True, default=lambda x: x.item()).encode())
    for name in sorted(map(str, content.variables)):
        values = content.variables[name].values
        digest.update(json.dumps([name, content.variables[name].dims, values.shape]).encode())
        if values.dtype.kind in "biuf":
            digest.update(np.where(np.isnan(values), np.nan, values).astype("<f8").tobytes())
        else:
            digest.update(json.dumps(values.tolist()).encode())
    return digest.hexdigest()
