"""The one list of views, as the page and the report walk it."""

import re
from dataclasses import replace

import numpy as np
import panel as pn
import pytest
from bokeh.document import Document

import dcviz
from dcviz.analysis.pipeline import analyse
from dcviz.analysis.result import VALIDATING, Status
from dcviz.app.panels.live_html import LiveHtml
from dcviz.export.report import page
from dcviz.plots import style, views
from dcviz.plots.base import Chapter, Menu, Pane, View
from dcviz.plots.training import TrainingView

KINDS = {
    "clusters": ({"target": "kind"}, "Partition, Contingency table, Profiles, Trade-off"),
    "map": (
        {"target": "kind", "method": "som", "settings": {"shape": (3, 3), "density": "logistic"}},
        "Map, Contingency table, Features, Profiles",
    ),
    "regions": (
        {"target": "kind", "coords": ("signal", "noise")},
        "Regions, Contingency table, Profiles, Trade-off",
    ),
    "associative": (
        {"features": ["signal"], "paired": ["noise"]},
        "Spaces, Contingency table, Profiles, Types",
    ),
}


def body(result):
    return page(result).split("<body>")[-1]


@pytest.mark.parametrize(("roles", "titles"), KINDS.values(), ids=KINDS)
def test_each_kind_of_result_has_its_views_and_they_reach_the_report(stripes, roles, titles):
    counts = [3, 2] if "paired" in roles else [3]
    result = analyse(stripes[:300], n_clusters=counts, **roles)
    found = views.views_of(result)
    rows = "Rows, Suspects" if result.is_map else "Rows"
    assert ", ".join(v.title for v in found) == f"Segments, {titles}, {rows}, Training, Evidence"
    report = body(result)
    assert re.findall("<h2>(.*?)</h2>", report) == list(Chapter)
    assert report.count('<article class="card"') == result.n_clusters
    assert "Is it chance?" in report
    unscored = replace(
        result, validation=None, baseline=None, trade_off={}, status=Status(VALIDATING)
    )
    for view in found:
        assert len(view.still(unscored).panes) == len(view.still(result).panes)


def test_a_table_too_small_to_score_still_gets_a_report(stripes):
    result = analyse(stripes[:4], target="kind", features=["signal"], n_clusters=[4])
    assert "Is it chance?" not in body(result)
    assert "Too few rows to tell" in body(result)


def test_a_new_view_needs_only_its_line_in_the_list(stripes, monkeypatch):
    class Sizes(View):
        title = "Sizes"

        def __init__(self, result, height):
            self.menu = Menu("end", {"largest": np.max, "smallest": np.min}, np.max)
            self.panes = [Pane(title="Rows", menus=[self.menu])]

        def update(self, result, selection):
            self.panes[0].html = f"<i>{self.menu.value(np.bincount(result.labels))}</i>"

    monkeypatch.setattr(views, "VIEWS", [*views.VIEWS, Sizes])
    explorer = dcviz.explore(stripes[:300], "kind", n_clusters=3)
    sizes, layout = explorer.labels.value_counts(), explorer.__panel__()
    assert f"<i>{sizes.max()}</i>" in body(explorer.result)
    (tabs,) = layout.select(pn.Tabs)
    tabs.active = len(tabs) - 1
    (menu,) = tabs[-1].select(pn.widgets.Select)
    menu.value = np.min
    shown = tabs[-1].select(LiveHtml)[-1]
    assert shown.html == f"<i>{sizes.min()}</i>"


def test_the_strategy_is_named_on_the_page_and_in_the_report(stripes):
    result = analyse(stripes[:300], target="kind", n_clusters=[3])
    state = result.model.result_.assign_attrs(strategy="LDA <and> K-means")
    result = replace(result, model=result.model._with_result(state))
    assert "LDA &lt;and&gt; K-means" in TrainingView.still(result).panes[1].html
    assert "LDA &lt;and&gt; K-means" in TrainingView.report(result)[0].panes[0].html


def test_data_that_have_not_changed_are_not_sent_again():
    source, changes = style.source("x", "xs"), []
    Document().add_root(source)
    source.document.on_change(changes.append)
    for last in (2, 2, 3):
        style.fill(source, {"x": np.array([np.nan, 1]), "xs": [[0], [1, last]]})
    assert (len(changes), source.data["xs"]) == (2, [[0], [1, 3]])
