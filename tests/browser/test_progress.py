"""A slow first fit can be cancelled, and ends with its page."""

import sys

from playwright.sync_api import expect

from tests.browser import pages

# A server on which the first fit of an upload goes on for minutes, and its table is watched.
SLOW = """
import pathlib, sys, time, weakref
from dcviz.app.runtime.progress import checkpoint
from dcviz.app.workbench.setup import Setup
from dcviz.cli import app
build, released = Setup.build_explorer, pathlib.Path(__file__).with_name("released")
def slowly(setup, settings):
    if not setup.sheet.origin.bundled:
        weakref.finalize(setup.sheet.table, released.touch)
        for step in range(6000):
            checkpoint("fitting", 0.4 + step / 10_000)
            time.sleep(0.05)
    return build(setup, settings)
Setup.build_explorer = slowly
app(["bankruptcy", "--no-browser", "--port", sys.argv[1]])
"""


def test_cancelling_or_leaving_ends_a_first_fit_and_frees_its_table(visit, stripes, tmp_path):
    (tmp_path / "slow.py").write_text(SLOW)
    stripes.to_csv(tmp_path / "own.csv", index=False)
    released = tmp_path / "released"
    with pages.server(sys.executable, tmp_path / "slow.py", "{port}") as address:
        page = visit(address)
        page.settle()
        headline, bar = page.headline.inner_text(), page.page.locator(".dcviz-progress")
        page.upload(tmp_path / "own.csv")
        expect(bar).to_contain_text("fitting")
        assert float(bar.locator("progress").get_attribute("value")) >= 0.4
        bar.get_by_role("button", name="Cancel").click()
        expect(bar).to_be_hidden()
        page.until(released.exists)
        assert page.headline.inner_text() == headline

        released.unlink()
        page.upload(tmp_path / "own.csv")
        expect(bar).to_be_visible()
        expect(bar).to_contain_text("fitting")
        page.page.goto("about:blank")
        page.until(released.exists)
