"""A Bokeh model's properties for each row: values, fields, transforms, filters and selections."""

import re
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from bokeh import models
from bokeh.core.properties import DashPattern
from bokeh.core.property.vectorization import Expr, Field, Value
from bokeh.util.serialization import convert_datetime_type, is_datetime_type, is_timedelta_type

from dcviz.core.types import Floats, Ints, Mask
from dcviz.export.figures import colours
from dcviz.export.figures.fonts import Type
from dcviz.export.figures.paper import UndrawableError
from dcviz.export.figures.sheet import Look

_RADIANS = {"rad": 1, "deg": np.pi / 180, "grad": np.pi / 200, "turn": 2 * np.pi}
# Bokeh's own type is 13 pixels.
_PIXELS = {"px": 1, "pt": 4 / 3, "em": 13, "rem": 16, "%": 0.13}


def numbers(values: Any, limits: Any = None) -> Floats:
    """Return a column as Bokeh counts it: times in milliseconds, and a range's factors by place."""
    if isinstance(limits, models.FactorRange):
        if not all(isinstance(own, str) for own in limits.factors):
            raise UndrawableError.of("an axis of nested categories")
        step = 1 + limits.factor_padding
        places = {name: 0.5 + index * step for index, name in enumerate(limits.factors)}
        parts = (own if isinstance(own, tuple | list) else [own] for own in values)
        values = [
            sum(places.get(part, np.nan) if isinstance(part, str) else part for part in own)
            for own in parts
        ]
    values = np.asarray(values)
    if values.dtype.kind in "mM":
        values = values - np.datetime64(0, "ms") if values.dtype.kind == "M" else values
        return np.asarray(values / np.timedelta64(1, "ms"))
    if values.dtype == object:
        return np.array([_number(own) for own in values.ravel()], float).reshape(values.shape)
    return values.astype(float)


def _number(value: Any) -> float:
    if pd.isna(value):
        return np.nan
    is_time = is_datetime_type(value) or is_timedelta_type(value)
    return float(convert_datetime_type(value) if is_time else value)


def words(text: Any) -> str:
    """Return a title or label as it is written. Only Bokeh's own models of maths are refused."""
    if isinstance(text, models.PlainText):
        return str(text.text)
    if isinstance(text, models.Model):
        raise UndrawableError.of(text)
    return "" if text is None else str(text)


class Rows:
    """The properties of a glyph or annotation, at the `chosen` rows of its source, if any."""

    def __init__(
        self, model: Any, data: Mapping[str, Any] | None = None, chosen: Ints | None = None
    ) -> None:
        self.model, self.data = model, data or {}
        self._n_rows = count(self.data)
        self.chosen = np.arange(self._n_rows) if chosen is None else chosen

    def __len__(self) -> int:
        return len(self.chosen)

    def spec(self, name: str) -> Any:
        """Return a property as a `Field`, `Value` or `Expr` if it can vary, or else as it is."""
        return self.model.lookup(name).get_value(self.model)

    def has(self, name: str) -> bool:
        """Tell whether the model has a property."""
        return self.model.lookup(name, raises=False) is not None

    def column(self, name: str) -> Any:
        """Return a property's value for each row, as an array or a list."""
        spec = self.spec(name)
        if isinstance(spec, Field):
            values = self._field(spec.field)
        elif isinstance(spec, Expr):
            values = self._expression(spec.expr)
        else:
            values = [spec.value if isinstance(spec, Value) else spec] * self._n_rows
        if isinstance(transform := getattr(spec, "transform", None), models.Model):
            values = _transformed(transform, values)
        if isinstance(values, np.ndarray):
            return values[self.chosen]
        return [values[row] for row in self.chosen]

    def numbers(self, name: str) -> Floats:
        """Return a numeric property."""
        return numbers(self.column(name))

    def units(self, name: str) -> str:
        """Return what a length, place or angle is measured in."""
        own = getattr(self.spec(name), "units", None)
        return own if isinstance(own, str) else getattr(self.model, f"{name}_units", "data")

    def angles(self, name: str = "angle") -> Floats:
        """Return an angle in radians."""
        return self.numbers(name) * _RADIANS[self.units(name)]

    def colours(self, prefix: str) -> Floats:
        """Return the (rows, 4) colours of "fill", "line" or the like; clear if it has none."""
        if not self.has(f"{prefix}_color"):
            return np.zeros((len(self), 4))
        found = colours.colours(self.column(f"{prefix}_color"))
        if self.has(f"{prefix}_alpha"):
            found[:, 3] *= np.nan_to_num(self.numbers(f"{prefix}_alpha")).clip(0, 1)
        return found

    def look(self, line: str = "line", fill: str = "fill") -> Look:
        """Return how the shapes are painted."""
        if not self.has(f"{line}_color") or len(self) == 0:
            return Look(self.colours(fill))
        dashes = [_dashes(own) for own in self.column(f"{line}_dash")]
        return Look(
            self.colours(fill),
            self.colours(line),
            np.nan_to_num(self.numbers(f"{line}_width")),
            dashes if len(set(dashes)) > 1 else dashes[:1],
            self.column(f"{line}_cap")[0],
            self.column(f"{line}_join")[0],
        )

    def types(self, smallest: float, prefix: str = "") -> list[Type]:
        """Return how each row's text looks, at no less than the `smallest` size."""
        sizes, styles = (self.column(f"{prefix}text_font_{own}") for own in ("size", "style"))
        return [
            Type(max(_pixels(size), smallest), tuple(ink), "bold" in style, "italic" in style)
            for size, style, ink in zip(sizes, styles, self.colours(f"{prefix}text"), strict=True)
        ]

    def _field(self, name: str) -> Any:
        if name not in self.data:
            raise ValueError(f"The figure draws a column {name!r}, which its source lacks.")
        values = self.data[name]
        return values.to_numpy() if isinstance(values, pd.Series | pd.Index) else values

    def _expression(self, expression: Any) -> Floats:
        if isinstance(expression, models.Stack):
            parts = (numbers(self._field(name)) for name in expression.fields)
            return sum(parts, np.zeros(self._n_rows))
        if isinstance(expression, models.CumSum):
            sums = np.cumsum(numbers(self._field(expression.field)))
            return np.append(0, sums[:-1]) if expression.include_zero else sums
        raise UndrawableError.of(expression)


