"""The look that all figures share."""

import re
from typing import Any

import colorcet
import numpy as np
import xarray as xr
from bokeh.models import (
    BasicTicker,
    BoxSelectTool,
    ColorBar,
    ColumnDataSource,
    DataRange1d,
    FixedTicker,
    LassoSelectTool,
    Legend,
    LinearColorMapper,
    Range1d,
)
from bokeh.palettes import Blues256
from bokeh.plotting import figure

from dcviz.analysis.result import N_COLOURS, colour_index

INK, MUTED, RULE, ACCENT = "#1f2933", "#5f6b7a", "#dfe3e8", "#0072b2"
# In HTML the colours come from the page's variables, which a dark theme sets.
CSS_INK, CSS_MUTED = f"var(--dcviz-ink, {INK})", f"var(--dcviz-muted, {MUTED})"
CSS_RULE, CSS_ACCENT = f"var(--dcviz-rule, {RULE})", f"var(--dcviz-accent, {ACCENT})"
CSS_PAPER = "var(--dcviz-paper, white)"
CSS_SURFACE = f"color-mix(in srgb, {CSS_INK} 5%, {CSS_PAPER})"
# Figures are transparent. Within their frames, text and lines have greys that show on any paper.
NEUTRAL, FAINT = "#6c7785", "#8592a34d"
# Around the frames, Bokeh reads these properties from the page at each painting.
_FIGURE_CSS = """
:host {
  --bk-major-label-text-color: var(--dcviz-muted);
  --bk-axis-label-text-color: var(--dcviz-muted);
  --bk-label-text-color: var(--dcviz-ink);
}
.bk-events:focus-visible, :host { outline: none !important; }
"""
FONT = "system-ui, -apple-system, Segoe UI, Helvetica, Arial, sans-serif"
CURVE_HEIGHT = 300

# The first ten, from Okabe and Ito's and Paul Tol's sets, stay apart in colour blindness.
_SAFE = "#0072b2 #e69f00 #009e73 #cc79a7 #56b4e9 #d55e00 #332288 #999933 #882255 #666666"
_CLUSTERS: list[str] = _SAFE.split() + colorcet.glasbey_dark[: N_COLOURS - 10]
# Types, and classes on a map, take Paul Tol's other sets, so as not to pass for clusters.
_TYPES = "#4477aa #ee6677 #228833 #ccbb44 #33bbee #aa3377 #ee7733 #44aa99 #663333 #8877cc"
COLOURS = _CLUSTERS + _TYPES.split() + colorcet.glasbey_dark[70:100]
GREY_INDEX = COLOURS.index("#666666")
SEQUENTIAL: list[str] = list(Blues256[:20:-4])
DIVERGING: list[str] = colorcet.CET_D1A[2::4]


def type_index(types: Any) -> np.ndarray:
    """Return each type's position in `COLOURS`."""
    return (len(_CLUSTERS) + np.asarray(types) % (len(COLOURS) - len(_CLUSTERS))).astype(np.uint8)


def coloured(data: xr.Dataset, colours: np.ndarray) -> xr.Dataset:
    """Give the clusters of a Dataset other positions in `COLOURS` than their usual ones."""
    return data.assign_coords(colour=("cluster", colours[data["cluster"].values]))


def colours_of(data: xr.Dataset) -> np.ndarray:
    """Return the position in `COLOURS` of each of a Dataset's clusters."""
    return (
        data["colour"].values if "colour" in data.coords else colour_index(data["cluster"].values)
    )


def add_outline_tools(plot: figure) -> None:
    """Add a lasso and a box that only report their outline: Python finds the rows, drawn or not."""
    nothing = plot.scatter("x", "y", source=source("x", "y"))
    lasso = LassoSelectTool(renderers=[nothing], continuous=False)
    plot.add_tools(lasso, BoxSelectTool(renderers=[nothing]))
    plot.toolbar.active_drag = lasso


def by_cluster(field: str = "colour") -> dict[str, Any]:
    """Return a colour specification that reads `colour_index` values from a column."""
    mapper = LinearColorMapper(COLOURS, low=-0.5, high=len(COLOURS) - 0.5)
    return {"field": field, "transform": mapper}


def source(*columns: str) -> ColumnDataSource:
    """Return an empty source that the browser never echoes back to Python."""
    return ColumnDataSource({name: [] for name in columns}, syncable=False)


def fill(source: ColumnDataSource, data: dict[str, Any]) -> None:
    """Give a source its data, unless it has them: Bokeh would send and paint them all the same."""
    old = source.data
    if old.keys() != data.keys() or not all(_same(old[name], data[name]) for name in data):
        source.data = data


