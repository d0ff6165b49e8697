"""What can be read off a self-organizing map. Everything is placed by `Lattice.positions`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from dcviz.core.metric import relevance
from dcviz.core.metric.distances import Metric
from dcviz.core.metric.lattice import Lattice
from dcviz.core.types import Floats, Ints, Mask
from dcviz.models.grid import GridClusterer
from dcviz.models.metric_state import column_numbers
from dcviz.models.partitions import MapUnits
from dcviz.models.rows import EncodedRows
from dcviz.models.space import Space

N_REGIONS = 8
# A point nearer than this to a unit, in lattice steps, can lie in its hexagon or square.
UNIT_REACH = 0.72
# In a neighbourhood of this radius, only the nearest units count.
_NEAREST = 0.5


@dataclass(frozen=True, eq=False)
class Lens:
    """The pure Fisher metric, which views use even while the map is Euclidean.

    Attributes
    ----------
    columns, spreads
        Each feature's column, and its `relevance.spreads`.
    drawn : (drawn rows, columns)
        The relevance at the rows that plots draw, or None without a density.
    """

    space: Space
    informative: bool
    columns: Ints
    spreads: Floats
    drawn: Floats | None = None

    @classmethod
    def of(cls, space: Space, encoded: EncodedRows, informative: bool) -> Self:
        """Take the Fisher part of a metric."""
        columns, some = column_numbers(encoded.encoder.sources), encoded.probe
        spreads = relevance.spreads(encoded.points[some], encoded.weights[some], columns)
        if space.metric.density is None:
            return cls(space, False, columns, spreads)
        lens = cls(space.fisher_part() if informative else space, informative, columns, spreads)
        return replace(lens, drawn=lens.relevance(encoded.points[encoded.shown]))

    def relevance(self, points: Floats) -> Floats:
        """Return how much each column changes the target at scaled points: (rows, columns)."""
        density, x = self.space.metric.known_density, self.space.inward(points)
        parts = relevance.relevance(density, x, self.spreads, self.columns)
        each = np.arange(len(self.columns))
        return np.asarray(parts @ sparse.csr_array((np.ones(len(each)), (each, self.columns))))


def euclidean_space(units: MapUnits) -> Space:
    """Return the plain metric of a map's scaled features."""
    return replace(units.space, metric=Metric(units.space.unit**2))


def _graph(count: int, edges: Ints, lengths: Floats | None = None) -> sparse.csr_array:
    lengths = np.ones(len(edges)) if lengths is None else lengths
    return sparse.csr_array((lengths, edges.T.astype(np.int32)), (count, count))


