"""Bringing a `result_` of an older model format up to date. It predicts as it did."""

import json
from typing import Any

import numpy as np
import xarray as xr

from dcviz.core.dc import strategies
from dcviz.data.treatment import Reason


def migrated(
    result: xr.Dataset, version: int, parameters: dict[str, Any]
) -> tuple[dict[str, Any], xr.Dataset]:
    """Return the parameters and the result of any format in the present one.

    What format 3 remembers of the training rows cannot be made up, so an older model lacks it.
    """
    if version == 1:
        result = _with_strategy(_from_format_1(result), parameters)
    if version < 3 and result.attrs.get("target_kind") in ("number", "date"):
        parameters = parameters | {"outcome": "classes"}  # or a refit might take it for amounts
    return parameters, result


def _from_format_1(result: xr.Dataset) -> xr.Dataset:
    """Add what format 2 holds: the kind of partition, records of treatments, and neutral flags.

    Format 1 has no rates or missing-value codes, and a category without a flag sets none.
    """
    added = {}
    for side in ("", "y_"):
        if f"{side}column" not in result.coords:
            continue
        added[f"{side}treatment_record"] = f"{side}column", _records(result, side)
        if f"{side}feature_role" in result:
            dim, count = f"{side}feature", result.sizes[f"{side}feature"]
            added[f"{side}feature_details"] = dim, np.full(count, "", object)
            added[f"{side}scale_neutral"] = dim, np.zeros(count)
            added[f"{side}scale_flag_set"] = dim, np.full(count, -1)
    return result.assign(added).assign_attrs(_partition_kinds(result))


def _with_strategy(result: xr.Dataset, parameters: dict[str, Any]) -> xr.Dataset:
    """Name the strategy that format 1 has only a flag for. Its start from a tree has no name."""
    attrs = result.attrs
    if "requantized" not in attrs or attrs["from_tree"] or parameters["vq_weight"] == 1:
        return result
    name = strategies.LDA if attrs["requantized"] else strategies.OBJECTIVE
    return result.assign_attrs(strategy=name)


def _partition_kinds(result: xr.Dataset) -> dict[str, str]:
    if "prototypes" not in result:
        return {}
    marks = {
        "map": "grid_x" in result.coords,
        "documents": "geometry" in result.attrs,
        "metric": "metric_centre" in result,
        "mixture": "mixing" in result,
    }
    kinds = {"partition": next((kind for kind, marked in marks.items() if marked), "voronoi")}
    return kinds | ({"y_partition": "voronoi"} if "y_prototypes" in result else {})


def _records(result: xr.Dataset, side: str) -> np.ndarray:
    """Recover each column's use from the sentence that format 1 keeps, which also stays."""
    reasons = {f"left out: {reason}": reason.name for reason in Reason}
    openings = {"date": "date", "categories": "category", "projected": "coordinate"}
    records = []
    for words in result[f"{side}treatment"].values:
        record = {"use": openings.get(words.split()[0].rstrip(","), "number")}
        if words in reasons:
            record = {"use": "none", "reason": reasons[words]}
        elif "geometry" in result.attrs:
            record = {"use": "text" if result["is_text"].any() else "counts"}
        records.append(json.dumps(record))
    return np.array(records, object)
