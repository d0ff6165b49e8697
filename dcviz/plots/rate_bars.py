"""Each cluster's rate of one class as a bar with its interval, against the overall rate."""

import numpy as np
import xarray as xr
from bokeh.models import HoverTool
from bokeh.plotting import figure

from dcviz.analysis.describe.rates import interval, percent
from dcviz.core.types import Floats
from dcviz.plots import style

# Bars take the place of a table's two columns, less some room for the longest one's figure.
_START, _LENGTH = -0.5, 1.75
_BAR_COLUMNS = ("y", "height", "end", "low", "high", "colour", "alpha", "rate", "words")
_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
# With more clusters than this, the figures would overlap.
_MOST_WRITTEN = 26
# A bar's thickness follows its rows, down to this share of its line.
_THINNEST = 0.1


class RateBars:
    """Glyphs on the figure of a contingency table. See `crosstab.arrange` for what they take."""

    def __init__(self, plot: figure) -> None:
        self._bars, self._overall = style.source(*_BAR_COLUMNS), style.source("x", "y", "text")
        look = {"fill_color": style.by_cluster(), "fill_alpha": "alpha", "line_color": None}
        self._glyph = plot.hbar("y", "height", "end", _START, source=self._bars, **look)
        plot.vspan("x", source=self._overall, line_color=style.NEUTRAL, line_dash="dotted")
        plot.segment("low", "y", "high", "y", source=self._bars, color=style.NEUTRAL, width=2)
        beside = {"x_offset": 6}
        written = style.text_style(size=12) | {"text_baseline": "middle", "text_font_style": "bold"}
        plot.text("high", "y", "rate", source=self._bars, **beside, **written)
        below = style.text_style(size=11) | {"text_baseline": "bottom"}
        plot.text("x", "y", "text", source=self._overall, **beside, **below)
        plot.add_tools(HoverTool(renderers=[self._glyph], tooltips="@words"))

    def update(
        self, table: xr.Dataset, column: int | None, selected: Floats | None
    ) -> dict[float, str]:
        """Draw a column's rates, or nothing, and return the ticks of their axis."""
        if column is None or np.isnan(table["share"].values).any():
            for source in (self._bars, self._overall):
                style.fill(source, {name: [] for name in source.data})
            return {} if column is None else {_START: "0%"}
        share, low, high = (table[name].values[:, column] for name in ("share", "low", "high"))
        counts = table["count"].values
        overall = counts[:, column].sum() / counts.sum()
        reach = min(max(high.max(), 2 * overall), 1)
        step = next(step for step in _STEPS if reach <= 5 * step)
        top = step * np.ceil(reach / step - 1e-9)

        def place(rates: Floats) -> Floats:
            return _START + _LENGTH * rates / top

        is_lit = np.ones(len(share), bool) if selected is None else selected.any(axis=1)
        sizes, thickest = counts.sum(axis=1), min(0.9, 0.2 * len(share))
        words = [
            f"{percent(own)} ({interval(*ends)}), from {size:,.0f} labelled rows"
            for own, size, *ends in zip(share, sizes, low, high, strict=True)
        ]
        style.fill(
            self._bars,
            style.compact(
                y=np.arange(len(share)), end=place(share), low=place(low), high=place(high)
            )
            | {
                "height": np.maximum(thickest * sizes / sizes.max(), _THINNEST),
                "colour": style.colours_of(table),
                "alpha": np.where(is_lit, 0.85, 0.2),
                "rate": [percent(own) if len(share) <= _MOST_WRITTEN else "" for own in share],
                "words": words,
            },
        )
        label = f"{percent(overall)} overall"
        style.fill(self._overall, {"x": [place(overall)], "y": [len(share) - 0.5], "text": [label]})
        marks = np.arange(0, top + step / 2, step)
        return dict(zip(place(marks).tolist(), (f"{100 * m:.3g}%" for m in marks), strict=True))
