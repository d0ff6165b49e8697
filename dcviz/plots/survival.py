"""The Survival view: each group's Kaplan–Meier curve and band, above its numbers at risk."""

from typing import Any

import numpy as np
import xarray as xr
from bokeh.models import HoverTool
from bokeh.plotting import figure

from dcviz.analysis.describe.distributions import round_marks
from dcviz.analysis.describe.measures.quantities import Risk
from dcviz.analysis.describe.summary import applied
from dcviz.analysis.evaluation.quantity_estimates import survival_curves
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.core.types import Floats, Ints
from dcviz.plots import style
from dcviz.plots.base import STILL_HEIGHT, Pane, View

# With more groups than this, only a selected one has a band and numbers at risk.
_MOST_LISTED = 8
# The pixels of a line of numbers, and those that the axis below takes from the figure.
_LINE, _AXIS = 14, 50
# The lines' discs stand this share of the time axis to the left of its start.
_GUTTER = 0.13
_SHARES = [0, 0.25, 0.5, 0.75, 1]
# A click selects a curve that passes within this share of the rows.
_REACH = 0.08


def _steps(times: Floats, values: Floats) -> tuple[list[float], list[float]]:
    """Return the corners of a step function, as far as it is known."""
    known = ~np.isnan(values)
    return np.repeat(times[known], 2)[1:].tolist(), np.repeat(values[known], 2)[:-1].round(
        4
    ).tolist()


