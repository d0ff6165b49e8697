"""Documents, several labels per row, the other solvers, and the other estimators."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score

import dcviz
from dcviz import DiscriminativeClustering as DC


@pytest.fixture(scope="module")
def glosses():
    table = dcviz.datasets.load("glosses").sample(frac=1, random_state=0)
    return table[:3000], table[3000:]


@pytest.fixture(scope="module")
def split(letters):
    X, y = letters.drop(columns="letter"), letters["letter"]
    return (X[:16000], y[:16000]), (X[16000:], y[16000:])


@pytest.mark.parametrize("geometry", ["sphere", "simplex"])
def test_texts_are_clustered_about_as_well_as_they_are_classified(glosses, geometry):
    train, test = glosses
    model = DC(8, geometry=geometry).fit(train["text"], train["category"])
    words = TfidfVectorizer(min_df=2, sublinear_tf=True).fit(train["text"])
    rival = LogisticRegression(C=10).fit(words.transform(train["text"]), train["category"])
    found, classified = model.predict(test), rival.predict(words.transform(test["text"]))
    assert mutual_info_score(found, test["category"]) > 0.95 * mutual_info_score(
        classified, test["category"]
    )
    np.testing.assert_array_equal(model.predict(train["text"].tolist()), model.labels_)
    rows, prototypes = model.encode(test[:5]).toarray(), model.result_["prototypes"].values
    if geometry == "sphere":
        np.testing.assert_allclose(rows, words.transform(test["text"][:5]).toarray())
    costs = (
        1 - rows @ prototypes.T
        if geometry == "sphere"
        else stats.entropy(rows[:, None], prototypes, axis=2)
    )
    np.testing.assert_allclose(model.transform(test[:5]), costs)
    assert set(model.predict(["", None, "qqq"])) == {model.result_.attrs["empty_cluster"]}


@pytest.mark.parametrize("geometry", ["sphere", "simplex"])
def test_any_count_of_clusters_and_any_compactness(glosses, geometry):
    X, y = glosses[0]["text"], glosses[0]["category"]
    for count in (1, 3, 14):
        assert len(set(DC(count, geometry=geometry).fit_predict(X, y))) == count
    models = [DC(8, geometry=geometry, vq_weight=w).fit(X, y) for w in (0, 0.9, 1)]
    costs, scores = np.transpose(
        [(m.transform(X).min(axis=1).mean(), m.score(X, y)) for m in models]
    )
    assert costs[0] > max(costs[1:])
    assert scores[0] > scores[1] > scores[2]


@pytest.mark.parametrize(
    "model",
    [DC(2, geometry="sphere"), DC(2, geometry="simplex"), dcviz.MDA2(2, geometry="sphere")],
    ids=str,
)
def test_sparse_counts_stay_sparse(model, rng):
    y = rng.integers(2, size=20_000)
    words = np.c_[rng.integers(10, 20_000, (20_000, 5)), 5 * y + rng.integers(5, size=20_000)]
    X = sparse.csr_matrix((np.ones(words.size), words.ravel(), 6 * np.arange(20_001)))
    X = sparse.vstack([X, sparse.csr_matrix((7, X.shape[1]))])
    before, y = X.copy(), np.r_[y, [0] * 7]
    tracemalloc.start()
    score = model.fit(X, y).score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score > 0.9
    assert peak < 100e6  # dense, it is 3,200 MB
    assert (before != X).nnz == 0


def test_counts_in_a_frame_are_matched_by_name(rng):
    counts = pd.DataFrame(rng.poisson(0.5, (300, 30))).add_prefix("w")
    model = DC(3, geometry="simplex").fit(counts, counts["w0"].rename("y") > 0)
    for X in (
        counts.iloc[:, ::-1],
        counts.astype(pd.SparseDtype(int, 0)).iloc[:, ::-1],
        sparse.coo_array(counts),
    ):
        np.testing.assert_array_equal(model.predict(X), model.labels_)
    with pytest.raises(ValueError, match="negative"):
        model.predict(-counts)
    with pytest.raises(TypeError, match="geometry='sphere'"):
        DC().fit(sparse.csr_array(counts), counts["w0"])


def test_keywords_in_any_form_give_one_model(stripes):
    X = stripes[["signal", "noise"]]
    marks = pd.DataFrame({"a": X["signal"] < 2, "b": X["signal"] > 1}).mul(X.index % 50 > 0, axis=0)
    lists = [list(marks.columns[row]) for row in marks.to_numpy()]
    forms = lists, pd.Series(lists).map(set), marks, sparse.csr_array(marks), marks.to_numpy() / 3
    models = [DC(3).fit(X, y) for y in forms]
    shares = marks.div(marks.sum(axis=1), axis=0).groupby(models[0].labels_).sum()
    for model, y in zip(models, forms, strict=True):
        np.testing.assert_allclose(model.result_["contingency"], shares)
        assert model.score(X, y) > 0.58  # of at most 2 / 3
    explorer = dcviz.explore(X.assign(keywords=lists), "keywords", n_clusters=3)
    explorer.__panel__()
    assert explorer.score > 0.55


@pytest.mark.parametrize(
    "model",
    [
        DC(10, solver="online"),
        DC(10, solver="annealing"),
        dcviz.FisherKMeans(10),
        dcviz.FisherKMeans(10, metric_at="points"),
    ],
    ids=str,
)
def test_each_way_reaches_the_papers_figure(split, model):
    assert model.fit(*split[0]).score(*split[1]) > 1.9


def test_a_stream_improves_takes_new_classes_and_survives_saving(split, tmp_path):
    (X, y), test = split
    early = y[:1000] < "X"
    model = DC(10).partial_fit(X[:1000][early], y[:1000][early])
    first = model.score(*test)
    model.save(tmp_path / "model.nc")
    twins = model, dcviz.load(tmp_path / "model.nc")
    for own in twins:
        for start in range(1000, 16000, 250):
            own.partial_fit(X[start : start + 250], y[start : start + 250])
    assert model.result_.sizes["category"] == 26
    assert model.score(*test) > max(first + 0.1, 1.9)
    np.testing.assert_array_equal(*(own.predict(X) for own in twins))


def test_fisher_kmeans_at_mix_zero_is_kmeans(stripes):
    model = dcviz.FisherKMeans(4, fisher_mix=0).fit(X := stripes[["signal", "noise"]])
    means = pd.DataFrame(model.encode(X)).groupby(model.labels_).mean()
    np.testing.assert_allclose(model.result_["prototypes"], means, atol=0.01)


def test_a_topographic_map_is_tied_ordered_and_informative(split):
    model = dcviz.TopographicDC((6, 6)).fit(*split[0])
    plain, result = dcviz.LearningMetricSOM((6, 6), fisher_mix=0).fit(*split[0]), model.result_
    assert model.score(*split[1]) > 1.3 * plain.score(*split[1])
    np.testing.assert_allclose(
        result["mixing"].values @ result["second_level"].values, result["prototypes"]
    )
    roots = np.sqrt(result["contingency"] / result["sizes"]).values
    likeness = roots @ roots.T
    assert (
        likeness[tuple(model._partition().lattice.edges.T)].mean()
        > 2 * likeness[np.triu_indices(36, 1)].mean()
    )


def test_a_little_more_of_a_stream_does_little_harm(rng):
    X = rng.normal(size=(2000, 5))
    y = (X[:, 0] > 0) + 2 * (X[:, 1] > 0)
    model = DC(4).fit(X, y).partial_fit(X[:9], [np.nan] * 9)
    for rows in [*np.arange(50)[:, None], np.arange(200), np.flatnonzero(y == 0)[:200]]:
        assert model.partial_fit(X[rows], y[rows]).score(X, y) > 1.7
    assert model.result_["contingency"].sum() > 1800


def test_combining_marks_stay_in_their_words():
    model = DC(2, geometry="sphere").fit(["किताब पानी", "कुत्ता बिल्ली"] * 5, [0, 1] * 5)
    assert set(model.result_["feature"].values) == {"किताब", "पानी", "कुत्ता", "बिल्ली"}
