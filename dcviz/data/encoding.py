"""Planning an `Encoder` for a table, with a record of what was done to each column."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from dcviz.core.types import Floats
from dcviz.data import bends, categories, geography
from dcviz.data.encoder import Encoder, Feature, flags_by_column, read_features, with_pieces
from dcviz.data.scaling import Scale, Scaler
from dcviz.data.schema import kinds
from dcviz.data.schema.missing import Missing, blanked, codes_of
from dcviz.data.table import Table
from dcviz.data.treatment import Reason, Treatment

# Memory follows the table: categories may triple its width, or fill this many cells if it is small.
_WIDENING, _FREE_CELLS = 3, 6_000_000
# A flag for gaps needs this many rows, and this share of them, on each side.
_FLAGGED_GAPS, _FLAGGED_SHARE = 5, 0.01
# The squares of larger values would overflow.
_LARGEST_UNSCALED = 1e100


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

    plan, raw = _without_codes(plan, read_features(frame, plan), missing)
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
    raw = read_features(table.frame, plan)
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
    for flags in flags_by_column(plan).values():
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
    return plan + pieces, with_pieces(raw, plan + pieces), scaler
