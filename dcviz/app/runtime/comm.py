"""A notebook widget that is to its views what a server is to its visitors.

Each view of it, in another cell or after a reload, gets a page of its own, built from the present
state. The browser's side is in ``comm.js``.
"""

import asyncio
import base64
import json
import logging
import re
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import anywidget
import bokeh
import panel as pn
import traitlets
from bokeh.core.json_encoder import serialize_json
from bokeh.document import Document
from bokeh.document.events import DocumentPatchedEvent
from bokeh.protocol import Protocol
from bokeh.resources import Resources
from panel.io.resources import CDN_DIST, DIST_DIR
from panel.io.state import set_curdoc

from dcviz.app import theme

Send = Callable[..., None]

_log = logging.getLogger("dcviz")
# A reloaded tab cannot say goodbye, so a new view has the others answer within this time.
_ROLL_CALL_SECONDS = 30
# The summary is renewed once the page has been at rest for this long.
_REST_SECONDS = 0.5
_PANEL_STYLE_SHEET = re.compile(rf'"url":\s*"{re.escape(CDN_DIST)}([\w/.-]+\.css)[^"]*"')


class PageWidget(anywidget.AnyWidget):
    """Shows a page from `make_page` in each view, and the `summary` wherever none can be had.

    `summarize` is as `NotebookViewer.summary_html`.
    """

    _esm = Path(__file__).with_suffix(".js").read_text("utf-8")
    _css = theme.NOTEBOOK_CSS

    summary = traitlets.Unicode().tag(sync=True)
    # The CSS class of a saved copy of the summary, which a view hides.
    saved_class = traitlets.Unicode().tag(sync=True)
    bokeh_version = traitlets.Unicode(bokeh.__version__).tag(sync=True)

    def __init__(
        self, make_page: Callable[[], pn.viewable.Viewable], summarize: Callable[[bool], str | None]
    ) -> None:
        super().__init__(summary=summarize(False) or "", saved_class=f"dcviz-{uuid.uuid4().hex}")
        self._make_page, self._summarize = make_page, summarize
        self._sessions: dict[str, _Session] = {}
        self._resting: asyncio.TimerHandle | None = None
        with suppress(RuntimeError):  # with no loop there is no kernel, and so no view
            self._loop = asyncio.get_running_loop()
            # Messages may arrive on a subshell's thread, and pages live on the kernel's loop.
            self.on_msg(lambda _, message, __: self._loop.call_soon_threadsafe(self._hear, message))
            self._renew_summary_at_rest()

    def _hear(self, message: dict[str, Any]) -> None:
        view, kind = message["view"], message["kind"]
        if kind == "open":
            self._open(view, message["needs_scripts"])
        elif kind == "close":
            self._close(view)
        elif view in self._sessions:
            self._sessions[view].is_present = True
            if kind == "patch":
                self._sessions[view].apply(message["patch"])

    def _open(self, view: str, needs_scripts: bool) -> None:
        for session in self._sessions.values():
            session.is_present = False
        self.send({"kind": "roll call"})
        self._loop.call_later(_ROLL_CALL_SECONDS, self._close_absent, list(self._sessions))
        try:
            session = _Session(self._make_page, partial(self._send_to, view), self._loop)
        except Exception as error:  # on the loop it would reach nobody
            _log.exception("The page could not be built")
            self._send_to(view, {"kind": "failed", "cause": repr(error)})
            return
        self._sessions[view] = session
        session.start(_scripts() if needs_scripts else [])

    def _close_absent(self, called: list[str]) -> None:
        for view in called:
            if view in self._sessions and not self._sessions[view].is_present:
                self._close(view)
                self._send_to(view, {"kind": "closed"})

    def _close(self, view: str) -> None:
        if view in self._sessions:
            self._sessions.pop(view).close()

    def _send_to(self, view: str, message: dict[str, Any], buffers: Any = None) -> None:
        self.send(message | {"view": view}, buffers)
        self._renew_summary_at_rest()

    def _renew_summary_at_rest(self) -> None:
        if self._resting is not None:
            self._resting.cancel()
        self._resting = self._loop.call_later(_REST_SECONDS, self._renew_summary)

    def _renew_summary(self) -> None:
        if (summary := self._summarize(True)) is None:
            self._renew_summary_at_rest()
        self.summary = summary or self.summary


class _UnheldDocument(Document):
    """A document that holds no change back. Without a server, Panel would drop those it held."""

    def hold(self, policy: str = "combine") -> None:
        """Do nothing: a `_Session` sends changes together in any case."""


class _Session:
    """One view's page in a Bokeh document, whose changes go both ways as Bokeh's own patches."""

    def __init__(
        self,
        make_page: Callable[[], pn.viewable.Viewable],
        send: Send,
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        self.is_present = True
        self._send, self._loop = send, loop
        self._document = _UnheldDocument()
        self._unsent: list[DocumentPatchedEvent] = []
        with set_curdoc(self._document):
            self._page = make_page()
            self._root = self._page.get_root(self._document)
        self._document.add_root(self._root)

    def start(self, scripts: list[bytes]) -> None:
        """Send the whole page, and from then on its changes."""
        self._document.on_change_dispatch_to(self)
        content = serialize_json(self._document.to_json(deferred=False))
        self._send({"kind": "page", "content": _offline(content)}, scripts)

    def apply(self, patch: str) -> None:
        """Make the browser's changes."""
        with set_curdoc(self._document):
            self._document.apply_json_patch(json.loads(patch), setter=self)

    def close(self) -> None:
        """Let go of the page, as a server does when its visitor has left."""
        self._document.remove_on_change(self)
        for callback in self._document.session_destroyed_callbacks:
            callback(None)
        self._page._cleanup(self._root)
        pn.state._views.pop(self._root.ref["id"], None)

    def _document_patched(self, event: DocumentPatchedEvent) -> None:
        """Bokeh calls this. The changes of one drawing are sent together, and painted once."""
        if event.setter is not self:
            self._unsent.append(event)
            self._loop.call_soon_threadsafe(self._flush)

    def _flush(self) -> None:
        events, self._unsent = self._unsent, []
        if events:
            patch = Protocol().create("PATCH-DOC", events)
            content, names = _offline(patch.content_json), [own.id for own in patch.buffers]
            buffers = [own.to_bytes() for own in patch.buffers]
            self._send({"kind": "patch", "content": content, "buffers": names}, buffers)


def _offline(content: str) -> str:
    """Put Panel's style sheets in place of their addresses on its CDN."""
    return _PANEL_STYLE_SHEET.sub(lambda found: f'"url":"{_data_url(found[1])}"', content)


@cache
def _data_url(path: str) -> str:
    return f"data:text/css;base64,{base64.b64encode((DIST_DIR / path).read_bytes()).decode()}"


def _scripts() -> list[bytes]:
    """Return Bokeh's and Panel's scripts. The kernel sends them, so no output has to hold them."""
    components = ["bokeh", "bokeh-gl", "bokeh-widgets", "bokeh-tables"]
    scripts = [code.encode() for code in Resources(mode="inline", components=components).js_raw]
    return [*scripts, (DIST_DIR / "panel.min.js").read_bytes()]
