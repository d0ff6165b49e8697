"""The workbench's page: a bar of choices above an explorer, or above the table's columns."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn

from dcviz import datasets
from dcviz.app import text, widgets
from dcviz.app.explorer import Explorer
from dcviz.app.runtime.notebook import OfflineColumn
from dcviz.app.runtime.progress import TaskQueue
from dcviz.app.runtime.screen import PageThread
from dcviz.app.runtime.transfer import Upload
from dcviz.app.tables import Sheet, bundled
from dcviz.app.workbench import links
from dcviz.app.workbench.columns import ColumnsView
from dcviz.app.workbench.state import WorkbenchState
from dcviz.export.script import Origin
from dcviz.io.reading.options import AmbiguousFileError
from dcviz.plots import style

_METHODS = {"Clusters": "dc", "Self-organizing map": "som", "Associative": "ac"}
_USER_FILE = "your file"


class ProgressBar:
    """Says what is being done, beside a button that cancels it."""

    def __init__(self, cancel: Callable[[], None]) -> None:
        self._stage = widgets.html(margin=(4, 0, 0, 0))
        self._bar = widgets.html(margin=(4, 0, 0, 0), width=120, sizing_mode=None)
        button = widgets.button("Cancel", lambda _: cancel())
        self.layout = widgets.beside(
            button, self._bar, self._stage, visible=False, css_classes=["dcviz-progress"]
        )

    def draw(self, stage: str, share: float | None) -> None:
        """Show a stage and the share that is done, if that is known."""
        value = "" if share is None else f'value="{share:.2f}"'
        look = f"width: 100%; vertical-align: middle; accent-color: {style.ACCENT}"
        self._bar.value = f'<progress {value} style="{look}"></progress>'
        self._stage.value = text.line(f"{stage}…")


class WorkbenchView:
    """One rendering of a workbench. Whatever takes time runs on a thread, in the order asked."""

    def __init__(self, state: WorkbenchState) -> None:
        self._state = state
        self._drawing = self._loading = self._closed = False
        self._tasks = TaskQueue(self.invalidate, state.refuse)
        self._data = widgets.small_menu("data", datasets.names(), 130)
        self._data.margin = (2, 0, 0, 6)
        self._upload = Upload(self._uploaded, lambda why: state.refuse(ValueError(why)))
        self._method = widgets.switch("method", _METHODS)
        self._on_map = pn.widgets.Checkbox(label="on the map", margin=(5, 0), visible=False)
        self._show_columns = widgets.switch("side", {"Explore": False, "Columns": True})
        self._about = widgets.html(margin=(4, 0, 0, 0))
        self._progress = ProgressBar(self.cancel)
        self._link = widgets.html(margin=(4, 10, 0, 0), width=24, sizing_mode=None)
        self._problem = widgets.html(margin=(2, 6), css_classes=["dcviz-problem"])
        self._readings = widgets.switch("ways", {"": None})
        self._banner = widgets.beside(self._problem, self._readings, visible=False)
        self._columns = ColumnsView(state, self.submit)
        self._pages: dict[Explorer, pn.viewable.Viewable] = {}
        self._explorers = OfflineColumn(sizing_mode="stretch_width", margin=0)
        self._body = widgets.column(self._explorers, self._columns.layout, min_height=400)
        choices = self._data, self._upload, self._show_columns, self._method, self._on_map
        self.layout = pn.Column(
            widgets.beside(*choices, self._about, self._progress.layout, self._link),
            self._banner,
            self._body,
            sizing_mode="stretch_width",
            styles=widgets.THEME,
            css_classes=["dcviz-workbench"],
        )
        document = pn.state.curdoc
        self._page = PageThread(lambda: document, self.layout)
        self._last_drawn: tuple[Any, ...] = ()

        self._submit_on_change(self._data, self._open_from_menu)
        self._submit_on_change(self._method, state.switch)
        self._submit_on_change(self._on_map, lambda on: state.switch(state.setup.method, on))
        self._submit_on_change(self._readings, lambda option: state.reread(**dict([option])))
        self._show_columns.param.watch(self._side_changed, "value")
        self._upload.on_progress = self._draw_progress

    def start(self, query: dict[str, list[bytes]]) -> None:
        """Train while the page loads, which holds up no other visitor, and draw after both."""
        self._loading = True  # what is added to a page while it loads may never show
        self.submit(self._state.start, query)
        pn.state.onload(self._loaded)

    def submit(self, change: Callable[..., None], *arguments: Any, **options: Any) -> None:
        """Change the workbench in the background, with the page veiled meanwhile."""
        self._tasks.submit(partial(change, *arguments, **options))
        self._draw_progress()

    def cancel(self) -> None:
        """Give up the upload and the changes that are under way, and show what was there."""
        self._upload.cancel()
        self._tasks.cancel()
        self.draw()

    def close(self) -> None:
        """Give up all work, since the visitor has left."""
        self._closed = True
        self._tasks.cancel()

    def invalidate(self) -> None:
        """Ask for a drawing. Safe to call from any thread."""
        if not self._closed:
            self._page.call(self.draw)

    def _submit_on_change(self, widget: pn.widgets.Widget, change: Callable[[Any], None]) -> None:
        def changed(event: Any) -> None:
            if not self._drawing:
                self.submit(change, event.new)

        widget.param.watch(changed, "value")

    def _open_from_menu(self, name: str) -> None:
        sheet = self._state.user_sheet if name == _USER_FILE else bundled(name)
        assert sheet is not None
        self._state.open(sheet)

    def _uploaded(self, name: str, content: bytes) -> None:
        self.submit(self._state.open, Sheet(Origin(name), content))

    def _side_changed(self, _event: Any) -> None:
        if self._drawing:
            return
        state = self._state
        first_fit_was_cancelled = state.current is None and state.problem is None
        if first_fit_was_cancelled and not (self._show_columns.value or self._tasks.busy):
            self.submit(state.switch, state.setup.method, state.setup.on_map)
        self.draw()

    def _loaded(self) -> None:
        self._loading = False
        self.draw()

    def draw(self) -> None:
        """Bring the page up to date: its progress bar, and the rest once no change is under way."""
        if self._closed:
            return
        self._draw_progress()
        if self._tasks.busy or self._loading:
            return
        self._drawing = True
        try:
            self._draw_bar()
            self._draw_problem()
            self._draw_body()
        finally:
            self._drawing = False

    def _draw_progress(self) -> None:
        progress = self._upload.progress or self._tasks.progress
        if progress is not None:
            self._progress.draw(*progress)
        self._progress.layout.visible = progress is not None
        self._about.visible = progress is None
        self._body.loading = self._tasks.busy or self._loading

    def _draw_bar(self) -> None:
        setup, user_sheet = self._state.setup, self._state.user_sheet
        sheet = setup.sheet
        # The space keeps a file apart from a bundled table of the same name.
        tables = {} if user_sheet is None else {f"{user_sheet.label} ": _USER_FILE}
        tables |= {name: name for name in datasets.names()}
        self._data.param.update(
            options=tables, value=sheet.label if sheet.origin.bundled else _USER_FILE
        )
        rare = {"Topographic": "topographic"} if setup.method == "topographic" else {}
        self._method.param.update(options=_METHODS | rare, value=setup.method)
        self._on_map.param.update(value=setup.on_map, visible=setup.can_map)
        if sheet.origin.bundled:
            description = datasets.describe(sheet.label)
            sentences = [description.about, description.credit]
        else:
            size = f"{len(sheet.table):,} rows. The roles are a guess: see Columns."
            sentences = [size, *sheet.table.attrs.get("notes", ())]
        self._about.value = text.line(" ".join(sentences))
        self._draw_link()

    def _draw_link(self, *_: Any) -> None:
        state = self._state
        query = links.query_of(state.setup, state.current) if self._page.served else None
        self._link.value = "" if query is None else text.link(query)

    def _draw_problem(self) -> None:
        problem = self._state.problem
        self._banner.visible = problem is not None
        self._readings.visible = isinstance(problem, AmbiguousFileError)
        if isinstance(problem, AmbiguousFileError):
            readings = {name: (problem.option, value) for name, value in problem.choices.items()}
            self._readings.param.update(options={"choose:": None} | readings, value=None)
        cause = getattr(problem, "cause", str(problem))
        self._problem.value = "" if problem is None else text.error(cause)

    def _draw_body(self) -> None:
        state = self._state
        # Columns opens when something must be mended there, and closes for another table.
        drawn = state.setup.sheet.label, state.refused, state.current is None
        if drawn != self._last_drawn:
            if state.current is None or state.refused is not None:
                self._show_columns.value = True
            elif drawn[:2] != self._last_drawn[:2]:
                self._show_columns.value = False
            self._last_drawn = drawn
        self._draw_explorers()
        self._explorers.visible = not self._show_columns.value
        self._columns.layout.visible = self._show_columns.value
        if self._show_columns.value:
            self._columns.draw()

    def _draw_explorers(self) -> None:
        current, pages = self._state.current, self._pages
        for dropped in pages.keys() - self._state.explorers:
            dropped.hide(pages.pop(dropped))
        if current is not None and current not in pages and not self._show_columns.value:
            pages[current] = current.__panel__()
            current.param.watch(self._draw_link, list(current.setting_names))
        for explorer, page in pages.items():
            page.visible = explorer is current
        if self._explorers.objects != list(pages.values()):
            self._explorers.objects = list(pages.values())
