"""An explorer: the result that follows its settings, and its pages."""

import os
import weakref
from collections.abc import Callable
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
import panel as pn

from dcviz.analysis import plan
from dcviz.analysis.describe.region_table import region_table
from dcviz.analysis.pipeline import Pipeline
from dcviz.analysis.result import Inputs, Result
from dcviz.analysis.selection import Selection
from dcviz.app import widgets
from dcviz.app.panels.controls import Controls
from dcviz.app.panels.page import Page
from dcviz.app.runtime.browser import Browser, LeftOff
from dcviz.app.runtime.notebook import NotebookViewer
from dcviz.app.runtime.progress import checkpoint
from dcviz.app.runtime.state import State
from dcviz.app.settings import Settings
from dcviz.export.figures import saving, views
from dcviz.export.html import still_summary
from dcviz.export.outputs import export
from dcviz.export.script import Origin


class Explorer(Settings, NotebookViewer):
    """A model that retrains in the background whenever a setting changes.

    `dcviz.explore` returns the subclass for a method, which adds the estimator's parameters under
    their own names. It is made with its clusters settled, and their verdict follows once it is
    shown or read. Reading a result waits for a fit under way.

    Parameters
    ----------
    table, boundary, **settings
        As for `dcviz.explore`, with the columns' roles among the settings.
    spare, spoilt : list of column names
        Columns that are not paired unless they are named, and those of numbers mixed with text,
        which are left out.
    hurried : bool
        Make it with a first picture, before even the number of clusters is chosen.
    numbered_like : array of shape (rows,), optional
        Each row's cluster in an earlier fit, whose numbers the clusters follow.

    Examples
    --------
    >>> import dcviz
    >>> explorer = dcviz.explore(dcviz.datasets.load("vowels"), "vowel", n_clusters=3)
    >>> explorer.n_clusters = 4
    >>> explorer.labels.nunique()
    4
    """

    def __init__(
        self,
        table: Any,
        *,
        boundary: Any = None,
        hurried: bool = False,
        numbered_like: Any = None,
        **settings: Any,
    ) -> None:
        super().__init__(table, **settings)
        self.origin: Origin | None = None
        method = plan.METHODS[self.method]
        pipeline = self._pipeline = Pipeline(
            self.columns,
            method,
            self._unpaired,
            boundary=boundary,
            progress=checkpoint,
            glimpses=hurried,
            numbered_like=numbered_like,
        )
        self._state = State(pipeline.run, self._settings(), lambda own: hurried or own.settled)
        self._pages: list[Page] = []
        self._carried_names: dict[int, str] | None = None
        self._left_off = LeftOff(self)
        self._adopt(self._state.result)
        self._state.followers += [self._adopt_names, self._adopt]
        self.param.watch(self._retrain, list(self.setting_names))

    @property
    def result(self) -> Result:
        """The settled result, which the views and the exports are made from."""
        return self._state.settled()

    @property
    def model(self) -> Any:
        """The fit on screen.

        Returns
        -------
        estimator
            Fitted to all rows. Later changes of the settings leave it alone.

        Examples
        --------
        >>> import dcviz
        >>> dcviz.explore(dcviz.datasets.load("vowels"), n_clusters=3).model.n_clusters
        3
        """
        return self.result.model

    @property
    def labels(self) -> pd.Series:
        """The cluster of every row of the table.

        Returns
        -------
        Series
            With the table's index, and -1 for a row without a location, or with no value at all.

        Examples
        --------
        >>> import dcviz
        >>> dcviz.explore(dcviz.datasets.load("vowels"), n_clusters=2).labels.shape
        (990,)
        """
        result = self.result
        return self.columns.by_row(np.where(result.placed, result.cells, -1), "cluster", -1)

    @property
    def selection(self) -> pd.DataFrame:
        """The rows that were selected, on the page or by `select`.

        Returns
        -------
        DataFrame
            The rows as they are in the table; none if nothing is selected.

        Examples
        --------
        >>> import dcviz
        >>> dcviz.explore(dcviz.datasets.load("vowels"), n_clusters=2).selection.empty
        True
        """
        result, chosen = self.result, self._state.selection
        return self.columns.rows([] if chosen is None else np.flatnonzero(chosen.mask(result)))

    @property
    def score(self) -> float:
        """The headline: what the clusters say about the target, cross-validated.

        Returns
        -------
        float
            In bits per row; 0 if nothing beyond chance was found.

        Examples
        --------
        >>> import dcviz
        >>> dcviz.explore(dcviz.datasets.load("vowels"), n_clusters=2).score > 0
        True
        """
        return self.result.score

    @property
    def error(self) -> str | None:
        """Why the present settings could not be trained. The last good fit stays.

        Returns
        -------
        str or None

        Examples
        --------
        >>> import dcviz
        >>> explorer = dcviz.explore(dcviz.datasets.load("vowels"), n_clusters=2)
        >>> explorer.features = []
        >>> explorer.error
        'There is no feature to cluster by. Choose at least one.'
        """
        return self.wait()._state.failure

    @property
    def busy(self) -> bool:
        """Whether training is under way. Reading it does not wait.

        Returns
        -------
        bool

        Examples
        --------
        >>> import dcviz
        >>> dcviz.explore(dcviz.datasets.load("vowels"), n_clusters=2).busy
        False
        """
        return self._state.trainer.busy

    def wait(self, timeout: float | None = None) -> Self:
        """Wait until the fit has caught up with the settings.

        Parameters
        ----------
        timeout : float, optional
            After so many seconds, raise `TimeoutError`.

        Returns
        -------
        Explorer
            The explorer itself.

        Examples
        --------
        >>> import dcviz
        >>> explorer = dcviz.explore(dcviz.datasets.load("vowels"), n_clusters=2)
        >>> explorer.n_clusters = 3
        >>> explorer.wait().busy
        False
        """
        self._state.settled(timeout)
        return self

    def select(self, cluster: int | None = None, *, rows: Any = None) -> None:
        """Select rows in every view, or with no argument clear the selection.

        Parameters
        ----------
        cluster : int, optional
            A cluster, or a map's region. The selection follows it through a retrain.
        rows : mask or index labels, optional
            Rows of the table.

        Examples
        --------
        >>> import dcviz
        >>> table = dcviz.datasets.load("vowels")
        >>> explorer = dcviz.explore(table, n_clusters=2)
        >>> explorer.select(rows=table["vowel"] == "hAd")
        >>> len(explorer.selection)
        90
        """
        if cluster is not None:
            count = self.result.n_clusters
            if not (isinstance(cluster, Integral) and 0 <= cluster < count):
                raise ValueError(
                    f"cluster must be a number from 0 to {count - 1}. For rows, pass rows=."
                )
        if rows is not None:
            rows = self.columns.mask(rows)
        nothing = cluster is None and rows is None
        self._state.select(None if nothing else Selection(cluster, rows=rows))

    def export(self, path: str | os.PathLike, what: str | None = None, **figure: Any) -> None:
        """Write the result on screen to a file, whose suffix says what unless `what` does.

        Parameters
        ----------
        path : str or path
            ``.csv``, ``.xlsx`` or ``.parquet`` for the rows with their cluster, ``.html`` for the
            report, ``.nc`` for the model, ``.py`` for code that reproduces the labels from
            ``model.nc``, ``.sql`` for a query, ``.geojson`` for the regions, or ``.zip`` for all.
            ``.pdf``, ``.svg`` or ``.png`` for a view, with its menus, selection and zoom.
        what : str, optional
            "segments", "profiles", "contingency" or "suspects" for those tables, "settings",
            "selection" for the selected rows, "rows" for rows with their shapes, or a dialect of
            SQL. For a figure, the first word of a view's title, such as "segments"; by default the
            main picture.
        **figure
            The options of `dcviz.save_figure`, such as ``width="column"``, and `menus`, which sets
            the view's menus by name, as in ``menus={"map": "hits"}``.

        Examples
        --------
        >>> import dcviz
        >>> dcviz.explore(dcviz.datasets.load("vowels"), n_clusters=2).export("labelled.csv")
        """
        result, chosen = self.result, self.picked
        if saving.is_figure(path):
            prepare = self._pages[-1].prepare_figure if self._pages else views.prepare
            saving.warn(prepare(result, path, what, chosen, **figure)())
        elif what != "selection":
            export(result, path, what, self.origin, **figure)
        elif chosen is None:
            raise ValueError("Nothing is selected.")
        else:
            export(result, path, origin=self.origin, only=chosen.mask(result), **figure)

    def region_map(self) -> Any:
        """Return the geographic regions on screen.

        Returns
        -------
        GeoDataFrame
            A row for each region, as from `dcviz.regions`.

        Examples
        --------
        >>> import dcviz
        >>> houses = dcviz.datasets.load("california")[::20]
        >>> len(dcviz.explore(houses, coords=("lon", "lat"), n_clusters=(5, 3)).region_map())
        5
        """
        result = self.result
        return region_table(result.model, self.columns.located, result.inputs.boundary, result)

    # What the workbench uses.

    @property
    def shown(self) -> Result:
        """The result on screen, settled or not. It does not wait for a fit."""
        return self._state.result

    @property
    def inputs(self) -> Inputs:
        """What was decided about the columns on screen. It does not wait for a fit."""
        return self._state.result.inputs

    @property
    def picked(self) -> Selection | None:
        """The selection's conditions, which can be set again. It does not wait for a fit."""
        return self._state.selection

    @picked.setter
    def picked(self, selection: Selection | None) -> None:
        self._state.select(selection)

    def on_change(self, listener: Callable[[], None]) -> None:
        """Have `listener` called, on any thread, after each change of a setting or of `picked`."""
        self.param.watch(lambda *_: listener(), list(self.setting_names), precedence=1)
        self._state.selection_listeners.append(listener)

    def stop(self) -> None:
        """End the training that is under way."""
        self._state.stop()

    def hide(self, layout: Any) -> None:
        """Stop drawing a page that is no longer shown, and with the last of them stop training."""
        for page in [page for page in self._pages if page.layout is layout]:
            page.close()
            self._pages.remove(page)
        if not self._pages:
            self.stop()

    def summary_html(self, final: bool) -> str | None:
        """Return the headline and the segment table as a still picture."""
        if final:
            self._state.resume()
            if self.busy:
                return None
        return still_summary(self.shown) if self.shown.settled else ""

    def _finish(self) -> None:
        self.wait()

    def new_page(self) -> pn.viewable.Viewable:
        """Return a page that follows the explorer, until it is left or given to `hide`."""
        page = Page(
            self._state,
            self._controls(),
            Browser(self._left_off),
            change=self.param.update,
            export=self.export,
            origin=lambda: self.origin,
        )
        self._pages.append(page)
        itself, layout = weakref.ref(self), weakref.ref(page.layout)

        def leave() -> None:  # a workbench may drop this explorer and its table long before
            if (own := itself()) is not None:
                own.hide(layout())

        widgets.on_leaving(leave)
        self._state.resume()
        return page.layout

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.columns.table):,} rows>"

    # What each method supplies or changes.

    def _controls(self) -> Controls:
        """Build the side bar of one page."""
        raise NotImplementedError

    def _adopt(self, result: Result) -> None:
        """Take over the settings that a result has chosen for itself."""

    def _adopt_names(self, result: Result) -> None:
        """Take over the names as the pipeline has carried them to the new clusters."""
        if result.settled and not self._state.trainer.superseded:
            self.cluster_names = self._carried_names = dict(result.settings["cluster_names"])

    def _retrain(self, *events: Any) -> None:
        changed = {event.name: event for event in events}
        if set(changed) == {"cluster_names"} and self.cluster_names is self._carried_names:
            return
        self._follow_target(changed)
        self._state.request(self._settings())
