"""From a file to a result, in the served page. What needs no browser is in tests/app."""

import re
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from dcviz.app.runtime.transfer import MOST_UPLOADED
from tests.browser import pages

MARKUP = "</script><img src=a onerror=alert(1)> $$b$$"
# The `dcviz` command, on which even a small file travels in several pieces, and the first fit of
# slow.csv goes on for minutes while its table is watched.
SERVER = f"""{pages.FEW_FOLDS}
import pathlib, sys, time, weakref
from dcviz.app.runtime import transfer
from dcviz.app.runtime.progress import checkpoint
from dcviz.app.workbench import explorers
from dcviz.cli import app
transfer._PIECE = 9000
build, folder = explorers.build_explorer, pathlib.Path(__file__).parent
def slowly(setup, sheet, *options):
    if sheet.label == "slow.csv":
        weakref.finalize(sheet.table, (folder / "released").touch)
        for step in range(6000):
            checkpoint("fitting", 0.4 + step / 10_000)
            time.sleep(0.05)
    return build(setup, sheet, *options)
explorers.build_explorer = slowly
app([str(folder / "first.csv"), "--target", "kind", "--no-browser", "--port", sys.argv[1]])
"""


def table_of(seed=0, n_rows=300):
    x = np.random.default_rng(seed).random((n_rows, 5)).round(3)
    table = pd.DataFrame(x, columns=["signal", "spend may", "spend june", "age", "height"])
    return table.assign(kind=np.where(x[:, 0] > 0.5, "high", "low"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workbench")
    table_of().to_csv(folder / "first.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def address(browser, folder):
    (folder / "server.py").write_text(SERVER)
    with pages.server(sys.executable, folder / "server.py", "{port}") as address:
        yield f"{address}/?data=first.csv&n_clusters=2"


@pytest.fixture(scope="module")
def page(browser, address):
    with pages.Page(browser, address, size=(900, 700)) as page:
        page.settle()
        yield page


def drop(page, name, content):
    page.page.locator(".dcviz-bar").evaluate(
        """(bar, [name, content]) => {
          const dataTransfer = new DataTransfer()
          dataTransfer.items.add(new File([content], name))
          bar.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, composed: true}))
        }""",
        [name, content],
    )


def features(page):
    return page.page.locator("tr[data-role=feature] th")


def serious_faults(page):
    page.page.evaluate(Axe().axe_script)
    faults = page.page.evaluate("axe.run().then((all) => all.violations)")
    return [own["id"] for own in faults if own["impact"] in ("serious", "critical")]


def test_a_second_file_that_is_dropped_is_checked_and_labelled(page):
    later = table_of(3)
    drop(page, "later.csv", later.assign(age=later["age"] / 100).to_csv(index=False))
    expect(page.page.locator(".dcviz-findings")).to_contain_text("age has shifted")
    with page.page.expect_download() as download:
        page.press("Save")
    rows = pd.read_csv(download.value.path())
    assert abs(rows["cluster"].corr(1.0 * (rows["kind"] == "high"))) > 0.9


def test_a_file_goes_in_is_kept_for_its_browser_and_comes_out(page, visit, tmp_path):
    table = table_of(1).rename(columns={"signal": "$$a$$", "kind": MARKUP})
    table[MARKUP] = table[MARKUP].map({"high": MARKUP, "low": "=SUM(A1)"})
    table.insert(0, "place", ["North", "South", "East", "West", "All, total"] * 60)
    table.to_csv(tmp_path / "<b>own.csv", sep=";", decimal=",", index=False)
    page.upload(tmp_path / "<b>own.csv")
    expect(page.page.get_by_label("What do you care about?")).to_have_value(re.compile("script"))
    page.press("Yes, this one")
    page.press("Leave out these rows")
    expect(page.page.locator(".about")).to_contain_text("240 rows and 7 columns. 60 rows were left")

    page.press("Columns")
    role = page.page.get_by_label("role of age")
    for keys in (["ArrowDown", "Escape"], ["ArrowDown", "Enter"]):
        expect(features(page)).to_have_count(6)
        for key in keys:
            role.press(key)
    expect(features(page)).to_have_count(5)
    expect(role).to_be_focused()
    page.press("Undo")
    expect(role).to_have_value('"feature"')
    page.page.get_by_label("Search columns").fill("SPEND")
    page.page.get_by_label("Select all shown").check()
    page.press("Leave out")
    kept = ["place", "$$a$$", "age", "height"]
    expect(features(page)).to_have_text(kept)
    assert page.run("return document.documentElement.scrollWidth") <= 900
    assert serious_faults(page) == []

    page.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.page.get_by_role("link", name="link").click()
    expect(page.page.locator(".dcviz-bar")).to_contain_text("in this browser only")
    link = page.run("return navigator.clipboard.readText()")
    assert link == page.page.url
    page.page.reload()
    page.settle()
    zipfile.ZipFile(page.export("everything (zip)")).extractall(tmp_path)
    assert len(pd.read_csv(tmp_path / "rows.csv")) == 240
    assert page.page.locator("img, mjx-container").count() == 0
    page.press("Columns")
    expect(features(page)).to_have_text(kept)

    other = visit(link)
    expect(other.page.locator(".dcviz-problem")).to_contain_text("only for the browser that")
    assert "own.csv" not in other.run("return JSON.stringify(Bokeh.documents[0].to_json(false))")
    report = visit((tmp_path / "report.html").as_uri())
    report.until(lambda: report.page.locator("canvas").count() >= 2)
    expect(report.page.locator("h1")).to_contain_text("<b>own.csv")
    assert report.page.locator("img, mjx-container").count() == 0


def test_refusals_can_be_closed_or_answered_and_a_click_during_an_upload_counts(page, tmp_path):
    problem = page.page.locator(".dcviz-problem")
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(MOST_UPLOADED + 10**6)
    page.upload(tmp_path / "huge.csv")
    expect(problem).to_contain_text("the limit is 200 MB")
    page.press("Close")
    expect(problem).to_have_count(0)

    days = table_of().add_suffix(" 2").assign(when=[f"{i % 9 + 1}/2/2024" for i in range(300)])
    drop(page, "dates.csv", days.to_csv(index=False))
    expect(problem).to_contain_text("day first or month first")
    page.press("day first")
    expect(page.page.get_by_label("Table", exact=True)).to_contain_text("dates.csv")

    # Empty rows make the file slow to send, and no slower to fit.
    (tmp_path / "long.csv").write_text(table_of(2).to_csv(index=False) + "\n" * 150_000)
    page.upload(tmp_path / "long.csv")
    expect(page.page.locator(".dcviz-progress")).to_contain_text("sending")
    page.press("Associative")
    expect(page.page).to_have_url(re.compile("method=ac"))
    expect(page.page.locator(".dcviz-data option:checked")).to_have_text("long.csv")


def test_cancelling_or_leaving_ends_a_first_fit_and_frees_its_table(page, folder):
    table_of().to_csv(folder / "slow.csv", index=False)
    released, before = folder / "released", page.page.url
    bar = page.page.locator(".dcviz-progress")
    page.upload(folder / "slow.csv")
    expect(bar).to_contain_text("fitting")
    assert float(bar.locator("progress").get_attribute("value")) >= 0.4
    page.press("Cancel")
    expect(bar).to_be_hidden()
    page.until(released.exists)
    assert page.page.url == before

    released.unlink()
    page.upload(folder / "slow.csv")
    expect(bar).to_contain_text("fitting")
    page.page.goto("about:blank")
    page.until(released.exists)


@pytest.mark.slow
def test_it_runs_behind_a_password_and_keeps_work_there_too(visit, folder):
    script = f"import dcviz\ndcviz.explore({str(folder / 'first.csv')!r}, n_clusters=2).servable()"
    (folder / "app.py").write_text(pages.FEW_FOLDS + script)
    (folder / "own.csv").write_text("only\n" + "a\nb\n" * 20)  # nothing to fit, which is quick
    guard = "--basic-auth", "open sesame", "--cookie-secret", "only for this test"
    with pages.panel_serve(folder / "app.py", *guard) as address:
        page = visit(address)
        page.page.locator("[name=username]").fill("someone")
        page.page.locator("[name=password]").fill("open sesame")
        page.problems.clear()  # Panel's login form fetches a logo and a font
        page.page.keyboard.press("Enter")
        page.settle()
        page.upload(folder / "own.csv")
        expect(page.page).to_have_url(re.compile("file="))
        page.page.reload()
        expect(page.page.get_by_label("role of only")).to_be_visible()
