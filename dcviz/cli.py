"""The `dcviz` command. It loads nothing heavy until it has work to do."""

import itertools
import json
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup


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
        except (typer.TyperException, ValueError, TypeError, OSError, MemoryError) as error:
            _say(f"Error: {_explained(error)}", err=True)
            raise typer.Exit(getattr(error, "exit_code", 1)) from None


def _explained(error: Exception) -> str:
    if isinstance(error, typer.TyperException):
        return error.format_message()
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    flags = {"day_first=True": "--day-first", "day_first=False": "--month-first"}
    flags |= {"decimal=": "--decimal ", "as_numbers": "--as-numbers", "header=": "--header "}
    return re.sub("|".join(flags), lambda word: flags[word[0]], str(error) or "Out of memory.")


def _say(line: str, err: bool = False) -> None:
    """Print one line, in which the user's text can neither steer nor upset the terminal."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "ascii"
    line = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", line)
    typer.echo(line.encode(encoding, "replace").decode(encoding), err=err)


app = typer.Typer(
    cls=_Commands, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        _say(version("dcviz"))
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


def _option(text: str, *names: str, **options: Any) -> Any:
    return typer.Option(*names, help=text, show_default=False, **options)


Target = Annotated[str | None, _option("The column that matters.", metavar="COLUMN")]
Method = Annotated[str | None, _option("dc, som, topographic or ac.", metavar="NAME")]
Coords = Annotated[str | None, _option("Find regions of these two columns.", metavar="LON,LAT")]
Output = Annotated[
    Path | None, _option("Write the rows with their cluster: .csv, .xlsx, .parquet and others.")
]
Scheduler = Annotated[
    str | None, _option("A Dask scheduler to stream Parquet on.", metavar="ADDRESS")
]
Sheet = Annotated[str | None, _option("The sheet or layer to read.", metavar="NAME")]
Header = Annotated[int | None, _option("The row of the column names; 0 for none.", metavar="ROW")]
Separator = Annotated[str | None, _option("What parts the cells, or 'tab'.", metavar="CHARACTER")]
Encoding = Annotated[str | None, _option("A text file's encoding.", metavar="NAME")]
Decimal = Annotated[str | None, _option("The decimal mark: '.' or ','.", metavar="MARK")]
DayFirst = Annotated[bool | None, _option("How 01/02/2024 reads.", "--day-first/--month-first")]
AsText = Annotated[list[str] | None, _option("Keep a column as text.", metavar="COLUMN")]
AsNumbers = Annotated[list[str] | None, _option("Read a column as numbers.", metavar="COLUMN")]
Transpose = Annotated[bool | None, _option("Read rows as columns, as of genes.", "--transpose")]


def _reading(context: typer.Context) -> dict[str, Any]:
    """Collect the options that are for `read_table`."""
    names = "sheet header separator encoding decimal day_first as_text as_numbers transpose"
    given = {name: context.params[name] for name in names.split()}
    given["separator"] = "\t" if given["separator"] in ("tab", r"\t") else given["separator"]
    return {name: value for name, value in given.items() if value not in (None, (), [])}


def _columns(table: Any, given: list[str] | None) -> list[str] | None:
    """Split lists of names at commas, except where the whole is a column's name."""
    if not given:
        return None
    parts = ([one] if one in table.columns else one.split(",") for one in given)
    return [name.strip() for name in itertools.chain(*parts)]


def _require_apart(inputs: list[Path], outputs: list[Path | None]) -> None:
    """Refuse, before any work, outputs that cannot be written or would replace another file."""
    from dcviz.io.atomic import destination

    taken = {path.expanduser().resolve(): "read" for path in inputs}
    for path in map(destination, filter(None, outputs)):
        for other, use in taken.items():
            same = path.exists() and other.exists() and path.samefile(other)
            if same or path.is_relative_to(other):
                raise ValueError(
                    f"{path.name} is also being {use}. Choose another name to write to."
                )
        taken[path] = "written"


