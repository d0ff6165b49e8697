"""The table of clusters by classes, as a heat map, or of two classes as bars of one's rate."""

from typing import Any, Literal

import numpy as np
import xarray as xr
from bokeh.models import CustomJS, CustomJSHover, HoverTool, LinearColorMapper, NumeralTickFormatter
from bokeh.plotting import figure

from dcviz.analysis.describe.crosstab import arrange
from dcviz.analysis.describe.measures import ClassRate
from dcviz.analysis.describe.profiles import shorten, shorten_all
from dcviz.analysis.describe.rates import has_rates, is_ordered
from dcviz.analysis.describe.summary import applied
from dcviz.analysis.result import Result
from dcviz.analysis.selection import Selection
from dcviz.core.stats.scores import contingency
from dcviz.core.types import Floats
from dcviz.data.target import Target
from dcviz.plots import style
from dcviz.plots.base import (
    REPORTED_HEIGHT,
    STILL_HEIGHT,
    Chapter,
    Menu,
    Pane,
    Section,
    View,
    one_of,
)
from dcviz.plots.rate_bars import RateBars

Measure = Literal["count", "share", "residual"]

_FORMATS = {"count": "{:,.0f}", "share": "{:.0%}", "residual": "{:+z.0f}"}
# From this share of the scale's end, a cell is too dark for black figures.
_DARK_FROM = {"count": 0.6, "share": 0.6, "residual": 0.45}
_HOVERED = (*_FORMATS, "low", "high")
_TITLES = {"count": "rows counted", "share": "rates in new rows", "residual": "residuals"}
# With more classes the table takes a report's whole width.
_NARROW_CLASSES = 12
_TICK_LETTERS, _SLANTED_LETTERS = 12, 22
# Up to so many names stand upright, in lines of fewer letters if need be. More are slanted.
_UPRIGHT_CLASSES, _FEWEST_LETTERS, _LETTERS_ACROSS = 6, 9, 56
_SMALLEST_DISC = 15
# Only the browser knows how wide a column is, and so whether numbers and names fit in one.
_FIT = """
const [columns, digits, letters, wrapped, slanted] = marks.tags
const known = !plot.properties.inner_width.is_unset && plot.inner_width
const width = (known || 450) / columns / 1.11
for (const text of figures) text.setv({visible: width >= 6 * digits + 2}, {sync: false})
const upright = letters == 1 || width >= 6.5 * letters + 4
axis.setv({
  major_label_orientation: upright ? 0 : width > 28 ? 0.9 : Math.PI / 2,
  major_label_overrides: new Map(upright ? wrapped : slanted),
}, {sync: false})
"""


