"""`dcviz.monitor`: how new rows differ from those that a model was fitted to."""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.core.kernel.blocks import map_blocks
from dcviz.core.types import Floats, Ints
from dcviz.data.chunks import is_lazy
from dcviz.data.table import Table
from dcviz.data.target import Target
from dcviz.models.deployment import Deployable, in_chunks, names_of
from dcviz.models.new_rows import outcomes
from dcviz.models.new_rows.reference import Reference
from dcviz.models.out_of_core.passes import Side
from dcviz.models.out_of_core.sums import Sums

# At most this share of fresh samples of the training table would have any column called shifted.
# The bound on each test's p-value is loose, so in practice it is a small part of this.
_FALSE_ALARMS = 0.005


def monitor(model: Any, X: Any, y: Any = None) -> xr.Dataset:
    """Compare new rows with those that a model was fitted to.

    A column has shifted if the share of some of its values has changed by more than chance would
    explain, and by enough to matter. Rows count alike, whatever weights the fit had.

    Parameters
    ----------
    model : estimator
        Any fitted clustering or map.
    X
        As for ``predict``; a Dask table is read once.
    y : array-like, optional
        The new rows' outcomes, as for ``fit``. It may have gaps.

    Returns
    -------
    Dataset
        By cluster, ``share_then``, ``share_now``, ``rows`` and ``name``. By column, ``shifted``,
        the ``change`` in words, ``mean_then`` and ``mean_now``, and the number of rows that are
        ``unusual_in`` it. The counts ``n_rows``, ``n_blank`` and ``n_unusual``.

        With y, each cluster's ``expected`` and ``realised`` class shares, mean, rate or hazard
        ratio, the 95% interval from ``realised_low`` to ``realised_high``, the rows that are
        ``labelled``, and ``expected_overall`` and ``realised_overall``.

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("churn")[["tenure", "contract", "monthly_charges", "churn"]]
    >>> old, new = table[::2], table[1::2]
    >>> model = dcviz.DiscriminativeClustering(3).fit(old, old["churn"])
    >>> report = dcviz.monitor(model, new.assign(tenure=new["tenure"] / 12), new["churn"])
    >>> report["shifted"].to_series().to_dict()
    {'tenure': True, 'contract': False, 'monthly_charges': False}
    """
    checker = Checker.of(model)
    if not is_lazy(X):
        return report(model, checker.tally(model._new_table(X, y)))
    attrs = model.result_.attrs
    options = {"column_dim": attrs["column_dim"], "outcome": attrs.get("outcome", "classes")}
    return report(model, model._chunks(X, y, **options).total(checker.tally))


@dataclass(frozen=True)
class Checker:
    """What a pass over new rows needs of a model. It is small, and can be sent to a worker."""

    sides: list[Side]
    reference: Reference
    target: Target | None

    @classmethod
    def of(cls, model: Any) -> Self:
        """Take a fitted model, or say why it cannot be monitored."""
        if not isinstance(model, Deployable):
            raise TypeError(
                f"model must be a fitted clustering or map, not {type(model).__name__}."
            )
        state = model.result_
        return cls(model._sides(), Reference.stored_in(state), Target.stored_in(state))

    def tally(self, table: Table, by_row: bool = False) -> Sums:
        """Return sums that add up over tables; if `by_row`, with each row's cluster and mark."""
        if table.y is not None and self.target is None and len(self.sides) == 1:
            raise ValueError("This model was fitted without y, so it expects no outcome.")
        parts = map_blocks(lambda own: self._tally(own, by_row), in_chunks(table, self.sides[0]))
        return reduce(add, parts)

    def _tally(self, table: Table, by_row: bool) -> Sums:
        histograms, count = self.reference.histograms, len(self.sides[0].partition)
        checks = self.reference.check(self.sides[0], table)
        clusters, placed = checks.clusters, checks.clusters >= 0
        is_row = np.ones(len(table), bool) if table.blank is None else ~table.blank
        sums: dict[str, Any] = {
            "sizes": np.bincount(clusters[is_row] + 1, minlength=count + 1),
            "culprits": np.bincount(checks.culprits + 1, minlength=len(histograms) + 2)[1:],
            "totals": np.zeros(len(histograms)),
            "outcomes": self._outcomes(table.y, clusters, count),
        }
        for index, own in enumerate(histograms):
            sums[f"bins {index}"] = np.bincount(checks.bins[placed, index], None, len(own.counts))
            if own.kind != "category":
                sums["totals"][index] = np.nansum(checks.measures.values(own.column)[placed])
        marks: dict[str, Any] = {"cluster": [clusters], "unusual": [checks.culprits >= 0]}
        return Sums(sums, marks if by_row else {})

    def _outcomes(self, y: Any, clusters: Ints, count: int) -> Floats | int:
        if y is None:
            return 0
        if self.target is None:
            types = self.sides[1]
            return outcomes.class_sums(types.answers(y), clusters, (count, len(types.partition)))
        classes, values = self.target.read(y)
        if self.target.response is None or values is None:
            return outcomes.class_sums(classes, clusters, (count, len(self.target.classes)))
        return outcomes.quantity_sums(*self.target.response.observed(values), clusters, count)


def report(model: Any, tally: Sums) -> xr.Dataset:
    """Turn the sums of `Checker.tally` into `monitor`'s Dataset."""
    state, sums = model.result_, tally.sums
    (dim,), count = state["sizes"].dims, state["sizes"].size
    labels = state["labels"].values
    then = (
        np.bincount(labels[labels >= 0], minlength=count) if len(labels) else state["sizes"].values
    )
    now = sums["sizes"][1:]
    found = xr.Dataset(
        {
            "name": (dim, np.array(names_of(state, count), object)),
            "rows": (dim, now),
            "share_then": (dim, then / then.sum()),
            "share_now": (dim, now / max(now.sum(), 1)),
            "n_rows": sums["sizes"].sum(),
            "n_blank": sums["sizes"][0],
            "n_unusual": sums["culprits"].sum(),
        },
        {dim: np.arange(count)},
    )
    parts = [found, _by_column(Reference.stored_in(state), sums)]
    if np.ndim(sums["outcomes"]):
        parts.append(outcomes.compared(model, sums["outcomes"]))
    return xr.merge(parts)


def _by_column(reference: Reference, sums: dict[str, Any]) -> xr.Dataset:
    histograms = reference.histograms
    needed = np.log(sum(own.n_tests for own in histograms) / _FALSE_ALARMS)  # Bonferroni's bound
    records = []
    for index, own in enumerate(histograms):
        counts = sums[f"bins {index}"]
        change, n_values = own.change(counts), counts[:-1].sum()
        is_shifted, has_mean = change.evidence > needed, own.kind != "category" and n_values > 0
        words = f"{percent(change.now)} are {change.values}, against {percent(change.then)} then"
        records.append(
            {
                "shifted": bool(is_shifted),
                "change": words if is_shifted else "",
                "mean_then": np.nan if own.mean is None else own.mean,
                "mean_now": sums["totals"][index] / n_values if has_mean else np.nan,
                "unusual_in": sums["culprits"][index],
            }
        )
    columns = pd.Index([own.column for own in histograms], dtype=object, name="column")
    return xr.Dataset.from_dataframe(pd.DataFrame(records, columns).astype({"change": object}))


def percent(share: float) -> str:
    """Write a share, with a decimal where it is small."""
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"
