"""DiscriminativeRules, and the agreement of its words, its fields and its labels."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.metrics import adjusted_rand_score

import dcviz
from dcviz.analysis.describe import surrogates
from dcviz.analysis.result import Result
from dcviz.data.conditions import Condition
from dcviz.models import rules as module

Rules = dcviz.DiscriminativeRules


def customers(seed, count=1200):
    """Return customers of whom two kinds leave, at one rate, and each one's kind or 0."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "region": rng.choice(["north", "east", "south", "west"], count),
            "age": rng.integers(18, 81, count),
            "plan": rng.choice(["Basic", "Plus", "Premium"], count),
            "joined": pd.Timestamp("2019-01-01")
            + pd.to_timedelta(rng.integers(2190, size=count), "D"),
        }
    )
    young, recent = X["age"] < 32, X["joined"] >= "2024-01-01"
    kind = (young & (X["plan"] == "Basic")) + 2 * (recent & (X["plan"] == "Premium"))
    left = rng.random(count) < np.where(kind > 0, 0.7, 0.06)
    return X, pd.Series(np.where(left, "yes", "no"), name="left"), kind


def messy(seed, count=2500):
    """Return a table with every kind of column and gap, all of which matter."""
    rng = np.random.default_rng(seed)
    shop, plan = rng.integers(60, size=count), rng.choice(4, count, p=[0.45, 0.3, 0.245, 0.005])
    X = pd.DataFrame(
        {
            "shop": np.where(rng.random(count) < 0.05, None, [f"shop {k}" for k in shop]),
            "plan": np.array(["A", "B", None, "rare"])[plan],
            "tier": rng.choice(["x", "y", "z"], count),
            "income": np.where(rng.random(count) < 0.15, -999, rng.lognormal(10, 1, count).round()),
            "rate": rng.random(count).round(2).astype("float32"),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=count), "D"),
        }
    )
    terms = shop % 3 == 0, plan >= 2, X["tier"] == "x", X["income"] < 15_000, X["rate"] > 0.3
    score = np.sum(terms, axis=0) + (X["day"] > "2021-06-01") + rng.normal(0, 0.3, count)
    return X, (score > 2.8).rename("good")


def meets(condition, column):
    """Apply a condition by its public fields alone, as a query would."""
    gaps = column.isna() | column.isin(condition.missing_codes)
    if condition.kind == "category":
        met = column.isin(condition.categories) != condition.negated
    elif condition.kind == "date":
        days = (column - pd.Timestamp(0)) / pd.Timedelta(days=1)
        met = (condition.low <= days) & (days < condition.high)
    else:
        met = (condition.low < column.astype(float)) & (column.astype(float) <= condition.high)
    return np.where(gaps, condition.gaps, met)


def meets_any(rules, X):
    met = [np.all([meets(c, X[c.column]) for c in rule.conditions], axis=0) for rule in rules]
    return np.any(met, axis=0)


@pytest.fixture(scope="module")
def fitted():
    X, y = messy(0)
    return Rules(4, n_rules=30, max_conditions=5).fit(X, y), X, y


def test_conditions_say_exactly_what_predict_does(fitted):
    model, rng = fitted[0], np.random.default_rng(1)
    X = messy(1)[0]
    for name in ("shop", "plan", "tier"):
        X.loc[rng.random(len(X)) < 0.2, name] = "never seen"
    X = X.mask(rng.random(X.shape) < 0.1)
    conditions = [c for segment in model.rules_ for rule in segment.rules for c in rule.conditions]
    assert {condition.column for condition in conditions} == set(X)
    for row, condition in enumerate(conditions):  # values on the very thresholds
        if condition.kind == "date" and np.isfinite(condition.low):
            X.loc[row, "day"] = pd.Timestamp(condition.low, unit="D")
        elif condition.column == "income" and np.isfinite(condition.high):
            X.loc[row, "income"] = condition.high
    met = np.array([meets_any(segment.rules, X) for segment in model.rules_])
    assert np.all(met.sum(axis=0) == 1)
    np.testing.assert_array_equal(met.argmax(axis=0), model.predict(X))
    np.testing.assert_array_equal(model.transform(X) == 0, met.T)


