"""With the basemap off, no request leaves the machine. The `visit` fixture checks each page."""

import time

import pytest
from playwright.sync_api import expect

from dcviz.app.runtime.visitors import UNUSED_SESSION_SECONDS
from tests.browser import pages


def tour(page):
    """Have the workbench add one part after another to its page."""
    page.says("about")
    page.press("Self-organizing map")
    expect(page.headline).to_contain_text("Euclidean map")
    page.press("Columns")
    page.page.get_by_text("rows and").wait_for()
    page.press("Explore")
    page.choose("data", "vowels")
    expect(page.headline).to_contain_text("K-means")
    page.settle()
    page.page.locator(".card-header:visible").click()
    for tab in page.page.locator(".bk-tab:visible").all():
        tab.click()
    page.page.wait_for_timeout(500)


@pytest.mark.slow
def test_a_page_that_loads_slower_than_its_session_lasts(visit):
    def delay(route):
        time.sleep(UNUSED_SESSION_SECONDS + 3)
        route.continue_()

    with pages.dashboard("bankruptcy") as address:
        page = visit("about:blank")
        page.page.route("**/panel.min.js*", delay)
        page.page.goto(address)
        tour(page)


@pytest.mark.parametrize(
    "shown", [pytest.param("bench", marks=pytest.mark.slow), "bench.ipywidget()"]
)
def test_a_workbench_in_a_notebook(shown, visit, tmp_path):
    cells = ["import dcviz\nbench = dcviz.explore('bankruptcy')", shown]
    with pages.jupyterlab(tmp_path, cells) as address:
        page = visit(address)
        page.run_cell(0)
        page.run_cell(1)
        tour(page)
