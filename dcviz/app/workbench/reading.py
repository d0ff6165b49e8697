"""The controls for how a file is read, and for the rows that are left out of it."""

from typing import Any

from dcviz.app.tables import Sheet
from dcviz.app.workbench.form import Html, button, command, menu, tag
from dcviz.io.reading.exclusions import TESTS, Exclusion
from dcviz.io.reading.files import choices_for
from dcviz.io.reading.options import READ_AS

_AUTOMATIC: dict[str, Any] = {"automatic": None}
# Options of `read_table`: the label, and the choices unless the value is typed.
_OPTIONS: dict[str, tuple[str, dict[str, Any] | None]] = {
    "sheet": ("Sheet or layer", None),
    "header": ("Header row", _AUTOMATIC | {"none": 0} | {str(row): row for row in range(1, 31)}),
    "separator": (
        "Separator",
        _AUTOMATIC | {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "},
    ),
    "decimal": ("Decimal mark", _AUTOMATIC | {"point: 1.5": ".", "comma: 1,5": ","}),
    "day_first": ("Dates", _AUTOMATIC | {"day first": True, "month first": False}),
    "encoding": ("Encoding", None),
    "fields": ("Rows", {"times, with their fields": True, "cells of the grid": False}),
    "transpose": ("Transpose", {"no": None, "rows as columns": True}),
}


def file_options(sheet: Sheet, action: str, *, is_read: bool = True) -> Html:
    """Return a control for each option that can change how the file is read."""
    given = sheet.origin.options
    names = [] if sheet.origin.bundled else choices_for(sheet.label)
    attrs = sheet.table.attrs if is_read else {}
    fields = []
    for name in names:
        (label, choices), value = _OPTIONS[name], given.get(name)
        if name == "sheet" and "sheets" in attrs:
            value = attrs["sheet"]
            choices = {own: own for own in (*attrs["sheets"], value)}
        elif is_read and value is None and _is_idle(name, sheet):
            continue
        if choices is None:
            words = command(action, name)
            field = tag("input", type="text", value=value, placeholder="automatic", data_do=words)
        else:
            unlisted = {} if value in choices.values() else {str(value): value}
            field = menu(choices | unlisted, value, action, name)
        fields.append(tag(f"label.field.dcviz-{name}", label, field))
    return tag("div.line", *fields)


def _is_idle(option: str, sheet: Sheet) -> bool:
    if option == "sheet":
        return not sheet.label.lower().endswith((".gpkg", ".zip"))
    return option == "day_first" and "day_first" not in sheet.table.attrs


def with_kind(sheet: Sheet, column: str, kind: str) -> dict[str, Any]:
    """Return the options that read a column as one of the kinds in `READ_AS`, or as any."""
    options = {}
    for own_kind, option in READ_AS.items():
        others = [name for name in sheet.origin.options.get(option, ()) if name != column]
        options[option] = [*others, column] if own_kind == kind else others
    return options


def exclusions(sheet: Sheet) -> Html:
    """Return the form that leaves out rows, and each test that is in force."""
    names = {name: name for name in sheet.table if sheet.table[name].dtype.name != "geometry"}
    form = tag(
        "form.line.exclusion",
        tag("b", "Leave out rows where"),
        menu(names, None, name="column", aria_label="Column to test"),
        menu({test: test for test in TESTS}, None, name="test", aria_label="Test"),
        tag("input", type="text", name="value", aria_label="Value", placeholder="a value"),
        tag("button", "Leave out rows", type="submit"),
        data_do=command("leave_out"),
    )
    chips = [
        tag("span.chip", words, button("✕", "take_back", parts, aria_label=f"Take back {words}"))
        for parts in sheet.origin.options.get("leave_out", ())
        for words in [f"rows where {Exclusion.of(parts)}"]
    ]
    in_force = tag("div.line", "Left out:", *chips) if chips else None
    return tag("div.stack", form, in_force)
