"""`unusual`, `monitor` and `explain`."""

from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import dcviz
from dcviz import monitor
from dcviz.core.stats import novelty
from dcviz.models.new_rows.histograms import Histogram
from dcviz.models.rules import DiscriminativeRules


def loans(n, seed):
    rng = np.random.default_rng(seed)
    rate, size = rng.uniform(5, 25, n), rng.normal(size=n)
    table = pd.DataFrame(
        {
            "rate": rate,
            "amount": np.where(rng.random(n) < 0.1, np.nan, 50 + 10 * size),
            "payment": 20 + 4 * size + 0.5 * rng.normal(size=n),
            "income": np.exp(rng.normal(11, 0.6, n)),
            "purpose": rng.choice(["car", "home", "boat"], n, p=[0.6, 0.39, 0.01]),
            "town": [f"town {number}" for number in rng.zipf(1.5, n) % 5000],
        }
    )
    return table, pd.Series(np.where(rng.random(n) < (rate - 5) / 25, "bad", "good"), name="loan")


def quickly(X, y, **given):
    return dcviz.DiscriminativeClustering(3, vq_weight=1).fit(X, y, **{"groups": False} | given)


@pytest.fixture(scope="module")
def model():
    X, y = loans(3000, 0)
    return dcviz.DiscriminativeClustering(3).fit(X, y, groups=False)


@pytest.fixture(scope="module")
def fresh():
    return loans(4000, 1)


def shifted(*arguments):
    flags = monitor(*arguments)["shifted"].to_series()
    return list(flags.index[flags])


