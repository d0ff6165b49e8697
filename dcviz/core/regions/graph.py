"""Which places are neighbours. Islands join their nearest land, so that a graph is one piece."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import Delaunay, KDTree, QhullError

from dcviz.core.regions.mosaic import Mosaic
from dcviz.core.types import Floats, Ints

# A point's land reaches as far as this share of the way to its sixth nearest point.
_NEAREST, _REACH = 6, 0.75
# Cells whose border is under this share of the distance between their points meet at a corner.
_CORNER = 0.02
# A segment that no other polygon has is tested at these shares of its length, for a polygon within
# a hundredth of that length. This finds T-junctions and badly joined borders, but no corners.
_PROBES, _GAP = (0.1, 0.9), 0.01
# So many points of the shores tell which land is nearest.
_MOST_SHORE_POINTS = 50_000


@dataclass(frozen=True, eq=False)
class Graph:
    """`count` places, and the (edges, 2) pairs of neighbours, each once, the lower number first."""

    count: int
    edges: Ints

    @classmethod
    def of_pairs(cls, count: int, pairs: Ints) -> Self:
        """Take pairs in any order, with repeats and loops."""
        return cls(count, distinct_pairs(pairs, count))

    @classmethod
    def of_points(cls, points: Floats) -> Self:
        """Join distinct points whose Voronoi cells share a border, unless it is far out at sea."""
        pairs, reaches = _voronoi_borders(points)
        tree = KDTree(points)
        spacing = tree.query(points, [min(_NEAREST + 1, len(points))])[0][:, 0]
        on_land = reaches <= _REACH * spacing[pairs].max(axis=1)
        lengths = np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1)
        return cls.of_pairs(len(points), pairs[on_land])._bridged(pairs, lengths)

    @classmethod
    def of_polygons(cls, polygons: np.ndarray, points: Floats) -> Self:
        """Join polygons that share a stretch of border. `points` has one inside each."""
        mosaic = Mosaic.of(polygons)
        is_shore = mosaic.owners[:, 1] < 0
        starts, ends = np.hsplit(mosaic.segments[is_shore], 2)
        probes = np.vstack([starts + share * (ends - starts) for share in _PROBES])
        owners = np.tile(mosaic.owners[is_shore, 0], len(_PROBES))
        gaps = np.tile(_GAP * np.linalg.norm(ends - starts, axis=1), len(_PROBES))
        pairs = np.vstack([mosaic.owners[~is_shore], _touching(polygons, probes, owners, gaps)])
        graph = cls.of_pairs(len(polygons), pairs)
        pieces = graph.pieces()
        if pieces.max() == 0:
            return graph
        some = slice(None, None, len(probes) // _MOST_SHORE_POINTS + 1)
        # A piece that has none of those points is stood for by a place of its own.
        firsts = np.unique(pieces, return_index=True)[1]
        shore, owners = np.vstack([probes[some], points[firsts]]), np.r_[owners[some], firsts]
        crossings = _voronoi_borders(shore)[0]
        lengths = np.linalg.norm(shore[crossings[:, 0]] - shore[crossings[:, 1]], axis=1)
        return graph._bridged(owners[crossings], lengths)

    def _bridged(self, pairs: Ints, lengths: Floats) -> Self:
        """Add the shortest of these pairs that make the graph one piece."""
        pieces = self.pieces()
        crossing = np.flatnonzero(pieces[pairs[:, 0]] != pieces[pairs[:, 1]])
        if len(crossing) == 0:
            return self
        crossing = crossing[np.argsort(lengths[crossing], kind="stable")]
        ends, shortest = np.unique(np.sort(pieces[pairs[crossing]]), axis=0, return_index=True)
        ranks = sparse.csr_array((shortest + 1.0, ends.T), (pieces.max() + 1,) * 2)
        bridges = crossing[csgraph.minimum_spanning_tree(ranks).data.astype(np.intp) - 1]
        return self.of_pairs(self.count, np.vstack([self.edges, pairs[bridges]]))

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """The symmetric adjacency matrix."""
        both = np.vstack([self.edges, self.edges[:, ::-1]])
        return sparse.csr_array((np.ones(len(both)), both.T), (self.count, self.count))

    @cached_property
    def neighbours(self) -> list[list[int]]:
        """Each place's neighbours, as plain lists, which a loop reads fastest."""
        places = self.matrix.indices.tolist()
        return [places[start:end] for start, end in pairwise(self.matrix.indptr.tolist())]

    def pieces(self) -> Ints:
        """Number the connected components."""
        shape = self.count, self.count
        matrix = sparse.csr_array((np.ones(len(self.edges)), self.edges.T), shape)
        return np.asarray(csgraph.connected_components(matrix, directed=False)[1], np.intp)

    def within(self, labels: Ints) -> Self:
        """Keep the edges whose ends have one label."""
        first, second = labels[self.edges.T]
        return type(self)(self.count, self.edges[first == second])

    def contracted(self, labels: Ints) -> Self:
        """Return the graph of groups of places."""
        return self.of_pairs(int(labels.max()) + 1, labels[self.edges])

    @cached_property
    def averaging(self) -> sparse.csr_array:
        """The matrix that averages each place with its neighbours, and keeps all sums.

        These are Metropolis weights: an edge has 1 / (1 + the larger degree of its ends).
        """
        matrix = self.matrix.tocoo()
        degrees = np.diff(self.matrix.indptr)
        weights = 1 / (1 + np.maximum(degrees[matrix.row], degrees[matrix.col]))
        shared = sparse.csr_array((weights, matrix.coords), matrix.shape)
        return sparse.csr_array(shared + sparse.diags_array(1 - shared.sum(axis=1)))


