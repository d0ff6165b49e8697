import dask.dataframe as dd
import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score

import dcviz
from dcviz.data.encoder import Encoder


def table(n_rows=2000, seed=0, curved=True):
    """Risk is U-shaped in age, and straight in spend."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["age", "spend", "noise"])
    X["plan"] = rng.choice(["basic", "plus"], n_rows)
    logit = X["spend"] + (2.5 * X["age"].abs() - 2 if curved else X["age"])
    X["age"] = 45 + 10 * X["age"]
    return X, pd.Series(np.where(rng.random(n_rows) < expit(logit), "left", "stayed"))


def encoded(X, y, **arguments):
    model = dcviz.DiscriminativeClustering()
    return model._prepare(model._checked(X, y, **arguments))


def bent(X, y, **arguments):
    encoder = encoded(X, y, **arguments).encoder
    return {feature.column for feature in encoder.plan if feature.role == "piece"}


def test_a_curved_effect_is_bent_and_a_straight_one_seldom():
    assert bent(*table()) == {"age"}
    assert sum(len(bent(*table(seed=seed, curved=False))) for seed in range(10)) <= 2


def test_a_piece_is_its_column_clipped_and_a_gap_is_the_median():
    X, y = table()
    X.loc[:40, "age"] = np.nan
    X.loc[41:80, "age"] = -999
    training = encoded(X, y)
    age = X["age"].replace(-999, np.nan)
    pieces = [(index, own) for index, own in enumerate(training.encoder.plan) if own.knots]
    assert len(pieces) == 6
    at_median = training.encoder.scaler.transform(training.raw)[(age - age.median()).abs().argmin()]
    for index, piece in pieces:
        np.testing.assert_array_equal(training.raw[:, index], age.clip(*piece.knots))
        np.testing.assert_allclose(training.points[:81, index], at_median[index], atol=1e-3)


def test_a_date_is_bent_and_a_copy_is_not():
    X, y = table()
    assert len(bent(X.assign(months=12 * X["age"]), y)) == 1
    joined = pd.Timestamp("2020-01-01") + pd.to_timedelta(30 * X.pop("age"), "D")
    assert bent(X.assign(joined=joined), y) == {"joined"}


def test_two_numbers_alone_are_not_bent():
    X, y = table()
    assert bent(X[["age", "spend"]], y) == set()


def test_weights_decide_which_rows_count():
    curved, straight = table(), table(seed=1, curved=False)
    X, y = (pd.concat(parts, ignore_index=True) for parts in zip(curved, straight, strict=True))
    assert bent(X, y, sample_weight=np.repeat([1, 0.001], 2000)) == {"age"}
    assert bent(X, y, sample_weight=np.repeat([0.001, 1], 2000)) == set()


def test_what_only_tells_groups_apart_is_not_bent():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 25)
    X = pd.DataFrame(rng.normal(size=(40, 5))[patient] + rng.normal(0, 0.02, (1000, 5)))
    y = rng.choice(["ill", "well"], 40)[patient]
    assert bent(X, y, groups=patient) == set()


def test_the_classes_names_do_not_matter():
    X, y = table()
    assert bent(X, y.map({"left": "z", "stayed": "a"})) == bent(X, y)


def test_a_bent_model_scores_better_and_is_saved_whole(tmp_path):
    (X, y), new = table(), table(seed=1)
    model = dcviz.DiscriminativeClustering(3).fit(X, y)
    straight = dcviz.DiscriminativeClustering(3, scale="standard").fit(X, y)
    assert model.score(*new) > 1.05 * straight.score(*new)
    assert "bent into 6 linear pieces" in model.result_["treatment"].sel(column="age").item()
    model.save(tmp_path / "model.nc")
    loaded = dcviz.load(tmp_path / "model.nc")
    np.testing.assert_array_equal(loaded.encode(new[0]), model.encode(new[0]))
    distances = np.linalg.norm(
        model.encode(X)[:, None] - model.result_["prototypes"].values, axis=2
    )
    np.testing.assert_array_equal(loaded.predict(X), distances.argmin(axis=1))


def test_k_means_hardly_notices_the_pieces(monkeypatch):
    X, y = table()
    X["spend"] += 3 * (np.arange(len(X)) % 3)
    X["noise"] += 3 * (np.arange(len(X)) % 3)
    unbent = dcviz.DiscriminativeClustering(3, vq_weight=1).fit(X, y)
    monkeypatch.setattr(dcviz.DiscriminativeClustering, "_bends", lambda self: True)
    model = dcviz.DiscriminativeClustering(3, vq_weight=1).fit(X, y)
    assert "piece" in model.result_["feature_role"]
    assert adjusted_rand_score(model.labels_, unbent.labels_) > 0.98


def test_dask_and_a_stream_are_bent_too():
    (X, y), new = table(), table(seed=1)
    lazy = dd.from_pandas(X.assign(y=y), npartitions=3)
    on_dask = dcviz.DiscriminativeClustering(3).fit(lazy.drop(columns="y"), lazy["y"])
    streamed = dcviz.DiscriminativeClustering(3).partial_fit(X[:1000], y[:1000])
    for model in (on_dask, streamed.partial_fit(X[1000:], y[1000:])):
        assert "piece" in model.result_["feature_role"]
        assert model.score(*new) > 0.2


def test_rows_carry_over_between_encoders_with_other_knots():
    (X, y), other = table(), table(seed=1)
    model = dcviz.DiscriminativeClustering(3).fit(*other)
    earlier, training = Encoder.from_dataset(model.result_), encoded(X, y)
    raw = earlier.raw_from(training.encoder, training.raw)
    np.testing.assert_array_equal(earlier.scaler.transform(raw), model.encode(X))
    narrower = encoded(X.drop(columns="noise"), y)
    assert earlier.raw_from(narrower.encoder, narrower.raw) is None
