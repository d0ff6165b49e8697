"""What a column means: missing-value codes, identifiers, codes, rare categories and targets."""

import tracemalloc

import numpy as np
import pandas as pd
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dcviz
from dcviz import DiscriminativeClustering as DC
from dcviz.data.schema import kinds, roles
from dcviz.data.schema.missing import find_codes
from dcviz.data.schema.recodings import recodings
from dcviz.data.table import as_table
from dcviz.data.target import Target
from dcviz.data.treatment import Reason, treatments_of
from dcviz.data.validation import with_dependence

RNG = np.random.default_rng(0)
N = 400
LIKERT, AGES = RNG.integers(1, 6, N), RNG.integers(18, 85, N)


def spiked(values, *codes, rows=25):
    return np.r_[values, np.repeat(codes, rows)].astype(float)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (LIKERT, (99,)),
        (LIKERT, (9,)),
        (LIKERT, (-1,)),
        (LIKERT, (97, 98, 99)),
        (LIKERT, (-9, -8)),
        (LIKERT, (-999, 99)),
        (LIKERT > 2, (9,)),
        (AGES, (99,)),
        (AGES, (-1,)),
        (AGES, (999,)),
        (RNG.integers(0, 60, N), (-1,)),
        (RNG.normal(10, 9, N), (-200,)),
        (RNG.normal(0, 1, N), (-9999,)),
        (RNG.normal(0, 1, N), (-99.9,)),
        (RNG.lognormal(8, 1, N), (-1,)),
        (RNG.lognormal(8, 1, N), (9_999_999,)),
        (RNG.normal(500, 200, N).round(), (-32_768,)),
    ],
)
def test_a_round_value_apart_from_the_rest_is_a_code(values, codes):
    assert find_codes(spiked(values, *codes)) == codes
    assert find_codes(spiked(values, *codes).astype(np.float32).astype(float)) == codes


@pytest.mark.parametrize(
    "values",
    [
        spiked(RNG.uniform(50, 90, N), 0),
        RNG.integers(-1, 2, N),
        RNG.choice([-1, 1], N),
        RNG.integers(-2, 9, N),
        RNG.integers(0, 100, N),
        RNG.integers(0, 10, N),
        RNG.choice([0, 1, 9], N),
        RNG.choice([19, 29, 39, 99], N),
        RNG.choice([0, 999], N),
        spiked(RNG.uniform(0, 800, N), 1000),
        spiked(RNG.uniform(-0.5, 2, N), -1),
        np.r_[RNG.poisson(1, N), 9],
        np.full(N, np.nan),
    ],
)
def test_a_true_value_stays(values):
    assert find_codes(values.astype(float)) == ()


@given(st.integers(0, 999), st.sampled_from(["poisson", "lognormal", "normal", "geometric"]))
def test_ordinary_tails_hold_no_codes(seed, form):
    rng = np.random.default_rng(seed)
    draws = {
        "poisson": rng.poisson(rng.uniform(0.5, 90), N),
        "lognormal": rng.lognormal(rng.uniform(0, 5), 1, N).round(),
        "normal": rng.normal(rng.uniform(0, 90), rng.uniform(1, 9), N).round(),
        "geometric": rng.geometric(rng.uniform(0.05, 0.8), N),
    }
    assert find_codes(draws[form].astype(float)) == ()


def test_codes_count_as_blanks_in_features_and_target(rng, tmp_path):
    clean = pd.DataFrame({"level": rng.normal(size=900), "other": rng.normal(size=900)})
    y = (50 + 10 * clean["level"]).rename("amount").mask(rng.random(900) < 0.1)
    clean["level"] = clean["level"].mask(rng.random(900) < 0.1)
    coded = clean.fillna(-9999)
    expected, model = DC(4).fit(clean, y), DC(4).fit(coded, y.fillna(999))
    np.testing.assert_array_equal(model.labels_, expected.labels_)
    assert (coded["level"] == -9999).sum() == clean["level"].isna().sum()
    assert "-9999 read as missing" in model.result_["treatment"].sel(column="level").item()
    model.save(tmp_path / "model.nc")
    assert dcviz.load(tmp_path / "model.nc").score(coded, y.fillna(999)) == expected.score(clean, y)


