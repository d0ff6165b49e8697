import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, sem
from sklearn.metrics import mutual_info_score

from dcviz.core.stats import scores
from dcviz.core.stats.splits import assign_folds


@given(st.integers(0, 99))
def test_table_measures_match_the_libraries(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, 4, 300)
    columns = (rows + rng.integers(0, 3, 300)) % 5
    table = scores.contingency(rows, columns, (4, 5))
    bits = sum(map(scores.entropy, (table.sum(axis=0), table.sum(axis=1)))) - scores.entropy(table)
    assert bits == pytest.approx(mutual_info_score(rows, columns) / np.log(2))
    assert np.sum(scores.residuals(table) ** 2) == pytest.approx(chi2_contingency(table).statistic)


@given(st.integers(0, 99), st.sampled_from([0.3, 3, 300]))
def test_prior_strength_maximizes_the_leave_one_out_likelihood(seed, concentration):
    rng = np.random.default_rng(seed)
    table = np.array([rng.multinomial(15, p) for p in rng.dirichlet([concentration] * 3, 5)], float)
    shares = table.sum(axis=0) / table.sum()

    def likelihood(alpha):
        return sum(
            table[k, c]
            * np.log((table[k, c] - 1 + alpha * shares[c]) / (table[k].sum() - 1 + alpha))
            for k, c in np.argwhere(table)
        )

    best = max(map(likelihood, np.geomspace(0.01, 1e7, 300)))
    assert likelihood(scores.prior_strength(table)) >= best - 1e-4


def test_gains_skip_rows_that_cannot_be_scored():
    table = np.array([[50.0, 0, 0], [0, 50, 0]])
    bits = scores.gains(table, np.array([0, 1, 0, 0]), np.array([0, 1, 2, -1]))
    np.testing.assert_allclose(bits, [1, 1, np.nan, np.nan], atol=1e-3)


def test_standard_error_counts_a_group_once(rng):
    values = rng.normal(size=30)
    assert scores.mean_and_error(values) == pytest.approx((values.mean(), sem(values)))
    repeated = scores.mean_and_error(np.repeat(values, 9), groups=np.repeat(np.arange(30), 9))
    assert repeated == pytest.approx((values.mean(), sem(values)))


@given(st.integers(0, 99), st.integers(2, 6))
def test_folds_are_stratified_and_keep_groups_whole(seed, n_folds):
    rng = np.random.default_rng(seed)
    classes, groups = rng.integers(0, 4, 100), rng.integers(0, 20, 100)
    table = scores.contingency(assign_folds(classes, n_folds, rng), classes, (n_folds, 4))
    assert np.ptp(table, axis=0).max() <= 1
    folds = assign_folds(classes, n_folds, rng, groups)
    assert all(len(set(folds[groups == group])) == 1 for group in set(groups))
