"""The Partition view: the rows on a plane, with a menu of projections."""

from dataclasses import replace
from typing import Any

from bokeh.plotting import figure

from dcviz.analysis.describe import layout
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.plots.base import Menu, Section, View, named, one_of
from dcviz.plots.controls import Search
from dcviz.plots.scatter import ScatterPlot

_PROJECTIONS = {
    "best view": "auto",
    "PCA": "pca",
    "LDA of the clusters": "clusters",
    "LDA of the target": "lda",
    "two columns": "columns",
}


class PartitionView(View):
    """A click selects a cluster, and a lasso or box the rows in it."""

    title = "Partition"
    main = True
    _layout: layout.Layout

    @staticmethod
    def applies(result: Result) -> bool:
        """To clusters that have no map of their own."""
        return result.is_clustering and not result.is_geographic

    def __init__(self, result: Result, height: int) -> None:
        self._plot = ScatterPlot(height)
        self._projection = Menu("projection", _PROJECTIONS, "auto", width=146)
        self._axes = [Menu(side, {}, None, width=80, visible=False) for side in "xy"]
        self._laid_for: tuple[Result, str, list[int] | None] | None = None
        self._search = Search()
        menus = [*self._axes, self._projection, self._search]
        self.panes = [self._plot.pane(self.title, menus=menus)]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Draw the rows, dimming those outside the selection."""
        features = _axis_features(result)
        offered = {
            name: kind for name, kind in _PROJECTIONS.items() if features or kind != "columns"
        }
        self._projection.offer(offered, default="auto")
        kind = self._projection.value
        by_columns, names = kind == "columns" and bool(features), list(features) or [""]
        for side, menu in enumerate(self._axes):
            menu.offer(named(names), default=names[min(side, len(names) - 1)])
            menu.visible = by_columns
        columns = [features[menu.value] for menu in self._axes] if by_columns else None
        self._lay_out(result, kind, columns)
        self._plot.layout = self._layout
        if not result.differs and kind != "pca" and self._layout.fixed is not None:
            # Axes that were fitted to the target then say nothing of it.
            first, second = self._layout.axes
            axes = replace(first, title="first axis"), replace(second, title="second axis")
            self._plot.layout = replace(self._layout, axes=axes)
        found = self._search.follow(result, selection, self.is_live)
        selection = selection if found is None else self._search.selection
        self._plot.update(result, selection)
        self._plot.pick_out(result, selection)

        notes, n_drawn = list(filter(None, [self._search.problem])), len(result.rows.shown)
        if self._plot.layout.cells:
            notes.append("exact borders")
        if n_drawn < len(result.labels):
            notes.append(f"{n_drawn:,} rows drawn")
        pane = self.panes[0]
        pane.title, pane.note = ("", "") if by_columns else (self.title, " · ".join(notes))

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the figure without the rows' names, since a report is passed around."""
        return super().report(replace(result, roster=None))

    def _lay_out(self, result: Result, kind: str, columns: list[int] | None) -> None:
        """Keep the last layout if it still holds, and otherwise make the new one alike to it."""
        earlier = None
        if self._laid_for is not None:
            last, last_kind, last_columns = self._laid_for
            if kind == last_kind and result.encoder is last.encoder:
                if result.same_partition(last) and columns == last_columns:
                    return
                earlier = self._layout
        self._layout = layout.of_result(result, kind, columns, earlier)
        self._laid_for = result, kind, columns


def _axis_features(result: Result) -> dict[str, int]:
    """Return the features that have values in the user's units, with their positions."""
    if result.is_documents:
        return {}
    features = enumerate(zip(result.encoder.features, result.encoder.roles, strict=True))
    return {name: index for index, (name, role) in features if role not in ("piece", "rate")}


def plot_partition(model: Any, X: Any, y: Any = None, *, projection: Any = "auto") -> figure:
    """Draw up to 3,000 rows coloured by cluster, with the cells' borders where they are exact.

    Parameters
    ----------
    model : estimator
        A fitted clustering.
    X, y
        The rows to draw, as for ``fit``. With `y`, "auto" takes its axes from the target, as the
        explorer does. ``projection="lda"`` needs `y`.
    projection : str or pair of str
        "auto", "pca", "clusters" (LDA of the clusters), "lda" (of `y`), or two features' names.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> model = dcviz.DiscriminativeClustering(4).fit(X, y)
    >>> dcviz.plot_partition(model, X, projection=("feature_0", "feature_1"))
    figure(...)
    """
    result = Result.of_model(model, X, y)
    if isinstance(projection, str):
        if one_of("projection", projection, layout.PROJECTIONS) == "lda" and y is None:
            raise ValueError("projection='lda' needs y.")
        return PartitionView.still(result, projection=projection).figure
    names = [one_of("A feature", name, list(_axis_features(result))) for name in projection]
    if len(names) not in (1, 2):
        raise ValueError(f"projection takes the names of two features, not {len(names)}.")
    return PartitionView.still(result, projection="columns", x=names[0], y=names[-1]).figure
