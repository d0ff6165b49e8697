"""Where Bokeh's tickers put their ticks, and what its formatters write at them."""

import re
from typing import Any

import numpy as np
from bokeh import models
from matplotlib import dates
from matplotlib.ticker import MaxNLocator

from dcviz.core.types import Floats
from dcviz.export.figures.frame import Scale
from dcviz.export.figures.paper import UndrawableError
from dcviz.export.figures.specs import numbers, words

# Automatic ticks are at least about so many pixels apart.
_PITCH = 32
_NUMERAL = re.compile(r"(\+?)(\$?)0(,0)?(?:(?:\.|\[\.\])(0*)(?:\[(0+)\])?)?( ?)([%a]?)")
_ABBREVIATIONS = {"t": 1e12, "b": 1e9, "m": 1e6, "k": 1e3}
# Numbers between these are written in full.
_PLAIN = 1e-5, 1e9


def places(ticker: Any, scale: Scale) -> list[Any]:
    """Return the values of the ticks that fall on a scale."""
    found: Any
    if isinstance(ticker, models.CategoricalTicker):
        found = scale.limits.factors
    elif isinstance(ticker, models.FixedTicker):
        found = ticker.ticks
    else:
        found = _automatic(ticker, min(scale.ends), max(scale.ends), scale.length).tolist()
    return [own for own, is_on in zip(found, scale.holds(scale(found)), strict=True) if is_on]


def _automatic(ticker: Any, low: float, high: float, length: float) -> Floats:
    if not isinstance(ticker, models.ContinuousTicker) or isinstance(ticker, models.MercatorTicker):
        raise UndrawableError.of(ticker)
    most = int(np.clip(length // _PITCH, 2, ticker.desired_num_ticks + 2))
    if isinstance(ticker, models.DatetimeTicker):
        ends = dates.num2date(dates.date2num(np.array([low, high]).astype("datetime64[ms]")), "UTC")
        days = dates.AutoDateLocator("UTC", minticks=2, maxticks=max(most, 6)).tick_values(*ends)
        return np.array([1000 * own.timestamp() for own in dates.num2date(days, "UTC")])
    if isinstance(ticker, models.SingleIntervalTicker):
        return ticker.interval * np.arange(low // ticker.interval, high // ticker.interval + 1)
    if isinstance(ticker, models.LogTicker) and high >= 100 * low > 0:
        return np.power(10, MaxNLocator(most, integer=True).tick_values(*np.log10([low, high])))
    is_whole = getattr(ticker, "min_interval", 0) >= 1
    locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=is_whole)
    return np.asarray(locator.tick_values(low, high))


def written(guide: Any, values: list[Any]) -> list[str]:
    """Return what an axis or a colour bar writes at ticks."""
    given = guide.major_label_overrides
    if all(value in given for value in values):
        return [words(given[value]) for value in values]
    usual = _formatted(guide.formatter, values)
    return [words(given.get(value, own)) for value, own in zip(values, usual, strict=True)]


def _formatted(formatter: Any, values: list[Any]) -> list[str]:
    match formatter:
        case models.CategoricalTickFormatter():
            return values
        case models.NumeralTickFormatter():
            return [numeral(value, formatter.format) for value in values]
        case models.PrintfTickFormatter():
            return [formatter.format % value for value in values]
        case models.DatetimeTickFormatter():
            days = dates.date2num(numbers(values).astype("datetime64[ms]"))
            concise = dates.ConciseDateFormatter(dates.AutoDateLocator(), "UTC", usetex=False)
            texts = concise.format_ticks(days)
            return [f"{texts[0]}\n{concise.get_offset()}".strip(), *texts[1:]]
        case "auto" | models.BasicTickFormatter() | models.LogTickFormatter():
            return [_basic(value, np.abs(values).max(), formatter) for value in values]
    raise UndrawableError.of(formatter)


def _basic(value: float, largest: float, formatter: Any) -> str:
    """Write a number as briefly as it can be, without the error of adding up its steps."""
    if abs(value) < 1e-12 * largest and not isinstance(formatter, models.LogTickFormatter):
        return "0"
    if value == 0 or _PLAIN[0] <= abs(value) < _PLAIN[1]:
        text = np.format_float_positional(value + 0.0, 12, fractional=False, trim="-")
    else:
        text = np.format_float_scientific(value, 8, trim="-", exp_digits=1)
    return text.replace("-", "−")


def numeral(value: float, pattern: str) -> str:
    """Write a number as a `NumeralTickFormatter` would, by a pattern such as "0,0" or "0.[0]%"."""
    found = _NUMERAL.fullmatch(pattern)
    if found is None:
        raise UndrawableError.of(f"the number format {pattern!r}")
    plus, currency, grouped, fixed, optional, space, unit = found.groups("")
    if unit == "%":
        value *= 100
    elif unit == "a":
        unit = next((name for name, size in _ABBREVIATIONS.items() if abs(value) >= size), "")
        value /= _ABBREVIATIONS.get(unit, 1)
    text = f"{abs(value):{',' if grouped else ''}.{len(fixed + optional)}f}"
    if optional:
        text = re.sub(rf"0{{0,{len(optional)}}}$", "", text).removesuffix(".")
    sign = "" if not text.strip("0.,") else "−" if value < 0 else plus
    return f"{sign}{currency}{text}{space}{unit}".strip()
