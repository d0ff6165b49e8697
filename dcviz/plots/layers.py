"""What a self-organizing map can be coloured by."""

from typing import NamedTuple

import colorcet
import numpy as np
import xarray as xr
from bokeh.palettes import interp_palette

from dcviz.analysis.describe import maps
from dcviz.analysis.describe.measures import ClassRate, Measure, measure_of
from dcviz.analysis.describe.rates import has_rates, interval, is_ordered, of_classes, percent
from dcviz.analysis.result import Result
from dcviz.core.types import Ints
from dcviz.plots import style
from dcviz.plots.scales import ColourScale

# The layers, and how to read each.
LAYERS = {
    "target": "in new rows",
    "U-matrix": "dark = far apart",
    "U-matrix, Euclidean": "dark = far apart",
    "U-matrix, Fisher": "dark = the target changes",
    "hits": "rows in each unit",
    "majority class": "",
    "class probability": "in new rows",
}
# Pale, so that names can be written on them and they are not taken for clusters.
_CLASS_COLOURS = [interp_palette(["white", own], 3)[1] for own in colorcet.glasbey_light[:64]]


class Layer(NamedTuple):
    """`cells` in a colour `scale`, each unit's estimate in `words`, and any class to name it by."""

    cells: xr.Dataset
    scale: ColourScale
    words: list[str]
    classes: Ints | None = None
    has_legend: bool = True


def offered_layers(result: Result) -> list[str]:
    """List the layers that suit a result's outcome, the usual one first."""
    if result.rows.response is None:
        return [name for name in LAYERS if name != "target"]
    return [name for name in LAYERS if "class" not in name]


def layer_of(result: Result, name: str, category: int | None) -> Layer:
    """Return one of the `LAYERS`. `category` is the position of the class whose rate is drawn."""
    if name == "majority class":
        return _majority(result)
    if name not in ("target", "class probability"):
        cells = _geometry(result, name)
        top = style.round_up(cells["value"].values.max())
        return Layer(cells, ColourScale(style.SEQUENTIAL, 0, top), _usual_words(result))
    measure = measure_of(result) if name == "target" else ClassRate(result, category)
    values = measure.cell_estimates["estimate"].values
    if name == "target":
        values = np.where(measure.cell_estimates["labelled"].values > 0, values, np.nan)
    cells = maps.unit_values(result.lattice, values)
    return Layer(cells, ColourScale.of_measure(measure, values), _words(measure))


def _geometry(result: Result, name: str) -> xr.Dataset:
    assert result.lens is not None
    match name:
        case "hits":
            hits = np.bincount(result.cells, minlength=len(result.lattice))
            return maps.unit_values(result.lattice, hits.astype(float))
        case "U-matrix, Euclidean":
            return maps.u_matrix(result.partition, maps.euclidean_space(result.partition))
        case "U-matrix, Fisher":
            return maps.u_matrix(result.partition, result.lens.space)
    return maps.u_matrix(result.partition)


def _majority(result: Result) -> Layer:
    count, names = len(result.lattice), result.class_names
    classes, is_known = np.zeros(count, int), np.zeros(count, bool)
    if has_rates(result):
        classes = result.cell_rates["estimate"].values.argmax(axis=1)
        is_known = result.cell_rates["labelled"].values > 0
    scale, colours = ColourScale.of_ordered(names), classes
    if not (has_order := is_ordered(result.target)):
        scale = ColourScale(_CLASS_COLOURS, -0.5, len(_CLASS_COLOURS) - 0.5)
        colours = classes % len(_CLASS_COLOURS)
    cells = maps.unit_values(result.lattice, np.where(is_known, colours, np.nan))
    return Layer(cells, scale, _usual_words(result), classes, has_legend=has_order)


def _usual_words(result: Result) -> list[str]:
    """Write each unit's estimate; of many classes, the rate of its likeliest."""
    if not has_rates(result):
        return [""] * len(result.lattice)
    if result.rows.response is not None or len(result.class_names) <= 2:
        return _words(measure_of(result))
    rates = of_classes(result.cell_rates, result.cell_rates["estimate"].values.argmax(axis=1))
    parts = (rates[name].values.tolist() for name in ("shown", "estimate", "low", "high"))
    names = result.class_names
    return [
        f"{percent(rate)} {names[shown]} ({interval(low, high)})"
        for shown, rate, low, high in zip(*parts, strict=True)
    ]


def _words(measure: Measure) -> list[str]:
    parts = (measure.cell_estimates[name].values.tolist() for name in ("estimate", "low", "high"))
    return [
        "" if np.isnan(own) else f"{measure.write(own)} ({measure.write_interval(low, high)})"
        for own, low, high in zip(*parts, strict=True)
    ]
