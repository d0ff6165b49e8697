"""Files as people save them read the same as clean ones."""

import gzip
import io
import zipfile

import geopandas
import h5py
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import shapely
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import dcviz
from dcviz.io import writing

CLEAN = """name,zip,joined,income,visits,active,status
Anna Köhler,01067,2021-03-04,1234.5,3,true,good
"Bo, Jr",10115,2021-11-25,22345.75,1200,false,bad
Cé,04109,2022-01-13,,7,true,good
Dan,53111,2020-12-31,-99.25,15,false,good
"""
GERMAN = """Kunden 2022;;;;;;

name;zip;joined;income;visits;active;status;
Anna Köhler;01067;04.03.2021;1.234,50;3;TRUE;good;
Bo, Jr;10115;25.11.2021;22.345,75;1.200;FALSE;bad;
;;;;;;;
Cé;04109;13.01.2022;...;7;TRUE;Good;
Dan;53111;31.12.2020;-99,25;15;FALSE; good ;
"""
AMERICAN = """sep=,
 name , zip , joined , income , visits , active , status
Anna Köhler, 01067, 3/4/2021, "$1,234.50", 3, true, good
"Bo, Jr", 10115, 11/25/2021, "$22,345.75", "1,200", false, bad
Cé, 04109, 1/13/2022, #DIV/0!, 7, true, good.
Dan, 53111, 12/31/2020, ($99.25), 15.0, false, good
"""


def read(content, name="table.csv", **options):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    stream.name = name
    return dcviz.read_table(stream, **options)


def zipped(**members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def test_a_clean_file():
    table = read(CLEAN)
    assert table["name"].tolist() == ["Anna Köhler", "Bo, Jr", "Cé", "Dan"]
    assert table["zip"].tolist() == ["01067", "10115", "04109", "53111"]
    assert table["joined"][0] == pd.Timestamp(2021, 3, 4)
    np.testing.assert_array_equal(table["income"], [1234.5, 22345.75, np.nan, -99.25])
    assert (table["visits"].dtype, table["active"].dtype) == (np.int64, bool)
    assert table.attrs["notes"] == []


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (GERMAN.encode("cp1252"), "a.csv"),
        (GERMAN.replace(";", "\t").replace("\n", "\r\n").encode("utf-16"), "a.txt"),
        (AMERICAN.encode("utf-8-sig"), "A.CSV"),
        (CLEAN.replace("\n", "\r").replace("ö", "o\u0308"), "a.csv"),
        (CLEAN.replace("2021-03-04", "4 Mar 2021").replace("2021-11-25", "Nov 25, 21".join('""'))
         .replace("2022-01-13", "13-Jan-2022").replace("2020-12-31", "31 December 2020"), "a.csv"),
        (gzip.compress(CLEAN.encode()), "a.csv.gz"),
        (zipped(**{"in/a.csv": CLEAN, "__MACOSX/._a.csv": "x"}), "a.zip"),
    ],
    ids=range(7),
)  # fmt: skip
def test_other_ways_of_saving_it(content, name):
    pd.testing.assert_frame_equal(read(content, name), read(CLEAN))


@pytest.mark.parametrize("rows", [5, 900])
def test_units_totals_and_footnotes_are_skipped_aloud(rows):
    body = "".join(f"r{i},{i},{i / 2}\n" for i in range(rows))
    with pytest.warns(dcviz.SkippedRowWarning) as said:
        table = read(f",Size,\nname,a,b\n,kg,cm\n{body}Total,10,5\n\nMade up\n")
    assert table["a"].tolist() == list(range(rows))
    assert len(said) == 3


def test_rows_that_only_look_odd_are_kept():
    table = read("name,a,b,kind\nAl,,,x\nTotal,1,2,x\nBo,3,4,y\nCy,5,6\nDi\n")
    assert table["name"].tolist() == ["Al", "Total", "Bo", "Cy", "Di"]


@pytest.mark.parametrize(
    ("content", "columns", "rows"),
    [
        ("land,2019,2020\na,1.5,2\nb,3,4\nc,5,6\n", ["land", "2019", "2020"], 3),
        ("5.1,3.5,a\n4.9,3.0,b\n4.7,3.2,a\n", ["column 1", "column 2", "column 3"], 3),
        (",x,x,x (2)\n0,a,b,c\n1,d,e,f\n", ["column 1", "x", "x (3)", "x (2)"], 2),
        ('"a","b"\n"1",5,6\n"2",7,8\n', ["column 1", "a", "b"], 2),
        (
            "Station,1234\nLat,60.1\nLon,24.9\n\nday,heat,rain\na,1,2\nb,3,4\n",
            ["day", "heat", "rain"],
            2,
        ),
        ("lat,lon,zone,height\n52.5,13.4,GMT,38\n\na,b\n" + "1,2\n" * 300, ["a", "b"], 300),
        ("By,Jane\nOn,Monday\n\nname,colour,size\na,red,S\n", ["name", "colour", "size"], 1),
        ("land,2019,2020\na,no data,no data\nb,3,4\nc,5,6\nd,7,8\n", ["land", "2019", "2020"], 4),
        ("sample,pb,cd\nS1,<0.1,<0.2\nS2,2.5,2.2\nS3,1,2\nS4,2,3\n", ["sample", "pb", "cd"], 4),
        ("x  y\n120 200\n140   250\n", ["x", "y"], 2),
        ("x\n1,5\n2,5\n3,25\n", ["x"], 3),
        ("x\n1,5\n2,5\n3\n4\n5\n6\n7\n8\n9\n1\n2\n", ["x"], 11),
    ],
)
def test_unusual_headers(content, columns, rows):
    table = read(content)
    assert (list(table), len(table)) == (columns, rows)


