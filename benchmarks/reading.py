"""`read_table` against `pandas.read_csv`, and the commands against a process that only imports.

Each pair takes turns, and the least of its times is shown.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import dcviz
from benchmarks.common import header, made_up, show, timed

TURNS = 3


def command(*arguments):
    program = Path(sys.executable).with_name("dcviz")
    subprocess.run([program, *arguments], check=True, capture_output=True)


def python(code):
    subprocess.run([sys.executable, "-c", code], check=True)


def least_times(*works):
    return np.min([[timed(work)[0] for work in works] for _ in range(TURNS)], axis=0)


def tables(n_rows):
    """Yield a name and a table, whose rows are made up or drawn from a bundled one."""
    rng = np.random.default_rng(0)
    yield (
        "16 numbers of 5 decimals",
        pd.DataFrame(made_up(n_rows, 16, 2)[0].round(5)).add_prefix("x"),
    )
    draw = partial(pd.DataFrame.sample, n=n_rows, replace=True, random_state=0, ignore_index=True)
    yield "Letter: 16 small integers and a class", draw(dcviz.datasets.load("letter"))
    ids = np.char.add("C", rng.permutation(n_rows).astype(str))
    days = np.datetime64("2015-01-01") + rng.integers(3000, size=n_rows)
    mixed = draw(dcviz.datasets.load("churn")).assign(id=ids, since=days.astype(str))
    yield "churn: categories, gaps, a date and an ID", mixed


def reading(n_rows, folder):
    header(f"{n_rows:,} rows", "`read_table`, s", f"pandas {pd.__version__}, s", "ratio")
    unquoted = csv.WriteOptions(quoting_style="none")
    for name, table in tables(n_rows):
        csv.write_csv(pa.table(table), path := folder / "table.csv", unquoted)
        own, peer = least_times(partial(dcviz.read_table, path), partial(pd.read_csv, path))
        show(name, f"{own:.2f}", f"{peer:.2f}", f"{own / peer:.2f}")


def processes(folder):
    table, model, output = (folder / name for name in ("churn.csv", "model.nc", "labelled.csv"))
    dcviz.datasets.load("churn").to_csv(table, index=False)
    fit = partial(command, "fit", table, "--target", "churn")
    fit("--model", model)
    works = {
        "`import pandas, sklearn`": partial(python, "import pandas, sklearn"),
        "`import pandas, sklearn.cluster`": partial(python, "import pandas, sklearn.cluster"),
        "`dcviz fit`, CSV to CSV": partial(fit, "--output", output),
        "`dcviz predict`, CSV to CSV": partial(
            command, "predict", model, table, "--output", output
        ),
        "`dcviz --help`": partial(command, "--help"),
        "`import dcviz`": partial(python, "import dcviz"),
    }
    times = least_times(*works.values())
    header("a process, on churn", "s", "ratio to the first")
    for name, seconds in zip(works, times, strict=True):
        show(name, f"{seconds:.2f}", f"{seconds / times[0]:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["reading", "processes"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        if arguments.only != "processes":
            reading(arguments.rows, Path(temporary))
        if arguments.only != "reading":
            processes(Path(temporary))
