"""The views of a page: the one that leads, the main ones side by side, and the others in tabs."""

import time
from collections.abc import Callable
from typing import Any

from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.app import widgets
from dcviz.app.panels.evidence import EvidencePanel
from dcviz.app.panels.suspects import SuspectsPanel
from dcviz.app.panels.view import ViewPanel
from dcviz.app.runtime.state import State
from dcviz.export.figures.views import OnScreen
from dcviz.plots.base import View
from dcviz.plots.evidence import EvidenceView
from dcviz.plots.suspects import SuspectsView
from dcviz.plots.views import views_of

Panel = ViewPanel | EvidencePanel

# Words take longer to find than a picture, so they sit out a fit's steps unless it is this slow.
_WORDS_WAIT_SECONDS = 0.3


class Views:
    """Shows the views that apply to each result, and builds them anew when those are others.

    `change` takes the settings that a click asks for, and `redraw` asks the page for a drawing.
    """

    def __init__(
        self, state: State, change: Callable[[dict[str, Any]], None], redraw: Callable[[], None]
    ) -> None:
        self._state, self._change, self._redraw = state, change, redraw
        self._kinds: list[type[View]] = []
        self._leading: list[Panel] = []
        self._main: list[Panel] = []
        self._tabbed: list[Panel] = []
        self._drawn: Result | None = None
        self._behind_since: float | None = None
        self._tabs = widgets.tabs()
        self.layout = widgets.column()

    def draw(self, result: Result, selection: Selection | None) -> None:
        """Bring the views that can be seen up to date."""
        if views_of(result) != self._kinds:
            self._build(result)
        now = time.monotonic()
        since = self._behind_since or now
        is_late = self._drawn is None or now - since > _WORDS_WAIT_SECONDS
        is_due = is_late or result.settled or self._state.failure is not None
        self._behind_since = None if is_due else since
        is_first_step = result.status.number == 0 and result is not self._drawn
        self._drawn = result
        if is_first_step and not (is_late or result.done):  # one view goes ahead of the others
            self._main[0].draw(result, selection)
            self._redraw()
            return
        for panel in self._main:
            panel.draw(result, selection)
        tab, open_panel = self._tabs[self._tabs.active], self._tabbed[self._tabs.active]
        for panel in (*self._leading, open_panel):
            if panel.view.follows_training or is_due or not tab.objects:
                panel.draw(result, selection)
        if not tab.objects:  # a browser builds and lays out even those that are hidden
            tab.objects = open_panel.columns

    def on_screen(self, result: Result, selection: Selection | None) -> list[OnScreen]:
        """Return each view, and whether it shows a result and a selection."""
        panels = (*self._leading, *self._main, *self._tabbed)
        return [OnScreen(panel.view, panel.shows(result, selection)) for panel in panels]

    def stop(self) -> None:
        """End any work in the background."""
        for panel in (*self._leading, *self._main, *self._tabbed):
            panel.stop()

    def _build(self, result: Result) -> None:
        self.stop()
        open_title = self._tabbed[self._tabs.active].view.title if self._tabbed else None
        kinds = views_of(result)
        panels = [self._panel(kind) for kind in kinds]
        self._kinds, self._drawn = kinds, None
        self._main = [panel for panel in panels if panel.view.main]
        self._leading = [panel for panel in panels if panel.view.leads]
        self._tabbed = [panel for panel in panels if panel not in (*self._leading, *self._main)]
        titles = [panel.view.title for panel in self._tabbed]
        self._tabs = widgets.tabs(
            *((panel.view.title, widgets.wrapping()) for panel in self._tabbed)
        )
        self._tabs.active = titles.index(open_title) if open_title in titles else 0
        self._tabs.param.watch(lambda _: self._redraw(), "active")
        main = widgets.wrapping(*(column for panel in self._main for column in panel.columns))
        leading = [widgets.wrapping(*panel.columns) for panel in self._leading]
        self.layout.objects = [*leading, main, self._tabs]

    def _panel(self, kind: type[View]) -> Panel:
        if kind is EvidenceView:
            return EvidencePanel(self._state, self._redraw)
        make = SuspectsPanel if kind is SuspectsView else ViewPanel
        panel = make(kind, self._state, self._change, self._redraw)
        if not kind.leads:
            for column in panel.columns:
                widgets.enlargeable(column)
        return panel
