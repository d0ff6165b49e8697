"""The Evidence view: a comparison, a choice of K, a permutation test and stability."""

from collections.abc import Callable

import numpy as np
import xarray as xr
from bokeh.models import ColumnDataSource, HoverTool
from bokeh.plotting import figure

from dcviz.analysis.evaluation.analyses import ANALYSES
from dcviz.analysis.evaluation.stability import DISSOLVED, STABLE
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.core.types import Floats
from dcviz.plots import style
from dcviz.plots.base import Chapter, Menu, Pane, Section, View

_BITS = "bits per unseen row"
_REPORTED_HEIGHT = 220


def _frame(plot: figure, x: Floats | list[float], y: Floats | list[float]) -> None:
    for limits, values in ((plot.x_range, x), (plot.y_range, y)):
        low, high = np.nanmin(values), np.nanmax(values)
        margin = 0.06 * (high - low) or 0.01
        limits.update(start=low - margin, end=high + margin)


def plot_comparison(comparison: xr.Dataset, *, measure: str = "score", height: int = 300) -> figure:
    """Draw each method's mean, best first, over the dots of its folds.

    Parameters
    ----------
    comparison : Dataset
        What `compare` returned. Blue marks the methods that are tied for the best score.
    measure : {"score", "mutual_information"}
        What to rank the methods by.
    height : int
        In pixels.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> dcviz.plot_comparison(dcviz.compare(X, y, 4, methods=["DC", "K-means"], n_folds=2))
    figure(...)
    """
    ranked = comparison.sortby(comparison[measure].mean("fold"))
    values, names = ranked[measure].values, ranked["method"].values.tolist()
    label = _BITS if measure == "score" else "mutual information of unseen rows, bits"
    plot = style.blank_figure(
        height, "comparison", x_axis_label=f"{label} (blue: tied with the best)"
    )
    places, means = np.arange(len(names)), values.mean(axis=1)
    colours = np.where(ranked["tied_with_best"], style.ACCENT, "#b8c1cc").tolist()
    columns = {
        "y": places,
        "mean": means,
        "colour": colours,
        "name": names,
        "text": [f"{m:.3f}" for m in means],
    }
    source = ColumnDataSource(columns | {"end": np.maximum(values.max(axis=1), 0)})
    bars = plot.hbar("y", 0.7, "mean", color="colour", source=source)
    plot.scatter(
        values.ravel(), np.repeat(places, values.shape[1]), size=3, color=style.NEUTRAL, alpha=0.5
    )
    plot.text(
        "end",
        "y",
        "text",
        source=source,
        x_offset=6,
        text_baseline="middle",
        **style.text_style(size=11),
    )
    plot.add_tools(HoverTool(renderers=[bars], tooltips="@name: @text bits"))
    _frame(
        plot,
        [min(values.min(), 0), max(values.max(), 0) + 0.06 * np.ptp(np.append(values, 0))],
        [0, 1],
    )
    plot.y_range.update(start=-0.6, end=len(names) - 0.4)
    style.set_ticks(plot.yaxis[0], dict(enumerate(names)))
    return plot


def plot_n_clusters(selection: xr.Dataset, *, height: int = 300) -> figure:
    """Draw the score by the number of clusters, with one standard error on each side.

    Parameters
    ----------
    selection : Dataset
        What `select_n_clusters` returned. Its ``best`` count is ringed.
    height : int
        In pixels.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> dcviz.plot_n_clusters(dcviz.select_n_clusters(X, y, [2, 3, 4], n_folds=2))
    figure(...)
    """
    counts, best = selection["n_clusters"].values, int(selection["best"])
    mean, error = selection["score"].mean("fold").values, selection["error"].values
    plot = style.blank_figure(height, "n_clusters", x_axis_label="clusters (K)", y_axis_label=_BITS)
    plot.hspan(y=[0], line_color=style.FAINT)
    plot.varea(counts, mean - error, mean + error, color=style.ACCENT, alpha=0.15)
    plot.line(counts, mean, color=style.ACCENT, width=2)
    dots = plot.scatter(counts, mean, color=style.ACCENT, size=6)
    plot.scatter(
        counts[counts == best],
        mean[counts == best],
        size=15,
        fill_color=None,
        color=style.NEUTRAL,
        line_width=2,
    )
    plot.add_tools(HoverTool(renderers=[dots], tooltips="K = @x: @y{0.000} bits"))
    plot.xaxis[0].ticker.min_interval = 1
    _frame(plot, counts.astype(float), np.r_[mean - error, mean + error, 0])
    return plot


