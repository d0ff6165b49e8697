"""Encoded rows as places: with their sizes, their polygons, and who their neighbours are."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely
from scipy.spatial import KDTree

from dcviz.core.kernel.sample import group_sums
from dcviz.core.outcomes.base import Outcome
from dcviz.core.regions.attributes import Attributes
from dcviz.core.regions.graph import Graph
from dcviz.core.types import Floats, Ints
from dcviz.data import geography
from dcviz.data.shapes import each_areas, flattened, polygons_of
from dcviz.data.sizes import SizedTable
from dcviz.models.partitions.regions import ConnectedRegions
from dcviz.models.rows import EncodedRows

# The search holds a few copies of each place's statistics: 400 MB each at this many.
MOST_PLACES, _MOST_STATISTICS = 1_000_000, 50_000_000


@dataclass(frozen=True, eq=False)
class Layout:
    """The distinct locations, sorted, so that the rows' order does not matter.

    `of_rows` is each row's place, or -1 if it has none.
    """

    places: Floats
    of_rows: Ints
    graph: Graph
    polygons: np.ndarray | None

    def partition(self, regions: Ints, projection: str) -> ConnectedRegions:
        """Return the partition in which the places have these regions."""
        return ConnectedRegions(self.places, regions, projection, self.polygons)

    def total(self, values: Floats) -> Floats:
        """Add up one value for each row, by place."""
        return np.bincount(self.of_rows + 1, values, len(self.places) + 1)[1:].astype(float)

    @cached_property
    def of_rows_left_out(self) -> Ints:
        """The place that each row would count as if it were new: the nearest that has another."""
        if len(self.places) == 1:
            return self.of_rows
        nearest = KDTree(self.places).query(self.places, [2])[1][:, 0]
        is_shared = self.total(np.ones(len(self.of_rows))) > 1
        return np.where(is_shared, np.arange(len(nearest)), nearest)[self.of_rows]


@dataclass(frozen=True, kw_only=True)
class LocatedRows(EncodedRows):
    """Rows with a `SizedTable`'s sizes, and its `polygons` as a GeoSeries if it has any."""

    sizes: Floats
    size_name: str
    whole_size: float
    polygons: Any = None
    # Shared by the copies that have the same rows, such as those with other weights.
    kept: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: EncodedRows, table: SizedTable) -> Self:
        """Add what the table knows to its encoded rows."""
        return cls(
            **{own.name: getattr(rows, own.name) for own in fields(EncodedRows)},
            sizes=table.sizes,
            size_name=table.size_name,
            whole_size=table.whole_size,
            polygons=polygons_of(table.geometry),
        )

    def take(self, rows: Ints) -> Self:
        """Keep the given rows."""
        polygons = None if self.polygons is None else self.polygons.iloc[rows]
        return replace(super().take(rows), sizes=self.sizes[rows], polygons=polygons, kept={})

    @property
    def share_of_floor(self) -> float:
        """The share of the whole table's size that these rows have."""
        return float(self.sizes.sum() / self.whole_size) if self.whole_size else 1.0

    @property
    def layout(self) -> Layout:
        """The places and their graph."""
        if "layout" not in self.kept:
            self.kept["layout"] = self._laid_out()
        return self.kept["layout"]

    def _laid_out(self) -> Layout:
        projection = self.encoder.scaler.projection
        flat = geography.project(self.raw, projection)
        placed = np.flatnonzero(~np.isnan(flat).any(axis=1))
        places, first, same = np.unique(
            flat[placed] @ [1, 1j], return_index=True, return_inverse=True
        )
        if len(places) > MOST_PLACES:
            raise ValueError(
                f"The table has {len(places):,} places, and the limit for connected regions is "
                f"{MOST_PLACES:,}. Add them up over a grid first."
            )
        places, of_rows = np.column_stack([places.real, places.imag]), np.full(len(self), -1)
        of_rows[placed] = same
        if self.polygons is None:
            return Layout(places, of_rows, Graph.of_points(places), None)
        polygons = each_areas(flattened(self.polygons.iloc[placed[first]], projection))
        stored = np.frombuffer(shapely.geometrycollections(polygons).wkb, np.uint8)
        return Layout(places, of_rows, Graph.of_polygons(polygons, places), stored)

    @cached_property
    def by_place(self) -> tuple[Outcome, Floats]:
        """What the regions are to tell about, and each place's sum of its statistics."""
        outcome, layout = self.outcome, self.layout
        if self.paired is not None:
            outcome = Attributes()
            statistics = outcome.statistics(self.paired.points)
        elif self.response is None:
            statistics = self.statistics[:, np.argsort(self.order.ranks)]
        else:
            statistics = self.statistics
        if len(layout.places) * statistics.shape[1] > _MOST_STATISTICS:
            raise ValueError(
                f"{len(layout.places):,} places by {statistics.shape[1]:,} columns or classes are "
                f"too many for connected regions: the limit is {_MOST_STATISTICS:,} in all."
            )
        rows = self.order.rows[layout.of_rows[self.order.rows] >= 0]
        sums = group_sums(
            statistics[rows], layout.of_rows[rows], len(layout.places), self.weights[rows]
        )
        return outcome, sums
