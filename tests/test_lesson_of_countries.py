"""The notebook on countries over time shows what its text says."""

import numpy as np
import pytest

from dcviz.analysis.describe.planes import planes
from dcviz.plots.layers import layer_of
from tests.lessons import run


@pytest.fixture(scope="module")
def lesson():
    return run(10)


@pytest.fixture(scope="module")
def colours(lesson):
    """The value under each country in each year."""
    result = lesson["explorer"].result
    values = layer_of(result, "target", None).cells["value"].values[result.cells]
    return lesson["past"].assign(value=values).pivot(index="year", columns="country")["value"]


def test_the_crowd_drifts_and_two_paths_differ(colours):
    assert colours.min(axis=None) < 40 < 70 < colours.max(axis=None)
    assert np.all(np.diff(colours.mean(axis=1)) > 0)
    assert np.all(np.diff(colours["Korea, Rep."]) >= 0)
    assert colours["Cambodia"].idxmin() == 1977
    assert colours["Cambodia"][1977] < colours.min(axis=None) + 2


def test_the_present_life_expectancy_is_nearly_all_of_the_forecast(lesson):
    assert planes(lesson["explorer"].result)["overall"].sel(feature="life_expectancy") > 0.9


def test_the_map_goes_out_of_date_and_rwanda_is_at_the_other_end(lesson):
    counts, unusual = lesson["outputs"][1], lesson["unusual"]
    assert np.all(np.diff(counts) > 0)
    longest = lesson["past"]["life_expectancy"].max()
    assert np.mean(unusual["life_expectancy"] > longest) > 0.5
    assert unusual.nsmallest(1, "life_expectancy")[["country", "year"]].values.tolist() == [
        ["Rwanda", 1992]
    ]
    texts = [own for r in lesson["figure"].renderers for own in r.data_source.data.get("text", ())]
    assert {"Rwanda 1992", "Japan 1992"} <= set(texts)


def test_the_exceptions_to_their_continents(lesson):
    shown = lesson["outputs"][-1]
    assert shown.loc["Afghanistan", "likeliest"] == "Africa"
    assert shown.loc["Reunion", "label"] == "Africa"
