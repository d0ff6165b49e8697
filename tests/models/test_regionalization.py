"""Connected regions. Shapely's unions of squares, and enumeration, are the witnesses."""

import itertools
import pickle
import re

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from typer.testing import CliRunner

import dcviz
from dcviz.cli import app
from dcviz.core.regions.attributes import Attributes
from dcviz.core.regions.graph import Graph

SIDE = 1000


def squares(land):
    """The squares where a mask is true, in metres, with their column `x` and row `y`."""
    x, y = np.nonzero(land)
    shapes = shapely.box(*(SIDE * np.array([x, y, x + 1, y + 1]) + 10_000))
    return geopandas.GeoDataFrame({"x": x, "y": y}, geometry=shapes)


def pieces(table, labels):
    """Count the pieces of each region. Squares that meet at a corner are two."""
    return shapely.get_num_geometries(table.dissolve(np.asarray(labels)).geometry.values).tolist()


def points_of(table, rng):
    return table.centroid.get_coordinates() + rng.uniform(-0.3, 0.3, (len(table), 2)) * SIDE


def pairs_of(graph):
    return set(map(tuple, graph.edges.tolist()))


@pytest.fixture(scope="module")
def rings():
    """Three zones that no convex cells can give: a disc, a ring round it, and the rest."""
    table, rng = squares(np.ones((24, 24))), np.random.default_rng(1)
    zone = np.digitize(np.hypot(table["x"] - 11.5, table["y"] - 11.5), [5, 10])
    levels = np.array([[0, 1], [3, 0], [0, -2]])[zone]
    table[["u", "v"]] = levels + rng.normal(scale=0.6, size=levels.shape)
    return table.assign(zone=zone, people=rng.integers(1, 200, len(table)))


@pytest.fixture(scope="module")
def model(rings):
    return dcviz.Regionalization(3, floor=3000).fit(rings, rings[["u", "v"]], size=rings["people"])


