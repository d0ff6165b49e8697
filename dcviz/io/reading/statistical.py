"""The files of SPSS, Stata, SAS and Weka, with their value labels as categories."""

import datetime
import io
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from dcviz.io.reading import cells, delimited
from dcviz.io.reading.grids import text_column
from dcviz.io.reading.options import BYTES_PER_NUMBER, Options

_ARFF_ATTRIBUTE = re.compile(r"^\s*@attribute\s", re.IGNORECASE | re.MULTILINE)
_ARFF_DATE = re.compile(
    r"""^(\s*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)date\b.*""", re.IGNORECASE | re.MULTILINE
)


def _readstat(
    function: str, data: bytes, options: Options, notes: list[str], label_sets: Any = None
) -> pd.DataFrame:
    """Read a file with one of pyreadstat's functions. What it declares missing is missing."""
    import pyreadstat

    read = getattr(pyreadstat, function)
    if options.encoding is not None and function != "read_por":
        read = partial(read, encoding=options.encoding)
    _, about = read(io.BytesIO(data), metadataonly=True)
    n_cells = (about.number_rows or 0) * about.number_columns
    options.require_room(BYTES_PER_NUMBER * n_cells, about.number_columns)
    table, about = read(io.BytesIO(data), dates_as_pandas_datetime=True)
    label_sets = label_sets or about.value_labels
    columns, partly_labelled = {}, []
    for name, column in table.items():
        labels = label_sets.get(about.variable_to_label.get(name), {})
        columns[name] = column = _plain(column)
        is_labelled = column.dropna().isin(list(labels))
        if is_labelled.any() and (is_labelled.all() or column.dtype.kind not in "iuf"):
            columns[name] = _labelled(column, labels)
        elif is_labelled.any():  # a scale with named ends, or an amount with a few codes
            partly_labelled.append(name)
    if partly_labelled:
        notes.append(
            f"In {cells.some_of(partly_labelled)}, only some values have labels, so the numbers "
            "were kept."
        )
    return pd.DataFrame(columns)


def _plain(column: pd.Series) -> pd.Series:
    """Give a column the kind that the same values have in a text file."""
    kind = pd.api.types.infer_dtype(column, skipna=True)
    if kind == "string":
        return column.mask(column == "")
    if kind == "time":
        return pd.to_timedelta(column.map(datetime.time.isoformat, na_action="ignore"))
    if kind in ("integer", "floating", "mixed-integer-float", "empty"):
        numbers = pd.to_numeric(column)
        is_whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
        return numbers.astype("int64") if is_whole else numbers
    return column


def _labelled(column: pd.Series, labels: dict) -> pd.Series:
    """Replace codes by their labels, which keep the order of the codes."""
    names = {code: str(labels.get(code) or code) for code in sorted(column.dropna().unique())}
    return column.map(names).astype(pd.CategoricalDtype(list(dict.fromkeys(names.values()))))


def sas(
    data: bytes, options: Options, notes: list[str], catalog: bytes | None = None
) -> pd.DataFrame:
    """Read a SAS data set. Its value labels are in a file of their own, the `catalog`."""
    import pyreadstat

    label_sets = catalog and pyreadstat.read_sas7bcat(io.BytesIO(catalog))[1].value_labels
    return _readstat("read_sas7bdat", data, options, notes, label_sets)


def arff(data: bytes, options: Options, notes: list[str]) -> pd.DataFrame:
    """Read Weka's and OpenML's format, dense or sparse."""
    import arff as liac_arff

    text = io.StringIO(str(delimited.as_utf8(data, options, notes), "utf-8"), newline=None).read()
    n_columns = len(_ARFF_ATTRIBUTE.findall(text))
    options.require_room(BYTES_PER_NUMBER * n_columns * text.count("\n"), n_columns)
    # The library has no dates, so they are read as text, and then as a text file's are.
    dated = {match[2].strip("'\"") for match in _ARFF_DATE.finditer(text)}
    content = liac_arff.loads(_ARFF_DATE.sub(r"\1string", text))
    kinds = dict(content["attributes"])
    table = pd.DataFrame(content["data"], columns=list(kinds))
    columns = {}
    for name, column in table.items():
        if name in dated:
            written = {name: text_column(column.fillna("").tolist())}
            columns[name] = cells.typed(written, ",", Options(day_first=options.day_first), notes)[
                name
            ]
        elif isinstance(kinds[name], list):
            levels = pd.CategoricalDtype(list(dict.fromkeys(kinds[name])))
            columns[name] = column.astype(levels).cat.remove_unused_categories()
        else:
            columns[name] = _plain(column)
    return pd.DataFrame(columns)


READERS: dict[str, Callable[[bytes, Options, list[str]], pd.DataFrame]] = {
    ".sav": partial(_readstat, "read_sav"),
    ".zsav": partial(_readstat, "read_sav"),
    ".por": partial(_readstat, "read_por"),
    ".dta": partial(_readstat, "read_dta"),
    ".sas7bdat": sas,
    ".xpt": partial(_readstat, "read_xport"),
    ".arff": arff,
}
