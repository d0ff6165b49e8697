"""The workbench's page of columns: how the file was read, and what each column is for."""

from collections.abc import Callable
from typing import Any, ClassVar

import pandas as pd
import panel as pn
import param
from panel.reactive import ReactiveHTML

from dcviz.analysis.describe.profiles import shorten
from dcviz.app import text, widgets
from dcviz.app.tables import Sheet
from dcviz.app.workbench.state import WorkbenchState
from dcviz.data.schema import kinds
from dcviz.data.treatment import Reason
from dcviz.export import html
from dcviz.plots import style

_CSS = f"""
{html.CSS}
.box {{ font: 12px {style.FONT}; overflow: auto; height: 100%; }}
table {{ width: 100%; }}
th, td {{ text-align: left; }}
td:first-child {{ font-weight: 600; white-space: normal; min-width: 200px; width: 28%; }}
td:nth-child(5) {{ color: {style.MUTED}; }}
td:last-child {{ white-space: normal; width: 20%; color: #6b4e00; }}
select {{ font: inherit; width: 96px; }}
tr[data-role="left out"] td:first-child {{ color: {style.MUTED}; font-weight: 400; }}
tr[data-role="target"], tr[data-role="paired"] {{ background: #e6f1f8; }}
"""
_READ_AS = {"text": "as_text", "numbers": "as_numbers"}
_KINDS = {"number": "numbers", "date": "dates", "category": "text"}
_ROLE_CELL = 1
# Options of `read_table`: the label, and the choices unless the value is typed.
_OPTIONS: dict[str, tuple[str, dict[str, Any] | None]] = {
    "sheet": ("Sheet or layer", None),
    "header": ("Header row", {"none": 0} | {str(row): row for row in range(1, 31)}),
    "separator": (
        "Separator",
        {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "},
    ),
    "decimal": ("Decimal mark", {"point: 1.5": ".", "comma: 1,5": ","}),
    "day_first": ("Dates", {"day first": True, "month first": False}),
    "encoding": ("Encoding", None),
    "transpose": ("Transpose", {"rows as columns": True}),
}


class RoleTable(ReactiveHTML):
    """A line for each column, with menus. Cells are set as text, so nothing needs escaping."""

    lines = param.List(default=[])
    edit = param.Dict(default={})
    answered = param.Number(default=0, doc="The time of the last edit that `lines` reflect.")

    _stylesheets: ClassVar = [_CSS]
    _template = """<div id="box" class="box"></div>"""
    _scripts: ClassVar = {
        "render": "self.lines()",
        "answered": "self.lines()",
        "lines": """
            const table = document.createElement("table"), head = table.insertRow()
            for (const title of ["column", "role", "read as", "missing", "first values", "note"])
              head.appendChild(document.createElement("th")).textContent = title
            for (const [number, line] of data.lines.entries()) {
              const row = table.insertRow()
              row.dataset.role = line[1][0]
              for (const [place, content] of line.entries()) {
                const cell = row.insertCell()
                if (typeof content == "string") { cell.textContent = content; continue }
                const menu = cell.appendChild(document.createElement("select"))
                menu.ariaLabel = `${head.cells[place].textContent} of ${line[0]}`
                for (const option of content.slice(1)) menu.add(new Option(option))
                menu.value = content[0]
                menu.onchange = () => data.edit = {number, place, value: menu.value, at: Date.now()}
              }
            }
            box.replaceChildren(table)
        """,
    }


class ColumnsView:
    """Shows the workbench's roles, and passes each edit to `submit`."""

    def __init__(self, state: WorkbenchState, submit: Callable[..., None]) -> None:
        self._state, self._submit, self._drawing = state, submit, False
        self._table = RoleTable(
            height=600, sizing_mode="stretch_width", css_classes=["dcviz-roles"]
        )
        self._table.param.watch(self._edited, "edit")
        self._notes = widgets.html(margin=(2, 10))
        self._options = {name: self._option_widget(name) for name in _OPTIONS}
        self._reading = pn.Row(*self._options.values())
        self.layout = widgets.column(self._reading, self._notes, self._table, visible=False)
        self._summarized: Sheet | None = None
        self._summaries: dict[str, tuple[str, str, str]] = {}

    def _option_widget(self, name: str) -> pn.widgets.Widget:
        label, choices = _OPTIONS[name]
        look = {"label": label, "width": 130, "css_classes": [f"dcviz-{name}"]}
        if choices is None:
            widget = pn.widgets.TextInput(placeholder="automatic", **look)
        else:
            unset = "no" if name == "transpose" else "automatic"
            widget = pn.widgets.Select(options={unset: ""} | choices, **look)

        def changed(event: Any) -> None:
            if not self._drawing:
                self._submit(self._state.reread, **{name: None if event.new == "" else event.new})

        widget.param.watch(changed, "value")
        return widget

    def _edited(self, event: Any) -> None:
        sheet, edit = self._state.setup.sheet, event.new
        column = sheet.table.columns[edit["number"]]
        if edit["place"] == _ROLE_CELL:
            self._submit(self._state.assign, column, edit["value"])
            return
        options = {}
        for kind, option in _READ_AS.items():
            others = [name for name in sheet.origin.options.get(option, ()) if name != column]
            options[option] = [*others, column] if kind == edit["value"] else others
        self._submit(self._state.reread, **options)

    def draw(self) -> None:
        """Bring the page up to date."""
        refused = self._state.refused
        sheet = refused or self._state.setup.sheet
        self._drawing = True
        for name, widget in self._options.items():
            value = sheet.origin.options.get(name, "")
            widget.value = str(value) if isinstance(widget, pn.widgets.TextInput) else value
        self._drawing = False
        self._reading.visible = not sheet.origin.bundled
        self._table.visible = refused is None
        if refused is not None:
            self._notes.value = ""
            return
        table = sheet.table
        size = f"{len(table):,} rows and {table.shape[1]:,} columns."
        self._notes.value = text.text(" ".join([size, *table.attrs.get("notes", ())]), 900)
        if self._summarized is not sheet:
            self._summarized = sheet
            self._summaries = {name: _summarize(table[name]) for name in table}
        # An edit that was cancelled or refused changes no line, but its menu must go back.
        self._table.param.update(
            lines=[self._line(name) for name in table], answered=self._table.edit.get("at", 0)
        )

    def _line(self, name: str) -> list[str | list[str]]:
        """Return a column's cells. A menu is a list: its value, and then its choices."""
        setup = self._state.setup
        kind, missing, first_values = self._summaries[name]
        role = self._role(name)
        role_cell = "location" if kind == "shapes" else [role, *setup.offered_roles]
        fixed = kind == "shapes" or setup.sheet.origin.bundled
        kind_cell = kind if fixed else [kind, *self._readings(name, kind)]
        note = self._note(name, role)
        return [shorten(name, 90), role_cell, kind_cell, missing, first_values, note]

    def _role(self, name: str) -> str:
        setup = self._state.setup
        role = setup.roles.of(name, setup.method == "ac", setup.on_map)
        is_only_feature = role == "feature" and setup.roles.features == (name,)
        may_be_text = is_only_feature and "text" in setup.offered_roles
        return "text" if may_be_text and kinds.is_free_text(setup.sheet.table[name]) else role

    def _readings(self, name: str, kind: str) -> list[str]:
        options = self._state.setup.sheet.origin.options
        is_forced = any(name in options.get(option, ()) for option in _READ_AS.values())
        readings = [kind, "automatic", *_READ_AS] if is_forced else [kind, *_READ_AS]
        return list(dict.fromkeys(readings))

    def _note(self, name: str, role: str) -> str:
        explorer, setup = self._state.current, self._state.setup
        if explorer is not None and name in explorer.inputs.giveaways:
            return "restates the target, or all but gives it away"
        if role in ("longitude", "latitude") and name in setup.roles.features and not setup.on_map:
            return "a feature too"
        if role != "left out":
            return ""
        reasons = setup.sheet.columns.unused | (
            {} if explorer is None else explorer.inputs.left_out
        )
        if reasons.get(name) is Reason.STRAY_TEXT:
            return f"{reasons[name]}, such as {kinds.stray_text(setup.sheet.table[name])!r}"
        return str(reasons.get(name, ""))


def _summarize(column: pd.Series) -> tuple[str, str, str]:
    """Return a column's kind, how much of it is missing, and its first values."""
    if column.dtype.name == "geometry":
        return "shapes", "", ", ".join(column.geom_type.dropna().unique())
    n_missing = int(column.isna().sum())
    distinct = list(dict.fromkeys(map(text.spelt, column.iloc[:200].dropna())))
    first_values = shorten(", ".join(distinct[:4]), 56)
    return _KINDS[kinds.kind_of(column)], f"{n_missing:,}" if n_missing else "", first_values
