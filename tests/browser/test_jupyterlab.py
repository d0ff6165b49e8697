"""One notebook and one kernel, taken through a working day: these checks build on each other."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser import pages

OPEN = f"""{pages.FEW_FOLDS}
import dcviz, numpy as np, pandas as pd
rng = np.random.default_rng(0)
table = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
table["left"] = np.where(3 * table["a"] + table["b"] + rng.logistic(size=400) > 1, "yes", "no")
explorer = dcviz.explore(table, target="left", n_clusters=3)
explorer
"""
CELLS = {
    "open": OPEN,
    "print": "print(len(explorer.selection), 'chosen of', explorer.n_clusters)",
    "busy": "import pathlib, time\nwhile not pathlib.Path('go').exists(): time.sleep(0.1)",
    "widgets": """import ipywidgets
button = ipywidgets.Button(description="four clusters")
button.on_click(lambda _: setattr(explorer, "n_clusters", 4))
ipywidgets.VBox([button, explorer.ipywidget()])
""",
    "regions": """table[["x", "y"]] = 1e4 * table[["a", "b"]]
dcviz.explore(table, "left", coords=("x", "y"), n_clusters=3)
""",
    "workbench": "bench = dcviz.explore('bankruptcy', n_clusters=2)\nbench",
    "figure": "dcviz.show(dcviz.plot_contingency(explorer.model))",
}
NOTEBOOK = "jupyterapp.shell.currentWidget"


@pytest.fixture(scope="module")
def shared_page(browser, notebooks):
    with pages.Page(browser, notebooks(CELLS.values())) as page:
        run(page, "open")
        yield page


@pytest.fixture
def page(shared_page):
    yield shared_page
    assert shared_page.problems == []


def run(page, name):
    return page.run_cell(list(CELLS).index(name))


def clear(page, name):
    page.page.evaluate(f"{NOTEBOOK}.content.activeCellIndex = {list(CELLS).index(name)}")
    page.command("notebook:clear-cell-output")


def test_sliders_selection_and_python_agree(page):
    page.shows(3)
    assert page.page.locator(".dcviz").evaluate("(el) => el.scrollWidth <= el.clientWidth")
    expect(page.page.get_by_text("Run the cell")).to_be_hidden()
    page.page.get_by_role("slider", name="Clusters (K)").press("ArrowDown")
    page.shows(2)
    assert page.page.evaluate(f"{NOTEBOOK}.content.activeCellIndex") == 0
    page.click("contingency", 0.01, 0)
    page.until(lambda: min(page.column("partition", "alpha")) < 0.5)
    count = sum(alpha > 0.5 for alpha in page.column("partition", "alpha"))
    expect(run(page, "print")).to_contain_text(f"{count} chosen of 2")


def test_a_busy_kernel_is_said(page):
    page.page.evaluate(f"{NOTEBOOK}.content.activeCellIndex = {list(CELLS).index('busy')}")
    page.page.evaluate("void jupyterapp.commands.execute('notebook:run-cell')")
    page.page.wait_for_function(f"{NOTEBOOK}.sessionContext.session.kernel.status == 'busy'")
    page.page.locator(".dcviz").evaluate("(el) => el.scrollIntoView()")
    page.press("Clear (Esc)")
    notice = page.page.get_by_text("Waiting for Python")
    expect(notice).to_be_visible()
    page.page.evaluate(
        "jupyterapp.serviceManager.contents.save('go', {type: 'file', format: 'text', content: ''})"
    )
    expect(notice).to_be_hidden()
    expect(page.page.locator(".dcviz-selection")).to_be_hidden()


def test_a_second_cell_in_an_ipywidgets_layout_follows_and_both_come_to_rest(page):
    run(page, "widgets")
    expect(page.page.locator(".dcviz-headline")).to_have_count(2)
    page.drag("n_clusters", 0.15, 0.03)
    page.shows(3)
    page.press("four clusters")
    page.shows(4)
    for slider in page.page.locator(".dcviz-n_clusters").all():
        expect(slider).to_contain_text("(K): 4")
    expect(run(page, "print")).to_contain_text("0 chosen of 4")
    clear(page, "widgets")


def test_a_reload_shows_the_present_state_and_a_dark_theme_is_followed(page):
    page.command("docmanager:save")
    page.page.reload()
    page.shows(4)
    page.command("apputils:change-theme", theme="JupyterLab Dark")
    expect(page.page.locator(".dcviz")).to_have_css("background-color", "rgb(17, 17, 17)")
    page.command("apputils:change-theme", theme="JupyterLab Light")
    expect(page.page.locator(".dcviz")).to_have_css("background-color", "rgb(255, 255, 255)")


@pytest.mark.slow
def test_regions_are_redrawn(page):
    run(page, "regions")
    expect(page.page.get_by_text("Regions (K)")).to_be_visible()
    page.drag("n_clusters", 0.1, 0)
    page.shows(2)
    assert set(page.column("regions", "cluster")) == {0, 1}
    clear(page, "regions")


@pytest.mark.slow
def test_the_workbench_takes_a_file_and_gives_one_back(page, stripes, tmp_path):
    table = stripes[:320].assign(filler="x" * 34_000)  # past one message's limit
    table.to_csv(tmp_path / "own.csv", index=False)
    run(page, "workbench")
    expect(page.page.locator(".dcviz-headline")).to_have_count(2)
    page.upload(tmp_path / "own.csv")
    page.press("Yes, this one")
    page.says("about kind")
    page.press("Self-organizing map")
    expect(page.headline).to_contain_text("Euclidean map")
    saved = pd.read_csv(page.export("labelled rows (CSV)"))
    pd.testing.assert_frame_equal(saved[list(table)], table)
    clear(page, "workbench")


def test_with_no_kernel_or_no_trust_a_still_summary_says_to_run_the_cell(page):
    def is_still(words):
        notebook = page.page.locator(".jp-NotebookPanel:visible")
        expect(notebook.locator(":text('Run the cell for the live page'):visible")).to_have_count(1)
        expect(notebook.locator("table:visible")).to_contain_text(words)
        expect(notebook.locator(".dcviz-headline")).to_have_count(0)
        expect(notebook.get_by_text("Error displaying widget")).to_be_hidden()
        return notebook

    run(page, "open")
    page.shows(3)
    run(page, "figure")
    page.page.evaluate(f"{NOTEBOOK}.sessionContext.shutdown()")
    is_still("All rows")
    page.command("docmanager:save")
    path = page.page.evaluate(f"{NOTEBOOK}.context.path")
    page.command("application:close")
    page.command("docmanager:open", path=path)
    page.until(lambda: any("widget model not found" in problem for problem in page.problems))
    notebook = is_still("All rows")
    notebook.locator("iframe").scroll_into_view_if_needed()
    expect(notebook.frame_locator("iframe").locator("canvas").first).to_be_visible()

    content = page.page.evaluate(f"{NOTEBOOK}.context.model.toJSON()")
    for cell in content["cells"]:
        cell["metadata"]["trusted"] = False
    content["metadata"]["from"] = "someone else"
    page.page.evaluate(
        """(content) => jupyterapp.serviceManager.contents.save(
          "untrusted.ipynb", {type: "notebook", content})""",
        content,
    )
    page.command("application:close")
    page.command("docmanager:open", path="untrusted.ipynb")
    expect(is_still("All rows").get_by_text("trust the notebook")).to_be_visible()
    page.problems[:] = [own for own in page.problems if "widget model not found" not in own]


def test_voila_shows_a_live_page(visit, tmp_path):
    with pages.voila(tmp_path, [OPEN]) as address:
        page = visit(address)
        page.shows(3)
        page.problems.clear()  # Voilà fetches a font, and fails to load JupyterLab's own extensions
        page.drag("n_clusters", 0)
        page.shows(2)
        page.page.close()
