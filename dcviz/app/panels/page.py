"""An explorer's page: controls beside a headline, the main views, and the others in tabs."""

import logging
from collections.abc import Callable
from typing import Any

from dcviz.analysis.describe.notes import left_out_recodings
from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.result import Inputs, Result
from dcviz.app import text, widgets
from dcviz.app.panels.controls import Controls
from dcviz.app.panels.exporting import Export, ExportControl
from dcviz.app.panels.views import Views
from dcviz.app.runtime.screen import Screen
from dcviz.app.runtime.state import State

_log = logging.getLogger("dcviz")
# Further recodings get a button as these are used, and all are in the list of features.
_RESTORE_BUTTONS = 3


class Page:
    """One rendering of a state, with every view that applies to its result.

    `change` takes the settings that a click in a view asks for, and `export` writes a file.
    """

    def __init__(
        self,
        state: State,
        controls: Controls,
        change: Callable[[dict[str, Any]], None],
        export: Export,
    ) -> None:
        self._state, self._followers = state, controls.followers
        self._views = Views(state, change, self._redraw)
        self._headline = widgets.html(min_height=52, css_classes=["dcviz-headline"])
        self._notes = widgets.html(margin=(0, 8, 4, 8), css_classes=["dcviz-notes"])
        self._noted: Inputs | None = None
        self._recodings = _Recodings(change)
        self._screen = Screen(self._draw)
        exports = ExportControl(export, self._screen.page, state.result.is_geographic)
        self.layout = widgets.page(
            [*controls.columns, self._notes, *self._recodings.buttons, *controls.main],
            controls.more,
            [exports.layout],
            [self._headline, self._views.layout, self._screen.layout],
        )
        self._draw()
        state.screens.append(self._screen)

    def close(self) -> None:
        """Stop following the state, and end any work in the background."""
        self._state.screens.remove(self._screen)
        self._views.stop()

    def _redraw(self) -> None:
        self._screen.invalidate()

    def _draw(self) -> None:
        result, selection, failure = self._state.result, self._state.selection, self._state.failure
        if selection is not None and (selection.cluster or 0) >= result.n_clusters:
            selection = None  # it was made just as a result with fewer clusters arrived
        try:
            self._views.draw(result, selection)
            for slider in self._followers:
                slider.follow(result)
        except Exception as error:  # nobody else would see it
            _log.exception("Drawing failed")
            failure = f"The views could not be drawn: {error!r}."
        self._headline.value = text.headline(result, failure)
        if self._noted is not result.inputs:
            self._noted, self._notes.value = result.inputs, text.notes(result)
            self._recodings.offer(result)


class _Recodings:
    """Buttons that each make a feature of a column that was left out as a recoding."""

    def __init__(self, change: Callable[[dict[str, Any]], None]) -> None:
        self._change = change
        self._names: list[str] = []
        self._features: list[str] = []
        self.buttons = [widgets.button("", self._restore) for _ in range(_RESTORE_BUTTONS)]
        for button in self.buttons:
            button.param.update(width=None, sizing_mode="stretch_width", margin=(2, 8))

    def offer(self, result: Result) -> None:
        self._names, self._features = left_out_recodings(result), result.settings["features"]
        for index, button in enumerate(self.buttons):
            button.visible = index < len(self._names)
            button.label = f"Use {shorten(self._names[index], 24)}" if button.visible else ""

    def _restore(self, event: Any) -> None:
        self._change({"features": [*self._features, self._names[self.buttons.index(event.obj)]]})
