"""`dcviz fit`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from dcviz.cli import files, options, process
from dcviz.cli.figures import Figures
from dcviz.cli.options import (
    Ahead,
    AsDates,
    AsNumbers,
    AsText,
    Coords,
    DayFirst,
    Decimal,
    Dialect,
    Encoding,
    Event,
    Exposure,
    Groups,
    Header,
    Method,
    Names,
    Outcome,
    Output,
    Scheduler,
    Separator,
    Settings,
    Sheet,
    Source,
    Target,
    Time,
    Transpose,
    option,
)
from dcviz.cli.terminal import say

_UNSAVED = "Nothing was written: see --model, --output, --report and --sql."


def fit(
    context: typer.Context,
    file: Source,
    target: Target = None,
    event: Event = None,
    exposure: Exposure = None,
    outcome: Outcome = None,
    clusters: Annotated[
        str | None,
        option("How many, or a map's regions; for ac, K,L. By default from the data.", metavar="K"),
    ] = None,
    model: Annotated[Path | None, option("Save the model, as NetCDF.")] = None,
    output: Output = None,
    report: Annotated[Path | None, option("Write an HTML report.")] = None,
    regions: Annotated[Path | None, option("Write the regions, as GeoJSON.")] = None,
    segments: Annotated[Path | None, option("Write the segment table.")] = None,
    figure: Annotated[
        list[Path] | None, option("Write a figure: .pdf, .svg or .png. May be repeated.")
    ] = None,
    view: Annotated[
        list[str] | None, option("What each figure shows, such as segments.", metavar="NAME")
    ] = None,
    figure_width: Annotated[
        str | None, option("column, page or slide, or as in 89mm.", metavar="LENGTH")
    ] = None,
    figure_height: Annotated[
        str | None, option("By default it suits the figure.", metavar="LENGTH")
    ] = None,
    sql: Annotated[Path | None, option("Write a query that assigns rows.")] = None,
    dialect: Dialect = "duckdb",
    table_name: Annotated[
        str | None, option("The query's table. By default as the file.", "--table", metavar="NAME")
    ] = None,
    save_settings: Annotated[Path | None, option("Write the roles and settings, as JSON.")] = None,
    rename: Annotated[
        list[str] | None, option("Name a cluster, by its number.", metavar="0=Loyal")
    ] = None,
    settings_file: Settings = None,
    method: Method = None,
    coords: Coords = None,
    borders: Annotated[
        str | None, option("On a map: convex, or free for connected regions.", metavar="KIND")
    ] = None,
    size: Annotated[str | None, option("What the floor is of.", metavar="COLUMN")] = None,
    floor: Annotated[
        float | None, option("Each free region's least sum of --size, or of rows.", metavar="N")
    ] = None,
    features: Annotated[list[str] | None, option("The columns to use.", metavar="A,B")] = None,
    paired: Annotated[list[str] | None, option("For ac, the other set.", metavar="A,B")] = None,
    ignore: Annotated[list[str] | None, option("Columns to leave out.", metavar="A,B")] = None,
    weights: Annotated[str | None, option("The rows' weights.", metavar="COLUMN")] = None,
    groups: Groups = None,
    time: Time = None,
    ahead: Ahead = None,
    names: Names = None,
    missing: Annotated[
        str | None, option("The codes for a missing value, or none.", metavar="-999,99")
    ] = None,
    setting: Annotated[
        list[str] | None,
        option("A parameter, as in vq_weight=0.3.", "--set", metavar="NAME=VALUE"),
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
    as_dates: AsDates = None,
    transpose: Transpose = None,
) -> None:
    """Fit a model to all rows of a table, and say what it is worth."""
    if clusters is not None and not re.fullmatch(r"\d+(,\d+)?", clusters):
        raise ValueError(f"--clusters must be a whole number, or two as in 20,6; not {clusters!r}.")
    # What a result may lack comes first, so that its refusal leaves nothing half done.
    wanted = {"regions": regions, "sql": sql, "rows": output, "segments": segments}
    wanted |= {"model": model, "report": report, "settings": save_settings}
    figures = Figures(figure or [], view or [], figure_width, figure_height)
    files.require_apart([file, settings_file], [*wanted.values(), *figures.paths])
    files.require_suffix(model, ".nc")
    files.require_suffix(report, ".html", ".htm")
    files.require_suffix(regions, ".geojson", ".gpkg")
    files.require_suffix(sql, ".sql")
    files.require_suffix(save_settings, ".json")
    given = dict(map(options.setting, setting or ())) | options.method_settings(method, outcome)
    given |= options.without_unset({"borders": borders, "size": size, "floor": floor})
    if missing is not None:
        given |= [options.setting(f"missing={missing}")]
    if renamed := _cluster_names(rename or []):
        given["cluster_names"] = renamed
    with process.importing(context, needs_dask=files.may_stream(file, scheduler)):
        from dcviz.analysis.pipeline import analyse
        from dcviz.export import new_rows, outputs, script, streams, summary
        from dcviz.io import writing
        from dcviz.models.formulas.dialects import dialect_named

    figures.check()
    dialect_named(dialect)
    if segments is not None:
        writing.suffix_of(segments)
    saved = options.saved_settings(context)
    with files.opened(context, file, output, saved) as (table, lazy, progress):
        lists = {"features": features, "paired": paired, "coords": [coords] if coords else None}
        roles: dict[str, Any] = {role: options.columns(table, own) for role, own in lists.items()}
        roles |= {"target": options.target_of(table, target), "event": event, "exposure": exposure}
        roles |= {"weights": weights, "groups": groups, "time": time}
        roles = options.without_unset(roles | {"ahead": ahead, "names": names})
        ignored = options.columns(table, ignore) or []
        if saved is not None:
            roles, given = _with_saved(saved, table, file, roles, given, ignored)
        result = analyse(
            table,
            method=given.pop("method", None),
            ignore=ignored,
            n_clusters=[int(count) for count in clusters.split(",")] if clusters else (),
            progress=progress,
            settings=given,
            lazy=lazy,
            **roles,
        )
        if (last := max(renamed, default=0)) >= result.n_clusters:
            raise ValueError(f"There is no cluster {last}: they are 0 to {result.n_clusters - 1}.")
        progress("writing", 0.9)
        origin = script.Origin(file.name, options=options.reading(context, saved))
        written, writers = options.without_unset(wanted), figures.prepare(result)
        for what, path in written.items():
            if what == "rows" and lazy is not None:
                labeller = new_rows.Labeller.of(outputs.named_model(result), checks=False)
                streams.write(labeller, lazy, path)
            elif what == "sql":
                source = table_name or [script.table_name(result, origin)]
                outputs.write_text(outputs.query(result, source, dialect), path)
            else:
                outputs.export(result, path, what, origin)
        remarks = [note for write in writers for note in write()]
    for line in [*summary.of_result(result), *remarks]:
        say(line)
    paths = [*written.values(), *figures.paths]
    say(f"Wrote {', '.join(map(str, paths))}." if paths else _UNSAVED)


def _cluster_names(given: list[str]) -> dict[int, str]:
    pairs = [text.partition("=") for text in given]
    for number, equals, name in pairs:
        if not (equals and number.strip().isdecimal()):
            raise ValueError(f"--rename takes NUMBER=NAME, not {number + equals + name!r}.")
    return {int(number): name for number, _, name in pairs}


def _with_saved(
    saved: Any,
    table: Any,
    file: Path,
    roles: dict[str, Any],
    given: dict[str, Any],
    ignored: list[str],
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the roles and the settings of a file, as far as no option says otherwise."""
    from dcviz.analysis import plan

    kept = {role: own for role, own in saved.roles.items() if role not in roles}
    unwanted = {name.casefold() for name in ignored}
    for role in {"features", "paired"} & set(kept):
        kept[role] = [name for name in kept[role] if name.casefold() not in unwanted]
    replace(saved, roles=kept).require_columns(table, file.name)
    settings = saved.settings | {"method": saved.method}
    if any(given.get(name) not in (None, settings.get(name)) for name in ("method", "algorithm")):
        # Another estimator shares only how columns are encoded.
        settings = {name: settings[name] for name in plan.ENCODING_PARAMETERS if name in settings}
    return kept | roles, settings | given
