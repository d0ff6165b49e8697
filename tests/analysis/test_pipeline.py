"""The one path from a table to results."""

import numpy as np
import pandas as pd
import pytest

import dcviz
from dcviz.analysis import plan
from dcviz.analysis.describe.notes import notes
from dcviz.analysis.evaluation.analyses import with_quick_analyses
from dcviz.analysis.pipeline import Pipeline, analyse
from dcviz.analysis.selection import Selection
from dcviz.data.columns import Columns

SETTINGS = {"target": "kind", "features": ("signal", "noise"), "n_clusters": 3}


def pipeline(table, **options):
    return Pipeline(Columns.of(table), plan.METHODS["dc"], {}, **options)


def test_the_picture_comes_first_and_then_its_verdict(stripes):
    first, *_, last = pipeline(stripes).run(SETTINGS)
    assert (first.verdict, first.settled, first.done, last.done) == (None, True, False, True)
    assert last.same_partition(first)
    assert last.verdict.found


def test_the_curve_grows_along_its_slider_and_starts_anew_otherwise(stripes):
    run = pipeline(stripes).run
    for weight in (0.0, 1.0):
        *_, last = run(SETTINGS | {"vq_weight": weight})
    assert last.trade_off[0].score > last.trade_off[1].score
    assert last.trade_off[0].compactness < last.trade_off[1].compactness
    *_, last = run(SETTINGS | {"vq_weight": 1.0, "n_clusters": 4})
    assert list(last.trade_off) == [1]


def test_another_algorithm_keeps_the_encoding(stripes):
    run = pipeline(stripes).run
    ends = [list(run(SETTINGS | {"algorithm": name}))[-1] for name in plan.ALGORITHMS]
    assert [type(end.model) for end in ends] == list(plan.ALGORITHMS.values())
    assert all(end.rows is ends[1].rows for end in ends[1:])


@pytest.mark.parametrize(("settings", "planar"), [({}, False), ({"geographic": "planar"}, True)])
def test_the_users_geographic_setting_wins(stripes, settings, planar):
    result = analyse(stripes, target="kind", coords=("signal", "noise"), settings=settings)
    for fit in (result, *result.validation.fits):
        assert fit.model.geographic == ("planar" if planar else True)
    places = stripes[["signal", "noise"]].to_numpy()
    spans = np.ptp(result.atlas.places, axis=0) / np.ptp(places, axis=0)
    assert np.allclose(spans, 1) == planar  # degrees become kilometres


def test_quick_analyses_leave_the_result_as_it_was(stripes):
    result = dcviz.explore(stripes, "kind", n_clusters=3).result
    prototypes = result.partition.prototypes.copy()
    reported = with_quick_analyses(result)
    assert reported.analyses["permutation_test"]["score"] == pytest.approx(result.score)
    assert reported.trade_off[0].score == result.score > reported.trade_off[1].score
    assert reported.validation.course[-1].score == pytest.approx(result.score, rel=0.1)
    assert (result.analyses, list(result.trade_off), result.model.vq_weight) == ({}, [0], 0)
    np.testing.assert_array_equal(result.partition.prototypes, prototypes)


def test_rows_chosen_on_a_preview_are_the_same_rows_of_the_table(rng):
    table = pd.DataFrame(rng.normal(size=(100_000, 2)), columns=["signal", "noise"])
    preview, *_, last = pipeline(table.assign(kind=table["signal"] > 0)).run(SETTINGS)
    assert len(preview.labels) < len(last.labels) == len(table)
    chosen = preview.rows.raw[:, 1] > 2
    selection = Selection.of_rows(preview, chosen)
    np.testing.assert_array_equal(selection.mask(preview), chosen)
    assert np.count_nonzero(table["noise"][selection.mask(last)] > 2) == np.count_nonzero(chosen)


def test_notes_name_what_was_done_to_each_column(stripes, rng):
    table = stripes.assign(
        row=[f"r{number}" for number in range(900)],
        shop=[f"shop {int(50 * value)}" for value in stripes["signal"]],
        income=np.where(rng.random(900) < 0.1, -9999, rng.normal(50, 5, 900)),
    )
    assert notes(analyse(table, target="kind", n_clusters=[3])) == [
        "Gaps filled in income.",
        "Codes read as missing in income.",
        "As categories: shop.",
        "Left out: row.",
    ]


def test_the_estimator_chooses_the_count_that_an_analysis_does(tmp_path):
    table = dcviz.datasets.load("churn")[:1500]
    X, y = table.drop(columns="churn"), table["churn"]
    model = dcviz.DiscriminativeClustering("auto").fit(X, y)
    result = analyse(table, target="churn")
    assert model.n_clusters == "auto"
    assert model.result_.sizes["cluster"] == result.n_clusters > 2
    np.testing.assert_array_equal(model.labels_, result.labels)
    model.save(tmp_path / "model.nc")
    assert len(dcviz.summarize(dcviz.load(tmp_path / "model.nc"), X, y)) == result.n_clusters
    with pytest.raises(ValueError, match="give a number"):
        dcviz.DiscriminativeClustering("auto").partial_fit(X, y)
