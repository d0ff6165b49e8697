"""Reading a self-organizing map: areas, planes, names, paths, new rows and suspects."""

import re
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import dcviz
from dcviz.analysis.describe import maps
from dcviz.analysis.describe.planes import planes
from dcviz.analysis.pipeline import analyse
from dcviz.analysis.roster import Roster
from dcviz.analysis.selection import Selection
from dcviz.core.metric.distances import Metric
from dcviz.core.metric.lattice import Lattice
from dcviz.export.report import page
from dcviz.models.partitions import MapUnits
from dcviz.models.space import Space
from dcviz.plots.labels import LETTER_WIDTH
from dcviz.plots.lattice import MapView
from dcviz.plots.partition import PartitionView
from dcviz.plots.planes import PlanesView
from dcviz.plots.suspects import SuspectsView

QUICK = {"shape": (6, 6), "density": "logistic", "n_epochs": 8}
SWAPPED = [3, 77, 150]
LATTICES = st.builds(
    Lattice, st.integers(1, 6), st.integers(2, 6), st.sampled_from(["hex", "rect"])
)


def sources(figure, column):
    every = (renderer.data_source.data for renderer in figure.renderers)
    return [data for data in every if column in data]


def written(figure):
    return {
        text: (x, y)
        for data in sources(figure, "text")
        for x, y, text in zip(data["x"], data["y"], data["text"], strict=True)
    }


def units_at(model, x, y):
    places = model._partition().lattice.positions
    return np.linalg.norm(np.c_[x, y][:, None] - places, axis=2).argmin(axis=1)


@pytest.fixture(scope="module")
def genes():
    """`a` parts "left" from the others, and `b` parts those. Three labels are wrong."""
    rng = np.random.default_rng(0)
    a, b = rng.uniform(-1, 1, (2, 360))
    a[SWAPPED] = -0.95
    table = pd.DataFrame({"gene": [f"<b>G{n}" for n in range(360)], "a": a, "b": b})
    table["batch"], table["probability"] = rng.choice(list("xyz"), 360), rng.random(360)
    table["kind"] = np.where(a < -0.3, "left", np.where(b > 0, "up", "down"))
    table.loc[SWAPPED, "kind"] = "up"
    return table.set_axis(np.arange(360)[::-1] + 1000)


@pytest.fixture(scope="module")
def explorer(genes):
    return dcviz.explore(genes, "kind", names="gene", method="som", n_regions=3, **QUICK)


@pytest.fixture(scope="module")
def firms():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"firm": np.repeat([f"F{n}" for n in range(30)], 8)})
    table["year"] = np.tile(np.arange(2001, 2009), 30)
    table[["a", "b"]] = rng.normal(size=(30, 8, 2)).cumsum(axis=1).reshape(-1, 2)
    table = table.sample(frac=1, random_state=0)
    return table, dcviz.LearningMetricSOM((5, 5), fisher_mix=0).fit(table[["a", "b"]])


@given(LATTICES, st.integers(0, 99), st.integers(1, 9))
def test_regions_are_connected_and_never_empty(lattice, seed, count):
    rng = np.random.default_rng(seed)
    units = MapUnits(rng.normal(size=(len(lattice), 2)), Space(Metric(), np.zeros(2), 1), lattice)
    sizes = np.r_[1, rng.random(len(lattice) - 1) < 0.4]
    regions = maps.regions(units, count, sizes)
    assert np.all(np.bincount(regions, sizes) > 0)
    assert len(maps.patches(lattice, regions)) == regions.max() + 1 == min(count, sizes.sum())


@given(LATTICES, st.integers(0, 99))
def test_an_outline_is_the_boundary_of_the_chosen_cells(lattice, seed):
    chosen = np.r_[True, np.random.default_rng(seed).random(len(lattice) - 1) < 0.5]
    n = 6 if lattice.kind == "hex" else 4
    corners = np.exp(2j * np.pi * (np.arange(n) + 0.5) / n) / (2 * np.cos(np.pi / n))
    cells = lattice.positions[chosen][:, None] + np.c_[corners.real, corners.imag]
    boundary = shapely.union_all(shapely.buffer(shapely.polygons(cells), 1e-6)).boundary
    sides = shapely.multilinestrings(maps.outline(lattice, chosen).reshape(-1, 2, 2))
    assert sides.length == pytest.approx(boundary.length, abs=1e-3)
    assert sides.within(boundary.buffer(1e-4))


def test_the_u_matrix_names_each_class_where_it_lies_even_without_y(genes, explorer):
    model = explorer.model
    majority = model.result_["contingency"].idxmax("category").values
    for figure in (MapView.still(explorer.result).figure, dcviz.plot_map(model, genes)):
        places = written(figure)
        for kind in ("left", "up", "down"):
            assert majority[units_at(model, *places[kind])] == kind


def test_the_class_layer_has_a_legend_of_its_colours(explorer):
    figure = MapView.still(explorer.result, map="majority class").figure
    legend, shades = figure.right[0].major_label_overrides, sources(figure, "value")[0]["value"]
    truth = explorer.model.result_["contingency"].idxmax("category").values
    assert np.mean([legend.get(shade) for shade in shades] == truth) > 0.9
    assert len(set(figure.right[0].color_mapper.palette)) == len(legend) == 3


