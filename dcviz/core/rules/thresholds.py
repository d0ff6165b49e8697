"""The thresholds that a rule may use: the roundest number or date near each quantile."""

import numpy as np

from dcviz.core.types import Floats

# Steps of 10, 5, 1, 0.5 and so on, down to the last digit that a float holds.
_MANTISSAS, _POWERS = np.tile([10.0, 5.0], 15), np.repeat(np.arange(15), 2)
_SECONDS_IN_A_DAY = 86_400
# The starts of these periods are round dates. Each is NumPy's unit, with its length in days.
_PERIODS = {"Y": 365, "3M": 91, "M": 30, "D": 1, "h": 1 / 24, "m": 1 / 1440, "s": 1 / 86_400}
# Roundness is counted in digits saved, up to this many: zero would otherwise be infinitely round.
_MOST_ROUNDNESS = 1.5


def windows(values: Floats, most: int) -> Floats:
    """Return distinct values that part sorted ones into `most` stretches of about equal count."""
    is_first = np.r_[True, values[1:] > values[:-1]]
    if np.count_nonzero(is_first) <= most + 1:
        return values[is_first]
    return np.unique(values[np.linspace(0, len(values) - 1, most + 1).astype(np.intp)])


def round_numbers(values: Floats, most: int) -> tuple[Floats, Floats]:
    """Return rising thresholds t for ``x ≤ t`` among sorted values, and how round each is."""
    ends = windows(values, most)
    low, high = ends[:-1, None], ends[1:, None]
    with np.errstate(all="ignore"):  # at the ends of the floats' range, no candidate is valid
        power = np.floor(np.log10(np.maximum(np.abs(low), np.abs(high)))) - _POWERS
        steps = _MANTISSAS * 10**power
        # The multiple nearest to the middle, and the lower one of two.
        digits = np.ceil((low / 2 + high / 2) / steps - 0.500001) * _MANTISSAS
        candidates = np.where(power < 0, digits / 10**-power, digits * 10**power) + 0.0
        valid = (low <= candidates) & (candidates < high)
        if np.array_equal(ends, ends.astype(np.float32)) and np.any(ends % 1):
            # A float32 that prints as 0.1 exceeds 0.1, and would seem to be on the wrong side.
            single = candidates.astype(np.float32).astype(float)
            nearest = values[np.searchsorted(values, single).clip(max=len(values) - 1)]
            valid &= (single <= candidates) | (nearest != single)
        first = np.arange(len(low)), valid.argmax(axis=1)
        thresholds = np.where(valid[first], candidates[first], ends[:-1])
        roundness = _roundness(steps[first], np.diff(ends))
    return thresholds, np.where(valid[first], roundness, 0)


def round_dates(days: Floats, most: int) -> tuple[Floats, Floats]:
    """Do `round_numbers` for ``x < t``, with dates counted in days. They are whole seconds."""
    ends = windows(days, most)
    latest = np.floor(ends[1:] * _SECONDS_IN_A_DAY + 1e-4).astype("datetime64[s]")
    starts = [latest.astype(f"datetime64[{unit}]").astype(latest.dtype) for unit in _PERIODS]
    candidates = np.stack(starts, axis=1).astype(float) / _SECONDS_IN_A_DAY
    valid = (ends[:-1, None] < candidates) & (candidates <= ends[1:, None])
    first = np.arange(len(latest)), valid.argmax(axis=1)
    roundness = _roundness(np.array([*_PERIODS.values()])[first[1]], np.diff(ends))
    return candidates[first][valid[first]], roundness[valid[first]]


def _roundness(steps: Floats, widths: Floats) -> Floats:
    """Return the digits that a threshold has fewer than most in so wide a window would."""
    return np.asarray(np.clip(np.log10(steps / widths), 0, _MOST_ROUNDNESS))
