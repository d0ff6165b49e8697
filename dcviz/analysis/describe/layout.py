"""Where rows go in the partition view, and where the borders of the cells lie there."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import shapely
from sklearn.preprocessing import normalize

from dcviz.analysis.describe.profiles import in_units
from dcviz.analysis.result import Result
from dcviz.core.stats import projections
from dcviz.core.stats.polygons import cell_polygons
from dcviz.core.types import Floats, Ints, Mask
from dcviz.models.out_of_core.sums import group_means
from dcviz.models.rows import EncodedRows

Rows = Ints | slice
PROJECTIONS = ("auto", "pca", "clusters", "lda")
_PULLED_APART = "clusters pulled apart; gaps between them mean nothing"


@dataclass(frozen=True)
class Axis:
    """A titled axis. If it is not linear in the user's units, `ticks` marks it."""

    title: str
    ticks: dict[float, str] | None = None


@dataclass(frozen=True)
class Layout:
    """Positions on a plane for any rows of a table, with the cells' polygons if they are exact."""

    place: Callable[[Rows], Floats]
    axes: tuple[Axis, Axis]
    cells: list[Floats] = field(default_factory=list)
    linear: "Layout | None" = None  # the projection that this one was pulled apart from
    shown: Rows = field(default_factory=lambda: slice(None))  # the rows that were drawn

    def inside(self, corners: Floats) -> Mask:
        """Tell for every row, drawn or not, whether it lies within a polygon."""
        return inside(self.place(slice(None)), corners)


def of_result(
    result: Result,
    kind: str = "auto",
    columns: list[int] | None = None,
    earlier: Layout | None = None,
) -> Layout:
    """Lay rows out by one of the `PROJECTIONS`, or else on `columns`, and alike to `earlier`."""
    encoded = result.rows
    if result.is_documents:
        encoded, columns = _sketch(encoded, result.labels, result.n_clusters), None
    if kind == "pca":
        return project(encoded, None, "principal component")
    if kind == "lda":
        return project(encoded, encoded.classes, "discriminant of the target")
    if kind == "clusters":
        return project(encoded, result.labels, "separating axis", earlier)
    if plane := list(dict.fromkeys(columns or plane_features(encoded))):
        return on_features(encoded, plane, None if result.is_map else result.partition.planes())
    return separate(encoded, result.labels, result.n_clusters, earlier)


def _sketch(documents: EncodedRows, labels: Ints, count: int) -> EncodedRows:
    """Return documents as dense rows: their likeness to the mean of each group's documents."""
    rows = documents.points
    if documents.encoder.scaler.geometry == "simplex":
        rarity = np.log(len(labels) / (1 + np.bincount(rows.indices, minlength=rows.shape[1])))
        rows = rows.sqrt() * rarity
    means = normalize(np.nan_to_num(documents.means(rows, labels, count)))
    sketched = replace(documents, points=normalize(rows @ means.T))
    vars(sketched)["shown"] = documents.shown
    return sketched


def inside(places: Floats, corners: Floats) -> Mask:
    """Tell which places lie within the polygon of these corners."""
    if len(corners) < 3:
        return np.zeros(len(places), bool)
    return np.asarray(shapely.intersects_xy(shapely.Polygon(corners), *places.T))


def canonical(encoded: EncodedRows, paired: EncodedRows) -> list[Layout]:
    """Lay both sides out on their first two canonical correlation axes."""
    sides = encoded, paired
    centred = [side.points[encoded.shown] - side.moments[0] for side in sides]
    *directions, correlations = projections.canonical_axes(*centred)
    titles = [
        Axis(f"canonical axis {i + 1} (r = {r:.2f})", {}) for i, r in enumerate(correlations[:2])
    ]

    def lay_out(side: EncodedRows, axes: Floats) -> Layout:
        positions = (side.points - side.moments[0]) @ axes[:2].T
        if len(titles) == 2:
            return Layout(lambda rows: positions[rows], (titles[0], titles[1]))
        positions = np.c_[positions, np.random.default_rng(0).random(len(positions))]
        return Layout(lambda rows: positions[rows], (titles[0], Axis("spread out at random", {})))

    return [lay_out(side, axes) for side, axes in zip(sides, directions, strict=True)]


def plane_features(encoded: EncodedRows) -> list[int]:
    """Return the one or two numeric features, if there are no others but flags for their gaps."""
    roles = encoded.encoder.roles
    numeric = [index for index, role in enumerate(roles) if role in ("number", "date")]
    return numeric if len(numeric) <= 2 and set(roles) <= {"number", "date", "missing"} else []


