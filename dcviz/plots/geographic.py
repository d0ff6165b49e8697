"""The Regions view: a geographic map at true aspect, over the rows."""

from typing import Any

import numpy as np
import shapely
from bokeh.models import (
    CustomJS,
    CustomJSHover,
    DataRange1d,
    HoverTool,
    LinearColorMapper,
    Metric,
    Range1d,
    ScaleBar,
)
from bokeh.palettes import Viridis256
from bokeh.plotting import figure

from dcviz.analysis.describe import segments
from dcviz.analysis.describe.atlas import Atlas, Outlines
from dcviz.analysis.describe.layout import inside
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.describe.rates import has_rates, is_ordered
from dcviz.analysis.describe.summary import applied
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.core.types import Floats, Ints, Mask
from dcviz.data import geography
from dcviz.plots import style
from dcviz.plots.base import STILL_HEIGHT, Chapter, Menu, Pane, Section, View, one_of
from dcviz.plots.scales import ColourScale

# The colour menu's values, where these are not the number of a paired feature.
_BY_TARGET, _BY_REGION, _BY_CLASS = -3, -2, -1
_STILL_HEIGHT = STILL_HEIGHT + 100
_EARTH = 6_378_137.0
_RESCALE = "ruler.setv({start: 0, end: (shown.end - shown.start) * ruler.tags[0]}, {sync: false})"


