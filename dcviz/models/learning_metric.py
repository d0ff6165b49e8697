"""The learning metric on its own, for use with other methods."""

from collections.abc import Generator
from typing import Any, Literal

import numpy as np
import xarray as xr

from dcviz.core.metric import relevance
from dcviz.core.metric.density_selection import Estimate
from dcviz.core.metric.distances import Distance, by_blocks
from dcviz.core.types import Floats, Ints
from dcviz.data.scaling import Scale
from dcviz.data.schema.missing import Missing
from dcviz.data.target import Bins, OutcomeName
from dcviz.models.metric_state import MetricLearner, column_numbers
from dcviz.models.preparation import join
from dcviz.models.rows import EncodedRows
from dcviz.models.steps import Step, lazily, relay

_MOST_CELLS = 500_000_000


class LearningMetric(MetricLearner):
    """Distances that are long where the target's distribution p(c | x) changes.

    Parameters
    ----------
    density : str or classifier, default="auto"
        The estimate of p(c | x): "parzen", "mda2", "gated", "logistic", a scikit-learn
        classifier with ``predict_proba``, or "auto", which chooses on rows set aside.
    fisher_mix : float, default=0.9
        d² = (1 - mix) d²_E / s_E + mix d²_F / s_F, each s being a mean over training pairs.
    distance : {"auto", "local", "path", "hellinger"}, default="auto"
        "local" is (x - m)ᵀ J(x) (x - m). "path" adds up Fisher lengths along the segment.
        "hellinger", which "auto" means, does so in one step.
    scale, missing, outcome, bins, progress, random_state
        As in `DiscriminativeClustering`.

    Attributes
    ----------
    result_ : xarray.Dataset
        The density's parameters and each column's ``treatment``. ``attrs["density"]`` is the
        form chosen, and ``attrs["density_gain"]`` its bits per held-out row.

    References
    ----------
    J. Sinkkonen, *Learning Metrics and Discriminative Clustering*, thesis, 2003, eq. 2.

    Examples
    --------
    >>> import dcviz
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> dcviz.LearningMetric().fit(X, y).pairwise(X).shape
    (150, 150)
    """

    def __init__(
        self,
        density: Any = "auto",
        *,
        fisher_mix: float = 0.9,
        distance: Distance | Literal["auto"] = "auto",
        scale: Scale = "auto",
        missing: Missing = "auto",
        outcome: OutcomeName = "auto",
        bins: Bins = "auto",
        progress: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.density = density
        self.fisher_mix = fisher_mix
        self.distance = distance
        self.scale = scale
        self.missing = missing
        self.outcome = outcome
        self.bins = bins
        self.progress = progress
        self.random_state = random_state

    def _check_parameters(self) -> None:
        self._check_metric_parameters()

    def _steps(self, rows: EncodedRows, like: Ints | None) -> Generator[Step, None, None]:
        sample = rows.sample
        spreads = relevance.spreads(
            sample.points, sample.weights, column_numbers(rows.encoder.sources)
        )
        state = rows.state.assign(metric_spreads=(("feature", "feature_of_column"), spreads))

        def result(estimate: Estimate | None, attrs: dict[str, Any]) -> xr.Dataset:
            space = self._mixed_space(rows, estimate, self.fisher_mix)
            return join(space.to_dataset(), state).assign_attrs(attrs)

        meanwhile = lazily(result, None, {})
        estimate = yield from relay(
            self._estimate_density(rows), "estimating the density", meanwhile
        )
        yield Step("done", 1, lazily(result, estimate, self._adopt(estimate)))

    def predict_proba(self, X: Any) -> Any:
        """Return p(c | x).

        Parameters
        ----------
        X : DataFrame, array, DataArray or Dataset of shape (rows, columns)

        Returns
        -------
        ndarray or DataArray of shape (rows, classes)
            The classes are in the order of ``result_["category"]``.

        Examples
        --------
        >>> import dcviz
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> dcviz.LearningMetric("logistic").fit(X, y).predict_proba(X[:1]).argmax(axis=1)
        array([0])
        """
        (table, points), space = self._encode(X), self._space
        density = space.metric.known_density
        probabilities = by_blocks(density.probabilities, space.inward(points), density.width)
        return table.answer(probabilities, "probability", category=self.result_["category"].values)

    def fisher_matrix(self, X: Any) -> Any:
        """Return the Fisher matrix J(x), in the scaled space and with no Euclidean part.

        Parameters
        ----------
        X : DataFrame, array, DataArray or Dataset of shape (rows, columns)

        Returns
        -------
        ndarray or DataArray of shape (rows, features, features)

        Examples
        --------
        >>> import dcviz
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> dcviz.LearningMetric("logistic").fit(X, y).fisher_matrix(X[:5]).shape
        (5, 4, 4)
        """
        (table, points), space = self._encode(X), self._space
        _require_room(points.size * points.shape[1], "Fisher matrices")
        features = self.result_["feature"].values
        matrices = space.metric.matrices(space.inward(points)) / space.unit**2
        return table.answer(matrices, "fisher_matrix", feature=features, other_feature=features)

    def relevance(self, X: Any) -> Any:
        """Return each feature's share in the change of p(c | x), per standard deviation.

        That is its share of the trace of J(x), once every column is standardized. The flags of a
        column are standardized together, so their shares add up to that of the column, which
        ``result_["feature_column"]`` names.

        Parameters
        ----------
        X : DataFrame, array, DataArray or Dataset of shape (rows, columns)

        Returns
        -------
        ndarray or DataArray of shape (rows, features)
            The shares are equal where J is zero.

        Examples
        --------
        >>> import dcviz
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> dcviz.LearningMetric("logistic").fit(X, y).relevance(X[:2]).sum(axis=1)
        array([1., 1.])
        """
        (table, points), space = self._encode(X), self._space
        state, columns = self.result_, column_numbers(self.result_["feature_column"].values)
        if "metric_spreads" in state:
            spreads = state["metric_spreads"].values
        else:  # earlier formats kept none, and so take the scaled features as they are
            spreads, columns = np.ones((len(columns), 1)), np.arange(len(columns))
        density, x = space.metric.known_density, space.inward(points)
        parts = relevance.relevance(density, x, spreads, columns) + 1e-300
        shares = parts / parts.sum(axis=1, keepdims=True)
        return table.answer(shares, "relevance", feature=self.result_["feature"].values)

    def pairwise(self, A: Any, B: Any = None) -> Floats:
        """Return the mixed distance, not squared, between rows.

        Parameters
        ----------
        A, B : tables of rows, as for `fit`
            By default `B` is `A`.

        Returns
        -------
        ndarray of shape (rows of A, rows of B)
            It is symmetric: the local distance is averaged over its two ends. scikit-learn's MDS
            and t-SNE take it as a precomputed metric.

        Examples
        --------
        >>> import dcviz
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> dcviz.LearningMetric("logistic").fit(X, y).pairwise(X, X[:3]).shape
        (150, 3)
        """
        space = self._space
        metric, a = space.metric, space.inward(self.encode(A))
        b = a if B is None else space.inward(self.encode(B))
        _require_room(len(a) * len(b), "distances")
        squared = metric.squared(metric.embed(a), b)
        if np.array_equal(a, b):
            squared = (squared + squared.T) / 2
            np.fill_diagonal(squared, 0)
        elif metric.distance == "local":
            squared = (squared + metric.squared(metric.embed(b), a).T) / 2
        return np.sqrt(squared, out=squared)


def _require_room(cells: int, what: str) -> None:
    if cells > _MOST_CELLS:
        raise ValueError(
            f"These {what} would be {cells:,} numbers, and the limit is {_MOST_CELLS:,}. "
            "Pass fewer rows at a time."
        )
