"""A Parquet folder is the same table whether it is streamed or read whole."""

import dask.dataframe as dd
import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import dcviz
from dcviz.io.reading import folders


def assert_reads_as(folder, expected):
    with folders.streamed(folder, None) as lazy:
        sample = folders.sample_of(lazy)
    for table in (dcviz.read_table(folder), sample):
        assert table.astype(object).to_dict("list") == expected


def test_files_that_differ_in_type_share_the_wider_one(tmp_path):
    pd.DataFrame({"a": [1, 2], "b": [None, None]}).to_parquet(tmp_path / "0.parquet")
    pd.DataFrame({"b": ["x"], "a": [0.5]}).to_parquet(tmp_path / "1.parquet")
    pd.DataFrame({"b": ["x"], "a": [0.5]})[:0].to_parquet(tmp_path / "2.parquet")
    with folders.streamed(tmp_path, None) as lazy:
        sample = folders.sample_of(lazy)
    pd.testing.assert_frame_equal(sample, dcviz.read_table(tmp_path))
    pd.testing.assert_frame_equal(sample, pd.DataFrame({"a": [1, 2, 0.5], "b": [None, None, "x"]}))


def test_a_file_in_which_a_column_is_all_gaps_has_no_say_in_its_type(tmp_path):
    pd.DataFrame({"id": [2**60 + 1], "note": ["x"]}).to_parquet(tmp_path / "0.parquet")
    pd.DataFrame({"id": [np.nan], "note": [np.nan]}).to_parquet(tmp_path / "1.parquet")
    table = dcviz.read_table(tmp_path)
    assert table.iloc[0].tolist() == [2**60 + 1, "x"]
    assert table.iloc[1].isna().all()


def test_files_of_text_and_of_numbers_are_refused_by_column(tmp_path):
    pd.DataFrame({"code": [1]}).to_parquet(tmp_path / "0.parquet")
    pd.DataFrame({"code": ["x"]}).to_parquet(tmp_path / "1.parquet")
    with pytest.raises(ValueError, match=r"differ in a column's type.*code"):
        dcviz.read_table(tmp_path)


@pytest.mark.parametrize(
    ("index", "added"),
    [
        (pd.RangeIndex(5, 9, name="id"), {"id": [5, 6, 7, 8]}),
        (pd.Index(list("wxyz")), {"index": list("wxyz")}),
        (pd.Index([9, 3, 4, 1]), {}),
    ],
)
def test_a_telling_index_is_a_column(tmp_path, monkeypatch, index, added):
    monkeypatch.setattr(folders, "_PARTITION_BYTES", 1)
    pd.DataFrame({"a": [1, 2, 3, 4]}, index).to_parquet(tmp_path / "0.parquet", row_group_size=3)
    assert_reads_as(tmp_path, added | {"a": [1, 2, 3, 4]})


def test_dasks_files_are_read_in_the_order_of_their_numbers(tmp_path):
    dd.from_pandas(pd.DataFrame({"a": range(12)}), 12).to_parquet(tmp_path)
    assert_reads_as(tmp_path, {"a": list(range(12))})


def test_a_folder_of_shapes_is_read_whole_with_its_crs(tmp_path):
    table = geopandas.GeoDataFrame({"a": [1, 2]}, geometry=shapely.points([0, 1], 0), crs=3067)
    for row in range(2):
        (tmp_path / f"month=0{row}").mkdir()
        table[row : row + 1].to_parquet(tmp_path / f"month=0{row}/0.pq", write_covering_bbox=True)
    with folders.streamed(tmp_path, None) as lazy:
        assert lazy is None
    found = dcviz.read_table(tmp_path)
    pd.testing.assert_frame_equal(found, table.assign(month=pd.Categorical(["00", "01"])))
    assert found.crs == 3067