def test_missing_overrides_the_guess(rng):
    X = pd.DataFrame({"a": spiked(LIKERT, 99), "b": spiked(AGES, 0)})
    y = rng.integers(2, size=len(X))

    def codes(missing):
        model = DC(2, missing=missing).fit(X, y)
        return [own.missing_codes for own in treatments_of(model.result_)]

    assert codes("auto") == [(99,), ()]
    assert codes(None) == [(), ()]
    assert codes({"B": [0]}) == [(99,), (0,)]
    assert codes([0]) == [(0,), (0,)]
    for missing, cause in [({"c": [0]}, "column 'c'"), (["n/a"], "missing must be")]:
        with pytest.raises(ValueError, match=cause):
            codes(missing)


def test_columns_that_describe_no_row_are_left_out(rng):
    first, last = ["Anna", "John", "Maria", "Tuuli", "Wei"], [f"Name{c}son" for c in "abcdefgh"]
    repeats = np.r_[np.arange(N - 12), np.arange(12)]
    table = pd.DataFrame(
        {
            "CLIENTNUM": 700_000 + 317 * repeats,
            "ref": rng.integers(10**7, 10**8, N),
            "n": repeats,
            "customerId": rng.integers(10**6, size=N),
            "ticket": [f"T-{number}" for number in rng.integers(N * 2, size=N)],
            "Surname": rng.choice(last, N),
            "handled by": rng.choice(first, N).astype(object) + " " + rng.choice(last, N),
            "country": "Norland",
            "version": 3,
            "paid": rng.integers(10**9, size=N),
            "price": rng.integers(100_000, 999_999, N),
            "house": 1000 * rng.integers(100, 999, N),
            "town": rng.choice(["New York", "San Jose", "Los Angeles", "El Paso", "St. Paul"], N),
            "ticked": rng.choice(["yes", None], N),
            "visit number": rng.integers(1, 9, N),
        }
    )
    assert roles.unusable(table) == (
        dict.fromkeys(["CLIENTNUM", "ref", "n", "customerId", "ticket"], Reason.IDENTIFIER)
        | dict.fromkeys(["Surname", "handled by"], Reason.PERSONAL)
        | dict.fromkeys(["country", "version"], Reason.CONSTANT)
    )
    features = " ".join(DC(2).fit(table, np.arange(N) < N / 2).result_["feature"].values)
    assert not any(word in features for word in ("CLIENTNUM", "Surname", "Anna", "Norland"))


def test_a_postal_code_is_a_category(rng):
    zips = rng.choice([10115, 20095, 30159, 50667, 60311, 80331], 2 * N)
    X, y = pd.DataFrame({"Zip Code": zips, "lines of code": zips}), np.isin(zips, [20095, 60311])
    model = DC(2).fit(X[:N], y[:N])
    assert list(model.result_["feature_role"].values) == ["level"] * 6 + ["number"]
    assert model.score(X[N:].astype(float), y[N:]) > 0.85


def test_a_location_is_known_under_another_projection(rng):
    lon, lat = rng.uniform(-85, -81, 160), rng.uniform(30.5, 35, 160)
    places = np.c_[pyproj.Proj("EPSG:32616")(lon, lat + rng.normal(0, 0.05, 160))]
    table = pd.DataFrame({"Latitude": lat, "east": lon, "heat": lat + rng.normal(0, 0.2, 160)})
    table.iloc[:3] = np.nan
    assert roles.restating_location(table, places) == ["Latitude", "east"]


def test_only_rows_alike_in_every_column_are_copies(rng):
    shops = pd.DataFrame(rng.normal(size=(40, 3))).iloc[rng.integers(40, size=1000)]
    customers = shops.assign(age=rng.integers(18, 80, 1000), plan=rng.choice(list("abc"), 1000))
    assert with_dependence(as_table(customers)).groups is None
    twice = pd.concat([customers.assign(spend=rng.random(1000), tip=rng.random(1000))] * 2)
    groups = with_dependence(as_table(twice.assign(id=np.arange(2000)))).groups
    np.testing.assert_array_equal(groups, np.tile(np.arange(1000), 2))


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_or_unseen_category_does_not_decide_a_row(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(4000, 4))).assign(grade=rng.choice(list("abcd"), 4000))
    risk = X[0] + 0.5 * (X["grade"] == "a") + rng.logistic(size=4000) > 2.5
    X.loc[:11, "grade"], risk[:12] = "rare", [True, False] * 6
    model = DC(5).fit(X, risk)
    counts = model.result_["contingency"].values
    rates = counts[:, 1] / counts.sum(axis=1)
    for grade in ("rare", "unseen"):
        labels = model.predict(X.assign(grade=grade))
        assert np.corrcoef(rates[labels], X[0])[0, 1] > 0.6
        assert rates[labels].mean() > 0.8 * risk.mean()


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_category_of_many_levels_is_found(rng, n_classes, tmp_path):
    levels = rng.integers(300, size=9000)
    X = pd.DataFrame({"shop": [f"s{level}" for level in levels], "noise": rng.normal(size=9000)})
    y = levels % n_classes
    DC(4).fit(X[:6000], y[:6000]).save(tmp_path / "model.nc")
    assert dcviz.load(tmp_path / "model.nc").score(X[6000:], y[6000:]) > 0.97 * np.log2(n_classes)


