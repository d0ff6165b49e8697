"""Associative clustering, and the geography that it shares with DC."""

import json
import math

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import dcviz
from dcviz import AssociativeClustering as AC
from dcviz.analysis.describe.regions import colouring
from dcviz.core.ac.objective import Pair, SoftAssociation, association, log_bayes_factor
from dcviz.core.ac.search import Search
from dcviz.core.dc.objective import Criterion
from dcviz.core.kernel.sample import Sample
from dcviz.core.regions.mosaic import Mosaic
from tests.models.test_contract import EXPECTED_FAILURES


@pytest.fixture
def linked(rng):
    """Two spaces that share three groups along one column, and each vary more along others."""
    group = rng.integers(0, 3, 1500)
    X, Y = rng.normal(size=(1500, 2)), rng.normal(size=(1500, 5))
    X[:, 0], Y[:, 0] = group + 0.15 * X[:, 0], group + 0.15 * Y[:, 0]
    Y[:, 1:] += 5 * rng.choice([-1, 1], (1500, 1))
    return pd.DataFrame(X).add_prefix("x"), pd.DataFrame(Y).add_prefix("y"), group


def town(rng, lon, lat, n=900):
    """Places around a point, richer to the east."""
    east, north = rng.uniform(-1, 1, (2, n))
    X = pd.DataFrame({"lon": (lon + east + 180) % 360 - 180, "lat": lat + north / 2})
    return X, pd.DataFrame(
        {"income": east + 0.1 * rng.normal(size=n), "age": north + rng.normal(size=n)}
    )


@given(st.integers(0, 99), st.sampled_from([0.5, 1, 3]))
def test_log_bayes_factor_against_a_row_by_row_computation(seed, prior):
    rng = np.random.default_rng(seed)
    table, direct = np.zeros((3, 4)), 0
    for n, (k, c) in enumerate(zip(rng.integers(0, 3, 40), rng.integers(0, 4, 40), strict=True)):
        joint = (table[k, c] + prior) / (n + 12 * prior)
        apart = (
            (table[k].sum() + 4 * prior) * (table[:, c].sum() + 3 * prior) / (n + 12 * prior) ** 2
        )
        direct += math.log(joint / apart)
        table[k, c] += 1
    assert log_bayes_factor(table, prior) == pytest.approx(direct)
    other = rng.permuted(table.ravel()).reshape(3, 4)
    optimised = association(Criterion(prior), table)[0] - association(Criterion(prior), other)[0]
    assert optimised == pytest.approx(direct - log_bayes_factor(other, prior))


def test_the_soft_table_has_the_right_gradient(rng):
    weights, steep = rng.uniform(0.5, 2, 90), rng.uniform(0.5, 2, (2, 90))
    pair = Pair(*(Sample.of(rng.normal(size=(90, 2)), weights=weights) for _ in range(2)))
    planes, criterion = rng.normal(size=(2, 4, 3)), Criterion(0.7, 0.2)

    def witness(planes):
        a, b = (
            softmax(s[:, None] * side.x @ p.T, axis=1)
            for s, side, p in zip(steep, pair.sides, planes, strict=True)
        )
        return association(criterion, a.T @ (b * weights[:, None]))[0]

    value, gradients = SoftAssociation(pair, criterion, steep, 8)(planes)
    assert value == pytest.approx(witness(planes), rel=1e-5)
    steps = 1e-6 * np.eye(24).reshape(24, 2, 4, 3)
    expected = [(witness(planes + h) - witness(planes - h)) / 2e-6 for h in steps]
    np.testing.assert_allclose(np.ravel(gradients), expected, atol=2e-4)


@pytest.mark.parametrize("weight", [0, 0.4])
def test_the_solver_gets_the_true_gradient(linked, rng, weight):
    pair = Pair(*(Sample.of((side - side.mean()).to_numpy()[:300]) for side in linked[:2]))
    search = Search((4, 3), Criterion(1, 0.2, weight), None, "lbfgs", rng)
    loss, position, _ = search.loss(pair, (pair.x.points[:4] * 1.0, pair.y.points[:3] * 1.0), 0.6)
    expected = [
        (loss(position + h)[0] - loss(position - h)[0]) / 4e-3 for h in 2e-3 * np.eye(len(position))
    ]
    np.testing.assert_allclose(loss(position)[1], expected, atol=1.5e-3, rtol=0.02)


