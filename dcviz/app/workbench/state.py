"""The ways to change what a workbench shows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dcviz.analysis.plan import require_method
from dcviz.app.explorer import Explorer
from dcviz.app.tables import Roles, Sheet
from dcviz.app.workbench.history import History
from dcviz.app.workbench.opening import Opening


class WorkbenchState(Opening):
    """Each change makes a new setup from the present one, and puts it on screen."""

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
        >>> dcviz.explore("bankruptcy", n_clusters=2).explorer
        <ClusteringExplorer of 132 rows>
        """
        with self._changing:
            self.start()
            if self.current is None:
                cause = self.failure or self.refusal or "The first fit was cancelled."
                raise ValueError(f"Nothing is on screen. {cause}")
            return self.current

    def reread(self, **options: Any) -> None:
        """Read the file again, or the one just refused, under other options.

        Roles and settings are kept if the columns' names stay the same, and each sheet of a
        workbook has its own.

        Parameters
        ----------
        **options
            Those of `dcviz.read_table`. They add to the earlier ones, and None unsets one.

        Examples
        --------
        >>> import dcviz
        >>> bench = dcviz.explore("bankruptcy", n_clusters=2)
        >>> bench.reread(leave_out=[("year", "is above", 1975)])
        >>> len(bench.labels)
        96
        """
        with self._changing:
            if self.refused is None:
                self.start()
            self.read_again(self.refused or self.sheet, options)

    def read_again(self, sheet: Sheet, options: dict[str, Any]) -> None:
        """Do `reread` for one of the two."""
        with self._changing:
            shown = self.sheet
            if "sheet" in options:  # how one sheet is read says nothing of another
                last = self.desk.last_setup(sheet.key, options["sheet"])
                sheet = sheet.read_as({} if last is None else last.origin.options)
            sheet = sheet.read_with(**options)
            if sheet.key != shown.key or not self.started:
                self.open(sheet)
            elif not self._read(sheet):
                return
            elif sheet.layout != shown.layout:
                self._open_as_read(sheet, {})
            else:
                roles = self.setup.roles.reread(shown, sheet)
                self._show(sheet, replace(self.setup, origin=sheet.origin, roles=roles))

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
        >>> bench = dcviz.explore("bankruptcy", n_clusters=2)
        >>> bench.switch("ac")
        >>> bench.explorer.paired
        ['status']
        """
        method = require_method(method)
        with self._changing:
            self.start()
            # A method that was clicked while a bad file loaded must not hide what was wrong.
            refusal, refused = self.refusal, self.refused
            self._show(self.sheet, self.setup.under(method, on_map))
            self.refuse(refusal, refused)

    def assign(self, column: str | Sequence[str], role: str) -> None:
        """Give a column a role, or several columns the same one.

        Parameters
        ----------
        column : str or list of str
            The columns' names. Several columns of numbers can be one target.
        role : str
            "target" ("paired" in associative clustering), "feature", "text", "left out", "event",
            "exposure", "longitude", "latitude", "weight", "group", "time" or "name". A role that
            only one column can have is taken from the column that had it.

        Examples
        --------
        >>> import dcviz
        >>> bench = dcviz.explore("bankruptcy", n_clusters=2)
        >>> bench.assign("year", "feature")
        >>> "year" in bench.explorer.features
        True
        """
        with self._changing:
            self.start()
            before, sheet = self.setup, self.sheet
            names = sheet.columns.named(column, role)
            if role not in before.offered_roles:
                raise ValueError(f"role must be one of {', '.join(before.offered_roles)}.")
            if role == "target" and len(names) > 1 and not sheet.are_numbers(names):
                raise ValueError("Several columns can be one target only if all hold numbers.")
            roles = before.roles.given(names, role, associative=before.method == "ac")
            if role == "target" and self._explorer_can_target(names):
                # The explorer remembers the ticks that go with each of its targets.
                self.explorer.param.update(target=names[0])
            else:
                self._show_roles(roles.after(before.roles, sheet))
            if role == "target":
                self.accept_guess()

    def code_event(self, code: str | None) -> None:
        """Say which value of the event's column means that it happened."""
        with self._changing:
            self._show_roles(replace(self.setup.roles, event_code=code))

    def look_ahead(self, steps: int | None) -> None:
        """Take the target from so many steps of the time later, or from the row itself."""
        with self._changing:
            self._show_roles(replace(self.setup.roles, ahead=steps))

    def keep_only(self, features: Sequence[str]) -> None:
        """Make these columns the features, and leave out the others."""
        with self._changing:
            is_associative, by_column = self.setup.method == "ac", self.setup.role_by_column()
            roles = self.setup.roles
            earlier = (roles.own or ()) if is_associative else (*roles.features, roles.text)
            others = [name for name in earlier if name and by_column.get(name) != "target"]
            roles = replace(roles.given(others, "left out", is_associative), displaced=())
            names = self.sheet.columns.named(features, "a feature")
            self._show_roles(roles.given(names, "feature", is_associative))

    def refit(self, default_settings: bool = False) -> None:
        """Try a fit again that was cancelled, or that failed under its settings."""
        with self._changing:
            self._show(self.sheet, self.setup.with_settings({}) if default_settings else self.setup)

    def undo(self) -> None:
        """Take back the last change of the table, its reading, a role, the method or a setting.

        Examples
        --------
        >>> import dcviz
        >>> bench = dcviz.explore("bankruptcy", n_clusters=2)
        >>> bench.explorer.n_clusters = 3
        >>> bench.undo()
        >>> bench.explorer.n_clusters
        2
        """
        with self._changing:
            self._go_to(self.history.undone())

    def redo(self) -> None:
        """Make the change again that was last undone."""
        with self._changing:
            self._go_to(self.history.redone())

    def _go_to(self, history: History) -> None:
        setup = history.present
        sheet: Sheet | None = self._sheet_named(setup.table)
        if history is self.history or sheet is None:
            return
        sheet = sheet.read_as(setup.origin.options)
        if self._read(sheet):
            self._show(sheet, setup, lambda _, shown: history.amended(shown))

    def _explorer_can_target(self, names: list[str]) -> bool:
        roles = self.setup.roles
        is_plain = len(names) == len(roles.targets) == 1 and roles.taken == set(roles.targets)
        is_free = names[0] not in (roles.text, roles.longitude, roles.latitude)
        explorer = self.current
        return (
            is_plain and is_free and explorer is not None and explorer.offers({"target": names[0]})
        )

    def _show_roles(self, roles: Roles) -> None:
        self._show(self.sheet, self.setup.with_roles(roles))
