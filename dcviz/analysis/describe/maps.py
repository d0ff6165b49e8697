"""What can be read off a self-organizing map. Everything is placed by `Lattice.positions`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import AgglomerativeClustering

from dcviz.analysis.describe.profiles import in_units, named_features, shorten
from dcviz.core.metric.distances import Metric
from dcviz.core.metric.lattice import Lattice
from dcviz.core.types import Floats, Ints
from dcviz.data.encoder import Encoder, Feature
from dcviz.models.partitions import MapUnits
from dcviz.models.rows import EncodedRows
from dcviz.models.space import Space

N_REGIONS = 8
# A point nearer than this to a unit, in lattice steps, can lie in its hexagon or square.
UNIT_REACH = 0.72


@dataclass(frozen=True, eq=False)
class Lens:
    """The pure Fisher metric, which views use even while the map is Euclidean.

    `diagonals` are those of J at the drawn rows, or None without a density.
    """

    space: Space
    diagonals: Floats | None
    informative: bool

    @classmethod
    def of(cls, space: Space, encoded: EncodedRows, informative: bool) -> Self:
        """Take the Fisher part of a metric."""
        metric = space.metric
        if metric.density is None:
            return cls(space, None, False)
        space = space.fisher_part() if informative else space
        return cls(space, metric.diagonal(space.inward(encoded.points[encoded.shown])), informative)


def euclidean_space(units: MapUnits) -> Space:
    """Return the plain metric of a map's scaled features."""
    return replace(units.space, metric=Metric(units.space.unit**2))


def _graph(lattice: Lattice, edges: Ints) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(edges)), edges.T.astype(np.int32)), (len(lattice),) * 2)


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


def _cells(places: Floats, values: Floats, spacing: float) -> xr.Dataset:
    coords = {"grid_x": ("cell", places[:, 0]), "grid_y": ("cell", places[:, 1])}
    return xr.Dataset({"value": ("cell", values)}, coords, {"spacing": spacing})


def regions(units: MapUnits, count: int) -> Ints:
    """Group the units into `count` connected regions, by Ward's method in the map's metric."""
    lattice, space = units.lattice, units.ordering_space
    if count >= len(lattice):
        return np.arange(len(lattice))
    ward = AgglomerativeClustering(count, connectivity=_graph(lattice, lattice.edges))
    return np.asarray(ward.fit_predict(space.metric.flattened(space.inward(units.places))))


def borders(lattice: Lattice, groups: Ints) -> Floats:
    """Return the sides that units of different groups share, as rows of (x0, y0, x1, y1)."""
    edges = lattice.edges[np.ptp(groups[lattice.edges], axis=1) > 0]
    ends = lattice.positions[edges]
    half = (
        (ends[:, 1] - ends[:, 0])[:, ::-1]
        * [-0.5, 0.5]
        / (np.sqrt(3) if lattice.kind == "hex" else 1)
    )
    return np.hstack([ends.mean(axis=1) - half, ends.mean(axis=1) + half])


def patches(lattice: Lattice, groups: Ints) -> tuple[Ints, Ints]:
    """Return the innermost unit, and the size, of each connected patch of one group."""
    edges = lattice.edges[np.ptp(groups[lattice.edges], axis=1) == 0]
    patch = connected_components(_graph(lattice, edges), directed=False)[1]
    sizes = np.bincount(patch)
    # The depth of a unit is how much of its neighbourhood is of its own group.
    kinds = np.unique(groups, return_inverse=True)[1]
    depth = lattice.smooth(np.eye(kinds.max() + 1)[kinds], 1.5)[np.arange(len(lattice)), kinds]
    order = np.lexsort((-depth, patch))
    return order[np.cumsum(sizes) - sizes], sizes


def planes(
    units: MapUnits, encoder: Encoder, lens: Lens, winners: Ints, differs: bool = True
) -> xr.Dataset:
    """Return each named feature's ``component`` and ``relevance`` by unit, the most relevant first.

    `winners` are the units of the lens's rows. A unit's relevance is a feature's share of their
    diagonals, summed over its neighbourhood; ``overall`` is its mean share at the rows. Without a
    density both are NaN, and they are 0 unless the target `differs` over the map. ``span`` is the
    values' range in words. The attribute ``top`` is a high relevance, for a common colour scale.
    """
    lattice, diagonals, named = units.lattice, lens.diagonals, named_features(encoder)
    if diagonals is None:
        diagonals = np.full((len(winners), len(encoder.features)), np.nan)
    diagonals = np.column_stack([diagonals[:, own].sum(axis=1) for own in named.values()]) + 1e-300
    sums: Floats = np.zeros((len(lattice), len(named)))
    np.add.at(sums, winners, diagonals)
    sums = lattice.smooth(sums, 0.8) + 1e-300
    overall = np.mean(diagonals / diagonals.sum(axis=1, keepdims=True), axis=0)
    dims, relevance = ("unit", "feature"), sums / sums.sum(axis=1, keepdims=True)
    top = float(np.nan_to_num(np.quantile(relevance.max(axis=1), 0.95), nan=1))
    if lens.diagonals is not None and not (differs and lens.informative):
        relevance, overall = np.zeros_like(relevance), np.zeros_like(overall)

    firsts = [own[0] for own in named.values()]
    component = encoder.scaler.inverse(units.places)[:, firsts]
    spans = [_span(encoder.plan[i], values) for i, values in zip(firsts, component.T, strict=True)]
    component[:, np.equal(encoder.roles, "rate")[firsts]] = np.nan
    return xr.Dataset(
        {
            "component": (dims, component),
            "scaled": (dims, units.places[:, firsts]),
            "relevance": (dims, relevance),
            "overall": ("feature", overall),
            "span": ("feature", np.array(spans, object)),
        },
        {
            "feature": np.array(list(named), object),
            "grid_x": ("unit", lattice.positions[:, 0]),
            "grid_y": ("unit", lattice.positions[:, 1]),
        },
        {"top": top},
    ).isel(feature=np.argsort(-overall, kind="stable"))


def _span(feature: Feature, values: Floats) -> str:
    """Write the range of a feature's values; of a rate, as the categories nearest to its ends."""
    ends = values.min(), values.max()
    if feature.rate is None:
        return " to ".join(in_units(end, feature.role) for end in ends)
    names, rates = zip(*feature.rate.by_category.items(), strict=True)
    nearest = [names[np.abs(np.subtract(rates, end)).argmin()] for end in ends]
    return " to ".join(shorten(name or "blank", 10) for name in nearest)
