"""The outcome seam: classes, and a kind of target that core has never seen."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.special import softmax

from dcviz.core.dc.objective import Criterion, SoftPosterior
from dcviz.core.dc.search import merge_down, resume, search
from dcviz.core.dc.strategies import OBJECTIVE, Task
from dcviz.core.kernel.memberships import nearest
from dcviz.core.kernel.sample import Sample
from dcviz.core.outcomes.base import Outcome
from dcviz.core.outcomes.classes import Classes
from dcviz.core.stats.scores import prior_strength
from tests.core.test_objective import differences


@dataclass(frozen=True)
class Amounts(Outcome):
    """y ~ N(μ, noise) with μ ~ N(0, noise) in each cluster. The statistics are 1, y and y²."""

    noise: float = 0.5

    def statistics(self, targets):
        return np.nan_to_num(targets[:, None] ** [0, 1, 2]) * ~np.isnan(targets)[:, None]

    def strata(self, targets):
        quartile = np.digitize(targets, np.nanquantile(targets, [0.25, 0.5, 0.75]))
        return np.where(np.isnan(targets), -1, quartile)

    def log_likelihood(self, table):
        n, total, squares = np.moveaxis(table, -1, 0)
        return (total**2 / (n + 1) - squares) / (2 * self.noise) - np.log(n + 1) / 2

    def slope(self, table):
        n, mean = table[..., 0] + 1, table[..., 1] / (table[..., 0] + 1)
        parts = -(mean**2) - self.noise / n, 2 * mean, -np.ones_like(n)
        return np.stack(parts, axis=-1) / (2 * self.noise)

    def gains(self, table, clusters, statistics):
        y, means = statistics[:, 1], self.estimate(table)[0]
        nats = (y**2 - (y - means[clusters]) ** 2) / (2 * self.noise)
        return np.where(statistics[:, 0] > 0, nats / np.log(2), np.nan)

    def information(self, totals):
        return totals[2] / totals[0] / (2 * self.noise * np.log(2))

    def estimate(self, table, level=0.95):
        n = table[:, 0] + 1
        posterior = stats.norm(table[:, 1] / n, np.sqrt(self.noise / n))
        return posterior.mean(), *posterior.interval(level)


def test_the_kernel_carries_any_outcomes_slope_back(rng):
    x, weights = rng.normal(size=(300, 3)), rng.uniform(0.5, 2, 300)
    y = np.where(rng.random(300) < 0.1, np.nan, x[:, 0] + rng.normal(size=300))
    criterion, planes = Criterion(given_outcome=Amounts(), equalize=0.3), rng.normal(size=(4, 4))

    def witness(planes):
        members = softmax(np.c_[x, np.ones(300)] @ planes.T, axis=1) * weights[:, None]
        return criterion.log_posterior(members.T @ Amounts().statistics(y))

    value, gradient = SoftPosterior(Amounts().sample(x, y, weights), criterion, (4,))(planes)
    assert value == pytest.approx(witness(planes), rel=1e-5)
    np.testing.assert_allclose(gradient, differences(witness, planes), atol=2e-3)


@pytest.mark.parametrize("n_rows", [600, 6000])
def test_the_search_optimises_amounts_and_not_their_strata(rng, n_rows):
    """A twelfth of the rows holds most of the variance, and no quartile sets them apart."""
    x = rng.normal(size=(n_rows, 3))
    y = x[:, 1] / 2 + 5 * (x[:, 0] > 1.4) + 0.3 * rng.normal(size=n_rows)
    sample = Amounts().sample(x, y - y.mean())

    def task(count):
        return Task(count, Criterion(given_outcome=Amounts()), None, "lbfgs", rng)

    def finds_the_step(prototypes):
        labels = nearest(prototypes, x)
        means = np.bincount(labels, y) / np.bincount(labels)
        return np.mean((means[labels] > 3) == (x[:, 0] > 1.4)) > 0.99

    *_, two = search(task(2), sample)
    *_, three = resume(task(3), sample, two.solution, two.settings)
    assert three.settings.name == OBJECTIVE
    assert finds_the_step(two.solution)
    assert finds_the_step(three.solution)
    assert all(map(finds_the_step, merge_down([task(3), task(2)], sample)))


def test_runs_of_classes_give_what_their_statistics_give(rng):
    x, weights, classes = rng.normal(size=(500, 3)), rng.random(500), rng.integers(-1, 4, 500)
    outcome, planes = Classes(0.5), rng.normal(size=(5, 4))
    fast = outcome.sample(x, classes, weights)
    statistics = outcome.statistics(classes).toarray()
    general = Sample.of(
        x, outcome.strata(sparse.csr_array(statistics)), 4, weights, None, statistics
    )
    assert fast.statistics is None
    ours, theirs = (
        SoftPosterior(s, Criterion(given_outcome=outcome), (5,))(planes) for s in (fast, general)
    )
    assert ours[0] == pytest.approx(theirs[0], rel=1e-6)
    np.testing.assert_allclose(ours[1], theirs[1], atol=1e-4)
    labels = rng.integers(5, size=500)
    np.testing.assert_allclose(fast.tabulate(labels, 5), general.tabulate(labels, 5))


def test_class_shares_come_with_their_beta_intervals():
    table = np.array([[30.0, 10, 0], [5, 45, 0], [0, 0, 0]])
    shares, low, high = Classes().estimate(table, level=0.9)
    posterior = stats.beta(*(table[0] + prior_strength(table) * table.sum(0) / 90)[:2])
    assert shares[0, 0] == pytest.approx(posterior.mean())
    assert (low[0, 0], high[0, 0]) == pytest.approx(posterior.interval(0.9))
    assert np.all((low <= shares + 1e-12) & (shares <= high))
    assert Classes().ceiling(np.ones(8), 4) == 2
    assert Classes().ceiling(np.ones(2), 4) == pytest.approx(1)
