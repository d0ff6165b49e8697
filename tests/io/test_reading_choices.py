"""Columns that are read as dates on request, and rows that are left out."""

import io

import pandas as pd
import pytest

import dcviz
from dcviz.io.reading.totals import likely_totals


def read(text, name="a.csv", **options):
    source = io.BytesIO(text if isinstance(text, bytes) else text.encode())
    source.name = name
    return dcviz.read_table(source, **options)


def dates(cells, **options):
    rows = "".join(f"{cell};{number}\n" for number, cell in enumerate(cells))
    return read(f"when;n\n{rows}", header=1, as_dates="when", **options)["when"]


@pytest.mark.parametrize(
    ("cell", "moment"),
    [("20240131", "2024-01-31"), ("202403", "2024-03-01"), ("2024-3", "2024-03-01"),
     ("2024M03", "2024-03-01"), ("03/2024", "2024-03-01"), ("Mar 2024", "2024-03-01"),
     ("2024Q2", "2024-04-01"), ("Q4 2023", "2023-10-01"), ("1999", "1999-01-01"),
     ("45322", "2024-01-31"), ("45322.75", "2024-01-31 18:00"), ("1706659200", "2024-01-31"),
     ("1706659200500", "2024-01-31 00:00:00.5"), ("31.1.2024", "2024-01-31"),
     ("1/31/24", "2024-01-31"), ("31 Jan 2024", "2024-01-31")],
)  # fmt: skip
def test_what_can_stand_for_a_date_is_one_and_the_rest_is_missing(cell, moment):
    column = dates([cell, "unknown", "2020-05-06", "", "2020-02-30", cell])
    assert column[[0, 2, 5]].tolist() == list(map(pd.Timestamp, [moment, "2020-05-06", moment]))
    assert column[[1, 3, 4]].isna().all()


def test_dates_on_request_are_never_guessed():
    with pytest.raises(ValueError, match="day first or month first"):
        dates(["1/2/2024", "3/4/2024", "soon"])
    assert dates(["1/2/2024", "3/4/2024", "soon"], day_first=True)[0].month == 2
    with pytest.raises(ValueError, match="Most cells in 'when' are not dates, such as '12'"):
        dates(["12", "13", "2024"])


SALES = """region,year,sales,day,open
North,2020,1.5,2024-01-01,true
North subtotal,all,10,2024-02-01,true
South,2021,,2024-03-01,false
,2022,4,2024-04-01,true
"""


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("exclusion", "kept"),
    [(("region", "is", "north"), [2, 3, 4]), (("REGION", "contains", "Total"), [1, 3, 4]),
     (("region", "is not", "South"), [3]), (("region", "is empty"), [1, 2, 3]),
     (("sales", "is above", 4), [1, 3, 4]), (("sales", "is", "1.50"), [2, 3, 4]),
     (("day", "is below", "2024-03-01"), [3, 4]), (("open", "is", "FALSE"), [1, 2, 4]),
     (("region", "contains", ".*"), [1, 2, 3, 4])],
)  # fmt: skip
def test_rows_that_pass_a_test_are_left_out(exclusion, kept, suffix):
    content = SALES if suffix == "csv" else read(SALES).to_parquet()
    table = read(content, f"a.{suffix}", leave_out=[exclusion])
    assert table["day"].dt.month.to_dict() == dict(enumerate(kept))
    assert any(note.startswith(f"{4 - len(kept)} row") for note in table.attrs["notes"])


def test_a_label_in_a_row_that_is_left_out_spoils_no_column():
    table = read(SALES, leave_out=[("year", "is", "all")])
    assert table["year"].tolist() == [2020, 2021, 2022]


@pytest.mark.parametrize(
    ("exclusion", "cause"),
    [(("regio", "is", "a"), "Did you mean 'region'"), (("region", "=", "a"), "'is not'"),
     (("region", "is above", "a"), "holds text"), (("sales", "is", "many"), "'many' is not one"),
     (("region", "contains", ""), "needs a value"), (("day", "is above", "2000"), "No row")],
)  # fmt: skip
def test_a_test_that_cannot_be_meant_is_refused(exclusion, cause):
    with pytest.raises(ValueError, match=cause):
        read(SALES, leave_out=[exclusion])


@pytest.mark.parametrize(
    ("label", "factor", "found"),
    [("Subtotal East", 0.1, (("area", "contains", "total"), 1)), ("Summa", 0.1, None),
     ("Totally new", 0.1, None), ("Whole land", 1, (("area", "is", "Whole land"), 1))],
)  # fmt: skip
def test_totals_are_known_by_their_label_or_their_sums(label, factor, found, rng):
    table = pd.DataFrame(rng.integers(1, 99, (40, 2)), columns=["men", "women"], dtype=float)
    table.loc[3] = factor * table.drop(3).sum()
    table.insert(0, "area", [label if row == 3 else f"area {row}" for row in table.index])
    assert likely_totals(table) == found
