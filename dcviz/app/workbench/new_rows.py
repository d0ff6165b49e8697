"""A second file under the result on screen: what has changed in it, and its labelled rows."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from dcviz.analysis.result import Result
from dcviz.app import advice
from dcviz.app.explorers.maps import GridExplorer
from dcviz.app.runtime.progress import checkpoint
from dcviz.app.tables import Sheet
from dcviz.app.workbench.form import Html, button, menu, tag
from dcviz.app.workbench.notices import earlier_setup
from dcviz.app.workbench.setup import Setup
from dcviz.app.workbench.state import WorkbenchState
from dcviz.data.schema.kinds import respelt
from dcviz.export import new_rows
from dcviz.export.script import file_name
from dcviz.export.settings_file import holds_settings
from dcviz.io import writing
from dcviz.io.reading.cells import some_of
from dcviz.io.reading.options import AmbiguousFileError

_FORMATS = {"CSV": ".csv", "Excel": ".xlsx", "Parquet": ".parquet"}
_INVITATION = (
    "Open or drop a file with the same columns, such as next month's. Its rows are put into the "
    "groups on screen, with no new fit, and this page says what has changed."
)


@dataclass(frozen=True)
class Check:
    """A second file as it was read, what was found in it under a `setup`, and its labelled rows."""

    sheet: Sheet
    setup: Setup
    review: new_rows.Review
    rows: pd.DataFrame
    notes: list[str]


class NewRows:
    """The second file of one page. Reading, checking and writing it run as tasks."""

    def __init__(self, state: WorkbenchState) -> None:
        self._state = state
        self._file: Sheet | None = None
        self._under: Setup | None = None
        self._outcome: Check | Exception | None = None
        self._placed_on: GridExplorer | None = None
        self._format = "CSV"

    @property
    def is_stale(self) -> bool:
        """Whether there is a file, and the setup has changed since it was checked."""
        return self._file is not None and self._under != self._state.setup

    def clear(self) -> None:
        """Let go of the file."""
        self._file = self._outcome = None
        self._place(None)

    def take(self, file: Sheet) -> None:
        """Check a file, or else note why that cannot be done."""
        setup = self._state.setup
        try:
            outcome: Check | Exception = self._checked(file)
        except (OSError, ValueError) as error:
            outcome = error.with_traceback(None)
        checkpoint()
        self._file, self._under, self._outcome = file, setup, outcome

    def take_if_alike(self, file: Sheet) -> bool:
        """Check a file if it is another with the columns that the fit uses, and tell if it was."""
        state = self._state
        if state.current is None or state.waiting is not None or file.key == state.setup.table:
            return False
        if file.content is not None and holds_settings(file.content, file.label):
            return False
        try:
            check = self._checked(file)
        except (OSError, ValueError):
            return False
        self._file, self._under, self._outcome = file, check.setup, check
        return True

    def take_into_earlier(self) -> None:
        """Go back to the file before, and check the one on screen under its result."""
        file, earlier = self._state.sheet, earlier_setup(self._state)
        if earlier is not None:
            self._state.return_to(earlier.table)
            self._state.accept_guess()
            self.take(file)

    def check_again(self, *answer: Any) -> None:
        """Check the file under the present result, with any option and value that settle it."""
        if self._file is not None:
            self.take(self._file.read_with(**dict([answer])) if answer else self._file)

    def open(self, alike: bool) -> None:
        """Put the file on screen as a table of its own, set up `alike` or afresh."""
        if alike and isinstance(self._outcome, Check):
            self._state.open_like(self._outcome.sheet, self._outcome.setup)
        elif self._file is not None:
            self._state.open(self._file)

    def choose_format(self, name: str) -> None:
        """Say what the labelled rows are saved as."""
        self._format = name

    def labelled_file(self) -> tuple[str, bytes]:
        """Return the name and the content of the labelled rows' file."""
        if not isinstance(check := self._outcome, Check):
            raise ValueError("There are no new rows to save.")
        checkpoint("writing the labelled rows")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"labelled{_FORMATS[self._format]}")
            writing.write(check.rows, path)
            return file_name(Path(check.sheet.label).stem, path.name), path.read_bytes()

    def _checked(self, file: Sheet) -> Check:
        setup, result = self._state.setup, self._state.explorer.result
        checkpoint(f"checking {file.label}")
        sheet, table = _read_like(file, setup, result)
        absent = [name for name in new_rows.needed_columns(result) if name not in table.columns]
        respellings = respelt(absent, table.columns)
        if missing := [name for name in absent if name not in respellings]:
            raise ValueError(
                f"{file.label} lacks {some_of(missing)}, which the groups are drawn from."
            )
        review, rows = new_rows.review(result, table)
        checkpoint()
        return Check(
            sheet, setup, review, rows, new_rows.notes(result.model, table) + self._place(table)
        )

    def _place(self, table: pd.DataFrame | None) -> list[str]:
        """Draw the rows on the explorer's map, if it has one, in place of any earlier ones."""
        if self._placed_on is not None:
            self._placed_on.place(None)
            self._placed_on = None
        if table is None or not isinstance(explorer := self._state.explorer, GridExplorer):
            return []
        try:
            explorer.place(table)
        except ValueError as error:
            return [f"The rows cannot be drawn on the map. {error}"]
        self._placed_on = explorer
        return ["The rows are now drawn on the map too, with the unusual ones marked."]

    @property
    def can_save(self) -> bool:
        """Whether there are labelled rows, and they go with the result on screen."""
        return isinstance(self._outcome, Check) and not self.is_stale

    def html(self) -> Html:
        """Return the findings."""
        outcome = self._outcome
        if outcome is None or self._file is None:
            return tag(
                "div.stack.page", tag("h2", "Do the groups still hold?"), tag("p", _INVITATION)
            )
        title = tag("h2", f"{self._file.label} in the groups of {self._state.sheet.label}")
        afresh = button("Open it as a new table", "open_new_rows", False)
        if self.is_stale:
            again = button("Check it again", "check_new_rows")
            return tag("div.stack.page", title, tag("p", "The groups have changed. ", again))
        if isinstance(outcome, Exception):
            return tag("div.stack.page", title, _problem(outcome, afresh))
        actions = [afresh]
        if outcome.setup.suits(outcome.rows):
            actions.insert(0, button("Fit it with the same settings", "open_new_rows", True))
        findings = [tag("p", sentence) for sentence in outcome.review.sentences]
        kind = "div.notice.warning" if outcome.review.is_alarming else "div.notice"
        return tag(
            "div.stack.page",
            tag("div.line", title, tag("span.line.end", *actions)),
            tag(f"{kind}.dcviz-findings", *findings, role="status"),
            _table(outcome.review.clusters),
            tag("p.muted", " ".join(outcome.notes)),
        )

    def format_menu(self) -> Html:
        """Return the choice of what the labelled rows are saved as."""
        return tag(
            "label",
            "Labelled rows as ",
            menu({own: own for own in _FORMATS}, self._format, "format"),
        )


