"""The Rows view: the selected rows, as they are in the user's table."""

import numpy as np
import pandas as pd
import shapely

from dcviz.analysis.describe.notes import counted_rows, target_columns
from dcviz.analysis.describe.typical import typical_rows
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.plots import markup
from dcviz.plots.base import HEADER_HEIGHT, Pane, Section, View
from dcviz.plots.markup import heading, text

# A larger table would be slow to send and to lay out. It is rows that give way.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS, _MOST_LETTERS = 100, 3, 3000, 200_000
# As many as single precision holds, so that a number reads as it does in the file.
_DIGITS = 7


class RowsView(View):
    """The most typical of the selected rows, or of each group in turn, with the target first."""

    title = "Rows"

    def __init__(self, result: Result, height: int) -> None:
        self.panes = [Pane(title="", tallest=height - HEADER_HEIGHT)]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Write the table."""
        chosen, columns = (selection or Selection()).mask(result), result.inputs.columns
        count = int(np.clip(_MOST_CELLS // columns.original.shape[1], _FEWEST_ROWS, _MOST_ROWS))
        shown = typical_rows(result, chosen, count)
        rows = columns.rows(shown if result.sampled is None else result.sampled[shown])
        targets = target_columns(result)
        is_target = np.array([str(name) in targets for name in rows.columns])
        rows = rows.iloc[:, np.argsort(~is_target, kind="stable")]
        kinds = ["" if pd.api.types.is_numeric_dtype(own) else "words" for own in rows.dtypes]
        kinds[: is_target.sum()] = [f"{kind} target" for kind in kinds[: is_target.sum()]]

        lines: list[str] = []
        letters = 0
        for (index, *values), row in zip(rows.itertuples(name=None), shown, strict=True):
            group = result.labels[row]
            mark = markup.badge(group, result.colours[group]) if result.placed[row] else "none"
            cells = "".join(map(_cell, values, kinds))
            lines.append(
                f'<tr><th scope="row" class="muted">{text(index)}</th><td>{mark}</td>{cells}</tr>'
            )
            if (letters := letters + len(cells)) > _MOST_LETTERS:
                break
        names = zip(["row", result.group_name, *rows.columns], ["", "", *kinds], strict=True)
        head = "".join(heading(f"<div>{text(name)}</div>", kind) for name, kind in names)

        pane, count = self.panes[0], int(chosen.sum())
        pane.html = markup.table("rows", "Rows", head, lines)
        pane.title = counted_rows(count) + ("" if selection is None else " selected")
        pane.note = (
            f"the {len(lines)} most typical" if count > len(lines) else "the most typical first"
        )
        if selection is None:
            pane.note += f", of each {result.group_name} in turn"
            pane.note += " · select some in any view" if self.is_live else ""

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return nothing: a report is passed around, so it holds none of the table's rows."""
        return []


def _cell(value: object, kind: str) -> str:
    words = value.geom_type if isinstance(value, shapely.Geometry) else markup.spelt(value, _DIGITS)
    content = f"<div>{text(words)}</div>" if "words" in kind else text(words)
    return f'<td class="{kind}">{content}</td>' if kind else f"<td>{content}</td>"
