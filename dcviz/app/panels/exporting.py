"""The side bar's export menu."""

import logging
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import panel as pn

from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.app import text, widgets
from dcviz.app.runtime.screen import PageThread
from dcviz.app.runtime.transfer import Download
from dcviz.export.figures import views
from dcviz.export.figures.paper import FORMATS
from dcviz.export.outputs import lacking
from dcviz.export.script import Origin, file_name, table_name
from dcviz.models.formulas.dialects import DIALECTS
from dcviz.plots.views import views_of

Export = Callable[[Path, str | None], None]
# As `figures.views.prepare`.
PrepareFigure = Callable[..., Callable[[], list[str]]]

_log = logging.getLogger("dcviz")
_FIGURE = "figure"
# A figure's first width, and its least and greatest side, in millimetres.
_WIDTH, _SHORTEST, _LONGEST = 170, 20, 1200
_SMALL_INPUT = """
.bk-input { min-height: 0; height: 24px; padding: 0 6px; font-size: 12px; }
label { font-size: 11px; }
"""
# Each entry's file, and what is written to it if the suffix does not say.
_CHOICES: dict[str, tuple[str, str | None]] = {
    "everything (zip)": ("results.zip", None),
    "report (HTML)": ("report.html", None),
    **{f"figure ({kind.upper()})": (f".{kind}", _FIGURE) for kind in FORMATS},
    "labelled rows (CSV)": ("labelled.csv", None),
    "labelled rows (Excel)": ("labelled.xlsx", None),
    "labelled rows (Parquet)": ("labelled.parquet", None),
    "selected rows (CSV)": ("selection.csv", "selection"),
    "segment table (CSV)": ("segments.csv", "segments"),
    "profiles (CSV)": ("profiles.csv", "profiles"),
    "contingency table (CSV)": ("contingency.csv", "contingency"),
    "suspected labels (CSV)": ("suspects.csv", "suspects"),
    "regions (GeoJSON)": ("regions.geojson", "regions"),
    "model (NetCDF)": ("model.nc", None),
    "Python code": ("reproduce.py", None),
    "roles and settings (JSON)": ("settings.json", None),
    **{f"SQL for {own.title}": (f"{name}.sql", name) for name, own in DIALECTS.items()},
}


class ExportControl:
    """Writes the chosen file in the background, and hands it to the browser.

    `origin` tells where the table came from, which files are named after. `figure` reads a view.
    """

    def __init__(
        self,
        export: Export,
        page: PageThread,
        geographic: bool,
        origin: Callable[[], Origin | None] = lambda: None,
        figure: PrepareFigure = views.prepare,
    ) -> None:
        self._export, self._page, self._origin, self._prepare = export, page, origin, figure
        self._result: Result | None = None
        self._selection: Selection | None = None
        self._figure = _FigureOptions()
        self._menu = widgets.small_menu(
            "export", _offered(set() if geographic else {"regions"}), 146
        )
        self._button = Download()
        self._problem = widgets.html(margin=(0, 8))
        row = pn.Row(self._menu, self._button, margin=(0, 6, 4, 8), styles={"gap": "4px"})
        title = widgets.html(text.caption("Export"), margin=(2, 8, 0, 8))
        self.layout = pn.Column(
            title, row, self._figure.layout, self._problem, sizing_mode="stretch_width"
        )
        self._menu.param.watch(self._chosen, "value")
        self._button.param.watch(self._clicked, "clicks")

    def follow(self, result: Result, selection: Selection | None) -> None:
        """Offer only what can be written of this result."""
        self._result, self._selection = result, selection
        self._figure.follow(result)
        offered = _offered(lacking(result) | ({"selection"} if selection is None else set()))
        if offered != self._menu.options:
            self._menu.options = offered

    def button_for(self, what: str) -> Download:
        """Return another Save button, which always writes `what`."""
        button = Download()
        choice = next(choice for choice in _CHOICES.values() if choice[1] == what)
        button.param.watch(lambda _: self._start(button, *choice), "clicks")
        return button

    def _chosen(self, event: Any) -> None:
        self._figure.layout.visible = _CHOICES[event.new][1] == _FIGURE

    def _clicked(self, _event: Any) -> None:
        self._start(self._button, *_CHOICES[self._menu.value])

    def _start(self, button: Download, name: str, what: str | None) -> None:
        threading.Thread(target=self._write, args=(button, name, what), daemon=True).start()

    def _write(self, button: Download, name: str, what: str | None) -> None:
        if what == _FIGURE:
            name = self._figure.view.value + name
        if self._result is not None:
            name = file_name(table_name(self._result, self._origin()), name)
        try:
            with tempfile.TemporaryDirectory() as folder:
                notes = self._save(Path(folder, name), what)
                file = name, Path(folder, name).read_bytes()
        except Exception as error:  # on this thread it would reach nobody
            if not isinstance(error, ValueError | ImportError):
                _log.exception("Export failed")
            file, notes = ("", b""), [str(error)]
        problem = "".join(map(text.warning, notes))

        def deliver() -> None:
            self._problem.value = problem
            button.send(*file)

        self._page.call(deliver)

    def _save(self, path: Path, what: str | None) -> list[str]:
        """Write a file, and tell what was left out of it."""
        if what != _FIGURE:
            self._export(path, what)
            return []
        own = self._figure
        size = {"width": own.width.value or _WIDTH, "height": own.height.value}
        return self._prepare(self._result, path, own.view.value, self._selection, **size)()


class _FigureOptions:
    """Which view to save, and how large."""

    def __init__(self) -> None:
        self.view = widgets.small_menu("figure", {}, 146)
        look = {"width": 96, "margin": 0, "stylesheets": [_SMALL_INPUT]}
        self.width, self.height = (
            pn.widgets.IntInput(
                label=f"{side}, mm",
                value=value,
                start=_SHORTEST,
                end=_LONGEST,
                step=5,
                placeholder="to suit",
                css_classes=[f"dcviz-figure-{side}"],
                **look,
            )
            for side, value in (("width", _WIDTH), ("height", None))
        )
        hint = '<small class="muted">A journal\'s column is about 85 mm, and its page 170.</small>'
        self.layout = pn.Column(
            self.view,
            pn.Row(self.width, self.height, styles={"gap": "4px"}),
            widgets.html(hint, margin=0),
            margin=(0, 6, 4, 8),
            styles={"gap": "4px"},
            sizing_mode="stretch_width",
            visible=False,
        )

    def follow(self, result: Result) -> None:
        names = {kind.title: views.name_of(kind) for kind in views_of(result)}
        if names != self.view.options:
            self.view.param.update(
                options=names, value=views.name_of(views.view_named(result, None))
            )


def _offered(absent: set[str]) -> list[str]:
    return [label for label, (_, what) in _CHOICES.items() if what not in absent]
