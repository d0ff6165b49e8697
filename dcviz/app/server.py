"""The dashboard that the `dcviz` command serves."""

import socket
import webbrowser
from collections.abc import Callable
from functools import cache
from typing import Any

import pandas as pd
import panel as pn

from dcviz import datasets
from dcviz.app import text, widgets
from dcviz.app.entry import explore


@cache
def _letters() -> pd.DataFrame:
    return datasets.load("letter")


def dashboard() -> pn.viewable.Viewable:
    """Return a new page on the Letter data, with its credit and a switch between methods."""
    about = datasets.describe("letter")
    credit = widgets.html(
        text.caption("dcviz", f"· {about.about} {about.credit}"), margin=(4, 12, 0, 0)
    )
    switch = widgets.switch("method", {"Clusters": "dc", "Self-organizing map": "som"})
    explorers = {"dc": explore(_letters(), "letter", n_clusters=10)}
    pages = {"dc": explorers["dc"].__panel__()}
    body = pn.Column(pages["dc"], sizing_mode="stretch_width")

    def show(event: Any) -> None:
        """Open the other method on the same columns. Each keeps its own settings."""
        columns = {name: getattr(explorers[event.old], name) for name in ("target", "features")}
        if event.new not in explorers:
            usable = {} if explorers[event.old].error else columns
            with body.param.update(loading=True):
                explorers[event.new] = explore(_letters(), method=event.new, **usable)
                pages[event.new] = explorers[event.new].__panel__()
            body.append(pages[event.new])
        explorers[event.new].param.update(**columns)
        for method, page in pages.items():
            page.visible = method == event.new

    switch.param.watch(show, "value")
    return pn.Column(widgets.beside(switch, credit), body, sizing_mode="stretch_width")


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
