"""The options that several commands take, and what they stand for."""

import itertools
import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer


def option(text: str, *names: str, **options: Any) -> Any:
    """Describe an option that has no default to show."""
    return typer.Option(*names, help=text, show_default=False, **options)


Source = Annotated[Path, typer.Argument(help="A table, or a Parquet folder to stream.")]
Target = Annotated[
    list[str] | None, option("The column that matters, or several amounts.", metavar="COLUMN")
]
Event = Annotated[
    str | None, option("Whether the target's time ended in the event.", metavar="COLUMN[=CODE]")
]
Exposure = Annotated[str | None, option("What the target is a count over.", metavar="COLUMN")]
Outcome = Annotated[
    str | None, option("Take a number for amounts, counts or classes.", metavar="NAME")
]
Groups = Annotated[str | None, option("Rows that belong together.", metavar="COLUMN")]
Time = Annotated[str | None, option("The rows' order in time.", metavar="COLUMN")]
Ahead = Annotated[int | None, option("Take the target so many time steps later.", metavar="STEPS")]
Names = Annotated[str | None, option("What rows are called.", metavar="COLUMN")]
Settings = Annotated[
    Path | None, option("Roles and settings: a settings.json, or an exported zip.", "--settings")
]
Dialect = Annotated[
    str, typer.Option(help="duckdb, postgres, sqlite, bigquery, snowflake or tsql.", metavar="NAME")
]
Method = Annotated[str | None, option("dc, rules, som, topographic or ac.", metavar="NAME")]
Coords = Annotated[str | None, option("Find regions of these two columns.", metavar="LON,LAT")]
Output = Annotated[
    Path | None, option("Write the rows with their cluster: .csv, .xlsx, .parquet and others.")
]
Scheduler = Annotated[
    str | None, option("A Dask scheduler to stream Parquet on.", metavar="ADDRESS")
]
Sheet = Annotated[str | None, option("The sheet or layer to read.", metavar="NAME")]
Header = Annotated[int | None, option("The row of the column names; 0 for none.", metavar="ROW")]
Separator = Annotated[str | None, option("What parts the cells, or 'tab'.", metavar="CHARACTER")]
Encoding = Annotated[str | None, option("A text file's encoding.", metavar="NAME")]
Decimal = Annotated[str | None, option("The decimal mark: '.' or ','.", metavar="MARK")]
DayFirst = Annotated[bool | None, option("How 01/02/2024 reads.", "--day-first/--month-first")]
AsText = Annotated[list[str] | None, option("Keep a column as text.", metavar="COLUMN")]
AsNumbers = Annotated[list[str] | None, option("Read a column as numbers.", metavar="COLUMN")]
AsDates = Annotated[list[str] | None, option("Read a column as dates.", metavar="COLUMN")]
Transpose = Annotated[bool | None, option("Read rows as columns, as of genes.", "--transpose")]


def saved_settings(context: typer.Context) -> Any:
    """Read the settings file, if one is given."""
    from dcviz.export.settings_file import SavedSettings

    path = context.params["settings_file"]
    return None if path is None else SavedSettings.read(path)


def reading(context: typer.Context, saved: Any = None) -> dict[str, Any]:
    """Collect the options that are for `read_table`. Those given go before `saved` ones."""
    from dcviz.io.reading.netcdf import reading_for
    from dcviz.io.reading.options import CHOICES

    given = {name: context.params.get(name) for name in CHOICES}
    given["separator"] = "\t" if given["separator"] in ("tab", r"\t") else given["separator"]
    given = {name: value for name, value in given.items() if value not in (None, (), [])}
    file, target, *of_cells = map(context.params.get, ("file", "target", "coords", "paired"))
    return reading_for(file, target, *of_cells) | ({} if saved is None else saved.reading) | given


def columns(table: Any, given: list[str] | None) -> list[str] | None:
    """Split lists of names at commas, except where the whole is a column's name."""
    from dcviz.data.schema.kinds import respelt

    if not given:
        return None
    whole = {*table.columns, *respelt(given, map(str, table.columns))}
    parts = ([one] if one in whole else one.split(",") for one in given)
    return [name.strip() for name in itertools.chain(*parts)]


def target_of(table: Any, given: list[str] | None) -> str | list[str] | None:
    """Return the one column that matters, or a list of several."""
    names = columns(table, given)
    return names[0] if names and len(names) == 1 else names


def method_settings(method: str | None, outcome: str | None) -> dict[str, str]:
    """Return the settings that these options stand for. Rules are an algorithm of the method dc."""
    given = {"method": method, "outcome": outcome}
    if method is not None and method.lower() in ("dc", "rules"):
        given |= {"method": "dc", "algorithm": method.lower()}
    return without_unset(given)


def without_unset(given: dict[str, Any]) -> dict[str, Any]:
    """Leave out the options that were not given."""
    return {name: value for name, value in given.items() if value is not None}


def setting(text: str) -> tuple[str, Any]:
    """Read NAME=VALUE, in which the value is text, a number or several."""
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE, not {text!r}.")
    with suppress(ValueError):
        values = json.loads(f"[{value.lower().replace('none', 'null')}]")
        return name, values[0] if len(values) == 1 else tuple(values)
    return name, value
