"""What the workbench analyses: a table, its columns' roles and a method."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from dcviz import datasets
from dcviz.analysis.plan import require_method
from dcviz.app.explorer import Explorer
from dcviz.app.methods import EXPLORERS
from dcviz.app.tables import Roles, Sheet, bundled
from dcviz.data.schema.roles import find_columns
from dcviz.data.treatment import Reason
from dcviz.export.script import Origin

EXAMPLE = "churn"
# The options of `explore` that decide the setup. All others are the explorer's settings.
SETUP_OPTIONS = ("target", "coords", "method", "features", "paired", "on_map")


def sheet_of(source: str | os.PathLike | None, options: dict[str, Any]) -> Sheet:
    """Return a file with these options of `read_table`, a bundled table, or else the example."""
    if source is None:
        return bundled(EXAMPLE)
    path = Path(source).expanduser()
    if source in datasets.names() and not path.exists():
        return bundled(str(source))
    return Sheet(Origin(path.name if path.is_absolute() else str(source), options=options), path)


@dataclass(frozen=True)
class Setup:
    """All that an explorer is built from, besides its settings.

    Attributes
    ----------
    on_map
        Whether the clusters are geographic regions.
    """

    sheet: Sheet
    roles: Roles
    method: str = "dc"
    on_map: bool = False

    @classmethod
    def from_options(cls, sheet: Sheet, suggested: Roles, options: dict[str, Any]) -> Self:
        """Follow the options of `explore`, and the suggested roles where they say nothing."""
        has_target = options.get("target") is not None or sheet.origin.bundled
        usual_method = "ac" if suggested.shapes is not None and not has_target else "dc"
        method = require_method(options.get("method") or usual_method)
        fields = {"features": "own" if method == "ac" else "features", "paired": "paired"}
        named: dict[str, Any] = {
            field: tuple(find_columns(sheet.table, options[option], "a feature"))
            for option, field in fields.items()
            if option in options
        }
        setup = cls(sheet, replace(suggested, **named), method)
        return setup.mapped(bool(options.get("on_map", method == "ac")))

    @property
    def key(self) -> tuple[str, bool]:
        """What an explorer and its settings are remembered by."""
        return self.method, self.on_map

    @property
    def can_map(self) -> bool:
        """Whether the rows have a location, and the method can find regions."""
        return self.roles.coords is not None and self.method in ("dc", "ac")

    def mapped(self, on_map: bool) -> Self:
        """Return the setup off the map, or on it if that is possible."""
        return replace(self, on_map=on_map and self.can_map)

    @property
    def offered_roles(self) -> list[str]:
        """The roles that a column can have under the method."""
        roles = ["paired" if self.method == "ac" else "target"]
        if not self.on_map:
            roles += ["feature", "text"] if self.method == "dc" else ["feature"]
        return [*roles, "left out", "longitude", "latitude", "weight", "group", "time"]

    def same_rows_as(self, other: "Setup") -> bool:
        """Tell whether the table, location, weights, groups and time agree, which are fixed."""
        return self.sheet is other.sheet and all(
            getattr(self.roles, role) == getattr(other.roles, role)
            for role in ("coords", "weight", "group", "time")
        )

    def columns(self) -> dict[str, Any]:
        """Return the roles as the method's explorer takes them."""
        roles = self.roles
        if self.method != "ac":
            if roles.target is None:
                raise ValueError("Choose the column that matters, as the target.")
            if self.on_map:
                return {"target": roles.target}
            return {"target": roles.target, "features": self._in_table_order(roles.features)}
        if self.on_map:
            return {} if roles.paired is None else {"paired": self._in_table_order(roles.paired)}
        paired = [roles.target] if roles.paired is None or roles.own is None else roles.paired
        features = set(roles.features) - set(paired) if roles.own is None else roles.own
        return {"features": self._in_table_order(features), "paired": self._in_table_order(paired)}

    def _in_table_order(self, names: Iterable[str | None]) -> list[str]:
        wanted = set(names)
        return [name for name in self.sheet.table.columns if name in wanted]

    def with_columns_of(self, explorer: Explorer) -> Self:
        """Return the setup with the columns that are ticked in its explorer."""
        if self.method == "ac":
            features = None if self.on_map else tuple(explorer.features)
            roles = replace(self.roles, own=features, paired=tuple(explorer.paired))
        else:
            features = self.roles.features if self.on_map else tuple(explorer.features)
            roles = replace(self.roles, target=explorer.target, features=features)
        return replace(self, roles=roles)

    def build_explorer(self, settings: dict[str, Any]) -> Explorer:
        """Return a new explorer, once its first fit is done."""
        sheet, roles, columns = self.sheet, self.roles, self.columns()
        if self.on_map:
            wanted = {*roles.features, roles.target, *columns.get("paired", ())}
            spare = [name for name in sheet.table if name not in wanted]
            settings = settings | {"coords": roles.coords, "spare": spare}
        spoilt = [name for name, why in sheet.columns.unused.items() if why is Reason.STRAY_TEXT]
        settings = settings | {"spoilt": spoilt}
        table = sheet.table.copy(deep=False)
        table.attrs = {name: value for name, value in table.attrs.items() if name != "roles"}
        explorer = EXPLORERS[self.method](
            table, weights=roles.weight, groups=roles.group, time=roles.time, **columns, **settings
        )
        explorer.origin = sheet.origin
        return explorer
