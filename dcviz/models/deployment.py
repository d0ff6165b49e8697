"""What a fitted clustering offers once it is handed over."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.core.kernel.blocks import map_blocks, single_blas_thread
from dcviz.core.types import Ints
from dcviz.data.chunks import is_lazy, slices
from dcviz.data.table import Table
from dcviz.models.base import Estimator
from dcviz.models.new_rows import reasons
from dcviz.models.new_rows.reference import Reference
from dcviz.models.out_of_core.passes import Side
from dcviz.models.preparation import join
from dcviz.models.rows import EncodedRows


def names_of(result: xr.Dataset, count: int) -> list[str]:
    """Return the names that the user gave the clusters, with "" for those that have none."""
    return result["names"].values.tolist() if "names" in result else [""] * count


class Deployable(Estimator):
    """An estimator whose clusters can be named, run elsewhere, and watched on new rows."""

    def rename(self, names: dict[int, str]) -> Self:
        """Name clusters. The names are saved with the model; `predict` still returns numbers.

        Parameters
        ----------
        names : dict
            From cluster numbers to names. An empty name removes one.

        Returns
        -------
        self

        Examples
        --------
        >>> import dcviz
        >>> model = dcviz.DiscriminativeClustering(2).fit([[1], [3], [1], [3]], list("abab"))
        >>> model.rename({0: "Low"}).result_["names"].values.tolist()
        ['Low', '']
        """
        (dim,), count = self.result_["sizes"].dims, self.result_["sizes"].size
        own = np.array(names_of(self.result_, count), object)
        for cluster, name in names.items():
            if cluster not in range(count):
                raise ValueError(f"There is no cluster {cluster!r}: they are 0 to {count - 1}.")
            own[cluster] = " ".join(str(name).split())
        self._state = self.result_.assign(names=(dim, own))
        return self

    def to_sql(
        self, table: str | Sequence[str], dialect: str = "duckdb", *, column: str = "cluster"
    ) -> str:
        """Write a query that gives a table's rows the clusters that `predict` would.

        It needs flat borders or rules: the Fisher metric and documents are refused.

        Parameters
        ----------
        table : str or list of str
            A name such as "sales.customers", or its parts. Letter case counts, also for columns.
        dialect : {"duckdb", "postgres", "sqlite", "bigquery", "snowflake", "tsql"}
        column : str
            The new column. If clusters have names, another one follows, ending in ``_name``.

        Returns
        -------
        str
            A SELECT of all the table's columns and the cluster.

        Examples
        --------
        >>> import dcviz, pandas, sqlite3
        >>> table = pandas.DataFrame({"x": [1, 3, 1, 3]})
        >>> model = dcviz.DiscriminativeClustering(2).fit(table, list("abab"))
        >>> _ = table.to_sql("new", database := sqlite3.connect(":memory:"), index=False)
        >>> database.execute(model.to_sql("new", "sqlite")).fetchall()
        [(1, 0), (3, 1), (1, 0), (3, 1)]
        >>> database.close()
        """
        from dcviz.models.formulas import calculation, dialects, sql

        side, names = self._side(), names_of(self.result_, self.result_["sizes"].size)
        steps = calculation.calculation_of(side.encoder, side.partition)
        return sql.query(steps, dialects.dialect_named(dialect), table, column, names)

    def explain(self, X: Any) -> pd.DataFrame:
        """Say why each row is in its cluster, and not in the next nearest.

        Parameters
        ----------
        X
            As for `predict`, but in memory.

        Returns
        -------
        DataFrame
            ``cluster`` and ``runner_up``; the ``margin`` between them, which for flat borders is
            the distance to theirs in standard deviations; and ``reason_1`` to ``reason_3``, the
            row's values that favour its cluster most beside an average row's, or the conditions
            of its rule. A blank row has -1 for both clusters.

        Examples
        --------
        >>> import dcviz, pandas
        >>> table = pandas.DataFrame({"age": [20, 60, 20, 60]})
        >>> model = dcviz.DiscriminativeClustering(2).fit(table, list("abab"))
        >>> model.explain(table).loc[1, ["cluster", "runner_up", "reason_1"]].tolist()
        [np.int64(1), np.int64(0), 'age = 60']
        """
        side = self._side()
        explain = partial(reasons.explain, side, self.result_)
        return pd.concat(map_blocks(explain, in_chunks(self._new_table(X), side)))

    def unusual(self, X: Any) -> Any:
        """Tell which rows are unlike the training rows, as about 1% of ordinary ones are.

        Such a row has a value out of its range, values that do not go together, a category or a
        gap of a kind that training had none of, or no value at all.

        Parameters
        ----------
        X
            As for `predict`.

        Returns
        -------
        ndarray or DataArray of bool, of shape (rows,)
            Lazy, if `X` is.

        Examples
        --------
        >>> import dcviz
        >>> X, y = [[1], [2], [3], [4]] * 9, [0, 0, 1, 1] * 9
        >>> model = dcviz.DiscriminativeClustering(2).fit(X, y)
        >>> model.unusual([[2], [0.02], [200]])
        array([False,  True,  True])
        """
        side = self._side()
        answers = partial(_unusual, side, Reference.stored_in(self.result_))
        if is_lazy(X):
            from dcviz.data.dask_chunks import lazy_answers

            dims = side.encoder.column_dim, self._row_dims(X)
            return lazy_answers(X, answers, "unusual", *dims) > 0
        table = self._new_table(X)
        return table.answer(answers(table), "unusual") > 0

    @abstractmethod
    def _side(self) -> Side:
        """Return the encoder and the partition."""

    @abstractmethod
    def _sides(self) -> list[Side]:
        """Return that, and any of a paired table."""

    def _remembered(self, rows: EncodedRows, table: Table, sampled: bool = False) -> EncodedRows:
        with single_blas_thread():
            reference = Reference.of(rows, table, sampled)
        remembered = replace(rows, state=join(rows.state, reference.to_dataset()))
        vars(remembered)["order"] = rows.order  # the search needs it too
        return remembered


def in_chunks(table: Table, side: Side) -> list[Table]:
    """Cut a table into parts that can be encoded one by one."""
    cuts = slices(len(table), max(table.frame.shape[1], len(side.partition)))
    if len(cuts) == 1:
        return [table]
    whole = replace(table, frame=table.with_coords(side.encoder.sources))
    return [whole.take(rows) for rows in cuts]


def _unusual(side: Side, reference: Reference, table: Table) -> Ints:
    """Return 1 for an unusual row and 0 for any other, such as the empty cell of a grid."""

    def answer(chunk: Table) -> Ints:
        return (reference.check(side, chunk).culprits >= 0).astype(np.intp)

    return np.concatenate(map_blocks(answer, in_chunks(table, side)))
