"""What every estimator promises, whatever its method."""

import os
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.optimize import minimize_scalar
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import dcviz
from dcviz.models import steps

MAKERS = {
    "dc": partial(dcviz.DiscriminativeClustering, n_clusters=3),
    "som": partial(dcviz.LearningMetricSOM, shape=(4, 5)),
    "online": partial(dcviz.DiscriminativeClustering, n_clusters=3, solver="online"),
    "fisher": partial(dcviz.FisherKMeans, n_clusters=3, density="logistic"),
    "mda2": partial(dcviz.MDA2, n_clusters=3),
    "topographic": partial(dcviz.TopographicDC, shape=(2, 3)),
    "rules": partial(dcviz.DiscriminativeRules, n_clusters=3),
}
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "weights are rescaled to a mean of 1, so a "
    "weight of 2 is not the evidence of two rows"
}


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


@pytest.fixture(scope="module")
def fits():
    return {}


@pytest.fixture
def model(make, X, y, fits):
    """A fit to X and y, which is made once for all the tests that only read it."""
    if make not in fits:
        fits[make] = make().fit(X, y)
    return fits[make].frozen()


@pytest.fixture
def X(stripes):
    return stripes[["signal", "noise"]]


@pytest.fixture
def y(stripes):
    return stripes["kind"]


