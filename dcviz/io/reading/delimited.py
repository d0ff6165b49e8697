"""Delimited text as a grid: its encoding, its separator and its cells."""

import codecs
import csv
import io
import mmap
import re
from collections import Counter
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from dcviz.core.kernel.blocks import map_blocks
from dcviz.io.reading import aligned
from dcviz.io.reading.grids import HEAD_ROWS, Grid, columns_of, too_long
from dcviz.io.reading.options import Options

Bytes = bytes | mmap.mmap

_SEPARATORS = "\t;|,"  # the first wins a tie, since a comma may be a decimal one
_NO_SEPARATOR = "\x1f"  # no text holds it, so each line is one cell
_HEAD_BYTES = 3_000_000  # room for the first rows, even of the widest table
_USUAL_HEAD = 100_000  # characters; the same for a table of some dozens of columns
_BLOCK_BYTES = 1 << 22
# UTF-16, the ISO 2022 encodings and binary files can pass for UTF-8, but soon show these.
_CONTROL, _TELLING_BYTES = re.compile(rb"^%PDF|[\x00-\x08\x0e-\x1f]"), 1 << 16
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]')
_DECIMALS_IN_ONE_COLUMN = re.compile(r"[^,\r\n]+([\r\n]+-?\d*(,\d+)?)+")
_DOCUMENT = re.compile(r'\s*(<\?xml|<!doctype|<html|<table|\[?\s*\{\s*"|\{\\rtf)', re.IGNORECASE)


def grid_of(data: Bytes, options: Options, notes: list[str]) -> Grid:
    """Split delimited text into cells."""
    data = as_utf8(data, options, notes)
    start = _start(data)
    if _DOCUMENT.match(start):
        raise ValueError("It is a web page or another document, not a table. Save it as CSV.")
    if options.separator is None and aligned.is_som_pak(start):
        return aligned.som_pak(str(data, "utf-8"), options)
    separator = options.separator or _separator(start)
    if separator == " ":
        data = aligned.single_spaced(
            str(data, "utf-8"), tabs_too=options.separator is None
        ).encode()
        start = _start(data)

    # The first rows may be titles of any length. The rest are split at speed, to the same width.
    head, end = _records(start, separator)
    if end == len(start) and len(data) > _HEAD_BYTES:  # the last of them was cut short
        head, end = _records(start, separator, max(len(head) - 1, 1))
    width = max(map(len, head), default=0)
    options.require_room(n_columns=width)
    if width == 0:
        raise ValueError("It is empty.")
    columns = columns_of(head)
    if (offset := len(start[:end].encode())) < len(data):
        is_padded = separator == " " or f'{separator} "' in start
        rest = _split(data, offset, separator, width, len(head), is_padded=is_padded)
        columns = [
            pa.chunked_array([*top.chunks, *below.chunks], pa.string())
            for top, below in zip(columns, rest.columns, strict=True)
        ]
    if data.find(b'"') >= 0:
        n_lines = _count_line_feeds(data) + start.count("\r") - start.count("\r\n")
        if len(columns[0]) < n_lines:
            _require_closed_quotes(data, separator)
    return Grid(columns, separator, lengths=[len(record) for record in head])


def as_utf8(data: Bytes, options: Options, notes: list[str]) -> Bytes:
    """Return a file's text in UTF-8, with a note on any encoding that had to be guessed."""
    if options.encoding or _CONTROL.search(data[:_TELLING_BYTES]) or not _is_utf8(data):
        data = _decoded(data[:], options, notes).encode()
    if data[:3] == codecs.BOM_UTF8 or data.find(b"\0") >= 0 or data[-1:] == b"\x1a":
        # Padding, and DOS's end of file.
        data = data[:].removeprefix(codecs.BOM_UTF8).replace(b"\0", b"").removesuffix(b"\x1a")
    return data


