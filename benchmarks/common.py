"""Tables, timing and printing that the benchmarks share."""

import argparse
import statistics
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn import datasets as toys

import dcviz


def reference_folder(description):
    """Read the one optional argument: a folder with the tables that are not bundled."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("reference", nargs="?", type=Path, help="folder of .csv.gz tables")
    return parser.parse_args().reference


def bundled(name):
    table, about = dcviz.datasets.load(name), dcviz.datasets.describe(name)
    return table.drop(columns=[about.target, *about.ignore]), table[about.target]


def real_tables(folder):
    """Return (X, y) by name: the bundled sets, scikit-learn's, and those in `folder`."""
    tables = {name: bundled(name) for name in ("letter", "vowels", "bankruptcy")}
    for name in ("iris", "wine", "breast_cancer", "digits"):
        tables[name] = getattr(toys, f"load_{name}")(return_X_y=True, as_frame=True)
    targets = {
        "bankruptcy_polish_year5": "bankrupt",
        "phoneme_timit": "phoneme",
        "yeast_eisen": "process_top12",
        "yeast_spellman": "phase",
    }
    for name, target in targets.items() if folder else ():
        table = pd.read_csv(folder / f"{name}.csv.gz")
        tables[name] = table.drop(columns=target).select_dtypes("number"), table[target]
    return tables


def mixed_tables(folder):
    """Return (X, y) by name: the tables in `folder`, or beside it, that have categories too."""
    targets = {
        "telco_churn": "churn",
        "lending_club": "Class",
        "mlc_churn": "churn",
        "attrition": "Attrition",
        "caravan": "Purchase",
        "diamonds": "cut",
    }
    tables = {}
    for name, target in targets.items() if folder else ():
        path = folder / f"{name}.csv.gz"
        table = pd.read_csv(path if path.exists() else folder.parent / "bundle" / path.name)
        tables[name] = table.drop(columns=target), table[target]
    return tables


def flat_tables():
    """Return tables of two to four columns, in which many cells must share few dimensions."""
    letters, letter = bundled("letter")
    sounds, vowel = bundled("vowels")
    homes = dcviz.datasets.load("california")
    counties = dcviz.datasets.load("counties")
    income = homes.filter(regex="(?i)inc").iloc[:, 0]
    return {
        "California's map": (homes[["lon", "lat"]], pd.qcut(income, 4, labels=False)),
        "counties' map": (counties[["lon", "lat"]], counties["state"]),
        "letter, 4 columns": (letters.iloc[:, [6, 10, 12, 14]], letter),
        "vowels, 2 columns": (sounds.iloc[:, :2], vowel),
    }


def awkward_tables():
    """Return made-up tables with a few huge outliers, very rare classes, and many columns."""
    rng = np.random.default_rng(7)
    shapes = {
        "outliers": {"n_samples": 2000, "n_features": 12},
        "rare classes": {
            "n_samples": 6000,
            "n_features": 12,
            "weights": [0.96, 0.03, 0.008, 0.002],
        },
        "200 rows × 1,000": {
            "n_samples": 200,
            "n_features": 1000,
            "n_redundant": 20,
            "class_sep": 2,
        },
    }
    tables = {}
    for name, shape in shapes.items():
        X, y = toys.make_classification(n_informative=5, n_classes=4, random_state=7, **shape)
        if name == "outliers":
            X[rng.integers(len(X), size=10), rng.integers(12, size=10)] = 1e7
        tables[name] = pd.DataFrame(X), pd.Series(y)
    return tables


def timed(function, *arguments):
    """Return the seconds taken and the result. The pause lets other thread pools stop spinning."""
    time.sleep(0.25)
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def median_time(function, *arguments, repeats=5):
    function(*arguments)
    return statistics.median(timed(function, *arguments)[0] for _ in range(repeats))


def show(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    print()
    show(*cells)
    print("|---" * len(cells) + "|")


def made_up(n_rows, n_columns, n_classes, rows_seed=0):
    """Return X and y of a kind that nothing was tuned on: skewed columns, and curved classes."""
    rng, rows = np.random.default_rng(11), np.random.default_rng(rows_seed)
    X = rows.standard_normal((n_rows, n_columns))
    hidden = np.tanh(X[:, :12] @ rng.normal(size=(min(n_columns, 12), 6)) / 2)
    hidden += 0.25 * rows.standard_normal(hidden.shape)
    centres = rng.uniform(-1, 1, (n_classes, 6))
    y = (hidden @ centres.T - np.sum(centres**2, axis=1) / 2).argmax(axis=1)
    X[:, 1::4] = np.exp(X[:, 1::4] / 2)
    return X, y


@contextmanager
def extra_memory():
    """Yield a list whose one item ends as the most bytes that the block added to the process."""
    process, peak, done = psutil.Process(), [0], threading.Event()
    start = process.memory_info().rss

    def watch():
        while not done.wait(0.005):
            peak[0] = max(peak[0], process.memory_info().rss - start)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
