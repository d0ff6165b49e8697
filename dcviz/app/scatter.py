"""What every view of rows on a plane does with clicks and lassos."""

from typing import TYPE_CHECKING

from bokeh.events import SelectionGeometry, Tap

from dcviz.analysis.describe.layout import Layout
from dcviz.app import panels
from dcviz.app.frames import Choice, Frame
from dcviz.core.types import Ints
from dcviz.plots.partition import PartitionPlot

if TYPE_CHECKING:
    from dcviz.app.explorer import Explorer


class ScatterPanel:
    """A click selects a group, and a lasso or box the rows in it. Subclasses set `laid`."""

    laid: Layout

    def __init__(self, explorer: "Explorer", height: int, name: str = "partition") -> None:
        self._explorer = explorer
        self.plot = PartitionPlot(height, name)
        self.plot.figure.on_event(Tap, self._tapped)
        self.plot.figure.on_event(SelectionGeometry, self._outlined)

    def show(self, frame: Frame, choice: Choice | None, groups: Ints, colours: Ints) -> None:
        """Draw each row in its group's colour, dimming those outside the selection."""
        selected = None if choice is None else choice.mask(frame)[frame.study.shown]
        self.plot.update(self.laid.to_dataset(frame.study, groups), colours, selected)

    def _choice(self, group: int) -> Choice:
        return Choice(group)

    def _tapped(self, event: Tap) -> None:
        group = self.plot.cluster_at(event.x, event.y)
        panels.toggle(self._explorer, None if group is None else self._choice(group))

    def _outlined(self, event: SelectionGeometry) -> None:
        if event.final:
            rows = self.laid.inside(panels.outline(event))
            self._explorer.choose(Choice(rows=rows) if rows.any() else None)
