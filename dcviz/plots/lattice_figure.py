"""The figure of a self-organizing map: coloured cells, regions, a selection, rows and names."""

from typing import Any

import numpy as np
from bokeh.models import DataRange1d, HoverTool, LinearColorMapper, NoOverlap
from bokeh.plotting import figure

from dcviz.analysis.describe import maps
from dcviz.analysis.result import Result
from dcviz.core.metric.lattice import Lattice
from dcviz.core.types import Floats, Mask
from dcviz.plots import style
from dcviz.plots.labels import Labels, frame_size
from dcviz.plots.layers import Area, Layer
from dcviz.plots.marks import RowMarks

# No colour scale of a map or a plane has this colour.
SELECTED = "#d6009b"
ENDS = "x0", "y0", "x1", "y1"
_DISC_SIZE, _VEIL, _FAINT_BORDERS, _RANGE_PADDING = 19, 0.5, 0.3, 0.02
# The frame of a figure that no browser has measured is taken to be so many times its height.
_USUAL_ASPECT = 1.15


def cell_shape(lattice: Lattice, spacing: float) -> dict[str, Any]:
    """Return the properties of an ngon that tile a lattice whose cells are `spacing` apart."""
    if lattice.kind == "hex":
        return {"n": 6, "angle": 0, "radius": 1.02 * spacing / np.sqrt(3)}
    return {"n": 4, "angle": np.pi / 4, "radius": 1.02 * spacing / np.sqrt(2)}


def extent(lattice: Lattice) -> Floats:
    """Return the width and the height of a lattice's cells."""
    cell = [1, 2 / np.sqrt(3) if lattice.kind == "hex" else 1]
    return np.asarray(np.ptp(lattice.positions, axis=0) + cell)


def segments(sides: Floats) -> dict[str, np.ndarray]:
    """Return the columns of a source of `ENDS`."""
    return style.compact(**dict(zip(ENDS, sides.T, strict=True)))


