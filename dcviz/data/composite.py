"""Targets of several columns, as they are given: survival, counts over exposure, and amounts."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr


class Composite:
    """Columns that make one target. It is indexed by position, so scikit-learn can split it."""

    outcome: ClassVar[str]
    # What the columns are called in messages, and if they have no names.
    roles: ClassVar[tuple[str, ...]] = ()
    columns: tuple[Any, ...]

    @classmethod
    def of(cls, *columns: Any) -> Self:
        """Put columns together."""
        composite = object.__new__(cls)
        composite.columns = columns
        return composite

    @classmethod
    def stacked(cls, parts: Sequence[Self]) -> Self:
        """Put checked targets one below the other."""
        by_column = zip(*(part.columns for part in parts), strict=True)
        return cls.of(*(pd.concat(own, ignore_index=True) for own in by_column))

    @property
    def shape(self) -> tuple[int]:
        """The number of rows."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, rows: Any) -> Self:
        rows = rows[0] if isinstance(rows, tuple) else rows
        return self.of(
            *(
                own.iloc[rows] if isinstance(own, pd.Series) else np.asarray(own)[rows]
                for own in self.columns
            )
        )

    def __repr__(self) -> str:
        names = (str(getattr(column, "name", None) or "…") for column in self.columns)
        return f"{type(self).__name__}({', '.join(names)})"


class Survival(Composite):
    """A target of times to an event, which for some rows has not come yet.

    Parameters
    ----------
    time : array-like of shape (rows,)
        How long each row was followed: a number from 0 up, or a duration.
    event : array-like of shape (rows,)
        Whether that time ended in the event: True, 1 or "yes", against False, 0 or "no".

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("churn")
    >>> y = dcviz.Survival(table["tenure"], table["churn"])
    >>> model = dcviz.DiscriminativeClustering(3).fit(table[["contract", "monthly_charges"]], y)
    >>> model.result_.attrs["outcome"]
    'survival'
    """

    outcome = "survival"
    roles = ("time", "event")

    def __init__(self, time: Any, event: Any) -> None:
        self.columns = time, event

    @property
    def time(self) -> Any:
        """How long each row was followed."""
        return self.columns[0]

    @property
    def event(self) -> Any:
        """Whether that time ended in the event."""
        return self.columns[1]


class Counts(Composite):
    """A target of counts, each over its own exposure, so that clusters differ in their rate.

    Parameters
    ----------
    counts : array-like of shape (rows,)
        Such as claims or visits.
    exposure : array-like of shape (rows,)
        Such as the years insured, or the population.

    Examples
    --------
    >>> import dcviz
    >>> y = dcviz.Counts([1, 4, 10, 40] * 9, exposure=[1, 4, 1, 4] * 9)
    >>> dcviz.DiscriminativeClustering(2).fit([[0], [1], [2], [3]] * 9, y).labels_[:4]
    array([0, 0, 1, 1])
    """

    outcome = "counts"
    roles = ("counts", "exposure")

    def __init__(self, counts: Any, exposure: Any) -> None:
        self.columns = counts, exposure


class Amounts(Composite):
    """Several numeric columns, such as a profile of purchases."""

    outcome = "amounts"


def columns_of(y: Any) -> list[pd.Series]:
    """List the columns of a checked target; none of a paired table, or of no target."""
    if isinstance(y, Composite):
        return list(y.columns)
    return [y] if isinstance(y, pd.Series) else []


def rows_of(y: Any, rows: Any) -> Any:
    """Keep rows of a checked target, by position."""
    return y[rows] if isinstance(y, Composite) else y.iloc[rows]


def from_records(records: np.ndarray) -> Survival:
    """Read scikit-survival's structured array, whose event is its boolean field."""
    names = records.dtype.names or ()
    flags = [name for name in names if records.dtype[name].kind == "b"]
    if len(names) != 2 or len(flags) != 1:
        raise ValueError(
            f"A structured y must have a boolean event and a time, but it has {records.dtype}. "
            "Pass dcviz.Survival(time, event)."
        )
    (time,) = set(names) - set(flags)
    return Survival(*(xr.DataArray(records[name], name=name) for name in (time, *flags)))