@contextmanager
def _opened(
    context: typer.Context, file: Path, output: Path | None, model: Any = None
) -> Iterator[tuple[Any, Any, Any]]:
    """Yield the table, the Dask frame if it is only a sample of one, and a progress bar."""
    from dcviz.export import streams
    from dcviz.io import writing
    from dcviz.io.reading import files, folders
    from dcviz.models.steps import progress_bar

    # A log gets a bar only from a long run, so that an error's line stands alone.
    patience = {"delay": 0} if sys.stderr.isatty() else {"delay": 10, "mininterval": 5}
    with (
        progress_bar(True, **patience) as progress,
        folders.streamed(file, context.params["scheduler"]) as lazy,
    ):
        progress("reading", 0)
        if lazy is not None and (options := _reading(context)):
            raise ValueError(f"A streamed folder takes no --{min(options).replace('_', '-')}.")
        if lazy is not None and output is not None:
            streams.require_streamable(output)
        table = (
            files.read_table(file, model=model, **_reading(context))
            if lazy is None
            else folders.sample_of(lazy)
        )
        if output is not None:
            writing.require_fits(table, output)
        yield table, lazy, progress


@app.command()
def serve(
    context: typer.Context,
    file: Annotated[str | None, typer.Argument(help="A table, or a bundled one's name.")] = None,
    target: Target = None,
    method: Method = None,
    coords: Coords = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 5006,
    address: Annotated[
        str, typer.Option(help="0.0.0.0 lets in anyone who can reach this machine.")
    ] = "127.0.0.1",
    allow_origin: Annotated[
        list[str] | None, _option("Another name that visitors use.", metavar="HOST:PORT")
    ] = None,
    # Ten who drag sliders at once on two cores settle within seconds, and most only read.
    max_visitors: Annotated[
        int, typer.Option(min=1, help="Pages open at once. Further visitors wait.")
    ] = 20,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    sheet: Sheet = None,
    header: Header = None,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    as_text: AsText = None,
    as_numbers: AsNumbers = None,
    transpose: Transpose = None,
) -> None:
    """Open the workbench, on a file or on an example."""
    from dcviz.analysis.plan import require_method
    from dcviz.app.runtime import server
    from dcviz.app.tables import Roles
    from dcviz.app.workbench import sheet_of

    opened = sheet_of(file, _reading(context))
    place = _columns(opened.table, [coords] if coords else None)
    Roles.suggested(opened, target, place)
    method = require_method(method) if method else "ac" if place and not target else None
    options: dict[str, Any] = {"target": target, "coords": place, "method": method}
    if place:
        options["on_map"] = True
    try:
        with suppress(KeyboardInterrupt):
            server.serve(
                opened,
                options,
                address=address,
                port=port,
                origins=allow_origin or [],
                max_visitors=max_visitors,
                open_browser=browser,
                announce=lambda url: _say(f"dcviz is at {url} (Ctrl+C stops it)"),
            )
    except OSError as error:
        raise ValueError(
            f"Cannot serve on {address}:{port}: {error.strerror}. Choose another with --port."
        ) from None


