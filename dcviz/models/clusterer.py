"""What the clustering estimators share: assigning, measuring and scoring rows."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.spatial.distance import cdist
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from dcviz.core.kernel.memberships import voronoi_planes, winners, with_offsets
from dcviz.core.stats.geometry import GEOMETRIES
from dcviz.core.stats.scores import contingency, entropy
from dcviz.core.types import Floats, Ints, Labels
from dcviz.data.chunks import Piece, is_lazy
from dcviz.data.schema import kinds
from dcviz.data.table import Table
from dcviz.data.target import Target
from dcviz.data.text import encoder_of
from dcviz.data.validation import as_column, as_labels, raw_weights
from dcviz.models.base import Estimator
from dcviz.models.out_of_core import passes
from dcviz.models.out_of_core.sampling import Whole
from dcviz.models.training import wrapped

MOST_CLUSTERS = 500


class Clusterer(TransformerMixin, Estimator):
    """An estimator that assigns each row to one of its prototypes.

    scikit-learn's ``ClusterMixin`` is left out on purpose: its ``fit_predict`` drops y.
    """

    # Whether the clusters are the Euclidean Voronoi cells of the prototypes.
    has_flat_borders = True

    def _planes(self) -> Floats:
        prototypes, geometry = self.result_["prototypes"].values, self.result_.attrs.get("geometry")
        if geometry is None:
            return voronoi_planes(prototypes)
        return with_offsets(GEOMETRIES[geometry].normals(prototypes))

    def assign(self, points: Any) -> Ints:
        """Return the cluster of rows that `encode` has put in the scaled space."""
        labels = winners(self._planes(), points)
        if "empty_cluster" in self.result_.attrs:
            labels[np.diff(points.indptr) == 0] = self.result_.attrs["empty_cluster"]
        return labels

    def _distances(self, points: Any) -> Floats:
        """Return the distance from each encoded row to each prototype."""
        prototypes = self.result_["prototypes"].values
        if "geometry" not in self.result_.attrs:
            return np.asarray(cdist(points, prototypes))
        geometry = GEOMETRIES[self.result_.attrs["geometry"]]
        return np.maximum(
            geometry.constant(points)[:, None] - points @ geometry.normals(prototypes).T, 0
        )

    @property
    def labels_(self) -> Ints:
        """The cluster of each training row; lazy, if the table was."""
        lazy = self._lazy_table is not None and self.result_.sizes["row"] == 0
        return self.predict(self._lazy_table) if lazy else self.result_["labels"].values

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Any:
        """Fit, and return the cluster of each row."""
        self.fit(X, y, sample_weight, groups)
        if is_lazy(X):
            return self.labels_
        return wrapped(X, y, self.geometry).answer(self.labels_.copy(), "cluster")

    def predict(self, X: Any) -> Any:
        """Return the cluster of each row. Columns are matched by name; extra ones are ignored."""
        return self._by_row(X, self._side(), "cluster")

    def transform(self, X: Any) -> Any:
        """Return the distance from each row to each prototype, in the model's own metric."""
        dim = str(self.result_["prototypes"].dims[0])
        side = replace(self._side(), assign=self.portable()._distances)
        return self._by_row(X, side, "distance", **{dim: self.result_[dim].values})

    def portable(self) -> Self:
        """Return a copy that later fits leave alone, and that is light to send to a worker."""
        return self.with_result(
            self.result_.isel(row=slice(0), y_row=slice(0), missing_dims="ignore")
        )

    def _side(self) -> passes.Side:
        count, name = len(self.result_["prototypes"]), type(self).__name__
        return passes.Side(encoder_of(self.result_), self.portable().assign, count, name)

    def _by_row(self, X: Any, side: passes.Side, name: str, **other_dims: np.ndarray) -> Any:
        """Return what a side gives each row, in the form that X came in."""
        if is_lazy(X):
            from dcviz.data.dask_chunks import answers

            return answers(X, side.answers, name, side.encoder.column_dim, **other_dims)
        geometry = self.result_.attrs.get("geometry", "euclidean")
        table = wrapped(X, None, geometry, side.encoder.column_dim)
        return table.answer(side.answers(table), name, **other_dims)

    def tallied(self, whole: Whole) -> xr.Dataset:
        """Return the result as all rows of a large table describe it."""
        return passes.tallied(self.result_, [self._side()], whole)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the information gain in bits per row: log2 p(c | cluster) - log2 p(c), averaged.

        Both probabilities come from the training table, so on unseen rows the score is about 0
        for useless clusters and negative for overfitted ones. It is at most what so many clusters
        can tell. Rows with no label are skipped. So are those of a class that training never saw,
        unless there are no others.
        """
        attrs = self.result_.attrs
        if "contingency" not in self.result_:
            raise ValueError("This model was fitted without y, so it has nothing to score.")
        if is_lazy(X):
            pieces = self._lazy_pieces(X, y, sample_weight, None, column_dim=attrs["column_dim"])
            bits, weight = pieces.total(partial(passes.scored, model=self.portable()))
        else:
            table = wrapped(X, y, attrs.get("geometry", "euclidean"), attrs["column_dim"])
            bits, weight = passes.scored(Piece(table, y, sample_weight), self)
            if weight == 0:
                bits, weight = self._score_new_classes(table, y, sample_weight)
        if weight == 0:
            raise ValueError("No row can be scored: none has a label that was seen in training.")
        counts = self.result_["contingency"].values
        # Rows of a class that was rare in training gain more, but say no more of the clusters.
        return float(min(bits / weight, np.log2(len(counts)), entropy(counts.sum(axis=0))))

    def _score_new_classes(self, table: Table, y: Any, sample_weight: Any) -> Floats:
        """Do `passes.scored` for classes that training lacked, as folds of a sorted table do.

        The gain is also log2 p(k | c) - log2 p(k), and each row takes p(k | c) from the others.
        """
        if "category" not in self.result_.coords:
            return np.zeros(2)
        classes, names = kinds.as_categories(as_column(y, table, "y"))
        clusters, sizes = np.ravel(self.predict(table)), self.result_["sizes"].values
        weights = raw_weights(sample_weight, table) * (classes >= 0) * (clusters >= 0)
        if not weights.any():
            return np.zeros(2)
        overall = (sizes + 1) / (sizes + 1).sum()
        counts = contingency(classes, clusters, (len(names), len(sizes)))
        shares = (counts[classes, clusters] - 1 + overall[clusters]) / counts.sum(axis=1)[classes]
        bits = np.log2(shares / overall[clusters], where=weights > 0, out=np.zeros(len(weights)))
        return np.array([weights @ bits, weights.sum()])

    def _classes(self, y: Any, table: Table) -> Labels:
        return Target.from_dataset(self.result_).labels(as_labels(y, table))

    def _check_objective_parameters(self) -> None:
        """Check the parameters that the Bayesian objectives share."""
        self._require_number("vq_weight", 0, 1)
        self._require_number("equalize", 0, 10, also=("auto",))
        self._require_number("smoothing", 0.001, 100, also=("auto",))
        self._require_number("prior", 1e-6, 1_000_000)
        self._require_choice("geographic", False, True, "planar")
        self._require_choice("warm_start", False, True, "challenge")

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of `transform`."""
        prototypes = self.result_["prototypes"]
        return np.array([f"{prototypes.dims[0]}{k}" for k in range(len(prototypes))], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "clusterer"
        return tags
