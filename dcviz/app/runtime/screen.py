"""Getting frames onto one browser page, no faster than it paints them."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import panel as pn
from bokeh.document import Document
from bokeh.models import CustomJS, Spacer
from panel.io.notebook import push_notebook
from panel.io.state import set_curdoc

# Seconds to wait for an acknowledgement, from a page that has never answered and one that has.
# It queues behind the page's slider moves, so a busy server catches up on those before it draws.
_PATIENCE = 0.6, 5

# A timeout set during an animation frame runs once that frame has been painted.
# A hidden tab paints none.
_ACKNOWLEDGE = """
const tags = cb_obj.tags
const answer = () => setTimeout(() => { echo.tags = tags })
document.hidden ? answer() : requestAnimationFrame(answer)
"""


class PageThread:
    """Runs functions where a page may be changed: in its server session, or on the kernel's loop.

    `pane` is any part of the page, by which a notebook's connection is found.
    """

    def __init__(self, document: Callable[[], Document | None], pane: pn.viewable.Viewable) -> None:
        self._document, self._pane = document, pane
        self._loop: asyncio.AbstractEventLoop | None = None
        with suppress(RuntimeError):
            self._loop = asyncio.get_running_loop()

    @property
    def served(self) -> bool:
        """Whether the page belongs to a server session."""
        document = self._document()
        return document is not None and document.session_context is not None

    @property
    def live(self) -> bool:
        """Whether a browser can answer."""
        return self.served or (self._loop is not None and self._loop.is_running())

    def call(self, function: Callable[[], None]) -> None:
        """Have `function` run, and its changes sent together. Safe to call from any thread."""
        document: Any = self._document()

        def run() -> None:
            with ExitStack() as stack:
                if document is not None:
                    stack.enter_context(set_curdoc(document))
                if self.served:
                    stack.enter_context(pn.io.hold(document))
                function()
            push_notebook(self._pane)

        if self.served:
            document.add_next_tick_callback(run)
        elif self._loop is not None and self.live:
            self._loop.call_soon_threadsafe(run)
        else:
            run()


class Screen:
    """Calls `draw` on the page's own thread, and only once the last drawing has been painted.

    Without that the frames of a drag queue up in the browser. Requests made meanwhile collapse
    into one, so the last state is always drawn.

    Attributes
    ----------
    layout
        An invisible part that must be on the page. It carries the frame numbers.
    lock
        Held while it draws. Another thread holds it to read what is on the page.
    """

    def __init__(self, draw: Callable[[], None]) -> None:
        anchor, echo = Spacer(visible=False), Spacer()
        self._anchor, self._echo, self._draw = anchor, echo, draw
        self.layout = pn.pane.Bokeh(anchor, autodispatch=False)
        document = pn.state.curdoc
        self.page = PageThread(lambda: anchor.document or document, self.layout)
        self.lock = threading.RLock()
        self._stale, self._timer = False, threading.Timer(0, print)
        self._number, self._awaited = 0, False
        self.painted = threading.Event()
        self.painted.set()
        anchor.js_on_change("tags", CustomJS(args={"echo": echo}, code=_ACKNOWLEDGE))
        echo.on_change("tags", self._acknowledged)
        # Panel drops what changes while a served page loads.
        self._loading = bool(document and document.session_context) and not pn.state.loaded
        if self._loading:
            pn.state.onload(self._loaded)

    @property
    def watched(self) -> bool:
        """Whether a browser has ever answered."""
        return bool(self._echo.tags)

    def invalidate(self) -> None:
        """Ask for a drawing. Safe to call from any thread."""
        self._stale = True
        self.painted.clear()
        self._awaited &= self.page.live
        self.page.call(self._flush)

    def _loaded(self) -> None:
        self._loading = False
        if self._stale:
            self.invalidate()

    def _acknowledged(self, attr: str, old: list[int], new: list[int]) -> None:
        self._release(*new)

    def _release(self, number: int) -> None:
        if number == self._number and self._awaited:
            self._awaited = False
            self._timer.cancel()
            if self._stale:
                self.invalidate()
            else:
                self.painted.set()

    def _flush(self) -> None:
        with self.lock:
            if not self._stale or self._awaited or self._loading:
                return
            self._stale, self._awaited = False, True
            self._number += 1
            self._draw()
            self._anchor.tags = [self._number]
            timer = self._timer = threading.Timer(
                _PATIENCE[self.watched], self._release, [self._number]
            )
            timer.daemon = True
            timer.start()
