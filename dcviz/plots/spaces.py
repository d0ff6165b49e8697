"""The two sides of an associative clustering, each on its canonical correlation axes."""

from typing import Any

from bokeh.layouts import row
from bokeh.models import Row

from dcviz.analysis.describe import layout
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.plots.base import View
from dcviz.plots.scatter import ScatterPlot


class Space:
    """One side's rows, coloured by its own partition: the `paired` side's by type."""

    def __init__(self, height: int, paired: bool) -> None:
        self._plot, self._paired = ScatterPlot(height, by_type=paired), paired
        self._points: Any = None
        caption = ("Paired columns", "by type") if paired else ("Features", "by cluster")
        self.pane = self._plot.pane(*caption)

    def update(self, result: Result, selection: Selection | None) -> None:
        """Draw the rows, dimming those outside the selection. They move only with the columns."""
        if self._points is not result.rows.points:
            self._points = result.rows.points
            self._plot.layout = layout.canonical(result.rows, result.described)[self._paired]
        self._plot.update(result, selection)


class SpacesView(View):
    """A click selects a cluster or a type, and a lasso or box the rows in it."""

    title = "Spaces"
    main = True

    @staticmethod
    def applies(result: Result) -> bool:
        """To associative clustering without a location."""
        return result.is_associative and not result.is_geographic

    def __init__(self, result: Result, height: int) -> None:
        self._spaces = [Space(height, paired=False), Space(height, paired=True)]
        self.panes = [space.pane for space in self._spaces]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Draw both sides."""
        for space in self._spaces:
            space.update(result, selection)


def plot_spaces(model: Any, X: Any, Y: Any) -> Row:
    """Draw both sides of an associative clustering on their canonical correlation axes.

    Parameters
    ----------
    model : AssociativeClustering
        A fitted model.
    X, Y
        The rows to draw on each side, as for ``fit``.

    Returns
    -------
    bokeh.models.Row
        Two figures: `X` coloured by cluster, and `Y` by type.

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, Y = table[["feature_0", "feature_1"]], table[["feature_2", "feature_3"]]
    >>> dcviz.plot_spaces(dcviz.AssociativeClustering((3, 3)).fit(X, Y), X, Y)
    Row(...)
    """
    result = Result.of_model(model, X, Y)
    if not result.is_associative:
        raise ValueError("This plot needs an AssociativeClustering.")
    figures = [pane.figure for pane in SpacesView.still(result).panes]
    return row(figures, sizing_mode="stretch_width")