def test_words_that_mean_something_stay():
    table = read(
        "land,pain,gene,vowel,id\nNA,None,AA,hid,9007199254740993\nFI,Mild,aa,hId,2\nSE,-,AA,hid,3\nDE,N/A,AA,hid,4"
    )
    assert table["land"][0] == "NA"
    assert table["pain"].isna().tolist() == [False, False, False, True]
    assert (table["gene"].nunique(), table["vowel"].nunique()) == (2, 2)
    assert table["id"][0] == "9007199254740993"


def test_an_ambiguous_file_names_the_option_that_settles_it():
    numbers, dates = "a;b\n1.234;x\n12.500;y\n", "a,b\n01/02/2024,x\n03/04/2024,y\n"
    with pytest.raises(ValueError, match=r"'a', 1\.234 could be.*decimal=','"):
        read(numbers)
    assert [read(numbers, decimal=mark)["a"][0] for mark in ".,"] == [1.234, 1234]
    with pytest.raises(ValueError, match=r"01/02/2024 could be.*day_first=True"):
        read(dates)
    assert [read(dates, day_first=first)["a"][0].month for first in (True, False)] == [2, 1]


def test_numbers_and_years_are_not_reinterpreted(tmp_path):
    pd.DataFrame({"a": [1.234, 12.125], "b": ["1,5", "2,5"]}).to_excel(
        tmp_path / "a.xlsx", index=False
    )
    assert dcviz.read_table(tmp_path / "a.xlsx", decimal=",").values.tolist() == [
        [1.234, 1.5],
        [12.125, 2.5],
    ]
    table = read('a,b,code,born\n1.234,"1,5",038.9,01-Jan-55\n987,"2,5",250.10,2-Feb-05\n')
    assert (table["a"].tolist(), table["code"].tolist()) == ([1234, 987], ["038.9", "250.10"])
    assert table["born"].dt.year.tolist() == [1955, 2005]
    pl.DataFrame({"id": [None, 2**60 + 1], "n": ["1", "x"]}).write_parquet(tmp_path / "a.parquet")
    table = dcviz.read_table(tmp_path / "a.parquet", as_numbers="N")
    assert (table["id"][1], table["n"].sum()) == (2**60 + 1, 1)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_unusual_kinds_are_written_as_text(tmp_path, suffix):
    columns = {
        "band": pd.cut([1, 2], 2),
        "long": [2**70, 1],
        "early": pd.to_datetime(["1850-03-01", "2000-01-01"]),
    }
    writing.write(pd.DataFrame(columns), tmp_path / f"a{suffix}")
    assert dcviz.read_table(tmp_path / f"a{suffix}").iloc[0].tolist() == [
        "(0.999, 1.5]",
        str(2**70),
        pd.Timestamp(1850, 3, 1),
    ]


def test_a_column_can_be_forced_to_text_or_numbers():
    table = read("a,b\n1.50,007\n2,about 5\n3,9\n", as_text="a", as_numbers=["b"])
    assert table["a"].tolist() == ["1.50", "2", "3"]
    np.testing.assert_array_equal(table["b"], [7, np.nan, 9])
    assert "'about 5'" in table.attrs["notes"][0]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"", "a.csv", "empty"),
        ("a,b\n", "a.csv", "no rows"),
        ("a,b\n1,x\n2,Bo, Jr\n3,y\n4,z\n", "a.csv", "Row 3 has more cells"),
        ("a,b\n" + "1,x\n" * 500 + "2,Bo, Jr\n", "a.csv", "Row 502 has more cells"),
        ('a,b\n1,x\n2,"y\n3,z\n4,w\n', "a.csv", "line 3 is not closed"),
        ("a,b\n" + "1,x\n" * 500 + '2,"y\n3,z\n', "a.csv", "line 502 is not closed"),
        ('a\tb\tc\n1\t"so\t2\n3\tx\t3\n4\t5"\t4\n', "a.tsv", "line 2 is not closed"),
        (",".join(["a"] * 5001) + "\n1", "a.csv", "limit is 5,000"),
        (b"PK\3\4 broken", "a.xlsx", "damaged"),
        (b"broken", "a.parquet", "damaged"),
        ("[1]", "a.json", "not GeoJSON"),
        ("<OGRVRTDataSource/>", "a.gpkg", "not a GeoPackage"),
        (zipped(**{"a.shp": "x"}), "a.zip", "lacks its .shx"),
        ("%PDF-1.4\nx\n", "a.pdf", "neither text nor a table"),
    ],
    ids=range(14),
)
def test_a_bad_file_is_refused_with_its_cause(content, name, cause):
    with pytest.raises(ValueError, match=f"Cannot read {name}.*{cause}"):
        read(content, name)