def plot_permutation_test(test: xr.Dataset, *, height: int = 300) -> figure:
    """Draw the score against a histogram of those of shuffled labels.

    Parameters
    ----------
    test : Dataset
        What `permutation_test` returned.
    height : int
        In pixels.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> test = dcviz.permutation_test(dcviz.DiscriminativeClustering(4), X, y)
    >>> dcviz.plot_permutation_test(test)
    figure(...)
    """
    null, score = test["null_score"].values, float(test["score"])
    counts, edges = np.histogram(null[~np.isnan(null)], 30)
    edges = edges if np.ptp(null) > 1e-9 else null[0] + 1e-3 * (edges - null[0])
    plot = style.blank_figure(height, "permutations", x_axis_label=_BITS, y_axis_label="shuffles")
    plot.quad(left=edges[:-1], right=edges[1:], bottom=0, top=counts, color="#b8c1cc")
    plot.vspan(x=[score], line_color=style.ACCENT, line_width=3)
    right = score > np.median(null)
    look = {
        "x_offset": -8 if right else 8,
        "text_align": "right" if right else "left",
        "text_baseline": "top",
    }
    plot.text(
        [score],
        [counts.max()],
        ["the real labels"],
        **look,
        **style.text_style(colour=style.ACCENT),
    )
    _frame(plot, np.append(edges, score), [0, counts.max()])
    plot.y_range.start = 0
    return plot


def plot_stability(stability: xr.Dataset, *, height: int = 300) -> figure:
    """Draw each cluster's mean overlap with its resampled self, and a dot per resample.

    Parameters
    ----------
    stability : Dataset
        What `stability` returned.
    height : int
        In pixels.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> stable = dcviz.stability(dcviz.DiscriminativeClustering(4), X, y, n_resamples=2)
    >>> dcviz.plot_stability(stable)
    figure(...)
    """
    clusters, values = stability["cluster"].values, stability["jaccard"].values
    plot = style.blank_figure(height, "stability", y_axis_label="overlap (Jaccard)")
    columns = {
        "x": clusters,
        "top": np.nan_to_num(stability["stability"].values),
        "colour": style.colours_of(stability),
    }
    bars = plot.vbar(
        "x",
        0.7,
        "top",
        source=ColumnDataSource(columns),
        fill_color=style.by_cluster(),
        line_color=None,
    )
    plot.scatter(
        np.tile(clusters, len(values)), values.ravel(), size=3, color=style.NEUTRAL, alpha=0.4
    )
    plot.hspan(y=[STABLE, DISSOLVED], line_color=style.NEUTRAL, line_dash="dashed")
    plot.add_tools(HoverTool(renderers=[bars], tooltips="@x: @top{0.00}"))
    plot.x_range.update(start=-0.6, end=len(clusters) - 0.4)
    plot.y_range.update(start=0, end=1.03)
    style.set_ticks(plot.xaxis[0], {int(k): str(k) for k in clusters[:: len(clusters) // 40 + 1]})
    style.set_ticks(
        plot.yaxis[0], {0: "0", DISSOLVED: "dissolves 0.5", STABLE: "stable 0.75", 1: "1"}
    )
    return plot


_PLOTS: dict[str, Callable[..., figure]] = {
    "permutation_test": plot_permutation_test,
    "stability": plot_stability,
    "n_clusters": plot_n_clusters,
    "comparison": plot_comparison,
}


class EvidenceView(View):
    """The figure of one of the `ANALYSES`, if the result has its answer. Its page runs them."""

    title = "Evidence"
    follows_training = True

    def __init__(self, result: Result, height: int) -> None:
        questions = {own.question: name for name, own in ANALYSES.items() if own.applies(result)}
        self.analysis = Menu("analysis", questions, "permutation_test")
        self.panes = [Pane(menus=[self.analysis])]
        self._height = height
        self._drawn: xr.Dataset | None = None

    def update(self, result: Result, selection: Selection | None) -> None:
        """Replace the figure if the answer is another: each analysis has its own kind."""
        name, pane = self.analysis.value, self.panes[0]
        answer = result.analyses.get(name)
        if answer is not self._drawn:
            self._drawn = answer
            if answer is not None and name == "stability":
                answer = style.coloured(answer, result.colours)
            pane.figure = None if answer is None else _PLOTS[name](answer, height=self._height)
        pane.title = ANALYSES[name].question
        pane.note = ANALYSES[name].about if answer is None else answer.attrs["summary"]

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return every analysis that has been run."""
        names = [name for name in ANALYSES if name in result.analyses]
        panes = [cls.still(result, _REPORTED_HEIGHT, analysis=name).panes[0] for name in names]
        return [Section(Chapter.BELIEF, panes, columns=2)]