class SurvivalView(View):
    """A click on a curve selects its group."""

    title = "Survival"
    main = True

    @staticmethod
    def applies(result: Result) -> bool:
        """To times to an event."""
        return result.target.outcome == "survival"

    def __init__(self, result: Result, height: int) -> None:
        plot = style.blank_figure(height, "survival", min_border_right=20)
        plot.yaxis[0].update(axis_line_color=None, major_tick_line_color=None)
        plot.ygrid[0].update(visible=True, grid_line_color=style.FAINT, ticker=_SHARES)
        self._curves = style.source(
            "xs", "ys", "band_xs", "band_ys", "colour", "alpha", "shade", "words"
        )
        self._numbers = style.source("x", "y", "at_risk")
        self._keys = style.source("x", "y", "colour")
        self._ends, self._horizon = style.source("x", "y", "colour", "number"), style.source("x")
        look = {"fill_color": style.by_cluster(), "fill_alpha": "shade", "line_color": None}
        plot.patches("band_xs", "band_ys", source=self._curves, **look)
        look = {"line_color": style.by_cluster(), "line_alpha": "alpha"}
        lines = plot.multi_line("xs", "ys", line_width=2, source=self._curves, **look)
        plot.segment("x", 0, "x", 1, source=self._horizon, color=style.NEUTRAL, line_dash="dotted")
        style.badges(plot, self._ends, 17)
        small = {"text_baseline": "middle", **style.text_style(size=11)}
        plot.text("x", "y", "at_risk", source=self._numbers, text_align="center", **small)
        plot.scatter(
            "x", "y", size=9, source=self._keys, fill_color=style.by_cluster(), line_color=None
        )
        plot.add_tools(HoverTool(renderers=[lines], tooltips="@words", line_policy="interp"))
        self._drawn = xr.Dataset()
        self.panes = [Pane(plot, title="", on_click=self._clicked)]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Draw the curves; if nothing was found, that of all rows alone."""
        risk, pane = Risk(result), self.panes[0]
        labels, groups, colours, words = result.labels, risk.order, result.colours, risk.words()
        if not result.differs:  # what the groups' own rows show is then chance
            labels, groups, words = np.zeros_like(labels), np.zeros(1, int), ["all rows"]
            colours = np.array([style.GREY_INDEX], np.uint8)
        curves = survival_curves(result.rows, labels, len(groups))
        groups = groups[::-1][curves["at_risk"].values[groups[::-1], 0] > 0]
        selected = selection.cluster if selection and result.differs else None
        is_lit = np.full(len(groups), selected is None) | (groups == selected)
        is_listed = (groups == selected) | (len(groups) <= _MOST_LISTED)
        self._drawn = curves.isel(cluster=groups).assign_coords(cluster=groups)
        names = [str(k) if result.differs else "" for k in groups]
        self._draw(colours[groups], names, is_lit, is_listed, [words[k] for k in groups])

        end = float(curves["time"][-1]) or 1.0
        marks = round_marks(0, end, 6)
        at_risk = survival_curves(result.rows, labels, len(curves["cluster"]), marks)[
            "at_risk"
        ].values
        self._list(at_risk, groups[is_listed], colours, marks, end)
        style.fill(self._horizon, {"x": [risk.horizon] if risk.is_known else []})
        ticks = {float(mark): risk.write_value(mark) for mark in marks}
        style.set_ticks(self.figure.xaxis[0], ticks)
        self.figure.xaxis.axis_label = style.plain(risk.column)
        pane.title = f"Share without {risk.event}"
        pane.note = "Kaplan–Meier, 95% bands" + ("" if result.differs else ", of all rows")

    def _draw(
        self, colours: Ints, names: list[str], is_lit: Any, has_band: Any, words: list[str]
    ) -> None:
        times = self._drawn["time"].values
        curves, lows, highs = (
            [_steps(times, own) for own in self._drawn[name].values]
            for name in ("survival", "low", "high")
        )
        bands = list(zip(lows, highs, strict=True))
        style.fill(
            self._curves,
            {
                "xs": [xs for xs, _ in curves],
                "ys": [ys for _, ys in curves],
                "band_xs": [low[0] + high[0][::-1] for low, high in bands],
                "band_ys": [low[1] + high[1][::-1] for low, high in bands],
                "colour": colours,
                "alpha": np.where(is_lit, 1, 0.25),
                "shade": 0.18 * (is_lit & has_band),
                "words": words,
            },
        )
        style.fill(
            self._ends,
            {
                "x": [xs[-1] for xs, _ in curves],
                "y": [ys[-1] for _, ys in curves],
                "colour": colours,
                "number": names,
            },
        )

    def _list(self, at_risk: Ints, groups: Ints, colours: Ints, marks: Floats, end: float) -> None:
        """Write the numbers at risk below the curves: of these groups, or if none of all rows."""
        counts, labels, keys = at_risk[groups], [str(k) for k in groups], colours[groups]
        if len(groups) == 0 or len(at_risk) == 1:
            counts, labels, keys = at_risk.sum(axis=0)[None], ["all"], np.array([style.GREY_INDEX])
        below = _LINE * (len(labels) + 2)
        line = _LINE / max(self.figure.height - _AXIS - below, _LINE)
        places = -line * (2 + np.arange(len(labels)))
        style.fill(
            self._numbers,
            {
                "x": np.tile(marks, len(labels)),
                "y": np.repeat(places, len(marks)),
                "at_risk": [f"{count:,}" for count in counts.ravel()],
            },
        )
        start = np.full(len(labels), -0.8 * _GUTTER * end)
        style.fill(self._keys, {"x": start, "y": places, "colour": keys.astype(np.uint8)})
        ticks = {float(share): f"{share:.0%}" for share in _SHARES} | {-line: "at risk"}
        style.set_ticks(
            self.figure.yaxis[0], ticks | dict(zip(places.tolist(), labels, strict=True))
        )
        self.figure.x_range.update(start=-_GUTTER * end, end=1.04 * end)
        self.figure.y_range.update(start=places[-1] - 0.7 * line, end=1.05)

    def _clicked(self, result: Result, x: float, y: float) -> Selection | None:
        step = max(int(np.searchsorted(self._drawn["time"].values, x, "right")) - 1, 0)
        gaps = np.nan_to_num(np.abs(self._drawn["survival"].values[:, step] - y), nan=np.inf)
        if gaps.min() > _REACH or not result.differs:
            return None
        return Selection(int(self._drawn["cluster"][gaps.argmin()]))


def plot_survival(model: Any, X: Any, y: Any) -> figure:
    """Draw each cluster's Kaplan–Meier curve with its 95% band, above the numbers at risk.

    Parameters
    ----------
    model : estimator
        A clustering that was fitted to survival.
    X, y
        The rows, as for ``score``. If they are the training rows, a cross-validation first tells
        whether the clusters differ at all, as in `summarize`.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("churn")[:500]
    >>> X, y = table[["contract"]], dcviz.Survival(table["tenure"], table["churn"])
    >>> dcviz.plot_survival(dcviz.DiscriminativeClustering(3).fit(X, y), X, y)
    figure(...)
    """
    result = applied(model, X, y)
    if y is None or not SurvivalView.applies(result):
        raise ValueError("This plot needs y, and a model that was fitted to survival.")
    (pane,) = SurvivalView.still(result, STILL_HEIGHT).panes
    pane.figure.yaxis.axis_label = style.plain(pane.title or "")
    return pane.figure
