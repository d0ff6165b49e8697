"""Running a notebook's cells in this process, so that a test can check its claims."""

import ast
import json
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "notebooks"


def run(number):
    """Return a notebook's variables, with the last value of each code cell as ``outputs``."""
    (path,) = FOLDER.glob(f"{number}-*.ipynb")
    names = {"outputs": []}
    for cell in json.loads(path.read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            module = ast.parse("".join(cell["source"]))
            shown = module.body.pop().value if isinstance(module.body[-1], ast.Expr) else None
            exec(compile(module, path.name, "exec"), names)
            names["outputs"].append(shown and eval(ast.unparse(shown), names))
    return names
