import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from dcviz.core.kernel.memberships import nearest, voronoi_planes
from dcviz.core.kernel.sample import Sample
from dcviz.core.stats.numbering import filled, order_like
from dcviz.core.stats.polygons import cell_polygons
from dcviz.core.stats.whitening import Scatter


@given(st.integers(0, 99), st.integers(1, 30), st.booleans())
def test_polygons_tile_the_box_and_hold_their_rows(seed, k, collinear):
    rng = np.random.default_rng(seed)
    prototypes, points = rng.normal(size=(k, 2)), rng.uniform(-2, 2, (200, 2))
    if collinear:
        prototypes[:, 1] = 1e4
    corners = cell_polygons(voronoi_planes(prototypes), np.full(2, -2.0), np.full(2, 2.0))
    polygons = np.array([shapely.Polygon(c) for c in corners])
    assert shapely.area(polygons).sum() == pytest.approx(16)
    assert shapely.contains_xy(polygons[cdist(points, prototypes).argmin(axis=1)], *points.T).all()


@given(st.integers(0, 99), st.integers(1, 12))
def test_empty_cells_are_filled_whenever_rows_allow(seed, k):
    rng = np.random.default_rng(seed)
    points = np.repeat(rng.normal(size=(12, 2)), 3, axis=0)
    prototypes, labels = filled(np.full((k, 2), 50.0), points, np.ones(36))
    assert len(set(labels)) == k
    np.testing.assert_array_equal(labels, nearest(prototypes, points))


def test_renumbering_undoes_a_permutation(rng):
    reference, shuffle = rng.integers(0, 6, 200), rng.permutation(6)
    np.testing.assert_array_equal(order_like(shuffle[reference], 6, reference), shuffle)


def test_whitening_makes_classes_round_and_screening_finds_the_columns_that_matter(rng):
    classes = rng.integers(0, 2, 3000)
    points = rng.normal(size=(3000, 8))
    points[:, 0] += classes + 2 * points[:, 7]
    points[:, 1] *= 1 + classes
    scatter = Scatter(Sample.of(points, classes, 2))
    whitened = scatter.whitener(1e-6).whiten(points)
    within = np.mean([np.cov(whitened[classes == c].T) for c in (0, 1)], axis=0)
    np.testing.assert_allclose(within, np.eye(8), atol=0.03)
    assert np.flatnonzero(scatter.relevant).tolist() == [0, 1]


def test_thinning_keeps_rare_classes_and_the_class_totals(rng):
    classes = np.repeat([0, 1], [50_000, 20])
    few = Sample.of(rng.normal(size=(len(classes), 1)), classes, 2).subsample(2000, rng)
    assert len(few) < 2200
    assert np.count_nonzero(few.classes == 1) == 20
    np.testing.assert_allclose(few.class_weights, [50_000, 20], rtol=0.08)