@pytest.mark.parametrize(
    ("fields", "plain", "complete"),
    [
        ({"high": 15.0, "gaps": True}, "x ≤ 15", "x ≤ 15 (or missing)"),
        ({"low": 0.25, "high": 2e4}, "0.25 < x ≤ 20,000", None),
        ({"low": 2020.0, "gaps": True, "has_gaps": True}, "x > 2020 (or missing)", None),
        ({"low": 0, "high": 0, "gaps": True}, "x is missing", None),
        ({}, "x is not missing", None),
        ({"low": 0, "seen": ("1",)}, "x is 1", "x > 0"),
        ({"kind": "date", "low": 19723.0}, "x is on or after 2024-01-01", None),
        ({"kind": "date", "high": 19723.5}, "x is before 2024-01-01 12:00:00", None),
        ({"categories": ("a", "b")}, "x is a or b", None),
        ({"categories": ("a", "b"), "negated": True}, "x is neither a nor b", None),
        ({"categories": ("a",), "negated": True, "seen": ("b",)}, "x is b", "x is not a"),
        (
            {"categories": (*"abcdefg",)},
            "x is a, b, c, d or 3 others",
            "x is a, b, c, d, e, f or g",
        ),
    ],
)
def test_conditions_in_words(fields, plain, complete):
    condition = Condition(
        "x", **{"kind": "category" if "categories" in fields else "number"} | fields
    )
    assert (str(condition), condition.words(complete=True)) == (plain, complete or plain)


@pytest.mark.parametrize(("seed", "n_clusters"), [(0, 3), (1, 5), (7, 8)])
def test_kinds_with_one_rate_get_a_cluster_and_a_rule_each(seed, n_clusters):
    X, y, kind = customers(seed)
    model = Rules(n_clusters).fit(X, y)
    *_, first, second = model.rules_
    assert len(model.rules_) <= 4
    asked = [{c.column for r in own.rules for c in r.conditions} for own in (first, second)]
    assert sorted(map(sorted, asked)) == [["age", "plan"], ["joined", "plan"]]
    assert adjusted_rand_score(kind, np.maximum(model.labels_, first.cluster - 1)) > 0.9


def test_the_rules_print_as_a_page_and_distances_are_in_spreads():
    X = pd.DataFrame({"tenure": np.arange(200) % 50, "plan": ["Basic"] * 100 + ["Plus"] * 100})
    y = pd.Series(np.where((X["tenure"] <= 15) & (X["plan"] == "Basic"), "yes", "no"), name="left")
    model = Rules(2).fit(X, y).rename({1: "New"})
    assert repr(model.rules_).splitlines() == [
        "Cluster 0: 168 rows, left = yes in 0%",
        "     tenure > 15",
        "  or plan is Plus",
        "Cluster 1 (New): 32 rows, left = yes in 100%",
        "     tenure ≤ 15 and plan is Basic",
    ]
    assert model.rules_.to_frame()["cluster"].tolist() == [0, 0, 1]
    new = pd.DataFrame({"tenure": [32, 32], "plan": ["Basic", "Plus"]})
    np.testing.assert_allclose(model.transform(new), [[0, 1], [0, 2]])  # (42 - 8) / 2 is a spread


def test_limits_hold(fitted):
    _, X, y = fitted
    for min_size in (250, 0.1):
        model = Rules(4, n_rules=7, max_conditions=2, min_size=min_size).fit(X.iloc[:, 1:], y)
        rules = [rule for segment in model.rules_ for rule in segment.rules]
        assert 3 <= len(rules) <= 7
        assert max(len(rule.conditions) for rule in rules) == 2
        assert min(meets_any([rule], X).sum() for rule in rules) >= 250


