"""The Targets view: each group's mean of every column, where the target is several amounts."""

from dcviz.analysis.describe.measures import Mean
from dcviz.analysis.describe.traits import Bar
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.plots.base import HEADER_HEIGHT, Chapter, Pane, Section, View
from dcviz.plots.profiles import MOST_SIDE_BY_SIDE, side_by_side


class AmountsView(View):
    """The target's columns by the groups, tinted by how far each mean is from the overall one."""

    title = "Targets"

    @staticmethod
    def applies(result: Result) -> bool:
        """To several amounts."""
        response = result.rows.response
        return response is not None and response.outcome == "amounts" and len(response.columns) > 1

    def __init__(self, result: Result, height: int) -> None:
        note = "in new rows; orange is high, and blue low"
        self.panes = [Pane(title="The target's means", note=note, tallest=height - HEADER_HEIGHT)]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Write the table."""
        shown, lines = Mean(result), []
        for name, mean in zip(shown.choices(), shown.parts, strict=True):
            pairs = zip(
                shown.deviations[:, mean.part], mean.estimates["estimate"].values, strict=True
            )
            overall = mean.write(mean.overall)
            lines.append([Bar(name, own, mean.write(value), overall) for own, value in pairs])
        self.panes[0].html = side_by_side(result, "column", lines)

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the table, if it fits on a page."""
        fits = result.n_clusters <= MOST_SIDE_BY_SIDE
        return [Section(Chapter.SEGMENTS, cls.still(result).panes)] if fits else []
