"""Curves that fill in as the analyst explores: the trade-off, and the course of training."""

import numpy as np
import xarray as xr
from bokeh.models import DataRange1d, HoverTool, Legend, NumeralTickFormatter
from bokeh.plotting import figure

from dcviz.plots import style


def _axes(height: int, name: str, x_title: str, y_title: str) -> figure:
    plot = style.blank_figure(
        height,
        name,
        x_range=DataRange1d(range_padding=0.2),
        y_range=DataRange1d(range_padding=0.35),
        x_axis_label=x_title,
        y_axis_label=y_title,
    )
    plot.ygrid[0].update(visible=True, grid_line_color=style.RULE)
    legend = Legend(border_line_color=None, **style.text_style("label_", 11))
    plot.add_layout(legend, "right")
    return plot


class TradeOffPlot:
    """Information against compactness.

    Takes ``score``, ``compactness`` and ``settled`` by ``vq_weight``. Fits that were cut short
    are drawn faint, and left off the line.
    """

    def __init__(self, height: int = 210) -> None:
        plot = self.figure = _axes(
            height,
            "trade-off",
            "compactness: share of the features' variance that lies between clusters",
            "bits on unseen rows",
        )
        plot.xaxis.formatter = NumeralTickFormatter(format="0.[0]%")
        self._tried, self._line = style.source("x", "y", "weight", "alpha"), style.source("x", "y")
        self._now, self._plain = style.source("x", "y", "text"), style.source("x", "y")
        plot.line("x", "y", source=self._line, color=style.ACCENT, alpha=0.4, width=2)
        dots = plot.scatter(
            "x",
            "y",
            source=self._tried,
            size=7,
            color=style.ACCENT,
            alpha="alpha",
            legend_label="each value tried",
        )
        plot.scatter(
            "x",
            "y",
            source=self._plain,
            marker="diamond",
            size=14,
            color=style.MUTED,
            legend_label="K-means",
        )
        plot.scatter(
            "x", "y", source=self._now, size=14, fill_color=None, color=style.INK, line_width=2
        )
        plot.text("x", "y", "text", source=self._now, x_offset=9, y_offset=-6, **style.text_style())
        tooltips = [("value", "@weight{0.00}"), ("bits", "@y{0.00}"), ("compactness", "@x{0.0%}")]
        plot.add_tools(HoverTool(renderers=[dots], tooltips=tooltips))

    def update(
        self,
        curve: xr.Dataset,
        current: float,
        baseline: tuple[float, float] | None,
        name: str = "λ",
    ) -> None:
        """Draw the curve, ring the `current` weight, and mark K-means' compactness and score."""
        x, y, weights = (curve[name].values for name in ("compactness", "score", "vq_weight"))
        settled = curve["settled"].values > 0
        self._tried.data = {"x": x, "y": y, "weight": weights, "alpha": np.where(settled, 1, 0.25)}
        self._line.data = {"x": x[settled], "y": y[settled]}
        here = weights == current
        self._now.data = {
            "x": x[here],
            "y": y[here],
            "text": [f"{name} = {current:g}"] * here.sum(),
        }
        if baseline is not None:
            self._plain.data = {"x": [baseline[0]], "y": [baseline[1]]}

    def weight_at(self, x: float, y: float) -> float | None:
        """Return the weight of the point that is drawn at a place, if any."""
        places = np.column_stack([self._tried.data["x"], self._tried.data["y"]])
        distances = np.linalg.norm((places - [x, y]) / (np.ptp(places, axis=0) + 1e-9), axis=1)
        return (
            float(self._tried.data["weight"][distances.argmin()]) if distances.min() < 0.1 else None
        )


class TrainingPlot:
    """The latest fit's course. Takes ``trained``, ``score`` and ``stage`` by ``seconds``."""

    def __init__(self, height: int = 210) -> None:
        plot = self.figure = _axes(height, "training", "seconds", "bits per row")
        self._steps = style.source("seconds", "trained", "score", "stage")
        for column, colour, label in [
            ("trained", style.MUTED, "training rows"),
            ("score", style.ACCENT, "unseen rows"),
        ]:
            plot.line(
                "seconds", column, source=self._steps, color=colour, width=2, legend_label=label
            )
            dots = plot.scatter("seconds", column, source=self._steps, color=colour, size=6)
            plot.add_tools(HoverTool(renderers=[dots], tooltips=f"@stage: @{column}{{0.000}} bits"))

    def update(self, course: xr.Dataset) -> None:
        """Draw the course."""
        self._steps.data = {name: course[name].values.tolist() for name in self._steps.data}
