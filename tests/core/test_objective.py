"""The kernel and the objective, against loops, SciPy and finite differences."""

from concurrent.futures import ThreadPoolExecutor

import numexpr
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import gammaln, logsumexp, softmax
from scipy.stats import dirichlet_multinomial, multivariate_normal
from threadpoolctl import threadpool_info, threadpool_limits

from dcviz.core.dc import objective
from dcviz.core.dc.objective import Criterion, SoftLoss, SoftPosterior
from dcviz.core.dc.parametrization import PlaneParametrization, closest_voronoi
from dcviz.core.kernel.blocks import single_blas_thread
from dcviz.core.kernel.fused import Fused
from dcviz.core.kernel.memberships import nearest, voronoi_planes
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.marginals import Mixture, Quantization
from dcviz.core.stats.whitening import Scatter


def make_sample(rng, n=400, d=4, n_classes=3):
    """Weighted, centred rows, some of them without a label."""
    classes = rng.integers(-1, n_classes, n)
    points = rng.normal(size=(n, d)) @ rng.normal(size=(d, d)) / 2 + 0.5 * classes[:, None]
    weights = rng.uniform(0.2, 2, n)
    return Sample.of(points - np.average(points, 0, weights), classes, n_classes, weights)


def textbook(sample, planes, prior, equalize):
    y = softmax(sample.x.astype(float) @ planes.T, axis=1) * sample.weights[:, None]
    table = np.array([y[sample.classes == c].sum(axis=0) for c in range(sample.n_classes)]).T
    sizes = table.sum(axis=1) + sample.n_classes * prior
    return gammaln(table + prior).sum() - (1 + equalize) * gammaln(sizes).sum()


def differences(function, at, step=1e-5):
    steps = step * np.eye(at.size).reshape(-1, *at.shape)
    return np.reshape([function(at + h) - function(at - h) for h in steps], at.shape) / (2 * step)


@given(st.integers(0, 99), st.integers(1, 7), st.integers(1, 5), st.sampled_from([0, 0.3]))
def test_posterior_and_gradient_match_the_textbook(seed, k, d, equalize):
    rng = np.random.default_rng(seed)
    sample, planes = make_sample(rng, 150, d), rng.normal(size=(2, k, d + 1))
    values, gradients = SoftPosterior(sample, Criterion(0.7, equalize), (2, k))(planes)
    for start, value, gradient in zip(planes, values, gradients, strict=True):
        assert value == pytest.approx(textbook(sample, start, 0.7, equalize), rel=1e-5)
        expected = differences(lambda p: textbook(sample, p, 0.7, equalize), start)
        np.testing.assert_allclose(gradient, expected, atol=2e-3)


def test_posterior_is_the_dirichlet_multinomial_marginal(rng):
    def marginal(table):
        orderings = gammaln(table.sum(axis=1) + 1) - gammaln(table + 1).sum(axis=1)
        return sum(dirichlet_multinomial.logpmf(r, [0.5] * 3, r.sum()) for r in table) - sum(
            orderings
        )

    a, b = rng.integers(1, 30, (2, 4, 3))
    ours = Criterion(0.5).log_posterior
    assert ours(a) - ours(b) == pytest.approx(marginal(a) - marginal(b))


def test_many_blocks_and_recomputed_memberships_agree_with_the_textbook(rng, monkeypatch):
    sample, planes = make_sample(rng, 60_000), 30 * rng.normal(size=(12, 5))
    assert len(sample.blocks(12)) > 2
    value, gradient = SoftPosterior(sample, Criterion(), (12,))(planes)
    assert value == pytest.approx(textbook(sample, planes, 1, 0), rel=1e-6)
    monkeypatch.setattr(objective, "_KEPT_CELLS", 0)
    np.testing.assert_array_equal(SoftPosterior(sample, Criterion(), (12,))(planes)[1], gradient)


