import numpy as np
import pandas as pd
import pytest

import dcviz


def column(figure, name):
    sources = (renderer.data_source.data for renderer in figure.renderers)
    return np.asarray(next(data[name] for data in sources if len(data.get(name, ()))))


@pytest.fixture
def sides(stripes):
    return stripes[["signal", "noise"]][:450], stripes["kind"][:450]


def test_a_loaded_clustering_is_drawn_on_new_rows(sides, tmp_path):
    X, y = sides
    dcviz.DiscriminativeClustering(3).fit(X[:300], y[:300]).save(tmp_path / "model.nc")
    model, X, y = dcviz.load(tmp_path / "model.nc"), X[300:], y[300:]
    sizes = np.bincount(model.predict(X))
    for projection in ("auto", "pca", "clusters", ("noise", "signal")):
        drawn = column(dcviz.plot_partition(model, X, projection=projection), "cluster")
        np.testing.assert_array_equal(np.bincount(drawn), sizes)
    counts = column(dcviz.plot_contingency(model, X, y), "count")
    assert sorted(counts) == sorted(pd.crosstab(model.predict(X), y).values.ravel())
    assert column(dcviz.plot_contingency(model), "count").sum() == 300
    assert column(dcviz.plot_profiles(model, X), "rows").tolist() == list(map(str, sizes))
    assert "signal" in column(dcviz.plot_profiles(model, X, y, cluster=0), "name")
    with pytest.raises(ValueError, match="needs a model with a lattice"):
        dcviz.plot_map(model, X)


@pytest.mark.parametrize("mix", [0, 0.9])
def test_a_map(sides, mix):
    X, y = sides
    model = dcviz.LearningMetricSOM((4, 4), fisher_mix=mix, density="logistic").fit(
        X, y if mix else None
    )
    hits = column(dcviz.plot_map(model, X, layer="hits"), "value")
    np.testing.assert_array_equal(hits, np.bincount(model.labels_, minlength=16))
    assert column(dcviz.plot_planes(model, X), "name")[0] == "signal"
    if mix:
        shares = column(
            dcviz.plot_map(model, X, y, layer="class probability", category="low"), "value"
        )
        assert np.corrcoef(shares, model.result_["prototypes"][:, 0])[0, 1] < -0.5


def test_regions_and_spaces():
    table = dcviz.datasets.load("california")[::60].copy()
    table.iloc[:3, table.columns.get_loc("lon")] = np.nan
    X, Y = table[["lon", "lat"]], table.drop(columns=["lon", "lat"])
    model = dcviz.AssociativeClustering((6, 3), geographic=True).fit(X, Y)
    assert len(column(dcviz.plot_regions(model, X), "x")) == len(X) - 3
    dots = dcviz.plot_regions(model, X, Y, colour="median_income").select_one({"name": "dots"})
    shades = dots.data_source.data["shade"]
    assert shades.mean() == pytest.approx(Y["median_income"][3:].mean(), rel=1e-4)
    assert set(column(dcviz.plot_spaces(model, X, Y).children[1], "cluster")) == {0, 1, 2}


def test_curves(sides):
    models = [dcviz.DiscriminativeClustering(3, vq_weight=w).fit(*sides) for w in (1, 0)]
    scores = column(dcviz.plot_trade_off(models, *sides), "y")
    assert scores.tolist() == [model.score(*sides) for model in models[::-1]]
    model = dcviz.DiscriminativeClustering(3)
    course = dcviz.plot_training([model.frozen() for _ in model.iter_fit(*sides)], *sides)
    np.testing.assert_allclose(column(course, "trained"), column(course, "score"))


def test_the_trade_off_of_fisher_kmeans_runs_along_its_mix(sides):
    models = [dcviz.FisherKMeans(3, fisher_mix=mix).fit(*sides) for mix in (1, 0)]
    curve = dcviz.plot_trade_off(models, *sides)
    assert column(curve, "weight").tolist() == [0, 1]
    assert column(curve, "y").tolist() == [model.score(*sides) for model in models[::-1]]
    kmeans = curve.renderers[2].data_source.data
    assert kmeans["y"] == [models[1].score(*sides)]
    mixed = [models[0], dcviz.DiscriminativeClustering(3).fit(*sides)]
    for others in ([], [dcviz.MDA2(3).fit(*sides)], mixed):
        with pytest.raises(ValueError, match="all have vq_weight, or all fisher_mix"):
            dcviz.plot_trade_off(others, *sides)
