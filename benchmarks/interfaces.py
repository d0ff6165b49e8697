"""Every estimator, outcome and export, through every interface: seconds (extra MB).

A table is one of those named below, or a made-up one as ROWS,COLUMNS,OUTCOME. Its outcome is a
number of classes, "amounts", "counts" or "survival". Unless it has over two classes, it is like a
usual table, with categories, gaps and an ID. By default the tables are churn and three small ones
for the other outcomes, or with a folder the real tables in it.
"""

import argparse
import re
import tempfile
import time
import warnings
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

import dcviz
from benchmarks.common import extra_memory, header, made_up, show
from benchmarks.reading import command
from dcviz.app.runtime.memory import release

K = 8
DEFAULT_TABLES = ["churn", "1000,12,amounts", "1000,12,counts", "1000,12,survival"]
# The default run is short, so after churn it has only the rows that an outcome changes most.
BY_OUTCOME = "fit (DC|rules|SOM|regions)|summarize|monitor|choosing K|report"
# The roles of the folder's tables, and the columns that restate their target.
REAL = {
    "lending_club": {"target": "Class"},
    "mlc_churn": {"target": "churn"},
    "attrition": {"target": "Attrition"},
    "caravan": {"target": "Purchase"},
    "diamonds": {"target": "cut"},
    "wage": {"target": "wage"},
    "doctor_visits_nmes": {"target": "visits"},
    "rotterdam": {"target": "dtime", "event": "death"},
}
RESTATING = ["rtime", "recur"]
EXPORTS = {
    "rows as CSV": "rows.csv",
    "rows as Parquet": "rows.parquet",
    "rows as Excel": "rows.xlsx",
    "SQL": "query.sql",
    "report": "report.html",
    "figure": "figure.pdf",
    "zip": "all.zip",
}
# Past this many cells, a workbook takes minutes.
MOST_EXCEL_CELLS = 2_000_000


def made_up_table(n_rows, n_columns, outcome):
    X, y = made_up(n_rows, n_columns, int(outcome) if outcome.isdecimal() else 2)
    frame, rng = pd.DataFrame(X).add_prefix("x"), np.random.default_rng(0)
    if not outcome.isdecimal() or outcome == "2":
        for name in frame.columns[2::3]:
            frame[name] = pd.cut(frame[name], 5, labels=list("abcde")).astype(str)
        frame = frame.assign(x0=frame["x0"].mask(frame.index % 20 == 0), customer_id=frame.index)
    if outcome == "survival":
        times = rng.exponential(1 + 2 * y)
        return frame.assign(y=times.clip(max=3), end=times < 3), {"target": "y", "event": "end"}
    targets = {"amounts": rng.normal(y), "counts": rng.poisson(1 + 3 * y)}
    return frame.assign(y=targets.get(outcome, np.char.add("c", y.astype(str)))), {"target": "y"}


def table_named(name, folder):
    """Return a table, and the roles of its columns."""
    if name == "churn":
        return dcviz.datasets.load("churn"), {"target": "churn"}
    if name in REAL:
        table = dcviz.read_table(folder / f"{name}.csv.gz")
        return table.drop(columns=RESTATING, errors="ignore"), REAL[name]
    n_rows, n_columns, outcome = name.split(",")
    return made_up_table(int(n_rows), int(n_columns), outcome)


class Case:
    """A table, and what several jobs on it need, which is made on first use and never timed."""

    def __init__(self, table, roles, folder):
        self.table, self.roles, self.folder = table, roles, folder
        self.X, self.y = table.drop(columns=list(roles.values())), table[roles["target"]]
        if "event" in roles:
            self.y = dcviz.Survival(self.y, table[roles["event"]])
        # The two columns with the most values stand in for a location.
        numbers = self.X.select_dtypes("number").filter(regex="(?<!id)$").dropna(axis=1)
        self.places = numbers[numbers.nunique().nlargest(2).index]
        self.others = self.X.drop(columns=self.places.columns)

    @cached_property
    def model(self):
        return dcviz.DiscriminativeClustering(K, progress=False).fit(self.X, self.y)

    @cached_property
    def saved(self):
        self.model.save(path := self.folder / "model.nc")
        return path

    @cached_property
    def csv(self):
        self.table.to_csv(path := self.folder / "table.csv", index=False)
        return path

    def explore(self, **settings):
        explorer = dcviz.explore(self.table, **self.roles, **settings)
        explorer.__panel__()
        return explorer.wait()

    @cached_property
    def explorer(self):
        return self.explore(n_clusters=K)

    def fit_command(self):
        roles = [f"--{role}={name}" for role, name in self.roles.items()]
        return partial(command, "fit", self.csv, *roles, "--output", self.folder / "fitted.csv")


