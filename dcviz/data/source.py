"""The table that an explorer was given, with the roles that stay fixed while it is open."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from pandas.api.types import is_list_like

from dcviz.core.types import Floats, Ints, Mask
from dcviz.data import geography
from dcviz.data.schema import identifiers, kinds, roles
from dcviz.data.table import Table, as_table
from dcviz.data.treatment import Reason
from dcviz.data.validation import as_column


@dataclass(frozen=True)
class Source:
    """The user's table as it came (`original`), and its `kept` rows under text names (`table`).

    Only rows without a location, on a map, and the empty cells of a grid are not kept.

    Attributes
    ----------
    coords, located
        The names of the location's columns, and the location as a model takes it.
    usable, unused
        The columns that describe rows, and for each of the others why not.
    """

    original: pd.DataFrame
    table: pd.DataFrame
    kept: Ints
    suggested: dict
    weights: str | None
    groups: str | None
    coords: tuple[str, ...]
    located: Any
    usable: list[str]
    unused: dict[str, str]
    grid: Table | None

    @classmethod
    def of(cls, data: Any, coords: Any = None, weights: Any = None, groups: Any = None) -> Self:
        """Check the fixed roles. `coords` is two names, or a GeoDataFrame's geometry column."""
        wrapped, suggested = as_table(data), roles.suggested_roles(data)
        table, located = wrapped.frame, None
        if groups is None and suggested.get("groups") in table.columns:
            groups = suggested["groups"]
        names = [] if coords is None else _listed(coords)
        table = wrapped.with_coords(names)
        original = data.copy(deep=False) if isinstance(data, pd.DataFrame) else table
        weights, groups = (
            None if name is None else roles.find_columns(table, [str(name)], role)[0]
            for name, role in ((weights, "weights"), (groups, "groups"))
        )
        names = roles.find_columns(table, names, "a coordinate")
        shapes = [] if wrapped.geometry is None else [str(wrapped.geometry.name)]
        present = np.ones(len(table), bool) if wrapped.blank is None else ~wrapped.blank
        if names:
            located = wrapped.geometry.to_frame() if names == shapes else table[names]
            present &= geography.locations(as_table(located)).frame.notna().all(axis=1).to_numpy()
            if not present.any():
                raise ValueError("No row has a location.")
        kept = np.flatnonzero(present)
        if len(kept) < len(table):
            table, located = table.iloc[kept], None if located is None else located.iloc[kept]
        others = table.drop(columns=[*names, *shapes])
        unused: dict[str, str] = dict(roles.unusable(others))
        usable = [name for name in others if name not in unused]
        fixed = weights, groups, tuple(names), located
        grid = wrapped if wrapped.gridded else None
        return cls(original, table, kept, suggested, *fixed, usable, unused, grid)

    def without(self, names: Any) -> Self:
        """Leave more columns out of the default roles."""
        ignored = dict.fromkeys(self.named(names, "a column to ignore"), Reason.ASKED)
        usable = [name for name in self.usable if name not in ignored]
        return replace(self, usable=usable, unused=self.unused | ignored)

    def default_features(self, target: str) -> list[str]:
        """List the columns that describe rows and have no other role; failing those, a text."""
        barred = {target, self.weights, self.groups, *self.suggested.get("ignore", ())}
        features = [name for name in self.usable if name not in barred]
        texts = [
            name for name in self.unused if name != target and kinds.is_free_text(self.table[name])
        ]
        if self.suggested.get("text") in texts:
            features = []
        return [] if self.coords else features or texts[:1]

    def default_paired(self, features: list[str]) -> tuple[list[str], dict[str, str]]:
        """List the numeric columns with no other role, and say why any of them is left out."""
        barred = {*features, self.weights, self.groups}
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
        return np.asarray(geography.locations(as_table(self.located)).frame.to_numpy(float))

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

    def extras(self) -> list[pd.Series | None]:
        """Return the weights and the groups."""
        return [None if name is None else self.table[name] for name in (self.weights, self.groups)]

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


def _listed(names: Any) -> list[str]:
    return [str(name) for name in (names if is_list_like(names) else [names])]
