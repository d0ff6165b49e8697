"""A value on each cell of a self-organizing map, with regions outlined."""

import colorcet
import numpy as np
import xarray as xr
from bokeh.models import (
    CustomJSHover,
    DataRange1d,
    HoverTool,
    LinearColorMapper,
)

from dcviz.analysis.describe import maps
from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.fit import colour_index
from dcviz.core.metric.lattice import Lattice
from dcviz.core.types import Ints, Mask
from dcviz.plots import style

# Pale, so that names can be written on them and they are not taken for clusters.
_CLASS_COLOURS = [f"{colour}70" for colour in colorcet.glasbey_light[:64]]


class LatticePlot:
    """The map. Takes `maps.u_matrix` or `maps.unit_values`."""

    def __init__(self, height: int = 380) -> None:
        ranges = {f"{side}_range": DataRange1d(range_padding=0.01) for side in "xy"}
        plot = self.figure = style.blank_figure(
            height, "map", match_aspect=True, toolbar_location="left", min_border=2, **ranges
        )
        plot.axis.visible = False
        self._mapper = LinearColorMapper(style.SEQUENTIAL, low=0, high=1, nan_color="white")
        fill = {"field": "value", "transform": self._mapper}
        self._cells = plot.ngon(
            "x",
            "y",
            0.5,
            n=6,
            source=style.source("x", "y", "value"),
            fill_color=fill,
            line_color=None,
        )
        self._borders = style.source("x0", "y0", "x1", "y1")
        plot.segment(
            *self._borders.data, source=self._borders, color="#d55e00", width=1.6, line_cap="round"
        )
        columns = ("x", "y", "veil", "region", "hits", "majority", "purity")
        self._units = plot.ngon(
            "x",
            "y",
            0.5,
            n=6,
            source=style.source(*columns),
            fill_color="white",
            fill_alpha="veil",
            line_color=None,
        )
        self._names = style.source("x", "y", "text")
        centred = {"text_align": "center", "text_baseline": "middle"}
        plot.text("x", "y", "text", source=self._names, **centred, **style.text_style(size=11))
        self._badges = style.source("x", "y", "colour", "number")
        style.badges(plot, self._badges)
        self._bar = style.colour_bar(plot, self._mapper)
        self._classes = CustomJSHover(args={"names": []}, code="return names[value]")
        tooltips = [
            ("region", "@region"),
            ("rows", "@hits{0,0}"),
            ("mostly", "@majority{name} (@purity{0%})"),
        ]
        hover = HoverTool(
            renderers=[self._units],
            tooltips=tooltips,
            formatters={"@majority": self._classes},
            visible=False,
        )
        style.add_outline_tools(plot)
        plot.add_tools(hover)

    def update(
        self,
        lattice: Lattice,
        cells: xr.Dataset | None,
        table: xr.DataArray,
        regions: Ints,
        selected: Mask | None = None,
    ) -> None:
        """Draw `cells`, or with None each unit's majority class in the contingency `table`."""
        counts, names = table.values, [*map(str, table["category"].values), "no labelled row"]
        hits = counts.sum(axis=1)
        majority = np.where(hits > 0, counts.argmax(axis=1), len(names) - 1)
        named = np.empty(0, int)
        if cells is None:
            colours = np.where(hits > 0, majority % len(_CLASS_COLOURS), np.nan)
            cells = maps.unit_values(lattice, colours)
            self._mapper.update(palette=_CLASS_COLOURS, low=-0.5, high=len(_CLASS_COLOURS) - 0.5)
            middles, sizes = maps.patches(lattice, majority)
            lengths = np.array([min(len(names[c]), 12) for c in majority[middles]])
            roomy = (sizes >= lengths * len(lattice) / 300) & (hits[middles] > 0)
            named = middles[roomy]
        else:
            top = style.round_up(np.nanmax(cells["value"].values))
            self._mapper.update(palette=style.SEQUENTIAL, low=0, high=top)
        self._bar.visible = self._mapper.palette != _CLASS_COLOURS

        hexagons = lattice.kind == "hex"
        for renderer, spacing in ((self._cells, cells.attrs["spacing"]), (self._units, 1)):
            radius = 1.02 * spacing / np.sqrt(3 if hexagons else 2)
            renderer.glyph.update(
                n=6 if hexagons else 4, angle=0 if hexagons else np.pi / 4, radius=radius
            )
        self._cells.data_source.data = style.compact(
            x=cells["grid_x"].values, y=cells["grid_y"].values, value=cells["value"].values
        )
        x, y = lattice.positions.T
        self._units.data_source.data = style.compact(
            x=x,
            y=y,
            veil=np.zeros(len(x)) if selected is None else 0.75 * ~selected,
            region=regions,
            hits=hits,
            majority=majority,
            purity=counts.max(axis=1) / np.maximum(hits, 1e-300),
        )
        self._classes.args = {"names": names}
        sides = maps.borders(lattice, regions).T
        self._borders.data = style.compact(**dict(zip(self._borders.data, sides, strict=True)))
        texts = [shorten(names[c], 12) for c in majority[named]]
        self._names.data = {"x": x[named].tolist(), "y": y[named].tolist(), "text": texts}
        marked = maps.patches(lattice, regions)[0][: len(lattice) * self._bar.visible]
        self._badges.data = {
            "x": x[marked].tolist(),
            "y": y[marked].tolist(),
            "colour": colour_index(regions[marked]),
            "number": [str(region) for region in regions[marked]],
        }
