"""Single rows on a self-organizing map: paths, rows that were picked out, and crowds of dots."""

from typing import Any

import numpy as np
from bokeh.models import HoverTool, Legend, LegendItem, LinearColorMapper
from bokeh.plotting import figure

from dcviz.analysis.describe.notes import counted_rows
from dcviz.analysis.describe.profiles import shorten
from dcviz.analysis.describe.tracks import MOST_PATHS, Placement, Scene
from dcviz.core.types import Floats, Ints
from dcviz.plots import style
from dcviz.plots.labels import NAME_LETTERS, Labels

# Dark, since each has a white edge, and unlike the blues and reds that lie beneath.
_PATH_COLOURS = "#111111 #8e0f9e #0b7a3b #2b3dff #e0218a #00838f #7a4a12 #6b7400".split()
_ALARM = "#e4002b"
# A path widens from its start to its head, which tells its direction.
_THINNEST, _WIDEST = 1.2, 3.6
_HEAD_SIZE, _DOT_SIZE = 10, 5
# Names are tried for so many dots, and so many are a crowd that needs smaller ones.
_MOST_NAMED, _CROWD = 300, 1000


class RowMarks:
    """Draws a `Scene`, with a legend for any new rows."""

    def __init__(self, plot: figure) -> None:
        mapper = LinearColorMapper(_PATH_COLOURS, low=-0.5, high=MOST_PATHS - 0.5)
        colour = {"field": "path", "transform": mapper}

        def dots(*columns: str, **look: Any) -> Any:
            source = style.source("x", "y", "row", *columns)
            return plot.scatter("x", "y", source=source, line_color="white", **look)

        self._dots = dots(size=_DOT_SIZE, fill_color=style.INK, line_width=0.6)
        ends = "x0", "y0", "x1", "y1"
        self._steps = style.source(*ends, "path", "width", "edge")
        for line in ({"color": "white", "width": "edge"}, {"color": colour, "width": "width"}):
            look = {f"line_{name}": own for name, own in line.items()}
            plot.segment(*ends, source=self._steps, line_cap="round", **look)
        self._stops = dots("path", "size", size="size", fill_color=colour)
        self._unusual = dots(marker="diamond", size=13, fill_color=_ALARM)
        self.renderers = [self._dots, self._stops, self._unusual]
        self.hover = HoverTool(renderers=self.renderers, tooltips="@row", limit=6, visible=False)
        self._legend = Legend(
            items=[LegendItem(label="", renderers=[own]) for own in (self._dots, self._unusual)],
            orientation="horizontal",
            location="center",
            border_line_color=None,
            background_fill_color=None,
            margin=0,
            padding=2,
            spacing=14,
            visible=False,
            **style.text_style("label_", 11, style.INK),
        )
        plot.add_layout(self._legend, "below")

    def update(self, placement: Placement | None, scene: Scene | None) -> None:
        """Draw a scene, or with None nothing."""
        self._placement, self._scene = placement, scene
        self._legend.visible = placement is not None and placement.roster.new is not None
        if placement is None or scene is None:
            sources = self._steps, *(own.data_source for own in self.renderers)
            for source in sources:
                style.fill(source, {name: [] for name in source.data})
            return
        is_odd = placement.is_unusual(scene.dots)
        style.fill(self._dots.data_source, self._columns(scene.dots[~is_odd]))
        self._dots.glyph.size = _DOT_SIZE if len(scene.dots) <= _CROWD else _DOT_SIZE - 1.5
        style.fill(self._unusual.data_source, self._columns(scene.dots[is_odd]))
        self._draw_paths(placement, scene)
        roster, n_unusual = placement.roster, len(placement.culprits)
        new = counted_rows(len(roster) - roster.n_rows).replace(" row", " new row")
        words = (
            new if scene.step is None else f"rows at {roster.moment(scene.step)}",
            f"unusual: {n_unusual:,} of {new}",
        )
        for item, label in zip(self._legend.items, words, strict=True):
            item.label = {"value": style.plain(label)}

    def _spots(self, rows: Ints) -> Floats:
        """Place rows. A group keeps its place in a unit along its path, and as time moves."""
        assert self._placement is not None and self._scene is not None
        on_paths = np.isin(rows, np.concatenate([[], *self._scene.paths]))
        return self._placement.spots(rows, by_group=on_paths | (self._scene.step is not None))

    def _columns(self, rows: Ints) -> dict[str, Any]:
        x, y = self._spots(rows).T
        return style.compact(x=x, y=y) | {"row": self._hovered(rows)}

    def _hovered(self, rows: Ints) -> list[str]:
        """Name rows, or else number them, and say what is odd about any unusual one."""
        assert self._placement is not None
        roster, culprits = self._placement.roster, self._placement.culprits.reindex(rows)
        lines = []
        for row, title, culprit in zip(rows, roster.titles(rows), culprits, strict=True):
            number = f"row {row}" if row < roster.n_rows else f"new row {row - roster.n_rows}"
            oddity = f"unusual in {culprit}" if culprit else "unusual as a whole"
            lines.append((title or number) + (f": {oddity}" if isinstance(culprit, str) else ""))
        return lines

    def _draw_paths(self, placement: Placement, scene: Scene) -> None:
        """Draw the paths with a dot at each stop, and the marked rows as their heads are."""
        rows, steps = [scene.marked], [np.empty((0, 6))]
        stops = [np.tile([0, _marked_size(scene)], (len(scene.marked), 1))]
        for number, path in enumerate(scene.paths):
            rows.append(arrivals := placement.arrivals(path))
            places, count = self._spots(arrivals), len(arrivals) - 1
            widths = np.linspace(_WIDEST, _THINNEST, count)[::-1]
            steps.append(np.c_[places[:-1], places[1:], np.full(count, number), widths])
            stops.append(np.c_[np.full(count + 1, number), np.r_[widths + 3, _HEAD_SIZE]])
        columns = [*np.concatenate(steps).T, np.concatenate(steps)[:, -1] + 2]
        style.fill(self._steps, style.compact(**dict(zip(self._steps.data, columns, strict=True))))
        numbers, sizes = np.concatenate(stops).T
        looks = style.compact(path=numbers, size=sizes)
        style.fill(self._stops.data_source, self._columns(np.concatenate(rows)) | looks)

    def name_chosen(self, labels: Labels) -> None:
        """Name the paths' heads and the marked rows, and date the paths' stops."""
        placement, scene = self._placement, self._scene
        if placement is None or scene is None:
            return
        roster = placement.roster
        heads = np.array([*(path[-1] for path in scene.paths), *scene.marked], int)
        gap = _marked_size(scene) / 2
        labels.avoid(self._spots(heads), gap)
        titles = [shorten(title, NAME_LETTERS) for title in roster.titles(heads)]
        pairs = zip(titles, self._spots(heads), strict=True)
        labels.write_all_beside(pairs, gap + 1, is_strong=len(heads) <= MOST_PATHS)
        if roster.steps is None or roster.is_series:
            return
        stops = [placement.arrivals(path)[:-1] for path in scene.paths]
        starts, others = [own[:1] for own in stops], [own[1:] for own in stops]
        rows = np.concatenate([heads[:0], *starts, *others])
        labels.avoid(self._spots(rows), 2)
        moments = roster.moments(roster.steps[rows])
        labels.write_all_beside(zip(moments, self._spots(rows), strict=True), 3)

    def name_crowd(self, labels: Labels, all_named: bool) -> None:
        """Name the unusual dots and, if `all_named`, the others, as far as there is room."""
        placement, scene = self._placement, self._scene
        if placement is None or scene is None or placement.roster.names is None:
            return
        is_odd = placement.is_unusual(scene.dots)
        rows = np.r_[scene.dots[is_odd], scene.dots[~is_odd & all_named]][:_MOST_NAMED]
        rows = rows[~np.isin(rows, np.concatenate([scene.marked, *scene.paths]))]
        roster = placement.roster
        titles = roster.titles(rows) if scene.step is None else placement.roster.names.iloc[rows]
        names = [shorten(title, NAME_LETTERS) for title in titles]
        labels.avoid(self._spots(scene.dots[is_odd]), 5)
        labels.avoid(self._spots(rows), 1.5)
        labels.write_all_beside(zip(names, self._spots(rows), strict=True), 5)


def _marked_size(scene: Scene) -> float:
    return _HEAD_SIZE if len(scene.marked) <= MOST_PATHS else _DOT_SIZE + 1