class GeoPlot:
    """The map of an `Atlas`. With a basemap it is drawn in the tiles' Mercator projection."""

    def __init__(self, planar: bool, height: int) -> None:
        ranges = {f"{side}_range": DataRange1d(range_padding=0.02) for side in "xy"}
        plot = self.figure = style.blank_figure(
            height,
            "regions",
            match_aspect=True,
            min_border=2,
            tools="pan,wheel_zoom,reset",
            toolbar_location="left",
            **ranges,
        )
        plot.axis.visible = False
        plot.outline_line_color = style.FAINT
        self._mapper = LinearColorMapper(Viridis256, low=0, high=1, nan_color="#d0d0d0")
        shaded = {
            "fill_color": {"field": "shade", "transform": self._mapper},
            "fill_alpha": "alpha",
            "line_color": None,
        }
        self._cells = style.source("xs", "ys", "colour", "alpha", "cluster")
        self._tiles = style.source("xs", "ys", "shade", "alpha", "cluster")
        self._dots = style.source("x", "y", "shade", "alpha")
        self._borders = style.source("x0", "y0", "x1", "y1")
        tiles = plot.patches("xs", "ys", source=self._tiles, **shaded)
        plot.scatter("x", "y", size=3.5, source=self._dots, **shaded)
        cells = plot.multi_polygons(
            "xs",
            "ys",
            source=self._cells,
            fill_color={"field": "colour", "transform": self._mapper},
            fill_alpha="alpha",
            line_color=style.INK,
            line_width=0.7,
        )
        plot.segment(*self._borders.data, source=self._borders, color=style.INK, width=0.7)
        self._badges = style.source("x", "y", "colour", "number")
        style.badges(plot, self._badges, 17)
        self._bar = style.colour_bar(plot, self._mapper, visible=False)
        self._words = CustomJSHover(args={"lines": []}, code="return lines[value]")
        plot.add_tools(
            HoverTool(
                renderers=[cells, tiles],
                tooltips='<div style="max-width: 260px">@cluster{words}</div>',
                formatters={"@cluster": self._words},
                point_policy="follow_mouse",
                limit=1,
                visible=False,
            )
        )
        style.add_outline_tools(plot)

        self._ruler = Range1d(tags=[1])
        rescale = CustomJS(args={"ruler": self._ruler, "shown": plot.x_range}, code=_RESCALE)
        for end in ("start", "end"):
            plot.x_range.js_on_change(end, rescale)
        ticks = [digit * 10.0**power for power in range(9) for digit in (1, 2, 5)]
        unknown = Metric(base_unit="units", include=["units"], ticks=ticks)
        units = {"unit": "units", "dimensional": unknown} if planar else {"unit": "km"}
        look = {
            "location": "bottom_left",
            "border_line_color": None,
            "background_fill_alpha": 0.6,
            "padding": 4,
            "margin": 4,
        }
        plot.add_layout(
            ScaleBar(range=self._ruler, **units, **look, **style.text_style("label_", 11))
        )
        self._basemap: Any = None
        self._drawn: tuple[Atlas, bool] | None = None

    def shown(self, flat: Floats) -> Floats:
        """Return where points of the flat map are drawn."""
        assert self._drawn is not None
        atlas, mercator = self._drawn
        if not mercator:
            return flat
        lon, lat = np.radians(geography.unproject(flat, atlas.scaler.projection)).T
        return _EARTH * np.column_stack([lon, np.arcsinh(np.tan(lat.clip(-1.48, 1.48)))])

    def places(self) -> Floats:
        """Return where each of the atlas's rows lies, drawn or not."""
        assert self._drawn is not None
        return self.shown(self._drawn[0].places)

    def show_rows(self, atlas: Atlas, rows: Ints, basemap: bool) -> None:
        """Place the polygons, or the dots of `rows`. That is sent only when it changes."""
        if self._drawn == (atlas, basemap):
            return
        self._drawn = atlas, basemap
        if basemap and self._basemap is None:
            self._basemap = self.figure.add_tile("OpenStreetMap Mapnik", level="image", alpha=0.7)
        if self._basemap is not None:
            self._basemap.visible = basemap
        middle = self.shown(np.array([[0.0, 0], [1, 0]]))
        self._ruler.tags = [1 / float(np.linalg.norm(middle[1] - middle[0]))]
        if atlas.polygons is None:
            self._rows, (x, y) = rows, self.shown(atlas.places[rows]).T
            self._dots.data = style.compact(x=x, y=y, shade=0 * x, alpha=0 * x)
        else:
            parts, self._rows = shapely.get_parts(atlas.polygons, return_index=True)
            # The largest are drawn first, so that an enclave comes out on top.
            order = np.argsort(-shapely.area(shapely.envelope(parts)))
            self._rows = self._rows[order]
            xs, ys = zip(*(self._ring(part.exterior) for part in parts[order]), strict=True)
            blank = np.zeros(len(parts))
            self._tiles.data = {"xs": list(xs), "ys": list(ys)} | style.compact(
                shade=blank, alpha=blank, cluster=blank
            )

    def _ring(self, ring: Any) -> list[list[float]]:
        return list(self.shown(shapely.get_coordinates(ring)).round(3).T.tolist())

    def update(
        self,
        outlines: Outlines,
        labels: Ints,
        colours: Ints,
        marks: Ints,
        descriptions: list[str],
        values: Floats | None = None,
        selected: Mask | None = None,
        shading: tuple[Floats, ColourScale] | None = None,
    ) -> None:
        """Draw regions in their `colours`, the large ones with `marks`.

        With `shading` they are filled by a value of each, and with `values` each row by its own.
        """
        assert self._drawn is not None
        (atlas, basemap), rows = self._drawn, self._rows
        fills, scale = shading or (
            1.0 * colours,
            ColourScale(style.COLOURS, -0.5, len(style.COLOURS) - 0.5),
        )
        shades = fills[labels[rows]]
        if values is not None:
            shades = values[rows]
            known = shades[~np.isnan(shades)]
            low, high = np.quantile(known, [0.02, 0.98]) if len(known) else (0, 1)
            scale = ColourScale(list(Viridis256), low, high if high > low else low + 1)
        scale.show(self._bar)
        self._bar.visible = values is not None or shading is not None
        alpha = (
            np.full(len(rows), 0.6 if basemap else 0.85)
            if selected is None
            else np.where(selected[rows], 1, 0.12)
        )
        self._words.args = {"lines": [f"Region {k}: {text}" for k, text in enumerate(descriptions)]}
        if outlines.cells is None:
            assert outlines.borders is not None
            self._tiles.data.update(style.compact(shade=shades, alpha=alpha, cluster=labels[rows]))
            ends = self.shown(outlines.borders.reshape(-1, 2)).reshape(-1, 4).T
            self._borders.data = style.compact(**dict(zip(self._borders.data, ends, strict=True)))
        else:
            self._dots.data.update(style.compact(shade=shades, alpha=alpha))
            opacity = 0.3 if shading is None else 0.75
            if selected is not None:
                opacity /= 4
            self._fill(outlines.cells, fills, opacity if values is None else 0)
        self._mark(atlas.places[rows], labels[rows], colours, marks, values is None)

    def _fill(self, cells: np.ndarray, colours: Floats, alpha: float) -> None:
        rings = [
            [
                [self._ring(ring) for ring in shapely.get_rings(part)]
                for part in shapely.get_parts(cell)
            ]
            for cell in cells
        ]
        self._cells.data = {
            name: [[[ring[axis] for ring in part] for part in cell] for cell in rings]
            for axis, name in enumerate(("xs", "ys"))
        } | style.compact(
            colour=colours, alpha=np.full(len(cells), alpha), cluster=np.arange(len(cells))
        )

    def _mark(
        self, places: Floats, labels: Ints, colours: Ints, marks: Ints, visible: bool
    ) -> None:
        """Put a disc in each region, the widest first, leaving out any that would hide another."""
        groups = {k: places[labels == k] for k in np.unique(labels).tolist() if visible}
        room = np.ptp(places, axis=0).max() / 17
        kept: dict[int, Floats] = {}
        for k in sorted(groups, key=lambda k: -groups[k].std(axis=0).sum()):
            middle = np.median(groups[k], axis=0)
            roomy = groups[k].std(axis=0).sum() > 0.3 * room
            if roomy and all(np.hypot(*(middle - other)) > room for other in kept.values()):
                kept[k] = middle
        x, y = self.shown(np.reshape(list(kept.values()), (-1, 2))).T
        numbers = [str(marks[k]) for k in kept]
        self._badges.data = style.compact(x=x, y=y, colour=colours[list(kept)]) | {
            "number": numbers
        }