def test_it_finds_what_the_sides_share_and_the_far_end_does_not(linked):
    X, Y, group = linked
    model = AC(3).fit(X[:1000], Y[:1000])
    assert adjusted_rand_score(group, model.predict(X)) > 0.95
    assert adjusted_rand_score(group, model.predict_y(Y)) > 0.9
    assert model.score(X[1000:], Y[1000:]) > 1.4 > 0.8 > AC(3, vq_weight=1).fit(X, Y).score(X, Y)
    table = pd.crosstab(model.labels_, model.labels_y_)
    np.testing.assert_array_equal(model.result_["contingency"], table)
    np.testing.assert_allclose(model.result_["profiles"], Y[:1000].groupby(model.labels_).mean())


@pytest.mark.parametrize(("n", "shape"), [(300, (8, 6)), (3000, (70, 6))])
def test_independent_sides_score_about_zero(rng, n, shape):
    X, Y = rng.normal(size=(2 * n, 2)), rng.normal(size=(2 * n, 8))
    assert abs(AC(shape).fit(X[:n], Y[:n]).score(X[n:], Y[n:])) < 0.03


def test_the_estimator_contract():
    check_estimator(AC(2), expected_failed_checks=EXPECTED_FAILURES, on_skip=None)


def test_rows_are_matched_by_index_and_y_may_be_messy_or_one_column(linked, rng):
    X, Y, group = linked
    Y = Y.mask(rng.random(Y.shape) < 0.05).assign(colour=rng.choice(["a", "b"], 1500))
    Y.iloc[:9] = np.nan
    model = AC(3).fit(X, Y)
    xr.testing.assert_identical(
        AC(3).fit(X, Y.sample(frac=1, random_state=0)).result_, model.result_
    )
    assert model.score(X, Y[::-1]) == model.score(X, Y)
    assert model.predict_y(Y)[:9].tolist() == [-1] * 9
    assert adjusted_rand_score(group, AC(3).fit(X, linked[1]["y0"]).labels_) > 0.95
    with pytest.raises(ValueError, match="do not line up"):
        AC(3).fit(X, Y.set_index(Y.index + 1))


def test_weights_count_and_a_warm_start_keeps_numbers(linked):
    X, Y, group = linked
    model = AC((3, 3), warm_start=True).fit(X, Y, sample_weight=1 + 3 * (group == 0))
    weights = np.bincount(model.labels_, 1 + 3 * (group == 0))
    np.testing.assert_allclose(model.result_["sizes"], 1500 * weights / weights.sum())
    before = model.labels_
    assert np.mean(model.set_params(n_clusters=(4, 3)).fit(X, Y).labels_ == before) > 0.7


@pytest.mark.parametrize("centre", [(25, 60), (150, -35), (180, -17)])
def test_distances_are_true_and_regions_agree_with_predict(rng, centre):
    X, Y = town(rng, *centre)
    model = AC((7, 3), geographic=True).fit(X, Y)
    flat = model.encode(X) * model.result_["scale_spread"].values
    metres = Geod(ellps="WGS84").inv(*X[:-1].T.to_numpy(), *X[1:].T.to_numpy())[2]
    np.testing.assert_allclose(
        np.linalg.norm(np.diff(flat, axis=0), axis=1), metres / 1000, rtol=0.006
    )
    regions = dcviz.regions(model, X)
    assert regions.is_valid.all()
    assert (
        shapely.intersects_xy(regions.geometry.to_numpy()[model.labels_], X["lon"], X["lat"]).mean()
        > 0.997
    )
    assert regions.geometry.to_numpy()[0].area < 1
    features = json.loads(regions.to_json())["features"]
    assert features[2]["properties"]["income"] == pytest.approx(
        Y["income"][model.labels_ == 2].mean()
    )


def test_any_crs_or_projected_columns_give_the_same_map(rng):
    X, Y = town(rng, 25, 60)
    points = geopandas.GeoDataFrame(Y, geometry=geopandas.points_from_xy(*X.T.to_numpy()), crs=4326)
    model = AC((4, 3), geographic=True).fit(points.to_crs(3067), Y)
    for form in (points, points.to_crs(3857).geometry, X):
        assert np.mean(model.predict(form) == model.labels_) > 0.998
    plain = AC((4, 3), geographic=True).fit(points.to_crs(3067).get_coordinates() * [1, 5], Y)
    assert np.ptp(plain.result_["scale_spread"].values) == 0


