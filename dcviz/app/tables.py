"""A table on the workbench: where it came from, and the role of each column."""

import io
import threading
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from dcviz import datasets
from dcviz.data.columns import Columns
from dcviz.data.geography import geometry_of
from dcviz.data.schema import kinds, roles
from dcviz.data.treatment import Reason
from dcviz.export.script import Origin
from dcviz.io.reading.files import read_table

# Reading takes several times a file's size in memory, so visitors' files take turns.
_reading = threading.Lock()


@dataclass(frozen=True, eq=False)
class Sheet:
    """A bundled table, or a file with its `content`, which is kept to be read in another way."""

    origin: Origin
    content: bytes | Path | None = field(default=None, repr=False)

    @property
    def label(self) -> str:
        """The table's name in a menu."""
        return Path(self.origin.name).name

    @cached_property
    def table(self) -> pd.DataFrame:
        """The table, read on first use."""
        if self.content is None:
            return datasets.load(self.origin.name, shapes=self.origin.name == "counties")
        source: Any = self.content
        if isinstance(source, bytes):
            source = io.BytesIO(source)
            source.name = self.origin.name
        with _reading:
            return read_table(source, **self.origin.options)

    def read_with(self, **options: Any) -> Self:
        """Return the same file under other options of `read_table`; None unsets one."""
        merged = {k: v for k, v in (self.origin.options | options).items() if v not in (None, [])}
        return replace(self, origin=replace(self.origin, options=merged))

    @cached_property
    def columns(self) -> Columns:
        """The table's columns, as an explorer takes them, less those that it would refuse."""
        columns = Columns.of(self.table)
        spoilt = [name for name in columns.usable if kinds.stray_text(columns.table[name])]
        return columns.without(spoilt, Reason.STRAY_TEXT)


@cache
def bundled(name: str) -> Sheet:
    """Return a bundled table, which all visitors share and none changes."""
    datasets.describe(name)
    return Sheet(Origin(name, bundled=True))


@dataclass(frozen=True)
class Roles:
    """What each column is for. Associative clustering has its own two sets: `own` and `paired`."""

    target: str | None = None
    features: tuple[str, ...] = ()
    own: tuple[str, ...] | None = None
    paired: tuple[str, ...] | None = None
    longitude: str | None = None
    latitude: str | None = None
    shapes: str | None = None
    weight: str | None = None
    group: str | None = None
    time: str | None = None

    @classmethod
    def suggested(cls, sheet: Sheet, target: str | None = None, coords: Any = None) -> Self:
        """Take the roles that came with the table, and guess the rest."""
        table, known = sheet.table, roles.suggested_roles(sheet.table)
        shapes = None if (geometry := geometry_of(table)) is None else str(geometry.name)
        coords = roles.find_columns(table, list(coords or ()), "a coordinate")
        if len(coords) not in (0, 2):
            raise ValueError("The coordinates are two columns: longitude, then latitude.")
        lon, lat = coords or known.get("coords") or roles.likely_coords(table) or (None, None)
        barred = {*known.get("ignore", ()), lon, lat}
        usable = [name for name in sheet.columns.usable if name not in barred]
        if target is not None:
            (target,) = roles.find_columns(table, [target], "the target")
        target = target or known.get("target") or roles.likely_target(table, usable)
        features = () if target is None else tuple(sheet.columns.default_features(target))
        shapes = None if coords else shapes
        return cls(target, features, None, None, lon, lat, shapes, None, known.get("groups"))

    def after(self, before: "Roles", sheet: Sheet) -> Self:
        """Give a new target its own default features, if the one `before` had its own."""
        if self.target in (None, before.target):
            return self
        defaults = () if before.target is None else sheet.columns.default_features(before.target)
        if set(before.features) != set(defaults):
            return self
        return replace(self, features=tuple(sheet.columns.default_features(str(self.target))))

    @property
    def coords(self) -> Any:
        """The location, as `explore` takes it, or None."""
        named = self.longitude and self.latitude
        return self.shapes or ((self.longitude, self.latitude) if named else None)

    def of(self, name: str, paired: bool, on_map: bool) -> str:
        """Return a column's role under a method."""
        if paired and name in (self.paired or ()) and (on_map or name not in (self.own or ())):
            return "paired"
        if not paired and name == self.target:
            return "target"
        if name in (self.longitude, self.latitude):
            return "longitude" if name == self.longitude else "latitude"
        if not on_map and name in ((self.own or ()) if paired else self.features):
            return "feature"
        fixed = (role for role in ("shapes", *_SINGLE[1:]) if getattr(self, role) == name)
        return next(fixed, "left out")

    def given(self, name: str, role: str, paired: bool) -> Self:
        """Give a column a role, which it takes from any other column if only one can have it."""
        changes: dict[str, Any] = {}
        if role == "text":
            return replace(self.given(name, "feature", paired), features=(name,))
        for single in _SINGLE:
            if role == single or (
                getattr(self, single) == name and (single != "target" or not paired)
            ):
                changes[single] = name if role == single else None
        lists = {"own": "feature", "paired": "paired"} if paired else {"features": "feature"}
        if role in _SINGLE[1:]:
            lists = dict.fromkeys(("features", "own", "paired"), "")
        for part, member in lists.items():
            if (names := getattr(self, part)) is not None or role == member:
                others = tuple(other for other in names or () if other != name)
                changes[part] = (*others, name) if role == member else others
        return replace(self, **changes)


_SINGLE = ("target", "longitude", "latitude", "weight", "group", "time")
