"""The explorer's state, without a browser."""

import threading

import geopandas
import ipywidgets
import numpy as np
import pandas as pd
import panel as pn
import pytest
import shapely
from sklearn.metrics import adjusted_rand_score

import dcviz
from dcviz.app import text
from dcviz.app.runtime.trainer import LiveTrainer


def headline(explorer):
    return text.headline(explorer.result, explorer.error)


def test_the_newest_request_wins_and_stopping_ends_the_fit():
    gate, started, seen = threading.Semaphore(0), threading.Event(), []

    def run(name):
        for step in range(3):
            started.set()
            gate.acquire()
            yield name, step

    trainer = LiveTrainer(run, seen.append, seen.append)
    trainer.request("a")
    started.wait()
    for name in "bcd":
        trainer.request(name)
    gate.release(4)
    assert trainer.wait(5)
    assert seen == [("a", 0), ("d", 0), ("d", 1), ("d", 2)]
    started.clear()
    trainer.request("e")
    started.wait()
    trainer.stop()
    gate.release(3)
    assert trainer.wait(5)
    assert seen[4:] == [("e", 0)]


def test_model_labels_score_and_selection_agree(stripes):
    stripes.index = stripes.index[::-1] * 2
    explorer = dcviz.explore(stripes, target="kind", n_clusters=3)
    X, y = stripes[["signal", "noise"]], stripes["kind"]
    np.testing.assert_array_equal(
        explorer.labels, dcviz.DiscriminativeClustering(3).fit(X, y).labels_
    )
    assert explorer.score == pytest.approx(explorer.model.score(X, y), abs=0.1)
    np.testing.assert_array_equal(explorer.labels, explorer.model.predict(stripes))
    assert explorer.selection.empty
    explorer.select(1)
    pd.testing.assert_frame_equal(explorer.selection, stripes[explorer.labels == 1])
    explorer.select(rows=stripes["signal"] > 2)
    pd.testing.assert_frame_equal(explorer.selection, stripes[stripes["signal"] > 2])


def test_python_and_ipywidgets_retrain_and_an_earlier_model_is_left_alone(stripes):
    explorer = dcviz.explore(stripes, target="kind", n_clusters=3)
    first, slider = explorer.model, ipywidgets.IntSlider(3)
    slider.observe(lambda change: setattr(explorer, "n_clusters", change["new"]), "value")
    for slider.value in range(4, 12):
        pass
    assert explorer.labels.nunique() == explorer.model.n_clusters == 11
    assert len(first.result_["prototypes"]) == first.n_clusters == 3
    assert isinstance(explorer.ipywidget(), ipywidgets.Widget)


def test_wherever_the_sliders_were_the_fit_settles_on_the_fresh_one(letters):
    explorer = dcviz.explore(letters, target="letter", n_clusters=10)
    fresh, labels = explorer.score, explorer.labels
    for k, weight in [(2, 1.0), (30, 0.4), (10, 0.0)]:
        explorer.param.update(n_clusters=k, vq_weight=weight)
        explorer.wait()
    assert explorer.score == pytest.approx(fresh)
    assert adjusted_rand_score(labels, explorer.labels) == 1


def test_shuffled_labels_find_nothing(letters, rng):
    assert "bits about letter on unseen rows" in headline(dcviz.explore(letters, "letter"))
    shuffled = letters.assign(letter=rng.permutation(letters["letter"]))
    assert "Nothing found" in headline(dcviz.explore(shuffled, "letter"))


def test_an_error_is_shown_and_the_next_change_recovers(stripes):
    explorer = dcviz.explore(stripes, target="kind", n_clusters=3)
    explorer.features = []
    assert "no feature" in headline(explorer)
    assert explorer.labels.nunique() == 3
    explorer.param.update(features=["signal"], n_clusters=4)
    assert "error" not in headline(explorer).replace("standard error", "")
    assert explorer.labels.nunique() == 4


