"""The workbench's state, without a browser."""

import dataclasses
import gc
import io
import json
import threading
import time
import weakref
from urllib.parse import parse_qs, unquote_plus

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import dcviz
from dcviz.app.runtime.progress import TaskQueue, checkpoint
from dcviz.app.tables import Roles, Sheet, bundled
from dcviz.app.workbench import desk, sheet_of, shelf
from dcviz.app.workbench.columns import ColumnsPage
from dcviz.app.workbench.commands import commands_of
from dcviz.app.workbench.history import History
from dcviz.app.workbench.links import Link
from dcviz.app.workbench.new_rows import NewRows
from dcviz.app.workbench.notices import notices
from dcviz.app.workbench.setup import Setup
from dcviz.app.workbench.state import WorkbenchState
from dcviz.data.schema.recodings import giveaways
from dcviz.data.treatment import Reason
from dcviz.export.script import Origin
from dcviz.export.settings_file import SavedSettings

N_ROWS = 200


def table_of(seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=N_ROWS)
    columns = {
        "id": np.arange(N_ROWS),
        "lon": 20 + signal,
        "lat": 60 + rng.random(N_ROWS),
        "age": ["about 5", *(rng.random(N_ROWS - 1) * 90).round(1)],
        "signal": signal,
        "noise": rng.normal(size=N_ROWS),
        "kind": np.where(signal + 0.4 * rng.normal(size=N_ROWS) > 0, "a", "b"),
    }
    return pd.DataFrame(columns)


def upload(name="a.csv", table=None):
    table = table_of() if table is None else table
    return Sheet.of_file(Origin(name), table.to_csv(index=False).encode())


@pytest.fixture
def file(tmp_path):
    table_of().to_csv(tmp_path / "a.csv", index=False)
    return tmp_path / "a.csv"


FIRST = upload("first.csv", table_of(2))


def unopened(own_desk=None, first=FIRST):
    return WorkbenchState(first, own_desk or desk.Desk(), {"n_clusters": 2})


def page(query="", own_desk=None, first=FIRST):
    """The state behind a page that a browser with this desk has opened."""
    bench, parsed = unopened(own_desk, first), parse_qs(query, keep_blank_values=True)
    bench.start({name: [own.encode() for own in values] for name, values in parsed.items()})
    return bench


def test_roles_are_suggested_and_can_be_changed(file):
    bench = dcviz.explore(file, n_clusters=3)
    assert bench.explorer.target == "kind"
    assert bench.explorer.features == ["lon", "lat", "signal", "noise"]
    assert bench.explorer.inputs.left_out["age"] is Reason.STRAY_TEXT
    bench.explorer.n_clusters = 2
    bench.reread(as_numbers=["age"])
    bench.assign(["noise", "lon"], "left out")
    bench.assign("lat", "weight")
    assert bench.model.result_["column"].values.tolist() == ["age", "signal"]
    assert (bench.explorer.columns.weights, bench.labels.nunique()) == ("lat", 2)
    assert not bench.setup.can_map
    bench.assign("kind", "feature")
    assert "as the target" in str(bench.problem)
    bench.assign("signal", "target")
    assert bench.model.result_["column"].values.tolist() == ["age", "kind"]
    bench.keep_only(["noise"])
    assert bench.explorer.features == ["noise"]
    json.dumps(dataclasses.asdict(bench.setup))


@pytest.mark.parametrize(
    "role", ["target", "text", "weight", "group", "time", "event", "longitude"]
)
def test_a_role_that_is_given_and_taken_back_changes_no_other(role):
    sheet = upload()
    before = Roles.suggested(sheet).given(["lat"], "left out", False)
    roles = before.given(["noise"], role, False).after(before, sheet)
    back = ("kind", "target") if role == "target" else ("noise", "feature")
    roles = roles.given([back[0]], back[1], False).after(roles, sheet)
    assert (roles.targets, set(roles.features)) == (("kind",), {"lon", "signal", "noise"})


