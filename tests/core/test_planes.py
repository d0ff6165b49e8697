from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score

import dcviz
from dcviz.core.dc.bands import optimal_cuts
from dcviz.core.dc.planes import Standardized
from dcviz.core.dc.strategies import BANDS, TREE
from dcviz.core.kernel.memberships import nearest
from dcviz.core.kernel.sample import Sample

DC = dcviz.DiscriminativeClustering


def table(n_rows, logit, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 6)), columns=list("abcdef"))
    X["plan"] = rng.choice(["basic", "plus"], n_rows)
    return X, np.where(rng.random(n_rows) < expit(logit(X)), "left", "stayed")


def additive(X):
    return X["a"].abs() + 0.7 * X["b"] + (X["plan"] == "plus") - 2


@pytest.mark.parametrize("seed", range(3))
def test_the_cuts_are_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    values, weights = np.sort(rng.exponential(size=12)), rng.uniform(0.1, 2, 12)

    def error(cuts):
        runs = zip(np.split(values, cuts), np.split(weights, cuts), strict=True)
        return sum(own @ (run - np.average(run, weights=own)) ** 2 for run, own in runs)

    best = min(combinations(range(1, 12), 3), key=error)
    assert optimal_cuts(values, weights, np.arange(13), 4).tolist() == [0, *best, 12]


def test_prototypes_reproduce_bands_that_none_on_a_line_could():
    points = np.random.default_rng(0).normal(size=(2000, 6))
    rows = Standardized.of(Sample.of(points, 1 * (points[:, 0] > 0), 2))
    planes = np.zeros((5, 7))
    planes[:, 0], planes[1:, -1] = np.arange(5), -np.cumsum([-1.2, -1, 1, 1.2])
    labels = nearest(rows.prototypes(planes)[0], rows.original.points)
    assert np.mean(labels == np.argmax(rows.sample.x @ planes.T, axis=1)) > 0.98


def test_clusters_hold_when_a_twentieth_of_the_rows_change():
    X, y = table(3000, additive)
    first, second = DC(5).fit(X[150:], y[150:]), DC(5).fit(X[:-150], y[:-150])
    assert first.result_.attrs["strategy"] == BANDS
    assert adjusted_rand_score(first.predict(X), second.predict(X)) > 0.8


def test_pockets_that_no_sum_of_effects_has_are_found():
    def pockets(X):
        return 5 * np.where(X["plan"] == "plus", X["a"] > 0.5, X["b"] > 1) - 3

    model = DC(3).fit(*table(2000, pockets))
    X, _ = table(2000, pockets, seed=1)
    assert model.result_.attrs["strategy"] == TREE
    counts = pd.crosstab(model.predict(X), pockets(X))
    assert counts.max(axis=1).sum() > 0.96 * len(X)


@pytest.mark.parametrize("n_clusters", range(2, 9))
def test_a_plain_effect_in_a_small_table_is_found_cleanly(n_clusters):
    def plain(X):
        return np.log(4) * np.where(X["plan"] == "plus", 1, -1)

    model, (X, y) = DC(n_clusters).fit(*table(110, plain)), table(2000, plain, seed=1)
    assert pd.crosstab(model.predict(X), X["plan"]).max(axis=1).sum() > 0.97 * len(X)
    assert model.score(X, y) > 0.15