def _read_like(file: Sheet, setup: Setup, result: Result) -> tuple[Sheet, pd.DataFrame]:
    """Read a file as the table on screen was, though it need not have a sheet of that name."""
    alike = file.read_as(setup.origin.options | file.origin.options)
    try:
        return alike, alike.read(model=result.model)
    except ValueError as error:
        if "sheet" not in alike.origin.options or isinstance(error, AmbiguousFileError):
            raise
    other_sheet = alike.read_with(sheet=None)
    return other_sheet, other_sheet.read(model=result.model)


def _problem(error: Exception, afresh: Html) -> Html:
    ways = []
    if isinstance(error, AmbiguousFileError):
        ways = [
            button(way, "check_new_rows", error.option, own) for way, own in error.choices.items()
        ]
    words = tag("span.grow", advice.for_page(getattr(error, "cause", error)), role="alert")
    return tag(
        "div.notice.line.dcviz-problem", words, *ways, afresh, button("Close", "clear_new_rows")
    )


def _table(clusters: pd.DataFrame) -> Html | None:
    if clusters.empty:
        return None
    kinds = ["" if title == "name" else ".number" for title in clusters]
    titles = [
        tag(f"th{kind}", title, scope="col") for kind, title in zip(kinds, clusters, strict=True)
    ]
    lines = [
        tag("tr", *(tag(f"td{kind}", cell) for kind, cell in zip(kinds, row, strict=True)))
        for row in clusters.itertuples(index=False)
    ]
    return tag("div", tag("table.compact", tag("thead", tag("tr", *titles)), tag("tbody", *lines)))