@pytest.fixture
def bay():
    """Two shores that are alike where they face each other, joined only at the head of the bay."""
    land = np.ones((7, 16), bool)
    land[3, 2:] = False
    table = squares(land)
    return table.assign(u=table["y"] // 4 + table["x"] / 100, v=np.cos(table["y"] / 3))


# The graph and the criterion.


@given(st.integers(0, 10_000))
def test_polygons_are_neighbours_if_they_share_a_stretch_of_border(seed):
    rng, bricks = np.random.default_rng(seed), []
    for row in range(4):  # a wall, whose joints meet the next row in a T, or at a corner
        joints = np.unique([0, *rng.integers(1, 9, 3), 9])
        bricks += list(shapely.box(joints[:-1], row, joints[1:], row + 1))
    bricks = np.array(bricks)
    graph = Graph.of_polygons(bricks, shapely.get_coordinates(shapely.centroid(bricks)))
    pairs = itertools.combinations(range(len(bricks)), 2)
    assert pairs_of(graph) == {(a, b) for a, b in pairs if (bricks[a] & bricks[b]).length > 0}


def test_an_island_joins_the_nearest_shore_and_not_the_nearest_centre():
    land = shapely.box([0, 0, 12], [0, 10, 8.4], [10, 1, 13], [10, 11, 9.4])
    land = np.append(land, shapely.box(10, 0, 18, 5))
    graph = Graph.of_polygons(land, shapely.get_coordinates(shapely.centroid(land)))
    assert pairs_of(graph) == {(0, 1), (0, 3), (0, 2)}


def test_points_on_a_lattice_have_four_neighbours_and_those_on_a_line_two():
    points = np.indices((5, 6)).reshape(2, -1).T.astype(float)
    pairs = itertools.combinations(range(30), 2)
    adjacent = {(a, b) for a, b in pairs if np.abs(points[a] - points[b]).sum() == 1}
    assert pairs_of(Graph.of_points(points)) == adjacent
    assert pairs_of(Graph.of_points(points[[0, 2, 1, 3]])) == {(0, 2), (1, 2), (1, 3)}


def test_the_slope_of_a_table_of_attributes(rng):
    outcome = Attributes()
    sums = outcome.statistics(rng.normal(1, size=(9, 3))).sum(axis=0)
    expected = approx_fprime(sums, outcome.log_likelihood, 1e-6)
    np.testing.assert_allclose(outcome.slope(sums), expected, atol=1e-4)


# What is promised of the regions.


@settings(max_examples=12)
@given(seed=st.integers(0, 10_000), count=st.integers(1, 9), tightness=st.floats(0, 0.8))
def test_regions_are_connected_and_reach_the_floor_at_every_step(seed, count, tightness):
    rng, land = np.random.default_rng(seed), np.ones((11, 11), bool)
    land[1::2, 1::2] = rng.random((5, 5)) < 0.5  # lakes
    table = squares(land)
    Y, size = rng.standard_t(2, (len(table), 2)), rng.integers(0, 20, len(table))
    floor = tightness * size.sum() / count
    for step in dcviz.Regionalization(count, floor).iter_fit(table, Y, size=size):
        labels = step.result["labels"].values
        assert pieces(table, labels) == [1] * count
        assert np.bincount(labels, size).min() >= floor
    np.testing.assert_allclose(step.result["region_size"], np.bincount(labels, size))


@pytest.mark.parametrize("as_points", [False, True])
def test_no_region_crosses_the_water(bay, as_points):
    X = bay.set_geometry(bay.centroid) if as_points else bay
    if as_points:  # one missing row of points could be a street
        X = X.set_geometry(X.geometry.where(X["x"] < 3, X.translate(2 * SIDE)))
        X = X.set_geometry(X.geometry.where(X["x"] != 3, X.translate(-SIDE)))
    labels = dcviz.Regionalization(4).fit_predict(X, bay[["u", "v"]])
    assert pieces(bay, labels) == [1] * 4


def test_islands_go_with_their_nearest_land(rng):
    land = np.zeros((14, 10), bool)
    land[:10] = land[12, 0] = land[13, 9] = True
    table = squares(land)
    is_north = (table["y"] >= 5) ^ (table["x"] > 10)  # each island is like the far half
    labels = dcviz.Regionalization(2).fit_predict(table, is_north)
    assert adjusted_rand_score(labels, table["y"] >= 5) == 1


def test_a_lone_outlier_is_no_region_unless_the_floor_allows_it(rings):
    Y = rings[["u", "v"]].copy()
    Y.iloc[100] = 1e4
    assert np.bincount(dcviz.Regionalization(4, scale=None).fit_predict(rings, Y)).min() >= 5
    free = dcviz.Regionalization(4, floor=1, scale=None, averaging=0)
    assert np.bincount(free.fit_predict(rings, Y)).min() == 1


@given(st.lists(st.integers(0, 9), min_size=8, max_size=14), st.integers(8, 20))
def test_an_impossible_floor_is_refused_with_the_most_regions_possible(sizes, floor):
    most = held = 0
    for size in sizes:  # along a road it is best to close each region as soon as it may be
        most, held = (most + 1, 0) if held + size >= floor else (most, held + size)
    road, y = squares(np.ones((len(sizes), 1))), np.arange(len(sizes)) % 2
    with pytest.raises(ValueError, match=f"allows (at most )?{most} "):
        dcviz.Regionalization(min(most + 2, len(sizes)), floor).fit(road, y, size=sizes)
    if most:
        labels = dcviz.Regionalization(most, floor).fit_predict(road, y, size=sizes)
        assert np.bincount(labels, sizes).min() >= floor


def test_the_count_in_a_refusal_can_be_had_and_is_near_the_ceiling(rings):
    Y, people = rings[["u", "v"]], rings["people"]
    floor = people.sum() / 12.9
    with pytest.raises(ValueError, match="of 'people' allows at most") as refusal:
        dcviz.Regionalization(20, floor).fit(rings, Y, size=people)
    assert re.search(r"at most (\d+)", str(refusal.value))[1] == "12"
    labels = dcviz.Regionalization(12, floor, random_state=5).fit_predict(rings, Y, size=people)
    assert pieces(rings, labels) == [1] * 12
    assert people.groupby(labels).sum().min() >= floor


def test_regions_nest_as_the_count_moves_and_then_settle(rings):
    def first(model):
        return next(model.iter_fit(rings, rings[["u", "v"]])).result["labels"].values

    cuts = [first(dcviz.Regionalization(count)) for count in (2, 5, 9)]
    warm = dcviz.Regionalization(6, warm_start=True).fit(rings, rings[["u", "v"]])
    more, fewer = (first(warm.frozen().set_params(n_clusters=count)) for count in (8, 4))
    for coarse, fine in [*itertools.pairwise(cuts), (fewer, warm.labels_), (warm.labels_, more)]:
        assert (pd.Series(coarse).groupby(fine).nunique() == 1).all()
        assert len(set(fine)) > len(set(coarse))


@pytest.mark.parametrize("outcome", ["table", "classes", "amount", "counts", "survival"])
def test_a_ring_is_found_under_every_outcome(rings, rng, outcome):
    zone, exposure = rings["zone"].to_numpy(), rng.uniform(0.5, 5, len(rings))
    rate = np.array([1, 12, 3])[zone]
    times = rng.exponential(1 / rate**2)
    y = {
        "table": rings[["u", "v"]],
        "classes": np.where(rng.random(len(zone)) < 0.2, "other", np.array(list("abc"))[zone]),
        "amount": rings["u"] + rings["v"],
        "counts": dcviz.Counts(rng.poisson(rate * exposure), exposure),
        "survival": dcviz.Survival(np.minimum(times, 1), times < 1),
    }[outcome]
    model = dcviz.Regionalization(3).fit(rings, y)
    assert pieces(rings, model.labels_) == [1, 1, 1]
    assert adjusted_rand_score(model.labels_, zone) > 0.7
    assert model.score(rings, y) > 0.3


def test_on_unseen_points_it_beats_connected_ward(rng):
    points = rng.uniform(2000, 12_000, (3000, 2))
    Y = np.sin(points @ rng.normal(size=(2, 5)) / 2500) + rng.normal(size=(3000, 5))
    model = dcviz.Regionalization(10, scale=None).fit(points[:1000], Y[:1000])
    ward = AgglomerativeClustering(10, connectivity=Graph.of_points(points[:1000]).matrix.toarray())
    nearest = np.linalg.norm(points[1000:, None] - points[:1000], axis=2).argmin(axis=1)

    def explained(labels):
        errors = Y[1000:] - pd.DataFrame(Y[:1000]).groupby(labels).transform("mean").values[nearest]
        return 1 - np.sum(errors**2) / np.sum((Y[1000:] - Y[:1000].mean(axis=0)) ** 2)

    np.testing.assert_array_equal(model.predict(points[1000:]), model.labels_[nearest])
    assert model.explained(points[1000:], Y[1000:]) == pytest.approx(explained(model.labels_))
    assert explained(model.labels_) > 1.08 * explained(ward.fit_predict(Y[:1000]))


def test_borders_that_part_the_training_classes_exactly_still_score_well_on_new_points(rings, rng):
    table = rings.sample(frac=1, random_state=0)
    X, y = points_of(table, rng), table["zone"].astype(str)
    model = dcviz.Regionalization(3).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.5


def test_full_compactness_gives_shorter_borders(rings):
    fits = (dcviz.Regionalization(6, vq_weight=w).fit(rings, rings[["u", "v"]]) for w in (0, 1))
    loose, compact = (rings.dissolve(fit.labels_).length.sum() for fit in fits)
    assert compact < 0.9 * loose


# The estimator.


def test_a_new_place_takes_the_polygon_that_holds_it_or_the_nearest():
    fields = shapely.box([10_000, 19_000, 19_500, 9000], 0, [19_000, 19_500, 20_000, 10_000], 900)
    model = dcviz.Regionalization(2).fit(geopandas.GeoSeries(fields), list("abba"))
    new = geopandas.GeoSeries.from_xy([18_900, 19_100, 18_900, 50_000], [400, 400, 2000, 0])
    new[4] = None
    large, small = model.labels_[:2]
    assert model.predict(new).tolist() == [large, small, large, small, -1]


def test_all_ways_to_the_labels_agree_in_any_order_of_rows(rings, model, rng, tmp_path):
    shuffled = rings.sample(frac=1, random_state=1)
    again = dcviz.Regionalization(3, floor=3000)
    again.fit(shuffled, shuffled[["u", "v"]], size=shuffled["people"])
    model.save(tmp_path / "model.nc")
    loaded = dcviz.load(tmp_path / "model.nc")
    xr.testing.assert_identical(loaded.result_, model.result_)
    for own in (model, again, loaded, pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(own.predict(rings), model.labels_)
    np.testing.assert_array_equal(loaded.transform(rings).argmin(axis=1), model.labels_)


def test_repeated_and_missing_places_and_a_messy_table(rings, rng):
    X = pd.concat([points_of(rings, rng)] * 2, ignore_index=True)
    Y = pd.concat([rings[["u", "v"]]] * 2, ignore_index=True).mask(rng.random(X.shape) < 0.2)
    Y["kind"], size = rng.choice(["a", "b", None], len(X)), rng.choice([1, np.nan], len(X))
    X.iloc[:5, 0], size[:5] = np.nan, 1000
    labels = dcviz.Regionalization(5, floor=100).fit_predict(X, Y, size=size)
    assert labels[:5].tolist() == [-1] * 5
    np.testing.assert_array_equal(labels[5 : len(rings)], labels[len(rings) + 5 :])
    assert np.bincount(labels[5:], np.nan_to_num(size[5:])).min() >= 100


def test_weights_decide_which_rows_count(rings):
    is_first = np.arange(2 * len(rings)) < len(rings)
    both, y = pd.concat([rings] * 2, ignore_index=True), np.r_[rings["x"] < 12, rings["y"] < 12]
    for rows in (is_first, ~is_first):
        labels = dcviz.Regionalization(2).fit_predict(both, y, sample_weight=0.01 + rows)
        assert adjusted_rand_score(labels[rows], y[rows]) == 1


def test_a_grid_search_passes_the_sizes_on(rings, rng):
    search = GridSearchCV(dcviz.Regionalization(floor=9000), {"n_clusters": [1, 2]}, cv=2)
    table = rings.sample(frac=1, random_state=0)
    search.fit(points_of(table, rng), table["zone"].astype(str), size=table["people"])
    assert table["people"].groupby(search.best_estimator_.labels_).sum().ge(9000).sum() == 2


@pytest.mark.parametrize(
    ("parameters", "inputs", "cause"),
    [
        ({"n_clusters": 200}, {}, "only 98 distinct places"),
        ({"floor": -1}, {}, "floor must be"),
        ({"floor": 99}, {}, "allows 0 regions: the whole map has 98"),
        ({}, {"size": -np.ones(98)}, "cannot be negative"),
        ({}, {"size": ["many"] * 98}, "must be numbers"),
        ({}, {"size": np.ones(5)}, "98 rows"),
        ({}, {"y": None}, "requires y"),
        ({}, {"X": np.ones((98, 3))}, "two numeric columns"),
    ],
)
def test_bad_input_is_named(bay, parameters, inputs, cause):
    with pytest.raises(ValueError, match=cause):
        dcviz.Regionalization(**parameters).fit(**{"X": bay, "y": bay[["u", "v"]]} | inputs)


def test_a_row_that_totals_the_others_is_pointed_out(bay):
    with pytest.warns(UserWarning, match="In row 0, 'size' is as much as in all other rows"):
        dcviz.Regionalization(2, 10).fit(bay, bay["u"], size=[97] + [1] * 97)


# Its shapes, the explorer and the command line.


@pytest.mark.parametrize("as_points", [False, True])
def test_the_shapes_hold_their_own_places(rings, rng, as_points):
    points = points_of(rings, rng)
    X = points if as_points else rings
    model = dcviz.Regionalization(5).fit(X, rings[["u", "v"]], size=rings["people"])
    shapes = dcviz.regions(model, X)
    assert shapes.is_valid.all()
    assert shapely.intersects_xy(shapes.geometry.values[model.labels_], *points.T.values).all()
    assert shapes["size"].tolist() == rings["people"].groupby(model.labels_).sum().tolist()
    np.testing.assert_allclose(shapes["u"], rings["u"].groupby(model.labels_).mean())


@pytest.mark.parametrize("roles", [{"paired": ["u", "v"], "n_clusters": (3, 3)}, {"target": "u"}])
def test_an_explorer_frees_its_borders_and_keeps_the_last_fit_under_too_high_a_floor(rings, roles):
    explorer = dcviz.explore(rings.drop(columns="zone"), **{"n_clusters": 3} | roles)
    convex, total = explorer.score, rings["people"].sum()
    explorer.param.update(size="people", floor=3000)
    assert (explorer.error, explorer.borders) == (None, "free")
    assert explorer.score > 2 * convex
    assert pieces(rings, explorer.labels) == [1, 1, 1]
    explorer.floor = total / 2.5
    assert "at most 2 connected regions" in explorer.error
    assert explorer.labels.nunique() == 3


def test_a_floor_that_only_the_whole_map_can_meet_still_gets_a_verdict():
    table = squares(np.ones((60, 1))).assign(people=0.0, u=np.arange(60) // 10 + np.arange(60) % 2)
    table.loc[5::10, "people"] = 1000  # a fold that lacks one of the towns has too few
    explorer = dcviz.explore(table, "u", n_clusters=6, size="people", floor=1000)
    assert (explorer.error, explorer.result.verdict.verdict) == (None, "found")
    assert table["people"].groupby(explorer.labels).sum().tolist() == [1000] * 6


def test_from_a_file_to_a_file(bay, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bay.assign(people=10).set_crs(3067).to_file("bay.gpkg")
    lines = (
        "fit bay.gpkg --paired u,v --clusters 4 --size people --floor 200 --regions r.geojson "
        "--model m.nc --output a.csv --report r.html",
        "predict m.nc bay.gpkg --output b.csv",
    )
    for line in lines:
        run = CliRunner().invoke(app, line.split())
        assert run.exit_code == 0, run.output
    regions = geopandas.read_file("r.geojson")
    assert regions.geom_type.tolist() == ["Polygon"] * 4
    assert regions["size"].min() >= 200
    assert pd.read_csv("a.csv")["cluster"].equals(pd.read_csv("b.csv")["cluster"])
