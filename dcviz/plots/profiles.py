"""The Profiles view: clusters in words, and one group's features against all rows'."""

from typing import Any

import numpy as np
import xarray as xr
from bokeh.models import CustomJS, CustomJSTickFormatter, CustomJSTransform, HoverTool
from bokeh.plotting import figure

from dcviz.analysis.describe.profiles import profiles
from dcviz.analysis.describe.rates import described, group_profiles, with_rates
from dcviz.analysis.describe.summary import applied
from dcviz.analysis.describe.traits import Traits
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.plots import markup, style
from dcviz.plots.base import HEADER_HEIGHT, Pane, Section, View, one_of

REPORTED_NAME_LENGTH = 120
_STILL_NAME_LENGTH = 46
# A report draws bars for no more groups than this.
_MOST_REPORTED = 24
_RATE_TITLE, _TRAITS_TITLE = "in new rows (95% interval)", "what sets it apart"
_LINE = 19
# Where the columns of a line end or begin, in pixels from its disc.
_ROWS_END, _STABILITY_END, _WORDS_START = 62, 116, 128
# Only the browser knows how much of a line fits.
_FIT = f"""
const pen = document.createElement("canvas").getContext("2d")
pen.font = "12px {style.FONT}"
const width = (!plot.properties.inner_width.is_unset && plot.inner_width) || 9999
const room = width * 0.975 - {_WORDS_START + 12}
return Array.from(xs, (text) => {{
  let end = text.length
  while (end > 1 && pen.measureText(text.slice(0, end)).width > room) end -= 1
  return end < text.length ? text.slice(0, end) + "…" : text
}})
"""
_SHORTEN = """
const width = plot.properties.outer_width.is_unset ? 0 : plot.outer_width
const name = names[tick] ?? ""
const most = length || Math.max(17, Math.floor(((width || 400) - 230) / 6.5))
const tail = Math.floor(most / 3)
return name.length <= most ? name : `${name.slice(0, most - tail - 1)}…${name.slice(-tail)}`
"""


class ClusterList:
    """A line for each cluster: its number, size, stability and words. Takes `profiles`."""

    def __init__(self, name: str = "clusters") -> None:
        plot = self.figure = style.blank_figure(_LINE, name, min_border=0)
        plot.axis.visible = False
        self._lines = style.source(
            "x", "y", "colour", "number", "rows", "stability", "text", "alpha"
        )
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
        style.badges(plot, self._lines, 18)
        self._head = style.source("x", "y", "rows", "stability", "text")
        fitted = {"field": "text", "transform": CustomJSTransform(args={"plot": plot}, v_func=_FIT)}
        for source, size, ink in ((self._lines, 12, style.INK), (self._head, 11, style.MUTED)):
            look = {"source": source, "text_baseline": "middle", **style.text_style("", size, ink)}
            plot.text("x", "y", "rows", x_offset=_ROWS_END, text_align="right", **look)
            plot.text("x", "y", "stability", x_offset=_STABILITY_END, text_align="right", **look)
            plot.text("x", "y", fitted, x_offset=_WORDS_START, **look)
        plot.js_on_change(
            "inner_width", CustomJS(args={"lines": self._lines}, code="lines.change.emit()")
        )
        plot.x_range.update(start=-0.025, end=1)
        plot.add_tools(
            HoverTool(renderers=[bands], tooltips="@rows rows: @text", point_policy="follow_mouse")
        )

    def update(self, groups: xr.Dataset, selected: int | None = None) -> None:
        """List the clusters, with the `selected` one highlighted."""
        clusters = groups["cluster"].values
        self._lines.data = {
            "x": np.zeros(len(clusters)),
            "y": clusters.tolist(),
            "colour": style.colours_of(groups),
            "number": [str(k) for k in clusters],
            "rows": [f"{count:,}" for count in groups["rows"].values],
            "stability": _stabilities(groups),
            "text": groups.get("line", groups["description"]).values.tolist(),
            "alpha": 0.14 * (clusters == selected),
        }
        words = f"{_RATE_TITLE}; {_TRAITS_TITLE}" if _has(groups, "rate") else _TRAITS_TITLE
        stability = "stability" if any(_stabilities(groups)) else ""
        head = {"x": 0, "y": -1, "rows": "rows", "stability": stability, "text": words}
        self._head.data = {name: [value] for name, value in head.items()}
        lines = max(len(clusters), 10) + 1
        self.figure.update(height=_LINE * lines, min_height=_LINE * lines)
        self.figure.y_range.update(start=lines - 1.5, end=-1.5)


def _has(groups: xr.Dataset, name: str) -> bool:
    return name in groups and any(groups[name].values)


def _stabilities(groups: xr.Dataset) -> list[str]:
    values = groups.get("stability", np.nan * groups["rows"]).values
    return ["" if np.isnan(value) else f"{value:.2f}" for value in values]


