"""Small multiples of a map: each feature's values above its relevance."""

import numpy as np
import xarray as xr
from bokeh.models import DataRange1d, HoverTool, LinearColorMapper, NumeralTickFormatter
from bokeh.palettes import Cividis256
from scipy.spatial import KDTree

from dcviz.analysis.describe.profiles import in_units, shorten
from dcviz.plots import style

PER_PAGE = 6
_PIXELS, _PITCH = 72, 2.1


class PlanesPlot:
    """Takes up to six features of `maps.planes`. Planes are rasters, which paint quickly."""

    def __init__(self, height: int = 210) -> None:
        ranges = {f"{side}_range": DataRange1d(range_padding=0.01) for side in "xy"}
        plot = self.figure = style.blank_figure(
            height, "planes", match_aspect=True, min_border=0, **ranges
        )
        plot.axis.visible = False
        plot.scatter([-0.55, PER_PAGE * _PITCH - 0.55], [0, 2.95], alpha=0)  # holds the frame still
        self._relevance = LinearColorMapper(style.SEQUENTIAL, low=0, high=1, nan_color="white")
        values = LinearColorMapper(Cividis256, low=0, high=1, nan_color="white")
        self._rows = [style.source("image", "x", "name", "shown") for _ in range(2)]
        for source, mapper, y in zip(
            self._rows, (values, self._relevance), (1.62, 0.3), strict=True
        ):
            images = plot.image("image", x="x", y=y, dw=1, dh=1, source=source, color_mapper=mapper)
            plot.add_tools(HoverTool(renderers=[images], tooltips="@name: @shown{0,0.[000]}"))
        self._labels = style.source("x", "y", "text")
        centred = {"text_align": "center", "text_baseline": "middle"}
        plot.text("x", "y", "text", source=self._labels, **centred, **style.text_style(size=11))
        style.colour_bar(plot, self._relevance, formatter=NumeralTickFormatter(format="0%"))

    def update(self, planes: xr.Dataset) -> None:
        """Draw the planes. Relevance has one scale in all, so that a dull one is pale."""
        places = np.column_stack([planes["grid_x"].values, planes["grid_y"].values])
        steps = ((np.arange(_PIXELS) + 0.5) / _PIXELS - 0.5) * (np.ptp(places, axis=0).max() + 1)
        pixels = np.stack(np.meshgrid(steps, steps), axis=-1) + places.max(axis=0) / 2
        gaps, unit = KDTree(places).query(pixels)

        def rasters(values: np.ndarray) -> list[np.ndarray]:
            return [
                np.where(gaps < 0.72, plane[unit], np.nan).astype(np.float32) for plane in values.T
            ]

        scaled, component, relevance = (
            planes[name].values for name in ("scaled", "component", "relevance")
        )
        shades = (scaled - scaled.min(axis=0)) / (np.ptp(scaled, axis=0) + 1e-300)
        names = planes["feature"].values.tolist()
        common = {"x": (_PITCH * np.arange(len(names))).tolist(), "name": names}
        self._rows[0].data = common | {"image": rasters(shades), "shown": rasters(component)}
        self._rows[1].data = common | dict.fromkeys(("image", "shown"), rasters(relevance))
        self._relevance.high = style.round_up(planes.attrs["top"])
        spans = [
            f"{in_units(values.min(), role)} to {in_units(values.max(), role)}"
            for values, role in zip(component.T, planes["role"].values, strict=True)
        ]
        shares = [
            f"relevance {share:.0%}" if share >= 0 else "" for share in planes["overall"].values
        ]
        self._labels.data = {
            "x": [x + 0.5 for x in common["x"]] * 3,
            "y": np.repeat([2.78, 1.47, 0.14], len(names)),
            "text": [*(shorten(name, 16) for name in names), *spans, *shares],
        }
