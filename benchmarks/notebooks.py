"""Each notebook on one core: its time, and its kernel's peak memory."""

import tempfile
from pathlib import Path

import nbformat
import psutil
from nbclient import NotebookClient

from benchmarks.common import header, show, timed

FOLDER = Path(__file__).parent.parent / "notebooks"
# An explorer's cell returns before its cross-validation has run.
PEAK = """
import resource
from dcviz.app.explorer import Explorer

for value in list(globals().values()):
    if isinstance(value, Explorer):
        value.wait()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""

psutil.Process().cpu_affinity([0])
header("notebook", "s", "MB")
for path in sorted(FOLDER.glob("*.ipynb"), key=lambda path: int(path.name.partition("-")[0])):
    notebook = nbformat.read(path, 4)
    notebook.cells.append(nbformat.v4.new_code_cell(PEAK))
    with tempfile.TemporaryDirectory() as folder:  # some notebooks write files
        client = NotebookClient(notebook, resources={"metadata": {"path": folder}})
        seconds = timed(client.execute)[0]
    show(path.stem, f"{seconds:.0f}", f"{int(notebook.cells[-1].outputs[0].text) / 1000:.0f}")
