"""The `dcviz.plot_*` functions: a fitted model and some rows in, a Bokeh figure out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from bokeh.layouts import row
from bokeh.models import Row
from bokeh.plotting import figure

from dcviz.analysis.describe import layout
from dcviz.analysis.describe.crosstab import arrange
from dcviz.analysis.describe.maps import N_REGIONS
from dcviz.analysis.fit import Fit
from dcviz.core.stats.scores import gains
from dcviz.plots import drawing, still
from dcviz.plots.contingency import ContingencyPlot, Measure
from dcviz.plots.curves import TradeOffPlot, TrainingPlot


def _one_of(name: str, value: Any, choices: Sequence[Any]) -> int:
    listed = [str(choice) for choice in choices]
    if str(value) not in listed:
        raise ValueError(
            f"{name} must be one of {', '.join(map(repr, listed[:12]))}, not {value!r}."
        )
    return listed.index(str(value))


def _map_fit(model: Any, X: Any, y: Any, n_regions: int = N_REGIONS) -> Fit:
    if "grid_x" not in model.result_.coords:
        raise ValueError("This plot needs a model with a lattice, such as LearningMetricSOM.")
    return Fit.of_model(model, X, y, n_regions=n_regions)


def plot_partition(model: Any, X: Any, y: Any = None, *, projection: Any = "auto") -> figure:
    """Draw up to 3,000 rows coloured by cluster, with the cells' borders where they are exact.

    `projection` is "auto", "pca", "clusters" (LDA of the clusters), "lda" (of `y`), or the names
    of two features.
    """
    fit = Fit.of_model(model, X, y)
    if isinstance(projection, str):
        _one_of("projection", projection, layout.PROJECTIONS)
        if projection == "lda" and y is None:
            raise ValueError("projection='lda' needs y.")
        return still.partition(fit, projection)
    names = fit.study.training.encoder.features
    return still.partition(fit, "columns", [_one_of("A feature", n, names) for n in projection])


def plot_contingency(
    model: Any, X: Any = None, y: Any = None, *, measure: Measure = "share"
) -> figure:
    """Draw clusters by classes as "share", "count" or "residual"; without rows, as in training."""
    _one_of("measure", measure, ("share", "count", "residual"))
    result = model.result_
    if "contingency" not in result or (X is None) != (y is None):
        raise ValueError(
            "A contingency table needs a model fitted with y, and both X and y or neither."
        )
    if X is not None:
        return still.table(Fit.of_model(model, X, y), measure)
    counts, plot = result["contingency"], ContingencyPlot(still.HEIGHT)
    ordered = result.attrs.get("target_kind", "category") != "category"
    plot.update(arrange(counts.values, counts[counts.dims[1]].values, ordered), measure)
    return plot.figure


def plot_profiles(model: Any, X: Any, y: Any = None, *, cluster: int | None = None) -> figure:
    """Draw a line of words on each cluster, or bars for what sets one `cluster` apart."""
    profiles = drawing.cluster_profiles(Fit.of_model(model, X, y))
    if cluster is None:
        return still.listing(profiles)
    return still.profile(profiles, _one_of("cluster", cluster, profiles["cluster"].values.tolist()))


def plot_map(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    layer: str = "U-matrix",
    category: Any = None,
    n_regions: int = N_REGIONS,
) -> figure:
    """Draw a self-organizing map, with its units joined into `n_regions`.

    `layer` is "U-matrix", "U-matrix, Euclidean", "U-matrix, Fisher", "hits", "majority class", or
    "class probability" of a `category`.
    """
    _one_of("layer", layer, list(drawing.LAYERS))
    fit, index = _map_fit(model, X, y, n_regions), -1
    if "class" in layer and (y is None or "contingency" not in model.result_):
        raise ValueError(f"The layer {layer!r} needs y.")
    if "Fisher" in layer and model.space.metric.density is None:
        raise ValueError("A map fitted with fisher_mix=0 has no Fisher metric.")
    if category is not None:
        index = _one_of("category", category, model.result_["category"].values)
    return still.lattice(fit, layer, index)


def plot_planes(model: Any, X: Any, *, features: list[str] | None = None) -> figure:
    """Draw a map's values and relevance for up to six `features`, by default the most relevant."""
    for name in features or ():
        _one_of("A feature", name, model.result_["feature"].values)
    return still.planes(_map_fit(model, X, None), features)


def plot_regions(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    colour: str = "region",
    boundary: Any = None,
    basemap: bool = False,
) -> figure:
    """Draw a geographic model's regions. `colour` is "region", "class" or a paired feature."""
    fit = Fit.of_model(model, X, y, boundary=boundary)
    if fit.atlas is None:
        raise ValueError("Regions need a model that was fitted with geographic=True.")
    paired = fit.study.paired.training.encoder.features if fit.study.paired else []
    choices = ["region"] if y is None else ["region", "class", *paired]
    return still.regions(fit, _one_of("colour", colour, choices) + drawing.BY_REGION, basemap)


def plot_spaces(model: Any, X: Any, Y: Any) -> Row:
    """Draw both sides of an associative clustering on their canonical correlation axes."""
    fit = Fit.of_model(model, X, Y)
    if fit.study.paired is None:
        raise ValueError("This plot needs an AssociativeClustering.")
    return row(still.spaces(fit), sizing_mode="stretch_width")


def plot_trade_off(models: Sequence[Any], X: Any, y: Any) -> figure:
    """Draw information against compactness on unseen rows, for models that differ in λ."""
    models = sorted(models, key=lambda model: model.vq_weight)
    columns: dict[str, Any] = {
        "score": [model.score(X, y) for model in models],
        "compactness": [Fit.of_model(model, X, y).compactness for model in models],
        "settled": np.ones(len(models)),
    }
    weights = [model.vq_weight for model in models]
    curve = xr.Dataset({n: ("vq_weight", v) for n, v in columns.items()}, {"vq_weight": weights})
    end = (columns["compactness"][-1], columns["score"][-1]) if weights[-1] == 1 else None
    plot = TradeOffPlot(300)
    plot.update(curve, np.nan, end)
    return plot.figure


def plot_training(models: Sequence[Any], X: Any, y: Any) -> figure:
    """Draw the course of a fit on unseen rows, from ``model.frozen()`` at each of its steps."""

    def trained(counts: np.ndarray) -> float:
        bits = gains(counts, *np.indices(counts.shape))
        return float(np.nansum(bits * counts) / counts.sum())

    columns: dict[str, Any] = {
        "stage": [f"step {number + 1}" for number in range(len(models))],
        "trained": [trained(model.result_["contingency"].values) for model in models],
        "score": [model.score(X, y) for model in models],
    }
    steps = {"seconds": np.arange(len(models)) + 1}
    plot = TrainingPlot(300)
    plot.figure.xaxis.axis_label = "step"
    plot.update(xr.Dataset({name: ("seconds", own) for name, own in columns.items()}, steps))
    return plot.figure
