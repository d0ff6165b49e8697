"""From a file to a result, in the served page."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from dcviz.app.runtime.transfer import MOST_UPLOADED
from tests.browser import pages

MARKUP = "</script><img src=a onerror=alert(1)> $$b$$"


@pytest.fixture(scope="module")
def address(browser):
    with pages.dashboard() as address:
        yield address


def test_a_file_goes_in_and_results_come_out(address, visit, rng, tmp_path):
    x = rng.random((150_000, 2))  # several pieces each way
    kinds = np.array([MARKUP, "=SUM(A1)"])[1 * (x[:, 0] > 0.5)]
    table = pd.DataFrame({"$$a$$": x[:, 0], "b": x[:, 1], "c": x[::-1, 1], MARKUP: kinds})
    table.to_csv(tmp_path / "<b>own.csv", sep=";", decimal=",", index=False)
    page, other = visit(address), visit(address)
    page.settle()
    page.upload(tmp_path / "<b>own.csv")
    page.says("</script>")
    expect(page.page.locator(".dcviz-notes").last).to_contain_text("restates the target")
    page.press("Columns")
    page.page.get_by_label("role of b").select_option("left out")
    expect(page.page.locator("tr[data-role='left out']")).to_have_count(1)
    page.press("Explore")
    page.page.get_by_text("exact borders").wait_for()
    page.settle()
    zipfile.ZipFile(page.export("everything (zip)")).extractall(tmp_path)
    rows = pd.read_csv(tmp_path / "rows.csv")
    shown = pd.Series(page.column("contingency", "count")).groupby(
        page.column("contingency", "cluster")
    )
    assert rows["cluster"].value_counts().sort_index().tolist() == shown.sum().tolist()

    other.page.reload()
    other.says("about letter")
    everything = "return models().map((model) => String(model.text ?? model.options)).join()"
    assert ["own.csv" in own.run(everything) for own in (page, other)] == [True, False]
    report = visit((tmp_path / "report.html").as_uri())
    report.until(lambda: report.page.locator("canvas").count() >= 6)
    expect(report.page.locator("h1")).to_have_text("<b>own.csv: 2 clusters")
    for own in (page, report):
        assert own.page.locator("img, mjx-container").count() == 0


def test_refusals_show_in_a_page_that_keeps_working(address, visit, tmp_path):
    page = visit(address + "/?data=bankruptcy&n_clusters=3")
    page.settle()
    assert set(page.column("contingency", "cluster")) == {0, 1, 2}
    problem = page.page.locator(".dcviz-problem")
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(MOST_UPLOADED + 10**6)
    page.upload(tmp_path / "huge.csv")
    expect(problem).to_contain_text("the limit is 200 MB")
    page.drag("n_clusters", 0)
    page.until(lambda: set(page.column("contingency", "cluster")) == {0, 1})
    expect(page.page.get_by_role("link", name="link")).to_have_attribute(
        "href", re.compile("n_clusters=2")
    )

    days = "".join(f"{i % 9 + 1}/2/2024,{i % 9 > 4}\n" for i in range(90))
    page.run(
        """const files = new DataTransfer()
        files.items.add(new File([argument], "dates.csv"))
        viewOf("partition").el.dispatchEvent(
          new DragEvent("drop", {dataTransfer: files, bubbles: true, composed: true}))""",
        f"when,late\n{days}",
    )
    expect(problem).to_contain_text("day first or month first")
    page.press("day first")
    page.says("about late")


def test_it_runs_behind_a_password(visit, tmp_path):
    (tmp_path / "app.py").write_text("import dcviz\ndcviz.explore().servable()")
    guard = "--basic-auth", "open sesame", "--cookie-secret", "only for this test"
    with pages.panel_serve(tmp_path / "app.py", *guard) as address:
        page = visit(address)
        page.page.locator("[name=username]").fill("someone")
        page.page.locator("[name=password]").fill("open sesame")
        page.problems.clear()  # Panel's login form fetches a logo and a font
        page.page.keyboard.press("Enter")
        page.says("about letter")
