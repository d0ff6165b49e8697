"""The segment table, the headline, the Rows view and the report's words, against pandas."""

import re
from dataclasses import replace
from datetime import datetime
from html import escape

import numpy as np
import pandas as pd
import pytest

import dcviz
from dcviz.analysis.describe import segments
from dcviz.analysis.describe.headline import headline
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.pipeline import analyse
from dcviz.analysis.result import Result, TradeOffPoint
from dcviz.analysis.selection import Selection
from dcviz.export import summary
from dcviz.export.report import page
from dcviz.plots.contingency import ContingencyView
from dcviz.plots.rows import RowsView
from dcviz.plots.segments import SegmentsView, SegmentTable
from dcviz.plots.trade_off import TradeOffView

STORY = "<b>" + "A long remark. " * 30 + "The end."


@pytest.fixture(scope="module")
def table():
    rng, size = np.random.default_rng(0), 800
    plan, months = rng.choice(["Basic", "Premium"], size), rng.integers(1, 73, size)
    risk = np.where(plan == "Basic", np.where(months <= 24, 0.8, 0.25), 0.03)
    columns = {"plan": plan, "months": months, "shoe": rng.normal(size=size), "remark": STORY}
    return pd.DataFrame(columns | {"churn": np.where(rng.random(size) < risk, "Yes", "No")})


@pytest.fixture(scope="module")
def result(table):
    settings = {"algorithm": "rules"}
    features = ["plan", "months"]
    return analyse(table, target="churn", features=features, n_clusters=[3], settings=settings)


def with_settings(result, **settings):
    return replace(result, settings=result.settings | settings)


def test_the_table_is_ordered_by_rate_and_its_figures_add_up(table, result):
    found = segments.table(result)
    churned = (table["churn"] == "Yes").groupby(result.labels)
    assert found["estimate"].is_monotonic_decreasing
    np.testing.assert_allclose(found["observed"].sort_index(), churned.mean())
    np.testing.assert_array_equal(found["rows"].sort_index(), churned.size())
    assert found.attrs["overall"] == pytest.approx(churned.sum().sum() / len(table))
    np.testing.assert_allclose(found["lift"] * found.attrs["overall"], found["estimate"])
    counted = churned.sum() / churned.sum().sum()
    np.testing.assert_allclose(found["share_of_cases"].sort_index(), counted, atol=0.03)
    assert "plan is Basic" in found["definition"].iloc[0]
    assert "Basic plan" in found["name"].iloc[0]


def test_the_headline_is_a_sentence_of_the_tables_figures(result):
    found = segments.table(result)
    top = found.iloc[0]
    sentence = (
        f"Churn runs from {found['estimate'].min():.0%} to {top['estimate']:.0%} across 3 groups; "
        f"one group, {top['share']:.0%} of rows, holds {top['share_of_cases']:.0%} of it."
    )
    assert headline(result).finding == sentence
    assert summary.of_result(result)[0].startswith(sentence)


@pytest.mark.parametrize(
    ("ratio", "words"), [(0.8, "keep 80% of what"), (1, "as much as"), (1.2, "find more than")]
)
def test_the_headline_says_what_rules_give_up(result, ratio, words):
    assert words in headline(replace(result, baseline=TradeOffPoint(0, result.score / ratio))).more
    assert not TradeOffView.applies(result)


def test_a_chosen_class_is_shown_throughout(result):
    other = with_settings(result, positive="No")
    found = segments.table(other)
    assert set(found["of"]) == {"No"}
    np.testing.assert_allclose(found["estimate"] + segments.table(result)["estimate"], 1)
    assert headline(other).finding.startswith("The rate of churn = No runs")
    assert ContingencyView.still(other).panes[0].title == "Rate of churn = No"
    assert measure_of(with_settings(result, positive="of another target")).of == "Yes"


def test_the_tables_controls_ask_for_settings_and_names_stay_text(result):
    act = SegmentsView(result, 0).panes[0].on_action
    assert act(result, {"select": 1}).same_as(Selection(1))
    assert act(result, {"shown": 0}) == {"positive": "No"}
    assert act(result, {"select": 3}) == act(result, {"rename": -1, "name": "x"}) == {}
    name = '"><i>At risk'
    named = with_settings(result, **act(result, {"rename": 1, "name": f" {name} "}))
    assert segments.names(named) == [segments.names(result)[0], name, segments.names(result)[2]]
    for is_live in (False, True):
        html = SegmentTable(named, is_live).html()
        assert (name in html, escape(name) in html, "<button" in html) == (False, True, is_live)
    assert act(named, {"rename": 1, "name": ""}) == {"cluster_names": {}}


