"""Text files and workbooks as one thing: a grid of text cells, with no header found yet."""

import csv
import io
import re
import zipfile
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

import chardet
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from dcviz.io.reading.options import Options

HEAD_ROWS = 200
# What spreadsheets save. With every encoding allowed, a few accents are taken for a DOS code page.
_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be cp1252 cp1250 cp1251 cp932 gb18030 cp949"
)
_SEPARATORS = "\t;|,"


@dataclass(frozen=True)
class Grid:
    """Columns of text. A position in them is a row of the file, empty ones included.

    Attributes
    ----------
    separator
        Empty for a workbook.
    lengths
        How many cells each of a text file's first rows was written with.
    """

    columns: list[pa.ChunkedArray]
    separator: str = ""
    lengths: list[int] = field(default_factory=list)


def of_text(data: bytes, options: Options, notes: list[str]) -> Grid:
    """Split delimited text into cells."""
    encoding = options.encoding or chardet.detect(
        data, max_bytes=len(data), include_encodings=_ENCODINGS.split()
    ).get("encoding")
    try:
        text = data.decode(encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}.") from None
    except UnicodeError:
        raise ValueError(f"It is not text in {encoding or 'a known encoding'}.") from None
    if not (options.encoding or str(encoding).lower().startswith("utf") or text.isascii()):
        notes.append(f"The text was read as {encoding}.")
    if "\0" in text:
        text = text.replace("\0", "")
    start = text[:3_000_000]
    hint = re.match(r'"?sep=(.)"?[\r\n]', start)
    separator = options.separator or (hint[1] if hint else _separator(start))
    head, end = _records(start, separator)
    if end == len(start) < len(text):
        head, end = _records(start, separator, max(len(head) - 1, 1))
    width = max(map(len, head), default=0)
    options.require_room(n_columns=width)
    if width == 0:
        raise ValueError("It is empty.")
    columns = [pa.chunked_array([cells], pa.string()) for cells in _transposed(head, width)]
    if end < len(text):
        body = (
            memoryview(data)[end:]
            if len(text) == len(data) and text.isascii()
            else text[end:].encode()
        )
        rest = _split(text, body, separator, width, len(head))
        columns = [
            pa.chunked_array([*top.chunks, *below.chunks], pa.string())
            for top, below in zip(columns, rest.columns, strict=True)
        ]
    if '"' in text and len(columns[0]) < len(re.findall("\r\n?|\n", start)) + text.count(
        "\n", len(start)
    ):
        _require_closed_quotes(text, separator)
    return Grid(columns, separator, [len(record) for record in head])


def _reader(lines: io.StringIO, separator: str, strict: bool = False) -> "csv._reader":  # type: ignore[name-defined]
    csv.field_size_limit(2**31 - 1)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _records(text: str, separator: str, count: int = HEAD_ROWS) -> tuple[list[list[str]], int]:
    """Return the first rows, and where in the text they end."""
    lines = io.StringIO(text, newline="")
    return list(islice(_reader(lines, separator), count)), lines.tell()


def _separator(text: str) -> str:
    """Choose the separator that gives the most rows one length. A comma may be a decimal one."""

    def agreement(separator: str) -> int:
        lengths = Counter(len(row) for row in _records(text, separator)[0] if "".join(row).strip())
        shared = max((rows for length, rows in lengths.items() if length > 1), default=0)
        return shared if shared >= lengths[1] / 4 else 0

    best = max(_SEPARATORS, key=agreement)
    if agreement(best) and not re.fullmatch(
        r"[^,\r\n]+([\r\n]+-?\d*(,\d+)?)+", text[:5000].rstrip(",")
    ):
        return best
    lengths = {len(line.split()) for line in text.splitlines()[:HEAD_ROWS]} - {0}
    return " " if len(lengths) == 1 and lengths != {1} else "\x1f"


def _transposed(rows: list[list[str]], width: int) -> list[tuple[str, ...]]:
    return list(zip(*(row + [""] * (width - len(row)) for row in rows), strict=True))


