"""What a result says holds on new rows, and is the same however it was asked for."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

import dcviz
from benchmarks.evidence import frame, patients, plain_effect, walks
from dcviz import DiscriminativeClustering as DC
from dcviz.analysis.pipeline import analyse
from dcviz.cli import app
from dcviz.core.stats import splits
from dcviz.data.columns import Columns
from dcviz.data.schema.dependence import Dependence
from dcviz.data.treatment import Reason
from dcviz.models.validation.cross_validation import CrossValidation
from dcviz.models.validation.evidence import weigh
from dcviz.models.validation.folds import Fold


def quick(table, **options):
    return analyse(table, target="y", n_clusters=[3], **options)


@pytest.fixture
def customers(rng):
    age, plan = rng.integers(18, 80, 600), rng.choice(["Basic", "Plus", "Premium"], 600)
    spend = np.where(rng.random(600) < 0.1, np.nan, rng.lognormal(3, 1, 600).round(2))
    leaves = rng.random(600) < 0.1 + 0.4 * (plan == "Basic") + 0.3 * (age < 35)
    columns = {"customer id": [f"c{n}" for n in range(600)], "age": age, "plan": plan}
    return pd.DataFrame(columns | {"spend": spend, "y": np.where(leaves, "yes", "no")})


@pytest.mark.parametrize(
    ("make", "signal", "unseen"), [(patients, 3, "unseen patients"), (walks, 2, "later rows")]
)
def test_dependent_rows_are_split_as_such_and_real_signal_is_still_found(rng, make, signal, unseen):
    table = make(rng).sample(frac=1, random_state=0)
    result = quick(table)
    assert (result.verdict.verdict, result.score) == ("nothing", 0)
    assert result.inputs.dependence.unseen == unseen
    assert quick(table, groups=False).score > 0.1
    assert quick(make(rng, signal)).verdict.found


def test_the_unit_is_found_even_if_it_is_no_feature_and_has_no_telling_name(rng):
    table = patients(rng).rename(columns={"patient_id": "code"})
    result = quick(table, features=["x0", "x1", "x2", "x3"])
    assert (result.inputs.dependence, result.verdict.found) == (Dependence(unit="code"), False)


def test_a_location_beside_features_holds_out_whole_areas(rng):
    places = rng.uniform(size=(1200, 2))
    fields = np.sin(places @ rng.normal(scale=25, size=(2, 5)) + rng.uniform(0, 6, 5))
    table = frame(fields[:, :4], lon=places[:, 0], lat=places[:, 1], y=fields[:, 4] > 0)
    columns = Columns.of(table)
    assert columns.dependence("y").unseen == "unseen areas"
    blocks = columns.with_roles(table[["x0"]], table["y"], "y").groups
    spans = table[["lon", "lat"]].groupby(blocks.to_numpy()).agg(np.ptp)
    assert spans.prod(axis=1).sum() < 1  # they do not overlap


def test_independent_rows_are_left_alone(customers, rng):
    dated = customers.assign(signed=pd.to_datetime(rng.integers(900, size=600), unit="D"))
    for table in (dated, dated.sort_values("y"), dated.sort_values("age")):
        assert Columns.of(table).dependence("y") == Dependence()


@pytest.mark.parametrize("grouped", [False, True])
def test_validation_rows_come_after_their_training_rows_by_a_gap(rng, grouped):
    time, groups = rng.permutation(1000) // 2, rng.integers(30, size=1000) if grouped else None
    for train, held in splits.split(np.zeros(1000, int), 5, rng, groups, time.astype(float)):
        assert time[held].min() - time[train].max() > 10
        assert not grouped or set(groups[train]).isdisjoint(groups[held])


def test_held_out_rows_have_no_say_in_their_folds_fit(stripes):
    X, y, model = stripes[["signal", "noise"]], stripes["kind"], DC(3)
    folds = CrossValidation.of(model, X, y, np.ones(900), np.arange(900) // 3)
    split = next(folds.splits())
    held = X["signal"].isin(split.test.raw[:, 0])
    assert held.sum() == 180
    assert set(held.groupby(np.arange(900) // 3).mean()) == {0, 1}
    alone = DC(3).fit(X[~held], y[~held], groups=(np.arange(900) // 3)[~held])
    fold = split.fold_of(model._fit_rows(split.train))
    np.testing.assert_array_equal(model.labels_, alone.labels_)
    score = weigh([[fold]], n_permutations=0).score
    assert 0 <= score - alone.score(X[held], y[held]) < 0.05  # what the best slope adds


def test_the_slope_is_the_share_of_a_training_rates_excess_that_holds(rng):
    table, clusters = np.array([[9000.0, 1000], [1000, 9000]]), rng.integers(2, size=40_000)
    classes = rng.random(40_000) < 0.5 + 0.4 * 0.6 * (2 * clusters - 1)
    fold = Fold(table, clusters, np.eye(2)[classes * 1], np.ones(40_000), np.arange(40_000))
    evidence = weigh([[fold]])
    assert evidence.slope == pytest.approx(0.6, abs=3 * evidence.slope_error)
    assert evidence.slope_error == pytest.approx(np.sqrt(0.26 * 0.74 / 40_000) / 0.4, rel=0.05)
    assert evidence.score == pytest.approx(
        1 + 0.26 * np.log2(0.26) + 0.74 * np.log2(0.74), abs=0.01
    )


def test_recodings_of_the_target_are_left_out_unless_named_and_strong_features_stay(rng):
    y = rng.choice(list("abcd"), 400)
    number = pd.factorize(y, sort=True)[0]
    recoded = {"number": number * 10, "coarser": number // 2, "is a": y == "a"}
    table = frame(rng.normal(size=(400, 2)), strong=number + 0.1 * rng.normal(size=400), y=y)
    result = quick(table.assign(**recoded))
    assert result.inputs.left_out == dict.fromkeys(recoded, Reason.RECODING)
    assert result.settings["features"] == ["x0", "x1", "strong"]
    assert quick(table.assign(**recoded), features=["number"]).score > 1.4
    amounts = frame(rng.normal(size=(400, 1)), y=rng.lognormal(size=400))
    assert Columns.of(amounts.assign(log=np.log(amounts["y"]))).recodings("y") == ["log"]


@pytest.mark.parametrize("seed", range(3))
def test_a_plain_effect_in_few_rows_is_found_by_every_verdict(seed):
    table = plain_effect(np.random.default_rng(seed))
    X, y, result = table.drop(columns="y"), table["y"], analyse(table, target="y")
    test = dcviz.permutation_test(DC(result.n_clusters), X, y)
    assert (result.verdict.verdict, test.verdict) == ("found", "found")
    assert test["p_value"] == result.verdict.p_value
    assert "scores best" in dcviz.compare(X, y, 2, methods=["entDC"], n_folds=3).summary


def test_a_handful_of_rows_is_too_few_to_tell(rng):
    table = frame(rng.normal(size=(9, 2)), y=list("ababababa"))
    assert analyse(table, target="y").verdict.verdict == "too few"


def test_the_count_comes_from_the_data_and_never_passes_the_distinct_rows(rng):
    turn = rng.integers(5, size=500) * 2 * np.pi / 5
    blobs = frame(np.c_[np.cos(turn), np.sin(turn)] + 0.1 * rng.normal(size=(500, 2)))
    assert analyse(blobs.assign(y=turn.round(1).astype(str)), target="y").n_clusters == 5
    plan = rng.choice(["Basic", "Plus", "Premium"], 600)
    leaves = rng.random(600) < pd.Series(plan).map({"Basic": 0.9, "Plus": 0.5, "Premium": 0.05})
    assert dcviz.explore(pd.DataFrame({"plan": plan, "y": leaves}), "y").n_clusters == 3


def test_a_clustering_depends_on_the_tables_content_alone(customers, tmp_path):
    X, y = customers.drop(columns="y"), customers["y"]
    labels = pd.Series(DC(4).fit(X, y).labels_)
    shuffled = customers.sample(frac=1, random_state=1)
    renamed = shuffled["y"].map({"yes": "a", "no": "b"})
    others = [pd.Series(DC(4).fit_predict(shuffled[X.columns], renamed), shuffled.index)]
    explorer = dcviz.explore(customers, "y", n_clusters=7, vq_weight=0.5)
    explorer.n_clusters = 4
    explorer.wait().vq_weight = 0
    others.append(explorer.labels)
    shuffled.to_csv(path := tmp_path / "in.csv", index=False)
    line = f"fit {path} --target y --clusters 4 --output {tmp_path / 'out.csv'}"
    said = CliRunner().invoke(app, line.split()).output
    others.append(pd.read_csv(tmp_path / "out.csv")["cluster"].set_axis(shuffled.index))
    assert [adjusted_rand_score(labels, own.sort_index()) for own in others] == [1, 1, 1]
    assert f"{explorer.score:.2f}" in said
    summary = dcviz.summarize(explorer.model, customers, y)
    np.testing.assert_allclose(summary["estimate"], explorer.result.rates["estimate"][:, 1])


def test_estimates_are_nearer_than_training_rates_to_those_of_fresh_rows(rng):
    errors, covered = [], []
    for _ in range(4):
        values = rng.normal(size=(20_000, 40))
        table = frame(values, y=rng.random(20_000) < 0.2 + 0.15 * (values[:, 0] > 0))
        train, fresh = table[:600], table[600:]
        X, y = train.drop(columns="y"), train["y"]
        model = DC(4).fit(X, y)
        summary, truth = (
            dcviz.summarize(model, X, y),
            fresh["y"].groupby(model.predict(fresh)).mean(),
        )
        np.testing.assert_allclose(summary["observed"], y.groupby(model.labels_).mean())
        np.testing.assert_allclose(summary["lift"], summary["estimate"] / y.mean())
        errors.append([(summary[own] - truth).abs().mean() for own in ("observed", "estimate")])
        covered += truth.between(summary["low"], summary["high"]).tolist()
    observed, estimated = np.mean(errors, axis=0)
    assert estimated < 0.7 * observed
    assert np.mean(covered) >= 0.85


def test_on_noise_every_cluster_gets_the_overall_rate(rng):
    X, y = rng.normal(size=(200, 20)), rng.choice(["A", "B"], 200, p=[0.3, 0.7])
    summary = dcviz.summarize(DC(5).fit(X, y), X, y)
    assert (summary.attrs["verdict"], set(summary["of"])) == ("nothing", {"A"})
    np.testing.assert_allclose(summary["estimate"], np.mean(y == "A"))
    assert summary["observed"].max() > 0.5


def test_a_summary_is_of_the_class_asked_for_or_of_a_numbers_mean(customers, rng):
    X, y = customers[["age", "plan"]], customers["y"]
    model = DC(3).fit(X, y)
    yes, no = dcviz.summarize(model, X, y), dcviz.summarize(model, X, y, positive="no")
    np.testing.assert_allclose(yes["estimate"] + no["estimate"], 1)
    with pytest.raises(ValueError, match="positive must be one of the classes"):
        dcviz.summarize(model, X, y, positive="maybe")
    amount = X["age"] * rng.lognormal(0, 0.2, 600)
    means = dcviz.summarize(model.fit(X, amount), X, amount)
    np.testing.assert_allclose(means["observed"], amount.groupby(model.labels_).mean())
    assert means["observed"].between(means["low"], means["high"]).all()


def test_a_rate_rests_on_the_labelled_rows(rng):
    eats = np.arange(300) >= 100
    y = pd.Series(np.where(eats, rng.choice(["mild", "hot"], 300), None))
    y[:2] = "hot"
    result = analyse(pd.DataFrame({"eats": eats, "y": y}), target="y")
    rates = result.rates.isel(cluster=result.labels[0])
    assert rates["labelled"] == 2
    assert (rates["high"] - rates["low"]).min() > 0.6


def test_a_class_that_a_cluster_never_has_gets_a_narrow_interval(rng):
    X = pd.DataFrame(rng.normal(size=(400, 2)))
    y = [["a", "b"] if x > 0 else ["c"] for x in X[0]]
    summary = dcviz.summarize(dcviz.DiscriminativeClustering(2).fit(X, y), X, y, positive="b")
    assert summary["high"].min() < 0.1