def test_identifiers_and_suggested_roles_stay_out_of_the_features(stripes):
    table = stripes.assign(row=range(900), name=[f"n{i}" for i in range(900)])
    assert dcviz.explore(table, "kind").features == ["signal", "noise"]
    vowels = dcviz.explore(dcviz.datasets.load("vowels"))
    assert vowels.features == [f"feature_{i}" for i in range(10)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"target": "Kinds"}, "Did you mean 'kind'"),
        ({"target": "kind", "features": ["x"]}, "no column 'x'"),
        ({"target": "kind", "clusters": 3}, "no setting 'clusters'"),
        ({"target": "kind", "method": "tsne"}, "method must be"),
        ({}, "Say which column"),
    ],
)
def test_bad_arguments_are_named(stripes, arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        dcviz.explore(stripes, **arguments)


@pytest.mark.parametrize("name", ["vowels", "bankruptcy", "california", "counties"])
def test_every_view_of_a_bundled_table_draws(name, caplog):
    explorer = dcviz.explore(dcviz.datasets.load(name))
    page = explorer.__panel__()
    menus = {menu.css_classes[0]: menu for menu in page.select(pn.widgets.Select)}
    explorer.select(0)
    for menu in (menus["dcviz-projection"], menus["dcviz-measure"]):
        for value in menu.values:
            menu.value = value
    (tabs,) = page.select(pn.Tabs)
    for index in range(len(tabs)):
        tabs.active = index
    explorer.n_clusters = 1
    assert explorer.labels.nunique() == 1
    assert not caplog.records


def test_copied_rows_do_not_pass_for_a_finding(rng):
    table = pd.DataFrame(rng.normal(size=(150, 3))).assign(y=rng.integers(0, 2, 150))
    assert "Nothing found" in headline(dcviz.explore(pd.concat([table] * 6), "y", n_clusters=20))


def test_selecting_waits_for_the_clusters_and_refuses_others(stripes):
    explorer = dcviz.explore(stripes, "kind", n_clusters=3)
    explorer.n_clusters = 6
    explorer.select(5)
    assert len(explorer.selection) > 0
    with pytest.raises(ValueError, match="from 0 to 5"):
        explorer.select(6)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"lattice": "rect", "shape": (3, 7)},
        {"shape": (1, 9), "distance": "local"},
        {"shape": (1, 1)},
    ],
)
def test_every_view_of_a_map_draws(stripes, settings, caplog):
    explorer = dcviz.explore(stripes, "kind", method="som", **settings)
    page = explorer.__panel__()
    (menu,) = (m for m in page.select(pn.widgets.Select) if "dcviz-map" in m.css_classes)
    explorer.select(0)
    for value in menu.values:
        menu.value = value
    pd.testing.assert_frame_equal(explorer.selection, stripes[explorer.regions == 0])
    np.testing.assert_array_equal(explorer.labels, explorer.model.predict(stripes))
    assert not caplog.records


def test_regions_need_no_retraining_and_the_mix_no_new_density(stripes):
    explorer = dcviz.explore(stripes, "kind", method="som")
    first = explorer.model.result_
    explorer.n_regions = 3
    assert explorer.regions.nunique() == 3
    assert explorer.model.result_ is first
    for mix in (0, 0.5):
        explorer.fisher_mix = mix
        explorer.wait()
    assert np.shares_memory(explorer.model.result_["gate_normals"], first["gate_normals"])


def test_a_map_of_shuffled_labels_finds_nothing(stripes, rng):
    stripes["kind"] = rng.permutation(stripes["kind"])
    assert "Nothing found" in headline(dcviz.explore(stripes, "kind", method="som"))


def test_a_map_leaves_out_what_restates_location_and_rows_that_have_none(caplog):
    table = dcviz.datasets.load("counties").iloc[:, :9]
    table = table.assign(easting=table["lon"] * 8e4, fips=table["fips"].astype(int))
    table.loc[:2, "lat"] = np.nan
    explorer = dcviz.explore(table, coords=("lon", "lat"), n_clusters=(70, 4))
    assert explorer.paired == [name for name in table if "homicide" in name]
    assert set(explorer.inputs.left_out) == {"fips", "county", "south", "easting"}
    np.testing.assert_array_equal(explorer.labels, explorer.model.predict(table))
    assert explorer.labels[:3].tolist() == [-1] * 3
    assert 0 < explorer.score < explorer.model.score(table, table)

    shapes, colours = explorer.region_map().geometry, explorer.result.colours
    first, second = shapes.sindex.query(shapes, "intersects")
    assert np.all((colours[first] != colours[second]) | (first == second))
    page = explorer.__panel__()
    explorer.select(3)
    pd.testing.assert_frame_equal(explorer.selection, table[explorer.labels == 3])
    (menu,) = (m for m in page.select(pn.widgets.Select) if "dcviz-colour" in m.css_classes)
    for value in menu.values:
        menu.value = value
    page.select(pn.widgets.Checkbox)[0].value = True
    explorer.n_clusters = 5
    assert explorer.labels.max() == 4
    assert not caplog.records


