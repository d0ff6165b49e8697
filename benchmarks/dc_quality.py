"""Held-out score against the best of K-means, LDA + K-means and an entropy tree, over 10 folds."""

import warnings

import numpy as np
from scipy.stats import gmean, sem
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import dcviz
from benchmarks.common import awkward_tables, header, real_tables, reference_folder, show
from dcviz.core.stats.scores import contingency, gains


def baselines(points, classes, train, k):
    """Label all rows by each baseline, fitted to the training rows."""
    fit = points[train], classes[train]
    lda = make_pipeline(LinearDiscriminantAnalysis(), KMeans(k, n_init=10, random_state=0))
    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=k, random_state=0)
    return {
        "K-means": KMeans(k, n_init=10, random_state=0).fit(*fit).predict(points),
        "LDA + K-means": lda.fit(*fit).predict(points),
        "tree": np.unique(tree.fit(*fit).apply(points), return_inverse=True)[1],
    }


def fold_scores(X, y, k):
    """Return each fold's score by (scaling, method); DC's key is None."""
    classes, scores = np.unique(y, return_inverse=True)[1], {}
    for train, test in StratifiedKFold(10, shuffle=True, random_state=0).split(X, y):
        model = dcviz.DiscriminativeClustering(k, progress=False).fit(X.iloc[train], y.iloc[train])
        usual = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(X.iloc[train])
        labellings = {None: model.predict(X)}
        for scaling, points in (("standard", usual.transform(X)), ("dcviz", model.encode(X))):
            found = baselines(points, classes, train, k)
            labellings |= {(scaling, method): labels for method, labels in found.items()}
        for key, labels in labellings.items():
            table = contingency(labels[train], classes[train], (k, classes.max() + 1))
            scores.setdefault(key, []).append(np.nanmean(gains(table, labels[test], classes[test])))
    return {key: np.array(values) for key, values in scores.items()}


warnings.simplefilter("ignore")  # the baselines complain of collinear columns and small classes
for tables in (real_tables(reference_folder(__doc__)), awkward_tables()):
    header("table", "K", "DC", "best baseline", "z", "best, given dcviz's scaling too", "z")
    ratios = {1: [], 2: []}
    for name, (X, y) in tables.items():
        for k in (5, 10):
            scores = fold_scores(X, y, k)
            ours, cells = scores.pop(None), []
            for count in ratios:
                others = [key for key in scores if key[0] in ("standard", "dcviz")[:count]]
                best = max(others, key=lambda key: scores[key].mean())
                lead = ours - scores[best]
                cells += [f"{scores[best].mean():.3f} {best[1]}", f"{lead.mean() / sem(lead):+.1f}"]
                if scores[best].mean() > 0.05:
                    ratios[count].append(ours.mean() / scores[best].mean())
            show(name, k, f"{ours.mean():.3f}", *cells)
    show(
        "geometric mean of DC / best",
        "",
        "",
        f"{gmean(ratios[1]):.2f}",
        "",
        f"{gmean(ratios[2]):.2f}",
        "",
    )
