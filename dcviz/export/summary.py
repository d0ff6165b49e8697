"""A result in a few lines of plain text."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from dcviz.analysis.describe import headline, notes, segments
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.describe.profiles import listed, shorten
from dcviz.analysis.describe.rates import percent, write_lift
from dcviz.analysis.result import Result
from dcviz.core.types import Ints
from dcviz.data.encoder import Encoder
from dcviz.data.schema import kinds

_MOST_GROUPS, _TITLE_LENGTH = 12, 32


def _table_notes(table: pd.DataFrame, *others: str) -> list[str]:
    """Return the notes from reading a table, `others`, and one if the labels' name is taken."""
    lines = [*table.attrs.get("notes", ()), *others]
    if "cluster" in table.columns.str.casefold():
        lines.append("The table has a 'cluster' already, so the new column has a number added.")
    return lines


def _segment_lines(result: Result) -> list[str]:
    """Write the segment table, each group's definition under its figures."""
    measure = measure_of(result)
    table = segments.table(result, measure)
    shown = table[table["rows"].rank(ascending=False, method="first") <= _MOST_GROUPS]

    def written(name: str, write: Callable[[float], str]) -> list[str]:
        return ["" if np.isnan(value) else write(value) for value in shown[name]]

    ends = shown[["low", "high"]].to_numpy()
    columns = {
        "rows": written("rows", "{:,}".format),
        "share": written("share", percent),
        shorten(measure.title, _TITLE_LENGTH): written("estimate", measure.write),
        "95% interval": [
            "" if np.isnan(own).any() else measure.write_interval(*own) for own in ends
        ],
        "lift": written("lift", write_lift),
        "of total" if measure.cases == "the total" else "of cases": written(
            "share_of_cases", percent
        ),
        "stability": written("stability", "{:.2f}".format),
    }
    overall = [f"{table['rows'].sum():,}", "", measure.write(measure.overall), "", "", "", ""]
    aligned = [
        [cell.rjust(max(map(len, [title, *cells, last]))) for cell in [title, *cells, last]]
        for (title, cells), last in zip(columns.items(), overall, strict=True)
        if any(cells)
    ]
    head, *figures, foot = map("  ".join, zip(*aligned, strict=True))
    further = measure.columns()
    lines = [f"{'':3}  {head}  {measure.noun}"]
    for row, own in zip(shown.itertuples(), figures, strict=True):
        fit = segments.fit_words(row.coverage, row.purity)
        details = [column.words(row.Index) for column in further if column.cells[row.Index]]
        details.append(f"{row.definition} ({fit})" if fit else row.definition)
        lines += [f"{row.Index:3}  {own}  {row.name}", *(f"{'':7}{words}" for words in details)]
    if len(table) > len(shown):
        lines.append(f"{'':5}and {len(table) - len(shown)} smaller ones")
    return [*lines, f"all  {foot}".rstrip()]


def of_result(result: Result) -> list[str]:
    """Say what was found, what the largest groups are, and what was done to the table."""
    about = f"{result.n_clusters} {result.group_name}s of {len(result.labels):,} rows"
    lines = [
        " ".join(headline.headline(result)).strip(),
        " · ".join(filter(None, [about, headline.details(result)])),
        "",
        *_segment_lines(result),
        "",
    ]
    if warning := notes.warning(result):
        lines.append(warning)
    return lines + _table_notes(result.inputs.columns.original, *notes.notes(result))


def of_prediction(model: Any, table: pd.DataFrame, counts: Ints) -> list[str]:
    """Give the `counts` of rows with no cluster and in each, and where the model had to guess."""
    lost, sizes = counts[0], counts[1:]
    lines = [
        f"{sizes.sum():,} rows in {np.count_nonzero(sizes)} clusters; "
        f"the largest has {sizes.max(initial=0):,}."
    ]
    if lost:
        lines.append(f"Labelled −1, for want of a location: {lost:,}.")
    if "geometry" in model.result_.attrs:
        return lines + _table_notes(table)
    encoder = Encoder.from_dataset(model.result_)
    levels = {name: own for name, own in encoder.categorical.items() if name in table}
    numeric = [name for name in dict.fromkeys(encoder.sources) if name not in levels]
    gappy = [name for name in numeric if name in table and table[name].isna().any()]
    if gappy and not encoder.scaler.projection:
        lines.append(f"Gaps filled in {listed(gappy)}.")
    if new := [n for n, own in levels.items() if kinds.codes_among(table[n], own).min() < 0]:
        lines.append(f"Missing, rare or unseen categories set no flag in {listed(new)}.")
    return lines + _table_notes(table)
