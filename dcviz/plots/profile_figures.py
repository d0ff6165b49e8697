"""`plot_profiles`: the groups' words, and one group's bars, as figures."""

from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, HoverTool
from bokeh.plotting import figure

from dcviz.analysis.describe import segments
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.describe.profiles import shorten_all
from dcviz.analysis.describe.summary import applied
from dcviz.analysis.result import Result
from dcviz.plots import style
from dcviz.plots.base import one_of
from dcviz.plots.profiles import N_BARS

# So many letters fit on a line of half a notebook's width, and beside the bars.
_LINE_LETTERS, _NAME_LETTERS = 64, 30
_LINE_HEIGHT = 16


def _list(result: Result) -> figure:
    """Draw each group's number, size, estimate and description."""
    groups = (
        np.arange(result.n_clusters) if result.rows.target is None else measure_of(result).order
    )
    lines = segments.lines(result)
    wrapped = [style.wrapped(lines[k], _LINE_LETTERS) for k in groups]
    heights = np.array([_LINE_HEIGHT * (words.count("\n") + 1) + 10 for words in wrapped])
    plot = style.blank_figure(int(heights.sum()), "clusters", min_border=0)
    plot.axis.visible = False
    plot.x_range.update(start=-0.03, end=1)
    plot.y_range.update(start=heights.sum(), end=0)
    columns = {
        "x": np.zeros(len(groups)),
        "y": np.cumsum(heights) - heights / 2,
        "colour": result.colours[groups],
        "number": [str(k) for k in groups],
        "rows": [f"{size:,}" for size in result.sizes[groups]],
        "text": wrapped,
    }
    source = ColumnDataSource(columns)
    style.badges(plot, source)
    look = {"source": source, "text_baseline": "middle", **style.text_style()}
    plot.text("x", "y", "rows", x_offset=66, text_align="right", **look)
    plot.text("x", "y", "text", x_offset=78, **look)
    return plot


def _bars(result: Result, cluster: int) -> figure:
    """Draw a group's leading features, each labelled with its value and the whole table's."""
    traits = segments.portraits(result).traits
    bars = [traits.bar(cluster, feature) for feature in traits.leading(cluster, N_BARS)]
    deviations = np.array([bar.deviation for bar in bars])
    columns = {
        "y": np.arange(len(bars)),
        "deviation": deviations,
        "name": [bar.name for bar in bars],
        "values": [f"{bar.statistic} {bar.value} vs {bar.overall}".strip() for bar in bars],
        "align": ["right" if deviation > 0 else "left" for deviation in deviations],
        "shift": np.where(deviations > 0, -5.0, 5.0),
    }
    source = ColumnDataSource(columns)
    plot = style.blank_figure(30 * len(bars) + 50, "profile", x_axis_label="standard deviations")
    colour = style.COLOURS[result.colours[cluster]]
    drawn = plot.hbar("y", 0.62, "deviation", source=source, color=colour)
    plot.vspan(x=[0], line_color=style.NEUTRAL)
    look = {"text_align": "align", "x_offset": "shift", "text_baseline": "middle"}
    plot.text(0, "y", "values", source=source, **look, **style.text_style(size=11))
    names = shorten_all([bar.name for bar in bars], 2 * _NAME_LETTERS)
    ticks = (style.wrapped(name, _NAME_LETTERS) for name in names)
    style.set_ticks(plot.yaxis[0], dict(enumerate(ticks)))
    plot.yaxis[0].update(axis_line_color=None, major_tick_line_color=None)
    reach = max(1.05 * np.abs(deviations).max(), 1)
    plot.x_range.update(start=-reach, end=reach)
    plot.y_range.update(start=len(bars) - 0.5, end=-0.5)
    plot.add_tools(HoverTool(renderers=[drawn], tooltips="@name: @values"))
    return plot


def plot_profiles(model: Any, X: Any, y: Any = None, *, cluster: int | None = None) -> figure:
    """Draw a line of words on each cluster, or bars for what sets one cluster apart.

    Parameters
    ----------
    model : estimator
        A fitted clustering.
    X, y
        The rows to describe, as for ``fit``. With `y`, the lines give each cluster's rate for new
        rows. If these are the training rows, that takes a cross-validation, as in `summarize`.
    cluster : int, optional
        The cluster to draw bars for.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> model = dcviz.DiscriminativeClustering(4).fit(X, y)
    >>> dcviz.plot_profiles(model, X, y, cluster=0)
    figure(...)
    """
    if cluster is None:
        return _list(applied(model, X, y))
    result = Result.of_model(model, X, y)
    return _bars(result, int(one_of("cluster", cluster, range(result.n_clusters))))
