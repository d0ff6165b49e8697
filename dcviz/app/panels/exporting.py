"""The side bar's export menu."""

import logging
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import panel as pn

from dcviz.app import text, widgets
from dcviz.app.runtime.screen import PageThread
from dcviz.app.runtime.transfer import Download

Export = Callable[[Path, str | None], None]

_log = logging.getLogger("dcviz")
_CHOICES = {
    "everything (zip)": "results.zip",
    "report (HTML)": "report.html",
    "labelled rows (CSV)": "labelled.csv",
    "labelled rows (Excel)": "labelled.xlsx",
    "labelled rows (Parquet)": "labelled.parquet",
    "profiles (CSV)": "profiles.csv",
    "contingency table (CSV)": "contingency.csv",
    "regions (GeoJSON)": "regions.geojson",
    "model (NetCDF)": "model.nc",
    "Python code": "reproduce.py",
}


class ExportControl:
    """Writes the chosen file in the background, and hands it to the browser."""

    def __init__(self, export: Export, page: PageThread, geographic: bool) -> None:
        self._export, self._page = export, page
        offered = {k: v for k, v in _CHOICES.items() if geographic or v != "regions.geojson"}
        self._menu, self._button = widgets.small_menu("export", offered, 146), Download()
        self._problem = widgets.html(margin=(0, 8))
        row = pn.Row(self._menu, self._button, margin=(0, 6, 4, 8), styles={"gap": "4px"})
        title = widgets.html(text.caption("Export"), margin=(2, 8, 0, 8))
        self.layout = pn.Column(title, row, self._problem, sizing_mode="stretch_width")
        self._button.param.watch(self._clicked, "clicks")

    def _clicked(self, _event: Any) -> None:
        threading.Thread(target=self._write, args=[self._menu.value], daemon=True).start()

    def _write(self, name: str) -> None:
        what = Path(name).stem if name in ("profiles.csv", "contingency.csv") else None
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
            self._button.send(*file)

        self._page.call(deliver)
