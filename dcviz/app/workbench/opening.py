"""The ways in which a table gets onto a workbench: by name, by link, or with saved settings."""

import os
from dataclasses import replace
from typing import Any

from dcviz.app.runtime.progress import checkpoint
from dcviz.app.tables import Sheet, bundled
from dcviz.app.workbench.desk import Desk
from dcviz.app.workbench.history import History
from dcviz.app.workbench.links import Link
from dcviz.app.workbench.setup import EXAMPLE, Setup, sheet_of
from dcviz.app.workbench.shelf import KEPT_MINUTES
from dcviz.app.workbench.store import Store
from dcviz.export.settings_file import SavedSettings, holds_settings
from dcviz.io.reading.options import FILE_CHOICES


class Opening(Store):
    """A store that can open tables.

    Attributes
    ----------
    waiting
        Saved settings that do not fit the table on screen, for the next file.
    """

    def __init__(self, first: Sheet, desk: Desk, options: dict[str, Any]) -> None:
        super().__init__(first, desk)
        self.waiting: SavedSettings | None = None
        self._first_options = options

    @property
    def link(self) -> Link:
        """The address of what is on screen."""
        with self._recording:
            setup, sheet = self.setup, self.sheet
        return self._link_to(setup, sheet)

    def start(self, query: dict[str, list[bytes]] | None = None) -> None:
        """Open what the page's address asks for, or else the visitor's last or the first table."""
        with self._changing:
            link = Link.parse(query or {})
            if link.parts:
                try:
                    self._open_link(link)
                except (TypeError, ValueError) as error:
                    self.refuse(error)
            if self.started:
                return
            refusal, refused = self.refusal, self.refused
            if self.desk.history is not None:
                self.return_to(self.desk.history.present.table)
            if not self.started:
                self._open_first()
            if refusal is not None:
                self.refuse(refusal, refused)

    def open(self, table: str | os.PathLike | Sheet, wishes: dict[str, Any] | None = None) -> None:
        """Show a file or a bundled table, as it was left if it has been shown before.

        If the file cannot be read, the table on screen stays and ``problem`` says why.

        Parameters
        ----------
        table : path or str
            A file, or the name of a bundled table. A settings file, or the zip that holds one,
            applies to the table on screen if that has its columns, or else to the next file.
        wishes : dict, optional
            Options of `dcviz.explore`, such as ``target``, ``method`` and ``n_clusters``. With
            any, the table starts afresh.

        Examples
        --------
        >>> import dcviz
        >>> bench = dcviz.explore()
        >>> bench.open("bankruptcy", {"n_clusters": 2})
        >>> len(bench.labels), bench.labels.nunique()
        (132, 2)
        """
        sheet = table if isinstance(table, Sheet) else sheet_of(table, {})
        with self._changing:
            if sheet.content is not None and holds_settings(sheet.content, sheet.label):
                self._open_settings(sheet)
            elif wishes or sheet.origin.bundled or self.waiting is None:
                self._open(sheet, wishes or {})
            elif (mismatch := self._apply(self.waiting, sheet)) is not None:
                self._open(sheet, {})
                self.refuse(self.refusal or mismatch, self.refused)

    def return_to(self, table: str) -> None:
        """Show the table of that key, if it is still kept."""
        with self._changing:
            if (sheet := self._sheet_named(table)) is not None:
                self._open(sheet, {})

    def open_like(self, sheet: Sheet, model: Setup) -> None:
        """Show a table with the reading, the roles and the settings of another."""
        with self._changing:
            sheet = sheet.read_as(model.origin.options | sheet.origin.options)
            if self._read(sheet):
                setup = replace(model.moved_to(sheet), guessed=False)
                self._show(sheet, setup.with_settings(model.exact_settings))

    def forget(self) -> None:
        """Drop the file on screen with all that was done to it, and show the table before."""
        with self._changing:
            table = self.setup.table
            others = [setup.table for setup in self.history.past if setup.table != table]
            self.return_to(others[-1] if others else self.first.key)
            with self._recording:
                if self.setup.table != table:
                    self.desk.forget(table)
                    self._record(self.history.within(self.desk.tables))
            self._notify()

    def drop_waiting(self) -> None:
        """Give up the saved settings that wait for their table."""
        self.waiting = None
        self._notify()

    def _open(self, sheet: Sheet, options: dict[str, Any]) -> None:
        last = None if options else self.desk.last_setup(sheet.key)
        if last is not None and (sheet is self.first or not sheet.origin.options):
            sheet = sheet.read_as(last.origin.options)
        self._open_as_read(sheet, options)

    def _open_as_read(self, sheet: Sheet, options: dict[str, Any]) -> None:
        if not self._read(sheet):
            return
        setup = None if options else self.desk.setup_for(sheet)
        try:
            setup = setup or Setup.from_options(sheet, options)
        except ValueError as error:
            self.refuse(error)
            return
        self._show(sheet, setup)
        if self.current is not None and options.get("cluster_names"):
            self.current.cluster_names = options["cluster_names"]

    def _open_first(self) -> None:
        self._open(self.first, self._first_options)
        if self.current is None and self.first.origin.bundled:
            problem = self.problem
            self._show(self.first, Setup.from_options(self.first, {}), History.amended)
            self.refuse(problem)

    def _link_to(self, setup: Setup, sheet: Sheet) -> Link:
        if sheet.key == self.first.key:
            return Link.to(setup, sheet, self.first.origin)
        return Link.to(setup, sheet, bundled(sheet.key).origin if sheet.origin.bundled else None)

    def _open_link(self, link: Link) -> None:
        sheet, options = self._linked_sheet(link), link.options
        if not self._read(sheet):
            return
        kept = self.desk.setup_for(sheet)
        if kept is not None and self._link_to(kept, sheet) == link:  # a reload
            self._show(sheet, kept)
        elif kept is not None and "file" in link.parts:
            self._show(sheet, kept.with_options(options), strict=True)
        else:
            self._show(sheet, Setup.from_options(sheet, options), strict=True)

    def _linked_sheet(self, link: Link) -> Sheet:
        if "file" in link.parts:
            last = self.desk.last_setup(link.parts["file"])
            if last is None or (sheet := self._sheet_named(last.table)) is None:
                raise ValueError(
                    "The file in this link is not here. A file is kept only for the browser that "
                    f"opened it, until {KEPT_MINUTES} minutes after its page is closed."
                )
            return sheet.read_as(last.origin.options)
        name = link.parts.get("data", EXAMPLE)
        sheet = self.first if name == self.first.label else bundled(name)
        return sheet if link.reading is None else sheet.read_as(link.reading)

    def _open_settings(self, file: Sheet) -> None:
        assert file.content is not None
        try:
            saved = SavedSettings.parse(file.content, file.label)
        except (OSError, ValueError) as error:
            self.refuse(error)
            return
        sheet = self.refused or self.sheet
        self.waiting = saved
        if sheet.origin.bundled and saved.missing_columns(sheet.table):
            self.refuse(None)  # nobody meant them for the example
        elif (mismatch := self._apply(saved, sheet)) is not None:
            self.refuse(mismatch, self.refused)

    def _apply(self, saved: SavedSettings, sheet: Sheet) -> Exception | None:
        """Show a table under saved settings, or return why that cannot be done."""
        # What the user has settled about this file's own form stays.
        own = sheet.origin.options
        reading = saved.reading | {name: own[name] for name in own if name in FILE_CHOICES}
        sheet = sheet.read_as(reading)
        checkpoint(f"reading {sheet.label}")
        try:
            saved.require_columns(sheet.table, sheet.label)
            self._show(sheet, Setup.from_options(sheet, saved.options()), strict=True)
        except (OSError, TypeError, ValueError) as error:
            return error
        self.drop_waiting()
        return None
