"""What discriminative clustering finds."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_classification
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from dcviz import DiscriminativeClustering as DC


def split(table, target, at):
    X, y = table.drop(columns=target), table[target]
    return (X[:at], y[:at]), (X[at:], y[at:])


@pytest.mark.parametrize(
    "options", [{}, {"solver": "cg"}, {"smoothing": 0.1, "equalize": 0}, {"scale": None}]
)
def test_it_follows_the_target_where_kmeans_follows_the_variance(stripes, options):
    train, test = split(stripes, "kind", 600)
    assert DC(3, **options).fit(*train).score(*test) > 1.35
    assert DC(3, vq_weight=1).fit(*train).score(*test) < 0.6


@pytest.mark.parametrize("solver", ["lbfgs", "cg"])
def test_letter_beats_the_paper(letters, solver):
    train, test = split(letters, "letter", 16000)
    assert DC(10, solver=solver).fit(*train).score(*test) > 2.2


@pytest.mark.parametrize("marginal", ["vq", "mog"])
def test_the_weight_trades_information_for_compactness(letters, marginal):
    train, test = split(letters, "letter", 16000)
    models = [DC(6, vq_weight=w, marginal=marginal).fit(*train) for w in (0, 0.5, 1)]
    scores = [model.score(*test) for model in models]
    errors = [np.mean(model.transform(test[0]).min(axis=1) ** 2) for model in models]
    assert scores == sorted(scores, reverse=True)
    assert errors == sorted(errors, reverse=True)


def test_the_far_end_is_kmeans_or_the_mixture(rng):
    X, _ = make_blobs(1500, 3, centers=5, cluster_std=2.5, random_state=1)
    y = rng.integers(0, 2, 1500)
    model, peer = (
        DC(5, vq_weight=1, scale=None).fit(X, y),
        KMeans(5, n_init=10, random_state=0).fit(X),
    )
    assert np.sum(model.transform(X).min(axis=1) ** 2) <= 1.001 * peer.inertia_
    np.testing.assert_allclose(model.result_["prototypes"], model.result_["centroids"], atol=0.01)
    means = GaussianMixture(5, covariance_type="tied", n_init=3, random_state=0).fit(X).means_
    ours = DC(5, vq_weight=1, marginal="mog", scale=None).fit(X, y).result_["prototypes"]
    assert cdist(ours, means).min(axis=0).max() < 0.5


def test_equalizing_evens_out_the_sizes(rng):
    x = rng.random((3000, 2))
    sizes = [
        DC(2, equalize=equalize, smoothing=0.1).fit(x, x[:, 0] > 0.85).result_["sizes"].min()
        for equalize in (0, 5)
    ]
    assert sizes[0] < 600 < 1100 < sizes[1]


def test_cells_need_not_be_one_per_class(rng):
    x = rng.uniform(-1, 1, (3000, 2))
    y = (x[:, 0] > 0) ^ (x[:, 1] > 0)
    assert DC(4).fit(x[:2000], y[:2000]).score(x[2000:], y[2000:]) > 0.85


@pytest.mark.parametrize(("n", "d"), [(300, 10), (20_000, 5), (150, 400)])
def test_random_labels_score_about_zero(rng, n, d):
    X, y = rng.normal(size=(n + 2000, d)), rng.integers(0, 3, n + 2000)
    assert -0.25 < DC(5).fit(X[:n], y[:n]).score(X[n:], y[n:]) < 0.02


def test_more_columns_than_rows():
    X, y = make_classification(
        1120,
        400,
        n_informative=3,
        n_redundant=0,
        class_sep=2,
        n_clusters_per_class=1,
        random_state=0,
    )
    assert DC(4).fit(X[:120], y[:120]).score(X[120:], y[120:]) > 0.6


def test_huge_outliers_and_a_very_rare_class(rng):
    X = rng.normal(size=(40_000, 6))
    y = np.where(X[:, 0] > 2.8, "rare", "common")
    X[rng.choice(40_000, 12), np.arange(12) % 6] = 1e12
    labels = DC(3).fit(X[:30_000], y[:30_000]).predict(X[30_000:])
    table = pd.crosstab(labels, y[30_000:])
    best = table.loc[table["rare"].idxmax()]
    assert best["rare"] > 0.8 * table["rare"].sum()
    assert best["rare"] > best["common"]


@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 4), st.sampled_from([0, 0.3, 1]))
def test_any_small_table_gives_full_voronoi_cells(seed, k, d, weight):
    rng = np.random.default_rng(seed)
    distinct = rng.normal(size=(k + rng.integers(1, 12), d))
    X = np.repeat(distinct, rng.integers(1, 4, len(distinct)), axis=0)
    y = np.r_[0, 1, rng.integers(0, 3, len(X) - 2)]
    model = DC(k, vq_weight=weight, marginal=["vq", "mog"][seed % 2], random_state=seed).fit(X, y)
    assert set(model.labels_) == set(range(k))
    distances = cdist(model.encode(X), model.result_["prototypes"])
    np.testing.assert_allclose(distances[np.arange(len(X)), model.labels_], distances.min(axis=1))


def test_weights_decide_which_rows_matter_but_add_no_evidence(rng):
    X = rng.normal(size=(2000, 2))
    first = np.arange(2000) < 1000
    y = np.where(first, X[:, 0] > 0, X[:, 1] > 0)
    model = DC(2).fit(X, y, sample_weight=np.where(first, 1, 0.01))
    assert adjusted_rand_score(model.labels_, X[:, 0] > 0) > 0.9
    assert model.result_["contingency"].sum() == pytest.approx(2000)
    again = DC(2).fit(X, y, sample_weight=np.where(first, 1, 0.01) * 1024)
    np.testing.assert_array_equal(again.labels_, model.labels_)


@pytest.mark.parametrize("warm_start", [True, "challenge"])
@pytest.mark.parametrize("change", [{"n_clusters": 11}, {"n_clusters": 9}, {"vq_weight": 0.05}])
def test_a_warm_start_keeps_cluster_numbers(letters, warm_start, change):
    train, test = split(letters, "letter", 16000)
    model = DC(10, warm_start=warm_start).fit(*train)
    before = model.labels_
    model.set_params(**change).fit(*train)
    assert len(set(model.labels_)) == model.n_clusters
    assert np.mean(model.labels_ == before) > (0.65 if warm_start is True else 0.5)
    assert model.score(*test) > 2.05


def test_a_challenged_fit_is_never_much_worse_than_a_fresh_one(letters):
    train, _ = split(letters, "letter", 16000)
    model = DC(warm_start="challenge")
    for k, weight in [(2, 1), (25, 0.5), (3, 0), (10, 0.9), (10, 0)]:
        model.set_params(n_clusters=k, vq_weight=weight).fit(*train)
        fresh = DC(k, vq_weight=weight).fit(*train)
        assert model.result_.attrs["objective"] > fresh.result_.attrs["objective"] - 0.005


def test_a_warm_start_chooses_again_when_smoothing_returns_to_auto(stripes):
    train, _ = split(stripes, "kind", 600)
    model = DC(3, smoothing=5, warm_start=True).fit(*train)
    assert model.set_params(smoothing="auto").fit(*train).result_.attrs["smoothing"] != 5
