"""Amounts, counts and survival are shown in their own units, against pandas and lifelines."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter

import dcviz
from dcviz.analysis.describe import belief, segments
from dcviz.analysis.describe.headline import details, headline
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.pipeline import analyse
from dcviz.export import summary
from dcviz.plots.amounts import AmountsView
from dcviz.plots.distribution import DistributionView, plot_distribution
from dcviz.plots.lattice import MapView
from dcviz.plots.survival import SurvivalView, plot_survival
from dcviz.plots.views import views_of
from tests.plots.test_plot_functions import column

# Along one feature the quickest fit is as good as any.
KMEANS = {"vq_weight": 1}
ROLES = {
    "amounts": {"target": "price"},
    "several": {"target": ["price", "margin"]},
    "counts": {"target": "claims", "exposure": "years"},
    "survival": {"target": "days", "event": "left"},
}


@pytest.fixture(scope="module")
def table():
    rng, size = np.random.default_rng(0), 400
    x, years = rng.normal(size=size), rng.uniform(0.5, 3, size)
    lasts, followed = rng.exponential(100 * np.exp(-x)), rng.uniform(50, 300, size)
    return pd.DataFrame(
        {
            "x": x,
            "price": 2000 * np.exp(x + 0.3 * rng.normal(size=size)),
            "margin": rng.normal(-x, 0.5),
            "years": years,
            "claims": rng.poisson(years * np.exp(x)),
            "days": np.ceil(np.minimum(lasts, followed)),
            "left": lasts < followed,
        }
    )


@pytest.fixture(scope="module")
def results(table):
    return {
        kind: analyse(table, features=["x"], n_clusters=[3], settings=KMEANS, **roles)
        for kind, roles in ROLES.items()
    }


@pytest.mark.parametrize(
    ("kind", "subject", "skill", "view"),
    [
        ("amounts", "Mean price", "R²", DistributionView),
        ("several", "Mean price", "R²", AmountsView),
        ("counts", "The rate of claims per unit of years", "deviance explained", DistributionView),
        ("survival", "The risk of left by days ", "concordance", SurvivalView),
    ],
)
def test_every_view_speaks_the_targets_units(results, kind, subject, skill, view):
    result = results[kind]
    assert headline(result).finding.startswith(subject)
    assert f"{skill} {result.verdict.measure.value:.2f}" in details(result)
    assert view in views_of(result)
    written = [measure_of(result).write(own) for own in segments.table(result)["estimate"]]
    printed = "\n".join(summary.of_result(result))
    assert all(own in printed for own in written)
    assert not any(name in printed for name in result.class_names)
    for kind in views_of(result):
        kind.still(replace(result, validation=None))  # as before its verdict


def test_means_medians_and_shares_of_the_total(table, results):
    found = segments.table(results["amounts"]).sort_index()
    prices = table["price"].groupby(results["amounts"].labels)
    np.testing.assert_allclose(found["observed"], prices.mean())
    np.testing.assert_allclose(found["median"], prices.median(), rtol=0.15)
    np.testing.assert_allclose(
        found["share_of_cases"], prices.sum() / table["price"].sum(), atol=0.03
    )
    found = segments.table(results["counts"]).sort_index()
    sums = table.groupby(results["counts"].labels)[["claims", "years"]].sum()
    np.testing.assert_allclose(found["observed"], sums["claims"] / sums["years"])
    np.testing.assert_allclose(
        found["share_of_cases"], sums["claims"] / sums["claims"].sum(), atol=0.03
    )


def test_of_several_amounts_one_is_chosen_and_a_signed_one_has_no_lift(table, results):
    result = results["several"]
    found = segments.table(replace(result, settings=result.settings | {"positive": "margin"}))
    means = table["margin"].groupby(result.labels).mean()
    np.testing.assert_allclose(found["observed"].sort_index(), means)
    assert found[["lift", "share_of_cases"]].isna().all(axis=None)
    np.testing.assert_allclose(found["mean margin"], found["estimate"])
    assert f"{found['mean price'].max():,.0f}" in AmountsView.still(result).panes[0].html


def test_the_histograms_marks_lie_where_the_axis_says(results):
    result = results["amounts"]
    view = DistributionView.still(result)
    ticks = view.figure.xaxis[0].major_label_overrides
    logs = np.log([float(label.replace(",", "")) for label in ticks.values()])
    read = np.exp(np.interp(column(view.figure, "mean"), list(ticks), logs))
    np.testing.assert_allclose(read, segments.table(result)["estimate"], rtol=0.05)
    assert view.panes[0].on_click(result, 0.5, 0).cluster == segments.table(result).index[0]


def test_the_drawn_curves_bands_and_numbers_at_risk_are_those_of_lifelines(table, results):
    result = results["survival"]
    view = SurvivalView.still(result)
    drawn, marks = view.figure.renderers[0].data_source.data, view.figure.xaxis[0].ticker.ticks
    at_risk = column(view.figure, "at_risk").astype(int).reshape(3, -1)
    for line, group in enumerate(map(int, column(view.figure, "number"))):
        own = table[result.labels == group]
        fitted = KaplanMeierFitter().fit(own["days"], own["left"])
        times, shares = drawn["xs"][line][::2], drawn["ys"][line][::2]
        np.testing.assert_allclose(shares, fitted.survival_function_at_times(times), atol=1e-4)
        lows = fitted.confidence_interval_.iloc[:, 0].asof(times).to_numpy()
        is_open = np.array(shares) > 0
        band = np.array(drawn["band_ys"][line][: 2 * len(times) : 2])
        np.testing.assert_allclose(band[is_open], lows[is_open], atol=1e-4)
        assert at_risk[line].tolist() == [(own["days"] >= mark).sum() for mark in marks]
        assert view.panes[0].on_click(result, times[30], shares[30]).cluster == group
    assert "which meets the event first" in " ".join(belief.reasons(result))


def test_where_nothing_is_found_one_curve_is_drawn(table, rng):
    X, y = rng.normal(size=(400, 2)), dcviz.Survival(table["days"], table["left"])
    model = dcviz.DiscriminativeClustering(3, **KMEANS).fit(X, y)
    assert len(plot_survival(model, X, y).renderers[0].data_source.data["xs"]) == 1
    with pytest.raises(ValueError, match="fitted to amounts or counts"):
        plot_distribution(model, X[:50], y=None)


def test_a_map_is_coloured_by_the_mean_with_a_legend_in_its_units(table):
    settings = {"shape": (3, 3), "n_epochs": 5, "density": "logistic"}
    result = analyse(table, target="price", features=["x"], method="som", settings=settings)
    figure = MapView.still(result).figure
    means = table["price"].groupby(result.cells).mean()
    assert np.corrcoef(column(figure, "value")[means.index], means)[0, 1] > 0.99
    legend = figure.right[0]
    assert legend.visible
    assert len(legend.major_label_overrides) > 2
    assert all(label == f"{at:,.0f}" for at, label in legend.major_label_overrides.items())


def test_a_summary_of_dates_is_in_dates(table):
    X, y = table[["x"]], pd.Timestamp("2024-01-01") + pd.to_timedelta(table["days"], "D")
    model = dcviz.DiscriminativeClustering(2, **KMEANS).fit(X, y)
    errors = dcviz.summarize(model, X, y)["observed"] - y.groupby(model.labels_).mean()
    assert errors.abs().max() < pd.Timedelta(seconds=2)
