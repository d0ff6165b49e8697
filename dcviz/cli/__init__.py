"""The `dcviz` command. It loads nothing heavy until it has work to do."""

import re
import warnings
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from dcviz.cli.fitting import fit
from dcviz.cli.predicting import predict, sql
from dcviz.cli.process import Program
from dcviz.cli.serving import serve
from dcviz.cli.terminal import say

# An `ImportError` names the extra that a job needs.
_EXPLAINED = (typer.TyperException, ValueError, TypeError, OSError, MemoryError, ImportError)


class _Commands(TyperGroup):
    """Serves unless a command is named, and reports any bad input in one line."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = args and args[0] in (*self.commands, "--help", "--version")
        return super().parse_args(ctx, args if named else ["serve", *args])

    def invoke(self, ctx: Any) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)  # the summary's notes say as much
                return super().invoke(ctx)
        except _EXPLAINED as error:
            say(f"Error: {_explained(error)}", err=True)
            raise typer.Exit(getattr(error, "exit_code", 1)) from None


def _explained(error: Exception) -> str:
    if isinstance(error, typer.TyperException):
        return error.format_message()
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    flags = {"day_first=True": "--day-first", "day_first=False": "--month-first"}
    flags |= {"decimal=": "--decimal ", "as_numbers": "--as-numbers", "header=": "--header "}
    flags |= {"as_dates": "--as-dates"}
    return re.sub("|".join(flags), lambda word: flags[word[0]], str(error) or "Out of memory.")


app = Program(
    cls=_Commands, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(version("dcviz"))
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    """See the structure in a table that matters to one variable.

    `dcviz` alone opens the workbench in a browser, and `dcviz FILE` opens it on that file. Both
    are short for `dcviz serve`, and take its options, such as --port and --no-browser.
    """


for command in (serve, fit, predict, sql):
    app.command()(command)
