"""The workbench's page: a bar of choices above an explorer, the table's columns, or new rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn

from dcviz.app import widgets
from dcviz.app.explorer import Explorer
from dcviz.app.runtime.browser import Browser
from dcviz.app.runtime.progress import TaskQueue
from dcviz.app.runtime.screen import PageThread
from dcviz.app.runtime.transfer import Upload
from dcviz.app.tables import Sheet
from dcviz.app.workbench import bar
from dcviz.app.workbench.columns import ColumnsPage
from dcviz.app.workbench.commands import commands_of
from dcviz.app.workbench.form import Form, button, tag
from dcviz.app.workbench.notices import notices
from dcviz.app.workbench.state import WorkbenchState
from dcviz.export.script import Origin

_MARGIN = (0, 6)


class WorkbenchView:
    """One rendering of a workbench. Whatever takes time runs on a thread, in the order asked.

    `cookie` is one for the page to set, by which its browser will be known.
    """

    def __init__(self, state: WorkbenchState, cookie: str | None = None) -> None:
        self._state, self._cookie = state, cookie
        self._commands = commands_of(state)
        self._tasks = TaskQueue(self.invalidate, state.refuse)
        self._held: list[Callable[[], None]] = []  # what was asked for while a file was on its way
        self._query: dict[str, list[bytes]] = {}
        self._loading = self._closed = self._helping = False
        self._side = bar.EXPLORE
        self._closed_notices: set[str] = set()
        self._last_drawn: tuple[str, bool] | None = None

        self._upload = Upload(
            self._uploaded,
            self._upload_failed,
            words=["Open a file…", "or drop one on the page"],
            css_classes=["dcviz-upload"],
        )
        self._upload.on_progress = self._draw_progress
        self._masthead = Form(self._act, "masthead", styles={"flex": "1 1 420px"})
        self._bar = Form(self._act, "bar", margin=_MARGIN)
        self._notices = Form(self._act, "notices", margin=_MARGIN)
        self._columns_page = ColumnsPage(state)
        self._columns = Form(self._act, "roles", margin=_MARGIN, visible=False)
        self._pages: dict[Explorer, pn.viewable.Viewable] = {}
        self._explorers = widgets.column()
        self._body = widgets.column(self._explorers, self._columns, min_height=400)
        top = widgets.wrapping(self._masthead, self._upload)
        top.margin = (4, 6)
        self.layout = pn.Column(
            Browser(),
            top,
            self._bar,
            self._notices,
            self._body,
            sizing_mode="stretch_width",
            styles=widgets.THEME,
            css_classes=["dcviz-workbench"],
        )
        document = pn.state.curdoc
        self._page = PageThread(lambda: document, self.layout)

    def start(self, query: dict[str, list[bytes]]) -> None:
        """Train while the page loads, which holds up no other visitor, and draw after both."""
        self._loading = True  # what is added to a page while it loads may never show
        self._query = query
        self.submit(self._state.start, query)
        pn.state.onload(self._loaded)

    def submit(self, change: Callable[..., None], *arguments: Any) -> None:
        """Change the workbench in the background, after any file that is on its way."""
        self._held.append(partial(change, *arguments))
        if self._upload.progress is None:
            for task in self._held:
                self._tasks.submit(task)
            self._held = []
        self._draw_progress()

    def cancel(self) -> None:
        """Give up the upload and the changes that are under way, and show what was there."""
        self._held = []
        self._upload.cancel()
        self._tasks.cancel()

    def close(self) -> None:
        """Give up all work, since the visitor has left."""
        self._closed = True
        self.cancel()

    def invalidate(self) -> None:
        """Ask for a drawing. Safe to call from any thread."""
        if not self._closed:
            self._page.call(self.draw)

    def _act(self, name: str, *words: Any) -> None:
        """Carry out a control's command. Those about the page alone take effect at once."""
        state = self._state
        if name == "cancel":
            self.cancel()
        elif name == "help":
            self._helping = not self._helping
        elif name == "close":
            self._closed_notices.update(words)
        elif name == "start":
            self.submit(state.start, self._query)
        elif name == "side":
            (self._side,) = words
            was_cancelled = state.current is None and state.failure is None
            if was_cancelled and self._side == bar.EXPLORE and not self._tasks.busy:
                self.submit(state.refit)
        else:
            self.submit(self._commands[name], *words)
        self.invalidate()

    def _uploaded(self, name: str, content: bytes, dropped: bool) -> None:
        self._tasks.submit(lambda: self._state.open(Sheet.of_file(Origin(name), content)))
        self.submit(self.invalidate)

    def _upload_failed(self, cause: str) -> None:
        self.submit(self._state.refuse, ValueError(cause))

    def _loaded(self) -> None:
        self._loading = False
        self.draw()

    def draw(self) -> None:
        """Bring the page up to date: its progress bar, and the rest once no change is under way."""
        if self._closed:
            return
        self._draw_progress()
        state = self._state
        is_ready = not (self._tasks.busy or self._loading or self._held)
        if is_ready:
            self._choose_side()
            self._notices.draw(notices(state, self._closed_notices))
            self._draw_body()
        if is_ready or not state.started:
            served = self._page.served
            self._bar.draw(bar.choices(state, self._side, served=served, helping=self._helping))

    def _draw_progress(self) -> None:
        progress = self._upload.progress or self._tasks.progress
        self._masthead.draw(bar.masthead(progress, self._cookie))
        self._body.loading = progress is not None or self._loading

    def _choose_side(self) -> None:
        """Open Columns when something must be mended there, and leave it for another table."""
        state = self._state
        drawn = state.setup.table, state.current is None
        if state.current is None and (drawn != self._last_drawn or state.failure is not None):
            self._side = bar.COLUMNS
        elif self._last_drawn is not None and drawn[0] != self._last_drawn[0]:
            self._side = bar.EXPLORE
        self._last_drawn = drawn

    def _draw_body(self) -> None:
        self._draw_explorers()
        self._explorers.visible = self._side == bar.EXPLORE
        self._columns.visible = self._side == bar.COLUMNS
        if not self._state.started:
            self._columns.draw(tag("p.page", "No table is open. ", button("Start again", "start")))
        elif self._side == bar.COLUMNS:
            self._columns.draw(self._columns_page.html())

    def _draw_explorers(self) -> None:
        current, pages = self._state.current, self._pages
        for dropped in pages.keys() - set(self._state.explorers):
            dropped.hide(pages.pop(dropped))
        if current is not None and current not in pages and self._side == bar.EXPLORE:
            pages[current] = current.__panel__()
        for explorer, page in pages.items():
            page.visible = explorer is current
        if self._explorers.objects != list(pages.values()):
            self._explorers.objects = list(pages.values())
