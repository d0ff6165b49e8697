"""Notebook 4 shows what its text says, also after the steps that it asks for."""

import numpy as np

from dcviz.analysis.describe import places
from tests.lessons import run


def test_cities_get_small_regions_free_ones_explain_more_and_the_coasts_share_a_type():
    lesson = run(4)
    state, homes = lesson["state"], lesson["california"]
    assert state.result.baseline.score < state.score / 2
    in_los_angeles = homes["lon"].between(-118.7, -117.6) & homes["lat"].between(33.6, 34.35)
    assert (in_los_angeles.groupby(state.labels).mean() > 0.5).sum() >= 8

    regions, country = lesson["regions"], lesson["country"]
    assert regions["size"].min() >= 5_000_000
    lon = lesson["counties"]["lon"].groupby(country.labels).median()
    means = regions.groupby("mostly")[["log_population_1990", "log_median_family_income_1989"]]
    (urban,) = set(means.mean().idxmax())
    assert np.ptp(lon[regions["mostly"] == urban]) > 40
    free = places.explained(country.result)
    country.borders = "convex"
    assert places.explained(country.result) < free / 1.1
