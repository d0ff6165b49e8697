"""Rules at K = 5 against trees of five leaves: score, length and CPU time.

The score is held-out bits per row over three folds, made three times. The trees get one flag for
each category. STreeD (`pip install pystreed`; left out if it is absent) finds the optimal tree of
depth 3 on its default five thresholds for a number: by squared error for two classes, since by
accuracy a rare class gets no leaf, and by accuracy for more. It runs on the first three folds.
"""

import time
from collections import deque
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.tree import DecisionTreeClassifier

import dcviz
from benchmarks.common import header, made_up, mixed_tables, real_tables, reference_folder, show
from dcviz.analysis import plan
from dcviz.analysis.pipeline import Pipeline
from dcviz.core.stats.scores import contingency, gains
from dcviz.data.columns import Columns

N_CLUSTERS, N_FOLDS, N_ROUNDS, STREED_SECONDS = 5, 3, 3, 20
OTHER_TABLES = ("letter", "vowels", "breast_cancer", "digits", "bankruptcy_polish_year5")


def cpu_time(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def leaf_score(leaves, classes, train, test):
    leaves = np.unique(leaves, return_inverse=True)[1]
    table = contingency(leaves[train], classes[train], (leaves.max() + 1, classes.max() + 1))
    return np.nanmean(gains(table, leaves[test], classes[test]))


def entropy_tree():
    return DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=N_CLUSTERS, random_state=0)


def streed(numbers, classes, train, test):
    """Return STreeD's score and CPU time. Leaves with one prediction count as one cluster."""
    import pystreed

    limits = {"max_depth": 3, "max_num_nodes": N_CLUSTERS - 1, "time_limit": STREED_SECONDS}
    if classes.max() == 1:
        model, y = pystreed.STreeDRegressor(cost_complexity=0, **limits), classes.astype(float)
    else:
        model, y = pystreed.STreeDClassifier(**limits), classes
    numbers = numbers.fillna(numbers.median()).to_numpy()
    seconds, _ = cpu_time(model.fit, numbers[train], y[train])
    return leaf_score(model.predict(numbers), classes, train, test), seconds


def measure(X, y, with_streed):
    """Return a row of figures for each fold."""
    numbers, classes = pd.get_dummies(X).astype(float), pd.factorize(y)[0]
    folds = RepeatedStratifiedKFold(n_splits=N_FOLDS, n_repeats=N_ROUNDS, random_state=0)
    records = []
    for train, test in folds.split(X, y):
        model = dcviz.DiscriminativeRules(N_CLUSTERS, outcome="classes", progress=False)
        seconds, _ = cpu_time(model.fit, X.iloc[train], y.iloc[train])
        lengths = model.rules_.to_frame()["conditions"]
        leaves = entropy_tree().fit(numbers.iloc[train], classes[train]).apply(numbers)
        record = {
            "score": model.score(X.iloc[test], y.iloc[test]),
            "tree": leaf_score(leaves, classes, train, test),
            "rules": len(lengths),
            "conditions": lengths.sum(),
            "seconds": seconds,
        }
        if with_streed and len(records) < N_FOLDS:
            record["streed"], record["streed_seconds"] = streed(numbers, classes, train, test)
        records.append(record)
    return pd.DataFrame(records)


def compare(tables, with_streed):
    titles = ["table", "bits", "tree", "ratio", "rules", "conditions", "CPU s"]
    header(*titles, *(["STreeD", "rules on its folds", "its CPU s"] if with_streed else []))
    ratios = []
    for name, (X, y) in tables.items():
        folds = measure(X, y, with_streed)
        mean = folds.mean()
        ratios.append(mean.score / mean.tree)
        cells = [f"{mean.score:.3f}", f"{mean.tree:.3f}", f"{ratios[-1]:.2f}"]
        cells += [f"{mean.rules:.0f}", f"{mean.conditions:.0f}", f"{mean.seconds:.2f}"]
        if with_streed:
            beside = folds.score[:N_FOLDS].mean()
            cells += [f"{mean.streed:.3f}", f"{beside:.3f}", f"{mean.streed_seconds:.1f}"]
        show(name, *cells)
    print(f"\nGeometric mean of the ratios: {gmean(ratios):.2f}; the lowest: {min(ratios):.2f}")


def first_frames(X, y):
    """Return the median CPU time to the pipeline's first result after a move of each slider."""
    table = pd.DataFrame(X).add_prefix("x").assign(y=y.astype(str))
    settings = {"target": "y", "features": tuple(table)[:-1], "algorithm": "rules"}
    settings["n_clusters"] = N_CLUSTERS
    pipeline = Pipeline(Columns.of(table), plan.METHODS["dc"], {})
    deque(pipeline.run(settings), maxlen=0)
    return [
        np.median([cpu_time(next, pipeline.run(settings | {name: n}))[0] for n in counts])
        for name, counts in (("n_clusters", (3, 4, 6, 7, 8)), ("n_rules", (5, 8, 12, 18, 25)))
    ]


def times():
    header("rows × 20", "rules, CPU s", "scikit-learn's tree", "ratio")
    for n_rows in (10_000, 1_000_000):
        X, y = made_up(n_rows, 20, 4)
        own, _ = cpu_time(dcviz.DiscriminativeRules(N_CLUSTERS, progress=False).fit, X, y)
        tree, _ = cpu_time(entropy_tree().fit, X, y)
        show(f"{n_rows:,}", f"{own:.2f}", f"{tree:.2f}", f"{own / tree:.2f}")
    by_count, by_rules = 1000 * np.array(first_frames(*made_up(10_000, 20, 4)))
    print(f"\nFirst result at 10,000 rows, CPU ms: K {by_count:.0f}, rules {by_rules:.0f}")


if __name__ == "__main__":
    folder = reference_folder(__doc__)
    if folder:
        compare(mixed_tables(folder), with_streed=find_spec("pystreed") is not None)
    others = {name: own for name, own in real_tables(folder).items() if name in OTHER_TABLES}
    compare(others, with_streed=False)
    times()
