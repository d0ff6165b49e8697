"""Labelling a table by a model and writing it; a Dask frame a partition at a time."""

import os
import shutil
import uuid
from pathlib import Path
from typing import Any

import numpy as np

from dcviz.core.types import Ints
from dcviz.data.chunks import is_lazy
from dcviz.export.tables import with_labels
from dcviz.io import writing


def require_streamable(path: Path) -> None:
    """Refuse, before any work, what a stream cannot be written as."""
    suffix = writing.suffix_of(path)
    if suffix not in (".parquet", *writing.TEXT_SUFFIXES):
        raise ValueError("A streamed table is written as a .parquet folder, or as .csv or .tsv.")
    if suffix == ".parquet" and path.exists():
        raise ValueError(f"{path.name} exists, and a stream needs a new name for its folder.")


def _labelled(partition: Any, model: Any) -> Any:
    labels = model.predict(partition) if len(partition) else np.empty(0, np.intp)
    return with_labels(partition, {"cluster": labels})


def _written(partition: Any, path: Path | None, count: int) -> Ints:
    if path is not None and len(partition):
        writing.write(partition, path)
    return np.bincount(partition.iloc[:, -1] + 1, minlength=count + 1)


def write(model: Any, table: Any, path: Path | None) -> Ints:
    """Write the rows with their cluster. Return the number with none, and then that in each."""
    count = len(model._partition())
    if not is_lazy(table):
        return _written(_labelled(table, model), path, count)
    import dask

    shared = dask.delayed(model._with_result(model.result_.isel(row=slice(0))), traverse=False)
    parts = [dask.delayed(_labelled)(part, shared) for part in table.to_delayed()]
    if path is not None and writing.suffix_of(path) != ".parquet":
        sizes = []

        def gathered() -> Any:
            for part in parts:
                sizes.append(_written(own := part.compute(), None, count))
                yield own

        writing.write_parts(gathered(), path)
        return np.add.reduce(sizes)
    draft = None if path is None else path.resolve().with_name(f".{uuid.uuid4().hex}")
    try:
        if draft is not None:
            draft.mkdir()
        names = [draft and draft / f"part.{number:06}.parquet" for number in range(len(parts))]
        sizes = list(dask.compute(*map(dask.delayed(_written), parts, names, [count] * len(parts))))
        if draft is not None and path is not None:
            os.rename(draft, path)
    finally:
        if draft is not None:
            shutil.rmtree(draft, ignore_errors=True)
    return np.add.reduce(sizes)