def project(
    encoded: EncodedRows, labels: Ints | None, title: str, earlier: Layout | None = None
) -> Layout:
    """Lay rows out so as to separate `labels`, or without any on the principal components.

    The picture is turned to match `earlier`, so that it never flips between two fits.
    """
    mean = encoded.moments[0]
    centred = encoded.points[encoded.shown] - mean
    centred /= max(np.abs(centred).max(), 1e-300)
    if labels is None:
        axes = projections.principal_axes(centred).T
    else:
        axes = projections.separating_axes(centred, labels[encoded.shown]).T
    positions = (encoded.points[encoded.shown] - mean) @ axes
    axes = axes / (np.sqrt(np.mean(positions**2)) or 1)
    if earlier is not None:
        axes = axes @ projections.turned_like(positions, earlier.place(earlier.shown))
    titles = Axis(f"{title} 1", {}), Axis(f"{title} 2", {})
    return Layout(lambda rows: (encoded.points[rows] - mean) @ axes, titles, shown=encoded.shown)


def separate(
    encoded: EncodedRows, labels: Ints, count: int, earlier: Layout | None = None
) -> Layout:
    """Project so as to separate the clusters, and pull them apart as far as they still overlap.

    No plane shows many clusters of many dimensions apart. Pulled apart, each keeps its shape and
    stays near its place in `earlier`, but the gaps between clusters mean nothing.
    """
    linear = project(encoded, labels, "separating axis", earlier and (earlier.linear or earlier))
    positions, own = linear.place(encoded.shown), labels[encoded.shown]
    ones = np.ones(len(own))
    centres = np.nan_to_num(group_means(positions, own, count, ones))
    amount = np.clip((projections.confusion(positions, own, centres) - 0.15) / 0.15, 0, 1)
    if amount == 0:
        return linear
    radii = 2.2 * np.sqrt((np.bincount(own, minlength=count) + 0.1 * len(own) / count) / len(own))
    squares = np.sum((positions - centres[own]) ** 2, axis=1, keepdims=True)
    spreads = np.sqrt(np.nan_to_num(group_means(squares, own, count, ones))) + 1e-9
    before = positions if earlier is None else earlier.place(earlier.shown)
    anchors = projections.packed(np.nan_to_num(group_means(before, own, count, ones)), radii)

    def place(rows: Rows) -> Floats:
        flat, cluster = linear.place(rows), labels[rows]
        offsets = (flat - centres[cluster]) / spreads[cluster]
        offsets /= np.sqrt(2.6 + 0.7 * np.sum(offsets**2, axis=1, keepdims=True))
        return flat + amount * (anchors[cluster] + radii[cluster, None] * offsets - flat)

    return Layout(
        place, (Axis(_PULLED_APART, {}), Axis("", {})), linear=linear, shown=encoded.shown
    )


def on_features(encoded: EncodedRows, features: list[int], planes: Floats | None) -> Layout:
    """Lay rows out on two features, or on one with jitter, in the user's units where it can be."""
    (x_axis, x_of), (y_axis, y_of) = (feature_axis(encoded, features[side]) for side in (0, -1))
    first, second = features[0], features[-1]
    heights = encoded.points[:, second]
    if len(features) == 1:
        y_axis, y_of = Axis("spread out at random", {}), lambda values: values
        heights = np.random.default_rng(0).random(len(heights))

    def scaled(rows: Rows) -> Floats:
        return np.column_stack([encoded.points[rows, first], heights[rows]])

    def shown_as(positions: Floats) -> Floats:
        return np.column_stack([x_of(positions[:, 0]), y_of(positions[:, 1])])

    cells = []
    if planes is not None and sorted(features) == plane_features(encoded):
        planes = planes[:, [first, second, -1]]
        planes[:, 1] *= len(features) - 1
        every = scaled(slice(None))
        margin = np.ptp(every, axis=0) + 1
        polygons = cell_polygons(planes, every.min(axis=0) - margin, every.max(axis=0) + margin)
        cells = [shown_as(corners) for corners in polygons]
    return Layout(lambda rows: shown_as(scaled(rows)), (x_axis, y_axis), cells, shown=encoded.shown)


def feature_axis(encoded: EncodedRows, index: int) -> tuple[Axis, Callable[[Floats], Floats]]:
    """Return a feature's axis, and the map onto it from the scaled space, which is linear."""
    encoder = encoded.encoder
    scaler, role, title = (
        encoder.scaler.columns([index]),
        encoder.roles[index],
        encoder.features[index],
    )
    if role != "date" and np.isnan(scaler.tail[0]):
        return Axis(title), lambda values: values * scaler.spread[0] + scaler.offset[0]
    values = encoded.points[encoded.shown, index]
    marks = scaler.inverse(np.linspace(values.min(), values.max(), 7)[1:-1, None])[:, 0]
    if role != "date":
        gaps = np.maximum(np.abs(np.gradient(marks)), 1e-300)
        steps = 10 ** np.floor(np.log10(gaps / 2))
        marks = np.round(marks / steps) * steps
        title += " (tails drawn in)"
    places = scaler.transform(marks[:, None])[:, 0].tolist()
    ticks = {place: in_units(mark, role) for place, mark in zip(places, marks, strict=True)}
    return Axis(title, ticks), lambda values: values
