"""What a self-organizing map can be coloured by."""

from typing import NamedTuple

import colorcet
import numpy as np
import xarray as xr
from bokeh.palettes import interp_palette

from dcviz.analysis.describe import maps
from dcviz.analysis.describe.measures import ClassRate, Measure, measure_of
from dcviz.analysis.describe.profiles import shorten, shorten_all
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

# A legend has room for so many classes, and a name on the map for so many letters.
_MOST_IN_LEGEND, _CLASS_LETTERS, _OTHERS_COLOUR = 30, 18, "#d5d9de"
_LEGEND_LETTERS = 44
# A class is named again on each further patch that has this share of the units.
_NAMED_PATCH = 0.015


class Area(NamedTuple):
    """Words for some units of a map, the innermost first."""

    text: str
    units: Ints


class Layer(NamedTuple):
    """`cells` in a colour `scale` with its `legend`'s title, and each unit's estimate in words.

    Unless it `shows_regions`, they have no discs and only faint borders.
    """

    cells: xr.Dataset
    scale: ColourScale
    legend: str
    words: list[str]
    shows_regions: bool = True


def offered_layers(result: Result) -> list[str]:
    """List the layers that suit a result's outcome, the usual one first."""
    if result.rows.response is not None:
        return [name for name in LAYERS if "class" not in name]
    names = [name for name in LAYERS if name != "target"]
    return names[-1:] + names[:-1] if len(result.class_names) == 2 else names


def layer_of(result: Result, name: str, category: int | None) -> Layer:
    """Return one of the `LAYERS`. `category` is the position of the class whose rate is drawn."""
    if name == "majority class":
        return _majority(result)
    if name not in ("target", "class probability"):
        cells = _geometry(result, name)
        top = style.round_up(cells["value"].values.max())
        legend = "rows" if name == "hits" else "distance between units"
        return Layer(cells, ColourScale.from_zero(top), legend, _usual_words(result))
    measure = measure_of(result) if name == "target" else ClassRate(result, category)
    values, counts = (measure.cell_estimates[name].values for name in ("estimate", "labelled"))
    values = maps.filled(result.lattice, values, counts)
    cells, scale = maps.unit_values(result.lattice, values), ColourScale.of_measure(measure, values)
    return Layer(cells, scale, shorten(measure.title, _LEGEND_LETTERS), _words(measure))


def areas_of(result: Result) -> list[Area]:
    """Name the patches in which a class is the likeliest, each class's largest first.

    Where no two classes have any, name the units with the highest and the lowest estimate.
    """
    classes = _likeliest(result)
    if result.rows.response is not None or len(np.unique(classes[classes >= 0])) < 2:
        return _extremes(result)
    names = shorten_all(result.class_names, _CLASS_LETTERS)
    if len(names) == 2 and (result.target.kind != "category" or _is_answer(names)):
        names = [f"{shorten(result.target.name, _CLASS_LETTERS)} = {name}" for name in names]
    largest: dict[int, Area] = {}
    others = []
    for units in sorted(maps.patches(result.lattice, classes), key=len, reverse=True):
        if (own := classes[units[0]]) < 0:
            continue
        if own not in largest:
            largest[own] = Area(names[own], units)
        elif len(units) > max(_NAMED_PATCH * len(classes), len(names[own]) / 2):
            others.append(Area(names[own], units))
    return [*largest.values(), *others]


def _is_answer(names: list[str]) -> bool:
    """Tell whether two classes say nothing without their question."""
    return any(name.casefold() in ("no", "n", "false", "0") for name in names)


def _extremes(result: Result) -> list[Area]:
    if not (has_rates(result) and result.differs):
        return []
    measure = measure_of(result)
    values, counts = (measure.cell_estimates[name].values for name in ("estimate", "labelled"))
    # A unit with fewer rows than usual is too unsure to stand for an end.
    values = np.where(counts >= np.median(counts[counts > 0]), values, np.nan)
    if not np.fmax.reduce(values) > np.fmin.reduce(values):
        return []
    ends = {"high": np.nanargmax(values), "low": np.nanargmin(values)}
    return [Area(f"{end}: {measure.write(values[u])}", np.array([u])) for end, u in ends.items()]


def _likeliest(result: Result) -> Ints:
    """Return each unit's likeliest class, or -1. Without labelled rows, the training ones tell."""
    if has_rates(result):
        rates, is_known = result.cell_rates["estimate"].values, result.cell_rates["labelled"] > 0
    elif not result.trained and (rates := result.model._reference_table()) is not None:
        is_known = rates.any(axis=1)
    else:
        return np.full(len(result.lattice), -1)
    return np.where(is_known, rates.argmax(axis=1), -1)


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
    classes, names = _likeliest(result), result.class_names
    if is_ordered(result.target):
        scale, shades = ColourScale.of_ordered(names), classes
    else:
        scale, shades = _class_scale(classes, names)
    cells = maps.unit_values(result.lattice, np.where(classes >= 0, shades, np.nan))
    legend = f"likeliest {shorten(result.target.name, _LEGEND_LETTERS)}"
    return Layer(cells, scale, legend, _usual_words(result), shows_regions=False)


def _class_scale(classes: Ints, names: list[str]) -> tuple[ColourScale, Ints]:
    """Return a legend of the classes on the map, the first on top, and each unit's place in it."""
    counts = np.bincount(classes + 1, minlength=len(names) + 1)[1:]
    listed = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_IN_LEGEND)]
    short, listed = shorten_all(names, _CLASS_LETTERS), np.sort(listed)[::-1]
    entries = [(short[own], _CLASS_COLOURS[own % len(_CLASS_COLOURS)]) for own in listed]
    if len(listed) < np.count_nonzero(counts) or not entries:
        entries.insert(0, ("others" if entries else "", _OTHERS_COLOUR))
    places = np.zeros(len(names), int)
    places[listed] = np.arange(len(entries) - len(listed), len(entries))
    labels, palette = zip(*entries, strict=True)
    scale = ColourScale(list(palette), -0.5, len(entries) - 0.5, dict(enumerate(labels)))
    return scale, places[classes]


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
    names = "estimate", "low", "high", "labelled"
    parts = (measure.cell_estimates[name].values.tolist() for name in names)
    return [
        f"{measure.write(own)} ({measure.write_interval(low, high)})" if count else ""
        for own, low, high, count in zip(*parts, strict=True)
    ]
