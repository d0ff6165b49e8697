"""What each cluster's new rows will have of amounts, counts or survival, with intervals."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.special import ndtri, stdtrit

from dcviz.analysis.evaluation.estimates import TAIL, effective_sizes, shrinking_variance
from dcviz.core.kernel.sample import group_sums
from dcviz.core.outcomes.quantity import ratio
from dcviz.core.stats import splits
from dcviz.core.stats.scores import contingency
from dcviz.core.stats.survival import Curve, kaplan_meier
from dcviz.core.types import Floats, Ints
from dcviz.models.rows import EncodedRows
from dcviz.models.validation.evidence import Evidence

LEVELS = 0.05, 0.25, 0.5, 0.75, 0.95
# Quantiles and curves have settled at this many rows, and a curve is drawn through this many times.
_MOST_ROWS, _MOST_TIMES = 200_000, 200
_ROUND_TIMES = 1, 1.5, 2, 3, 4, 5, 6, 8
_Z = ndtri(1 - TAIL)
_BOTH = ("cluster", "part")


def estimate_quantity(
    rows: EncodedRows,
    labels: Ints,
    n_clusters: int,
    evidence: Evidence | None,
    reference: Floats | None = None,
) -> xr.Dataset:
    """Do `estimate_rates` for a quantity, in the user's units.

    `reference` are the clusters' means as the model keeps them, which flatter less than those of
    its training rows where categories stand for their rates.

    Returns
    -------
    Dataset
        By (cluster, part), where a part is a column of amounts: ``observed``, and the ``estimate``
        from ``low`` to ``high``. These are means, counts per unit of exposure, or the share that
        has met the event by ``attrs["horizon"]``. ``median`` runs from ``median_low`` to
        ``median_high``, and is infinite where half do not meet the event. ``overall`` and
        ``overall_median`` are by part, and the count of ``labelled`` rows by cluster. Survival has
        the ``hazard_ratio`` to all rows. The others have the observed ``quantiles`` and
        ``overall_quantiles``, also by ``level``.
    """
    response = rows.response
    assert response is not None and rows.values is not None
    means, errors, overall = _means(rows, labels, n_clusters)
    kept = np.ones((n_clusters, 1))
    if evidence is not None:
        reliability = response.model.reliability(rows.sums(labels, n_clusters))
        kept = (
            evidence.slope * reliability[:, None] * _unflattered(means, reference, overall, errors)
        )
    shrinking = _Shrinking(kept, evidence)
    labelled = (rows.classes >= 0) & (rows.weights > 0)
    estimates = xr.Dataset(
        {"labelled": ("cluster", np.bincount(labels[labelled], minlength=n_clusters))},
        {"part": response.columns if response.outcome == "amounts" else [response.name]},
        {"outcome": response.outcome},
    )
    if response.outcome == "survival":
        estimates["hazard_ratio"] = _BOTH, shrinking.of(means, overall)
        return _with_survival(estimates, rows, labels, shrinking)
    values = _per_exposure(rows)
    limits = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    estimates = estimates.assign(
        observed=(_BOTH, means),
        overall=("part", overall),
        **shrinking.interval(("estimate", "low", "high"), means, errors, errors, overall, limits),
    )
    return _with_quantiles(estimates, rows, values, labels, shrinking, limits)


class _Shrinking:
    """Draws what a cluster's training rows show toward the overall value, keeping a share of it."""

    def __init__(self, kept: Floats, evidence: Evidence | None) -> None:
        self._kept, self._evidence = kept, evidence

    def of(self, observed: Floats, overall: Floats) -> Floats:
        """Return the estimates. One that is out of reach stays so, unless nothing is kept."""
        is_known = np.isfinite(observed) & np.isfinite(overall)
        excess = np.subtract(observed, overall, out=np.zeros(observed.shape), where=is_known)
        as_seen = ~is_known & ~np.isnan(observed) & (self._kept > 0)
        return np.where(as_seen, observed, overall + self._kept * excess)

    def ends(self, ends: Floats, outer: np.ufunc) -> Floats:
        """Return the `outer` of the clusters' own ends and their estimates. The last is overall."""
        shrunk = self.of(ends[:-1], ends[-1])
        return np.where(self._kept > 0, outer(shrunk, ends[:-1]), shrunk)

    def interval(
        self,
        names: tuple[str, str, str],
        observed: Floats,
        below: Floats,
        above: Floats,
        overall: Floats,
        limits: tuple[Floats | float, Floats | float],
    ) -> dict[str, Any]:
        """Return the estimates, and their ends if the rows' own lie so far `below` and `above`."""
        estimate = self.of(observed, overall)
        is_known = np.isfinite(observed) & np.isfinite(overall)
        excess = np.subtract(observed, overall, out=np.zeros(observed.shape), where=is_known)
        further = _Z * np.sqrt(shrinking_variance(self._evidence, excess, self._kept))
        low, high = (
            np.hypot(np.nan_to_num(own, nan=np.inf, posinf=np.inf), further)
            for own in (below, above)
        )
        start = np.where(np.isfinite(estimate), estimate, np.nan)
        ends = np.clip(start - low, *limits), np.clip(start + high, *limits)
        return {name: (_BOTH, own) for name, own in zip(names, (estimate, *ends), strict=True)}


