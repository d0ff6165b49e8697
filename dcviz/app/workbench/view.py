"""The workbench's page: a bar of choices above an explorer, the table's columns, or new rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn

from dcviz.app import widgets
from dcviz.app.explorer import Explorer
from dcviz.app.runtime.browser import Browser
from dcviz.app.runtime.progress import Progress, TaskQueue
from dcviz.app.runtime.screen import PageThread
from dcviz.app.runtime.transfer import Download, Upload
from dcviz.app.tables import Sheet
from dcviz.app.workbench import bar
from dcviz.app.workbench.columns import ColumnsPage
from dcviz.app.workbench.commands import commands_of
from dcviz.app.workbench.form import Form, button, tag
from dcviz.app.workbench.new_rows import NewRows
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
        self._columns_page, self._new_rows = ColumnsPage(state), NewRows(state)
        self._commands: dict[str, Callable[..., None]] = {
            **commands_of(state),
            "check_new_rows": self._new_rows.check_again,
            "open_new_rows": self._new_rows.open,
            "into_earlier": self._into_earlier,
            "clear_new_rows": self._new_rows.clear,
            "start": lambda: state.start(self._query),
        }
        self._tasks = TaskQueue(self.invalidate, state.refuse)
        self._held: list[Callable[[], None]] = []  # what was asked for while a file was on its way
        self._query: dict[str, list[bytes]] = {}
        self._loading = self._closed = self._helping = False
        self._side = bar.EXPLORE
        self._closed_notices: set[str] = set()
        self._drawn_table: str | None = None
        self._pages: dict[Explorer, pn.viewable.Viewable] = {}
        self.layout = self._build()
        document = pn.state.curdoc
        self._page = PageThread(lambda: document, self.layout)

    def _build(self) -> pn.Column:
        opener = self._uploader(
            self._open, "upload", words=["Open a file…", "or drop one on the page"]
        )
        checker = self._uploader(
            self._check, "second-file", words=["Open new rows…", ""], takes_drops=False
        )
        self._uploads = opener, checker
        self._masthead = Form(self._act, "masthead", styles={"flex": "1 1 420px"})
        self._bar = Form(self._act, "bar", margin=_MARGIN)
        self._notices = Form(self._act, "notices", margin=_MARGIN)
        self._columns = Form(self._act, "roles", margin=_MARGIN)
        self._findings = Form(self._act, "new-rows")
        self._format = Form(self._act, "format", sizing_mode=None)
        self._download = Download()
        self._download.param.watch(lambda _: self._start_saving(), "clicks")
        self._saving = pn.Row(self._format, self._download, margin=0, styles={"gap": "6px"})
        self._explorers = widgets.column()
        files = pn.Row(checker, self._saving, margin=0, styles={"gap": "24px"})
        self._sides = {
            bar.EXPLORE: self._explorers,
            bar.COLUMNS: self._columns,
            bar.NEW_ROWS: pn.Column(
                self._findings, files, sizing_mode="stretch_width", margin=_MARGIN
            ),
        }
        for side, part in self._sides.items():
            part.visible = side == self._side
        self._body = widgets.column(*self._sides.values(), min_height=400)
        top = widgets.wrapping(self._masthead, opener)
        top.margin = (4, 6)
        return pn.Column(
            Browser(),
            top,
            self._bar,
            self._notices,
            self._body,
            sizing_mode="stretch_width",
            styles=widgets.THEME,
            css_classes=["dcviz-workbench"],
        )

    def _uploader(self, take: Callable[[Sheet, bool], None], name: str, **options: Any) -> Upload:
        def receive(filename: str, content: bytes, dropped: bool) -> None:
            self._held.insert(0, lambda: take(Sheet.of_file(Origin(filename), content), dropped))
            self._release()

        def refuse(cause: str) -> None:
            self.submit(self._state.refuse, ValueError(cause))

        upload = Upload(receive, refuse, css_classes=[f"dcviz-{name}"], **options)
        upload.on_progress = self._draw_progress
        return upload

    def start(self, query: dict[str, list[bytes]]) -> None:
        """Train while the page loads, which holds up no other visitor, and draw after both."""
        self._loading = True  # what is added to a page while it loads may never show
        self._query = query
        self.submit(self._state.start, query)
        pn.state.onload(self._loaded)

    def submit(self, change: Callable[..., None], *arguments: Any) -> None:
        """Change the workbench in the background, after any file that is on its way."""
        self._held.append(partial(change, *arguments))
        self._release()

    def _release(self) -> None:
        if self._sending is None:
            for task in self._held:
                self._tasks.submit(task)
            self._held = []
        self._draw_progress()

    @property
    def _sending(self) -> Progress | None:
        return next(filter(None, (upload.progress for upload in self._uploads)), None)

    def cancel(self) -> None:
        """Give up the upload and the changes that are under way, and show what was there."""
        self._held = []
        for upload in self._uploads:
            upload.cancel()
        self._tasks.cancel()

    def close(self) -> None:
        """Give up all work, since the page has closed."""
        self._closed = True
        self._tasks.cancel()
        for explorer, page in self._pages.items():
            explorer.hide(page)

    def invalidate(self) -> None:
        """Ask for a drawing. Safe to call from any thread."""
        if not self._closed:
            self._page.call(self.draw)

    def _act(self, name: str, *words: Any) -> None:
        """Carry out a control's command. Those about the page alone take effect at once."""
        if name == "cancel":
            self.cancel()
            self._download.send()
        elif name == "help":
            self._helping = not self._helping
        elif name == "close":
            self._closed_notices.update(words)
        elif name == "format":
            self._new_rows.choose_format(*words)
        elif name == "side":
            self._turn_to(*words)
        else:
            self.submit(self._commands[name], *words)
        self.invalidate()

    def _turn_to(self, side: str) -> None:
        state, self._side = self._state, side
        was_cancelled = state.current is None and state.failure is None
        if side == bar.EXPLORE and was_cancelled and not self._tasks.busy:
            self.submit(state.refit)
        elif side == bar.NEW_ROWS:  # a cluster may have been renamed, if nothing else
            self.submit(self._new_rows.check_again)

    def _open(self, file: Sheet, dropped: bool) -> None:
        if dropped and self._new_rows.take_if_alike(file):
            self._side = bar.NEW_ROWS
            self._state.refuse(None)
        else:
            self._state.open(file)

    def _into_earlier(self) -> None:
        self._new_rows.take_into_earlier()
        # Drawn as a change of table, it would clear the new rows.
        self._side, self._drawn_table = bar.NEW_ROWS, self._state.setup.table

    def _check(self, file: Sheet, _dropped: bool) -> None:
        self._new_rows.take(file)

    def _start_saving(self) -> None:
        def save() -> None:
            file = "", b""
            try:
                file = self._new_rows.labelled_file()
            finally:  # the button waits for an answer
                self._page.call(lambda: self._download.send(*file))

        self.submit(save)

    def _loaded(self) -> None:
        self._loading = False
        self._masthead.send_again()
        self._bar.send_again()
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
        # During the first fit the bar can be used, and must then keep showing what was clicked.
        if is_ready or (self._drawn_table is None and not self._bar.commands):
            served = self._page.served
            self._bar.draw(bar.choices(state, self._side, served=served, helping=self._helping))

    def _draw_progress(self) -> None:
        progress = self._sending or self._tasks.progress
        self._masthead.draw(bar.masthead(progress, self._cookie))
        self._body.loading = progress is not None or self._loading

    def _choose_side(self) -> None:
        """Open Columns when something must be mended there, and leave it for another table."""
        state = self._state
        if self._drawn_table not in (None, state.setup.table):
            self._side = bar.EXPLORE
            self._new_rows.clear()
        if state.current is None:
            self._side = bar.COLUMNS
        self._drawn_table = state.setup.table

    def _draw_body(self) -> None:
        self._draw_explorers()
        for side, part in self._sides.items():
            part.visible = side == self._side
        if not self._state.started:
            self._columns.draw(tag("p.page", "No table is open. ", button("Start again", "start")))
        elif self._side == bar.COLUMNS:
            self._columns.draw(self._columns_page.html())
        elif self._side == bar.NEW_ROWS:
            self._findings.draw(self._new_rows.html())
            self._format.draw(self._new_rows.format_menu())
            self._saving.visible = self._new_rows.can_save

    def _draw_explorers(self) -> None:
        current, pages = self._state.current, self._pages
        for dropped in pages.keys() - set(self._state.explorers):
            dropped.hide(pages.pop(dropped))
        if current is not None and current not in pages and self._side == bar.EXPLORE:
            pages[current] = current.new_page()
        for explorer, page in pages.items():
            page.visible = explorer is current
        if self._explorers.objects != list(pages.values()):
            self._explorers.objects = list(pages.values())
