"""Python code that reproduces a partition from the saved model."""

import re
import textwrap
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from dcviz.analysis.describe import segments
from dcviz.analysis.result import Result

# At four bytes a letter, a name is still within the 255 that file systems allow.
_LONGEST_STEM = 50


@dataclass(frozen=True)
class Origin:
    """Where a table came from: `dcviz.datasets.load` or `dcviz.read_table`, and its arguments."""

    name: str
    bundled: bool = False
    options: dict[str, Any] = field(default_factory=dict)

    def call(self) -> str:
        """Return the call that reads the table. `repr` keeps any name a plain string."""
        arguments = [repr(self.name), *(f"{key}={value!r}" for key, value in self.options.items())]
        return f"dcviz.{'datasets.load' if self.bundled else 'read_table'}({', '.join(arguments)})"


def table_name(result: Result, origin: Origin | None) -> str:
    """Return what to name files and queries after: the table's file, or failing that its target."""
    if origin is None:
        return str(result.target.name)
    return PurePath(origin.name.removesuffix(".gz")).stem


def file_name(table: str, part: str) -> str:
    """Return a name such as ``churn-report.html`` that any file system takes."""
    stem = re.sub(r"[^\w-]+", "-", table)[:_LONGEST_STEM].strip("-")
    return f"{stem}-{part}" if stem else part


def script(result: Result, origin: Origin | None, model_file: str = "model.nc") -> str:
    """Return the code. Without an `origin`, it expects the explored table in ``table``."""
    lines = [
        "import dcviz",
        "",
        "# `table` is the one that was explored." if origin is None else f"table = {origin.call()}",
        f"model = dcviz.load({model_file!r})",
        "labels = model.predict(table)",
    ]
    if result.is_associative:
        lines.append("types = model.predict_y(table)")
    if result.regions is not None:
        numbers = textwrap.indent(textwrap.fill(", ".join(map(str, result.regions)), 84), "    ")
        lines += [
            f"region_of_unit = [\n{numbers}\n]",
            "regions = [region_of_unit[unit] if unit >= 0 else -1 for unit in labels]",
        ]
    names = (f"    {number}: {name!r}," for number, name in enumerate(segments.names(result)))
    lines += ["names = {", *names, "}"]
    return "\n".join(lines) + "\n"
