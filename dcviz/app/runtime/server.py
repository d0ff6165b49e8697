"""The dashboard that the `dcviz` command serves."""

import socket
import webbrowser
from collections.abc import Callable, Sequence
from typing import Any

import panel as pn

from dcviz.app.tables import Sheet
from dcviz.app.workbench import Workbench

_EVERYWHERE = ("0.0.0.0", "::")


def serve(
    sheet: Sheet | None,
    wishes: dict[str, Any],
    *,
    address: str,
    port: int,
    origins: Sequence[str],
    open_browser: bool,
    announce: Callable[[str], None],
) -> None:
    """Serve a workbench to each visitor until interrupted, and `announce` where.

    Only pages at `address`, at localhost or at one of the `origins` may connect.
    """
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with socket.create_server((address, port), family=family) as trial:
        port = trial.getsockname()[1]
    own = socket.gethostname() if address in _EVERYWHERE else address
    hosts = [host for host in ("localhost", "127.0.0.1", own) if ":" not in host]
    server = pn.serve(
        lambda: Workbench(sheet, **wishes).__panel__(),
        port=port,
        address=address,
        websocket_origin=[*(f"{host}:{port}" for host in hosts), *origins],
        title="dcviz",
        show=False,
        start=False,
        verbose=False,
        # A closed page is noticed within seconds, which stops its training and frees its memory.
        check_unused_sessions_milliseconds=1000,
        unused_session_lifetime_milliseconds=4000,
    )
    server.start()
    url = f"http://{'localhost' if hosts[-1] == '127.0.0.1' else hosts[-1]}:{port}"
    announce(url)
    if open_browser:
        webbrowser.open(url)
    server.io_loop.start()
