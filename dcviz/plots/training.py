"""The Training view: the course of the latest fit, and what was done to the columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bokeh.models import HoverTool
from bokeh.plotting import figure

from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.core.stats.scores import trained_score
from dcviz.data.target import Target
from dcviz.plots import markup, style
from dcviz.plots.base import HEADER_HEIGHT, Chapter, Pane, Section, View


class TrainingPlot:
    """The score of training and of unseen rows, along a fit."""

    def __init__(self, height: int, x_title: str = "seconds") -> None:
        plot = self.figure = style.curve_figure(height, "training", x_title, "bits per row")
        self._steps = style.source("seconds", "stage", "trained", "score")
        for column, colour, label in [
            ("trained", style.NEUTRAL, "training rows"),
            ("score", style.ACCENT, "unseen rows"),
        ]:
            plot.line(
                "seconds", column, source=self._steps, color=colour, width=2, legend_label=label
            )
            dots = plot.scatter("seconds", column, source=self._steps, color=colour, size=6)
            plot.add_tools(HoverTool(renderers=[dots], tooltips=f"@stage: @{column}{{0.000}} bits"))

    def update(self, steps: Sequence[tuple[float, str, float, float]]) -> None:
        """Draw steps of (time, stage, score of the training rows, score of unseen rows)."""
        self._steps.data = {
            name: [step[index] for step in steps] for index, name in enumerate(self._steps.data)
        }


class TrainingView(View):
    """The steps so far, beside the strategy that made the clusters and the columns' treatments."""

    title = "Training"
    follows_training = True

    def __init__(self, result: Result, height: int) -> None:
        self._plot = TrainingPlot(height)
        self.panes = [Pane(self._plot.figure), Pane(tallest=height - HEADER_HEIGHT)]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Draw the course of the first fold's fit, once it is known."""
        self._plot.update(() if result.validation is None else result.validation.course)
        treatments = markup.treatment_table(result, most=12)
        self.panes[1].html = _strategy(result) + treatments

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the strategy and the course. The report has its own section on the columns."""
        panes = [Pane(html=_strategy(result))] if result.strategy else []
        if result.validation is not None and result.validation.course:
            course = cls.still(result, style.CURVE_HEIGHT).figure
            panes.append(Pane(course, title=cls.title, note="the course of one fold's fit"))
        return [Section(Chapter.METHOD, panes)]


def _strategy(result: Result) -> str:
    if not result.strategy:
        return ""
    return markup.caption("Strategy:", markup.text(result.strategy, 120))


def plot_training(models: Sequence[Any], X: Any, y: Any) -> figure:
    """Draw the course of a fit, on its training rows and on unseen ones.

    Parameters
    ----------
    models : sequence of estimators
        ``model.frozen()`` at each step of ``iter_fit``.
    X, y
        Unseen rows, as for ``score``.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> model = dcviz.DiscriminativeClustering(4)
    >>> steps = [model.frozen() for _ in model.iter_fit(X[:528], y[:528])]
    >>> dcviz.plot_training(steps, X[528:], y[528:])
    figure(...)
    """
    steps = []
    for number, model in enumerate(models, 1):
        target, trained = Target.stored_in(model.result_), np.nan
        if target is None or target.response is None:  # a quantity's needs its training rows
            trained = trained_score(model.result_["contingency"].values)
        steps.append((number, f"step {number}", trained, model.score(X, y)))
    plot = TrainingPlot(style.CURVE_HEIGHT, x_title="step")
    plot.update(steps)
    return plot.figure
