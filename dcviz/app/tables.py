"""A table on the workbench: where it came from, and the role of each column."""

import hashlib
import io
import os
import secrets
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from dcviz import datasets
from dcviz.data.columns import Columns, SurvivalColumns, TargetColumns
from dcviz.data.fields.column import fields_in
from dcviz.data.geography import geometry_of
from dcviz.data.schema import kinds, roles
from dcviz.data.treatment import Reason
from dcviz.export.script import Origin
from dcviz.io.reading.exclusions import Exclusion
from dcviz.io.reading.files import read_table
from dcviz.io.reading.netcdf import reading_for
from dcviz.io.reading.options import READ_AS
from dcviz.io.reading.totals import likely_totals

# Reading takes several times a file's size in memory, so visitors' files take turns.
_reading = threading.Lock()
# With this, a file's key in an address says nothing of its name or content.
_KEY_SECRET = secrets.token_bytes(32)
# The roles that only one column can have. But for the location's, they keep it from the features.
_LOCATION_ROLES = ("longitude", "latitude")
_OUTCOME_ROLES = ("event", "exposure")
_EXCLUSIVE_ROLES = ("weight", "group", "time", "name", *_OUTCOME_ROLES)
_SINGLE_ROLES = (*_LOCATION_ROLES, *_EXCLUSIVE_ROLES, "text")


@dataclass(frozen=True, eq=False)
class Sheet:
    """A bundled table, or a file with its `content`, which is kept to be read in another way.

    Attributes
    ----------
    key
        What it is known by, however it is read.
    """

    key: str
    origin: Origin
    content: bytes | Path | None = field(default=None, repr=False)

    @classmethod
    def of_file(cls, origin: Origin, content: bytes | Path) -> Self:
        """Return an upload or a file on disk. The same one always gets the same key."""
        digest = hashlib.blake2b(ascii(origin.name).encode(), key=_KEY_SECRET, digest_size=8)
        digest.update(content if isinstance(content, bytes) else os.fsencode(content.resolve()))
        options = reading_for(origin.name) | origin.options
        return cls(digest.hexdigest(), replace(origin, options=options), content)

    @property
    def label(self) -> str:
        """The table's name in a menu."""
        return Path(self.origin.name).name

    @cached_property
    def table(self) -> pd.DataFrame:
        """The table, read on first use."""
        return self.read()

    def read(self, **more: Any) -> pd.DataFrame:
        """Read the table anew, with `more` options of `read_table`."""
        name, options = self.origin.name, self.origin.options
        if self.content is None:
            return datasets.load(name, shapes=name == "counties", **options)
        source: Any = self.content
        if isinstance(source, bytes):
            source = io.BytesIO(source)
            source.name = name
        with _reading:
            return read_table(source, **options, **more)

    def read_with(self, **options: Any) -> Self:
        """Return the same file under further options of `read_table`; None unsets one."""
        merged = self.origin.options | options
        return self.read_as({name: v for name, v in merged.items() if v not in (None, [], ())})

    def read_as(self, options: dict[str, Any]) -> Self:
        """Return the same file under just these options. A bundled table can only lose rows."""
        if self.origin.bundled:
            options = {name: value for name, value in options.items() if name == "leave_out"}
        if options == self.origin.options:
            return self
        return replace(self, origin=replace(self.origin, options=options))

    @cached_property
    def columns(self) -> Columns:
        """The table's columns, as an explorer takes them, less those that it would refuse."""
        columns = Columns.of(self.table)
        spoilt = [name for name in columns.usable if kinds.stray_text(columns.table[name])]
        return columns.without(spoilt, Reason.STRAY_TEXT)

    @property
    def layout(self) -> tuple[str, object, int]:
        """What roles are remembered by: the file, its sheet or layer, and the columns' names."""
        name = self.table.attrs.get("sheet", self.origin.options.get("sheet"))
        return self.key, name, hash(tuple(self.table.columns))

    @cached_property
    def likely_totals(self) -> tuple[Exclusion, int] | None:
        """A test for rows that look like totals of others, and their number."""
        return likely_totals(self.table)

    @property
    def spoilt(self) -> list[str]:
        """The columns of numbers mixed with text, which no fit takes."""
        return [name for name, why in self.columns.unused.items() if why is Reason.STRAY_TEXT]

    def in_order(self, names: Iterable[str | None]) -> tuple[str, ...]:
        """Return those of `names` that are columns, as the table orders them."""
        wanted = set(names)
        return tuple(name for name in self.table.columns if name in wanted)

    def are_numbers(self, names: Sequence[str]) -> bool:
        """Tell whether there are such columns, and all hold numbers."""
        return bool(names) and len(roles.numeric(self.table, list(names))) == len(names)