@app.command()
def fit(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A table, or a Parquet folder to stream.")],
    target: Target = None,
    clusters: Annotated[
        str | None,
        _option(
            "How many, or a map's regions; for ac, K,L. By default from the data.", metavar="K"
        ),
    ] = None,
    model: Annotated[Path | None, _option("Save the model, as NetCDF.")] = None,
    output: Output = None,
    report: Annotated[Path | None, _option("Write an HTML report.")] = None,
    regions: Annotated[Path | None, _option("Write the regions, as GeoJSON.")] = None,
    method: Method = None,
    coords: Coords = None,
    features: Annotated[list[str] | None, _option("The columns to use.", metavar="A,B")] = None,
    paired: Annotated[list[str] | None, _option("For ac, the other set.", metavar="A,B")] = None,
    ignore: Annotated[list[str] | None, _option("Columns to leave out.", metavar="A,B")] = None,
    weights: Annotated[str | None, _option("The rows' weights.", metavar="COLUMN")] = None,
    groups: Annotated[str | None, _option("Rows that belong together.", metavar="COLUMN")] = None,
    time: Annotated[str | None, _option("The rows' order in time.", metavar="COLUMN")] = None,
    missing: Annotated[
        str | None, _option("The codes for a missing value, or none.", metavar="-999,99")
    ] = None,
    setting: Annotated[
        list[str] | None,
        _option("A parameter, as in vq_weight=0.3.", "--set", metavar="NAME=VALUE"),
    ] = None,
    scheduler: Scheduler = None,
    sheet: Sheet = None,
    header: Header = None,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    as_text: AsText = None,
    as_numbers: AsNumbers = None,
    transpose: Transpose = None,
) -> None:
    """Fit a model to all rows of a table, and say what it is worth."""
    if clusters is not None and not re.fullmatch(r"\d+(,\d+)?", clusters):
        raise ValueError(f"--clusters must be a whole number, or two as in 20,6; not {clusters!r}.")
    _require_apart([file], [model, output, report, regions])
    for path, suffixes in [
        (model, (".nc",)),
        (report, (".html", ".htm")),
        (regions, (".geojson", ".gpkg")),
    ]:
        if path is not None and path.suffix.lower() not in suffixes:
            raise ValueError(f"{path.name} must end in {' or '.join(suffixes)}.")
    settings = dict(map(_setting, setting or ()))
    if missing is not None:
        settings |= [_setting(f"missing={missing}")]
    from dcviz.analysis.pipeline import analyse
    from dcviz.export import outputs, streams, summary
    from dcviz.export.script import Origin

    with _opened(context, file, output) as (table, lazy, progress):
        lists = {"features": features, "paired": paired, "coords": [coords] if coords else None}
        result = analyse(
            table,
            method=method,
            target=target,
            weights=weights,
            groups=groups,
            time=time,
            ignore=_columns(table, ignore) or (),
            n_clusters=[int(count) for count in clusters.split(",")] if clusters else (),
            progress=progress,
            settings=settings,
            lazy=lazy,
            **{role: _columns(table, names) for role, names in lists.items()},
        )
        progress("writing", 0.9)
        wanted = {"regions": regions, "rows": output, "model": model, "report": report}
        written = {what: path for what, path in wanted.items() if path is not None}
        for what, path in written.items():
            if what == "rows" and lazy is not None:
                streams.write(result.model, lazy, path)
            else:
                outputs.export(result, path, what, Origin(file.name))
    for line in summary.of_result(result):
        _say(line)
    _say(f"Wrote {', '.join(map(str, written.values()))}." if written else _UNSAVED)


_UNSAVED = "Nothing was written: see --model, --output and --report."


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE, not {text!r}.")
    with suppress(ValueError):
        values = json.loads(f"[{value.lower().replace('none', 'null')}]")
        return name, values[0] if len(values) == 1 else tuple(values)
    return name, value


@app.command()
def predict(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(help="A model that `dcviz fit` or `save` wrote.")],
    file: Annotated[Path, typer.Argument(help="A table, or a Parquet folder to stream.")],
    output: Output = None,
    scheduler: Scheduler = None,
    sheet: Sheet = None,
    header: Header = None,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    as_text: AsText = None,
    as_numbers: AsNumbers = None,
    transpose: Transpose = None,
) -> None:
    """Put the rows of a table into a saved model's clusters."""
    _require_apart([model, file], [output])
    from dcviz.export import streams, summary
    from dcviz.models.loading import load

    if not hasattr(fitted := load(model), "predict"):
        raise ValueError(f"{model.name} is a {type(fitted).__name__}, which has no clusters.")
    with _opened(context, file, output, fitted) as (table, lazy, progress):
        progress("assigning", 0.5)
        counts = streams.write(fitted, table if lazy is None else lazy, output)
    for line in summary.of_prediction(fitted, table, counts):
        _say(line)
    _say("Nothing was written: see --output." if output is None else f"Wrote {output}.")