def _same(first: Any, second: Any) -> bool:
    """Compare two columns, whose entries may be lists of any length."""
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(_same, first, second))
    return np.array_equal(first, second, equal_nan=np.asarray(first).dtype.kind == "f")


def blank_figure(height: int, name: str, **options: Any) -> figure:
    """Return a plain figure that fills its width, with ranges for the caller to set."""
    settings = {"x_range": Range1d(), "y_range": Range1d(), "tools": "", "toolbar_location": None}
    plot = figure(height=height, sizing_mode="stretch_width", name=name, **settings | options)
    plot.toolbar.logo = None
    plot.update(stylesheets=[_FIGURE_CSS], background_fill_color=None, border_fill_color=None)
    plot.grid.visible = False
    plot.outline_line_color = None
    for axis in plot.axis:
        axis.update(
            axis_line_color=FAINT,
            major_tick_line_color=FAINT,
            minor_tick_line_color=None,
            major_tick_in=0,
            **text_style("major_label_", 11, MUTED),
            **text_style("axis_label_", 11, MUTED),
            axis_label_text_font_style="normal",
        )
    return plot


def curve_figure(height: int, name: str, x_title: str, y_title: str) -> figure:
    """Return a figure that frames its curves, with level rules and a legend to the right."""
    plot = blank_figure(
        height,
        name,
        x_range=DataRange1d(range_padding=0.2),
        y_range=DataRange1d(range_padding=0.35),
        x_axis_label=x_title,
        y_axis_label=y_title,
    )
    plot.ygrid[0].update(visible=True, grid_line_color=FAINT)
    legend = Legend(
        border_line_color=None, background_fill_color=None, **text_style("label_", 11, INK)
    )
    plot.add_layout(legend, "right")
    return plot


def text_style(prefix: str = "", size: int = 12, colour: Any = NEUTRAL) -> dict[str, Any]:
    """Return the properties of text, under the `prefix` that a Bokeh model gives them."""
    properties = {"text_font": FONT, "text_font_size": f"{size}px", "text_color": colour}
    if not prefix:  # a glyph would take a bare string for the name of a column
        properties["text_font"] = {"value": FONT}
    return {prefix + name: value for name, value in properties.items()}


def plain(text: str) -> str:
    """Keep an axis's text from being read as TeX, by a space of no width after each opener."""
    for opener in ("$", "\\"):
        text = text.replace(opener, opener + "\u200b")
    return text


def wrapped(text: str, letters: int) -> str:
    """Break text into lines of so many `letters`, only at spaces and after underscores."""
    lines = [""]
    for word in re.findall(r"[^ _]*[ _]*", text):
        if lines[-1] and len(lines[-1] + word.rstrip()) > letters:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines).rstrip()


def set_ticks(axis: Any, ticks: dict[float, str] | None) -> None:
    """Mark an axis at the given places only, or with None leave it to Bokeh."""
    labels = {place: plain(text) for place, text in (ticks or {}).items()}
    if isinstance(axis.ticker, FixedTicker) == (ticks is None):
        axis.ticker = BasicTicker() if ticks is None else FixedTicker()
    if ticks is not None:
        axis.ticker.ticks = list(ticks)
    axis.major_label_overrides = labels


def colour_bar(plot: figure, mapper: LinearColorMapper, **options: Any) -> ColorBar:
    """Add a slim legend for a colour scale, to the right of the plot."""
    bar = ColorBar(
        color_mapper=mapper,
        width=8,
        background_fill_color=None,
        padding=4,
        ticker=BasicTicker(desired_num_ticks=4),
        major_tick_line_color=None,
        **text_style("major_label_", 10, MUTED),
        **options,
    )
    plot.add_layout(bar, "right")
    return bar


def badges(plot: figure, data: ColumnDataSource, size: Any = 19) -> Any:
    """Draw numbered discs, from the columns x, y, colour and number. Return the numbers."""
    plot.scatter(
        "x",
        "y",
        size=size,
        source=data,
        fill_color=by_cluster(),
        line_color="white",
        line_width=1.5,
    )
    return plot.text(
        "x",
        "y",
        "number",
        source=data,
        text_align="center",
        text_baseline="middle",
        text_font_style="bold",
        **text_style(size=11, colour="white"),
    )


def round_up(value: float) -> float:
    """Round up coarsely, so that a colour scale seldom changes between two fits."""
    step = 10 ** np.floor(np.log10(max(value, 1e-9)))
    return float(np.ceil(2 * value / step) * step / 2) or 1.0


def compact(**columns: np.ndarray) -> dict[str, np.ndarray]:
    """Return numeric columns in single precision, which halves what is sent."""
    return {name: np.asarray(values, np.float32) for name, values in columns.items()}
