"""The widgets under a view of named rows: a search box, and a time slider that can play."""

import threading
from collections.abc import Callable, Sequence
from math import ceil
from typing import Any

import panel as pn

from dcviz.app import widgets
from dcviz.app.panels.live_html import Words
from dcviz.plots import markup
from dcviz.plots.base import Menu
from dcviz.plots.controls import Player, Search

# A play takes about so many seconds, at a pace between these seconds per frame.
_PLAY_SECONDS, _FASTEST, _SLOWEST = 30, 0.2, 0.7
_BOX_CSS = "input.bk-input { min-height: 0; height: 24px; padding: 0 6px; font-size: 12px; }"


class RowControls:
    """A row of the widgets for those of a pane's `menus` that are no lists.

    `submit` takes a search that was entered, and `refresh` has the view updated.
    """

    def __init__(
        self, menus: Sequence[Menu], submit: Callable[[Search], None], refresh: Callable[[], None]
    ) -> None:
        self._menus = [menu for menu in menus if isinstance(menu, Search | Player)]
        self._parts = [
            _SearchBox(menu, submit) if isinstance(menu, Search) else _TimeSlider(menu, refresh)
            for menu in self._menus
        ]
        self.layout = widgets.beside(*(part.layout for part in self._parts), margin=(2, 0, 6, 0))

    def draw(self) -> None:
        """Show the menus as they stand."""
        self.layout.visible = any(menu.visible for menu in self._menus)
        for part in self._parts:
            part.draw()

    def stop(self) -> None:
        """Stop playing."""
        for menu in self._menus:
            if isinstance(menu, Player):
                menu.is_playing = False


class _SearchBox:
    """Completes names, and calls `submit` once one is chosen or Enter is pressed."""

    def __init__(self, search: Search, submit: Callable[[Search], None]) -> None:
        self._search, self._submit = search, submit
        self.layout = pn.widgets.AutocompleteInput(
            placeholder="Find by name",
            restrict=False,
            case_sensitive=False,
            search_strategy="includes",
            min_characters=2,
            width=search.width,
            height=24,
            margin=0,
            stylesheets=[_BOX_CSS],
            css_classes=["dcviz-search"],
        )
        self.layout.param.watch(self._typed, "value")

    def draw(self) -> None:
        """Show the search as it stands."""
        search, box = self._search, self.layout
        if box.options is not search.completions:
            box.options = search.completions
        box.param.update(value=search.value, visible=search.visible)

    def _typed(self, event: Any) -> None:
        if (text := event.new or "") != self._search.value:
            self._search.value = text
            self._submit(self._search)


class _TimeSlider:
    """A slider whose far end is all times, and a button that plays it."""

    def __init__(self, player: Player, refresh: Callable[[], None]) -> None:
        self._player, self._refresh = player, refresh
        self._button = widgets.button("Play", self._toggled)
        self._button.param.update(width=48, margin=0)
        self._slider = widgets.small_slider("time")
        self._slider.param.watch(self._moved, "value")
        self._words = Words(css_classes=["dcviz-moment"], align="center")
        self._words.param.update(
            sizing_mode=None, styles={"white-space": "nowrap", "min-width": "60px"}
        )
        self.layout = widgets.beside(self._button, self._slider, self._words)
        self._timer: threading.Timer | None = None

    @property
    def _position(self) -> int:
        return self._player.n_steps if self._player.value is None else self._player.value

    def draw(self) -> None:
        """Show the player as it stands. While it plays, each drawing schedules the next step."""
        player = self._player
        self.layout.visible = player.visible
        self._slider.param.update(end=max(player.n_steps, 1), value=self._position)
        self._button.label = "Pause" if player.is_playing else "Play"
        self._words.html = markup.caption(markup.text(player.words))
        if player.is_playing and self._timer is None:
            self._timer = threading.Timer(self._pace, self._advance)
            self._timer.daemon = True
            self._timer.start()

    @property
    def _pace(self) -> float:
        return min(max(_PLAY_SECONDS / max(self._player.n_steps, 1), _FASTEST), _SLOWEST)

    def _advance(self) -> None:
        player, self._timer = self._player, None
        if player.is_playing:
            stride = ceil(player.n_steps * self._pace / _PLAY_SECONDS - 1e-9)
            player.value = min(self._position + stride, player.n_steps - 1)
            player.is_playing = player.value < player.n_steps - 1
            self._refresh()

    def _toggled(self, _event: Any) -> None:
        player = self._player
        player.is_playing = not player.is_playing
        if player.is_playing and self._position >= player.n_steps - 1:
            player.value = 0
        self._refresh()

    def _moved(self, event: Any) -> None:
        player = self._player
        if event.new != self._position:
            player.value = event.new if event.new < player.n_steps else None
            player.is_playing = False
            self._refresh()
