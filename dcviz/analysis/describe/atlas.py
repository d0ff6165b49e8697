"""A table's rows on the flat map, and the shapes that a fit gives them there."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import shapely

from dcviz.analysis.describe import regions
from dcviz.core.types import Floats, Ints
from dcviz.data.scaling import Scaler
from dcviz.models.partitions import Partition

# More corners than this would make each repaint slow.
_MOST_CORNERS = 25_000


@dataclass(frozen=True, eq=False)
class Outlines:
    """One fit's regions: `cells` for point data or `borders` for polygons, and who touches whom."""

    cells: np.ndarray | None
    borders: Floats | None
    neighbours: Ints


@dataclass(frozen=True, eq=False)
class Atlas:
    """Each row's place, with either the `area` that they cover or each row's polygon."""

    scaler: Scaler
    places: Floats
    area: Any = None
    polygons: np.ndarray | None = None
    mosaic: regions.Mosaic | None = None

    @classmethod
    def of(cls, scaler: Scaler, points: Floats, X: Any, boundary: Any = None) -> Self:
        """Prepare scaled `points`, which came from `X`, for drawing."""
        places, geometry = points * scaler.spread + scaler.offset, regions.polygons_of(X)
        if geometry is None or boundary is not None:
            return cls(scaler, places, regions.covered(places, boundary, scaler.projection, X))
        polygons = np.array(
            [regions.areas(shape) for shape in regions.flattened(geometry, scaler.projection)]
        )
        for tolerance in np.ptp(places, axis=0).max() / np.array([600, 250]):
            if shapely.get_num_coordinates(polygons).sum() > _MOST_CORNERS:
                polygons = shapely.coverage_simplify(polygons, tolerance)
        return cls(scaler, places, None, polygons, regions.Mosaic.of(polygons))

    def of_rows(self, rows: Ints | None) -> Self:
        """Return the atlas of some of the rows, over the same area."""
        if rows is None:
            return self
        polygons = None if self.polygons is None else self.polygons[rows]
        mosaic = None if polygons is None else regions.Mosaic.of(polygons)
        return type(self)(self.scaler, self.places[rows], self.area, polygons, mosaic)

    def outlines(self, partition: Partition, labels: Ints) -> Outlines:
        """Return the regions of a fit."""
        box = shapely.box(*self.places.min(axis=0), *self.places.max(axis=0)).buffer(
            1e-3 * self.scaler.spread[0]
        )
        whole = regions.flat_cells(partition, self.scaler, (self.area or box).envelope)
        near = shapely.STRtree(whole).query(whole, "dwithin", 1e-4 * self.scaler.spread[0]).T
        near = near[near[:, 0] < near[:, 1]]
        if self.mosaic is not None:
            borders, sides = self.mosaic.borders(labels)
            return Outlines(None, borders, np.vstack([near, sides[sides.min(axis=1) >= 0]]))
        cells = np.array([regions.areas(cell) for cell in shapely.intersection(whole, self.area)])
        return Outlines(cells, None, near)
