import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import dcviz
from dcviz.cli import app


def run(line):
    return CliRunner().invoke(app, line.split())


@pytest.fixture(autouse=True)
def folder(stripes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stripes.assign(lon=stripes["signal"], lat=stripes["noise"]).to_csv("in.csv", index=False)
    return tmp_path


@pytest.mark.parametrize(
    "roles",
    ["--target KIND", "--target kind --method som",
     "--coords lon,lat --paired kind --regions r.geojson",
     "--target kind --coords lon,lat", "--features signal --paired lon,lat --set vq_weight=0.2"],
)  # fmt: skip
def test_fit_and_predict_agree(roles, folder):
    fitted = run(f"fit in.csv {roles} --clusters 3 --model m.nc --output a.csv --report r.html")
    assert fitted.exit_code == 0, fitted.output
    assert "of 900 rows" in fitted.stdout
    # Beside features, a location makes rows depend on each other.
    assert f"on unseen {'rows' if '--coords' in roles else 'areas'}" in fitted.stdout
    assert run("predict m.nc in.csv --output b.xlsx").exit_code == 0
    first, second = pd.read_csv("a.csv"), pd.read_excel("b.xlsx", engine="openpyxl")
    pd.testing.assert_frame_equal(first[second.columns], second)
    pd.testing.assert_frame_equal(first.iloc[:, :5], pd.read_csv("in.csv"))


def test_the_model_is_the_estimator_on_all_rows(stripes):
    stripes.assign(a=-stripes["signal"], b=-stripes["noise"]).to_csv("in.csv", index=False)
    result = run("fit in.csv --target kind --clusters 4 --ignore a,b --output a.csv")
    model = dcviz.DiscriminativeClustering(4).fit(stripes[["signal", "noise"]], stripes["kind"])
    np.testing.assert_array_equal(pd.read_csv("a.csv")["cluster"], model.labels_)
    assert "signal restates the target" in result.stdout
    assert "Left out: a, b." in result.stdout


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
        ("fit in.csv --target kind --output a.csv --regions r.geojson", "geographic"),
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
    pain, sums = rng.choice(["None", "Mild", "1.10"], 200), rng.integers(500, 3000, 200)
    table = pd.DataFrame({"pain": pain, "sum": [f"{n:,}".replace(",", ".") for n in sums]})
    table.assign(y=(pain == "None") + 2 * (sums > 1000)).to_csv("a.csv", index=False)
    run("fit a.csv --target y --clusters 4 --decimal , --model m.nc --output fitted.csv")
    for kind in ("None", "1.10"):
        table[pain == kind].to_csv("b.csv", index=False)
        run("predict m.nc b.csv --output new.csv")
        np.testing.assert_array_equal(
            pd.read_csv("new.csv")["cluster"], pd.read_csv("fitted.csv")["cluster"][pain == kind]
        )


def test_a_port_in_use_is_explained():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run(f"--port {taken.getsockname()[1]} --no-browser")
    assert result.exit_code == 1
    assert "--port" in result.output


def test_help_loads_no_numerical_library():
    code = "from dcviz.cli import app; app(['--help'])"
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", code], capture_output=True, text=True
    )
    assert "predict" in result.stdout
    assert "numpy" not in result.stderr
