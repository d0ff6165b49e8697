"""Which columns of a table can be the target, and which are features unless told otherwise."""

from difflib import get_close_matches

import pandas as pd

from dcviz.data import kinds


def suggested_roles(table: object) -> dict:
    """Return the roles that came with a bundled table, if any."""
    roles = getattr(table, "attrs", {}).get("roles")
    return roles if isinstance(roles, dict) else {}


def describing_columns(table: pd.DataFrame) -> list[str]:
    """List the columns that describe rows, as opposed to identifiers, free text and objects."""

    def describes(column: pd.Series) -> bool:
        try:
            return not kinds.is_identifier(column) or kinds.stray_text(column) is not None
        except (TypeError, ValueError):
            return False

    return [name for name in table.columns if describes(table[name])]


def require_columns(table: pd.DataFrame, names: list[str], role: str) -> None:
    """Refuse a name that is not a column, and suggest what was meant."""
    for name in names:
        if name not in table.columns:
            by_case = {column.casefold(): column for column in table.columns}
            close = get_close_matches(name.casefold(), by_case, n=1)
            hint = (
                f"Did you mean {by_case[close[0]]!r}?"
                if close
                else f"Its columns begin {', '.join(map(repr, table.columns[:8]))}."
            )
            raise ValueError(f"The table has no column {name!r} to use as {role}. {hint}")
