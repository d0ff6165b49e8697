"""Which columns of a table can be the target, and which are features unless told otherwise."""

import re
from difflib import get_close_matches

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import rankdata

from dcviz.core.types import Floats, Mask
from dcviz.data import kinds

_AREA_CODE = re.compile(
    r"(^|[\W_])(fips|geoid|zip|zipcode|postcode|code)$|^(north|south|east|west)$", re.IGNORECASE
)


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


def numeric(table: pd.DataFrame, names: list[str]) -> list[str]:
    """List those of `names` that hold numbers."""
    return [name for name in names if kinds.kind_of(table[name]) == "number"]


def restating_location(table: pd.DataFrame, places: Floats) -> list[str]:
    """List the numeric columns that only say where a row is: other coordinates, or area codes.

    A column that merely varies smoothly over the map is what the analyst is after, and stays.
    """
    rows = np.unique(places, axis=0, return_index=True)[1]
    rows = rows[:: len(rows) // 20_000 + 1]
    if len(rows) < 30:
        return []
    flat = (places[rows] - places[rows].mean(axis=0)) / (places[rows].std(axis=0) + 1e-300)
    nearest = KDTree(flat).query(flat, [2])[1][:, 0]
    cubic = np.column_stack(
        [flat[:, 0] ** i * flat[:, 1] ** j for i in range(4) for j in range(4 - i)]
    )
    basis = np.linalg.qr(cubic)[0]

    def restates(column: pd.Series) -> bool:
        values = kinds.as_numbers(column, "number")[rows]
        if not np.isfinite(values).all() or np.ptp(values) == 0:
            return False
        centred = values - values.mean()
        if np.sum((centred @ basis) ** 2) > 0.9995 * (centred @ centred):
            return True
        if np.any(values % 1):
            return False
        shares = np.unique(values, return_counts=True)[1] / len(values)
        blocks = len(shares) > 2 and np.mean(values != values[nearest]) < 0.1 * (
            1 - shares @ shares
        )
        runs_along = np.abs(np.corrcoef(rankdata([values, *flat.T], axis=1))[0, 1:]).max() > 0.995
        return bool(blocks or runs_along or _AREA_CODE.search(str(column.name)))

    with np.errstate(invalid="ignore"):
        return [name for name in table if restates(table[name])]


def has_values(table: pd.DataFrame) -> Mask:
    """Tell which rows have a value in some column other than an identifier."""
    present = table.notna()
    if not present.all(axis=None):
        present = present[
            [
                name
                for name in table
                if not (
                    kinds.kind_of(table[name]) == "category" and kinds.is_identifier(table[name])
                )
            ]
        ]
    return np.asarray(present.any(axis=1))
