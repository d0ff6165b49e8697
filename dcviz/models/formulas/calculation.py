"""What `predict` computes, as named expressions in steps: from columns to scores or rules."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from pyproj import CRS
from sqlglot import exp

from dcviz.core.types import Floats
from dcviz.data.conditions import Condition, Rule, spell_date
from dcviz.data.encoder import Encoder, Feature, flags_by_column, read_features
from dcviz.data.geography import PLANAR
from dcviz.data.schema import kinds
from dcviz.models.formulas.expressions import (
    Expression,
    Input,
    Lookup,
    Reading,
    among,
    filled,
    in_groups,
    is_gap,
    literal,
    minus,
    over,
)
from dcviz.models.formulas.refusals import refusal
from dcviz.models.formulas.spellings import spellings, untidy
from dcviz.models.partitions import Partition
from dcviz.models.partitions.rules import RulePartition

Step = dict[str, Any]

# PostgreSQL cuts a name at 63 bytes, and a number may have to follow.
_LONGEST_NAME = 50


@dataclass(frozen=True)
class Calculation:
    """A row's cluster is -1 if it is `blank`, and otherwise by `planes` or by `rules`.

    Attributes
    ----------
    steps
        Each holds an `Input`, a `Lookup` or an expression by name, and may use earlier ones'.
    planes : (clusters, features + 1)
        Weights of the step "features", and a constant. The first of the highest `scores` wins.
    rules
        Each cluster's tests, of which any will do.
    scores
        A free name for each cluster.
    """

    steps: dict[str, Step]
    blank: Expression
    scores: list[str]
    planes: Floats | None = None
    rules: list[list[Expression]] | None = None


def calculation_of(encoder: Any, partition: Partition) -> Calculation:
    """Return a model's calculation, or refuse one that has none."""
    if cause := refusal(encoder, partition):
        raise ValueError(cause)
    planes, writer = partition.planes(), _Writer(encoder)
    scores = [writer.free_name(f"score {cluster}") for cluster in range(len(partition))]
    if isinstance(partition, RulePartition):
        rules = [[writer.rule(rule) for rule in own] for own in partition.rules]
        return Calculation(writer.steps(), writer.blank(), scores, rules=rules)
    writer.add_features()
    return Calculation(writer.steps(), writer.blank(), scores, planes=planes)


