"""Every feature through every interface, by size of table, with K = 10: seconds (extra MB).

Arguments pick cases, as in `1000000,16,2`. Each case runs in a process of its own. With two
classes the frame is like a usual table: it has categories, gaps and an ID.
"""

import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import dcviz
from benchmarks.common import extra_memory, header, made_up, show
from dcviz.app.runtime.memory import release


def as_usual(frame):
    kinds = {name: pd.cut(frame[name], 5, labels=list("abcde")) for name in frame.columns[2::3]}
    frame = frame.assign(**{name: column.astype(str) for name, column in kinds.items()})
    return frame.assign(x0=frame["x0"].mask(frame.index % 20 == 0), customer_id=frame.index)


def measure(n_rows, n_columns, n_classes, folder):
    times = {}

    def run(name, work):
        release()
        with extra_memory() as peak:
            start = time.perf_counter()
            result = work()
            seconds = time.perf_counter() - start
        times[name] = f"{seconds:.2g}" if seconds < 10 else f"{seconds:.0f}"
        times[name] += f" ({peak[0] / 1e6:.0f})" * (peak[0] > 50e6)
        return result

    def command(line):
        subprocess.run(
            [Path(sys.executable).with_name("dcviz"), *line.split()],
            cwd=folder,
            check=True,
            capture_output=True,
        )

    warm = dcviz.explore(dcviz.datasets.load("bankruptcy"))  # imports are timed in `scale`
    warm.__panel__()
    warm.export(folder / "warm.zip")
    X, y = made_up(n_rows, n_columns, n_classes)
    frame, names = pd.DataFrame(X).add_prefix("x"), pd.Series(y, name="y").map("class {}".format)
    if n_classes == 2:
        frame = as_usual(frame)
    table, DC = frame.assign(y=names), dcviz.DiscriminativeClustering
    for form, sides in {"array": (X, y), "frame": (frame, names)}.items():
        model = run(f"fit, {form}", lambda sides=sides: DC(10, progress=False).fit(*sides))
        run(f"predict, {form}", lambda model=model, sides=sides: model.predict(sides[0]))
        run(f"score, {form}", lambda model=model, sides=sides: model.score(*sides))
    run("fit SOM", lambda: dcviz.LearningMetricSOM(progress=False).fit(frame, names))
    halves = X[:, : n_columns // 2], X[:, n_columns // 2 :]
    run("fit AC", lambda: dcviz.AssociativeClustering(progress=False).fit(*halves))
    run("profiles", lambda: dcviz.plot_profiles(model, frame, names))
    run("summarize", lambda: dcviz.summarize(model, frame, names))
    methods = ["entDC", "K-means", "LDA + K-means"]
    run(
        "compare 3 × 3 folds",
        lambda: dcviz.compare(frame, names, 10, methods=methods, n_folds=3, progress=False),
    )
    run("save", lambda: model.save(folder / "model.nc"))
    run("load", lambda: dcviz.load(folder / "model.nc"))

    def opened():
        explorer = dcviz.explore(table, "y", n_clusters=10)
        explorer.__panel__()
        return explorer

    run("explorer: open, choosing K", lambda: dcviz.explore(table, "y").wait())
    explorer = run("explorer: open", opened)
    run(
        "explorer: slider, settled",
        lambda: explorer.param.update(n_clusters=11) and explorer.wait(),
    )
    explorer.wait()
    run("explorer: select", lambda: explorer.select(3))
    run("explorer: report", lambda: explorer.export(folder / "report.html"))
    if X.nbytes < 300e6:
        run("explorer: rows to CSV", lambda: explorer.export(folder / "rows.csv"))
        run("read_table, CSV", lambda: dcviz.read_table(folder / "rows.csv"))
        run(
            "`dcviz fit`, CSV",
            lambda: command(
                "fit rows.csv --target y --ignore cluster --clusters 10 --model m.nc --output a.csv"
            ),
        )
        run("`dcviz predict`, CSV", lambda: command("predict m.nc rows.csv --output b.csv"))
    return times


if sys.argv[1:2] == ["--one"]:
    with tempfile.TemporaryDirectory() as temporary:
        print(json.dumps(measure(*map(int, sys.argv[2:]), Path(temporary))))
else:
    cases = [tuple(map(int, case.split(","))) for case in sys.argv[1:]]
    cases = cases or itertools.product((500, 20_000, 1_000_000), (2, 16, 256), (2, 100))
    for n_rows, group in itertools.groupby(cases, lambda case: case[0]):
        results = {
            f"{case[1]} columns, {case[2]} classes": json.loads(
                subprocess.check_output(
                    [sys.executable, "-m", __spec__.name, "--one", *map(str, case)]
                )
            )
            for case in group
        }
        header(f"{n_rows:,} rows", *results)
        for name in max(results.values(), key=len):
            show(name, *(own.get(name, "") for own in results.values()))
