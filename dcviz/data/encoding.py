"""From a table's columns to numeric features, with a record of what was done to each."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.core.types import Floats, Mask
from dcviz.data import bends, categories, geography
from dcviz.data.scaling import Scale, Scaler
from dcviz.data.schema import kinds
from dcviz.data.schema.missing import Codes, Missing, blanked, codes_of
from dcviz.data.table import Table
from dcviz.data.treatment import Reason, Treatment

# Memory follows the table: categories may triple its width, or fill this many cells if it is small.
_WIDENING, _FREE_CELLS = 3, 6_000_000
# A flag for gaps needs this many rows, and this share of them, on each side.
_FLAGGED_GAPS, _FLAGGED_SHARE = 5, 0.01
# The squares of larger values would overflow.
_LARGEST_UNSCALED = 1e100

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
class Encoding:
    """An encoder, with what fitting it found out about its training rows.

    Attributes
    ----------
    raw : (rows, features)
        In the user's units, with NaN for gaps.
    out_of_fold : (rows, rate features)
        The rates as other folds estimate them, for the search: see `categories.Plan`.
    """

    encoder: Any
    treatments: list[Treatment]
    raw: Any
    out_of_fold: Floats | None = None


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
        return _with_pieces(_read(frame, self._unbent), self.plan)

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
        return _with_pieces(raw[:, :width], self.plan)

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
            {name: ("feature", values) for name, values in variables.items()},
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


def encode_columns(
    table: Table,
    uses: dict[str, kinds.Kind],
    left_out: dict[str, Reason],
    scale: Scale = "auto",
    missing: Missing = "auto",
    labelling: categories.Labelling | None = None,
    bend: bool = False,
) -> Encoding:
    """Plan the features of the columns that `roles.choose_columns` chose, and their scales.

    With `bend`, the pieces of the numbers that it pays to bend follow all other features.
    """
    frame = table.frame
    levels = _plan_categories(frame, uses, labelling)
    treatments = {name: Treatment.left_out(name, reason) for name, reason in left_out.items()}
    plan: list[Feature] = []
    for name, use in uses.items():
        if use == "category":
            plan += [Feature(name, "level", level) for level in levels[name].flags]
            plan += [Feature(name, "rate", rate=rate) for rate in levels[name].rates]
            treatments[name] = _category_treatment(name, levels[name])
        else:
            plan.append(Feature(name, use))
    if not plan:
        causes = [f"{own.column!r} is {own.phrases()[0]}" for own in treatments.values()]
        raise ValueError(f"No column is left to cluster by: {'; '.join(causes[:5])}.")

    plan, raw = _without_codes(plan, _read(frame, plan), missing)
    gaps = np.count_nonzero(np.isnan(raw), axis=0)
    flag_of = _gap_flags(raw, gaps) if scale == "auto" else {}
    if flagged := sorted(set(flag_of.values())):
        plan += [replace(plan[index], role="missing") for index in flagged]
        raw = np.hstack([raw, np.isnan(raw[:, flagged])])
    scaler = _fit_scaler(raw, plan, scale)
    folded = [own.out_of_fold for own in levels.values() if own.out_of_fold is not None]
    out_of_fold = np.hstack(folded) if folded else None
    if bend and labelling is not None:
        plan, raw, scaler = _bent(plan, raw, scaler, labelling, out_of_fold)
    n_pieces = Counter(feature.column for feature in plan if feature.role == "piece")

    varying = np.fmax.reduce(raw) > np.fmin.reduce(raw)
    for index, feature in enumerate(plan):
        if feature.role not in ("number", "date"):
            continue
        if not varying[index]:
            scaling = "empty" if gaps[index] == len(raw) else "constant"
        elif not np.isnan(scaler.tail[index]):
            scaling = "asinh"
        else:
            scaling = "none" if scale is None else "standard"
        treatments[feature.column] = Treatment(
            feature.column,
            "date" if feature.role == "date" else "number",
            scaling=scaling,
            n_missing=int(gaps[index]),
            missing_codes=feature.missing_codes,
            gap_flag=plan[flag_of[index]].column if index in flag_of else "",
            n_pieces=n_pieces[feature.column],
        )
    encoder = Encoder(list(frame.columns), table.named, table.column_dim, plan, scaler)
    in_order = [treatments[name] for name in frame.columns]
    return Encoding(encoder, in_order, raw, out_of_fold)


def encode_places(table: Table, planar: bool) -> Encoding:
    """Do `encode_columns` for a table of two coordinates."""
    columns = list(table.frame.columns)
    plan = [Feature(name, "number") for name in columns]
    raw = _read(table.frame, plan)
    scaler = Scaler.of_places(raw, columns, planar)
    scaling = "planar" if scaler.projection == geography.PLANAR else "projected"
    lost = int(np.count_nonzero(np.isnan(raw).any(axis=1)))
    treatments = [Treatment(n, "coordinate", scaling=scaling, n_missing=lost) for n in columns]
    return Encoding(Encoder(columns, table.named, table.column_dim, plan, scaler), treatments, raw)


def _plan_categories(
    frame: pd.DataFrame, uses: dict[str, kinds.Kind], labelling: categories.Labelling | None
) -> dict[str, categories.Plan]:
    """Plan each column of categories, narrowing the widest if together they are too wide."""
    names = [name for name, use in uses.items() if use == "category"]
    plans = {n: categories.plan(frame[n], labelling, categories.MOST_FEATURES) for n in names}
    widths = [len(plan.flags) + len(plan.rates) for plan in plans.values()]
    room = max(_WIDENING * len(names), _FREE_CELLS // len(frame))
    if sum(widths) > room:
        most = categories.fair_width(widths, room)
        for name, width in zip(names, widths, strict=True):
            if width > most:
                plans[name] = categories.plan(frame[name], labelling, most)
    return plans


def _category_treatment(column: str, plan: categories.Plan) -> Treatment:
    if not (plan.flags or plan.rates):
        return Treatment.left_out(column, Reason.RARE)
    return Treatment(
        column,
        "category",
        n_missing=plan.n_missing,
        n_levels=plan.n_levels,
        n_flags=len(plan.flags),
        n_rates=len(plan.rates),
    )


def _without_codes(
    plan: list[Feature], raw: Floats, missing: Missing
) -> tuple[list[Feature], Floats]:
    """Find each number's missing-value codes, and blank them."""
    plan, given = list(plan), raw
    for index, feature in enumerate(plan):
        if feature.role == "number" and (codes := codes_of(raw[:, index], feature.column, missing)):
            raw = raw.copy("K") if raw is given else raw  # it may be the user's own array
            raw[:, index] = blanked(raw[:, index], codes)
            plan[index] = replace(feature, missing_codes=codes)
    return plan, raw


