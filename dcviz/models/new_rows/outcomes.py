"""New rows' outcomes by cluster, against those that training leads one to expect.

Every outcome is a ratio of totals to exposures: a class's rows to all, an amount's sum to its rows,
counts to their exposure, and events to those expected at the overall hazard.
"""

from typing import Any

import numpy as np
import xarray as xr
from scipy.special import betaincinv, gammaincinv, stdtrit

from dcviz.core.kernel.sample import group_sums
from dcviz.core.stats.scores import class_probabilities, contingency
from dcviz.core.types import Floats, Ints, Labels
from dcviz.data.target import Target

_TAILS = np.array([0.025, 0.975])[:, None, None]


def class_sums(classes: Labels, clusters: Ints, shape: tuple[int, int]) -> Floats:
    """Return the totals and the exposures, by cluster and class."""
    totals = contingency(clusters, classes, shape)
    return np.stack([totals, np.broadcast_to(totals.sum(axis=1, keepdims=True), shape)])


def quantity_sums(totals: Floats, exposures: Floats, clusters: Ints, count: int) -> Floats:
    """Return the sums of totals, exposures, rows, and the products that their variance needs."""
    parts = totals, exposures, 1.0 * (exposures > 0), totals**2, totals * exposures, exposures**2
    placed = 1.0 * (clusters >= 0)
    return np.stack([group_sums(own, np.maximum(clusters, 0), count, placed) for own in parts])


def compared(model: Any, sums: Floats) -> xr.Dataset:
    """Return the expected and the realised outcomes: see `dcviz.monitor`."""
    target, cluster = Target.stored_in(model.result_), model._partition().dim
    totals, exposures = sums[:2]
    realised = _ratio(totals, exposures)
    names: Any
    if target is None or target.response is None:
        expected, labelled = class_probabilities(model._reference_table()), exposures
        low, high = betaincinv(totals + 0.5, exposures - totals + 0.5, _TAILS)  # Jeffreys'
        dim, names = "category", np.arange(totals.shape[1]) if target is None else target.classes
    else:
        quantity, means, labelled = target.response.model, model._target_means(), sums[2]
        kept = quantity.reliability(model.result_["statistics"].values)[:, None]
        expected = means[-1] + kept * (means[:-1] - means[-1])
        low, high = _interval(sums, is_rate=quantity.is_rate)
        dim, names = "part", [target.name] if quantity.is_rate else target.response.columns
    dims, whole = (cluster, dim), exposures.sum(axis=0)
    return xr.Dataset(
        {
            "expected": (dims, expected),
            "realised": (dims, realised),
            "realised_low": (dims, np.minimum(low, realised)),
            "realised_high": (dims, np.maximum(high, realised)),
            "labelled": (cluster, np.rint(labelled.max(axis=1)).astype(int)),
            "expected_overall": (dim, _ratio(np.sum(expected * exposures, axis=0), whole)),
            "realised_overall": (dim, _ratio(totals.sum(axis=0), whole)),
        },
        {dim: names},
    )


def _ratio(totals: Floats, exposures: Floats) -> Floats:
    return np.asarray(totals / np.where(exposures > 0, exposures, np.nan))


def _interval(sums: Floats, is_rate: bool) -> Floats:
    """Return the 95% interval of a ratio: Student's, or of a rate the overdispersed Poisson one."""
    totals, exposures, rows, total_squares, products, exposure_squares = sums
    mean = _ratio(totals, exposures)
    squares = np.maximum(total_squares - 2 * mean * products + mean**2 * exposure_squares, 0)
    variance = _ratio(squares * rows, rows - 1)
    if not is_rate:
        reach = stdtrit(np.maximum(rows - 1, 1), _TAILS) * _ratio(np.sqrt(variance), exposures)
        return np.asarray(mean + reach)
    dispersion = np.fmax(_ratio(variance, totals), 1)
    return _ratio(gammaincinv(totals / dispersion + 0.5, _TAILS) * dispersion, exposures)
