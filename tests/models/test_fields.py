"""Cubes, whose rows are fields."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.spatial.distance import pdist
from sklearn.metrics import homogeneity_score

import dcviz
from dcviz.core.stats.eofs import leading_eofs
from dcviz.data.fields import axes
from tests.cubes import weather

DC = dcviz.DiscriminativeClustering
CUBE, REGIME = weather()
Z, RAIN = CUBE["z"], CUBE["rain"]


def som(shape=(2, 2), **settings):
    return dcviz.LearningMetricSOM(shape, fisher_mix=0, **settings)


@pytest.fixture(scope="module")
def model():
    return DC(3).fit(Z, RAIN)


@pytest.mark.parametrize(
    "estimator",
    [DC(3), dcviz.DiscriminativeRules(3), dcviz.LearningMetricSOM((1, 3)), som()],
    ids=["dc", "rules", "fisher som", "som"],
)
def test_days_fall_into_the_planted_regimes_and_patterns_are_their_means(estimator, tmp_path):
    estimator.fit(Z, RAIN if estimator._needs_target() else None).save(tmp_path / "model.nc")
    loaded = dcviz.load(tmp_path / "model.nc")
    labels, found = loaded.predict(Z), dcviz.patterns(loaded)
    assert labels.dims == ("time",)
    assert homogeneity_score(REGIME, labels) > 0.97
    assert found.dims[1:] == ("lat", "lon")
    assert found.attrs["units"] == "m"
    xr.testing.assert_equal(found["lat"], Z["lat"])
    filled = np.unique(labels)
    np.testing.assert_allclose(found[filled], Z.astype(float).groupby(labels).mean(), atol=1e-3)
    anomalies = (Z.astype(float) - Z.astype(float).mean("time")).groupby(labels).mean()
    np.testing.assert_allclose(dcviz.patterns(loaded, kind="anomaly")[filled], anomalies, atol=1e-3)


@pytest.mark.parametrize("side", [7, 20])
def test_regimes_are_found_where_bands_of_a_regression_would_mix_them(rng, side):
    waves = rng.normal(size=(3, side * side)) * 6 / side
    means = [[1, 0, 0.2], [0, 1, -0.2], [0, -1, -0.2], [-1, 0, 0.2]] @ waves
    regime = rng.integers(4, size=300)
    values = means[[0, 1, 3, 2]].reshape(4, side, side)[regime] + rng.normal(size=(300, side, side))
    z, rain = xr.DataArray(values, dims=("time", "y", "x")), 3.0 * regime + rng.normal(size=300)
    assert homogeneity_score(regime, DC(4).fit(z, rain).labels_) > 0.93


def test_any_order_of_dimensions_and_a_dataset_give_the_same_clusters(model):
    turned = CUBE.transpose("lon", "time", "lat")
    np.testing.assert_array_equal(DC(3).fit(turned, RAIN).labels_, model.labels_)
    np.testing.assert_array_equal(DC(3).fit(turned["z"], RAIN.values).labels_, model.labels_)


def test_new_fields_are_matched_by_their_coordinates(model):
    other = Z.sortby("lat").assign_coords(lon=Z["lon"] % 360).sortby("lon")
    other = other.rename(lat="latitude").T
    np.testing.assert_array_equal(model.predict(other), model.labels_)
    assert model.predict(Z.isel(time=7)) == model.labels_[7]
    assert model.predict(Z.expand_dims(member=2)).sizes == {"member": 2, "time": 300}
    assert model.predict(Z.where(Z["time"] != Z["time"][0]))[0] == -1


def test_distances_weigh_cells_by_area_and_not_by_their_own_spread(rng):
    lat = np.array([0.0, 25, 50, 75])
    values = rng.normal(size=(100, 4, 3)) * [1, 5, 25]
    z = xr.DataArray(values, {"time": range(100), "lat": lat, "lon": [0, 10, 20]})
    areas = np.repeat(np.cos(np.radians(lat)), 3)
    expected = pdist(values.reshape(100, -1), w=areas / areas.sum())
    np.testing.assert_allclose(pdist(som(scale=None).fit(z).encode(z)), expected, rtol=1e-4)
    z = z.assign_coords(cell_area=(("lat", "lon"), np.arange(1.0, 13).reshape(4, 3)))
    ratios = pdist(som().fit(z).encode(z)) / pdist(values.reshape(100, -1), w=np.arange(1, 13))
    np.testing.assert_allclose(ratios, ratios[0], rtol=1e-4)


def test_a_curvilinear_grid_has_the_areas_of_the_regular_one():
    lat, lon = np.meshgrid(np.arange(30.0, 70), np.arange(170.0, 200), indexing="ij")
    coords = {"nav_lat": (("y", "x"), lat), "nav_lon": (("y", "x"), (lon + 180) % 360 - 180)}
    areas = axes.cell_areas(xr.DataArray(lat, coords, ("y", "x")))
    np.testing.assert_allclose(areas, np.cos(np.radians(lat)) * np.radians(1) ** 2, rtol=1e-3)


def test_fields_and_levels_count_alike_whatever_their_units(rng):
    noise = 1e4 * xr.DataArray(rng.normal(size=Z.shape), Z.coords)
    levels = xr.concat([Z, noise], pd.Index([500, 850], name="level"))
    assert homogeneity_score(REGIME, som().fit(levels).labels_) > 0.97
    both = som().fit(xr.Dataset({"z": Z, "wind": noise}))
    assert homogeneity_score(REGIME, both.labels_) > 0.97
    assert list(dcviz.patterns(both)) == ["z", "wind"]


def test_eofs_are_the_singular_vectors_above_the_noise(rng):
    signal = (rng.normal(size=(400, 3)) * [9, 6, 3]) @ rng.normal(size=(3, 500))
    rows = signal + rng.normal(size=signal.shape)
    rows -= rows.mean(axis=0)
    eofs, _ = leading_eofs(rows.astype(np.float32))
    expected = np.linalg.svd(rows, full_matrices=False)[2]
    np.testing.assert_allclose(np.abs(eofs @ expected[:3].T), np.eye(3), atol=1e-3)


def test_an_eof_is_the_regression_on_its_feature(model):
    component = model.encode(Z)[:, 0]
    slope = xr.cov(
        Z.astype(float), xr.DataArray(component / component.std(), dims="time"), "time", 0
    )
    np.testing.assert_allclose(
        dcviz.patterns(model, kind="eof").sel(eof="z EOF 1"), slope, atol=0.01
    )


def test_a_target_finds_a_place_that_the_leading_eofs_miss(rng):
    waves = 3 * rng.normal(size=(900, 10)) @ rng.normal(size=(10, 600))
    local = rng.normal(size=(900, 600))
    z = xr.DataArray((waves + local).reshape(900, 20, 30), dims=("time", "y", "x"))
    wet = xr.DataArray(local[:, 77] > 0, dims="time")
    assert DC(2).fit(z[:600], wet[:600]).score(z[600:], wet[600:]) > 0.4
    chance = DC(2).fit(z, rng.permutation(wet.values))
    assert not any("local" in name for name in chance.result_["feature"].values)


def test_a_lazy_cube_gives_what_one_in_memory_does(model):
    lazy = Z.transpose("lat", "time", "lon").chunk(time=120, lat=4)
    fitted = DC(3).fit(lazy, RAIN)
    labels = fitted.predict(lazy)
    assert labels.chunks is not None
    np.testing.assert_array_equal(labels, model.labels_)
    xr.testing.assert_allclose(dcviz.patterns(fitted), dcviz.patterns(model))
    assert fitted.score(lazy, RAIN) == pytest.approx(fitted.score(Z, RAIN))
    np.testing.assert_array_equal(fitted.unusual(lazy), fitted.unusual(Z))


@pytest.mark.parametrize("calendar", ["noleap", "360_day"])
def test_climate_calendars_come_back_as_they_were(calendar):
    time = xr.date_range("0001-01-01", periods=300, calendar=calendar, use_cftime=True)
    z = Z.assign_coords(time=time).rename(time="step")
    labels = som().fit_predict(z.T)
    xr.testing.assert_equal(labels["step"], z["step"])
    assert homogeneity_score(REGIME, labels) > 0.97


def test_a_target_on_the_grid_makes_rows_of_its_cells():
    is_north = (Z["lat"] > 50).broadcast_like(Z.isel(time=0, drop=True))
    fitted = DC(2).fit(Z, is_north)
    assert fitted.predict(Z).dims == ("lat", "lon")


def test_an_empty_unit_has_its_prototype():
    found = dcviz.patterns(som((12, 12)).fit(Z[:30]))
    assert (found["rows"] == 0).any()
    assert (found.isnull() == Z[0].isnull()).all()
    assert Z.min() <= found.min() <= found.max() <= Z.max()


def test_a_new_shape_is_unusual_and_ordinary_days_are_not(model):
    new = weather(900, seed=1)[0]["z"]
    assert model.unusual(new).mean() < 0.04
    assert model.unusual(new + 40 * np.cos(new["lon"] * np.pi / 10)).mean() > 0.95


def test_spectra_come_back_on_their_own_axis(rng):
    spectra = xr.DataArray(
        rng.normal(size=(60, 8)), {"leaf": range(60), "nm": np.arange(8) + 400.5}
    )
    fitted = som().fit(spectra)
    expected = spectra.groupby(fitted.predict(spectra)).mean()
    np.testing.assert_allclose(dcviz.patterns(fitted).sel(nm=spectra["nm"]), expected)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda model: model.predict(Z[:, 1:]), "lacks the model's cells at lat = 65"),
        (lambda model: model.predict(Z.assign_attrs(units="dam")), "is in 'dam'"),
        (lambda model: model.predict(Z.isel(lat=0)), "fields along"),
        (lambda model: model.predict(np.zeros((3, 72))), "lacks the field 'z'"),
        (lambda model: model.to_sql("days"), "fields have no formula"),
        (lambda model: dcviz.patterns(model, "t"), "one of 'z'"),
        (lambda _: DC(2).fit(Z.where(Z < 5620, np.inf), RAIN), "infinite"),
        (lambda _: DC(2).fit(Z * np.nan, RAIN), "no values"),
        (lambda _: DC(2).fit(Z, RAIN[::-1]), "do not line up"),
    ],
)
def test_bad_input_is_named(model, call, words):
    with pytest.raises(ValueError, match=words):
        call(model)
