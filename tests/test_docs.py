import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import dcviz

ROOT = Path(__file__).parent.parent
PAGES = [
    page
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
    if "```py" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(example, names)
    assert "dcviz" in names
    if "bench" in names:
        names["explorer"] = names["bench"].explorer
    if "explorer" in names:
        assert names["explorer"].wait().error is None


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: dcviz\.(\w+)", (ROOT / "docs/api.md").read_text("utf-8"), re.M)
    assert set(dcviz.__all__) - set(listed) == set()


def test_binder_pins_every_dependency():
    """Binder installs dcviz without its dependencies, so one that is not pinned is missing."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    lines = (ROOT / "binder/requirements.txt").read_text("utf-8").splitlines()
    pins = dict(line.split("==") for line in lines)
    for needed in project["dependencies"] + project["optional-dependencies"]["figures"]:
        requirement = Requirement(needed)
        assert pins[requirement.name] in requirement.specifier
