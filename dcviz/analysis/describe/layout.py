"""Where rows go in the partition view, and where the borders of the cells lie there."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import shapely
from scipy import sparse

from dcviz.analysis.describe.measures import ClassRate
from dcviz.analysis.describe.profiles import in_units, shorten
from dcviz.analysis.result import Result
from dcviz.core.stats import projections
from dcviz.core.stats.polygons import cell_polygons
from dcviz.core.types import Floats, Ints, Mask
from dcviz.models.rows import EncodedRows

Rows = Ints | slice
PROJECTIONS = ("auto", "pca", "clusters", "lda")
# A score is fitted to this many rows at most, and takes too long with more features than this.
_SCORED_ROWS, _SCORED_FEATURES = 12_000, 300
# A number with so few values counts as little as a flag, or it would draw the rows in stripes.
_FEW_VALUES = 15
# An axis is named by columns that add at least this share of what the leading one does.
_NAMED_COLUMNS, _NAMED_SHARE = 3, 0.25
# A longer name would have to be cut to fit beside a figure.
_TITLED_LENGTH = 26


@dataclass(frozen=True)
class Axis:
    """A titled axis. If it is not linear in the user's units, `ticks` marks it.

    `columns` are those that count most in it, if it mixes many.
    """

    title: str
    ticks: dict[float, str] | None = None
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Layout:
    """Positions on a plane for any rows of a table, with the cells' polygons if they are exact.

    `fixed` has the (features, 2) directions of a projection that does not depend on the clusters.
    """

    place: Callable[[Rows], Floats]
    axes: tuple[Axis, Axis]
    cells: list[Floats] = field(default_factory=list)
    fixed: Floats | None = None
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
    elif earlier is not None and earlier.fixed is not None:
        directions = earlier.fixed
        return replace(
            earlier, place=lambda rows: encoded.points[rows] @ directions, shown=encoded.shown
        )
    if kind in ("auto", "columns"):
        plane = (
            [] if result.is_documents else list(dict.fromkeys(columns or plane_features(encoded)))
        )
        if plane:
            return on_features(encoded, plane, None if result.is_map else result.partition.planes())
        kind = _best_projection(result)
    if kind == "score":
        return along_score(result)
    if kind == "pca":
        return project(encoded, None, ("what varies most", "what else varies most"))
    name = "the clusters" if kind == "clusters" else _subject(result)
    titles = f"what separates {name}", f"what else separates {name}"
    if kind == "lda":
        return project(encoded, encoded.classes, titles)
    return replace(project(encoded, result.labels, titles, earlier), fixed=None)


def _subject(result: Result) -> str:
    """Name the target in an axis's title. Survival runs from early events to late ones."""
    response = result.rows.response
    name = (
        response.columns[0] if response and response.outcome == "survival" else result.target.name
    )
    return name if len(name) <= _TITLED_LENGTH else "the target"


def _best_projection(result: Result) -> str:
    """Choose axes by the target where that can be done: rows then stay put as clusters change."""
    encoded = result.rows
    n_present = np.count_nonzero(np.bincount(encoded.classes + 1)[1:])
    if n_present < 2 or result.is_documents:
        return "clusters"
    if n_present > 2 and not result.target.ordered:
        return "lda"
    return "score" if 1 < encoded.points.shape[1] <= _SCORED_FEATURES else "clusters"


def along_score(result: Result) -> Layout:
    """Lay rows out on a score for the target, against the main direction that it leaves.

    Neither depends on the clusters, so the rows stay in place while those change.
    """
    encoded, name = result.rows, _subject(result)
    rows = np.flatnonzero((encoded.classes >= 0) & (encoded.weights > 0))
    rows = np.random.default_rng(0).permutation(rows)[:_SCORED_ROWS]
    if not result.target.ordered or (result.target.response is None and encoded.n_classes == 2):
        shown = ClassRate(result).position
        outcomes = (encoded.classes[rows] == shown).astype(float)
        title = f"score for {name} = {shorten(result.class_names[shown], 16)}"
    else:
        outcomes, title = encoded.classes[rows] / (encoded.n_classes - 1), f"score for {name}"
    weights = encoded.weights[rows] / encoded.weights[rows].mean()
    centred, roles = _centred(encoded, rows), np.array(encoded.encoder.roles)
    n_values = 1 + np.count_nonzero(np.diff(np.sort(centred[:1000], axis=0), axis=0), axis=0)
    emphasis = np.where((roles == "number") & (n_values <= _FEW_VALUES), 0.5, roles != "piece")
    axes = projections.score_axes(centred, outcomes, weights, emphasis)
    return _projected(encoded, axes.T, (title, "what else varies most"))


def _sketch(documents: EncodedRows, labels: Ints, count: int) -> EncodedRows:
    """Return documents as dense rows: their likeness to the mean of each group's documents."""
    from sklearn.preprocessing import normalize  # slow to import, for the command line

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
    encoded: EncodedRows,
    labels: Ints | None,
    titles: tuple[str, str],
    earlier: Layout | None = None,
) -> Layout:
    """Lay rows out so as to separate `labels`, or without any on the principal components.

    The picture is turned to match `earlier`, so that it never flips between two fits.
    """
    centred = _centred(encoded, encoded.shown)
    if labels is None:
        axes = projections.principal_axes(centred).T
    else:
        axes = projections.separating_axes(centred, labels[encoded.shown]).T
    if earlier is not None:
        axes = axes @ projections.turned_like(centred @ axes, earlier.place(earlier.shown))
    return _projected(encoded, axes, titles)


def _centred(encoded: EncodedRows, rows: Ints) -> Floats:
    centred = encoded.points[rows] - encoded.points[rows].mean(axis=0)
    return np.asarray(centred / max(np.abs(centred).max(), 1e-300))


def _projected(encoded: EncodedRows, directions: Floats, titles: tuple[str, str]) -> Layout:
    """Lay rows out along (features, 2) directions, each named by its leading columns."""
    drawn = encoded.points[encoded.shown]
    directions = directions / (np.sqrt(np.mean(np.var(drawn @ directions, axis=0))) or 1)
    first, second = (
        Axis(title, {}, _leading_columns(encoded, drawn, direction))
        for title, direction in zip(titles, directions.T, strict=True)
    )
    return Layout(
        lambda rows: encoded.points[rows] @ directions,
        (first, second),
        fixed=directions,
        shown=encoded.shown,
    )


def _leading_columns(encoded: EncodedRows, drawn: Floats, direction: Floats) -> tuple[str, ...]:
    """Name the columns that account for most of the rows' variance along a direction."""
    if sparse.issparse(encoded.raw):
        return ()
    positions = drawn @ direction
    by_feature = (positions - positions.mean()) @ drawn * direction
    columns, column_of = np.unique(encoded.encoder.sources, return_inverse=True)
    shares = np.bincount(column_of, by_feature)
    leading = np.argsort(-shares)[:_NAMED_COLUMNS]
    return tuple(columns[leading[shares[leading] > _NAMED_SHARE * shares.max()]].tolist())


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