@pytest.mark.parametrize(
    "setting", [{"n_rules": 0}, {"n_rules": 2.5}, {"max_conditions": 0}, {"min_size": -1}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=min(setting)):
        Rules(**setting).fit([[0], [1]], [0, 1])


def test_a_table_that_bears_few_groups_gets_few_clusters():
    X = pd.DataFrame({"plan": ["a", "b", "c"] * 100, "same": 1.0})
    y = X["plan"] == "a"
    assert [str(segment) for segment in Rules(8).fit(X, y).rules_] == [
        "plan is b or c",
        "plan is a",
    ]
    for model in (Rules(1), Rules(min_size=0.6)):
        assert [str(segment) for segment in model.fit(X, y).rules_] == ["every row"]


def test_the_order_of_rows_and_the_names_of_classes_do_not_matter(fitted):
    _, X, y = fitted
    shuffled = X.sample(frac=1, random_state=0)
    one, other = (
        Rules(3).fit(X, y),
        Rules(3).fit(shuffled, y[shuffled.index].map({True: "a", False: "b"})),
    )
    assert {segment.rules for segment in one.rules_} == {segment.rules for segment in other.rules_}


def test_weights_decide_what_is_worth_a_rule(rng):
    X = pd.DataFrame(rng.integers(10, size=(600, 2)), columns=["a", "b"])
    is_first = np.arange(600) < 300
    y = np.where(is_first, X["a"] > 4, X["b"] > 6)
    for heavy, expected in ((is_first, "a > 4"), (~is_first, "b > 6")):
        model = Rules(2, n_rules=2).fit(X, y, sample_weight=np.where(heavy, 20, 1))
        assert str(model.rules_[1]) == expected


def test_rules_that_only_recognize_groups_are_not_kept(rng):
    groups = np.repeat(np.arange(60), 15)
    X = rng.normal(size=(60, 4))[groups] + rng.normal(0, 0.01, (900, 4))
    y = (rng.random(60) < 0.5)[groups]
    counts = [Rules(3).fit(X, y, groups=own).result_.attrs["n_rules"] for own in (groups, False)]
    assert counts[0] <= 3
    assert counts[1] > 8


def test_a_column_of_many_small_categories_helps_on_new_rows(rng):
    X = pd.DataFrame(
        {"x": rng.random(2000), "town": [f"t{k}" for k in rng.integers(300, size=2000)]}
    )
    effect = np.array([int(name[1:]) % 2 for name in X["town"]])
    y = rng.random(2000) < 0.1 + 0.5 * effect + 0.3 * (X["x"] > 0.5)
    model = Rules(4).fit(X[:1400], y[:1400])
    assert any("town" in str(segment) for segment in model.rules_)
    without = Rules(4).fit(X[["x"]][:1400], y[:1400])
    assert model.score(X[1400:], y[1400:]) > without.score(X[1400:], y[1400:]) > 0
    assert model.result_["sizes"].min() > 0


@pytest.mark.parametrize("outcome", ["amounts", "profile", "counts", "survival"])
def test_each_outcome_finds_the_kinds(outcome, rng):
    X, _, kind = customers(3)
    rates, exposure = np.array([1, 4, 12])[kind], rng.uniform(0.5, 2, len(X))
    times = rng.exponential(1 / rates)
    y = {
        "amounts": pd.Series(rng.normal(rates, 1), name="spend"),
        "profile": pd.DataFrame({k: rng.normal(kind == k, 0.3) for k in (1, 2)}),
        "counts": dcviz.Counts(rng.poisson(rates * exposure), exposure),
        "survival": dcviz.Survival(np.minimum(times, exposure), times < exposure),
    }[outcome]
    model = Rules(3).fit(X, y)
    assert adjusted_rand_score(kind, model.labels_) > 0.9
    heading = {"counts": " per ", "survival": "hazard ratio"}.get(outcome, "mean ")
    assert heading in repr(model.rules_[0])
    if outcome != "profile":
        methods = ["rules", "entropy tree"]
        scores = dcviz.compare(X, y, 3, methods=methods, n_folds=2)["score"].mean("fold").values
        assert scores[0] > 1.2 * scores[1] > 0


def test_a_saved_model_is_whole(fitted, tmp_path):
    model, X, _ = fitted
    model.save(tmp_path / "rules.nc")
    loaded = dcviz.load(tmp_path / "rules.nc")
    xr.testing.assert_identical(loaded.result_, model.result_)
    assert list(loaded.rules_) == list(model.rules_)
    np.testing.assert_array_equal(loaded.predict(X), model.labels_)


def test_a_dask_table_is_searched_on_a_sample_and_counted_whole(monkeypatch):
    monkeypatch.setattr(module.DiscriminativeRules, "_rows_needed", lambda self, n_columns: 1500)
    X, y, kind = customers(4, 6000)
    lazy = dd.from_pandas(X.assign(left=y), npartitions=3)
    model = Rules(3, min_size=200).fit(lazy[list(X)], lazy["left"])
    labels = np.asarray(model.labels_.compute())
    assert adjusted_rand_score(kind, labels) > 0.9
    np.testing.assert_allclose(model.result_["contingency"], pd.crosstab(labels, y))
    np.testing.assert_array_equal(Rules(3, min_size=200).fit(X, y).labels_, labels)


def test_a_surrogate_has_the_coverage_and_purity_that_it_claims(fitted):
    rules, X, y = fitted
    assert all(own.exact for own in surrogates.describe(Result.of_model(rules, X, y)))
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    model = dcviz.DiscriminativeClustering(3, smoothing=0.3).fit(X, y)
    descriptions = surrogates.describe(Result.of_model(model, X, y, weights))
    for cluster, description in enumerate(descriptions):
        met, members = meets_any(description.rules, X), model.labels_ == cluster
        assert description.coverage == pytest.approx(np.average(met, weights=weights * members))
        assert description.purity == pytest.approx(np.average(members, weights=weights * met))
        assert description.purity > members.mean()
        assert 1 <= len(description.columns) <= 3
    shuffled = np.random.default_rng(0).permutation(len(X))
    again = Result.of_model(model, X.iloc[shuffled], y.iloc[shuffled], weights[shuffled])
    assert [own.words for own in surrogates.describe(again)] == [own.words for own in descriptions]
