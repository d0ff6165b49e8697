"""`Workbench`, which shows its state on any number of pages."""

import os
from typing import Any

import pandas as pd
import panel as pn

from dcviz.app import widgets
from dcviz.app.runtime.memory import release_soon
from dcviz.app.runtime.notebook import NotebookViewer
from dcviz.app.runtime.visitors import Browser
from dcviz.app.tables import Sheet, bundled
from dcviz.app.workbench.desk import Desk
from dcviz.app.workbench.setup import EXAMPLE
from dcviz.app.workbench.shelf import Shelf
from dcviz.app.workbench.state import WorkbenchState
from dcviz.app.workbench.view import WorkbenchView

_SHELF = Shelf()


class Workbench(WorkbenchState, NotebookViewer):
    """Choose or upload a table, assign roles, and switch between the methods.

    `dcviz.explore` returns one when it is given a path, a bundled table's name or nothing.
    Its methods return once the first fit is done.

    Parameters
    ----------
    sheet : Sheet, optional
        The first table, from `sheet_of`. By default the bundled churn data.
    **options
        Those of `dcviz.explore`, for the first table.

    Attributes
    ----------
    model, labels, selection, score
        Those of the `explorer` on screen.
    problem : Exception or None
        Why the last file could not be read, or its roles fitted.

    Examples
    --------
    >>> import dcviz
    >>> bench = dcviz.explore("bankruptcy", n_clusters=3)
    >>> sorted(set(bench.labels))
    [0, 1, 2]
    """

    def __init__(self, sheet: Sheet | None = None, **options: Any) -> None:
        self._cookie: str | None = None
        first = sheet or bundled(EXAMPLE)
        super().__init__(first, self._desk_for(first), options)

    def _desk_for(self, first: Sheet) -> Desk:
        """Return the visitor's own desk if the workbench is made for one, and else a new desk."""
        document = pn.state.curdoc
        if document is None or document.session_context is None:
            return Desk()
        browser = Browser.of_session()
        self._cookie = browser.cookie if browser.is_new else None
        # Someone else may log in on the same browser, and a server may have several workbenches.
        visitor = browser.name, pn.state.user, pn.state.app_url, first.key
        document.on_session_destroyed(lambda _context: _SHELF.put_back(visitor))
        return _SHELF.take(visitor)

    @property
    def model(self) -> Any:
        """The fitted estimator on screen."""
        return self.explorer.model

    @property
    def labels(self) -> pd.Series:
        """The cluster of every row."""
        return self.explorer.labels

    @property
    def selection(self) -> pd.DataFrame:
        """The selected rows."""
        return self.explorer.selection

    @property
    def score(self) -> float:
        """The model's score on the held-out rows, in bits per row."""
        return self.explorer.score

    def export(self, path: str | os.PathLike, what: str | None = None, **figure: Any) -> None:
        """Write the result on screen: see `Explorer.export`."""
        self.explorer.export(path, what, **figure)

    def summary_html(self, final: bool) -> str | None:
        """Return a still picture of the result on screen."""
        if not self.started:
            self.start()
        return "" if self.current is None else self.current.summary_html(final)

    def _finish(self) -> None:
        self.start()
        if self.current is not None:
            self.current.wait()

    def new_page(self) -> pn.viewable.Viewable:
        """Return a page that follows the workbench."""
        view = WorkbenchView(self, self._cookie)
        self.listeners.append(view.invalidate)
        served: bool = widgets.on_leaving(lambda: self._close(view, served))
        if served:
            view.start(pn.state.session_args)
        elif not self.started:
            self.start()
        view.draw()
        return view.layout

    def _close(self, view: WorkbenchView, served: bool) -> None:
        self.listeners.remove(view.invalidate)
        view.close()
        if served and not self.listeners:
            for explorer in self.explorers:  # also those that were never drawn
                explorer.stop()
            release_soon(self, *self.explorers)

    def __repr__(self) -> str:
        return f"<Workbench on {self.sheet.label}>"
