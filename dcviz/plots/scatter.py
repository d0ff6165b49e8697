"""Rows on a plane, coloured by cluster, with the cells' borders where they are exact."""

from collections.abc import Sequence

import numpy as np
from bokeh.models import CustomJSHover, HoverTool
from bokeh.plotting import figure

from dcviz.analysis.describe.layout import Axis, Layout
from dcviz.analysis.describe.profiles import shorten, shorten_all
from dcviz.analysis.describe.tracks import MOST_MARKED
from dcviz.analysis.result import Result
from dcviz.analysis.roster import Roster
from dcviz.analysis.selection import Selection
from dcviz.core.types import Floats, Ints
from dcviz.plots import style
from dcviz.plots.base import Menu, Pane
from dcviz.plots.labels import NAME_LETTERS, Labels, frame_size

# So many letters fit on a line under a narrow main view, or along its side.
_TITLE_LETTERS = 46
_TOOLTIPS = [("cluster", "@cluster"), ("class", "@category{name}")]
_NAME_TOOLTIP, _HOVERED_LETTERS = ("name", "$index{name}"), 60
_PICKED_SIZE = 10


class ScatterPlot:
    """A result's drawn rows where `layout` puts them, grouped by cluster or else `by_type`."""

    layout: Layout

    def __init__(self, height: int, by_type: bool = False) -> None:
        self._by_type, name = by_type, "types" if by_type else "partition"
        plot = self.figure = style.blank_figure(
            height, name, tools="pan,wheel_zoom,reset", toolbar_location="right"
        )
        plot.outline_line_color = style.FAINT
        self._cells = style.source("xs", "ys", "colour")
        self._rows = style.source("x", "y", "colour", "cluster", "category", "alpha")
        self._badges = style.source("x", "y", "colour", "number", "size")
        self._bounds: Floats | None = None
        self._titles: list[str] = []
        self._named: tuple[Roster | None, Ints] | None = None
        self._patches = plot.patches(
            "xs",
            "ys",
            source=self._cells,
            fill_color=style.by_cluster(),
            fill_alpha=0.1,
            line_color=style.NEUTRAL,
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
        self._picked = style.source("x", "y", "colour")
        look = {"size": _PICKED_SIZE, "fill_color": style.by_cluster(), "line_color": style.INK}
        plot.scatter("x", "y", source=self._picked, line_width=1.5, **look)
        self._labels = Labels(plot)
        style.add_outline_tools(plot)
        self._row_names = CustomJSHover(args={"names": []}, code="return names[value]")
        self._names = CustomJSHover(args={"names": []}, code="return names[value]")
        self._hover = HoverTool(
            renderers=[self._dots],
            formatters={"@category": self._names, "$index": self._row_names},
            limit=1,
            visible=False,
        )
        plot.add_tools(self._hover)

    def pane(self, title: str, note: str = "", menus: Sequence[Menu] = ()) -> Pane:
        """Return the plot as a pane, where a click selects a group and a lasso the rows in it."""
        return Pane(
            self.figure,
            title=title,
            note=note,
            menus=menus,
            on_click=self._clicked,
            on_lasso=lambda result, corners: Selection.of_rows(result, self.layout.inside(corners)),
        )

    def update(self, result: Result, selection: Selection | None, by_class: bool = False) -> None:
        """Draw the rows in the colours of their groups or `by_class`, dimming the unselected."""
        rows, names = result.rows.shown, [*result.class_names, "no label"]
        positions, classes = self.layout.place(rows), result.rows.classes[rows]
        clusters, colours = result.labels[rows], result.colours
        if self._by_type:
            clusters, colours = np.maximum(classes, 0), style.type_index(np.arange(len(names)))
        classes = classes % len(names)
        alpha = np.full(len(rows), 0.7)
        if selection is not None:
            alpha = np.where(selection.mask(result)[rows], 0.95, 0.08)
        titles = [axis.title for axis in self.layout.axes]
        self._fit(positions, refit=titles != self._titles)
        self._titles = titles
        style.fill(
            self._rows,
            style.compact(x=positions[:, 0], y=positions[:, 1], alpha=alpha)
            | {
                "colour": style.type_index(classes) if by_class else colours[clusters],
                "cluster": clusters.astype(np.uint16),
                "category": classes.astype(np.uint16),
            },
        )
        self._dots.glyph.size = float(np.clip(200 / np.sqrt(len(clusters)), 4, 8))
        self._names.args = {"names": names}
        self._name_rows(result)
        self._hover.tooltips = [
            *([_NAME_TOOLTIP] if self._row_names.args["names"] else []),
            *(_TOOLTIPS if result.rows.response is None else _TOOLTIPS[:1]),
        ]
        cells = self.layout.cells
        # Patches are hidden and not emptied, since Bokeh throws on painting them once they are.
        self._patches.visible = bool(cells)
        if cells:
            style.fill(
                self._cells,
                {
                    "xs": [corners[:, 0].tolist() for corners in cells],
                    "ys": [corners[:, 1].tolist() for corners in cells],
                    "colour": colours[: len(cells)],
                },
            )
        present = np.unique(clusters)
        middles = np.array([positions[clusters == k].mean(axis=0) for k in present])
        style.fill(
            self._badges,
            {
                "x": middles[:, 0],
                "y": middles[:, 1],
                "colour": colours[present],
                "number": [str(k) for k in present],
                "size": [21 if len(present) <= 30 else 16] * len(present),
            },
        )
        label_axes(self.figure, self.layout.axes)
        self._positions, self._clusters = positions, clusters

    def _name_rows(self, result: Result) -> None:
        """Let the hover tell the drawn rows' names, which are sent only when those change."""
        roster, shown = result.roster, result.rows.shown
        if self._named is None or self._named[0] is not roster or self._named[1] is not shown:
            self._named = roster, shown
            has_names = roster is not None and roster.names is not None
            titles = roster.titles(result.positions[shown]) if roster and has_names else []
            self._row_names.args = {"names": [shorten(own, _HOVERED_LETTERS) for own in titles]}

    def pick_out(self, result: Result, selection: Selection | None) -> None:
        """Ring and name the selected rows if they are few, also those that are not drawn."""
        roster, rows = result.roster, np.empty(0, int)
        if selection is not None and roster is not None and roster.names is not None:
            rows = np.flatnonzero(selection.mask(result))
        rows = rows if len(rows) <= MOST_MARKED else rows[:0]
        if len(rows) == len(self._picked.data["x"]) == 0:
            return
        assert self._bounds is not None
        places, frame = self.layout.place(rows), frame_size(self.figure, self.figure.height)
        if len(rows) and not np.all((self._bounds[0] < places) & (places < self._bounds[1])):
            self._fit(np.r_[self._positions, places], refit=True)
        colours = result.colours[result.labels[rows]]
        style.fill(
            self._picked, style.compact(x=places[:, 0], y=places[:, 1]) | {"colour": colours}
        )
        self._labels.begin(self._bounds.mean(axis=0), frame / np.ptp(self._bounds, axis=0), frame)
        self._labels.avoid(places, _PICKED_SIZE / 2)
        self._labels.avoid(np.c_[self._badges.data["x"], self._badges.data["y"]], _PICKED_SIZE / 2)
        titles = [] if roster is None else roster.titles(result.positions[rows])
        pairs = zip((shorten(own, NAME_LETTERS) for own in titles), places, strict=True)
        self._labels.write_all_beside(pairs, _PICKED_SIZE / 2 + 1, is_strong=len(rows) == 1)
        self._labels.show()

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

    def _clicked(self, result: Result, x: float, y: float) -> Selection | None:
        """Select the group whose number or row is drawn at a point, if any."""
        spans = [limits.end - limits.start for limits in (self.figure.x_range, self.figure.y_range)]
        badges = self._badges.data
        for places, clusters in [
            (np.column_stack([badges["x"], badges["y"]]), badges["number"]),
            (self._positions, self._clusters),
        ]:
            distances = np.linalg.norm((places - [x, y]) / spans, axis=1)
            if distances.min() < 0.03:
                group = int(clusters[distances.argmin()])
                return Selection(classes=(group,)) if self._by_type else Selection(group)
        return None


def label_axes(plot: figure, axes: Sequence[Axis]) -> None:
    """Give a figure's two axes their titles and ticks."""
    for axis, wanted in zip(plot.axis, axes, strict=True):
        axis.axis_label = style.plain(_title(wanted))
        style.set_ticks(axis, wanted.ticks)


def _title(axis: Axis) -> str:
    """Write an axis's title in two lines at most, with as many of its leading columns as fit."""
    if not axis.columns:
        return style.wrapped(shorten(axis.title, 2 * _TITLE_LETTERS - 10), _TITLE_LETTERS)
    ends = np.cumsum([len(name) + 2 for name in axis.columns])
    count = max(int(np.count_nonzero(ends <= _TITLE_LETTERS)), 1)
    names = ", ".join(shorten_all(axis.columns[:count], _TITLE_LETTERS - 2))
    title = f"{axis.title} ({names})"
    if len(title) <= _TITLE_LETTERS:
        return title
    return f"{shorten(axis.title, _TITLE_LETTERS)}\n({names})"
