"""What each special case of DC's search gains, on the kind of table that it is for.

Each is switched off in `dcviz.core.dc.schedule`, and the same folds are fitted with the same seeds.
A case stays if it gains 1% of the held-out score or, if it is there for speed, of the CPU time.
"""

import argparse
import time
import warnings
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.model_selection import RepeatedStratifiedKFold

import dcviz
from benchmarks import common
from dcviz.core.dc import schedule

WIDE = ["bankruptcy", "wine", "yeast_spellman", "200 rows × 1,000"]
SMALL = [*WIDE, "iris", "breast_cancer", "digits", "vowels", "yeast_eisen", "attrition"]
WIDEST = ["200 rows × 1,000", "300 × 400"]
WEAK = ["telco_churn", "lending_club", "caravan", "rare classes"]
THRESHOLDS = ["mlc_churn", "bankruptcy_polish_year5", "200 rows × 1,000", "California's map"]
IDLE = ["200 rows × 1,000", "300 × 400", "60,000 × 100", "lending_club", "caravan"]
FLAT = ["California's map", "counties' map", "letter, 4 columns", "vowels, 2 columns"]
MANY_CLASSES = ["letter", "letter, 4 columns", "counties' map", "vowels"]
LONG = ["diamonds", "70,000 × 16", "60,000 × 100"]

# By name: what switches the case off, and its tables.
CASES = {
    "logistic regression + K-means": ({"TRY_BANDS": False}, [*WEAK, "attrition", "diamonds"]),
    "a sum of effects (speed)": ({"ADDITIVE_SHARE": 0}, [*SMALL, *WEAK]),
    "classes that share cells": ({"SHARING_FILL": np.inf}, ["vowels", "digits", "yeast_eisen"]),
    "a link": ({"TRY_LINK": False}, ["diamonds' price"]),
    "few classes (speed)": ({"FEW_CLASSES": 0}, ["rare classes", "outliers", "mlc_churn"]),
    "shrunk LDA + K-means": ({"TRY_LDA": False}, WIDEST),
    "sparse DC from a tree": ({"TRY_TREE": False}, THRESHOLDS),
    "a second tree": ({"SPARE_LEAVES": (8,)}, ["mlc_churn", "outliers", "rare classes"]),
    "screening": ({"IDLE_COLUMNS": np.inf}, IDLE),
    "cautious whitening": ({"SHRINKAGES": (0.1,), "FEW_ROWS_SHRINKAGES": (0.95,)}, WIDEST),
    "heavy shrinkage": ({"FEW_ROWS_SHRINKAGES": (0.55,)}, WIDEST),
    "off-axis weight": ({"OFF_AXIS": 0}, WIDEST),
    "projected K-means": ({"PROJECT_CROWDED": False}, ["iris", "vowels, 2 columns", WIDE[-1]]),
    "class means in starts": ({"CLASS_PULL": 0}, MANY_CLASSES),
    "spare cells": ({"MOST_SPARE_CELLS": 0}, MANY_CLASSES),
    "leaves as a start": ({"TREE_START": False}, FLAT),
    "sharper crowded cells": ({"CROWDED_COLUMNS": 0}, FLAT),
    "steeper crowded cells": ({"STEEPEN_CROWDED": False}, FLAT),
    "long run": ({"MANY_ROWS": np.inf}, LONG),
    "ample rows (speed)": ({"AMPLE_BITS": np.inf}, ["letter", "counties' map", "70,000 × 16"]),
    "skipping deep rows (speed)": ({"SKIP_DEEP_ROWS": np.inf}, LONG),
    "skipping columns (speed)": ({"SKIP_COLUMNS": np.inf}, [WIDE[-1], LONG[-1], "caravan"]),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("reference", nargs="?", type=Path, help="folder of .csv.gz tables")
parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
parser.add_argument("--repeats", type=int, default=3, help="of three-fold cross-validation")
options = parser.parse_args()
warnings.simplefilter("ignore")
tables = common.real_tables(options.reference) | common.mixed_tables(options.reference)
tables |= common.awkward_tables() | common.flat_tables()
if "diamonds" in tables:
    stones = tables["diamonds"][0][::5]
    tables["diamonds' price"] = stones.drop(columns="price"), stones["price"]
for n_rows, n_columns in [(70_000, 16), (60_000, 100), (300, 400)]:
    X, y = common.made_up(n_rows, n_columns, n_classes=8 if n_rows > 300 else 2)
    tables[f"{n_rows:,} × {n_columns}"] = pd.DataFrame(X), pd.Series(y)


@cache
def encoded_folds(table):
    """Encode each fold once. On a long table one fold of each repeat is exact enough."""
    (X, y), model = tables[table], dcviz.DiscriminativeClustering(10)
    splitter = RepeatedStratifiedKFold(n_splits=3, n_repeats=options.repeats, random_state=0)
    strata = y if y.nunique() <= 100 else pd.qcut(y, 10, labels=False)
    return [
        (model._prepare(model._checked(X.iloc[train], y.iloc[train])), X.iloc[test], y.iloc[test])
        for train, test in list(splitter.split(X, strata))[:: 3 if table in LONG else 1]
    ]


def measure(table):
    """Return the mean held-out score and CPU time, over the folds and K = 5 and 10."""
    results = []
    for seed, (rows, *test) in enumerate(encoded_folds(table)):
        for n_clusters in (5, 10):
            model = dcviz.DiscriminativeClustering(n_clusters, random_state=seed)
            start = time.process_time()
            model._fit_rows(rows)
            seconds = time.process_time() - start
            results.append((model.score(*test), seconds))
    return np.mean(results, axis=0)


with_all_cases = cache(measure)
common.header("case", "score", "CPU time", "score by table")
for case in options.cases:
    off, names = CASES[case]
    if names := [name for name in names if name in tables]:
        on = np.array([with_all_cases(name) for name in names])
        with patch.multiple(schedule, **off):
            ratios = on / [measure(name) for name in names]
        each = [f"{name} {ratio - 1:+.1%}" for name, ratio in zip(names, ratios[:, 0], strict=True)]
        common.show(case, *(f"{mean - 1:+.1%}" for mean in gmean(ratios)), "; ".join(each))
