import re
import time

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser import pages

MARKUP = "<img src=x onerror=alert(1)>"
SCRIPT = f"""
import numpy as np, pandas as pd, dcviz
x = np.random.default_rng(0).random((5000, 2))
kinds = np.array([{MARKUP!r}, "$$x^2$$", "@y \\"q\\""])[(3 * x[:, 0]).astype(int)]
table = pd.DataFrame({{"$$a$$": x[:, 0], {MARKUP + "b"!r}: x[:, 1], {MARKUP!r}: kinds}})
dcviz.explore(table, target={MARKUP!r}, n_clusters=3).servable()
"""
BANDS = """
import numpy as np, pandas as pd, dcviz
rng = np.random.default_rng(0)
table = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("abc"))
table["left"] = np.where(2 * table["a"] + table["b"] + rng.logistic(size=2000) > 1, "yes", "no")
dcviz.explore(table.assign(status=table["left"] == "no"), target="left").servable()
"""
ENDLESS = """
import pathlib, time, dcviz
explorer = dcviz.explore(dcviz.datasets.load("bankruptcy"))
beat = pathlib.Path(__file__).with_name("beat")
def endless(settings, result=explorer.result, beat=beat, time=time):
    for step in range(1200):
        beat.write_text(str(step))
        time.sleep(0.05)
        yield result
explorer._state.trainer._run = endless
explorer.servable()
"""


@pytest.fixture(scope="module")
def address(browser):
    with pages.dashboard() as address:
        yield address


@pytest.fixture
def page(address, visit):
    page = visit(address)
    page.settle()
    return page


def test_it_opens_on_letter_and_fits_the_window(page):
    page.says(re.compile(r"2\.[23]\d bits about letter.*K-means (0\.9|1\.0)\d"))
    assert sum(page.column("contingency", "count")) == 20_000
    size = page.run(
        "const all = document.documentElement; return [all.scrollWidth, all.scrollHeight]"
    )
    assert size == [1366, 768]


def test_a_drag_ends_on_the_last_value(page):
    page.drag("n_clusters", 1, 0.1, 0.8, 0)
    page.until(lambda: set(page.column("partition", "cluster")) == {0, 1})
    page.settle()
    assert set(page.column("contingency", "cluster")) == {0, 1}
    page.says("at most 1.00")


def test_a_surviving_cluster_keeps_its_colour_and_selection_at_every_step(visit, tmp_path):
    (tmp_path / "app.py").write_text(BANDS)

    def drawn():
        dots = "named('partition').renderers[1].data_source.data"
        names = ("cluster", "colour", "alpha")
        return pd.DataFrame({name: page.run(f"return [...{dots}.{name}]") for name in names})

    with pages.panel_serve(tmp_path / "app.py") as address:
        page = visit(address)
        page.settle()
        chosen = drawn()["cluster"].nunique()
        expect(page.page.locator(".dcviz-n_clusters")).to_contain_text(f"(K): {chosen}")
        page.click("contingency", -0.4, chosen - 1)
        page.until(lambda: min(page.column("partition", "alpha")) < 0.5)
        for count in (*range(chosen + 1, chosen + 3), *range(chosen + 1, 1, -1)):
            before = drawn()
            page.move("n_clusters", count)
            page.until(lambda count=count: drawn()["cluster"].nunique() == count)
            page.settle()
            after = drawn()
            shared = pd.crosstab(before["colour"], after["colour"])
            either = shared.sum(axis=1).to_numpy()[:, None] + shared.sum().to_numpy() - shared
            survivors = (shared / either).stack().loc[lambda overlap: overlap > 0.5].index
            assert len(survivors) > 0
            assert all(old == new for old, new in survivors)
            lit = [set(own["colour"][own["alpha"] > 0.9]) for own in (before, after)]
            assert lit[1] == lit[0] & set(after["colour"])

        page.press("Use status")
        page.says("status defines the class.")


def test_the_far_end_is_kmeans_and_the_trade_off_is_traced(page):
    page.tab("Trade-off")
    page.drag("vq_weight", 0.5, 1)
    page.says(re.compile(r"settled.*(0\.9|1\.0)\d bits about"))
    weights, x, y = (page.column("trade-off", name) for name in ("weight", "x", "y"))
    assert (weights[0], weights[-1]) == (0, 1)
    assert x[0] < x[-1]
    page.click("trade-off", x[0], y[0])
    page.says(re.compile(r"2\.[23]\d bits about"))


def test_selection_is_linked(page):
    page.tab("Rows")
    rows = page.page.locator(".dcviz-rows .line")
    page.click("contingency", 0, 0)
    expect(rows).to_contain_text(f"{page.column('contingency', 'count')[0]:,.0f} rows selected")
    assert 0 < sum(alpha > 0.5 for alpha in page.column("partition", "alpha")) < 300
    page.click("contingency", 0, 0)
    expect(rows).to_contain_text("20,000 rows")
    page.tab("Profiles")
    page.click("clusters", 0.2, 3)
    expect(page.page.get_by_text("Cluster 3", exact=True)).to_be_visible()


