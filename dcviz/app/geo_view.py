"""The geographic map, which associative clustering and DC on coordinates share."""

from typing import TYPE_CHECKING

import numpy as np
import panel as pn
from bokeh.events import SelectionGeometry, Tap

from dcviz.analysis.describe.layout import inside
from dcviz.app import panels, text, widgets
from dcviz.app.frames import Choice, Frame
from dcviz.data.geography import PLANAR
from dcviz.plots import drawing
from dcviz.plots.drawing import BY_CLASS, BY_REGION
from dcviz.plots.geographic import GeoPlot

if TYPE_CHECKING:
    from dcviz.app.explorer import Explorer


class GeoPanel:
    """Regions over the data. A click selects a region, and a lasso or box the rows in it."""

    def __init__(self, explorer: "Explorer") -> None:
        assert explorer.atlas is not None
        self._explorer, self._atlas = explorer, explorer.atlas
        planar = self._atlas.scaler.projection == PLANAR
        self.plot = GeoPlot(planar, panels.MAIN_HEIGHT)
        self.plot.figure.on_event(Tap, self._tapped)
        self.plot.figure.on_event(SelectionGeometry, self._outlined)
        self._colour = widgets.small_menu("colour", {"by region": BY_REGION}, 150)
        self._basemap = pn.widgets.Checkbox(label="basemap", margin=(4, 0), visible=not planar)
        self.menus = [self._colour, self._basemap]
        lost = explorer.source.n_unplaced
        title = widgets.html(
            text.caption("Regions", f"{lost:,} rows have no location" * bool(lost))
        )
        self.layout = widgets.stack(
            widgets.beside(title, self._basemap, self._colour), widgets.main_plot(self.plot.figure)
        )

    def draw(self, frame: Frame, choice: Choice | None) -> None:
        """Draw the regions, dimming the rows outside the selection."""
        study, fit = frame.study, frame.fit
        self._atlas = fit.atlas or self._atlas
        described = study.paired or study
        variables = described.training.encoder.features if study.paired else []
        options = {
            "by region": BY_REGION,
            f"by main {'type' if study.paired else 'class'}": BY_CLASS,
        }
        options |= {f"by {name} ": index for index, name in enumerate(variables)}
        kind = self._colour.value if self._colour.value < len(variables) else BY_REGION
        self._colour.param.update(options=options, value=kind)
        rows = None if choice is None else choice.mask(frame)
        drawing.regions(self.plot, fit, kind, self._basemap.value, rows)

    def _tapped(self, event: Tap) -> None:
        places = self.plot.shown(self._atlas.places)
        gaps = np.linalg.norm(places - [event.x, event.y], axis=1)
        near = gaps.min() < 0.04 * np.ptp(places, axis=0).max()
        cluster = int(self._explorer.frame.fit.labels[gaps.argmin()])
        panels.toggle(self._explorer, Choice(cluster) if near else None)

    def _outlined(self, event: SelectionGeometry) -> None:
        if event.final:
            rows = inside(self.plot.shown(self._atlas.places), panels.outline(event))
            self._explorer.choose(Choice(rows=rows) if rows.any() else None)
