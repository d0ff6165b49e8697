"""The page of the clustering explorer: its controls, partition view and trade-off curve."""

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from bokeh.events import Tap

from dcviz.analysis.describe import layout
from dcviz.app import panels, text, widgets
from dcviz.app.controls import compactness_slider, density_menu, fisher_slider, objective_options
from dcviz.app.frames import Choice, Frame
from dcviz.app.geo_view import GeoPanel
from dcviz.app.scatter import ScatterPanel
from dcviz.app.view import View
from dcviz.plots.curves import TradeOffPlot

if TYPE_CHECKING:
    from dcviz.app.clustering import ClusteringExplorer

_PROJECTIONS = {
    "best view": "auto",
    "PCA": "pca",
    "LDA of the clusters": "clusters",
    "LDA of the target": "lda",
    "two columns": "columns",
}


class PartitionPanel(ScatterPanel):
    """The rows on a plane, with a menu of projections."""

    def __init__(self, explorer: "ClusteringExplorer") -> None:
        super().__init__(explorer, panels.MAIN_HEIGHT)
        self._kind = widgets.small_menu("projection", _PROJECTIONS, 146)
        self._columns = [widgets.small_menu(side, [], 80, visible=False) for side in "xy"]
        self.menus = [self._kind, *self._columns]
        self._title = widgets.html()
        self._laid: tuple[Any, Any, layout.Layout] | None = None
        header = widgets.beside(self._title, *self._columns, self._kind)
        self.layout = widgets.stack(header, widgets.main_plot(self.plot.figure))

    def draw(self, frame: Frame, choice: Choice | None) -> None:
        """Draw the rows, dimming those outside the selection."""
        study = frame.study
        names = [""] if study.training.is_sparse else study.training.encoder.features
        for side, menu in enumerate(self._columns):
            value = menu.value if menu.value in names else names[min(side, len(names) - 1)]
            menu.param.update(options=names, value=value, visible=self._kind.value == "columns")
        laid = self.laid = self._lay_out(frame)
        self.show(frame, choice, frame.fit.labels, frame.fit.colours)
        notes = ["exact borders"] * bool(laid.cells)
        notes += [f"{len(study.shown):,} rows drawn"] * (len(study.shown) < len(study.weights))
        note = " · ".join(notes)
        self._title.value = "" if self._kind.value == "columns" else text.caption("Partition", note)

    def _lay_out(self, frame: Frame) -> layout.Layout:
        study, fit, kind = frame.study, frame.fit, self._kind.value
        kind = "auto" if study.training.is_sparse and kind == "columns" else kind
        names = study.training.encoder.features
        plane = [names.index(menu.value) for menu in self._columns] if kind == "columns" else None
        # The first part of the key says which pictures are alike, the second which are the same.
        family = (id(study.training), kind)
        exact = (fit, plane) if kind not in ("pca", "lda") else id(study)
        earlier = self._laid[2] if self._laid is not None and self._laid[0] == family else None
        if self._laid is not None and self._laid[:2] == (family, exact):
            return self._laid[2]
        laid = layout.of_fit(fit, kind, plane, earlier)
        self._laid = family, exact, laid
        return laid


class TradeOffPanel:
    """Information against compactness for each λ tried. A click goes back to that λ."""

    live = True

    def __init__(self, explorer: "ClusteringExplorer") -> None:
        self._explorer = explorer
        self._plot = TradeOffPlot(panels.TAB_HEIGHT - 22)
        self._plot.figure.on_event(Tap, self._tapped)
        hint = widgets.html(
            text.caption(
                "", "Move λ or the Fisher mix to trace the curve. Click a point to go back to it."
            )
        )
        self.layout = widgets.stack(hint, widgets.plot(self._plot.figure))

    def draw(self, frame: Frame, choice: Choice | None) -> None:
        """Draw the curve so far."""
        weights, points = zip(*sorted(self._explorer.trade_off.items()), strict=True)
        columns = zip(("compactness", "score", "settled"), np.transpose(points), strict=True)
        curve = xr.Dataset(
            {name: ("vq_weight", values) for name, values in columns},
            {"vq_weight": list(weights)},
        )
        plain = frame.baseline
        baseline = None if plain is None else (plain.compactness, plain.evidence.score)
        self._setting = frame.trade_off_setting
        name = "λ" if self._setting == "vq_weight" else "mix"
        self._plot.update(curve, frame.settings[self._setting], baseline, name)

    def _tapped(self, event: Tap) -> None:
        if (weight := self._plot.weight_at(event.x, event.y)) is not None:
            setattr(self._explorer, self._setting, weight)


def clustering_view(explorer: "ClusteringExplorer") -> View:
    """Build a page for the explorer."""
    own = explorer.param
    controls = [
        widgets.count_slider(
            own.n_clusters,
            f"{explorer.group_name.title()}s (K)",
            40 if explorer.atlas is None else 100,
        ),
        widgets.slider_ends("few", "many", "How many clusters to find."),
    ]
    algorithms = {
        "discriminative (DC)": "dc",
        "Fisher K-means": "fisher",
        "joint mixture (MDA2)": "mda2",
    }
    marginals = {"K-means (DC-VQ)": "vq", "Gaussian mixture (DC-MoG)": "mog"}
    ends = {"both ends (Hellinger)": "both", "the rows": "points", "the prototypes": "prototypes"}
    cells = {
        "automatic": "auto",
        "Euclidean": "euclidean",
        "sphere (TF-IDF)": "sphere",
        "simplex (KL)": "simplex",
    }
    sliders = {"dc": compactness_slider(explorer), "fisher": fisher_slider(explorer)}
    options = {
        "dc": [
            widgets.menu(own.marginal, "Compactness as in", "What λ trades against.", marginals),
            *objective_options(explorer),
        ],
        "fisher": [
            widgets.menu(own.metric_at, "Metric taken at", "The thesis takes it at one end.", ends),
            density_menu(explorer),
        ],
    }

    def show_own(*_: Any) -> None:
        for algorithm in sliders:
            for control in (*sliders[algorithm], *options[algorithm]):
                control.visible = algorithm == explorer.algorithm

    show_own()
    own.watch(show_own, "algorithm")
    controls += [*sliders["dc"], *sliders["fisher"]]
    more = [*options["dc"], *options["fisher"]]
    if explorer.atlas is None:
        controls.append(
            widgets.menu(own.algorithm, "Algorithm", "How the cells are found.", algorithms)
        )
        more.append(
            widgets.menu(own.geometry, "Cells", "The last two are for texts and counts.", cells)
        )
    partition = PartitionPanel(explorer) if explorer.atlas is None else GeoPanel(explorer)
    table = panels.TablePanel(explorer)
    tabs = panels.shared_tabs(explorer)
    tabs = {"Profiles": tabs.pop("Profiles"), "Trade-off": TradeOffPanel(explorer)} | tabs
    menus = [*partition.menus, table.menu]
    return View(explorer, controls, more, [partition, table], tabs, menus, partition.plot.figure)
