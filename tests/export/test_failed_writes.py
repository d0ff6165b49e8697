"""A write that fails part-way raises OSError, and leaves the old file and nothing else."""

import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("resource", reason="Only POSIX can limit the size of files.")

# It runs apart, since the limit holds for a whole process, which a library may also crash.
SCRIPT = """
import gc, resource, sys
from pathlib import Path

import geopandas, numpy as np
import dcviz
from dcviz.export import new_rows, streams
from dcviz.io import writing
from dcviz.io.reading import folders

x = np.random.default_rng(0).uniform(size=300)
table = geopandas.GeoDataFrame({"x": x}, geometry=geopandas.points_from_xy(x, x), crs=4326)
explorer = dcviz.explore(table[["x"]].assign(y=x > 0.5), "y", n_clusters=2, vq_weight=1)
table[["x"]].to_parquet("in/0.parquet")


def stream(path):
    with folders.streamed(Path("in"), None) as lazy:
        streams.write(new_rows.Labeller.of(explorer.model, checks=False), lazy, path)


writers = {f"a{suffix}": lambda path: writing.write(table, path) for suffix in writing.SUFFIXES}
writers |= {"a.nc": explorer.export, "a.zip": explorer.export, "a.html": explorer.export}
writers["a.svg"] = explorer.export
writers |= {"streamed.csv": stream, "streamed.parquet": stream}
unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
for name, write in writers.items():
    write(whole := Path("whole", name))
    size = next(whole.iterdir()).stat().st_size if whole.is_dir() else whole.stat().st_size
    path, old = Path("out", name), [] if whole.is_dir() else ["old"]
    # A report or a figure takes long to draw.
    is_slow = name in ("a.zip", "a.html", "a.svg")
    for limit in [size - 40] if is_slow else [100, size // 2, size - 40]:
        if old:
            path.write_text("old")
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, unlimited[1]))
        try:
            write(path)
        except OSError:
            pass
        else:
            sys.exit(f"{name} raised nothing at {limit} of {size} bytes")
        gc.collect()
        resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
        assert [file.read_text() for file in Path("out").iterdir()] == old, name
        path.unlink(missing_ok=True)
"""


def test_every_writer_survives_a_full_disk(tmp_path, monkeypatch):
    for folder in ("in", "whole", "out", "temporary"):
        (tmp_path / folder).mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    result = subprocess.run(
        [sys.executable, "-B", "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, ""), result.stderr
    assert not list((tmp_path / "temporary").iterdir())