def distinct_pairs(pairs: Ints, count: int) -> Ints:
    """Return each pair of different numbers below `count` once, the lower first."""
    first, second = pairs.astype(np.int64, copy=False).T
    keys = np.sort((np.minimum(first, second) * count + np.maximum(first, second))[first != second])
    return np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], count))


def _voronoi_borders(points: Floats) -> tuple[Ints, Floats]:
    """Return the pairs of Delaunay's triangulation, and how near to them their cells meet.

    That is infinitely far for cells that meet only at a corner.
    """
    centred = points - points.mean(axis=0)
    try:
        mesh = Delaunay(centred)
    except QhullError:  # the points are too few, or on a line
        order = np.argsort(centred[:, np.ptp(centred, axis=0).argmax()])
        return np.column_stack([order[:-1], order[1:]]), np.zeros(len(points) - 1)
    apexes = mesh.simplices.astype(np.intp)
    ends = np.sort(np.stack([np.roll(apexes, 1, axis=1), np.roll(apexes, 2, axis=1)], axis=-1))
    ends = ends.reshape(-1, 2)
    plane = centred @ [1, 1j]
    angles = (plane[ends[:, 0]] - plane[apexes.ravel()]).conj()
    angles *= plane[ends[:, 1]] - plane[apexes.ravel()]
    cotangents = angles.real / np.maximum(np.abs(angles.imag), 1e-9 * np.abs(angles))
    keys, edge, sides = np.unique(ends @ [len(points), 1], return_inverse=True, return_counts=True)
    pairs = np.column_stack(np.divmod(keys, len(points)))
    # A border runs across its edge, to half its length times the cotangent of the opposite angle.
    offsets = np.zeros(len(pairs))
    np.minimum.at(offsets, edge, cotangents)
    reaches = np.abs(plane[pairs[:, 0]] - plane[pairs[:, 1]]) / 2 * np.hypot(1, offsets)
    reaches[(sides == 2) & (np.bincount(edge, cotangents) / 2 < _CORNER)] = np.inf
    # Qhull leaves out a point that all but coincides with another.
    twins = mesh.coplanar[:, [0, 2]]
    return np.vstack([pairs, twins]), np.r_[reaches, np.zeros(len(twins))]


def _touching(polygons: np.ndarray, probes: Floats, owners: Ints, gaps: Floats) -> Ints:
    """Pair the owner of each probe with the other polygons that lie within its gap."""
    around = shapely.box(*(probes - gaps[:, None]).T, *(probes + gaps[:, None]).T)
    probe, other = shapely.STRtree(polygons).query(around)
    probe, other = probe[owners[probe] != other], other[owners[probe] != other]
    shapely.prepare(polygons[np.unique(other)])
    near = shapely.intersects(polygons[other], around[probe])
    return np.column_stack([owners[probe[near]], other[near]])
