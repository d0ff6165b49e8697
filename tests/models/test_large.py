"""Tables that are searched on a sample: in memory, and on a cluster of two worker processes."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import dcviz
from dcviz import DiscriminativeClustering as DC
from dcviz.app import text
from dcviz.cli import app
from dcviz.core.dc.objective import Criterion, SoftPosterior, near_borders
from dcviz.core.kernel.sample import Sample
from dcviz.models.out_of_core.passes import PopulationPosterior

N = 130_000
FEATURES = list("abcd")


@pytest.fixture(scope="module")
def table():
    """Sorted by class, with gaps, weights, and a class of 12 rows."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 4))
    kind = np.array(list("wxyz"))[
        (X[:, :2] @ rng.normal(size=(2, 4)) * 3 + rng.gumbel(size=(N, 4))).argmax(1)
    ]
    kind[:12], X[::100, 3] = "r", np.nan
    rows = pd.DataFrame(X, columns=FEATURES).assign(kind=kind, weight=rng.integers(4, size=N))
    return rows.sort_values("kind", ignore_index=True)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            **options,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def chunked(values):
    return da.from_array(
        np.asarray(values), ((50_000, 0, 17, 29_983, 50_000), *np.shape(values)[1:])
    )


def test_the_result_counts_every_row(table):
    X, y, weights = table[FEATURES], table["kind"], table["weight"]
    model = DC(4).fit(X, y, weights)
    assert model._prepare(model._checked(X, y)).population is not None
    np.testing.assert_array_equal(model.labels_, model.predict(X))
    shares = weights / weights[weights > 0].mean()
    expected = pd.crosstab(model.labels_, y, shares, aggfunc="sum").fillna(0)
    np.testing.assert_allclose(model.result_["contingency"], expected)
    known = X["d"].notna()
    means = (shares * X["d"]).groupby(model.labels_).sum() / (shares * known).groupby(
        model.labels_
    ).sum()
    np.testing.assert_allclose(model.result_["centroids"].sel(feature="d"), means)
    assert f"{(~known & (weights > 0)).sum():,} missing" in model.result_["treatment"].values[3]
    assert model.score(X, y) > 0.99 * DC(4, refine=5).fit(X, y).score(X, y)


def test_a_bad_value_outside_the_sample_leaves_the_last_fit(table):
    X, y = table[FEATURES], table["kind"]
    model = DC(2).fit(X[::50], y[::50])
    before, weights = model.result_, np.r_[np.ones(N - 1), 0]
    with pytest.raises(ValueError, match="'a' has infinite values"):
        model.fit(X.assign(a=np.r_[X["a"][:-1], np.inf]), y, weights)
    assert model.result_ is before


