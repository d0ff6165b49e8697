"""Shapes keep their place on Earth, or their lack of one, through models and files."""

import itertools
import json

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import CRS, Geod
from typer.testing import CliRunner

import dcviz
from dcviz.cli import app
from dcviz.io import writing

SITE = CRS('LOCAL_CS["Site",UNIT["metre",1],AXIS["X",EAST],AXIS["Y",NORTH]]')


def rfc_shapes(path):
    """Return a GeoJSON file's shapes, after checking what RFC 7946 asks of them."""
    content = json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)
    assert "crs" not in content
    geometries = [feature["geometry"] for feature in content["features"]]
    shapes = [geometry and shapely.geometry.shape(geometry) for geometry in geometries]
    assert (np.abs(shapely.get_coordinates(shapes)) <= [180, 90]).all()
    for part in shapely.get_parts(shapes):
        assert part.is_valid
        if part.geom_type == "Polygon":
            assert part.exterior.is_ccw
            assert not any(hole.is_ccw for hole in part.interiors)
    return shapes


def written(shapes, crs, folder):
    writing.write(geopandas.GeoDataFrame(geometry=shapes, crs=crs), folder / "a.geojson")
    return rfc_shapes(folder / "a.geojson")


def squares(west, south, side, crs):
    """Ten by ten clockwise squares, of one kind in the west and another in the east."""
    x, y = (side * steps.ravel() for steps in np.mgrid[:10, :10])
    shapes = shapely.box(west + x, south + y, west + x + side, south + y + side, ccw=False)
    kind = np.where(x < 5 * side, "west", "east")
    return geopandas.GeoDataFrame({"kind": kind}, geometry=shapes, crs=crs)


@given(west=st.integers(140, 200), width=st.integers(3, 40), jumping=st.booleans())
def test_a_shape_near_180_keeps_its_area_and_its_hole(tmp_path_factory, west, width, jumping):
    shape = shapely.box(west, 0, west + width, 9) - shapely.box(west + 1, 1, west + width - 1, 2)
    area = shape.area
    if jumping:
        shape = shapely.transform(shape, lambda xy: (xy + 180) % 360 - 180)
    [found] = written([shape], 4326, tmp_path_factory.mktemp("shape"))
    assert found.area == pytest.approx(area)
    assert found.intersects(shapely.Point((west + 0.5 + 180) % 360 - 180, 5))


def test_lines_are_cut_and_what_does_not_cross_is_left_alone(tmp_path):
    line = shapely.LineString([(179, 0), (-179, 2)])
    kept = [shapely.box(-180, -90, 180, -60), shapely.box(-100, 0, 100, 5), shapely.Point(1, 2, 3)]
    found = written([line, shapely.Point(350, 5), None, shapely.Point(), *kept], 4326, tmp_path)
    assert found[0].equals(shapely.MultiLineString([[(179, 0), (180, 1)], [(-180, 1), (-179, 2)]]))
    assert found[1:] == [shapely.Point(-10, 5), None, None, *kept]


@pytest.mark.parametrize("crs", [6931, 6932])
def test_a_shape_round_a_pole_keeps_its_area(tmp_path, crs):
    disc = shapely.Point(1e5, 2e5).buffer(1e6, quad_segs=64)  # these projections keep areas
    [found] = written([disc], crs, tmp_path)
    area = Geod(ellps="WGS84").geometry_area_perimeter(shapely.segmentize(found, 1))[0]
    assert area == pytest.approx(disc.area, rel=1e-3)


@pytest.mark.parametrize("points", [False, True])
@pytest.mark.parametrize("place", [(2.05e6, 3.9e6, 2e4, 3460), (175.5, -20, 1, 4326)])
def test_rows_and_regions_in_fiji_do_not_circle_the_globe(tmp_path, place, points):
    table = squares(*place)
    table = table.set_geometry(table.representative_point()) if points else table
    explorer = dcviz.explore(table, "kind", coords="geometry", n_clusters=3, vq_weight=1)
    for what in ("rows", "regions"):
        explorer.export(tmp_path / "a.geojson", what)
        shapes = rfc_shapes(tmp_path / "a.geojson")
        lon = shapely.get_coordinates(shapes)[:, 0]
        assert lon.min() < -170 < 170 < lon.max()
        assert shapely.length(shapes).sum() < 450
        assert not shapely.intersects(shapes, shapely.box(-170, -90, 170, 90)).any()


def test_regions_round_a_pole_hold_their_own_rows(rng, tmp_path):
    places = pd.DataFrame({"lon": rng.uniform(-180, 180, 400), "lat": rng.uniform(75, 89.5, 400)})
    model = dcviz.DiscriminativeClustering(3, geographic=True).fit(places, places["lat"] > 83)
    writing.write(dcviz.regions(model, places), tmp_path / "a.geojson")
    shapes = np.array(rfc_shapes(tmp_path / "a.geojson"))
    assert shapely.intersects_xy(shapes[model.predict(places)], *places.T.values).mean() > 0.99


