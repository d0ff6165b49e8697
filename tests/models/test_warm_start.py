"""A warm start continues the last fit, and keeps its choices only for the same rows."""

import numpy as np
import pytest
from sklearn.base import clone

import dcviz
from dcviz import DiscriminativeClustering as DC


def stages(model, X, y):
    return {step.stage for step in model.iter_fit(X, y)}


@pytest.mark.filterwarnings("ignore::dcviz.FlatMetricWarning")
@pytest.mark.parametrize(
    "model",
    [
        DC(6),
        dcviz.TopographicDC((3, 3)),
        dcviz.LearningMetricSOM((3, 3), density="logistic"),
        dcviz.FisherKMeans(6, density="logistic"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_sharpness_that_real_labels_earned_is_not_spent_on_shuffled_ones(model, letters, rng):
    X, y = letters.drop(columns="letter"), letters["letter"].isin(list("AEIOUMW")).to_numpy()
    model = clone(model).set_params(warm_start=True).fit(X[:6000], y[:6000])
    scores = [
        model.frozen().fit(X[6000:6200], shuffled[6000:6200]).score(X[10_000:], shuffled[10_000:])
        for shuffled in (rng.permutation(y) for _ in range(3))
    ]
    assert np.mean(scores) > -0.08


def test_associative_clustering_chooses_afresh_on_new_rows(rng):
    X = rng.normal(size=(6000, 8)) + 3 * np.eye(8)[rng.integers(4, size=6000)]
    Y = X + 0.3 * rng.normal(size=X.shape)
    model = dcviz.AssociativeClustering(4, warm_start=True).fit(X[:3000], Y[:3000])
    assert np.isfinite(model.result_.attrs["smoothing"])
    assert "trying fresh starts" not in stages(model, X[:3000], Y[:3000])
    before = model.predict(X)
    assert "trying fresh starts" in stages(model, X[3000:], Y[3000:])
    assert np.mean(model.predict(X) == before) > 0.6
    Y = rng.permutation(Y)
    assert model.fit(X[:200], Y[:200]).score(X[200:], Y[200:]) > -0.05


def test_the_strategy_is_selected_again_only_on_other_rows(stripes):
    X, y = stripes[["signal", "noise"]], stripes["kind"]
    y = y.where(np.arange(len(y)) % 3 > 0, "mid")  # or else the rows would be ample
    model = DC(3, warm_start=True).fit(X[:200], y[:200])
    assert "choosing the strategy" not in stages(model.set_params(n_clusters=4), X[:200], y[:200])
    before = model.predict(X)
    assert "choosing the strategy" in stages(model, X[:250], y[:250])
    assert np.mean(model.predict(X) == before) > 0.8


@pytest.mark.parametrize("geometry", ["sphere", "simplex"])
def test_documents_continue_from_the_last_fit_in_another_vocabulary(geometry, rng):
    """Only the last fit knows which of the many even splits of a class is wanted."""
    topic, kind = rng.integers(6, size=900), np.arange(900) % 2
    names = ["ant", "bee", "cat", "dog", "eel", "fox"]
    texts = np.array(
        [f"{names[t]} {['up', 'low'][k]}land" for t, k in zip(topic, kind, strict=True)]
    )
    wanted = np.where(kind == 0, 0, 1 + np.isin(topic, [0, 3, 4]))
    model = DC(3, geometry=geometry, warm_start=True).fit(texts[:450], wanted[:450])
    before, words = model.predict(texts), model.result_.sizes["feature"]
    model.fit([f"aardvark {text}" for text in texts[450:]], kind[450:])
    assert model.result_.sizes["feature"] > words
    assert np.mean(model.predict(texts) == before) > 0.95
    for warm_start, count in [(True, 4), (True, 2), ("challenge", 3)]:
        model.set_params(warm_start=warm_start, n_clusters=count).fit(texts, kind)
        assert len(set(model.labels_)) == count
        assert model.score(texts, kind) > 0.9


@pytest.mark.parametrize("then", [True, "challenge", "partial_fit"])
def test_a_model_of_format_1_goes_on_learning(then, stripes):
    """Its attributes are those of a fit that has no `strategy`."""
    X, y = stripes[["signal", "noise"]], stripes["kind"]
    model = DC(3).fit(X, y)
    attrs = model.result_.attrs
    del attrs["strategy"], attrs["chosen_on"]
    attrs.update(smoothing=np.inf, requantized=1.0, from_tree=0.0, screened=1.0)
    before = model.labels_
    if then == "partial_fit":
        model.partial_fit(X, y)
    else:
        model.set_params(warm_start=then).fit(X, y)
    assert np.mean(model.labels_ == before) > 0.9
    assert "strategy" in model.result_.attrs
