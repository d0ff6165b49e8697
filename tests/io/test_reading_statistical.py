"""The files of SPSS, Stata, SAS and Weka."""

import datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import dcviz

PEOPLE = pd.DataFrame(
    {"SEX": [2, 1, 2], "AGREE": [1, 3, 5], "PAY": [1.5, np.nan, 99], "TOWN": ["Oulu", "", "Pori"]}
)
LABELS = {"SEX": {1: "male", 2: "female", 3: "other"}, "AGREE": {1: "never", 5: "always"}}


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels_are_categories(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    getattr(pyreadstat, f"write_{suffix}")(PEOPLE, path, variable_value_labels=LABELS)
    table = dcviz.read_table(path)
    assert table["SEX"].tolist() == ["female", "male", "female"]
    assert table["SEX"].cat.categories.tolist() == ["male", "female"]
    assert table["AGREE"].tolist() == [1, 3, 5]
    assert "'AGREE'" in table.attrs["notes"][0]


@pytest.mark.parametrize(
    ("suffix", "writer"), [("sav", "sav"), ("dta", "dta"), ("xpt", "xport"), ("por", "por")]
)
def test_values_are_as_stored(tmp_path, suffix, writer):
    path = tmp_path / f"a.{suffix}"
    getattr(pyreadstat, f"write_{writer}")(PEOPLE, path)
    pd.testing.assert_frame_equal(dcviz.read_table(path), PEOPLE.replace("", np.nan))


def test_declared_missing_values_dates_and_times(tmp_path):
    people = PEOPLE.assign(DAY=datetime.date(2024, 1, 31), CLOCK=datetime.time(8, 30))
    pyreadstat.write_sav(people, tmp_path / "a.sav", missing_ranges={"PAY": [99]})
    table = dcviz.read_table(tmp_path / "a.sav")
    assert table["PAY"].count() == 1
    assert (table["DAY"][0], table["CLOCK"][0]) == (pd.Timestamp(2024, 1, 31), pd.Timedelta("8.5h"))


def test_the_size_is_limited_before_reading(tmp_path):
    zeros = pd.DataFrame({"a": np.zeros(50_000)})
    pyreadstat.write_sav(zeros, tmp_path / "a.zsav", compress=True)
    with pytest.raises(ValueError, match=r"limit of 0\.1 MB"):
        dcviz.read_table(tmp_path / "a.zsav", max_bytes=100_000)


@pytest.mark.parametrize("suffix", ["sav", "por", "dta", "sas7bdat", "xpt", "arff"])
def test_a_damaged_file_is_refused(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_text("broken\n" * 200)
    with pytest.raises(ValueError, match=f"Cannot read a.{suffix}"):
        dcviz.read_table(tmp_path / f"a.{suffix}")


def test_arff(tmp_path):
    (tmp_path / "a.arff").write_text(
        "% Fish\n@RELATION fish\n@ATTRIBUTE 'body mass' REAL\n@attribute n integer\n"
        "@attribute lake {Näsi, 'Iso Vesi'}\n@attribute grade {1,2}\n@attribute remark string\n"
        '@attribute day date "yyyy-MM-dd"\n@data\n'
        "1.5,2,Näsi,1,'big, old',2024-01-31\n?,3,'Iso Vesi',2,?,?\n",
        encoding="utf-8",
    )
    table = dcviz.read_table(tmp_path / "a.arff")
    assert table.iloc[0].tolist() == [1.5, 2, "Näsi", "1", "big, old", pd.Timestamp(2024, 1, 31)]
    assert table.iloc[1].isna().tolist() == [True, False, False, False, True, True]


def test_sparse_arff(tmp_path):
    (tmp_path / "a.arff").write_text(
        "@relation r\n@attribute a numeric\n@attribute b {no,yes}\n@data\n{0 2}\n{1 yes}\n"
    )
    assert dcviz.read_table(tmp_path / "a.arff").values.tolist() == [[2, "no"], [0, "yes"]]
