"""Where ten labels that were swapped on purpose come among the suspected misclassifications.

python -m benchmarks.suspects [REFERENCE_FOLDER]
"""

import numpy as np
import pandas as pd

import dcviz
from benchmarks.common import header, real_tables, reference_folder, show, timed

N_SWAPPED, N_DRAWS = 10, 5
TOPS = 10, 20, 30
TABLES = "yeast_spellman", "wine", "breast_cancer"


def swapped(y, rng):
    """Give some rows the labels of others that are of another class."""
    rows, spoilt = rng.choice(len(y), N_SWAPPED, replace=False), y.copy()
    spoilt.iloc[rows] = [rng.choice(y[y != own]) for own in y.iloc[rows]]
    return spoilt, y.index[rows]


if __name__ == "__main__":
    tables, model = real_tables(reference_folder(__doc__)), dcviz.LearningMetricSOM(progress=False)
    tops = (f"in the first {top}" for top in TOPS)
    header("table", "rows", "listed", *tops, "listed at all", "median rank", "s")
    for name in (name for name in TABLES if name in tables):
        (X, y), draws = tables[name], []
        for seed in range(N_DRAWS):
            spoilt, rows = swapped(y, np.random.default_rng(seed))
            seconds, found = timed(dcviz.suspects, model, X, spoilt)
            ranks = pd.Series(np.arange(len(found)) + 1, found.index).reindex(rows).fillna(np.inf)
            counts = [np.sum(ranks <= top) for top in (*TOPS, len(found))]
            draws.append([len(found), *counts, ranks.median(), seconds])
        show(name, len(X), *(f"{own:.1f}" for own in np.mean(draws, axis=0)))
