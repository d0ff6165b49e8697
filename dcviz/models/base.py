"""What all estimators share: input handling, the step iterator, and the fitted state."""

import os
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
import xarray as xr
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_random_state

from dcviz.core.kernel.blocks import on_one_blas_thread
from dcviz.core.types import Floats, Ints
from dcviz.data.chunks import Piece, Pieces, is_lazy
from dcviz.data.scaling import Scale
from dcviz.data.schema.missing import Missing, check_missing
from dcviz.data.table import Table
from dcviz.data.target import MOST_CLASSES, Bins, Target
from dcviz.data.text import encoder_of
from dcviz.models import persistence
from dcviz.models.out_of_core.sampling import Whole
from dcviz.models.steps import Step, lazily, progress_bar
from dcviz.models.training import Training, wrapped


class Estimator(BaseEstimator, ABC):
    """Something fitted to a table in steps. Subclasses supply the search."""

    scale: Scale
    missing: Missing
    bins: Bins
    random_state: Any
    progress: bool
    geographic: bool | Literal["planar"] = False
    geometry: str = "euclidean"
    # Whether y is a second table.
    _pairs = False
    _lazy_table: Any = None
    _state: Step | xr.Dataset

    @abstractmethod
    def _check_parameters(self) -> None:
        """Raise ValueError for a parameter that is out of range."""

    @abstractmethod
    def _steps(self, training: Training, like: Ints | None) -> Generator[Step, None, None]:
        """Run the search."""

    def _bends(self) -> bool:
        """Tell whether numeric features may be bent into linear pieces."""
        return False

    def _needs_target(self) -> bool:
        return True

    def prepare(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Training:
        """Check and encode a table once, for any number of calls to `iter_prepared`."""
        self._check_parameters()
        self._require_choice("scale", "auto", "standard", None)
        self._require_number("bins", 2, MOST_CLASSES, whole=True, also=("auto", None))
        check_missing(self.missing)
        if y is None and self._needs_target():
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Pass the variable that you care about."
            )
        if not is_lazy(X):
            table = wrapped(X, y, self.geometry)
            width = table.frame.shape[1]
            if not self.samples(table):
                return self._prepare(table, y, sample_weight, groups)
            pieces = Pieces(Piece.of(table, y, sample_weight, groups, self._pairs))
        else:
            pieces = self._lazy_pieces(X, y, sample_weight, groups)
            width = (
                len(X)
                if isinstance(X, xr.Dataset)
                else min(X.shape)
                if isinstance(X, xr.DataArray)
                else X.shape[-1]
            )
        seed = int(self._rng().integers(2**31))
        whole, some, target = Whole.sampled(
            pieces,
            self._rows_needed(width),
            partial(Target.fit, bins=self.bins, missing=self.missing),
            seed,
        )
        return self._prepare(some.table, some.y, some.weights, some.groups, target).standing_for(
            whole
        )

    def samples(self, table: Table) -> bool:
        """Tell whether a table is so large that the search takes a sample of it."""
        count, width = table.frame.shape
        return self.geometry == "euclidean" and count > 1.5 * self._rows_needed(width)

    def _rows_needed(self, n_columns: int) -> int:
        """Return how many rows the search can use. Of a larger table it gets a sample."""
        return 60_000

    def _lazy_pieces(self, X: Any, *others: Any, column_dim: str = "") -> Pieces:
        from dcviz.data.dask_chunks import DaskPieces

        if self.geometry != "euclidean":
            raise ValueError("A Dask table needs geometry='euclidean'.")
        return DaskPieces(X, *others, paired=self._pairs, column_dim=column_dim)

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, target: Target | None = None
    ) -> Training:
        how = self.scale, self.bins, self.geographic, self.geometry
        return Training.prepare(
            X, y, sample_weight, groups, *how, target, self.missing, self._bends()
        )

    def iter_prepared(self, training: Training, like: Ints | None = None) -> Iterator[Step]:
        """Do `iter_fit` on prepared rows. Clusters are numbered to agree with the labels `like`."""
        self._check_parameters()
        whole, before = training.whole, dict(vars(self))
        like = like if like is None or whole is None else like[whole.rows]
        try:
            for step in on_one_blas_thread(self._steps(training, like)):
                if whole is not None:
                    rough = copy(self)
                    rough._state = step
                    step = replace(step, build=lazily(rough.tallied, whole))
                self._state = step.result if step.done else step
                yield step
        except Exception:  # a bad value in a large table may show only in the last pass
            self.__dict__ = before
            raise

    def tallied(self, whole: Whole) -> xr.Dataset:
        """Return the result as all rows of a large table describe it."""
        return self.result_

    def with_result(self, result: xr.Dataset) -> Self:
        """Return a copy with another result."""
        model = copy(self)
        model._state, model._lazy_table = result, None
        return model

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
        before = dict(vars(self))
        try:
            with progress_bar(self.progress) as report:
                for step in self.iter_fit(X, y, sample_weight, groups):
                    report(step.stage, step.progress)
        except BaseException:  # an interrupted fit must not replace a finished one
            self.__dict__ = before
            raise
        if is_lazy(X):
            self._lazy_table = X
        return self

    @property
    def result_(self) -> xr.Dataset:
        """All that was learnt, and what was done to each column."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state.result if isinstance(self._state, Step) else self._state

    def save(self, path: str | os.PathLike) -> None:
        """Write the model, preprocessing included, to one NetCDF file for `dcviz.load`."""
        persistence.write(path, type(self).__name__, self.get_params(deep=False), self.result_)

    def frozen(self) -> Self:
        """Return a copy that keeps the present state while this model trains on."""
        return copy(self)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))  # through `__getstate__`, a pending step would be built
        twin.__dict__ = dict(vars(self))
        return twin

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
        state = {k: v for k, v in super().__getstate__().items() if k != "_lazy_table"}
        return state | {"_state": self.result_} if "_state" in state else state


def _among(value: Any, choices: tuple) -> bool:
    return isinstance(value, str | bool | np.bool_ | None) and value in choices
