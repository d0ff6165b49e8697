"""What the clustering estimators share: assigning, measuring and scoring rows."""

from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
import xarray as xr
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from dcviz.core.outcomes.classes import Classes
from dcviz.core.outcomes.quantity import ratio
from dcviz.core.stats.scores import contingency
from dcviz.core.types import Floats, Ints
from dcviz.data.chunks import is_lazy
from dcviz.data.encoder import Encoder
from dcviz.data.schema import kinds
from dcviz.data.table import Table
from dcviz.data.target import Target
from dcviz.data.text import encoder_of
from dcviz.models.deployment import Deployable
from dcviz.models.out_of_core import passes
from dcviz.models.out_of_core.sampling import Population
from dcviz.models.partitions import Partition, partition_of
from dcviz.models.rows import EncodedRows

MOST_CLUSTERS = 500


class Clusterer(TransformerMixin, Deployable):
    """An estimator that learns a `Partition`.

    scikit-learn's ``ClusterMixin`` is left out on purpose: its ``fit_predict`` drops y.
    """

    # The user's own estimate of p(c | x), which a Dataset cannot hold.
    _classifier: Any = None

    @property
    def labels_(self) -> Ints:
        """The cluster of each training row; lazy, if the table was."""
        lazy = self._lazy_table is not None and self.result_.sizes["row"] == 0
        return self.predict(self._lazy_table) if lazy else self.result_["labels"].values

    @property
    def cluster_centers_(self) -> Floats:
        """Each cluster's mean in your units: ``result_["centroids"]``, less derived features."""
        derived = np.isin(encoder_of(self.result_).roles, ["missing", "piece"])
        return np.asarray(self.result_["centroids"].values[:, ~derived])

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Any:
        """Fit, and return the cluster of each row.

        Parameters
        ----------
        X, y, sample_weight, groups, time
            As for `fit`.

        Returns
        -------
        ndarray or DataArray of shape (rows,)

        Examples
        --------
        >>> import dcviz
        >>> dcviz.DiscriminativeClustering(2).fit_predict([[1], [3], [1], [3]], list("abab"))
        array([0, 1, 0, 1])
        """
        self.fit(X, y, sample_weight, groups, time)
        return (
            self.labels_
            if is_lazy(X)
            else self._new_table(X).answer(self.labels_.copy(), "cluster")
        )

    def predict(self, X: Any) -> Any:
        """Return the cluster of each row.

        Parameters
        ----------
        X : DataFrame, array, DataArray or Dataset of shape (rows, columns)
            Columns are matched by name, and extra ones are ignored.

        Returns
        -------
        ndarray or DataArray of shape (rows,)
            Lazy, if `X` is. A row without a location, or with no value at all, gets -1.

        Examples
        --------
        >>> import dcviz
        >>> model = dcviz.DiscriminativeClustering(2).fit([[1], [3], [1], [3]], list("abab"))
        >>> model.predict([[0], [5]])
        array([0, 1])
        """
        return self._by_row(X, self._side(), "cluster")

    def transform(self, X: Any) -> Any:
        """Return the distance from each row to each prototype, in the model's own metric.

        Parameters
        ----------
        X
            As for `predict`.

        Returns
        -------
        ndarray or DataArray of shape (rows, clusters)

        Examples
        --------
        >>> import dcviz
        >>> model = dcviz.DiscriminativeClustering(2).fit([[1], [3], [1], [3]], list("abab"))
        >>> model.transform([[0], [5]]).argmin(axis=1)
        array([0, 1])
        """
        side = self._side()
        return self._by_row(
            X, side, "distance", {side.partition.dim: np.arange(len(side.partition))}
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the information gain: the mean of log2 p(c | cluster) - log2 p(c).

        Both probabilities come from the training table, so on unseen rows the score is about 0
        for useless clusters and negative for overfitted ones. Of amounts, counts and survival it
        is the same gain in the density of the target.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`. Rows with no label are skipped. So are those of a class that training
            never saw, unless there are no others.

        Returns
        -------
        float
            Bits per row, and at most what so many clusters can tell of the training classes.

        Examples
        --------
        >>> import dcviz
        >>> X, y = [[1], [3]] * 50, ["a", "b"] * 50
        >>> round(dcviz.DiscriminativeClustering(2).fit(X, y).score(X, y), 2)
        1.0
        """
        if (sums := self._outcome_table()) is None:
            raise ValueError("This model was fitted without y, so it has nothing to score.")
        target, attrs = Target.stored_in(self.result_), self.result_.attrs
        score = partial(passes.scored, self._sides(), target, sums)
        if is_lazy(X):
            options = {
                "column_dim": attrs["column_dim"],
                "outcome": attrs.get("outcome", "classes"),
            }
            bits, weight = self._chunks(X, y, sample_weight, **options).total(score)
        else:
            bits, weight = score(table := self._new_table(X, y, sample_weight))
            if weight == 0 and target is not None and target.response is None:
                bits, weight = self._score_new_classes(table)
        if weight == 0:
            raise ValueError("No row can be scored: none has a label that was seen in training.")
        # Rows of a class that was rare in training gain more, but say no more of the clusters.
        outcome = Classes() if target is None else target.model
        return float(min(bits / weight, outcome.ceiling(sums.sum(axis=0), len(sums))))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of `transform`."""
        partition = self._partition()
        return np.array([f"{partition.dim}{k}" for k in range(len(partition))], dtype=object)

    def _partition(self) -> Partition:
        return partition_of(self.result_, self._classifier)

    def _side(self) -> passes.Side:
        return passes.Side(encoder_of(self.result_), self._partition(), type(self).__name__)

    def _sides(self) -> list[passes.Side]:
        return [self._side()]

    def _reference_table(self) -> Floats | None:
        """Return the counts by cluster and class that predict a new row's class, if y was given."""
        for name in ("contingency_out_of_fold", "contingency"):
            if name in self.result_:
                return np.asarray(self.result_[name].values)
        return None

    def _outcome_table(self) -> Floats | None:
        """Return the sums that the outcome takes: a quantity's statistics, or those counts."""
        if "statistics" in self.result_:
            return np.asarray(self.result_["statistics"].values)
        return self._reference_table()

    def _target_means(self) -> Floats:
        """Return a quantity's means in the user's units: by cluster, and last over all rows."""
        totals, exposures = (self.result_[f"target_{n}"].values for n in ("total", "exposure"))
        overall = ratio(totals.sum(axis=0), exposures.sum(axis=0))
        return np.vstack([np.where(exposures > 0, ratio(totals, exposures), overall), overall])

    def _classified(self, rows: EncodedRows) -> EncodedRows:
        """Return rows with the classes that the clusters are about."""
        return rows

    def _iter_sizes(self, rows: EncodedRows, counts: list[int]) -> Iterator[Self]:
        """Yield a copy that is fitted with each of the falling `counts` of clusters."""
        for count in counts:
            yield copy(self).set_params(n_clusters=count)._fit_rows(rows)

    def _counted(self, population: Population) -> xr.Dataset:
        return passes.counted(self.result_, self._sides(), population)

    def _numbers_like(self, rows: EncodedRows, like: Ints | None) -> Ints | None:
        """Return the labels that a fit's numbers should follow: `like`, or a continued fit's."""
        if like is not None or not (
            getattr(self, "warm_start", False) and self.__sklearn_is_fitted__()
        ):
            return like
        if self._can_continue(rows):
            return self._partition().label(rows.take(rows.probe))
        last = encoder_of(self.result_)
        if isinstance(last, Encoder) and isinstance(rows.encoder, Encoder):
            raw = last.raw_from(rows.encoder, rows.raw[rows.probe])  # only the bends may differ
            if raw is not None:
                partition = self._partition()
                return partition.assign(partition.inputs(raw, last.scaler.transform(raw)))
        return None

    def _by_row(
        self, X: Any, side: passes.Side, name: str, clusters: dict[str, Ints] | None = None
    ) -> Any:
        """Return each row's cluster, or its distance to the `clusters`, in the form of X."""
        answers = partial(side.answers, distances=clusters is not None)
        if is_lazy(X):
            from dcviz.data.dask_chunks import lazy_answers

            dims = side.encoder.column_dim, self._row_dims(X)
            return lazy_answers(X, answers, name, *dims, **clusters or {})
        table = X if isinstance(X, Table) else self._new_table(X)
        return table.answer(answers(table), name, **clusters or {})

    def _score_new_classes(self, table: Table) -> Floats:
        """Do `passes.scored` for classes that training lacked, as folds of a sorted table do.

        The gain is also log2 p(k | c) - log2 p(k), and each row takes p(k | c) from the others.
        """
        classes, names = kinds.as_categories(table.y)
        clusters, sizes = self._side().answers(table), self.result_["sizes"].values
        weights = table.row_weights * (classes >= 0) * (clusters >= 0)
        if not weights.any():
            return np.zeros(2)
        overall = (sizes + 1) / (sizes + 1).sum()
        counts = contingency(classes, clusters, (len(names), len(sizes)))
        shares = (counts[classes, clusters] - 1 + overall[clusters]) / counts.sum(axis=1)[classes]
        bits = np.log2(shares / overall[clusters], where=weights > 0, out=np.zeros(len(weights)))
        return np.array([weights @ bits, weights.sum()])

    def _check_objective_parameters(self) -> None:
        """Check the parameters that the Bayesian objectives share."""
        self._require_number("vq_weight", 0, 1)
        self._require_number("equalize", 0, 10, also=("auto",))
        self._require_number("smoothing", 0.001, 100, also=("auto",))
        self._require_number("prior", 1e-6, 1_000_000)
        self._require_choice("geographic", False, True, "planar")
        self._require_choice("warm_start", False, True, "challenge")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "clusterer"
        return tags