def _count_line_feeds(data: Bytes) -> int:
    octets = np.frombuffer(data, np.uint8)
    blocks = np.array_split(octets, len(octets) // _BLOCK_BYTES + 1)
    return int(sum(map_blocks(lambda block: np.count_nonzero(block == ord("\n")), blocks)))


def _is_utf8(data: Bytes) -> bool:
    """Check the bytes where they lie, as one string of Arrow's."""
    buffers = [None, pa.array([0, len(data)], pa.int64()).buffers()[1], pa.py_buffer(data)]
    try:
        pa.Array.from_buffers(pa.large_string(), 1, buffers).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _decoded(data: bytes, options: Options, notes: list[str]) -> str:
    import chardet

    # Among the code pages of DOS and old Macs too, a few Western accents are often misread.
    era = chardet.EncodingEra.MODERN_WEB
    encoding = (
        options.encoding or chardet.detect(data, max_bytes=len(data), encoding_era=era)["encoding"]
    )
    try:
        text = data.decode(encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}.") from None
    except UnicodeError:
        if encoding is not None:
            raise ValueError(f"It is not text in {encoding}.") from None
        text = ""
    # A table with a stray control character is binary to chardet, but has lines of text.
    if encoding is None and not _has_printable_line(text):
        raise ValueError("It is neither text nor a table in a known format.")
    if not (options.encoding or (encoding or "utf").lower().startswith("utf") or text.isascii()):
        notes.append(f"The text was read as {encoding}.")
    return text


def _start(data: Bytes) -> str:
    return data[:_HEAD_BYTES].decode(errors="ignore")  # the last character may be cut in two


def _has_printable_line(text: str) -> bool:
    line, ending, _ = text.partition("\n")
    return bool(ending) and "".join(line.split()).isprintable() and not line.startswith("%PDF")


def _reader(lines: io.StringIO, separator: str, strict: bool = False) -> "csv._reader":  # type: ignore[name-defined]
    csv.field_size_limit(2**31 - 1)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _records(text: str, separator: str, count: int = HEAD_ROWS) -> tuple[list[list[str]], int]:
    """Return the first rows, and where in the text they end."""
    for part in (text[:_USUAL_HEAD], text):  # a stream copies all of its text
        lines = io.StringIO(part, newline="")
        records = list(islice(_reader(lines, separator), count))
        if lines.tell() < len(part):
            break
    return records, lines.tell()


def _separator(text: str) -> str:
    """Choose the separator that gives the most rows one length. A space stands for any gap."""
    if hint := _EXCEL_HINT.match(text):
        return hint[1]

    def agreement(separator: str) -> int:
        lengths = Counter(len(row) for row in _records(text, separator)[0] if "".join(row).strip())
        shared = max((rows for length, rows in lengths.items() if length > 1), default=0)
        return shared if shared >= lengths[1] / 4 else 0  # or it only occurs in some cells

    best = max(_SEPARATORS, key=agreement)
    if agreement(best) and not _DECIMALS_IN_ONE_COLUMN.fullmatch(text[:5000].rstrip(",")):
        return " " if best == "\t" and aligned.has_tabs_as_spaces(text) else best
    return " " if aligned.is_aligned(text) else _NO_SEPARATOR


def _split(
    data: Bytes, offset: int, separator: str, width: int, n_before: int, *, is_padded: bool
) -> pa.Table:
    """Split the rows from `offset` on.

    Arrow is several times as fast as pandas, but needs even rows, and cannot skip the spaces of a
    file that `is_padded` between a separator and a quotation mark.
    """
    body, has_quotes = memoryview(data)[offset:], data.find(b'"', offset) >= 0
    names = [str(number) for number in range(width)]
    schema = pa.schema(dict.fromkeys(names, pa.string()))
    if not is_padded:
        try:
            return arrow_csv.read_csv(
                pa.BufferReader(body),
                arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
                arrow_csv.ParseOptions(
                    delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(column_types=schema, check_utf8=False),
            )
        except pa.ArrowInvalid:
            pass
    try:
        frame = pd.read_csv(
            io.BytesIO(f"{separator.join(names)}\n".encode() + body),
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
    except pd.errors.ParserError as error:
        if (line := re.search(r"fields in line (\d+)", str(error))) is None:
            _require_closed_quotes(data, separator)
            raise
        raise too_long(n_before + int(line[1]) - 1) from None
    return pa.table([frame[column].iloc[1:].to_numpy() for column in frame], schema=schema)


def _require_closed_quotes(data: Bytes, separator: str) -> None:
    """Refuse a stray quotation mark, which would swallow the rows after it."""
    text = io.StringIO(str(data, "utf-8"), newline="")
    reader, line = _reader(text, separator, strict=True), 0
    while True:
        try:
            if (record := next(reader, None)) is None:
                return
            # Two stray marks make a well-formed cell, but one whose lines are whole rows.
            lines = separator.join(record).splitlines() if reader.line_num > line + 1 else []
            whole = {one.count(separator) + 1 for one in lines} == {len(record)}
            stray = whole and len(record) > 1 and len(record) + len(lines) > 4
        except csv.Error:
            stray = reader.line_num > line + 1
        if stray:
            raise ValueError(
                f"The quotation mark that opens in line {line + 1:,} is not closed there."
            )
        line = reader.line_num
