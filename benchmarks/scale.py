"""A million rows of 16 columns, side by side with scikit-learn, and start-up."""

import statistics
import subprocess
import sys

from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_classification
from sklearn.preprocessing import StandardScaler

import dcviz
from benchmarks.common import extra_memory, header, made_up, median_time, show, timed
from dcviz.app.runtime.memory import release

N = 1_000_000


def DC(**settings):
    return dcviz.DiscriminativeClustering(20, progress=False, **settings)


blobs = make_blobs(N + N // 5, 16, centers=20, cluster_std=4, random_state=0)
tables = {
    "curved classes": made_up(N + N // 5, 16, 10),
    "`make_classification`": make_classification(
        N + N // 5, 16, n_informative=10, n_classes=10, random_state=1
    ),
    "20 clear blobs": (blobs[0], blobs[1] % 10),
}
header("K = 20", "DC, s", "`KMeans(n_init=1)`, s", "ratio", "score", "after 40 steps on all rows")
for name, (X, y) in tables.items():
    ours = median_time(DC().fit, X[:N], y[:N], repeats=3)
    peer = statistics.median(
        timed(KMeans(20, n_init=1, random_state=s).fit, X[:N])[0] for s in range(3)
    )
    scores = (DC(refine=steps).fit(X[:N], y[:N]).score(X[N:], y[N:]) for steps in (0, 40))
    show(
        name,
        f"{ours:.2f}",
        f"{peer:.2f}",
        f"{ours / peer:.2f}",
        *(f"{score:.3f}" for score in scores),
    )

X, y = (part[:N] for part in tables["curved classes"])
model, scaler = DC().fit(X, y), StandardScaler().fit(X)
means = KMeans(20, n_init=1, random_state=0).fit(scaler.transform(X[:20_000]))
header("`predict`", "ms")
show("dcviz", f"{1000 * median_time(model.predict, X, repeats=9):.0f}")
peer = median_time(lambda: means.predict(scaler.transform(X)), repeats=9)
show("`StandardScaler` + `KMeans.predict`", f"{1000 * peer:.0f}")

header("fit: seconds (extra memory, in tables)", "100,000 rows", "1,000,000", "10,000,000")
X, y = made_up(10 * N, 16, 10)
for name, work in {
    "DC": lambda n: DC().fit(X[:n], y[:n]),
    "SOM": lambda n: dcviz.LearningMetricSOM(progress=False).fit(X[:n], y[:n]),
    "AC": lambda n: dcviz.AssociativeClustering(progress=False).fit(X[:n, :8], X[:n, 8:]),
}.items():
    cells = []
    for n in (N // 10, N, 10 * N):
        release()
        with extra_memory() as peak:
            seconds = timed(work, n)[0]
        cells.append(f"{seconds:.2f} ({peak[0] / X[:n].nbytes:.1f})")
    show(name, *cells)

DATA = "import numpy as np; X = np.random.default_rng(0).normal(size=(500, 8))"
header("a new process, with a fit of 500 rows", "s")
OURS = "import dcviz; dcviz.DiscriminativeClustering(4).fit(X, X[:, 0] > X[:, 1])"
for name, code in {
    "dcviz": f"import sys; sys.modules['dask'] = None; {OURS}",
    "dcviz with Dask installed, which xarray then imports": OURS,
    "scikit-learn and xarray": "import xarray, sklearn.cluster; sklearn.cluster.KMeans(4).fit(X)",
}.items():
    show(
        name, f"{median_time(subprocess.check_call, [sys.executable, '-c', f'{DATA}; {code}']):.2f}"
    )
