"""Each outcome's likelihood, slope and gains, against integration, differences and SciPy."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import softmax

from dcviz.core.dc.objective import Criterion, SoftPosterior
from dcviz.core.kernel.sample import Sample, group_sums
from dcviz.core.outcomes.amounts import Amounts
from dcviz.core.outcomes.classes import Classes
from dcviz.core.outcomes.events import Counts, Survival
from dcviz.core.stats import logistic, regression
from tests.core.test_objective import differences


def amounts(rng, effect):
    values = np.c_[effect + rng.normal(size=len(effect)), rng.normal(size=len(effect)) - effect]
    return Amounts.fit(values), values


def counts(rng, effect):
    exposure = rng.uniform(0.2, 3, len(effect))
    mean = 2 * exposure * np.exp(effect) * rng.gamma(2, 1 / 2, len(effect))
    values = np.c_[rng.poisson(mean), exposure]
    return Counts.fit(values), values


def survival(rng, effect):
    time, end = rng.exponential(np.exp(-effect)), rng.uniform(0, 4, len(effect))
    values = np.c_[np.minimum(time, end), time <= end]
    return Survival.fit(values), values


each_quantity = pytest.mark.parametrize("draw", [amounts, counts, survival])


def integral(density, low, high):
    return np.log(integrate.quad(density, low, high, epsabs=0, limit=200)[0])


def test_the_likelihood_of_amounts_integrates_each_mean_out(rng):
    outcome, values = amounts(rng, rng.normal(size=40))
    outcome = replace(outcome, prior=2.5, dispersion=0.6)
    statistics, noise = outcome.statistics(values)[:7], np.sqrt(0.6)
    prior = stats.norm(0, noise / np.sqrt(2.5))
    expected = sum(
        integral(lambda mean, y=y: stats.norm.pdf(y, mean, noise).prod() * prior.pdf(mean), -6, 6)
        for y in statistics[:, 1:3].T
    )
    constant = 14 * np.log(np.sqrt(2 * np.pi) * noise)
    assert outcome.log_likelihood(statistics.sum(axis=0)) == pytest.approx(expected + constant)


@pytest.mark.parametrize("dispersion", [1, 2.5])
def test_the_likelihood_of_counts_integrates_the_rate_out(rng, dispersion):
    outcome, values = counts(rng, np.zeros(200))
    outcome = replace(outcome, prior=1.5, dispersion=dispersion)
    statistics = outcome.statistics(values)[:6]
    _, seen, expected, _ = statistics.T

    def density(rate):
        likelihood = stats.poisson.pmf(seen, rate * expected) / stats.poisson.pmf(seen, expected)
        return (likelihood * np.exp(-expected)).prod() ** (1 / dispersion) * prior.pdf(rate)

    prior = stats.gamma(1.5, scale=1 / 1.5)
    assert outcome.log_likelihood(statistics.sum(axis=0)) == pytest.approx(integral(density, 0, 30))


def test_the_likelihood_of_survival_integrates_each_intervals_hazard_out(rng):
    outcome, values = survival(rng, np.zeros(1500))
    time, event = values[:12].T
    lived, ends = outcome.cumulative_hazard(time), [0, *outcome.borders, np.inf]
    assert len(ends) == 4
    expected = 0
    for start, end in pairwise(ends):
        n_events = sum(event[(lived > start) & (lived <= end)])
        at_risk = sum(max(min(own, end) - start, 0) for own in lived)
        expected += integral(lambda h, d=n_events, e=at_risk: h**d * np.exp(-h * e - h), 0, 40)
    table = outcome.statistics(values[:12]).sum(axis=0)
    assert outcome.log_likelihood(table) == pytest.approx(expected)


@each_quantity
def test_the_kernel_carries_a_quantitys_slope_back(rng, draw):
    x, weights = rng.normal(size=(900, 3)), rng.uniform(0.5, 2, 900)
    outcome, values = draw(rng, x[:, 0] / 2)
    values[:50] = np.nan
    outcome = replace(outcome, prior=2, dispersion=1.3)
    statistics, planes = outcome.statistics(values), rng.normal(size=(4, 4))
    criterion = Criterion(given_outcome=outcome, equalize=0.3)

    def witness(planes):
        members = softmax(np.c_[x, np.ones(900)] @ planes.T, axis=1) * weights[:, None]
        return criterion.log_posterior(members.T @ statistics)

    sample = Sample.of(x, np.zeros(900, int), 1, weights, statistics=statistics)
    value, gradient = SoftPosterior(sample, criterion, (4,))(planes)
    assert value == pytest.approx(witness(planes), rel=1e-5)
    np.testing.assert_allclose(gradient, differences(witness, planes), atol=0.02)
    table = group_sums(statistics, rng.integers(3, size=900), 3, weights)
    slope = differences(criterion.log_posterior, table)
    np.testing.assert_allclose(criterion.slope(table), slope, atol=1e-4)


@each_quantity
@pytest.mark.parametrize("effect", [0, 1, 6])
def test_gains_are_about_zero_by_chance_and_never_above_the_clusters_own_bits(rng, draw, effect):
    clusters = rng.integers(2, size=4000)
    outcome, values = draw(rng, effect * (clusters - 0.5))
    statistics = outcome.statistics(values)
    table = group_sums(statistics[:2000], clusters[:2000], 2, np.ones(2000))
    bits = outcome.gains(table, clusters[2000:], statistics[2000:]).mean()
    low, high = {0: (-0.003, 0.003), 1: (0.05, 0.4), 6: (0.6, 1.01)}[effect]
    assert low < bits < high


def test_counts_are_scored_by_the_negative_binomial(rng):
    clusters = rng.integers(2, size=20_000)
    outcome, values = counts(rng, clusters - 0.5)
    statistics = outcome.statistics(values)
    table = group_sums(statistics, clusters, 2, np.ones(20_000))
    alpha = outcome.overdispersion(table)
    assert alpha == pytest.approx(0.5, abs=0.05)
    means = statistics[:50, 2:3] * outcome.means(table).T
    densities = stats.nbinom.pmf(values[:50, :1], 1 / alpha, 1 / (1 + alpha * means))
    expected = np.log(densities / (densities @ table[:, :1] / 20_000))
    np.testing.assert_allclose(outcome.log_lifts(table, statistics[:50]), expected, atol=1e-6)


def test_only_heavy_tails_are_drawn_in(rng):
    mild, heavy = rng.gamma(3, size=(3000, 1)), rng.lognormal(0, 2, (3000, 1))
    assert np.corrcoef(Amounts.fit(mild).standardized(mild).T, mild.T)[0, 1] > 0.9999
    assert abs(stats.skew(Amounts.fit(heavy).standardized(heavy))[0]) < 0.8
    spoilt = np.r_[mild, [[1e9], [3e7], [-1e8]]]
    assert np.corrcoef(Amounts.fit(spoilt).standardized(mild).T, mild.T)[0, 1] > 0.9999


@pytest.mark.parametrize("is_rate", [False, True])
def test_regression_agrees_with_scikit_learn_where_rows_are_ample(rng, is_rate):
    from sklearn.linear_model import LinearRegression, PoissonRegressor

    weights, exposures = np.ones(5000), rng.uniform(0.5, 2, 5000) if is_rate else np.ones(5000)
    x = logistic.standardized(rng.normal(size=(5000, 3)), weights)[0]
    scores = x @ [0.6, -0.4, 0.3, 0.5]
    totals = rng.poisson(exposures * np.exp(scores)) if is_rate else rng.normal(scores)
    model = regression.fit(x, totals[:, None], exposures, weights, is_rate=is_rate, n_updates=3)
    peer = PoissonRegressor(alpha=0) if is_rate else LinearRegression()
    peer.fit(x[:, :-1], totals / exposures, exposures)
    np.testing.assert_allclose(model.planes[0], [*peer.coef_, peer.intercept_], atol=0.005)
    assert model.dispersion == pytest.approx(1, abs=0.06)


def test_runs_of_classes_give_what_their_statistics_give(rng):
    x, weights, classes = rng.normal(size=(500, 3)), rng.random(500), rng.integers(-1, 4, 500)
    outcome, planes = Classes(0.5), rng.normal(size=(5, 4))
    fast = Sample.of(x, classes, 4, weights)
    statistics = outcome.statistics(classes).toarray()
    general = Sample.of(x, classes, 4, weights, statistics=statistics)
    assert fast.statistics is None
    ours, theirs = (
        SoftPosterior(s, Criterion(given_outcome=outcome), (5,))(planes) for s in (fast, general)
    )
    assert ours[0] == pytest.approx(theirs[0], rel=1e-6)
    np.testing.assert_allclose(ours[1], theirs[1], atol=1e-4)
    labels = rng.integers(5, size=500)
    np.testing.assert_allclose(fast.tabulate(labels, 5), general.tabulate(labels, 5))


def test_the_ceiling_is_the_lesser_of_the_clusters_bits_and_the_classes():
    assert Classes().ceiling(np.ones(8), 4) == 2
    assert Classes().ceiling(np.ones(2), 4) == pytest.approx(1)
