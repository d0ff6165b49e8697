"""The Rows view: the selected rows, as they are in the user's table."""

import numpy as np

from dcviz.analysis.describe.notes import counted_rows
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.plots import markup
from dcviz.plots.base import Pane, Section, View
from dcviz.plots.markup import text

# A larger table would be slow to send and to lay out.
_SHOWN_ROWS, _SHOWN_COLUMNS = 100, 40


class RowsView(View):
    """The first of the selected rows, or of the table, each with its cluster."""

    title = "Rows"

    def __init__(self, result: Result, height: int) -> None:
        self.panes = [Pane(scrolls=True)]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Write the table."""
        chosen = np.flatnonzero((selection or Selection()).mask(result))
        first = chosen[:_SHOWN_ROWS]
        rows = result.inputs.columns.rows(
            first if result.sampled is None else result.sampled[first]
        )
        shown = rows.iloc[:, :_SHOWN_COLUMNS]

        title, note = counted_rows(len(chosen)), ""
        if len(chosen) > len(first):
            note += f"the first {len(first)} are shown"
        if rows.shape[1] > _SHOWN_COLUMNS:
            note += f" ({_SHOWN_COLUMNS} of {rows.shape[1]:,} columns)"
        if selection is None:
            note += " · select some in any view"
        else:
            title += " selected"

        names = ["", result.group_name, *shown.columns]
        lines = ["".join(f"<th>{text(name, 28)}</th>" for name in names)]
        clusters = result.labels[first]
        for (index, *values), cluster in zip(shown.itertuples(name=None), clusters, strict=True):
            cells = "".join(f"<td>{text(markup.spelt(value), 40)}</td>" for value in values)
            lines.append(
                f'<td class="muted">{text(index, 24)}</td>'
                f"<td>{markup.dot(result.colours[cluster])}{cluster}</td>{cells}"
            )
        table = "".join(f"<tr>{line}</tr>" for line in lines)
        self.panes[0].html = f"{markup.caption(title, note)}<table>{table}</table>"

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return nothing: a report is passed around, so it holds none of the table's rows."""
        return []
