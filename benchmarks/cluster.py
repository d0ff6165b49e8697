"""A table four times the memory of two Dask workers on loopback: fits, and the cost of a pass."""

from functools import partial

import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster

import dcviz
from benchmarks.common import header, made_up, show, timed
from dcviz.core.dc.objective import Criterion
from dcviz.models.out_of_core.passes import PopulationPosterior

WORKER_BYTES, CHUNK_ROWS, CHUNKS = 700_000_000, 125_000, 352


def chunk(block_id):
    """Return rows with the class as the last column. They are made when they are needed."""
    X, y = made_up(CHUNK_ROWS, 16, 10, rows_seed=block_id[0])
    return np.c_[X, y]


def traffic():
    """Return the bytes that have crossed this machine's loopback, which is all that Dask sends."""
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


if __name__ == "__main__":
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit=WORKER_BYTES, **loopback
        ) as cluster,
        Client(cluster) as client,
    ):
        rows = da.map_blocks(chunk, chunks=((CHUNK_ROWS,) * CHUNKS, (17,)), meta=np.empty((0, 17)))
        X, y = rows[:, :16], rows[:, 16].astype(int)
        print(f"{len(X):,} rows, {X.nbytes / 1e9:.1f} GB; workers {2 * WORKER_BYTES / 1e9:.1f} GB")
        header("work", "s", "MB sent")

        def row(name, work):
            before = traffic()
            seconds, result = timed(work)
            show(name, f"{seconds:.1f}", f"{(traffic() - before) / 1e6:.0f}")
            return result

        model = dcviz.DiscriminativeClustering(20, progress=False)
        row("making the rows once", lambda: rows.sum().compute())
        training = row(
            "census and sample: two passes", lambda: model._prepare(model._checked(X, y))
        )
        row("search, and one pass to count", lambda: list(model._iter_rows(training)))
        row("`predict`: one pass", lambda: da.bincount(model.predict(X), minlength=20).compute())
        planes = np.random.default_rng(0).normal(size=(20, 17))
        row(
            "objective and gradient: two passes",
            partial(PopulationPosterior(training, Criterion()), planes),
        )
        test, first = (
            made_up(200_000, 16, 10, rows_seed=CHUNKS),
            made_up(1_000_000, 16, 10, rows_seed=0),
        )
        in_memory = dcviz.DiscriminativeClustering(20, progress=False).fit(*first).score(*test)
        print(f"\nHeld-out score {model.score(*test):.3f}; of a million in memory {in_memory:.3f}")
