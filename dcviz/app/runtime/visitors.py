"""How a server tells browsers apart, and its limit on open pages, which bounds its memory."""

import secrets
import time
from dataclasses import dataclass
from typing import Any, Self, cast

import panel as pn
from bokeh.server.tornado import BokehTornado
from bokeh.util.token import generate_session_id, get_session_id
from tornado.httputil import HTTPHeaders, HTTPServerRequest
from tornado.routing import Matcher, Rule
from tornado.web import OutputTransform

from dcviz.app.runtime.hosts import Refusal

# How long a session is kept while no page is connected to it.
UNUSED_SESSION_SECONDS = 4

_COOKIE = "dcviz-visitor"
_SESSION_PATHS = ("", "/autoload.js", "/metadata")
_SOCKET_PATH = "/ws"
# A browser asks for a page again before it closes the old one, perhaps a few times in a row.
_SPARE_FOR_RELOADS = 3
_CONNECTING_SECONDS = 1
_RETRY_SECONDS = 5


@dataclass(frozen=True)
class Browser:
    """The random `name` by which a browser is known. If it `is_new`, the page must hand it over."""

    name: str
    is_new: bool

    @classmethod
    def of_session(cls) -> Self:
        """Return the one whose page is being built."""
        name = pn.state.cookies.get(_COOKIE)
        return cls(name or secrets.token_urlsafe(), is_new=not name)

    @property
    def cookie(self) -> str:
        """The cookie for a script to set, on a server that dcviz did not start."""
        return f"{_COOKIE}={self.name}; SameSite=Lax"


@dataclass
class _Place:
    """A page's place on the server. It is held while the page is connected, or else `until`."""

    browser: str
    until: float


class ServerFull(Matcher):
    """Matches the requests that would open one page too many, and gives the others a place."""

    def __init__(self, application: BokehTornado, max_visitors: int) -> None:
        self._application, self._max_visitors = application, max_visitors
        self._places: dict[str, _Place] = {}

    def match(self, request: HTTPServerRequest) -> dict[str, Any] | None:
        """Return no arguments for a request to refuse, and None for any other."""
        path = request.path.rstrip("/")
        if path == _SOCKET_PATH:
            session_id = _session_of_socket(request)
            admitted = session_id is None or self._admit(request, session_id, _CONNECTING_SECONDS)
        elif path in _SESSION_PATHS:
            # The session is named here, so that it counts before it is built.
            session_id = request.headers["Bokeh-Session-Id"] = generate_session_id()
            admitted = self._admit(request, session_id, UNUSED_SESSION_SECONDS)
        else:
            admitted = True
        return None if admitted else {}

    def _admit(self, request: HTTPServerRequest, session_id: str, seconds: float) -> bool:
        now = time.monotonic()
        sessions = self._application.get_sessions("/")
        connected = {session.id for session in sessions if session.connection_count}
        self._places = {
            key: place
            for key, place in self._places.items()
            if key in connected or place.until > now
        }
        if _COOKIE not in request.cookies:
            cast(Any, request.cookies)[_COOKIE] = secrets.token_urlsafe()
        browser = request.cookies[_COOKIE].value
        is_here = any(place.browser == browser for place in self._places.values())
        limit = self._max_visitors + (_SPARE_FOR_RELOADS if is_here else 0)
        if session_id not in self._places and len(self._places) >= limit:
            return False
        self._places[session_id] = _Place(browser, until=now + seconds)
        return True


def _session_of_socket(request: HTTPServerRequest) -> str | None:
    """Return the session that a socket asks for. Bokeh refuses one that names none."""
    try:
        _, token = request.headers["Sec-WebSocket-Protocol"].split(",")
        return str(get_session_id(token.strip()))
    except (KeyError, TypeError, ValueError):
        return None


class _SetCookie(OutputTransform):
    """Hands a browser the random name by which its reloads are recognized."""

    def __init__(self, request: HTTPServerRequest) -> None:
        self._request = request

    def transform_first_chunk(
        self, status_code: int, headers: HTTPHeaders, chunk: bytes, finishing: bool
    ) -> tuple[int, HTTPHeaders, bytes]:
        cookie = self._request.cookies.get(_COOKIE)
        if cookie is not None and self._request.path == "/":
            headers.add("Set-Cookie", f"{cookie.OutputString()}; HttpOnly; SameSite=Lax")
        return status_code, headers, chunk


def limit_visitors(application: BokehTornado, max_visitors: int) -> None:
    """Show a "busy" page, and build no session, while `max_visitors` pages are open."""
    words = "It has as many visitors as it can take. This page opens as soon as one of them leaves."
    page = {"status": 503, "title": "dcviz is busy", "words": words, "retry": _RETRY_SECONDS}
    application.add_handlers(".*", [Rule(ServerFull(application, max_visitors), Refusal, page)])
    application.add_transform(_SetCookie)
