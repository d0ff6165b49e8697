"""A result in a few lines of plain text."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from dcviz.analysis.describe import headline, notes, segments
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.describe.rates import percent, write_lift
from dcviz.analysis.result import Result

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

    labelled = measure.estimates["labelled"].values
    is_partial = labelled.sum() < table["rows"].sum()
    figure = shorten(measure.title, _TITLE_LENGTH)
    ends = shown[["low", "high"]].to_numpy()
    columns = {
        "rows": written("rows", "{:,}".format),
        "share": written("share", percent),
        "size": written("size", "{:,.0f}".format) if "size" in table else [],
        "labelled": [f"{labelled[group]:,}" if is_partial else "" for group in shown.index],
        figure: written("estimate", measure.write),
        "95% interval": [
            "" if np.isnan(own).any() else measure.write_interval(*own) for own in ends
        ],
        "lift": written("lift", write_lift),
        "of total" if measure.cases == "the total" else "of cases": written(
            "share_of_cases", percent
        ),
        "stability": written("stability", "{:.2f}".format),
    }
    overall = {
        "rows": f"{table['rows'].sum():,}",
        "size": f"{table['size'].sum():,.0f}" if "size" in table else "",
        "labelled": f"{labelled.sum():,}",
        figure: measure.write(measure.overall),
    }
    aligned = [
        [cell.rjust(max(map(len, [title, *cells, last]))) for cell in [title, *cells, last]]
        for title, cells in columns.items()
        for last in [overall.get(title, "")]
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
