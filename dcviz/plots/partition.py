"""Rows on a plane, coloured by cluster, with the cells' borders where they are exact."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from bokeh.models import CustomJSHover, HoverTool
from bokeh.plotting import figure

from dcviz.analysis.describe.layout import Axis
from dcviz.analysis.describe.profiles import shorten
from dcviz.core.types import Floats, Ints, Mask
from dcviz.plots import style


class PartitionPlot:
    """A scatter of the drawn rows. See `Layout.to_dataset` for what it takes."""

    def __init__(self, height: int = 380, name: str = "partition") -> None:
        plot = self.figure = style.blank_figure(
            height, name, tools="pan,wheel_zoom,reset", toolbar_location="right"
        )
        plot.outline_line_color = style.RULE
        self._cells = style.source("xs", "ys", "colour")
        self._rows = style.source("x", "y", "colour", "cluster", "category", "alpha")
        self._badges = style.source("x", "y", "colour", "number", "size")
        self._bounds: Floats | None = None
        plot.patches(
            "xs",
            "ys",
            source=self._cells,
            fill_color=style.by_cluster(),
            fill_alpha=0.1,
            line_color=style.MUTED,
        )
        self._dots = plot.scatter(
            "x",
            "y",
            source=self._rows,
            fill_color=style.by_cluster(),
            fill_alpha="alpha",
            line_color=None,
        )
        style.badges(plot, self._badges, "size")
        style.add_outline_tools(plot)
        self._names = CustomJSHover(args={"names": []}, code="return names[value]")
        hover = HoverTool(
            renderers=[self._dots],
            tooltips=[("cluster", "@cluster"), ("class", "@category{name}")],
            formatters={"@category": self._names},
            limit=1,
            visible=False,
        )
        plot.add_tools(hover)

    def update(
        self, rows: xr.Dataset, colours: Ints, selected: Mask | None = None, by_class: bool = False
    ) -> None:
        """Draw the rows in their clusters' `colours` or `by_class`, dimming the unselected."""
        positions, clusters = rows["position"].values, rows["cluster"].values
        self._fit(
            positions,
            refit=self.figure.xaxis[0].axis_label != _title(rows.attrs["axes"][0].title)
            or self.figure.yaxis[0].axis_label != _title(rows.attrs["axes"][1].title),
        )
        self._rows.data = {
            "x": positions[:, 0].astype(np.float32),
            "y": positions[:, 1].astype(np.float32),
            "colour": style.type_index(rows["category"].values) if by_class else colours[clusters],
            "cluster": clusters.astype(np.uint16),
            "category": rows["category"].values.astype(np.uint16),
            "alpha": np.full(len(clusters), 0.7, np.float32)
            if selected is None
            else np.where(selected, 0.95, 0.08).astype(np.float32),
        }
        self._dots.glyph.size = float(np.clip(200 / np.sqrt(len(clusters)), 4, 8))
        self._names.args = {"names": rows.attrs["categories"]}
        cells = rows.attrs["cells"]
        self._cells.data = {
            "xs": [corners[:, 0].tolist() for corners in cells],
            "ys": [corners[:, 1].tolist() for corners in cells],
            "colour": colours[: len(cells)],
        }
        present = np.unique(clusters)
        middles = np.array([positions[clusters == k].mean(axis=0) for k in present])
        self._badges.data = {
            "x": middles[:, 0],
            "y": middles[:, 1],
            "colour": colours[present],
            "number": [str(k) for k in present],
            "size": [21 if len(present) <= 30 else 16] * len(present),
        }
        label_axes(self.figure, rows.attrs["axes"])
        self._positions, self._clusters = positions, clusters

    def _fit(self, positions: Floats, refit: bool) -> None:
        """Frame the rows, unless the frame still suits them: it should not jitter in a drag."""
        tight = np.array([positions.min(axis=0), positions.max(axis=0)])
        span = np.where(tight[1] > tight[0], tight[1] - tight[0], 1)
        if not refit and self._bounds is not None:
            slack = (tight - self._bounds) * [[1], [-1]] / span
            if np.all((slack >= 0) & (slack < 0.2)):
                return
        self._bounds = tight + 0.05 * span * [[-1], [1]]
        for limits, (low, high) in zip(
            (self.figure.x_range, self.figure.y_range), self._bounds.T, strict=True
        ):
            limits.update(start=low, end=high, reset_start=low, reset_end=high)

    def cluster_at(self, x: float, y: float) -> int | None:
        """Return the cluster whose number or row is drawn at a point, if any."""
        spans = [limits.end - limits.start for limits in (self.figure.x_range, self.figure.y_range)]
        badges = self._badges.data
        for places, clusters in [
            (np.column_stack([badges["x"], badges["y"]]), badges["number"]),
            (self._positions, self._clusters),
        ]:
            distances = np.linalg.norm((places - [x, y]) / spans, axis=1)
            if distances.min() < 0.03:
                return int(clusters[distances.argmin()])
        return None


def label_axes(plot: figure, axes: Sequence[Axis]) -> None:
    """Give a figure's two axes their titles and ticks."""
    for axis, wanted in zip(plot.axis, axes, strict=True):
        axis.axis_label = _title(wanted.title)
        style.set_ticks(axis, wanted.ticks)


def _title(text: str) -> str:
    return style.plain(shorten(text, 56))
