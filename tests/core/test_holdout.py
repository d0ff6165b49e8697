"""Held-out rows, the selector, and the other loops that all methods share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from dcviz.core.kernel.sample import Sample
from dcviz.core.kernel.steps import SearchStep, better_of_warm_and_fresh
from dcviz.core.stats.holdout import Selector, fold_masks, hold_out
from dcviz.core.stats.kmeans import lloyd


@given(st.integers(0, 999), st.integers(2, 60), st.integers(1, 20))
def test_every_fold_can_train_and_validate_and_splits_no_group(seed, n_rows, n_groups):
    rng = np.random.default_rng(seed)
    groups = rng.integers(n_groups, size=n_rows)
    sample = Sample.of(np.zeros((n_rows, 1)), rng.integers(-1, 3, n_rows), 3, groups=groups)
    for train, validation in fold_masks(sample, 4, rng, min_train=5):
        assert not set(sample.groups[train]) & set(sample.groups[validation])
        assert train.sum() >= 5
        assert np.count_nonzero(sample.take(train).class_weights) > 1
        assert sample.take(validation).n_labelled > 0


def test_where_the_groups_are_the_classes_no_row_is_held_out(rng):
    classes = np.arange(20) % 2
    train, validation = hold_out(Sample.of(np.zeros((20, 1)), classes, 2, groups=classes), 5, rng)
    assert (len(train), len(validation)) == (20, 0)
    selector = Selector([validation])
    assert [selector.offer(name, np.empty(0)) for name in "ab"] == [True, True]


@pytest.mark.parametrize(("group_size", "kept"), [(1, "sharp"), (25, "cautious")])
def test_a_lead_is_measured_in_standard_errors_of_groups(group_size, kept):
    selector = Selector([Sample.of(np.zeros((100, 1)), groups=np.arange(100) // group_size)])
    selector.offer("cautious", np.zeros(100))
    assert not selector.offer("worse", np.full(100, -0.01))
    selector.offer("sharp", np.repeat([1.0, 1, 1, -1], 25), margin=2)
    assert selector.best == kept


@pytest.mark.parametrize(
    ("warm", "settings", "winner"), [(0.995, "same", 0.995), (0.98, "same", 1), (2, "other", 1)]
)
def test_a_warm_fit_wins_a_near_tie_but_only_on_like_settings(warm, settings, winner):
    fresh = [SearchStep(0, "same", "starting", 0.5), SearchStep(1, "same")]
    steps = list(
        better_of_warm_and_fresh([SearchStep(warm, settings)], fresh, float, str.__eq__, 0.01)
    )
    assert [step.solution for step in steps] == [warm, warm, winner]
    assert [step.progress for step in steps] == pytest.approx([0.3, 0.65, 1])


@pytest.mark.parametrize("n_steps", [2, 200])
def test_lloyds_steps_are_scikit_learns(rng, n_steps):
    x = rng.normal(size=(400, 3))
    peer = KMeans(5, init=x[:5], n_init=1, max_iter=n_steps, tol=0).fit(x)
    ours = lloyd(Sample.of(x), x[None, :5], n_steps)[0]
    np.testing.assert_allclose(ours, peer.cluster_centers_, atol=1e-5)