def _paired_features(result: Result) -> list[str]:
    return result.described_features if result.is_associative else []


class RegionsView(View):
    """A click selects a region, and a lasso or box the rows in it."""

    title = "Regions"
    main = True

    @staticmethod
    def applies(result: Result) -> bool:
        """To models of a location."""
        return result.is_geographic

    def __init__(self, result: Result, height: int) -> None:
        self._plot = GeoPlot(result.is_planar, height)
        self._basemap = Menu("basemap", None, False, visible=not result.is_planar)
        self._colour = Menu("colour", {}, None)
        unplaced = 0 if result.given is None else result.given.columns.n_unplaced
        self.panes = [
            Pane(
                self._plot.figure,
                title=self.title,
                note=f"{unplaced:,} rows have no location" if unplaced else "",
                menus=[self._basemap, self._colour],
                on_click=self._clicked,
                on_lasso=self._lassoed,
            )
        ]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Draw the regions, dimming the rows outside the selection."""
        assert result.atlas is not None and result.outlines is not None
        self._offer(result)
        by, marks, colours = self._colour.value, np.arange(result.n_clusters), result.colours
        shading, pane = None, self.panes[0]
        pane.title = self.title
        if by == _BY_TARGET:
            measure = measure_of(result)
            estimates = (
                measure.estimates["estimate"].where(measure.estimates["labelled"] > 0).values
            )
            shading = estimates, ColourScale.of_measure(measure, estimates)
            pane.title = f"{self.title} by {measure.title}"
        elif by == _BY_CLASS and has_rates(result):
            main = result.rates["estimate"].values.argmax(axis=1)
            if is_ordered(result.target) and not result.is_associative:
                shading = 1.0 * main, ColourScale.of_ordered(result.class_names)
            else:
                marks, colours = main, style.type_index(main)
        self._plot.show_rows(result.atlas, result.rows.shown, self._basemap.value)
        self._plot.update(
            result.outlines,
            result.labels,
            colours,
            marks,
            descriptions=segments.lines(result),
            values=result.described.raw[:, by] if by >= 0 else None,
            selected=None if selection is None else selection.mask(result),
            shading=shading,
        )

    def _offer(self, result: Result) -> None:
        """List what the regions can be coloured by. A quantity's are first coloured by it."""
        choices, is_quantity = {"by region": _BY_REGION}, result.rows.response is not None
        if result.rows.target is not None and not result.is_associative:
            choices[f"by {shorten(measure_of(result).title, 40)}"] = _BY_TARGET
        if not (is_quantity and self.is_live):
            choices["by main type" if result.is_associative else "by main class"] = _BY_CLASS
        # The space keeps a column called "region" apart from the first choice.
        choices |= {f"by {name} ": index for index, name in enumerate(_paired_features(result))}
        self._colour.offer(choices, default=_BY_TARGET if is_quantity else _BY_REGION)

    def _clicked(self, result: Result, x: float, y: float) -> Selection | None:
        places = self._plot.places()
        gaps = np.linalg.norm(places - [x, y], axis=1)
        is_near = gaps.min() < 0.04 * np.ptp(places, axis=0).max()
        return Selection(int(result.labels[gaps.argmin()])) if is_near else None

    def _lassoed(self, result: Result, corners: Floats) -> Selection | None:
        return Selection.of_rows(result, inside(self._plot.places(), corners))

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the map, a little taller than other figures."""
        return [Section(Chapter.PICTURES, cls.still(result, _STILL_HEIGHT).panes)]


def plot_regions(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    colour: str = "region",
    boundary: Any = None,
    basemap: bool = False,
) -> figure:
    """Draw a geographic model's regions over its rows.

    Parameters
    ----------
    model : estimator
        A clustering that was fitted with ``geographic=True``.
    X, y
        The locations and the target or paired columns, as for ``fit``.
    colour : str
        "region", or with `y` also "target" (each region's estimate, as in `summarize`), "class"
        (its main one) or a paired feature.
    boundary : GeoDataFrame, GeoSeries or shapely polygon, optional
        Cut the regions to this, and not to the data's footprint.
    basemap : bool
        Whether to draw on OpenStreetMap, whose tiles the browser then fetches.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> houses = dcviz.datasets.load("california")[::20]
    >>> X, Y = houses[["lon", "lat"]], houses[["median_income"]]
    >>> model = dcviz.AssociativeClustering((6, 3), geographic=True).fit(X, Y)
    >>> dcviz.plot_regions(model, X, Y, colour="median_income")
    figure(...)
    """
    result = applied(model, X, y, boundary=boundary)
    if not result.is_geographic:
        raise ValueError("Regions need a model that was fitted with geographic=True.")
    choices = {"region": _BY_REGION}
    if y is not None:
        choices |= {name: index for index, name in enumerate(_paired_features(result))}
        choices |= (
            {"class": _BY_CLASS}
            if result.is_associative
            else {"class": _BY_CLASS, "target": _BY_TARGET}
        )
    by = choices[one_of("colour", colour, list(choices))]
    return RegionsView.still(result, _STILL_HEIGHT, colour=by, basemap=basemap).figure
