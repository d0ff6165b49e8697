"""Saved models. The files in tests/saved were written by their format version, and never change."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.linear_model import LogisticRegression

import dcviz

SAVED = Path(__file__).parent.parent / "saved"


def table():
    """A table with every kind of column, made without a random generator that could change."""
    n = np.arange(240)
    return pd.DataFrame(
        {
            "lon": 25 + np.sin(n),
            "lat": 60 + np.cos(1.7 * n) / 2,
            "tail": np.tan(n) ** 3,
            "gäp $": np.where(n % 7, np.sin(2.3 * n), np.nan),
            "town": np.array(["Töölö", 'a "b"', "=1"])[n % 3],
            "day": pd.date_range("2020-01-01", periods=240),
        }
    )


def cases():
    X = table()
    texts = X["town"] + X["day"].dt.strftime(" day%d month%m week%w")
    n = np.arange(240)
    shops = X.assign(shop=[f"shop {i}" for i in n * 7 % 40], age=np.where(n % 9, n % 60, -999))
    shops = pd.concat([shops.assign(lon=25 + np.sin(n + shift)) for shift in (0, 0.5, 1.3)])
    near = (np.abs(shops["lon"] - 25) < 0.5) | (np.tile(n, 3) * 7 % 40 < 8)
    visits = np.round(5 * (1 + np.sin(n)) + n % 5)
    return {
        "bent": (dcviz.DiscriminativeClustering(3), shops, near.rename("near")),
        "dc": (dcviz.DiscriminativeClustering(3), X, X["lon"].rename("level")),
        "som": (dcviz.LearningMetricSOM((3, 4)), X, X["lon"] > 25),
        "metric": (dcviz.LearningMetric("parzen"), X, np.where(X["lon"] > 25, "east", "west")),
        "fisher": (dcviz.FisherKMeans(3), X, X["lon"] > 25),
        "local": (dcviz.FisherKMeans(3, metric_at="prototypes"), X, X["lon"] > 25),
        "mda2": (dcviz.MDA2(3), X, X["town"].rename("place")),
        "topographic": (dcviz.TopographicDC((2, 3)), X, X["lon"] > 25),
        "sphere": (dcviz.DiscriminativeClustering(3, geometry="sphere"), texts, X["town"]),
        "simplex": (dcviz.DiscriminativeClustering(3, geometry="simplex"), texts, X["town"]),
        "rules": (dcviz.DiscriminativeRules(3), shops, near.rename("near")),
        "amounts": (dcviz.DiscriminativeClustering(3), X, (X[["lon", "lat"]] ** 2).add_suffix("²")),
        "counts": (dcviz.DiscriminativeClustering(3), X, dcviz.Counts(visits, 1 + n % 3)),
        "survival": (dcviz.DiscriminativeRules(3), X, dcviz.Survival(visits + 1, n % 4 > 0)),
        "regions": (dcviz.Regionalization(3, floor=40), X[["lon", "lat"]], X["lon"] > 25),
        "ac": (
            dcviz.AssociativeClustering((4, 2), geographic=True),
            X[["lon", "lat"]],
            X.assign(lon=X["lon"] ** 2),
        ),
    }


def answer(model, X):
    return (
        model.pairwise(X, X[:3]) if isinstance(model, dcviz.LearningMetric) else model.transform(X)
    )


@pytest.mark.parametrize("name", cases())
def test_a_loaded_model_is_the_saved_one(name, tmp_path):
    model, X, y = cases()[name]
    model.fit(X, y).save(tmp_path / "model.nc")
    loaded = dcviz.load(tmp_path / "model.nc")
    assert loaded.get_params() == model.get_params()
    xr.testing.assert_identical(loaded.result_, model.result_)
    np.testing.assert_array_equal(answer(loaded, X), answer(model, X))
    if name != "metric":
        assert loaded.score(X, y) == model.score(X, y)
    assert [path.name for path in tmp_path.iterdir()] == ["model.nc"]


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.nc")), ids=lambda path: path.name)
def test_models_of_every_format_version_still_answer_as_they_did(path):
    X = cases()[path.stem.split("-")[1]][1]
    expected = np.loadtxt(path.with_suffix(".txt"))
    np.testing.assert_allclose(answer(dcviz.load(path), X)[:8], expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("path", sorted(SAVED.glob("3-*.nc")), ids=lambda path: path.name)
def test_models_of_format_3_keep_their_names_and_check_new_rows(path):
    (_, X, y), model = cases()[path.stem.split("-")[1]], dcviz.load(path)
    report = dcviz.monitor(model, X.assign(lat=X["lat"] / 100), y)
    assert report["name"].values[0] == "Töölö's"
    assert report["column"][report["shifted"]].values.tolist() == ["lat"]
    assert report["n_unusual"] == len(X) > 20 * model.unusual(X).sum()
    report = dcviz.monitor(model, X, y)
    # A category's rate knows its training rows' classes, so those fall otherwise than new ones.
    rtol = 0.1 if "contingency_out_of_fold" in model.result_ else 0.02
    np.testing.assert_allclose(report["realised_overall"], report["expected_overall"], rtol=rtol)


def test_an_older_model_of_bins_is_refitted_with_bins():
    assert dcviz.load(SAVED / "2-dc.nc").outcome == "classes"


def test_damaged_foreign_and_newer_files_are_named(tmp_path):
    good, bad = SAVED / "1-dc.nc", tmp_path / "bad.nc"
    content = xr.load_dataset(good)
    for write, cause in [
        (lambda: bad.write_bytes(good.read_bytes()[:5000]), "damaged"),
        (lambda: bad.write_text("a,b"), "not a dcviz model"),
        (lambda: xr.Dataset({"a": 1}).to_netcdf(bad, engine="h5netcdf"), "NetCDF file, but not"),
        (
            lambda: content.assign(sizes=content["sizes"] + 1).to_netcdf(bad, engine="h5netcdf"),
            "checksum",
        ),
        (
            lambda: content.assign_attrs(dcviz_format=99).to_netcdf(bad, engine="h5netcdf"),
            "Upgrade",
        ),
    ]:
        write()
        with pytest.raises(ValueError, match=cause):
            dcviz.load(bad)


def test_a_refused_save_leaves_the_old_file(tmp_path):
    _, X, y = cases()["som"]
    path = tmp_path / "model.nc"
    path.write_text("old")
    with pytest.raises(ValueError, match="your own classifier"):
        dcviz.LearningMetric(LogisticRegression()).fit(X, y).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
