"""From a table's columns to numeric features, with a record of what was done to each."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from dcviz.core.types import Floats, Mask
from dcviz.data import geography
from dcviz.data.scaling import Scale, Scaler
from dcviz.data.schema import kinds
from dcviz.data.table import Table

MOST_LEVELS = 50
MOST_FLAGGED_CELLS = 200_000_000
_SCALES = ("median", "tail", "offset", "spread")


@dataclass(frozen=True)
class Encoder:
    """Turns a table into features, first in the user's units (`raw`) and then scaled.

    Attributes
    ----------
    columns, treatments
        Every column seen in training, and in words what was done to it.
    sources, roles, levels
        For each feature: its column; "number", "date", "level" (a flag for one category) or
        "missing" (a flag for gaps); and the category that a level flags.
    """

    columns: list[str]
    treatments: list[str]
    named: bool
    column_dim: str
    sources: list[str]
    roles: list[str]
    levels: list[str]
    scaler: Scaler

    @property
    def features(self) -> list[str]:
        """The features' names."""
        suffixes = {"number": "", "date": "", "missing": " is missing"}
        names: dict[str, None] = {}
        for source, role, level in zip(self.sources, self.roles, self.levels, strict=True):
            name = source + suffixes.get(role, f" = {level}")
            while name in names:
                name += "′"
            names[name] = None
        return list(names)

    @classmethod
    def fit(cls, table: Table, scale: Scale, left_out: dict[str, str]) -> tuple[Self, Floats]:
        """Plan the features, and return the encoder with the table's `raw` values.

        `left_out` gives, for columns that must not be used, the reason.
        """
        frame = table.frame
        notes = {name: [f"left out: {reason}"] for name, reason in left_out.items()}
        plan: list[tuple[str, str, str]] = []
        for name, dtype in frame.dtypes.items():
            if name in notes:
                continue
            kind = "number" if _is_plain(dtype) else kinds.kind_of(frame[name])
            if kind == "category":
                levels, notes[name] = _plan_levels(frame[name])
                plan += [(name, "level", level) for level in levels]
            else:
                notes[name] = ["date, counted in days"] if kind == "date" else []
                plan.append((name, kind, ""))
        if not plan:
            reasons = "; ".join(f"{name!r} is {note[0]}" for name, note in list(notes.items())[:5])
            raise ValueError(f"No column is left to cluster by: {reasons}.")

        if len(plan) > 3 * frame.shape[1] and len(plan) * len(frame) > MOST_FLAGGED_CELLS:
            raise ValueError(
                f"With a flag for each category, these columns make {len(plan):,} features of "
                f"{len(frame):,} rows, and the limit is {MOST_FLAGGED_CELLS:,} cells. Leave out "
                "some columns with many categories."
            )
        raw = _read(frame, plan)
        gaps = np.count_nonzero(np.isnan(raw), axis=0)
        flagged = _gap_flags(raw, gaps) if scale == "auto" else {}
        flags = [(plan[index][0], "missing", "") for index in sorted(set(flagged.values()))]
        if flags:
            raw = np.hstack([raw, _read(frame, flags)])
        sources, roles, levels = (list(part) for part in zip(*plan, *flags, strict=True))
        numeric = np.isin(roles, ["number", "date"])
        scaler = Scaler.fit(raw, scale, numeric)
        if scale is None and (huge := np.fmax.reduce(np.abs(raw)) > 1e100).any():
            raise ValueError(
                f"Column {sources[huge.argmax()]!r} has values beyond 1e100, which cannot be "
                "used unscaled. Leave scale at 'auto'."
            )
        constant = ~(np.fmax.reduce(raw) > np.fmin.reduce(raw))
        for index in np.flatnonzero(numeric).tolist():
            note = notes[sources[index]]
            if constant[index]:
                note.append("empty, so it has no effect" if gaps[index] == len(raw) else "constant")
            elif not np.isnan(scaler.tail[index]):
                note.append("heavy tails drawn in (asinh), then standardized")
            else:
                note.append("left as it is" if scale is None else "standardized")
            if 0 < gaps[index] < len(raw):
                note.append(f"{gaps[index]:,} missing, filled with the median")
            if index in flagged:
                note.append(f"gaps flagged by '{sources[flagged[index]]} is missing'")
        columns = list(frame.columns)
        treatments = ["; ".join(notes[name]) for name in columns]
        how = columns, treatments, table.named, table.column_dim
        return cls(*how, sources, roles, levels, scaler), raw

    @classmethod
    def of_places(cls, table: Table, planar: bool) -> tuple[Self, Floats]:
        """Do `fit` for a table of two coordinates."""
        columns = list(table.frame.columns)
        raw = numbers_of(table.frame, columns)
        scaler = Scaler.of_places(raw, columns, planar)
        note = (
            "projected already"
            if scaler.projection == geography.PLANAR
            else "projected to a flat map"
        )
        if lost := np.count_nonzero(np.isnan(raw).any(axis=1)):
            note += f"; {lost:,} rows have no location, and are left unassigned"
        how = columns, [f"{note}; both axes scaled alike"] * 2, table.named, table.column_dim
        return cls(*how, columns, ["number"] * 2, [""] * 2, scaler), raw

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
                table = geography.locations(table, self.scaler.projection == geography.PLANAR)
            elif has_columns:  # a model of geometry finds columns named lon and lat
                table = replace(table, frame=table.frame[self.sources])
        frame = table.matched(self.columns, self.sources, self.named, model_name)
        return _read(frame, list(zip(self.sources, self.roles, self.levels, strict=True)))

    def to_dataset(self) -> xr.Dataset:
        """Return the state, along the dimensions ``column`` and ``feature``."""
        by_feature = {
            "feature_column": np.array(self.sources, dtype=object),
            "feature_role": np.array(self.roles, dtype=object),
            "feature_level": np.array(self.levels, dtype=object),
        } | {f"scale_{part}": getattr(self.scaler, part) for part in _SCALES}
        return xr.Dataset(
            {name: ("feature", values) for name, values in by_feature.items()}
            | {"treatment": ("column", np.array(self.treatments, dtype=object))},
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
        columns, treatments, sources, roles, levels = (
            state.variables[name].values.tolist()
            for name in ("column", "treatment", "feature_column", "feature_role", "feature_level")
        )
        scales = {part: state.variables[f"scale_{part}"].values for part in _SCALES}
        scaler = Scaler(projection=state.attrs["projection"], **scales)
        how = bool(state.attrs["named_columns"]), state.attrs["column_dim"]
        return cls(columns, treatments, *how, sources, roles, levels, scaler)


def _is_plain(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _plan_levels(column: pd.Series) -> tuple[list[str], list[str]]:
    """Choose the categories that get a flag, and say what was done."""
    codes, values = kinds.as_categories(column)
    kinds.refuse_numbers_as_text(column)
    if kinds.is_identifier(column):
        return [], ["left out: an identifier or free text"]
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS])
    if len(kept) == 0:
        return [], ["left out: empty"]
    note = [f"categories, with a 0/1 flag for each of {len(kept)}"]
    if len(kept) < len(values):
        note.append(f"the {len(values) - len(kept):,} rarest have no flag")
    if gaps := np.count_nonzero(codes < 0):
        note.append(f"{gaps:,} missing, with no flag set")
    return list(dict.fromkeys(kinds.key(value) for value in values[kept])), note


