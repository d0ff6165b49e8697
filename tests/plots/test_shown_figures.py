"""The rates, means and pictures that views show hold up: on new rows, and against pandas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dcviz
from dcviz.analysis.describe import layout, segments
from dcviz.analysis.describe.headline import headline
from dcviz.analysis.describe.measures import measure_of
from dcviz.analysis.describe.notes import notes
from dcviz.analysis.describe.rates import percent
from dcviz.analysis.pipeline import analyse
from dcviz.export import summary, tables
from dcviz.plots.contingency import ContingencyView
from dcviz.plots.lattice import MapView
from dcviz.plots.partition import PartitionView
from dcviz.plots.planes import PlanesView
from dcviz.plots.segments import SegmentTable
from tests.plots.test_plot_functions import column

SMALL_MAP = {"shape": (3, 3), "n_epochs": 5, "density": "logistic"}
# The quickest fit, for checks that do not depend on the clusters.
QUICK = {"n_clusters": [2], "settings": {"vq_weight": 1}}


@pytest.fixture(scope="module")
def customers():
    """A heavy tail, a bend, gaps, and a column of many categories."""
    rng, size = np.random.default_rng(0), 2000
    grade = rng.integers(0, 60, size)
    table = pd.DataFrame(
        {
            "spend": rng.lognormal(6, 1.3, size),
            "age": rng.normal(45, 12, size),
            "calls": np.where(rng.random(size) < 0.1, np.nan, rng.poisson(3, size)),
            "grade": [f"G{number}" for number in grade],
        }
    )
    odds = np.log(table["spend"]) - 9.5 + np.abs(table["age"] - 45) / 6 + 3 * (grade < 6)
    return table.assign(left=np.where(rng.logistic(size=size) < odds, "yes", "no"))


@pytest.fixture(scope="module")
def found(customers):
    result = analyse(customers, target="left", n_clusters=[4])
    assert {"piece", "rate"} <= set(result.encoder.roles)
    return result


@pytest.fixture
def noise(rng):
    return pd.DataFrame(rng.normal(size=(300, 12))).add_prefix("x"), rng.choice(["a", "b"], 300)


def test_one_rate_is_shown_everywhere(customers, found):
    X, y = customers.drop(columns="left"), customers["left"]
    expected = dcviz.summarize(found.model, X, y)
    assert set(expected["of"]) == {"yes"}
    pd.testing.assert_frame_equal(segments.table(found).sort_index(), expected)
    texts = (
        "\n".join(summary.of_result(found)),
        SegmentTable(found, is_live=True).html(),
    )
    for name, estimate, low, high in expected[["name", "estimate", "low", "high"]].to_numpy():
        words = name, percent(estimate), f"{percent(low)[:-1]}–{percent(high)}"
        assert all(own in text for text in texts for own in words)
    bars = column(ContingencyView.still(found).figure, "rate")
    assert bars.tolist() == list(map(percent, sorted(expected["estimate"], reverse=True)))
    assert headline(found).finding.startswith(f"Left runs from {bars[-1]} to {bars[0]} across 4")


def test_no_rate_is_shown_before_a_verdict(found):
    waiting = replace(found, validation=None)
    assert segments.table(waiting)[["estimate", "low", "high", "lift"]].isna().all(axis=None)
    assert np.isnan(column(ContingencyView.still(waiting).figure, "share")).all()


def test_means_are_means_and_medians_are_named(customers, found):
    written, groups = tables.profiles(found)[:-1], customers.groupby(found.labels)
    numbers = ["spend", "age", "calls"]
    np.testing.assert_allclose(written[numbers], groups[numbers].mean())
    np.testing.assert_allclose(written["spend (median)"], groups["spend"].median())
    lowest = groups["spend"].median().idxmin()
    assert (
        f"lowest spend (median {groups['spend'].median()[lowest]:.3g})"
        in written["description"][lowest]
    )


def test_a_weight_counts_in_a_median_as_copies_would(customers, rng):
    table = customers[:601].assign(copies=rng.integers(1, 4, 601))
    result = analyse(table, target="left", weights="copies", **QUICK)
    copied = table.assign(cluster=result.labels).loc[table.index.repeat(table["copies"])]
    expected = copied.groupby("cluster")["spend"].quantile(0.5, interpolation="lower")
    np.testing.assert_allclose(tables.profiles(result)["spend (median)"][:-1], expected)


def test_derived_features_are_never_shown(customers, found):
    known = ["spend", "age", "calls", "grade", "calls is missing"]
    groups = segments.portraits(found).profiles
    assert groups["feature"].values.tolist() == known
    riskiest = groups.sel(feature="grade").isel(
        cluster=found.rates["estimate"][:, 1].values.argmax()
    )
    named = riskiest["categories"].item().split(", ")
    assert set(named) <= {f"G{number}" for number in range(6)}
    own = customers["grade"][found.labels == riskiest["cluster"].item()]
    assert riskiest["mean"] == pytest.approx(own.isin(named).mean())
    menu = PartitionView.still(found, projection="columns").panes[0].menus[0]
    assert set(menu.choices) == set(known) - {"grade"}
    planes = PlanesView.still(
        analyse(customers[:1000], target="left", method="som", settings=SMALL_MAP)
    ).figure
    assert set(column(planes, "name")) == set(known) - {"calls is missing"}
    assert not any("rate" in text for text in column(planes, "text"))


def test_the_picture_is_linear_and_stays_in_place_as_clusters_change(customers, found):
    laid = layout.of_result(found)
    places = laid.place(slice(None))
    np.testing.assert_allclose(places, found.rows.points @ laid.fixed)
    assert abs(np.corrcoef(places.T)[0, 1]) < 0.01
    assert (laid.axes[0].title, "spend" in laid.axes[0].columns) == ("score for left = yes", True)
    by_score = pd.Series(places[:, 0]).groupby(found.labels).mean().argsort()
    assert np.all(np.diff(found.rates["estimate"].values[by_score, 1]) > 0)
    other = layout.of_result(analyse(customers, target="left", n_clusters=[2]))
    np.testing.assert_allclose(other.place(slice(None)), places)


def test_training_rows_of_noise_show_no_difference_in_any_order(noise, rng):
    X, y = noise
    model = dcviz.DiscriminativeClustering(6, smoothing=0.08).fit(X, y)
    assert np.ptp(pd.Series(y == "a").groupby(model.labels_).mean()) > 0.3
    order = rng.permutation(300)
    table = dcviz.plot_contingency(model, X.iloc[order], y[order], measure="residual")
    np.testing.assert_allclose(column(table, "residual"), 0, atol=1e-6)
    assert np.isnan(column(table, "value")).all()
    assert np.isnan(column(dcviz.plot_contingency(model), "share")).all()


def test_an_axis_is_called_a_score_only_if_something_is_found(noise, found):
    nothing = analyse(noise[0].assign(y=noise[1]), target="y", **QUICK)
    titles = [PartitionView.still(own).figure.xaxis.axis_label for own in (found, nothing)]
    assert [title.split("(")[0].strip() for title in titles] == [
        "score for left = yes",
        "first axis",
    ]


def test_a_map_of_noise_is_pale(noise):
    result = analyse(noise[0].assign(y=noise[1]), target="y", method="som", settings=SMALL_MAP)
    assert headline(result).finding == "Nothing found about y on unseen rows."
    assert column(PlanesView.still(result).figure, "relevance").max() == 0
    assert np.ptp(column(MapView.still(result, map="class probability").figure, "value")) == 0


def test_regions_carry_rates_for_new_rows(noise):
    places, y = noise[0][["x0", "x1"]], noise[1]
    model = dcviz.DiscriminativeClustering(12, geographic=True, vq_weight=1).fit(places, y)
    assert "mostly_share" not in dcviz.regions(model, places)
    shapes = dcviz.regions(model, places, y=y)
    np.testing.assert_allclose(shapes["mostly_share"], pd.Series(y).value_counts(True).max())
    least = 2 * 1.96 * np.sqrt(0.25 / (shapes["labelled"] + 4))  # Agresti and Coull's width
    assert (shapes["high"] - shapes["low"] > 0.9 * least).all()


def test_a_rate_says_how_few_labelled_rows_it_rests_on(rng):
    asked = np.arange(300) >= 100
    heat = np.where(asked, rng.choice(["mild", "hot"], 300), None)
    heat[:2] = "hot"
    result = analyse(pd.DataFrame({"asked": asked, "heat": heat}), target="heat", **QUICK)
    words = measure_of(result).words()[result.labels[0]]
    assert words.endswith("from 2 labelled")
    assert ": 100%" not in words
    assert "from 2 labelled" in SegmentTable(result).html()


def test_the_headline_names_recodings_that_together_define_the_class(noise, rng):
    table = noise[0].assign(sex=rng.choice(["f", "m"], 300), dose=rng.choice(["low", "high"], 300))
    table["class"] = table["sex"] + table["dose"]
    words = headline(analyse(table, target="class", features=["x0"], **QUICK))
    assert words.more == "sex and dose define the class, and are left out."
    assert headline(analyse(table[["x0", "sex", "class"]], target="class", **QUICK)).more == ""


def test_notes_say_by_what_rows_were_held_out(noise):
    table = noise[0][["x0"]].assign(y=noise[1], firm=np.arange(300) // 10, day=np.arange(300))
    assert "Rows are held out by firm." in notes(analyse(table, target="y", groups="firm", **QUICK))
    assert "Later rows are held out, by day." in notes(
        analyse(table, target="y", time="day", **QUICK)
    )
