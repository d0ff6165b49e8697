"""Rules in the explorer, and the controls that each algorithm shows."""

import numpy as np
import pandas as pd
import pytest

import dcviz
from dcviz.analysis import plan
from dcviz.models.rules import DiscriminativeRules


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 100, (400, 2)).round(), columns=["age", "fee"])
    table["plan"] = rng.choice(["Basic", "Plus"], 400)
    return table.assign(left=table["age"] + table["fee"] + rng.normal(0, 5, 400) > 100)


def visible(controls):
    shown = [control for control in (*controls.main, *controls.more) if control.visible]
    return {name.removeprefix("dcviz-") for control in shown for name in control.css_classes}


def test_rules_are_set_against_planes_and_the_slider_makes_them_simpler(table):
    explorer = dcviz.explore(table, "left", n_clusters=3, n_rules=8)
    expected = DiscriminativeRules(3, n_rules=8).fit(table, table["left"])
    np.testing.assert_array_equal(explorer.labels, expected.labels_)
    result = explorer.result
    method = result.inputs.method.for_model(result.model)
    assert (method.title, method.baseline_name) == ("Discriminative rules", "planes")
    assert 0.3 < result.score < result.baseline.score  # the border is a diagonal
    explorer.n_rules = 2
    assert [len(segment.rules) for segment in explorer.model.rules_] == [1, 1]
    assert explorer.score < result.score


def test_only_the_controls_that_act_are_shown(table, monkeypatch):
    explorer = dcviz.explore(table, "left", n_clusters=2, algorithm="rules")
    monkeypatch.setattr(explorer._state.trainer, "request", lambda settings: None)
    controls = explorer._controls()
    own = {"n_rules", "max_conditions", "vq_weight", "marginal", "smoothing", "fisher_mix"}
    own |= {"density", "geometry", "scale"}
    for change, expected in [
        ({}, {"n_rules", "max_conditions"}),
        ({"algorithm": "dc"}, {"vq_weight", "smoothing", "scale"}),
        ({"vq_weight": 1}, {"vq_weight", "marginal", "scale"}),
        ({"fisher_mix": 0.5}, {"fisher_mix", "density", "scale"}),
        ({"algorithm": "mda2"}, {"scale"}),
        ({"features": ["age", "fee"]}, {"scale", "geometry"}),
    ]:
        explorer.param.update(change)
        assert visible(controls) & own == expected
    explorer.algorithm = "dc"  # which the moved Fisher mix would not imply
    assert explorer.changed_settings()["algorithm"] == "dc"


def test_each_algorithm_has_its_own_title_and_settings():
    method = plan.METHODS["dc"]
    titles = {method.for_model(estimator()).title for estimator in plan.ALGORITHMS.values()}
    assert len(titles) == len(plan.ALGORITHMS)
    method.require_known({"algorithm": "rules", "n_rules": 4})
    with pytest.raises(ValueError, match="Discriminative rules has no setting 'vq_weight'"):
        method.require_known({"algorithm": "rules", "vq_weight": 0.5})
    with pytest.raises(ValueError, match="algorithm must be 'dc' or 'rules'"):
        method.require_known({"algorithm": "tree"})
    with pytest.raises(ValueError, match="no setting 'algorithm'"):
        plan.METHODS["som"].require_known({"algorithm": "rules"})
