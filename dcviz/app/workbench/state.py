"""The workbench's state: a table, its columns' roles, and an explorer for each method tried.

A change takes effect only once its table is read and its first fit is done, so one that is
cancelled on the way leaves everything as it was.
"""

import os
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dcviz.analysis.plan import require_method
from dcviz.app.explorer import Explorer
from dcviz.app.runtime.memory import release_soon
from dcviz.app.runtime.progress import checkpoint
from dcviz.app.tables import Roles, Sheet, bundled
from dcviz.app.workbench import links
from dcviz.app.workbench.setup import EXAMPLE, SETUP_OPTIONS, Setup, sheet_of
from dcviz.data.schema.roles import find_columns


class WorkbenchState:
    """What a workbench shows, and the ways to change it. It knows nothing of pages.

    Attributes
    ----------
    setup, current
        The table, roles and method on screen, and their explorer if they could be fitted.
    user_sheet
        The user's last file, which stays in the menu of tables.
    problem, refused
        What went wrong in the last change, and the file if it could not be read.
    listeners
        Called after each change, on the thread that made it.
    """

    def __init__(self, sheet: Sheet | None = None, **options: Any) -> None:
        super().__init__()
        self.setup = Setup(bundled(EXAMPLE), Roles())
        self.current: Explorer | None = None
        self.user_sheet = None if sheet is None or sheet.origin.bundled else sheet
        self.problem: Exception | None = None
        self.refused: Sheet | None = None
        self.listeners: list[Callable[[], None]] = []
        self._explorers: dict[tuple[str, bool], Explorer] = {}
        self._settings: dict[tuple[str, bool], dict[str, Any]] = {}  # the last used comes last
        self._lock = threading.RLock()
        self._unopened: tuple[Sheet, dict[str, Any]] | None = (sheet or self.setup.sheet, options)

    def start(self, query: dict[str, list[bytes]] | None = None) -> None:
        """Open the first table, as the query of the page's address asks, or else the caller."""
        with self._lock:
            if self._unopened is None:
                return
            sheet, options = self._unopened
            try:
                name, linked_options = links.parse_query(query or {})
                if name is not None:
                    sheet, options = bundled(name), linked_options
                self.open(sheet, options)
            except (TypeError, ValueError) as error:
                self.problem = error
            if self.current is None and self.setup.sheet.origin.bundled:
                problem = self.problem
                self.open(bundled(EXAMPLE))
                self.problem = problem
                self._notify()

    def open(self, table: str | os.PathLike | Sheet, wishes: dict[str, Any] | None = None) -> None:
        """Show a file or a bundled table.

        If the file cannot be read, the table on screen stays and ``problem`` says why.

        Parameters
        ----------
        table : path or str
            A file, or the name of a bundled table.
        wishes : dict, optional
            Options of `dcviz.explore`, such as ``target``, ``method`` and ``n_clusters``.

        Examples
        --------
        >>> import dcviz
        >>> bench = dcviz.explore()
        >>> bench.open("bankruptcy", {"n_clusters": 3})
        >>> len(bench.labels), bench.labels.nunique()
        (132, 3)
        """
        sheet = table if isinstance(table, Sheet) else sheet_of(table, {})
        options = wishes or {}
        with self._lock:
            is_first, self._unopened = self._unopened is not None, None
            checkpoint(f"reading {sheet.label}")
            try:
                roles = Roles.suggested(sheet, options.get("target"), options.get("coords"))
            except (OSError, ValueError) as error:
                self.refuse(error, None if sheet.origin.bundled else sheet)
                return
            setup = Setup.from_options(sheet, roles, options)
            settings = {name: options[name] for name in options if name not in SETUP_OPTIONS}
            if is_first:  # there is no other table to go back to if the fit is cancelled
                self.setup, self._settings = setup, {setup.key: settings}
            self._show(setup, settings)

    def reread(self, **options: Any) -> None:
        r"""Read the file again, or the one just refused, under other options.

        Roles and settings are kept if the columns' names stay the same.

        Parameters
        ----------
        **options
            Those of `dcviz.read_table`. They add to the earlier ones, and None unsets one.

        Examples
        --------
        >>> import pathlib, tempfile, dcviz
        >>> folder = tempfile.TemporaryDirectory()
        >>> path = pathlib.Path(folder.name, "orders.csv")
        >>> rows = [f"{i % 9 + 1}/2/2024,{i % 9 > 4}\n" for i in range(90)]
        >>> _ = path.write_text("when,late\n" + "".join(rows))
        >>> bench = dcviz.explore()
        >>> bench.open(path)
        >>> bench.problem.option
        'day_first'
        >>> bench.reread(day_first=True)
        >>> len(bench.labels)
        90
        >>> folder.cleanup()
        """
        with self._lock:
            shown = self.setup.sheet
            sheet = (self.refused or shown).read_with(**options)
            checkpoint(f"reading {sheet.label}")
            try:
                columns = sheet.table.columns
            except ValueError as error:
                self.refuse(error, sheet)
                return
            if sheet.origin.name != shown.origin.name or not columns.equals(shown.table.columns):
                self.open(sheet)
                return
            usable_again = [name for name in shown.columns.unused if name in sheet.columns.usable]
            roles = replace(self.setup.roles, features=(*self.setup.roles.features, *usable_again))
            self._show(replace(self.setup, sheet=sheet, roles=roles))

    def switch(self, method: str, on_map: bool | None = None) -> None:
        """Show another method on the same table. Each method keeps its settings.

        Parameters
        ----------
        method : {"dc", "som", "topographic", "ac"}
            As in `dcviz.explore`.
        on_map : bool, optional
            Whether to find geographic regions, if the rows have a location. By default as the
            method was last shown, and at first only for "ac".

        Examples
        --------
        >>> import dcviz
        >>> bench = dcviz.explore("bankruptcy")
        >>> bench.switch("som")
        >>> bench.explorer.method
        'som'
        """
        method = require_method(method)
        with self._lock:
            self.start()
            if on_map is None:
                tried = [mapped for name, mapped in self._settings if name == method]
                on_map = tried[-1] if tried else method == "ac"
            self._show(replace(self.setup, method=method).mapped(on_map))

    def assign(self, column: str, role: str) -> None:
        """Give a column a role.

        Parameters
        ----------
        column : str
            The column's name.
        role : str
            "target" ("paired" in associative clustering), "feature", "text", "left out",
            "longitude", "latitude", "weight", "group" or "time". A role that only one column can
            have is taken from the column that had it.

        Examples
        --------
        >>> import dcviz
        >>> bench = dcviz.explore("vowels")
        >>> bench.assign("feature_0", "left out")
        >>> "feature_0" in bench.explorer.features
        False
        """
        with self._lock:
            self.start()
            before, is_associative = self.setup, self.setup.method == "ac"
            (column,) = find_columns(before.sheet.table, [column], role)
            if role not in before.offered_roles:
                raise ValueError(f"role must be one of {', '.join(before.offered_roles)}.")
            roles = before.roles.given(column, role, is_associative)
            setup = replace(before, roles=roles.after(before.roles, before.sheet))
            if not setup.same_rows_as(before):
                setup = setup.mapped(before.on_map or is_associative)
            self._show(setup)

    @property
    def explorer(self) -> Explorer:
        """The explorer on screen.

        Returns
        -------
        Explorer
            Its settings are attributes, and setting one retrains.

        Raises
        ------
        ValueError
            If the table could not be fitted with its present roles.

        Examples
        --------
        >>> import dcviz
        >>> bench = dcviz.explore("bankruptcy")
        >>> bench.explorer.n_clusters = 2
        >>> bench.labels.nunique()
        2
        """
        with self._lock:
            self.start()
            if self.current is None:
                cause = self.problem or "The first fit was cancelled."
                raise ValueError(f"Nothing is on screen. {cause}")
            return self.current

    @property
    def explorers(self) -> list[Explorer]:
        """The explorers that may be shown again."""
        return list(self._explorers.values())

    def refuse(self, problem: Exception, sheet: Sheet | None = None) -> None:
        """Say what went wrong, and leave the table on screen as it is."""
        checkpoint()
        self.problem, self.refused = problem, sheet
        self._notify()

    def _show(self, setup: Setup, new_settings: dict[str, Any] | None = None) -> None:
        """Put a setup on screen. With `new_settings`, all earlier settings are forgotten."""
        is_new = new_settings is not None
        outdated = is_new or not setup.same_rows_as(self.setup)
        settings = self._remembered_settings(setup.key) if new_settings is None else new_settings
        explorer, problem = None if outdated else self._explorers.get(setup.key), None
        try:
            columns = setup.columns()
            if explorer is None or not explorer.offers(columns):
                checkpoint("preparing the columns")
                explorer = setup.build_explorer(settings)
                explorer.param.watch(self._follow_columns, list(explorer.column_settings))
        except (TypeError, ValueError) as error:
            explorer, problem = None, error
        checkpoint()  # the last chance to cancel

        for key, kept in list(self._explorers.items()):
            if outdated or (key == setup.key and explorer not in (None, kept)):
                kept.stop()
                self._settings[key] = self._explorers.pop(key).changed_settings()
        if is_new:
            self._settings = {}
        self._settings.pop(setup.key, None)
        self._settings[setup.key] = settings
        if not setup.sheet.origin.bundled:
            if self.user_sheet not in (None, setup.sheet):
                release_soon()
            self.user_sheet = setup.sheet
        self.setup, self.current, self.problem, self.refused = setup, None, problem, None
        if explorer is not None:
            self._explorers[setup.key] = explorer
            explorer.param.update(**columns)
            self.current = explorer
            self._follow_columns()
        self._notify()

    def _remembered_settings(self, key: tuple[str, bool]) -> dict[str, Any]:
        if key in self._explorers:
            return self._explorers[key].changed_settings()
        return self._settings.get(key, {})

    def _follow_columns(self, *_: Any) -> None:
        if self.current is not None:
            self.setup = self.setup.with_columns_of(self.current)

    def _notify(self) -> None:
        for listener in list(self.listeners):
            listener()
