"""From a table's columns to numeric features, as a fitted model reads them."""

import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.core.types import Floats, Mask
from dcviz.data import categories, geography
from dcviz.data.scaling import Scaler
from dcviz.data.schema import kinds
from dcviz.data.schema.missing import Codes, blanked
from dcviz.data.table import Table

Role = Literal["number", "date", "level", "rate", "missing", "piece"]


@dataclass(frozen=True)
class Feature:
    """How one feature is read off its column.

    Attributes
    ----------
    role
        A "number", a "date" in days, a flag for one category ("level"), a category's "rate" of
        one class, a flag for the rows in which the column is "missing", or a "piece" of a bent
        number or date.
    level, rate
        The category that is flagged, or the rates.
    missing_codes
        The numbers that stand for a gap.
    knots
        A piece is its column's own feature, clipped to these two values.
    """

    column: str
    role: Role
    level: str = ""
    rate: categories.Rate | None = None
    missing_codes: Codes = ()
    knots: tuple[float, ...] = ()

    @property
    def name(self) -> str:
        """The name in results and plots."""
        if self.rate is not None:
            return f"{self.column}: rate of {self.rate.class_name}"
        if self.knots:
            return f"{self.column} from {self.knots[0]:g} to {self.knots[1]:g}"
        suffixes = {"level": f" = {self.level}", "missing": " is missing"}
        return self.column + suffixes.get(self.role, "")

    def details(self) -> str:
        """Return the rates, the knots or the codes as JSON; empty if there are none."""
        if self.knots:
            return json.dumps({"knots": self.knots})
        if self.rate is not None:
            return json.dumps({"rate": asdict(self.rate)})
        return json.dumps({"missing_codes": self.missing_codes}) if self.missing_codes else ""

    @classmethod
    def stored(cls, column: str, role: Role, level: str, details: str) -> Self:
        """Rebuild a feature from its `details`."""
        if not details:
            return cls(column, role, level)
        values = json.loads(details)
        rate = categories.Rate(**values["rate"]) if "rate" in values else None
        codes, knots = (tuple(values.get(name, ())) for name in ("missing_codes", "knots"))
        return cls(column, role, level, rate, codes, knots)


@dataclass(frozen=True)
class Encoder:
    """Turns a table into features, first in the user's units (`raw`) and then scaled.

    Attributes
    ----------
    columns
        Every column seen in training.
    named, column_dim
        As in `Table`.
    """

    columns: list[str]
    named: bool
    column_dim: str
    plan: list[Feature]
    scaler: Scaler

    @cached_property
    def features(self) -> list[str]:
        """The features' names."""
        names: dict[str, None] = {}
        for name in (feature.name for feature in self.plan):
            while name in names:
                name += "′"
            names[name] = None
        return list(names)

    @cached_property
    def sources(self) -> list[str]:
        """Each feature's column."""
        return [feature.column for feature in self.plan]

    @cached_property
    def roles(self) -> list[str]:
        """Each feature's role."""
        return [feature.role for feature in self.plan]

    @property
    def levels(self) -> list[str]:
        """Each feature's category, if it flags one."""
        return [feature.level for feature in self.plan]

    @property
    def categorical(self) -> dict[str, list[str]]:
        """The columns that are read as categories, each with those that the model knows."""
        known: dict[str, list[str]] = {}
        for feature in self.plan:
            if feature.role in ("level", "rate"):
                levels = [feature.level] if feature.rate is None else feature.rate.by_category
                known.setdefault(feature.column, []).extend(levels)
        return known

    def blank(self, raw: Floats) -> Mask:
        """Tell which rows have no value in any column that is used."""
        roles = np.array(self.roles)
        return ~np.any(
            np.where(roles == "level", raw == 1, ~np.isnan(raw) & (roles != "missing")), axis=1
        )

    def without_cluster(self, table: Table, raw: Floats) -> Mask | None:
        """Tell which rows get no cluster: those with no location, or no value in any column."""
        if self.scaler.projection:
            return self.unplaced(raw)
        rows, frame = np.arange(len(raw)), None
        numbers = [i for i, role in enumerate(self.roles) if role in ("number", "date")]
        for index in numbers:
            if len(rows := rows[np.isnan(raw[rows, index])]) == 0:
                return table.blank
        for name in self.categorical:
            if frame is None:
                frame = table.matched(self.columns, self.sources, self.named, "the model")
            if len(rows := rows[kinds.as_categories(frame[name].iloc[rows])[0] < 0]) == 0:
                return table.blank
        blank = np.zeros(len(raw), bool) if table.blank is None else table.blank.copy()
        blank[rows] = True
        return blank

    def unplaced(self, raw: Floats) -> Mask | None:
        """Tell which rows lack a location, if the features are one."""
        return np.asarray(np.isnan(raw).any(axis=1)) if self.scaler.projection else None

    def raw(self, table: Table, model_name: str = "the model") -> Floats:
        """Return the features in the user's units, with NaN for gaps."""
        if self.scaler.projection:
            table = replace(table, frame=table.with_coords(self.sources))
            has_columns = table.named and set(self.sources) <= set(table.frame.columns)
            if table.geometry is not None and not (self.named and has_columns):
                planar = self.scaler.projection == geography.PLANAR
                if not (planar or geography.is_on_earth(table.geometry)):
                    raise ValueError(
                        "The model is in degrees, but these shapes have no place on Earth. Give "
                        "them their CRS."
                    )
                table = table.locations(planar)
            elif has_columns:  # a model of geometry finds columns named lon and lat
                table = replace(table, frame=table.frame[self.sources])
        frame = table.matched(self.columns, self.sources, self.named, model_name)
        return with_pieces(read_features(frame, self._unbent), self.plan)

    @property
    def _unbent(self) -> list[Feature]:
        return [feature for feature in self.plan if feature.role != "piece"]

    def raw_from(self, other: "Encoder", raw: Floats) -> Floats | None:
        """Turn the `raw` rows of an encoder that differs only in its bends into this one's.

        Returns None if their other features differ too.
        """
        width = len(self._unbent)
        if self.features[:width] != other.features[: len(other._unbent)]:
            return None
        return with_pieces(raw[:, :width], self.plan)

    def to_dataset(self) -> xr.Dataset:
        """Return the state, along the dimensions ``column`` and ``feature``."""
        texts = {
            "column": self.sources,
            "role": self.roles,
            "level": [feature.level for feature in self.plan],
            "details": [feature.details() for feature in self.plan],
        }
        variables = {f"feature_{name}": np.array(own, object) for name, own in texts.items()}
        variables |= {f"scale_{part}": getattr(self.scaler, part) for part in Scaler.ARRAYS}
        return xr.Dataset(
            # Without the fast path, xarray has pandas look through each array of texts for dates.
            {name: xr.Variable("feature", own, fastpath=True) for name, own in variables.items()},
            {"feature": np.array(self.features, object), "column": np.array(self.columns, object)},
            {
                "named_columns": int(self.named),
                "column_dim": self.column_dim,
                "projection": self.scaler.projection,
            },
        )

    @classmethod
    def from_dataset(cls, state: xr.Dataset) -> Self:
        """Invert `to_dataset`."""
        variables, attrs = state.variables, state.attrs
        texts = (variables[f"feature_{n}"].values for n in ("column", "role", "level", "details"))
        arrays = {part: variables[f"scale_{part}"].values for part in Scaler.ARRAYS}
        return cls(
            columns=variables["column"].values.tolist(),
            named=bool(attrs["named_columns"]),
            column_dim=attrs["column_dim"],
            plan=list(map(Feature.stored, *texts)),
            scaler=Scaler(projection=attrs["projection"], **arrays),
        )


