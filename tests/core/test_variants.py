"""The maths of the variants, each against an independent witness."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.optimize import approx_fprime
from sklearn.metrics import mutual_info_score

from dcviz.analysis.evaluation.baselines import agglomerate
from dcviz.core.dc import solvers, topographic
from dcviz.core.dc.objective import Criterion, SoftLoss, SoftPosterior
from dcviz.core.dc.optimizer import Optimizer
from dcviz.core.kernel.sample import Sample
from dcviz.core.metric.densities import SoftmaxDensity
from dcviz.core.metric.distances import Metric
from dcviz.core.metric.lattice import Lattice
from dcviz.core.metric.mda2 import fit as fit_mda2
from dcviz.core.stats.geometry import GEOMETRIES
from dcviz.core.stats.scores import contingency, gains, mutual_information
from dcviz.core.stats.whitening import Scatter, Whitener


@pytest.mark.parametrize("name", GEOMETRIES)
@given(seed=st.integers(0, 1000), count=st.integers(2, 6))
def test_any_borders_are_the_cells_of_prototypes_in_the_geometry(name, seed, count):
    rng, geometry = np.random.default_rng(seed), GEOMETRIES[name]
    x, free = rng.dirichlet(np.full(40, 0.1), 300), rng.normal(size=(count, 40))
    cells = (x @ free.T).argmax(axis=1)
    prototypes = geometry.prototypes(geometry.closest(free, np.eye(count)[cells].T @ x)[0])
    np.testing.assert_allclose(np.linalg.norm(prototypes, 2 if name == "sphere" else 1, axis=1), 1)
    costs = -x @ prototypes.T if name == "sphere" else stats.entropy(x[:, None], prototypes, axis=2)
    np.testing.assert_array_equal(costs.argmin(axis=1), cells)


@pytest.mark.parametrize("name", GEOMETRIES)
def test_a_geometrys_constraint_carries_gradients_back(name, rng):
    coordinates, (free, by) = GEOMETRIES[name].constrain, rng.normal(size=(2, 3, 5))
    expected = approx_fprime(free.ravel(), lambda at: np.vdot(by, coordinates(at.reshape(3, 5))[0]))
    np.testing.assert_allclose(coordinates(free)[1](by).ravel(), expected, atol=1e-5)


def test_sparse_rows_give_the_dense_objective_and_gradient(rng):
    x = rng.random((9000, 30)) * (rng.random((9000, 30)) < 0.2)
    labelling, planes = (rng.integers(-1, 3, 9000), 3, rng.random(9000)), rng.normal(size=(4, 31))
    dense, thin = (
        SoftPosterior(Sample.of(own, *labelling), Criterion(), (4,))(planes)
        for own in (x, sparse.csr_array(x))
    )
    assert thin[0] == pytest.approx(dense[0], rel=1e-6)
    np.testing.assert_allclose(thin[1], dense[1], atol=1e-3)


def test_shares_of_classes_count_as_fractions_of_rows(rng):
    shares, cells, weights = rng.dirichlet(np.ones(3), 50), rng.integers(4, size=50), rng.random(50)
    table = contingency(cells, sparse.csr_array(shares), (4, 3), weights)
    np.testing.assert_allclose(table, np.eye(4)[cells].T * weights @ shares)
    each = np.column_stack([gains(table, cells, np.full(50, c)) for c in range(3)])
    np.testing.assert_allclose(
        gains(table, cells, sparse.csr_array(shares)), np.sum(each * shares, 1)
    )
    sample = Sample.of(np.eye(4)[cells], sparse.csr_array(shares), 3, weights)
    np.testing.assert_allclose(sample.table(np.eye(4, 5)), table, rtol=1e-5)


def test_the_tied_gradient(rng):
    classes = rng.integers(3, size=400)
    sample = Sample.of(rng.normal(size=(400, 3)) + np.eye(3)[classes], classes, 3)
    optimizer = Optimizer(
        sample, Criterion(1, 0.5, 0.2), Scatter(sample).whitener(0.2), "lbfgs", rng
    )
    weights = topographic.mixing(Lattice(3, 4), 1)
    assert weights.min() >= 0
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    knots = rng.normal(size=(weights.shape[1], 3))
    coordinates, soft = (
        topographic.TiedParametrization(optimizer, weights, knots, 1),
        SoftLoss(sample, optimizer.criterion, (weights @ knots)[None]),
    )
    for direction in rng.normal(size=(3, knots.size)):
        up, down = (coordinates.loss(step * direction, soft)[0] for step in (1e-3, -1e-3))
        assert coordinates.loss(0 * direction, soft)[1] @ direction == pytest.approx(
            (up - down) / 2e-3, rel=0.02
        )


def test_the_online_rule_moves_a_border_toward_the_class_border(rng):
    x = rng.uniform(-2, 2, (4000, 1))
    sample = Sample.of(x, 1 * (x[:, 0] > 0.8), 2)
    optimizer = Optimizer(sample, Criterion(), Whitener.plain(np.ones(1)), "lbfgs", rng)
    *_, prototypes = solvers.online(optimizer, np.array([[-1.0], [1.0]]), 0.1)
    assert prototypes.mean() == pytest.approx(0.8, abs=0.12)


def test_mda2_recovers_von_mises_fisher_components(rng):
    means = np.eye(2, 10)
    x = np.vstack([stats.vonmises_fisher(mean, 30).rvs(2000, random_state=rng) for mean in means])
    sample = Sample.of(sparse.csr_array(x), np.repeat([0, 1], 2000), 2)
    joint = fit_mda2(sample, GEOMETRIES["sphere"].centres(means + 0.3), np.full((2, 2), 0.5), 20)
    np.testing.assert_allclose(joint.means, means, atol=0.03)
    assert 1 / joint.variance == pytest.approx(30, rel=0.05)


def test_the_metric_at_the_prototypes(rng):
    density = SoftmaxDensity(rng.normal(size=(5, 4)), rng.dirichlet(np.ones(3), 5))
    metric, x, units = (
        Metric(0.2, 1, density, "local", True),
        rng.normal(size=(20, 3)),
        rng.normal(size=(4, 3)),
    )
    gaps = x[:, None] - units
    expected = np.einsum("nkd,kde,nke->nk", gaps, metric.matrices(units) + 0.2 * np.eye(3), gaps)
    np.testing.assert_allclose(metric.squared(metric.embed(x), units), expected)


def test_the_bottleneck_makes_the_merges_that_lose_least(rng):
    table = rng.integers(1, 30, (7, 3))
    assert mutual_information(table) == pytest.approx(
        mutual_info_score(None, None, contingency=table) / np.log(2)
    )
    groups = np.arange(7)
    for _ in range(4):
        merges = [np.where(groups == b, a, groups) for a, b in combinations(np.unique(groups), 2)]
        groups = max(merges, key=lambda own: mutual_information(np.eye(7)[own].T @ table))
    np.testing.assert_array_equal(
        agglomerate(1.0 * table, 3), np.unique(groups, return_inverse=True)[1]
    )
