"""`Workbench`, which shows its state on any number of pages."""

import os
from typing import Any

import pandas as pd
import panel as pn

from dcviz.app import widgets
from dcviz.app.runtime.memory import release_soon
from dcviz.app.runtime.sessions import prepare_sessions
from dcviz.app.workbench.state import WorkbenchState
from dcviz.app.workbench.view import WorkbenchView


class Workbench(WorkbenchState, pn.viewable.Viewer):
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

    def export(self, path: str | os.PathLike, what: str | None = None) -> None:
        """Write the result on screen: see `Explorer.export`."""
        self.explorer.export(path, what)

    def ipywidget(self) -> Any:
        """Return the workbench as a widget, to place in an ipywidgets layout."""
        return widgets.as_ipywidget(self.__panel__())

    def __panel__(self) -> pn.viewable.Viewable:
        prepare_sessions()
        view = WorkbenchView(self)
        self.listeners.append(view.invalidate)
        served = widgets.on_leaving(lambda: self._close(view))
        if served and self._unopened is not None:
            view.start(pn.state.session_args)
        else:
            self.start()
        view.draw()
        return view.layout

    def _close(self, view: WorkbenchView) -> None:
        self.listeners.remove(view.invalidate)
        view.close()
        if not self.listeners:
            for explorer in self.explorers:
                explorer.stop()
            release_soon(self, *self.explorers)

    def __repr__(self) -> str:
        return f"<Workbench on {self.setup.sheet.label}>"
