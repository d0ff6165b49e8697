"""From texts or word counts to sparse rows on the sphere or the simplex. None is made dense."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse

from dcviz.core.types import Floats
from dcviz.data.encoder import Encoder, numbers_of
from dcviz.data.encoding import Encoding
from dcviz.data.fields.encoder import FIELD_NAMES, FieldEncoder
from dcviz.data.scaling import Scale
from dcviz.data.schema import kinds
from dcviz.data.table import Table, as_pandas, as_table
from dcviz.data.treatment import Reason, Treatment

MOST_WORDS = 50_000
# Two or more letters or digits, with the combining marks of Latin, Semitic and Indic scripts.
_WORD = r"[\w\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0eff]{2,}"


def as_documents(data: Any, along: Any = None, column_dim: str = "") -> Table:
    """Do `as_table`, which here also takes a sparse matrix, or one column of texts."""
    if (
        isinstance(data, pd.DataFrame)
        and len(data.columns)
        and all(isinstance(own, pd.SparseDtype) for own in data.dtypes)
    ):
        return replace(as_table(data), counts=sparse.csr_array(data.sparse.to_coo()))
    if sparse.issparse(data):
        if data.ndim != 2 or 0 in data.shape:
            raise ValueError(f"X must have rows and columns, but its shape is {data.shape}.")
        return Table(
            pd.DataFrame(index=range(data.shape[0])), False, False, counts=sparse.csr_array(data)
        )
    if isinstance(data, str):
        raise TypeError("X must hold one text per row. Pass a list of texts, or a column.")
    if isinstance(data, xr.DataArray) and data.ndim == 1:
        return replace(as_table(data.to_dataset(name="text")), named=False)
    own = as_pandas(data)
    if isinstance(own, list | tuple) and all(np.ndim(cell) == 0 for cell in own[:1]):
        own = pd.Series(own, dtype=object)
    if getattr(own, "ndim", 0) == 1:
        frame = pd.Series(own).to_frame(getattr(own, "name", None) or "text")
        return Table(frame.rename(columns=str), False, indexed=isinstance(data, pd.Series))
    return as_table(data, along, column_dim)


@dataclass(frozen=True)
class Weighting:
    """Puts rows on the sphere, after TF-IDF if there is an `idf`, or on the simplex."""

    geometry: str
    idf: Floats | None = None
    projection = ""

    def transform(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Return the normalized rows. An empty one stays empty."""
        if (self.geometry == "simplex" or self.idf is not None) and np.any(counts.data < 0):
            raise ValueError("X has negative values, so it holds no counts or distributions.")
        values = counts.data
        if self.idf is not None:
            values = np.where(values > 1, 1 + np.log(values), values) * self.idf[counts.indices]
        power, row = (
            2 if self.geometry == "sphere" else 1,
            np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr)),
        )
        lengths = np.bincount(row, values**power) ** (1 / power)
        return sparse.csr_array(
            (values / lengths[row], counts.indices, counts.indptr), counts.shape
        )


