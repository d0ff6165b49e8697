"""The explorer's state, without a browser."""

import re
import subprocess
import sys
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
from dcviz.analysis.evaluation import analyses
from dcviz.app import text
from dcviz.app.panels.live_html import Words
from dcviz.app.runtime.trainer import LiveTrainer


@pytest.fixture
def stripes(stripes):
    return stripes[:300].copy()


def headline(explorer):
    return text.headline(explorer.result, explorer.error)


def control(page, name):
    parts = (*page.select(pn.widgets.Widget), *page.select(Words))
    (found,) = (w for w in parts if f"dcviz-{name}" in w.css_classes)
    return found


def button(page, label):
    (found,) = (own for own in page.select(pn.widgets.Button) if own.label == label)
    return found


def choose_each(page, *menus):
    for menu in (control(page, name) for name in menus):
        for value in menu.values:
            menu.value = value


def open_each_tab(page):
    (tabs,) = page.select(pn.Tabs)
    for index in range(len(tabs)):
        tabs.active = index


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
    assert explorer.score == pytest.approx(explorer.model.score(X, y), rel=0.2)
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
    for slider.value in range(4, 7):
        pass
    assert explorer.labels.nunique() == explorer.model.n_clusters == 6
    assert len(first.result_["prototypes"]) == first.n_clusters == 3
    assert isinstance(explorer.ipywidget(), ipywidgets.Widget)


def test_wherever_the_sliders_were_the_fit_settles_on_the_fresh_one(letters):
    few = letters[letters["letter"] < "F"][:400]
    explorer = dcviz.explore(few, target="letter", n_clusters=4)
    fresh, labels = explorer.score, explorer.labels
    for k, weight in [(6, 0.4), (4, 0.0)]:
        explorer.param.update(n_clusters=k, vq_weight=weight)
        explorer.wait()
    assert explorer.score == pytest.approx(fresh)
    assert adjusted_rand_score(labels, explorer.labels) == 1


@pytest.mark.parametrize("settings", [{"n_clusters": 3}, {"method": "som", "shape": (4, 4)}])
def test_shuffled_labels_find_nothing(stripes, settings, rng):
    stripes["kind"] = rng.permutation(stripes["kind"])
    assert "Nothing found" in headline(dcviz.explore(stripes, "kind", **settings))


def test_an_error_is_shown_and_the_next_change_recovers(stripes):
    explorer = dcviz.explore(stripes, target="kind", n_clusters=3)
    explorer.features = []
    assert "no feature" in headline(explorer)
    assert explorer.labels.nunique() == 3
    explorer.param.update(features=["signal"], n_clusters=4)
    assert "error" not in headline(explorer).replace("standard error", "")
    assert explorer.labels.nunique() == 4


