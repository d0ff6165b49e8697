"""A later value as the target."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcviz.analysis.pipeline import analyse
from dcviz.data.ahead import later_rows


@given(st.integers(0, 99), st.integers(1, 14), st.sampled_from(["YS", "MS", "h"]))
def test_a_missing_step_is_never_skipped(seed, ahead, frequency):
    moments = pd.date_range("2001", periods=30, freq=frequency)
    rows = pd.DataFrame({"firm": np.repeat(list("abc"), 30), "step": np.tile(range(30), 3)})
    rows = rows.sample(frac=0.95, random_state=seed, ignore_index=True)
    positions = {(firm, step): row for row, firm, step in rows.itertuples()}
    expected = [positions.get((firm, step + ahead), -1) for _, firm, step in rows.itertuples()]
    assert later_rows(pd.Series(moments[rows["step"]]), rows["firm"], ahead).tolist() == expected


def test_irregular_times_go_to_the_next_row():
    assert later_rows(pd.Series([40, 1, 3, np.nan, 11]), None, 1).tolist() == [-1, 2, 4, -1, 0]


def test_what_comes_before_is_found_and_the_errors_say_what_is_lacking(rng):
    table = pd.DataFrame({"firm": np.repeat(range(60), 10), "year": np.tile(range(2001, 2011), 60)})
    table = table.assign(debt=rng.normal(size=600), size=rng.normal(size=600))
    table["fails"] = table.groupby("firm")["debt"].shift(fill_value=0) > 0.5
    roles = {"target": "fails", "groups": "firm", "time": "year", "n_clusters": [2]}
    result = analyse(table, **roles, ahead=1, names="firm")
    assert (result.target.name, result.class_names) == ("fails 1 step ahead", ["False", "True"])
    assert np.array_equal(result.rows.classes < 0, table["year"] == 2010)
    assert result.score > 0.6
    assert result.inputs.columns.row_names.iloc[10] == "1"
    for change, message in [
        ({"time": None}, "name the time"),
        ({"groups": None}, "year = 2001. Say whose rows"),
        ({"ahead": 10}, "less far"),
        ({"ahead": 0.5}, "whole number"),
    ]:
        with pytest.raises(ValueError, match=message):
            analyse(table, **roles | {"ahead": 1} | change)