@pytest.mark.parametrize(
    "estimator",
    [  # Each is fitted about 70 times, so choices on held-out rows are left to the other tests.
        dcviz.DiscriminativeClustering(2, smoothing=0.3),
        dcviz.LearningMetricSOM((2, 1), density="logistic", n_epochs=4),
        dcviz.LearningMetricSOM((2, 2), fisher_mix=0, n_epochs=4),
        dcviz.LearningMetric("logistic"),
        dcviz.FisherKMeans(2, density="logistic"),
        dcviz.MDA2(2, widening=1),
        dcviz.TopographicDC((2, 1)),
        dcviz.DiscriminativeRules(2),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore::dcviz.FlatMetricWarning")
def test_scikit_learns_checks(estimator):
    check_estimator(estimator, expected_failed_checks=EXPECTED_FAILURES, on_skip=None)


def test_pipeline_grid_search_and_pickle(X, y):
    pipeline = make_pipeline(StandardScaler(), dcviz.DiscriminativeClustering())
    grid = {"discriminativeclustering__n_clusters": [2, 3]}
    search = GridSearchCV(pipeline, grid, cv=KFold(2)).fit(X, y)
    assert search.best_params_ == {"discriminativeclustering__n_clusters": 3}
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_seeds_and_the_ways_of_getting_labels_agree(make, model, X, y):
    again = make()
    for labels in (again.fit_predict(X, y), model.predict(X), model.transform(X).argmin(axis=1)):
        np.testing.assert_array_equal(labels, model.labels_)
    xr.testing.assert_identical(again.result_, model.result_)


def test_the_result_is_in_the_users_units(model, X, y):
    used = np.unique(model.labels_)
    np.testing.assert_allclose(model.result_["centroids"][used], X.groupby(model.labels_).mean())
    counts = pd.crosstab(model.labels_, y)[model.result_["category"].values]
    np.testing.assert_array_equal(model.result_["contingency"][used], counts)


def test_score_follows_its_definition(make, X, y, rng):
    y = y.where(rng.random(900) < 0.6, "mid")
    model = make().fit(X[:600], y[:600])
    clusters = range(model.result_["sizes"].size)
    table = pd.crosstab(model.labels_, y[:600]).reindex(clusters, fill_value=0)
    n, p = table.to_numpy(), (table.sum() / 600).to_numpy()
    k, c = np.nonzero(n)

    def loss(log_alpha):
        alpha = np.exp(log_alpha)
        return -n[k, c] @ np.log((n[k, c] - 1 + alpha * p[c]) / (n.sum(axis=1)[k] - 1 + alpha))

    alpha = np.exp(minimize_scalar(loss, bounds=(np.log(0.01), 8)).x)
    bits = np.log2((table + alpha * p).div(table.sum(axis=1) + alpha, axis=0) / p)
    expected = np.mean(
        [bits.loc[pair] for pair in zip(model.predict(X[602:]), y[602:], strict=True)]
    )
    y.iloc[600:602] = [None, "never seen"]
    assert model.score(X[600:], y[600:]) == pytest.approx(expected, abs=1e-4)


def test_columns_are_matched_by_name(model, stripes, X):
    np.testing.assert_array_equal(model.predict(stripes.iloc[:, ::-1]), model.labels_)
    np.testing.assert_array_equal(model.predict(X.to_numpy()), model.labels_)
    with pytest.raises(ValueError, match=r"lacks.*'noise'"):
        model.predict(X[["signal"]])


def test_xarray_in_gives_xarray_out(make, model, X, y):
    array = xr.DataArray(X.values, {"firm": np.arange(900) + 7, "ratio": list(X)}).T
    expected = xr.DataArray(model.labels_, {"firm": array["firm"]}, name="cluster")
    model = make().fit(array, xr.DataArray(y.to_numpy(), {"firm": array["firm"]}))
    for form in (array, array.T, array.to_dataset("ratio")):
        xr.testing.assert_identical(model.predict(form), expected)
    assert model.transform(array).dims[0] == "firm"


def test_a_messy_table_works_as_it_is(make, X, y, rng):
    X = X.assign(
        noise=X["noise"].mask(rng.random(900) < 0.2) * 1e9,
        town=rng.choice(["a", "b", None], 900),
        flag=rng.random(900) < 0.5,
        same=1,
        tail=rng.standard_cauchy(900) ** 3,
    )
    y = y.mask(np.arange(900) % 4 == 1)
    y.iloc[0] = "only one"
    model = make().fit(X[:700], y[:700], groups=np.arange(700) // 10)
    assert model.labels_.min() >= 0
    assert model.result_["contingency"].sum() == y[:700].count()
    assert model.score(X[700:], y[700:]) > (0.8 if isinstance(model, dcviz.MDA2) else 1)


def test_a_continuous_target_is_binned(make, X):
    model = make().fit(X, X["signal"].rename("level") ** 2)
    sizes = model.result_["contingency"].values.sum(axis=0)
    assert len(sizes) == 7
    assert np.ptp(sizes) <= 1


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda X, y: (X.assign(noise=np.inf), y), "'noise' has infinite"),
        (lambda X, y: (X, X["noise"] * np.inf), "infinite"),
        (lambda X, y: (X[:0], y[:0]), "no rows"),
        (lambda X, y: (X[[]], y), "no columns"),
        (lambda X, y: (X, y.str[:0] + "a"), "only one class"),
        (lambda X, y: (X, y.mask(y == y)), "no values"),
        (lambda X, y: (X, X.index.astype(str)), "identifier"),
        (lambda X, y: (X, X.index), "identifier"),
        (lambda X, y: (X, y[:10]), "900 rows and y has 10"),
        (lambda X, y: (X, y[::-1]), "indexes differ"),
        (lambda X, y: (X, None), "requires y"),
        (lambda X, y: (X.set_axis(["a", "a"], axis=1), y), "Two columns are named 'a'"),
        (lambda X, y: (X, y, -np.ones(900)), "negative"),
    ],
)
def test_bad_input_is_named_and_costs_no_earlier_fit(make, X, y, spoil, cause):
    model = make()
    with pytest.raises(ValueError, match=cause):
        model.fit(*spoil(X, y))
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"n_clusters": 5}, "only 4 distinct rows"),
        ({"n_clusters": 10**6}, "n_clusters must be a whole number from 1 to 500"),
        ({"vq_weight": np.nan}, "vq_weight"),
        ({"solver": "newton"}, "solver must be"),
    ],
)
def test_impossible_settings_are_named_and_the_last_fit_stays(setting, cause):
    X, y = np.tile(np.eye(4), (10, 1)), np.arange(40) % 2
    model = dcviz.DiscriminativeClustering(2).fit(X, y)
    before = model.result_
    with pytest.raises(ValueError, match=cause):
        model.set_params(**setting).fit(X, y)
    assert model.result_ is before


