"""What a command can spare itself when the process is its own, and ends with it.

On a usual table, importing the libraries takes longer than the work.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

import typer

_OWN_PROCESS = object()


class Program(typer.Typer):
    """Tells its commands when it is run as a program, and not invoked by another."""

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """Run a command, and exit."""
        return super().__call__(*arguments, obj=_OWN_PROCESS, **options)


@contextmanager
def importing(context: typer.Context, *, needs_dask: bool = False) -> Iterator[None]:
    """Speed up a command's imports."""
    if context.obj is not _OWN_PROCESS:
        yield
        return
    if not needs_dask:
        # xarray imports Dask, if it is installed, only to ask whether an array is one of Dask's.
        sys.modules.setdefault("dask", None)  # type: ignore[arg-type]
    # Modules live to the end, so the garbage collector need not search them, now or at the exit.
    gc.disable()
    try:
        # A third of scikit-learn's import is of this module, for one function that is seldom used.
        with deferring("scipy.stats"):
            yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def deferring(name: str) -> Iterator[None]:
    """Let a block import a module by name alone. It is loaded when something is taken from it.

    importlib's `LazyLoader` does not serve, since an import statement makes it load the module.
    """
    stand_in = ModuleType(name)

    def withdraw() -> None:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]

    def fetch(attribute: str) -> Any:
        withdraw()
        return getattr(import_module(name), attribute)

    vars(stand_in)["__getattr__"] = fetch
    sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        withdraw()
