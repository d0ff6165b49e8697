import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser import pages

OPEN = """import dcviz
explorer = dcviz.explore(dcviz.datasets.load("letter"), target="letter", n_clusters=10)
"""
WIDGETS = """import ipywidgets
button = ipywidgets.Button(description="four clusters")
button.on_click(lambda _: setattr(explorer, "n_clusters", 4))
ipywidgets.VBox([button, explorer.ipywidget()])
"""
MAP = """import dcviz
table = dcviz.datasets.load("california")
metres = table.assign(lon=table["lon"] * 9e4, lat=table["lat"] * 1.1e5)
dcviz.explore(metres, coords=("lon", "lat"))
"""


def shows(page, count):
    page.until(lambda: len(set(page.column("contingency", "cluster"))) == count)
    page.settle()


def test_sliders_selection_and_python_work_in_a_notebook(visit, tmp_path):
    cells = [
        OPEN + "explorer",
        "print(len(explorer.selection), 'chosen')",
        "explorer.n_clusters = 5",
    ]
    with pages.jupyterlab(tmp_path, cells) as address:
        page = visit(address)
        page.run_cell(0)
        page.settle()
        assert page.page.locator(".dcviz").evaluate("(el) => el.scrollWidth <= el.clientWidth")
        page.drag("n_clusters", 1, 0.3, 0)
        shows(page, 2)
        page.click("contingency", 0, 0)
        page.until(lambda: min(page.column("partition", "alpha")) < 0.5)
        count = page.column("contingency", "count")[0]
        expect(page.run_cell(1)).to_contain_text(f"{count:.0f} chosen")
        page.run_cell(2)
        shows(page, 5)


@pytest.mark.slow
def test_it_streams_inside_an_ipywidgets_layout(visit, tmp_path):
    with pages.jupyterlab(tmp_path, [OPEN, WIDGETS]) as address:
        page = visit(address)
        page.run_cell(0)
        page.run_cell(1)
        page.settle()
        page.page.get_by_role("button", name="four clusters").click()
        shows(page, 4)
        page.drag("vq_weight", 1)
        page.says(re.compile(r"settled.*0\.\d\d bits about.*K-means 0\."))


@pytest.mark.slow
def test_the_map_morphs_in_a_notebook(visit, tmp_path):
    cell = OPEN.replace("n_clusters=10", "method='som', shape=(10, 10)") + "explorer"
    with pages.jupyterlab(tmp_path, [cell]) as address:
        page = visit(address)
        page.run_cell(0)
        page.says(re.compile(r"settled.*[34]\.\d\d bits about"))
        page.drag("fisher_mix", 0.5, 0)
        page.says(re.compile(r"settled.*2\.\d\d bits about"))
        page.drag("n_regions", 0)
        shows(page, 2)


@pytest.mark.slow
def test_regions_are_redrawn_in_a_notebook(visit, tmp_path):
    with pages.jupyterlab(tmp_path, [MAP]) as address:
        page = visit(address)
        page.run_cell(0)
        page.settle()
        page.drag("n_clusters", 0.6, 0)
        shows(page, 2)
        assert len(set(colours := page.column("regions", "colour"))) == len(colours) == 2


@pytest.mark.slow
def test_the_workbench_takes_a_file_and_gives_one_back(visit, stripes, tmp_path):
    pd.concat([stripes] * 400).to_csv(tmp_path / "own.csv", index=False)  # past one message's limit
    cells = ["import dcviz\nbench = dcviz.explore()\nbench", "len(bench.labels)"]
    with pages.jupyterlab(tmp_path, cells) as address:
        page = visit(address)
        page.run_cell(0)
        page.settle()
        page.upload(tmp_path / "own.csv")
        page.says("about kind")
        page.press("Self-organizing map")
        expect(page.headline).to_contain_text("Euclidean map")
        assert len(pd.read_csv(page.export("labelled rows (CSV)"))) == 360_000
        expect(page.run_cell(1)).to_contain_text("360000")
