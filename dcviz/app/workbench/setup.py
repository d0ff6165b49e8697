"""The one description of what a workbench shows, which all else follows."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from dcviz import datasets
from dcviz.analysis.cubes import as_asked
from dcviz.analysis.plan import require_method
from dcviz.app.explorer import Explorer
from dcviz.app.tables import Roles, Sheet, bundled
from dcviz.data.fields.column import fields_in
from dcviz.data.fields.targets import stand_in_of
from dcviz.data.schema import kinds
from dcviz.export.script import Origin

EXAMPLE = "churn"
# The options of `explore` that name one column, each with its field of `Roles`.
SINGLE_OPTIONS = {
    "weights": "weight",
    "groups": "group",
    "time": "time",
    "names": "name",
    "event": "event",
    "exposure": "exposure",
}
ROLE_OPTIONS = ("target", "features", "paired", "coords", *SINGLE_OPTIONS)
# Clusters' names go by numbers, which a new fit deals out anew. A `Desk` keeps them by their rows.
_NOT_SETTINGS = (*ROLE_OPTIONS, "method", "on_map", "ahead", "cluster_names")
# The settings that mean nothing for another target.
_OF_THE_TARGET = ("positive", "outcome", "bins")


def sheet_of(source: str | os.PathLike | None, options: dict[str, Any]) -> Sheet:
    """Return a file with these options of `read_table`, a bundled table, or else the example."""
    if source is None:
        return bundled(EXAMPLE).read_as(options)
    path = Path(source).expanduser()
    if source in datasets.names() and not path.exists():
        return bundled(str(source)).read_as(options)
    name = path.name if path.is_absolute() else str(source)
    return Sheet.of_file(Origin(name, options=options), path)


def settings_among(options: dict[str, Any]) -> dict[str, Any]:
    """Return those of an explorer's options that a setup keeps as its settings."""
    return {name: value for name, value in options.items() if name not in _NOT_SETTINGS}


