"""Putting a `Fit` on each kind of plot. The explorers and the plain functions both do it so."""

import numpy as np
import xarray as xr

from dcviz.analysis.describe import maps
from dcviz.analysis.describe.crosstab import arrange
from dcviz.analysis.describe.profiles import profiles
from dcviz.analysis.fit import Fit
from dcviz.core.metric.distances import Metric
from dcviz.core.stats.scores import class_probabilities, contingency
from dcviz.core.types import Ints, Mask
from dcviz.models.metric_state import Space
from dcviz.plots import style
from dcviz.plots.contingency import ContingencyPlot, Measure
from dcviz.plots.geographic import GeoPlot
from dcviz.plots.lattice import LatticePlot

BY_REGION, BY_CLASS = -2, -1
LAYERS = {
    "U-matrix": "dark = far apart",
    "U-matrix, Euclidean": "dark = far apart",
    "U-matrix, Fisher": "dark = the target changes",
    "hits": "rows in each unit",
    "majority class": "",
    "class probability": "",
}


def cluster_profiles(fit: Fit, **options: int) -> xr.Dataset:
    """Profile the groups by their features, or by the paired columns if there are any."""
    described = fit.study.paired or fit.study
    return style.coloured(
        profiles(described, fit.labels, fit.n_clusters, True, **options), fit.colours
    )


def type_profiles(fit: Fit, **options: int) -> xr.Dataset:
    """Profile the types of an associative fit."""
    study, count = fit.study, fit.study.training.n_classes
    assert study.paired is not None
    types = np.where(study.classes < 0, count, study.classes)
    every = profiles(study.paired, types, count + 1, False, **options)
    return style.coloured(every.isel(cluster=slice(count)), style.type_index(np.arange(count)))


def table(plot: ContingencyPlot, fit: Fit, measure: Measure, rows: Mask | None = None) -> Ints:
    """Draw the table, outlining cells that hold many of `rows`. Return each class's column."""
    study, target = fit.study, fit.study.training.target
    assert target is not None
    counts = study.table(fit.labels, fit.n_clusters)
    arranged = arrange(counts, target.classes, ordered=target.kind != "category")
    column_of, marked = arranged.attrs["column_of"], None
    if rows is not None:
        columns = np.append(column_of, -1)[study.classes[rows]]
        own = contingency(fit.labels[rows], columns, (fit.n_clusters, arranged.sizes["category"]))
        marked = own[arranged["cluster"].values] > 0.1 * own.max()
    plot.update(style.coloured(arranged, fit.colours), measure, marked)
    return np.asarray(column_of)


def lattice(
    plot: LatticePlot, fit: Fit, layer: str, category: int = -1, units: Mask | None = None
) -> None:
    """Draw one of the `LAYERS` of a map, veiling all but the given `units`."""
    assert fit.regions is not None and fit.lens is not None
    grid, own, target = fit.model.grid, fit.model.space, fit.study.training.target
    hits = np.bincount(fit.cells, minlength=len(grid)).astype(float)
    counts = fit.study.table(fit.cells, len(grid))
    names = target.classes if target and counts.any() else ["rows"]
    by_class = xr.DataArray(
        counts if counts.any() else hits[:, None], {"category": names}, ("unit", "category")
    )
    cells: xr.Dataset | None = None
    if layer == "hits":
        cells = maps.unit_values(grid, hits)
    elif layer == "class probability":
        trained = fit.model.result_["contingency"].values
        cells = maps.unit_values(grid, class_probabilities(trained)[:, category])
    elif layer != "majority class":
        spaces = {
            "U-matrix, Euclidean": Space(Metric(own.unit**2), own.centre, own.unit),
            "U-matrix, Fisher": fit.lens.space,
        }
        cells = maps.u_matrix(fit.model, spaces.get(layer))
    plot.update(grid, cells, by_class, fit.regions, units)


def regions(
    plot: GeoPlot, fit: Fit, by: int = BY_REGION, basemap: bool = False, rows: Mask | None = None
) -> None:
    """Draw the regions, coloured `by` themselves, their main class or a paired feature."""
    assert fit.atlas is not None and fit.outlines is not None
    study, marks, colours = fit.study, np.arange(fit.n_clusters), fit.colours
    if by == BY_CLASS:
        marks = study.table(fit.labels, fit.n_clusters).argmax(axis=1)
        colours = style.type_index(marks)
    descriptions = cluster_profiles(fit)["description"].values.tolist()
    values = (study.paired or study).raw[:, by] if by >= 0 else None
    plot.show_rows(fit.atlas, study.shown, basemap)
    plot.update(fit.outlines, fit.labels, colours, marks, descriptions, values, rows)