class ContingencyPlot:
    """A heat map with a numbered disc beside each row. See `crosstab.arrange` for what it takes."""

    def __init__(self, height: int, group_name: str = "cluster") -> None:
        plot = self.figure = style.blank_figure(height, "contingency", min_border_left=2)
        plot.yaxis.visible = False
        plot.xaxis[0].update(axis_line_color=None, major_tick_line_color=None, major_tick_out=0)
        self._cells = style.source("x", "y", "value", *_HOVERED, "cluster")
        self._texts = [style.source("x", "y", "text") for _ in range(2)]
        self._badges = style.source("x", "y", "colour", "number", "size")
        self._marks = style.source("x", "y")
        self._mapper = LinearColorMapper(style.SEQUENTIAL, low=0, high=1, nan_color="#f7f9fb")
        cells = self._heat = plot.rect(
            "x",
            "y",
            1,
            1,
            source=self._cells,
            fill_color={"field": "value", "transform": self._mapper},
            line_color="white",
            line_alpha=0.6,
        )
        centred = {"text_align": "center", "text_baseline": "middle"}
        self._figures = [
            plot.text("x", "y", "text", source=texts, **centred, **style.text_style(colour=ink))
            for texts, ink in zip(self._texts, (style.INK, "white"), strict=True)
        ]
        self._outlines = plot.rect(
            "x",
            "y",
            1,
            1,
            source=self._marks,
            fill_color=None,
            line_color=style.INK,
            line_width=1.5,
        )
        parts = {
            "plot": plot,
            "marks": self._marks,
            "figures": self._figures,
            "axis": plot.xaxis[0],
        }
        fit = CustomJS(args=parts, code=_FIT)
        plot.js_on_change("inner_width", fit)
        self._marks.js_on_change("tags", fit)
        self._rates = RateBars(plot)
        self._numbers = style.badges(plot, self._badges, "size")
        self._bar = style.colour_bar(plot, self._mapper, formatter=NumeralTickFormatter())
        self._names = CustomJSHover(args={"names": []}, code="return names[value]")
        self._tooltips = [
            (group_name, "@cluster"),
            ("class", "@x{name}"),
            ("rows counted", "@count{0,0.[0]}"),
            ("in new rows", "@share{0.0%} (@low{0.0%} to @high{0.0%})"),
            ("residual", "@residual{+0.0}"),
        ]
        self._hover = HoverTool(renderers=[cells], formatters={"@x": self._names})
        plot.add_tools(self._hover)

    def update(
        self,
        table: xr.Dataset,
        measure: Measure,
        selected: Floats | None = None,
        *,
        shaded: bool = True,
        as_bars: int | None = None,
        brief: dict[int, str] | None = None,
    ) -> None:
        """Draw one `measure`, outlining the cells where `selected` counts any rows.

        `as_bars` is a column whose rates are drawn in place of the cells. `brief` has names by
        column, for where the whole ones do not fit.
        """
        values, clusters = table[measure].values, table["cluster"].values
        names = table["category"].values.tolist()
        n_rows, n_columns = values.shape
        y, x = (index.ravel().astype(np.uint16) for index in np.indices(values.shape))
        style.fill(
            self._cells,
            {
                "x": x,
                "y": y,
                "cluster": clusters[y].astype(np.uint16),
                "value": np.where(shaded, values, np.nan).ravel().astype(np.float32),
            }
            | {name: table[name].values.ravel().astype(np.float32) for name in _HOVERED},
        )
        top = style.round_up(np.abs(np.nan_to_num(values)).max())
        if measure == "residual":
            top = max(top, 4)  # or noise would look like structure
            self._mapper.update(palette=style.DIVERGING, low=-top, high=top)
        else:
            self._mapper.update(palette=style.SEQUENTIAL, low=0, high=top)
        self._bar.formatter.format = "0.[0]%" if measure == "share" else "0.[0]a"
        self._heat.visible = self._outlines.visible = as_bars is None
        self._bar.visible = shaded and as_bars is None
        written = values if as_bars is None else np.zeros_like(values)
        digits = self._write(written, measure, top, shaded)

        pitch = (self.figure.height - 50) / n_rows
        # Discs that would be too small for their numbers stand in several files, by turns.
        files = int(np.ceil(_SMALLEST_DISC / pitch))
        gutter = max(0.11, 0.04 * files) * n_columns
        self.figure.x_range.update(start=-0.5 - gutter, end=n_columns - 0.5)
        self.figure.y_range.update(start=n_rows - 0.5, end=-0.5)
        size = np.clip(pitch, _SMALLEST_DISC, 21)
        self._numbers.glyph.text_font_size = "11px" if size >= 19 else "8px"
        style.fill(
            self._badges,
            {
                "x": -0.5 - gutter * (files - 0.5 - np.arange(n_rows) % files) / files,
                "y": np.arange(n_rows, dtype=np.uint16),
                "colour": style.colours_of(table),
                "number": list(map(str, clusters)),
                "size": np.full(n_rows, size),
            },
        )
        marked = np.argwhere(selected > 0) if selected is not None else np.empty((0, 2))
        style.fill(self._marks, {"x": marked[:, 1].tolist(), "y": marked[:, 0].tolist()})
        self._names.args = {"names": names}
        is_rated = not np.isnan(table["share"].values).all()
        self._hover.tooltips = self._tooltips if is_rated else self._tooltips[:-2]
        ticks = self._rates.update(table, as_bars, selected)
        slanted = ticks or brief or dict(enumerate(shorten_all(names, _SLANTED_LETTERS)))
        ticks = ticks or dict(enumerate(_wrapped(names)))
        style.set_ticks(self.figure.xaxis[0], ticks)
        self._marks.tags = [
            n_columns,
            digits,
            max(len(line) for tick in ticks.values() for line in tick.split("\n")),
            *([[at, style.plain(name)] for at, name in own.items()] for own in (ticks, slanted)),
        ]
        self._clusters, self._n_columns = clusters, n_columns if as_bars is None else 0

    def _write(self, values: Floats, measure: Measure, top: float, shaded: bool) -> int:
        """Write values in the cells, only large ones if there are many. Return the longest."""
        n_rows, n_columns = values.shape
        dense = n_columns > 12
        y, x = np.nonzero(np.abs(values) > (0.2 * top if dense else 1e-6))
        texts = [_FORMATS[measure].format(value) for value in values[y, x]]
        texts = [text.strip("%+") if dense else text for text in texts]
        if n_rows > 26:
            y, x, texts = y[:0], x[:0], []
        dark = shaded & (np.abs(values[y, x]) > _DARK_FROM[measure] * top)
        for renderer, own in zip(self._figures, (~dark, dark), strict=True):
            renderer.glyph.text_font_size = "9px" if dense else "11px"
            words = np.array(texts)[own].tolist()
            style.fill(
                renderer.data_source, {"x": x[own].tolist(), "y": y[own].tolist(), "text": words}
            )
        return max(map(len, texts), default=0)

    def cell_at(self, x: float, y: float) -> tuple[int | None, int | None]:
        """Return the cluster and the column at a point; beside or below the table, one is None."""
        row, column = round(y), round(x)
        return (
            int(self._clusters[row]) if 0 <= row < len(self._clusters) else None,
            column if 0 <= column < self._n_columns else None,
        )


