"""Amounts, counts and survival as the targets of every estimator."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_score

import dcviz
from dcviz import DiscriminativeClustering as DC
from dcviz.data.target import Target

N = 900
OUTCOMES = ["amounts", "profile", "counts", "rates", "survival"]


def planted(outcome, n_rows=N, seed=0):
    """Return X, a target that rises over three kinds of row, and those kinds."""
    rng = np.random.default_rng(seed)
    kinds = rng.integers(3, size=n_rows)
    X = pd.DataFrame({"signal": kinds + rng.uniform(-0.3, 0.3, n_rows)})
    X["loud"], X["noise"] = 9.0 * rng.integers(2, size=n_rows), rng.normal(size=n_rows)
    X["loud"] += rng.normal(size=n_rows)
    rates, noise = 4.0**kinds, rng.normal(size=(2, n_rows))
    # The exposure and the time of censoring follow a feature that the risk does not.
    followed = np.where(X["loud"] > 4.5, 4, 0.5) * rng.uniform(0.5, 1, n_rows)
    time = rng.exponential(2 / rates)
    targets = {
        "amounts": pd.Series(100 + 30 * kinds + 9 * noise[0], name="price"),
        "profile": pd.DataFrame(
            {"wine": 3 * kinds + noise[0], "fish": 400 * (kinds == 1) + 90 * noise[1]}
        ),
        "counts": pd.Series(rng.poisson(rates * rng.gamma(6, 1 / 6, n_rows)), name="visits"),
        "rates": dcviz.Counts(rng.poisson(rates * followed), followed),
        "survival": dcviz.Survival(np.minimum(time, followed), time <= followed),
    }
    return X, targets[outcome], kinds


def rows_of(y, rows):
    return y.iloc[rows] if hasattr(y, "iloc") else y[rows]


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_dc_finds_the_kinds_in_any_order_of_rows_and_saves_them(outcome, tmp_path):
    X, y, kinds = planted(outcome)
    model = DC(3).fit(X, y)
    expected = {"profile": "amounts", "rates": "counts"}.get(outcome, outcome)
    assert model.result_.attrs["outcome"] == expected
    assert adjusted_rand_score(kinds, model.labels_) > 0.9
    if outcome != "profile":
        assert np.mean(model.labels_ == kinds) > 0.95, "the numbers rise with the target"
    order = np.random.default_rng(1).permutation(N)
    assert np.array_equal(DC(3).fit(X.iloc[order], rows_of(y, order)).labels_, model.labels_[order])

    new = planted(outcome, seed=1)[:2]
    assert 0.25 < model.score(*new) <= np.log2(3)
    assert DC(2, vq_weight=1).fit(X[["loud", "noise"]], y).score(*new) < 0.02
    model.save(tmp_path / "model.nc")
    assert dcviz.load(tmp_path / "model.nc").score(*new) == pytest.approx(model.score(*new))


@pytest.mark.parametrize("outcome", ["profile", "rates", "survival"])
@pytest.mark.parametrize(
    "model",
    [
        DC(3, vq_weight=0.1),
        DC(3, solver="online"),
        dcviz.FisherKMeans(3, density="logistic"),
        dcviz.LearningMetricSOM((3, 3), density="logistic"),
        dcviz.TopographicDC((2, 2)),
    ],
    ids=["lambda", "online", "fisher", "som", "topographic"],
)
def test_every_estimator_follows_the_target_and_not_its_exposure(model, outcome):
    X, y, _ = planted(outcome)
    new = planted(outcome, seed=1)[:2]
    assert model.fit(X, y).score(*new) > 0.7 * DC(3).fit(X, y).score(*new)


def test_regions_of_an_amount(rng):
    places = pd.DataFrame({"lon": rng.uniform(24, 26, N), "lat": rng.uniform(60, 61, N)})
    is_dear = places["lat"] > 60.8
    model = DC(2, geographic=True).fit(places, 5 * is_dear + rng.normal(size=N))
    assert np.mean(model.labels_ == is_dear) > 0.98


def test_a_stream_keeps_its_sums():
    X, y, _ = planted("amounts")
    model = DC(3).partial_fit(X[:500], y[:500]).partial_fit(X[500:], y[500:])
    assert model.result_["target_exposure"].sum() > 600
    assert model.score(X, y) > 0.7


@pytest.mark.parametrize("outcome", ["profile", "counts", "survival"])
def test_dask_counts_all_rows(outcome, monkeypatch):
    monkeypatch.setattr(DC, "_rows_needed", lambda *_: 600)
    X, y, kinds = planted(outcome, 3000)
    lazy_X = dd.from_pandas(X, npartitions=3)
    if outcome == "survival":
        lazy_y = dcviz.Survival(
            *(dd.from_pandas(pd.Series(own), npartitions=3) for own in y.columns)
        )
    else:
        lazy_y = dd.from_pandas(y, npartitions=3)
    model = DC(3, refine=1).fit(lazy_X, lazy_y)
    assert adjusted_rand_score(kinds, model.predict(X)) > 0.85
    assert (
        model.result_["statistics"].values[:, 0].tolist() == np.bincount(model.predict(X)).tolist()
    )
    assert model.score(lazy_X, lazy_y) == pytest.approx(model.score(X, y))


@pytest.mark.parametrize("spoil", ["skew", "huge values", "zeros"])
def test_tails_do_not_capture_the_clusters(rng, spoil):
    X, y, kinds = planted("amounts", 2000)
    if spoil == "huge values":
        y[:5] = 1e7
    else:
        y = np.exp(2 * kinds + rng.normal(size=2000))
        y *= spoil == "skew" or rng.random(2000) < 0.3 + 0.3 * kinds
    assert adjusted_rand_score(kinds, DC(3).fit(X, y).labels_) > 0.9


def test_scikit_learn_splits_survival_and_scikit_survivals_records_are_read():
    X, y, _ = planted("survival")
    assert cross_val_score(DC(3), X, y, cv=2).min() > 0.2
    records = np.rec.fromarrays([y.event, y.time], names="died,days")
    model = DC(3).fit(X, records)
    assert model.result_.attrs["target"] == "died over days"
    assert np.array_equal(model.labels_, DC(3).fit(X, y).labels_)


@pytest.mark.parametrize("codes", [("No", "Yes"), ("alive", "Dead"), (0.0, 1.0), ("no", "relapse")])
def test_event_codes_as_people_write_them(codes):
    X, y, _ = planted("survival")
    spelt = dcviz.Survival(pd.to_timedelta(y.time, "D"), np.array(codes)[1 * y.event])
    assert np.array_equal(DC(3).fit(X, spelt).labels_, DC(3).fit(X, y).labels_)


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        (dcviz.Survival([1, -2, 3, 4], [1, 0, 1, 0]), {}, "'time' has -2 in row 1"),
        (dcviz.Survival([1, "soon", 3, 4], [1, 0, 1, 0]), {}, "'time' has soon in row 1"),
        (dcviz.Survival(pd.date_range("2020", periods=4), [1, 0, 1, 0]), {}, "holds dates"),
        (dcviz.Survival([1, 2, 3, 4], [1, 2, 1, 2]), {}, "it holds '1', '2'"),
        (dcviz.Survival([1, 2, 3, 4], ["a", "b", "a", "c"]), {}, "it holds 'a', 'b', 'c'"),
        (dcviz.Survival([1, 2, 3, 4], [0, 0, 0, 0]), {}, "never happens"),
        (dcviz.Survival([1, 2, 3], [0, 1, 0]), {}, "time has 3"),
        (dcviz.Survival([1, 2, 3, 4], [1, 0, 1, 0]), {"outcome": "counts"}, "is survival"),
        (dcviz.Counts([1, 2, 3, 4], [1, 0, 1, 1]), {}, "needs an exposure"),
        ([1, -2, 3, 4], {"outcome": "counts"}, "cannot be negative"),
        (list("abab"), {"outcome": "amounts"}, "must be numbers"),
        ([2, 2, 2, 2], {"outcome": "amounts"}, "only one value"),
        ([1, 2, 3, 4], {"outcome": "amounts", "bins": 2}, "takes no bins"),
        ([1, 2, 3, 4], {"bins": [3, 2]}, "rising edges"),
        ([1, 2, 3, 4], {"bins": [9]}, "No edge"),
    ],
)
def test_errors_name_the_value(y, settings, message):
    with pytest.raises(ValueError, match=message):
        DC(2, **settings).fit([[1.0], [2.5], [3.0], [4.5]], y)


def test_what_a_number_is_taken_for(rng):
    columns = {
        "amounts": [
            rng.lognormal(size=N),
            rng.normal(50, 9, N).round(),
            rng.lognormal(6, 1, N).round() * rng.integers(2, size=N),
        ],
        "counts": [
            rng.poisson(2, N),
            rng.negative_binomial(1, 0.15, N),
            rng.geometric(0.5, 9000) - 1,
        ],
        "classes": [rng.integers(2, size=N), rng.integers(26, size=N), rng.integers(1, 6, N)],
    }
    for outcome, examples in columns.items():
        assert [Target.fit(pd.Series(own)).outcome for own in examples] == [outcome] * 3


def test_months_and_years_are_amounts_whatever_their_range(rng):
    tenure, schooling = dcviz.datasets.load("churn")["tenure"], rng.normal(12, 3, N).round()
    assert [Target.fit(pd.Series(own)).outcome for own in (tenure, schooling)] == ["amounts"] * 2


def test_bins_give_classes_also_by_their_edges():
    prices = pd.Series([5, 10, 15, 20, 25, 40.0] * 9)
    assert Target.fit(prices, bins=3).outcome == "classes"
    for edges in ([10, 20], [0, 10, 20, 40], [-np.inf, 10, 20, np.inf]):
        target = Target.fit(prices, bins=edges)
        assert target.classes.tolist() == ["under 10", "10 to under 20", "20 or more"]
        assert target.codes(prices)[:6].tolist() == [0, 1, 1, 2, 2, 2]


@pytest.mark.parametrize(
    "scale",
    [
        ["Low", "Medium", "High"],
        ["Strongly disagree", "Disagree", "Agree", "Strongly agree"],
        ["<5", "5-9", "10-19", "100+"],
        pd.Categorical(["z", "a", "m"], ["z", "a", "m"], ordered=True),
    ],
)
def test_ordered_classes_keep_their_order(scale):
    target = Target.fit(pd.Series(scale).sample(60, replace=True, random_state=0))
    target = Target.stored_in(target.to_dataset())
    assert (target.classes.tolist(), target.ordered) == (list(scale), True)
    assert not Target.fit(pd.Series(["low", "high", "purple"] * 9)).ordered


def test_a_blank_row_gets_no_cluster():
    X, y, _ = planted("amounts")
    X["kind"] = np.where(X["noise"] > 0, "a", "b")
    X.iloc[0] = None
    X.iloc[1, :3] = np.nan
    model = DC(3).fit(X, y)
    assert model.labels_[0] == -1 < model.labels_[1:].min()
    assert np.array_equal(model.predict(X), model.labels_)
    assert model.result_["sizes"].sum() == pytest.approx(N - 1)
