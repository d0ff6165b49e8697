"""What was done to a result's columns and rows, in words."""

import numpy as np

from dcviz.analysis.describe import places
from dcviz.analysis.describe.profiles import listed, shorten
from dcviz.analysis.result import Result
from dcviz.analysis.roles import columns_in
from dcviz.core.stats.scores import contingency
from dcviz.data.treatment import Reason, Treatment, spell_codes, treatments_of
from dcviz.models.partitions import RulePartition

# Recodings determine a target even if this share of the rows disagrees: typing slips.
_SLIPS = 0.01


def _records(result: Result) -> list[Treatment]:
    sides = ("", "y_") if result.is_associative else ("",)
    return [record for side in sides for record in treatments_of(result.model.result_, side)]


def _phrases(result: Result, record: Treatment) -> list[str]:
    """Say what was done to a column. Rules read it as it is, with no scaling and no filling."""
    if record.use == "none" or not isinstance(result.partition, RulePartition):
        return record.phrases(counted=False)
    phrases = ["read as categories" if record.use == "category" else "read in its own units"]
    if record.missing_codes:
        phrases.append(f"{spell_codes(record.missing_codes)} read as missing")
    if record.n_missing:
        phrases.append("has gaps, which each condition either takes or leaves")
    return phrases


def treatments(result: Result) -> dict[str, list[str]]:
    """Return what was done to the columns, each phrase with the columns that it is true of."""
    groups: dict[str, list[str]] = {}
    if result.target.response is not None:
        groups[f"the target, read as {result.target.outcome}"] = result.target.response.columns
    elif result.target.edges is not None:
        binned = f"the target, cut into {len(result.class_names)} bins"
        groups[binned] = [result.target.name]
    for record in _records(result):
        for phrase in _phrases(result, record):
            groups.setdefault(phrase, []).append(record.column)
    reasons = result.inputs.left_out | dict.fromkeys(left_out_by_choice(result), Reason.ASKED)
    for column, reason in reasons.items():
        groups.setdefault(f"left out: {reason}", []).append(column)
    return groups


def notes(result: Result, room: int | None = 44) -> list[str]:
    """Say what was imputed, encoded or left out. A list of columns gets `room` letters, or any."""
    records, source = _records(result), result.inputs.columns
    numeric = [own for own in records if own.use in ("number", "date")]
    unused = [own.column for own in records if own.use == "none"]
    recoded = left_out_recodings(result)
    chosen = left_out_by_choice(result)
    others = [name for name in result.inputs.left_out if name not in {*recoded, *chosen}]
    gaps = "Gaps kept in" if isinstance(result.partition, RulePartition) else "Gaps filled in"
    unticked = "Not paired:" if result.is_associative and source.coords else "Left out by choice:"
    columns = {
        gaps: [own.column for own in numeric if own.n_missing],
        "Codes read as missing in": [own.column for own in records if own.missing_codes],
        "As categories:": [own.column for own in records if own.use == "category"],
        "Left out:": [*others, *unused],
        unticked: chosen,
        "Left out, for following from the target:": recoded,
    }
    lines = [
        f"{title} {', '.join(names) if room is None else listed(names, room)}"
        for title, names in columns.items()
        if names
    ]
    lines = [line if line.endswith(".") else f"{line}." for line in lines]
    lines += _splits(result)
    if count := int(np.count_nonzero(result.rows.classes < 0)):
        lacking = "paired values" if result.is_associative else "a target"
        lines.append(f"Assigned but not counted, for want of {lacking}: {counted_rows(count)}.")
    if count := source.n_unplaced:
        lacking = "a location" if source.coords else "any value"
        lines.append(f"Labelled −1, for want of {lacking}: {counted_rows(count)}.")
    if count := int(np.count_nonzero(~result.placed)):
        lines.append(f"Labelled −1, for having no value in any feature: {counted_rows(count)}.")
    return lines


def _splits(result: Result) -> list[str]:
    """Say how rows were held out, unless that was at random."""
    dependence, lines = result.inputs.dependence, []
    if dependence.unit is not None:
        lines.append(f"Rows are held out by {shorten(dependence.unit, 32)}.")
    elif dependence.place:
        lines.append("Rows are held out in blocks of space.")
    if dependence.time is not None:
        lines.append(f"Later rows are held out, by {shorten(dependence.time, 32)}.")
    elif dependence.in_order:
        lines.append("Later rows are held out, in the table's order.")
    return lines


def target_columns(result: Result) -> list[str]:
    """List the columns that the groups are about."""
    return columns_in({**result.settings, "features": ()})


def left_out_by_choice(result: Result) -> list[str]:
    """List the columns that the user left out: by name, or by not making them features."""
    columns, reasons = result.inputs.columns, result.inputs.left_out
    roles = [*result.settings.get("features", ()), *target_columns(result), *columns.coords]
    taken = {*roles, columns.weights, columns.groups, columns.time, *reasons}
    # On a map the location is the only feature, which is nobody's choice.
    can_choose = result.is_associative or not columns.coords
    unticked = [name for name in columns.usable if can_choose and name not in taken]
    return [name for name, why in reasons.items() if why is Reason.ASKED] + unticked


def left_out_recodings(result: Result) -> list[str]:
    """List the columns that are left out because they follow from the target."""
    return [name for name, why in result.inputs.left_out.items() if why is Reason.RECODING]


def defining_columns(result: Result) -> list[str]:
    """List the recodings of the target, if it follows in turn from them all together."""
    if not (names := list(result.inputs.recodings)):
        return []
    rows = result.rows.probe[result.rows.classes[result.rows.probe] >= 0]
    positions = rows if result.sampled is None else result.sampled[rows]
    some = result.inputs.columns.table[names].iloc[positions]
    cells, classes = some.groupby(names, dropna=False).ngroup().to_numpy(), result.rows.classes
    table = contingency(cells, classes[rows], (cells.max() + 1, result.rows.n_classes))
    missed, missed_without = len(rows) - table.max(axis=1).sum(), len(rows) - table.sum(0).max()
    return names if missed <= _SLIPS * missed_without else []


def warning(result: Result) -> str:
    """Point out features that restate the target, or a total among the sizes; else nothing."""
    inputs = result.inputs
    if not (restating := [n for n in inputs.giveaways if n not in inputs.recodings]):
        return places.size_warning(result)
    if len(restating) == 1:
        return f"{listed(restating, 80)} restates the target, or nearly. Try leaving it out."
    return f"{listed(restating, 80)} restate the target, or nearly. Try leaving them out."


def counted_rows(count: int) -> str:
    """Write a number of rows."""
    return "1 row" if count == 1 else f"{count:,} rows"
