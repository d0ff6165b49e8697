"""Text whose columns are parted by any run of spaces and tabs, SOM_PAK's files among it."""

import io
import re
from collections import Counter
from itertools import islice

from dcviz.io.reading.grids import HEAD_ROWS, Grid, columns_of
from dcviz.io.reading.options import Options

_CELL = re.compile(r'"[^"]*"|[^ \t\r\n]+')
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?\d{1,3}( \d{3})+([.,]\d+)?")
_TAB_OUTSIDE_QUOTES = re.compile(r'("[^"\n]*")|\t')
_LEAST_AGREEMENT = 0.8  # the share of lines with one length, which leaves room for titles

# The number of components and, of a map, its lattice, size and neighbourhood.
_SOM_DIMENSION = re.compile(r"(\d+)(\s+(hexa|rect)\b.*)?")
_SOM_MISSING = "x"


def _first_lines(text: str) -> list[str]:
    end = 0
    for _ in range(HEAD_ROWS):  # a stream copies all of its text
        if not (end := text.find("\n", end) + 1):
            break
    return list(islice(io.StringIO(text[: end or None], newline=None), HEAD_ROWS))


def _first_rows(text: str) -> list[list[str]]:
    """Split the first lines that are neither empty nor comments."""
    rows = map(_CELL.findall, _first_lines(text))
    return [row for row in rows if row and not row[0].startswith("#")]


def _usual_length(rows: list[list[str]]) -> int:
    lengths = Counter(map(len, reversed(rows)))  # a tie goes to the lower rows
    return max(lengths, key=lengths.__getitem__, default=0)


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def is_aligned(text: str) -> bool:
    """Tell whether gaps part the lines into columns, and not into the words of one column."""
    rows = _first_rows(text)
    length = _usual_length(rows)
    even = [row for row in rows if len(row) == length]
    if length < 2:
        return False
    if len(even) == len(rows):
        return True
    return len(even) >= _LEAST_AGREEMENT * len(rows) and _count_numbers(even[-1]) > 1


def has_tabs_as_spaces(text: str) -> bool:
    """Tell whether the tabs of a file only align its columns, and do not count them."""
    rows = _first_rows(text)[1:]
    if len({len(row) for row in rows}) != 1:
        return False
    lines = [line.strip() for line in _first_lines(text) if not line.startswith("#")]
    by_tabs = [line.split("\t") for line in lines if line][1:]
    if len({len(row) for row in by_tabs}) > 1:
        return _count_numbers(rows[-1]) > len(rows[-1]) / 2
    if _CELL.findall(lines[0]) and not _is_whole_row(lines[0], len(rows[0])):
        return False  # the header has as many names as the tabs give

    def holds_several(cell: str) -> bool:
        return _count_numbers(cell.split()) > 1 and not _THOUSANDS.fullmatch(cell.strip())

    return any(all(map(holds_several, column)) for column in zip(*by_tabs, strict=True))


def _is_whole_row(line: str, length: int) -> bool:
    return len(_CELL.findall(line)) == length


def single_spaced(text: str, *, tabs_too: bool) -> str:
    """Rewrite the text so that spaces alone part it, and each title above the table is one cell."""
    if tabs_too and "\t" in text:
        text = _TAB_OUTSIDE_QUOTES.sub(lambda match: match[1] or " ", text)
    length = _usual_length(_first_rows(text))
    lines = [line.strip(" \n") for line in io.StringIO(text, newline=None)]
    for number, line in enumerate(lines[:HEAD_ROWS]):
        cells = _CELL.findall(line)
        is_comment = line.startswith("#")
        # R leaves out the name of the first column.
        if cells and not is_comment and (len(cells) in (length, length - 1) or _is_numeric(cells)):
            break
        below = lines[number + 1] if number + 1 < len(lines) else ""
        names = line.lstrip("# ")
        if is_comment and _is_whole_row(names, length) and _is_numeric(_CELL.findall(below)):
            lines[number] = names  # the header, as NumPy writes it
        elif cells:
            lines[number] = '"{}"'.format(line.replace('"', '""'))
    return "\n".join(lines) + "\n"


def _is_numeric(cells: list[str]) -> bool:
    return _count_numbers(cells) > len(cells) / 2


def is_som_pak(text: str) -> bool:
    """Tell a file of SOM_PAK or the SOM Toolbox: a dimension, and then vectors that long."""
    rows = _first_rows(text)
    dimension = _SOM_DIMENSION.fullmatch(" ".join(rows[0])) if len(rows) > 1 else None
    if dimension is None:
        return False
    size = int(dimension[1])
    if size < 2 and "\n#n " not in text:  # one column of numbers that begins with 1
        return False
    vectors = [row[:size] for row in rows[1:]]
    n_whole = sum(_count_numbers(vector) + vector.count(_SOM_MISSING) == size for vector in vectors)
    return n_whole >= _LEAST_AGREEMENT * len(vectors)


def som_pak(text: str, options: Options) -> Grid:
    """Read the vectors and the labels after them. Lines of `#n` and `#l` name the two."""
    names: dict[str, list[str]] = {"#n": [], "#l": []}
    size, rows = 0, []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not (cells := line.split()):
            continue
        if cells[0].startswith("#"):
            names[cells[0]] = cells[1:]
        elif not size:
            size = int(cells[0])
        elif len(cells) < size:
            raise ValueError(f"Line {number:,} has fewer than the {size} values that it should.")
        else:
            options.require_room(n_columns=len(cells))
            vector = ["" if cell == _SOM_MISSING else cell for cell in cells[:size]]
            rows.append(vector + cells[size:])
    width = max(map(len, rows))
    options.require_room(4 * width * len(rows))  # even an empty cell has an offset
    components = (names["#n"] + [""] * size)[:size]
    labels = (names["#l"] + ["label"] * width)[: width - size]
    header = [name or f"column {number}" for number, name in enumerate(components + labels, 1)]
    return Grid(columns_of([header, *rows]), " ", header=1)
