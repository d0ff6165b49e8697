"""The page of the SOM explorer: its controls, the map, and the small multiples."""

from typing import TYPE_CHECKING, Any

import numpy as np
from bokeh.events import SelectionGeometry, Tap

from dcviz.analysis.describe import maps
from dcviz.analysis.describe.layout import inside
from dcviz.app import panels, text, widgets
from dcviz.app.controls import compactness_slider, density_menu, fisher_slider
from dcviz.app.frames import Choice, Frame
from dcviz.app.view import View
from dcviz.core.types import Mask
from dcviz.plots import drawing
from dcviz.plots.lattice import LatticePlot
from dcviz.plots.planes import PER_PAGE, PlanesPlot

if TYPE_CHECKING:
    from dcviz.app.som import GridExplorer


class MapPanel:
    """The map. A click selects a unit's rows, and a lasso or box those of many."""

    def __init__(self, explorer: "GridExplorer") -> None:
        self._explorer = explorer
        self.plot = LatticePlot(panels.MAIN_HEIGHT)
        self.plot.figure.on_event(Tap, self._tapped)
        self.plot.figure.on_event(SelectionGeometry, self._outlined)
        self._kind = widgets.small_menu("map", list(drawing.LAYERS), 156)
        self._class = widgets.small_menu("class", [], 100, visible=False)
        self.menus = [self._kind, self._class]
        self._title = widgets.html()
        header = widgets.beside(self._title, self._class, self._kind)
        self.layout = widgets.stack(header, widgets.main_plot(self.plot.figure))

    def draw(self, frame: Frame, choice: Choice | None) -> None:
        """Draw the map, veiling the units that hold little of the selection."""
        fit: Any = frame.fit
        lattice, kind = fit.model.grid, self._kind.value
        names = [str(name) for name in fit.model.result_["category"].values]
        chosen = self._class.value if self._class.value in names else names[-1]
        self._class.param.update(options=names, value=chosen, visible=kind == "class probability")
        selected = None
        if choice is not None:
            hits = np.bincount(fit.cells, minlength=len(lattice))
            share = np.bincount(fit.cells, choice.mask(frame), len(lattice)) / np.maximum(hits, 1)
            selected = share > 0.2 * share.max()
            if choice.rows is None and choice.classes is None:
                selected = fit.regions == choice.cluster
        drawing.lattice(self.plot, fit, kind, names.index(chosen), selected)
        note = (
            drawing.LAYERS[kind]
            if fit.lens.informative
            else "Euclidean: the target is not predictable"
        )
        self._title.value = text.caption(f"{lattice.rows} × {lattice.columns} map", note)

    def _select(self, units: Mask) -> None:
        rows = units[self._explorer.frame.fit.cells]
        now = self._explorer.choice
        again = now is not None and now.rows is not None and np.array_equal(now.rows, rows)
        self._explorer.choose(Choice(rows=rows) if rows.any() and not again else None)

    def _positions(self) -> Any:
        model: Any = self._explorer.frame.fit.model
        return model.grid.positions

    def _tapped(self, event: Tap) -> None:
        gaps = np.linalg.norm(self._positions() - [event.x, event.y], axis=1)
        self._select((gaps == gaps.min()) & (gaps < 0.72))

    def _outlined(self, event: SelectionGeometry) -> None:
        if event.final:
            self._select(inside(self._positions(), panels.outline(event)))


class PlanesPanel:
    """Component and relevance planes, a page of features at a time."""

    def __init__(self) -> None:
        self._plot = PlanesPlot(panels.TAB_HEIGHT - 24)
        self.menu = widgets.small_menu("page", {"1": 0}, 150)
        note = "Above, values in your units (dark = low). Below, share in the target's change."
        header = widgets.beside(widgets.html(text.caption("", note)), self.menu)
        self.layout = widgets.stack(header, widgets.plot(self._plot.figure))

    def draw(self, frame: Frame, choice: Choice | None) -> None:
        """Draw the chosen page."""
        fit: Any = frame.fit
        planes = maps.planes(fit.model, fit.lens, fit.cells[frame.study.shown])
        count = planes.sizes["feature"]
        pages = {
            f"features {i + 1}–{min(i + PER_PAGE, count)} of {count}": i
            for i in range(0, count, PER_PAGE)
        }
        first = self.menu.value if self.menu.value < count else 0
        self.menu.param.update(options=pages, value=first)
        self._plot.update(planes.isel(feature=slice(first, first + PER_PAGE)))


def som_view(explorer: "GridExplorer") -> View:
    """Build a page for the explorer."""
    own, is_som = explorer.param, explorer.method == "som"
    size = widgets.AutoSlider(
        own.shape,
        "Map size",
        (3, 40 if is_som else 20, 1),
        lambda side: (side, side),
        lambda result: result.attrs["grid_rows"],
    )
    radius = widgets.AutoSlider(
        own.radius,
        "Neighbourhood (σ)",
        (0.3, 3.0, 0.05),
        float,
        lambda result: result.attrs.get("radius", 1),
    )
    controls = [
        *(fisher_slider(explorer) if is_som else compactness_slider(explorer)),
        size.layout,
        radius.layout,
        widgets.count_slider(own.n_regions, "Regions (K)", 30),
    ]
    shapes = {"hexagonal": "hex", "rectangular": "rect"}
    more = [widgets.menu(own.lattice, "Lattice", "The units' shape.", shapes)]
    if is_som:
        distances = {"Hellinger": "auto", "along the path": "path", "local": "local"}
        solvers = {"batch": "batch", "on-line": "online"}
        more += [
            density_menu(explorer),
            widgets.menu(
                own.distance, "Fisher distance", "Hellinger is the path in one step.", distances
            ),
            widgets.menu(own.solver, "Algorithm", "How rows move the units.", solvers),
        ]
    lattice, table, planes = MapPanel(explorer), panels.TablePanel(explorer), PlanesPanel()
    tabs: dict[str, Any] = {"Features": planes} | panels.shared_tabs(explorer)
    menus = [*lattice.menus, table.menu, planes.menu]
    return View(
        explorer, controls, more, [lattice, table], tabs, menus, lattice.plot.figure, [size, radius]
    )
