"""The regions' numbers on a geographic map. The browser places them anew at each zoom."""

import numpy as np
from bokeh.models import CustomJS
from bokeh.plotting import figure

from dcviz.core.types import Floats, Ints
from dcviz.plots import style

_DIAMETER = 18
# A number takes the first of its region's anchors that is in view and free. Failing that it stands
# beside one, on a line. If there is no room there either, it waits for a closer zoom.
_PLACE = """
if (plot.properties.inner_width.is_unset || plot.properties.inner_height.is_unset) return
const {data} = source, {x_range, y_range, inner_width: width, inner_height: height} = plot
const scale = width / (x_range.end - x_range.start)
if (!(scale > 0 && height > 0)) return
const radius = diameter / 2, taken = [], waiting = []
const inView = ([x, y], margin) =>
  x > margin && x < width - margin && y > margin && y < height - margin
const isFree = ([x, y]) =>
  inView([x, y], radius) && taken.every(([u, v]) => Math.hypot(x - u, y - v) > diameter + 1)
const put = (row, anchor, spot) => {
  if (spot) taken.push(spot)
  for (const [x, y, pixel] of [["x0", "y0", spot && anchor], ["x", "y", spot]]) {
    data[x][row] = pixel ? x_range.start + pixel[0] / scale : NaN
    data[y][row] = pixel ? y_range.start + pixel[1] / scale : NaN
  }
}
for (let row = 0; row < data.number.length; row++) {
  const anchors = Array.from(data.xs[row], (x, i) => [
    (x - x_range.start) * scale, (data.ys[row][i] - y_range.start) * scale,
  ]).filter((pixel) => inView(pixel, 0))
  const spot = anchors.find(isFree)
  put(row, spot, spot)
  if (!spot && anchors.length) waiting.push([row, anchors[0]])
}
for (const [row, [x, y]] of waiting) {
  const around = [1.2, 2.2, 3.2].flatMap((ring) =>
    Array.from({length: 16}, (_, i) => [
      x - ring * diameter * Math.cos((i * Math.PI) / 8),
      y - ring * diameter * Math.sin((i * Math.PI) / 8),
    ]))
  put(row, [x, y], around.find(isFree))
}
source.change.emit()
"""


class RegionNumbers:
    """White discs, which show on any colouring, each ringed in its region's colour."""

    def __init__(self, plot: figure) -> None:
        self._source = source = style.source("x", "y", "x0", "y0", "xs", "ys", "ring", "number")
        plot.segment("x0", "y0", "x", "y", source=source, color=style.NEUTRAL, width=1)
        plot.scatter(
            "x",
            "y",
            size=_DIAMETER - 1,
            source=source,
            fill_color="white",
            fill_alpha=0.92,
            line_color=style.by_cluster("ring"),
            line_width=1.5,
        )
        plot.text(
            "x",
            "y",
            "number",
            source=source,
            text_align="center",
            text_baseline="middle",
            text_font_style="bold",
            name="numbers",
            **style.text_style(size=10, colour=style.INK),
        )
        place = CustomJS(args={"plot": plot, "source": source, "diameter": _DIAMETER}, code=_PLACE)
        source.js_on_change("data", place)
        for name in ("inner_width", "inner_height"):
            plot.js_on_change(name, place)
        for limits in (plot.x_range, plot.y_range):
            limits.js_on_change("end", place)

    def show(self, anchors: dict[int, Floats], colours: Ints) -> None:
        """Number the regions, given where each may be. The first ones are the surest of room."""
        x, y = np.array([own[0] for own in anchors.values()]).T
        self._source.data = {
            **style.compact(x=x, y=y, x0=x, y0=y, ring=colours[list(anchors)]),
            "xs": [own[:, 0].round(3).tolist() for own in anchors.values()],
            "ys": [own[:, 1].round(3).tolist() for own in anchors.values()],
            "number": [str(region) for region in anchors],
        }
