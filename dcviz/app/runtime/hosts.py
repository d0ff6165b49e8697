"""The names that a server answers to.

Any web site can point a name of its own at the visitor's machine (DNS rebinding). Its scripts
then count as the same origin as the server, and only the Host header gives them away.
"""

from collections.abc import Iterable
from html import escape
from typing import Any
from weakref import WeakSet

from bokeh.server.tornado import BokehTornado
from bokeh.server.util import check_allowlist
from bokeh.settings import settings
from tornado.httputil import HTTPServerRequest
from tornado.routing import Matcher, Rule
from tornado.web import RequestHandler

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_DEFAULT_PORTS = (80, 443)
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>dcviz</title>
<body style="font: 16px/1.5 system-ui, sans-serif; max-width: 36em; margin: 15vh auto">
<h1>{title}</h1><p>{words}</p></body></html>"""

_guarded: WeakSet[BokehTornado] = WeakSet()


class Refusal(RequestHandler):
    """Answers any request with a plain page, which needs no session and no other file."""

    def initialize(self, status: int, title: str, words: str, retry: int | None = None) -> None:
        """Take the HTTP status, the page's text, and the seconds after which to try again."""
        self._status, self._retry = status, retry
        self._page = _PAGE.format(title=escape(title), words=escape(words))

    def prepare(self) -> None:
        """Answer before the request's method is looked at."""
        self.set_status(self._status)
        self.set_header("Cache-Control", "no-store")
        if self._retry is not None:
            self.set_header("Retry-After", self._retry)
            self.set_header("Refresh", self._retry)
        self.finish(self._page)


def with_port(name: str, port: int) -> str:
    """Return a name or an address as a Host header has it."""
    return f"[{name}]:{port}" if ":" in name else f"{name}:{port}"


def is_listed(host: str, allowed: Iterable[str]) -> bool:
    """Tell whether a Host header matches one of Bokeh's HOST:PORT patterns, in any letter case."""
    host, patterns = host.lower(), [pattern.lower() for pattern in allowed]
    name, _, port = host.rpartition(":")
    if not name or port.endswith("]"):
        name, port = host, ""
    # Browsers leave a default port out and proxies may add it, whichever way it is listed.
    is_default = port in ("", *map(str, _DEFAULT_PORTS))
    ports = _DEFAULT_PORTS if is_default else [port]
    return any(check_allowlist(f"{name}:{port}", patterns) for port in ports)


class UnlistedHost(Matcher):
    """Matches requests to a name that is neither an allowed origin nor the server's loopback."""

    def __init__(self, application: BokehTornado, port: int | None) -> None:
        # A proxy on the same machine may send its own address for the server as the Host.
        loopback = [] if port is None else [with_port(name, port) for name in LOOPBACK]
        self._allowed = [
            *(settings.allowed_ws_origin() or application.websocket_origins),
            *loopback,
        ]

    def match(self, request: HTTPServerRequest) -> dict[str, Any] | None:
        """Return no arguments for a request to refuse, and None for any other."""
        return None if is_listed(request.host, self._allowed) else {}


def refuse_unlisted_hosts(application: BokehTornado, port: int | None) -> None:
    """Put the check of the Host header before all of a server's pages, files and sockets."""
    if application in _guarded:
        return
    _guarded.add(application)
    words = (
        "This server does not answer to the name in the address. Whoever runs it can add the name "
        "with --allow-origin HOST:PORT, or under panel serve with --allow-websocket-origin."
    )
    page = {"status": 403, "title": "Unknown host name", "words": words}
    application.add_handlers(".*", [Rule(UnlistedHost(application, port), Refusal, page)])
