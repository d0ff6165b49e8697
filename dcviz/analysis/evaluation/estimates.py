"""Each cluster's rates as new rows will have them, with intervals."""

import numpy as np
import xarray as xr
from scipy.special import betaincinv

from dcviz.core.stats import splits
from dcviz.core.stats.scores import class_probabilities, contingency
from dcviz.core.types import Floats, Ints
from dcviz.models.rows import EncodedRows
from dcviz.models.validation.evidence import Evidence

TAIL = 0.025
# Folds train on each other's rows, which doubles the variance of what is measured across them.
_SHARED_ROWS = 2
# One slope serves all clusters, so each one's correction may be off by about this share of itself.
_UNEVEN = 0.6


def estimate_rates(
    rows: EncodedRows, labels: Ints, reference: Floats, evidence: Evidence | None
) -> xr.Dataset:
    """Estimate p(class | cluster) for new rows.

    Clusters are chosen for their rates, so those of the training table, `reference`, lie too far
    from the overall rates. Cross-validation measures the share of that distance that holds, as
    the `evidence`'s slope. Without evidence, the rows are taken to be new to the clusters.

    Returns
    -------
    Dataset
        ``estimate``, the 95% interval from ``low`` to ``high``, and the ``observed`` rate, by
        (cluster, category); ``overall`` by category; the count of ``labelled`` rows by cluster.
    """
    counts = rows.table(labels, len(reference))
    overall = counts.sum(axis=0) / counts.sum()
    excess = class_probabilities(reference) - reference.sum(axis=0) / reference.sum()
    slope, slope_error = (1, 0) if evidence is None else (evidence.slope, evidence.slope_error)
    estimate = np.clip(overall + slope * excess, 1e-9, 1 - 1e-9)
    binomial = estimate * (1 - estimate)
    sizes = effective_sizes(rows, labels, len(counts))[:, None] + 1
    variance = binomial / sizes
    variance += _SHARED_ROWS * (slope_error * excess) ** 2 * (slope > 0)
    trained = reference / np.maximum(reference.sum(axis=1, keepdims=True), 1e-300)
    variance += (_UNEVEN * (trained - estimate)) ** 2 * (evidence is not None)
    # Jeffreys' interval, of as many rows as would give that variance.
    # A rate near 0 or 1 would make that no rows at all, so it counts as one deviation away.
    nearest = np.maximum(np.minimum(estimate, 1 - estimate), np.minimum(np.sqrt(variance), 0.5))
    size = np.minimum(nearest * (1 - nearest) / variance, sizes)
    shapes = estimate * size + 0.5, (1 - estimate) * size + 0.5
    labelled = (rows.classes >= 0) & (rows.weights > 0)
    totals, dims = counts.sum(axis=1, keepdims=True), ("cluster", "category")
    return xr.Dataset(
        {
            "estimate": (dims, estimate),
            "low": (dims, np.minimum(betaincinv(*shapes, TAIL), estimate)),
            "high": (dims, np.maximum(betaincinv(*shapes, 1 - TAIL), estimate)),
            "observed": (dims, counts / np.where(totals > 0, totals, np.nan)),
            "overall": ("category", overall),
            "labelled": ("cluster", np.bincount(labels[labelled], minlength=len(counts))),
        }
    )


def shrinking_variance(evidence: Evidence | None, excess: Floats, kept: Floats | float) -> Floats:
    """Return the variance that comes of keeping only a share of the clusters' `excess`."""
    if evidence is None:
        return np.zeros(excess.shape)
    of_slope = _SHARED_ROWS * evidence.slope_error**2 * (evidence.slope > 0)
    return np.asarray((of_slope + (_UNEVEN * (1 - kept)) ** 2) * excess**2)


def effective_sizes(rows: EncodedRows, labels: Ints, n_clusters: int) -> Floats:
    """Return how many independent rows each cluster's are worth (Kish's design effects)."""
    weights = rows.weights * (rows.classes >= 0)
    total, squares = (np.bincount(labels, own, n_clusters) for own in (weights, weights**2))
    if (draws := splits.draws(rows.groups, rows.time)) is not None:
        cells, cell = np.unique(draws * n_clusters + labels, return_inverse=True)
        by_cell = np.bincount(cell, weights)
        together = np.bincount(cells % n_clusters, by_cell**2, n_clusters)
        # The correlation of two rows of one draw and cluster, beyond what the cluster explains.
        counts = rows.table(labels, n_clusters)
        rates = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300))[cells % n_clusters]
        sums = contingency(cell, rows.targets, (len(cells), rows.n_classes), weights)
        spread, own = np.sum(rates * (1 - rates), axis=1), np.bincount(cell, weights**2)
        surplus = np.sum((sums - by_cell[:, None] * rates) ** 2) - spread @ own
        possible = spread @ (by_cell**2 - own)
        correlation = np.clip(surplus / possible, 0, 1) if possible > 0 else 1
        squares = squares + correlation * (together - squares)
    return np.asarray(total**2 / np.maximum(squares, 1e-300))
