"""The one owner of a workbench's setup. It knows nothing of pages.

A change takes effect only once its table is read and there is a first picture, so one that is
cancelled on the way leaves everything as it was.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from dcviz.app.explorer import Explorer
from dcviz.app.runtime.memory import release_soon
from dcviz.app.runtime.progress import checkpoint, is_task
from dcviz.app.tables import Sheet
from dcviz.app.workbench.desk import Desk
from dcviz.app.workbench.explorers import Explorers
from dcviz.app.workbench.history import History
from dcviz.app.workbench.setup import Setup

Step = Callable[[History, Setup], History]


class Store:
    """Puts setups on screen, and follows the explorer's own controls.

    Attributes
    ----------
    first
        The table that the workbench was made for.
    sheet, current
        The table on screen, and its explorer if the setup could be fitted.
    started
        Whether a table has been read. Until then the setup is a blank one.
    failure
        Why the setup could not be fitted.
    refusal, refused
        Why the last change was not made, and the file if that could not be read.
    listeners
        Called after each change, on the thread that made it.
    """

    def __init__(self, first: Sheet, desk: Desk) -> None:
        super().__init__()
        self.first = self.sheet = first
        self.desk = desk
        self.history = History(Setup(first.key, first.origin))
        self.started = False
        self.current: Explorer | None = None
        self.failure: Exception | None = None
        self.refusal: Exception | None = None
        self.refused: Sheet | None = None
        self.listeners: list[Callable[[], None]] = []
        self.explorers = Explorers(self._listen_to)
        # The first is held through a whole change, so a slider or a trainer takes only the second.
        self._changing, self._recording = threading.RLock(), threading.RLock()
        self._adopting = False

    @property
    def setup(self) -> Setup:
        """What is on screen."""
        return self.history.present

    @property
    def problem(self) -> Exception | None:
        """Why the last change was not made, or else why there is no fit."""
        return self.refusal or self.failure

    @property
    def files(self) -> list[Sheet]:
        """The tables other than the bundled ones that can be shown, with the latest first."""
        sheets = [self.sheet, *self.desk.files, self.first]
        return list({own.key: own for own in sheets if not own.origin.bundled}.values())

    def refuse(self, problem: Exception | None, sheet: Sheet | None = None) -> None:
        """Say what went wrong, or nothing, and leave the table on screen as it is."""
        checkpoint()
        if self.refused is not None:
            release_soon()
        # A traceback would keep alive all that the failed reading had made.
        self.refusal, self.refused = problem and problem.with_traceback(None), sheet
        self._notify()

    def accept_guess(self) -> None:
        """Note that the target is the one that the user cares about."""
        with self._changing, self._recording:
            self._record(self.history.amended(replace(self.setup, guessed=False)))
        self._notify()

    def _sheet_named(self, table: str) -> Sheet | None:
        """Return the table of that key, without reading it again if that can be helped."""
        at_hand = [sheet for sheet in (self.sheet, self.first) if sheet.key == table]
        return at_hand[0] if at_hand else self.desk.sheet(table)

    def _read(self, sheet: Sheet) -> bool:
        """Read a table, or else refuse it."""
        checkpoint(f"reading {sheet.label}")
        try:
            # Both take long for a large table, so they are not left to the page's thread.
            _ = sheet.table, sheet.likely_totals
        except (OSError, ValueError) as error:
            self.refuse(error, None if sheet.origin.bundled else sheet)
            return False
        return True

    def _show(
        self, sheet: Sheet, setup: Setup, step: Step = History.then, *, strict: bool = False
    ) -> None:
        """Put a setup on screen, with a `step` of the history.

        One that cannot be fitted is shown all the same, to be mended; if `strict`, it raises.
        """
        if not (self.started or strict):  # there is nothing to go back to if the fit is cancelled
            self._commit(sheet, setup, step, None, None)
            self._notify()
            step = History.amended
        explorer, failure = None, None
        hurried = is_task() and not self.desk.has_names(setup)  # names go to settled clusters
        try:
            explorer = self.explorers.prepare(setup, sheet, hurried, self.desk.numbers_for(setup))
        except (TypeError, ValueError) as error:
            if strict:
                raise
            failure = error.with_traceback(None)
        checkpoint()  # the last chance to cancel
        self._commit(sheet, setup, step, explorer, failure)
        self._notify()

    def _commit(
        self,
        sheet: Sheet,
        setup: Setup,
        step: Step,
        explorer: Explorer | None,
        failure: Exception | None,
    ) -> None:
        self._adopting = True
        try:
            self.explorers.adopt(setup, sheet, explorer)
        finally:
            self._adopting = False
        if self.sheet is not sheet and not self.sheet.origin.bundled:
            release_soon()
        with self._recording:
            if explorer is not None:
                setup = setup.following(explorer, sheet)
            before = self.history if self.started else self.desk.history or History(setup)
            self.sheet, self.current, self.started = sheet, explorer, True
            self.failure, self.refusal, self.refused = failure, None, None
            self._record(step(before, setup))

    def _record(self, history: History) -> None:
        self.desk.keep(self.sheet, history)
        self.history = history.within({*self.desk.tables, self.first.key})

    def _listen_to(self, explorer: Explorer, setup: Setup) -> None:
        if names := self.desk.names_for(setup, explorer.shown):
            explorer.cluster_names = names
        explorer.on_change(partial(self._follow, explorer))
        # Each settled result sets the names, whether or not they have changed.
        explorer.param.watch(partial(self._settled, explorer), "cluster_names", onlychanged=False)

    def _follow(self, explorer: Explorer) -> None:
        with self._recording:
            if explorer is not self.current or self._adopting:
                return
            setup = self.setup.following(explorer, self.sheet)
            self._record(self.history.after_control(setup, time.monotonic()))
        self._notify()

    def _settled(self, explorer: Explorer, _event: object) -> None:
        with self._recording:
            if explorer is self.current and (result := explorer.shown).settled:
                self.desk.keep_names(self.setup, result)
        self._notify()  # what is noted of the columns comes with the result

    def _notify(self) -> None:
        for listener in list(self.listeners):
            listener()
