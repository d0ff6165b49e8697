"""Looking ahead: for each row, the later row of its group whose target it should tell about."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from dcviz.core.types import Ints
from dcviz.data.validation import group_codes, time_values

# Steps are regular if this share of them is within so much of the usual one, as months are.
_REGULAR, _SLACK = 0.8, 0.25


def later_rows(time: pd.Series, groups: pd.Series | None, n_steps: Any) -> Ints:
    """Return the position of the row that is so many steps later in each row's group, or -1.

    Where times are regular, a step is their usual distance, so a missing year is never skipped.
    Otherwise it is to the group's next row.
    """
    if not isinstance(n_steps, Integral) or isinstance(n_steps, bool) or int(n_steps) < 1:
        raise ValueError(f"ahead must be a whole number of steps from 1 up, not {n_steps!r}.")
    codes = group_codes(groups)
    rows = pd.DataFrame({"time": time_values(time), "group": 0 if codes is None else codes})
    rows = rows.dropna().sort_values("time", kind="stable").reset_index(names="position")
    if (repeated := rows.duplicated(["time", "group"])).any():
        moment = time.iloc[rows["position"][repeated].iloc[0]]
        way_out = "Say whose rows they are, by groups." if groups is None else "Keep one of them."
        raise ValueError(f"Several rows of one group have {time.name} = {moment}. {way_out}")
    by_group = rows.groupby("group")
    steps = by_group["time"].diff().dropna().to_numpy()
    usual = np.quantile(steps, 0.5, method="lower") if len(steps) else np.nan
    is_usual = np.abs(steps - usual) <= _SLACK * usual
    if is_usual.any() and is_usual.mean() >= _REGULAR:
        wanted = rows[["group"]].assign(time=rows["time"] + int(n_steps) * steps[is_usual].mean())
        options: dict[str, Any] = {"direction": "nearest", "tolerance": _SLACK * usual}
        found = pd.merge_asof(wanted, rows, on="time", by="group", **options)["position"]
    else:
        found = by_group["position"].shift(-int(n_steps))
    if found.isna().all():
        raise ValueError(f"No row has another {n_steps} steps after it. Look less far ahead.")
    later = np.full(len(time), -1)
    later[rows["position"]] = found.fillna(-1).to_numpy(int)
    return later


def shifted(column: pd.Series, later: Ints, n_steps: int) -> pd.Series:
    """Return the values of the `later_rows`, under a name that says so."""
    values = column.iloc[later].set_axis(column.index)
    if values.dtype.kind in "biu":
        values = values.convert_dtypes()  # so that gaps do not turn codes into fractions
    steps = "1 step" if n_steps == 1 else f"{n_steps} steps"
    return values.where(later >= 0).rename(f"{column.name} {steps} ahead")