def test_polygons_and_a_target_get_the_same_map(rng, caplog):
    x, y = np.mgrid[:20, :20].reshape(2, -1) * 500.0 + [[380_000], [6_670_000]]
    columns = {"side": x > x.mean(), "noisy": x + 900 * rng.normal(size=400)}
    table = geopandas.GeoDataFrame(columns, geometry=shapely.box(x, y, x + 500, y + 500), crs=3067)
    for target in ("side", None):
        explorer = dcviz.explore(table, target, n_clusters=2)
        explorer.__panel__()
        explorer.select(0)
        assert explorer.result.verdict.found
        assert explorer.selection.crs == table.crs
        assert explorer.region_map().to_crs(3067).area.sum() == pytest.approx(1e8, rel=1e-3)
    assert not caplog.records


def test_two_column_sets_show_side_by_side(stripes, caplog):
    stripes["echo"] = stripes["signal"] ** 2
    explorer = dcviz.explore(stripes, features=["signal", "noise"], paired="echo", n_clusters=3)
    explorer.__panel__()
    assert explorer.score > 1.3
    explorer.paired = []
    assert "no column to pair" in explorer.error
    assert not caplog.records


def test_a_text_column_is_described_by_its_words(caplog, tmp_path):
    table = dcviz.datasets.load("glosses")
    explorer = dcviz.explore(table)
    page = explorer.__panel__()
    (menu,) = (m for m in page.select(pn.widgets.Select) if "dcviz-projection" in m.css_classes)
    for explorer.geometry in ("simplex", "sphere"):
        explorer.wait()
        for value in menu.values:
            menu.value = value
    np.testing.assert_array_equal(explorer.labels, explorer.model.predict(table))
    explorer.export(tmp_path / "all.zip")
    explorer.export(tmp_path / "profiles.csv", "profiles")
    assert (
        pd.read_csv(tmp_path / "profiles.csv")["description"]
        .str.contains(r"% plant \(.*flowers")
        .any()
    )
    assert explorer.score > 1
    assert not caplog.records


def test_the_fisher_slider_changes_the_algorithm(stripes, caplog):
    explorer = dcviz.explore(stripes, "kind", n_clusters=3)
    explorer.__panel__()
    scores = {}
    for explorer.fisher_mix in (1, 0):
        scores[explorer.fisher_mix] = explorer.score
    assert isinstance(explorer.model, dcviz.FisherKMeans)
    assert scores[1] > 1.3 > scores[0]
    explorer.vq_weight = 0.1
    assert isinstance(explorer.model, dcviz.DiscriminativeClustering)
    assert not caplog.records


def test_topographic_dc_has_the_maps_views(stripes, caplog):
    explorer = dcviz.explore(stripes, "kind", method="topographic")
    page = explorer.__panel__()
    (menu,) = (m for m in page.select(pn.widgets.Select) if "dcviz-map" in m.css_classes)
    explorer.shape = (3, 4)
    assert explorer.score > 1.2
    for value in menu.values:
        menu.value = value
    result = explorer.result
    assert result.inputs.method.baseline(result.model).shape == (3, 4)
    assert result.baseline.score < result.score
    assert not caplog.records


def test_a_few_costly_misses_do_not_hide_a_finding():
    for seed in range(8):
        table = pd.DataFrame(np.random.default_rng(seed).normal(size=(200, 2)))
        assert "Nothing" not in headline(
            dcviz.explore(table.assign(y=table[0] > 0), "y", n_clusters=2)
        )
    assert "Nothing" not in headline(dcviz.explore(dcviz.datasets.load("vowels")))


