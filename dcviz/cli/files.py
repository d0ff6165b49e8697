"""Opening a command's table, once it is known that its outputs can be written."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import typer

from dcviz.cli.options import reading


def require_apart(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    """Refuse, before any work, outputs that cannot be written or would replace another file."""
    from dcviz.io.atomic import destination

    taken = {path.expanduser().resolve(): "read" for path in filter(None, inputs)}
    for path in map(destination, filter(None, outputs)):
        for other, use in taken.items():
            same = path.exists() and other.exists() and path.samefile(other)
            if same or path.is_relative_to(other):
                raise ValueError(
                    f"{path.name} is also being {use}. Choose another name to write to."
                )
        taken[path] = "written"


def require_suffix(path: Path | None, *suffixes: str) -> None:
    """Refuse a file whose name would not say what it holds."""
    if path is not None and path.suffix.lower() not in suffixes:
        raise ValueError(f"{path.name} must end in {' or '.join(suffixes)}.")


def may_stream(file: Path, scheduler: str | None) -> bool:
    """Tell whether a table is one that Dask would read."""
    return scheduler is not None or file.expanduser().is_dir()


@contextmanager
def opened(
    context: typer.Context, file: Path, output: Path | None, saved: Any, model: Any = None
) -> Iterator[tuple[Any, Any, Any]]:
    """Yield the table, the Dask frame if it is only a sample of one, and a progress bar."""
    from dcviz.export import streams
    from dcviz.io import writing
    from dcviz.io.reading import files
    from dcviz.models.steps import progress_bar

    stream: Any = nullcontext()
    if may_stream(file, scheduler := context.params["scheduler"]):
        from dcviz.io.reading import folders

        stream = folders.streamed(file.expanduser(), scheduler)

    # A log gets a bar only from a long run, so that an error's line stands alone.
    patience = {"delay": 0} if sys.stderr.isatty() else {"delay": 10, "mininterval": 5}
    with (
        progress_bar(True, **patience) as progress,
        stream as lazy,
    ):
        progress("reading", 0)
        if lazy is not None and (options := reading(context)):
            raise ValueError(f"A streamed folder takes no --{min(options).replace('_', '-')}.")
        if lazy is not None and saved is not None and saved.reading.get("leave_out"):
            raise ValueError("The settings leave out rows, which a streamed folder cannot.")
        if lazy is not None and output is not None:
            streams.require_streamable(output)
        table = (
            files.read_table(file, model=model, **reading(context, saved))
            if lazy is None
            else folders.sample_of(lazy)
        )
        if output is not None:
            writing.require_fits(table, output)
        yield table, lazy, progress
