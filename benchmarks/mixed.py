"""Score and steadiness on tables of numbers and categories, at K = 5.

The score is held-out bits per row over three folds, against boosted bands: K-means on the square
roots of the cross-fitted probabilities of gradient boosting. Steadiness is the adjusted Rand index
between two fits, each of which lacks another 5% of the rows.
"""

import time

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import dcviz
from benchmarks.common import header, mixed_tables, reference_folder, show
from dcviz.core.stats.scores import contingency, gains

N_CLUSTERS, N_PAIRS, CHANGED_SHARE = 5, 5, 0.05


def boosted_bands(X, y, train, test, count=N_CLUSTERS):
    """Return the held-out score of boosted bands."""
    texts = [name for name in X if not pd.api.types.is_numeric_dtype(X[name])]
    X, classes = X.astype(dict.fromkeys(texts, "category")), np.unique(y, return_inverse=True)[1]
    boosting = HistGradientBoostingClassifier(
        learning_rate=0.06, max_iter=200, max_depth=4, early_stopping=True, random_state=0
    )
    rows = X.iloc[train], classes[train]
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    cross_fitted = cross_val_predict(boosting, *rows, cv=folds, method="predict_proba")
    kmeans = KMeans(count, n_init=10, random_state=0).fit(np.sqrt(cross_fitted))
    labels = kmeans.predict(np.sqrt(boosting.fit(*rows).predict_proba(X.iloc[test])))
    table = contingency(kmeans.labels_, classes[train], (count, classes.max() + 1))
    return np.nanmean(gains(table, labels, classes[test]))


def fitted(X, y, rows):
    model = dcviz.DiscriminativeClustering(N_CLUSTERS, progress=False)
    return model.fit(X.iloc[rows], y.iloc[rows])


def agreement(X, y, seed):
    """Return the adjusted Rand index, over all rows, of two fits to slightly different ones."""
    everything = np.arange(len(X))
    shape = 2, int(CHANGED_SHARE * len(X))
    left_out = np.random.default_rng(seed).choice(everything, shape, replace=False)
    labels = [fitted(X, y, np.delete(everything, rows)).predict(X) for rows in left_out]
    return adjusted_rand_score(*labels)


def measure(X, y):
    """Return DC's score and that of boosted bands, DC's CPU time, and the strategies it ran."""
    results, strategies = [], set()
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y):
        start = time.process_time()
        model = fitted(X, y, train)
        seconds = time.process_time() - start
        score = model.score(X.iloc[test], y.iloc[test])
        results.append((score, boosted_bands(X, y, train, test), seconds))
        strategies.add(model.result_.attrs["strategy"])
    return *np.mean(results, axis=0), "; ".join(sorted(strategies))


if __name__ == "__main__":
    tables = mixed_tables(reference_folder(__doc__))
    if not tables:
        raise SystemExit("Give the folder of the reference tables.")
    header("table", "DC", "boosted bands", "ratio", "adjusted Rand", "CPU time, ms", "strategy")
    ratios, agreements = [], []
    for name, (X, y) in tables.items():
        score, boosted, seconds, strategies = measure(X, y)
        ratios.append(score / boosted)
        agreements.append(np.mean([agreement(X, y, seed) for seed in range(N_PAIRS)]))
        figures = f"{score:.3f}", f"{boosted:.3f}", f"{ratios[-1]:.2f}", f"{agreements[-1]:.2f}"
        show(name, *figures, f"{1000 * seconds:.0f}", strategies)
    show(
        "mean; of ratios, geometric",
        "",
        "",
        f"{gmean(ratios):.2f}",
        f"{np.mean(agreements):.2f}",
        "",
        "",
    )
