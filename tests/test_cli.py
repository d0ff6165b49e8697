import re
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import dcviz
from dcviz.app.runtime import server
from dcviz.cli import app, process


def run(line):
    return CliRunner().invoke(app, line.split())


@pytest.fixture(autouse=True)
def folder(stripes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = stripes[:400]
    table.assign(lon=table["signal"], lat=table["noise"]).to_csv("in.csv", index=False)
    return tmp_path


@pytest.mark.parametrize(
    "roles",
    ["--target KIND --method rules", "--target kind --method som --set shape=4,4",
     "--coords lon,lat --paired kind --regions r.geojson --report r.html",
     "--target kind --coords lon,lat", "--features signal --paired lon,lat --set vq_weight=0.2"],
)  # fmt: skip
def test_fit_and_predict_agree(roles, folder):
    fitted = run(f"fit in.csv {roles} --clusters 2 --model m.nc --output a.csv")
    assert fitted.exit_code == 0, fitted.output
    assert "of 400 rows" in fitted.stdout
    # Beside features, a location makes rows depend on each other.
    assert f"on unseen {'rows' if '--coords' in roles else 'areas'}" in fitted.stdout
    assert run("predict m.nc in.csv --output b.xlsx").exit_code == 0
    first, second = pd.read_csv("a.csv"), pd.read_excel("b.xlsx", engine="openpyxl")
    second = second.drop(columns="unusual")
    pd.testing.assert_frame_equal(first[second.columns], second)
    pd.testing.assert_frame_equal(first.iloc[:, :5], pd.read_csv("in.csv"))


def test_the_model_is_the_estimator_on_all_rows(stripes):
    stripes.assign(a=-stripes["signal"], b=-stripes["noise"]).to_csv("in.csv", index=False)
    result = run("fit in.csv --target kind --clusters 4 --ignore a,b --output a.csv")
    model = dcviz.DiscriminativeClustering(4).fit(stripes[["signal", "noise"]], stripes["kind"])
    np.testing.assert_array_equal(pd.read_csv("a.csv")["cluster"], model.labels_)
    assert "signal restates the target" in result.stdout
    assert "Left out by choice: a, b." in result.stdout


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit none.csv --target kind", "no file"),
        ("none.csv", "no file"),
        ("in.csv --target kinds", "Did you mean"),
        ("fit in.csv", "name a target"),
        ("fit in.csv --target kind --clusters 501", "from 1 to 500"),
        ("fit in.csv --target kind --clusters many", "whole number"),
        ("fit in.csv --target kind --bogus", "No such option"),
        ("fit in.csv --target kind --set x=1", "no setting 'x'"),
        ("fit in.csv --target kind --output ./in.csv", "also being read"),
        ("fit in.csv --target kind --report link.csv", "also being read"),
        ("fit in.csv --target kind --output a.csv --model a.csv", "also being written"),
        ("fit in.csv --target kind --output no/a.csv", "does not exist"),
        ("fit in.csv --target kind --output a.pdf", "must end in"),
        ("fit in.csv --target kind --clusters 2 --output a.csv --regions r.geojson", "geographic"),
        ("fit in.csv --target kind --sql q.sql --dialect oracle", "'postgres'"),
        ("fit in.csv --target kind --rename Loyal", "NUMBER=NAME"),
        ("fit in.csv --target kind --settings in.csv", "no settings file"),
        ("fit in.csv --target signal --event kind", "must say yes or no"),
        ("fit in.csv --target kind --figure a.gif", ".pdf, .svg or .png"),
        ("fit in.csv --target kind --view segments", "needs a --figure"),
        (
            "fit in.csv --target kind --clusters 2 --output a.csv --figure a.svg --view x",
            "'segments'",
        ),
        ("fit dates.csv --target b", "--day-first for day first"),
        ("predict in.csv in.csv", "not a dcviz model"),
    ],
)
def test_bad_input_gets_one_line_and_nothing_is_written(line, cause, folder):
    (folder / "link.csv").hardlink_to("in.csv")
    (folder / "dates.csv").write_text("a,b\n1/2/2024,x\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run(line)
    assert result.exit_code != 0
    (message,) = result.output.splitlines()
    assert cause in message
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_predict_reads_a_file_as_fit_did(folder, rng):
    pain, sums = rng.choice(["None", "Mild", "1.10"], 400), rng.integers(500, 3000, 400)
    table = pd.DataFrame({"pain": pain, "sum": [f"{n:,}".replace(",", ".") for n in sums]})
    table.assign(y=(pain == "None") + 2 * (sums > 1000)).to_csv("a.csv", index=False)
    run("fit a.csv --target y --clusters 4 --decimal , --model m.nc --output fitted.csv")
    for kind in ("None", "1.10"):
        table[pain == kind].to_csv("b.csv", index=False)
        run("predict m.nc b.csv --output new.csv")
        np.testing.assert_array_equal(
            pd.read_csv("new.csv")["cluster"], pd.read_csv("fitted.csv")["cluster"][pain == kind]
        )


def test_a_model_is_handed_over_and_watched(stripes, folder):
    stripes[:300].to_csv("May loans.csv", index=False)
    line = "--target kind --clusters 3 --rename 2=Top --model m.nc --segments s.csv --sql q.sql"
    arguments = ["fit", "May loans.csv", *line.split(), "--dialect", "sqlite"]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert "Top" in pd.read_csv("s.csv")["name"].tolist()
    new = stripes[300:]
    new.to_csv("new.csv", index=False)
    said = run("predict m.nc new.csv --output a.csv --explain").stdout
    assert "No column has shifted" in said
    assert re.search(r"In 600 rows, kind = \w+ is 3\d%, where 3\d% was expected", said)
    found = pd.read_csv("a.csv")
    assert list(found.columns[3:7]) == ["cluster", "cluster_name", "unusual", "runner_up"]
    assert found["unusual"].mean() < 0.03
    with closing(sqlite3.connect(":memory:")) as database:
        new.to_sql("May loans", database, index=False)
        printed = CliRunner().invoke(app, ["sql", "m.nc", "May loans", "--dialect", "sqlite"])
        assert printed.stdout == (folder / "q.sql").read_text()
        pd.testing.assert_frame_equal(pd.read_sql(printed.stdout, database), found.iloc[:, :5])

    new.assign(noise=new["noise"] / 100).to_csv("new.csv", index=False)
    said = run("predict m.nc new.csv").stdout
    assert "noise has shifted: 100% are from" in said
    assert "most of them in noise" in said
    assert "shifted" not in run("predict m.nc new.csv --no-check").stdout


def test_a_rate_says_how_many_labelled_rows_it_rests_on(stripes):
    stripes[:400].assign(kind=stripes["kind"][:150]).to_csv("a.csv", index=False)
    said = run("fit a.csv --target kind --clusters 2").stdout
    counts = re.findall(r"^ +[01] +\d+ +\d+% +(\d+) ", said, re.MULTILINE)
    assert "labelled" in said.splitlines()[3]
    assert sum(map(int, counts)) == 150


def test_an_older_model_predicts_and_asks_for_a_refit(folder):
    shutil.copy(Path(__file__).parent / "saved" / "1-dc.nc", "old.nc")
    (folder / "a.csv").write_text("lon,lat,tail,gäp $,town,day\n25,60,0,1,a,2020-02-03\n", "utf-8")
    assert "Refit it" in run("predict old.nc a.csv --output b.csv").stdout
    assert pd.read_csv("b.csv").columns[-1] == "cluster"


@pytest.mark.parametrize(
    ("roles", "outcome", "title"),
    [
        ("--target time --event end=gone", "survival", "the hazard ratio of end=gone"),
        ("--target visits --exposure time", "counts", "mean visits per time"),
        ("--target time,visits", "amounts", "mean time"),
        ("--target visits --outcome classes", "classes", "visits = "),
    ],
)
def test_any_outcome_is_fitted_and_compared(roles, outcome, title, rng):
    x = rng.integers(2, size=400)
    table = pd.DataFrame({"x": x, "time": rng.gamma(9, 1 + x), "visits": rng.poisson(1 + 5 * x)})
    table.assign(end=rng.choice(["gone", "here"], 400)).to_csv("a.csv", index=False)
    assert (
        run(f"fit a.csv {roles} --features x --clusters 2 --set vq_weight=1 --model m.nc").exit_code
        == 0
    )
    assert dcviz.load("m.nc").result_.attrs.get("outcome", "classes") == outcome
    assert f"In 400 rows, {title}" in run("predict m.nc a.csv").stdout
    if outcome == "survival":
        table.assign(end="gone", time=-1).to_csv("a.csv", index=False)
        assert "Outcomes were not compared" in run("predict m.nc a.csv --output b.csv").stdout


def test_saved_settings_give_the_same_analysis(stripes, monkeypatch):
    stripes[:400].assign(more=stripes["noise"] ** 2).to_csv("a.csv", sep="|", index=False)
    line = "fit a.csv --separator | --target kind --method rules --clusters 3 --ignore noise"
    first = run(f"{line} --save-settings s.json --output first.csv")
    second = run("fit a.csv --settings s.json --output second.csv")
    assert first.stdout.splitlines()[:6] == second.stdout.splitlines()[:6]
    pd.testing.assert_frame_equal(pd.read_csv("first.csv"), pd.read_csv("second.csv"))
    run("fit a.csv --settings s.json --method dc --clusters 2 --ignore more --model m.nc")
    model = dcviz.load("m.nc")
    assert (repr(model), list(model.feature_names_in_)) == (
        "DiscriminativeClustering(n_clusters=2)",
        ["signal"],
    )
    assert "lacks the column 'more'" in run("fit in.csv --settings s.json --separator ,").output

    served = []
    monkeypatch.setattr(server, "serve", lambda *given, **_: served.extend(given))
    assert run("a.csv --settings s.json --groups noise").exit_code == 0
    wanted = {"algorithm": "rules", "n_clusters": 3, "target": "kind", "groups": "noise"}
    assert served[1].items() >= wanted.items()
    assert run("").exit_code == 0
    assert served[2].origin.name == "churn"


def test_a_port_in_use_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run(f"--port {taken.getsockname()[1]} --no-browser")
    assert result.exit_code == 1
    assert "--port" in result.output


def test_figures_show_their_views_at_the_width_asked_for(folder):
    line = "--figure a.svg --view segments --figure b.svg --figure-width 127 --rename 0=Loyal"
    result = run(f"fit in.csv --target kind --clusters 2 {line}")
    assert "Wrote a.svg, b.svg." in result.output
    first, second = ((folder / name).read_text("utf-8") for name in ("a.svg", "b.svg"))
    assert "Loyal" in first
    assert 'width="360pt"' in first
    assert first != second


def test_a_deferred_module_is_loaded_on_first_use(folder, monkeypatch):
    (folder / "deferred_module.py").write_text("open('loaded', 'x').close(); answer = 42")
    monkeypatch.syspath_prepend(folder)
    with process.deferring("deferred_module"):
        import deferred_module
    assert "deferred_module" not in sys.modules
    assert not (folder / "loaded").exists()
    assert deferred_module.answer == sys.modules["deferred_module"].answer == 42
    del sys.modules["deferred_module"]


def loaded_by(line):
    """Run the program, and return what it printed and the modules that it had by its end."""
    code = (
        "import atexit, sys; from dcviz.cli import app;"
        "atexit.register(lambda: print(*filter(sys.modules.get, sys.modules), file=sys.stderr));"
        "app()"
    )
    command = [sys.executable, "-c", code, *line.split()]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    return result.stdout, set(result.stderr.split())


def test_a_command_loads_only_the_libraries_that_its_job_needs():
    said, modules = loaded_by("--help")
    assert "predict" in said
    assert "numpy" not in modules

    idle = {"bokeh", "chardet", "dask", "geopandas", "matplotlib", "panel", "pyarrow.dataset"}
    idle |= {"pyarrow.parquet", "pyogrio", "pyproj", "sqlglot", "xlsxwriter"}
    said, modules = loaded_by("fit in.csv --target kind --clusters 2 --output a.csv --model m.nc")
    assert "Wrote a.csv" in said
    assert "xarray" in modules
    assert not idle & modules

    said, modules = loaded_by("predict m.nc in.csv --output b.csv")
    assert "Wrote b.csv" in said
    assert not idle & modules
