"""What `compare` says about the methods that it ran."""

import sklearn
from sklearn.datasets import load_wine

import dcviz
from dcviz.models.validation.cross_validation import CrossValidation


def test_a_fallback_is_not_called_dc_unannounced():
    X, y = load_wine(return_X_y=True)
    result = dcviz.compare(X, y, 5, methods=["entDC", "K-means", "entropy tree"], n_folds=3)
    model = dcviz.DiscriminativeClustering(5)
    splits = CrossValidation.of(model, X, y, n_folds=3, repeat=False).splits()
    ran = [model._fit_rows(split.train).result_.attrs["strategy"] for split in splits]
    assert result["strategy"].values.tolist() == [ran, ["K-means"] * 3, ["entropy tree"] * 3]
    fallback = "logistic regression + K-means"
    assert f"entDC ran as {fallback} in {ran.count(fallback)} of 3 folds" in result.summary
    assert "K-means ran as" not in result.summary
    assert result.mean("fold")["score"].shape == (3,)


def test_scikit_learns_pandas_output_changes_nothing():
    X, y = load_wine(return_X_y=True, as_frame=True)
    usual = dcviz.compare(X, y, 3, n_folds=2)
    with sklearn.config_context(transform_output="pandas"):
        assert dcviz.compare(X, y, 3, n_folds=2)["score"].equals(usual["score"])
