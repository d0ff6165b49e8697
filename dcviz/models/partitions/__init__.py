"""Partitions: which cluster a row is in. A new kind is one file, and its name here."""

from typing import Any

import xarray as xr

from dcviz.models.partitions.base import Partition
from dcviz.models.partitions.documents import DocumentCells
from dcviz.models.partitions.metric import MetricCells
from dcviz.models.partitions.regions import ConnectedRegions
from dcviz.models.partitions.rules import RulePartition
from dcviz.models.partitions.units import MapUnits
from dcviz.models.partitions.voronoi import MixtureCells, VoronoiCells

__all__ = [
    "ConnectedRegions",
    "DocumentCells",
    "MapUnits",
    "MetricCells",
    "MixtureCells",
    "Partition",
    "RulePartition",
    "VoronoiCells",
    "partition_of",
]

KINDS: dict[str, type[Partition]] = {
    kind.kind: kind
    for kind in (
        VoronoiCells,
        MixtureCells,
        DocumentCells,
        MetricCells,
        MapUnits,
        RulePartition,
        ConnectedRegions,
    )
}


def partition_of(state: xr.Dataset, classifier: Any = None) -> Partition:
    """Return the partition that a model's `result_` holds."""
    return KINDS[state.attrs["partition"]].from_dataset(state, classifier)
