"""The table that an explorer was given, with the roles that stay fixed while it is open."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from dcviz.core.types import Floats, Ints, Mask
from dcviz.data import geography, roles
from dcviz.data.tables import as_table


@dataclass(frozen=True)
class Source:
    """The user's table as it came (`original`), and its `kept` rows under text names (`table`).

    Only rows without a location, on a map, are not kept.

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

    @classmethod
    def of(cls, data: Any, coords: Any = None, weights: Any = None, groups: Any = None) -> Self:
        """Check the fixed roles. `coords` is two names, or a GeoDataFrame's geometry column."""
        wrapped, suggested = as_table(data), roles.suggested_roles(data)
        table, kept, located = wrapped.frame, np.arange(len(wrapped.frame)), None
        if groups is None and suggested.get("groups") in table.columns:
            groups = suggested["groups"]
        weights, groups = (None if name is None else str(name) for name in (weights, groups))
        names = (
            () if coords is None else tuple(map(str, coords if is_list_like(coords) else [coords]))
        )
        for role, given in {
            "weights": [weights],
            "groups": [groups],
            "a coordinate": names,
        }.items():
            roles.require_columns(table, [name for name in given if name is not None], role)
        shapes = () if wrapped.geometry is None else (str(wrapped.geometry.name),)
        if names:
            located = wrapped.geometry.to_frame() if names == shapes else table[list(names)]
            kept = np.flatnonzero(geography.locations(as_table(located)).frame.notna().all(axis=1))
            if len(kept) == 0:
                raise ValueError("No row has a location.")
            table, located = table.iloc[kept], located.iloc[kept]
        others = table.drop(columns=[*names, *shapes])
        usable = roles.describing_columns(others)
        unused = {name: "an identifier or free text" for name in others if name not in {*usable}}
        original = data if isinstance(data, pd.DataFrame) else wrapped.frame
        return cls(
            original.copy(deep=False),
            table,
            kept,
            suggested,
            weights,
            groups,
            names,
            located,
            usable,
            unused,
        )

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
        listed = list(dict.fromkeys(map(str, names if is_list_like(names) else [names])))
        roles.require_columns(self.table, listed, role)
        return listed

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
        positions = pd.Series(np.arange(len(self.original)), self.original.index).loc[rows]
        return np.isin(self.kept, positions)

    def by_row(self, values: np.ndarray, name: str, fill: Any) -> pd.Series:
        """Return a value of each kept row as a column of the user's table."""
        column = np.full(len(self.original), fill, values.dtype)
        column[self.kept] = values
        return pd.Series(column, self.original.index, name=name)
