"""A Parquet folder that is streamed with Dask, and never held whole."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from dcviz.data.arrow import nullable, unwrapped
from dcviz.io.reading.parts import Files, Layout, Part

_SAMPLED_ROWS = 60_000
_PARTITION_BYTES = 64 * 2**20
_NUMPY_TYPES = (
    pa.types.is_integer,
    pa.types.is_boolean,
    pa.types.is_floating,
    pa.types.is_timestamp,
    pa.types.is_duration,
)


@contextmanager
def streamed(path: Path, scheduler: str | None) -> Iterator[Any]:
    """Yield a folder as a Dask frame, on this machine or a `scheduler`; None for a plain file."""
    if scheduler is None and not (path.is_dir() and find_spec("dask")):
        yield None
        return
    if find_spec("distributed") is None and scheduler is not None:
        raise ValueError("A scheduler needs Dask. Install dcviz with its extra: dcviz[dask].")
    if not (path.is_dir() or path.suffix.lower() in (".parquet", ".pq")):
        raise ValueError(f"A scheduler needs Parquet that its workers can read, not {path.name}.")
    import dask
    import dask.dataframe as dd

    try:
        files = Files.of(path.resolve())
        layout = files.layout()
    except Exception as error:  # each library reports damage in its own way
        raise ValueError(f"Cannot read {path.name} as Parquet. {error}") from error
    if files.has_shapes:
        if scheduler is not None:
            raise ValueError(f"{path.name} holds shapes, which are not streamed. Drop --scheduler.")
        yield None
        return
    parts = files.split(_PARTITION_BYTES)
    with (
        nullcontext() if scheduler is None else _client(scheduler),
        dask.config.set({"dataframe.convert-string": False}),
    ):
        empty = _as_frame(layout.schema.empty_table(), layout)
        yield dd.from_map(_partition, parts, layout=layout, meta=empty, enforce_metadata=False)


def _partition(part: Part, layout: Layout, columns: list[str] | None = None) -> pd.DataFrame:
    """Read a part. Dask passes the `columns` that a computation needs."""
    names = layout.schema.names[:1] if columns == [] else columns  # one is needed to count rows
    frame = _as_frame(layout.read(part, names), layout)
    return frame if columns is None else frame[columns]


def _as_frame(table: pa.Table, layout: Layout) -> pd.DataFrame:
    """Convert a part to dtypes that follow from the folder's types, whatever this part holds."""
    columns = {}
    for name, cells in zip(table.column_names, table.columns, strict=True):
        kind = cells.type
        if name in layout.levels:
            codes = cells.combine_chunks().indices.fill_null(-1)
            columns[name] = pd.Categorical.from_codes(codes, layout.levels[name].to_pandas())
        elif name in layout.gappy and nullable(kind) is not None:
            columns[name] = cells.to_pandas(types_mapper=nullable)
        elif any(test(kind) for test in _NUMPY_TYPES) or str(kind).startswith("extension<pandas."):
            columns[name] = cells.to_pandas()
        else:
            columns[name] = pd.arrays.ArrowExtensionArray(cells)
    return pd.DataFrame(columns, copy=False)


def _client(scheduler: str) -> Any:
    from distributed import Client

    try:
        return Client(scheduler, timeout=10)
    except OSError:
        raise ValueError(f"No Dask scheduler answers at {scheduler}.") from None


def sample_of(table: Any) -> pd.DataFrame:
    """Return a random sample of a Dask frame, with a note that says so."""
    count = len(table)
    size = min(_SAMPLED_ROWS, 20_000_000 // len(table.columns))
    some = (table if count <= size else table.sample(frac=size / count, random_state=0)).compute()
    some = pd.DataFrame(
        {name: unwrapped(column) for name, column in some.reset_index(drop=True).items()}
    )
    note = f"The model covers all {count:,} rows. The sizes and views are of {len(some):,} of them."
    some.attrs["notes"] = [note] if len(some) < count else []
    return some