def test_rows_deep_in_a_cell_can_be_skipped(rng):
    sample, planes = (
        Sample.of(rng.normal(size=(5000, 3)), rng.integers(3, size=5000), 3),
        20 * rng.normal(size=(1, 4, 4)),
    )
    quick, full = (
        near_borders(sample, Criterion(), planes),
        SoftPosterior(sample, Criterion(), (1, 4)),
    )
    assert not isinstance(quick, SoftPosterior)
    for ours, theirs in zip(quick(planes), full(planes), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize(
    "roles",
    [
        {"target": "kind", "n_clusters": 4},
        {"target": "kind", "method": "som", "shape": (6, 6), "density": "logistic"},
        {"features": ["a", "b"], "paired": ["kind", "c"]},
        {"coords": ("a", "b")},
    ],
    ids=str,
)
def test_an_explorer_previews_on_a_sample_and_settles_on_all_rows(table, roles, caplog):
    explorer, results = dcviz.explore(table, **roles), []
    explorer.__panel__()
    explorer.select(rows=table["a"] > 1)
    publish = explorer._state.trainer._publish
    explorer._state.trainer._publish = lambda own: (results.append(own), publish(own))
    setattr(explorer, "fisher_mix" if "method" in roles else "vq_weight", 0.2)
    np.testing.assert_array_equal(explorer.labels, explorer.model.predict(table))
    first, last = (text.headline(own, None) for own in (results[0], results[-1]))
    assert ("preview on" in first, "preview on" in last) == (True, False)
    assert explorer.model.result_["sizes"].sum() == pytest.approx(N)
    y = table[roles["target"]] if "target" in roles else table
    assert explorer.score == pytest.approx(explorer.model.score(table, y), rel=0.15, abs=1e-3)
    assert len(explorer.selection) == (table["a"] > 1).sum()
    assert not caplog.records


def test_the_objective_and_gradient_on_dask_are_those_in_memory(client, table, rng):
    X, y = table[FEATURES].to_numpy(), table["kind"].to_numpy(str)
    training = DC(4)._prepare(DC(4)._checked(chunked(X), chunked(y), chunked(table["weight"])))
    points = training.to_core(
        training.encoder.scaler.transform(training.encoder.raw(dcviz.data.table.as_table(X)))
    )
    weights = table["weight"] / table["weight"][table["weight"] > 0].mean()
    sample = Sample.of(points, training.target.codes(table["kind"]), 5, weights.to_numpy())
    planes, criterion = rng.normal(size=(4, sample.x.shape[1])), Criterion(1, 0.1)
    share = training.population.count / training.sample.weights.sum()
    value, gradient = (share * part for part in PopulationPosterior(training, criterion)(planes))
    expected = SoftPosterior(sample, criterion, (4,))(planes)
    assert value == pytest.approx(expected[0], rel=1e-6)
    np.testing.assert_allclose(gradient, expected[1], atol=1e-5 * np.abs(gradient).max())


@pytest.mark.parametrize(
    ("method", "form"),
    [("dc", "array"), ("dc", "grid"), ("som", "dataarray"), ("ac", "frame"), ("ac", "grid")],
)
def test_any_lazy_table_gives_the_quality_of_one_in_memory(client, table, form, method):
    model = {
        "dc": DC(4),
        "som": dcviz.LearningMetricSOM((5, 5), density="logistic"),
        "ac": dcviz.AssociativeClustering(3),
    }[method]
    X, y = table[FEATURES], table["a"].rename("y") + table["b"] if method == "ac" else table["kind"]
    if form == "frame":
        parts = [
            X.assign(y=y)[a:b] for a, b in [(0, 70_000), (0, 0), (70_000, 70_009), (70_009, N)]
        ]
        both = dd.from_delayed(list(map(dask.delayed, parts)), parts[1], verify_meta=False)
        lazy = both[FEATURES], both["y"]
    elif form == "grid":
        columns = X.assign(y=y).items()
        grid = xr.Dataset(
            {name: (("i", "j"), own.to_numpy().reshape(400, -1)) for name, own in columns}
        )
        lazy = grid[FEATURES].chunk(i=150, j=200), grid["y"].T.chunk(i=400)
    elif form == "dataarray":
        lazy = (
            xr.DataArray(chunked(X), {"f": FEATURES}, ("row", "f")).T.chunk(f=2),
            xr.DataArray(y.to_numpy(), dims="row", name="y"),
        )
    else:
        lazy = chunked(X), chunked(y.to_numpy(object if method != "ac" else float))
    expected = model.fit(X, y).score(X, y)  # a grid's blocks put the rows in another order
    assert model.fit(*lazy).score(*lazy) == pytest.approx(
        expected, rel=0.03 if form == "grid" else 1e-3
    )
    assert model.result_["contingency"].sum() == N
    assert model.result_.sizes["row"] == 0
    labels = model.predict(lazy[0])
    assert dask.is_dask_collection(labels)
    np.testing.assert_array_equal(np.ravel(labels.compute()), model.predict(X))
    if method == "dc":
        np.testing.assert_allclose(
            np.reshape(np.asarray(model.transform(lazy[0]).compute()), (N, 4)), model.transform(X)
        )
    if method == "ac":
        np.testing.assert_array_equal(
            np.ravel(model.predict_y(lazy[1]).compute().T), model.predict_y(y)
        )


@pytest.mark.parametrize("output", ["out.parquet", "out.csv"])
def test_the_commands_stream_a_folder(client, table, tmp_path, monkeypatch, output):
    monkeypatch.chdir(tmp_path)
    dd.from_pandas(table, 6).to_parquet(tmp_path / "in", write_index=False)
    where = f"--scheduler {client.scheduler.address}" * (output == "out.parquet")
    for line in (
        f"fit in --target kind --ignore weight --clusters 4 --model m.nc --output {output}"
        + " --report r.html" * (output == "out.csv"),
        f"predict m.nc in --output again{output}",
    ):
        result = CliRunner().invoke(app, f"{line} {where}".split())
        assert (result.exit_code, "130,000 rows" in result.output) == (0, True), result.output
    expected = table.assign(cluster=dcviz.load("m.nc").predict(table))
    for name in (output, f"again{output}"):
        written = dcviz.read_table(name)[list(expected)]
        pd.testing.assert_frame_equal(written, expected, check_dtype=False)


def test_a_fit_survives_the_loss_of_a_worker(client, table, tmp_path):
    X, y, mark = chunked(table[FEATURES]), chunked(table["kind"].to_numpy(str)), tmp_path / "mark"
    expected = DC(4, refine=1).fit(X, y)

    def dying(block):
        import os

        if mark.exists() and len(block) == 17:
            mark.unlink()
            os._exit(1)
        return block

    model = DC(4, refine=1)
    steps = model.iter_fit(X.map_blocks(dying, meta=X._meta), y)
    mark.touch()
    list(steps)
    assert not mark.exists()
    xr.testing.assert_identical(model.result_, expected.result_)


def test_rare_keywords_misplaced_rows_and_differing_files_are_noticed(table, tmp_path):
    keywords = [[kind] for kind in table["kind"][:-1]] + [["once", "z"]]
    assert "once" in DC(2).fit(table[FEATURES], keywords).result_["category"]
    with pytest.raises(ValueError, match="do not line up"):
        DC(2).fit(table[FEATURES].to_xarray().chunk(50_000), table["kind"][::-1])
    table[:99].drop(columns="b").to_parquet(tmp_path / "1.parquet")
    table[-99:].to_parquet(tmp_path / "2.parquet")
    assert (
        "has the column 'b'"
        in CliRunner().invoke(app, ["fit", str(tmp_path), "--target", "kind"]).output
    )
