"""What a command can spare itself when the process is its own, and ends with it.

On a usual table, importing the libraries takes longer than the work.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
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
        yield
    finally:
        gc.freeze()
        gc.enable()