@dataclass(frozen=True)
class Setup:
    """A table, how it is read, its columns' roles, a method, and the settings of each one tried.

    It is plain data, and never changes. The pages, the address, undo and a reload all start from
    one, and so does the explorer whose result is exported.

    Attributes
    ----------
    table, origin
        The key of its `Sheet`; and its name and reading options, with the rows that are left out.
    on_map
        Whether the clusters are geographic regions.
    all_settings
        Those that the user has made, by `variant`. The one that was last shown comes last.
    guessed
        Whether the target is a guess that the user has not yet answered.
    chosen
        The number of clusters that was chosen from the data, by `variant`.
    """

    table: str
    origin: Origin
    roles: Roles = field(default_factory=Roles)
    method: str = "dc"
    on_map: bool = False
    all_settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    guessed: bool = field(default=False, compare=False)
    chosen: dict[str, int] = field(default_factory=dict, compare=False)

    @classmethod
    def from_options(cls, sheet: Sheet, options: dict[str, Any]) -> Self:
        """Follow the options of `explore`, and the suggested roles where they say nothing."""
        given = {name: value for name, value in options.items() if value is not None}
        roles = Roles.suggested(sheet, given.get("target"), given.get("coords"))
        has_target = "target" in given or sheet.origin.bundled
        is_bare_cube = roles.targets == (stand_in_of(fields_in(sheet.table)),)
        if is_bare_cube and not has_target and "method" not in given:  # as `explore` maps a cube
            *_, method, settings = as_asked(sheet.table, None, None, given)
            settings |= {"method": method, "target": roles.targets[0]}
            return cls.from_options(sheet, settings)
        usual_method = "ac" if roles.shapes is not None and not has_target else "dc"
        method = require_method(given.get("method", usual_method))
        suggested = roles
        for option, role in SINGLE_OPTIONS.items():
            if option == "event" and given.get(option):
                roles = roles.with_event(given[option], sheet)
            elif given.get(option):
                named = sheet.columns.named(given[option], f"the {role}")
                roles = roles.given(named, role, associative=False)
            elif option in given:  # "" is none, and groups=False also looks for none
                unset: dict[str, Any] = {role: None if given[option] == "" else False}
                roles = replace(roles, **unset)
        roles = replace(roles.after(suggested, sheet), ahead=given.get("ahead"))
        sets = {"features": "own" if method == "ac" else "features", "paired": "paired"}
        named_sets: dict[str, Any] = {
            name: tuple(sheet.columns.named(given[option], "a feature"))
            for option, name in sets.items()
            if option in given
        }
        guessed = not has_target and method != "ac"
        setup = cls(sheet.key, sheet.origin, replace(roles, **named_sets), guessed=guessed)
        return setup.with_options(options | {"method": method})

    @property
    def variant(self) -> str:
        """What an explorer and its settings are remembered by."""
        return f"{self.method} on the map" if self.on_map else self.method

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that the user has made for the method on screen."""
        return self.all_settings.get(self.variant, {})

    @property
    def exact_settings(self) -> dict[str, Any]:
        """The `settings`, with the number of clusters also if that was chosen from the data."""
        chosen = self.chosen.get(self.variant)
        return self.settings if chosen is None else {"n_clusters": chosen} | self.settings

    @property
    def can_map(self) -> bool:
        """Whether the rows have a location, and the method can find regions."""
        return self.roles.coords is not None and self.method in ("dc", "ac")

    @property
    def can_look_ahead(self) -> bool:
        """Whether the target can be taken from a later row."""
        return self.method != "ac" and self.roles.time is not None and self.roles.event is None

    @property
    def by_text(self) -> bool:
        """Whether the clusters are by one column's words."""
        return self.roles.text is not None and self.variant == "dc"

    @property
    def offered_roles(self) -> list[str]:
        """The roles that a column can have under the method."""
        roles = ["paired" if self.method == "ac" else "target"]
        if not self.on_map:
            roles += ["feature", "text"] if self.method == "dc" else ["feature"]
        outcome_roles = [] if self.method == "ac" else ["event", "exposure"]
        return [
            *roles,
            "left out",
            *outcome_roles,
            "longitude",
            "latitude",
            "weight",
            "group",
            "time",
            "name",
        ]

    def under(self, method: str, on_map: bool | None = None) -> Self:
        """Return the setup with a method: as that was last shown, unless `on_map` says."""
        if on_map is None:
            tried = [variant for variant in self.all_settings if variant.split()[0] == method]
            on_map = tried[-1] != method if tried else method == "ac"
        setup = replace(self, method=method)
        return replace(setup, on_map=bool(on_map) and setup.can_map)

    def with_settings(self, settings: dict[str, Any]) -> Self:
        """Return the setup with these settings for the method on screen."""
        others = {name: own for name, own in self.all_settings.items() if name != self.variant}
        return replace(self, all_settings=others | {self.variant: settings})

    def with_options(self, options: dict[str, Any]) -> Self:
        """Return the setup with the method and the settings among these options of `explore`."""
        setup = self.under(
            require_method(options.get("method", self.method)), options.get("on_map")
        )
        return setup.with_settings(setup.settings | settings_among(options))

    def with_roles(self, roles: Roles) -> Self:
        """Return the setup with other roles. It leaves the map if they have no location."""
        gains_location = self.roles.coords is None and self.method == "ac"
        setup = replace(self, roles=roles)
        if (roles.targets, roles.event) != (self.roles.targets, self.roles.event):
            all_settings = {
                variant: {name: own[name] for name in own if name not in _OF_THE_TARGET}
                for variant, own in self.all_settings.items()
            }
            setup = replace(setup, all_settings=all_settings, guessed=False)
        return setup.under(self.method, self.on_map or gains_location)

    def moved_to(self, sheet: Sheet) -> Self:
        """Return the setup for another table with its columns, less any feature that is spoilt."""
        features = sheet.in_order(set(self.roles.features) - set(sheet.spoilt))
        roles = replace(self.roles, features=features)
        return replace(self, table=sheet.key, origin=sheet.origin, roles=roles)

    def suits(self, table: pd.DataFrame) -> bool:
        """Tell whether a table has every column that has a role."""
        return set(self.role_by_column()) <= set(table.columns)

    def same_rows_as(self, other: "Setup") -> bool:
        """Tell whether all agrees that an explorer cannot change: the table and its fixed roles."""
        return (self.table, self.origin) == (other.table, other.origin) and all(
            getattr(self.roles, role) == getattr(other.roles, role)
            for role in ("coords", "weight", "group", "time", "name", "ahead")
        )

    def role_by_column(self) -> dict[str, str]:
        """Return the role of each column that is not left out under the method."""
        roles, is_associative = self.roles, self.method == "ac"
        singles = [
            "name",
            "weight",
            "group",
            "time",
            *([] if is_associative else ["event", "exposure"]),
        ]
        if self.on_map or self.by_text:
            features: tuple[str, ...] = ()
        else:
            features = (roles.own or ()) if is_associative else roles.features
        # Of two roles, the later is shown.
        members = [
            *((role, [getattr(roles, role)]) for role in singles),
            ("paired", roles.paired or () if is_associative else ()),
            ("feature", features),
            ("text", [roles.text] if self.by_text else []),
            *((role, [getattr(roles, role)]) for role in ("longitude", "latitude", "shapes")),
            ("target", () if is_associative else roles.targets),
        ]
        return {name: role for role, names in members for name in names if name}

    def columns(self, sheet: Sheet) -> dict[str, Any]:
        """Return the roles that the method's explorer can change, as it takes them."""
        roles = self.roles
        if self.method == "ac":
            return self._two_sets(sheet)
        if not roles.targets:
            raise ValueError("Choose the column that you care about, as the target.")
        target = roles.targets[0] if len(roles.targets) == 1 else roles.targets
        columns: dict[str, Any] = {
            "target": target,
            "event": roles.coded_event,
            "exposure": roles.exposure,
        }
        if not self.on_map:
            columns["features"] = list(
                sheet.in_order([roles.text] if self.by_text else roles.features)
            )
        return columns

    def _two_sets(self, sheet: Sheet) -> dict[str, Any]:
        own, paired = self.roles.own, self.roles.paired
        if self.on_map:
            return {} if paired is None else {"paired": list(sheet.in_order(paired))}
        if paired is None:
            paired = self.roles.targets
        if own is None:  # a map may have paired every column, and then the first stands alone
            own = tuple(set(self.roles.features) - set(paired)) or paired[:1]
        return {"features": list(sheet.in_order(own)), "paired": list(sheet.in_order(paired))}

    def following(self, explorer: Explorer, sheet: Sheet) -> Self:
        """Return the setup with the columns and the settings that its explorer has."""
        settings = settings_among(explorer.changed_settings())
        chosen = {name: count for name, count in self.chosen.items() if name != self.variant}
        if self.method == "dc" and "n_clusters" not in settings:
            chosen[self.variant] = explorer.n_clusters
        setup = self.with_roles(self._roles_in(explorer, sheet))
        return replace(setup.with_settings(settings), chosen=chosen)

    def _roles_in(self, explorer: Explorer, sheet: Sheet) -> Roles:
        before, ticked = self.roles, sheet.in_order(explorer.features)
        if self.method == "ac":
            own = before.own if self.on_map else ticked
            return replace(before, own=own, paired=sheet.in_order(explorer.paired))
        targets = explorer.targets()
        roles = (
            before if tuple(targets) == before.targets else before.given(targets, "target", False)
        )
        event, exposure = explorer.event, explorer.exposure
        if event != roles.coded_event:
            roles = roles.with_event(event, sheet) if event else roles.without("event")
        if exposure != roles.exposure:
            roles = (
                roles.given([exposure], "exposure", False)
                if exposure
                else roles.without("exposure")
            )
        if self.on_map:
            return roles.after(before, sheet)
        only = ticked[0] if self.method == "dc" and len(ticked) == 1 else None
        if only is not None and (only == before.text or kinds.is_free_text(sheet.table[only])):
            return replace(roles, text=only)
        text = None if self.method == "dc" else before.text
        return replace(roles, features=ticked, text=text)
