"""What a geographic map shows, and what its explorer's controls do, without a browser."""

import re

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import dcviz
from dcviz.analysis.describe import segments
from dcviz.analysis.describe.headline import headline
from dcviz.plots import basemap
from dcviz.plots.contingency import ContingencyView
from dcviz.plots.geographic import RegionsView
from dcviz.plots.types import TypesView


@pytest.fixture(scope="module")
def towns():
    rng = np.random.default_rng(0)
    lon, lat = rng.uniform(20, 24, 400), rng.uniform(60, 62, 400)
    columns = {
        "lon": lon,
        "lat": lat,
        "price": 1e5 * (lon - 18) + rng.normal(scale=2e4, size=400),
        "age": 20 * (lat - 59) + rng.normal(size=400),
        "noise": rng.normal(size=400),
        "state": rng.choice(["a", "b", "c"], 400),
    }
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def result(towns):
    return dcviz.explore(towns, coords=("lon", "lat"), n_clusters=(30, 4), borders="free").result


def data(figure, name):
    return figure.select_one({"name": name}).data_source.data


def legend(figure):
    bar = figure.select_one({"name": "map legend"})
    assert bar.visible
    return bar.major_label_overrides


def test_regions_lead_with_what_they_explain_and_their_size_is_never_taken_for_a_mean(towns):
    roles = {"coords": ("lon", "lat"), "paired": ["price", "age"], "size": "age"}
    explorer = dcviz.explore(towns[:200], **roles, n_clusters=(4, 2), floor=1000)
    smallest = towns["age"][:200].groupby(explorer.labels).sum().min()
    finding = headline(explorer.result).finding
    assert re.match(r"4 regions explain \d\d% of how places differ in price, age;", finding)
    assert finding.endswith(f"the smallest has {smallest:,.0f} in “age”.")
    assert {"size", "mean age", "price"} <= set(explorer.region_map())