def test_the_unpacked_size_is_limited(tmp_path):
    long = "a,b\n" + "1,2\n" * 500_000
    pd.DataFrame({"a": np.zeros(10**6)}).to_parquet(tmp_path / "a.parquet")
    for name, content in {
        "a.csv.gz": gzip.compress(long.encode()),
        "a.zip": zipped(**{"a.csv": long}),
        "a.parquet": (tmp_path / "a.parquet").read_bytes(),
    }.items():
        with pytest.raises(ValueError, match="limit of 1 MB"):
            read(content, name, max_bytes=10**6)


def test_a_workbook(tmp_path):
    book, clean = openpyxl.Workbook(), read(CLEAN)
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in [
        ["Customers"],
        [],
        list(clean),
        *clean.astype(object).where(clean.notna(), None).values.tolist(),
    ]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    pd.testing.assert_frame_equal(dcviz.read_table(tmp_path / "a.xlsx"), clean)
    with pytest.raises(ValueError, match="no sheet 'x', only 'Sheet', 'Data'"):
        dcviz.read_table(tmp_path / "a.xlsx", sheet="x")
    sheet["XFD1048576"] = "stray"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match="reaches to the cell XFD1048576"):
        dcviz.read_table(tmp_path / "a.xlsx")


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.shp.zip", "a.parquet"])
def test_geographic_files(tmp_path, name):
    squares = shapely.box(np.array([3e5, 4e5]), 66e5, np.array([3.5e5, 4.5e5]), 67e5)
    table = geopandas.GeoDataFrame(
        {"code": ["001", "Töölö"], "n": [1.5, 2]}, geometry=squares, crs=3067
    )
    (table.to_parquet if "parquet" in name else table.to_file)(tmp_path / name)
    back = dcviz.read_table(tmp_path / name)
    assert back.crs.to_epsg() == 3067
    assert back.geom_equals(table).all()
    assert back[["code", "n"]].values.tolist() == table[["code", "n"]].values.tolist()


@pytest.mark.parametrize("engine", ["h5netcdf", "scipy"])
def test_a_grid_is_stacked_to_rows(tmp_path, engine):
    grid = xr.Dataset(
        {
            "heat": (("lat", "lon"), np.arange(6.0).reshape(2, 3)),
            "edges": (("lat", "side"), np.ones((2, 2))),
        },
        {"lat": [60, 61], "lon": [20, 21, 22]},
    )
    grid.to_netcdf(tmp_path / "a.nc", engine=engine)
    table = dcviz.read_table(tmp_path / "a.nc")
    assert table.iloc[4].to_dict() == {"lat": 61, "lon": 21, "heat": 4}


def test_a_file_cannot_name_another(tmp_path):
    (tmp_path / "other").write_bytes(bytes(80))
    with h5py.File(tmp_path / "a.nc", "w") as file:
        file.create_dataset("x", (10,), "f8", external=[(tmp_path / "other", 0, 80)])
    with pytest.raises(ValueError, match="refers to other files"):
        dcviz.read_table(tmp_path / "a.nc")


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=3, max_size=30),
    st.sampled_from([(",", "."), (".", ","), ("\xa0", ","), ("'", "."), ("", ",")]),
)
def test_numbers_in_any_convention(cents, marks):
    spelling = str.maketrans(dict(zip(",.", marks, strict=True)))
    lines = "".join(f"x;{f'{cent / 100:,.2f}'.translate(spelling)}\n" for cent in cents)
    np.testing.assert_array_equal(read(f"name;sum\n{lines}")["sum"], np.array(cents) / 100)


@pytest.mark.parametrize("suffix", [".csv", ".tsv.gz", ".xlsx", ".parquet"])
def test_what_is_written_reads_back(tmp_path, suffix):
    table = read(CLEAN).assign(
        **{"=A1": ["=SUM(A1)", "+cmd|x", '@"q"', "{=1}"], "sign": list("+-+-")}
    )
    writing.write(table, tmp_path / f"a{suffix}")
    pd.testing.assert_frame_equal(dcviz.read_table(tmp_path / f"a{suffix}"), table)


def test_long_identifiers_with_gaps_stay_text():
    table = read("card,n\n1234567890123456,1\n,2\n1234567890123457,3\n")
    assert table["card"].dropna().tolist() == ["1234567890123456", "1234567890123457"]
