"""Dates of the calendars that climate models keep, as NumPy's dates."""

from typing import Any

import numpy as np
import pandas as pd

DAY = np.timedelta64(86_400_000_000, "us")
_SEASONS = np.array(["DJF", "MAM", "JJA", "SON"])


def is_cftime(values: np.ndarray) -> bool:
    """Tell whether an array holds cftime's dates."""
    return values.dtype.kind == "O" and values.size > 0 and hasattr(values.flat[0], "calendar")


def as_dates(times: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return cftime's dates as NumPy's, and whether Februaries were shrunk to fit real ones."""
    years, months, days, lengths = np.array(
        [(time.year, time.month, time.day, time.daysinmonth) for time in times]
    ).T
    clock = np.array(
        [time - time.replace(hour=0, minute=0, second=0, microsecond=0) for time in times],
        "timedelta64[us]",
    )
    start, n_days = month_spans(years, months)
    elapsed = (days - 1) * DAY + clock
    if shrunk := bool(np.any(days > n_days)):  # 30 February stays in February, and after the 28th
        elapsed = elapsed * np.minimum(n_days / lengths, 1)
    return start + elapsed, shrunk


def with_plain_dates(values: np.ndarray) -> np.ndarray:
    """Do `as_dates` if these are cftime's. Any other values come back as they are."""
    return as_dates(values.ravel())[0].reshape(values.shape) if is_cftime(values) else values


def seasons(dates: pd.Series) -> np.ndarray:
    """Return each date's meteorological season, by the initials of its months."""
    return np.asarray(_SEASONS[dates.dt.month.fillna(1).to_numpy(int) % 12 // 3])


def month_spans(years: Any, months: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return when each month begins, and how many days it has. Month 13 is the next January."""
    month = (12 * (years - 1970) + months - 1).astype("datetime64[M]")
    start, end = month.astype("datetime64[us]"), (month + 1).astype("datetime64[us]")
    return start, (end - start) // DAY
