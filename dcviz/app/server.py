"""The dashboard that the `dcviz` command serves."""

import socket
import webbrowser
from collections.abc import Callable
from functools import cache

import pandas as pd
import panel as pn

from dcviz import datasets
from dcviz.app import text, widgets
from dcviz.app.entry import explore


@cache
def _letters() -> pd.DataFrame:
    return datasets.load("letter")


def dashboard() -> pn.viewable.Viewable:
    """Return a new explorer of the Letter data, with its credit."""
    about = datasets.describe("letter")
    credit = widgets.html(
        text.caption("dcviz", f"· {about.about} {about.credit}"), margin=(4, 12, 0, 12)
    )
    explorer = explore(_letters(), "letter", n_clusters=10)
    return pn.Column(credit, explorer, sizing_mode="stretch_width")


def serve(port: int, open_browser: bool, announce: Callable[[str], None]) -> None:
    """Serve the dashboard on this machine alone until interrupted, and `announce` its address."""
    with socket.create_server(("127.0.0.1", port)) as trial:
        port = trial.getsockname()[1]
    server = pn.serve(
        dashboard,
        port=port,
        address="127.0.0.1",
        websocket_origin=[f"localhost:{port}", f"127.0.0.1:{port}"],
        title="dcviz",
        show=False,
        start=False,
        verbose=False,
        # A closed page is noticed within seconds, which stops its training and frees its memory.
        check_unused_sessions_milliseconds=1000,
        unused_session_lifetime_milliseconds=4000,
    )
    server.start()
    address = f"http://localhost:{port}"
    announce(address)
    if open_browser:
        webbrowser.open(address)
    server.io_loop.start()
