"""Comparison, the choice of K, the permutation test and stability."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone

import dcviz
from dcviz import DiscriminativeClustering as DC
from dcviz.analysis.evaluation.comparison import paired_p
from dcviz.core.stats.numbering import jaccard


def planted(rng, count, rows=1500):
    """Groups in two columns, each with its own mix of classes, beside eight of clumpy noise."""
    group, turn = rng.integers(count, size=rows), 2 * np.pi / count
    X = np.c_[np.cos(turn * group), np.sin(turn * group)] + 0.18 * rng.normal(size=(rows, 2))
    noise = 5 * rng.choice([-1, 1], (rows, 8)) + rng.normal(size=(rows, 8))
    return np.c_[X, noise], np.where(rng.random(rows) < 0.75, group, rng.integers(count, size=rows))


def test_a_comparison_has_every_method_on_the_same_folds(rng):
    X, y = planted(rng, 4, 600)
    result = dcviz.compare(X, y, 4, n_folds=3)
    assert dict(result["score"].sizes) == {"method": 12, "fold": 3}
    assert result["tied_with_best"].loc[["entDC", "K-means"]].values.tolist() == [
        True,
        False,
    ]
    assert (result["mutual_information"] >= result["score"] - 0.01).all()
    top = dcviz.plot_comparison(result).yaxis[0].major_label_overrides[11]
    assert result["score"].loc[top].mean() == result["score"].loc[result.best].mean()


def test_a_group_stays_in_one_fold(rng):
    speaker = np.repeat(np.arange(12), 40)
    X, y = 5 * rng.normal(size=(12, 12))[speaker] + rng.normal(size=(480, 12)), speaker % 2
    leaky, honest = (
        dcviz.compare(X, y, 12, methods=["K-means"], n_folds=3, groups=own)
        for own in (False, speaker)
    )
    assert leaky["score"].mean() > 0.7 > 0.1 > honest["score"].mean()
    assert "No method" in honest.summary


def test_the_paired_test_is_scipys_with_the_correction_for_shared_rows(rng):
    values = rng.normal(size=(2, 10))
    t = stats.ttest_rel(*values).statistic / np.sqrt(1 + 10 / 9)
    assert paired_p(values)[0, 1] == pytest.approx(2 * stats.t.sf(abs(t), 9))


@pytest.mark.parametrize("count", [3, 6])
def test_a_planted_count_is_recovered(rng, count):
    result = dcviz.select_n_clusters(*planted(rng, count), range(2, 11))
    assert result["best"] == count
    assert dcviz.plot_n_clusters(result).y_range.end > result["score"].mean("fold").max()


def test_nothing_beats_one_cluster_of_shuffled_labels(rng):
    X, y = planted(rng, 4, 600)
    result = dcviz.select_n_clusters(X, rng.permutation(y), range(2, 7))
    assert result["best"] == 1
    assert "Nothing beats one cluster" in result.summary


@pytest.mark.parametrize("grouped", [False, True])
def test_the_permutation_test_is_wrong_as_often_as_it_says(rng, grouped):
    groups = np.arange(180) // (3 if grouped else 1)
    p_values = []
    for seed in range(60):
        X, y = (
            rng.normal(size=(180, 2))[groups] + 0.1 * rng.normal(size=(180, 2)),
            rng.integers(2, size=180)[groups],
        )
        options = {
            "n_permutations": 99,
            "groups": groups if grouped else None,
            "random_state": seed,
        }
        p_values.append(
            float(dcviz.permutation_test(DC(3, vq_weight=1), X, y, **options)["p_value"])
        )
    assert np.mean(np.array(p_values) <= 0.1) <= 0.2
    assert 0.4 < np.mean(p_values) < 0.7


def test_both_serve_dc_and_associative_clustering(rng):
    X, y = planted(rng, 3, 600)
    for model, other in [
        (DC(3), y),
        (dcviz.AssociativeClustering(3), X[:, :2] + 0.2 * rng.normal(size=(600, 2))),
    ]:
        test = dcviz.permutation_test(model, X, other)
        assert test["p_value"] == 0.001
        assert dcviz.plot_permutation_test(test).x_range.end > test["score"]
        stable = dcviz.stability(model, X, other, n_resamples=3)
        assert stable["jaccard"].median() > 0.9
        assert dcviz.plot_stability(stable).x_range.end == 2.6
    assert stable["y_jaccard"].median() > 0.9
    assert dcviz.stability(DC(6), X, rng.permutation(y), n_resamples=4)["stability"].mean() < 0.6


def test_jaccard(rng):
    a, b = rng.integers(3, size=(2, 40))
    expected = [
        max(np.sum((a == i) & (b == j)) / np.sum((a == i) | (b == j)) for j in range(3))
        for i in range(3)
    ]
    np.testing.assert_allclose(jaccard(a, 3, b, np.ones(40)), expected)


def test_texts_are_compared_in_their_own_geometries():
    table = dcviz.datasets.load("glosses")[::3]
    result = dcviz.compare(table["text"], table["category"], geometry="sphere", n_folds=3)
    ranked = pd.Series(result["mutual_information"].mean("fold").to_series()).nlargest(2)
    assert set(ranked.index) == {"DC (sphere)", "DC (simplex)"}


def test_nearly_pure_groups_and_scarce_labels_keep_the_tests_power(rng):
    groups = np.arange(1000) // 5
    X = rng.normal(size=(200, 2))[groups]
    y = (X[:, 0] > 0) ^ (np.arange(1000) % 20 == 0)
    assert dcviz.permutation_test(DC(2), X, y, groups=groups)["p_value"] == 0.001
    X = rng.normal(size=(400_000, 2))
    y = np.where(np.arange(len(X)) < 100, X[:, 0] > 0, np.nan)
    assert dcviz.permutation_test(DC(2), X, y)["p_value"] < 0.01


@pytest.mark.parametrize(
    "model",
    [
        DC(2, vq_weight=1),
        dcviz.FisherKMeans(2, fisher_mix=0),
        dcviz.LearningMetricSOM((3, 3), fisher_mix=0),
    ],
)
def test_stability_needs_no_y_of_a_model_that_ignores_it(stripes, model):
    X = stripes[["signal", "noise"]]
    model.fit(X, stripes["kind"])
    without = dcviz.stability(model, X, n_resamples=3)["stability"]
    given = dcviz.stability(model, X, stripes["kind"], n_resamples=3)["stability"]
    np.testing.assert_allclose(without.mean(), given.mean(), atol=0.1)
    if not isinstance(model, DC):
        alone = dcviz.stability(clone(model), X, n_resamples=3)["stability"]
        np.testing.assert_allclose(alone.mean(), given.mean(), atol=0.1)


@pytest.mark.parametrize("model", [DC(3), dcviz.MDA2(3), dcviz.AssociativeClustering((2, 2))])
def test_stability_asks_for_y_where_a_refit_needs_it(stripes, model):
    X = stripes[["signal", "noise"]]
    model.fit(X, stripes["kind"])
    with pytest.raises(ValueError, match=r"needs y. Call stability\(model, X, y\)"):
        dcviz.stability(model, X)
