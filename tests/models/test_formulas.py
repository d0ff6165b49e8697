"""SQL and spreadsheet formulas give `predict`'s clusters, when the real programs run them."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import psycopg
import pytest
import sqlglot
from psycopg import sql
from sqlglot import exp

import dcviz
from dcviz.io import writing
from dcviz.models.formulas import spreadsheet
from dcviz.models.formulas.calculation import calculation_of
from dcviz.models.partitions import VoronoiCells
from dcviz.models.rules import DiscriminativeRules

TABLE = 'new "rows"; --'
PLAN, INCOME, AGE = 'plan\'s "kind" [a]', "income\n€ 100% ?", "select"
PLANS = ["Fiber optic", "it's", "No", "a\\b\nc", "Töölö", "hId", "hid", "=1*", "padded "]
RESPELT = [
    " Fiber optic",
    "FIBER  OPTIC",
    "fIber optic",
    "no",
    "No\t",
    "TÖÖLÖ\xa0",
    "HID",
    "padded",
]


def customers(n, seed):
    rng = np.random.default_rng(seed)
    plan, shop = rng.integers(len(PLANS), size=n), rng.integers(40, size=n)
    age, days = rng.integers(18, 80, n), rng.integers(0, 1500 * 24, n)
    income, member, zone = (
        np.exp(rng.normal(10, 1.5, n)),
        rng.random(n) < 0.4,
        rng.integers(3, size=n),
    )
    effects = plan % 2, shop % 3 == 0, np.abs(age - 50) < 12, days > 20_000, member, income > 4e4
    y = np.sum([*effects, zone == 1], axis=0) + rng.normal(0, 0.3, n)
    table = pd.DataFrame(
        {
            PLAN: np.array(PLANS, object)[plan],
            "shop": np.where(rng.random(n) < 0.05, None, [f"Shop {number}" for number in shop]),
            AGE: np.where(rng.random(n) < 0.08, -999, age),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "h"),
            "member": member,
            INCOME: np.where(rng.random(n) < 0.1, np.nan, income),
            "zone": pd.Categorical(zone * 1.0),
            "dc_shop": rng.normal(size=n),
        }
    )
    return table, np.digitize(y, [2.5, 3.5]).astype(str)


@pytest.fixture(scope="module")
def new():
    """Fresh rows with gaps in every column, unseen and respelt categories, and a blank row."""
    table, rng = customers(240, 1)[0], np.random.default_rng(2)
    table.loc[:99, PLAN] = [*RESPELT, "unseen", " "] * 10
    table.loc[90:129, "shop"] = ["SHOP 3", "shop 6 ", "Shop 77", ""] * 10
    table.loc[200:, "joined"] = pd.date_range("2021-01-01", periods=40, freq="MS")
    table = table.astype({"member": "boolean", "zone": float}).mask(rng.random(table.shape) < 0.07)
    table.loc[[0, 1]] = None
    table.loc[1, [AGE, PLAN]] = -999, " "
    return table.assign(lon=rng.uniform(170, 190, 240), lat=table["dc_shop"] * 5 + 60)


@pytest.fixture(scope="module")
def models(new):
    X, y = customers(1500, 0)
    places = new[["lon", "lat"]]
    fitted = {
        "planes": dcviz.DiscriminativeClustering(4).fit(X, y, groups=False),
        "rules": DiscriminativeRules(6, n_rules=30, max_conditions=6).fit(X, y, groups=False),
        "mixture": dcviz.MDA2(3).fit(X[:300], y[:300]),
        "map": dcviz.LearningMetricSOM((11, 12), fisher_mix=0).fit(X[[AGE, INCOME]][:400]),
        "regions": dcviz.DiscriminativeClustering(9, vq_weight=1, geographic=True).fit(
            places, new["lon"] > 180
        ),
        "one": dcviz.DiscriminativeClustering(1).fit(X[:200], y[:200]),
    }
    state = fitted["planes"].result_
    assert set(state["feature_role"].values) == {
        "number",
        "date",
        "level",
        "rate",
        "missing",
        "piece",
    }
    assert np.isfinite(state["scale_tail"]).any()
    assert (state["scale_flag_set"] >= 0).any()
    assert (
        len(
            {
                c.column
                for own in fitted["rules"]._partition().rules
                for r in own
                for c in r.conditions
            }
        )
        >= 6
    )
    return fitted


def cells(table):
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


@pytest.fixture(scope="module")
def postgres():
    """A server of its own, which listens only on a socket in its own folder."""
    programs = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if programs[0] is None:
        pytest.skip("PostgreSQL is not installed.")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [Path(programs[0]).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        run("initdb", "--no-sync", "--username=test", "--encoding=UTF8", "--locale=C", "-Atrust")
        run("pg_ctl", "start", "-o", f"-F -h '' -k {folder} -c timezone=Asia/Tokyo")
        try:
            with psycopg.connect(
                host=folder, user="test", dbname="postgres", autocommit=True
            ) as own:
                yield own
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(scope="module", params=["duckdb", "sqlite", "postgres"])
def database(request, new):
    """A dialect, and a connection that has the new rows in the types that are usual there."""
    if request.param == "duckdb":
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.register(TABLE, new)
            connection.execute("SET TimeZone = 'Asia/Tokyo'")
            yield request.param, connection
    elif request.param == "sqlite":
        with closing(sqlite3.connect(":memory:")) as connection:
            new.to_sql(TABLE, connection, index=False)
            yield request.param, connection
    else:
        connection, name = request.getfixturevalue("postgres"), sql.Identifier(TABLE)
        types = "text text integer timestamp boolean float8 smallint numeric float8 float8"
        pairs = zip(new.columns, types.split(), strict=True)
        columns = sql.SQL(", ").join(sql.Identifier(own) + sql.SQL(f" {t}") for own, t in pairs)
        connection.execute(sql.SQL("CREATE TABLE {} ({})").format(name, columns))
        with connection.cursor().copy(sql.SQL("COPY {} FROM STDIN").format(name)) as copy:
            for row in cells(new.astype({AGE: "Int64", "zone": "Int64"})):
                copy.write_row(row)
        yield request.param, connection


def answer(connection, query):
    cursor = connection.execute(query)
    return pd.DataFrame(cursor.fetchall(), columns=[own[0] for own in cursor.description])


@pytest.mark.parametrize("kind", ["planes", "rules", "mixture", "map", "regions", "one"])
def test_a_database_gives_the_clusters_of_predict(database, models, new, kind):
    (dialect, connection), model = database, models[kind]
    found, expected = answer(connection, model.to_sql(TABLE, dialect)), model.predict(new)
    assert list(found.columns) == [*new.columns, "cluster"]
    assert found["cluster"].tolist() == expected.tolist()
    assert expected[0] == expected[1] == -1


def test_names_are_a_column_of_their_own(database, models, new):
    (dialect, connection), names = database, {0: "it's */ \\", 2: "Töölö"}
    model = models["planes"].frozen().rename(names)
    found = answer(connection, model.to_sql([TABLE], dialect, column="group"))
    assert list(found.columns) == [*new.columns, "group", "group_name"]
    assert found["group_name"].fillna("").tolist() == [names.get(k, "") for k in model.predict(new)]


@pytest.mark.parametrize(
    ("value", "cluster"),
    [
        ("DATE '2024-03-01'", 0),
        ("TIMESTAMP '2024-03-01 00:00:01'", 1),
        ("TIMESTAMPTZ '2024-03-01 01:59:00+02:00'", 0),
        ("CAST('2024-02-29T23:01:00-01:00' AS TEXT)", 1),
    ],
)
def test_times_are_taken_in_utc_and_a_tie_goes_to_the_lower_number(database, value, cluster):
    days = pd.DataFrame({"day": pd.to_datetime(["2024-02-29", "2024-03-02"] * 2)})
    model = dcviz.DiscriminativeClustering(2, vq_weight=1).fit(days, [0, 1] * 2, groups=False)
    model = model._with_result(model.result_.assign(VoronoiCells(np.c_[[-1.0, 1]]).to_dataset()))
    dialect, connection = database
    value = "'{}'".format(value.split("'")[1]) if dialect == "sqlite" else value
    connection.execute(f"CREATE TABLE times AS SELECT {value} AS day")
    found = connection.execute(f"SELECT cluster FROM ({model.to_sql('times', dialect)}) AS own")
    assert found.fetchall() == [(cluster,)]
    connection.execute("DROP TABLE times")


def test_a_column_that_is_absent_is_an_error_and_not_a_text(models, new):
    with closing(sqlite3.connect(":memory:")) as connection:
        new.drop(columns="shop").to_sql("t", connection)
        with pytest.raises(sqlite3.OperationalError, match="shop"):
            connection.execute(models["planes"].to_sql("t", "sqlite"))


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "tsql"])
@pytest.mark.parametrize("kind", ["planes", "rules"])
def test_other_dialects_parse_and_keep_the_users_text(models, new, kind, dialect):
    text = models[kind].to_sql("sales.new rows", dialect)
    (query,) = sqlglot.parse(text, dialect)
    assert [(own.db, own.name) for own in query.find_all(exp.Table)] == [("sales", "new rows")]
    read = {own.name for own in query.find_all(exp.Column) if own.table == "source"}
    assert read == set(new.columns) - {"lon", "lat"}
    if kind == "planes":
        texts = {own.name for own in query.find_all(exp.Literal, exp.National)}
        assert texts >= set(PLANS)
    if dialect == "tsql":
        assert not query.find(exp.Greatest, exp.Asinh, exp.Boolean, exp.RegexpReplace)
        assert "'Töölö'" not in text.replace("N'Töölö'", "")


def test_a_wide_query_grows_as_clusters_times_features(rng):
    X = pd.DataFrame(rng.normal(size=(40, 520))).add_prefix("x").mask(rng.random((40, 520)) < 0.01)
    model = dcviz.DiscriminativeClustering(12, vq_weight=1).fit(X, np.arange(40) % 2)
    query = model.to_sql("t", "sqlite")
    assert len(query) < 520 * (12 * 60 + 300)
    with closing(sqlite3.connect(":memory:")) as connection:
        X.to_sql("t", connection, index=False)
        assert answer(connection, query)["cluster"].tolist() == model.labels_.tolist()


def test_what_has_no_formula_is_refused(stripes, models):
    X, y = stripes[["signal", "noise"]][:200], stripes["kind"][:200]
    with pytest.raises(ValueError, match="not flat"):
        dcviz.FisherKMeans(2).fit(X, y).to_sql("t")
    with pytest.raises(ValueError, match="documents"):
        dcviz.DiscriminativeClustering(2, geometry="sphere").fit(y + " words", y).to_sql("t")
    with pytest.raises(ValueError, match="'postgres'"):
        models["one"].to_sql("t", "postgress")
    with pytest.raises(ValueError, match="table must be a name"):
        models["one"].to_sql("sales.")


def test_libreoffice_gives_the_clusters_of_predict(models, new, tmp_path):
    if shutil.which("soffice") is None:
        pytest.skip("LibreOffice is not installed.")
    kinds, rows = ("planes", "rules", "regions"), new.iloc[np.r_[:30, 90:120, 200:220]]
    for kind in kinds:
        side, path = models[kind]._side(), tmp_path / f"{kind}.xlsx"
        names = [f"={number}" for number in range(len(side.partition))]
        steps = calculation_of(side.encoder, side.partition)
        writing.write(rows[:1], path, spreadsheet.sheets(steps, rows, [0] * len(rows), names))
        openpyxl.load_workbook(path).save(path)  # which drops the values that were stored
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "out"]
    files = [f"{kind}.xlsx" for kind in kinds]
    subprocess.run([*command, *files], cwd=tmp_path, check=True, capture_output=True)
    for kind in kinds:
        found = pd.read_excel(tmp_path / "out" / f"{kind}.xlsx", "formula", engine="openpyxl")
        expected = models[kind].predict(rows)
        assert found["cluster"].tolist() == expected.tolist()
        assert found["name"].fillna("").tolist() == [f"={k}" if k >= 0 else "" for k in expected]
