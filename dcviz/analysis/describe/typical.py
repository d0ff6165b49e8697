"""The rows that best stand for their groups."""

import numpy as np
import pandas as pd

from dcviz.analysis.result import Result
from dcviz.core.types import Ints, Mask

# Among so many rows there are typical ones of any group.
_CANDIDATES = 20_000


def typical_rows(result: Result, chosen: Mask, count: int) -> Ints:
    """Return `count` of the `chosen` rows: of each group in turn, the nearest to its mean.

    The means are of the chosen rows, in the scaled space. Documents are compared by their angle.
    """
    rows = np.flatnonzero(chosen)
    rows = rows[:: len(rows) // _CANDIDATES + 1]
    labels, distances = result.labels[rows], np.zeros(len(rows))
    for group in np.unique(labels):
        points = result.described.points[rows[labels == group]]
        mean = np.asarray(points.mean(axis=0)).reshape(1, -1)
        if result.described.is_sparse:
            from sklearn.metrics.pairwise import cosine_distances  # slow to import

            distances[labels == group] = cosine_distances(points, mean)[:, 0]
        else:
            distances[labels == group] = np.linalg.norm(points - mean, axis=1)
    distances[~result.placed[rows]] = np.inf
    turns = pd.Series(distances).groupby(labels).rank(method="first").to_numpy()
    return rows[np.lexsort((labels, turns))[:count]]
