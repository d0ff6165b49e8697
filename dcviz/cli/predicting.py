"""The commands that put a saved model to work: `dcviz predict` and `dcviz sql`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from dcviz.cli import files, options, process
from dcviz.cli.options import (
    AsDates,
    AsNumbers,
    AsText,
    DayFirst,
    Decimal,
    Dialect,
    Encoding,
    Header,
    Output,
    Scheduler,
    Separator,
    Settings,
    Sheet,
    Source,
    Transpose,
    option,
)
from dcviz.cli.terminal import say

Model = Annotated[Path, typer.Argument(help="A model that `dcviz fit` or `save` wrote.")]


def _clustering(path: Path) -> Any:
    from dcviz.models.loading import load

    if not hasattr(model := load(path), "predict"):
        raise ValueError(f"{path.name} is a {type(model).__name__}, which has no clusters.")
    return model


def predict(
    context: typer.Context,
    model: Model,
    file: Source,
    output: Output = None,
    check: Annotated[
        bool, typer.Option(help="Compare the rows with the training rows, and mark unusual ones.")
    ] = True,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add each row's runner-up, margin and reasons.")
    ] = False,
    settings_file: Settings = None,
    scheduler: Scheduler = None,
    sheet: Sheet = None,
    header: Header = None,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    as_text: AsText = None,
    as_numbers: AsNumbers = None,
    as_dates: AsDates = None,
    transpose: Transpose = None,
) -> None:
    """Put the rows of a table into a saved model's clusters, and say what has changed."""
    files.require_apart([model, file, settings_file], [output])
    with process.importing(context, needs_dask=files.may_stream(file, scheduler)):
        from dcviz.export import new_rows, streams

    fitted, saved = _clustering(model), options.saved_settings(context)
    with files.opened(context, file, output, saved, fitted) as (table, lazy, progress):
        progress("assigning", 0.5)
        labeller = new_rows.Labeller.of(fitted, checks=check, explains=explain)
        tally = streams.write(labeller, table if lazy is None else lazy, output)
    for line in [*new_rows.Review.of(fitted, tally).lines(), *new_rows.notes(fitted, table)]:
        say(line)
    say("Nothing was written: see --output." if output is None else f"Wrote {output}.")


def sql(
    context: typer.Context,
    model: Model,
    table: Annotated[str, typer.Argument(help="The database's table, as in sales.customers.")],
    dialect: Dialect = "duckdb",
    column: Annotated[str, typer.Option(help="The new column.", metavar="NAME")] = "cluster",
    output: Annotated[Path | None, option("Write the query, and do not print it.")] = None,
) -> None:
    """Print a query that gives a table's rows a saved model's clusters."""
    files.require_apart([model], [output])
    with process.importing(context):
        from dcviz.export.outputs import write_text

    query = _clustering(model).to_sql(table, dialect, column=column)
    if output is not None:
        write_text(f"{query}\n", output)
        say(f"Wrote {output}.")
    elif sys.stdout.isatty():
        for line in query.splitlines():
            say(line)
    else:  # a program reads it, and needs every character
        typer.echo(query.encode())
