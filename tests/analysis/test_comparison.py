"""What `compare` says about the methods that it ran."""

import doctest

import pytest
import sklearn
from dcviz.analysis.rows import Rows
from sklearn.datasets import load_wine

import dcviz
from dcviz.analysis.evaluation import comparison, n_clusters


def test_a_fallback_is_not_called_dc_unannounced():
    X, y = load_wine(return_X_y=True)
    result = dcviz.compare(X, y, 5, methods=["entDC", "K-means", "entropy tree"], n_folds=3)
    model = dcviz.DiscriminativeClustering(5)
    folds = Rows.of(model, X, y).folds(3, 0)
    ran = [model.fit(X[~test], y[~test]).result_.attrs["strategy"] for test in folds]
    assert result["strategy"].values.tolist() == [ran, ["K-means"] * 3, ["entropy tree"] * 3]
    fallback = "shrunk LDA + K-means"
    assert f"entDC ran as {fallback} in {ran.count(fallback)} of 3 folds" in result.summary
    assert "K-means ran as" not in result.summary
    assert result.mean("fold")["score"].shape == (3,)


def test_scikit_learns_pandas_output_changes_nothing():
    X, y = load_wine(return_X_y=True, as_frame=True)
    usual = dcviz.compare(X, y, 3, n_folds=2)
    with sklearn.config_context(transform_output="pandas"):
        assert dcviz.compare(X, y, 3, n_folds=2)["score"].equals(usual["score"])


@pytest.mark.parametrize("module", [comparison, n_clusters])
def test_the_examples_run(module):
    failed, attempted = doctest.testmod(module)
    assert failed == 0 < attempted
