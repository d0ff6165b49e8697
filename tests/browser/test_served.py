"""Explorers under `panel serve`. Checks that share the one `page` leave it as they found it."""

import re
import time

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser import firefox, pages

BANDS = """
import numpy as np, pandas as pd, dcviz
rng = np.random.default_rng(0)
table = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
table["left"] = np.where(3 * table["a"] + table["b"] + rng.logistic(size=400) > 1, "yes", "no")
shown = dcviz.explore(table, target="left", n_clusters=3)
"""
MARKUP = "<img src=x onerror=alert(1)>"
MARKED_UP = f"""
import numpy as np, pandas as pd, dcviz
x = np.random.default_rng(0).random((5000, 2))
kinds = np.array([{MARKUP!r}, "$$x^2$$", "@y \\"q\\""])[(3 * x[:, 0]).astype(int)]
table = pd.DataFrame({{"$$a$$": x[:, 0], {MARKUP + "b"!r}: x[:, 1], {MARKUP!r}: kinds}})
shown = dcviz.explore(table, target={MARKUP!r}, n_clusters=3)
"""
ENDLESS = """
import pathlib, time
def endless(settings, result=shown.result):
    for step in range(1200):
        pathlib.Path({beat!r}).write_text(str(step))
        time.sleep(0.25)
        yield result
shown._state.trainer._run = endless
"""
HOUSES = """
import dcviz
table = dcviz.datasets.load("california")[::40]
shown = dcviz.explore(table, coords=("lon", "lat"), n_clusters=(5, 3))
"""


@pytest.fixture(scope="module")
def shared_page(browser, scripts):
    with pages.Page(browser, scripts(BANDS)) as page:
        yield page


@pytest.fixture
def page(shared_page):
    shared_page.shows(3)
    yield shared_page
    assert shared_page.problems == []


def is_dimmed(page):
    return min(page.column("partition", "alpha")) < 0.5


def test_a_drag_ends_on_its_last_value_and_a_selection_is_saved_and_cleared(page):
    page.drag("n_clusters", 0.15, 0)
    page.shows(2)
    page.says("at most")
    bar = page.page.locator(".dcviz-selection")
    page.click("contingency", 0.01, 0)
    expect(bar).to_contain_text("rows selected")
    page.until(lambda: is_dimmed(page))
    count = sum(alpha > 0.5 for alpha in page.column("partition", "alpha"))
    expect(bar).to_contain_text(f"{count} rows selected")
    with page.page.expect_download() as download:
        bar.get_by_role("button", name="Save").click()
    rows = pd.read_csv(download.value.path())
    assert (len(rows), rows["cluster"].nunique()) == (count, 1)
    bar.get_by_role("button", name="Clear").click()
    expect(bar).to_be_hidden()
    page.click("contingency", 0.01, 1)
    expect(bar).to_be_visible()
    page.page.keyboard.press("Escape")
    page.until(lambda: not is_dimmed(page))
    page.move("n_clusters", 3)


@pytest.mark.skipif(firefox.find_firefox() is None, reason="no Firefox on PATH")
def test_the_same_works_in_firefox(scripts, tmp_path):
    with firefox.visit(scripts(BANDS), tmp_path) as page:
        page.shows(3)
        page.drag_to_start("n_clusters")
        page.shows(2)
        page.click("contingency", 0.01, 0)
        page.until(lambda: is_dimmed(page))
        count = sum(alpha > 0.5 for alpha in page.column("partition", "alpha"))
        page.push("dcviz-save-selection")
        page.until(lambda: any(file.stat().st_size for file in tmp_path.glob("*.csv")))
        assert len(pd.read_csv(next(tmp_path.glob("*.csv")))) == count
        page.key(firefox.ESCAPE)
        page.until(lambda: not is_dimmed(page))


def test_a_surviving_cluster_keeps_its_colour_and_selection_at_every_step(page):
    def drawn():
        dots = "named('partition').renderers[1].data_source.data"
        names = ("colour", "alpha")
        return pd.DataFrame({name: page.run(f"return [...{dots}.{name}]") for name in names})

    page.click("contingency", 0.01, 0)
    page.until(lambda: is_dimmed(page))
    for count in (4, 3):
        before = drawn()
        page.move("n_clusters", count)
        page.shows(count)
        after = drawn()
        shared = pd.crosstab(before["colour"], after["colour"])
        either = shared.sum(axis=1).to_numpy()[:, None] + shared.sum().to_numpy() - shared
        survivors = (shared / either).stack().loc[lambda overlap: overlap > 0.5].index
        assert len(survivors) > 0
        assert all(old == new for old, new in survivors)
        lit = [set(own["colour"][own["alpha"] > 0.9]) for own in (before, after)]
        assert lit[1] == lit[0] & set(after["colour"])
    page.page.keyboard.press("Escape")


def test_the_far_end_is_kmeans_and_the_trade_off_is_traced(page):
    slider = page.page.locator(".dcviz-vq_weight")
    page.tab("Trade-off")
    page.drag("vq_weight", 1)
    expect(slider).to_contain_text("1.00")
    page.until(lambda: page.column("trade-off", "weight")[-1] == 1)
    page.settle()
    weights, x, y = (page.column("trade-off", name) for name in ("weight", "x", "y"))
    assert weights[0] == 0
    assert x[0] < x[-1]
    assert y[0] > y[-1]
    page.click("trade-off", x[0], y[0])
    expect(slider).to_contain_text("0.00")


