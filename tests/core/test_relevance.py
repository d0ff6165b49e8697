"""Relevance per standard deviation, against the Fisher matrix."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dcviz
from dcviz.core.metric.densities import SoftmaxDensity
from dcviz.core.metric.distances import Metric
from dcviz.core.metric.relevance import relevance, spreads

COLUMNS = np.array([0, 1, 2, 1, 0, 1])


def by_column(density, points, weights):
    parts = relevance(density, points, spreads(points, weights, COLUMNS), COLUMNS)
    return parts @ np.eye(3)[COLUMNS]


@given(st.integers(0, 1000))
def test_it_is_the_trace_of_j_times_the_covariance_under_any_recoding_of_a_column(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(30, 6)) @ rng.normal(size=(6, 6)) / 3, rng.random(30)
    density = SoftmaxDensity(rng.normal(size=(4, 7)), rng.dirichlet(np.ones(3), 4))
    products = Metric(density=density).matrices(points) * np.cov(points.T, aweights=weights, ddof=0)
    traces = [products[:, own == COLUMNS][:, :, own == COLUMNS].sum((1, 2)) for own in range(3)]
    found = by_column(density, points, weights)
    np.testing.assert_allclose(found, np.transpose(traces), rtol=1e-6, atol=1e-12)

    recoding = (5 * np.eye(6) + rng.normal(size=(6, 6))) * (COLUMNS[:, None] == COLUMNS)
    normals = density.planes[:, :-1] @ np.linalg.inv(recoding).T
    recoded = SoftmaxDensity(np.c_[normals, density.planes[:, -1]], density.psi)
    np.testing.assert_allclose(by_column(recoded, points @ recoding, weights), found, 1e-6, 1e-12)


def test_a_rare_flag_and_a_small_unit_get_no_more_than_their_due(rng, tmp_path):
    a, b, gap = rng.normal(size=3000), rng.normal(size=3000), rng.random(3000) < 0.03
    y = rng.logistic(size=3000) < 1.5 * (a + b) + 3 * gap
    X = pd.DataFrame({"a": a, "b": b / 5, "c": np.where(gap, np.nan, rng.normal(size=3000))})
    dcviz.LearningMetric("logistic", scale=None).fit(X, y).save(tmp_path / "metric.nc")
    metric = dcviz.load(tmp_path / "metric.nc")
    shares = pd.Series(metric.relevance(X[:1])[0]).groupby(metric.result_["feature_column"].values)
    effects = np.array([1.5**2, 1.5**2, 3**2 * gap.var()])
    assert shares.sum().tolist() == pytest.approx(effects / effects.sum(), abs=0.06)
