"""Install the wheel, the sdist and the git repository, each alone, and drive each in Chromium.

Run it with `make package`. It tests what is committed, and takes a few minutes.
"""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from tests.browser import pages

ROOT = Path(__file__).parent.parent
USE = """
import dcviz, importlib.resources as resources, sys
assert dcviz.__file__.startswith(sys.prefix)
assert (resources.files("dcviz") / "py.typed").is_file()
for name in dcviz.datasets.names():
    assert dcviz.explore(dcviz.datasets.load(name)).wait().error is None
assert len(dcviz.datasets.load("counties", shapes=True).geometry) == 3085
dcviz.explore().export("all.zip")
"""


def main():
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as temporary, pages.chromium() as browser:
        folder = Path(temporary)
        subprocess.run(
            [sys.executable, "-m", "build", "--outdir", folder, ROOT],
            check=True,
            capture_output=True,
        )
        sources = *folder.glob("*.whl"), *folder.glob("*.tar.gz"), f"git+{ROOT.resolve().as_uri()}"
        for number, source in enumerate(sources):
            venv.create(home := folder / f"env{number}", with_pip=True)
            python, command = home / "bin" / "python", home / "bin" / "dcviz"
            subprocess.run(
                [python, "-m", "pip", "install", "--quiet", "--no-compile", source], check=True
            )
            subprocess.run([python, "-c", USE], check=True, cwd=folder)
            with pages.server(command, "--port", "{port}", "--no-browser", cwd=folder) as address:
                page = pages.Page(browser, address)
                page.says("churn")
                assert page.problems == []
            print(f"{Path(str(source)).name} works")


# pytest imports this file to look for examples.
if __name__ == "__main__":
    main()
