import pytest

from tests.browser import pages


@pytest.fixture(scope="package")
def browser():
    if pages.find_chromium() is None:
        pytest.skip("no Chromium on PATH; install it or set CHROMIUM to run the browser tests")
    with pages.chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Open pages. None may raise a script error or ask for anything beyond this machine."""
    opened = []

    def visit(address):
        opened.append(pages.Page(browser, address))
        return opened[-1]

    yield visit
    for page in opened:
        page.page.close()
        assert page.problems == []
