"""The workbench's state, without a browser."""

import gc
import threading
import time
import weakref
from urllib.parse import parse_qs

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import dcviz
from dcviz.app.runtime.progress import TaskQueue, checkpoint
from dcviz.app.workbench import Workbench, links
from dcviz.data.schema.recodings import giveaways
from dcviz.data.treatment import Reason


@pytest.fixture
def file(stripes, rng, tmp_path):
    stripes.insert(0, "id", np.arange(900))
    stripes.insert(1, "lon", 20 + stripes["signal"])
    stripes.insert(2, "lat", 60 + rng.random(900))
    stripes.insert(3, "age", ["about 5", *(rng.random(899) * 90).round(1)])
    stripes.to_csv(tmp_path / "a.csv", index=False)
    return tmp_path / "a.csv"


def linked(query):
    bench = Workbench()
    bench.start({k: [v.encode() for v in values] for k, values in parse_qs(query).items()})
    return bench


def test_roles_are_suggested_and_can_be_changed(file):
    bench = dcviz.explore(file)
    assert (bench.explorer.target, bench.explorer.features) == (
        "kind",
        ["lon", "lat", "signal", "noise"],
    )
    assert bench.explorer.inputs.left_out["age"] is Reason.STRAY_TEXT
    bench.explorer.n_clusters = 5
    bench.reread(as_numbers=["age"])
    bench.assign("noise", "left out")
    bench.assign("lon", "left out")
    bench.assign("lat", "weight")
    bench.reread(decimal=".")
    assert bench.model.result_["column"].values.tolist() == ["age", "signal"]
    assert (bench.explorer.columns.weights, bench.labels.nunique(), bench.setup.can_map) == (
        "lat",
        5,
        False,
    )
    bench.assign("kind", "feature")
    assert "as the target" in str(bench.problem)
    bench.assign("signal", "target")
    assert bench.model.result_["column"].values.tolist() == ["age", "kind"]


def test_each_method_keeps_its_settings_and_shares_the_columns(file, caplog):
    bench = dcviz.explore(file, n_clusters=4)
    bench.__panel__()
    bench.explorer.features = ["signal"]
    bench.switch("som")
    assert bench.explorer.features == ["signal"]
    bench.explorer.param.update(fisher_mix=0.5, target="noise")
    bench.switch("ac")
    assert (bench.setup.on_map, bench.explorer.paired) == (
        True,
        ["noise"],
    )  # signal is the longitude
    bench.switch("ac", on_map=False)
    assert (bench.explorer.features, bench.explorer.paired) == (["signal"], ["noise"])
    bench.switch("dc")
    assert (bench.explorer.n_clusters, bench.model.result_.attrs["target"]) == (4, "noise")
    bench.switch("som")
    assert bench.model.fisher_mix == 0.5
    assert not caplog.records


def test_an_unreadable_file_leaves_the_table_on_screen_until_an_option_settles_it(tmp_path):
    (tmp_path / "a.csv").write_text(
        "when,kind\n" + "".join(f"{i % 9 + 1}/2/2024,{i % 9 > 4}\n" for i in range(90))
    )
    bench = dcviz.explore("bankruptcy")
    bench.start()
    bench.open(tmp_path / "a.csv")
    assert (bench.problem.option, len(bench.labels)) == ("day_first", 132)
    bench.reread(day_first=True)
    assert (bench.problem, len(bench.labels)) == (None, 90)


def test_a_table_that_was_replaced_is_released(file):
    bench = dcviz.explore(file)
    bench.__panel__()
    first = weakref.ref(bench.explorer)
    bench.open("bankruptcy")
    time.sleep(0.8)  # a page's last frame is waited for
    gc.collect()
    assert first() is None


@pytest.mark.parametrize(
    "query",
    ["data=vowels&n_clusters=5&vq_weight=0.3&features=feature_0,feature_1&scale=None",
     "data=bankruptcy&method=som&shape=4,4&fisher_mix=0.5",
     "data=counties&method=ac&n_clusters=9,3"],
)  # fmt: skip
def test_a_link_leads_back_to_the_same_fit(query):
    bench = linked(query)
    labels, own = bench.labels, links.query_of(bench.setup, bench.explorer)
    assert bench.problem is None
    assert set(query.split("&")) <= set(own[1:].split("&"))
    assert linked(own[1:]).labels.equals(labels)


@pytest.mark.parametrize(
    ("query", "cause"),
    [("data=pyproject.toml", "no bundled table"), ("n_clusters=400", "at most 100"),
     ("vq_weight=7", "vq_weight"), ("data=vowels&target=x", "no column 'x'"), ("shape=3", "shape")],
)  # fmt: skip
def test_a_bad_link_is_explained_above_the_example(query, cause):
    bench = linked(query)
    assert len(bench.labels) == 20_000
    assert cause in str(bench.problem)


def test_only_what_gives_the_target_away_is_pointed_out(rng):
    classes = rng.choice(3, 600, p=[0.8, 0.15, 0.05])
    columns = {
        "code": np.array([7, 2, 4])[classes],
        "words": np.char.add(classes.astype(str), rng.choice(list("abcde"), 600)),
        "telling": classes + 0.5 * rng.normal(size=600),
        "names": np.arange(600).astype(str),
        "constant": 1.0,
    }
    order = np.argsort(classes)
    assert giveaways(pd.DataFrame(columns).iloc[order], classes[order]) == ["code", "words"]


def test_a_cancelled_change_reports_its_progress_and_leaves_the_screen_as_it_was(file):
    bench, stages, ended = dcviz.explore("bankruptcy"), [], threading.Event()
    before = bench.explorer, bench.setup

    def watch():
        if tasks.progress is None:
            ended.set()
            return
        stages.append(tasks.progress.stage)
        if len(stages) == 2:
            tasks.cancel()

    tasks = TaskQueue(watch, bench.refuse)
    tasks.submit(lambda: bench.open(file))
    assert ended.wait(60)
    assert stages == ["reading a.csv", "preparing the columns"]
    assert (bench.explorer, bench.setup) == before
    assert (bench.problem, bench.user_sheet) == (None, None)


def test_a_link_has_the_chosen_count_once_other_settings_have_moved():
    bench = linked("data=bankruptcy")
    bench.explorer.vq_weight = 0.8
    labels, query = bench.labels, links.query_of(bench.setup, bench.explorer)
    assert f"n_clusters={labels.nunique()}" in query
    assert adjusted_rand_score(linked(query[1:]).labels, labels) == 1


@pytest.mark.parametrize("stage", ["choosing the number of clusters", "cross-validating"])
def test_a_cancelled_first_fit_ends_at_its_next_step(file, stage, monkeypatch):
    bench, later, ended = dcviz.explore("bankruptcy"), [], threading.Event()
    before = bench.explorer

    def step(name, share):
        if later or name == stage:
            later.append(name)
            tasks.cancel()
        checkpoint(name, share)

    monkeypatch.setattr("dcviz.app.explorer.checkpoint", step)
    tasks = TaskQueue(lambda: tasks.busy or ended.set(), bench.refuse)
    tasks.submit(lambda: bench.open(file))
    assert ended.wait(60)
    assert later == [stage]
    assert bench.explorer is before
