"""An explorer's page: controls beside a headline and the views."""

import logging
from collections.abc import Callable
from typing import Any

import panel as pn

from dcviz.analysis.describe.notes import left_out_recodings
from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.result import Inputs, Result
from dcviz.analysis.selection import Selection
from dcviz.app import advice, text, theme, widgets
from dcviz.app.panels.controls import Controls
from dcviz.app.panels.exporting import Export, ExportControl
from dcviz.app.panels.live_html import Words
from dcviz.app.panels.selection import SelectionBar
from dcviz.app.panels.views import Views
from dcviz.app.runtime.browser import Browser
from dcviz.app.runtime.screen import Screen
from dcviz.app.runtime.state import State
from dcviz.export.figures.views import prepare
from dcviz.export.script import Origin
from dcviz.plots import style

_log = logging.getLogger("dcviz")
# Further recodings get a button as these are used, and all are in the list of features.
_RESTORE_BUTTONS = 3
# The side bar stays in sight while the views scroll. With no room beside them, it goes above.
_SIDE_CSS = f"""
:host {{ flex: 1 0 clamp(220px, 15vw, 300px) !important; min-width: 0; padding: 4px;
  border-radius: 6px; background: {style.CSS_SURFACE}; overflow: hidden auto; }}
@container (width >= 680px) {{
  :host {{ position: sticky !important; top: 0;
    max-height: calc(var(--dcviz-window-height, 100vh) - 12px) !important; }}
}}
"""
_MAIN = {"flex": "1000 1 446px"}
_ROW = {"container-type": "inline-size", "gap": "14px"}


class Page:
    """One rendering of a state, with every view that applies to its result.

    `change` takes the settings that a click in a view asks for, `export` writes a file, and
    `origin` tells what to name it after.
    """

    def __init__(
        self,
        state: State,
        controls: Controls,
        browser: Browser,
        *,
        change: Callable[[dict[str, Any]], None],
        export: Export,
        origin: Callable[[], Origin | None],
    ) -> None:
        self._state, self._followers = state, controls.followers
        self._screen = Screen(self._draw)
        redraw = self._screen.invalidate
        self._views = Views(state, change, redraw)
        self._headline = _Headline(redraw)
        self._notes = widgets.html(margin=(0, 8, 4, 8), css_classes=["dcviz-notes"])
        self._noted: Inputs | None = None
        self._recodings = _Recodings(change)
        self._exports = ExportControl(
            export, self._screen.page, state.result.is_geographic, origin, self.prepare_figure
        )
        self._selection = SelectionBar(
            clear=lambda: state.select(None), save=self._exports.button_for("selection")
        )
        browser.param.watch(lambda _: state.select(None), "escapes")

        side = pn.Column(
            *controls.columns,
            self._notes,
            *self._recodings.buttons,
            *controls.main,
            _folded(controls.more),
            self._exports.layout,
            stylesheets=[_SIDE_CSS],
        )
        main = widgets.stack(
            self._headline.layout, self._views.layout, self._selection.layout, styles=_MAIN
        )
        row = widgets.wrapping(side, main)
        row.styles |= _ROW
        self.layout = widgets.column(
            browser,
            row,
            self._screen.layout,
            styles=theme.ROOT | {"padding": "6px", "max-width": "2000px"},
            css_classes=["dcviz"],
        )
        state.screens.append(self._screen)  # first, since a result may arrive during the drawing
        self._draw()

    def close(self) -> None:
        """Stop following the state, and end any work in the background."""
        self._state.screens.remove(self._screen)
        self._views.stop()

    def prepare_figure(
        self,
        result: Result,
        path: Any,
        name: str | None,
        selection: Selection | None,
        **options: Any,
    ) -> Callable[[], list[str]]:
        """Read a view as it is on this page, and return the function that writes its file."""
        with self._screen.lock:
            on_screen = self._views.on_screen(result, selection)
            return prepare(result, path, name, selection, on_screen, **options)

    def _draw(self) -> None:
        state = self._state
        result, selection, failure = state.result, state.selection, state.failure
        if selection is not None and (selection.cluster or 0) >= result.n_clusters:
            selection = None  # it was made just as a result with fewer clusters arrived
        try:
            self._views.draw(result, selection)
            self._selection.draw(result, selection)
            self._exports.follow(result, selection)
            for control in self._followers:
                control.follow(result)
        except Exception as error:  # nobody else would see it
            _log.exception("Drawing failed")
            failure = f"The views could not be drawn: {error!r}."
        self._headline.draw(result, failure, state.is_behind)
        if self._noted is not result.inputs:
            self._noted, self._notes.value = result.inputs, text.notes(result)
            self._recodings.offer(result)


def _folded(controls: list[Any]) -> pn.Card:
    """Return the controls under a heading that opens them."""
    return pn.Card(
        *controls,
        header=widgets.html(
            "more", margin=(0, 4), width=150, sizing_mode=None, styles={"text-align": "left"}
        ),
        collapsed=True,
        sizing_mode="stretch_width",
        margin=(4, 0),
        header_background="transparent",
        header_color=style.CSS_INK,
        styles={"box-shadow": "none", "outline": "none", "background": "none"},
        stylesheets=[".card-header { box-shadow: none; }"],
    )


class _Headline:
    """What was found; or what went wrong, until that is closed."""

    def __init__(self, redraw: Callable[[], None]) -> None:
        self._redraw = redraw
        self._failure: str | None = None
        self._is_closed = False
        self._words = Words(min_height=52, css_classes=["dcviz-headline"])
        self._button = widgets.button("Close", self._close)
        self.layout = widgets.beside(self._words, self._button)

    def draw(self, result: Result, failure: str | None, is_behind: bool) -> None:
        self._is_closed &= failure is self._failure  # another failure is another string
        self._failure, error, status = failure, None, None
        if is_behind:
            status = "working…"
        elif self._is_closed:
            status = "the last good fit, not of these settings"
        elif failure is not None:
            error = advice.for_page(failure)
        self._words.html = text.headline(result, error, status)
        self._button.visible = error is not None

    def _close(self, _event: Any) -> None:
        self._is_closed = self._failure is not None
        self._redraw()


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
