"""What the commands print."""

import re
import sys

import typer


def say(line: str, err: bool = False) -> None:
    """Print one line, in which the user's text can neither steer nor upset the terminal."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "ascii"
    line = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", line)
    typer.echo(line.encode(encoding, "replace").decode(encoding), err=err)