class ProfilePlot:
    """Bars for the features in which one group differs most. Takes `profiles`.

    Without a `name_length`, names are cut to suit the figure's width.
    """

    def __init__(self, height: int = 190, n_bars: int = 8, name_length: int = 0) -> None:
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
        parts = {"names": [], "plot": plot, "length": name_length}
        self._labels = CustomJSTickFormatter(args=parts, code=_SHORTEN)
        plot.yaxis[0].update(ticker=list(range(n_bars)), formatter=self._labels)
        plot.y_range.update(start=n_bars - 0.5, end=-0.5)
        plot.add_tools(HoverTool(renderers=[self._glyph], tooltips="@name: @values"))

    def update(self, groups: xr.Dataset, cluster: int, colour: str = style.MUTED) -> None:
        """Draw one group's profile, each bar labelled with its value and the whole table's."""
        traits = Traits(groups)
        bars = [traits.bar(cluster, feature) for feature in traits.leading(cluster, self._n_bars)]
        names, deviations = [bar.name for bar in bars], np.array([bar.deviation for bar in bars])
        values = [f"{bar.value} vs {bar.overall}" for bar in bars]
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


def group_table(groups: xr.Dataset, name: str) -> str:
    """Return what `ClusterList` draws as HTML, where long lines wrap."""
    columns = {
        name: [f"{markup.dot(colour)}{k}" for k, colour in enumerate(style.colours_of(groups))],
        "rows": [f"{size:,}" for size in groups["rows"].values],
        "stability": _stabilities(groups),
    }
    for title, part in ((_RATE_TITLE, "rate"), (_TRAITS_TITLE, "description")):
        if part in groups:
            columns[title] = [markup.text(words, 500) for words in groups[part].values]
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    head = "".join(f"<th>{title}</th>" for title in columns)
    lines = ("</td><td>".join(cells) for cells in zip(*columns.values(), strict=True))
    body = "".join(f"<tr><td>{line}</td></tr>" for line in lines)
    return f'<table class="groups"><tr>{head}</tr>{body}</table>'


def _bars(groups: xr.Dataset, cluster: int) -> figure:
    plot = ProfilePlot(name_length=_STILL_NAME_LENGTH)
    plot.update(groups, cluster, style.COLOURS[style.colours_of(groups)[cluster]])
    return plot.figure


class ProfilesView(View):
    """Every cluster in a line, which a click selects, and what sets the selection apart."""

    title = "Profiles"

    def __init__(self, result: Result, height: int) -> None:
        self._list, self._bars = ClusterList(), ProfilePlot(height - HEADER_HEIGHT)
        self._profiled: tuple[Result, xr.Dataset] | None = None
        self.panes = [
            Pane(self._list.figure, on_click=self._clicked, scrolls=True),
            Pane(self._bars.figure, title="", note="vs all rows", width="max(36%, 345px)"),
        ]

    def update(self, result: Result, selection: Selection | None) -> None:
        """List the clusters, and profile the selection or else the most distinct cluster."""
        if self._profiled is None or not result.same_partition(self._profiled[0]):
            self._profiled = (
                result,
                described(profiles(result.described, result.labels, result.n_clusters)),
            )
        groups = style.coloured(with_rates(self._profiled[1], result), result.colours)
        self._list.update(groups, selection.cluster if selection else None)
        distinctness = np.sqrt(groups["rows"].values) * np.sum(
            groups["deviation"].values ** 2, axis=1
        )
        selection = selection or Selection(int(distinctness.argmax()))
        cluster = selection.cluster
        colour = style.MUTED if cluster is None else style.COLOURS[result.colours[cluster]]
        if cluster is not None and selection.is_cluster:
            self._bars.update(groups, cluster, colour)
            name = f"{result.group_name.title()} {cluster}"
        else:
            chosen = selection.mask(result).astype(int)
            self._bars.update(profiles(result.described, chosen, 2), 1, colour)
            name = f"{chosen.sum():,} selected rows"
        self.panes[1].title = name

    def _clicked(self, result: Result, x: float, y: float) -> Selection | None:
        return Selection(round(y)) if 0 <= round(y) < result.n_clusters else None

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the groups as a table, and bars for each of the largest."""
        groups = style.coloured(group_profiles(result, REPORTED_NAME_LENGTH), result.colours)
        name = result.group_name
        largest = np.sort(np.argsort(-groups["rows"].values, kind="stable")[:_MOST_REPORTED])
        bars = [Pane(_bars(groups, k), title=f"{name.title()} {k}") for k in largest]
        which = f"The {len(bars)} largest" if len(bars) < result.n_clusters else f"Each {name}"
        has_long_names = max(map(len, groups["feature"].values)) > 20
        return [
            Section(f"The {name}s", [Pane(html=group_table(groups, name))]),
            Section(f"{which} against all rows", bars, 520 if has_long_names else 340),
        ]


def plot_profiles(model: Any, X: Any, y: Any = None, *, cluster: int | None = None) -> figure:
    """Draw a line of words on each cluster, or bars for what sets one cluster apart.

    Parameters
    ----------
    model : estimator
        A fitted clustering.
    X, y
        The rows to describe, as for ``fit``. With `y`, the lines give each cluster's rate for new
        rows. If these are the training rows, that takes a cross-validation, as in `summarize`.
    cluster : int, optional
        The cluster to draw bars for.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> model = dcviz.DiscriminativeClustering(4).fit(X, y)
    >>> dcviz.plot_profiles(model, X, y, cluster=0)
    figure(...)
    """
    result = applied(model, X, y) if cluster is None else Result.of_model(model, X, y)
    groups = style.coloured(group_profiles(result), result.colours)
    if cluster is not None:
        return _bars(groups, int(one_of("cluster", cluster, range(result.n_clusters))))
    lines = ClusterList()
    lines.update(groups)
    return lines.figure
