"""The figure of a geographic map: at true aspect, with a scale bar, and perhaps over tiles."""

from typing import Any, NamedTuple

import numpy as np
import shapely
from bokeh.models import (
    ColumnDataSource,
    CustomJS,
    CustomJSHover,
    DataRange1d,
    HoverTool,
    LinearColorMapper,
    Metric,
    PanTool,
    Range1d,
    ScaleBar,
    WheelZoomTool,
)

from dcviz.analysis.describe.atlas import Atlas, Outlines
from dcviz.core.types import Floats, Ints, Mask
from dcviz.plots import basemap, style
from dcviz.plots.map_numbers import RegionNumbers
from dcviz.plots.scales import ColourScale

_PADDING = 0.04
_ENDS = "x0", "y0", "x1", "y1"
# The opacity of rows, of rows over tiles, and of those outside a selection.
_SOLID, _OVER_TILES, _DIMMED = 0.85, 0.55, 0.2
# That of the cells around points: of a region's colour, which the dots repeat, and of a value.
_TINTED, _SHADED = 0.35, 0.75
_RESCALE = "ruler.setv({start: 0, end: (shown.end - shown.start) * ruler.tags[0]}, {sync: false})"
# Once the user has zoomed, Bokeh no longer keeps the aspect when the frame changes its shape.
_KEEP_ASPECT = """
if (plot.properties.inner_width.is_unset || plot.properties.inner_height.is_unset) return
const {x_range: x, y_range: y, inner_width: width, inner_height: height} = plot
if (!(x.have_updated_interactively && height > 0)) return
const middle = (x.start + x.end) / 2, half = ((y.end - y.start) * width) / height / 2
x.setv({start: middle - half, end: middle + half})
"""


class Colouring(NamedTuple):
    """`values` on a `scale`: one for each region, or else for each row."""

    values: Floats
    scale: ColourScale
    by_row: bool = False
    has_legend: bool = True