def _split(
    text: str, data: bytes | memoryview, separator: str, width: int, n_before: int
) -> pa.Table:
    """Split `data`, the text's last rows. Arrow is several times as fast, but needs even rows."""
    names = [str(number) for number in range(width)]
    schema = pa.schema(dict.fromkeys(names, pa.string()))
    if separator != " " and f'{separator} "' not in text[:3_000_000]:
        try:
            return arrow_csv.read_csv(
                pa.BufferReader(data),
                arrow_csv.ReadOptions(column_names=names, block_size=1 << 22),
                arrow_csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(column_types=schema, check_utf8=False),
            )
        except pa.ArrowInvalid:
            pass
    try:
        frame = pd.read_csv(
            io.BytesIO(f"{separator.join(names)}\n".encode() + data),
            sep=separator,
            header=None,
            dtype=object,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        )
    except pd.errors.ParserError as error:
        if (line := re.search(r"fields in line (\d+)", str(error))) is None:
            _require_closed_quotes(text, separator)
            raise
        raise too_long(n_before + int(line[1]) - 1) from None
    return pa.table([frame[column].iloc[1:].to_numpy() for column in frame], schema=schema)


def too_long(row: int) -> ValueError:
    """Return the error for a row whose cells have slipped to the right."""
    return ValueError(
        f"Row {row:,} has more cells than the header. A cell that holds the separator must be in "
        "quotation marks."
    )


def _require_closed_quotes(text: str, separator: str) -> None:
    """Refuse a stray quotation mark, which would swallow the rows after it."""
    reader, line = _reader(io.StringIO(text, newline=""), separator, strict=True), 0
    while True:
        try:
            if (record := next(reader, None)) is None:
                return
            # Two stray marks make a well-formed cell, but one whose lines are whole rows.
            lines = separator.join(record).splitlines() if reader.line_num > line + 1 else []
            whole = {own.count(separator) + 1 for own in lines} == {len(record)}
            stray = whole and len(record) > 1 and len(record) + len(lines) > 4
        except csv.Error:
            stray = reader.line_num > line + 1
        if stray:
            raise ValueError(
                f"The quotation mark that opens in line {line + 1:,} is not closed there."
            )
        line = reader.line_num


def of_workbook(data: bytes, options: Options, notes: list[str]) -> Grid:
    """Read one sheet, by default the first that holds a table."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    if zipfile.is_zipfile(io.BytesIO(data)):
        _require_small_sheets(zipfile.ZipFile(io.BytesIO(data)), options)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names, wanted = book.sheet_names, options.sheet
    if wanted is None:
        sheets = sorted(book.sheets_metadata, key=lambda s: s.visible != SheetVisibleEnum.Visible)
        tried = [sheet.name for sheet in sheets]
    else:
        tried = [name for name in names if name.casefold() == str(wanted).casefold()] or [
            name for number, name in enumerate(names, 1) if str(number) == str(wanted)
        ]
        if not tried:
            raise ValueError(f"It has no sheet {wanted!r}, only {', '.join(map(repr, names))}.")
    loaded = []
    for name in tried:
        loaded.append(book.get_sheet_by_name(name, load_merged_cells=False))
        if loaded[-1].height > 2 and loaded[-1].width > 1:
            break
    sheet = max(loaded, key=lambda sheet: (sheet.width > 1, sheet.height))
    if wanted is None and len(names) > 1:
        others = ", ".join(repr(name) for name in names if name != sheet.name)
        notes.append(f"The sheet {sheet.name!r} was read, and not {others}.")
    if sheet.height == 0:
        raise ValueError("It is empty.")
    options.require_room(n_columns=sheet.width)
    rows = sheet.to_python(skip_empty_area=False)
    return Grid(
        [
            pa.chunked_array([[_spelt(cell) for cell in column]], pa.string())
            for column in zip(*rows, strict=True)
        ]
    )


def _spelt(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = str(cell).removesuffix(".0")
    return text + "0" * (text[-4:-3] == "." and 1 <= abs(cell) < 1000)  # 1.234 is no thousand


def _require_small_sheets(archive: zipfile.ZipFile, options: Options) -> None:
    """Refuse a sheet with a stray cell far out, since all the cells before it would be built."""
    options.require_room(sum(member.file_size for member in archive.infolist()))
    for name in archive.namelist():
        with archive.open(name) as member:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
        if corner:
            width = sum((letter - 64) * 26**i for i, letter in enumerate(corner[1][::-1]))
            if 32 * width * int(corner[2]) > 2 * options.max_bytes:
                raise ValueError(
                    f"A sheet reaches to the cell {(corner[1] + corner[2]).decode()}, which is "
                    "past the limit. Delete the rows and columns beyond the table."
                )