def test_a_disc_selects_its_region_and_a_unit_is_outlined(explorer):
    result = explorer.result
    view = MapView(result, 420)
    view.update(result, None)
    (discs,), click = sources(view.figure, "number")[:1], view.panes[0].on_click
    x, y = discs["x"][1], discs["y"][1]
    assert click(result, x, y).same_as(Selection(int(discs["number"][1])))
    unit = click(result, x + 0.35, y)
    np.testing.assert_array_equal(unit.rows, result.cells == units_at(explorer.model, x, y))
    view.update(result, unit)
    assert len(sources(view.figure, "x0")[1]["x0"]) == 6


def test_planes_are_by_column_and_say_what_matters_in_the_selection(genes, explorer):
    result = explorer.result
    assert sorted(planes(result)["feature"].values) == ["a", "b", "batch", "probability"]
    view = PlanesView(result, 420)
    borders = {"a": (genes["a"] < -0.2) & (genes["b"].abs() > 0.5), "b": genes["a"] > 0.4}
    for name, rows in borders.items():
        view.update(result, Selection(rows=rows.to_numpy()))
        assert sources(view.figure, "name")[0]["name"][0] == name
        assert f"{rows.sum()} rows" in view.panes[0].title


def test_all_planes_that_are_asked_for_are_drawn_under_their_whole_names(rng):
    names = [f"x{n}_net_profit_plus_depreciation_to_total_liabilities" for n in range(18)]
    X = pd.DataFrame(rng.normal(size=(100, 18)), columns=names)
    model = dcviz.LearningMetricSOM((3, 3), fisher_mix=0).fit(X)
    figure = dcviz.plot_planes(model, X, features=names)
    assert [own.replace("\n", "") for own in sources(figure, "name")[0]["text"]] == names
    shown = sources(figure, "value")[0]["shown"].reshape(18, 9).T
    np.testing.assert_allclose(
        shown, model.result_["prototypes"] * X.std(ddof=0).values + X.mean().values, atol=1e-5
    )
    with pytest.raises(ValueError, match="1 to 200 names"):
        dcviz.plot_planes(model, X, features=names * 12)


def test_names_are_written_on_their_units_apart_and_stay_out_of_the_report(genes, explorer):
    figure = MapView.still(explorer.result).figure
    places = {name: place for name, place in written(figure).items() if "G" in name}
    units = dict(zip(genes["gene"], explorer.labels, strict=True))
    assert len(places) > 15
    assert all(units_at(explorer.model, *at) == units[name] for name, at in places.items())
    hovered = sources(figure, "names")[0]["names"]
    assert all(units[n] == u for u, own in enumerate(hovered) for n in own.split("; ") if n)
    pixels = np.array(list(places.values())) * figure.height / 5.6
    gaps = np.abs(pixels[:, None] - pixels) + 99 * np.eye(len(pixels))[..., None]
    assert np.all((gaps[..., 0] > 50 * LETTER_WIDTH) | (gaps[..., 1] > 10))
    assert not re.search(r"(>|&gt;|u003e)G\d", page(explorer.result).split("<body>")[-1])


@pytest.mark.parametrize(
    ("wanted", "rows", "absent"),
    [
        ("niger", [0], []),
        ("nige", [0, 1], []),
        ("Congo, Rep.", [2], []),
        ("niger, Congo,(", [0, 2], ["("]),
        (" Nigeria ; congo, rep.", [1, 2], []),
    ],
)
def test_a_search_takes_whole_names_first_and_lists(wanted, rows, absent):
    found = Roster(4, pd.Series(["Niger", "Nigeria", "Congo, Rep.", None])).find(wanted)
    assert (np.flatnonzero(found[0]).tolist(), found[1]) == (rows, absent)


def test_the_partition_hovers_and_finds_names(genes):
    result = analyse(genes, target="kind", names="gene", n_clusters=[3])
    view = PartitionView.still(result, search="<b>G7")
    assert list(written(view.figure)) == ["<b>G7"]
    hovered = view.figure.hover[0].formatters["$index"].args["names"]
    assert hovered == genes["gene"].iloc[result.rows.shown].tolist()
    assert PartitionView.report(result)[0].panes[0].figure.hover[0].tooltips[0][0] == "cluster"
    assert "no name has “H”" in PartitionView.still(result, search="H").panes[0].note


@pytest.mark.parametrize("at", [None, 2005.5])
def test_a_path_goes_through_its_groups_units_in_the_order_of_time(firms, at):
    table, model = firms
    past, new = table[table["year"] < 2004], table[table["year"] >= 2004]
    figure = dcviz.plot_map(model, past, groups="firm", time="year", new=new, find="F1", at=at)
    own = table[(table["firm"] == "F1") & (table["year"] <= (at or 2008))].sort_values("year")
    units = model.predict(own)
    steps = sources(figure, "edge")[0]
    drawn = units_at(model, [*steps["x0"], steps["x1"][-1]], [*steps["y0"], steps["y1"][-1]])
    np.testing.assert_array_equal(drawn, units[np.diff(units, prepend=-1) != 0])
    assert f"F1 {own['year'].max()}" in written(figure)
    dots = [row for data in sources(figure, "row")[::2] for row in data["row"]]
    assert sum("2005" in row for row in dots) == 30
    assert any("2006" in row for row in dots) == (at is None)


