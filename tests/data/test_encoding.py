import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.preprocessing import StandardScaler

import dcviz
from dcviz.data.encoder import Encoder
from dcviz.data.encoding import encode_columns
from dcviz.data.scaling import Scaler
from dcviz.data.schema.roles import choose_columns
from dcviz.data.table import as_table
from dcviz.data.target import Target, main_classes


def encoding_of(frame, scale="auto"):
    table = as_table(frame)
    return encode_columns(table, *choose_columns(table.frame, table.named, {}), scale)


def encode(frame, scale="auto"):
    encoding = encoding_of(frame, scale)
    return encoding.encoder, encoding.encoder.scaler.transform(encoding.raw)


def test_well_behaved_columns_are_just_standardized(rng):
    values = rng.normal(size=(500, 3)) * [1e-9, 1, 1e9] + [0, 1e6, 5]
    np.testing.assert_allclose(encode(values)[1], StandardScaler().fit_transform(values), atol=1e-8)
    np.testing.assert_array_equal(encode(values, None)[1], values)


@given(st.integers(0, 99), st.sampled_from([1e-150, 1, 1e150]))
def test_scaling_is_monotone_bounded_invertible_and_free_of_units(seed, unit):
    raw = np.sort(np.random.default_rng(seed).standard_cauchy((300, 2)) ** 3, axis=0)
    scaler = Scaler.fit(raw * unit, "auto", np.ones(2, bool))
    scaled = scaler.transform(raw * unit)
    assert np.all(np.diff(scaled, axis=0) >= 0)
    assert np.abs(scaled).max() <= 8 + 1e-9
    np.testing.assert_allclose(scaler.inverse(scaled) / unit, raw, rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(scaled, encode(raw)[1], atol=1e-6)


def test_each_kind_of_column_is_encoded_and_recorded(rng):
    n = 200
    frame = pd.DataFrame(
        {
            "gappy": pd.array([None] * 20 + list(range(n - 20)), "Int64"),
            "colour": rng.choice(["red", "blue", None], n),
            "flag": pd.array(rng.choice([True, False, None], n), "boolean"),
            "same": 0.1,
            "void": np.nan,
            "income": rng.lognormal(0, 3, n),
            "day": pd.date_range("2020-01-01", periods=n, tz="Europe/Helsinki"),
            "name": [f"row {i}" for i in range(n)],
        }
    )
    encoder, scaled = encode(frame)
    said = {t.column: str(t.phrases()) for t in encoding_of(frame).treatments}
    words = [
        "20 missing",
        "flag for each of 2",
        "missing",
        "constant",
        "empty",
        "asinh",
        "date",
        "left out",
    ]
    assert all(word in said[name] for name, word in zip(frame, words, strict=True)), said
    table = pd.DataFrame(scaled, columns=encoder.features)
    assert np.isfinite(scaled).all()
    assert (table["colour = red"] == (frame["colour"] == "red")).all()
    assert table["gappy is missing"].sum() == 20
    assert (table[["same", "void"]] == 0).all().all()

    again = Encoder.from_dataset(encoder.to_dataset())
    shuffled = frame.drop(columns="name").iloc[:, ::-1].assign(extra=1)
    np.testing.assert_array_equal(again.scaler.transform(again.raw(as_table(shuffled))), scaled)


def test_categories_match_when_a_gap_turns_them_into_floats():
    encoder, _ = encode(pd.DataFrame({"code": pd.Categorical([1, 2, 3] * 5)}))
    new = encoder.raw(as_table(pd.DataFrame({"code": [2.0, np.nan, 9.0]})))
    assert new.tolist() == [[0, 1, 0], [0, 0, 0], [0, 0, 0]]


def test_numbers_spoilt_by_text_are_refused_by_name(rng):
    frame = pd.DataFrame({"x": 1.0, "price": [*map(str, rng.random(99)), "n/a"]})
    with pytest.raises(ValueError, match=r"'price'.*'n/a'"):
        encode(frame)


@pytest.mark.parametrize(
    ("values", "n_classes", "binned"),
    [
        (np.arange(1000) % 100, 100, False),
        (np.arange(1000) % 3 + 0.5, 3, False),
        (np.arange(1600) % 70 + 18, 8, True),
        (np.linspace(0, 1, 400), 5, True),
        (np.r_[np.zeros(360), np.linspace(1, 2, 40)], 5, True),
    ],
)
def test_quantities_are_binned_and_class_codes_are_not(values, n_classes, binned):
    target = Target.fit(pd.Series(values))
    assert (len(target.classes), target.edges is not None) == (n_classes, binned)
    assert np.bincount(target.codes(pd.Series(values))).min() > 0


def test_bins_are_quantiles(rng):
    values = pd.Series(rng.lognormal(size=1000))
    np.testing.assert_array_equal(
        Target.fit(values, 4).codes(values), pd.qcut(values, 4, labels=False)
    )


@pytest.mark.parametrize(
    ("name", "rows"),
    {
        "letter": 20000,
        "vowels": 990,
        "bankruptcy": 132,
        "california": 20640,
        "counties": 3085,
        "glosses": 4000,
    }.items(),
)
def test_bundled_tables_load_with_their_credit_and_roles(name, rows):
    table, about = dcviz.datasets.load(name), dcviz.datasets.describe(name)
    assert len(table) == rows
    assert table.attrs["credit"] == about.credit
    assert {about.target, *about.ignore, *(about.coords or ())} <= set(table)


def test_codes_keep_their_leading_zeros_and_a_wrong_name_lists_the_right_ones():
    assert dcviz.datasets.load("counties")["fips"].str.len().eq(5).all()
    with pytest.raises(ValueError, match="letter, vowels"):
        dcviz.datasets.load("letters")


def test_text_that_is_really_numbers_or_dates_is_not_taken_for_categories(rng):
    for spelt in (
        [f"{x:.2f}".replace(".", ",") for x in rng.random(99)],
        [*map(str, range(99)), "?"],
    ):
        with pytest.raises(ValueError, match="stored as text"):
            encode(pd.DataFrame({"x": spelt}))
    days = pd.date_range("2020-01-01", periods=99)
    np.testing.assert_array_equal(
        *(encode(pd.DataFrame({"day": d}))[1] for d in (days, days.astype(str)))
    )


def test_a_score_that_starts_at_zero_is_binned(rng):
    assert Target.fit(pd.Series(rng.normal(50, 18, 3000).clip(0, 100).round())).edges is not None


def test_each_county_comes_with_its_own_shape():
    counties = dcviz.datasets.load("counties", shapes=True)
    bounds = counties.bounds
    assert counties["lon"].between(bounds["minx"], bounds["maxx"]).all()
    assert counties["lat"].between(bounds["miny"], bounds["maxy"]).all()


def test_a_rows_main_class_has_its_largest_share(rng):
    shares = rng.integers(3, size=(300, 4)) * (rng.random((300, 4)) < 0.5) / 2
    expected = np.where(shares.any(axis=1), shares.argmax(axis=1), -1)
    np.testing.assert_array_equal(main_classes(sparse.csr_array(shares)), expected)
