"""The Types view: the clusters of an associative clustering's paired columns."""

import numpy as np

from dcviz.analysis.describe.profiles import profiles
from dcviz.analysis.describe.traits import Traits
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.plots import markup, style
from dcviz.plots.base import HEADER_HEIGHT, Chapter, Pane, Section, View
from dcviz.plots.markup import heading, text
from dcviz.plots.spaces import Space


def _type_table(result: Result) -> str:
    count, classes = len(result.target.classes), result.rows.classes
    types = np.where(classes < 0, count, classes)  # rows of no type are a last group, and dropped
    groups = profiles(result.described, types, count + 1).isel(cluster=slice(count))
    traits, colours = Traits(groups), style.type_index(np.arange(count))
    lines = (
        f'<tr><th scope="row">{markup.badge(number, colours[number])}</th><td>{size:,}</td>'
        f'<td class="words" width="100%">{text(traits.description(number))}</td></tr>'
        for number, size in enumerate(groups["rows"].values)
    )
    head = heading("type") + heading("rows") + heading("what sets it apart", "words")
    return markup.table("types", "Types", head, lines)


class TypesView(View):
    """Every type in a line, and under a geographic map the paired columns' own space too."""

    title = "Types"

    @staticmethod
    def applies(result: Result) -> bool:
        """To associative clustering."""
        return result.is_associative

    def __init__(self, result: Result, height: int) -> None:
        self._space = None
        self.panes = [Pane(tallest=height, share=2)]
        if result.is_geographic:
            self._space = Space(height - HEADER_HEIGHT, paired=True)
            self.panes.append(self._space.pane)

    def update(self, result: Result, selection: Selection | None) -> None:
        """List the types."""
        self.panes[0].html = _type_table(result)
        if self._space is not None:
            self._space.update(result, selection)

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the types as a table."""
        pane = Pane(html=_type_table(result), title="The types", note="of the paired columns")
        return [Section(Chapter.SEGMENTS, [pane])]
