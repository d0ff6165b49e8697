"""CSV and TSV that are safe to open in a spreadsheet."""

import codecs
import shutil
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import compute as pc
from pyarrow import csv

from dcviz.core.kernel.blocks import map_blocks
from dcviz.io.atomic import replacing
from dcviz.io.writing import columns

# Threads format this many rows each, and this many blocks are held before they are written.
_BLOCK_ROWS, _BLOCKS_AT_ONCE = 20_000, 8
# A spreadsheet would run such a cell. A bare sign or a plain number is harmless.
_FORMULA = r"^(\s*[=@].|\s*[+-](?:.*[^\d.,\s%+-]|[\d.,\s%]+[+-]))"


def write(
    parts: Iterable[pd.DataFrame], path: Path, *, separator: str, compression: str | None
) -> None:
    """Write tables one below the other, under the names of the first."""
    marked, is_ascii = False, True
    with pa.output_stream(path, compression) as stream:
        for number, part in enumerate(parts):
            table = _flat(part)
            is_ascii = is_ascii and _is_ascii(table)
            if number == 0 and not is_ascii:  # without the mark Excel takes UTF-8 for Latin-1
                stream.write(codecs.BOM_UTF8)
                marked = True
            lines = partial(_lines, table, separator, number == 0)
            starts = range(0, max(len(table), 1), _BLOCK_ROWS)
            for first in range(0, len(starts), _BLOCKS_AT_ONCE):
                stream.writelines(map_blocks(lines, starts[first : first + _BLOCKS_AT_ONCE]))
    if not (is_ascii or marked or compression):
        _mark_as_utf8(path)


def _mark_as_utf8(path: Path) -> None:
    with replacing(path) as draft, draft.open("wb") as marked, path.open("rb") as unmarked:
        marked.write(codecs.BOM_UTF8)
        shutil.copyfileobj(unmarked, marked)


def _lines(table: pa.Table, separator: str, headed: bool, start: int) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    options = csv.WriteOptions(include_header=headed and start == 0, delimiter=separator)
    csv.write_csv(table.slice(start, _BLOCK_ROWS), sink, options)
    return sink.getvalue()


def _flat(table: pd.DataFrame) -> pa.Table:
    arrays = []
    for _, column in table.items():
        cells = columns.decoded(column)
        if columns.is_text(cells):
            cells = _disarmed(cells)
        elif not columns.is_number(cells):
            cells = columns.as_text(cells)
        arrays.append(cells)
    names = _disarmed(pa.array([str(name) for name in table.columns]))
    return pa.table(arrays, names.to_pylist())


def _disarmed(cells: pa.Array) -> pa.Array:
    initials = pc.unique(pc.utf8_slice_codeunits(cells, 0, 1))
    if not pc.any(pc.match_substring_regex(initials, r"[\s=@+-]")).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"(?s){_FORMULA}", r"'\1")


def _is_ascii(table: pa.Table) -> bool:
    texts = [pa.array(table.column_names), *filter(columns.is_text, table.columns)]
    return all(pc.all(pc.string_is_ascii(cells), min_count=0).as_py() for cells in texts)