def test_each_method_keeps_its_settings_and_shares_the_columns(file, caplog):
    bench = dcviz.explore(file, n_clusters=3)
    bench.__panel__()
    bench.explorer.features = ["signal"]
    bench.switch("som")
    assert bench.explorer.features == ["signal"]
    bench.explorer.param.update(fisher_mix=0.5, density="logistic", shape=(3, 3), target="noise")
    bench.switch("ac")
    # The signal is the longitude.
    assert (bench.setup.on_map, bench.explorer.paired) == (True, ["noise"])
    bench.switch("ac", on_map=False)
    assert (bench.explorer.features, bench.explorer.paired) == (["signal"], ["noise"])
    bench.switch("dc")
    assert (bench.explorer.n_clusters, bench.model.result_.attrs["target"]) == (3, "noise")
    bench.switch("som")
    assert bench.model.fisher_mix == 0.5
    assert not caplog.records


def test_undo_goes_back_through_settings_roles_and_tables():
    bench = page()
    bench.open(upload(), {"n_clusters": 2})
    for count in (3, 4, 3):  # one drag
        bench.explorer.n_clusters = count
    bench.explorer.vq_weight = 1
    bench.assign("noise", "left out")
    bench.assign("signal", "target")
    bench.assign("kind", "target")

    def shown():
        own = bench.explorer
        return own.target, len(own.features), own.n_clusters, own.vq_weight

    steps = [shown()]
    while bench.history.past:
        bench.undo()
        steps.append(shown())
    assert steps[0] == steps[2] == ("kind", 3, 3, 1)
    assert steps[3:] == [
        ("kind", 4, 3, 1),
        ("kind", 4, 3, 0),
        ("kind", 4, 2, 0),
        ("kind", 4, 2, 0),
    ]
    for step in steps[-2::-1]:
        bench.redo()
        assert shown() == step