@pytest.mark.parametrize("method", ["dc", "som", "topographic", "ac"])
def test_missing_is_a_setting_that_encodes_anew_and_reaches_the_baseline(stripes, method):
    roles = {"features": ["signal"], "paired": ["noise"]} if method == "ac" else {"target": "kind"}
    explorer = dcviz.explore(stripes, method=method, **roles)
    first = explorer.result.encoder
    explorer.random_state = 1
    assert explorer.result.encoder is first
    explorer.missing = [-9999]
    result = explorer.result
    assert result.encoder is not first
    assert result.model.missing == result.inputs.method.baseline(result.model).missing == [-9999]
    assert explorer.changed_settings()["missing"] == [-9999]


def test_the_count_is_chosen_for_each_target_until_the_user_sets_it(stripes):
    explorer = dcviz.explore(stripes.assign(side=stripes["noise"] > 0), "kind")
    page = explorer.__panel__()
    (slider,) = (
        s for s in page.select(pn.widgets.IntSlider) if "dcviz-n_clusters" in s.css_classes
    )
    assert slider.value == explorer.labels.nunique() == 3
    explorer.target = "side"
    assert explorer.labels.nunique() == slider.value == 2
    assert "n_clusters" not in explorer.changed_settings()
    slider.value = 4
    explorer.target = "kind"
    assert explorer.labels.nunique() == explorer.changed_settings()["n_clusters"] == 4


def test_a_click_restores_a_recoding(stripes):
    explorer = dcviz.explore(stripes.assign(code=stripes["kind"].str[0]), "kind")
    assert explorer.features == ["signal", "noise"]
    assert "code defines the class, and is left out" in headline(explorer)
    (button,) = (b for b in explorer.__panel__().select(pn.widgets.Button) if b.label == "Use code")
    button.clicks += 1
    assert "code" in explorer.model.result_["feature_column"]
    assert "code defines the class." in headline(explorer)
    assert not button.visible


def test_the_ticked_features_come_back_with_their_target(stripes):
    table = stripes.assign(side=stripes["noise"] > 0, code=stripes["kind"].str[0], other=range(900))
    explorer = dcviz.explore(table.assign(other=table["other"] % 7), "kind", n_clusters=2)
    explorer.target = "other"
    assert explorer.features == ["signal", "noise", "kind", "side", "code"]
    explorer.features = ["signal", "kind", "side", "code"]
    explorer.target = "kind"
    assert explorer.features == ["signal", "side", "other"]
    explorer.features = ["signal", "side", "code", "other"]
    for explorer.target in ("side", "other", "kind"):
        assert explorer.target not in explorer.features
    assert explorer.features == ["signal", "side", "code", "other"]
    explorer.stop()


def control(page, name):
    (found,) = (w for w in page.select(pn.widgets.Widget) if f"dcviz-{name}" in w.css_classes)
    return found


def test_the_controls_read_a_number_in_every_way_and_hide_for_classes(rng, caplog):
    x = rng.normal(size=200)
    table = pd.DataFrame({"x": x, "months": rng.exponential(np.exp(x)).round(2) + 0.1})
    table["visits"] = rng.poisson(3 * table["months"])
    table["status"] = rng.choice(["Dead", "Alive"], 200)
    explorer = dcviz.explore(table, "months", event="status=Dead", n_clusters=2)
    page = explorer.__panel__()
    reading = control(page, "reading")
    assert (explorer.result.target.outcome, reading.value) == ("survival", "time until status=Dead")
    assert "status" not in control(page, "features").options
    control(page, "target").value = "status"
    assert (explorer.error, explorer.event, reading.visible) == (None, None, False)

    control(page, "target").value = "visits"
    reading.value = "counts per months"
    assert explorer.result.target.response.columns == ["visits", "months"]
    assert explorer.features == ["x", "status"]
    explorer.param.update(exposure=None, bins=np.array([2, 5]))
    assert (len(explorer.result.target.classes), reading.value) == (3, "bins at 2, 5")
    control(page, "targets").value = ["months"]
    assert (explorer.result.target.outcome, explorer.target) == ("amounts", ["visits", "months"])
    assert explorer.changed_settings() == {"n_clusters": 2}
    assert not caplog.records
