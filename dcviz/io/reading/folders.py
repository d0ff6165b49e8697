"""A Parquet folder that is streamed with Dask, and never held whole."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from dcviz.io.reading.formats import require_same_columns

_SAMPLED_ROWS = 60_000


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
    import dask.dataframe as dd
    from pyarrow.parquet import ParquetDataset

    with nullcontext() if scheduler is None else _client(scheduler):
        try:
            table = dd.read_parquet(path.resolve(), blocksize="64MiB")
        except Exception as error:  # each library reports damage in its own way
            raise ValueError(f"Cannot read {path.name} as Parquet ({error}).") from error
        if len(table.columns) == 0:
            raise ValueError(f"{path.name} holds no Parquet files.")
        require_same_columns(ParquetDataset(path))
        yield table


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
    some = some.reset_index(drop=True)
    note = f"The model covers all {count:,} rows. The sizes and views are of {len(some):,} of them."
    some.attrs["notes"] = [note] * (len(some) < count)
    return some
