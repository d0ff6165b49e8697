"""Redraw the README's picture: `python -m docs.screenshot telco_churn.csv --target churn`.

The arguments are the dashboard's. That table is IBM's sample data, from R's modeldata (MIT).
"""

import sys
from pathlib import Path

from tests.browser import pages

with pages.chromium() as browser, pages.dashboard(*sys.argv[1:]) as address:
    page = pages.Page(browser, address)
    page.settle()
    page.page.screenshot(path=Path(__file__).with_name("dashboard.png"))
