"""A sheet of an Excel or OpenDocument workbook as a grid, with its cells as a person sees them."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from dcviz.io.reading.cells import some_of
from dcviz.io.reading.grids import UNCALCULATED, Grid, text_column
from dcviz.io.reading.options import Options

_ZIP, _COMPOUND_FILE = b"PK\3\4", b"\xd0\xcf\x11\xe0"
SIGNATURES = (_ZIP, _COMPOUND_FILE)

Place = tuple[int, int]  # a row and a column, from 0

_BYTES_PER_CELL = 16  # an allowance for each cell up to a sheet's far corner, even an empty one
_FAR_CORNER = re.compile(rb'<dimension ref="\w+:([A-Z]+\d+)"')
_ZERO_VALUE = re.compile(rb"f>\s*<(?:\w+:)?v>0<")
_NO_VALUE = re.compile(rb"f>\s*(?:</(?:\w+:)?c>|<(?:\w+:)?v ?/>|<(?:\w+:)?v></)")
_RECALCULATE = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_OPEN_DOCUMENT = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
# Under a clock's format, 25 hours are stored as a date just after this one.
_EXCEL_EPOCH = datetime.datetime(1899, 12, 31)
_LATEST_DURATION = datetime.datetime(1900, 3, 1)


def grid_of(data: bytes, options: Options, notes: list[str]) -> Grid:
    """Read one sheet, by default the first visible one that holds a table."""
    from python_calamine import CalamineWorkbook, PasswordError

    archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(_ZIP) else None
    parts = archive.namelist() if archive else []
    if archive:
        _require_small_sheets(archive, options)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except PasswordError:
        raise ValueError("It is locked with a password. Save a copy without one.") from None
    is_xlsx, is_open_document = "xl/workbook.xml" in parts, "content.xml" in parts
    sheet = _chosen_sheet(book, options, notes, with_merges=not (is_xlsx or is_open_document))
    options.require_room(n_columns=sheet.width)
    rows = sheet.to_python(skip_empty_area=False)
    if archive and is_xlsx:
        workbook = archive.read("xl/workbook.xml")
        content = archive.read(_part_of(archive, workbook, sheet.name))
        for row, column in _uncalculated(workbook, content):
            if row < len(rows) and column < len(rows[row]):
                rows[row][column] = UNCALCULATED
        merges = []
        if b"mergeCell" in content:  # loading them parses the sheet a second time
            merges = book.get_sheet_by_name(sheet.name, load_merged_cells=True).merged_cell_ranges
    elif archive and is_open_document:
        merges = list(_open_document_merges(archive, sheet.name))
    else:
        merges = sheet.merged_cell_ranges
    spans = _fill_down(rows, merges)
    columns = [text_column(_spelt(cells)) for cells in zip(*rows, strict=True)]
    attrs = {"sheet": sheet.name, "sheets": _visible(book)} if len(book.sheet_names) > 1 else {}
    return Grid(columns, spans=spans, attrs=attrs)


def _visible(book: Any) -> list[str]:
    from python_calamine import SheetVisibleEnum

    return [own.name for own in book.sheets_metadata if own.visible == SheetVisibleEnum.Visible]


def _chosen_sheet(book: Any, options: Options, notes: list[str], *, with_merges: bool) -> Any:
    """Load the sheet that was asked for. A hidden one is read only by its name."""
    visible = _visible(book)
    hidden = [name for name in book.sheet_names if name not in visible]

    def listed(names: list[str]) -> str:
        return ", ".join(f"{name!r} (hidden)" if name in hidden else repr(name) for name in names)

    tried = visible
    if options.sheet is not None:
        wanted = str(options.sheet)
        by_name = [name for name in visible + hidden if name.casefold() == wanted.casefold()]
        tried = by_name or [name for n, name in enumerate(visible, 1) if str(n) == wanted]
        if not tried:
            raise ValueError(f"It has no sheet {options.sheet!r}, only {listed(visible + hidden)}.")
    loaded = []
    for name in tried:
        loaded.append(book.get_sheet_by_name(name, load_merged_cells=with_merges))
        if loaded[-1].height > 2 and loaded[-1].width > 1:
            break
    sheet = max(loaded, key=lambda sheet: (sheet.width > 1, sheet.height), default=None)
    if options.sheet is None and hidden and (sheet is None or sheet.height < 2):
        raise ValueError(
            f"No visible sheet holds a table. To read a hidden one, name it: {some_of(hidden)}."
        )
    if sheet is None or sheet.height == 0:
        raise ValueError("It is empty.")
    others = [name for name in visible + hidden if name != sheet.name]
    if sheet.name in hidden:
        notes.append(f"The sheet {sheet.name!r} is hidden in the workbook.")
    elif options.sheet is None and others:
        notes.append(f"The sheet {sheet.name!r} was read, and not {listed(others)}.")
    return sheet


def _fill_down(rows: list[list], merges: list[tuple[Place, Place]]) -> list[tuple[int, int, int]]:
    """Give each row its merged cells' values. Return the spans across columns, as `Grid` has them.

    A row with no value of its own stays empty, since it only makes the row above it taller.
    """
    has_values = [any(cell != "" for cell in row) for row in rows] if merges else []
    spans = []
    width = len(rows[0])
    for (top, left), (bottom, right) in merges:
        for row in range(top, min(bottom + 1, len(rows))):
            if has_values[row] and left < width:
                rows[row][left] = rows[top][left]
                if right > left:
                    spans.append((row, left, min(right, width - 1)))
    return spans


def _spelt(cells: tuple) -> list[str]:
    """Write a column's cells as text that reads back as the same values."""
    has_times = datetime.time in set(map(type, cells))
    return list(map(_spelt_cell, map(_as_duration, cells) if has_times else cells))


