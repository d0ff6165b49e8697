"""The page of the associative explorer: a map or two spaces, and the table between them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from dcviz.analysis.describe import layout
from dcviz.app import panels, text, widgets
from dcviz.app.controls import objective_options
from dcviz.app.frames import Choice, Frame
from dcviz.app.geo_view import GeoPanel
from dcviz.app.scatter import ScatterPanel
from dcviz.app.view import View
from dcviz.plots import drawing, style
from dcviz.plots.profiles import ClusterList

if TYPE_CHECKING:
    from dcviz.app.associative import AssociationExplorer


class SpacePanel(ScatterPanel):
    """One side's rows on its canonical axes, coloured by its own partition."""

    def __init__(self, explorer: "AssociationExplorer", paired: bool, height: int) -> None:
        super().__init__(explorer, height, "types" if paired else "partition")
        self._paired, self._points = paired, None
        title = widgets.html(
            text.caption(
                "Paired columns" if paired else "Features", "by type" if paired else "by cluster"
            ),
            height=24,
        )
        pane = widgets.main_plot if height == panels.MAIN_HEIGHT else widgets.plot
        self.layout = widgets.stack(title, pane(self.plot.figure))

    def draw(self, frame: Frame, choice: Choice | None) -> None:
        """Draw the rows, dimming those outside the selection."""
        study: Any = frame.study
        if self._points is not study.points:
            self._points, self.laid = (
                study.points,
                layout.canonical(study, study.paired)[self._paired],
            )
        if self._paired:
            types = np.arange(study.training.n_classes)
            self.show(frame, choice, np.maximum(study.classes, 0), style.type_index(types))
        else:
            self.show(frame, choice, frame.fit.labels, frame.fit.colours)

    def _choice(self, group: int) -> Choice:
        return Choice(classes=np.array([group])) if self._paired else Choice(group)


class TypesPanel:
    """Every type in a line, and for a map the paired columns' own space beside them."""

    def __init__(self, explorer: "AssociationExplorer") -> None:
        self._list = ClusterList("type list")
        parts = [widgets.scrolling(widgets.plot(self._list.figure), panels.TAB_HEIGHT)]
        self._space = None
        if explorer.atlas is not None:
            self._space = SpacePanel(explorer, paired=True, height=panels.TAB_HEIGHT - 24)
            self._space.layout.styles = {"flex": "0 0 32%", "min-width": "0"}
            parts.append(self._space.layout)
        self.layout = widgets.beside(*parts)

    def draw(self, frame: Frame, choice: Choice | None) -> None:
        """List the types."""
        self._list.update(drawing.type_profiles(frame.fit))
        if self._space is not None:
            self._space.draw(frame, choice)


def associative_view(explorer: "AssociationExplorer") -> View:
    """Build a page for the explorer."""
    own = explorer.param

    def count_slider(side: int, label: str, end: int, dim: str) -> widgets.AutoSlider:
        def to_setting(count: int) -> tuple[int, ...]:
            sides = np.broadcast_to(explorer.n_clusters, 2).tolist()
            return (count, sides[1]) if side == 0 else (sides[0], count)

        end = max(end, explorer.frame.fit.model.result_.sizes[dim])
        slider = widgets.AutoSlider(
            own.n_clusters, label, (2, end, 1), to_setting, lambda result: result.sizes[dim]
        )
        slider.layout.css_classes = [f"dcviz-{('n_clusters', 'n_types')[side]}"]
        return slider

    counts = [
        count_slider(0, f"{explorer.group_name.title()}s (K)", 100, "cluster"),
        count_slider(1, "Types (L)", 20, "y_cluster"),
    ]
    controls = [
        *(count.layout for count in counts),
        widgets.slider(own.vq_weight, "Compactness (λ)", format="0.00"),
        widgets.slider_ends("dependent", "K-means", "At 1 each side ignores the other."),
    ]
    table = panels.TablePanel(explorer, "residual")
    if explorer.atlas is not None:
        spaces: list[Any] = [GeoPanel(explorer)]
    else:
        spaces = [SpacePanel(explorer, paired, panels.MAIN_HEIGHT) for paired in (False, True)]
    tabs = panels.shared_tabs(explorer)
    tabs = {"Profiles": tabs.pop("Profiles"), "Types": TypesPanel(explorer)} | tabs
    menus = [*getattr(spaces[0], "menus", ()), table.menu]
    more = objective_options(explorer)
    return View(
        explorer, controls, more, [*spaces, table], tabs, menus, spaces[0].plot.figure, counts
    )
