"""The columns of a user's whole table, and which of them has which role."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr
from pandas.api.types import is_list_like

from dcviz.core.types import Floats, Ints, Mask
from dcviz.data import geography
from dcviz.data.ahead import later_rows, shifted
from dcviz.data.fields.column import fields_in
from dcviz.data.schema import identifiers, kinds, roles
from dcviz.data.schema.dependence import Dependence, blocks_of_space, find_dependence
from dcviz.data.schema.recodings import accumulating, recodings
from dcviz.data.table import Table, as_table
from dcviz.data.treatment import Reason
from dcviz.data.validation import as_column, attach

# A target's one column, or all of them.
TargetColumns = str | tuple[str, ...]


class SurvivalColumns(NamedTuple):
    """The columns of a survival target."""

    time: str
    event: str


@dataclass(frozen=True)
class Columns:
    """The user's table as it came (`original`), and its `kept` rows under text names (`table`).

    Only rows without a location, on a map, and the empty cells of a grid are not kept. Fields are
    columns of `table` alone.

    Attributes
    ----------
    weights, groups, time
        The columns that were named for these roles. `groups` is False if rows are independent.
    coords, located
        The names of the location's columns, and the location as a model takes it.
    usable, unused
        The columns that describe rows, and for each of the others why not.
    names
        The column that names the rows, if one was given.
    ahead, later
        How many steps later the target is taken, and each row's `later_rows`.
    """

    original: pd.DataFrame
    table: pd.DataFrame
    kept: Ints
    suggested: dict
    weights: str | None
    groups: str | Literal[False] | None
    time: str | None
    coords: tuple[str, ...]
    located: Any
    usable: list[str]
    unused: dict[str, Reason]
    grid: Table | None
    geometry: Any
    names: str | None = None
    ahead: int | None = None
    later: Ints | None = None
    _by_target: dict[Any, tuple[list[str], Dependence]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        data: Any,
        coords: Any = None,
        weights: Any = None,
        groups: Any = None,
        time: Any = None,
    ) -> Self:
        """Check the fixed roles. `coords` is two names, or a GeoDataFrame's geometry column."""
        wrapped, suggested = as_table(data), roles.suggested_roles(data)
        table, located = wrapped.frame, None
        fields = fields_in(table)
        for own_field in fields.values():
            suggested = {"time": own_field.time} | suggested
        if groups is None and time is None:
            groups, time = (
                own if own in table.columns else None
                for own in map(suggested.get, ("groups", "time"))
            )
        names = [] if coords is None else _listed(coords)
        table = wrapped.with_coords(names)
        original = data.copy(deep=False) if isinstance(data, pd.DataFrame) else table
        original = original.drop(columns=list(fields)) if fields else original
        weights, groups, time = (
            name
            if name is None or name is False
            else roles.find_columns(table, [str(name)], role)[0]
            for name, role in ((weights, "weights"), (groups, "groups"), (time, "the time"))
        )
        names = roles.find_columns(table, names, "a coordinate")
        shapes = [] if wrapped.geometry is None else [str(wrapped.geometry.name)]
        present = np.ones(len(table), bool) if wrapped.blank is None else ~wrapped.blank
        if names:
            located = wrapped.geometry.to_frame() if names == shapes else table[names]
            present &= as_table(located).locations().frame.notna().all(axis=1).to_numpy()
            if not present.any():
                raise ValueError("No row has a location.")
        kept = np.flatnonzero(present)
        if len(kept) < len(table):
            table, located = table.iloc[kept], None if located is None else located.iloc[kept]
        others = table.drop(columns=[*names, *shapes])
        unused = roles.unusable(others.drop(columns=list(fields)))
        for own_field in fields.values():
            unused |= {name: why for name, why in own_field.reasons.items() if name in others}
        usable = [name for name in others if name not in unused]
        fixed = weights, groups, time, tuple(names), located
        grid = wrapped if wrapped.gridded else None
        return cls(original, table, kept, suggested, *fixed, usable, unused, grid, wrapped.geometry)

    def with_names(self, names: Any) -> Self:
        """Let a column name the rows. It is then no feature. None leaves it to the table."""
        if (names := self.suggested.get("names") if names is None else names) is None:
            return self
        (name,) = self.named([names], "the names")
        has_reason = name in self.unused or name == self.groups
        return replace(self if has_reason else self.without(name, Reason.NAMES), names=name)

    def looking(self, ahead: int | None) -> Self:
        """Take any target from so many steps later in each row's group."""
        if ahead is None:
            return self
        if self.time is None:
            raise ValueError("ahead needs to know what is later: name the time.")
        groups = self.table[self.groups] if self.groups else None
        return replace(self, ahead=ahead, later=later_rows(self.table[self.time], groups, ahead))

    def as_target(self, name: str) -> pd.Series:
        """Return a column as a target: its later values, if the table looks `ahead`."""
        if self.ahead is None or self.later is None:
            return self.table[name]
        return shifted(self.table[name], self.later, self.ahead)

    @cached_property
    def row_names(self) -> pd.Series | None:
        """Each kept row's name: from `names`, or else an index or first identifier of text."""
        if self.names is not None:
            return self.table[self.names].astype("string").fillna("")
        index = self.table.index
        if index.nlevels == 1 and index.inferred_type == "string":
            return pd.Series(index, index, "string")
        for name, reason in self.unused.items():
            column = self.table[name]
            is_text = reason == Reason.IDENTIFIER and kinds.kind_of(column) == "category"
            if is_text and not kinds.is_free_text(column):
                return column.astype("string").fillna("")
        return None

    def without(self, names: Any, reason: Reason = Reason.ASKED) -> Self:
        """Leave more columns out of the default roles."""
        ignored = dict.fromkeys(self.named(names, "a column to ignore"), reason)
        usable = [name for name in self.usable if name not in ignored]
        return replace(self, usable=usable, unused=self.unused | ignored)

    def recodings(self, target: TargetColumns) -> list[str]:
        """List the usable columns that follow from the target."""
        return self._findings(target)[0]

    def dependence(self, target: TargetColumns | None) -> Dependence:
        """Return what ties rows together: as it was named, or else as it is found."""
        if self.groups is not None or self.time is not None:
            return Dependence(self.groups or None, self.time)
        return self._findings(target)[1]

    def _findings(self, target: TargetColumns | None) -> tuple[list[str], Dependence]:
        key = target, isinstance(target, SurvivalColumns)
        if key not in self._by_target:
            self._by_target[key] = ([], Dependence()) if self.coords else self._examine(target)
        return self._by_target[key]

    def _examine(self, target: TargetColumns | None) -> tuple[list[str], Dependence]:
        names = _names(target)
        taken = {*names, self.weights, self.groups, *fields_in(self.table)}
        others = [name for name in self.usable if name not in taken]
        targets, features = [self.table[name] for name in names], self.table[others]
        following = {name for column in targets for name in recodings(features, column)}
        if isinstance(target, SurvivalColumns):
            following |= set(accumulating(features, *targets))
        recoded, y = [name for name in others if name in following], next(iter(targets), None)
        unreadable = [n for n, why in self.unused.items() if why in (Reason.LISTS, Reason.OBJECTS)]
        shapes = [] if self.geometry is None else [str(self.geometry.name)]
        barred = {*names, self.weights, *recoded, *unreadable, *shapes}
        found = find_dependence(self.table[[n for n in self.table if n not in barred]], y)
        if shapes and found == Dependence():
            found = Dependence(place=tuple(shapes))
        return recoded, found

    def left_out(self, target: TargetColumns | None) -> dict[str, Reason]:
        """Say which columns are not features by default, and why. Some feature always remains."""
        reasons = dict(self.unused)
        recoded = [] if target is None else self.recodings(target)
        for more in (self.dependence(target).left_out, dict.fromkeys(recoded, Reason.RECODING)):
            if set(self.usable) - {*_names(target), self.weights, *reasons, *more}:
                reasons |= more
        return reasons

    def default_features(self, target: TargetColumns) -> list[str]:
        """List the columns that describe rows and have no other role; failing those, a text."""
        names = _names(target)
        barred = {*names, self.weights, *self.left_out(target), *self.suggested.get("ignore", ())}
        features = [name for name in self.usable if name not in barred]
        texts = [
            name
            for name in self.unused
            if name not in names and kinds.is_free_text(self.table[name])
        ]
        if self.suggested.get("text") in texts:
            features = []
        return [] if self.coords else features or texts[:1]

    def default_paired(self, features: list[str]) -> tuple[list[str], dict[str, Reason]]:
        """List the numeric columns with no other role, and say why any of them is left out."""
        barred = {*features, self.weights, self.groups, self.time}
        paired = [name for name in roles.numeric(self.table, self.usable) if name not in barred]
        echoes = roles.restating_location(self.table[paired], self.places) if self.coords else []
        kept = [n for n in paired if n not in echoes and not identifiers.is_code(self.table[n])]
        return kept, dict.fromkeys(echoes, Reason.LOCATION)

    @property
    def n_unplaced(self) -> int:
        """The number of rows without a location."""
        return len(self.original) - len(self.kept)

    @property
    def places(self) -> Floats:
        """Each kept row's two coordinates."""
        return np.asarray(as_table(self.located).locations().frame.to_numpy(float))

    def named(self, names: Any, role: str) -> list[str]:
        """Return one or more column names as text, after checking them."""
        return list(dict.fromkeys(roles.find_columns(self.table, _listed(names), role)))

    def offered(self, *chosen: str) -> list[str]:
        """List the columns for a menu: the usable ones, and any that the user chose."""
        wanted = {*self.usable, *chosen}
        return [name for name in self.table if name in wanted]

    def features(self, names: Any) -> pd.DataFrame:
        """Return X: the location on a map, or else these columns."""
        if self.coords:
            return self.located
        if not names:
            raise ValueError("There is no feature to cluster by. Choose at least one.")
        return self.table[self.named(names, "a feature")]

    def with_roles(self, X: pd.DataFrame, y: Any, target: TargetColumns | None) -> Table:
        """Return the features with `y`, of the `target` or paired, and all the fixed roles."""
        paired = isinstance(y, pd.DataFrame)
        weights = None if self.weights is None else self.table[self.weights]
        dependence = self.dependence(target)
        if self.geometry is not None and dependence.place == (self.geometry.name,):
            places = geography.points_of(self.geometry, planar=False).to_numpy(float)
            groups = pd.Series(blocks_of_space(places[self.kept]))
        else:
            groups = dependence.groups(self.table)
        table = attach(as_table(X), y, weights, paired=paired)
        time = dependence.times(self.table)
        return replace(table, groups=groups, time=time, dependence=dependence, insisted=True)

    def rows(self, positions: Any) -> pd.DataFrame:
        """Return the kept rows at these positions, as the user gave them."""
        return self.original.iloc[self.kept[positions]]

    def mask(self, rows: Any) -> Mask:
        """Turn a mask or index labels of the user's table into a mask of the kept rows."""
        if self.grid is not None and isinstance(rows, xr.DataArray):
            rows = as_column(rows, self.grid, "rows")
        positions = pd.Series(np.arange(len(self.original)), self.original.index).loc[rows]
        return np.isin(self.kept, positions)

    def by_row(self, values: np.ndarray, name: str, fill: Any) -> Any:
        """Return a value of each kept row as a column of the user's table, or on their grid."""
        column = np.full(len(self.original), fill, values.dtype)
        column[self.kept] = values
        if self.grid is not None:
            return replace(self.grid, blank=None).answer(column, name)
        return pd.Series(column, self.original.index, name=name)


def _names(target: TargetColumns | None) -> list[str]:
    return [] if target is None else _listed(target)


def _listed(names: Any) -> list[str]:
    return [str(name) for name in (names if is_list_like(names) else [names])]
