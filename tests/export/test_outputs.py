import csv
import runpy
import sqlite3
import zipfile
from contextlib import closing

import geopandas
import numpy as np
import openpyxl
import pandas as pd
import pytest

import dcviz
from dcviz.export import new_rows
from dcviz.export.script import Origin, file_name, table_name
from dcviz.io import writing

NAMES = ["=SUM(A1)", "<img src=x onerror=alert(1)>", "it's \"$$x$$\"\n'''"]


@pytest.fixture(scope="module")
def awkward():
    rng = np.random.default_rng(0)
    signal, noise = rng.uniform(0, 3, 320), rng.normal(size=320)
    columns = signal, noise, np.array(NAMES)[signal.astype(int)]
    table = pd.DataFrame(dict(zip(NAMES, columns, strict=True))).assign(cluster="mine")
    table.iloc[7, :2] = np.nan
    return table


@pytest.fixture(scope="module")
def explorer(awkward):
    table = awkward.set_axis(pd.Index([f"r{i}" for i in range(320)], name="who"))
    explorer = dcviz.explore(table, NAMES[2], n_clusters=3)
    explorer.cluster_names = {1: "=Loyal's"}
    return explorer.wait()


def labels_of(explorer):
    return pd.Series(explorer.model.predict(explorer.columns.table), explorer.labels.index)


def test_rows_are_whole_and_keep_their_own_cluster_column(awkward, explorer, tmp_path):
    explorer.export(tmp_path / "a.parquet")
    found = pd.read_parquet(tmp_path / "a.parquet")
    expected = awkward.set_axis(explorer.labels.index).assign(cluster_2=labels_of(explorer))
    pd.testing.assert_frame_equal(found.drop(columns="cluster_2_name"), expected.reset_index())
    assert found["cluster_2"][7] == -1
    assert found["cluster_2_name"].isna().tolist() == (found["cluster_2"] < 0).tolist()


@pytest.mark.parametrize("what", ["rows", "segments", "profiles", "contingency"])
def test_no_text_of_the_users_is_a_formula(explorer, tmp_path, what):
    explorer.export(tmp_path / "a.xlsx", what)
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert {"=SUM(A1)", "=Loyal's"} & {cell.value for cell in cells}
    formulas = [cell for cell in cells if cell.data_type == "f"]
    assert {cell.parent.title for cell in formulas} == ({"formula"} if what == "rows" else set())
    assert not [cell for cell in formulas if "SUM(A1)" in cell.value or "Loyal" in cell.value]
    explorer.export(tmp_path / "a.csv", what)
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert not [cell for row in csv.reader(stream) for cell in row if cell.startswith("=")]


def test_profiles_and_table_agree_with_pandas(awkward, explorer, tmp_path):
    for what in ("profiles", "contingency"):
        explorer.export(tmp_path / f"{what}.parquet", what)
    table, labels = awkward.drop(index=7), np.delete(explorer.labels.to_numpy(), 7)
    signal = table[NAMES[0]]
    means = pd.read_parquet(tmp_path / "profiles.parquet")[NAMES[0]]
    np.testing.assert_allclose(means, [*signal.groupby(labels).mean(), signal.mean()])
    counts = pd.read_parquet(tmp_path / "contingency.parquet").iloc[:, 1:]
    np.testing.assert_array_equal(counts, pd.crosstab(labels, table[NAMES[2]]))


def test_names_reach_the_model_and_every_export(awkward, explorer, tmp_path):
    explorer.export(tmp_path / "all.zip")
    zipfile.ZipFile(tmp_path / "all.zip").extractall(tmp_path)
    names = dcviz.load(tmp_path / "model.nc").result_["names"].values.tolist()
    assert names[1] == "=Loyal's"
    assert len(set(filter(None, names))) == 3
    for name in ("rows.csv", "segments.csv", "profiles.csv", "report.html", "reproduce.py"):
        assert "=Loyal" in (tmp_path / name).read_text("utf-8"), name
    expected = [names[k] if k >= 0 else "" for k in labels_of(explorer)]
    with closing(sqlite3.connect(":memory:")) as database:
        awkward.to_sql(NAMES[2], database, index=False)
        found = pd.read_sql((tmp_path / "query-sqlite.sql").read_text("utf-8"), database)
    assert list(found.columns) == [*awkward.columns, "cluster_2", "cluster_2_name"]
    assert found["cluster_2_name"].fillna("").tolist() == expected
    explorer.export(tmp_path / "a.xlsx")
    sheets = pd.read_excel(tmp_path / "a.xlsx", None, engine="openpyxl")
    assert list(sheets) == ["rows", "segments", "formula", "weights", "lookups"]
    assert sheets["segments"].sort_values("cluster")["name"].tolist() == names
    assert sheets["formula"]["name"].fillna("").tolist() == expected


def test_a_second_table_is_reviewed_in_plain_words(awkward, explorer):
    review, rows = new_rows.review(explorer.result, awkward)
    assert not review.is_alarming
    assert "No column has shifted since the fit." in review.sentences
    assert rows["cluster_2"].tolist() == labels_of(explorer).tolist()
    assert review.clusters["share then"].tolist() == review.clusters["share now"].tolist()
    review, rows = new_rows.review(explorer.result, awkward[NAMES[:2]].add([0, 50]))
    assert review.is_alarming
    assert rows["unusual"].all()
    assert f"{NAMES[1]} has shifted: 100% are over" in " ".join(review.sentences)
    assert "realised" not in review.clusters


def test_files_are_named_after_the_table(explorer):
    names = [table_name(explorer.result, Origin(name)) for name in ("in/May 2024.csv.gz", "../..")]
    assert [file_name(name, "report.html") for name in names] == [
        "May-2024-report.html",
        "report.html",
    ]


SMALL = {"dc": {"n_clusters": 3}, "som": {"shape": (4, 4)}, "ac": {"n_clusters": (3, 2)}}


@pytest.mark.parametrize("method", SMALL)
def test_the_code_reproduces_the_screen(awkward, tmp_path, monkeypatch, method):
    monkeypatch.chdir(tmp_path)
    awkward.dropna().to_csv(name := 'it\'s "ours".csv', sep=";", decimal=",", index=False)
    bench = dcviz.explore(name, " ".join(NAMES[2].split()), method=method, **SMALL[method])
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
    table = dcviz.datasets.load("counties", shapes=True)[::30]
    explorer = dcviz.explore(table, n_clusters=(5, 3))
    explorer.export(tmp_path / "regions.geojson")
    explorer.export(tmp_path / "rows.geojson", "rows")
    assert geopandas.read_file(tmp_path / "regions.geojson")["rows"].sum() == len(table)
    assert (
        geopandas.read_file(tmp_path / "rows.geojson")["cluster"].tolist()
        == explorer.labels.tolist()
    )


def test_a_failed_export_leaves_the_old_file(tmp_path):
    (tmp_path / "a.xlsx").write_text("old")
    with pytest.raises(ValueError, match="too long for Excel"):
        writing.write(pd.DataFrame({"note": ["x" * 40_000]}), tmp_path / "a.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