def count(data: Mapping[str, Any]) -> int:
    """Return the rows of a source. With no columns it has one, as a glyph of constants needs."""
    return min(map(len, data.values()), default=1)


def _pixels(size: str) -> float:
    found = re.fullmatch(rf"([\d.]+)({'|'.join(_PIXELS)})", size)
    if found is None:
        raise UndrawableError.of(f"type of the size {size!r}")
    return float(found[1]) * _PIXELS[found[2]]


def _dashes(pattern: Any) -> tuple[float, ...]:
    lengths = tuple(DashPattern().transform(pattern) if isinstance(pattern, str) else pattern)
    return lengths * 2 if len(lengths) % 2 else lengths


def _transformed(transform: Any, values: Any) -> Any:
    if isinstance(transform, models.ColorMapper):
        return colours.mapped(transform, values)
    if isinstance(transform, models.Dodge):
        return numbers(values, transform.range) + transform.value
    if isinstance(transform, models.Jitter):
        rng, count = np.random.default_rng(0), len(values)
        is_normal = transform.distribution == "normal"
        noise = rng.normal(size=count) if is_normal else rng.uniform(-0.5, 0.5, count)
        return numbers(values, transform.range) + transform.mean + transform.width * noise
    if isinstance(transform, models.CategoricalMarkerMapper):
        markers = dict(zip(transform.factors, transform.markers, strict=False))
        return [markers.get(own, transform.default_value) for own in values]
    raise UndrawableError.of(transform)


def _passed(test: Any, data: Mapping[str, Any]) -> Mask:
    """Return the rows that a view's filter lets through."""
    rows = np.arange(count(data))
    match test:
        case models.AllIndices() | models.IndexFilter(indices=None):
            return rows >= 0
        case models.IndexFilter():
            return np.isin(rows, test.indices)
        case models.BooleanFilter():
            return rows >= 0 if test.booleans is None else np.asarray(test.booleans, bool)
        case models.GroupFilter():
            wanted = test.group if getattr(test, "multiple", False) else [test.group]
            return np.isin(data[test.column_name], wanted)
        case models.InversionFilter():
            return ~_passed(test.operand, data)
        case models.IntersectionFilter() | models.UnionFilter():
            join = np.logical_or if isinstance(test, models.UnionFilter) else np.logical_and
            return reduce(join, (_passed(own, data) for own in test.operands))
    raise UndrawableError.of(test)


def layers(renderer: Any) -> Iterator[Rows]:
    """Yield a renderer's rows with the glyphs that they have now: the selected ones last."""
    data, glyph = renderer.data_source.data, renderer.glyph
    if isinstance(renderer.data_source, models.WebDataSource | models.GeoJSONDataSource):
        raise UndrawableError.of(renderer.data_source)
    rows = np.flatnonzero(_passed(renderer.view.filter, data))
    selected = renderer.data_source.selected.indices
    parts = [(renderer.muted_glyph if renderer.muted else None, rows)]
    if len(selected) and not isinstance(glyph, models.ConnectedXYGlyph):
        is_selected = np.isin(rows, selected)
        parts = [
            (renderer.nonselection_glyph, rows[~is_selected]),
            (renderer.selection_glyph, rows[is_selected]),
        ]
    for variant, own in parts:
        if len(own):
            yield _Variant(glyph, variant, data, own)


class _Variant(Rows):
    """A glyph's rows, which take only their colours and lines from a `variant` of it, if any."""

    def __init__(self, glyph: Any, variant: Any, data: Mapping[str, Any], chosen: Ints) -> None:
        super().__init__(glyph, data, chosen)
        self._variant = variant if isinstance(variant, models.Glyph) else glyph

    def spec(self, name: str) -> Any:
        is_paint = name.startswith(("line_", "fill_", "hatch_")) or name.endswith(
            ("alpha", "color")
        )
        model = self._variant if is_paint else self.model
        return model.lookup(name).get_value(model)
