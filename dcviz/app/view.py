"""What every explorer's page has: a headline, two main views, and tabs below them."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

import panel as pn
from bokeh.plotting import figure

from dcviz.app import text, widgets
from dcviz.app.controls import column_controls, shared_options
from dcviz.app.evidence import EvidencePanel
from dcviz.app.exporting import ExportControl
from dcviz.app.frames import Choice, Frame
from dcviz.app.runtime.screen import Screen

if TYPE_CHECKING:
    from dcviz.app.explorer import Explorer

_log = logging.getLogger("dcviz")


class Part(Protocol):
    """One view on the page."""

    layout: pn.viewable.Viewable

    def draw(self, frame: Frame, choice: Choice | None) -> None:
        """Bring the view up to date."""


class View:
    """One rendering of an explorer. It only reads the explorer's state.

    Parameters
    ----------
    anchor
        A figure of one of the `main` parts.
    menus
        Widgets that change how parts are drawn, but not the fit.
    followers
        Controls that show something of the fit.
    """

    def __init__(
        self,
        explorer: "Explorer",
        controls: list[Any],
        more: list[Any],
        main: Sequence[Part],
        tabs: dict[str, Part],
        menus: Sequence[pn.widgets.Widget],
        anchor: figure,
        followers: Sequence[Part] = (),
    ) -> None:
        self.evidence = EvidencePanel(explorer)
        self.evidence.redraw = self._evidence_changed
        tabs = tabs | {"Evidence": self.evidence}
        self._explorer, self._main, self._pages = explorer, [*main, *followers], list(tabs.values())
        self._headline = widgets.html(height=58, css_classes=["dcviz-headline"])
        self._tabs = widgets.tabs(*((title, part.layout) for title, part in tabs.items()))
        self._drawn: dict[Part, Any] = {}
        self._notes = widgets.html(margin=(0, 8, 4, 8), css_classes=["dcviz-notes"])
        self._noted: Any = None
        exports = ExportControl(explorer)
        self.layout = widgets.page(
            [*column_controls(explorer), self._notes, *controls],
            [*more, *shared_options(explorer)],
            [exports.layout],
            [self._headline, widgets.beside(*(part.layout for part in main)), self._tabs],
        )
        self.screen = Screen(anchor, self._headline, self._draw)
        exports.page = self.screen.page
        self._tabs.param.watch(lambda _: self.screen.invalidate(), "active")
        for menu in menus:
            menu.param.watch(self._restyled, "value")
        for page in self._pages:
            page.draw(explorer.frame, explorer.choice)
        self._draw()

    def _evidence_changed(self) -> None:
        self._drawn.pop(self.evidence, None)
        self.screen.invalidate()

    def _restyled(self, *_: Any) -> None:
        self._drawn.clear()
        self.screen.invalidate()

    def _draw(self) -> None:
        explorer = self._explorer
        frame, choice, error = explorer.frame, explorer.choice, explorer.failure
        try:
            for part in self._main:
                self._refresh(part, frame, choice, (frame.fit, choice))
            # The open tab sits out the first frame of a fit, which is the one being waited for.
            page = self._pages[self._tabs.active]
            if frame.done or len(frame.course) > 1 or error or getattr(page, "live", False):
                state = frame if getattr(page, "live", False) else frame.fit
                self._refresh(page, frame, choice, (state, choice))
        except Exception as failure:  # nobody else would see it
            _log.exception("Drawing failed")
            error = f"The views could not be drawn: {failure!r}."
        finding = explorer.finding(frame)
        self._headline.value = text.headline(finding, frame, error)
        if self._noted is not frame.restating:  # one list for each choice of columns
            self._noted, self._notes.value = frame.restating, text.notes(finding)

    def _refresh(self, part: Part, frame: Frame, choice: Choice | None, state: Any) -> None:
        if self._drawn.get(part) != state:
            self._drawn[part] = state
            part.draw(frame, choice)