class LatticePlot:
    """The map. Its cells are those of `maps.u_matrix` or `maps.unit_values`."""

    def __init__(self, height: int) -> None:
        ranges = {f"{side}_range": DataRange1d(range_padding=_RANGE_PADDING) for side in "xy"}
        plot = self.figure = style.blank_figure(
            height, "map", match_aspect=True, toolbar_location="left", min_border=2, **ranges
        )
        plot.axis.visible = False
        mapper = LinearColorMapper(style.SEQUENTIAL, low=0, high=1, nan_color="#00000000")
        self._cells = _cells(plot, "value", fill_color={"field": "value", "transform": mapper})
        self._outline = style.source(*ENDS)
        look = {"color": style.INK, "width": 1.3, "line_cap": "round"}
        self._borders = plot.segment(*ENDS, source=style.source(*ENDS), **look)
        columns = "veil", "region", "hits", "labelled", "words", "names"
        self._units = _cells(plot, *columns, fill_color="white", fill_alpha="veil")
        plot.x_range.renderers = plot.y_range.renderers = [self._units]
        plot.segment(*ENDS, source=self._outline, color=SELECTED, width=3, line_cap="round")
        self._discs = style.source("x", "y", "colour", "number")
        style.badges(plot, self._discs, _DISC_SIZE)
        self.marks, self.labels = RowMarks(plot), Labels(plot)
        self._bar = style.colour_bar(plot, mapper, **bar_title_style())
        self._bar.major_label_policy = NoOverlap(min_distance=0)  # room for an alphabet
        style.set_ticks(self._bar, {})  # a bar that is drawn would ignore another ticker
        self._hover = HoverTool(renderers=[self._units], visible=False, attachment="left")
        self.marks.hover.attachment = "right"
        style.add_outline_tools(plot)
        plot.add_tools(self._hover, self.marks.hover)

    def update(
        self, result: Result, layer: Layer, selected: Mask | None, names: list[str] | None
    ) -> None:
        """Draw a layer, with the `selected` units outlined, and some `names` by unit to hover.

        The `labels` are then empty, for the caller to write and show.
        """
        assert result.regions is not None
        lattice, regions, cells = result.lattice, result.regions, layer.cells
        layer.scale.show(self._bar)
        self._bar.title = style.plain(layer.legend)
        self._cells.glyph.update(**cell_shape(lattice, cells.attrs["spacing"]))
        style.fill(
            self._cells.data_source,
            style.compact(
                x=cells["grid_x"].values, y=cells["grid_y"].values, value=cells["value"].values
            ),
        )
        self._draw_units(result, layer, selected, names)
        style.fill(self._borders.data_source, segments(maps.borders(lattice, regions)))
        self._borders.glyph.line_alpha = 1 if layer.shows_regions else _FAINT_BORDERS
        chosen = np.zeros(len(lattice), bool) if selected is None else selected
        style.fill(self._outline, segments(maps.outline(lattice, chosen)))
        middles = np.array(
            [own[0] for own in maps.patches(lattice, regions) if layer.shows_regions], int
        )
        style.fill(
            self._discs,
            {
                "x": lattice.positions[middles, 0].tolist(),
                "y": lattice.positions[middles, 1].tolist(),
                "colour": result.colours[regions[middles]],
                "number": [str(region) for region in regions[middles]],
            },
        )
        self._lattice, frame = lattice, self._frame
        self.labels.begin(lattice.positions.max(axis=0) / 2, self._scale, frame)
        self.labels.avoid(lattice.positions[middles], _DISC_SIZE / 2 - 1)

    def _draw_units(
        self, result: Result, layer: Layer, selected: Mask | None, names: list[str] | None
    ) -> None:
        lattice = result.lattice
        tooltips = [("region", "@region"), ("rows", "@hits{0,0}")]
        if any(layer.words):
            tooltips += [("labelled", "@labelled{0,0}"), ("in new rows", "@words")]
        self._hover.tooltips = tooltips + ([] if names is None else [("such as", "@names")])
        self._units.glyph.update(**cell_shape(lattice, 1))
        style.fill(
            self._units.data_source,
            style.compact(
                x=lattice.positions[:, 0],
                y=lattice.positions[:, 1],
                veil=np.zeros(len(lattice)) if selected is None else _VEIL * ~selected,
                region=np.asarray(result.regions),
                hits=np.bincount(result.cells, minlength=len(lattice)),
                labelled=np.bincount(result.cells, result.rows.classes >= 0, len(lattice)),
            )
            | {"words": layer.words, "names": names or [""] * len(lattice)},
        )

    def name_areas(self, areas: list[Area]) -> None:
        """Write each area's name on its innermost free unit, or else next to its middle."""
        for text, units in areas:
            places = self._lattice.positions[units]
            if not self.labels.write_on(text, places, is_strong=True):
                self.labels.write_beside(text, places[0], _DISC_SIZE / 2, is_strong=True)

    def region_at(self, x: float, y: float) -> int | None:
        """Return the region whose disc is drawn at a point, if any."""
        discs = self._discs.data
        gaps = np.hypot(np.subtract(discs["x"], x), np.subtract(discs["y"], y)) * self._scale
        return int(discs["number"][gaps.argmin()]) if np.any(gaps <= _DISC_SIZE / 2 + 1) else None

    @property
    def _frame(self) -> Floats:
        return frame_size(self.figure, _USUAL_ASPECT * self.figure.height)

    @property
    def _scale(self) -> float:
        """The pixels between two units."""
        return float(np.min(self._frame / extent(self._lattice)) / (1 + _RANGE_PADDING))


def _cells(plot: figure, *columns: str, **look: Any) -> Any:
    source = style.source("x", "y", *columns)
    return plot.ngon("x", "y", 0.5, n=6, source=source, line_color=None, **look)


def bar_title_style() -> dict[str, Any]:
    """Return the properties of a colour bar's title."""
    return style.text_style("title_", 11, style.NEUTRAL) | {"title_text_font_style": "normal"}
