"""Text files as surveys, statistical offices, instruments and old programs write them."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import dcviz
from dcviz.cli import app


def read(content, name="table.csv", **options):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    stream.name = name
    return dcviz.read_table(stream, **options)


def column(*cells, separator=";", **options):
    lines = "".join(f'r{i}{separator}"{cell}"\n' for i, cell in enumerate(cells))
    return read(f"name{separator}value\n{lines}", **options)["value"]


ANSWERS = "".join(f"{900 + i},{('Yes', 'No')[i % 2]},{i % 5 + 1},{i % 3 + 1}\n" for i in range(24))
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{i}""}}"' for i in range(4))


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (f"id,Q1,Q2,Q3\nResponse ID,Dog?,Tidy?,Safe?\n{IMPORT_IDS}", "id|Q1|Q2|Q3"),
        (f"id,Q1,Q2,Q2\nResponse ID,Dog?,Tidy?,Safe?\n{IMPORT_IDS}", "id|Q1|Q2|Q2 (2)"),
        ("id,Dog?,Rate,\n,Response,Paths,Ponds", "id|Dog?|Paths|Ponds"),
        ("id,Dog?,Age,Visits\n,Response,Open-Ended Response,Response", "id|Dog?|Age|Visits"),
        ("id,Dog?,Rate,\n,,Paths,Ponds", "id|Dog?|Paths|Ponds"),
        ("id,Dog?,Visits,\n,,2019,2020", "id|Dog?|2019|2020"),
        ("id,Dog?,Park,Beach\n,Response,Other,Other", "id|Dog?|Park: Other|Beach: Other"),
        (",,Park,Beach\nid,dog,visits,visits", "id|dog|Park: visits|Beach: visits"),
        ("id,dog,a,b\ns,Yes No,continuous,c\nmeta,class,,", "id|dog|a|b"),
        ("id,dog,a,b\nc,d,c,c\n,,,", "id|dog|a|b"),
    ],
)
def test_a_header_of_several_rows(header, names):
    table = read(f"{header}\n{ANSWERS}")
    clean = read(f"a,b,c,d\n{ANSWERS}").set_axis(names.split("|"), axis=1)
    pd.testing.assert_frame_equal(table, clean)


@pytest.mark.parametrize(
    "header", ["id,dog,a,b\nc,d,c,c\n,class,,", "id,dog,Rate,\n,Response,a,b", "id,dog,a,b\n-,,-,-"]
)
@pytest.mark.filterwarnings("ignore::dcviz.SkippedRowWarning")
def test_a_title_above_a_header_of_several_rows(header):
    table = read(f"Park survey\n\n{header}\n{ANSWERS}")
    pd.testing.assert_frame_equal(table, read(f"id,dog,a,b\n{ANSWERS}"))


def test_letters_and_words_of_headers_may_be_data():
    assert len(read("cap,stalk\nc,d\nx,m\nb,f\n")) == 3
    assert list(read(f",,Week 1,Week 2\nid,Response,a,b\n{ANSWERS}"))[1] == "Response"


def test_a_row_of_questions_is_skipped_aloud():
    with pytest.warns(dcviz.SkippedRowWarning, match="description"):
        table = read(f"V1,Q1,Q2,Q3\nResponseID,Own a dog?,How tidy?,How safe?\n{ANSWERS}")
    assert (list(table), len(table)) == (["V1", "Q1", "Q2", "Q3"], 24)


def test_a_survey_whose_answers_are_all_words():
    table = read("id,Pets,,Why\n,Dog,Cat,Open-Ended Response\nRa,Dog,,x\nRb,,Cat,y\nRc,Dog,Cat,z\n")
    assert (list(table), len(table)) == (["id", "Dog", "Cat", "Why"], 3)


@pytest.mark.parametrize(
    "first", [",Maybe,2,3", "899,Maybe,no data,no data", "899,Yes,,", "899,Response,,"]
)
def test_an_odd_first_row_of_data_is_kept(first):
    assert len(read(f"id,dog,a,\n{first}\n{ANSWERS}")) == 25


@pytest.mark.parametrize(
    ("header", "row"),
    [("gene,7,call,3,call", "g{0},{0},P,5,A"), ("gene,12,7,30", "g{0},{0}.5,1.2,3.3"),
     (",12,7", "g{0},{0},4")],
)  # fmt: skip
def test_samples_that_are_numbered_in_any_order(header, row):
    body = "\n".join(row.format(i) for i in range(20))
    assert len(read(f"{header}\n{body}")) == 20
    assert len(read(body)) == 20


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "answers", ["1,2 3 1,3 2", "2,1 1 2 3 1,3", "1,2 2,3", "1,2,4 2", "2,10 10 2"]
)
def test_ticked_answers_stay_text(answers, separator):
    cells = answers.split() * 3
    assert column(*cells, separator=separator).tolist() == cells


@pytest.mark.parametrize("marks", ["1,5 2 2,5 5", "1,3 1,7 2 3,3", "1,2 2,0 3", "4,1 3,9 4"])
def test_decimals_are_not_taken_for_ticked_answers(marks):
    cells = marks.split() * 3
    assert column(*cells).tolist() == [float(cell.replace(",", ".")) for cell in cells]


def test_a_decimal_comma_can_be_insisted_on():
    assert column(*["1,2", "2"] * 3, decimal=",")[0] == 1.2
    assert column(*["1,2", "2"] * 3, as_numbers="value")[0] == 1.2


def test_flags_beside_numbers():
    flagged = column("10242 p", "7.5 ", ": ", ": c", "3 bep", "4*", "5 (r)", "6[1]", "(D)", "[x]")
    np.testing.assert_array_equal(flagged, [10242, 7.5, np.nan, np.nan, 3, 4, 5, 6, np.nan, np.nan])
    assert column(": c", ":").isna().all()
    assert column("1 234,5 p", "2,5 p").tolist() == [1234.5, 2.5]


@pytest.mark.parametrize("cells", [("30 s", "2 d"), ("5 kg", "7"), ("12 a", "12"), ("(A)", "(B)")])
def test_units_and_codes_are_not_flags(cells):
    assert column(*cells).tolist() == list(cells)


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (("0:01:05", "27:00:00", "-0:00:30", ""), [65, 97_200, -30, np.nan]),
        (("08:30", "23:05"), [30_600, 83_100]),
        (("12:15 AM", "12:15 pm", "1:00:01 PM"), [900, 44_100, 46_801]),
        (("59:30", "1:02:03"), [3570, 3723]),
        (("1:23.5", "1:30"), [83.5, 90]),
        (("1 day, 2:00:00", "0 days 00:00:01.5", "-1 days +23:59:00"), [93_600, 1.5, -60]),
        (("1h 30m", "45 min", "2d 5s"), [5400, 2700, 172_805]),
        (("PT1H30M", "P1DT2S"), [5400, 86_402]),
    ],
)
def test_durations_and_times_of_day(cells, seconds):
    np.testing.assert_array_equal(column(*cells).dt.total_seconds(), seconds)


@pytest.mark.parametrize("cells", [("1:10", "1:40"), ("16:9", "4:3"), ("PT", "PT"), ("5m", "9m")])
def test_ratios_are_not_times(cells):
    assert column(*cells).tolist() == list(cells)


@given(st.lists(st.integers(-(10**13), 10**13), min_size=1, max_size=5))
def test_durations_as_pandas_writes_them(microseconds):
    spans = pd.to_timedelta(microseconds, unit="us")
    assert column(*map(str, spans)).tolist() == spans.tolist()


@pytest.mark.parametrize("dimension", ["2", "2 hexa 3 1 bubble"])
def test_som_pak(dimension):
    table = read(
        f"# fish\n{dimension}\n#n length mass\n1.5 x pike\n2  3\n# gap\n4\t5 ide\n", "a.cod"
    )
    expected = {"length": [1.5, 2, 4], "mass": [np.nan, 3, 5], "label": ["pike", np.nan, "ide"]}
    pd.testing.assert_frame_equal(table, pd.DataFrame(expected))


@pytest.mark.parametrize("n_rows", [4, 300])
@pytest.mark.parametrize(
    ("top", "row"),
    [
        ("a b c d\n", '{}   1.5  2.\t"x y"'),
        ("a\tb\tc\td\n", '{}\t1.5\t\t2\t"x y"'),
        ("# Run 5 of the second of May\n# a b c d\n", '  {} 1.5 2 "x y" '),
        ("Results of the fifth run in May\n\na b c d\n", '{} 1.5 2 "x y"'),
    ],
)
def test_spaces_and_tabs_in_any_mix(top, row, n_rows):
    body = "\n".join(row.format(i) for i in range(n_rows)).replace("\t\t", "\t", 2)
    table = read(top + body, "a.out")
    assert list(table) == list("abcd")
    assert table.values.tolist() == [[i, 1.5, 2, "x y"] for i in range(n_rows)]


def test_tabs_that_count_the_columns_are_respected():
    table = read("name\tplace\tsum\tn\nA B\t60.1 24.9\t1 234\t\nC D\t61.2 25.0\t5 678\t\n")
    assert table.iloc[0, :3].tolist() == ["A B", "60.1 24.9", 1234]


@pytest.mark.parametrize("name", ["adult.test", "adult", "adult.2024", "adult.xls"])
def test_text_under_any_suffix(name):
    table = read("|1x3 Cross validator\n" + "25, Private, 226, low.\n38, ?, 89, high.\n" * 5, name)
    assert table.shape == (10, 4)
    assert table.iloc[0].tolist() == [25, "Private", 226, "low."]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (np.random.default_rng(0).bytes(2000), "neither text nor a table"),
        (bytes(range(32)) * 9, "neither text nor a table"),
        ("<!DOCTYPE html>\n<p>a,b</p>\n<p>c,d</p>", "web page"),
        ('{"a": 1, "b": 2}\n{"a": 3, "b": 4}', "another document"),
    ],
    ids=range(4),
)
def test_what_is_no_table_is_refused(content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content, "a.other")


@pytest.mark.parametrize(
    ("encoding", "places"),
    [
        ("cp1254", "İstanbul Diyarbakır Çanakkale Muğla"),
        ("cp1253", "Αθήνα Θεσσαλονίκη Πάτρα Ηράκλειο"),
        ("cp1255", "ירושלים חיפה אשדוד נתניה"),
        ("cp1251", "Москва Казань Самара Омск"),
        ("cp1250", "Łódź Kraków Gdańsk Poznań"),
        ("cp932", "東京都 大阪府 さいたま 北海道"),
        ("cp1252", "Köln Berlin Bonn Ulm"),
        ("cp1252", "Québec Toronto Ottawa Halifax"),
    ],
)
def test_code_pages(encoding, places):
    cells = places.split() * 10
    content = "city,sales\n" + "".join(f"{cell},{i}\n" for i, cell in enumerate(cells))
    assert read(content.encode(encoding))["city"].tolist() == cells


GENES = "gene,about,s1,s2,s3\nkind,,ALL,AML,ALL\nTP53,a guard,1.5,2,\nMYC,a driver,4,5,6\n"
SAMPLES = "sample,kind,TP53,MYC\ns1,ALL,1.5,4\ns2,AML,2,5\ns3,ALL,,6\n"


@pytest.mark.parametrize("top", ["", "#1.2\n2,3\n"])
def test_genes_in_rows(top):
    table = read(top + GENES, transpose=True)
    pd.testing.assert_frame_equal(table, read(SAMPLES))
    assert "'about'" in table.attrs["notes"][-1]


def test_a_typed_file_is_transposed_too(tmp_path):
    genes = pd.DataFrame({"s1": [1.234, 4], "s2": [np.nan, 5]}, index=["TP53", "MYC"])
    genes.to_parquet(tmp_path / "a.parquet")
    table = dcviz.read_table(tmp_path / "a.parquet", transpose=True)
    np.testing.assert_array_equal(table[["TP53", "MYC"]], genes.T)


def test_too_many_genes_are_refused():
    with pytest.raises(ValueError, match="Transposed, it has 5,001 columns"):
        read("gene,a,b\n" + "g,1,2\n" * 5000, transpose=True)


def test_the_commands_transpose(tmp_path):
    kinds = ["ALL", "AML"] * 30
    values = np.random.default_rng(0).normal(size=(60, 3)) + np.tile([[0], [9]], (30, 1))
    pd.DataFrame(values, columns=list("abc")).assign(kind=kinds).T.to_csv(tmp_path / "genes.csv")
    genes, model, rows = (str(tmp_path / name) for name in ("genes.csv", "m.nc", "rows.csv"))
    fit = ["fit", genes, "--target", "kind", "--clusters", "2", "--model", model]
    for command in (fit, ["predict", model, genes, "--output", rows]):
        result = CliRunner().invoke(app, [*command, "--transpose"])
        assert result.exit_code == 0, result.output
    assert dcviz.read_table(rows).groupby("cluster")["kind"].nunique().tolist() == [1, 1]
