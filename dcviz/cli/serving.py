"""`dcviz serve`."""

from contextlib import suppress
from typing import Annotated, Any

import typer

from dcviz.cli import options
from dcviz.cli.options import (
    Ahead,
    AsDates,
    AsNumbers,
    AsText,
    Coords,
    DayFirst,
    Decimal,
    Encoding,
    Event,
    Exposure,
    Groups,
    Header,
    Method,
    Names,
    Outcome,
    Separator,
    Settings,
    Sheet,
    Target,
    Time,
    Transpose,
    option,
)
from dcviz.cli.terminal import say


def serve(
    context: typer.Context,
    file: Annotated[str | None, typer.Argument(help="A table, or a bundled one's name.")] = None,
    target: Target = None,
    event: Event = None,
    exposure: Exposure = None,
    outcome: Outcome = None,
    method: Method = None,
    coords: Coords = None,
    groups: Groups = None,
    time: Time = None,
    ahead: Ahead = None,
    names: Names = None,
    settings_file: Settings = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 5006,
    address: Annotated[
        str, typer.Option(help="0.0.0.0 lets in anyone who can reach this machine.")
    ] = "127.0.0.1",
    allow_origin: Annotated[
        list[str] | None, option("Another name that visitors use.", metavar="HOST:PORT")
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
    as_dates: AsDates = None,
    transpose: Transpose = None,
) -> None:
    """Open the workbench, on a file or on an example."""
    from dcviz.analysis.plan import require_method
    from dcviz.app.runtime import server
    from dcviz.app.tables import Roles
    from dcviz.app.workbench import sheet_of

    saved = options.saved_settings(context)
    opened = sheet_of(file, options.reading(context, saved))
    place = options.columns(opened.table, [coords] if coords else None)
    roles: dict[str, Any] = {"target": options.target_of(opened.table, target), "coords": place}
    Roles.suggested(opened, roles["target"], place)
    chosen: dict[str, Any] = {"method": "ac"} if place and not target else {}
    if saved is not None:
        saved.require_columns(opened.table, opened.label)
        chosen = saved.options()
    roles |= {"event": event, "exposure": exposure, "groups": groups, "time": time}
    chosen |= options.without_unset(roles | {"ahead": ahead, "names": names})
    chosen |= options.method_settings(method, outcome)
    if "method" in chosen:
        chosen["method"] = require_method(chosen["method"])
    if place:
        chosen["on_map"] = True
    try:
        with suppress(KeyboardInterrupt):
            server.serve(
                opened,
                chosen,
                address=address,
                port=port,
                origins=allow_origin or [],
                max_visitors=max_visitors,
                open_browser=browser,
                announce=lambda url: say(f"dcviz is at {url} (Ctrl+C stops it)"),
            )
    except OSError as error:
        raise ValueError(
            f"Cannot serve on {address}:{port}: {error.strerror}. Choose another with --port."
        ) from None
