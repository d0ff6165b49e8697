"""Bokeh's and CSS's colours, and Bokeh's colour mappers, as red, green, blue and alpha."""

import re
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np
from bokeh.models import CategoricalColorMapper, LinearColorMapper, LogColorMapper
from matplotlib.colors import to_rgba

from dcviz.core.types import Floats
from dcviz.export.figures.fonts import Colour
from dcviz.export.figures.paper import UndrawableError
from dcviz.export.figures.sheet import CLEAR


def colour(value: Any) -> Colour:
    """Read one colour. None is clear."""
    if hasattr(value, "to_css"):
        value = value.to_css()
    if isinstance(value, str):
        return _css(value.strip().lower())
    if isinstance(value, Integral):
        red, green, blue, alpha = int(value).to_bytes(4, "big")
        return red / 255, green / 255, blue / 255, alpha / 255
    if value is None or isinstance(value, float):
        return CLEAR
    red, green, blue, *alphas = value
    return red / 255, green / 255, blue / 255, alphas[0] if alphas else 1


@lru_cache(1024)
def _css(text: str) -> Colour:
    if found := re.fullmatch(r"var\([^,]*,(.*)\)", text):  # paper has no theme
        return colour(found[1])
    if found := re.fullmatch(r"rgba?\(([\d.,\s]*)\)", text):
        return colour([float(part) for part in found[1].replace(",", " ").split()])
    try:
        return CLEAR if text in ("transparent", "") else to_rgba(text)
    except ValueError:
        raise UndrawableError.of(f"the colour {text!r}") from None


def colours(values: Any) -> Floats:
    """Read a column of colours, as (rows, 4)."""
    if isinstance(values, np.ndarray) and values.ndim == 2 and values.dtype.kind == "f":
        return values.copy()
    return np.array([colour(value) for value in values], float).reshape(-1, 4)


def limits(mapper: Any, values: Floats) -> tuple[float, float]:
    """Return the ends of a continuous mapper, which takes those that it lacks from the values."""
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if len(known) else (0, 1)
    return (
        low if mapper.low is None else mapper.low,
        high if mapper.high is None else mapper.high,
    )


def mapped(mapper: Any, values: Any) -> Floats:
    """Return the (..., 4) colours that a mapper gives to values."""
    palette = colours(mapper.palette)
    if isinstance(mapper, CategoricalColorMapper):
        given = dict(zip(mapper.factors, palette, strict=False))
        return np.array([given.get(own, colour(mapper.nan_color)) for own in values]).reshape(-1, 4)
    if not isinstance(mapper, LinearColorMapper | LogColorMapper):
        raise UndrawableError.of(mapper)
    values = np.ma.filled(np.ma.asarray(values, float), np.nan)
    (low, high), places = limits(mapper, values), values
    with np.errstate(divide="ignore", invalid="ignore"):
        if isinstance(mapper, LogColorMapper):
            places, low, high = np.log(values.clip(0)), np.log(low), np.log(high)
        shares = np.where(places == high, 1, (places - low) / np.float64(high - low))
    steps = (np.nan_to_num(shares).clip(0, 1) * len(palette)).astype(int)
    found = palette[steps.clip(max=len(palette) - 1)]
    for where, special in [(shares < 0, mapper.low_color), (shares > 1, mapper.high_color)]:
        if special is not None:
            found[where] = colour(special)
    found[np.isnan(values)] = colour(mapper.nan_color)
    return found
