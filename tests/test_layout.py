"""The shape of the package: no import cycles, and a full docstring for every public name."""

import ast
import inspect
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import dcviz

ROOT = Path(dcviz.__file__).parent
PUBLIC = {name: getattr(dcviz, name) for name in dcviz.__all__ if name != "datasets"}
PUBLIC |= {name: getattr(dcviz.datasets, name) for name in dcviz.datasets.__all__}


def test_no_module_imports_itself_by_any_detour():
    modules = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in ROOT.rglob("*.py")
    }
    imports = {name: set() for name in modules}
    for name, path in modules.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    submodule = f"{node.module}.{alias.name}"
                    imports[name].add(submodule if submodule in modules else node.module)
    assert set(TopologicalSorter(imports).static_order()) >= set(modules)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_its_parameters_and_an_example(name):
    public = PUBLIC[name]
    doc, is_class = inspect.getdoc(public), inspect.isclass(public)
    assert ">>> " in doc
    if is_class and not hasattr(public, "fit"):
        return
    assert ("References" if is_class else "Returns") + "\n---" in doc
    for parameter in inspect.signature(public).parameters:
        assert parameter in doc.partition("Parameters\n---")[2].partition("\nExamples")[0]