def test_many_levels_of_noise_cost_nothing(rng):
    X = pd.DataFrame({"signal": rng.normal(size=6000)})
    y = X["signal"] + rng.normal(size=6000) > 0
    noisy = X.assign(**{name: rng.integers(300, size=6000).astype(str) for name in "abc"})
    plain, other = (
        DC(4).fit(own[:2000], y[:2000]).score(own[2000:], y[2000:]) for own in (X, noisy)
    )
    assert other > plain - 0.02


def test_memory_follows_the_table_and_not_its_categories(rng):
    codes = rng.integers(50, size=(20_000, 120))
    names = [f"level {number}" for number in range(50)]
    X = pd.DataFrame({i: pd.Categorical.from_codes(own, names) for i, own in enumerate(codes.T)})
    tracemalloc.start()
    training = DC(2)._prepare(DC(2)._checked(X, codes[:, 0] % 2))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 8 * X.size
    assert "0: rate of " in training.encoder.features[0]


@pytest.mark.parametrize(
    ("columns", "target"),
    [
        ({"age": AGES, "marital-status": LIKERT > 3, "income": LIKERT > 2}, "income"),
        ({"loan_status": LIKERT > 3, "age": AGES, "online": LIKERT > 2}, "loan_status"),
        ({"PRICE": AGES * 2.5, "ROOMS": LIKERT, "X": AGES + 900.5, "Y": AGES + 0.5}, "PRICE"),
        ({"x": AGES + 0.5, "y": LIKERT > 2, "z": AGES}, "y"),
        ({"x1": AGES, "y": AGES + 0.5, "x2": AGES}, "y"),
    ],
)
def test_the_guessed_target(columns, target):
    assert roles.likely_target(pd.DataFrame(columns), list(columns)) == target


def test_several_columns_are_shares_or_amounts_but_never_a_time_and_an_event(rng):
    X, events = rng.normal(size=(N, 2)), rng.integers(2, size=N)
    with pytest.raises(ValueError, match=r"dcviz\.Survival"):
        DC(2).fit(X, pd.DataFrame({"dtime": rng.exponential(9, N), "death": events}))
    profile = pd.DataFrame({"pay": 900 * AGES, "age": AGES})
    assert DC(2).fit(X, profile).result_.attrs["outcome"] == "amounts"
    votes = rng.poisson([40, 5], (N, 2))
    for y in (votes, np.c_[events, 1 - events], np.c_[events, 100 - events]):
        assert DC(2).fit(X, y).result_.sizes["category"] == 2


@given(st.integers(0, 99), st.integers(2, 8), st.sampled_from([0.5, 1]))
def test_a_bin_is_named_by_the_values_that_it_holds(seed, bins, step):
    values = pd.Series(step * np.random.default_rng(seed).geometric(0.25, 300))
    target = Target.fit(values, bins)
    for number, held in list(values.groupby(target.codes(values)))[1:-1]:
        ends = [float(end) for end in target.classes[number].split(" to ")]
        assert (ends[0], ends[-1]) == (held.min(), held.max())


def test_text_has_the_same_categories_in_any_dtype(rng):
    cells = rng.choice(np.array(["b", "B", "ä", "a b", " ", "", None], object), 200)
    for dtype in (object, "string[python]", "string[pyarrow]", "category"):
        codes, values = kinds.as_categories(pd.Series(cells, dtype=dtype))
        assert values.tolist() == ["B", "a b", "b", "ä"]
        assert np.append(values, "")[codes].tolist() == [(cell or "").strip() for cell in cells]


@pytest.mark.parametrize("n_values", [4, 300])
def test_a_few_slips_do_not_hide_a_recoding(n_values, rng):
    target = pd.Series(rng.integers(n_values, size=3000))
    table = pd.DataFrame({"falling": -2.0 * target, "noise": rng.normal(size=3000)})
    table.loc[:1, "falling"], table.loc[2:99, "falling"] = 5.0, np.nan
    assert recodings(table, target) == ["falling"]
