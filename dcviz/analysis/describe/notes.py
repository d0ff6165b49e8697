"""What was done to a result's columns and rows, in words."""

import re
from collections.abc import Sequence

import numpy as np

from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.plan import columns_in
from dcviz.analysis.result import Result


def treatments(result: Result) -> dict[str, list[str]]:
    """Return what was done to the columns, each phrase with the columns that it is true of."""
    state = result.model.result_
    groups: dict[str, list[str]] = {}
    if "bin_start" in state:
        binned = f"the target, cut into {state.sizes['category']} quantile bins"
        groups[binned] = [state.attrs["target"]]
    for side in [side for side in ("", "y_") if f"{side}column" in state.coords]:
        said = zip(state[f"{side}column"].values, state[f"{side}treatment"].values, strict=True)
        for column, treatment in said:
            for phrase in treatment.split("; "):
                general = re.sub(r"^[\d,]+ missing", "missing cells", phrase)
                groups.setdefault(general, []).append(column)
    used = set(columns_in(result.settings))
    for column, reason in result.inputs.unused.items():
        if column not in used:
            groups.setdefault(f"left out: {reason}", []).append(column)
    return groups


def notes(result: Result) -> list[str]:
    """Say in a few short sentences what was imputed, encoded or left out."""
    done, source = treatments(result), result.inputs.source
    lines = []
    for title, pattern in [
        ("Gaps filled in", "filled with"),
        ("As categories:", "categories, w"),
        ("Left out:", "^left out"),
    ]:
        names = [name for phrase in done if re.search(pattern, phrase) for name in done[phrase]]
        if names:
            lines.append(f"{title} {listed(names)}.")
    if count := int(np.count_nonzero(result.study.classes < 0)):
        lines.append(f"Assigned but not counted, for want of a target: {counted_rows(count)}.")
    if count := source.n_unplaced:
        lacking = "a location" if source.coords else "any value"
        lines.append(f"Labelled −1, for want of {lacking}: {counted_rows(count)}.")
    return lines


def warning(result: Result) -> str:
    """Point out features that restate the target; empty if there are none."""
    restating = result.inputs.restating
    if not restating:
        return ""
    verb, it = ("restates", "it") if len(restating) == 1 else ("restate", "them")
    return f"{listed(restating, 80)} {verb} the target, or nearly. Try leaving {it} out."


def counted_rows(count: int) -> str:
    """Write a number of rows."""
    return "1 row" if count == 1 else f"{count:,} rows"


def listed(names: Sequence[str], room: int = 44) -> str:
    """Name the first few columns, as far as there is `room` for their letters; count the rest."""
    count = max(int(np.count_nonzero(np.cumsum([len(name) + 2 for name in names]) <= room)), 1)
    first = ", ".join(shorten(name, 32) for name in names[:count])
    return f"{first} and {len(names) - count:,} more" if len(names) > count else first