def fit(estimator, *counts, sides=lambda case: (case.X, case.y), **settings):
    return lambda case: partial(estimator(*counts, progress=False, **settings).fit, *sides(case))


def slider(case):
    explorer = case.explorer
    return lambda: explorer.param.update(n_clusters=K + 1) and explorer.wait()


def export(file, case):
    if file.endswith(".xlsx") and case.table.size > MOST_EXCEL_CELLS:
        return None
    return partial(case.explorer.export, case.folder / file)


# Each takes a case, and returns the call to time.
JOBS = {
    "fit DC": fit(dcviz.DiscriminativeClustering, K),
    "fit rules": fit(dcviz.DiscriminativeRules, K),
    "fit SOM": fit(dcviz.LearningMetricSOM),
    "fit topographic DC": fit(dcviz.TopographicDC),
    "fit Fisher K-means": fit(dcviz.FisherKMeans, K),
    "fit MDA2": fit(dcviz.MDA2, K),
    "fit the metric": fit(dcviz.LearningMetric),
    "fit AC": fit(dcviz.AssociativeClustering, sides=lambda case: (case.places, case.others)),
    "fit regions": fit(
        dcviz.Regionalization, K, geographic="planar", sides=lambda case: (case.places, case.y)
    ),
    "predict": lambda case: partial(case.model.predict, case.X),
    "score": lambda case: partial(case.model.score, case.X, case.y),
    "explain": lambda case: partial(case.model.explain, case.X),
    "unusual": lambda case: partial(case.model.unusual, case.X),
    "monitor": lambda case: partial(dcviz.monitor, case.model, case.X, case.y),
    "summarize": lambda case: partial(dcviz.summarize, case.model, case.X, case.y),
    "plot_profiles": lambda case: partial(dcviz.plot_profiles, case.model, case.X, case.y),
    "compare, 3 folds": lambda case: partial(
        dcviz.compare, case.X, case.y, K, n_folds=3, progress=False
    ),
    "to_sql": lambda case: partial(case.model.to_sql, "rows"),
    "save": lambda case: partial(case.model.save, case.folder / "again.nc"),
    "load": lambda case: partial(dcviz.load, case.saved),
    "explorer: DC, choosing K": lambda case: case.explore,
    "explorer: rules": lambda case: partial(case.explore, algorithm="rules"),
    "explorer: SOM": lambda case: partial(case.explore, method="som"),
    "explorer: slider, settled": slider,
    "explorer: select": lambda case: partial(case.explorer.select, 1),
    **{f"export: {name}": partial(export, file) for name, file in EXPORTS.items()},
    "read_table": lambda case: partial(dcviz.read_table, case.csv),
    "command: fit": Case.fit_command,
    "command: predict": lambda case: partial(
        command, "predict", case.saved, case.csv, "--output", case.folder / "new.csv"
    ),
}


def measured(work):
    if work is None:
        return "–"
    release()
    with extra_memory() as peak:
        start = time.perf_counter()
        work()
        seconds = time.perf_counter() - start
    memory = f" ({peak[0] / 1e6:.0f})" if peak[0] > 50e6 else ""
    return (f"{seconds:.2g}" if seconds < 10 else f"{seconds:.0f}") + memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", nargs="?", type=Path, help="folder of .csv.gz tables")
    parser.add_argument("--tables", nargs="+", help=f"churn, {', '.join(REAL)}, or as 5000,20,2")
    parser.add_argument("--only", default="", help="a regular expression for the rows to run")
    arguments = parser.parse_args()
    names = arguments.tables or (["churn", *REAL] if arguments.reference else DEFAULT_TABLES)
    if arguments.reference is None and set(names) & set(REAL):
        parser.error("The real tables need their folder.")
    warnings.simplefilter("ignore", UserWarning)
    with tempfile.TemporaryDirectory() as root:
        # So that no row but a command's includes imports.
        warm = Case(*made_up_table(200, 4, "2"), Path(root))
        for file in EXPORTS.values():
            export(file, warm)()
        cases = [
            Case(*table_named(name, arguments.reference), Path(tempfile.mkdtemp(dir=root)))
            for name in names
        ]
        header("", *names)
        for title, job in JOBS.items():
            if re.search(arguments.only, title):
                is_brief = names is DEFAULT_TABLES and not arguments.only
                own = cases[:1] if is_brief and not re.search(BY_OUTCOME, title) else cases
                show(title, *(measured(job(case)) for case in own), *[""] * (len(cases) - len(own)))


if __name__ == "__main__":
    main()
