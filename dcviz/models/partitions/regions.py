"""Regions of any shape: each is a set of the places that a model was fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from dcviz.core.types import Floats, Ints
from dcviz.data import geography
from dcviz.models.partitions.base import Partition


@dataclass(frozen=True, eq=False)
class ConnectedRegions(Partition):
    """A row belongs to the region of the polygon that holds it, or else of the nearest place.

    Attributes
    ----------
    places : (places, 2)
        On the flat map of the `projection`.
    regions : (places,)
    polygons
        If the places are polygons, the bytes of their collection as WKB.
    """

    places: Floats
    regions: Ints
    projection: str
    polygons: np.ndarray | None = None

    kind = "regions"

    def __len__(self) -> int:
        return int(self.regions.max()) + 1

    def inputs(self, raw: Floats, points: Floats) -> Floats:
        """Read rows on the flat map, which unlike the scaled space no row's order affects."""
        flat = geography.project(raw, self.projection)
        return np.where(np.isnan(flat).any(axis=1, keepdims=True), self.places[0], flat)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.places)

    @cached_property
    def _shapes(self) -> np.ndarray:
        import shapely

        assert self.polygons is not None
        return np.asarray(shapely.get_parts(shapely.from_wkb(self.polygons.tobytes())))

    def nearest_places(self, points: Floats) -> Ints:
        """Return the number of the place that each point counts as."""
        gaps, nearest = self._tree.query(points)
        if self.polygons is not None and len(new := np.flatnonzero(gaps > 0)):
            found, shapes, _ = _nearest_shapes(self._shapes, points[new])
            nearest[new[found]] = shapes
        return np.asarray(nearest)

    def assign(self, points: Floats) -> Ints:
        return self.regions[self.nearest_places(points)]

    def distances(self, points: Floats) -> Floats:
        """Return the distance on the flat map to each region's nearest place."""
        distances = np.full((len(points), len(self)), np.inf)
        for region in range(len(self)):
            own = self.regions == region
            distances[:, region] = KDTree(self.places[own]).query(points)[0]
            if self.polygons is not None:
                found, _, gaps = _nearest_shapes(self._shapes[own], points)
                distances[found, region] = gaps
        return distances

    def renumbered(self, order: Ints) -> Self:
        return replace(self, regions=np.argsort(order)[self.regions])

    def to_dataset(self) -> xr.Dataset:
        variables: dict[str, Any] = {
            "place_position": (("place", "axis"), self.places),
            "place_region": ("place", self.regions),
        }
        if self.polygons is not None:
            variables["place_polygons"] = "polygon_byte", self.polygons
        return xr.Dataset(variables, {self.dim: np.arange(len(self))}, {"partition": self.kind})

    @classmethod
    def from_dataset(cls, state: xr.Dataset, classifier: Any = None) -> Self:
        variables = state.variables
        return cls(
            places=variables["place_position"].values,
            regions=variables["place_region"].values,
            projection=state.attrs["projection"],
            polygons=variables["place_polygons"].values if "place_polygons" in variables else None,
        )


def _nearest_shapes(shapes: np.ndarray, points: Floats) -> tuple[Ints, Ints, Floats]:
    """Return the points that have a nearest shape, which it is, and how far."""
    import shapely

    (found, nearest), gaps = shapely.STRtree(shapes).query_nearest(
        shapely.points(points), return_distance=True, all_matches=False
    )
    return found, nearest, gaps
