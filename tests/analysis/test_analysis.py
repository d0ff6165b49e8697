import numpy as np
import pandas as pd
import pytest
import shapely
from dcviz.analysis.rows import Rows
from sklearn.neighbors import KNeighborsClassifier

from dcviz import DiscriminativeClustering as DC
from dcviz.analysis.describe import layout
from dcviz.analysis.describe.crosstab import arrange
from dcviz.analysis.describe.profiles import profiles


def fitted(table, target, k, **options):
    model = DC(k)
    study = Rows.of(model, table.drop(columns=target), table[target], **options).study(model)
    list(model.iter_prepared(study.training))
    return study, model, study.labels(model)


def test_evidence_is_the_score_of_rows_that_training_never_saw(stripes):
    study, model, labels = fitted(stripes, "kind", 3)
    aside = stripes[study.scoring]
    assert len(aside) == 180
    assert study.evidence(labels, 3).score == pytest.approx(model.score(aside, aside["kind"]))
    stripes.loc[study.scoring, ["signal", "noise"]] *= -1000
    assert fitted(stripes, "kind", 3)[1].result_.identical(model.result_)


def test_a_group_is_wholly_trained_on_or_wholly_scored(stripes):
    groups = pd.Series(np.arange(900) // 30)
    study = fitted(stripes, "kind", 3, groups=groups)[0]
    assert sorted(set(groups.groupby(groups).apply(lambda g: study.scoring[g.index].mean()))) == [
        0,
        1,
    ]


def test_profiles_are_in_the_users_units_and_skip_gaps(stripes):
    stripes.loc[::3, "noise"] = np.nan
    study, _, labels = fitted(stripes, "kind", 3)
    result = profiles(study, labels, 3)
    means = stripes.groupby(labels)[["signal", "noise"]].mean()
    np.testing.assert_allclose(result["typical"].sel(feature=list(means)), means)
    top = means["signal"].idxmax()
    assert f"% high; high signal ({means['signal'][top]:.3g})" in result["description"][top].item()


@pytest.mark.parametrize("columns", [["signal", "noise"], ["signal"], ["signal", "tail"]])
def test_drawn_borders_are_the_models(stripes, rng, columns):
    stripes["tail"] = rng.standard_cauchy(900)
    study, model, labels = fitted(stripes[[*columns, "kind"]], "kind", 6)
    laid = layout.on_features(
        study, layout.plane_features(study), model.result_["prototypes"].values
    )
    cells = np.array([shapely.Polygon(corners) for corners in laid.cells])
    assert shapely.intersects_xy(cells[labels], *laid.place(slice(None)).T).all()
    np.testing.assert_array_equal(laid.inside(laid.cells[0]), labels == 0)


def test_the_default_view_separates_clusters_and_stays_put(letters):
    study, _, labels = fitted(letters, "letter", 10)
    laid = layout.separate(study, labels, 10)
    places = laid.place(slice(None))
    neighbours = KNeighborsClassifier().fit(places[:2000], labels[:2000])
    assert neighbours.score(places[2000:4000], labels[2000:4000]) > 0.95
    again = layout.separate(study, labels, 10, laid).place(slice(None))
    assert np.abs(again - places).mean() < 0.2 * places.std()


def test_the_table_is_ordered_into_blocks_and_loses_no_row(rng):
    shuffle = rng.permutation(60)
    table = (np.kron(np.eye(3), np.full(20, 50)) + 1)[:, shuffle]
    arranged = arrange(table, np.arange(60), ordered=False)
    assert arranged["count"].sum() == table.sum()
    assert arranged["category"][-1] == "20 others"
    assert np.all(np.diff(arranged["count"].values[:, :-1].argmax(axis=0)) >= 0)
