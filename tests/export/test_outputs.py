import csv
import runpy
import zipfile

import geopandas
import numpy as np
import openpyxl
import pandas as pd
import pytest

import dcviz

NAMES = ["=SUM(A1)", "<img src=x onerror=alert(1)>", "it's \"$$x$$\"\n'''"]


@pytest.fixture
def awkward(stripes):
    kinds = dict(zip(["low", "mid", "high"], NAMES, strict=True))
    return stripes.replace(kinds).set_axis(NAMES, axis=1).assign(cluster="mine")


def test_rows_are_whole_and_keep_their_own_cluster_column(awkward, tmp_path):
    awkward.index = pd.Index([f"r{i}" for i in range(900)], name="who")
    explorer = dcviz.explore(awkward, NAMES[2], n_clusters=3)
    explorer.export(tmp_path / "a.parquet")
    expected = awkward.assign(cluster_2=explorer.labels).reset_index()
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "a.parquet"), expected)


@pytest.mark.parametrize("what", ["rows", "profiles", "contingency"])
def test_no_cell_is_a_formula(awkward, tmp_path, what):
    explorer = dcviz.explore(awkward, NAMES[2], n_clusters=3)
    explorer.export(tmp_path / "a.xlsx", what)
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "a.xlsx").active for cell in row]
    assert "=SUM(A1)" in {cell.value for cell in cells}
    assert "f" not in {cell.data_type for cell in cells}
    explorer.export(tmp_path / "a.csv", what)
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert not [cell for row in csv.reader(stream) for cell in row if cell.startswith("=")]


def test_profiles_and_table_agree_with_pandas(stripes, tmp_path):
    explorer = dcviz.explore(stripes, "kind", n_clusters=4)
    for what in ("profiles", "contingency"):
        explorer.export(tmp_path / f"{what}.csv", what)
    means = pd.read_csv(tmp_path / "profiles.csv")["signal"]
    np.testing.assert_allclose(
        means, [*stripes["signal"].groupby(explorer.labels).mean(), stripes["signal"].mean()]
    )
    counts = pd.read_csv(tmp_path / "contingency.csv", index_col=0)
    np.testing.assert_array_equal(counts, pd.crosstab(explorer.labels, stripes["kind"]))


@pytest.mark.parametrize("method", ["dc", "som", "ac"])
def test_the_code_reproduces_the_screen(awkward, tmp_path, monkeypatch, method):
    monkeypatch.chdir(tmp_path)
    awkward.to_csv(name := 'it\'s "ours".csv', sep=";", decimal=",", index=False)
    bench = dcviz.explore(name, " ".join(NAMES[2].split()))
    bench.switch(method)
    bench.explorer.random_state = 3
    bench.export("all.zip")
    zipfile.ZipFile("all.zip").extractall()
    names = runpy.run_path("reproduce.py")
    np.testing.assert_array_equal(names["labels"], bench.labels)
    rows = dcviz.read_table("rows.csv")
    np.testing.assert_array_equal(rows["cluster_2"], bench.labels)
    if extra := {"som": "region", "ac": "type"}.get(method):
        np.testing.assert_array_equal(names[f"{extra}s"], rows[extra])
    assert "<img src=x" not in (tmp_path / "report.html").read_text("utf-8")


def test_regions_and_rows_as_geojson(tmp_path):
    table = dcviz.datasets.load("counties", shapes=True)[::10]
    explorer = dcviz.explore(table, n_clusters=(5, 3))
    explorer.export(tmp_path / "regions.geojson")
    explorer.export(tmp_path / "rows.geojson", "rows")
    assert geopandas.read_file(tmp_path / "regions.geojson")["rows"].sum() == len(table)
    assert (
        geopandas.read_file(tmp_path / "rows.geojson")["cluster"].tolist()
        == explorer.labels.tolist()
    )


def test_a_failed_export_leaves_the_old_file(stripes, tmp_path):
    (tmp_path / "a.xlsx").write_text("old")
    explorer = dcviz.explore(stripes.assign(note="x" * 40_000), "kind")
    with pytest.raises(ValueError, match="too long for Excel"):
        explorer.export(tmp_path / "a.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