class MapFigure:
    """The map of an `Atlas`. Over tiles it is drawn in their Mercator projection."""

    def __init__(self, planar: bool, height: int) -> None:
        wheel, pan = WheelZoomTool(zoom_on_axis=False), PanTool()
        plot = self.figure = style.blank_figure(
            height,
            "regions",
            match_aspect=True,
            min_border=2,
            tools=[pan, wheel, "reset"],
            toolbar_location="left",
            x_range=DataRange1d(range_padding=_PADDING),
            y_range=DataRange1d(range_padding=_PADDING),
        )
        plot.axis.visible = False
        plot.outline_line_color = style.FAINT
        self._add_layers()
        self._numbers = RegionNumbers(plot)
        self._add_scale_bar(planar)
        style.add_outline_tools(plot)
        plot.toolbar.update(active_drag=pan, active_scroll=wheel)
        for name in ("inner_width", "inner_height"):
            plot.js_on_change(name, CustomJS(args={"plot": plot}, code=_KEEP_ASPECT))
        self._basemap: Any = None
        self._tiles_of: Any = None
        self._drawn: tuple[Atlas, bool] | None = None
        self._outlined: Outlines | None = None

    def _add_layers(self) -> None:
        plot, mapper = self.figure, LinearColorMapper(style.COLOURS, nan_color="#d0d0d0")
        shaded = {
            "fill_color": {"field": "shade", "transform": mapper},
            "fill_alpha": "alpha",
            "line_color": None,
        }
        self._polygons = style.source("xs", "ys", "shade", "alpha", "cluster")
        self._dots = style.source("x", "y", "shade", "alpha")
        self._cells = style.source("xs", "ys", "shade", "alpha", "cluster")
        self._borders, self._selected = style.source(*_ENDS), style.source(*_ENDS)
        self._frame = style.source("east", "north")
        polygons = plot.patches("xs", "ys", source=self._polygons, name="polygons", **shaded)
        cells = plot.patches("xs", "ys", source=self._cells, name="cells", **shaded)
        plot.scatter("x", "y", size=3.5, source=self._dots, name="dots", **shaded)
        plot.segment(*_ENDS, source=self._borders, color=style.INK, width=0.7, line_cap="round")
        for colour, width in (("white", 4.5), (style.INK, 2.2)):
            plot.segment(
                *_ENDS,
                source=self._selected,
                color=colour,
                width=width,
                line_cap="round",
                name="outline",
            )
        frame = plot.scatter("east", "north", source=self._frame, size=0, color=None)
        plot.x_range.renderers = plot.y_range.renderers = [frame]
        self._bar = style.colour_bar(plot, mapper, visible=False, name="map legend")
        style.set_ticks(self._bar, {})  # once drawn, a colour bar ignores a new ticker
        self._words = CustomJSHover(args={"lines": []}, code="return lines[value]")
        plot.add_tools(
            HoverTool(
                renderers=[cells, polygons],
                tooltips='<div style="max-width: 260px">@cluster{words}</div>',
                formatters={"@cluster": self._words},
                point_policy="follow_mouse",
                limit=1,
                visible=False,
            )
        )

    def _add_scale_bar(self, planar: bool) -> None:
        self._ruler, shown = Range1d(tags=[1]), self.figure.x_range
        rescale = CustomJS(args={"ruler": self._ruler, "shown": shown}, code=_RESCALE)
        for end in ("start", "end"):
            shown.js_on_change(end, rescale)
        ticks = [digit * 10.0**power for power in range(9) for digit in (1, 2, 5)]
        base, units = ("units", ["units"]) if planar else ("m", ["m", "km"])
        bar = ScaleBar(
            range=self._ruler,
            unit=units[-1],
            dimensional=Metric(base_unit=base, include=units, ticks=ticks),
            bar_length=0.1,
            location="bottom_left",
            bar_line_color=style.NEUTRAL,
            border_line_color=None,
            background_fill_color=None,
            padding=4,
            margin=4,
            **style.text_style("label_", 11),
        )
        self.figure.add_layout(bar)

    def shown(self, flat: Floats) -> Floats:
        """Return where (points, 2) of the flat map are drawn."""
        assert self._drawn is not None
        atlas, is_mercator = self._drawn
        return basemap.to_mercator(flat, atlas.scaler.projection) if is_mercator else flat

    def flat(self, shown: Floats) -> Floats:
        """Invert `shown`."""
        assert self._drawn is not None
        atlas, is_mercator = self._drawn
        return basemap.from_mercator(shown, atlas.scaler.projection) if is_mercator else shown

    def show_rows(self, atlas: Atlas, rows: Ints, over_tiles: bool, tiles: Any = None) -> None:
        """Place the polygons, or the dots of `rows`. That is sent only when it changes."""
        if over_tiles and self._basemap is None:
            self._basemap = self.figure.add_tile(basemap.tile_source(tiles), level="image")
        elif over_tiles and tiles != self._tiles_of:
            self._basemap.tile_source = basemap.tile_source(tiles)
        if self._basemap is not None:
            self._basemap.visible = over_tiles
            self._tiles_of = tiles if over_tiles else self._tiles_of
        if self._drawn == (atlas, over_tiles):
            return
        self._drawn, self._outlined = (atlas, over_tiles), None
        # A zoom means nothing in the other projection, and Bokeh forgets it at a new padding.
        for limits in (self.figure.x_range, self.figure.y_range):
            limits.range_padding = 1.01 * _PADDING if over_tiles else _PADDING
        east, north = self.shown(atlas.frame).T
        self._frame.data = {"east": east, "north": north}
        unit = self.shown(np.median(atlas.places, axis=0) + np.array([[0.0, 0], [1, 0]]))
        self._ruler.tags = [1 / float(np.linalg.norm(unit[1] - unit[0]))]
        if atlas.polygons is None:
            self._rows, (x, y) = rows, self.shown(atlas.places[rows]).T
            self._dots.data = style.compact(x=x, y=y, shade=0 * x, alpha=0 * x)
        else:
            self._rows, corners = self._patches(atlas.polygons)
            blank = np.zeros(len(self._rows))
            self._polygons.data = corners | style.compact(shade=blank, alpha=blank, cluster=blank)

    def _patches(self, shapes: np.ndarray) -> tuple[Ints, dict[str, Any]]:
        """Return the shape that each part belongs to, and the parts' corners.

        A part's holes follow its outer ring, each by a slit of no width, so they are not filled.
        """
        parts, owners = shapely.get_parts(shapely.orient_polygons(shapes), return_index=True)
        parts, owners = parts[~shapely.is_empty(parts)], owners[~shapely.is_empty(parts)]
        rings, ring_parts = shapely.get_rings(parts, return_index=True)
        corners = self.shown(shapely.get_coordinates(rings)).round(3)
        ends = np.cumsum(shapely.get_num_coordinates(rings)).tolist()
        lists: dict[str, Any] = {}
        for name, values in zip(("xs", "ys"), corners.T.tolist(), strict=True):
            paths: list[list[float]] = [[] for _ in parts]
            for part, start, end in zip(ring_parts.tolist(), [0, *ends], ends, strict=False):
                paths[part] += values[start:end] + paths[part][:1]
            lists[name] = paths
        return owners, lists

    def show_regions(self, outlines: Outlines, labels: Ints, colours: Ints) -> None:
        """Draw the borders and the numbers of a fit, unless they are there."""
        assert self._drawn is not None
        if outlines is self._outlined:
            return
        self._outlined = outlines
        self._borders.data = self._segments(outlines.borders)
        anchors = self._drawn[0].anchors(outlines, labels)
        self._numbers.show({region: self.shown(own) for region, own in anchors.items()}, colours)
        if outlines.cells is not None:
            self._owners, corners = self._patches(outlines.cells)
            blank = np.zeros(len(self._owners))
            self._cells.data = corners | style.compact(
                shade=blank, alpha=blank, cluster=self._owners
            )

    def paint(
        self, labels: Ints, colouring: Colouring, selected: Mask | None, outlined: int | None
    ) -> None:
        """Colour what is drawn, dim the rows that are not `selected`, and outline a region."""
        assert self._drawn is not None and self._outlined is not None
        rows, outlines = self._rows, self._outlined
        colouring.scale.show(self._bar)
        self._bar.visible = colouring.has_legend
        shades = colouring.values[rows if colouring.by_row else labels[rows]]
        alpha = np.full(len(rows), _OVER_TILES if self._drawn[1] else _SOLID)
        if selected is not None:
            alpha = np.where(selected[rows], alpha, _DIMMED)
        border = np.empty((0, 4)) if outlined is None else outlines.around(outlined)
        style.fill(self._selected, self._segments(border))
        if outlines.cells is None:
            _revise(self._polygons, shade=shades, alpha=alpha, cluster=labels[rows])
            return
        _revise(self._dots, shade=shades, alpha=alpha)
        owners = self._owners
        if colouring.by_row:
            shades = alpha = np.zeros(len(owners))
        else:
            shades = colouring.values[owners]
            alpha = np.full(len(owners), _SHADED if colouring.has_legend else _TINTED)
            alpha = np.minimum(alpha, _TINTED) if self._drawn[1] else alpha
            if selected is not None:
                alpha = np.where(owners == outlined, alpha, _DIMMED * alpha)
        _revise(self._cells, shade=shades, alpha=alpha)

    def describe(self, lines: list[str]) -> None:
        """Set what hovering over each region says."""
        self._words.args = {"lines": lines}

    def _segments(self, flat: Floats) -> dict[str, np.ndarray]:
        ends = self.shown(flat.reshape(-1, 2)).reshape(-1, 4).T
        return style.compact(**dict(zip(_ENDS, ends, strict=True)))


def _revise(source: ColumnDataSource, **columns: np.ndarray) -> None:
    """Send those of some columns that have changed, and leave the shapes where they are."""
    changed = {
        name: values
        for name, values in style.compact(**columns).items()
        if not np.array_equal(source.data[name], values, equal_nan=True)
    }
    if changed:
        source.data.update(changed)