@cache
def bundled(name: str) -> Sheet:
    """Return a bundled table, which all visitors share and none changes."""
    datasets.describe(name)
    return Sheet(name, Origin(name, bundled=True))


@dataclass(frozen=True)
class Roles:
    """What each column is for. Associative clustering has its own two sets: `own` and `paired`.

    Attributes
    ----------
    targets
        One column, or several of numbers.
    text
        A column to cluster by its words. The `features` wait until it has another role.
    displaced
        Columns that were features until they got their present role, and will be so again after.
    group
        False if the rows are known to be independent.
    ahead
        How many steps of the `time` later the target is taken.
    event_code
        The value that says that the event happened, where the column's own do not tell.
    """

    targets: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    text: str | None = None
    displaced: tuple[str, ...] = ()
    own: tuple[str, ...] | None = None
    paired: tuple[str, ...] | None = None
    longitude: str | None = None
    latitude: str | None = None
    shapes: str | None = None
    weight: str | None = None
    group: str | Literal[False] | None = None
    time: str | None = None
    name: str | None = None
    ahead: int | None = None
    event: str | None = None
    event_code: str | None = None
    exposure: str | None = None

    @classmethod
    def suggested(cls, sheet: Sheet, target: Any = None, coords: Any = None) -> Self:
        """Take the roles that came with the table, and guess the rest."""
        table, known = sheet.table, roles.suggested_roles(sheet.table)
        shapes = None if (geometry := geometry_of(table)) is None else str(geometry.name)
        coords = [
            name for name in sheet.columns.named(coords or (), "a coordinate") if name != shapes
        ]
        if len(coords) not in (0, 2):
            raise ValueError("The coordinates are two columns: longitude, then latitude.")
        lon, lat = coords or known.get("coords") or roles.likely_coords(table) or (None, None)
        if target is None:
            barred = {*known.get("ignore", ()), lon, lat}
            barred |= set(fields_in(table))
            usable = [name for name in sheet.columns.usable if name not in barred]
            target = known.get("target") or roles.likely_target(table, usable) or ()
        targets = tuple(sheet.columns.named(target, "the target"))
        suggested = cls(
            targets,
            longitude=lon,
            latitude=lat,
            shapes=None if coords else shapes,
            group=known.get("groups"),
            time=known.get("time"),
            name=known.get("names"),
        )
        return replace(suggested, features=suggested.default_features(sheet))

    @property
    def coords(self) -> Any:
        """The location, as `explore` takes it, or None."""
        named = self.longitude and self.latitude
        return self.shapes or ((self.longitude, self.latitude) if named else None)

    @property
    def coded_event(self) -> str | None:
        """The event, as `explore` takes it."""
        is_coded = self.event is not None and self.event_code is not None
        return f"{self.event}={self.event_code}" if is_coded else self.event

    @property
    def taken(self) -> set[str]:
        """The columns whose role keeps them from the features."""
        return {*self.targets, *filter(None, (getattr(self, role) for role in _EXCLUSIVE_ROLES))}

    def given(self, names: Sequence[str], role: str, associative: bool) -> Self:
        """Give columns a role, which they take from any other if only one can have it."""
        if role in _SINGLE_ROLES and len(names) > 1:
            raise ValueError(f"Only one column can be the {role}.")
        named = set(names)

        def updated(members: tuple[str, ...] | None, join: bool) -> Any:
            others = tuple(name for name in members or () if name not in named)
            if join:
                return (*others, *names)
            return None if members is None else others

        changes: dict[str, Any] = {
            single: None for single in _SINGLE_ROLES if getattr(self, single) in named
        }
        if role in ("group", "name"):  # a firm's rows may well be named after it
            changes = {own: None for own in changes if own not in ("group", "name")}
        if role in _SINGLE_ROLES:
            changes[role] = names[0]
        if role in _OUTCOME_ROLES:  # a target has one or the other
            changes |= dict.fromkeys([*_OUTCOME_ROLES, "event_code"]) | {role: names[0]}
        if associative or role in _EXCLUSIVE_ROLES:
            changes["own"] = updated(self.own, join=role == "feature")
            changes["paired"] = updated(self.paired, join=role == "paired")
        if not associative:
            changes["targets"] = tuple(names) if role == "target" else updated(self.targets, False)
        if role in ("feature", "left out") and not associative:
            changes["features"] = updated(self.features, join=role == "feature")
            changes["displaced"] = updated(self.displaced, join=False)
        if role == "feature" and not associative:
            changes["text"] = None
        return replace(self, **changes)._with_features_apart(named)

    def without(self, role: str) -> Self:
        """Give a role that only one column can have to none."""
        unset: dict[str, Any] = {role: None}
        return replace(self, **unset)._with_features_apart(set())

    def _with_features_apart(self, named: set[str]) -> Self:
        """Displace the `named` features that have another role, and bring back any that is free."""
        taken = self.taken
        leaving = [name for name in self.features if name in taken & named]
        returning = [name for name in self.displaced if name not in taken]
        return replace(
            self,
            features=(*(name for name in self.features if name not in leaving), *returning),
            displaced=(*(name for name in self.displaced if name in taken), *leaving),
        )

    def with_event(self, event: str, sheet: Sheet) -> Self:
        """Name the event's column, or that and its code, as in "status=Dead"."""
        name, equals, code = event.rpartition("=")
        has_code = bool(equals) and event not in sheet.table.columns
        column = sheet.columns.named(name.strip() if has_code else event, "the event")
        named = self.given(column, "event", associative=False)
        return replace(named, event_code=code.strip() if has_code else None)

    def default_features(self, sheet: Sheet) -> tuple[str, ...]:
        """Return the features that go with the other roles, until the user chooses."""
        if not self.targets:
            return ()
        return sheet.in_order(set(sheet.columns.default_features(self._outcome)) - self.taken)

    def after(self, before: "Roles", sheet: Sheet) -> Self:
        """Suit the other roles to the target, if that is not the same as `before`."""
        if not self.targets or (self._outcome, self.event) == (before._outcome, before.event):
            return self
        suited = self
        if len(self.targets) > 1 or not sheet.are_numbers(self.targets):
            suited = self.without("event").without("exposure")
        if set(before.features) == set(before.default_features(sheet)):
            return replace(suited, features=suited.default_features(sheet))
        wanted = set(suited.features) - set(sheet.columns.recodings(suited._outcome))
        return replace(suited, features=sheet.in_order(wanted))

    def reread(self, before: Sheet, sheet: Sheet) -> Self:
        """Suit the features to another reading of the same columns."""
        if set(self.features) == set(self.default_features(before)):
            return replace(self, features=self.default_features(sheet))
        forced = {
            name for option in READ_AS.values() for name in sheet.origin.options.get(option, ())
        }
        mended = forced & set(before.columns.unused) & set(sheet.columns.usable)
        wanted = {*self.features, *(mended - self.taken)} - set(sheet.spoilt)
        return replace(self, features=sheet.in_order(wanted))

    @property
    def _outcome(self) -> TargetColumns:
        """The target with its event or exposure, as `Columns` takes them."""
        if self.event is not None and len(self.targets) == 1:
            return SurvivalColumns(self.targets[0], self.event)
        names = (*self.targets, *filter(None, [self.exposure]))
        return names[0] if len(names) == 1 else names
