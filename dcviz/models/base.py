"""What all estimators share: input handling, the step iterator, and the fitted state.

Methods whose names begin with an underscore are not for users, but `dcviz.analysis` calls them.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import xarray as xr
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from dcviz.core.kernel.blocks import on_one_blas_thread, single_blas_thread
from dcviz.core.types import Floats, Ints
from dcviz.data.chunks import Chunks, is_lazy
from dcviz.data.composite import Composite
from dcviz.data.fields.column import fields_in
from dcviz.data.fields.cubes import Cube, Dims, row_dims, row_dims_beside
from dcviz.data.fields.encoder import grids_in
from dcviz.data.scaling import Scale
from dcviz.data.schema.missing import Missing, check_missing
from dcviz.data.table import Table, as_table
from dcviz.data.target import OUTCOMES, Bins, OutcomeName, Target, check_bins
from dcviz.data.text import as_documents, encoder_of
from dcviz.data.validation import attach, with_dependence
from dcviz.models import persistence
from dcviz.models.out_of_core.sampling import Population, draw_sample
from dcviz.models.parameters import Parameters
from dcviz.models.patterns import with_fields, with_patterns
from dcviz.models.preparation import encode_like, encode_training
from dcviz.models.rows import EncodedRows
from dcviz.models.steps import Step, lazily, progress_bar

# A search needs no more rows than this, unless it has very many parameters.
SEARCHED_ROWS = 60_000
# A table up to this many times the sample's size is used whole: sampling would save little.
_WORTH_SAMPLING = 1.5
# The sample of a lazy cube holds about so many cells, and at least so many rows.
_SAMPLED_CELLS, _FEWEST_SAMPLED_FIELDS = 15_000_000, 1000
_ENCODING = ("scale", "missing", "bins", "outcome", "geographic", "geometry")


class Estimator(Parameters, ABC):
    """Something fitted to a table in steps. Subclasses supply the search."""

    scale: Scale
    missing: Missing
    bins: Bins
    outcome: OutcomeName = "auto"
    progress: bool
    geographic: bool | Literal["planar"] = False
    geometry: str = "euclidean"
    # Whether y is a second table.
    _pairs = False
    _lazy_table: Any = None
    _state: Step | xr.Dataset

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Fit the model. A fit that fails or is interrupted leaves the last one in place.

        Parameters
        ----------
        X : DataFrame, array, DataArray or Dataset of shape (rows, columns)
            May have gaps, categories, booleans and dates.
        y : array-like of shape (rows,)
            The variable of interest: classes, numbers in one column or several, `Survival` or
            `Counts`. Rows where it is missing are still assigned.
        sample_weight : array-like of shape (rows,), optional
            Rescaled to a mean of 1.
        groups, time : array-like of shape (rows,), optional
            Whenever rows are held out, a group stays on one side, and later rows validate
            earlier ones. With neither, they are looked for among the columns of `X`, unless
            `groups` is False.

        Returns
        -------
        self

        Examples
        --------
        >>> import dcviz
        >>> table = dcviz.datasets.load("vowels")
        >>> X, y = table.filter(like="feature"), table["vowel"]
        >>> dcviz.DiscriminativeClustering(4).fit(X, y, groups=table["speaker"])
        DiscriminativeClustering(n_clusters=4)
        """
        before = dict(vars(self))
        try:
            with progress_bar(self.progress) as report:
                roles = {"sample_weight": sample_weight, "groups": groups, "time": time}
                for step in self.iter_fit(X, y, **roles):
                    report(step.stage, step.progress)
        except BaseException:
            self.__dict__ = before
            raise
        if is_lazy(X):
            self._lazy_table = X
        return self

    def iter_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Iterator[Step]:
        """Fit step by step. To cancel, stop iterating: the model stays as the last step left it.

        Parameters
        ----------
        X, y, sample_weight, groups, time
            As for `fit`.

        Returns
        -------
        iterator of Step
            Each has a ``stage`` in words, its ``progress`` from 0 to 1, and a ``result``.

        Examples
        --------
        >>> import dcviz
        >>> table = dcviz.datasets.load("vowels")
        >>> *_, last = dcviz.DiscriminativeClustering(4).iter_fit(table, table["vowel"])
        >>> last.progress
        1
        """
        return self._iter_fit(X, y, sample_weight, groups, time)

    def encode(self, X: Any) -> Floats:
        """Put rows in the scaled space, where the prototypes are.

        Parameters
        ----------
        X : DataFrame, array, DataArray or Dataset of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows, features)
            Sparse, for documents. The features are those of ``result_["feature"]``.

        Examples
        --------
        >>> import dcviz
        >>> X = [[1.0], [3.0], [1.0], [3.0]]
        >>> dcviz.DiscriminativeClustering(2).fit(X, [0, 1, 0, 1]).encode([[3.0]])
        array([[1.]])
        """
        return self._encode(X)[1]

    def save(self, path: str | os.PathLike) -> None:
        """Write the model, preprocessing included, for `dcviz.load`.

        Parameters
        ----------
        path : str or path
            One NetCDF file, which is replaced only once the new one is complete.

        Examples
        --------
        >>> import dcviz
        >>> model = dcviz.DiscriminativeClustering(2).fit([[1], [3], [1], [3]], [0, 1, 0, 1])
        >>> model.save("model.nc")
        """
        persistence.write(path, type(self).__name__, self.get_params(deep=False), self.result_)

    def frozen(self) -> Self:
        """Keep the present state while this model trains on.

        Returns
        -------
        estimator
            A copy, which shares the state and so costs nothing.

        Examples
        --------
        >>> import dcviz
        >>> model = dcviz.DiscriminativeClustering(2)
        >>> steps = [model.frozen() for _ in model.iter_fit([[1], [3], [1], [3]], [0, 1, 0, 1])]
        >>> steps[-1].labels_
        array([0, 1, 0, 1])
        """
        return copy(self)

    @property
    def result_(self) -> xr.Dataset:
        """All that was learnt, and what was done to each column."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state.result if isinstance(self._state, Step) else self._state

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

    # What subclasses supply.

    @abstractmethod
    def _check_parameters(self) -> None:
        """Raise ValueError for a parameter that is out of range."""

    @abstractmethod
    def _steps(self, rows: EncodedRows, like: Ints | None) -> Generator[Step, None, None]:
        """Run the search. `like` are labels of ``rows.probe`` for the numbers to agree with."""

    def _needs_target(self) -> bool:
        return True

    def _bends(self) -> bool:
        """Tell whether numeric features may be bent into linear pieces."""
        return False

    def _rows_needed(self, n_columns: int) -> int:
        """Return how many rows the search can use. Of a larger table it gets a sample."""
        return SEARCHED_ROWS

    def _encoding_key(self) -> list[Any]:
        """Return all that decides how a table is encoded."""
        return [repr(getattr(self, name, None)) for name in _ENCODING] + [self._bends()]

    def _encode_training(self, table: Table, target: Target | None) -> EncodedRows:
        settings = {name: getattr(self, name) for name in _ENCODING}
        with single_blas_thread():
            return encode_training(table, **settings, bend=self._bends(), target=target)

    def _remembered(self, rows: EncodedRows, table: Table, sampled: bool = False) -> EncodedRows:
        """Return the rows of a fit, not of a fold, with what is kept of them in their `state`."""
        return rows

    def _counted(self, population: Population) -> xr.Dataset:
        """Return the result as all rows of a large table describe it."""
        return self.result_

    # A fit's three stages: check the input, encode it, and search.

    def _iter_fit(self, *data: Any) -> Iterator[Step]:
        return self._iter_rows(self._prepare(self._checked(*data)))

    def _checked(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Table | Chunks:
        """Check the parameters and the input, and find out which rows depend on each other."""
        self._check_all_parameters()
        if y is None and self._needs_target() and not isinstance(X, Table):
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Pass the variable that you care about."
            )
        dims = row_dims(X, y) if self._takes_fields else None
        if is_lazy(X):
            return self._chunks(X, y, sample_weight, groups, time, outcome=self.outcome, dims=dims)
        table = _wrapped(X, y, self.geometry) if dims is None else Cube.of(X, dims).table()
        if (fields := fields_in(table.frame)) and not self._takes_fields:
            raise ValueError(f"The field {min(fields)!r} needs geometry='euclidean'.")
        table = attach(
            table, y, sample_weight, groups, time, paired=self._pairs, outcome=self.outcome
        )
        return with_dependence(table, located=bool(self.geographic))

    @property
    def _takes_fields(self) -> bool:
        return self.geometry == "euclidean" and not self.geographic

    def _sample_size(self, table: Table) -> int | None:
        """Return the size of the sample that the search takes of a table; None for all of it."""
        size = self._rows_needed(table.frame.shape[1] or 1)
        worthwhile = self.geometry == "euclidean" and len(table) > _WORTH_SAMPLING * size
        return size if worthwhile else None

    def _prepare(self, data: Table | Chunks, target: Target | None = None) -> EncodedRows:
        """Encode a table, or a sample of a large one, for any number of calls to `_iter_rows`."""
        if isinstance(data, Table):
            if self._sample_size(data) is None:
                rows = with_fields(self._encode_training(data, target), data)
                return self._remembered(rows, data)
            data = Chunks(data)
        fit_target = partial(Target.fit, bins=self.bins, missing=self.missing, outcome=self.outcome)
        size, seed = self._rows_needed(data.n_columns), int(self._rng().integers(2**31))
        if data.lazy and data.n_cells:
            size = min(size, max(_SAMPLED_CELLS // data.n_cells, _FEWEST_SAMPLED_FIELDS))
        population, some, target = draw_sample(data, size, fit_target, seed)
        some = with_dependence(some, located=bool(self.geographic))
        rows = self._remembered(self._encode_training(some, target), some, sampled=True)
        return rows.standing_for(population)

    def _iter_rows(
        self, rows: EncodedRows, like: Ints | None = None, count_all: bool = True
    ) -> Iterator[Step]:
        """Fit encoded rows. Clusters are numbered to agree with the labels `like`.

        Unless asked not to `count_all`, a step's result describes all rows of a large table.
        """
        self._check_all_parameters()
        before = dict(vars(self))
        like = None if like is None else like[rows.probe]
        try:
            for step in on_one_blas_thread(self._steps(rows, like)):
                if rows.population is not None and count_all:
                    rough = copy(self)
                    rough._state = step
                    step = replace(step, build=lazily(rough._counted, rows.population))
                elif rows.fields:
                    step = replace(step, build=lazily(with_patterns, step, rows))
                self._state = step.result if step.done else step
                yield step
        except Exception:  # a bad value in a large table may show only in the last pass
            self.__dict__ = before
            raise

    def _fit_rows(self, rows: EncodedRows) -> Self:
        """Run `_iter_rows` to its end, on the sample alone."""
        for _ in self._iter_rows(rows, count_all=False):
            pass
        return self

    def _chunks(self, X: Any, *others: Any, **options: Any) -> Chunks:
        from dcviz.data.dask_chunks import DaskChunks

        if self.geometry != "euclidean":
            raise ValueError("A Dask table needs geometry='euclidean'.")
        if "dims" not in options:
            options["dims"] = self._row_dims(X)
        return DaskChunks(X, *others, paired=self._pairs, **options)

    # Using the fitted state.

    def _with_result(self, result: xr.Dataset) -> Self:
        """Return a copy with another result."""
        model = copy(self)
        model._state, model._lazy_table = result, None
        return model

    def _row_dims(self, X: Any) -> Dims | None:
        """Return the dimensions of the rows of a new cube, if the last fit was to fields."""
        grids = grids_in(self.result_) if isinstance(X, xr.Dataset | xr.DataArray) else {}
        return row_dims_beside(X, grids) if grids else None

    def _new_table(self, X: Any, y: Any = None, *others: Any) -> Table:
        """Wrap more rows, with their y, weights, groups and time, as the last fit's were."""
        attrs = self.result_.attrs
        if (dims := self._row_dims(X)) is None:
            table = _wrapped(X, y, attrs.get("geometry", "euclidean"), attrs["column_dim"])
        else:
            table = Cube.of(X, dims).table()
        return attach(
            table,
            y,
            *others,
            paired=self._pairs,
            paired_dim=attrs.get("y_column_dim", ""),
            outcome=attrs.get("outcome", "classes"),
        )

    def _new_rows(self, table: Table, grow: bool = False) -> EncodedRows:
        """Encode a `_new_table`; with `grow`, its new classes too."""
        return encode_like(self.result_, table, type(self).__name__, grow)

    def _encode(self, X: Any) -> tuple[Table, Floats]:
        encoder, table = encoder_of(self.result_), self._new_table(X)
        raw = encoder.raw(table, type(self).__name__)
        return replace(table, blank=encoder.without_cluster(table, raw)), encoder.scaler.transform(
            raw
        )

    def _can_continue(self, rows: EncodedRows) -> bool:
        """Tell whether there is a last fit with the features of these rows."""
        return (
            self.__sklearn_is_fitted__()
            and self.result_["feature"].values.tolist() == rows.encoder.features
            and self.result_.attrs.get("geometry", "euclidean") == self.geometry
        )

    def _check_all_parameters(self) -> None:
        self._check_parameters()
        self._require_choice("scale", "auto", "standard", None)
        self._require_choice("outcome", *OUTCOMES)
        check_bins(self.bins)
        check_missing(self.missing)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))  # through `__getstate__`, a pending step would be built
        twin.__dict__ = dict(vars(self))
        return twin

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


def _wrapped(X: Any, y: Any, geometry: str, column_dim: str = "") -> Table:
    """Wrap X as the cells of this geometry take it. A DataArray's rows run along y."""
    y = y.columns[0] if isinstance(y, Composite) else y
    along = y if getattr(y, "ndim", 0) == 1 or getattr(X, "ndim", 0) > 2 else None
    return (as_table if geometry == "euclidean" else as_documents)(X, along, column_dim)
