"""Starting from an entropy tree, for tables whose classes follow thresholds on a few columns."""

from dataclasses import replace

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from dcviz.core.dc.moves import Moves
from dcviz.core.dc.parametrization import closest_voronoi
from dcviz.core.kernel.memberships import row_sums
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.scores import contingency, gains
from dcviz.core.stats.whitening import Scatter, Whitener
from dcviz.core.types import Floats, Ints

_MOST_COLUMNS = 80
_MOST_ROWS = 5000


class Rules:
    """An entropy tree with up to `n_leaves` leaves, on the columns that `scatter` ranks first."""

    def __init__(
        self, sample: Sample, scatter: Scatter, n_leaves: int, rng: np.random.Generator
    ) -> None:
        self._sample, self._n_leaves = sample, n_leaves
        count = np.clip(np.count_nonzero(scatter.p_values < 0.01), 16, _MOST_COLUMNS)
        self._columns = np.argsort(scatter.p_values, kind="stable")[:count]
        # A tree's time grows with the classes as it does with the rows.
        size = max(_MOST_ROWS * 25 // max(sample.n_classes, 25), 30 * n_leaves)
        few = sample.take(sample.classes < sample.n_classes).thinned(size, rng)
        self._tree = DecisionTreeClassifier(
            criterion="entropy", max_leaf_nodes=n_leaves, random_state=0
        ).fit(few.points[:, self._columns], few.classes, few.weights)

    def _leaves(self, sample: Sample) -> Ints:
        numbers = np.cumsum(self._tree.tree_.children_left < 0) - 1
        return np.asarray(numbers[self._tree.apply(sample.points[:, self._columns])])

    def held_out_gains(self, test: Sample) -> Floats:
        """Return the tree's own information gain on each test row, in bits."""
        train = self._sample
        shape = self._n_leaves, train.n_classes + 1
        table = contingency(self._leaves(train), train.classes, shape, train.weights)[:, :-1]
        return gains(table, self._leaves(test), test.classes)

    def centroids(self) -> Floats:
        """Return the mean of each leaf, as one rival's prototypes."""
        train = self._sample
        members = self._leaves(train) == np.arange(self._tree.get_n_leaves())[:, None]
        sums = row_sums(members[None].astype(np.float32), train.weighted_x)
        return sums[..., :-1] / sums[..., -1:]

    def imitate(self, moves: Moves) -> tuple[Moves, Floats]:
        """Return the moves confined to the tree's columns, and prototypes that mimic its leaves."""
        from sklearn.linear_model import LogisticRegression

        train, leaves = self._sample, self._leaves(self._sample)
        used = self._columns[self._tree.feature_importances_ > 0]
        if len(used) == 0:
            return moves, np.zeros((1, 1, train.points.shape[1]))
        linear = LogisticRegression(solver="newton-cg", tol=1e-3)
        weights = np.full(len(leaves), 10.0)  # C=10, in a way that no scikit-learn deprecates
        linear.fit(train.points[:, used].astype(np.float64), leaves, sample_weight=weights)
        planes = np.zeros((1, len(linear.classes_), train.x.shape[1]))
        planes[0][-len(linear.coef_) :, [*used, -1]] = np.c_[linear.coef_, linear.intercept_]
        scale = np.zeros(train.points.shape[1])
        scale[used] = 1 / train.points[:, used].std(axis=0)
        plain = Whitener.plain(scale)
        return replace(moves, whitener=plain), closest_voronoi(planes, train.cell_sums(planes))