def test_stepping_ends_where_fit_does_and_can_be_abandoned(make, model, X, y):
    steps = list(make().iter_fit(X, y))
    assert [step.done for step in steps] == [False] * (len(steps) - 1) + [True]
    assert np.all(np.diff([step.progress for step in steps]) >= 0)
    xr.testing.assert_identical(steps[-1].result, model.result_)
    model = make()
    first = next(model.iter_fit(X, y))
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(X), first.result["labels"]
    )


def test_only_a_long_fit_shows_a_progress_bar(X, y, capsys, monkeypatch):
    make = MAKERS["mda2"]  # all estimators have one `fit`
    assert all(other.func.fit is make.func.fit for other in MAKERS.values())
    monkeypatch.setattr(steps, "_QUIET_SECONDS", 60)
    make().fit(X, y)
    monkeypatch.setattr(steps, "_QUIET_SECONDS", 0)
    make(progress=False).fit(X, y)
    assert capsys.readouterr().err == ""
    make().fit(X, y)
    assert "%|" in capsys.readouterr().err


def test_fitting_loads_no_plotting_library_and_its_bar_can_be_disabled_from_outside():
    code = (
        "import sys, dcviz; assert 'numpy' not in sys.modules;"
        "dcviz.DiscriminativeClustering(2).fit([[0], [1], [2], [3]], [0, 0, 1, 1]);"
        "print({'panel', 'bokeh'} & set(sys.modules))"
    )
    environment = os.environ | {"TQDM_DISABLE": "1"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert output.strip() == "set()"


def test_the_target_stays_out_whatever_its_dtype_name_or_gaps(make, X, y):
    table = X[:200].set_axis([0, 1], axis=1)
    table[2] = y.astype(object)
    model = make().fit(table, table[2].mask(table.index < 30))
    assert list(model.result_["feature"].values) == ["0", "1"]
    assert "the target itself" in model.result_["treatment"].sel(column="2").item()
    np.testing.assert_array_equal(model.predict(table[[1, 0]]), model.labels_)


def test_unscaled_columns_may_differ_by_many_orders(make, X, y):
    unscaled = {"scale": None} if "scale" in make().get_params() else {}
    model = make(**unscaled).fit(X[:300] * [1, 1e7], y[:300])
    may_leave_cells_empty = isinstance(model, dcviz.MDA2 | dcviz.TopographicDC)
    assert len(set(model.labels_)) >= 3 - may_leave_cells_empty


def test_float32_and_boolean_classes_are_all_recognized(make, X):
    X = X[:150]
    levels = np.float32([0.1, 1, 1.1])[X["signal"].astype(int)]
    assert make().fit(X, levels).result_["contingency"].sum() == 150
    assert make().fit(X, X["signal"] > 1).score(X, (X["signal"] > 1).astype(int)) > 0.6


def test_folds_of_a_table_sorted_by_class_get_scores_within_the_ceiling():
    X, y = load_iris(return_X_y=True)
    search = GridSearchCV(dcviz.DiscriminativeClustering(), {"n_clusters": [2, 3]}, cv=3).fit(X, y)
    assert np.all(search.cv_results_["mean_test_score"] > 0.3)
    scores = cross_val_score(dcviz.DiscriminativeClustering(3), X, y, cv=5)
    assert np.all((scores > 0) & (scores <= np.log2(3)))


def test_an_interrupted_fit_leaves_the_last_one(model, X, y, monkeypatch):
    before = model.result_

    def interrupt(bar, share):
        raise KeyboardInterrupt

    monkeypatch.setattr(steps.tqdm, "update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X[::2], y[::2])
    assert model.result_ is before
