"""A Parquet file or folder as parts that all have the same columns and types."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path, PurePath
from typing import Any, Self
from urllib.parse import unquote

import numpy as np
import pandas.core.arrays.arrow.extension_types  # noqa: F401 (pandas' periods and intervals)
import pyarrow as pa
from pyarrow import compute as pc
from pyarrow import dataset as ds
from pyarrow import parquet as pq

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# Nanoseconds in 64 bits reach this far to either side of 1970.
_NANOSECOND_REACH_IN_MICROSECONDS = 2**63 // 1000


@dataclass(frozen=True)
class Part:
    """Some row groups of one file.

    Attributes
    ----------
    keys
        The values that the folders above the file give to all of its rows, as in ``month=01``.
    ranges
        The values of a named index that pandas stored as a range.
    """

    source: bytes | str
    row_groups: list[int]
    keys: dict[str, Any]
    ranges: dict[str, range]


@dataclass(frozen=True)
class Layout:
    """The columns of every part.

    Attributes
    ----------
    stored_names
        The files' name for each column, which differs for an index that had none.
    levels
        Each partition key's values.
    gappy
        The columns that may have gaps in some part.
    int96_unit
        What the timestamps of Spark, Hive and Impala are counted in.
    """

    schema: pa.Schema
    stored_names: dict[str, str]
    levels: dict[str, pa.Array]
    gappy: frozenset[str]
    int96_unit: str

    def read(self, part: Part, names: list[str] | None = None) -> pa.Table:
        """Read a part, or only some of its columns."""
        names = self.schema.names if names is None else names
        with _opened(part.source, self.int96_unit) as file:
            wanted = {self.stored_names[name] for name in names} & set(file.schema_arrow.names)
            stored = file.read_row_groups(part.row_groups, sorted(wanted))
        arrays = []
        for name in names:
            if name in self.levels:
                level = pa.array([part.keys.get(name)], pa.string()).cast(self.levels[name].type)
                codes = pa.repeat(pc.index_in(level, self.levels[name])[0], stored.num_rows)
                arrays.append(pa.DictionaryArray.from_arrays(codes, self.levels[name]))
            elif name in part.ranges:
                arrays.append(pa.array(np.asarray(part.ranges[name], np.int64)))
            elif (cells := stored[self.stored_names[name]]).null_count == len(cells):
                arrays.append(pa.nulls(len(cells), self.schema.field(name).type))
            else:
                arrays.append(cells)
        return pa.table(arrays, names).cast(pa.schema([self.schema.field(name) for name in names]))


@dataclass(frozen=True)
class Files:
    """A Parquet file's bytes, or the files of a folder in the order of their paths."""

    parts: list[Part]
    metadata: list[pq.FileMetaData]

    @classmethod
    def of(cls, source: bytes | Path) -> Self:
        """Read the files' footers."""
        sources: list[bytes | str] = [source if isinstance(source, bytes) else str(source)]
        if isinstance(source, Path) and source.is_dir():
            sources = sorted(
                ds.dataset(source, pa.schema([]), format="parquet").files, key=_natural
            )
        if not sources:
            raise ValueError("It holds no Parquet files.")
        parts, metadata = [], []
        for file in sources:
            with _opened(file) as opened:
                metadata.append(footer := opened.metadata)
                ranges = _ranges(opened.schema_arrow, footer.num_rows)
            keys = {} if isinstance(source, bytes) else _keys(PurePath(str(file)), source)
            parts.append(Part(file, list(range(footer.num_row_groups)), keys, ranges))
        return cls(parts, metadata)

    def split(self, most_bytes: int) -> list[Part]:
        """Cut large files between their row groups."""
        pieces = []
        for part, footer in zip(self.parts, self.metadata, strict=True):
            groups = [footer.row_group(number) for number in part.row_groups]
            starts = np.cumsum([0, *(group.num_rows for group in groups)])
            offsets = np.cumsum([0, *(group.total_byte_size for group in groups)])[:-1]
            for piece in np.unique(offsets // most_bytes):
                numbers = np.flatnonzero(offsets // most_bytes == piece).tolist()
                rows = slice(starts[numbers[0]], starts[numbers[-1] + 1])
                ranges = {name: values[rows] for name, values in part.ranges.items()}
                pieces.append(replace(part, row_groups=numbers, ranges=ranges))
        return pieces or self.parts[:1]

    def layout(self) -> Layout:
        """Settle one type for each column, or refuse files that do not belong together."""
        unit = "ns" if all(map(_fits_nanoseconds, self.parts, self.metadata)) else "us"
        schemas = []
        for part, footer in zip(self.parts, self.metadata, strict=True):
            with _opened(part.source, unit, footer) as file:
                schemas.append(_columns(file.schema_arrow, part))
        names = [PurePath(part.source).name for part in self.parts if isinstance(part.source, str)]
        for name, schema in zip(names, schemas, strict=False):
            if odd := set(schema.names) ^ set(schemas[0].names):
                raise ValueError(f"Only one of {names[0]} and {name} has the column {min(odd)!r}.")
        gaps = [_gaps(footer) for footer in self.metadata]
        blanks = [
            {name for name in schemas[0].names if counts.get(name, 0) == footer.num_rows}
            for counts, footer in zip(gaps, self.metadata, strict=True)
        ]
        schema = _unified(schemas, blanks)
        keys = dict.fromkeys(key for part in self.parts for key in part.keys)
        levels = {
            key: _levels({part.keys.get(key) for part in self.parts})
            for key in keys
            if key not in schema.names
        }
        fields = [pa.field(field.name, _without_views(field.type)) for field in schema]
        fields += [pa.field(key, pa.dictionary(pa.int32(), levels[key].type)) for key in levels]
        stored = [field.name for field in fields]
        shown = [_shown(name, stored) for name in stored]
        return Layout(
            schema=pa.schema(map(pa.Field.with_name, fields, shown)),
            stored_names=dict(zip(shown, stored, strict=True)),
            levels=levels,
            gappy=frozenset(name for counts in gaps for name in counts if counts[name] != 0),
            int96_unit=unit,
        )

    @property
    def has_shapes(self) -> bool:
        """Whether these are GeoParquet."""
        return b"geo" in (self.metadata[0].metadata or {})


def _opened(source: bytes | str, unit: str = "us", footer: Any = None) -> pq.ParquetFile:
    stream = pa.BufferReader(source) if isinstance(source, bytes) else source
    return pq.ParquetFile(stream, metadata=footer, coerce_int96_timestamp_unit=unit)


def _natural(path: Any) -> list[str | int]:
    """Sort part.2 before part.10."""
    return [int(run) if at % 2 else run for at, run in enumerate(re.split(r"([0-9]+)", path))]


def _keys(file: PurePath, folder: Path) -> dict[str, str | None]:
    pairs = (name.partition("=") for name in file.relative_to(folder).parent.parts)
    return {
        unquote(key): None if value == _NULL_PARTITION else unquote(value)
        for key, equals, value in pairs
        if equals
    }


def _levels(values: set[str | None]) -> pa.Array:
    """Return a key's values in order: as integers, unless that would respell one, such as 01."""
    text = pa.array(values - {None}, pa.string())
    whole = pc.all(pc.match_substring_regex(text, r"^(0|-?[1-9]\d{0,17})$")).as_py()
    return (text.cast(pa.int64()) if whole else text).sort()


def _without_views(kind: pa.DataType) -> pa.DataType:
    """Replace the types from which Arrow cannot take rows."""
    if pa.types.is_string_view(kind):
        return pa.large_string()
    return pa.large_binary() if pa.types.is_binary_view(kind) else kind


def _index(schema: pa.Schema) -> list[Any]:
    return list((schema.pandas_metadata or {}).get("index_columns", []))


def _ranges(schema: pa.Schema, n_rows: int) -> dict[str, range]:
    ranges = {
        str(level["name"]): range(level["start"], level["stop"], level["step"])
        for level in _index(schema)
        if isinstance(level, dict) and level["name"] not in (None, *schema.names)
    }
    return {name: values for name, values in ranges.items() if len(values) == n_rows}


def _is_unnamed(name: str) -> bool:
    return name.startswith(("__index_level_", "__null_dask_index__"))


def _columns(schema: pa.Schema, part: Part) -> pa.Schema:
    """Put a stored index first, and leave it out if it only numbers the rows."""
    index = [name for name in _index(schema) if name in schema.names]
    fields = [pa.field(name, pa.int64()) for name in part.ranges]
    fields += [schema.field(name) for name in index]
    if len(index) == 1 and _is_unnamed(index[0]) and pa.types.is_integer(fields[-1].type):
        fields.pop()
    return pa.schema(fields + [field for field in schema if field.name not in index])


def _shown(name: str, names: list[str]) -> str:
    """Name an index that had no name as pandas would."""
    if not _is_unnamed(name):
        return name
    unnamed = list(filter(_is_unnamed, names))
    shown = "index" if len(unnamed) == 1 else f"level_{unnamed.index(name)}"
    return f"{shown} (index)" if shown in names else shown


def _unified(schemas: list[pa.Schema], blanks: list[set[str]]) -> pa.Schema:
    """Give each column the narrowest type for the files in which it is not among the `blanks`."""
    if all(schema.equals(schemas[0]) for schema in schemas):
        return schemas[0]
    fields = []
    for name in schemas[0].names:
        types = [pa.schema([schema.field(name)]) for schema in schemas]
        # A column of nothing but gaps was saved as floats, whatever it holds elsewhere.
        filled = [name not in blank for blank in blanks]
        try:
            fields += pa.unify_schemas(
                list(compress(types, filled)) or types[:1], promote_options="permissive"
            )
        except pa.ArrowException as error:
            raise ValueError(f"Its files differ in a column's type ({error}).") from None
    return pa.schema(fields)


def _gaps(footer: pq.FileMetaData) -> dict[str, float]:
    """Count each column's gaps. Where the file does not say, they are NaN."""
    counts: dict[str, float] = defaultdict(float)
    for group in map(footer.row_group, range(footer.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            known = chunk.statistics is not None and chunk.statistics.has_null_count
            counts[chunk.path_in_schema] += chunk.statistics.null_count if known else np.nan
    return counts


def _fits_nanoseconds(part: Part, footer: pq.FileMetaData) -> bool:
    """Tell whether no INT96 timestamp, such as 9999-12-31, would wrap round in nanoseconds."""
    paths = [column.path for column in footer.schema if column.physical_type == "INT96"]
    if not paths:
        return True
    with _opened(part.source, "us", footer) as file:
        if not set(paths) <= set(file.schema_arrow.names):  # some lie inside lists or records
            return False
        for batch in file.iter_batches(columns=paths):
            for cells in batch.columns:
                counts = cells.cast(pa.timestamp("us")).cast(pa.int64())
                if (pc.max(pc.abs(counts)).as_py() or 0) >= _NANOSECOND_REACH_IN_MICROSECONDS:
                    return False
    return True
