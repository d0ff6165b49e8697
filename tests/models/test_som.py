"""The learning metric, and the map that is trained in it."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.manifold import TSNE, smacof
from sklearn.neighbors import KNeighborsClassifier

from dcviz import FlatMetricWarning, LearningMetric
from dcviz import LearningMetricSOM as SOM
from dcviz.analysis.describe import maps


@pytest.fixture
def bands(rng):
    """Class A, then B, then A again along the first column; the second is noise."""
    X = rng.uniform(-3, 3, (1200, 2))
    return X, np.abs(X[:, 0] + 0.2 * rng.normal(size=1200)) < 1


@pytest.fixture(scope="module")
def letter_split(letters):
    X, y = letters.drop(columns="letter"), letters["letter"]
    return (X[:16000], y[:16000]), (X[16000:], y[16000:])


@pytest.mark.parametrize("density", ["auto", "parzen", "mda2", "gated"])
def test_each_density_finds_the_column_that_matters(bands, density):
    metric = LearningMetric(density).fit(*bands)
    borders = np.array([[-1, 0.5], [1, -1]])
    relevance, matrices = metric.relevance(borders), metric.fisher_matrix(borders)
    assert relevance[:, 0].min() > 0.85
    np.testing.assert_allclose(relevance[:, 0], matrices[:, 0, 0] / np.trace(matrices.T))
    assert np.mean(metric.predict_proba(bands[0]).argmax(axis=1) == bands[1]) > 0.9


def test_only_the_path_separates_the_ends_of_an_a_b_a_layout(bands):
    ends_and_middle = np.array([[-2.5, 0], [2.5, 0], [0, 0]])
    path, step = (
        LearningMetric(fisher_mix=1, distance=distance).fit(*bands).pairwise(ends_and_middle)
        for distance in ("path", "hellinger")
    )
    assert path[0, 1] > 1.6 * path[0, 2]
    assert step[0, 1] < 0.2 * step[0, 2]


def test_a_classifier_gives_its_own_fisher_matrix_in_the_scaled_space(rng):
    X = 5 * rng.normal(size=(500, 3)) + 10
    y = X[:, 0] - X[:, 1] + 4 * rng.normal(size=500) > 0
    metric = pickle.loads(pickle.dumps(LearningMetric(LogisticRegression(), scale=None).fit(X, y)))
    peer = LogisticRegression().fit(X, y)
    expected = peer.predict_proba(X).prod(axis=1)[:, None, None] * (peer.coef_.T @ peer.coef_)
    np.testing.assert_allclose(metric.fisher_matrix(X), expected, rtol=0.02, atol=1e-6)


def test_random_labels_give_a_flat_metric_and_say_so(rng):
    X, y = rng.normal(size=(600, 5)), rng.integers(0, 3, 600)
    with pytest.warns(FlatMetricWarning):
        metric = LearningMetric().fit(X, y)
    assert np.abs(metric.fisher_matrix(X)).max() < 1e-12
    plain = cdist(metric.encode(X[:9]), metric.encode(X[9:20]))
    assert np.ptp(metric.pairwise(X[:9], X[9:20]) / plain) < 1e-9


@pytest.mark.parametrize("distance", ["local", "path", "hellinger"])
def test_pairwise_is_symmetric_scaled_and_feeds_scikit_learn(bands, distance):
    metric, X = LearningMetric(distance=distance).fit(*bands), bands[0][:150]
    distances = metric.pairwise(X)
    np.testing.assert_array_equal(distances, distances.T)
    np.testing.assert_allclose(metric.pairwise(X[:5], X[5:]), distances[:5, 5:], atol=1e-6)
    assert np.mean(distances**2) == pytest.approx(1, abs=0.3)
    assert smacof(distances, n_init=1, max_iter=20, random_state=0)[0].shape == (150, 2)
    tsne = TSNE(metric="precomputed", init="random", max_iter=300, random_state=0)
    assert np.isfinite(tsne.fit_transform(distances)).all()


def test_on_letter_the_learned_map_sorts_the_classes_and_stays_ordered(letter_split):
    train, (X, y) = letter_split
    accuracy = {}
    for mix in (0, 0.9):
        model = SOM((10, 10), fisher_mix=mix).fit(*train)
        majority = model.result_["contingency"].idxmax("category").values
        accuracy[mix] = np.mean(majority[model.predict(X)] == y)
    assert accuracy[0] < 0.5 < 0.87 < accuracy[0.9]
    assert model.topographic_error(X) < 0.25


@pytest.mark.parametrize("solver", ["batch", "online"])
@pytest.mark.parametrize("shape", [(11, 7), (1, 9)])
def test_an_ordinary_map_needs_no_target_and_unfolds(rng, solver, shape):
    X = rng.random((1500, 2)) * [shape[1], shape[0] - 0.9]
    model = SOM(shape, fisher_mix=0, solver=solver, scale=None).fit(X)
    result = model.result_
    assert not {"contingency", "gate_normals"} & set(result)
    distances = cdist(X, result["prototypes"])
    np.testing.assert_allclose(model.transform(X), distances, atol=1e-6)
    assert model.quantization_error(X) == pytest.approx(distances.min(axis=1).mean())
    assert model.quantization_error(X) < 0.45
    grid = np.column_stack([result["grid_x"], result["grid_y"]])[np.argsort(distances)[:, :2]]
    apart = np.mean(np.linalg.norm(grid[:, 0] - grid[:, 1], axis=1) > 1.01)
    assert model.topographic_error(X) == pytest.approx(apart)
    assert apart < 0.1
    with pytest.raises(ValueError, match="without y"):
        model.score(X, X[:, 0] > 1)


def test_a_batch_epoch_is_the_textbook_update(rng):
    X, weights = rng.normal(size=(300, 3)), rng.uniform(0.5, 2, 300)
    model = SOM((3, 4), fisher_mix=0, scale=None, radius=0.8, warm_start=True).fit(X)
    before, places = model.result_["prototypes"].values, model._partition().lattice.positions
    h = np.exp(-cdist(places, places, "sqeuclidean") / (2 * 0.8**2))[
        cdist(X, before).argmin(axis=1)
    ]
    after = model.set_params(n_epochs=1).fit(X, sample_weight=weights).result_["prototypes"]
    np.testing.assert_allclose(after, (h.T * weights) @ X / (weights @ h)[:, None], atol=1e-5)


def test_a_stream_trains_nearly_as_well_as_a_batch(bands):
    X, y = bands
    model = SOM((5, 5))
    for rows in np.tile(np.arange(900).reshape(3, 300), (4, 1)):
        model.partial_fit(X[rows], y[rows])
    batch = SOM((5, 5)).fit(X[:900], y[:900])
    assert model.score(X[900:], y[900:]) > 0.85 * batch.score(X[900:], y[900:])


def test_a_warm_map_morphs_without_flipping(letter_split):
    model = SOM((10, 10), fisher_mix=0, warm_start=True).fit(*letter_split[0])
    for change in [{"fisher_mix": tenths / 10} for tenths in range(1, 10)] + [{"shape": (14, 12)}]:
        before = model._partition().lattice.positions[model.labels_]
        after = (
            model.set_params(**change)
            .fit(*letter_split[0])
            ._partition()
            .lattice.positions[model.labels_]
        )
        assert min(np.corrcoef(before[:, axis], after[:, axis])[0, 1] for axis in (0, 1)) > 0.6


@pytest.mark.parametrize("distance", ["local", "hellinger"])
def test_memory_stays_far_below_rows_by_units_by_features(rng, distance):
    X = rng.normal(size=(2000, 200))
    tracemalloc.start()
    SOM((20, 20), density="logistic", distance=distance, n_epochs=4).fit(X, X[:, 0] > 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * (2000 * 400 * 200 * 4)


@pytest.mark.parametrize("shape", [(0, 3), 5, (200, 200), "big"])
def test_impossible_shapes_are_refused(bands, shape):
    with pytest.raises(ValueError, match="shape must be"):
        SOM(shape).fit(*bands)


@pytest.mark.parametrize("lattice", ["hex", "rect"])
def test_the_u_matrix_holds_each_distance_between_its_two_units(bands, lattice):
    model = SOM((5, 4), fisher_mix=0, lattice=lattice).fit(bands[0])
    cells, places = maps.u_matrix(model._partition()), model._partition().lattice.positions
    drawn = np.column_stack([cells["grid_x"], cells["grid_y"]])
    gaps = cdist(model.result_["prototypes"], model.result_["prototypes"])
    for a, b in model._partition().lattice.edges:
        (cell,) = np.flatnonzero(np.isclose(drawn, (places[a] + places[b]) / 2).all(axis=1))
        assert cells["value"][cell] == pytest.approx(gaps[a, b])
    assert cells["value"][5] == pytest.approx(
        np.median(gaps[5][np.isclose(cdist(places, places)[5], 1)])
    )


def test_regions_are_connected_and_follow_the_target(bands):
    model = SOM((8, 8)).fit(*bands)
    regions = maps.regions(model._partition(), 3)
    assert len(maps.patches(model._partition().lattice, regions)) == 3
    shares = [bands[1][regions[model.labels_] == region].mean() for region in range(3)]
    assert all(share < 0.2 or share > 0.8 for share in shares)


@pytest.mark.parametrize("classifier", [RandomForestClassifier(10), KNeighborsClassifier(15)])
def test_stepwise_classifiers_take_weights_and_give_a_usable_repeatable_metric(bands, classifier):
    first, second = (
        LearningMetric(classifier).fit(*bands, 1 + np.arange(1200) % 2) for _ in range(2)
    )
    np.testing.assert_array_equal(first.pairwise(bands[0][:9]), second.pairwise(bands[0][:9]))
    assert first.relevance([[-1, 0.5], [1, -1]])[:, 0].mean() > 0.7
