"""With the basemap off, no request leaves the machine. `pages.Page` checks that of every page."""

import time

import pytest
from playwright.sync_api import expect

from tests.browser import pages


@pytest.mark.slow
def test_a_page_that_loads_slower_than_its_session_lasts(scripts, visit):
    def delay(route):
        time.sleep(pages.SESSION_SECONDS + 1.5)
        route.continue_()

    page = visit("about:blank")
    page.page.route("**/panel.min.js*", delay)
    page.page.goto(scripts("import dcviz\nshown = dcviz.explore('bankruptcy', n_clusters=2)"))
    page.says("about")
    # Each of these adds parts to the page, which must find their styles on the server.
    page.press("Self-organizing map")
    expect(page.headline).to_contain_text("Euclidean map")
    page.press("Columns")
    page.page.get_by_text("columns are features").wait_for()
