"""The workbench's page: a bar of choices above an explorer, or above the table's columns."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import panel as pn

from dcviz import datasets
from dcviz.app import links, text, widgets
from dcviz.app.columns_view import ColumnsView
from dcviz.app.explorer import Explorer
from dcviz.app.runtime.screen import PageThread
from dcviz.app.runtime.transfer import Upload
from dcviz.app.tables import Sheet, bundled
from dcviz.export.script import Origin
from dcviz.io.reading.options import AmbiguousFileError

if TYPE_CHECKING:
    from dcviz.app.workbench import Workbench

_log = logging.getLogger("dcviz")
_METHODS = {"Clusters": "dc", "Self-organizing map": "som", "Associative": "ac"}
_OWN = "your file"


class WorkbenchView:
    """One rendering of a workbench. Whatever takes time runs on a thread, in the order asked."""

    def __init__(self, bench: "Workbench") -> None:
        self._bench, self._drawing, self._pending = bench, False, 0
        self._queue = ThreadPoolExecutor(1, "dcviz-workbench")
        self._data = widgets.small_menu("data", datasets.names(), 130)
        self._data.margin = (2, 0, 0, 6)
        self._method = widgets.switch("method", _METHODS)
        self._on_map = pn.widgets.Checkbox(label="on the map", margin=(5, 0), visible=False)
        self._side = widgets.switch("side", {"Explore": False, "Columns": True})
        self._about = widgets.html(margin=(4, 0, 0, 0))
        self._link = widgets.html(margin=(4, 10, 0, 0), width=24, sizing_mode=None)
        self._problem = widgets.html(margin=(2, 6), css_classes=["dcviz-problem"])
        self._ways = widgets.switch("ways", {"": None})
        self._banner = widgets.beside(self._problem, self._ways, visible=False)
        self._columns = ColumnsView(bench, self.work)
        self._pages: dict[Explorer, pn.viewable.Viewable] = {}
        self._stage = widgets.column()
        self._body = widgets.column(self._stage, self._columns.layout, min_height=400)
        upload = Upload(self._uploaded, lambda why: bench.refuse(ValueError(why)))
        choices = self._data, upload, self._side, self._method, self._on_map
        self.layout = pn.Column(
            widgets.beside(*choices, self._about, self._link),
            self._banner,
            self._body,
            sizing_mode="stretch_width",
            styles=widgets.THEME,
            css_classes=["dcviz-workbench"],
        )
        document = pn.state.curdoc
        self._page = PageThread(lambda: document, self.layout)
        self._on(
            self._data, lambda name: bench.open(bench.own_sheet if name == _OWN else bundled(name))
        )
        self._on(self._method, bench.switch)
        self._on(self._on_map, lambda on_map: bench.switch(bench.method, on_map))
        self._on(self._ways, lambda option: bench.reread(**dict([option])))
        self._side.param.watch(lambda _: None if self._drawing else self.draw(), "value")
        self._seen: tuple[Any, ...] = ()

    def _on(self, widget: pn.widgets.Widget, act: Callable[[Any], None]) -> None:
        widget.param.watch(
            lambda event: None if self._drawing else self.work(act, event.new), "value"
        )

    def _uploaded(self, name: str, content: bytes) -> None:
        self.work(self._bench.open, Sheet(Origin(name), content))

    def work(self, act: Callable[..., None], *arguments: Any, **options: Any) -> None:
        """Change the workbench in the background, with the page veiled meanwhile."""

        def run() -> None:
            try:
                act(*arguments, **options)
            except Exception as error:  # on this thread it would reach nobody
                if not isinstance(error, ValueError):
                    _log.exception("The workbench failed")
                self._bench.refuse(error)
            self._page.call(self._done)

        self._pending += 1
        self._body.loading = True
        self._queue.submit(run)

    def _done(self) -> None:
        self._pending -= 1
        self.draw()

    def begin(self) -> None:
        """Train while the page loads, which holds up no other visitor, and draw after both."""
        self._pending += 1  # what is added to a page while it loads may never show
        pn.state.onload(self._done)
        self.work(self._bench.start)

    def close(self) -> None:
        """Drop the work that is still waiting."""
        self._queue.shutdown(wait=False, cancel_futures=True)

    def invalidate(self) -> None:
        """Ask for a drawing. Safe to call from any thread."""
        self._page.call(self.draw)

    def draw(self) -> None:
        """Bring the page up to date, once no change is under way."""
        if self._pending:
            return
        bench, self._drawing = self._bench, True
        try:
            self._draw_bar()
            stuck = bench.current is None or bench.refused is not None
            if self._seen != (seen := (bench.sheet.label, bench.refused, bench.current is None)):
                self._side.value = stuck or (self._side.value and self._seen[:2] == seen[:2])
                self._seen = seen
            self._draw_explorer()
            self._stage.visible = not self._side.value
            self._columns.layout.visible = self._side.value
            if self._side.value:
                self._columns.draw()
        finally:
            self._drawing = self._body.loading = False

    def _draw_bar(self) -> None:
        bench, sheet = self._bench, self._bench.sheet
        own = {} if bench.own_sheet is None else {f"{bench.own_sheet.label} ": _OWN}
        options = own | {name: name for name in datasets.names()}
        self._data.param.update(
            options=options, value=sheet.label if sheet.origin.bundled else _OWN
        )
        rare = {"Topographic": "topographic"} if bench.method == "topographic" else {}
        self._method.param.update(options=_METHODS | rare, value=bench.method)
        self._on_map.param.update(value=bench.on_map, visible=bench.can_map)
        if sheet.origin.bundled:
            about = datasets.describe(sheet.label)
            words = f"{about.about} {about.credit}"
        else:
            notes = sheet.table.attrs.get("notes", ())
            words = " ".join(
                [f"{len(sheet.table):,} rows. The roles are a guess: see Columns.", *notes]
            )
        self._about.value = text.line(words)
        self._draw_link()
        problem = bench.problem
        self._banner.visible = problem is not None
        self._ways.visible = isinstance(problem, AmbiguousFileError)
        if isinstance(problem, AmbiguousFileError):
            ways = {way: (problem.option, value) for way, value in problem.choices.items()}
            self._ways.param.update(options={"choose:": None} | ways, value=None)
        self._problem.value = (
            "" if problem is None else text.error(getattr(problem, "cause", str(problem)))
        )

    def _draw_link(self, *_: Any) -> None:
        query = links.query_of(self._bench) if self._page.served else None
        self._link.value = "" if query is None else text.link(query)

    def _draw_explorer(self) -> None:
        bench, pages = self._bench, self._pages
        for gone in [explorer for explorer in pages if not bench.holds(explorer)]:
            gone.hide(pages.pop(gone))
        if bench.current is not None and bench.current not in pages and not self._side.value:
            pages[bench.current] = bench.current.__panel__()
            bench.current.param.watch(self._draw_link, list(bench.current.setting_names))
        for explorer, page in pages.items():
            page.visible = explorer is bench.current
        if self._stage.objects != list(pages.values()):
            self._stage.objects = list(pages.values())
