"""NetCDF files as climate models and archives write them."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dcviz


@pytest.fixture(params=["h5netcdf", "scipy"])
def read(request, tmp_path):
    def written_and_read(variables, coords=None):
        content = xr.Dataset(variables, coords)
        undeclared = {
            name: {"_FillValue": None}
            for name, variable in content.variables.items()
            if "_FillValue" not in variable.attrs
        }
        content.to_netcdf(tmp_path / "a.nc", engine=request.param, encoding=undeclared)
        return dcviz.read_table(tmp_path / "a.nc")

    return written_and_read


def series(read, steps, units, calendar):
    time = ("time", np.array(steps, float), {"units": units, "calendar": calendar})
    return read({"heat": ("time", np.arange(len(steps)) / 2)}, {"time": time})


@pytest.mark.parametrize(
    ("steps", "units", "calendar", "dates"),
    [
        ([58, 59.5], "days since 2000-01-01", "standard", ["2000-02-28", "2000-02-29 12:00"]),
        ([58, 59.5], "days since 2000-01-01", "noleap", ["2000-02-28", "2000-03-01 12:00"]),
        ([45, 375], "days since 2000-01-01", "360_day", ["2000-02-16", "2001-01-16"]),
        ([0, 365], "days since 0001-01-01", "365_day", ["0001-01-01", "0002-01-01"]),
        ([1, 13], "months since 1960-01-31", "standard", ["1960-02-29", "1961-02-28"]),
        ([0.5, 3.5], "months since 1960-01-01", "360", ["1960-01-16 12:00", "1960-04-16"]),
        ([0, 2], "years since 1990-7-1 00:00:00", "standard", ["1990-07-01", "1992-07-01"]),
    ],
)
def test_times_in_any_calendar_are_dates(read, steps, units, calendar, dates):
    table = series(read, steps, units, calendar)
    np.testing.assert_array_equal(table["time"], np.array(dates, "datetime64[us]"))


def test_every_day_of_a_360_day_year_stays_apart_and_in_its_month(read):
    time = series(read, range(720), "days since 1999-01-01", "360_day")["time"]
    assert time.is_unique
    assert time.is_monotonic_increasing
    assert time.dt.month.tolist() == 2 * np.repeat(np.arange(1, 13), 30).tolist()


def test_times_that_are_no_dates_stay_numbers(read):
    table = series(read, [1, 2], "days since planting", "standard")
    assert table["time"].tolist() == [1, 2]
    assert "days since planting" in table.attrs["notes"][0]


def test_fill_values_are_missing(read):
    packing = {"scale_factor": 0.5, "add_offset": 1.0}
    table = read(
        {
            "unwritten": ("row", np.float32([1, 9.969209968386869e36, 3])),
            "packed": ("row", np.int16([0, -32767, 4]), packing),
            "declared": ("row", np.int16([1, -99, 3]), {"_FillValue": np.int16(-99)}),
            "wider": ("row", np.float32([1, 1e20, 3]), {"missing_value": 1e20}),
            "whole": ("row", np.int32([1, 2, 3])),
            "seen": ("row", [0, 9.969209968386869e36, 2], {"units": "days since 2000-01-01"}),
        }
    )
    for name in ("unwritten", "packed", "declared", "wider"):
        np.testing.assert_array_equal(table[name], [1, np.nan, 3])
    assert table["whole"].dtype.kind == "i"
    assert table["seen"].tolist() == [pd.Timestamp(2000, 1, 1), pd.NaT, pd.Timestamp(2000, 1, 3)]


@pytest.mark.parametrize(("name", "attrs"), [("edges", {"bounds": "edges"}), ("time_bnds", {})])
def test_the_edges_of_cells_are_not_the_data(read, name, attrs):
    table = read(
        {
            "heat": ("time", [5.0, 6, 7]),
            "site": ("time", np.array([b"ab", b"c", b"ab"])),
            name: (("time", "side"), np.ones((3, 2))),
        },
        {"time": ("time", [0, 1, 2], attrs)},
    )
    assert table.to_dict("list") == {
        "time": [0, 1, 2],
        "heat": [5, 6, 7],
        "site": ["ab", "c", "ab"],
    }
    assert table.attrs["notes"] == []