def test_rows_come_target_first_typical_first_and_whole(table, result):
    view, group = RowsView(result, 300), segments.table(result).index[0]
    view.update(result, Selection(group))
    html = view.panes[0].html
    heads = re.findall(r'<th scope="col"[^>]*><div>(.*?)</div>', html)
    assert heads == ["row", "cluster", "churn", "plan", "months", "shoe", "remark"]
    assert escape(STORY) in html
    shown = list(map(int, re.findall(r'<th scope="row"[^>]*>(\d+)', html)))
    months = table["months"][result.labels == group]
    distances = (months - months.mean()).abs()
    np.testing.assert_allclose(distances[shown], distances.sort_values()[: len(shown)])


def test_the_report_has_the_date_the_method_and_the_users_exclusions(result):
    report = page(result, "phones.csv").split("<body>")[-1]
    assert f"{datetime.now().astimezone():%B %Y}" in report
    assert "Discriminative rules of 800 rows" in report
    assert "Left out by choice: shoe." in report
    assert "Of 999 random shuffles of the target, none did as well" in report
    assert "A long remark" not in report
    assert "…" not in report.split("<script")[0]


def test_ordered_classes_keep_their_order(rng):
    levels, x = ["poor", "fair", "good", "excellent"], rng.random(400)
    health = pd.Categorical.from_codes((4 * x).astype(int), levels, ordered=True)
    result = analyse(pd.DataFrame({"x": x, "health": health}), target="health", n_clusters=[2])
    ticks = ContingencyView.still(result).figure.xaxis[0].major_label_overrides
    assert list(ticks.values()) == measure_of(result).choices() == levels
    found = segments.table(result)
    assert set(found["of"]) == {"excellent"}
    assert re.findall("[a-z]+", " ".join(found["mostly"][::-1])) == levels


def test_the_bulk_that_the_others_leave_is_called_so(rng):
    table = pd.DataFrame({"is_member": rng.random(600) < 0.9, "shoe": rng.normal(size=600)})
    table["left"] = rng.random(600) < np.where(table["is_member"], 0.05, 0.9)
    names = segments.names(analyse(table, target="left", n_clusters=[2]))
    assert sorted(names)[1] == "Not member"
    table["size"] = rng.normal(size=600)
    table["left"] = table["size"] > 1.5
    found = segments.table(analyse(table, target="left", n_clusters=[2]))
    assert found["name"].iloc[-1] == "All others"
    assert found["name"].iloc[0] == "High size"


def test_names_as_people_write_them_make_sentences(table):
    columns = {
        "Customer no.": [f"C-{number}" for number in range(400)],
        "Has a basic plan?": np.where(table["plan"][:400] == "Basic", "Yes", "No"),
        "Left in May?": table["churn"][:400],
    }
    found = analyse(pd.DataFrame(columns), target="Left in May?", n_clusters=[2])
    assert headline(found).finding.startswith("The rate of “Left in May?” runs from")
    assert set(segments.names(found)) == {"Has a basic plan", "No basic plan"}
    assert "Left out: Customer no." in summary.of_result(found)


@pytest.mark.parametrize(("name", "cases"), [("Sales (EUR)", "the total"), ("Degree (%)", "")])
def test_only_an_amount_that_adds_up_has_a_total(table, name, cases):
    X, y = table[["months"]], (table["months"] + 0.5).rename(name)
    model = dcviz.DiscriminativeRules(2, n_rules=2).fit(X, y)
    assert measure_of(Result.of_model(model, X, y)).cases == cases


@pytest.mark.parametrize(("n_yes", "shown"), [(360, "Yes"), (440, "No")])
def test_the_rarer_of_two_classes_is_shown(table, result, n_yes, shown):
    y = pd.Series(np.where(np.arange(len(table)) < n_yes, "Yes", "No"), name="churn")
    assert measure_of(Result.of_model(result.model, table, y)).choice == shown
