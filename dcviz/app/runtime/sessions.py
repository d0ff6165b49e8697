"""What a page needs from a server, also from one that dcviz did not start, like `panel serve`."""

import gc
from weakref import WeakKeyDictionary

import panel as pn
from bokeh.server.contexts import ApplicationContext, BokehSessionContext
from bokeh.server.server import Server
from panel.io.resources import get_dist_path

from dcviz.app.runtime.hosts import UnlistedHost, refuse_unlisted_hosts
from dcviz.app.runtime.memory import release_soon

_host_checks: WeakKeyDictionary[ApplicationContext, UnlistedHost | None] = WeakKeyDictionary()
_awaiting_sessions = False


def prepare_sessions() -> None:
    """Prepare the session that is being built, or else those of a server that may start later.

    Raises
    ------
    PermissionError
        If the session was asked for under a host name that its server does not list.
    """
    global _awaiting_sessions
    document = pn.state.curdoc
    if document is not None and document.session_context is not None:
        _prepare(document.session_context)
    elif not _awaiting_sessions:
        _awaiting_sessions = True
        pn.state.on_session_created(_prepare)


def _prepare(session: BokehSessionContext) -> None:
    application = getattr(session.server_context, "application_context", None)
    if application is None:  # a session that only warms the server up
        return
    document = pn.state.curdoc
    # Panel points style sheets at its CDN until it has rendered the session's HTML. It never does
    # for a session that a socket opens, as when a slow page has outlived its first session.
    document.template_variables["dist_url"] = get_dist_path()
    document.on_session_destroyed(_left)
    if application not in _host_checks:
        _host_checks[application] = _guard_server_of(application)
    unlisted = _host_checks[application]
    # The server's first request was routed before the guard was there.
    if unlisted and session.request and unlisted.match(session.request) is not None:
        raise PermissionError(
            f"This server does not answer to {session.request.host!r}. "
            "Add the name with --allow-websocket-origin."
        )


def _left(_session: BokehSessionContext) -> None:
    release_soon()


def _guard_server_of(application: ApplicationContext) -> UnlistedHost | None:
    # Neither Bokeh nor Panel leads from a session to its server, so it is looked up, once.
    for server in gc.get_objects():
        if issubclass(type(server), Server) and application in _applications_of(server):
            refuse_unlisted_hosts(server._tornado, server.port)
            return UnlistedHost(server._tornado, server.port)
    return None


def _applications_of(server: Server) -> list[ApplicationContext]:
    tornado = getattr(server, "_tornado", None)  # one that could not bind its port has none
    return [] if tornado is None else list(tornado.applications.values())