def test_a_click_takes_the_polygon_under_it_however_far_its_centre_is(rng):
    edges = np.cumsum([10_000, *rng.choice([100, 3000], 12)])
    strips = geopandas.GeoDataFrame(
        {"u": np.arange(12) // 2 % 2}, geometry=shapely.box(edges[:-1], 0, edges[1:], 9000)
    )
    result = dcviz.explore(strips, "u", n_clusters=6, borders="free").result
    (pane,) = RegionsView.still(result).panes
    clicked = [pane.on_click(result, x, 8900).cluster for x in edges[1:] - 20]
    assert clicked == result.labels.tolist()
    assert pane.on_click(result, edges[1], 9100) is None


@pytest.mark.parametrize("colour", ["region", "class", "feature: price"])
def test_every_region_has_its_number_on_itself_under_any_colour(result, colour):
    (pane,) = RegionsView.still(result, colour=colour).panes
    numbers = data(pane.figure, "numbers")
    under = [pane.on_click(result, *spot) for spot in zip(numbers["x"], numbers["y"], strict=True)]
    assert [str(own.cluster) for own in under] == numbers["number"]
    assert len(set(numbers["number"])) == 30


def test_thirty_rows_of_the_table_have_numbers(result):
    sources = [own.data_source.data for own in ContingencyView.still(result, 320).figure.renderers]
    numbers = next(own["number"] for own in sources if "number" in own)
    assert sorted(numbers) == sorted(map(str, range(30)))


def test_legends_are_in_words_and_plain_numbers(result):
    prices = legend(RegionsView.still(result, colour="feature: price").figure)
    assert prices[400_000] in ("400,000", "400k")
    types = legend(RegionsView.still(result, colour="class").figure).values()
    assert all(re.match(r"\w+ (price|age|noise).*\(type \d\)", name) for name in types)


@pytest.mark.parametrize("outcome", ["amount", "counts", "survival"])
def test_a_quantity_colours_its_map_in_its_own_units(towns, rng, outcome):
    rate = towns["lon"] - 19.5
    times = rng.exponential(20 / rate)
    table = towns.assign(years=rng.uniform(1, 9, 400), left=times < 15, stay=np.minimum(times, 15))
    table["visits"] = rng.poisson(rate * table["years"])
    roles = {
        "amount": {"target": "price"},
        "counts": {"target": "visits", "exposure": "years"},
        "survival": {"target": "stay", "event": "left"},
    }[outcome]
    result = dcviz.explore(table, coords=("lon", "lat"), n_clusters=3, **roles).result
    (pane,) = RegionsView.still(result).panes
    cells, summary = data(pane.figure, "cells"), segments.table(result)
    np.testing.assert_allclose(cells["shade"], summary["estimate"][cells["cluster"]], rtol=1e-5)
    marks = list(legend(pane.figure))
    assert summary["estimate"].min() <= marks[0] < marks[-1] <= summary["estimate"].max()
    assert not any("e+" in label for label in legend(pane.figure).values())
    assert not summary["description"].str.contains(r"\blon\b|\blat\b|east|north").any()


def test_bins_have_an_ordered_legend(towns):
    result = dcviz.explore(towns, "price", coords=("lon", "lat"), n_clusters=4, bins=4).result
    figure = RegionsView.still(result, colour="class").figure
    assert list(legend(figure).values()) == result.class_names
    palette = figure.select_one({"name": "map legend"}).color_mapper.palette
    assert np.all(np.diff([sum(bytes.fromhex(colour[1:7])) for colour in palette]) < 0)


def test_rows_at_zero_zero_do_not_shrink_the_map(towns):
    table = towns.copy()
    table.loc[:2, ["lon", "lat"]] = 0
    result = dcviz.explore(table, coords=("lon", "lat"), n_clusters=(4, 2)).result
    (pane,) = RegionsView.still(result).panes
    (frame,) = pane.figure.x_range.renderers
    assert 220 < np.ptp(frame.data_source.data["north"]) < 330  # two degrees, in kilometres
    assert "3 rows lie far off" in pane.note


def test_the_controls_keep_to_their_columns_and_a_selection_to_its_rows(towns):
    explorer = dcviz.explore(towns, coords=("lon", "lat"), n_clusters=(4, 5))
    view = RegionsView(explorer.result, 300)
    view.update(explorer.result, None)
    menu = view.panes[0].menus[1]
    menu.value = menu.choices["by age "]
    explorer.picked = (
        TypesView(explorer.result, 300).panes[0].on_action(explorer.result, {"select": 4})
    )
    before = explorer.selection
    explorer.param.update(paired=["age", "noise"], n_clusters=(4, 2))
    view.update(explorer.result, None)
    assert view.panes[0].title == "Regions over age"
    assert len(before) > 0
    assert explorer.picked is None or len(explorer.selection) > 0
    assert explorer.all_for("paired") == ["price", "age", "noise"]


def test_off_the_map_one_can_read_what_goes_with_what(towns):
    explorer = dcviz.explore(towns, features=["lon"], paired=["price"], n_clusters=(3, 3))
    lines = segments.table(explorer.result)["description"]
    assert lines.str.match(r"highest lon .* Goes with: highest price").sum() == 1
    assert "price" not in explorer.all_for("features")
    assert "lon" not in explorer.all_for("paired")


@pytest.mark.parametrize("paired", [["price", "age"], ["price", "age", "noise"]])
def test_going_off_the_map_and_back_keeps_the_paired_columns(towns, tmp_path, paired):
    towns.to_csv(tmp_path / "towns.csv", index=False)
    bench = dcviz.explore(tmp_path / "towns.csv", method="ac", n_clusters=(3, 2))
    bench.explorer.paired = paired
    for on_map in (False, True):
        bench.switch("ac", on_map=on_map)
        assert (bench.setup.on_map, bench.explorer.paired) == (on_map, paired)


def test_tiles_are_named_by_address_provider_or_environment(monkeypatch):
    own = "https://tiles.example.org/{z}/{x}/{y}.png"
    assert basemap.tile_source(own).url == own
    assert "OpenStreetMap" in basemap.tile_source("OpenTopoMap").attribution
    monkeypatch.setenv("DCVIZ_TILES", own)
    assert basemap.tile_source().url == own
    for wrong in ("https://tiles.example.org/map.png", "no such map", 7):
        with pytest.raises(ValueError, match="tiles must be an address"):
            basemap.tile_source(wrong)
