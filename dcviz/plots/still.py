"""Each view of a `Fit` as a Bokeh figure that needs no Python behind it."""

from typing import Any

import numpy as np
import xarray as xr
from bokeh.models import BoxSelectTool, LassoSelectTool
from bokeh.plotting import figure

from dcviz.analysis.describe import layout, maps
from dcviz.analysis.fit import Fit
from dcviz.data.geography import PLANAR
from dcviz.plots import drawing, style
from dcviz.plots.contingency import ContingencyPlot, Measure
from dcviz.plots.geographic import GeoPlot
from dcviz.plots.lattice import LatticePlot
from dcviz.plots.partition import PartitionPlot
from dcviz.plots.planes import PER_PAGE, PlanesPlot
from dcviz.plots.profiles import ClusterList, ProfilePlot

HEIGHT = 420


def _finished(plot: Any) -> figure:
    """Take away the selection tools, which only report to an explorer."""
    bar = plot.figure.toolbar
    bar.active_drag = "auto"
    bar.tools = [t for t in bar.tools if not isinstance(t, LassoSelectTool | BoxSelectTool)]
    return plot.figure


def partition(fit: Fit, projection: str = "auto", columns: list[int] | None = None) -> figure:
    """Draw the rows on a plane: see `layout.of_fit`."""
    plot = PartitionPlot(HEIGHT)
    laid = layout.of_fit(fit, projection, columns)
    plot.update(laid.to_dataset(fit.study, fit.labels), fit.colours)
    return _finished(plot)


def spaces(fit: Fit) -> list[figure]:
    """Draw both sides of an associative fit on their canonical axes."""
    study, plots = fit.study, [PartitionPlot(HEIGHT), PartitionPlot(HEIGHT, "types")]
    assert study.paired is not None
    own, other = layout.canonical(study, study.paired)
    plots[0].update(own.to_dataset(study, fit.labels), fit.colours)
    colours = style.type_index(np.arange(study.training.n_classes))
    plots[1].update(other.to_dataset(study, np.maximum(study.classes, 0)), colours)
    return [_finished(plot) for plot in plots]


def table(fit: Fit, measure: Measure = "share") -> figure:
    """Draw the table of groups by classes."""
    plot = ContingencyPlot(max(HEIGHT, min(15 * fit.n_clusters + 60, 1200)), fit.group_name)
    drawing.table(plot, fit, measure)
    return _finished(plot)


def listing(profiles: xr.Dataset) -> figure:
    """Draw a line on each group."""
    plot = ClusterList()
    plot.update(profiles)
    return _finished(plot)


def profile(profiles: xr.Dataset, cluster: int) -> figure:
    """Draw what sets one group apart."""
    plot = ProfilePlot()
    plot.update(profiles.isel(cluster=cluster), style.COLOURS[style.colours_of(profiles)[cluster]])
    return _finished(plot)


def lattice(fit: Fit, layer: str = "U-matrix", category: int = -1) -> figure:
    """Draw a self-organizing map."""
    plot = LatticePlot(HEIGHT)
    drawing.lattice(plot, fit, layer, category)
    return _finished(plot)


def planes(fit: Fit, features: list[str] | None = None) -> figure:
    """Draw the component and relevance planes of these features, or of the most relevant."""
    assert fit.lens is not None
    plot, every = PlanesPlot(260), maps.planes(fit.model, fit.lens, fit.cells[fit.study.shown])
    some = every if features is None else every.sel(feature=features)
    plot.update(some.isel(feature=slice(PER_PAGE)))
    return _finished(plot)


def regions(fit: Fit, by: int = drawing.BY_REGION, basemap: bool = False) -> figure:
    """Draw a geographic fit's regions."""
    assert fit.atlas is not None
    plot = GeoPlot(fit.atlas.scaler.projection == PLANAR, HEIGHT + 100)
    drawing.regions(plot, fit, by, basemap)
    return _finished(plot)
