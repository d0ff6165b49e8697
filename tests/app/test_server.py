"""Whom the server answers. Every request goes to a server that the test starts on loopback."""

import http.client
import re
import socket
import time
from contextlib import closing
from urllib.parse import urlparse

import pytest
import websocket
from bokeh.util.token import generate_jwt_token, generate_session_id

from dcviz.app.runtime.hosts import is_listed
from dcviz.app.runtime.server import allowed_hosts
from tests.browser import pages

PATHS = ["/", "/autoload.js", "/metadata", "/static/js/bokeh.min.js", "/favicon.ico", "/nothing"]


def get(address, path="/", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", urlparse(address).port)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        response.text = response.read().decode(errors="replace")
        return response


def connect(address, host, path="/ws", token=None, **options):
    """Open a socket as a page at `host` would, and wait until it has its session."""
    port = urlparse(address).port
    own = websocket.create_connection(
        f"ws://127.0.0.1:{port}{path}",
        socket=socket.create_connection(("127.0.0.1", port)),
        subprotocols=["bokeh", token or generate_jwt_token(generate_session_id())],
        **{"host": host, "origin": f"http://{host}"} | options,
    )
    assert "ACK" in own.recv()
    return own


def socket_status(address, host, **options):
    try:
        connect(address, host, **options).close()
    except websocket.WebSocketBadStatusException as refusal:
        return refusal.status_code
    return 101


@pytest.mark.parametrize(
    ("host", "listed"),
    [("localhost:5006", True), ("LocalHost:5006", True), ("127.0.0.1:5006", True),
     ("[::1]:5006", True), ("MY-laptop:5006", True), ("example.org", True),
     ("EXAMPLE.org:443", True), ("a.lab.test:8000", True), ("[fd00::7]", True),
     ("localhost", False), ("localhost:5007", False), ("unlisted.localhost:5006", False),
     ("localhost.example.net:5006", False), ("0.0.0.0:5006", False), ("[::2]:5006", False),
     ("[::1]", False), ("example.org:5006", False), ("a.b.lab.test:8000", False), ("", False)],
)  # fmt: skip
def test_a_server_on_every_address_still_has_a_list_of_names(host, listed, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "My-Laptop")
    allowed = allowed_hosts("0.0.0.0", 5006, ["Example.ORG", "*.lab.test:8000", "[FD00::7]"])
    assert is_listed(host, allowed) == listed


def test_the_first_name_is_the_one_to_announce_and_a_url_is_no_origin():
    assert allowed_hosts("127.0.0.1", 80, [])[0] == "localhost:80"
    assert allowed_hosts("::1", 80, [])[0] == "[::1]:80"
    assert is_listed("anything:1", allowed_hosts("::1", 80, ["*"]))
    with pytest.raises(ValueError, match="HOST:PORT"):
        allowed_hosts("127.0.0.1", 80, ["https://example.org/"])


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    """A file with nothing to fit, so that a session costs little."""
    path = tmp_path_factory.mktemp("server") / "one.csv"
    path.write_text("only\n" + "a\nb\n" * 20)
    return path


def test_pages_files_and_sockets_answer_only_to_listed_names(quick):
    with pages.dashboard(quick, "--allow-origin", "Listed.localhost:8000") as address:
        port = urlparse(address).port
        for host in (f"unlisted.localhost:{port}", "localhost:1", "listed.localhost"):
            assert {get(address, path, Host=host).status for path in PATHS} == {403}
            assert socket_status(address, host) == 403
        assert "--allow-origin" in get(address, Host="unlisted.localhost").text
        for host in (f"LOCALHOST:{port}", f"[::1]:{port}", "listed.LOCALHOST:8000"):
            assert {get(address, path, Host=host).status for path in PATHS[::3]} == {200}
            assert socket_status(address, host) == 101
        own = f"127.0.0.1:{port}"  # as a proxy names the server
        assert socket_status(address, own, origin="http://listed.localhost:8000") == 101
        assert socket_status(address, own, origin="http://unlisted.localhost") == 403


@pytest.mark.parametrize(
    "shown",
    [pytest.param("'bankruptcy'", marks=pytest.mark.slow), "dcviz.datasets.load('bankruptcy')"],
)
def test_panel_serve_answers_only_to_listed_names(shown, tmp_path):
    (tmp_path / "app.py").write_text(
        f"import dcviz\ndcviz.explore({shown}, n_clusters=1).servable()"
    )
    listed = "--allow-websocket-origin", "listed.localhost"
    with pages.panel_serve(tmp_path / "app.py", *listed) as address:
        # The very first request runs the script, and so comes before dcviz can check any.
        with closing(connect(address, "unlisted.localhost", "/app/ws")) as first:
            for part in ('{"msgid": "1", "msgtype": "PULL-DOC-REQ"}', "{}", "{}"):
                first.send(part)
            assert any('"roots":[]' in first.recv().replace(" ", "") for _ in range(5))
        assert get(address, "/app", Host="unlisted.localhost").status == 403
        assert socket_status(address, "unlisted.localhost", path="/app/ws") == 403
        assert socket_status(address, "listed.localhost", path="/app/ws") == 101
        assert get(address, "/app").status == 200


def test_visitors_past_the_limit_wait_but_a_reload_does_not(quick):
    with pages.dashboard(quick, "--max-visitors", "1") as address:
        host = urlparse(address).netloc
        page = get(address)
        cookie = page.getheader("Set-Cookie").split(";")[0]
        token = re.search(r'"token":\s*"([^"]+)"', page.text)[1]
        assert get(address).status == 503  # a page that is still loading has its place
        with closing(connect(address, host, token=token, cookie=cookie)):
            busy = get(address)
            assert (busy.status, busy.getheader("Refresh")) == (503, "5")
            assert "busy" in busy.text
            assert {get(address, path).status for path in PATHS[:3]} == {503}
            assert socket_status(address, host) == 503
            assert get(address, PATHS[3]).status == 200
            assert get(address, Cookie=cookie).status == 200
        for _ in range(100):
            if get(address).status == 200:
                return
            time.sleep(0.2)
        pytest.fail("The visitor's place was never freed.")