def test_another_table_another_sheet_or_a_bad_file_loses_nothing(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        table_of().to_excel(book, sheet_name="May", index=False)
        table_of(1).to_excel(book, sheet_name="June", index=False)
    bench = page()
    bench.open(tmp_path / "book.xlsx", {"n_clusters": 2, "features": ["signal", "lat", "noise"]})
    bench.reread(leave_out=[["id", "is below", "10"]])
    setup = bench.setup
    bench.reread(sheet="June")
    bench.assign("lat", "left out")
    assert len(bench.explorer.labels) == N_ROWS
    bench.reread(sheet="May")
    bench.return_to(FIRST.key)
    bench.return_to(setup.table)
    bench.open(Sheet.of_file(Origin("bad.xlsx"), b"PK\3\4"))
    bench.switch("dc")
    assert "Cannot read bad.xlsx" in str(bench.problem)
    assert (bench.setup.roles, bench.setup.settings) == (setup.roles, setup.settings)
    assert len(bench.explorer.labels) == N_ROWS - 10


def test_an_unreadable_file_leaves_the_table_on_screen_until_an_option_settles_it():
    days = "".join(f"{i % 9 + 1}/2/2024,{i % 9 > 4}\n" for i in range(90))
    bench = page()
    bench.open(Sheet.of_file(Origin("a.csv"), f"when,kind\n{days}".encode()))
    assert (bench.problem.option, len(bench.explorer.labels)) == ("day_first", N_ROWS)
    bench.reread(day_first=True)
    assert (bench.problem, len(bench.explorer.labels)) == (None, 90)


def test_subtotals_are_pointed_out_and_can_be_left_out_and_taken_back():
    table = table_of().assign(area=["North", "South", "East", "North Subtotal"] * (N_ROWS // 4))
    bench = unopened()
    bench.open(upload(table=table), {"target": "kind", "n_clusters": 2})
    exclusion, count = bench.sheet.likely_totals
    commands = commands_of(bench)
    commands["leave_out"](*exclusion)
    assert (count, len(bench.explorer.labels), bench.sheet.likely_totals) == (50, 150, None)
    with pytest.raises(ValueError, match="no row where 'area' is 'West'"):
        commands["leave_out"]("area", "is", "West")
    commands["take_back"](list(exclusion))
    assert len(bench.explorer.labels) == N_ROWS


def test_a_reload_restores_a_file_for_its_own_browser_alone():
    bench = page()
    bench.open(upload("secret.csv"), {"n_clusters": 2, "features": ["signal", "noise", "lon"]})
    bench.explorer.n_clusters = 3
    bench.explorer.wait().cluster_names = {1: "Mine"}
    named, query = bench.explorer.labels == 1, bench.link.query
    assert not any(word in query for word in ("secret", "kind", "signal", "Mine"))
    for address in (query, ""):
        again = page(address, bench.desk)
        assert (again.setup, again.history.past) == (bench.setup, bench.history.past)
        names = again.explorer.result.names
        assert (again.explorer.labels == list(names).index("Mine")).equals(named)
    other = page(query)
    assert (other.sheet, other.files) == (FIRST, [FIRST])
    assert "only for the browser that opened it" in str(other.problem)
    again.forget()
    assert (again.files, again.desk.n_bytes) == ([FIRST], len(FIRST.content))
    assert "secret" not in repr((again.history, vars(again.desk)))


def test_clusters_keep_their_numbers_when_the_page_comes_back():
    bench = page()
    bench.open(upload("again.csv"), {"n_clusters": 2})
    for count in (5, 3):
        bench.explorer.n_clusters = count
        bench.explorer.wait()
    labels, fresh = bench.explorer.labels, page()
    fresh.open(upload("again.csv"), {"n_clusters": 3})
    assert not fresh.explorer.labels.equals(labels)
    assert page("", bench.desk).explorer.labels.equals(labels)


def filled(own_desk, name):
    sheet = upload(name)
    setup = Setup(sheet.key, sheet.origin)
    own_desk.keep(sheet, History(setup))
    return len(sheet.content)


def test_a_desk_holds_only_the_latest_files(monkeypatch):
    own = desk.Desk()
    size = filled(own, "1.csv")
    monkeypatch.setattr(desk, "MOST_BYTES", 2.5 * size)
    for name in ("2.csv", "1.csv", "3.csv"):
        filled(own, name)
    assert [sheet.label for sheet in own.files] == ["3.csv", "1.csv"]
    assert not any("table" in vars(sheet) for sheet in own.files)


def test_the_desks_of_those_who_have_left_are_bounded_in_size_and_time(monkeypatch):
    kept = shelf.Shelf()
    size = filled(kept.take("stays"), "a.csv")
    monkeypatch.setattr(shelf, "MOST_BYTES", 2.5 * size)
    for visitor in ("stays", "first", "second", "third"):
        filled(kept.take(visitor), "a.csv")
        kept.put_back(visitor)
    counts = [len(kept.take(visitor).files) for visitor in ("stays", "first", "second", "third")]
    assert counts == [1, 0, 1, 1]

    brief, dropped = shelf.Shelf(seconds=0), threading.Event()
    filled(own := brief.take("one"), "a.csv")
    weakref.finalize(own, dropped.set)
    del own
    brief.put_back("one")
    assert dropped.wait(60)


def test_saved_settings_give_the_next_file_the_same_analysis(tmp_path):
    may = unopened()
    options = {
        "n_clusters": 3,
        "prior": 0.2,
        "features": ["signal", "age", "lon"],
        "weights": "lat",
    }
    reading = {"as_numbers": ["age"], "leave_out": [["id", "is above", "179"]]}
    may.open(upload().read_as(reading), options)
    SavedSettings.of(may.explorer.result, may.explorer.origin).write(tmp_path / "settings.json")

    bench = unopened(first=bundled("vowels"))
    bench.open(tmp_path / "settings.json")
    assert (bench.waiting.table, bench.problem) == ("a.csv", None)
    bench.open(upload("wrong.csv", table_of().drop(columns="signal")))
    assert "wrong.csv lacks the column 'signal'" in str(bench.problem)
    bench.open(upload("june.csv"))
    assert (bench.waiting, bench.problem, bench.setup.guessed) == (None, None, False)
    assert bench.explorer.labels.equals(may.explorer.labels)

    text = (tmp_path / "settings.json").read_text()
    (tmp_path / "settings.json").write_text(text.replace('"vq_weight": 0', '"vq_weight": 7'))
    bench.open(tmp_path / "settings.json")
    assert "vq_weight" in str(bench.problem)
    assert (bench.explorer.vq_weight, bench.explorer.prior) == (0, 0.2)


def test_a_second_file_is_checked_against_the_fit_and_never_shown_stale():
    bench = page()
    second, later = NewRows(bench), table_of(3)
    assert not second.take_if_alike(upload("other.csv", later.drop(columns="signal")))
    assert second.take_if_alike(upload("<june>.csv", later.assign(noise=later["noise"] + 9)))
    assert "&lt;june&gt;.csv" in second.html()
    assert "noise has shifted" in second.html()
    name, content = second.labelled_file()
    rows = pd.read_csv(io.BytesIO(content))
    assert name == "june-labelled.csv"
    assert rows["cluster"].tolist() == bench.explorer.model.predict(rows).tolist()
    bench.assign("noise", "left out")
    assert (second.can_save, "shifted" in second.html()) == (False, False)
    second.check_again()
    assert "No column has shifted" in second.html()
    second.open(alike=True)
    assert (bench.sheet.label, bench.explorer.features) == ("<june>.csv", ["lon", "lat", "signal"])


def test_a_second_file_that_was_opened_can_still_go_into_the_first_ones_groups():
    bench = page()
    bench.open(upload("june.csv"))
    assert "Put its rows into the groups of first.csv" in notices(bench, set())
    second = NewRows(bench)
    second.take_into_earlier()
    assert "june.csv in the groups of first.csv" in second.html()
    assert (second.can_save, "Put its rows" in notices(bench, set())) == (True, False)


def test_a_path_takes_the_roles_of_the_rows(file):
    inputs = dcviz.explore(
        file, "kind", weights="lat", time="id", n_clusters=2
    ).explorer.result.inputs
    assert (inputs.columns.weights, inputs.dependence.time) == ("lat", "id")


def test_a_numeric_target_takes_an_event_an_exposure_or_more_columns(rng):
    table = table_of().assign(months=rng.integers(1, 40, N_ROWS))
    bench = unopened()
    bench.open(upload(table=table), {"target": "months", "n_clusters": 2})
    commands = commands_of(bench)

    def fitted():
        assert bench.explorer.error is None
        return bench.explorer.result.target.outcome, set(bench.explorer.features)

    commands["assign"]("kind", "event")
    commands["code_event"]("a")
    assert fitted() == ("survival", {"lon", "lat", "signal", "noise"})
    assert "happened where" in ColumnsPage(bench).html()
    commands["assign"]("lat", "exposure")
    assert fitted() == ("counts", {"lon", "signal", "noise", "kind"})
    commands["assign"]("noise", "also target")
    assert fitted() == ("amounts", {"lon", "lat", "signal", "kind"})
    assert bench.explorer.targets() == ["months", "noise"]


def test_a_table_that_was_replaced_is_released(file):
    bench = dcviz.explore()
    bench.open(file, {"n_clusters": 2})
    bench.__panel__()
    first = weakref.ref(bench.explorer), weakref.ref(bench.sheet.table)
    bench.open(FIRST, {"n_clusters": 2})
    time.sleep(0.8)  # a page's last frame is waited for
    gc.collect()
    assert [own() for own in first] == [None, None]


@pytest.mark.parametrize(
    "query",
    ["data=vowels&n_clusters=2&vq_weight=1&features=feature_0,feature_1&scale=None&groups="
     '&reading={"leave_out": [["speaker", "is above", "4"]]}',
     "data=a.csv&method=som&shape=3,3&fisher_mix=0.5&density=logistic&time=id",
     "data=a.csv&method=ac&n_clusters=4,2&paired=noise&coords=lat,signal"],
)  # fmt: skip
def test_a_link_leads_back_to_the_same_fit(query, file):
    first = sheet_of(file, {})
    bench = page(query, first=first)
    labels, own = bench.explorer.labels, bench.link.query
    assert bench.problem is None
    assert set(query.split("&")) <= set(unquote_plus(own).split("&"))
    again = page(own, first=first)
    assert again.setup.origin == bench.setup.origin
    assert again.explorer.labels.equals(labels)


def test_any_name_survives_a_link():
    names = ["a,b", '"c"', "2020", "none", "ä &=?"]
    sheet = upload(table=table_of().drop(columns="age").set_axis([*names, "kind"], axis=1))
    setup = Setup.from_options(sheet, {"target": "a,b", "features": names[1:4], "positive": "1"})
    query = Link.to(setup, sheet, sheet.origin).query
    link = Link.parse({name: [own[0].encode()] for name, own in parse_qs(query).items()})
    assert Setup.from_options(sheet, link.options) == setup


@pytest.mark.parametrize(
    ("query", "cause"),
    [("data=pyproject.toml", "no bundled table"), ("n_clusters=400", "at most 100"),
     ("data=bankruptcy&vq_weight=7", "vq_weight"), ("data=vowels&target=x", "no column 'x'"),
     ('data=bankruptcy&reading={"max_bytes":1}', "damaged")],
)  # fmt: skip
def test_a_bad_link_is_explained_above_the_first_table(query, cause):
    bench = page(query)
    assert bench.explorer.origin.name == "first.csv"
    assert cause in str(bench.problem)


def test_a_link_has_the_chosen_count_once_other_settings_have_moved():
    bench = page("data=first.csv")
    bench.explorer.vq_weight = 1
    labels, query = bench.explorer.labels, bench.link.query
    assert f"n_clusters={labels.nunique()}" in query
    assert adjusted_rand_score(page(query).explorer.labels, labels) == 1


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
    bench, stages, ended = page(), [], threading.Event()
    before = bench.explorer, bench.history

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
    assert (bench.explorer, bench.history) == before
    assert (bench.problem, bench.files) == (None, [FIRST])


def test_a_cancelled_first_fit_ends_at_its_next_step(file, monkeypatch):
    bench, steps, ended = page(), [], threading.Event()
    before = bench.explorer

    def step(name, share):
        steps.append(name)
        tasks.cancel()
        checkpoint(name, share)

    monkeypatch.setattr("dcviz.app.explorer.checkpoint", step)
    tasks = TaskQueue(lambda: tasks.busy or ended.set(), bench.refuse)
    tasks.submit(lambda: bench.open(file, {"n_clusters": 2}))
    assert ended.wait(60)
    assert len(steps) == 1
    assert bench.explorer is before


def test_a_page_gets_a_picture_before_the_count_is_chosen_and_then_the_same_clusters(file):
    bench, ended = page(), threading.Event()
    tasks = TaskQueue(lambda: tasks.busy or ended.set(), bench.refuse)
    tasks.submit(lambda: bench.open(file))
    assert ended.wait(60)
    explorer = bench.explorer
    assert explorer.shown.status.stage == "choosing the number of clusters"
    assert explorer.n_clusters == len(set(explorer.shown.labels)) == 4
    unhurried = dcviz.explore(file).explorer
    assert (unhurried.shown.settled, unhurried.shown.verdict) == (True, None)
    assert explorer.labels.equals(unhurried.labels)
    assert explorer.score == unhurried.score > 0
    assert f"n_clusters={unhurried.n_clusters}" in bench.link.query
    assert "n_clusters" not in bench.setup.settings
