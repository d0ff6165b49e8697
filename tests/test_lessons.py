"""Each notebook shows what its text says, also after the steps that it asks for."""

import numpy as np
import pytest

import dcviz
from dcviz.analysis.describe.planes import planes
from tests.lessons import run


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_tour():
    result = run(1)["explorer"].result
    assert result.score == pytest.approx(2.3, abs=0.07)
    assert result.baseline.score == pytest.approx(1, abs=0.12)


def test_the_borders_turn_by_degrees_and_the_player_reaches_the_batch_fit():
    lesson = run(2)
    X, y, steps = lesson["X"], lesson["y"], lesson["steps"]
    models = [dcviz.DiscriminativeClustering(5, vq_weight=w) for w in (1, 0.5, 0.33, 0.14, 0)]
    scores = np.array([model.fit(X, y).score(X, y) for model in models])
    assert scores[[0, -1]] == pytest.approx([0.24, 0.37], abs=0.025)
    assert 0 < np.diff(scores).min() < np.diff(scores).max() < np.ptp(scores) / 2
    batch = dcviz.DiscriminativeClustering(3).fit(X, y).score(X, y)
    assert steps[0].score(X, y) < 0.2
    assert [steps[-1].score(X, y), batch] == pytest.approx([0.34, 0.34], abs=0.012)


def test_ellipses_are_round_inside_a_vowel_and_the_fisher_map_wins():
    lesson = run(3)
    (rings,) = [
        r.data_source.data for r in lesson["ellipses"](0.6).renderers if "xs" in r.data_source.data
    ]
    corners = np.dstack([rings["xs"], rings["ys"]])[:, :-1]
    lengths = np.linalg.svd((corners - corners.mean(1, keepdims=True)) / lesson["X"].std().values)[
        1
    ]
    metric = dcviz.LearningMetric("logistic").fit(lesson["X"], lesson["y"])
    flatness, sureness = lengths[:, 0] / lengths[:, 1], metric.predict_proba(corners.mean(1)).max(1)
    assert flatness[sureness > 0.999].max() < 1.2
    assert np.median(flatness[sureness < 0.75]) > 2
    assert np.mean(flatness < 1.2) > 0.3

    result = lesson["explorer"].result
    assert [result.baseline.score, result.score] == pytest.approx([1.9, 2.2], abs=0.07)
    relevance = planes(result)["relevance"]
    assert np.all(relevance[:, :3].max("unit") > 2 * relevance[:, :3].min("unit"))


def test_a_bird_is_an_animal_and_a_sauce_a_food():
    lesson = run(5)
    assert lesson["outputs"][1].tolist() == ["animal", "food"]
    assert lesson["explorer"].result.baseline.score < lesson["explorer"].score / 2


def test_the_papers_order_three_clusters_and_nothing_in_shuffled_labels(capsys):
    lesson = run(6)
    bits = lesson["comparison"]["mutual_information"].mean("fold").to_pandas()
    assert bits.filter(like="DC").min() > bits["MDA2"] > bits[["K-means", "MoG"]].max()
    assert capsys.readouterr().out.startswith("3 clusters")
    assert lesson["explorer"].result.verdict.verdict == "nothing"


def test_files_go_where_the_lesson_says_and_each_slider_step_finds_something(tmp_path):
    lesson = run(7)
    written = {path.name for path in (tmp_path / "my-results").iterdir()}
    assert written == {"firms.csv", "report.html", "labelled.xlsx", "model.nc"}
    for count in (2, 4):
        lesson["slider"].value = count
        result = lesson["explorer"].result
        assert (result.n_clusters, result.verdict.verdict) == (count, "found")


def test_one_rule_finds_those_who_leave_and_the_query_holds_next_month(tmp_path, capsys):
    lesson = run(8)
    riskiest, report, spoilt = lesson["segments"].iloc[-1], lesson["report"], lesson["spoilt"]
    for condition in ("contract is Month-to-month", "Fiber optic", "tenure ≤ 15"):
        assert condition in riskiest["definition"]
    assert (riskiest["share"], riskiest["estimate"]) == pytest.approx((1 / 7, 0.7), abs=0.025)
    assert capsys.readouterr().out.startswith("As predict: True\n0 shifted columns")
    assert abs(report["expected"] - report["realised"]).max() < 0.045
    assert 0.003 < lesson["model"].unusual(lesson["new"]).mean() < 0.02
    at_risk = spoilt.sel(cluster=riskiest.name)
    assert at_risk["name"] == "At risk"
    assert at_risk["share_now"] / at_risk["share_then"] == pytest.approx(2, abs=0.25)
    assert spoilt["shifted"].to_series().loc[lambda own: own].index.tolist() == ["tenure"]
    written = {path.name for path in (tmp_path / "my-results").iterdir()}
    assert written == {"churn-postgres.sql", "churn-model.nc"}


def test_how_long_customers_stay():
    lesson = run(9)
    result, summary = lesson["explorer"].result, lesson["summary"]
    assert "total_charges" in result.inputs.left_out
    assert result.verdict.measure.value == pytest.approx(0.84, abs=0.01)
    assert 12 <= summary["median"].min() <= 15
    assert summary["estimate"].min() < 0.01
    assert summary["median"].max() == np.inf
