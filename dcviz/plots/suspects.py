"""The Suspects view: the rows that lie among another class."""

from typing import Any

import numpy as np
import pandas as pd

from dcviz.analysis.describe.notes import counted_rows
from dcviz.analysis.describe.rates import percent
from dcviz.analysis.evaluation import suspects
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.models.steps import finish
from dcviz.plots import markup
from dcviz.plots.base import HEADER_HEIGHT, Pane, Section, View
from dcviz.plots.markup import heading, text

# A longer table would be slow to send. The export has all.
_MOST_ROWS = 100
_CELL_LETTERS = 60


class SuspectsView(View):
    """The suspected misclassifications, the least probable label first. A click selects one.

    Finding them takes a cross-validation of its own, which a live view leaves to its page.
    """

    title = "Suspects"

    @staticmethod
    def applies(result: Result) -> bool:
        """To classes on a self-organizing map, or of rows that were given names."""
        return suspects.is_wanted(result)

    def __init__(self, result: Result, height: int) -> None:
        self.panes = [Pane(title="", tallest=height - HEADER_HEIGHT, on_action=_selected)]
        self.status = "cross-validating…"

    def update(self, result: Result, selection: Selection | None) -> None:
        """Write the table, or else the `status` of the work on it."""
        pane, found = self.panes[0], suspects.known_ranking(result)
        if found is None and not self.is_live:
            found = finish(suspects.ranking(result.rows, result.model))
        if found is None:
            pane.title, pane.note, pane.html = "Rows that lie among another class", self.status, ""
            return
        lie = "lies" if len(found) == 1 else "lie"
        pane.title = f"{counted_rows(len(found))} {lie} among another class"
        pane.note = "wrong labels or true exceptions, by a fit that did not see them"
        if len(found) > _MOST_ROWS:
            pane.note += f" · the {_MOST_ROWS} least probable"
        if found.empty:
            pane.title, pane.note = "No row is known to lie among another class", ""
        pane.html = "" if found.empty else _table(result, found[:_MOST_ROWS], selection)

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return nothing: a report is passed around, so it holds none of the table's rows."""
        return []


def _table(result: Result, found: pd.DataFrame, selection: Selection | None) -> str:
    rows, roster = found.index.to_numpy(), result.roster
    names = result.inputs.columns.rows(result.positions[rows]).index
    if roster is not None and roster.names is not None:
        names = [
            own or i for own, i in zip(roster.titles(result.positions[rows]), names, strict=True)
        ]
    chosen = np.zeros(len(result.labels), bool) if selection is None else selection.mask(result)
    lines = []
    for (row, label, own, likeliest, other), name in zip(found.itertuples(), names, strict=True):
        group, is_chosen = result.labels[row], bool(chosen[row])
        button = (
            f'<button {markup.badge_style(result.colours[group])} data-key="row-{row}" '
            f'aria-pressed="{str(is_chosen).lower()}" aria-label="Select {text(name)}">'
            f"{group}</button>"
        )
        lines.append(
            f'<tr data-select="{row}" class="{"selected" if is_chosen else ""}">'
            f'<th scope="row" class="words">{text(name, _CELL_LETTERS)}</th>'
            f"{_class(label, own)}{_class(likeliest, other)}<td>{button}</td></tr>"
        )
    head = [
        heading("row", "words"),
        *(
            heading(f"its {text(result.target.name, _CELL_LETTERS)}", "words"),
            heading("probability"),
        ),
        *(heading("lies among", "words"), heading("probability")),
        heading(result.group_name),
    ]
    return markup.table("suspects", "Suspected misclassifications", "".join(head), lines)


def _class(label: object, probability: float) -> str:
    share = "under 0.1%" if probability < 0.0005 else percent(probability)
    return f'<td class="words">{text(markup.spelt(label), _CELL_LETTERS)}</td><td>{share}</td>'


def _selected(result: Result, action: dict[str, Any]) -> Selection | None:
    return Selection.of_rows(result, np.arange(len(result.labels)) == action.get("select"))
