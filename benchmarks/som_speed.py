"""A 20 × 20 map of Letter, 20 epochs, against other SOM libraries. See docs/benchmarks.md."""

import numpy as np
import somoclu
import xpysom
from fastersom import SOM
from sklearn.metrics import pairwise_distances_argmin_min

import dcviz
from benchmarks.common import bundled, header, made_up, median_time, show, timed

table, y = bundled("letter")
X = ((table - table.mean()) / table.std(ddof=0)).to_numpy(np.float32)


def ours(fisher_mix):
    model = dcviz.LearningMetricSOM((20, 20), fisher_mix=fisher_mix, scale=None, progress=False)
    return model.fit(X, y if fisher_mix else None).result_["prototypes"].values


def with_somoclu():
    som = somoclu.Somoclu(20, 20, gridtype="hexagonal", initialization="pca")
    som.train(X, epochs=20)
    return som.codebook


def with_xpysom():
    som = xpysom.XPySom(20, 20, 16, topology="hexagonal", random_seed=0, xp=np)
    som.train(X, 20)
    return som.get_weights()


def with_fastersom():
    return SOM(20, 20, n_epochs=20, sigma_final=0.4, random_state=0, device="cpu").fit(X).weights_


runs = {
    "dcviz, Euclidean": lambda: ours(0),
    "dcviz, learned metric, density included": lambda: ours(0.9),
    "fastersom (rectangular: it has no other lattice)": with_fastersom,
    "somoclu": with_somoclu,
    "XPySom": with_xpysom,
}
header("library", "seconds", "times dcviz's Euclidean", "Euclidean distance to the nearest unit")
times = [median_time(run, repeats=3) for run in runs.values()]
for (name, run), seconds in zip(runs.items(), times, strict=True):
    error = pairwise_distances_argmin_min(X, np.reshape(run(), (400, 16)))[1].mean()
    show(name, f"{seconds:.3f}", f"{seconds / times[0]:.1f}", f"{error:.3f}")

X = made_up(1_000_000, 16, 10)[0].astype(np.float32)
header("1,000,000 rows", "seconds", "Euclidean distance to the nearest unit")
for name, run in {"dcviz": lambda: ours(0), "fastersom": with_fastersom}.items():
    seconds, units = timed(run)
    error = pairwise_distances_argmin_min(X, np.reshape(units, (400, 16)))[1].mean()
    show(name, f"{seconds:.2f}", f"{error:.3f}")