def _means(rows: EncodedRows, labels: Ints, count: int) -> tuple[Floats, Floats, Floats]:
    """Return the clusters' means, the reach of their 95% intervals, and the overall means.

    Rows of one group or stretch of time count as one draw.
    """
    assert rows.response is not None and rows.values is not None
    by_row = rows.response.observed(rows.values)
    totals, exposures = (group_sums(own, labels, count, rows.weights) for own in by_row)
    means, overall = ratio(totals, exposures), ratio(totals.sum(axis=0), exposures.sum(axis=0))
    residuals: Floats = rows.weights[:, None] * (by_row[0] - by_row[1] * means[labels])
    clusters = labels
    if (draws := splits.draws(rows.groups, rows.time)) is not None:
        cells, cell = np.unique(draws * count + labels, return_inverse=True)
        residuals, clusters = (
            group_sums(residuals, cell, len(cells), np.ones(len(cell))),
            cells % count,
        )
    squares = group_sums(residuals**2, clusters, count, np.ones(len(clusters)))
    n_draws = np.bincount(clusters, residuals.any(axis=1), count)[:, None]
    squares *= n_draws / np.maximum(n_draws - 1, 1)
    if rows.response.model.is_rate:  # a cluster of few events is no surer than Poisson says
        squares, n_draws = (
            np.maximum(squares, totals + 1),
            np.bincount(clusters, None, count)[:, None],
        )
    errors = stdtrit(np.maximum(n_draws - 1, 1), 1 - TAIL) * ratio(np.sqrt(squares), exposures)
    is_empty = exposures == 0
    return np.where(is_empty, np.nan, means), np.where(is_empty, np.inf, errors), overall


def _unflattered(means: Floats, reference: Floats | None, overall: Floats, errors: Floats) -> float:
    """Return the share of the clusters' excess that the model's `reference` means have too."""
    if reference is None:
        return 1.0
    excess = np.nan_to_num(means - overall)
    weights = ratio(excess, errors**2)
    agreeing, total = np.sum(weights * (reference - overall)), np.sum(weights * excess)
    return float(np.clip(agreeing / total, 0, 1)) if total > 0 else 1.0


def _per_exposure(rows: EncodedRows) -> Floats:
    assert rows.response is not None and rows.values is not None
    totals, exposures = rows.response.observed(rows.values)
    return np.asarray(totals / np.where(exposures > 0, exposures, np.nan))


