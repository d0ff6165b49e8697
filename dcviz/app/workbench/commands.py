"""What each control of the workbench does to its state."""

from collections.abc import Callable
from typing import Any

from dcviz.app.workbench import notices, reading
from dcviz.app.workbench.columns import ALSO_TARGET
from dcviz.app.workbench.state import WorkbenchState
from dcviz.io.reading.exclusions import Exclusion
from dcviz.io.reading.options import FILE_CHOICES


def commands_of(state: WorkbenchState) -> dict[str, Callable[..., None]]:
    """Return the changes by name. Each looks at the state only once its turn has come."""

    def assign(column: str, role: str) -> None:
        if role == ALSO_TARGET:
            state.assign([*state.setup.roles.targets, column], "target")
        else:
            state.assign(column, role)

    def free(columns: list[str]) -> list[str]:
        """Spare the target and its like when they were only ticked along with others."""
        taken = state.setup.roles.taken if state.setup.method != "ac" else set()
        return [name for name in columns if name not in taken] or columns

    def assign_many(role: str, columns: list[str]) -> None:
        state.assign(columns if role == "target" else free(columns), role)

    def read(option: str, value: Any) -> None:
        state.read_again(state.sheet, _file_option(option, value))

    def retry(option: str, value: Any) -> None:
        state.reread(**_file_option(option, value))

    def read_as(column: str, kind: str) -> None:
        state.read_again(state.sheet, reading.with_kind(state.sheet, column, kind))

    def exclusions() -> list[list[str]]:
        return [list(parts) for parts in state.sheet.origin.options.get("leave_out", ())]

    def leave_out(*parts: str) -> None:
        exclusion = Exclusion.of(parts)
        passing = exclusion.mask(state.sheet.table)
        if passing.all() or not passing.any():
            which = "Every row is one" if passing.any() else "There is no row"
            raise ValueError(f"{which} where {exclusion}, so none was left out.")
        state.read_again(state.sheet, {"leave_out": [*exclusions(), list(exclusion)]})

    def take_back(parts: list[str]) -> None:
        state.read_again(state.sheet, {"leave_out": [own for own in exclusions() if own != parts]})

    def like_earlier() -> None:
        if (earlier := notices.earlier_setup(state)) is not None:
            state.open_like(state.sheet, earlier)

    return {
        "table": state.return_to,
        "method": state.switch,
        "on_map": lambda on_map: state.switch(state.setup.method, on_map),
        "undo": state.undo,
        "redo": state.redo,
        "target": lambda column: state.assign(column, "target"),
        "accept_guess": state.accept_guess,
        "like_earlier": like_earlier,
        "assign": assign,
        "assign_many": assign_many,
        "code_event": state.code_event,
        "look_ahead": state.look_ahead,
        "keep_only": lambda columns: state.keep_only(free(columns)),
        "read": read,
        "retry": retry,
        "read_as": read_as,
        "leave_out": leave_out,
        "take_back": take_back,
        "forget": state.forget,
        "refit": state.refit,
        "close_refusal": lambda: state.refuse(None),
        "drop_waiting": state.drop_waiting,
    }


def _file_option(option: str, value: Any) -> dict[str, Any]:
    if option not in FILE_CHOICES:
        raise ValueError(f"There is no reading option {option!r}.")
    return {option: None if value == "" else value}
