"""The SOM on held-out rows: each distance on Letter, and learned against Euclidean elsewhere."""

import warnings

import numpy as np
from scipy.stats import ttest_rel
from sklearn.model_selection import StratifiedKFold

import dcviz
from benchmarks.common import (
    awkward_tables,
    bundled,
    header,
    real_tables,
    reference_folder,
    show,
    timed,
)


def folds(X, y):
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(X, y):
        yield (X.iloc[train], y.iloc[train]), (X.iloc[test], y.iloc[test])


warnings.simplefilter("ignore")
tables = real_tables(reference_folder(__doc__)) | awkward_tables()
del tables["letter"]

header("Letter, 10 × 10", "accuracy", "topographic error", "quantization error", "score", "fit, s")
variants = {"Euclidean": {"fisher_mix": 0}, "Hellinger (default)": {}}
for name, options in (variants | {name: {"distance": name} for name in ("path", "local")}).items():
    rows = []
    for train, (X, y) in folds(*bundled("letter")):
        seconds, model = timed(
            dcviz.LearningMetricSOM((10, 10), progress=False, **options).fit, *train
        )
        majority = model.result_["contingency"].idxmax("category").values
        errors = model.topographic_error(X), model.quantization_error(X)
        rows.append([np.mean(majority[model.predict(X)] == y), *errors, model.score(X, y), seconds])
    show(name, *(f"{value:.3f}" for value in np.mean(rows, axis=0)))

header("table, automatic size", "Euclidean score", "learned score", "paired t", "p")
for name, table in tables.items():
    plain, learned = (
        [
            dcviz.LearningMetricSOM(progress=False, **options).fit(*train).score(*test)
            for train, test in folds(*table)
        ]
        for options in variants.values()
    )
    test = ttest_rel(learned, plain)
    show(
        name,
        f"{np.mean(plain):.3f}",
        f"{np.mean(learned):.3f}",
        f"{test.statistic:+.1f}",
        f"{test.pvalue:.2g}",
    )
