"""The Profiles view: clusters in words, and one group's features against all rows'."""

from typing import Any

import numpy as np
import xarray as xr
from bokeh.models import CustomJS, CustomJSTickFormatter, CustomJSTransform, HoverTool
from bokeh.plotting import figure

from dcviz.analysis.describe.profiles import in_units, profiles
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.plots import markup, style
from dcviz.plots.base import HEADER_HEIGHT, Pane, Section, View, one_of

REPORTED_NAME_LENGTH = 120
# A report draws bars for no more groups than this.
_MOST_REPORTED = 24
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

    def update(self, groups: xr.Dataset, selected: int | None = None) -> None:
        """List the clusters, with the `selected` one highlighted."""
        clusters = groups["cluster"].values
        self._lines.data = {
            "x": np.zeros(len(clusters)),
            "y": clusters.tolist(),
            "colour": style.colours_of(groups),
            "number": [str(k) for k in clusters],
            "rows": [f"{count:,}" for count in groups["rows"].values],
            "text": groups["description"].values.tolist(),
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


def cluster_profiles(result: Result, **options: int) -> xr.Dataset:
    """Profile a result's groups, and give them their colours."""
    groups = profiles(result.described, result.labels, result.n_clusters, True, **options)
    return style.coloured(groups, result.colours)


def group_table(groups: xr.Dataset, name: str) -> str:
    """Return what `ClusterList` draws as HTML, where long lines wrap."""
    columns = style.colours_of(groups), groups["rows"].values, groups["description"].values
    body = "".join(
        f"<tr><td>{markup.dot(colour)}{number}</td><td>{size:,}</td>"
        f"<td>{markup.text(words, 500)}</td></tr>"
        for number, (colour, size, words) in enumerate(zip(*columns, strict=True))
    )
    head = f"<tr><th>{name}</th><th>rows</th><th>what sets it apart</th></tr>"
    return f'<table class="groups">{head}{body}</table>'


def _bars(groups: xr.Dataset, cluster: int) -> figure:
    plot = ProfilePlot()
    plot.update(groups.isel(cluster=cluster), style.COLOURS[style.colours_of(groups)[cluster]])
    return plot.figure


class ProfilesView(View):
    """Every cluster in a line, which a click selects, and what sets the selection apart."""

    title = "Profiles"

    def __init__(self, result: Result, height: int) -> None:
        self._list, self._bars = ClusterList(), ProfilePlot(height - HEADER_HEIGHT)
        self.panes = [
            Pane(self._list.figure, on_click=self._clicked, scrolls=True),
            Pane(self._bars.figure, title="", note="vs all rows", width="max(36%, 320px)"),
        ]

    def update(self, result: Result, selection: Selection | None) -> None:
        """List the clusters, and profile the selection or else the largest cluster."""
        groups = cluster_profiles(result)
        self._list.update(groups, selection.cluster if selection else None)
        selection = selection or Selection(int(groups["rows"].values.argmax()))
        cluster = selection.cluster
        if selection.is_cluster:
            profile, name = groups.isel(cluster=cluster), f"{result.group_name.title()} {cluster}"
        else:
            chosen = selection.mask(result).astype(int)
            profile = profiles(result.described, chosen, 2).isel(cluster=1)
            name = f"{profile['rows'].item():,} selected rows"
        colour = style.MUTED if cluster is None else style.COLOURS[result.colours[cluster]]
        self._bars.update(profile, colour)
        self.panes[1].title = name

    def _clicked(self, result: Result, x: float, y: float) -> Selection | None:
        return Selection(round(y)) if 0 <= round(y) < result.n_clusters else None

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the groups as a table, and bars for each of the largest."""
        groups, name = cluster_profiles(result, name_length=REPORTED_NAME_LENGTH), result.group_name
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
        The rows to describe, as for ``fit``. With `y`, the lines name each cluster's classes.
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
    result = Result.of_model(model, X, y)
    groups = cluster_profiles(result)
    if cluster is not None:
        return _bars(groups, int(one_of("cluster", cluster, range(result.n_clusters))))
    lines = ClusterList()
    lines.update(groups)
    return lines.figure
