"""The Trade-off view: information against compactness, filled in as the analyst explores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from bokeh.models import HoverTool, NumeralTickFormatter
from bokeh.plotting import figure

from dcviz.analysis.result import Result, TradeOffPoint
from dcviz.analysis.selection import Selection
from dcviz.plots import style
from dcviz.plots.base import HEADER_HEIGHT, Chapter, Pane, Section, View

_SYMBOLS = {"vq_weight": "λ", "fisher_mix": "mix"}
# The value of each setting that ignores the target.
_KMEANS_AT = {"vq_weight": 1, "fisher_mix": 0}


class TradeOffPlot:
    """A point for each value tried."""

    def __init__(self, height: int) -> None:
        plot = self.figure = style.curve_figure(
            height,
            "trade-off",
            "compactness: share of the features' variance that lies between clusters",
            "bits on unseen rows",
        )
        plot.xaxis.formatter = NumeralTickFormatter(format="0.[0]%")
        self._tried, self._line = style.source("x", "y", "weight"), style.source("x", "y")
        self._now, self._plain = style.source("x", "y", "text"), style.source("x", "y")
        plot.line("x", "y", source=self._line, color=style.ACCENT, alpha=0.4, width=2)
        dots = plot.scatter(
            "x",
            "y",
            source=self._tried,
            size=7,
            color=style.ACCENT,
            legend_label="each value tried",
        )
        plot.scatter(
            "x",
            "y",
            source=self._plain,
            marker="diamond",
            size=14,
            color=style.NEUTRAL,
            legend_label="K-means",
        )
        plot.scatter(
            "x", "y", source=self._now, size=14, fill_color=None, color=style.NEUTRAL, line_width=2
        )
        plot.text(
            "x",
            "y",
            "text",
            source=self._now,
            x_offset=12,
            text_baseline="middle",
            **style.text_style(),
        )
        tooltips = [("value", "@weight{0.00}"), ("bits", "@y{0.00}"), ("compactness", "@x{0.0%}")]
        plot.add_tools(HoverTool(renderers=[dots], tooltips=tooltips))

    def update(self, curve: Mapping[float, TradeOffPoint], baseline: TradeOffPoint | None) -> None:
        """Draw the curve, and mark K-means."""
        weights = np.array(sorted(curve))
        x, y = map(np.array, zip(*(curve[weight] for weight in weights), strict=True))
        style.fill(self._tried, {"x": x, "y": y, "weight": weights})
        style.fill(self._line, {"x": x, "y": y})
        if baseline is not None:
            style.fill(self._plain, {"x": [baseline.compactness], "y": [baseline.score]})

    def ring(self, point: TradeOffPoint, label: str) -> None:
        """Point out the present fit."""
        style.fill(self._now, {"x": [point.compactness], "y": [point.score], "text": [label]})

    def weight_at(self, x: float, y: float) -> float | None:
        """Return the weight of the point that is drawn at a place, if any."""
        places = np.column_stack([self._tried.data["x"], self._tried.data["y"]])
        distances = np.linalg.norm((places - [x, y]) / (np.ptp(places, axis=0) + 1e-9), axis=1)
        return (
            float(self._tried.data["weight"][distances.argmin()]) if distances.min() < 0.1 else None
        )


class TradeOffView(View):
    """A click on a point goes back to its setting."""

    title = "Trade-off"
    follows_training = True

    @staticmethod
    def applies(result: Result) -> bool:
        """To clusters that have a setting by which they go over to K-means."""
        has_setting = hasattr(result.model, result.trade_off_setting)
        return result.is_clustering and has_setting

    def __init__(self, result: Result, height: int) -> None:
        self._plot = TradeOffPlot(height - HEADER_HEIGHT)
        slider = "λ" if result.trade_off_setting == "vq_weight" else "the Fisher mix"
        hint = f"Move {slider} to trace the curve. Click a point to go back to it."
        self.panes = [Pane(self._plot.figure, title="", note=hint, on_click=self._clicked)]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Draw the curve so far. A result gets its point with its verdict."""
        if not self.is_live:
            self.panes[0].note = ""
        if result.trade_off_value not in result.trade_off:
            return
        value = result.trade_off_value
        self._plot.update(result.trade_off, result.baseline)
        label = f"{_SYMBOLS[result.trade_off_setting]} = {value:g}"
        self._plot.ring(result.trade_off[value], label)

    def _clicked(self, result: Result, x: float, y: float) -> dict[str, float]:
        value = self._plot.weight_at(x, y)
        return {} if value is None else {result.trade_off_setting: value}

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the curve, if there is one."""
        if len(result.trade_off) < 2:
            return []
        note = "Clusters that are more compact in the features usually say less about the target."
        curve = Pane(cls.still(result, style.CURVE_HEIGHT).figure, title=cls.title, note=note)
        return [Section(Chapter.METHOD, [curve])]


def plot_trade_off(models: Sequence[Any], X: Any, y: Any) -> figure:
    """Draw information against compactness, for models along the trade-off between them.

    Parameters
    ----------
    models : sequence of estimators
        Fitted models that differ in ``vq_weight``, or like `FisherKMeans` in ``fisher_mix``.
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
    >>> models = [dcviz.DiscriminativeClustering(4, vq_weight=weight) for weight in (0, 1)]
    >>> models = [model.fit(X[:528], y[:528]) for model in models]
    >>> dcviz.plot_trade_off(models, X[528:], y[528:])
    figure(...)
    """
    results = [Result.of_model(model, X, y) for model in models]
    settings = {result.trade_off_setting for result in results}
    if len(settings) != 1 or not all(hasattr(model, min(settings)) for model in models):
        raise ValueError("plot_trade_off needs models that all have vq_weight, or all fisher_mix.")
    curve = {
        result.trade_off_value: TradeOffPoint(
            result.rows.compactness(result.cells, len(result.partition)), model.score(X, y)
        )
        for model, result in zip(models, results, strict=True)
    }
    plot = TradeOffPlot(style.CURVE_HEIGHT)
    plot.update(curve, curve.get(_KMEANS_AT[min(settings)]))
    return plot.figure
