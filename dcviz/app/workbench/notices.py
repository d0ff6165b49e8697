"""What the workbench has to say or to ask, between its bar and its pages."""

from dcviz.analysis.describe.profiles import shorten
from dcviz.app import advice
from dcviz.app.tables import Sheet
from dcviz.app.workbench import reading
from dcviz.app.workbench.form import Html, button, joined, menu, tag
from dcviz.app.workbench.setup import Setup
from dcviz.app.workbench.state import WorkbenchState
from dcviz.io.reading.options import AmbiguousFileError

# As much of a column's name as a menu has room for.
_NAME_LENGTH = 90
_CLOSE_REFUSAL = ("close_refusal",)


def notices(state: WorkbenchState, closed: set[str]) -> Html:
    """Return all that apply, but for those that the user has `closed` on this page."""
    setup = state.setup
    parts: list[Html | None] = []
    if state.refusal is not None:
        parts.append(_refusal(state, state.refusal))
    elif state.failure is not None and not _lacks_target(setup):
        key = f"failure {setup.table} {state.failure}"
        reset = button("Use the default settings", "refit", True) if setup.settings else None
        parts.append(None if key in closed else _problem(state.failure, ("close", key), reset))
    if state.waiting is not None:
        parts.append(_waiting(state.waiting.table))
    if state.started and setup.method != "ac" and (setup.guessed or _lacks_target(setup)):
        parts.append(_question(state))
    if state.started and (key := f"totals {setup.table}") not in closed:
        parts.append(_totals(state.sheet, key))
    return joined(parts)


def earlier_setup(state: WorkbenchState) -> Setup | None:
    """Return the setup of the file before, if the table on screen has all of its columns."""
    for setup in reversed(state.history.past):
        if setup.table != state.setup.table and not setup.origin.bundled:
            return setup if setup.suits(state.sheet.table) and not _lacks_target(setup) else None
    return None


def _lacks_target(setup: Setup) -> bool:
    return setup.method != "ac" and not setup.roles.targets


def _problem(
    error: Exception, close: tuple[str, ...], *remedies: Html | None, below: Html | None = None
) -> Html:
    cause = advice.for_page(getattr(error, "cause", error), columns="on the Columns page")
    words = tag("span.grow", cause, role="alert")
    line = tag("div.line", words, *remedies, button("Close", *close))
    return tag("div.notice.stack.dcviz-problem", line, below, data_key="problem")


def _refusal(state: WorkbenchState, error: Exception) -> Html:
    if state.refused is None:
        return _problem(error, _CLOSE_REFUSAL)
    if isinstance(error, AmbiguousFileError):
        ways = [button(way, "retry", error.option, own) for way, own in error.choices.items()]
        return _problem(error, _CLOSE_REFUSAL, *ways)
    options = reading.file_options(state.refused, "retry", is_read=False)
    summary = tag("summary", f"Read {state.refused.label} in another way")
    return _problem(error, _CLOSE_REFUSAL, below=tag("details", summary, options))


def _waiting(table: str) -> Html:
    whose = f" of {table}" if table else ""
    words = f"The roles and settings{whose} are loaded. Open the file to analyse with them."
    line = tag("span.grow", words, role="status"), button("Discard them", "drop_waiting")
    return tag("div.notice.line", *line, data_key="waiting")


def _question(state: WorkbenchState) -> Html:
    setup, sheet = state.setup, state.sheet
    target = next(iter(setup.roles.targets), None)
    names = sheet.in_order({*sheet.columns.usable, target})
    choices: dict[str, str | None] = {"choose a column": None} if target is None else {}
    choices |= {name: name for name in names}
    chooser = menu(choices, target, "target", id="question")
    title = tag("h2", tag("label", "What do you care about?", **{"for": "question"}))
    parts = [title, chooser]
    words = "dcviz will look for groups of rows that differ in this column."
    if target is not None:
        parts.append(button("Yes, this one", "accept_guess", data_main=True))
        words = "This is only a guess. The groups below are chosen to differ in this column."
    parts.append(tag("span.grow.muted", words))
    if (earlier := earlier_setup(state)) is not None:
        name = shorten(earlier.origin.name, _NAME_LENGTH)
        parts.append(button(f"Put its rows into the groups of {name}", "into_earlier"))
        parts.append(button(f"Analyse it like {name}", "like_earlier"))
    return tag("div.notice.line.dcviz-question", *parts, data_key="question")


def _totals(sheet: Sheet, key: str) -> Html | None:
    if sheet.origin.bundled or sheet.likely_totals is None:
        return None
    exclusion, count = sheet.likely_totals
    rows = "1 row looks like a total" if count == 1 else f"{count:,} rows look like totals"
    return tag(
        "div.notice.warning.line",
        tag("span", f"{rows} of other rows: {exclusion}.", role="status"),
        button("Leave out these rows", "leave_out", *exclusion),
        button("Keep them", "close", key),
        data_key="totals",
    )
