import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from dcviz.core.stats import logistic


def rows(n_classes, n_rows=600, n_idle=3):
    rng = np.random.default_rng(n_classes)
    points = rng.normal(size=(n_rows, 2 + n_idle))
    logits = points[:, :2] @ rng.normal(0, 1.5, (2, n_classes))
    classes = np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)
    return points, classes, rng.uniform(0.5, 1.5, n_rows)


@pytest.mark.parametrize("n_classes", [3, 6])
def test_the_mode_is_scikit_learns_under_the_same_prior(n_classes):
    points, classes, weights = rows(n_classes)
    x, _ = logistic.standardized(points, weights)
    model = logistic.Logistic(np.zeros((n_classes, 6)), np.array([2.0] * 5 + [1e-3]))
    for _ in range(3):
        model, _ = logistic.improved(model, x, logistic.one_hot(classes, n_classes), weights)
    peer = LogisticRegression(tol=1e-8).fit(x[:, :-1], classes, weights / 2)
    np.testing.assert_allclose(model.probabilities(x).T, peer.predict_proba(x[:, :-1]), atol=0.02)


def test_idle_features_get_narrow_priors():
    points, classes, weights = rows(3, n_idle=30)
    x, _ = logistic.standardized(points, weights)
    model = logistic.fit(x, logistic.one_hot(classes, 3), weights, n_updates=5)
    assert np.median(model.precisions[2:-1]) > 5 * model.precisions[:2].min()


def test_units_do_not_matter_and_a_rare_flag_is_not_stretched():
    points, _, weights = rows(2)
    points[:, 3], points[:, 4] = 7, np.arange(len(points)) < 3
    x, to_points = logistic.standardized(points, weights)
    other, _ = logistic.standardized(points * [1e-15, 1e15, 1, 1, 1], weights)
    np.testing.assert_allclose(other, x, atol=1e-4)
    np.testing.assert_allclose(np.c_[points, np.ones(len(x))] @ to_points.T, x, atol=1e-4)
    assert not x[:, 3].any()
    assert x[:, 4].max() < 2
