"""What all estimators share: input handling, the step iterator, and the fitted state."""

import os
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from copy import copy
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
import xarray as xr
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state

from dcviz.core.blocks import on_one_blas_thread
from dcviz.core.geometry import GEOMETRIES
from dcviz.core.partition import voronoi_planes, winners, with_offsets
from dcviz.core.scores import gains, mean_and_error
from dcviz.core.types import Floats, Ints, Labels
from dcviz.data.documents import encoder_of
from dcviz.data.scaling import Scale
from dcviz.data.tables import Table, as_labels, as_weights
from dcviz.data.target import MOST_CLASSES, Bins, Target
from dcviz.models import storage
from dcviz.models.steps import Step, progress_bar
from dcviz.models.training import Training, wrapped

MOST_CLUSTERS = 500


class Estimator(BaseEstimator, ABC):
    """Something fitted to a table in steps. Subclasses supply the search."""

    scale: Scale
    bins: Bins
    random_state: Any
    progress: bool
    geographic: bool | Literal["planar"] = False
    geometry: str = "euclidean"

    @abstractmethod
    def _check_parameters(self) -> None:
        """Raise ValueError for a parameter that is out of range."""

    @abstractmethod
    def _steps(self, training: Training, like: Ints | None) -> Generator[Step, None, None]:
        """Run the search."""

    def _needs_target(self) -> bool:
        return True

    def prepare(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Training:
        """Check and encode a table once, for any number of calls to `iter_prepared`."""
        self._check_parameters()
        self._require_choice("scale", "auto", "standard", None)
        self._require_number("bins", 2, MOST_CLASSES, whole=True, also=("auto", None))
        if y is None and self._needs_target():
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Pass the variable that you care about."
            )
        return self._prepare(X, y, sample_weight, groups)

    def _prepare(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Training:
        return Training.prepare(
            X, y, sample_weight, groups, self.scale, self.bins, self.geographic, self.geometry
        )

    def iter_prepared(self, training: Training, like: Ints | None = None) -> Iterator[Step]:
        """Do `iter_fit` on prepared rows. Clusters are numbered to agree with the labels `like`."""
        self._check_parameters()
        for step in on_one_blas_thread(self._steps(training, like)):
            self._state = step.result if step.done else step
            yield step

    def iter_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Iterator[Step]:
        """Fit step by step. To cancel, stop iterating: the model stays as the last step left it."""
        return self.iter_prepared(self.prepare(X, y, sample_weight, groups))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : DataFrame, array, DataArray or Dataset of shape (rows, columns)
            May have gaps, categories, booleans and dates.
        y : array-like of shape (rows,)
            The variable of interest. Rows where it is missing are still assigned.
        sample_weight : array-like of shape (rows,), optional
            Rescaled to a mean of 1.
        groups : array-like of shape (rows,), optional
            Rows of one group stay on one side whenever rows are set aside.
        """
        with progress_bar(self.progress) as report:
            for step in self.iter_fit(X, y, sample_weight, groups):
                report(step.stage, step.progress)
        return self

    @property
    def result_(self) -> xr.Dataset:
        """All that was learnt, and what was done to each column."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state.result if isinstance(self._state, Step) else self._state

    def save(self, path: str | os.PathLike) -> None:
        """Write the model, preprocessing included, to one NetCDF file for `dcviz.load`."""
        storage.write(path, type(self).__name__, self.get_params(deep=False), self.result_)

    def frozen(self) -> Self:
        """Return a copy that keeps the present state while this model trains on."""
        return copy(self)

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in training."""
        return self.result_.sizes["column"]

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns seen in training, if they had any."""
        if not self.result_.attrs["named_columns"]:
            raise AttributeError("The training table's columns had no names.")
        return np.asarray(self.result_["column"].values, dtype=object)

    def encode(self, X: Any) -> Floats:
        """Return rows in the scaled space, where the prototypes are: (rows, features)."""
        return self._encode(X)[1]

    def _encode(self, X: Any, along: Any = None) -> tuple[Table, Floats]:
        encoder = encoder_of(self.result_)
        table = wrapped(
            X, along, self.result_.attrs.get("geometry", "euclidean"), encoder.column_dim
        )
        raw = encoder.raw(table, type(self).__name__)
        blank = encoder.unplaced(raw) if encoder.scaler.projection else table.blank
        return replace(table, blank=blank), encoder.scaler.transform(raw)

    def _earlier(self, training: Training) -> xr.Dataset | None:
        """Return the last fit, if it can be continued on these features."""
        if not self.__sklearn_is_fitted__():
            return None
        same = self.result_["feature"].values.tolist() == training.encoder.features
        same &= self.result_.attrs.get("geometry", "euclidean") == self.geometry
        return self.result_ if same else None

    def _rng(self) -> np.random.Generator:
        if isinstance(self.random_state, Integral | np.random.Generator):
            return np.random.default_rng(self.random_state)  # type: ignore[arg-type]
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))

    def _require_choice(self, name: str, *choices: str | bool | None) -> None:
        if not _among(getattr(self, name), choices):
            listed = " or ".join(map(repr, choices))
            raise ValueError(f"{name} must be {listed}, not {getattr(self, name)!r}.")

    def _require_number(
        self, name: str, low: float, high: float, whole: bool = False, also: tuple = ()
    ) -> None:
        value = getattr(self, name)
        if _among(value, also):
            return
        is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
        if not (is_number and low <= value <= high):
            others = "".join(f" or {choice!r}" for choice in also)
            kind = "a whole number" if whole else "a number"
            raise ValueError(
                f"{name} must be {kind} from {low:,} to {high:,}{others}, not {value!r}."
            )

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._needs_target()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self.geometry != "euclidean"
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"_state": self.result_} if "_state" in state else state


def _among(value: Any, choices: tuple) -> bool:
    return isinstance(value, str | bool | np.bool_ | None) and value in choices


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
        """The cluster of each training row."""
        return self.result_["labels"].values

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Any:
        """Fit, and return the cluster of each row."""
        self.fit(X, y, sample_weight, groups)
        return wrapped(X, y, self.geometry).answer(self.labels_.copy(), "cluster")

    def predict(self, X: Any) -> Any:
        """Return the cluster of each row. Columns are matched by name; extra ones are ignored."""
        table, points = self._encode(X)
        return table.answer(self.assign(points), "cluster")

    def transform(self, X: Any) -> Any:
        """Return the distance from each row to each prototype, in the model's own metric."""
        table, points = self._encode(X)
        dim = str(self.result_["prototypes"].dims[0])
        return table.answer(self._distances(points), "distance", **{dim: self.result_[dim].values})

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the information gain in bits per row: log2 p(c | cluster) - log2 p(c), averaged.

        Both probabilities come from the training table, so on unseen rows the score is about 0
        for useless clusters and negative for overfitted ones. Rows with no label, or one that
        training never saw, are skipped.
        """
        if "contingency" not in self.result_:
            raise ValueError("This model was fitted without y, so it has nothing to score.")
        table, points = self._encode(X, y)
        clusters = np.ravel(table.answer(self.assign(points), "cluster"))
        bits = gains(self.result_["contingency"].values, clusters, self._classes(y, table))
        mean = mean_and_error(bits, as_weights(sample_weight, table))[0]
        if np.isnan(mean):
            raise ValueError("No row can be scored: none has a label that was seen in training.")
        return mean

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