@dataclass(frozen=True)
class WordEncoder:
    """The counterpart of `Encoder` for documents, whose `features` are words.

    `texts` are the columns to count words in. Without any, the features are columns of counts.
    """

    columns: list[str]
    named: bool
    column_dim: str
    features: list[str]
    texts: list[str]
    scaler: Weighting

    @property
    def sources(self) -> list[str]:
        """The columns that are used."""
        return self.texts or self.features

    @property
    def roles(self) -> list[str]:
        """The role of each feature."""
        return ["word"] * len(self.features)

    @property
    def categorical(self) -> dict[str, list[str]]:
        """The columns that are read as text. None has known categories."""
        return {name: [] for name in self.texts}

    @classmethod
    def fit(
        cls, table: Table, geometry: str, scale: Scale, left_out: dict[str, Reason]
    ) -> Encoding:
        """Find the words, and return the encoder with the table's counts."""
        from sklearn.feature_extraction.text import CountVectorizer

        frame, texts = table.frame, []
        columns = list(frame.columns) or [str(number) for number in range(table.counts.shape[1])]
        words = columns
        if table.counts is None:
            usable = [name for name in columns if name not in left_out]
            words = [name for name in usable if frame[name].dtype.kind in "biuf"]
            texts = [
                name
                for name in usable
                if name not in {*words} and kinds.kind_of(frame[name]) == "category"
            ]
            free = [name for name in texts if kinds.is_free_text(frame[name])]
            texts = free if free and len(words) < 20 else [] if words else texts
        if texts:
            counter = CountVectorizer(
                token_pattern=_WORD, min_df=1 + (len(frame) >= 200), max_features=MOST_WORDS
            )
            try:
                counts = _tidy(counter.fit_transform(_joined(frame, texts)))
            except ValueError:
                raise ValueError(f"The column {texts[0]!r} has no words that recur.") from None
            words = counter.get_feature_names_out().tolist()
        elif not words:
            raise ValueError("X has no column of text or of counts.")
        encoder = cls(columns, table.named, table.column_dim, words, texts, Weighting(geometry))
        counts = counts if texts else encoder.raw(table)
        if counts.nnz == 0:
            raise ValueError("Every row of X is empty.")
        idf = None
        if (
            geometry == "sphere"
            and scale is not None
            and np.all((counts.data > 0) & (counts.data % 1 == 0))
        ):
            idf = 1 + np.log(
                (1 + len(frame)) / (1 + np.bincount(counts.indices, minlength=len(words)))
            )
        used, other = set(encoder.sources), Reason.NOT_TEXT if texts else Reason.NOT_COUNTS
        use: Any = "text" if texts else "counts"
        scaling, n_words = geometry if idf is None else "tfidf", len(words) if texts else 0
        treatments = [
            Treatment(name, use, scaling=scaling, n_levels=n_words)
            if name in used
            else Treatment.left_out(name, left_out.get(name, other))
            for name in columns
        ]
        return Encoding(replace(encoder, scaler=Weighting(geometry, idf)), treatments, counts)

    def without_cluster(self, table: Table, raw: Any) -> Any:
        """Tell which rows get no cluster. An empty document does get one: the least telling."""
        return table.blank

    def raw(self, table: Table, model_name: str = "the model") -> sparse.csr_array:
        """Return the counts."""
        if self.texts:
            from sklearn.feature_extraction.text import CountVectorizer

            if table.counts is not None:
                raise ValueError(f"X holds counts, but {model_name} was fitted on texts.")
            lone = table.frame.shape[1] == 1 and not table.named
            frame = (
                table.frame
                if lone
                else table.matched(
                    self.columns, self.texts, self.named or table.frame.shape[1] > 1, model_name
                )
            )
            documents = _joined(frame, list(frame) if lone else self.texts)
            return _tidy(
                CountVectorizer(token_pattern=_WORD, vocabulary=self.features).transform(documents)
            )
        if table.counts is None:
            return _tidy(
                numbers_of(
                    table.matched(self.columns, self.features, self.named, model_name),
                    self.features,
                )
            )
        if self.named and table.named:
            names = table.matched(self.columns, self.features, True, model_name).columns
            return _tidy(table.counts[:, names.get_indexer(self.features)])
        if table.counts.shape[1] != len(self.features):
            raise ValueError(
                f"X has {table.counts.shape[1]} features, but {model_name} is expecting "
                f"{len(self.features)} features as input."
            )
        return _tidy(table.counts)

    def to_dataset(self) -> xr.Dataset:
        """Return the state, along the dimensions ``column`` and ``feature``."""
        variables: dict[str, Any] = {
            "is_text": ("column", np.isin(self.columns, self.texts).astype(np.int8)),
        } | ({} if self.scaler.idf is None else {"idf": ("feature", self.scaler.idf)})
        return xr.Dataset(
            variables,
            {"feature": np.array(self.features, object), "column": np.array(self.columns, object)},
            {
                "named_columns": int(self.named),
                "column_dim": self.column_dim,
                "geometry": self.scaler.geometry,
            },
        )


def encoder_of(state: xr.Dataset) -> Any:
    """Return the `Encoder`, `FieldEncoder` or `WordEncoder` of a fitted model."""
    if FIELD_NAMES in state:
        return FieldEncoder.from_dataset(state)
    if "geometry" not in state.attrs:
        return Encoder.from_dataset(state)
    columns, words = state["column"].values, state["feature"].values
    how = bool(state.attrs["named_columns"]), state.attrs["column_dim"]
    weighting = Weighting(state.attrs["geometry"], state["idf"].values if "idf" in state else None)
    texts = columns[state["is_text"].values > 0].tolist()
    return WordEncoder(columns.tolist(), *how, words.tolist(), texts, weighting)


def _joined(frame: pd.DataFrame, names: list[str]) -> list[str]:
    columns = (frame[name].astype(object).where(frame[name].notna(), "").tolist() for name in names)
    return [" ".join(map(str, cells)) for cells in zip(*columns, strict=True)]


def _tidy(matrix: Any) -> sparse.csr_array:
    """Return a float copy with no stored zeros. A gap is a count of zero."""
    counts = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    counts.sum_duplicates()
    if np.isinf(counts.data).any():
        raise ValueError("X has infinite values.")
    counts.data[np.isnan(counts.data)] = 0
    counts.eliminate_zeros()
    return counts
