"""Prototypes without a gradient: K-means in spaces that know the classes, and a tree's leaves."""

import numpy as np

from dcviz.core.dc import schedule
from dcviz.core.dc.optimizer import Optimizer
from dcviz.core.dc.parametrization import closest_voronoi
from dcviz.core.kernel.memberships import (
    hard_memberships,
    row_sums,
    voronoi_planes,
    with_offsets,
)
from dcviz.core.kernel.sample import Sample
from dcviz.core.outcomes.quantity import Quantity, ratio
from dcviz.core.stats.kmeans import kmeans, lloyd
from dcviz.core.stats.marginals import cell_means
from dcviz.core.stats.whitening import Scatter, Whitener
from dcviz.core.types import Floats, Ints

# Axes weaker than this share of the first are rounding.
_NULL_AXIS = 1e-3
# K-means along axes is a result and not a start, so it takes more rows.
_KMEANS_ROWS, _KMEANS_ROWS_PER_CLUSTER = 5000, 60
# A tree's time grows with its columns, rows and classes. It gets the columns that are significant
# at this level, within these counts, and these rows, or fewer beyond so many classes.
_TREE_LEVEL, _TREE_COLUMNS = 0.01, (16, 80)
_TREE_ROWS, _TREE_CLASSES = 5000, 25
# Least squares would spend leaves on single large values, unless each has this share of the rows.
_SMALLEST_LEAF = 0.002


def _prototypes(sample: Sample, whitener: Whitener, normals: Floats, offsets: Floats) -> Floats:
    """Return the prototypes whose cells best match planes of the whitened space."""
    planes = with_offsets(whitener.to_normals(normals), offsets)
    return closest_voronoi(planes, sample.cell_sums(planes))


def kmeans_starts(
    optimizer: Optimizer, scatter: Scatter, n_clusters: int, n_each: int, plain: bool = False
) -> Floats:
    """Make `n_each` starts by K-means on the discriminant axes, and as many on whitened rows.

    For the second kind each row is joined with its class mean. With `plain`, one more start is
    K-means of the rows as they are.
    """
    few, whitener = optimizer.few_rows(n_clusters), optimizer.whitener
    whitened, axes = whitener.whiten(few.points), discriminant_axes(whitener, scatter)

    projected, rng = few.moved(whitened @ axes.T), optimizer.rng
    planes = voronoi_planes(kmeans(projected, n_clusters, rng, n_starts=n_each, n_steps=4))
    on_axes = _prototypes(few, whitener, planes[..., :-1] @ axes, planes[..., -1])

    present, firsts, codes = np.unique(few.classes, return_index=True, return_inverse=True)
    sums = np.add.reduceat(projected.weighted_x, firsts)
    class_means = sums[:, :-1] / sums[:, -1:] * (present < few.n_classes)[:, None]
    joined = few.moved(np.hstack([whitened, schedule.CLASS_PULL * class_means[codes]]))
    centres = kmeans(joined, n_clusters, rng, n_starts=n_each, n_steps=2)
    planes = voronoi_planes(centres[..., : whitened.shape[1]])
    starts = [on_axes, _prototypes(few, whitener, planes[..., :-1], planes[..., -1])]
    if plain:
        starts.append(kmeans(few, n_clusters, rng, n_steps=4))
    return np.concatenate(starts)


def discriminant_axes(whitener: Whitener, scatter: Scatter) -> Floats:
    """Return the whitened axes of shrunk LDA."""
    _, strengths, axes = np.linalg.svd(whitener.whiten(scatter.between), full_matrices=False)
    return np.asarray(axes[strengths >= _NULL_AXIS * strengths[0]])


def kmeans_along(
    optimizer: Optimizer, axes: Floats, n_clusters: int, start: Floats | None = None
) -> Floats:
    """Lay cells out by K-means along whitened `axes`, from new seeds or the cells of `start`."""
    whitener, rng = optimizer.whitener, optimizer.rng
    few = optimizer.sample.subsample(max(_KMEANS_ROWS, _KMEANS_ROWS_PER_CLUSTER * n_clusters), rng)
    whitened, n_columns = few.moved(whitener.whiten(few.points)), np.count_nonzero(whitener.scale)

    def centres_in(space: Sample) -> Floats:
        if start is None:
            return kmeans(space, n_clusters, rng, n_starts=3, n_steps=10)
        sums = row_sums(hard_memberships(voronoi_planes(start), few.x), space.weighted_x)
        return lloyd(space, cell_means(sums, space.points[:1]), n_steps=10)

    projected = few.moved(whitened.points @ axes.T)
    centres = centres_in(projected)
    members = hard_memberships(voronoi_planes(centres), projected.x)
    means = cell_means(row_sums(members, whitened.weighted_x), centres @ axes)
    off_axis = schedule.OFF_AXIS / max(1, n_columns / 10)
    squares = np.sum(centres**2, axis=2) + off_axis * np.sum(means**2, axis=2)
    prototypes = _prototypes(few, whitener, centres @ axes + off_axis * means, -squares / 2)
    if n_clusters <= n_columns + 1 or not schedule.PROJECT_CROWDED:
        return prototypes
    basis = np.linalg.qr(whitener.to_normals(axes).T)[0]
    return np.concatenate([prototypes, centres_in(few.moved(few.points @ basis)) @ basis.T])


class Tree:
    """An entropy tree with up to `n_leaves` leaves, on the columns that `scatter` ranks first.

    For a `quantity` it is a regression tree.
    """

    def __init__(
        self,
        sample: Sample,
        scatter: Scatter,
        n_leaves: int,
        rng: np.random.Generator,
        quantity: Quantity | None = None,
    ) -> None:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor  # slow to import

        self._sample = sample
        count = np.clip(np.count_nonzero(scatter.p_values < _TREE_LEVEL), *_TREE_COLUMNS)
        self._ranked = np.argsort(scatter.p_values, kind="stable")
        self._columns = self._ranked[:count]
        size = _TREE_ROWS * _TREE_CLASSES // max(sample.n_classes, _TREE_CLASSES)
        few = sample.labelled().subsample(max(size, 30 * n_leaves), rng)
        points, settings = (
            few.points[:, self._columns],
            {"max_leaf_nodes": n_leaves, "random_state": 0},
        )
        if quantity is None:
            self._tree = DecisionTreeClassifier(criterion="entropy", **settings)
            self._tree.fit(points, few.classes, few.weights)
        else:
            totals, exposures = quantity.regressands(few.statistics)  # type: ignore[arg-type]
            self._tree = DecisionTreeRegressor(min_weight_fraction_leaf=_SMALLEST_LEAF, **settings)
            self._tree.fit(points, ratio(totals, exposures[:, None]), few.weights * exposures)

    @property
    def eligible_columns(self) -> Ints:
        """As many of the best columns as any tree may get."""
        return np.sort(self._ranked[: _TREE_COLUMNS[1]])

    def leaves(self, sample: Sample) -> Ints:
        """Return each row's leaf, numbered from 0."""
        numbers = np.cumsum(self._tree.tree_.children_left < 0) - 1
        return np.asarray(numbers[self._tree.apply(sample.points[:, self._columns])])

    def centroids(self) -> Floats:
        """Return the mean of each leaf, as one start's prototypes."""
        train = self._sample
        members = self.leaves(train) == np.arange(self._tree.get_n_leaves())[:, None]
        sums = row_sums(members[None].astype(np.float32), train.weighted_x)
        return sums[..., :-1] / sums[..., -1:]
