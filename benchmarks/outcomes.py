"""Amounts, counts and survival against trees and bands of a regression, on held-out rows.

Amounts and counts: R² of the means of 6 clusters. Survival: the concordance above 0.5 of the
hazard ratios of 4. Each is the mean over five folds. Times are those of a fit to all rows, and to
the same rows with the target as classes.
"""

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
from scipy.stats import gmean
from sklearn.cluster import KMeans
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor
from sksurv.tree import SurvivalTree
from sksurv.util import Surv

import dcviz
from benchmarks.common import header, median_time, reference_folder, show
from dcviz.core.stats.survival import nelson_aalen


def tables(folder):
    def read(name):
        return pd.read_csv(folder / f"{name}.csv.gz")

    amounts = {
        "diamonds": (read("diamonds"), "price"),
        "wage": (read("wage"), "wage"),
        "california": (dcviz.datasets.load("california"), "median_house_value"),
        "doctor visits": (read("doctor_visits_nmes"), "visits"),
    }
    survival = {
        "rotterdam": (read("rotterdam").drop(columns=["pid", "rtime", "recur"]), "dtime", "death"),
        "churn": (dcviz.datasets.load("churn").drop(columns="total_charges"), "tenure", "churn"),
    }
    return amounts, survival


def standardized(X):
    flags = pd.get_dummies(X, drop_first=True, dtype=float)
    flags = flags.loc[:, flags.nunique() > 1]
    return ((flags - flags.mean()) / flags.std()).fillna(0).to_numpy()


def bands(scores, train, count):
    """Yield the bands of a score by its quantiles, and by K-means."""
    yield np.digitize(scores, np.quantile(scores[train], np.arange(1, count) / count))
    kmeans = KMeans(count, n_init=3, random_state=0).fit(scores[train, None])
    yield kmeans.predict(scores[:, None])


def own(X, y, train, count):
    model = dcviz.DiscriminativeClustering(count, progress=False).fit(X.iloc[train], y[train])
    return model.predict(X)


def amounts_fold(X, y, train, test):
    def r2(labels):
        means = pd.Series(y[train]).groupby(labels[train]).mean()
        return r2_score(y[test], means.reindex(labels[test]).fillna(y[train].mean()))

    Z = standardized(X)
    tree = DecisionTreeRegressor(max_leaf_nodes=6, random_state=0).fit(Z[train], y[train])
    ridge = RidgeCV(np.logspace(-1, 4, 11)).fit(Z[train], y[train])
    banded = map(r2, bands(ridge.predict(Z), train, 6))
    return r2(own(X, y, train, 6)), r2(tree.apply(Z)), *banded


def survival_fold(X, time, event, train, test):
    times, hazards = nelson_aalen(time[train], event[train])
    expected = np.interp(time, times, hazards, left=0)

    def above_chance(labels):
        sums = pd.DataFrame({"seen": event, "expected": expected}).iloc[train]
        sums = sums.groupby(labels[train]).sum()
        risks = (sums["seen"] / sums["expected"]).reindex(labels[test]).fillna(1)
        return concordance_index(time[test], -risks, event[test]) - 0.5

    Z, records = standardized(X), Surv.from_arrays(event > 0, time)
    tree = SurvivalTree(max_leaf_nodes=4, random_state=0).fit(Z[train], records[train])
    frame = pd.DataFrame(Z).assign(time=time, event=event)
    cox = CoxPHFitter(penalizer=0.01).fit(frame.iloc[train], "time", "event")
    banded = map(above_chance, bands(Z @ cox.params_.to_numpy(), train, 4))
    ours = above_chance(own(X, dcviz.Survival(time, event), train, 4))
    return ours, above_chance(tree.apply(Z.astype(np.float32))), *banded


def report(name, folds, count, X, y, classes):
    ours, tree, *banded = np.mean(folds, axis=0)
    ratio = ours / max(tree, *banded)
    seconds = median_time(dcviz.DiscriminativeClustering(count).fit, X, y, repeats=3)
    model = dcviz.DiscriminativeClustering(count, outcome="classes")
    relative = seconds / median_time(model.fit, X, classes, repeats=3)
    scores = (f"{score:.3f}" for score in (ours, tree, max(banded)))
    show(name, *scores, f"{ratio:.2f}×", f"{seconds:.2f} s", f"{relative:.2f}×")
    return ratio


def main():
    amounts, survival = tables(reference_folder(__doc__))
    splitter = KFold(5, shuffle=True, random_state=0)
    header("table", "DC", "tree", "bands", "against the better", "fit", "against classes")
    ratios = []
    for name, (table, target) in amounts.items():
        X, y = table.drop(columns=target), table[target].to_numpy()
        folds = [amounts_fold(X, y, *split) for split in splitter.split(X)]
        ratios.append(report(name, folds, 6, X, y, y))
    show("geometric mean", "", "", "", f"{gmean(ratios):.2f}×", "", "")
    ratios = []
    for name, (table, *columns) in survival.items():
        X, time = table.drop(columns=columns), table[columns[0]].to_numpy(float)
        event = table[columns[1]].isin([1, "Yes"]).to_numpy(float)
        folds = [survival_fold(X, time, event, *split) for split in splitter.split(X)]
        ratios.append(report(name, folds, 4, X, dcviz.Survival(time, event), event))
    show("geometric mean", "", "", "", f"{gmean(ratios):.2f}×", "", "")


if __name__ == "__main__":
    main()