def test_swapped_missing_and_repeated_locations_and_islands(rng):
    X, Y = town(rng, 150, -35)
    with pytest.raises(ValueError, match="swapped"):
        AC(geographic=True).fit(X.to_numpy()[:, ::-1], Y)
    X.loc[:4, "lat"] = np.nan
    X.loc[5:300] = X.loc[5].to_numpy()
    X.loc[800:, "lon"] += 9
    for model in (
        AC((5, 3), geographic=True).fit(X, Y),
        dcviz.DiscriminativeClustering(5, geographic=True).fit(X, Y["income"] > 0),
    ):
        assert model.labels_[:5].tolist() == model.predict(X)[:5].tolist() == [-1] * 5
        assert "5 rows have no location" in model.result_["treatment"][0].item()
        assert model.result_["contingency"].sum() == pytest.approx(895)
        assert len(dcviz.regions(model, X).union_all().buffer(1e-3).geoms) == 2
    fence = shapely.box(149.5, -35.2, 150.5, -34.8)
    assert dcviz.regions(model, X, fence).union_all().area == pytest.approx(fence.area, rel=0.01)


def test_polygons_are_dissolved_by_region(rng):
    x, y = np.mgrid[:20, :20].reshape(2, -1) * 500.0 + [[380_000], [6_670_000]]
    squares = geopandas.GeoDataFrame(geometry=shapely.box(x, y, x + 500, y + 500), crs=3067)
    model = AC((4, 2), geographic=True).fit(squares, x + 500 * rng.normal(size=400))
    regions = dcviz.regions(model, squares).to_crs(3067)
    np.testing.assert_allclose(regions.area, 500**2 * np.bincount(model.labels_), rtol=1e-4)
    segments, sides = Mosaic.of(squares.geometry.to_numpy()).borders(model.labels_)
    assert 500 * np.count_nonzero(sides >= 0) == pytest.approx(regions.length.sum(), rel=1e-4)
    assert len(segments) == len(sides)


@given(st.integers(0, 99))
def test_neighbours_never_share_a_colour(seed):
    pairs = np.random.default_rng(seed).integers(0, 70, (300, 2))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    colours = colouring(pairs, np.arange(70) % 10, 10)
    assert np.all(colours[pairs[:, 0]] != colours[pairs[:, 1]])
    np.testing.assert_array_equal(colouring(pairs, colours, 10), colours)


def test_geometry_with_gaps_and_columns_stand_in_for_each_other(rng):
    X, Y = town(rng, 25, 60)
    X.loc[:1, "lon"] = np.nan
    points = geopandas.GeoSeries(geopandas.points_from_xy(X["lon"], X["lat"]), crs=4326)
    of_points, of_columns = (AC((4, 3), geographic=True).fit(form, Y) for form in (points, X))
    assert of_points.labels_[:2].tolist() == [-1, -1]
    np.testing.assert_array_equal(of_points.predict(X[["lat", "lon"]]), of_points.labels_)
    np.testing.assert_array_equal(of_columns.predict(points), of_columns.labels_)
    with pytest.raises(ValueError, match="holds none of the rows"):
        dcviz.regions(of_points, points, shapely.box(0, 0, 1, 1))


def test_a_small_plan_stays_in_its_own_coordinates(rng):
    X = 500 * rng.random((300, 2))
    model = AC((3, 2), geographic="planar").fit(X, X[:, 0])
    fence = geopandas.GeoSeries([shapely.box(0, 0, 500, 500)], crs=3067)
    cells = dcviz.regions(model, X, fence).geometry.to_numpy()
    assert shapely.contains_xy(cells[model.labels_], *X.T).all()


@pytest.mark.parametrize("seed", range(4))
def test_too_many_cells_for_the_rows_do_little_worse_than_kmeans(rng, seed):
    X = rng.normal(size=(1200, 2))
    Y = X + [0.3, 1] * rng.normal(size=(1200, 2))
    ours, plain = (
        AC((20, 6), vq_weight=w, random_state=seed).fit(X[:200], Y[:200]).score(X[200:], Y[200:])
        for w in (0, 1)
    )
    assert ours > plain - 0.25


def test_copied_rows_do_not_pass_for_an_association(rng):
    X, Y = rng.normal(size=(1150, 2)), rng.normal(size=(1150, 6))
    model = AC((12, 6)).fit(np.tile(X[:150], (6, 1)), np.tile(Y[:150], (6, 1)))
    assert np.isinf(model.result_.attrs["smoothing"])
