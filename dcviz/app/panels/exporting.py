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
from dcviz.export.outputs import lacking
from dcviz.export.script import Origin, file_name, table_name
from dcviz.models.formulas.dialects import DIALECTS

Export = Callable[[Path, str | None], None]

_log = logging.getLogger("dcviz")
# Each entry's file, and what is written to it if the suffix does not say.
_CHOICES: dict[str, tuple[str, str | None]] = {
    "everything (zip)": ("results.zip", None),
    "report (HTML)": ("report.html", None),
    "labelled rows (CSV)": ("labelled.csv", None),
    "labelled rows (Excel)": ("labelled.xlsx", None),
    "labelled rows (Parquet)": ("labelled.parquet", None),
    "selected rows (CSV)": ("selection.csv", "selection"),
    "segment table (CSV)": ("segments.csv", "segments"),
    "profiles (CSV)": ("profiles.csv", "profiles"),
    "contingency table (CSV)": ("contingency.csv", "contingency"),
    "regions (GeoJSON)": ("regions.geojson", "regions"),
    "model (NetCDF)": ("model.nc", None),
    "Python code": ("reproduce.py", None),
    "roles and settings (JSON)": ("settings.json", None),
    **{f"SQL for {own.title}": (f"{name}.sql", name) for name, own in DIALECTS.items()},
}


class ExportControl:
    """Writes the chosen file in the background, and hands it to the browser.

    `origin` tells where the table came from, which files are named after.
    """

    def __init__(
        self,
        export: Export,
        page: PageThread,
        geographic: bool,
        origin: Callable[[], Origin | None] = lambda: None,
    ) -> None:
        self._export, self._page, self._origin = export, page, origin
        self._result: Result | None = None
        self._menu = widgets.small_menu(
            "export", _offered(set() if geographic else {"regions"}), 146
        )
        self._button = Download()
        self._problem = widgets.html(margin=(0, 8))
        row = pn.Row(self._menu, self._button, margin=(0, 6, 4, 8), styles={"gap": "4px"})
        title = widgets.html(text.caption("Export"), margin=(2, 8, 0, 8))
        self.layout = pn.Column(title, row, self._problem, sizing_mode="stretch_width")
        self._button.param.watch(self._clicked, "clicks")

    def follow(self, result: Result, selection: Selection | None) -> None:
        """Offer only what can be written of this result."""
        self._result = result
        offered = _offered(lacking(result) | ({"selection"} if selection is None else set()))
        if offered != self._menu.options:
            self._menu.options = offered

    def button_for(self, what: str) -> Download:
        """Return another Save button, which always writes `what`."""
        button = Download()
        choice = next(choice for choice in _CHOICES.values() if choice[1] == what)
        button.param.watch(lambda _: self._start(button, *choice), "clicks")
        return button

    def _clicked(self, _event: Any) -> None:
        self._start(self._button, *_CHOICES[self._menu.value])

    def _start(self, button: Download, name: str, what: str | None) -> None:
        threading.Thread(target=self._write, args=(button, name, what), daemon=True).start()

    def _write(self, button: Download, name: str, what: str | None) -> None:
        if self._result is not None:
            name = file_name(table_name(self._result, self._origin()), name)
        try:
            with tempfile.TemporaryDirectory() as folder:
                self._export(Path(folder, name), what)
                file, problem = (name, Path(folder, name).read_bytes()), ""
        except Exception as error:  # on this thread it would reach nobody
            if not isinstance(error, ValueError):
                _log.exception("Export failed")
            file, problem = ("", b""), text.warning(str(error))

        def deliver() -> None:
            self._problem.value = problem
            button.send(*file)

        self._page.call(deliver)


def _offered(absent: set[str]) -> list[str]:
    return [label for label, (_, what) in _CHOICES.items() if what not in absent]
