"""Estimates from censored times. An `event` is 1 where a time ended in one, and 0 if censored."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from dcviz.core.types import Floats, Ints

_Z = ndtri(0.975)


def _life_table(
    time: Floats, event: Floats, weights: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Return the distinct times, with the events at each and the rows at risk just before it."""
    weights = np.ones(len(time)) if weights is None else weights
    times, places = np.unique(time, return_inverse=True)
    at_risk = np.cumsum(np.bincount(places, weights)[::-1], dtype=float)[::-1]
    return times, np.bincount(places, weights * event).astype(float), at_risk


def nelson_aalen(time: Floats, event: Floats) -> tuple[Floats, Floats]:
    """Return the times of events, and the cumulative hazard at each."""
    times, events, at_risk = _life_table(time, event, None)
    return times[events > 0], np.cumsum(events / at_risk)[events > 0]


class Curve(NamedTuple):
    """The share without an event after each of the `times`, with its 95% band.

    `variance` is Greenwood's, and `at_risk` counts the rows whose time is at least that.
    """

    times: Floats
    survival: Floats
    low: Floats
    high: Floats
    variance: Floats
    at_risk: Floats

    def at(self, times: Floats) -> "Curve":
        """Read the curve at other times. After the last row's it is unknown, unless it is 0."""
        before = np.searchsorted(self.times, times, "right")
        has_ended = len(self.times) > 0 and self.survival[-1] == 0
        known = (times <= self.times.max(initial=-np.inf)) | has_ended
        steps = [
            np.where(known, np.append(start, own)[before], np.nan)
            for start, own in zip((1, 1, 1, 0), self[1:5], strict=True)
        ]
        at_risk = np.append(self.at_risk, 0)[np.searchsorted(self.times, times)]
        return Curve(times, *steps, at_risk)  # type: ignore[call-arg]

    def median(self) -> tuple[float, float, float]:
        """Return when the curve and its band fall to a half; infinity if they never do."""
        ends = np.append(self.times, np.inf)
        median, low, high = (
            float(ends[np.argmax(np.append(own <= 0.5 + 1e-12, True))]) for own in self[1:4]
        )
        return median, low, high


def kaplan_meier(time: Floats, event: Floats, weights: Floats | None = None) -> Curve:
    """Return the product-limit curve. The band is normal on the scale of log(-log S)."""
    times, events, at_risk = _life_table(time, event, weights)
    left = np.where(at_risk - events > 1e-9 * at_risk, at_risk - events, 0)
    survival = np.cumprod(left / at_risk)
    relative = np.cumsum(events / (at_risk * np.where(left > 0, left, np.inf)))
    inside = (survival > 0) & (survival < 1)
    reach = _Z * np.sqrt(relative) / -np.log(np.where(inside, survival, 0.5))
    low, high = (survival ** np.exp(np.clip(sign * reach, -50, 50)) for sign in (1, -1))
    return Curve(times, survival, low, high, survival**2 * relative, at_risk)


def concordant_pairs(
    time: Floats, event: Floats, clusters: Ints, risks: Floats, weights: Floats
) -> tuple[float, float]:
    """Return the weight of the pairs that clusters' `risks` put in order, and of all that have one.

    Their ratio is Harrell's concordance, in which equal risks count a half.
    """
    # At one time, events come before the censored rows, and are not ordered among themselves.
    moments = np.unique(2 * np.unique(time, return_inverse=True)[1] - event, return_inverse=True)[1]
    concordant = comparable = 0.0
    for cluster in np.unique(clusters):
        leaving = np.bincount(moments, weights * (clusters == cluster))
        pairs = weights * event * (leaving.sum() - np.cumsum(leaving))[moments]
        concordant += pairs @ (1 + np.sign(risks - risks[cluster]))[clusters] / 2
        comparable += pairs.sum()
    return float(concordant), float(comparable)