def test_a_single_series_has_a_trail_and_its_fault_is_marked(firms):
    table, model = firms
    hours = table[["a", "b"]].assign(hour=pd.date_range("2024-01-01", periods=240, freq="h"))
    new = hours[200:].copy()
    new.iloc[20, 0] = 60
    figure = dcviz.plot_map(model, hours[:200], time="hour", new=new, at="2024-01-10 06:30")
    assert "2024-01-10 06:00:00" in written(figure)
    assert "2024-01-10 04:00:00: unusual in a" in sources(figure, "row")[2]["row"]
    assert len(sources(figure, "edge")[0]["x0"]) > 10


def test_bad_roles_and_new_rows_are_refused_by_their_cause(firms):
    table, model = firms
    for options, words in [
        ({"find": "F1"}, "give names or groups"),
        ({"groups": "firm", "find": ["G"]}, "No row's name has 'G'"),
        ({"at": 2003}, "give time"),
        ({"time": "year", "at": 1990}, "begins at 2001"),
        ({"time": "year", "at": "soon"}, "not a time like"),
        ({"names": ["x"]}, "1 values, but X has 240"),
        ({"new": table.drop(columns="b")}, "'b'"),
        ({"time": "year", "new": table.assign(year="soon")}, "not a time like"),
    ]:
        with pytest.raises(ValueError, match=words):
            dcviz.plot_map(model, table, **options)


def test_new_rows_are_placed_in_their_units_without_a_fit(genes, explorer):
    model, new = explorer.model, genes[:20].assign(b=[*genes["b"][:19], 9])
    with pytest.raises(ValueError, match="'a'"):
        explorer.place(new.drop(columns="a"))
    explorer.place(new)
    dots, _, unusual = sources(MapView.still(explorer.result).figure, "row")
    is_odd = model.unusual(new)
    for drawn, rows in ((dots, ~is_odd), (unusual, is_odd)):
        np.testing.assert_array_equal(
            units_at(model, drawn["x"], drawn["y"]), model.predict(new)[rows]
        )
    assert unusual["row"][-1] == "<b>G19: unusual in b"
    assert explorer.model is model
    spoilt = replace(explorer.result, roster=replace(explorer.result.roster, new=new[["a"]]))
    assert "cannot be placed" in MapView.still(spoilt).panes[0].note
    explorer.place(None)
    assert len(sources(MapView.still(explorer.result).figure, "row")[0]["x"]) == 0


def test_swapped_labels_lead_the_suspects_in_code_on_the_page_and_in_files(
    genes, explorer, tmp_path
):
    found = explorer.suspects
    assert set(found.index[:3]) == set(genes.index[SWAPPED])
    assert found["probability"].is_monotonic_increasing
    assert found[:3][["label", "likeliest"]].values.tolist() == [["up", "left"]] * 3
    shuffled = genes.drop(columns="gene").sample(frac=1, random_state=1)
    alone = dcviz.suspects(explorer.model, shuffled.drop(columns="kind"), shuffled["kind"])
    pd.testing.assert_frame_equal(alone, found, atol=1e-4)
    assert SuspectsView.still(explorer.result).panes[0].html.count("&lt;b&gt;G150<") == 1
    explorer.export(tmp_path / "all.zip")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        file = pd.read_csv(archive.open("suspects.csv"))
    assert file["gene"].tolist() == genes["gene"][found.index].tolist()
    assert file["gene"].tolist() == genes["gene"].iloc[file["row"]].tolist()
    np.testing.assert_allclose(file["probability_2"], found["probability"])


def test_noise_has_no_suspects_and_a_quantity_is_refused(rng):
    X, model = rng.normal(size=(200, 3)), dcviz.LearningMetric("logistic")
    assert dcviz.suspects(model, X, rng.random(200) < 0.2).empty
    with pytest.raises(ValueError, match="target of classes"):
        dcviz.suspects(model, X, X[:, 0])


def test_a_map_of_survival_is_coloured_by_the_risk_with_a_legend(rng):
    x = rng.normal(size=300)
    table = pd.DataFrame(
        {"x": x, "months": rng.exponential(np.exp(-x)), "left": rng.random(300) < 0.8}
    )
    settings = QUICK | {"shape": (3, 3)}
    result = analyse(table, target="months", event="left", method="som", settings=settings)
    figure = MapView.still(result).figure
    risks = sources(figure, "value")[0]["value"]
    assert np.corrcoef(risks, result.partition.places[:, 0])[0, 1] > 0.8
    assert all(own.endswith("%") for own in figure.right[0].major_label_overrides.values())
    assert len(figure.right[0].major_label_overrides) > 2
