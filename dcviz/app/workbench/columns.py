"""The workbench's page of columns: how the file was read, and what each column is for."""

import json
from typing import NamedTuple, Self

import pandas as pd

from dcviz.app.workbench import reading
from dcviz.app.workbench.form import Html, button, joined, menu, tag
from dcviz.app.workbench.state import WorkbenchState
from dcviz.data.schema import kinds
from dcviz.data.treatment import Reason
from dcviz.io.reading.options import READ_AS
from dcviz.plots.markup import spelt

# In a menu, the role that adds a column to the target and does not replace it.
ALSO_TARGET = "also target"

_KINDS = {"number": "numbers", "date": "dates", "category": "text"}
_TITLES = ("column", "role", "read as", "missing", "first values", "note")
_NUMERIC_ROLES = ("longitude", "latitude", "weight", "exposure")
_N_VALUES, _VALUE_LENGTH = 3, 40
_MOST_CODES = 20
_STEPS_AHEAD = range(1, 13)


class Summary(NamedTuple):
    """What a column holds."""

    kind: str
    n_missing: int
    first_values: list[str]
    is_free_text: bool = False

    @classmethod
    def of(cls, column: pd.Series) -> Self:
        """Look at a column."""
        if column.dtype.name == "geometry":
            return cls("shapes", 0, list(column.geom_type.dropna().unique()))
        values = list(dict.fromkeys(map(spelt, column.iloc[:200].dropna())))
        first = [_cut(value) for value in values[:_N_VALUES]]
        kind = _KINDS[kinds.kind_of(column)]
        return cls(kind, int(column.isna().sum()), first, kinds.is_free_text(column))


def _cut(value: str) -> str:
    """Shorten a long text between words, so that no number is cut."""
    if len(value) <= _VALUE_LENGTH:
        return value
    return f"{value[:_VALUE_LENGTH].rpartition(' ')[0] or value[:_VALUE_LENGTH]} …"