def test_an_error_names_its_control_can_be_closed_and_the_next_change_recovers(page):
    page.press("none")
    page.says("Tick at least one under Features")
    page.press("Close")
    page.says("last good fit")
    page.page.get_by_label("a", exact=True).check()
    expect(page.page.get_by_text("exact borders")).to_be_visible()
    page.press("all")
    expect(page.page.get_by_text("exact borders")).to_be_hidden()


def test_evidence_runs_in_the_background_and_can_be_cancelled(page):
    words = page.page.locator(".dcviz-evidence")
    page.tab("Evidence")
    page.press("How many?")
    page.press("Run")
    expect(words.locator("progress")).to_be_visible()
    page.press("Cancel")
    expect(words.locator("progress")).to_have_count(0)
    page.press("Is it chance?")
    page.press("Run")
    expect(words).to_contain_text("p = 0.001")
    assert sum(page.column("permutations", "top")) == 999


def test_the_keyboard_reaches_everything_and_axe_finds_nothing_serious(page):
    keys, tabs = page.page.keyboard, page.page.get_by_role("tab")
    tabs.first.click()
    keys.press("ArrowLeft")
    expect(tabs.last).to_be_focused()
    expect(tabs.last).to_have_attribute("aria-selected", "true")
    expect(page.page.locator(".dcviz-evidence")).to_be_visible()
    keys.press("Home")
    page.page.get_by_role("button", name="more", exact=True).press("Enter")
    expect(page.page.get_by_label("Random seed")).to_be_visible()
    page.page.get_by_role("slider", name="Clusters (K)").press("ArrowLeft")
    page.shows(2)
    assert page.serious_violations() == {}
    keys.press("ArrowRight")


def test_it_reflows_in_a_narrow_window_and_a_view_can_be_enlarged(page):
    def box(figure):
        return page.run("return viewOf(argument).el.getBoundingClientRect().toJSON()", figure)

    usual = box("partition")
    page.page.get_by_role("button", name="Enlarge this view").first.click()
    page.until(lambda: box("partition")["width"] > 1.8 * usual["width"])
    assert box("partition")["height"] > 1.3 * usual["height"]
    page.page.keyboard.press("Escape")
    page.until(lambda: box("partition")["width"] == usual["width"])
    for width in (900, 600, 1366):
        page.page.set_viewport_size({"width": width, "height": 768})
        page.until(lambda: min(box(name)["width"] for name in ("partition", "contingency")) > 280)
        page.until(lambda width=width: page.run("return document.body.scrollWidth") <= width)


def test_a_cut_connection_is_said_at_once_and_the_page_comes_back_as_it_was(scripts, visit):
    sockets, line = [], {"is cut": False}

    def relay(socket):
        if line["is cut"]:
            socket.close()
        else:
            sockets.append((socket, socket.connect_to_server()))

    page = visit("about:blank")
    page.page.route_web_socket("**/ws*", relay)
    page.page.goto(scripts(BANDS))
    page.shows(3)
    page.move("n_clusters", 2)
    page.shows(2)
    line["is cut"] = True
    for end in sockets[0]:
        end.close()
    expect(page.page.get_by_role("alert")).to_contain_text("connection to the server is lost")
    save = page.page.locator(".dcviz-save button").first
    assert save.evaluate("(button) => (button.focus(), !button.matches(':focus'))")
    page.page.wait_for_timeout(1500)  # it tries once in vain
    with page.page.expect_navigation():
        line["is cut"] = False
    page.says("settled")
    page.shows(2)


def test_borders_are_drawn_a_lasso_takes_all_rows_and_markup_is_text(scripts, visit):
    page = visit(scripts(MARKED_UP))
    page.settle()
    assert len(page.column("partition", "xs")) == 3
    page.lasso("partition", [(0.1, 0.1), (0.9, 0.1), (0.9, 0.9), (0.1, 0.9)])
    expect(page.page.locator(".dcviz-selection")).to_contain_text(re.compile(r"3,[0-3]\d\d rows"))
    page.tab("Rows")
    expect(page.page.locator(".dcviz-rows td", has_text=MARKUP).first).to_be_visible()
    page.page.mouse.move(*page.spot("contingency", 1, 0), steps=3)
    page.page.wait_for_timeout(400)
    assert page.page.locator("img, mjx-container").count() == 0


@pytest.mark.slow
def test_closing_the_page_stops_training(scripts, visit, tmp_path):
    beat = tmp_path / "beat"
    page = visit(scripts(BANDS + ENDLESS.format(beat=str(beat))))
    page.says("settled")
    page.move("n_clusters", 4)
    page.until(beat.exists)
    page.page.close()
    deadline = time.time() + 30
    while time.time() - beat.stat().st_mtime < 1.5:
        assert time.time() < deadline
        time.sleep(0.2)


@pytest.mark.slow
def test_a_geographic_map_is_true_to_aspect_explains_itself_and_links_both_spaces(scripts, visit):
    page = visit(scripts(HOUSES))
    page.settle()
    (left, low), (right, high) = page.spot("regions", 0, 0), page.spot("regions", 100, 100)
    assert right - left == pytest.approx(low - high, rel=0.02)
    page.page.mouse.move(*page.spot("regions", -20, 110), steps=3)
    expect(page.page.get_by_text(re.compile(r"Region \d+: ")).last).to_be_visible()
    page.drag("n_types", 0)
    page.until(lambda: set(page.column("contingency", "x")) == {0, 1})
    page.settle()
    page.tab("Types")
    page.click("contingency", 0, 0)
    page.until(lambda: min(page.column("types", "alpha")) < 0.5)
    lit = page.run("return [...named('dots').data_source.data.alpha]")
    assert [a > 0.5 for a in lit] == [a > 0.5 for a in page.column("types", "alpha")]
