"""The dashboard that the `dcviz` command serves."""

import gc
import re
import socket
import webbrowser
from collections.abc import Callable, Sequence
from typing import Any

import panel as pn

from dcviz.app.runtime.hosts import LOOPBACK, refuse_unlisted_hosts, with_port
from dcviz.app.runtime.visitors import UNUSED_SESSION_SECONDS, limit_visitors
from dcviz.app.tables import Sheet
from dcviz.app.workbench import Workbench

_EVERYWHERE = ("0.0.0.0", "::")
_ORIGIN = re.compile(r"(?P<name>[\w.*-]+|\[[0-9a-f:.]+\])(?::(?P<port>\d+))?")


def serve(
    sheet: Sheet | None,
    options: dict[str, Any],
    *,
    address: str,
    port: int,
    origins: Sequence[str],
    max_visitors: int,
    open_browser: bool,
    announce: Callable[[str], None],
) -> None:
    """Serve a workbench to each visitor until interrupted, and `announce` where.

    The server answers only to the `allowed_hosts`, and only their pages may connect to it.
    """
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with socket.create_server((address, port), family=family) as trial:
        port = trial.getsockname()[1]
    hosts = allowed_hosts(address, port, origins)
    gc.freeze()  # or a collection would now and then stall a slider, to look through all modules
    server = pn.serve(
        lambda: Workbench(sheet, **options).__panel__(),
        port=port,
        address=address,
        title="dcviz",
        location=False,  # nothing uses it, and it fails on an IPv6 address
        show=False,
        start=False,
        verbose=False,
        # A closed page is noticed within seconds, which stops its training and frees its memory.
        check_unused_sessions_milliseconds=1000,
        unused_session_lifetime_milliseconds=1000 * UNUSED_SESSION_SECONDS,
    )
    application = server._tornado
    application.websocket_origins.update(hosts)  # Bokeh's own option takes no IPv6 address
    refuse_unlisted_hosts(application, port)
    limit_visitors(application, max_visitors)
    server.start()
    url = f"http://{hosts[0]}"
    announce(url)
    if open_browser:
        webbrowser.open(url)
    server.io_loop.start()


def allowed_hosts(address: str, port: int, origins: Sequence[str]) -> list[str]:
    """Return as HOST:PORT the server's own name, then its loopback names and the `origins`."""
    if address in _EVERYWHERE:
        name = socket.gethostname()
    else:
        name = "localhost" if address == "127.0.0.1" else address
    hosts = [with_port(own.lower(), port) for own in (name, *LOOPBACK)]
    for origin in origins:
        parts = _ORIGIN.fullmatch(origin.lower())
        if parts is None:
            raise ValueError(f"--allow-origin takes HOST:PORT or HOST, not {origin!r}.")
        hosts.append("*" if origin == "*" else f"{parts['name']}:{parts['port'] or 80}")
    return hosts