def _gap_flags(raw: Floats, gaps: np.ndarray) -> dict[int, int]:
    """Map each feature with enough gaps to matter to the first one with gaps in the same rows."""
    enough = np.minimum(gaps, len(raw) - gaps) >= max(_FLAGGED_GAPS, _FLAGGED_SHARE * len(raw))
    first: dict[bytes, int] = {}
    return {
        index: first.setdefault(np.packbits(np.isnan(raw[:, index])).tobytes(), index)
        for index in np.flatnonzero(enough).tolist()
    }


def _fit_scaler(raw: Floats, plan: list[Feature], scale: Scale) -> Scaler:
    if scale is None and (huge := np.fmax.reduce(np.abs(raw)) > _LARGEST_UNSCALED).any():
        raise ValueError(
            f"Column {plan[huge.argmax()].column!r} has values beyond 1e100, which cannot be "
            "used unscaled. Leave scale at 'auto'."
        )
    numeric = np.array([feature.role in ("number", "date", "rate") for feature in plan])
    scaler = Scaler.fit(raw, scale, numeric)
    for flags in _flags_by_column(plan).values():
        # Unless training has shown where a row without a flag belongs, it is an average row.
        counts = raw[:, flags].sum(axis=0)
        if not categories.is_common(len(raw) - counts.sum(), len(raw)):
            scaler = scaler.with_neutral_flags(flags, counts / counts.sum())
    return scaler


def _bent(
    plan: list[Feature],
    raw: Floats,
    scaler: Scaler,
    labelling: categories.Labelling,
    out_of_fold: Floats | None,
) -> tuple[list[Feature], Floats, Scaler]:
    """Add the pieces of the numbers that it pays to bend."""
    roles = np.array([feature.role for feature in plan])
    numbers = np.flatnonzero(np.isin(roles, ("number", "date"))).tolist()
    if len(numbers) <= 2 and "level" not in roles:  # such a table is drawn with exact borders
        return plan, raw, scaler
    tried = raw
    if out_of_fold is not None:
        tried = raw.copy("K")
        tried[:, roles == "rate"] = out_of_fold
    pieces, medians = [], []
    for index, knots in bends.choose_knots(tried, scaler, numbers, labelling).items():
        pieces += [Feature(plan[index].column, "piece", knots=ends) for ends in pairwise(knots)]
        medians += [scaler.median[index]] * (len(knots) - 1)
    if not pieces:
        return plan, raw, scaler
    low, high = np.transpose([piece.knots for piece in pieces])
    scaler = scaler.extended(
        median=np.clip(medians, low, high), offset=low, spread=(high - low) / bends.PIECE_SPAN
    )
    return plan + pieces, _with_pieces(raw, plan + pieces), scaler


def _with_pieces(unbent: Floats, plan: list[Feature]) -> Floats:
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


def _flags_by_column(plan: list[Feature]) -> dict[str, list[int]]:
    flags: dict[str, list[int]] = {}
    for index, feature in enumerate(plan):
        if feature.role == "level":
            flags.setdefault(feature.column, []).append(index)
    return flags


def numbers_of(frame: pd.DataFrame, names: list[str]) -> Floats:
    """Read these columns as numbers."""
    return _read(frame, [Feature(name, "number") for name in names])


def _read(frame: pd.DataFrame, plan: list[Feature]) -> Floats:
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
    for name, flags in _flags_by_column(plan).items():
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
