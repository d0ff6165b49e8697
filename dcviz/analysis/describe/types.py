"""The types of a paired table in words."""

import numpy as np
import xarray as xr

from dcviz.analysis.describe.profiles import profiles
from dcviz.analysis.describe.traits import Traits
from dcviz.data.target import Target
from dcviz.models.rows import EncodedRows


def type_profiles(rows: EncodedRows) -> xr.Dataset:
    """Return the `profiles` of the types, which are these rows' classes, in the paired columns."""
    assert rows.paired is not None
    count = rows.n_classes
    types = np.where(rows.classes < 0, count, rows.classes)  # rows of no type are dropped
    return profiles(rows.paired, types, count + 1).isel(cluster=slice(count))


def with_named_types(rows: EncodedRows) -> EncodedRows:
    """Name each type by what sets it apart, as in "High income (type 2)". Other rows stay."""
    if rows.paired is None or rows.target is None:
        return rows
    names = [
        f"{name.removesuffix(f' ({number})')} (type {number})"
        for number, name in enumerate(Traits(type_profiles(rows)).names())
    ]
    return rows.retargeted(Target("type", "category", np.array(names, object)), rows.targets)
