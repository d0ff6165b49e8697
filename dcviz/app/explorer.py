"""An explorer: settings as parameters, the result that follows them, and its pages."""

import os
import weakref
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import panel as pn
import param
from pandas.api.types import is_list_like

from dcviz.analysis import plan
from dcviz.analysis.describe.region_table import region_table
from dcviz.analysis.pipeline import Pipeline
from dcviz.analysis.result import Inputs, Result
from dcviz.analysis.selection import Selection
from dcviz.app import widgets
from dcviz.app.panels.controls import Controls
from dcviz.app.panels.page import Page
from dcviz.app.runtime.progress import checkpoint
from dcviz.app.runtime.sessions import prepare_sessions
from dcviz.app.runtime.state import State
from dcviz.data.columns import Columns
from dcviz.data.schema import kinds
from dcviz.data.treatment import Reason
from dcviz.export.outputs import export
from dcviz.export.script import Origin


class Explorer(pn.viewable.Viewer):
    """A model that retrains in the background whenever a setting changes.

    `dcviz.explore` returns the subclass for a method, which adds the estimator's parameters under
    their own names. Reading a result waits for a fit under way.

    Parameters
    ----------
    table, target, features, weights, groups, time, coords, boundary, paired, **settings
        As for `dcviz.explore`.
    spare, spoilt : list of column names
        Columns that are not paired unless they are named, and those of numbers mixed with text,
        which are left out.

    Examples
    --------
    >>> import dcviz
    >>> explorer = dcviz.explore(dcviz.datasets.load("vowels"), "vowel", n_clusters=3)
    >>> explorer.n_clusters = 4
    >>> explorer.labels.nunique()
    4
    """

    target = param.Selector(doc="The column that the structure should matter to.")
    features = param.ListSelector(doc="The columns to cluster by. The target is never used.")
    scale = param.Selector(objects=["auto", "standard", None])
    bins = param.Parameter(default="auto")
    missing = param.Parameter(default="auto")
    random_state = param.Integer(default=0, bounds=(0, None))

    method: ClassVar[str]
    column_settings: ClassVar[tuple[str, ...]] = ("target", "features")

    def __init__(
        self,
        table: Any,
        target: Any = None,
        features: Any = None,
        weights: Any = None,
        groups: Any = None,
        coords: Any = None,
        boundary: Any = None,
        paired: Any = None,
        spare: Any = (),
        time: Any = None,
        spoilt: Any = (),
        **settings: Any,
    ) -> None:
        known = set(type(self).param) - {"name", *plan.COLUMN_ROLES}
        if self.method == "ac":
            known.remove("bins")
        if unknown := set(settings) - known:
            raise TypeError(
                f"explore() has no setting {min(unknown)!r}. It has {', '.join(sorted(known))}."
            )
        named = target, weights, groups, time
        if any(is_list_like(name) and not isinstance(name, tuple) for name in named):
            raise TypeError("target, weights, groups and time are names of columns, not values.")
        super().__init__(**settings)
        columns = Columns.of(table, coords, weights, groups, time)
        columns = self.columns = columns.without(spoilt, Reason.STRAY_TEXT)
        self.origin: Origin | None = None
        roles, unpaired = plan.assign_roles(columns, self.method, target, features, paired, spare)
        wanted = plan.columns_in(roles)
        if self.method == "dc":
            wanted += [name for name in columns.unused if kinds.is_free_text(columns.table[name])]
        for name in roles:
            self.param[name].objects = columns.offered(*wanted)
        self.param.update(**self._defaults(roles) | settings | roles)
        self.setting_names = (*self.column_settings, *sorted(known))

        method = plan.METHODS[self.method]
        pipeline = Pipeline(columns, method, unpaired, boundary=boundary, progress=checkpoint)
        self._state = State(pipeline.run, self._settings())
        self._pages: list[Page] = []
        self._adopt(self._state.result)
        self._state.followers.append(self._adopt)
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
            With the table's index, and -1 for a row without a location.

        Examples
        --------
        >>> import dcviz
        >>> dcviz.explore(dcviz.datasets.load("vowels"), n_clusters=2).labels.shape
        (990,)
        """
        return self.columns.by_row(self.result.cells, "cluster", -1)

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
        if not self._state.trainer.wait(timeout):
            raise TimeoutError(f"Training has not finished after {timeout} seconds.")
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

    def export(self, path: str | os.PathLike, what: str | None = None) -> None:
        """Write the result on screen to a file, whose suffix says what unless `what` does.

        Parameters
        ----------
        path : str or path
            ``.csv``, ``.xlsx`` or ``.parquet`` for the rows with their cluster, ``.html`` for the
            report, ``.nc`` for the model, ``.py`` for code that reproduces the labels from
            ``model.nc``, ``.geojson`` for the regions, or ``.zip`` for all of these.
        what : str, optional
            "profiles" or "contingency" for those tables, or "rows" for rows with their shapes.

        Examples
        --------
        >>> import dcviz
        >>> dcviz.explore(dcviz.datasets.load("vowels"), n_clusters=2).export("labelled.csv")
        """
        export(self.result, path, what, self.origin)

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

    def ipywidget(self) -> Any:
        """Return the explorer as a widget, to place in an ipywidgets layout.

        Returns
        -------
        ipywidgets.Widget

        Examples
        --------
        >>> import ipywidgets
        >>> import dcviz
        >>> explorer = dcviz.explore(dcviz.datasets.load("vowels"), n_clusters=2)
        >>> box = ipywidgets.VBox([ipywidgets.Label("Vowels"), explorer.ipywidget()])
        """
        return widgets.as_ipywidget(self.__panel__())

    # What the workbench uses.

    @property
    def inputs(self) -> Inputs:
        """What was decided about the columns on screen. It does not wait for a fit."""
        return self._state.result.inputs

    def changed_settings(self) -> dict[str, Any]:
        """Return the settings that differ from their defaults, other than the columns."""
        names = self.setting_names[len(self.column_settings) :]
        return {n: getattr(self, n) for n in names if getattr(self, n) != self.param[n].default}

    def offers(self, columns: dict[str, Any]) -> bool:
        """Tell whether these columns are all in the explorer's menus."""
        return set(plan.columns_in(columns)) <= set(self.param.features.objects)

    def stop(self) -> None:
        """End the training that is under way."""
        self._state.trainer.stop()

    def hide(self, layout: Any) -> None:
        """Stop drawing a page that is no longer shown, and with the last of them stop training."""
        for page in [page for page in self._pages if page.layout is layout]:
            page.close()
            self._pages.remove(page)
        if not self._pages:
            self.stop()

    def __panel__(self) -> pn.viewable.Viewable:
        prepare_sessions()
        page = Page(self._state, self._controls(), self.param.update, self.export)
        self._pages.append(page)
        itself, layout = weakref.ref(self), weakref.ref(page.layout)

        def leave() -> None:  # a workbench may drop this explorer and its table long before
            if (own := itself()) is not None:
                own.hide(layout())

        widgets.on_leaving(leave)
        return page.layout

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.columns.table):,} rows>"

    # What each method supplies or changes.

    def _controls(self) -> Controls:
        """Build the side bar of one page."""
        raise NotImplementedError

    def _defaults(self, columns: dict[str, Any]) -> dict[str, Any]:
        """Return the settings whose defaults depend on the table."""
        return {}

    def _adopt(self, result: Result) -> None:
        """Take over the settings that a result has chosen for itself."""

    def _columns_in_use(self) -> dict[str, Any]:
        features = tuple(str(name) for name in self.features if str(name) != str(self.target))
        return {"target": str(self.target), "features": features}

    def _settings(self) -> dict[str, Any]:
        names = self.setting_names[len(self.column_settings) :]
        return self._columns_in_use() | {name: getattr(self, name) for name in names}

    def _retrain(self, *events: Any) -> None:
        changed = {event.name: event for event in events}
        if "target" in changed and "features" not in changed:
            # Default features stay the default ones, so that no recoding of the target is used.
            before, after = str(changed["target"].old), str(self.target)
            if list(self.features) == self.columns.default_features(before):
                self.features = self.columns.default_features(after)
        self._state.trainer.request(self._settings())
