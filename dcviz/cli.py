"""The `dcviz` command. It loads nothing heavy until it has work to do."""

from contextlib import suppress
from typing import Annotated

import typer

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command()
def main(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to serve on; 0 takes a free one.")
    ] = 5006,
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
) -> None:
    """Serve the dcviz dashboard on this machine."""
    from dcviz.app.server import serve

    try:
        with suppress(KeyboardInterrupt):
            serve(port, browser, lambda url: typer.echo(f"dcviz is at {url} (Ctrl+C stops it)"))
    except OSError as error:
        typer.echo(
            f"Cannot serve on port {port}: {error.strerror}. Choose one with --port.", err=True
        )
        raise typer.Exit(1) from None
