"""Measures of a contingency table of clusters (rows) by classes (columns), in bits."""

import numpy as np
from scipy.special import entr

from dcviz.core.types import Floats, Ints, Labels

_LOG_STRENGTHS = np.linspace(np.log(1e-2), np.log(1e7), 41)


def contingency(
    rows: Ints, columns: Labels, shape: tuple[int, int], weights: Floats | None = None
) -> Floats:
    """Cross-tabulate two labellings, skipping pairs in which either is negative."""
    if not isinstance(columns, np.ndarray):
        shares = columns.tocoo()
        parts = shares.data if weights is None else shares.data * weights[shares.row]
        return contingency(rows[shares.row], shares.col, shape, parts)
    known = (rows >= 0) & (columns >= 0)
    cells = rows[known].astype(np.intp) * shape[1] + columns[known]
    counts = np.bincount(cells, None if weights is None else weights[known], shape[0] * shape[1])
    return counts.reshape(shape).astype(np.float64)


def entropy(counts: Floats) -> float:
    """Return the entropy of the distribution that `counts` is proportional to."""
    return float(entr(counts / counts.sum()).sum() / np.log(2))


def mutual_information(table: Floats) -> float:
    """Return the plug-in mutual information, which for few rows is biased upward."""
    if not table.any():
        return np.nan
    return entropy(table.sum(axis=0)) + entropy(table.sum(axis=1)) - entropy(table)


def residuals(table: Floats) -> Floats:
    """Return (observed - expected) / √expected, against independent rows and columns."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return (table - expected) / np.sqrt(np.where(expected > 0, expected, 1))


def prior_strength(table: Floats) -> float:
    """Return the alpha in (n_kc + alpha p_c) / (n_k + alpha) of best leave-one-out likelihood."""
    cluster, column = np.nonzero(table)
    counts = table[cluster, column]
    left_out = np.minimum(counts, 1)  # a weighted cell may hold less than one row
    others, size = counts - left_out, table.sum(axis=1)[cluster] - left_out
    share = table.sum(axis=0)[column] / table.sum()

    # The likelihood can have several peaks, so a grid is refined rather than a bracket.
    grid = _LOG_STRENGTHS
    for _ in range(3):
        strength = np.exp(grid)[:, None]
        best = int(np.argmax(np.log((others + strength * share) / (size + strength)) @ counts))
        grid = np.linspace(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)], 17)
    return float(strength[best, 0])


def class_probabilities(table: Floats) -> Floats:
    """Estimate p(class | cluster), shrunk toward the overall shares by `prior_strength`."""
    strength = prior_strength(table)
    shares = table.sum(axis=0) / table.sum()
    return (table + strength * shares) / (table.sum(axis=1, keepdims=True) + strength)


def gains(table: Floats, clusters: Ints, classes: Labels) -> Floats:
    """Return log2 p(c | cluster) - log2 p(c) for each row, by the training `table`.

    A row with no cluster, no class or a class that the table lacks gets NaN. One with shares of
    several classes gets the mean over those that the table has.
    """
    if not isinstance(classes, np.ndarray):
        parts = classes.tocoo()
        bits = gains(table, clusters[parts.row], parts.col)
        known, count = parts.data * ~np.isnan(bits), len(clusters)
        totals = np.bincount(parts.row, known, count)
        sums = np.bincount(parts.row, known * np.nan_to_num(bits), count)
        return sums / np.where(totals > 0, totals, np.nan)
    shares = table.sum(axis=0) / table.sum()
    lookup = np.full((table.shape[0] + 1, table.shape[1] + 1), np.nan)
    seen = np.flatnonzero(shares)
    lookup[:-1, seen] = np.log2(class_probabilities(table)[:, seen] / shares[seen])
    return lookup[clusters, classes]


def trained_score(table: Floats) -> float:
    """Return the mean gain of the very rows that a table counts."""
    return float(np.nansum(gains(table, *np.indices(table.shape)) * table) / table.sum())


def mean_and_error(
    values: Floats, weights: Floats | None = None, groups: Ints | None = None
) -> tuple[float, float]:
    """Return the weighted mean of the values that are not NaN, and its standard error.

    Rows of one group count as one draw. Where there is nothing to average, both are NaN.
    """
    known = ~np.isnan(values) if weights is None else ~np.isnan(values) & (weights > 0)
    if not known.any():
        return np.nan, np.nan
    share = np.ones(known.sum()) if weights is None else weights[known]
    share = share / share.sum()
    mean = float(share @ values[known])
    deviations = share * (values[known] - mean)
    if groups is not None:
        deviations = np.bincount(np.unique(groups[known], return_inverse=True)[1], deviations)
    draws = len(deviations)
    if draws == 1:
        return mean, np.inf
    return mean, float(np.sqrt(deviations @ deviations * draws / (draws - 1)))
