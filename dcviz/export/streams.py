"""Labelling a table by a model and writing it; a Dask frame a partition at a time."""

import os
import shutil
import uuid
from collections.abc import Iterator
from functools import reduce
from operator import add
from pathlib import Path
from typing import Any

import pandas as pd

from dcviz.data.chunks import is_lazy
from dcviz.export.new_rows import Labeller
from dcviz.io import writing
from dcviz.models.out_of_core.sums import Sums


def require_streamable(path: Path) -> None:
    """Refuse, before any work, what a stream cannot be written as."""
    suffix = writing.suffix_of(path)
    if suffix not in (".parquet", *writing.TEXT_SUFFIXES):
        raise ValueError("A streamed table is written as a .parquet folder, or as .csv or .tsv.")
    if suffix == ".parquet" and path.exists():
        raise ValueError(f"{path.name} exists, and a stream needs a new name for its folder.")


def _labelled(labeller: Labeller, part: pd.DataFrame) -> tuple[pd.DataFrame, Sums] | None:
    return labeller.labelled(part) if len(part) else None


def _written(labelled: tuple[pd.DataFrame, Sums] | None, path: Path | None) -> Sums | None:
    if labelled is None:
        return None
    if path is not None:
        writing.write(labelled[0], path)
    return labelled[1]


def write(labeller: Labeller, table: Any, path: Path | None) -> Sums:
    """Write the rows with their new columns, and return the labeller's sums over all of them."""
    if not is_lazy(table):
        return _total([_written(labeller.labelled(table), path)])
    import dask

    shared = dask.delayed(labeller, traverse=False)
    parts = [dask.delayed(_labelled)(shared, part) for part in table.to_delayed()]
    if path is not None and writing.suffix_of(path) != ".parquet":
        tallies: list[Sums | None] = []

        def gathered() -> Iterator[pd.DataFrame]:
            for rows, tally in filter(None, (part.compute() for part in parts)):
                tallies.append(tally)
                yield rows

        writing.write_parts(gathered(), path)
        return _total(tallies)
    draft = None if path is None else path.resolve().with_name(f".{uuid.uuid4().hex}")
    try:
        if draft is not None:
            draft.mkdir()
        names = [draft and draft / f"part.{number:06}.parquet" for number in range(len(parts))]
        total = _total(list(dask.compute(*map(dask.delayed(_written), parts, names))))
        if draft is not None and path is not None:
            os.rename(draft, path)
    finally:
        if draft is not None:
            shutil.rmtree(draft, ignore_errors=True)
    return total


def _total(tallies: list[Sums | None]) -> Sums:
    return reduce(add, (tally for tally in tallies if tally is not None))