def test_identifiers_and_suggested_roles_stay_out_of_the_features(stripes):
    table = stripes.assign(row=range(300), name=[f"n{i}" for i in range(300)])
    assert dcviz.explore(table, "kind", n_clusters=1).features == ["signal", "noise"]
    vowels = dcviz.explore(dcviz.datasets.load("vowels"), n_clusters=1)
    assert vowels.features == [f"feature_{i}" for i in range(10)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"target": "Kinds"}, "Did you mean 'kind'"),
        ({"target": "kind", "features": ["x"]}, "no column 'x'"),
        ({"target": "kind", "clusters": 3}, "no setting 'clusters'"),
        ({"target": "kind", "method": "tsne"}, "method must be"),
        ({"target": pd.Series([1, 2])}, "not values"),
        ({"target": "signal", "event": "signal"}, "both the target and its event"),
        ({"target": "kind", "ahead": 1}, "name the time"),
        ({}, "Say which column"),
    ],
)
def test_bad_arguments_are_named(stripes, arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        dcviz.explore(stripes, **arguments)


@pytest.mark.parametrize("name", ["vowels", "bankruptcy", "california", "counties"])
def test_every_view_of_a_bundled_table_draws(name, caplog):
    table = dcviz.datasets.load(name)
    explorer = dcviz.explore(table[:: max(len(table) // 300, 1)], n_clusters=3)
    page = explorer.__panel__()
    explorer.select(0)
    menus = {kind for menu in page.select(pn.widgets.Select) for kind in menu.css_classes}
    choose_each(page, "projection", *(["measure"] if "dcviz-measure" in menus else []))
    open_each_tab(page)
    explorer.n_clusters = 1
    assert explorer.labels.nunique() == 1
    assert not caplog.records


def test_copied_rows_do_not_pass_for_a_finding(rng):
    table = pd.DataFrame(rng.normal(size=(60, 3))).assign(y=rng.integers(0, 2, 60))
    assert "Nothing found" in headline(dcviz.explore(pd.concat([table] * 6), "y", n_clusters=8))


def test_selecting_waits_for_the_clusters_and_refuses_others(stripes):
    explorer = dcviz.explore(stripes, "kind", n_clusters=3)
    explorer.n_clusters = 4
    explorer.select(3)
    assert len(explorer.selection) > 0
    with pytest.raises(ValueError, match="from 0 to 3"):
        explorer.select(4)


@pytest.mark.parametrize(
    "settings",
    [
        {"shape": (4, 4)},
        {"lattice": "rect", "shape": (3, 7)},
        {"shape": (1, 9), "distance": "local"},
        {"shape": (1, 1)},
    ],
)
def test_every_view_of_a_map_draws(stripes, settings, caplog):
    explorer = dcviz.explore(
        stripes, "kind", method="som", n_epochs=4, density="logistic", **settings
    )
    page = explorer.__panel__()
    explorer.select(0)
    choose_each(page, "map")
    pd.testing.assert_frame_equal(explorer.selection, stripes[explorer.regions == 0])
    np.testing.assert_array_equal(explorer.labels, explorer.model.predict(stripes))
    assert not caplog.records


def test_regions_need_no_retraining_and_the_mix_no_new_density(stripes):
    explorer = dcviz.explore(stripes, "kind", method="som", shape=(4, 4), n_epochs=4)
    first = explorer.model.result_
    explorer.n_regions = 3
    assert explorer.regions.nunique() == 3
    assert explorer.model.result_ is first
    for mix in (0, 0.5):
        explorer.fisher_mix = mix
        explorer.wait()
    assert np.shares_memory(explorer.model.result_["gate_normals"], first["gate_normals"])


def test_a_map_leaves_out_what_restates_location_and_rows_that_have_none(caplog):
    table = dcviz.datasets.load("counties").iloc[::5, :9]
    table = table.assign(easting=table["lon"] * 8e4, fips=table["fips"].astype(int))
    table.loc[:10, "lat"] = np.nan
    explorer = dcviz.explore(table, coords=("lon", "lat"), n_clusters=(12, 3))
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
    assert explorer.score > 0.9
    explorer.paired = []
    assert "no column to pair" in explorer.error
    assert not caplog.records


def test_a_text_column_is_described_by_its_words(caplog, tmp_path):
    table = dcviz.datasets.load("glosses")
    table = table[:: len(table) // 1200]
    explorer = dcviz.explore(table, n_clusters=4)
    page = explorer.__panel__()
    for explorer.geometry in ("simplex", "sphere"):
        explorer.wait()
        choose_each(page, "projection")
    assert "two columns" not in control(page, "projection").options
    np.testing.assert_array_equal(explorer.labels, explorer.model.predict(table))
    explorer.export(tmp_path / "all.zip")
    explorer.export(tmp_path / "profiles.csv", "profiles")
    descriptions = pd.read_csv(tmp_path / "profiles.csv")["description"]
    assert descriptions.str.contains(r"^plant \d+%.*flowers").any()
    assert explorer.score > 0.6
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
    explorer = dcviz.explore(stripes, "kind", method="topographic", shape=(2, 3))
    page = explorer.__panel__()
    explorer.shape = (3, 4)
    assert explorer.score > 1.1
    choose_each(page, "map")
    result = explorer.result
    assert result.inputs.method.baseline(result.model).shape == (3, 4)
    assert result.baseline.score < result.score
    assert not caplog.records


@pytest.mark.parametrize("seed", range(4))
def test_a_few_costly_misses_do_not_hide_a_finding(seed):
    table = pd.DataFrame(np.random.default_rng(seed).normal(size=(200, 2)))
    assert "Nothing" not in headline(dcviz.explore(table.assign(y=table[0] > 0), "y", n_clusters=2))


@pytest.mark.parametrize(
    "arguments",
    [
        {"target": "kind", "n_clusters": 2},
        {"target": "kind", "method": "som", "shape": (2, 2), "n_epochs": 2, "density": "logistic"},
        {"target": "kind", "method": "topographic", "shape": (1, 2)},
        {"features": ["signal"], "paired": ["noise"], "n_clusters": 2},
    ],
)
def test_missing_is_a_setting_that_encodes_anew_and_reaches_the_baseline(stripes, arguments):
    explorer = dcviz.explore(stripes, **arguments)
    first = explorer.result.encoder
    explorer.random_state = 1
    assert explorer.result.encoder is first
    explorer.missing = [-9999]
    result = explorer.result
    assert result.encoder is not first
    assert result.model.missing == result.inputs.method.baseline(result.model).missing == [-9999]
    assert explorer.changed_settings()["missing"] == [-9999]


def test_the_count_is_chosen_for_each_target_until_the_user_sets_it(stripes, use_folds):
    use_folds(3)
    explorer = dcviz.explore(stripes.assign(side=stripes["noise"] > 0), "kind")
    page = explorer.__panel__()
    slider = control(page, "n_clusters")
    assert slider.value == explorer.labels.nunique() == 3
    explorer.target = "side"
    assert explorer.labels.nunique() == slider.value == 2
    assert "n_clusters" not in explorer.changed_settings()
    slider.value = 4
    explorer.target = "kind"
    assert explorer.labels.nunique() == explorer.changed_settings()["n_clusters"] == 4


def test_a_click_restores_a_recoding(stripes):
    explorer = dcviz.explore(stripes.assign(code=stripes["kind"].str[0]), "kind", n_clusters=3)
    assert explorer.features == ["signal", "noise"]
    assert "code defines the target, and is left out" in headline(explorer)
    restore = button(explorer.__panel__(), "Use code")
    restore.clicks += 1
    assert "code" in explorer.model.result_["feature_column"]
    assert "code defines the target." in headline(explorer)
    assert not restore.visible


def test_the_ticked_features_come_back_with_their_target(stripes):
    table = stripes.assign(side=stripes["noise"] > 0, code=stripes["kind"].str[0], other=range(300))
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


def test_the_controls_read_a_number_in_every_way_and_hide_for_classes(rng, caplog):
    x = rng.normal(size=300)
    table = pd.DataFrame({"x": x, "months": rng.exponential(np.exp(x)).round(2) + 0.1})
    table["visits"] = rng.poisson(3 * table["months"])
    table["status"] = rng.choice(["Dead", "Alive"], 300)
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


def test_names_follow_their_clusters_and_a_listener_hears_of_all(stripes, tmp_path):
    explorer, heard = dcviz.explore(stripes, "kind", n_clusters=3), []
    explorer.on_change(lambda: heard.append((explorer.changed_settings(), explorer.picked)))
    lowest = int(explorer.labels[stripes["signal"].idxmin()])
    explorer.cluster_names = {lowest: "Low"}
    explorer.select(lowest)
    assert heard[-1][0]["cluster_names"] == {lowest: "Low"}
    assert heard[-1][1].cluster == lowest
    explorer.param.update(random_state=1)
    lowest = int(explorer.labels[stripes["signal"].idxmin()])
    assert explorer.cluster_names == {lowest: "Low"}
    explorer.export(tmp_path / "chosen.csv", "selection")
    saved = pd.read_csv(tmp_path / "chosen.csv")
    assert (set(saved["cluster_name"]), len(saved)) == ({"Low"}, len(explorer.selection))
    explorer.select()
    with pytest.raises(ValueError, match="Nothing is selected"):
        explorer.export(tmp_path / "chosen.csv", "selection")


def test_training_that_was_stopped_resumes_when_it_is_read(stripes):
    explorer = dcviz.explore(stripes, "kind", n_clusters=2)
    page = explorer.__panel__()
    explorer.n_clusters = 3
    explorer.hide(page)
    assert explorer.result.done
    assert explorer.labels.nunique() == 3


def test_a_stability_chart_goes_with_its_clusters_but_not_with_their_names(stripes, monkeypatch):
    monkeypatch.setattr(analyses, "N_RESAMPLES", 2)
    explorer = dcviz.explore(stripes, "kind", n_clusters=2)
    page = explorer.__panel__()
    open_each_tab(page)
    control(page, "analysis").value = "stability"
    button(page, "Run").clicks += 1
    evidence = explorer._pages[0]._views._tabbed[-1]
    assert evidence._trainer.wait(60)
    explorer.cluster_names = {0: "First"}
    explorer.wait()
    assert evidence.view.figure is not None
    assert "changed" not in control(page, "evidence").value
    explorer.n_clusters = 3
    explorer.wait()
    assert evidence.view.figure is None
    assert "Run it again" in control(page, "evidence").value


def test_errors_on_the_page_name_controls_and_no_arguments(stripes):
    explorer = dcviz.explore(stripes.assign(side=stripes["noise"] > 0), "kind", n_clusters=2)
    words, good = control(explorer.__panel__(), "headline"), {"features": ["signal", "noise"]}
    good |= {"n_clusters": 2, "geometry": "auto", "solver": "lbfgs", "outcome": "auto"}
    for wrong, advice in [
        ({"features": ["side"], "n_clusters": 9}, "slider"),
        ({"geometry": "simplex"}, "Cells"),
        ({"geometry": "simplex", "solver": "online"}, "Optimiser"),
        ({"outcome": "survival"}, "Read as"),
    ]:
        explorer.param.update(**good | wrong)
        assert explorer.error is not None, wrong
        shown = re.sub("<.*?>", "", words.html)
        assert advice in shown
        assert not re.search(r"\w=|n_samples|\bX\b|dcviz\.", shown)


def test_the_compactness_slider_is_bent_and_keeps_a_value_from_python(stripes):
    explorer = dcviz.explore(stripes, "kind", n_clusters=2)
    slider, weights = control(explorer.__panel__(), "vq_weight"), []
    for slider.value in (0.05, 0.5, 0.95, 1):
        weights.append(explorer.vq_weight)
    assert weights == [0.05, 0.33, 0.84, 1]
    explorer.vq_weight = 0.123
    assert 0.15 < slider.value < 0.2
    assert explorer.vq_weight == 0.123
    explorer.stop()


def test_a_target_that_is_taken_later_may_be_its_own_feature(rng):
    table = pd.DataFrame({"firm": np.repeat(range(80), 5), "year": np.tile(range(2000, 2005), 80)})
    table = table.assign(size=rng.normal(size=400), risky=table["firm"] % 2 == 0)
    roles = {"groups": "firm", "time": "year", "ahead": 1, "names": "firm"}
    explorer = dcviz.explore(table, "risky", **roles, n_clusters=2)
    assert explorer.features == ["size"]
    control(explorer.__panel__(), "features").value = ["size", "risky"]
    assert explorer.score > 0.8


def test_a_script_may_end_while_an_explorer_trains():
    code = "import dcviz; dcviz.explore(dcviz.datasets.load('vowels'), n_clusters=3).vq_weight=.3"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
