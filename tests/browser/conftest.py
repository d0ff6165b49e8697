"""One browser, one server and one JupyterLab for all checks.

A page costs about 4 s of CPU, a notebook 15 s and a slider's move 1 s, on the smallest of tables.
So checks share a page where they can: ``with pages.Page(browser, scripts(code)) as page`` in a
module's fixture.
"""

from contextlib import ExitStack

import pytest

from tests.browser import pages


@pytest.fixture(scope="package")
def browser():
    if pages.find_chromium() is None:
        pytest.skip("no Chromium on PATH; install it or set CHROMIUM to run the browser tests")
    with pages.chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def scripts(browser, tmp_path_factory):
    """A function from a script, which leaves its page in `shown`, to its address."""
    with pages.scripts(tmp_path_factory.mktemp("scripts")) as address_of:
        yield address_of


@pytest.fixture(scope="package")
def notebooks(browser, tmp_path_factory):
    """A function from cells to the address of their notebook in JupyterLab."""
    with pages.notebooks(tmp_path_factory.mktemp("notebooks")) as address_of:
        yield address_of


@pytest.fixture
def visit(browser):
    """Open pages. None may raise or log an error, or ask for anything beyond this machine."""
    with ExitStack() as opened:
        yield lambda address, **size: opened.enter_context(pages.Page(browser, address, **size))