def u_matrix(units: MapUnits, space: Space | None = None) -> xr.Dataset:
    """Return the distances between neighbouring units, in `space` or else the map's own metric.

    A cell between two units holds their distance, and a unit's own cell the median around it.
    On a rectangular lattice, the cell between four units holds the mean of the two diagonals.
    """
    lattice, space = units.lattice, space or units.ordering_space
    points, edges = space.inward(units.places), lattice.edges

    def lengths(first: Ints, second: Ints) -> Floats:
        return np.sqrt(space.metric.paired(points, points, (first, second)))

    between = lengths(*edges.T)
    ends, around = edges.T.ravel(), np.tile(between, 2)
    around = np.append(around[np.lexsort((around, ends))], 0)
    count = np.bincount(ends, minlength=len(lattice))
    first = np.cumsum(count) - count
    values = [(around[first + (count - 1) // 2] + around[first + count // 2]) / 2, between]
    places = [lattice.positions, lattice.positions[edges].mean(axis=1)]
    if lattice.kind == "rect":
        corner = np.arange(len(lattice)).reshape(lattice.rows, -1)[:-1, :-1].ravel()
        above = corner + lattice.columns
        values.append((lengths(corner, above + 1) + lengths(corner + 1, above)) / 2)
        places.append(lattice.positions[corner] + 0.5)
    return _cells(np.concatenate(places), np.concatenate(values), 0.5)


def unit_values(lattice: Lattice, values: Floats) -> xr.Dataset:
    """Return one value per unit in the form that `u_matrix` has."""
    return _cells(lattice.positions, values, 1)


def filled(lattice: Lattice, values: Floats, counts: Ints) -> Floats:
    """Give each unit that has no rows the mean of its neighbours' values, if any has some."""
    known = counts > 0
    sums, weights = lattice.smooth(np.c_[np.where(known, values, 0), known], _NEAREST).T
    return np.where(known, values, sums / np.where(weights > 0, weights, np.nan))


def _cells(places: Floats, values: Floats, spacing: float) -> xr.Dataset:
    coords = {"grid_x": ("cell", places[:, 0]), "grid_y": ("cell", places[:, 1])}
    return xr.Dataset({"value": ("cell", values)}, coords, {"spacing": spacing})


def regions(units: MapUnits, count: int, sizes: Floats | None = None) -> Ints:
    """Group the units into `count` connected regions, by Ward's method in the map's metric.

    Given the units' `sizes`, an empty one goes with the nearest that has rows, so that every
    region has some. There may then be fewer regions.
    """
    lattice, space = units.lattice, units.ordering_space
    points = space.metric.flattened(space.inward(units.places))
    filled = np.arange(len(lattice)) if sizes is None else np.flatnonzero(sizes)
    lengths = np.linalg.norm(np.subtract(*points[lattice.edges.T]), axis=1) + 1e-12
    graph = _graph(len(lattice), lattice.edges, lengths)
    *_, nearest = dijkstra(graph, False, filled, return_predecessors=True, min_only=True)
    owners = np.searchsorted(filled, nearest)
    if count >= len(filled):
        return owners
    from sklearn.cluster import AgglomerativeClustering  # slow to import, for the command line

    ward = AgglomerativeClustering(count, connectivity=_graph(len(filled), owners[lattice.edges]))
    return np.asarray(ward.fit_predict(points[filled])[owners])


def regions_of(model: GridClusterer, count: int) -> Ints:
    """Return the `regions` of a fitted map, each with some of its training rows."""
    return regions(model._partition(), count, model.result_["sizes"].values)


def borders(lattice: Lattice, groups: Ints) -> Floats:
    """Return the sides that units of different groups share, as rows of (x0, y0, x1, y1)."""
    edges = lattice.edges[np.ptp(groups[lattice.edges], axis=1) > 0]
    ends = lattice.positions[edges]
    return _sides(lattice, ends[:, 0], ends[:, 1] - ends[:, 0])


def outline(lattice: Lattice, chosen: Mask) -> Floats:
    """Return the sides that enclose the `chosen` units, as `borders` does."""
    if not chosen.any():
        return np.empty((0, 4))
    angles = np.linspace(0, 2 * np.pi, 6 if lattice.kind == "hex" else 4, endpoint=False)
    places = lattice.positions[chosen]
    starts = np.repeat(places, len(angles), axis=0)
    steps = np.tile(np.c_[np.cos(angles), np.sin(angles)], (len(places), 1))
    leaving = KDTree(places).query(starts + steps)[0] > 0.5
    return _sides(lattice, starts[leaving], steps[leaving])


def _sides(lattice: Lattice, starts: Floats, steps: Floats) -> Floats:
    """Return the side that each step from a unit to its neighbour crosses."""
    half = steps[:, ::-1] * [-0.5, 0.5] / (np.sqrt(3) if lattice.kind == "hex" else 1)
    return np.hstack([starts + steps / 2 - half, starts + steps / 2 + half])


def patches(lattice: Lattice, groups: Ints) -> list[Ints]:
    """Return the units of each connected patch of one group, the innermost first."""
    edges = lattice.edges[np.ptp(groups[lattice.edges], axis=1) == 0]
    patch = connected_components(_graph(len(lattice), edges), directed=False)[1]
    # The depth of a unit is how much of its neighbourhood is of its own group.
    kinds = np.unique(groups, return_inverse=True)[1]
    depth = lattice.smooth(np.eye(kinds.max() + 1)[kinds], 1.5)[np.arange(len(lattice)), kinds]
    return np.split(np.lexsort((-depth, patch)), np.cumsum(np.bincount(patch))[:-1])
