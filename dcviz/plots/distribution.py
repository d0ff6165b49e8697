"""The Distribution view: each group's amounts or counts, with its mean and its median."""

from typing import Any

import numpy as np
from bokeh.models import HoverTool
from bokeh.plotting import figure

from dcviz.analysis.describe.distributions import Scale, histograms
from dcviz.analysis.describe.measures import Measure, measure_of
from dcviz.analysis.describe.summary import applied
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.core.types import Ints
from dcviz.plots import style
from dcviz.plots.base import STILL_HEIGHT, Pane, View

# The groups' discs stand this far to the left of the axis, which runs from 0 to 1.
_GUTTER = 0.1
# A histogram rises this share of its line from the line's foot, which is so far below its middle.
_RISE, _FOOT = 0.72, 0.3
_DATE_MARKS = np.array([0.1, 0.5, 0.9])


class DistributionView(View):
    """A histogram for each group, all on one axis. A click selects a group."""

    title = "Distribution"
    main = True

    @staticmethod
    def applies(result: Result) -> bool:
        """To amounts and counts."""
        return result.target.outcome in ("amounts", "counts")

    def __init__(self, result: Result, height: int) -> None:
        plot = style.blank_figure(height, "distribution", min_border_left=2, min_border_right=24)
        plot.yaxis.visible = False
        plot.xgrid[0].update(visible=True, grid_line_color=style.FAINT, grid_line_alpha=0.6)
        plot.x_range.update(start=-_GUTTER, end=1)
        self._bins = style.source("left", "right", "bottom", "top", "colour", "alpha")
        self._marks = style.source("y", "top", "mean", "low", "high", "median", "words")
        self._badges = style.source("x", "y", "colour", "number", "size")
        look = {"fill_color": style.by_cluster(), "fill_alpha": "alpha", "line_color": None}
        plot.quad("left", "right", "top", "bottom", source=self._bins, **look)
        plot.segment("low", "y", "high", "y", source=self._marks, color=style.NEUTRAL, width=2)
        for colour, width in (("white", 3), (style.INK, 1.5)):  # so that it shows on any paper
            plot.segment(
                "median", "y", "median", "top", source=self._marks, color=colour, width=width
            )
        look = {"fill_color": style.INK, "line_color": "white"}
        means = plot.scatter("mean", "y", marker="diamond", size=15, source=self._marks, **look)
        style.badges(plot, self._badges, "size")
        plot.add_tools(HoverTool(renderers=[means], tooltips="@words", limit=1))
        self._groups: Ints = np.empty(0, int)
        self.panes = [Pane(plot, title="", on_click=self._clicked)]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Draw the groups in the table's order; if nothing was found, all rows as one."""
        measure: Any = measure_of(result)
        values, weights = measure.row_values, result.rows.weights
        known = ~np.isnan(values) & (weights > 0) & result.placed
        scale, plot = Scale.of(values[known]), self.figure
        counts = histograms(
            scale, values[known], result.labels[known], result.n_clusters, weights[known]
        )
        groups = self._groups = measure.order[result.sizes[measure.order] > 0]
        is_lit = np.ones(result.n_clusters, bool)
        if selection is not None:
            is_lit = np.bincount(result.labels, selection.mask(result), result.n_clusters) > 0
        if not result.differs:  # what the groups' own rows show is then chance
            counts[:] = counts.sum(axis=0)

        line, column = np.nonzero(counts[groups])
        heights = counts[groups[line], column] / counts.max(axis=1)[groups[line]]
        style.fill(
            self._bins,
            style.compact(
                left=column / scale.n_bins,
                right=(column + (0.85 if scale.is_whole else 1)) / scale.n_bins,
                bottom=line + _FOOT,
                top=line + _FOOT - _RISE * heights,
                alpha=np.where(is_lit[groups[line]], 0.85, 0.2),
            )
            | {"colour": result.colours[groups[line]]},
        )
        self._mark(measure, scale)
        size = min(21, (plot.height - 40) / len(groups))
        style.fill(
            self._badges,
            {
                "x": np.full(len(groups), -_GUTTER / 2),
                "y": np.arange(len(groups), dtype=np.uint16),
                "colour": result.colours[groups],
                "number": [str(k) if size >= 15 else "" for k in groups],
                "size": np.full(len(groups), size),
            },
        )
        plot.y_range.update(start=len(groups) - 0.4, end=-0.5)

        marks = scale.marks()
        if measure.response.kinds[measure.part] == "date":
            marks = np.round(scale.low + _DATE_MARKS * (scale.high - scale.low))
        ticks = dict(zip(scale.place(marks).tolist(), map(measure.write, marks), strict=True))
        style.set_ticks(plot.xaxis[0], ticks)
        plot.xgrid[0].ticker = plot.xaxis[0].ticker
        notes = ["◆\u00a0mean", "│\u00a0median"]
        if scale.unit is not None:
            notes.append("log scale")
        if not result.differs:
            notes.append("all rows' shape, as the groups do not differ")
        pane = self.panes[0]
        pane.title = f"{measure.title.removeprefix('mean ')} in each {measure.noun}"
        pane.note = " · ".join(notes)

    def _mark(self, measure: Measure, scale: Scale) -> None:
        groups = self._groups[measure.estimates["labelled"].values[self._groups] > 0]
        lines = np.flatnonzero(np.isin(self._groups, groups))
        medians, words = (
            np.broadcast_to(measure.figures()["median"], measure.result.n_clusters),
            measure.words(),
        )
        figures = {"median": medians[groups]} | {
            column: measure.estimates[name].values[groups]
            for column, name in (("mean", "estimate"), ("low", "low"), ("high", "high"))
        }
        places = {name: scale.place(own).clip(0, 1) for name, own in figures.items()}
        style.fill(
            self._marks,
            style.compact(y=lines + _FOOT, top=lines + _FOOT - _RISE, **places)
            | {"words": [f"{words[k]}; median {measure.write(medians[k])}" for k in groups]},
        )

    def _clicked(self, result: Result, x: float, y: float) -> Selection | None:
        line = round(y)
        return Selection(int(self._groups[line])) if 0 <= line < len(self._groups) else None


def plot_distribution(model: Any, X: Any, y: Any) -> figure:
    """Draw each cluster's histogram of an amount or a count, with its mean and its median.

    Parameters
    ----------
    model : estimator
        A clustering that was fitted to amounts or counts. Of several amounts, the first is drawn.
    X, y
        The rows, as for ``score``. If they are the training rows, the means and medians take a
        cross-validation, as in `summarize`.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> houses = dcviz.datasets.load("california")[::50]
    >>> X, y = houses[["median_income"]], houses["median_house_value"]
    >>> dcviz.plot_distribution(dcviz.DiscriminativeClustering(3).fit(X, y), X, y)
    figure(...)
    """
    result = applied(model, X, y)
    if y is None or not DistributionView.applies(result):
        raise ValueError("This plot needs y, and a model that was fitted to amounts or counts.")
    (pane,) = DistributionView.still(result, STILL_HEIGHT).panes
    pane.figure.xaxis.axis_label = style.plain(f"{pane.title}: {pane.note}")
    return pane.figure