KINDS = {
    "heavy tails": lambda rng, n: rng.standard_cauchy((n, 6)),
    "wide": lambda rng, n: np.c_[rng.normal(size=(n, 150)), np.ones(n), np.full(n, np.nan)],
    "counts": lambda rng, n: rng.poisson(np.geomspace(0.01, 5, 20), (n, 20)),
    "clumps": lambda rng, n: rng.normal(size=(n, 3)) + 30 * rng.integers(3, size=(n, 1)),
    "gaps": lambda rng, n: np.where(rng.random((n, 8)) < 0.3, np.nan, rng.random((n, 8)).cumsum(1)),
    "categories": lambda rng, n: np.char.add("c", rng.geometric(0.4, (n, 8)).astype(str)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_about_one_in_a_hundred_fresh_rows_is_unusual_and_no_column_has_shifted(kind, rng):
    X = pd.DataFrame(KINDS[kind](rng, 7000))
    fitted = quickly(X[:2000], np.arange(2000) % 2)
    assert 0.004 < fitted.unusual(X[2000:]).mean() < 0.02
    assert not any(shifted(fitted, X[2000 : 2000 + n]) for n in (1, 5, 50, 5000))


def test_scores_of_training_rows_are_those_with_each_left_out(rng):
    z = rng.normal(size=(30, 4)).cumsum(axis=1)
    z = (z - z.mean(axis=0)) / z.std(axis=0)
    fitted = novelty.Novelty.fit(z, np.empty((30, 0)), np.ones(4, bool), 0.01)
    ridge = np.linalg.inv(fitted.precision) - z.T @ z
    found = fitted._scores(z, np.empty((30, 0)), np.array([30.0]))
    for row in range(30):
        others = np.delete(z, row, axis=0)
        offset, others = z[row] - others.mean(axis=0), others - others.mean(axis=0)
        pulls = np.linalg.solve(others.T @ others + ridge, offset)
        np.testing.assert_allclose(found[row, :4], np.abs(pulls))
        assert found[row, -1] == pytest.approx(np.linalg.norm(offset))


@pytest.mark.parametrize(
    ("column", "spoilt"),
    [
        ("rate", lambda X: X["rate"] / 100),
        ("income", lambda X: X["income"] / 100),
        ("income", lambda X: np.nan),
        ("purpose", lambda X: "yacht"),
    ],
)
def test_a_spoilt_column_marks_the_rows_and_is_named(model, fresh, column, spoilt):
    X = fresh[0][:300].assign(**{column: spoilt})
    report = monitor(model, X)
    assert shifted(model, X) == [column]
    assert report["n_unusual"] == model.unusual(X).sum() >= 297
    assert report["unusual_in"].idxmax().item() == column


def test_values_that_do_not_go_together_are_unusual(model, fresh):
    X = fresh[0][(fresh[0]["amount"] - 50).abs().between(7, 15)]
    assert model.unusual(X.assign(payment=40 - X["payment"])).mean() > 0.95


def test_a_rate_that_falls_between_zero_and_the_usual_ones_is_unusual(rng):
    X = pd.DataFrame(rng.normal(size=(600, 20)))
    X["rate"] = rng.uniform(5, 25, 600) * (rng.random(600) < 0.8)
    fitted, charged = quickly(X, np.arange(600) % 2), X[X["rate"] > 0]
    assert fitted.unusual(charged.assign(rate=charged["rate"] / 100)).all()


def test_a_new_category_is_ordinary_where_many_are_rare(model, fresh):
    assert model.unusual(fresh[0].assign(town="Atlantis")).mean() < 0.02
    assert shifted(model, fresh[0].assign(town="Atlantis")) == ["town"]
    assert not shifted(model, fresh[0])


def test_a_fisher_map_sees_what_its_metric_ignores(stripes):
    X = stripes[["signal", "noise"]]
    som = dcviz.LearningMetricSOM((3, 3), fisher_mix=1).fit(X, stripes["kind"])
    assert som.unusual(X.assign(noise=0)).all()
    assert som.partial_fit(X[:50]).unusual(X.assign(noise=60)).all()
    outer = X[stripes["kind"] != "mid"]
    reasons = dcviz.FisherKMeans(3).fit(X, stripes["kind"]).explain(outer)["reason_1"]
    assert reasons.str.startswith("signal").all()


def test_a_blank_row_is_unusual_and_has_no_cluster(model, fresh):
    X = fresh[0][:3].reindex([0, 99_999, 2])
    assert model.unusual(X)[1]
    assert model.explain(X).loc[99_999].fillna(0).tolist() == [-1, -1, 0, "", "", ""]
    report = monitor(model, X)
    assert (report["n_rows"], report["n_blank"], report["rows"].sum()) == (3, 1, 2)
    assert not shifted(model, X[1:2])


def test_the_report_agrees_with_pandas_and_on_dask(model, fresh):
    X, y = fresh[0].assign(rate=fresh[0]["rate"] + 1), fresh[1].mask(fresh[1].index < 100)
    report, clusters = monitor(model.frozen().rename({1: "Mid"}), X, y), model.predict(X)
    assert shifted(model, X) == ["rate"]
    assert report["name"].values.tolist() == ["", "Mid", ""]
    np.testing.assert_allclose(report["share_then"], np.bincount(model.labels_) / 3000)
    np.testing.assert_allclose(report["share_now"], np.bincount(clusters) / 4000)
    np.testing.assert_allclose(report["mean_now"][:4], X.iloc[:, :4].mean())
    counts = pd.crosstab(clusters, y)
    np.testing.assert_allclose(report["realised"], counts.div(counts.sum(axis=1), axis=0))
    np.testing.assert_allclose(report["expected"], report["realised"], atol=0.05)
    jeffreys = stats.beta(counts["bad"] + 0.5, counts["good"] + 0.5)
    np.testing.assert_allclose(report["realised_low"].sel(category="bad"), jeffreys.ppf(0.025))
    lazy = dd.from_pandas(X.assign(loan=y), npartitions=3)
    xr.testing.assert_allclose(monitor(model, lazy, lazy["loan"]), monitor(model, X, y))
    np.testing.assert_array_equal(model.unusual(lazy).compute(), model.unusual(X))


@pytest.mark.parametrize("outcome", ["amounts", "counts", "survival"])
def test_a_quantity_is_realised_as_expected_until_it_doubles(outcome, rng):
    X = pd.DataFrame({"x": rng.integers(3, size=6000) + rng.random(6000) / 10})

    def target(rows, factor):
        mean, exposure = factor * (1 + X["x"][rows].to_numpy()), rng.uniform(0.5, 2, 3000)
        time = rng.exponential(3 / mean)
        return {
            "amounts": pd.Series(rng.gamma(5, mean / 5), X.index[rows]),
            "counts": dcviz.Counts(rng.poisson(mean * exposure), exposure),
            "survival": dcviz.Survival(np.minimum(time, exposure), time < exposure),
        }[outcome]

    old, new = slice(3000), slice(3000, None)
    fitted = quickly(X[old], target(old, 1))
    for factor in (1, 2):
        report = monitor(fitted, X[new], y := target(new, factor))
        np.testing.assert_allclose(report["realised"] / report["expected"], factor, rtol=0.2)
        ratio = report["realised_overall"] / report["expected_overall"]
        assert ratio.item() == pytest.approx(factor, rel=0.1)
        assert ((report["realised_high"] / report["realised_low"] - 1.14) ** 2 < 0.12**2).all()
    if outcome == "amounts":
        own = y[fitted.predict(X[new]) == 0]
        assert report["realised_low"][0, 0] == pytest.approx(
            stats.ttest_1samp(own, 0).confidence_interval().low
        )


def test_new_groups_of_alike_rows_are_no_shift(rng):
    person = np.repeat(np.arange(60), 50)
    X = pd.DataFrame(rng.normal(size=(60, 5))[person] + rng.normal(0, 0.2, (3000, 5)))
    fitted = quickly(X[:1500], np.arange(1500) % 2, groups=person[:1500])
    assert not shifted(fitted, X[1500:])
    assert shifted(fitted, X[1500:] + 5 * np.eye(5)[0]) == ["0"]


def test_the_sample_of_a_large_table_stands_for_all_of_it(rng):
    X = pd.DataFrame(rng.normal(size=(100_000, 2)))
    fitted = quickly(X, (X[0] > 2).rename("rare"))
    assert not shifted(fitted, X)
    assert 0.005 < fitted.unusual(X).mean() < 0.02


@given(then=st.integers(1, 99), now=st.integers(0, 40))
def test_the_evidence_of_a_change_is_half_of_the_g_statistic(then, now):
    column = pd.Series(["a"] * (3 * then) + ["b"] * (300 - 3 * then))
    histogram = Histogram.of_categories("x", column)
    bins = histogram.bins(pd.Series(["a"] * now + ["b"] * (40 - now)))
    change = histogram.change(np.bincount(bins, minlength=4))
    table = [[3 * then, 300 - 3 * then], [now, 40 - now]]
    g = stats.chi2_contingency(table, correction=False, lambda_=0).statistic
    is_large = abs(np.arcsin(np.sqrt(then / 100)) - np.arcsin(np.sqrt(now / 40))) >= 0.05
    assert change.evidence == pytest.approx(g / 2 * is_large)


def test_documents_are_checked_and_explained_by_their_words(rng):
    topics = rng.integers(2, size=1600)
    words = rng.zipf(1.3, (1600, 12)) % 3000
    texts = pd.Series(
        [
            " ".join([("cats", "dogs")[t], *(f"w{n}" for n in own)])
            for t, own in zip(topics, words, strict=True)
        ]
    )
    fitted = dcviz.DiscriminativeClustering(2, geometry="sphere").fit(texts[:600], topics[:600])
    assert fitted.unusual(texts[600:]).mean() < 0.03
    assert fitted.unusual(["aivan toista kieltä"]).all()
    assert shifted(fitted, texts[600:]) == shifted(fitted, texts[:600]) == []
    assert fitted.explain(texts[-20:])["reason_1"].tolist() == [t[:4] for t in texts[-20:]]


def test_a_model_holds_no_training_row(model):
    state = model.result_
    kept = [own.size for name, own in state.variables.items() if name.startswith("usual_")]
    assert sum(kept) < 1000
    towns = loans(3000, 0)[0]["town"].value_counts()
    records = " ".join(state["usual_histogram"].values)
    assert [f'"{town}"' in records for town in towns.index] == list(towns > 1)


@pytest.mark.parametrize("name", ["1-dc.nc", "2-dc.nc"])
def test_an_older_model_says_that_it_needs_a_refit(name):
    old = dcviz.load(Path(__file__).parent.parent / "saved" / name)
    X = pd.DataFrame(dict.fromkeys(old.feature_names_in_, 1.0) | {"day": "2020-01-01"}, [0])
    assert old.explain(X)["cluster"].tolist() == old.predict(X).tolist()
    assert "SELECT" in old.to_sql("t")
    for check in (old.unusual, lambda X: monitor(old, X)):
        with pytest.raises(ValueError, match="Refit"):
            check(X)


def test_the_margin_is_the_way_to_the_runner_ups_border(stripes):
    X = stripes[["signal", "noise"]]
    fitted = dcviz.DiscriminativeClustering(3).fit(X, stripes["kind"])
    found, points = fitted.explain(X), fitted.encode(X)
    nearest = np.argsort(fitted.transform(X), axis=1)
    np.testing.assert_array_equal(found[["cluster", "runner_up"]], nearest[:, :2])
    own, other = fitted.result_["prototypes"].values[nearest[:, :2].T]
    toward = (other - own) / np.linalg.norm(other - own, axis=1, keepdims=True)
    border = points + found[["margin"]].to_numpy() * toward
    np.testing.assert_allclose(*(np.linalg.norm(border - end, axis=1) for end in (own, other)))
    outer = X[stripes["kind"] != "mid"]["signal"]
    assert found["reason_1"][outer.index].tolist() == [f"signal = {x:.6g}" for x in outer]


def test_a_rules_reasons_are_its_conditions(rng):
    X = pd.DataFrame({"plan": rng.choice(["Basic", "Plus"], 600), "age": rng.integers(20, 60, 600)})
    y = (X["plan"] == "Basic") & (X["age"] <= 30)
    found = DiscriminativeRules(2).fit(X, y).explain(X)[y]
    (reasons,) = found[["reason_1", "reason_2", "reason_3"]].drop_duplicates().to_numpy()
    assert sorted(own.split(" ")[0] for own in reasons) == ["", "age", "plan"]
    assert "age ≤ 30" in " ".join(reasons)
    assert (found["margin"] > 0).all()
