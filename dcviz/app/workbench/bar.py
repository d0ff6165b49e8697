"""The top of the workbench: what it is, its choices, and its help."""

import json

from dcviz import datasets
from dcviz.app.runtime.progress import Progress
from dcviz.app.workbench import links
from dcviz.app.workbench.form import Html, button, command, joined, menu, switch, tag
from dcviz.app.workbench.shelf import KEPT_MINUTES
from dcviz.app.workbench.state import WorkbenchState

EXPLORE, COLUMNS, NEW_ROWS = "Explore", "Columns", "New rows"

_PURPOSE = "finds the groups in a table that differ most in the one thing you care about."
_METHODS = {
    "dc": "Clusters",
    "som": "Self-organizing map",
    "topographic": "Topographic",
    "ac": "Associative",
}
_HELP = {
    "Open a table.": "Drop a file anywhere on this page: CSV, Excel, Parquet, SPSS, GeoJSON and "
    "others. The first menu has examples, and the files that you have opened.",
    "Say what you care about.": "That column is the target, such as whether a customer left. The "
    "groups are drawn from the other columns, the features. Columns changes any of this.",
    "Read the groups.": "The headline says how far they differ on rows that the fit has not seen. "
    "Click a group to see its rows, and drag Clusters (K) for fewer or more.",
    "Try another method.": "A self-organizing map lays the rows out on a grid. Associative finds "
    "groups in two sets of columns that go together.",
    "Take it with you.": "Export saves the report, the labelled rows, the model and the settings. "
    "Drop settings.json or the zip here to repeat the analysis on another file, or drop new rows "
    "to see whether the groups still hold.",
}
_KEPT = (
    "A reload keeps your files and settings. They stay in the server's memory, for this browser "
    f"alone, until {KEPT_MINUTES} minutes after you close the page."
)


def masthead(progress: Progress | None, cookie: str | None) -> Html:
    """Return the name and the purpose, or what is being done in place of that."""
    if progress is None:
        rest = tag("span.grow", _PURPOSE)
    else:
        share = None if progress.share is None else f"{progress.share:.2f}"
        rest = tag(
            "span.line.grow.dcviz-progress",
            tag("progress", value=share, aria_label="Progress"),
            button("Cancel", "cancel"),
            tag("span.muted", f"{progress.stage}…", role="status"),
        )
    return tag("div.line", tag("h1", "dcviz"), rest, data_cookie=cookie)


def choices(state: WorkbenchState, side: str, *, served: bool, helping: bool) -> Html:
    """Return the menu of tables, the pages, the methods, undo and help, above what the table is."""
    tables = menu(_tables(state), state.setup.table, "table", aria_label="Table")
    parts: list[Html | None] = [tag("span.dcviz-data", tables)]
    if state.started:
        sides = [EXPLORE, COLUMNS, NEW_ROWS]
        if state.current is None:  # after a fit that was only cancelled, Explore makes it
            sides = [COLUMNS] if state.failure else [EXPLORE, COLUMNS]
        parts += [switch("side", "Page", {name: name for name in sides}, side), _methods(state)]
    last = tag(
        "span.line.end",
        _link(state) if served and state.started else None,
        _undo_buttons(state, served),
        button("Help", "help", aria_expanded=str(helping).lower()),
    )
    about = tag("p.about.grow.muted", _about(state) if state.started else None)
    lines = tag("div.line", *parts), tag("div.line.second", about, last)
    return joined([*lines, _help(served) if helping else None])


def _tables(state: WorkbenchState) -> dict[str, str]:
    tables: dict[str, str] = {}
    for sheet in state.files:
        label, number = sheet.label, 1
        while label in tables or label in datasets.names():
            number += 1
            label = f"{sheet.label} ({number})"
        tables[label] = sheet.key
    return tables | {name: name for name in datasets.names()}


def _methods(state: WorkbenchState) -> Html | None:
    setup = state.setup
    if setup.by_text and set(setup.roles.features) <= {setup.roles.text}:
        return None  # the other methods take no texts
    offered = {
        label: method
        for method, label in _METHODS.items()
        if method != "topographic" or method == setup.method or method in setup.all_settings
    }
    box = tag("input", type="checkbox", checked=setup.on_map, data_do=command("on_map"))
    on_map = tag("label", box, "on the map") if setup.can_map else None
    return joined([switch("method", "Method", offered, setup.method), on_map])


def _undo_buttons(state: WorkbenchState, served: bool) -> Html:
    steps = {
        "Undo": (state.history.past, "Control+Z"),
        "Redo": (state.history.future, "Control+Shift+Z"),
    }
    # Unlike a disabled button, these keep the keyboard's focus after the last step.
    buttons = [
        button(
            label,
            label.lower(),
            aria_disabled=None if setups else "true",
            aria_keyshortcuts=keys if served else None,  # in a notebook they are the notebook's
        )
        for label, (setups, keys) in steps.items()
    ]
    return tag("span", *buttons, role="group", aria_label="History")


def _link(state: WorkbenchState) -> Html:
    link = state.link
    copied = "Copied."
    if "file" in link.parts:
        copied += " It opens in this browser only; to share, export the zip."
    anchor = tag(
        "a",
        "link",
        href=f"?{link.query}",
        title="Copy the address of this table with these settings.",
        # Bokeh's parameter would let whoever has the link into this very session.
        data_copy=json.dumps([*links.NAMES, "bokeh-session-id"]),
    )
    return joined([tag("span.muted", role="status", data_copied=copied), anchor])


def _about(state: WorkbenchState) -> str:
    sheet = state.sheet
    table, notes = sheet.table, sheet.table.attrs.get("notes", ())
    if sheet.origin.bundled:
        description = datasets.describe(sheet.key)
        return " ".join([f"An example: {description.about}", description.credit, *notes])
    return " ".join([f"{len(table):,} rows and {table.shape[1]:,} columns.", *notes])


def _help(served: bool) -> Html:
    kept = "Undo takes back any change." + (f" {_KEPT}" if served else "")
    topics = _HELP | {"Nothing is lost.": kept}
    paragraphs = [tag("p", tag("b", title), " ", words) for title, words in topics.items()]
    return tag("section.notice.help", *paragraphs, aria_label="Help")