class _Writer:
    """Writes what an `Encoder` does, in the steps "inputs", "known" and "features"."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._taken = {name.casefold() for name in encoder.columns}
        self._steps: dict[str, Step] = {"inputs": {}, "known": {}, "features": {}}
        self._spellings = {name: spellings(own) for name, own in encoder.categorical.items()}
        # Each column's value, with NULL for a gap or a missing-value code.
        self._values: dict[str, Expression] = {}
        for index, feature in enumerate(encoder.plan):
            if feature.column not in self._values:
                self._values[feature.column] = self._read(index, feature)

    def steps(self) -> dict[str, Step]:
        return {name: step for name, step in self._steps.items() if step}

    def blank(self) -> Expression:
        joined = exp.or_ if self._encoder.scaler.projection else exp.and_
        gaps = [is_gap(value) for value in self._values.values()]
        return joined(*(joined(*group, copy=False) for group in in_groups(gaps)), copy=False)

    def free_name(self, words: str) -> str:
        """Return a name that needs no quotes anywhere, and that no training column has."""
        letters = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode()
        stem = "dc_" + "_".join(re.findall(r"[a-z0-9]+", letters.lower()))[:_LONGEST_NAME]
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        self._taken.add(name := next(own for own in names if own not in self._taken))
        return name

    def _add(self, step: str, words: str, value: Any) -> Expression:
        self._steps[step][name := self.free_name(words)] = value
        return exp.column(name)

    def _read(self, index: int, feature: Feature) -> Expression:
        column = feature.column
        if column in self._spellings:
            verbatim = untidy(self._spellings[column].index)
            return self._add("inputs", column, Input(column, "category", verbatim))
        value = self._add("inputs", column, Input(column, self._reading(index, feature)))
        if not feature.missing_codes:
            return value
        rounded = np.array(feature.missing_codes, np.float32).tolist()
        is_code = among(value, dict.fromkeys([*feature.missing_codes, *rounded]))
        blanked = filled("CASE WHEN is_code THEN NULL ELSE x END", is_code=is_code, x=value)
        return self._add("known", f"{column} known", blanked)

    def _reading(self, index: int, feature: Feature) -> Reading:
        if feature.role == "date":
            return "date"
        scaler = self._encoder.scaler
        is_binary = scaler.median[index] in (0, 0.5, 1) and 0 <= scaler.offset[index] <= 1
        return "flag" if is_binary else "number"

    # Features, as `Scaler.transform` has them.

    def add_features(self) -> None:
        plan, scaler = self._encoder.plan, self._encoder.scaler
        levels = {
            column: self._level(column, [plan[index].level for index in flags])
            for column, flags in flags_by_column(plan).items()
        }
        places = self._projected() if scaler.projection not in ("", PLANAR) else []
        for index, feature in enumerate(plan):
            name, value = feature.name, self._values[feature.column]
            if feature.role == "level":
                scaled = self._flag(index, levels[feature.column])
            elif feature.role == "missing":
                scaled = filled("CASE WHEN x IS NULL THEN 1 ELSE 0 END", x=value)
            elif feature.role == "rate":
                scaled = self._scaled(index, self._rate(feature))
            elif feature.role == "piece":
                low, high = feature.knots
                clip = "CASE WHEN x < low THEN low WHEN x > high THEN high ELSE x END"
                name = f"{feature.column} piece"
                scaled = self._scaled(index, filled(clip, x=value, low=low, high=high))
            else:
                name = f"{feature.column} scaled"
                scaled = self._scaled(index, places[index] if places else value)
            self._add("features", name, scaled)

    def _scaled(self, index: int, value: Expression) -> Expression:
        scaler = self._encoder.scaler
        median, tail = scaler.median[index], scaler.tail[index]
        value = filled("COALESCE(x, median)", x=value, median=median)
        if not np.isnan(tail):
            value = exp.Asinh(this=over(minus(value, median), tail))
        return over(minus(value, scaler.offset[index]), scaler.spread[index])

    def _level(self, column: str, levels: list[str]) -> Expression:
        """Return the flagged category that a value stands for, or NULL."""
        texts = self._spellings[column]
        codes = kinds.codes_among(texts, levels)
        found = {
            text: levels[code] for text, code in zip(texts.index, codes, strict=True) if code >= 0
        }
        return self._add("known", f"{column} known", Lookup(self._values[column].name, found))

    def _flag(self, index: int, level: Expression) -> Expression:
        scaler, own = self._encoder.scaler, self._encoder.plan[index].level
        if scaler.flag_set[index] < 0:
            return filled("CASE WHEN x = own THEN 1 ELSE 0 END", x=level, own=own)
        template = "CASE WHEN x = own THEN 1 WHEN x IS NULL THEN share ELSE 0 END"
        return filled(template, x=level, own=own, share=scaler.neutral[index])

    def _rate(self, feature: Feature) -> Expression:
        rate, texts = feature.rate, self._spellings[feature.column]
        assert rate is not None
        pairs = zip(texts.index, rate.of(texts).tolist(), strict=True)
        lookup = Lookup(
            self._values[feature.column].name,
            {text: own for text, own in pairs if own != rate.overall},
            gap=rate.of(pd.Series([None], dtype=object)).item(),
            other=rate.overall,
        )
        return self._add("known", f"{feature.column} rate", lookup)

    def _projected(self) -> list[Expression]:
        """Return kilometres east and north on the azimuthal equidistant map of a sphere."""
        crs = CRS(self._encoder.scaler.projection)
        assert crs.coordinate_operation is not None and crs.ellipsoid is not None
        lat_0, lon_0, *_ = (float(own.value) for own in crs.coordinate_operation.params)
        # Such a row is blank, and this only keeps a spreadsheet's other cells from errors.
        lon, lat = (filled("COALESCE(x, 0)", x=own) for own in self._values.values())
        names = {
            "lon": filled("x * radian", x=minus(lon, lon_0), radian=np.pi / 180),
            "lat": filled("x * radian", x=lat, radian=np.pi / 180),
            "sine": np.sin(np.radians(lat_0)),
            "cosine": np.cos(np.radians(lat_0)),
        }
        parts = {
            "east": "COS(lat) * SIN(lon)",
            "north": "cosine * SIN(lat) - sine * COS(lat) * COS(lon)",
            "up": "sine * SIN(lat) + cosine * COS(lat) * COS(lon)",
        }
        east, north, up = (self._add("known", n, filled(own, **names)) for n, own in parts.items())
        stretched = "radius * x * CASE WHEN ABS(up) < 1 THEN ACOS(up) / SIN(ACOS(up)) ELSE 1 END"
        radius = crs.ellipsoid.semi_major_metre / 1000
        return [filled(stretched, radius=radius, x=x, up=up) for x in (east, north)]

    # Rules. A test of a gap is NULL, which counts as false, so no test is ever negated.

    def rule(self, rule: Rule) -> Expression:
        tests = [self._condition(condition) for condition in rule.conditions]
        return exp.and_(*tests, copy=False) if tests else filled("1 = 1")

    def _condition(self, condition: Condition) -> Expression:
        value = self._values[condition.column]
        if condition.kind == "category":
            tests = self._in_categories(condition, value)
        else:
            tests = _in_range(condition, value)
        if condition.gaps:
            tests.append(is_gap(value))
        return exp.or_(*tests, copy=False) if tests else filled("1 = 0")

    def _in_categories(self, condition: Condition, value: Expression) -> list[Expression]:
        plan, texts = self._encoder.plan, self._spellings[condition.column]
        own = [index for index, feature in enumerate(plan) if feature.column == condition.column]
        raw = np.zeros((len(texts), len(plan)))
        raw[:, own] = read_features(texts.to_frame(condition.column), [plan[i] for i in own])
        listed = texts.index[condition.holds(raw) != condition.negated]
        if not condition.negated:
            return [among(value, listed)] if len(listed) else []
        return [exp.Not(this=among(value, listed) if len(listed) else is_gap(value))]


def _in_range(condition: Condition, value: Expression) -> list[Expression]:
    if condition.low >= condition.high:
        return []
    is_date = condition.kind == "date"
    templates = ("x >= bound", "x < bound") if is_date else ("x > bound", "x <= bound")
    ends = []
    for template, bound in zip(templates, (condition.low, condition.high), strict=True):
        if np.isfinite(bound):
            number = literal(bound)
            number.add_comments([spell_date(bound)] if is_date else [])
            ends.append(filled(template, x=value, bound=number))
    return [exp.and_(*ends, copy=False) if ends else exp.Not(this=is_gap(value))]
