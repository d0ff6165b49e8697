"""What was done to a result's columns and rows, in words."""

from collections.abc import Sequence

import numpy as np

from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.result import Result
from dcviz.data.treatment import Treatment, treatments_of


def _records(result: Result) -> list[Treatment]:
    sides = ("", "y_") if result.is_associative else ("",)
    return [record for side in sides for record in treatments_of(result.model.result_, side)]


def treatments(result: Result) -> dict[str, list[str]]:
    """Return what was done to the columns, each phrase with the columns that it is true of."""
    groups: dict[str, list[str]] = {}
    if result.target.edges is not None:
        binned = f"the target, cut into {len(result.class_names)} quantile bins"
        groups[binned] = [result.target.name]
    for record in _records(result):
        for phrase in record.phrases(counted=False):
            groups.setdefault(phrase, []).append(record.column)
    for column, reason in result.inputs.left_out.items():
        groups.setdefault(f"left out: {reason}", []).append(column)
    return groups


def notes(result: Result) -> list[str]:
    """Say in a few short sentences what was imputed, encoded or left out."""
    records, source = _records(result), result.inputs.columns
    numeric = [own for own in records if own.use in ("number", "date")]
    unused = [own.column for own in records if own.use == "none"]
    columns = {
        "Gaps filled in": [own.column for own in numeric if own.n_missing],
        "Codes read as missing in": [own.column for own in records if own.missing_codes],
        "As categories:": [own.column for own in records if own.use == "category"],
        "Left out:": [*result.inputs.left_out, *unused],
    }
    lines = [f"{title} {listed(names)}." for title, names in columns.items() if names]
    if count := int(np.count_nonzero(result.rows.classes < 0)):
        lines.append(f"Assigned but not counted, for want of a target: {counted_rows(count)}.")
    if count := source.n_unplaced:
        lacking = "a location" if source.coords else "any value"
        lines.append(f"Labelled −1, for want of {lacking}: {counted_rows(count)}.")
    return lines


def warning(result: Result) -> str:
    """Point out features that restate the target; empty if there are none."""
    inputs = result.inputs
    if not (restating := inputs.giveaways):
        return ""
    if len(restating) == 1:
        return f"{listed(restating, 80)} restates the target, or nearly. Try leaving it out."
    return f"{listed(restating, 80)} restate the target, or nearly. Try leaving them out."


def counted_rows(count: int) -> str:
    """Write a number of rows."""
    return "1 row" if count == 1 else f"{count:,} rows"


def listed(names: Sequence[str], room: int = 44) -> str:
    """Name the first few columns, as far as there is `room` for their letters; count the rest."""
    count = max(int(np.count_nonzero(np.cumsum([len(name) + 2 for name in names]) <= room)), 1)
    first = ", ".join(shorten(name, 32) for name in names[:count])
    return f"{first} and {len(names) - count:,} more" if len(names) > count else first
