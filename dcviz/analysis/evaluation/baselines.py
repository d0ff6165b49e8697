"""The methods that `compare` runs.

Those that are not estimators take training rows, and return the cluster of each of some points.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import entr

from dcviz.core.kernel.memberships import nearest
from dcviz.core.kernel.sample import Sample
from dcviz.core.outcomes.quantity import Quantity, ratio
from dcviz.core.stats.kmeans import best_kmeans
from dcviz.core.types import Floats, Ints
from dcviz.models.clusterer import Clusterer
from dcviz.models.discriminative import DiscriminativeClustering
from dcviz.models.mda2 import MDA2
from dcviz.models.rules import DiscriminativeRules

Baseline = Callable[[Sample, Floats, int, np.random.Generator], Ints]
# The weight of compactness in DC-VQ and DC-MoG: enough to regularize, and little enough to stay DC.
_VQ_WEIGHT = 0.1
# With no floor on this share of the rows, least squares spends leaves on single ones.
_SMALLEST_LEAF = 0.01


def concatenation(train: Sample, x: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Run K-means on the features joined with a one-of-C class of equal variance (thesis 3.3.2)."""
    shares = train.class_weights / train.class_weights.sum()
    length = np.sqrt(train.mean_square / max(1 - shares @ shares, 1e-9))
    joined = train.moved(
        np.c_[train.points, length * np.eye(train.n_classes, dtype=np.float32)[train.classes]]
    )
    return nearest(best_kmeans(joined, count, rng)[:, : x.shape[1]], x)


def bottleneck(train: Sample, x: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Cut the space into small cells by K-means, and join them by the information bottleneck."""
    n_atoms = max(min(10 * count, len(train) // 20, 500), count)
    atoms = best_kmeans(train, n_atoms, rng, n_starts=1)
    table = train.tabulate(nearest(atoms, train.points), n_atoms)
    return agglomerate(table, count)[nearest(atoms, x)]


def agglomerate(table: Floats, count: int) -> Ints:
    """Merge rows of a table into `count` groups, always the two whose merging loses least."""

    def nats(counts: Floats) -> Floats:
        return np.asarray(entr(counts).sum(axis=-1) - entr(counts.sum(axis=-1)))

    table, group = table.copy(), np.arange(len(table))

    def losses(row: int) -> Floats:
        lost = nats(table[row] + table) - nats(table[row]) - nats(table)
        return np.where((group == np.arange(len(group))) & (group != row), lost, np.inf)

    loss = np.array([losses(row) for row in range(len(table))])
    for _ in range(len(table) - count):
        kept, gone = divmod(int(loss.argmin()), len(table))
        table[kept] += table[gone]
        group[group == gone] = kept
        loss[gone] = loss[:, gone] = np.inf
        loss[kept] = loss[:, kept] = losses(kept)
    return np.unique(group, return_inverse=True)[1]


def lda_kmeans(train: Sample, x: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Run K-means on scikit-learn's linear discriminant axes."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    rows = np.arange(len(train))
    if np.ptp(train.weights) > 0:  # it takes no weights
        rows = rng.choice(rows, 2 * len(rows), p=train.weights / train.weights.sum())
    # A trace of noise keeps the within-class covariance from vanishing.
    points = train.points[rows] + 1e-6 * rng.normal(size=(len(rows), x.shape[1]))
    lda = LinearDiscriminantAnalysis().set_output(transform="default")
    lda.fit(points, train.classes[rows])
    return nearest(
        best_kmeans(train.moved(lda.transform(train.points)), count, rng), lda.transform(x)
    )


def tree(train: Sample, x: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Take the leaves of scikit-learn's entropy tree."""
    from sklearn.tree import DecisionTreeClassifier

    model = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=count, random_state=0)
    model.fit(train.points, train.classes, train.weights)
    return _leaves(model, x)


def regression_tree(train: Sample, x: Floats, count: int, outcome: Quantity) -> Ints:
    """Do `tree` for a quantity, by least squares on its totals over their exposures."""
    from sklearn.tree import DecisionTreeRegressor

    assert train.statistics is not None
    totals, exposures = outcome.regressands(train.statistics)
    model = DecisionTreeRegressor(
        max_leaf_nodes=count, min_weight_fraction_leaf=_SMALLEST_LEAF, random_state=0
    )
    model.fit(train.points, ratio(totals, exposures[:, None]), train.weights * exposures)
    return _leaves(model, x)


def _leaves(model: Any, x: Floats) -> Ints:
    return np.asarray((np.cumsum(model.tree_.children_left < 0) - 1)[model.apply(x)])


def _with_own(estimator: type[Clusterer], settings: dict[str, Any]) -> Clusterer:
    """Make an estimator with those of the settings that it has."""
    known = estimator().get_params()
    return estimator(**{name: value for name, value in settings.items() if name in known})


def standard(geometry: str, **settings: Any) -> dict[str, Clusterer | Baseline]:
    """Return the paper's seven methods and five more, or for documents those that apply."""
    DC = DiscriminativeClustering
    if geometry != "euclidean":
        return {
            "DC (sphere)": DC(geometry="sphere", **settings),
            "DC (simplex)": DC(geometry="simplex", **settings),
            "spherical K-means": DC(geometry="sphere", vq_weight=1, **settings),
            "MDA2": MDA2(geometry="sphere", **settings),
        }
    return {
        "DC": DC(equalize=0, **settings),
        "entDC": DC(**settings),
        "DC-VQ": DC(equalize=0, vq_weight=_VQ_WEIGHT, **settings),
        "DC-MoG": DC(equalize=0, vq_weight=_VQ_WEIGHT, marginal="mog", **settings),
        "K-means": DC(vq_weight=1, **settings),
        "MoG": DC(vq_weight=1, marginal="mog", **settings),
        "MDA2": _with_own(MDA2, settings),
        "rules": _with_own(DiscriminativeRules, settings),
        "concatenation": concatenation,
        "K-means + IB": bottleneck,
        "LDA + K-means": lda_kmeans,
        "entropy tree": tree,
    }
