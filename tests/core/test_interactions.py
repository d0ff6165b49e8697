"""The score tests that tell whether a target follows a sum of effects."""

from unittest.mock import patch

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, log_loss

import dcviz
from dcviz.core.dc import bands, schedule
from dcviz.core.kernel.sample import Sample


def regression(x, logits, rng):
    classes = 1 * (rng.random(len(x)) < expit(logits))
    return bands.Regression(Sample.of(x, classes, 2)), classes


@pytest.mark.parametrize("offset", [0, -4])
def test_a_sum_of_effects_seldom_shows_an_interaction(rng, offset):
    shares = []
    for _ in range(20):
        x = np.c_[rng.standard_t(3, (1500, 10)), rng.random((1500, 10)) < 0.05]
        logits = x.clip(-6, 6) @ rng.normal(size=20) / 4 + offset
        shares.append(regression(x, logits, rng)[0].missed.share)
    assert np.count_nonzero(shares) <= 2


def test_the_share_is_about_what_the_product_gains_in_a_refit(rng):
    x = rng.normal(size=(6000, 5))
    found, classes = regression(x, x[:, 0] + 0.6 * x[:, 1] * x[:, 2], rng)

    def loss(columns):
        return log_loss(classes, LogisticRegression().fit(columns, classes).predict_proba(columns))

    none, additive, both = loss(0 * x), loss(x), loss(np.c_[x, x[:, 1] * x[:, 2]])
    assert 0.5 < found.missed.share / ((additive - both) / (none - additive)) < 1.1


@pytest.mark.parametrize("kind", ["classes", "amounts", "counts"])
def test_an_exclusive_or_is_found_in_any_outcome(rng, kind):
    x = rng.normal(size=(2000, 6))
    cause = 1.0 * (x[:, 0] * x[:, 1] > 0)
    y = {
        "classes": rng.random(2000) < 0.1 + 0.8 * cause,
        "amounts": 3 * cause + rng.normal(size=2000),
        "counts": rng.poisson(1 + 6 * cause),
    }[kind]
    model = dcviz.DiscriminativeClustering(4, outcome=kind).fit(x[::2], y[::2])
    assert model.score(x[1::2], y[1::2]) > 0.3


def test_a_regression_serves_any_number_of_clusters(rng):
    x = rng.normal(size=(600, 6))
    model = dcviz.DiscriminativeClustering(3)
    rows = model._prepare(model._checked(x, x[:, 0] + rng.normal(size=600) > 0))
    with patch.object(bands, "Regression", wraps=bands.Regression) as fitted:
        model._fit_rows(rows).set_params(n_clusters=5)._fit_rows(rows)
    assert fitted.call_count == 1
    fresh = dcviz.DiscriminativeClustering(5).fit(x, rows.classes)
    np.testing.assert_array_equal(model.labels_, fresh.labels_)


def test_a_link_gains_where_an_amount_is_a_product_of_effects(rng):
    x = rng.normal(size=(4000, 8))
    y = np.maximum(x @ rng.normal(size=8), -0.5) + 0.2 * rng.normal(size=4000)

    def score():
        return dcviz.DiscriminativeClustering(6).fit(x[::2], y[::2]).score(x[1::2], y[1::2])

    with patch.multiple(schedule, TRY_TREE=False):
        linked = score()
        with patch.multiple(schedule, TRY_LINK=False):
            assert linked > 1.01 * score()


@pytest.mark.parametrize("as_classes", [False, True])
def test_clumps_stay_whole_where_bands_would_cut_across_them(rng, as_classes):
    clump = rng.integers(4, size=3000)
    x = 5 * np.eye(4, 8)[clump] + rng.normal(size=(3000, 8))
    y = clump + rng.normal(size=3000)
    model = dcviz.DiscriminativeClustering(4).fit(x, y > 1.5 if as_classes else y)
    assert adjusted_rand_score(clump, model.labels_) > 0.85
