"""Descriptions and names tell groups apart, and text is cut so that it can still be read."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcviz import DiscriminativeClustering
from dcviz.analysis.describe.distributions import Scale, histograms
from dcviz.analysis.describe.profiles import profiles, shorten, shorten_all
from dcviz.analysis.describe.traits import Traits
from dcviz.analysis.result import Result
from dcviz.plots.style import wrapped


def traits_of(table, labels):
    model = DiscriminativeClustering(2, vq_weight=1).fit(table, labels % 2)
    return Traits(profiles(Result.of_model(model, table).rows, labels, labels.max() + 1))


def test_groups_that_share_their_strongest_traits_are_told_apart_by_another(rng):
    labels = np.repeat([0, 1, 2], [40, 40, 320])
    table = pd.DataFrame(
        {
            "plan": np.where(labels < 2, "Premium", "Basic"),
            "fee": rng.normal(np.where(labels < 2, 80, 40), 20),
            "months": rng.normal(np.array([24, 40, 32])[labels], 8),
        }
    )
    traits = traits_of(table, labels)
    assert traits.names()[:2] == ["Premium plan, lowest months", "Premium plan, highest months"]
    assert traits.description(0).startswith("plan = Premium in 100%; lowest months (2")


def test_nothing_is_said_twice_or_by_what_a_group_lacks(rng):
    internet = rng.choice(["No", "DSL", "Fiber"], 400)
    extras = {
        name: np.where(internet == "No", "No internet", rng.choice(["Yes", "No"], 400))
        for name in ("backup", "security", "support", "television")
    }
    table = pd.DataFrame({"internet": internet, **extras, "pet": rng.integers(0, 2, 400)})
    table["age"] = rng.normal(40, 10, 400)
    labels = np.unique(internet, return_inverse=True)[1]
    traits = traits_of(table.assign(age_in_days=365 * table["age"]), labels)
    bars = [traits.bar(2, feature).name for feature in traits.leading(2, 8)]
    assert bars[0] == "internet = No"
    assert sorted(name[:3] for name in bars[1:]) == ["age", "pet"]
    assert traits.names() == ["DSL internet", "Fiber internet", "No internet"]


def test_a_mean_of_zero_is_written_as_zero():
    labels = np.repeat([0, 1], 30)
    x = np.r_[np.tile([0.1, 0.2, -0.3], 10), np.linspace(4, 5, 30)]
    assert traits_of(pd.DataFrame({"x": x}), labels).description(0) == "low x (0)"


NUMBERS = st.integers(0, 10**6).map("{:,}".format) | st.floats(0, 99).map("{:.2f}".format)
TEXTS = st.lists(NUMBERS | st.sampled_from(["to", "Beschäftigte", "or more"]), min_size=1).map(
    " ".join
)


@given(TEXTS, st.integers(10, 40))
def test_no_number_is_cut(text, length):
    def numbers(words):
        return re.findall(r"\d[\d,.]*", words)

    assert set(numbers(shorten(text, length))) <= set(numbers(text))
    assert wrapped(text, length).split() == text.split()


def test_long_names_stay_distinct():
    names = [f"Employees of the {kind} sector as a share of all jobs" for kind in ("farm", "trade")]
    short = shorten_all([*names, "Another name that is long, and differs at once"], 20)
    assert len(set(short)) == 3
    assert len(short[2]) <= 20
    assert shorten("116,000 to 149,300", 16) == "116,000 to 149,300"


@pytest.mark.parametrize(
    "values", [np.arange(10.0), np.geomspace(1, 1e6, 150), np.linspace(-3, 3, 99)]
)
def test_a_histogram_holds_its_rows_and_its_marks_lie_on_its_axis(values):
    scale, labels = Scale.of(values), np.arange(len(values)) % 2
    counts = histograms(scale, values, labels, 2, np.ones(len(values)))
    np.testing.assert_array_equal(counts.sum(axis=1), np.bincount(labels))
    places = scale.place(scale.marks())
    assert len(places) >= 3
    assert np.all((places >= 0) & (places <= 1))
    assert np.diff(places).min() > 0.06
