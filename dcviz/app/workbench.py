"""The workbench's state: a table, its columns' roles, and an explorer for each method tried."""

import os
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import panel as pn

from dcviz import datasets
from dcviz.analysis.plan import require_method
from dcviz.app import links, widgets
from dcviz.app.explorer import Explorer
from dcviz.app.methods import EXPLORERS
from dcviz.app.runtime.memory import release_soon
from dcviz.app.tables import Roles, Sheet, bundled
from dcviz.app.workbench_view import WorkbenchView
from dcviz.data.schema import roles as column_roles
from dcviz.export.script import Origin


def sheet_of(source: str | os.PathLike, options: dict[str, Any]) -> Sheet:
    """Return a file, or the bundled table of that name."""
    path = Path(source).expanduser()
    if source in datasets.names() and not path.exists():
        return bundled(str(source))
    return Sheet(Origin(path.name if path.is_absolute() else str(source), options=options), path)


class Workbench(pn.viewable.Viewer):
    """Choose or upload a table, assign roles, and switch between the methods.

    ``model``, ``labels``, ``selection``, ``score`` and ``export`` are those of the `explorer` on
    screen. Its own methods block until the first fit is done.
    """

    def __init__(self, sheet: Sheet | None = None, **wishes: Any) -> None:
        super().__init__()
        self.sheet, self.roles = bundled("letter"), Roles()
        self.own_sheet = None if sheet is None or sheet.origin.bundled else sheet
        self.method, self.on_map = "dc", False
        self.current: Explorer | None = None
        self.problem: Exception | None = None
        self.refused: Sheet | None = None
        self._explorers: dict[tuple[str, bool], Explorer] = {}
        self._settings: dict[tuple[str, bool], dict[str, Any]] = {}
        self._views: list[WorkbenchView] = []
        self._lock = threading.RLock()
        self._first: tuple[Sheet, dict[str, Any]] | None = (sheet or self.sheet, wishes)

    def start(self) -> None:
        """Open the first table, as the page's address asks or else as the caller did."""
        with self._lock:
            if self._first is None:
                return
            (sheet, wishes), self._first = self._first, None
            try:
                name, linked = links.wishes(wishes.pop("query", {}))
                self.open(*((sheet, wishes) if name is None else (bundled(name), linked)))
            except (TypeError, ValueError) as error:
                self.problem = error
            if self.current is None and self.sheet.origin.bundled:
                problem = self.problem
                self.open(bundled("letter"))
                self.problem = problem
                self._changed()

    def open(self, table: Any, wishes: dict[str, Any] | None = None) -> None:
        """Show a file or a bundled table. If it cannot be read, `problem` says why."""
        sheet = table if isinstance(table, Sheet) else sheet_of(table, {})
        wishes = dict(wishes or {})
        with self._lock:
            self._first, targeted = None, wishes.get("target") is not None
            try:
                roles = Roles.suggested(
                    sheet, wishes.pop("target", None), wishes.pop("coords", None)
                )
            except (OSError, ValueError) as error:
                self.refuse(error, None if sheet.origin.bundled else sheet)
                return
            mapped = roles.shapes is not None and not (targeted or sheet.origin.bundled)
            method = require_method(wishes.pop("method", None) or ("ac" if mapped else "dc"))
            for name in {"features", "paired"} & set(wishes):
                found: Any = tuple(
                    column_roles.find_columns(sheet.table, wishes.pop(name), "a feature")
                )
                roles = replace(
                    roles, **{"own" if name == "features" and method == "ac" else name: found}
                )
            self._forget()
            self.sheet, self.roles, self.method = sheet, roles, method
            self.own_sheet = self.own_sheet if sheet.origin.bundled else sheet
            self.on_map = self.can_map and bool(wishes.pop("on_map", method == "ac"))
            wishes.pop("on_map", None)
            self._settings = {(method, self.on_map): wishes}
            self._show()

    def reread(self, **options: Any) -> None:
        """Read the file, or the one just refused, under other options of `read_table`."""
        with self._lock:
            sheet = (self.refused or self.sheet).read_with(**options)
            try:
                same = sheet.origin.name == self.sheet.origin.name and sheet.table.columns.equals(
                    self.sheet.table.columns
                )
            except ValueError as error:
                self.refuse(error, sheet)
                return
            if not same:
                self.open(sheet)
                return
            freed = [name for name in self.sheet.unusable if name not in sheet.unusable]
            self.sheet = self.own_sheet = sheet
            self.roles = replace(self.roles, features=(*self.roles.features, *freed))
            self._forget()
            self._show()

    def refuse(self, problem: Exception, sheet: Sheet | None = None) -> None:
        """Say what went wrong, and leave the table on screen as it is."""
        self.problem, self.refused = problem, sheet
        self._changed()

    def switch(self, method: str, on_map: bool | None = None) -> None:
        """Show "dc", "som" or "ac". Each keeps its settings."""
        method = require_method(method)
        with self._lock:
            self.start()
            if on_map is None:
                tried = [mapped for own, mapped in self._settings if own == method]
                on_map = tried[-1] if tried else method == "ac"
            self.method = method
            self.on_map = self.can_map and on_map
            self._show()

    def assign(self, column: str, role: str) -> None:
        """Give a column one of the `offered_roles`."""
        with self._lock:
            self.start()
            (column,) = column_roles.find_columns(self.sheet.table, [column], role)
            if role not in self.offered_roles:
                raise ValueError(f"role must be one of {', '.join(self.offered_roles)}.")
            before, self.roles = self.roles, self.roles.given(column, role, self.method == "ac")
            fixed = [(own.coords, own.weight, own.group) for own in (before, self.roles)]
            if fixed[0] != fixed[1]:
                self._forget()
                self.on_map = self.can_map and (self.on_map or self.method == "ac")
            self._show()

    @property
    def can_map(self) -> bool:
        """Whether the rows have a location, and the method can find regions."""
        return self.roles.coords is not None and self.method in ("dc", "ac")

    @property
    def offered_roles(self) -> list[str]:
        """The roles that a column can have under the present method."""
        main = ["paired" if self.method == "ac" else "target", *["feature"] * (not self.on_map)]
        return [
            *main,
            *["text"] * (self.method == "dc" and not self.on_map),
            "left out",
            "longitude",
            "latitude",
            "weight",
            "group",
        ]

    def _columns(self) -> dict[str, Any]:
        """Return the roles as the present method's explorer takes them."""
        roles, order = self.roles, list(self.sheet.table.columns)

        def in_order(names: Any) -> list[str]:
            wanted = set(names)
            return [name for name in order if name in wanted]

        if self.method != "ac":
            if roles.target is None:
                raise ValueError("Choose the column that matters, as the target.")
            return {"target": roles.target} | (
                {} if self.on_map else {"features": in_order(roles.features)}
            )
        if self.on_map:
            return {} if roles.paired is None else {"paired": in_order(roles.paired)}
        paired = [roles.target] if roles.paired is None or roles.own is None else roles.paired
        own = [n for n in roles.features if n not in paired] if roles.own is None else roles.own
        return {"features": in_order(own), "paired": in_order(paired)}

    def _show(self) -> None:
        key = self.method, self.on_map
        self._settings[key] = self._settings.pop(key, {})
        self.problem = self.refused = None
        try:
            columns, explorer = self._columns(), self._explorers.get(key)
            if explorer is not None and not explorer.offers(columns):
                self._forget(key)
                explorer = None
            if explorer is None:
                explorer = self._explorers[key] = self._build(columns, self._settings[key])
            self.current = None
            explorer.param.update(**columns)
            self.current = explorer
            self._follow()
        except (TypeError, ValueError) as error:
            self.current, self.problem = None, error
        self._changed()

    def _build(self, columns: dict[str, Any], settings: dict[str, Any]) -> Explorer:
        sheet, roles = self.sheet, self.roles
        if self.method == "dc":
            usual = 10 if sheet is bundled("letter") else min(max(len(sheet.table) // 10, 2), 8)
            settings = {"n_clusters": usual} | settings
        if self.on_map:
            wanted = {*roles.features, roles.target, *columns.get("paired", ())}
            spare = [name for name in sheet.table if name not in wanted]
            settings = settings | {"coords": roles.coords, "spare": spare}
        extras = {"weights": roles.weight, "groups": roles.group}
        table = sheet.table.copy(deep=False)
        table.attrs = {name: value for name, value in table.attrs.items() if name != "roles"}
        explorer = EXPLORERS[self.method](table, **columns, **extras, **settings)
        explorer.origin = sheet.origin
        explorer.unused |= sheet.unusable
        explorer.param.watch(self._follow, list(explorer.column_settings))
        return explorer

    def _follow(self, *_: Any) -> None:
        """Take over the columns that are ticked in the explorer."""
        if (explorer := self.current) is None:
            return
        if self.method == "ac":
            own = None if self.on_map else tuple(explorer.features)
            self.roles = replace(self.roles, own=own, paired=tuple(explorer.paired))
        else:
            features = self.roles.features if self.on_map else tuple(explorer.features)
            self.roles = replace(self.roles, target=explorer.target, features=features)

    def _forget(self, *keys: tuple[str, bool]) -> None:
        """Drop these explorers, or all, and remember their settings."""
        for key in keys or list(self._explorers):
            explorer = self._explorers.pop(key)
            explorer.stop()
            self._settings[key] = explorer.changed_settings()

    def holds(self, explorer: Explorer) -> bool:
        """Tell whether an explorer may be shown again."""
        return explorer in list(self._explorers.values())

    def _changed(self) -> None:
        for view in list(self._views):
            view.invalidate()

    @property
    def explorer(self) -> Explorer:
        """The explorer on screen."""
        with self._lock:
            self.start()
            if self.current is None:
                raise ValueError(f"Nothing is on screen. {self.problem}")
            return self.current

    @property
    def model(self) -> Any:
        """The fit on screen."""
        return self.explorer.model

    @property
    def labels(self) -> pd.Series:
        """The cluster of every row."""
        return self.explorer.labels

    @property
    def selection(self) -> pd.DataFrame:
        """The selected rows."""
        return self.explorer.selection

    @property
    def score(self) -> float:
        """The headline."""
        return self.explorer.score

    def export(self, path: str | os.PathLike, what: str | None = None) -> None:
        """Write the result on screen: see `Explorer.export`."""
        self.explorer.export(path, what)

    def ipywidget(self) -> Any:
        """Return the workbench as a widget, to place in an ipywidgets layout."""
        return widgets.as_ipywidget(self.__panel__())

    def __panel__(self) -> pn.viewable.Viewable:
        view = WorkbenchView(self)
        self._views.append(view)
        if widgets.on_leaving(lambda: self._left(view)) and self._first is not None:
            self._first[1]["query"] = pn.state.session_args
            view.begin()
        else:
            self.start()
        view.draw()
        return view.layout

    def _left(self, view: WorkbenchView) -> None:
        self._views.remove(view)
        view.close()
        release_soon()

    def __repr__(self) -> str:
        return f"<Workbench on {self.sheet.label}>"