def test_an_error_shows_and_the_next_change_recovers(page):
    page.page.get_by_role("button", name="none").click()
    page.says("no feature to cluster by")
    page.page.get_by_label("width").check()
    page.settle()
    expect(page.page.get_by_text("exact borders")).to_be_visible()


def test_panel_serve_draws_borders_selects_all_rows_and_shows_markup_as_text(visit, tmp_path):
    (tmp_path / "app.py").write_text(SCRIPT)
    with pages.panel_serve(tmp_path / "app.py") as address:
        page = visit(address)
        page.settle()
        assert len(page.column("partition", "xs")) == 3
        page.lasso("partition", [(0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9)])
        page.tab("Rows")
        expect(page.page.locator(".dcviz-rows .line")).to_contain_text(
            re.compile(r"3,[0-3]\d\d rows")
        )
        expect(page.page.locator(".dcviz-rows td", has_text=MARKUP).first).to_be_visible()
        for tab, figure, spot in [
            ("Training", "contingency", (1, 0)),
            ("Profiles", "clusters", (0.2, 0)),
        ]:
            page.tab(tab)
            page.page.mouse.move(*page.spot(figure, *spot), steps=3)
            page.page.wait_for_timeout(400)
            assert page.page.locator("img, mjx-container").count() == 0


def test_closing_the_page_stops_training(visit, tmp_path):
    (tmp_path / "app.py").write_text(ENDLESS)
    beat = tmp_path / "beat"
    with pages.panel_serve(tmp_path / "app.py") as address:
        page = visit(address)
        page.settle()
        page.drag("n_clusters", 0.5)
        page.until(beat.exists)
        page.page.close()
        deadline = time.time() + 15
        while time.time() - beat.stat().st_mtime < 1.5:
            assert time.time() < deadline
            time.sleep(0.2)


def test_the_method_switch_opens_a_map_that_follows_its_sliders(page):
    page.page.get_by_role("button", name="Self-organizing map").click()
    page.says(re.compile(r"settled.*4\.\d\d bits about.*Euclidean map 3\."))
    page.drag("shape", 0)
    page.until(lambda: len(page.column("map", "hits")) == 9)
    page.drag("fisher_mix", 0)
    page.says(re.compile(r"settled.*0\.\d\d bits about"))
    assert len(page.column("map", "value")) == 9 + 16  # the units, and the cells between them
    page.tab("Rows")
    rows, hits = page.page.locator(".dcviz-rows .line").last, page.column("map", "hits")
    page.click("map", 1, 0)
    expect(rows).to_contain_text(f"{hits[1]:,.0f} rows selected")
    page.lasso("map", [(-0.3, -0.3), (2.3, -0.3), (2.3, 0.3), (-0.3, 0.3)])
    expect(rows).to_contain_text(f"{sum(hits[:3]):,.0f} rows selected")


def test_a_geographic_map_is_true_to_aspect_explains_itself_and_links_both_spaces(visit, tmp_path):
    (tmp_path / "app.py").write_text(
        "import dcviz; table = dcviz.datasets.load('california')\n"
        "dcviz.explore(table, coords=('lon', 'lat')).servable()"
    )
    with pages.panel_serve(tmp_path / "app.py") as address:
        page = visit(address)
        page.settle()
        (left, low), (right, high) = page.spot("regions", 0, 0), page.spot("regions", 100, 100)
        assert right - left == pytest.approx(low - high, rel=0.02)
        page.page.mouse.move(*page.spot("regions", -20, 110), steps=3)
        expect(page.page.get_by_text(re.compile(r"Region \d+: .*median_"))).to_be_visible()
        page.drag("n_types", 0)
        page.until(lambda: set(page.column("contingency", "x")) == {0, 1})
        page.settle()
        page.tab("Types")
        page.click("contingency", 0, 0)
        page.until(lambda: min(page.column("types", "alpha")) < 0.5)
        lit = page.run("return [...named('regions').renderers[1].data_source.data.alpha]")
        assert [a > 0.5 for a in lit] == [a > 0.5 for a in page.column("types", "alpha")]


def test_evidence_runs_in_the_background_and_can_be_cancelled(page):
    words = page.page.locator(".dcviz-evidence")
    page.tab("Evidence")
    page.press("Other methods")
    page.press("Run")
    expect(words.locator("progress")).to_be_visible()
    page.drag("n_clusters", 0)
    page.says("at most 1.00")
    page.press("Cancel")
    expect(words.locator("progress")).to_have_count(0)
    page.press("Is it chance?")
    page.press("Run")
    expect(words).to_contain_text("p = 0.001")
    assert sum(page.column("permutations", "top")) == 999
    page.drag("n_clusters", 0.2)
    expect(words).to_contain_text("The settings have changed")
