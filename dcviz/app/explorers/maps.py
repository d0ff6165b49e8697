"""The explorers of maps: the SOM in a learning metric, and topographic DC."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import param

from dcviz.analysis.describe.maps import N_REGIONS
from dcviz.analysis.describe.tracks import Placement, scene_of
from dcviz.analysis.evaluation.suspects import ranking
from dcviz.app import widgets
from dcviz.app.explorer import Explorer
from dcviz.app.panels import controls
from dcviz.app.panels.controls import Controls
from dcviz.models.steps import finish

_LATTICES = {"hexagonal": "hex", "rectangular": "rect"}
_DISTANCES = {"Hellinger": "auto", "along the path": "path", "local": "local"}
_SOLVERS = {"batch": "batch", "on-line": "online"}


class GridExplorer(Explorer):
    """A map, retrained live. All parameters but `n_regions` are the estimator's."""

    shape = param.Parameter(default="auto")
    n_regions = param.Integer(default=N_REGIONS, bounds=(1, 500))
    lattice = param.Selector(objects=["hex", "rect"])

    @property
    def regions(self) -> pd.Series:
        """The region of every row of the table; `labels` has its unit."""
        result = self.result
        return self.columns.by_row(np.where(result.placed, result.labels, -1), "region", -1)

    @property
    def suspects(self) -> pd.DataFrame:
        """The rows that lie among another class, as from `dcviz.suspects`."""
        result = self.result
        found = finish(ranking(result.rows, result.model))
        return found.set_axis(self.columns.rows(found.index).index)

    def place(self, table: Any) -> None:
        """Draw new rows on the map, with the unusual ones marked, or with None remove them.

        No fit sees them. They stay as the map retrains, and carry on the paths of their groups.

        Parameters
        ----------
        table : DataFrame or None
            With the features, and any of the columns of names, groups and time.

        Examples
        --------
        >>> import dcviz
        >>> table = dcviz.datasets.load("vowels")
        >>> dcviz.explore(table[:200], method="som", shape=(3, 3)).place(table[200:])
        """
        if table is not None:
            result = self.result
            assert result.roster is not None
            roster = replace(result.roster, new=table)
            scene_of(Placement.of(result, roster), None, None)  # so that a fault reaches the caller
        self._pipeline.new_rows = table
        self._state.request(self._settings())

    def _map_controls(self, mix: list[Any], more: list[Any], longest_side: int) -> Controls:
        """Add what all maps have to the slider that `mix`es in the target, and `more` options."""
        own = self.param
        size = widgets.AutoSlider(
            own.shape,
            "Map size",
            span=(3, longest_side, 1),
            to_setting=lambda side: (side, side),
            from_result=lambda result: result.lattice.rows,
        )
        radius = widgets.AutoSlider(
            own.radius,
            "Neighbourhood (σ)",
            span=(0.3, 3.0, 0.05),
            to_setting=float,
            from_result=lambda result: result.model.result_.attrs.get("radius", 1),
        )
        regions = widgets.count_slider(own.n_regions, "Regions (K)", 30)
        lattice = widgets.menu(own.lattice, "Lattice", "The units' shape.", _LATTICES)
        main = [*mix, size.layout, radius.layout, regions]
        return Controls.around(self, False, main, [lattice, *more], [size, radius])


class MapExplorer(GridExplorer):
    """A learning-metric SOM."""

    method = "som"

    fisher_mix = param.Number(default=0.9, bounds=(0, 1), step=0.02)
    radius = param.Parameter(default="auto")
    density = param.Parameter(default="auto")
    distance = param.Selector(objects=["auto", "hellinger", "path", "local"])
    n_epochs = param.Integer(default=20, bounds=(1, None))
    solver = param.Selector(objects=["batch", "online"])

    def _controls(self) -> Controls:
        own = self.param
        more = [
            controls.density_menu(own),
            widgets.menu(
                own.distance, "Fisher distance", "Hellinger is the path in one step.", _DISTANCES
            ),
            widgets.menu(own.solver, "Algorithm", "How rows move the units.", _SOLVERS),
        ]
        return self._map_controls(controls.fisher_slider(own), more, longest_side=40)


class TopographicExplorer(GridExplorer):
    """Topographic DC, in the SOM's views."""

    method = "topographic"

    radius = param.Parameter(default=1.0)
    vq_weight = param.Number(default=0.0, bounds=(0, 1), step=0.02)

    def _controls(self) -> Controls:
        return self._map_controls(controls.compactness_slider(self.param), [], longest_side=20)
