"""40 years of days × 5,000 cells on a 4 × 5 map, against fastersom. See docs/benchmarks.md."""

import numpy as np
import pandas as pd
import xarray as xr
from fastersom import SOM
from scipy import ndimage, signal
from sklearn.metrics import pairwise_distances_chunked

import dcviz
from benchmarks.common import extra_memory, header, show, timed

DAYS, SHAPE, N_WAVES = 14_610, (4, 5), 300


def made_up_cube():
    """Return persistent waves of all sizes, the larger the stronger, with noise in every cell."""
    rng = np.random.default_rng(0)
    widths = 14 / np.sqrt(np.arange(1, N_WAVES + 1))
    waves = np.array([ndimage.gaussian_filter(rng.normal(size=(50, 100)), w) for w in widths])
    waves = waves.reshape(N_WAVES, -1)
    waves *= (widths / waves.std(axis=1))[:, None]
    amplitudes = signal.lfilter([1], [1, -0.8], rng.normal(size=(DAYS, N_WAVES)), axis=0)
    z = amplitudes.astype(np.float32) @ waves.astype(np.float32)
    for days in np.array_split(z, 40):
        days += 5500 + 10 * rng.standard_normal(days.shape, np.float32)
    coords = {
        "time": pd.date_range("1981-01-01", periods=DAYS),
        "lat": np.arange(25.5, 75),
        "lon": np.arange(-60.5, 39),
    }
    return xr.DataArray(z.reshape(DAYS, 50, 100), coords, name="z")


def ours(cube):
    model = dcviz.LearningMetricSOM(SHAPE, fisher_mix=0, lattice="rect", scale=None, progress=False)
    dcviz.patterns(model.fit(cube))
    return model


def with_fastersom():
    return SOM(*SHAPE, n_epochs=20, sigma_final=0.45, random_state=0, device="cpu").fit(weighted)


def quality(nearest):
    """Return the variance that the units' means explain, and the topographic error."""
    means = pd.get_dummies(nearest[:, 0]).to_numpy(np.float32).T
    sizes = means.sum(axis=1)
    between = np.sum((means @ weighted) ** 2, axis=1) @ (1 / sizes)
    steps = np.abs(np.diff(np.divmod(nearest, SHAPE[1]), axis=-1)).max(axis=0)
    total = np.einsum("ij,ij->", weighted, weighted, dtype=float)
    return f"{between / total:.1%}", f"{np.mean(steps > 1):.1%}"


def two_nearest(units):
    def first_two(distances, _):
        return np.argsort(distances, axis=1)[:, :2]

    return np.vstack(list(pairwise_distances_chunked(weighted, units, reduce_func=first_two)))


cube = made_up_cube()
# fastersom gets the anomalies weighted by area, ready made, so that both map the same distances.
weighted = (cube - cube.mean("time")) * np.sqrt(np.cos(np.radians(cube["lat"]))).astype(np.float32)
weighted = weighted.values.reshape(DAYS, -1)
forms = {
    "dcviz": cube,
    "dcviz, time last": cube.transpose(..., "time").copy(
        data=np.moveaxis(cube.values, 0, -1).copy()
    ),
    "dcviz, Dask chunks of 4 years": cube.chunk(time=1461),
}
ours(cube[:500].chunk())
header("library", "seconds", "memory with the cube", "variance explained", "topographic error")
for name, form in forms.items():
    with extra_memory() as peak:
        seconds, model = timed(ours, form)
    nearest = np.argsort(model.transform(cube).values, axis=1)[:, :2]
    show(name, f"{seconds:.2f}", f"{1 + peak[0] / cube.nbytes:.2f}×", *quality(nearest))
with extra_memory() as peak:
    seconds, peer = timed(with_fastersom)
nearest = two_nearest(np.reshape(peer.weights_, (-1, weighted.shape[1])))
show("fastersom", f"{seconds:.2f}", f"{1 + peak[0] / cube.nbytes:.2f}×", *quality(nearest))
