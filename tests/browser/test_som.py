"""A self-organizing map in a browser: selection, search, time, new rows and suspects."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import pages

SCRIPT = """
import numpy as np, pandas as pd, dcviz
rng = np.random.default_rng(0)
table = pd.DataFrame({"firm": np.repeat([f"<i>Firm {n}" for n in range(60)], 5)})
table["year"] = np.tile(np.arange(2001, 2006), 60)
table[["a", "b"]] = rng.uniform(-1, 1, (300, 2))
table["state"] = np.where(table["a"] < -0.3, "sound", np.where(table["b"] > 0, "slow", "weak"))
table.loc[11, ["a", "state"]] = -0.99, "weak"
shown = dcviz.explore(
    table, "state", groups="firm", time="year", names="firm", method="som", shape=(4, 4),
    density="logistic", n_epochs=6, n_regions=3,
)
shown.place(table[4:15:5].assign(year=2006, b=[0, 0.5, 8]))
"""
WRITTEN = (
    "return named('map').renderers.flatMap((r) => [...r.data_source.get_column('text') ?? []])"
)


@pytest.fixture(scope="module")
def page(browser, scripts):
    with pages.Page(browser, scripts(SCRIPT)) as page:
        page.settle()
        yield page


@pytest.fixture
def bar(page):
    return page.page.locator(".dcviz-selection")


def test_a_disc_selects_its_region_and_a_lasso_says_what_matters_there(page, bar):
    assert {"sound", "slow", "weak"} <= set(page.run(WRITTEN))
    hits, regions = page.column("map", "hits"), page.column("map", "region")
    x, y, number = page.run(
        """const discs = named("map").renderers.find((r) => r.data_source.get_column("number"))
        return ["x", "y", "number"].map((name) => discs.data_source.get_column(name)[0])"""
    )
    page.click("map", x, y)
    size = sum(own for own, region in zip(hits, regions, strict=True) if region == int(number))
    expect(bar).to_contain_text(f"{size:.0f} rows selected")
    page.lasso("map", [(-0.3, -0.3), (3.3, -0.3), (3.3, 0.3), (-0.3, 0.3)])
    expect(bar).to_contain_text(f"{sum(hits[:4]):.0f} rows selected")
    expect(page.page.get_by_text(f"most in the selected {sum(hits[:4]):.0f} rows")).to_be_visible()


def test_a_name_is_found_and_its_path_is_played_into_the_new_rows(page, bar):
    box, moment = page.page.locator(".dcviz-search input"), page.page.locator(".dcviz-moment")
    box.fill("<i>firm 2")
    box.blur()
    expect(bar).to_contain_text("5 rows selected")
    page.until(lambda: "<i>Firm 2 2006" in page.run(WRITTEN))
    assert len(page.column("map", "edge")) >= 3
    page.drag("time", 0.5)
    expect(moment).to_have_text(re.compile("2004"))
    page.press("Play")
    expect(moment).to_have_text(re.compile("2006"))
    expect(page.page.get_by_role("button", name="Play")).to_be_visible()
    assert "<i>Firm 2 2006: unusual in b" in page.run(WRITTEN.replace("'text'", "'row'"))
    page.press("Clear (Esc)")
    expect(box).to_have_value("")
    page.drag("time", 1)
    expect(moment).to_have_text(re.compile("all times"))


def test_a_suspect_is_listed_and_marked_and_the_map_follows_its_sliders(page, bar):
    page.tab("Suspects")
    first = page.page.locator(".suspects tbody tr").first
    expect(first).to_contain_text("<i>Firm 2 2002")
    first.click()
    page.until(lambda: "<i>Firm 2 2002" in page.run(WRITTEN))
    page.drag("shape", 0)
    page.until(lambda: len(page.column("map", "hits")) == 9)
    assert len(page.column("map", "value")) == 9 + 16  # the units, and the cells between them
    page.settle()
    assert page.serious_violations() == {}
