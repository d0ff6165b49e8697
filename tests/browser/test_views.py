"""The segment table and the other views in a browser, all on one page."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser import pages

LONG = "Share of employees in manufacturing, mining and building at the end of 2020"
SCRIPT = f"""
import numpy as np, pandas as pd, dcviz
rng = np.random.default_rng(0)
table = pd.DataFrame({{{LONG!r}: rng.uniform(116_000, 149_300, 500), "age": rng.random(500)}})
risk = (table[{LONG!r}] - 116_000) / 33_300
table["left"] = np.where(rng.random(500) < risk**2, "yes", "no")
shown = dcviz.explore(table, target="left", n_clusters=3)
"""


@pytest.fixture(scope="module")
def page(browser, scripts):
    with pages.Page(browser, scripts(SCRIPT), size=(900, 768)) as page:
        page.settle()
        yield page


@pytest.fixture
def rows(page):
    return page.page.locator(".dcviz-segments tbody tr")


def test_a_group_is_selected_by_click_and_by_keyboard(page, rows):
    rows.first.locator(".definition").click()
    expect(rows.first).to_have_class("selected")
    assert min(page.column("partition", "alpha")) < 0.5
    rows.first.locator(".badge").focus()
    page.page.keyboard.press("ArrowDown")
    page.page.keyboard.press("Enter")
    chosen = rows.nth(1).locator(".badge")
    expect(chosen).to_have_attribute("aria-pressed", "true")
    expect(chosen).to_be_focused()


def test_a_name_is_edited_in_place_and_the_class_is_chosen(page, rows):
    rows.first.locator(".rename").click()
    page.page.keyboard.type("<i>At risk")
    page.page.keyboard.press("Enter")
    expect(rows.first.locator("input")).to_have_attribute("value", "<i>At risk")
    page.page.get_by_label("What is shown").select_option(label="no")
    page.says("The rate of left = no runs from")
    expect(rows.last.locator(".name b")).to_have_text("<i>At risk")


def test_nothing_is_cut_at_900_pixels_and_axe_finds_no_fault(page, rows):
    expect(rows.first.locator(".definition")).to_contain_text(LONG)
    texts = page.page.locator(".dcviz-view :is(th, td):visible, .finding, .caption:visible")
    assert texts.evaluate_all(
        """(all) => all.filter((own) => own.scrollWidth > own.clientWidth + 9
            || own.getBoundingClientRect().right > 900).map((own) => own.textContent)"""
    ) == []  # fmt: skip
    views = page.page.locator(".dcviz-view:visible, .dcviz-headline").element_handles()
    page.page.evaluate(Axe().axe_script)
    violations = page.page.evaluate(
        "(views) => axe.run(views).then((all) => all.violations)", views
    )
    assert [(own["id"], own["nodes"][0]["html"]) for own in violations] == []


def test_exact_borders_give_way_to_a_projection(page):
    expect(page.page.get_by_text("exact borders")).to_be_visible()
    page.choose("projection", "PCA")
    expect(page.page.get_by_text("exact borders")).to_have_count(0)
    page.page.wait_for_timeout(300)
    assert page.run("return named('partition').below[0].axis_label").startswith("what varies most")
    assert page.problems == []
