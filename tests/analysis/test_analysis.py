import numpy as np
import pytest
import shapely

from dcviz import DiscriminativeClustering as DC
from dcviz.analysis.describe import layout
from dcviz.analysis.describe.crosstab import arrange
from dcviz.analysis.describe.profiles import profiles
from dcviz.analysis.describe.traits import Traits
from dcviz.analysis.result import Result


def fitted(table, target, k):
    X, y = table.drop(columns=target), table[target]
    result = Result.of_model(DC(k).fit(X, y), X, y)
    return result.rows, result.model, result.labels


def test_profiles_are_in_the_users_units_and_skip_gaps(stripes):
    stripes.loc[::3, "noise"] = np.nan
    rows, _, labels = fitted(stripes, "kind", 3)
    result = profiles(rows, labels, 3)
    means = stripes.groupby(labels)[["signal", "noise"]].mean()
    np.testing.assert_allclose(result["mean"].sel(feature=list(means)), means)
    top = means["signal"].idxmax()
    assert f"highest signal ({means['signal'][top]:.3g})" in Traits(result).description(top)


@pytest.mark.parametrize("columns", [["signal", "noise"], ["signal"], ["signal", "tail"]])
def test_drawn_borders_are_the_models(stripes, rng, columns):
    stripes["tail"] = rng.standard_cauchy(900)
    rows, model, labels = fitted(stripes[[*columns, "kind"]], "kind", 6)
    laid = layout.of_result(Result.of(rows, model))
    cells = np.array([shapely.Polygon(corners) for corners in laid.cells])
    assert shapely.intersects_xy(cells[labels], *laid.place(slice(None)).T).all()
    np.testing.assert_array_equal(laid.inside(laid.cells[0]), labels == 0)


def test_the_table_is_ordered_into_blocks_and_loses_no_row(rng):
    shuffle = rng.permutation(60)
    table = (np.kron(np.eye(3), np.full(20, 50)) + 1)[:, shuffle]
    arranged = arrange(table, np.arange(60), ordered=False)
    assert arranged["count"].sum() == table.sum()
    assert arranged["category"][-1] == "20 others"
    assert np.all(np.diff(arranged["count"].values[:, :-1].argmax(axis=0)) >= 0)
