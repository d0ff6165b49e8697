"""Densities and Fisher distances, against closed forms, loops and finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax
from scipy.stats import entropy

from dcviz.core.kernel.sample import Sample
from dcviz.core.metric.densities import SoftmaxDensity
from dcviz.core.metric.density_fits import conditional_loss, parzen
from dcviz.core.metric.distances import Metric
from dcviz.core.metric.lattice import Lattice
from dcviz.core.metric.mda2 import fit as fit_mda2


def random_density(rng, d=3):
    return SoftmaxDensity(rng.normal(size=(6, d + 1)), rng.dirichlet(np.ones(4) / 2, 6))


@given(st.integers(0, 99), st.sampled_from(["local", "path", "hellinger"]))
def test_for_close_points_every_distance_is_twice_the_kl_divergence(seed, distance):
    rng = np.random.default_rng(seed)
    density, x, step = random_density(rng), rng.normal(size=(5, 3)), 1e-4 * rng.normal(size=(5, 3))
    divergence = entropy(density.probabilities(x), density.probabilities(x + step), axis=1)
    metric = Metric(0, 1, density, distance)
    quadratic = np.einsum("ni,nij,nj->n", step, metric.matrices(x), step)
    np.testing.assert_allclose(quadratic, 2 * divergence, rtol=5e-3, atol=1e-15)
    np.testing.assert_allclose(metric.paired(x, x + step), 2 * divergence, rtol=5e-3, atol=1e-15)


def test_two_class_logistic_has_its_closed_form(rng):
    b, x = rng.normal(size=3), rng.normal(size=(9, 3))
    density = SoftmaxDensity(np.array([np.zeros(4), [*b, 0.5]]), np.eye(2))
    p = expit(x @ b + 0.5)[:, None, None]
    np.testing.assert_allclose(Metric(0, 1, density).matrices(x), p * (1 - p) * np.outer(b, b))


def test_the_parzen_metric_is_a_spread_of_kernel_weighted_means(rng):
    sample = Sample.of(rng.normal(size=(60, 2)), rng.integers(0, 3, 60), 3, rng.uniform(1, 2, 60))
    x, rows, expected = rng.normal(size=(1, 2)), sample.points.astype(float), 0
    kernel = sample.weights * np.exp(-cdist(x, rows, "sqeuclidean")[0] / (2 * 0.7**2))
    for label in range(3):
        own = kernel * (sample.classes == label)
        shift = (np.average(rows, 0, own) - np.average(rows, 0, kernel)) / 0.7**2
        expected += own.sum() / kernel.sum() * np.outer(shift, shift)
    np.testing.assert_allclose(Metric(0, 1, parzen(sample, 0.7, rng)).matrices(x)[0], expected)


def test_mda2_recovers_a_planted_mixture(rng):
    means, psi = np.array([[-3.0, 0], [3, 0]]), np.array([[0.9, 0.1], [0.3, 0.7]])
    component = np.arange(6000) % 2
    classes = (rng.random(6000) < psi[component, 1]).astype(int)
    sample = Sample.of(means[component] + 0.8 * rng.normal(size=(6000, 2)), classes, 2)
    joint = fit_mda2(sample, means / 3 + 0.5, np.full((2, 2), 0.5), 20)
    density, found, variance = joint.density, joint.means, joint.variance
    np.testing.assert_allclose(found, means, atol=0.06)
    np.testing.assert_allclose(density.psi, psi, atol=0.03)
    assert variance == pytest.approx(0.64, rel=0.05)


def test_the_conditional_likelihood_has_the_right_gradient(rng):
    density = random_density(rng)
    sample = Sample.of(rng.normal(size=(80, 3)), rng.integers(0, 4, 80), 4, rng.uniform(1, 2, 80))

    def witness(planes):
        p = softmax(sample.x @ planes.T, axis=1) @ density.psi
        return -sample.weights @ np.log(p[np.arange(80), sample.classes])

    value, gradient = conditional_loss(sample, density)
    assert value == pytest.approx(witness(density.planes), rel=1e-5)
    steps = 1e-6 * np.eye(24).reshape(24, 6, 4)
    expected = [(witness(density.planes + h) - witness(density.planes - h)) / 2e-6 for h in steps]
    np.testing.assert_allclose(gradient.ravel(), expected, atol=1e-3)


@given(st.integers(0, 99), st.sampled_from(["local", "path", "hellinger"]))
def test_the_blocked_search_agrees_with_a_loop(seed, distance):
    rng = np.random.default_rng(seed)
    density, x, units = random_density(rng), rng.normal(size=(12, 3)), 2 * rng.normal(size=(7, 3))
    metric = Metric(0.1, 2, density, distance)

    def witness(a, m):
        if distance == "local":
            return (a - m) @ metric.matrices(a[None])[0] @ (a - m)
        p = density.probabilities(np.linspace(a, m, 9 if distance == "path" else 2))
        return np.sum(np.sqrt(8 * np.abs(1 - np.sqrt(p[1:] * p[:-1]).sum(axis=1)))) ** 2

    expected = 0.1 * cdist(x, units, "sqeuclidean") + 2 * cdist(x, units, witness)
    np.testing.assert_allclose(metric.squared(metric.embed(x), units), expected, rtol=1e-5)
    np.testing.assert_array_equal(metric.winners(metric.embed(x), units), expected.argmin(axis=1))


@pytest.mark.parametrize("shape", [(11, 7), (7, 11), (1, 9), (9, 1), (4, 4)])
@pytest.mark.parametrize("kind", ["hex", "rect"])
def test_lattice_geometry(shape, kind, rng):
    lattice = Lattice(*shape, kind)
    gaps = cdist(lattice.positions, lattice.positions)
    assert np.sort(gaps, axis=1)[:, 1] == pytest.approx(1)
    neighbours = np.isclose(gaps, 1)
    assert np.argwhere(np.triu(neighbours)).tolist() == lattice.edges.tolist()
    inner = neighbours.sum(axis=1).reshape(shape)[1:-1, 1:-1]
    assert np.all(inner == (6 if kind == "hex" else 4))
    values = rng.normal(size=(len(lattice), 2))
    np.testing.assert_allclose(
        lattice.smooth(values, 1.3), np.exp(-(gaps**2) / (2 * 1.3**2)) @ values
    )
    np.testing.assert_allclose(lattice.resample(values, lattice), values, atol=1e-6)
