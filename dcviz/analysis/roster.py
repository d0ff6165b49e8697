"""Who each row is and when, for a table's rows and any new ones after them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from dcviz.core.types import Ints, Mask
from dcviz.data.columns import Columns
from dcviz.data.schema import kinds
from dcviz.data.schema.dependence import Dependence
from dcviz.data.table import as_table
from dcviz.data.validation import time_values

# A series has a few times twice, as when clocks are put back, but no more than so many on average.
_ROWS_AT_ONCE = 1.1


@dataclass(frozen=True, eq=False)
class Roster:
    """The columns that name a table's rows, say whose they are, and give their time.

    Attributes
    ----------
    new
        Rows that no fit has seen. They are numbered on from `n_rows`, and have the roles of any
        columns that are called as those are.
    is_named
        Whether the names were asked for, and not just found.
    """

    n_rows: int
    name_column: pd.Series | None = None
    group_column: pd.Series | None = None
    time_column: pd.Series | None = None
    new: Any = None
    is_named: bool = False

    @classmethod
    def of(cls, columns: Columns, dependence: Dependence) -> Self:
        """Take the roles from a table's columns."""
        roles = dependence.unit, dependence.time
        groups, time = (None if name is None else columns.table[name] for name in roles)
        is_named = columns.names is not None
        return cls(len(columns.table), columns.row_names, groups, time, is_named=is_named)

    def __len__(self) -> int:
        return self.n_rows + (0 if self.new is None else len(self.new_frame))

    @cached_property
    def new_frame(self) -> pd.DataFrame:
        """The new rows as a frame, with text for its columns' names."""
        return as_table(self.new).frame

    def _extended(self, column: pd.Series, otherwise: pd.Index | None = None) -> pd.Series:
        """Return a column with the new rows' values after it, or else those given, or gaps."""
        if self.new is None:
            return column.reset_index(drop=True)
        more = self.new_frame.get(str(column.name), otherwise)
        if more is None:
            return column.reset_index(drop=True).reindex(range(len(self)))
        return pd.concat([column, pd.Series(more, name=column.name)], ignore_index=True)

    @cached_property
    def names(self) -> pd.Series | None:
        """Each row's name, or failing that its group's."""
        column = self.group_column if self.name_column is None else self.name_column
        if column is None:
            return None
        index = None if self.new is None else self.new_frame.index
        return self._extended(column, index).astype("string").fillna("")

    @cached_property
    def steps(self) -> Ints | None:
        """Each row's position among the distinct times, or -1; None unless there are several."""
        if self._times is None:
            return None
        steps = pd.factorize(time_values(self._times), sort=True)[0]
        return steps if steps.max() > 0 else None

    @cached_property
    def _times(self) -> pd.Series | None:
        if self.time_column is None:
            return None
        times = self._extended(self.time_column)
        if kinds.kind_of(times) != kinds.kind_of(self.time_column):
            raise ValueError(f"The new rows' {times.name!r} is not a time like the table's.")
        return times

    @cached_property
    def _first_at(self) -> Ints:
        """The first row of each step."""
        assert self.steps is not None
        steps, rows = np.unique(self.steps, return_index=True)
        return rows[steps >= 0]

    @property
    def n_steps(self) -> int:
        """The number of distinct times; 0 without any."""
        return 0 if self.steps is None else len(self._first_at)

    def moments(self, steps: Ints) -> list[str]:
        """Write the times of some steps as the table has them; that of -1 is empty."""
        assert self._times is not None
        times = self._times.iloc[self._first_at[steps]]
        return ["" if step < 0 else _spelt(time) for step, time in zip(steps, times, strict=True)]

    def moment(self, step: int) -> str:
        """Write one step's time."""
        return self.moments(np.array([step]))[0]

    def step_at(self, time: object) -> int:
        """Return the last step that is no later than a time."""
        if self._times is None or self.steps is None:
            raise ValueError("There is no time to go by: give time.")
        known = self._times.iloc[self._first_at]
        try:
            if kinds.kind_of(known) == "date":
                moment = pd.Series(pd.to_datetime([time]))
                reached = kinds.as_numbers(known, "date") <= kinds.as_numbers(moment, "date")
            else:
                reached = np.asarray(known <= time)
        except (TypeError, ValueError):
            raise ValueError(f"{time!r} is not a time like {self.moment(0)}.") from None
        if not reached.any():
            raise ValueError(f"The time begins at {self.moment(0)}, which is after {time!r}.")
        return int(np.count_nonzero(reached)) - 1

    @cached_property
    def groups(self) -> Ints | None:
        """Each row's group, or -1. With none, rows that each have their own time are one series."""
        if self.group_column is not None:
            return pd.factorize(self._extended(self.group_column))[0]
        if self.steps is not None and np.bincount(self.steps + 1)[1:].mean() < _ROWS_AT_ONCE:
            return np.zeros(len(self), int)
        return None

    @property
    def is_series(self) -> bool:
        """Whether the rows are the course of one thing, such as a machine."""
        return self.group_column is None and self.groups is not None

    def titles(self, rows: Ints) -> list[str]:
        """Name some rows, each with its time if it has one."""
        names = [""] * len(rows) if self.names is None else self.names.iloc[rows].tolist()
        if self.steps is None:
            return names
        moments = self.moments(self.steps[rows])
        return [f"{name} {moment}".strip() for name, moment in zip(names, moments, strict=True)]

    def find(self, wanted: str | Sequence[str]) -> tuple[Mask, list[str]]:
        """Return the rows with the `wanted` names, and those of them that no row has.

        Text may list several, between semicolons or commas. Letter case does not count, and what
        is no whole name stands for all that contain it.
        """
        assert self.names is not None
        names, found, absent = self.names.str.lower(), np.zeros(len(self), bool), []
        if isinstance(wanted, str):
            is_one = names.str.contains(wanted.strip().lower(), regex=False).any()
            wanted = [wanted] if is_one else re.split(";" if ";" in wanted else ",", wanted)
        for name in filter(None, (str(name).strip() for name in wanted)):
            rows = names == name.lower()
            rows = rows if rows.any() else names.str.contains(name.lower(), regex=False)
            found |= rows.to_numpy(bool)
            absent += [] if rows.any() else [name]
        return found, absent


def _spelt(time: object) -> str:
    if isinstance(time, pd.Timestamp):
        return str(time.tz_localize(None)).removesuffix(" 00:00:00")
    # Six digits keep the quarters of a year, and a count of seconds is written out in full.
    return f"{time:{'.6g' if abs(time) < 1e5 else '.0f'}}" if isinstance(time, float) else str(time)