def _members(rows: EncodedRows, labels: Ints, count: int) -> list[Ints]:
    """List the labelled rows of each cluster, and last all of them."""
    every = np.flatnonzero((rows.classes >= 0) & (rows.weights > 0))
    every = every[:: len(every) // _MOST_ROWS + 1]
    ends = np.cumsum(np.bincount(labels[every], minlength=count))[:-1]
    return [*np.split(every[np.argsort(labels[every], kind="stable")], ends), every]


def _with_quantiles(
    estimates: xr.Dataset,
    rows: EncodedRows,
    values: Floats,
    labels: Ints,
    shrinking: _Shrinking,
    limits: tuple[Floats, Floats],
) -> xr.Dataset:
    count = estimates.sizes["cluster"]
    members = _members(rows, labels, count)
    # The median's interval is between the quantiles that a fair coin would reach in so many tosses.
    reaches = np.append(_Z / 2 / np.sqrt(np.maximum(effective_sizes(rows, labels, count), 1)), 0)
    found = np.full((count + 1, values.shape[1], len(LEVELS) + 2), np.nan)
    for cluster, (own, reach) in enumerate(zip(members, reaches.clip(0, 0.5), strict=True)):
        for part, column in enumerate(values[own].T):
            if (known := ~np.isnan(column)).any():
                found[cluster, part] = np.quantile(
                    column[known],
                    [*LEVELS, 0.5 - reach, 0.5 + reach],
                    weights=rows.weights[own[known]],
                    method="inverted_cdf",
                )
    medians, lowest, highest = (found[..., index] for index in (LEVELS.index(0.5), -2, -1))
    names = "median", "median_low", "median_high"
    reach = (medians - lowest)[:-1], (highest - medians)[:-1]
    median = shrinking.interval(names, medians[:-1], *reach, medians[-1], limits)
    is_whole = np.all(np.isnan(values) | (values == np.round(values)), axis=0)
    median = {
        name: (_BOTH, np.where(is_whole, own.round(), own)) for name, (_, own) in median.items()
    }
    return estimates.assign(
        overall_median=("part", medians[-1]),
        quantiles=((*_BOTH, "level"), found[:-1, :, :-2]),
        overall_quantiles=(("part", "level"), found[-1, :, :-2]),
        **median,
    ).assign_coords(level=list(LEVELS))


def _curves(rows: EncodedRows, labels: Ints, count: int) -> list[Curve]:
    """Return each cluster's curve and last that of all rows, with bands for their true worth."""
    assert rows.values is not None
    sizes = effective_sizes(rows, labels, count)
    curves = []
    for own, size in zip(_members(rows, labels, count), [*sizes, sizes.sum()], strict=True):
        weights = rows.weights[own]
        time, event = rows.values[own].T
        curves.append(
            kaplan_meier(time, event, weights * min(size, len(own)) / (weights.sum() or 1))
        )
    return curves


def _horizon(rows: EncodedRows) -> float:
    """Return a round time that half of the rows were followed for, and by which some had events."""
    assert rows.values is not None
    time, event = rows.values[rows.classes >= 0].T
    usual = max(float(np.median(time)), float(np.quantile(time[event > 0], 0.25))) or time.max()
    if usual == 0:
        return 0.0
    round_times = np.array(_ROUND_TIMES) * 10.0 ** np.floor(np.log10(usual))
    return float(round_times[round_times <= usual * (1 + 1e-9)].max())


def _with_survival(
    estimates: xr.Dataset, rows: EncodedRows, labels: Ints, shrinking: _Shrinking
) -> xr.Dataset:
    horizon, found = _horizon(rows), []
    for curve in _curves(rows, labels, estimates.sizes["cluster"]):
        last = curve.times.max(initial=-np.inf)
        point = curve.at(np.array([min(horizon, last)]))
        # A cluster that was not followed so long has met at least the events that were seen.
        most = 1 - point.low[0] if last >= horizon else 1
        if point.survival[0] in (0, 1):  # Greenwood's band has no width there: the rule of three
            slack = (
                min(3 / max(point.at_risk[0], curve.at_risk[0] / 2, 1), 1)
                if len(curve.times)
                else 1
            )
            found.append([1 - point.survival[0], slack, slack, *curve.median()])
        else:
            share = 1 - point.survival[0]
            found.append([share, point.high[0] - point.survival[0], most - share, *curve.median()])
    shares, below, above, medians, lowest, highest = np.transpose(found)[..., None]
    medians = np.where(np.isnan(shares), np.nan, medians)
    median = shrinking.of(medians[:-1], medians[-1])
    names = "estimate", "low", "high"
    return estimates.assign(
        observed=(_BOTH, shares[:-1]),
        overall=("part", shares[-1]),
        overall_median=("part", medians[-1]),
        median=(_BOTH, median),
        median_low=(_BOTH, np.minimum(shrinking.ends(lowest, np.minimum), median)),
        median_high=(_BOTH, np.maximum(shrinking.ends(highest, np.maximum), median)),
        **shrinking.interval(names, shares[:-1], below[:-1], above[:-1], shares[-1], (0, 1)),
    ).assign_attrs(horizon=horizon)


def survival_curves(
    rows: EncodedRows, labels: Ints, n_clusters: int, times: Floats | None = None
) -> xr.Dataset:
    """Return each cluster's Kaplan–Meier curve, at some `times` or at enough to draw it.

    Returns
    -------
    Dataset
        By (cluster, time): ``survival`` within its 95% band from ``low`` to ``high``, which are NaN
        after a cluster's last row, and the count of rows ``at_risk``. ``overall`` is by time.
    """
    assert rows.values is not None
    curves = _curves(rows, labels, n_clusters)
    if times is None:
        times = np.union1d(0, curves[-1].times)
        times = times if len(times) <= _MOST_TIMES else np.linspace(0, times[-1], _MOST_TIMES)
    *own, overall = (curve.at(times) for curve in curves)
    labelled = np.flatnonzero((rows.classes >= 0) & (rows.weights > 0))
    lasted = np.searchsorted(times, rows.values[labelled, 0], "right")
    leaving = contingency(labels[labelled], lasted, (n_clusters, len(times) + 1))
    dims = "cluster", "time"
    bands = {
        name: (dims, [getattr(curve, name) for curve in own])
        for name in ("survival", "low", "high")
    }
    at_risk = np.cumsum(leaving[:, ::-1], axis=1)[:, -2::-1].astype(int)
    return xr.Dataset(
        {**bands, "at_risk": (dims, at_risk), "overall": ("time", overall.survival)},
        {"time": times},
    )