def _gap_flags(raw: Floats, gaps: np.ndarray) -> dict[int, int]:
    """Map each feature with enough gaps to matter to the first one with gaps in the same rows."""
    enough = np.minimum(gaps, len(raw) - gaps) >= max(5, 0.01 * len(raw))
    first: dict[bytes, int] = {}
    return {
        index: first.setdefault(np.packbits(np.isnan(raw[:, index])).tobytes(), index)
        for index in np.flatnonzero(enough).tolist()
    }


def numbers_of(frame: pd.DataFrame, names: list[str]) -> Floats:
    """Read these columns as numbers."""
    return _read(frame, [(name, "number", "") for name in names])


def _read(frame: pd.DataFrame, plan: list[tuple[str, str, str]]) -> Floats:
    """Build the features listed as (column, role, level)."""
    plain = {name for name, dtype in frame.dtypes.items() if _is_plain(dtype)}
    direct = [i for i, (name, role, _) in enumerate(plan) if role == "number" and name in plain]
    names = [plan[index][0] for index in direct]
    raw = (frame if names == list(frame.columns) else frame[names]).to_numpy(np.float64)
    if len(direct) < len(plan):
        raw, numbers = np.empty((len(frame), len(plan)), order="F"), raw
        raw[:, direct] = numbers
    flags: dict[str, list[int]] = {}
    for index in sorted(set(range(len(plan))) - set(direct)):
        name, role, _ = plan[index]
        if role == "level":
            flags.setdefault(name, []).append(index)
        elif role == "missing":
            raw[:, index] = frame[name].isna()
        else:
            raw[:, index] = kinds.as_numbers(frame[name], "date" if role == "date" else "number")
    for name, indices in flags.items():
        codes = kinds.codes_among(frame[name], [plan[index][2] for index in indices])
        raw[:, indices] = codes[:, None] == np.arange(len(indices))
    if (
        not np.isfinite([raw.min(initial=0), raw.max(initial=0)]).all()
        and (infinite := np.isinf(raw)).any()
    ):
        row, index = np.argwhere(infinite)[0]
        raise ValueError(
            f"Column {plan[index][0]!r} has infinite values, the first in row {frame.index[row]}. "
            "Replace them with NaN to have them treated as missing."
        )
    return np.asarray(raw)
