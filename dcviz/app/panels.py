"""The linked views that explorers share. Each draws a frame and turns clicks into a selection."""

from typing import TYPE_CHECKING, Any

import numpy as np
import panel as pn
import xarray as xr
from bokeh.events import SelectionGeometry, Tap

from dcviz.analysis.describe.profiles import profiles
from dcviz.app import text, widgets
from dcviz.app.frames import Choice, Frame
from dcviz.core.types import Floats
from dcviz.export import html
from dcviz.plots import drawing, style
from dcviz.plots.contingency import ContingencyPlot
from dcviz.plots.curves import TrainingPlot
from dcviz.plots.profiles import ClusterList, ProfilePlot

if TYPE_CHECKING:
    from dcviz.app.explorer import Explorer

MAIN_HEIGHT, TAB_HEIGHT = 385, 216


def outline(event: SelectionGeometry) -> Floats:
    """Return the corners of the lasso or box that the user drew."""
    shape = event.geometry
    if shape["type"] == "rect":
        return np.array([[shape[f"x{i}"], shape[f"y{j}"]] for i, j in ("00", "10", "11", "01")])
    return np.column_stack([shape["x"], shape["y"]])


def toggle(explorer: "Explorer", choice: Choice | None) -> None:
    """Select, or clear the selection if this is a second click on it."""
    now = explorer.choice
    again = (
        choice is not None
        and now is not None
        and now.rows is None
        and now.cluster == choice.cluster
        and np.array_equal(np.asarray(now.classes), np.asarray(choice.classes))
    )
    explorer.choose(None if again else choice)


class TablePanel:
    """The contingency table of all rows. A click selects a cell, a cluster or a class."""

    def __init__(self, explorer: "Explorer", measure: str = "share") -> None:
        self._explorer = explorer
        self._plot = ContingencyPlot(MAIN_HEIGHT, explorer.group_name)
        self._plot.figure.on_event(Tap, self._tapped)
        measures = {
            f"% of {explorer.group_name}": "share",
            "counts": "count",
            "residuals": "residual",
        }
        self.menu = widgets.small_menu("measure", measures, 110, value=measure)
        self._title = widgets.html()
        self.layout = widgets.stack(
            widgets.beside(self._title, self.menu), widgets.main_plot(self._plot.figure)
        )

    def draw(self, frame: Frame, choice: Choice | None) -> None:
        """Draw the table, outlining the cells that hold much of the selection."""
        target, rows = frame.study.training.target, None if choice is None else choice.mask(frame)
        assert target is not None
        self._column_of = drawing.table(self._plot, frame.fit, self.menu.value, rows)
        evidence = frame.fit.evidence
        flattered = evidence.trained > 1.3 * evidence.score + 0.05 * evidence.ceiling
        self._title.value = text.caption(
            f"{self._explorer.group_name.title()}s × {text.text(target.name, 40)}",
            "training rows flatter it" * flattered,
        )

    def _tapped(self, event: Tap) -> None:
        cluster, column = self._plot.cell_at(event.x, event.y)
        classes = None if column is None else np.flatnonzero(self._column_of == column)
        toggle(
            self._explorer,
            None if cluster is None and classes is None else Choice(cluster, classes),
        )


class ProfilesPanel:
    """Every cluster in a line, and beside them what sets the selection apart."""

    def __init__(self, explorer: "Explorer") -> None:
        self._explorer = explorer
        self._list, self._bars = ClusterList(), ProfilePlot(TAB_HEIGHT - 22)
        self._list.figure.on_event(Tap, self._tapped)
        self._title = widgets.html()
        bars = pn.Column(
            self._title,
            widgets.plot(self._bars.figure),
            sizing_mode="stretch_width",
            styles={"flex": "0 0 max(36%, 320px)", "min-width": "0"},
        )
        self.layout = widgets.beside(
            widgets.scrolling(widgets.plot(self._list.figure), TAB_HEIGHT), bars
        )

    def draw(self, frame: Frame, choice: Choice | None) -> None:
        """List the clusters, and profile the selection or else the largest cluster."""
        study, every = frame.study.paired or frame.study, drawing.cluster_profiles(frame.fit)
        cluster = int(every["rows"].values.argmax()) if choice is None else choice.cluster
        if cluster is not None and cluster >= frame.fit.n_clusters:
            return
        self._list.update(every, None if choice is None else cluster)
        if cluster is not None and (
            choice is None or (choice.classes is None and choice.rows is None)
        ):
            profile, name = (
                every.isel(cluster=cluster),
                f"{self._explorer.group_name.title()} {cluster}",
            )
        else:
            assert choice is not None
            profile = profiles(study, choice.mask(frame).astype(int), 2).isel(cluster=1)
            name = f"{profile['rows'].item():,} selected rows"
        colour = style.MUTED if cluster is None else style.COLOURS[frame.fit.colours[cluster]]
        self._bars.update(profile, colour)
        self._title.value = text.caption(name, "vs all rows")

    def _tapped(self, event: Tap) -> None:
        cluster = round(event.y)
        known = 0 <= cluster < self._explorer.frame.fit.n_clusters
        toggle(self._explorer, Choice(cluster) if known else None)


class RowsPanel:
    """The selected rows, as they are in the table."""

    def __init__(self, explorer: "Explorer") -> None:
        self._explorer = explorer
        self._pane = widgets.html(css_classes=["dcviz-rows"])
        self.layout = widgets.scrolling(self._pane, TAB_HEIGHT)

    def draw(self, frame: Frame, choice: Choice | None) -> None:
        """Show the first of the selected rows, or of the table."""
        positions = np.flatnonzero((choice or Choice()).mask(frame))
        first = positions[: text.SHOWN_ROWS]
        rows, clusters = (
            self._explorer.source.rows(first if frame.sampled is None else frame.sampled[first]),
            frame.fit.labels[first],
        )
        self._pane.value = text.rows_table(
            rows,
            clusters,
            frame.fit.colours,
            len(positions),
            choice is not None,
            self._explorer.group_name,
        )


class TrainingPanel:
    """The course of the latest fit, and what was done to the columns."""

    live = True

    def __init__(self, explorer: "Explorer") -> None:
        self._explorer = explorer
        self._plot, self._notes = TrainingPlot(TAB_HEIGHT), widgets.html()
        self.layout = widgets.beside(
            widgets.stack(widgets.plot(self._plot.figure)),
            widgets.scrolling(self._notes, TAB_HEIGHT),
        )

    def draw(self, frame: Frame, choice: Choice | None) -> None:
        """Draw the steps so far."""
        seconds, stages, evidence = zip(*frame.course, strict=True)
        columns: dict[str, Any] = {
            "stage": list(stages),
            "trained": [step.trained for step in evidence],
            "score": [step.score for step in evidence],
        }
        course = {name: ("seconds", values) for name, values in columns.items()}
        self._plot.update(xr.Dataset(course, {"seconds": list(seconds)}))
        self._notes.value = html.treatment_table(self._explorer.finding(frame))


def shared_tabs(explorer: "Explorer") -> dict[str, Any]:
    """Return the tabs that every explorer has."""
    return {
        "Profiles": ProfilesPanel(explorer),
        "Rows": RowsPanel(explorer),
        "Training": TrainingPanel(explorer),
    }
