"""Everything that a result can be written as, each chosen by a name or a file's suffix."""

import os
import tempfile
import zipfile
from pathlib import Path

from dcviz.analysis.describe.region_table import region_table
from dcviz.analysis.result import Result
from dcviz.core.types import Mask
from dcviz.export import tables
from dcviz.export.script import Origin, script
from dcviz.io import writing
from dcviz.io.atomic import replacing

_BY_SUFFIX = {
    ".html": "report",
    ".nc": "model",
    ".py": "code",
    ".geojson": "regions",
    ".zip": "all",
}
_TABLES = {"profiles": tables.profiles, "contingency": tables.contingency}


def export(
    result: Result,
    path: str | os.PathLike,
    what: str | None = None,
    origin: Origin | None = None,
    *,
    only: Mask | None = None,
) -> None:
    """Write one part of a result: see `Explorer.export`. `only` picks among its labelled rows."""
    what, inputs = what or _BY_SUFFIX.get(Path(path).suffix.lower(), "rows"), result.inputs
    if what == "rows":
        writing.write(tables.rows(result, only), path)
    elif what in _TABLES:
        writing.write(_TABLES[what](result), path)
    elif what == "regions":
        shapes = region_table(result.model, inputs.columns.located, inputs.boundary, result)
        writing.write(shapes, path)
    elif what == "model":
        result.model.save(path)
    elif what == "report":
        from dcviz.export.report import page

        _write_text(page(result, "" if origin is None else Path(origin.name).name), path)
    elif what == "code":
        _write_text(script(result, origin), path)
    elif what == "all":
        _write_all(result, path, origin)
    else:
        choices = ", ".join(map(repr, ("rows", *_TABLES, *_BY_SUFFIX.values())))
        raise ValueError(f"what must be one of {choices}, not {what!r}.")


def _write_text(text: str, path: str | os.PathLike) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")


def _write_all(result: Result, path: str | os.PathLike, origin: Origin | None) -> None:
    names = [
        "model.nc",
        "reproduce.py",
        "rows.csv",
        "profiles.csv",
        "contingency.csv",
        "report.html",
    ]
    if result.is_geographic:
        names.append("regions.geojson")
    with (
        replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        tempfile.TemporaryDirectory() as folder,
    ):
        for name in names:
            part = Path(folder, name)
            export(result, part, part.stem if part.stem in _TABLES else None, origin)
            archive.write(part, name)