def _wrapped(names: list[str]) -> list[str]:
    """Break the classes' names into lines, or if they are many shorten them."""
    if len(names) > _UPRIGHT_CLASSES:
        return shorten_all(names, _SLANTED_LETTERS)
    letters = int(np.clip(_LETTERS_ACROSS // len(names), _FEWEST_LETTERS, _TICK_LETTERS))
    return [style.wrapped(name, letters) for name in shorten_all(names, 4 * _TICK_LETTERS)]


class ContingencyView(View):
    """The table of all rows. A click selects a cell, a cluster or a class."""

    title = "Contingency table"
    main = True

    @staticmethod
    def applies(result: Result) -> bool:
        """To classes."""
        return result.target.outcome == "classes"

    def __init__(self, result: Result, height: int) -> None:
        self._plot = ContingencyPlot(height, result.group_name)
        measures = {"rates": "share", "counts": "count", "residuals": "residual"}
        usual = "residual" if result.is_associative else "share"
        self._measure = Menu("measure", measures, usual, width=110)
        self.panes = [
            Pane(self._plot.figure, title="", menus=[self._measure], on_click=self._clicked)
        ]

    def update(self, result: Result, selection: Selection | None) -> None:
        """Draw the table, outlining the cells that hold much of the selection."""
        target, measure, pane = result.target, self._measure.value, self.panes[0]
        rates = result.rates if has_rates(result) else None
        table = arrange(result.table(), target.classes, is_ordered(target), rates)
        self._column_of, marked = table.attrs["column_of"], None
        if selection is not None:
            rows, shape = selection.mask(result), (result.n_clusters, table.sizes["category"])
            columns = np.append(self._column_of, -1)[result.rows.classes[rows]]
            chosen = contingency(result.labels[rows], columns, shape)
            marked = chosen[table["cluster"].values] > 0.1 * chosen.max()
        pane.title = f"{result.group_name.title()}s × {shorten(target.name, 80)}"
        pane.note, bars = _TITLES[measure], None
        if measure == "share" and len(target.classes) == 2:
            rate = ClassRate(result)
            pane.title, pane.note = f"Rate of {rate.title}", "thicker bars have more rows"
            bars = self._column_of[rate.position]
            lines = np.argsort(table["cluster"].values)[rate.order]
            table, marked = table.isel(cluster=lines), None if marked is None else marked[lines]
        table = style.coloured(table, result.colours)
        if measure == "residual" and result.verdict is not None and not result.differs:
            pane.note = "no differences beyond chance"
        brief = None  # a type's name is a phrase, which is of no use cut short
        if result.is_associative and len(target.classes) == table.sizes["category"]:
            brief = {int(column): f"type {own}" for own, column in enumerate(self._column_of)}
        self._plot.update(table, measure, marked, shaded=result.differs, as_bars=bars, brief=brief)

    def _clicked(self, result: Result, x: float, y: float) -> Selection | None:
        cluster, column = self._plot.cell_at(x, y)
        if column is None:
            return None if cluster is None else Selection(cluster)
        return Selection(cluster, tuple(np.flatnonzero(self._column_of == column).tolist()))

    @classmethod
    def report(cls, result: Result) -> list[Section]:
        """Return the table, with room for every row."""
        is_wide = len(result.class_names) > _NARROW_CLASSES
        panes = cls.still(result, _still_height(result, REPORTED_HEIGHT)).panes
        return [Section(Chapter.PICTURES, panes, columns=1 if is_wide else 2)]


def _still_height(result: Result, least: int = STILL_HEIGHT) -> int:
    """Give each row room for its number, up to a page."""
    return max(least, min(15 * result.n_clusters + 60, 1200))


def plot_contingency(
    model: Any, X: Any = None, y: Any = None, *, measure: Measure = "share"
) -> figure:
    """Draw the table of clusters by classes, ordered so that its blocks show.

    Parameters
    ----------
    model : estimator
        A clustering that was fitted with a target.
    X, y : optional
        The rows, as for ``score``. The training rows' rates take a cross-validation, as in
        `summarize`. Without any rows, the counts of training are drawn, whatever the `measure`.
    measure : {"share", "count", "residual"}
        Each cluster's rates for new rows, the counts, or the Pearson residuals of those rates.

    Returns
    -------
    bokeh.plotting.figure

    Examples
    --------
    >>> import dcviz
    >>> table = dcviz.datasets.load("vowels")
    >>> X, y = table.filter(like="feature"), table["vowel"]
    >>> model = dcviz.DiscriminativeClustering(4).fit(X, y)
    >>> dcviz.plot_contingency(model, measure="count")
    figure(...)
    """
    one_of("measure", measure, list(_FORMATS))
    state = model.result_
    if "contingency" not in state or (X is None) != (y is None):
        raise ValueError(
            "A contingency table needs a model fitted with y, and both X and y or neither."
        )
    if X is not None:
        result = applied(model, X, y)
        (pane,) = ContingencyView.still(result, _still_height(result), measure=measure).panes
        pane.figure.xaxis.axis_label = style.plain(f"{pane.title}: {pane.note}")
        return pane.figure
    counts, plot = state["contingency"], ContingencyPlot(STILL_HEIGHT)
    ordered = (target := Target.stored_in(state)) is not None and is_ordered(target)
    plot.update(arrange(counts.values, counts[counts.dims[1]].values, ordered), "count")
    plot.figure.xaxis.axis_label = "training rows counted"
    return plot.figure
