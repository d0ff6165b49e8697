"""Fields and profiles on a page, on the command line and in words."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from bokeh.models import ColorBar, Image, MultiLine
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

import dcviz
from dcviz.analysis.describe import segments
from dcviz.analysis.describe.headline import headline
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.describe.patterns import is_profile
from dcviz.analysis.result import Result
from dcviz.cli import app
from dcviz.data.fields.grid import Grid
from dcviz.plots.field_frames import frame_of
from dcviz.plots.patterns import FieldsView
from dcviz.plots.views import views_of
from tests.cubes import weather
from tests.export.figures import read_svg

CUBE, REGIME = weather()


def drawn(figure, glyph):
    return [own.data_source.data for own in figure.renderers if isinstance(own.glyph, glyph)][-1]


@pytest.fixture(scope="module")
def explorer():
    return dcviz.explore(CUBE, target="rain", n_clusters=3)


def test_the_explorer_tells_where_each_regime_is_high(explorer):
    assert adjusted_rand_score(REGIME, explorer.labels) > 0.97
    assert explorer.labels.index.equals(CUBE.indexes["time"])
    assert explorer.result.verdict.found
    table = segments.table(explorer.result).sort_index()
    for row, place, corner in zip(
        table.itertuples(),
        ["60°N 50°W", "60°N 10°E", "35°N 50°W"],
        ["north-west", "north-east", "south-west"],
        strict=True,
    ):
        assert row.name.startswith(f"High z in the {corner}")
        assert row.definition.startswith(f"high z near {place} (anomaly +")
        assert row.definition.endswith("spells of 5 days")


def test_maps_have_north_up_and_one_scale_in_the_fields_units(explorer):
    assert FieldsView in views_of(explorer.result)
    view = FieldsView.still(explorer.result)
    images, bar = drawn(view.figure, Image), view.figure.select_one(ColorBar)
    expected = dcviz.patterns(explorer.model, kind="anomaly").sortby("lat")
    np.testing.assert_allclose(images["image"], expected, atol=1e-3)
    assert bar.title == "z anomaly (m)"
    assert -bar.color_mapper.low == bar.color_mapper.high == pytest.approx(80, abs=5)
    assert (
        view.panes[0].on_click(explorer.result, images["x"][2] + 5, images["y"][2] + 5).cluster == 2
    )


def test_everything_is_exported(explorer, tmp_path):
    explorer.export(tmp_path / "all.zip")
    explorer.export(tmp_path / "rows.xlsx")
    assert list(dcviz.read_table(tmp_path / "rows.xlsx"))[:3] == ["time", "rain", "cluster"]


def captions(figure):
    sources = (own.data_source.data for own in figure.renderers)
    return next(data["text"] for data in sources if "text" in data)


def test_captions_have_whole_figures_or_none_at_the_width_that_the_page_has(explorer):
    view, measure = FieldsView(explorer.result, 400), measure_of(explorer.result)
    figures = [measure.write(own) for own in measure.estimates["estimate"].values]
    for width, expected in ((800, figures), (120, [""] * 3)):
        view.figure.set_from_json("inner_width", width)
        view.figure.set_from_json("inner_height", 400)
        view.update(explorer.result, None)
        assert [own.partition(" · ")[2] for own in captions(view.figure)] == expected
        assert ("mean rain" in view.panes[0].note) == any(expected)


@pytest.fixture(scope="module")
def untargeted():
    return dcviz.explore(CUBE["z"].T, shape=(3, 4))


def test_without_a_target_the_headline_tells_the_variance_that_the_patterns_hold(untargeted):
    z, labels = CUBE["z"], xr.DataArray(untargeted.labels.to_numpy(), dims="time", name="unit")
    within = (z.groupby(labels) - z.groupby(labels).mean()) ** 2
    area = np.cos(np.radians(z["lat"]))
    share = 1 - within.weighted(area).mean() / z.var("time").weighted(area).mean()
    assert f"patterns of z hold {float(share):.0%} of" in headline(untargeted.result).finding
    assert measure_of(untargeted.result).overall == 0
    assert not any("·" in own for own in captions(FieldsView.still(untargeted.result).figure))


@pytest.mark.filterwarnings("error::UserWarning")
def test_small_maps_are_laid_out_anew_for_a_column_and_then_put_back(untargeted, tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 6)))
    X = X.add_prefix("Disposable income of household ")
    planes = dcviz.plot_planes(dcviz.LearningMetricSOM((3, 3), fisher_mix=0).fit(X), X)
    for figure in (planes, dcviz.plot_patterns(untargeted.model)):
        before = figure.width, figure.height, figure.renderers[0].data_source.data["x"]
        dcviz.save_figure(figure, tmp_path / "a.svg", width="column")
        assert min(line.size for line in read_svg(tmp_path / "a.svg")[2]) > 5.5
        assert before == (figure.width, figure.height, figure.renderers[0].data_source.data["x"])


def test_the_workbench_maps_a_cube_without_a_target(tmp_path):
    CUBE[["z"]].isel(time=slice(100)).to_netcdf(tmp_path / "z.nc")
    bench = dcviz.explore(tmp_path / "z.nc", shape=(2, 2))
    assert (bench.model.fisher_mix, bench.setup.guessed) == (0, False)


def test_without_a_target_the_days_are_mapped_and_drawn_as_the_lattice(untargeted):
    explorer = untargeted
    assert (len(explorer.labels), explorer.model.fisher_mix) == (300, 0)
    for figure in (FieldsView.still(explorer.result).figure, dcviz.plot_patterns(explorer.model)):
        images = drawn(figure, Image)
        for side, positions in zip("xy", explorer.result.lattice.positions.T, strict=True):
            assert np.corrcoef(images[side], positions)[0, 1] == pytest.approx(1)


def test_a_file_is_fitted_and_predicted_and_opens_in_the_workbench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    time = xr.date_range("2001-01-01", periods=300, calendar="360_day", use_cftime=True)
    CUBE.assign_coords(time=time).to_netcdf("cube.nc")
    CUBE[["z"]].transpose("lon", "lat", "time").isel(time=slice(50)).to_netcdf("new.nc")
    for line in (
        "fit cube.nc --target rain --clusters 3 --model m.nc --output a.csv",
        "predict m.nc new.nc --output b.csv",
    ):
        result = CliRunner().invoke(app, line.split())
        assert result.exit_code == 0, result.output
    fitted, predicted = pd.read_csv("a.csv"), pd.read_csv("b.csv")
    assert adjusted_rand_score(REGIME, fitted["cluster"]) > 0.97
    assert predicted["cluster"].equals(fitted["cluster"][:50])
    assert "z" not in {*fitted, *predicted}
    assert len(dcviz.read_table("cube.nc")) == CUBE["z"].size
    assert dcviz.explore("cube.nc", n_clusters=3).labels.tolist() == fitted["cluster"].tolist()


def test_a_map_across_the_date_line_and_a_mesh_put_each_cell_in_its_place():
    lat, lon = np.array([10.0, 20, 30]), np.array([-170.0, -160, 170, 180])
    grid = Grid.of(xr.DataArray(np.zeros((3, 4)), {"lat": lat, "lon": lon}), ["lat", "lon"])
    expected = np.arange(12).reshape(3, 4)[:, [2, 3, 0, 1]]
    np.testing.assert_array_equal(frame_of(grid, 0).cells, expected)
    pixels = frame_of(Grid.of(grid.template.stack(cell=["lat", "lon"]), ["cell"]), 0).cells
    np.testing.assert_array_equal(pixels[13::27, 20::40], expected)


def test_columns_that_form_a_series_are_drawn_as_curves(rng):
    names = [f"{stem}{minute}" for stem in ("alpha", "cdc15_") for minute in range(0, 80, 10)]
    walks = pd.DataFrame(np.sin(rng.uniform(0, 7, (200, 1)) + np.arange(16) / 2), columns=names)
    walks["weight"] = rng.normal(size=200)
    noise = pd.DataFrame(rng.normal(size=walks.shape), columns=walks.columns)
    for table in (noise, walks):
        model = dcviz.LearningMetricSOM((1, 3), fisher_mix=0).fit(table)
        assert is_profile(Result.of_model(model, table)) == (table is walks)
    curves = np.array(drawn(dcviz.plot_patterns(model), MultiLine)["ys"])
    assert np.isnan(curves[:, 8]).all()
    means = walks[names].groupby(model.labels_).mean().to_numpy()
    assert np.corrcoef(np.delete(curves, 8, axis=1).ravel(), means.ravel())[0, 1] > 0.9999
