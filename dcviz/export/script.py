"""Python code that reproduces a partition from the saved model."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

from dcviz.analysis.result import Result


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
            "regions = [region_of_unit[unit] for unit in labels]",
        ]
    return "\n".join(lines) + "\n"