@pytest.mark.parametrize("k", [3, 8])
@pytest.mark.parametrize(("weight", "marginal"), [(0, "vq"), (0.4, "vq"), (0.4, "mog")])
def test_the_solver_gets_the_true_gradient(rng, k, weight, marginal):
    sample, prototypes = make_sample(rng), rng.normal(size=(2, k, 4))
    criterion = Criterion(1, 0.2, weight, marginal)
    coordinates = PlaneParametrization(prototypes, Scatter(sample).whitener(0.2), 2, weight)
    mixture = Mixture(sample, prototypes)

    def witness(position):
        total = 0
        for i, (planes, moved) in enumerate(zip(*coordinates(position)[:2], strict=True)):
            squares, variance = cdist(sample.points, moved, "sqeuclidean"), mixture.variance[i]
            if marginal == "vq":
                cost = squares.min(axis=1) / sample.mean_square
            else:
                cost = -2 / 4 * logsumexp(-squares / (2 * variance), b=mixture.mixing[i], axis=1)
            total += weight * np.average(cost, weights=sample.weights)
            total -= criterion.per_nat(sample) * textbook(sample, planes, 1, 0.2)
        return total

    position = coordinates.start + 0.1 * rng.normal(size=coordinates.start.shape)
    planes, moved, pull_back = coordinates(position)
    gradient = pull_back(*SoftLoss(sample, criterion, prototypes)(planes, moved)[1:])
    np.testing.assert_allclose(gradient, differences(witness, position), atol=2e-5, rtol=1e-3)


def test_marginal_costs_match_scipy(rng):
    sample, prototypes = make_sample(rng), rng.normal(size=(1, 3, 4))
    squares = cdist(sample.points, prototypes[0], "sqeuclidean").min(axis=1)
    expected = np.average(squares, weights=sample.weights) / sample.mean_square
    assert Quantization(sample).cost(prototypes)[0] == pytest.approx(expected, rel=1e-5)

    mixture = Mixture(sample, prototypes)
    parts = [multivariate_normal(m, mixture.variance[0]).pdf(sample.points) for m in prototypes[0]]
    single = multivariate_normal(np.zeros(4), sample.mean_square / 4).logpdf(sample.points)
    gain = np.average(np.log(mixture.mixing[0] @ parts) - single, weights=sample.weights)
    assert mixture.cost(prototypes)[0] == pytest.approx(1 - 2 * gain / 4, rel=1e-5)


@given(st.integers(0, 99), st.integers(2, 9), st.integers(1, 5))
def test_every_point_of_the_parametrization_is_a_voronoi_partition(seed, k, d):
    rng = np.random.default_rng(seed)
    sample, start = make_sample(rng, 200, d), rng.normal(size=(1, k, d))
    coordinates = PlaneParametrization(start, Scatter(sample).whitener(0.2), 3)
    same = nearest(coordinates(coordinates.start)[1][0], sample.points) == nearest(
        start[0], sample.points
    )
    assert same.mean() > 0.99
    planes, prototypes, _ = coordinates(
        coordinates.start + rng.normal(size=coordinates.start.shape)
    )
    by_distance = cdist(sample.points, prototypes[0]).argmin(axis=1)
    np.testing.assert_array_equal((sample.x @ planes[0].T).argmax(axis=1), by_distance)


def test_free_planes_become_the_nearest_prototypes_with_the_same_cells(rng):
    sample, known = make_sample(rng), 5 * rng.normal(size=(1, 4, 4))
    planes = 7 * voronoi_planes(known)
    found = closest_voronoi(planes, sample.cell_sums(planes), exact=True)
    np.testing.assert_array_equal(
        nearest(found[0], sample.points), nearest(known[0], sample.points)
    )
    assert Quantization(sample).cost(found)[0] < Quantization(sample).cost(known)[0]


def test_a_fused_expression_is_numpys_in_any_thread(rng):
    fused = Fused("a, b, c", "a * log1p(b) - c / (1 + b)")
    a, b = rng.random((40, 3, 700)), rng.random((40, 1, 700), np.float32)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda own: fused(*own, 2), zip(a, b, strict=True)))
    np.testing.assert_allclose(results, a * np.log1p(b, dtype=float) - 2 / (1 + b.astype(float)))


def test_overlapping_passes_agree_and_leave_thread_limits_as_they_were(rng):
    def limits():
        return [pool["num_threads"] for pool in threadpool_info()], numexpr.get_num_threads()

    sample, planes, before = make_sample(rng, 30_000), rng.normal(size=(12, 5)), limits()
    with ThreadPoolExecutor(4) as pool:
        runs = list(
            pool.map(lambda _: SoftPosterior(sample, Criterion(), (12,))(planes), range(16))
        )
    assert all(np.array_equal(gradient, runs[0][1]) for _, gradient in runs)
    assert limits() == before


def test_blas_is_held_to_one_thread_inside_and_after_the_callers_own_limits():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    for _ in range(2):
        with single_blas_thread():
            assert counts() == {1}
        with threadpool_limits(2):
            with single_blas_thread():
                assert counts() == {1}
            assert counts() == {2}