class ColumnsPage:
    """Draws the page for a workbench's present setup."""

    def __init__(self, state: WorkbenchState) -> None:
        self._state = state
        self._summarized: object = None
        self._summaries: dict[str, Summary] = {}

    def html(self) -> Html:
        """Return the page."""
        state, sheet = self._state, self._state.sheet
        if self._summarized != (sheet.key, sheet.origin):
            self._summarized = sheet.key, sheet.origin
            self._summaries = {name: Summary.of(sheet.table[name]) for name in sheet.table}
        roles = state.setup.role_by_column()
        how = [reading.file_options(sheet, "read")]
        if not (sheet.origin.bundled or sheet.key == state.first.key):
            tooltip = "Remove the file, its roles and its settings from the workbench."
            how.append(tag("span.end", button("Forget this file", "forget", title=tooltip)))
        return tag(
            "div.stack.page",
            tag("div.line", *how, hidden=sheet.origin.bundled),
            reading.exclusions(sheet),
            self._tools(roles),
            self._table(roles),
            data_key=f"{sheet.layout}",
        )

    def _tools(self, roles: dict[str, str]) -> Html:
        setup = self._state.setup
        used = "paired" if setup.on_map else "feature"
        in_use = [name for name, role in roles.items() if role in (used, "text")]
        for_picked = {"left out": "Leave out", "feature": "Make features", "paired": "Pair"}
        actions = [
            button(label, "assign_many", role, data_picked=True)
            for role, label in for_picked.items()
            if role in setup.offered_roles
        ]
        if not setup.on_map:
            actions.append(button("Keep only these", "keep_only", data_picked=True))
        if setup.method != "ac":
            actions.append(button("Make the target", "assign_many", "target", data_picked=True))
        picked = tag(
            "span.line",
            tag("b", tag("span", data_count=True), " selected:"),
            *actions,
            tag("button", "Clear", type="button", data_unpick=True),
            data_if_picked=True,
        )
        has_set = used in setup.offered_roles
        noun = "paired" if setup.on_map else "features"
        count = f"{len(in_use):,} of {len(self._summaries):,} columns are {noun}."
        search = {"placeholder": "Search columns", "aria_label": "Search columns"}
        return tag(
            "div.line",
            tag("input", type="search", data_search=True, **search),
            tag("span", count, role="status", hidden=not has_set),
            button("Leave out all", "assign_many", "left out", in_use, hidden=not in_use),
            picked,
        )

    def _table(self, roles: dict[str, str]) -> Html:
        everything = tag(
            "input", type="checkbox", data_pick_all=True, aria_label="Select all shown"
        )
        titles = [
            tag("th.number" if title == "missing" else "th", title, scope="col")
            for title in _TITLES
        ]
        head = tag("thead", tag("tr", tag("th", everything), *titles))
        reasons, giveaways = self._reasons(), self._giveaways()
        lines = []
        for name in self._summaries:
            role = roles.get(name, "left out")
            note = "restates the target, or all but gives it away" if name in giveaways else ""
            lines.append(self._line(name, role, note or self._note(name, role, reasons.get(name))))
        nothing = tag("p.muted", "No column matches.", data_no_match=True)
        table = tag("table.roles", head, tag("tbody", *lines), aria_label="Columns")
        return tag("div.scroller", table, nothing)

    def _line(self, name: str, role: str, note: str) -> Html:
        summary = self._summaries[name]
        if summary.kind == "shapes":
            box, role_cell = None, Html("location")
        else:
            box = tag(
                "input", type="checkbox", data_pick=json.dumps(name), aria_label=f"Select {name}"
            )
            choices = {own: own for own in self._roles_for(name, role)}
            role_cell = menu(choices, role, "assign", name, aria_label=f"role of {name}")
        return tag(
            "tr",
            tag("td", box),
            tag("th", name, scope="row"),
            tag("td", role_cell),
            tag("td", self._kind_cell(name)),
            tag("td.number", f"{summary.n_missing:,}" if summary.n_missing else ""),
            tag("td.muted.values", joined(tag("span", value) for value in summary.first_values)),
            tag("td", self._option_of(name, role) or note),
            data_role=role,
            data_words=name.lower(),
        )

    def _roles_for(self, name: str, present: str) -> list[str]:
        """List the roles that can do something for a column."""
        setup, summary = self._state.setup, self._summaries[name]
        targets = setup.roles.targets
        kinds_of_targets = {self._summaries[target].kind for target in targets}
        has_amounts = kinds_of_targets == {"numbers"} and name not in targets
        idle = set() if summary.kind == "numbers" else set(_NUMERIC_ROLES)
        if not summary.is_free_text:
            idle.add("text")
        if not has_amounts or len(targets) > 1:
            idle |= {"event", "exposure"}
        roles = [role for role in setup.offered_roles if role not in idle or role == present]
        if has_amounts and summary.kind == "numbers" and "target" in roles:
            roles.insert(1, ALSO_TARGET)
        return roles

    def _kind_cell(self, name: str) -> Html | str:
        kind, origin = self._summaries[name].kind, self._state.sheet.origin
        if kind == "shapes" or origin.bundled:
            return kind
        is_forced = any(name in origin.options.get(option, ()) for option in READ_AS.values())
        choices = {own: own for own in (["automatic", *READ_AS] if is_forced else READ_AS)}
        return menu(choices, kind, "read_as", name, aria_label=f"read as of {name}")

    def _option_of(self, name: str, role: str) -> Html | None:
        """Return the menu that goes with a role, if there is one."""
        setup = self._state.setup
        if role == "time" and setup.can_look_ahead:
            steps = {"none": None, **{str(count): count for count in _STEPS_AHEAD}}
            if setup.roles.ahead is not None:
                steps[str(setup.roles.ahead)] = setup.roles.ahead
            return tag(
                "label", "target's steps ahead ", menu(steps, setup.roles.ahead, "look_ahead")
            )
        return self._event_code(name) if role == "event" else None

    def _event_code(self, name: str) -> Html:
        values = kinds.as_categories(self._state.sheet.table[name])[1][:_MOST_CODES]
        choices: dict[str, str | None] = {"yes, true or 1": None}
        choices |= {str(value): kinds.key(value) for value in values}
        code = self._state.setup.roles.event_code
        return tag("label", "happened where it is ", menu(choices, code, "code_event"))

    def _reasons(self) -> dict[str, Reason]:
        explorer = self._state.current
        found = {} if explorer is None else explorer.inputs.left_out
        return self._state.sheet.columns.unused | found

    def _giveaways(self) -> set[str]:
        explorer, roles = self._state.current, self._state.setup.roles
        if explorer is None or explorer.shown.settings.get("target") not in roles.targets:
            return set()  # or it would be said of the target before
        return set(explorer.inputs.giveaways) & set(roles.features)

    def _note(self, name: str, role: str, reason: Reason | None) -> str:
        setup = self._state.setup
        if name in setup.roles.features and setup.method != "ac" and not setup.on_map:
            if role in ("longitude", "latitude"):
                return "a feature too"
            if role == "left out" and setup.by_text:
                return "a feature again once no column is the text"
        if role == "group" and name == setup.roles.name:
            return "names the rows too"
        if role != "left out" or reason is None:
            return ""
        if reason is Reason.STRAY_TEXT:
            example = kinds.stray_text(self._state.sheet.table[name])
            return f"{reason}, such as {example!r}: read it as numbers to use it"
        return str(reason)
