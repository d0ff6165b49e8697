"""The contingency table arranged for reading."""

import numpy as np
import xarray as xr

from dcviz.core.stats.numbering import order_by_class
from dcviz.core.stats.scores import residuals
from dcviz.core.types import Floats, Ints

_MOST_COLUMNS = 40


def arrange(
    table: Floats, categories: np.ndarray, ordered: bool, rates: xr.Dataset | None = None
) -> xr.Dataset:
    """Order a (clusters, classes) table so that its blocks show.

    Classes that are `ordered`, or the fewer, stay in place and the clusters are sorted along them.
    Otherwise the clusters stay, and each class goes under the one that favours it most. Beyond
    40 classes the rarest share a last column.

    Returns
    -------
    Dataset
        By (cluster, category): ``count``; the `rates` for new rows as ``share``, ``low`` and
        ``high``; and the ``residual`` from independence of the counts that those rates give. All
        but the counts are NaN without `rates`. The attribute ``column_of`` has each class's column.
    """
    n_clusters, n_classes = table.shape
    counted = table
    if rates is not None:
        table = rates["estimate"].values * counted.sum(axis=1, keepdims=True)
    rows: Ints = np.arange(n_clusters)
    kept = np.sort(np.argsort(-table.sum(axis=0), kind="stable")[:_MOST_COLUMNS])
    if ordered or n_classes <= 3:
        centre = table @ np.arange(n_classes) / np.maximum(table.sum(axis=1), 1e-300)
        rows = np.argsort(centre.round(9), kind="stable")
    elif n_clusters > 2 * n_classes:
        rows = order_by_class(table)
    else:
        favour = residuals(table)[:, kept]
        kept = kept[np.lexsort((-favour.max(axis=0), favour.argmax(axis=0)))]
    column_of = np.full(n_classes, len(kept))
    column_of[kept] = np.arange(len(kept))
    names = [str(name) for name in categories[kept]]
    if len(kept) < n_classes:
        names.append(f"{n_classes - len(kept)} others")
    joined = column_of[:, None] == np.arange(len(names))
    parts = dict.fromkeys(("share", "low", "high", "residual"), np.nan * (table @ joined))
    if rates is not None:
        for name, source in (("share", "estimate"), ("low", "low"), ("high", "high")):
            parts[name] = np.minimum(rates[source].values @ joined, 1)
        parts["residual"] = residuals(table @ joined)
    parts["count"] = counted @ joined
    return xr.Dataset(
        {name: (("cluster", "category"), part[rows]) for name, part in parts.items()},
        {"cluster": rows, "category": names},
        {"column_of": column_of},
    )
