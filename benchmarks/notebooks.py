"""Each notebook on one core: its time, and its kernel's peak memory."""

from pathlib import Path

import nbformat
import psutil
from nbclient import NotebookClient

from benchmarks.common import header, show, timed

PEAK = "import resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"

psutil.Process().cpu_affinity([0])
header("notebook", "s", "MB")
for path in sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb")):
    notebook = nbformat.read(path, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(PEAK))
    seconds = timed(NotebookClient(notebook).execute)[0]
    show(path.stem, f"{seconds:.0f}", f"{int(notebook.cells[-1].outputs[0].text) / 1000:.0f}")
