"""The Types view: the clusters of the paired columns, and which clusters each goes with."""

from typing import Any

import numpy as np

from dcviz.analysis.describe import segments
from dcviz.analysis.describe.rates import percent
from dcviz.analysis.describe.traits import Traits
from dcviz.analysis.describe.types import type_profiles
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.core.types import Floats
from dcviz.plots import markup, style
from dcviz.plots.base import HEADER_HEIGHT, Answer, Chapter, Pane, Section, View
from dcviz.plots.markup import heading, text
from dcviz.plots.spaces import Space

# A type's line names so many clusters at most, of those that have it more than the table does.
_MOST_NAMED = 3


def _type_table(result: Result, is_live: bool, selected: tuple[int, ...] = ()) -> str:
    groups, table = type_profiles(result.rows), result.table()
    traits, colours = Traits(groups), style.type_index(np.arange(table.shape[1]))
    lines = []
    for number, name in enumerate(result.class_names):
        badge, row = markup.badge(number, colours[number]), "<tr>"
        if is_live:
            is_selected = number in selected
            badge = (
                f'<button {markup.badge_style(colours[number])} data-key="type {number}" '
                f'aria-label="Select type {number}" aria-pressed="{str(is_selected).lower()}">'
                f"{number}</button>"
            )
            marked = ' class="selected"' if is_selected else ""
            row = f'<tr data-select="{number}"{marked}>'
        name = text(name.removesuffix(f" (type {number})"))
        lines.append(
            f'{row}<th scope="row" class="name words"><div>{badge} <b>{name}</b></div></th>'
            f"<td>{groups['rows'].values[number]:,}</td>"
            f'<td class="words">{text(traits.description(number))}</td>'
            f'<td class="words">{_homes(result, table, number)}</td></tr>'
        )
    head = (
        heading("type", "name words")
        + heading("rows")
        + heading("what sets it apart", "words")
        + heading(f"{result.group_name}s that hold most of it", "words")
    )
    return markup.table("types", "Types", head, lines)


def _homes(result: Result, table: Floats, number: int) -> str:
    """Name the clusters with the largest excess of a type, and their shares of its rows."""
    if not result.differs:
        return "none more than by chance"
    shares = table[:, number] / max(table[:, number].sum(), 1e-300)
    favoured = shares > table.sum(axis=1) / table.sum()
    leading = [k for k in np.argsort(-shares, kind="stable") if favoured[k]][:_MOST_NAMED]
    # A region is found on the map by its number, and named after the same columns as the type.
    names = [""] * len(table) if result.is_geographic else segments.names(result)
    homes = (
        f"{markup.badge(k, result.colours[k])} {text(names[k])} {percent(shares[k])}"
        for k in leading
    )
    return (" &nbsp;" if result.is_geographic else "<br>").join(homes)


def _acted(result: Result, action: dict[str, Any]) -> Answer:
    number: Any = action.get("select")
    return Selection(classes=(number,)) if number in range(result.rows.n_classes) else {}


class TypesView(View):
    """A line on each type, which a click selects. Under a map, the paired columns' space too."""

    title = "Types"

    @staticmethod
    def applies(result: Result) -> bool:
        """To results with paired columns."""
        return result.is_associative

    def __init__(self, result: Result, height: int) -> None:
        self._space = None
        self.panes = [Pane(on_action=_acted, tallest=height, share=2)]
        if result.is_geographic:
            self._space = Space(height - HEADER_HEIGHT, paired=True)
            self.panes.append(self._space.pane)

    def update(self, result: Result, selection: Selection | None) -> None:
        """List the types."""
        selected = (selection and selection.classes) or ()
        self.panes[0].html = _type_table(result, self.is_live, selected)
        if self._space is not None:
            self._space.update(result, selection)

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the types as a table."""
        table = _type_table(result, is_live=False)
        return [
            Section(
                Chapter.SEGMENTS,
                [Pane(html=table, title="The types", note="of the paired columns")],
            )
        ]
