"""What a table's columns are likely to be for, and which of them only repeat another role."""

import re
from difflib import get_close_matches

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from dcviz.core.types import Floats, Mask
from dcviz.data.schema import identifiers, kinds
from dcviz.data.treatment import Reason

_AREA_CODE = re.compile(
    r"(^|[\W_])(fips|geoid|zip|zipcode|postcode|code)$|^(north|south|east|west)$", re.IGNORECASE
)
# These patterns are matched against a column's name as `identifiers.words_of` spells it.
_OUTCOME = re.compile(
    r"^y$|\b(target|label|class|status|outcome|result|response|diagnosis|churn|default|bankrupt"
    r"|category|survived|attrition|exited|fraud)"
)
# A word that makes "status" or "class" describe a row, and not its outcome.
_DESCRIPTIVE = re.compile(
    r"\b(marital|civil|personal|family|relationship|employment|work|job|smoking|housing|residence"
    r"|social|passenger|travel|product|card|income|age|education|insurance|checking|savings"
    r"|verification|list) (status|class|category)"
)
_AMOUNT = re.compile(r"\b(price|income|salary|wage|sales|revenue|charges|quality|score|rating)$")
_COORDINATES = "lon|lng|long|longitude", "lat|latitude"
_COORDINATE = re.compile(
    rf"\b({'|'.join(_COORDINATES)}|x|y|easting|northing|[xy] ?(coord\w*|centroid))\b|^intptl"
)
# Up to this many values make classes that can be read at a glance.
_FEW_VALUES = 30
_FIRST_LOOK = 64
# The share of a coordinate's variance that a cubic surface of another projection explains; and
# the same for a column that is named as one, and may be of another point in each area.
_SAME_PLACE, _NEARBY_PLACE = 0.9995, 0.9


def suggested_roles(table: object) -> dict:
    """Return the roles that came with a bundled table, if any."""
    roles = getattr(table, "attrs", {}).get("roles")
    return roles if isinstance(roles, dict) else {}


def never_a_feature(column: pd.Series) -> Reason | None:
    """Say why a column is left out of any model that it is given to, if it is."""
    if kinds.kind_of(column) != "category":
        return Reason.IDENTIFIER if identifiers.is_identifier(column) else None
    codes, values = kinds.as_categories(column)
    if len(values) == 0:
        return Reason.EMPTY
    if len(values) == 1 and codes.min() == 0:
        return Reason.CONSTANT
    if len(values) >= identifiers.FEWEST_ROWS and identifiers.is_identifier(column):
        return Reason.IDENTIFIER
    return Reason.PERSONAL if identifiers.is_personal_name(column) else None


def choose_columns(
    frame: pd.DataFrame, named: bool, left_out: dict[str, Reason], insisted: bool = False
) -> tuple[dict[str, kinds.Kind], dict[str, Reason]]:
    """Return what to read each column of X as, and why the others are left out.

    Columns that are `insisted` on are used even if they look like identifiers or names.
    """
    uses: dict[str, kinds.Kind] = {}
    reasons = dict(left_out)
    for name, dtype in frame.dtypes.items():
        if name in reasons:
            continue
        if not named and kinds.is_plain(dtype):
            uses[name] = "number"
            continue
        column = frame[name]
        reason = None if insisted else never_a_feature(column)
        kinds.refuse_numbers_as_text(column)
        if reason is not None:
            reasons[name] = reason
        else:
            uses[name] = "category" if identifiers.is_code(column) else kinds.kind_of(column)
    return uses, reasons


def unusable(table: pd.DataFrame) -> dict[str, Reason]:
    """Say which columns of a whole table are not features unless they are named as such."""

    def reason(column: pd.Series) -> Reason | None:
        if kinds.holds_collections(column):
            return Reason.LISTS
        if kinds.stray_text(column):  # fitting refuses it by name
            return None
        if kinds.is_free_text(column):
            return Reason.IDENTIFIER
        if kinds.kind_of(column) == "category":
            return never_a_feature(column)
        cells = column.to_numpy() if kinds.is_plain(column.dtype) else column.array
        # Most columns show in their first rows that they are neither constant nor empty.
        parts = cells[:_FIRST_LOOK], cells
        if all(not pd.isna(part).any() and (part == cells[0]).all() for part in parts):
            return Reason.CONSTANT
        if identifiers.counts_rows(column) or identifiers.is_serial_number(column):
            return Reason.IDENTIFIER
        is_empty = all(pd.isna(part).all() for part in parts)
        return Reason.EMPTY if is_empty else never_a_feature(column)

    reasons = {}
    for name, column in table.items():
        try:
            reasons[name] = reason(column)
        except (TypeError, ValueError):
            reasons[name] = Reason.OBJECTS
    return {name: why for name, why in reasons.items() if why is not None}


