"""Redraw the README's picture: `python -m docs.screenshot`. Any arguments are the dashboard's."""

import sys
from pathlib import Path

from tests.browser import pages

with pages.chromium() as browser, pages.dashboard(*sys.argv[1:]) as address:
    page = pages.Page(browser, address, size=(1366, 848))
    page.settle()
    page.page.screenshot(path=Path(__file__).with_name("dashboard.png"))
