"""Clusters in words, and one group's features against the whole table's."""

import numpy as np
import xarray as xr
from bokeh.models import CustomJS, CustomJSTickFormatter, CustomJSTransform, HoverTool

from dcviz.analysis.describe.profiles import in_units
from dcviz.plots import style

_LINE = 21
# Only the browser knows how much of a line fits.
_FIT = f"""
const pen = document.createElement("canvas").getContext("2d")
pen.font = "12px {style.FONT}"
const room = plot.properties.inner_width.is_unset ? 9999 : (plot.inner_width || 9999) * 0.975 - 80
return Array.from(xs, (text) => {{
  let end = text.length
  while (end > 1 && pen.measureText(text.slice(0, end)).width > room) end -= 1
  return end < text.length ? text.slice(0, end) + "…" : text
}})
"""
_SHORTEN = """
const width = plot.properties.outer_width.is_unset ? 0 : plot.outer_width
const name = names[tick] ?? "", most = Math.max(17, Math.floor(((width || 400) - 230) / 6.5))
const tail = Math.floor(most / 3)
return name.length <= most ? name : `${name.slice(0, most - tail - 1)}…${name.slice(-tail)}`
"""


class ClusterList:
    """A line for each cluster: its number, size and description. Takes `profiles`."""

    def __init__(self, name: str = "clusters") -> None:
        plot = self.figure = style.blank_figure(_LINE, name, min_border=0)
        plot.axis.visible = False
        self._lines = style.source("x", "y", "colour", "number", "rows", "text", "alpha")
        bands = plot.hbar(
            "y",
            1,
            right=2,
            left=-1,
            source=self._lines,
            color=style.ACCENT,
            line_color=None,
            alpha="alpha",
        )
        style.badges(plot, self._lines)
        common = {"source": self._lines, "text_baseline": "middle"}
        plot.text(
            "x",
            "y",
            "rows",
            x_offset=58,
            text_align="right",
            **common,
            **style.text_style(colour=style.MUTED),
        )
        fitted = CustomJSTransform(args={"plot": plot}, v_func=_FIT)
        cut = {"field": "text", "transform": fitted}
        plot.text("x", "y", cut, x_offset=68, **common, **style.text_style())
        plot.js_on_change(
            "inner_width", CustomJS(args={"lines": self._lines}, code="lines.change.emit()")
        )
        plot.x_range.update(start=-0.025, end=1)
        plot.add_tools(
            HoverTool(renderers=[bands], tooltips="@rows rows: @text", point_policy="follow_mouse")
        )

    def update(self, profiles: xr.Dataset, selected: int | None = None) -> None:
        """List the clusters, with the `selected` one highlighted."""
        clusters = profiles["cluster"].values
        self._lines.data = {
            "x": np.zeros(len(clusters)),
            "y": clusters.tolist(),
            "colour": style.colours_of(profiles),
            "number": [str(k) for k in clusters],
            "rows": [f"{count:,}" for count in profiles["rows"].values],
            "text": profiles["description"].values.tolist(),
            "alpha": 0.14 * (clusters == selected),
        }
        lines = max(len(clusters), 10)
        self.figure.update(height=_LINE * lines, min_height=_LINE * lines)
        self.figure.y_range.update(start=lines - 0.5, end=-0.5)


class ProfilePlot:
    """Bars for the features in which one group differs most. Takes one cluster of `profiles`."""

    def __init__(self, height: int = 190, n_bars: int = 8) -> None:
        plot = self.figure = style.blank_figure(
            height, "profile", min_border=0, min_border_right=12
        )
        self._n_bars = n_bars
        self._bars = style.source("y", "deviation", "name", "values", "align", "shift")
        self._glyph = plot.hbar("y", 0.62, "deviation", source=self._bars, line_color=None)
        plot.vspan(x=[0], line_color=style.MUTED)
        plot.text(
            0,
            "y",
            "values",
            source=self._bars,
            text_align="align",
            x_offset="shift",
            text_baseline="middle",
            **style.text_style(size=10),
        )
        plot.xaxis.axis_label = "standard deviations"
        plot.xaxis.axis_label_standoff = 0
        plot.xaxis[0].ticker.desired_num_ticks = 4
        plot.yaxis[0].update(
            axis_line_color=None, major_tick_line_color=None, major_label_text_color=style.INK
        )
        self._labels = CustomJSTickFormatter(args={"names": [], "plot": plot}, code=_SHORTEN)
        plot.yaxis[0].update(ticker=list(range(n_bars)), formatter=self._labels)
        plot.y_range.update(start=n_bars - 0.5, end=-0.5)
        plot.add_tools(HoverTool(renderers=[self._glyph], tooltips="@name: @values"))

    def update(self, profile: xr.Dataset, colour: str = style.MUTED) -> None:
        """Draw the profile, each bar labelled with its value and the whole table's."""
        top = profile.isel(feature=np.argsort(-np.abs(profile["deviation"].values))[: self._n_bars])
        deviations, names = top["deviation"].values, top["feature"].values.tolist()
        parts = (top[name].values.tolist() for name in ("typical", "overall", "role", "digits"))
        values = [
            f"{in_units(own, *form)} vs {in_units(every, *form)}"
            for own, every, *form in zip(*parts, strict=True)
        ]
        self._bars.data = {
            "y": list(range(len(names))),
            "deviation": deviations,
            "name": names,
            "values": values,
            "align": ["right" if deviation > 0 else "left" for deviation in deviations],
            "shift": np.where(deviations > 0, -5.0, 5.0),
        }
        self._glyph.glyph.fill_color = colour
        reach = max(1.05 * np.abs(deviations).max(), 1)
        self.figure.x_range.update(start=-reach, end=reach)
        self._labels.args = self._labels.args | {"names": [style.plain(name) for name in names]}
