"""Polars frames and gridded xarray data, wherever a DataFrame goes."""

import numpy as np
import polars as pl
import pytest
import xarray as xr

import dcviz


@pytest.fixture
def grid(rng):
    dims, shape = ("lat", "lon"), (24, 30)
    heat, rain = rng.random((2, *shape))
    data = xr.Dataset(
        {"heat": (dims, heat), "rain": (dims[::-1], rain.T), "cover": (dims, 1.0 * (heat > 0.5))},
        {"lat": np.linspace(60, 62, 24), "lon": np.linspace(20, 25, 30)},
    )
    return data.where(data["lon"] > 21)


@pytest.mark.parametrize(
    "model",
    [
        dcviz.DiscriminativeClustering(3),
        dcviz.LearningMetricSOM((3, 3)),
        dcviz.AssociativeClustering(3),
    ],
    ids=str,
)
def test_polars_gives_what_pandas_does(stripes, model):
    own, X = pl.from_pandas(stripes), stripes[["signal", "noise"]]
    expected = model.fit_predict(X, stripes["kind"])
    np.testing.assert_array_equal(model.fit_predict(own.drop("kind"), own["kind"]), expected)
    np.testing.assert_array_equal(model.predict(own.lazy().select("noise", "signal")), expected)
    assert model.score(own, own["kind"]) == model.score(X, stripes["kind"])


def test_the_explorer_takes_polars(stripes):
    labels = [dcviz.explore(own, "kind").labels for own in (stripes, pl.from_pandas(stripes))]
    assert labels[0].equals(labels[1])


@pytest.mark.parametrize("stacked", [False, True])
def test_labels_come_back_on_the_grid(grid, stacked):
    X = grid[["heat", "rain"]].to_dataarray("band") if stacked else grid[["heat", "rain"]]
    model = dcviz.DiscriminativeClustering(2).fit(X, grid["cover"].T)
    labels = model.predict(X)
    xr.testing.assert_equal(labels.coords.to_dataset(), grid.coords.to_dataset())
    assert ((labels == -1) == grid["heat"].isnull()).all()
    assert (labels == grid["cover"]).sum() / grid["cover"].count() > 0.98
    np.testing.assert_array_equal(model.labels_, labels.values.ravel())
    assert model.transform(X).dims == ("lat", "lon", "cluster")
    assert model.score(X, grid["cover"]) > 0.9
    with pytest.raises(ValueError, match="coordinates differ"):
        model.score(X, grid["cover"].isel(lat=slice(None, None, -1)))


def test_a_grid_pairs_and_is_explored(grid):
    model = dcviz.AssociativeClustering(2).fit(grid[["heat", "rain"]], grid["cover"])
    assert model.score(grid, grid["cover"]) > 0.9
    assert model.predict_y(grid["cover"]).dims == ("lat", "lon")
    for explorer in (dcviz.explore(grid, "cover"), dcviz.explore(grid, coords=("lon", "lat"))):
        assert ((explorer.labels == -1) == grid["heat"].isnull()).all()
        explorer.select(rows=grid["rain"] > 0.5)
        assert len(explorer.selection) == (grid["rain"] > 0.5).sum()


def test_new_rows_may_differ_in_letter_case(stripes):
    model = dcviz.DiscriminativeClustering(3).fit(stripes[["noise", "kind"]], stripes["signal"])
    shouted = stripes.assign(kind=stripes["kind"].str.upper()).rename(columns=str.title)
    np.testing.assert_array_equal(model.predict(shouted), model.labels_)
