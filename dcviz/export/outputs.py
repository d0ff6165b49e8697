"""Everything that a result can be written as, each chosen by a name or a file's suffix."""

import os
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from dcviz.analysis.describe import segments
from dcviz.analysis.describe.region_table import region_table
from dcviz.analysis.evaluation import suspects
from dcviz.analysis.result import Result
from dcviz.core.types import Mask
from dcviz.export import tables, workbook
from dcviz.export.figures import saving
from dcviz.export.script import Origin, script, table_name
from dcviz.export.settings_file import FILE_NAME, SavedSettings
from dcviz.io import writing
from dcviz.io.atomic import replacing
from dcviz.models.formulas.dialects import DIALECTS
from dcviz.models.formulas.refusals import refusal

_BY_SUFFIX = {
    ".html": "report",
    ".nc": "model",
    ".py": "code",
    ".sql": "sql",
    ".json": "settings",
    ".geojson": "regions",
    ".zip": "all",
}
_TABLES = {
    "segments": tables.segment_table,
    "profiles": tables.profiles,
    "contingency": tables.contingency,
    "suspects": tables.suspects,
}
# The files of the zip, of which a result gets those that apply to it.
_IN_ZIP = {
    "model.nc": "model",
    "reproduce.py": "code",
    FILE_NAME: "settings",
    "rows.csv": "rows",
    **{f"{name}.csv": name for name in _TABLES},
    "report.html": "report",
    "regions.geojson": "regions",
    **{f"query-{name}.sql": name for name in DIALECTS},
}


def export(
    result: Result,
    path: str | os.PathLike,
    what: str | None = None,
    origin: Origin | None = None,
    *,
    only: Mask | None = None,
    **figure: Any,
) -> None:
    """Write one part of a result: see `Explorer.export`.

    `only` picks among its labelled rows, and `figure` holds the options of a figure's file.
    """
    if saving.is_figure(path):
        from dcviz.export.figures.views import prepare

        saving.warn(prepare(result, path, what, **figure)())
        return
    if figure:
        raise ValueError(f"Only a .pdf, .svg or .png file takes {', '.join(figure)}.")
    suffix, inputs = Path(path).suffix.lower(), result.inputs
    what = what or _BY_SUFFIX.get(suffix, "rows")
    if what == "rows":
        sheets = workbook.sheets(result) if suffix == ".xlsx" else []
        writing.write(tables.rows(result, only), path, sheets)
    elif what in _TABLES:
        writing.write(_TABLES[what](result), path)
    elif what == "regions":
        shapes = region_table(result.model, inputs.columns.located, inputs.boundary, result)
        writing.write(shapes, path)
    elif what == "model":
        named_model(result).save(path)
    elif what == "sql" or what in DIALECTS:
        dialect = "duckdb" if what == "sql" else what
        write_text(query(result, [table_name(result, origin)], dialect), path)
    elif what == "report":
        from dcviz.export.report import page

        write_text(page(result, "" if origin is None else Path(origin.name).name), path)
    elif what == "code":
        write_text(script(result, origin), path)
    elif what == "settings":
        SavedSettings.of(result, origin).write(path)
    elif what == "all":
        _write_all(result, path, origin)
    else:
        choices = ", ".join(map(repr, ("rows", *_TABLES, *_BY_SUFFIX.values(), *DIALECTS)))
        raise ValueError(f"what must be one of {choices}, not {what!r}.")


def lacking(result: Result) -> set[str]:
    """Return the parts that make no sense of this result."""
    parts = set(DIALECTS) if refusal(result.encoder, result.partition) else set()
    if not result.is_geographic:
        parts.add("regions")
    if result.target.response is not None:
        parts.add("contingency")
    if not suspects.is_wanted(result):
        parts.add("suspects")
    return parts


def named_model(result: Result) -> Any:
    """Return the model with the names on the page. A map's are of its regions, and not its own."""
    if result.is_map:
        return result.model
    return result.model.frozen().rename(dict(enumerate(segments.names(result))))


def query(result: Result, table: str | list[str], dialect: str) -> str:
    """Return the SQL, whose new columns have names that the explored table lacks."""
    column = tables.free_name(result.inputs.columns.table, "cluster")
    return str(named_model(result).to_sql(table, dialect, column=column)) + "\n"


def write_text(text: str, path: str | os.PathLike) -> None:
    """Write a text file, with line ends as they are, since a query's texts may hold some."""
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", newline="")


def _write_all(result: Result, path: str | os.PathLike, origin: Origin | None) -> None:
    with (
        replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        tempfile.TemporaryDirectory() as folder,
    ):
        for name, what in _IN_ZIP.items():
            if what not in lacking(result):
                export(result, part := Path(folder, name), what, origin)
                archive.write(part, name)