@pytest.mark.parametrize("place", [(4e5, 6.7e6, 100, None), (200, 300, 9, None), (0, 0, 2, SITE)])
def test_metres_are_never_taken_for_degrees(tmp_path, place):
    table = squares(*place)
    explorer = dcviz.explore(table, "kind", coords="geometry", n_clusters=2, vq_weight=1)
    assert explorer.model.result_.attrs["projection"] == "planar"
    for what, suffix in itertools.product(("rows", "regions"), (".geojson", ".gpkg")):
        explorer.export(path := tmp_path / f"{what}{suffix}", what)
        for found in (geopandas.read_file(path), dcviz.read_table(path)):
            assert found.crs.is_engineering
            assert found.union_all().equals(table.union_all())


def test_a_planar_model_keeps_a_known_crs(tmp_path):
    table = squares(4e5, 6.7e6, 100, 3067)
    points = table.centroid.to_frame("geometry")
    model = dcviz.DiscriminativeClustering(2, geographic="planar").fit(points, table["kind"])
    regions = dcviz.regions(model, points, boundary=table.dissolve().to_crs(4326))
    assert regions.crs == table.crs
    assert regions.area.sum() == pytest.approx(1e6)
    writing.write(regions, tmp_path / "a.gpkg")
    assert geopandas.read_file(tmp_path / "a.gpkg").crs == table.crs
    writing.write(regions, tmp_path / "a.geojson")
    bounds = shapely.total_bounds(rfc_shapes(tmp_path / "a.geojson"))
    np.testing.assert_allclose(bounds, table.to_crs(4326).total_bounds)


def test_a_small_plane_with_no_crs_is_not_exported_as_degrees(rng, tmp_path):
    places = rng.uniform(10, 50, (100, 2))
    model = dcviz.DiscriminativeClustering(2, geographic="planar").fit(places, places[:, 0] > 30)
    writing.write(dcviz.regions(model, places), tmp_path / "a.geojson")
    assert geopandas.read_file(tmp_path / "a.geojson").crs.is_engineering


def test_a_local_grid_needs_no_option(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"X": rng.uniform(860, 990, 120), "Y": rng.uniform(500, 580, 120)})
    table.assign(dear=table["X"] > 920).to_csv("a.csv", index=False)
    line = "fit a.csv --coords X,Y --target dear --clusters 2 --regions a.geojson"
    assert CliRunner().invoke(app, line.split()).exit_code == 0
    assert geopandas.read_file("a.geojson").union_all().covers(shapely.MultiPoint(table.values))


@pytest.mark.parametrize(
    "names", [("lon", "lat"), ("lat", "lon"), ("pickup_lng", "pickup_lat"), ("decLong", "decLat")]
)
def test_columns_named_as_degrees_must_be_degrees(rng, names):
    table = pd.DataFrame(rng.normal([37, -122], size=(60, 2)), columns=names)
    with pytest.raises(ValueError, match="swapped"):
        dcviz.DiscriminativeClustering(2, geographic=True).fit(table, np.arange(60) % 2)


def test_a_geopackage_takes_any_column_names(tmp_path):
    columns = {"fid": ["a", "a"], "GEOM": [1, 2], "fid_2": [7, 7], "Name": [1, 2], "name": [3, 4]}
    table = geopandas.GeoDataFrame(columns, geometry=shapely.points([0, 1], 0), crs=4326)
    writing.write(table, tmp_path / "a.gpkg")
    expected = table.rename(columns={"name": "name_2"})
    pd.testing.assert_frame_equal(dcviz.read_table(tmp_path / "a.gpkg"), expected)


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".parquet"])
def test_long_integers_with_gaps_and_infinities_are_read_back(tmp_path, suffix):
    columns = {"id": pd.array([2**60 + 1, None]), "ratio": [np.inf, 0.5]}
    table = geopandas.GeoDataFrame(columns, geometry=shapely.points([0, 1], 0), crs=4326)
    writing.write(table, tmp_path / f"a{suffix}")
    pd.testing.assert_frame_equal(dcviz.read_table(tmp_path / f"a{suffix}"), table)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("urn:ogc:def:crs:ESRI::102003", "ESRI:102003"),
        ("ESRI:54009", "ESRI:54009"),
        ("urn:ogc:def:crs:EPSG:6.6:3067", "EPSG:3067"),
        ("http://www.opengis.net/def/crs/EPSG/0/3067", "EPSG:3067"),
        ("urn:ogc:def:crs:OGC:1.3:CRS84", "EPSG:4326"),
    ],
)
def test_geojson_names_its_crs_by_any_authority(tmp_path, name, expected):
    content = json.loads(squares(0, 0, 1, None).to_json())
    content["crs"] = {"type": "name", "properties": {"name": name}}
    (tmp_path / "a.geojson").write_text(json.dumps(content))
    assert dcviz.read_table(tmp_path / "a.geojson").crs == expected