def with_pieces(unbent: Floats, plan: list[Feature]) -> Floats:
    """Add the pieces in a plan to the values of the features before them."""
    width = unbent.shape[1]
    if width == len(plan):
        return unbent
    own = {f.column: index for index, f in enumerate(plan) if f.role in ("number", "date")}
    raw = np.empty((len(unbent), len(plan)), order="F")
    raw[:, :width] = unbent
    for index, piece in enumerate(plan[width:], width):
        low, high = piece.knots
        np.clip(raw[:, own[piece.column]], low, high, out=raw[:, index])
    return raw


def flags_by_column(plan: list[Feature]) -> dict[str, list[int]]:
    """Return the positions of each column's flags for categories."""
    flags: dict[str, list[int]] = {}
    for index, feature in enumerate(plan):
        if feature.role == "level":
            flags.setdefault(feature.column, []).append(index)
    return flags


def numbers_of(frame: pd.DataFrame, names: list[str]) -> Floats:
    """Read these columns as numbers."""
    return read_features(frame, [Feature(name, "number") for name in names])


def read_features(frame: pd.DataFrame, plan: list[Feature]) -> Floats:
    """Build the features. A frame of plain floats is not copied."""
    plain = {name for name, dtype in frame.dtypes.items() if kinds.is_plain(dtype)}
    direct = [
        index
        for index, feature in enumerate(plan)
        if feature.role == "number" and feature.column in plain and not feature.missing_codes
    ]
    names = [plan[index].column for index in direct]
    raw = (frame if names == list(frame.columns) else frame[names]).to_numpy(np.float64)
    if len(direct) < len(plan):
        raw, numbers = np.empty((len(frame), len(plan)), order="F"), raw
        raw[:, direct] = numbers
    for index in sorted(set(range(len(plan))) - set(direct)):
        if plan[index].role != "level":
            raw[:, index] = _values(frame[plan[index].column], plan[index])
    for name, flags in flags_by_column(plan).items():
        codes = kinds.codes_among(frame[name], [plan[index].level for index in flags])
        raw[:, flags] = codes[:, None] == np.arange(len(flags))
    if (
        not np.isfinite([raw.min(initial=0), raw.max(initial=0)]).all()
        and (infinite := np.isinf(raw)).any()
    ):
        row, index = np.argwhere(infinite)[0]
        raise ValueError(
            f"Column {plan[index].column!r} has infinite values, the first in row "
            f"{frame.index[row]}. Replace them with NaN to have them treated as missing."
        )
    return np.asarray(raw)


def _values(column: pd.Series, feature: Feature) -> np.ndarray:
    if feature.rate is not None:
        return feature.rate.of(column)
    if feature.role == "missing" and not feature.missing_codes:
        return np.asarray(column.isna())
    numbers = kinds.as_numbers(column, "date" if feature.role == "date" else "number")
    numbers = blanked(numbers, feature.missing_codes)
    return np.isnan(numbers) if feature.role == "missing" else numbers
