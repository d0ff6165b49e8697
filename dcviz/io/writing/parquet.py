"""Parquet, and GeoParquet for a table with shapes."""

import io
from pathlib import Path

import pandas as pd
import pyarrow as pa

from dcviz.data.geography import geometry_of
from dcviz.io.writing import columns


def write(table: pd.DataFrame, path: Path) -> None:
    """Write one file, whose types depend on the values only for columns of Python objects."""
    from pyarrow import parquet as pq

    table = table.rename(columns=str)
    shapes = _shapes(table)
    arrays = [
        shapes[name] if name in shapes.column_names else columns.as_arrow(column)
        for name, column in table.items()
    ]
    metadata = (shapes.schema.metadata or {}) | _pandas_metadata(table)
    pq.write_table(pa.table(arrays, list(table.columns), metadata=metadata), path)


def _shapes(table: pd.DataFrame) -> pa.Table:
    """Return the columns of shapes as GeoParquet has them, with its metadata."""
    from pyarrow import parquet as pq

    if geometry_of(table) is None:
        return pa.table({})
    shapes, image = table.loc[:, table.dtypes == "geometry"], io.BytesIO()
    shapes.attrs = {}
    shapes.to_parquet(image, index=False)
    return pq.read_table(image)


def _pandas_metadata(table: pd.DataFrame) -> dict[bytes, bytes]:
    """Name the nullable columns, lest pandas read integers with gaps as floats."""
    nullable = {
        name: pd.Series(dtype=dtype)
        for name, dtype in table.dtypes.items()
        if isinstance(dtype, pd.api.extensions.ExtensionDtype) and dtype.kind in "biuf"
        if not isinstance(dtype, pd.SparseDtype)
    }
    empty = pd.DataFrame(nullable, columns=pd.Index(list(nullable), dtype=str))
    return dict(pa.Schema.from_pandas(empty, preserve_index=False).metadata)