def find_columns(table: pd.DataFrame, names: list[str], role: str) -> list[str]:
    """Return the columns of these names, in any letter case; or else suggest what was meant."""
    spelt = kinds.respelt(set(names) - set(table.columns), table.columns)
    for name in names:
        if name not in table.columns and name not in spelt:
            by_case = {column.casefold(): column for column in table.columns}
            close = get_close_matches(name.casefold(), by_case, n=1)
            hint = (
                f"Did you mean {by_case[close[0]]!r}?"
                if close
                else f"Its columns begin {', '.join(map(repr, table.columns[:8]))}."
            )
            raise ValueError(f"The table has no column {name!r} to use as {role}. {hint}")
    return [spelt.get(name, name) for name in names]


def likely_target(table: pd.DataFrame, usable: list[str]) -> str | None:
    """Guess what matters: a column named like an outcome, or else the last with few values."""
    some = table.iloc[:: len(table) // 5000 + 1]

    has_plane = {"x", "y"} <= {name.lower() for name in numeric(some, usable)}

    def appeal(name: str) -> tuple[bool, ...]:
        counts, kind = some[name].value_counts(), kinds.kind_of(some[name])
        words, few = identifiers.words_of(name), len(counts) <= _FEW_VALUES
        is_axis = words in ("x", "y") and not (has_plane and len(counts) > _FEW_VALUES)
        is_place = _AREA_CODE.search(name) or (_COORDINATE.search(words) and not is_axis)
        at_an_end = few and name in (usable[0], usable[-1])
        return (
            len(counts) > 1 and (kind != "category" or len(counts) <= 200) and kind != "date",
            not is_place,
            bool(_OUTCOME.search(words) and not _DESCRIPTIVE.search(words)),
            counts.sum() > 0.5 * len(some),
            name == usable[-1] and few and (kind == "category" or len(counts) == 2),
            bool(_AMOUNT.search(words)),
            at_an_end,
            few and kind == "category",
        )

    return max(reversed(usable), key=appeal, default=None)


def likely_coords(table: pd.DataFrame) -> tuple[str, str] | None:
    """Return the columns that are named as longitude and latitude, if both are there."""
    found = [
        next((name for name in table if re.fullmatch(pattern, name, re.IGNORECASE)), None)
        for pattern in _COORDINATES
    ]
    lon, lat = found
    return (lon, lat) if lon and lat and len(numeric(table, [lon, lat])) == 2 else None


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

    def restates(column: pd.Series) -> bool:
        values = kinds.as_numbers(column, "number")[rows]
        known = np.isfinite(values)
        if known.sum() < 30 or np.ptp(values[known]) == 0:
            return False
        centred = values[known] - values[known].mean()
        surface = cubic[known] @ np.linalg.lstsq(cubic[known], centred)[0]
        named = _COORDINATE.search(identifiers.words_of(column.name))
        if surface @ surface > (_NEARBY_PLACE if named else _SAME_PLACE) * (centred @ centred):
            return True
        if identifiers.is_code(column):
            return True
        values = np.where(known, values, 0)
        if np.any(values % 1):
            return False
        shares = np.unique(values, return_counts=True)[1] / len(values)
        blocks = len(shares) > 2 and np.mean(values != values[nearest]) < 0.1 * (
            1 - shares @ shares
        )
        ranks = pd.DataFrame(np.c_[values, flat]).rank()
        runs_along = np.abs(np.corrcoef(ranks, rowvar=False)[0, 1:]).max() > 0.995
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
                    kinds.kind_of(table[name]) == "category"
                    and identifiers.is_identifier(table[name])
                )
            ]
        ]
    return np.asarray(present.any(axis=1))
