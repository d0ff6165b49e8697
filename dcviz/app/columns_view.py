"""The workbench's page of columns: how the file was read, and what each column is for."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd
import panel as pn
import param
from panel.reactive import ReactiveHTML

from dcviz.analysis.describe.profiles import shorten
from dcviz.app import text, widgets
from dcviz.app.tables import Sheet
from dcviz.data.schema import kinds
from dcviz.export import html
from dcviz.plots import style

if TYPE_CHECKING:
    from dcviz.app.workbench import Workbench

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
_READ_AS = {"automatic": None, "text": "as_text", "numbers": "as_numbers"}
_KINDS = {"number": "numbers", "date": "dates", "category": "text"}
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
}


class RoleTable(ReactiveHTML):
    """A line for each column, with menus. Cells are set as text, so nothing needs escaping."""

    lines = param.List(default=[])
    edit = param.Dict(default={})

    _stylesheets: ClassVar = [_CSS]
    _template = """<div id="box" class="box"></div>"""
    _scripts: ClassVar = {
        "render": "self.lines()",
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
    """Shows the workbench's roles, and passes edits to `work`."""

    def __init__(self, bench: "Workbench", work: Callable[..., None]) -> None:
        self._bench, self._work, self._drawing = bench, work, False
        self._table = RoleTable(
            height=600, sizing_mode="stretch_width", css_classes=["dcviz-roles"]
        )
        self._table.param.watch(self._edited, "edit")
        self._notes = widgets.html(margin=(2, 10))
        self._options = {name: self._option(name) for name in _OPTIONS}
        self._reading = pn.Row(*self._options.values())
        self.layout = widgets.column(self._reading, self._notes, self._table, visible=False)
        self._facts: tuple[Sheet, list[list[str]]] | None = None

    def _option(self, name: str) -> pn.widgets.Widget:
        label, choices = _OPTIONS[name]
        look = {"label": label, "width": 130, "css_classes": [f"dcviz-{name}"]}
        if choices is None:
            widget = pn.widgets.TextInput(placeholder="automatic", **look)
        else:
            widget = pn.widgets.Select(options={"automatic": ""} | choices, **look)

        def changed(event: Any) -> None:
            if not self._drawing:
                self._work(self._bench.reread, **{name: None if event.new == "" else event.new})

        widget.param.watch(changed, "value")
        return widget

    def _edited(self, event: Any) -> None:
        sheet, edit = self._bench.sheet, event.new
        column = sheet.table.columns[edit["number"]]
        if edit["place"] == 1:
            self._work(self._bench.assign, column, edit["value"])
            return
        lists = {
            option: [name for name in sheet.origin.options.get(option, ()) if name != column]
            + [column] * (option == _READ_AS.get(edit["value"]))
            for option in ("as_text", "as_numbers")
        }
        self._work(self._bench.reread, **lists)

    def draw(self) -> None:
        """Bring the page up to date."""
        bench = self._bench
        sheet = bench.refused or bench.sheet
        self._drawing = True
        for name, widget in self._options.items():
            value = sheet.origin.options.get(name, "")
            widget.value = str(value) if _OPTIONS[name][1] is None else value
        self._drawing = False
        self._reading.visible = not sheet.origin.bundled
        self._table.visible = bench.refused is None
        if bench.refused is not None:
            self._notes.value = ""
            return
        table = sheet.table
        size = f"{len(table):,} rows and {table.shape[1]:,} columns."
        self._notes.value = text.text(" ".join([size, *table.attrs.get("notes", ())]), 900)
        if self._facts is None or self._facts[0] is not sheet:
            self._facts = sheet, [_facts(table[name]) for name in table]
        explorer, offered = bench.current, bench.offered_roles
        remarks = sheet.unusable | ({} if explorer is None else explorer.unused)
        restating = () if explorer is None else explorer.frame.restating
        lines = []
        for name, (kind, *rest) in zip(table, self._facts[1], strict=True):
            role = bench.roles.of(name, bench.method == "ac", bench.on_map)
            role = (
                "text"
                if bench.roles.features == (name,)
                and role == "feature"
                and "text" in offered
                and kinds.is_free_text(table[name])
                else role
            )
            remark = remarks.get(name, "") if role == "left out" else ""
            remark = (
                "restates the target, or all but gives it away" if name in restating else remark
            )
            forced = [
                k for k, v in _READ_AS.items() if name in sheet.origin.options.get(v or "", ())
            ]
            ways = [kind, *dict.fromkeys([kind, *list(_READ_AS)[not forced :]])]
            lines.append(
                [
                    shorten(name, 90),
                    "location" if kind == "shapes" else [role, *offered],
                    kind if sheet.origin.bundled or kind == "shapes" else ways,
                    *rest,
                    remark,
                ]
            )
        self._table.lines = lines


def _facts(column: pd.Series) -> list[str]:
    """Return a column's kind, how much of it is missing, and its first values."""
    if column.dtype.name == "geometry":
        return ["shapes", "", ", ".join(column.geom_type.dropna().unique())]
    gaps = int(column.isna().sum())
    some = dict.fromkeys(map(text.spelt, column.iloc[:200].dropna()))
    return [
        _KINDS[kinds.kind_of(column)],
        f"{gaps:,}" * bool(gaps),
        shorten(", ".join(list(some)[:4]), 56),
    ]
