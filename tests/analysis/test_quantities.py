"""The evidence and the estimates of amounts, counts and survival, and their roles in a table."""

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from lifelines.utils import concordance_index
from sklearn.metrics import d2_tweedie_score, r2_score

from dcviz.analysis import plan, roles
from dcviz.analysis.evaluation.quantity_estimates import survival_curves
from dcviz.analysis.names import afresh
from dcviz.analysis.pipeline import Pipeline, analyse
from dcviz.data.columns import Columns
from tests.models.test_quantities import planted

ROLES = {
    "amounts": {"target": "a"},
    "rates": {"target": "a", "exposure": "b"},
    "survival": {"target": "a", "event": "b"},
}


def table_of(outcome, n_rows=900, seed=0):
    X, y, _ = planted(outcome, n_rows, seed)
    return X.assign(**dict(zip("ab", getattr(y, "columns", [y]), strict=False)))


@pytest.fixture(scope="module", params=ROLES)
def case(request):
    result = analyse(table_of(request.param), n_clusters=[3], **ROLES[request.param])
    new = table_of(request.param, 20_000, seed=1)
    return request.param, result, new.assign(cluster=result.model.predict(new))


def test_the_fields_measure_is_that_of_new_rows(case):
    outcome, result, new = case
    expected = result.estimates["estimate"].values[new["cluster"], 0]
    if outcome == "amounts":
        name, value = "R²", r2_score(new["a"], expected)
    elif outcome == "rates":
        name = "deviance explained"
        value = d2_tweedie_score(new["a"] / new["b"], expected, sample_weight=new["b"], power=1)
    else:
        name, value = "concordance", concordance_index(new["a"], -expected, new["b"])
    assert result.verdict.found
    assert result.verdict.measure[:2] == (name, pytest.approx(value, abs=0.02))


def test_intervals_hold_what_new_rows_have(case):
    outcome, result, new = case
    estimates = result.estimates.isel(part=0)
    for cluster, rows in new.groupby("cluster"):
        if outcome == "survival":
            curve = KaplanMeierFitter().fit(rows["a"], rows["b"])
            mean, median = (
                1 - curve.predict(estimates.attrs["horizon"]),
                curve.median_survival_time_,
            )
        else:
            exposure = rows.get("b", pd.Series(1, rows.index))
            mean, median = rows["a"].sum() / exposure.sum(), (rows["a"] / exposure).median()
        own = estimates.isel(cluster=cluster)
        assert own["low"] <= mean <= own["high"] < own["low"] + 0.4 * own["overall"]
        assert own["median_low"] <= median <= own["median_high"]


@pytest.mark.parametrize("outcome", ROLES)
def test_a_feature_that_tells_only_the_exposure_finds_nothing(outcome):
    result = analyse(table_of(outcome).drop(columns="signal"), n_clusters=[3], **ROLES[outcome])
    assert result.verdict.verdict == "nothing"
    np.testing.assert_allclose(result.estimates["estimate"], result.estimates["overall"].item())


def test_curves_are_each_clusters_own():
    table = table_of("survival", 400)
    result = analyse(table, n_clusters=[2], **ROLES["survival"])
    curves = survival_curves(result.rows, result.labels, 2, np.array([0, 0.1, 0.3]))
    for cluster, rows in table.groupby(result.labels):
        peer = KaplanMeierFitter().fit(rows["a"], rows["b"], timeline=curves["time"].values)
        own = curves.isel(cluster=cluster)
        np.testing.assert_allclose(own["survival"], peer.survival_function_.iloc[:, 0])
        np.testing.assert_allclose(np.c_[own["low"], own["high"]], peer.confidence_interval_)
        assert own["at_risk"].values.tolist() == [
            sum(rows["a"] >= t) for t in curves["time"].values
        ]


def test_a_total_over_the_follow_up_is_no_feature_and_an_event_may_be_named_by_its_code(rng):
    table = table_of("survival")
    table["paid"] = table["a"] * rng.uniform(50, 100, len(table))
    table["b"] = table["b"] + 1
    result = analyse(table, target="a", event="b=2", n_clusters=[3])
    assert result.settings["features"] == ["signal", "loud", "noise"]
    assert result.rows.values[:, 1].tolist() == (table["b"] - 1).tolist()


def test_names_follow_their_clusters_and_come_back_with_them():
    columns = Columns.of(table_of("amounts"))
    settings = roles.assign(columns, "dc", "a", None, None)[0] | {"n_clusters": 3}
    pipeline = Pipeline(columns, plan.METHODS["dc"], {})
    *_, first = pipeline.run(settings)
    (named,) = pipeline.run(settings | {"cluster_names": {2: "Dear"}})
    assert named.labels is first.labels
    assert named.model.result_["names"].values.tolist() == named.names == ["", "", "Dear"]
    *_, other = pipeline.run(named.settings | {"features": ["loud"]})
    assert other.names == ["", "", ""]
    *_, again = pipeline.run(settings | {"cluster_names": other.settings["cluster_names"]})
    assert again.names[again.estimates["estimate"].values.argmax()] == "Dear"
    assert afresh(again) == {2: "Dear"}
