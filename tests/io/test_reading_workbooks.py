"""Workbooks read as a person sees them."""

import datetime
import zipfile

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

import dcviz


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.xlsx"


def saved(path, rows, merges=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for merge in merges:
        book.active.merge_cells(merge)
    book.save(path)
    return path


def test_merged_cells_in_the_data(path):
    rows = [["Catch"], ["kind", "a", "b"], ["pike", 1, 2], [None, 3], ["ide", 4], [None, 5, 6]]
    table = dcviz.read_table(saved(path, rows, ["A1:C1", "A3:A4", "A5:A6", "B5:C5"]))
    assert table.fillna(0).to_dict("list") == {
        "kind": ["pike", "pike", "ide", "ide"],
        "a": [1, 3, 4, 5],
        "b": [2, 0, 4, 6],
    }


def test_cells_merged_only_for_their_size_add_nothing(path):
    rows = [["kind", None, "n"], ["pike", None, 1], [], ["ide", None, 2], ["eel", None, 3]]
    merges = ["A1:B1", "A2:B3", "C2:C3", "A4:B4", "A5:B5"]
    table = dcviz.read_table(saved(path, rows, merges))
    assert table.to_dict("list") == {"kind": ["pike", "ide", "eel"], "n": [1, 2, 3]}


@pytest.mark.parametrize(
    ("upper", "lower", "names"),
    [
        (("May", "June"), ["min", "max"] * 2, "May: min|May: max|June: min|June: max"),
        (("Heat", "Rain"), [2019, 2020] * 2, "Heat: 2019|Heat: 2020|Rain: 2019|Rain: 2020"),
        ((2019, 2020), ["min", "max"] * 2, "2019: min|2019: max|2020: min|2020: max"),
        (("Size", "Place"), ["long", "wide", "x", "y"], "long|wide|x|y"),
    ],
)
def test_merged_cells_in_the_header(path, upper, lower, names):
    rows = [["Weather"], ["site", upper[0], None, upper[1]], [None, *lower]]
    rows += [[f"s{i}", i, 7, 3.5, 9] for i in range(6)]
    table = dcviz.read_table(saved(path, rows, ["A1:E1", "A2:A3", "B2:C2", "D2:E2"]))
    assert (list(table), len(table)) == (["site", *names.split("|")], 6)


def test_one_name_merged_over_two_columns(path):
    rows = [["id", "pressure"], *[[f"p{i}", 120 + i, 80] for i in range(5)]]
    table = dcviz.read_table(saved(path, rows, ["B1:C1"]))
    assert (list(table), len(table)) == (["id", "pressure", "pressure (2)"], 5)


def test_merged_cells_in_open_document(tmp_path):
    def cell(text, attributes=""):
        return (
            f'<table:table-cell office:value-type="string" {attributes}>'
            f"<text:p>{text}</text:p></table:table-cell>"
        )

    rows = [
        cell("n") + cell("kind"),
        cell(1) + cell("pike", 'table:number-rows-spanned="2"'),
        cell(2) + "<table:covered-table-cell/>",
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="Fish">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + "</table:table></office:document-content>",
        )
    assert dcviz.read_table(tmp_path / "a.ods")["kind"].tolist() == ["pike", "pike"]


def test_durations_and_times_of_day(path):
    spans = [datetime.timedelta(hours=hours) for hours in (0.5, 26, 0)]
    times = [datetime.time(8, 30), datetime.time(23, 59, 1), datetime.time(0, 0)]
    book = openpyxl.load_workbook(saved(path, [["span", "time"], *zip(spans, times, strict=True)]))
    book.active["C1"] = "clock"
    for row, span in enumerate(spans, 2):
        book.active.cell(row, 3, span / datetime.timedelta(days=1)).number_format = "h:mm"
    book.save(path)
    table = dcviz.read_table(path)
    assert table["span"].tolist() == table["clock"].tolist() == spans
    assert table["time"].tolist() == [pd.Timedelta(str(time)) for time in times]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_its_name(path, state):
    book = openpyxl.load_workbook(saved(path, [["old", "n"], *[["x", 1]] * 9]))
    book.active.sheet_state = state
    shown = book.create_sheet("Shown")
    book.active = 1
    book.save(path)
    with pytest.raises(ValueError, match=r"No visible sheet holds a table.*'Sheet'"):
        dcviz.read_table(path)
    for row in (["new"], ["y"]):
        shown.append(row)
    book.save(path)
    assert list(dcviz.read_table(path)) == list(dcviz.read_table(path, sheet=1)) == ["new"]
    assert "'Sheet' (hidden)" in dcviz.read_table(path).attrs["notes"][0]
    assert "is hidden" in dcviz.read_table(path, sheet="Sheet").attrs["notes"][0]


def with_formulas(path, **value):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["n", "twice"])
        for row in (1, 2, 3):
            sheet.write(row, 0, row)
            sheet.write_formula(row, 1, f"=2*A{row + 1}", **value)
    return path


def test_formulas_that_were_never_calculated_are_refused(path):
    with pytest.raises(ValueError, match="formulas in 'twice' have no stored values"):
        dcviz.read_table(saved(path, [["n", "twice"], [1, "=2*A2"], [2, "=2*A3"]]))
    with pytest.raises(ValueError, match="formulas in 'twice' have no stored values"):
        dcviz.read_table(with_formulas(path))
    assert dcviz.read_table(with_formulas(path, value=4))["twice"].tolist() == [4, 4, 4]


def test_an_uncalculated_total_does_not_stop_the_table(path):
    rows = [["name", "n"], ["a", 1], ["b", 2], ["c", 4], ["Total", "=SUM(B2:B4)"]]
    with pytest.warns(dcviz.SkippedRowWarning):
        assert dcviz.read_table(saved(path, rows))["n"].tolist() == [1, 2, 4]


def test_a_chart_before_the_table(path):
    with xlsxwriter.Workbook(path) as book:
        picture, sheet = book.add_chartsheet(), book.add_worksheet("Data")
        sheet.write_column(0, 0, ["n", 1, 2, 3])
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Data!$A$2:$A$4"})
        picture.set_chart(chart)
    assert dcviz.read_table(path)["n"].tolist() == [1, 2, 3]