def _as_duration(cell: object) -> object:
    if type(cell) is datetime.date:
        cell = datetime.datetime.combine(cell, datetime.time())
    is_duration = isinstance(cell, datetime.datetime) and _EXCEL_EPOCH <= cell < _LATEST_DURATION
    return cell - _EXCEL_EPOCH if is_duration else cell  # type: ignore[operator]


def _spelt_cell(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    text = str(cell).removesuffix(".0")
    looks_like_thousands = text[-4:-3] == "." and 1 <= abs(cell) < 1000
    return f"{text}0" if looks_like_thousands else text


def _place(reference: str) -> Place:
    """Return the place of a cell such as AB12."""
    letters = reference.rstrip("0123456789")
    column = 0
    for letter in letters:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(reference[len(letters) :]) - 1, column - 1


def _require_small_sheets(archive: zipfile.ZipFile, options: Options) -> None:
    """Refuse a sheet with a stray cell far out, since all the cells before it would be built."""
    options.require_room(sum(member.file_size for member in archive.infolist()))
    for name in archive.namelist():
        with archive.open(name) as member:
            corner = _FAR_CORNER.search(member.read(4096))
        if corner:
            row, column = _place(corner[1].decode())
            if _BYTES_PER_CELL * (row + 1) * (column + 1) > options.max_bytes:
                raise ValueError(
                    f"A sheet reaches to the cell {corner[1].decode()}, which is past the limit. "
                    "Delete the rows and columns beyond the table."
                )


def _uncalculated(workbook: bytes, content: bytes) -> list[Place]:
    """Find the formulas of an .xlsx sheet that were written by a program and never calculated.

    Such a program stores no value, or else 0 for them all and a request to calculate on opening.
    """
    asks_to_calculate = _RECALCULATE.search(workbook) is not None
    if not (_NO_VALUE.search(content) or (asks_to_calculate and _ZERO_VALUE.search(content))):
        return []  # parsing the sheet again would take several times as long as reading it
    empty, zeros, n_formulas = [], [], 0
    for _, row in ElementTree.iterparse(io.BytesIO(content)):
        if not row.tag.endswith("}row"):
            continue
        namespace = row.tag.removesuffix("row")
        for cell in row:
            if cell.find(f"{namespace}f") is None or "r" not in cell.attrib:
                continue
            n_formulas += 1
            value = cell.findtext(f"{namespace}v")
            if value == "0":
                zeros.append(cell.attrib["r"])
            elif value is None or (value == "" and cell.get("t") != "str"):  # "" is a value too
                empty.append(cell.attrib["r"])
        row.clear()
    are_placeholders = asks_to_calculate and len(empty) + len(zeros) == n_formulas
    return [_place(reference) for reference in (empty + zeros if are_placeholders else empty)]


def _part_of(archive: zipfile.ZipFile, workbook: bytes, name: str) -> str:
    """Return the path of a sheet inside an .xlsx file."""
    sheets = ElementTree.fromstring(workbook).iterfind(".//{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == name)
    key = next(value for attribute, value in sheet.items() if attribute.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _open_document_merges(archive: zipfile.ZipFile, name: str) -> Iterator[tuple[Place, Place]]:
    """Find the merged cells of an .ods sheet, which calamine does not report."""
    content = archive.read("content.xml")
    if b"-spanned=" not in content:
        return

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_OPEN_DOCUMENT}number-{what}", 1))

    top, is_wanted = 0, False
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):
        if event == "start" and element.tag == f"{_OPEN_DOCUMENT}table":
            is_wanted = element.get(f"{_OPEN_DOCUMENT}name") == name
        elif event == "end" and element.tag == f"{_OPEN_DOCUMENT}table-row":
            if is_wanted:
                left = 0
                for cell in element:
                    height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
                    if height * width > 1:
                        yield (top, left), (top + height - 1, left + width - 1)
                    left += count(cell, "columns-repeated")
                top += count(element, "rows-repeated")
            element.clear()
