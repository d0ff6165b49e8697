"""Any view of `dcviz.plots`, live on a page."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import panel as pn
from bokeh.events import SelectionGeometry, Tap

from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.app import widgets
from dcviz.app.panels.live_html import LiveHtml, Words
from dcviz.app.panels.row_controls import RowControls
from dcviz.app.runtime.state import State
from dcviz.core.types import Floats
from dcviz.plots.base import HEADER_HEIGHT, Answer, Click, Lasso, Menu, Pane, View
from dcviz.plots.controls import Player, Search
from dcviz.plots.markup import caption, text

MAIN_HEIGHT, TAB_HEIGHT = 320, 280
# A figure, and a table, goes below its neighbour before it gets narrower than this.
_NARROWEST_FIGURE, _NARROWEST_TABLE = 300, 380
# Menus go below a caption before it gets narrower than this.
_NARROWEST_CAPTION = 130
# A new legend changes a frame's size by less than this share, and must not ask for a drawing.
_SLIGHT_RESIZE = 0.06


class ViewPanel:
    """Gives a view's panes widgets, keeps them in step, and passes on what is clicked.

    Parameters
    ----------
    change
        Takes the settings that a click asks for.
    redraw
        Asks the page for a drawing.

    Attributes
    ----------
    columns
        The layout of each pane, to be put side by side.
    """

    def __init__(
        self,
        kind: type[View],
        state: State,
        change: Callable[[dict[str, Any]], None],
        redraw: Callable[[], None],
    ) -> None:
        self._state, self._change, self._redraw = state, change, redraw
        height = max(MAIN_HEIGHT if kind.main else TAB_HEIGHT, kind.least_height)
        self.view = kind(state.result, height)
        self._result, self._selection, self._stale = state.result, state.selection, True
        self._captions: dict[Pane, Words] = {}
        self._texts: dict[Pane, LiveHtml] = {}
        self._menus: dict[Menu, pn.widgets.Widget] = {}
        self._row_controls: list[RowControls] = []
        self._frame: dict[str, int] = {}
        self.columns = [self._column(pane) for pane in self.view.panes]

    def shows(self, result: Result, selection: Selection | None) -> bool:
        """Tell whether the view already looks as it would for a result and a selection."""
        if self.view.follows_training:
            same = result is self._result
        else:
            same = _looks_the_same(result, self._result)
        return same and selection is self._selection and not self._stale

    def draw(self, result: Result, selection: Selection | None) -> None:
        """Update the view and its widgets, unless nothing that it shows has changed."""
        if self.shows(result, selection):
            return
        self._result, self._selection, self._stale = result, selection, False
        self.view.update(result, selection)
        for pane, widget in self._captions.items():
            widget.html = caption(text(pane.title), text(pane.note))
        for pane, holder in self._texts.items():
            holder.html = pane.html
        for menu, widget in self._menus.items():
            wanted = {"value": menu.value, "visible": menu.visible}
            if menu.choices is not None:
                wanted["options"] = menu.choices
            if any(getattr(widget, name) != value for name, value in wanted.items()):
                widget.param.update(**wanted)
        for controls in self._row_controls:
            controls.draw()

    def refresh(self) -> None:
        """Have the view updated, though the result is the same. Safe to call from any thread."""
        self._stale = True
        self._redraw()

    def stop(self) -> None:
        """End any work in the background."""
        for controls in self._row_controls:
            controls.stop()

    def _column(self, pane: Pane) -> pn.Column:
        parts = []
        menus = [menu for menu in pane.menus if not isinstance(menu, Search | Player)]
        if pane.title is not None:
            self._captions[pane] = Words(min_height=HEADER_HEIGHT)
            self._captions[pane].styles |= {"flex": f"1 1 {_NARROWEST_CAPTION}px"}
            parts.append(widgets.wrapping(self._captions[pane], *map(self._menu, menus)))
        if pane.figure is None:
            self._texts[pane] = LiveHtml(partial(self._acted, pane), pane.tallest)
            parts.append(self._texts[pane])
        else:
            parts.append((widgets.main_plot if self.view.main else widgets.plot)(pane.figure))
        if len(menus) < len(pane.menus):
            self._row_controls.append(RowControls(pane.menus, self._searched, self.refresh))
            parts.append(self._row_controls[-1].layout)
        for side in ("inner_width", "inner_height") if pane.follows_size else ():
            pane.figure.on_change(side, self._resized)
        if pane.on_click is not None:
            pane.figure.on_event(Tap, partial(self._clicked, pane.on_click))
        if pane.on_lasso is not None:
            pane.figure.on_event(SelectionGeometry, partial(self._lassoed, pane.on_lasso))
        narrowest = _NARROWEST_TABLE if pane.figure is None else _NARROWEST_FIGURE
        return widgets.stack(
            *parts,
            styles={"flex": f"{pane.share} 1 {pane.share * narrowest:.0f}px"},
            css_classes=[f"dcviz-{self.view.title.split()[0].lower()}"],
            margin=(0, 0, 10, 0) if self.view.leads else 0,
        )

    def _menu(self, menu: Menu) -> pn.widgets.Widget:
        if menu.choices is None:
            widget = pn.widgets.Checkbox(label=menu.name, margin=(4, 0))
        else:
            widget = widgets.small_menu(menu.name, menu.choices, menu.width)
        widget.param.watch(partial(self._chosen, menu), "value")
        self._menus[menu] = widget
        return widget

    def _chosen(self, menu: Menu, event: Any) -> None:
        if event.new != menu.value:
            menu.value = event.new
            self.refresh()

    def _searched(self, search: Search) -> None:
        self._stale = True
        self._state.select(search.submit(self._result))

    def _resized(self, attr: str, old: Any, new: int) -> None:
        if abs(new - self._frame.get(attr, 0)) > _SLIGHT_RESIZE * new:
            self._frame[attr] = new
            self.refresh()

    def _clicked(self, on_click: Click, event: Tap) -> None:
        self._answer(on_click(self._result, event.x, event.y))

    def _acted(self, pane: Pane, action: dict[str, Any]) -> None:
        if pane.on_action is not None:
            self._answer(pane.on_action(self._result, action))

    def _answer(self, answer: Answer) -> None:
        """Change settings, select, or clear the selection if this is a second click on it."""
        if isinstance(answer, dict):
            self._change(answer)
        elif answer is not None and answer.same_as(self._state.selection):
            self._state.select(None)
        else:
            self._state.select(answer)

    def _lassoed(self, on_lasso: Lasso, event: SelectionGeometry) -> None:
        if event.final:
            self._state.select(on_lasso(self._result, _corners(event.geometry)))


def _looks_the_same(result: Result, drawn: Result) -> bool:
    """Tell whether two results have the same groups, verdict, names and chosen figure."""
    return (
        result.same_partition(drawn)
        and result.verdict is drawn.verdict
        and result.settled == drawn.settled
        and result.roster is drawn.roster
        and result.names == drawn.names
        and result.settings.get("positive") == drawn.settings.get("positive")
    )


def _corners(shape: dict[str, Any]) -> Floats:
    """Return the corners of the lasso or box that the user drew."""
    if shape["type"] == "rect":
        return np.array([[shape[f"x{i}"], shape[f"y{j}"]] for i, j in ("00", "10", "11", "01")])
    return np.column_stack([shape["x"], shape["y"]])
